"""messages, delete-messages and redrive."""

import json
import os
import pty
import subprocess

import pytest

from support.broker import environment_with
from support.client import bodies, drain, get, message_count, publish, wait_for_count
from support.waiting import PATIENCE_SECONDS

TO_DEAD = {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"}


@pytest.fixture(autouse=True)
def queues(channel):
    channel.queue_declare("dead")
    for name in ("a", "b"):
        channel.queue_declare(name, arguments=TO_DEAD)


def kill(channel, queue, *payloads, **properties):
    expected = message_count(channel, "dead") + len(payloads)
    publish(channel, queue, *payloads, **properties)
    for _ in payloads:
        channel.basic_reject(get(channel, queue).method.delivery_tag, requeue=False)
    wait_for_count(channel, "dead", expected)


def fill(channel, queue, count):
    """Numbered messages, without a wait for each confirm."""
    payloads = [b"%d" % number for number in range(count)]
    publish(channel.connection.channel(), queue, *payloads)
    wait_for_count(channel, queue, count)
    return payloads


def payloads_in(cli, *words):
    return [message["payload"] for message in cli.json("messages", *words)]


def ids_in(cli, queue):
    return [message["id"] for message in cli.json("messages", queue)]


def test_the_table_shows_where_and_why_each_message_died(here, channel):
    kill(channel, "a", b"refused")
    publish(channel, "b", b"\x00\xff", expiration="0")
    wait_for_count(channel, "dead", 2)
    publish(channel, "dead", b"", ("x" + "é" * 50).encode())
    publish(channel, "dead", b"later", headers={"x-deliver-after": 3_600_000})
    get(channel, "dead")
    head, *rows = map(str.split, here("messages", "dead").splitlines())
    assert head == ["ID", "STATE", "DIED-IN", "REASON", "BYTES", "PAYLOAD"]
    assert [row[0] for row in rows] == ids_in(here, "dead")
    assert [row[1:] for row in rows] == [["unacknowledged", "a", "rejected", "7", "refused"],
                                         ["ready", "b", "expired", "2", "base64:AP8="],
                                         ["ready", "-", "-", "0", '""'],
                                         ["ready", "-", "-", "101", "x" + "é" * 23 + "..."],
                                         ["delayed", "-", "-", "5", "later"]]


def test_a_message_cannot_command_the_terminal_or_break_the_table(here, channel):
    forged = [{"queue": "q\x1b[2J", "reason": "\u202e" + "r" * 100}]
    publish(channel, "dead", b"one\ntwo\x1b[2J", headers={"x-death": forged})
    for odd in ("text", [], [7], {"0": 1}, [{"queue": None}]):
        publish(channel, "dead", b"odd", headers={"x-death": odd})
    _, first, *others = map(str.split, here("messages", "dead").splitlines())
    assert first[2:] == [r"q\x1b[2J", r"\u202e" + "r" * 45 + "...", "11", r"one\x0atwo\x1b[2J"]
    assert [row[2:] for row in others] == [["-", "-", "3", "odd"]] * 5
    assert here("messages", "dead", "--json").isascii()


def test_json_has_whole_messages(here, channel):
    assert here.json("messages", "dead") == []
    assert here("messages", "dead").split() == "ID STATE DIED-IN REASON BYTES PAYLOAD".split()
    publish(channel, "dead", b"x" * 60_000)
    [message] = here.json("messages", "dead")
    assert (message["payload"], message["properties"]) == ("x" * 60_000, {})


def test_a_listing_goes_through_all_pages_or_up_to_its_limit(here, channel):
    payloads = [payload.decode() for payload in fill(channel, "a", 2100)]
    assert payloads_in(here, "a") == payloads
    assert payloads_in(here, "a", "--limit", 1001) == payloads[:1001]
    assert [line.split()[-1] for line in here("messages", "a").splitlines()[1:]] == payloads
    assert message_count(channel, "a") == 2100


def test_filters_and_a_state_narrow_a_listing(here, channel):
    odd = "a=b &+%ü"
    publish(channel, "a", b"held", b"both", headers={"n": 1, "odd": odd})
    publish(channel, "a", b"one", headers={"n": 1})
    publish(channel, "a", b"other", headers={"n": 2})
    get(channel, "a")
    assert payloads_in(here, "a", "--filter", "n=1") == ["held", "both", "one"]
    both = ["--filter", "n=1", "--filter", f"odd={odd}"]
    assert payloads_in(here, "a", *both) == ["held", "both"]
    assert payloads_in(here, "a", *both, "--state", "ready") == ["both"]
    assert "expected ready, unacknowledged" in here.error(1, "messages", "a", "--state", "dead")
    assert "HTTP 404" in here.error(1, "messages", "absent", "--json")


def test_deleting_says_what_it_skipped(here, channel, vhost):
    publish(channel, "a", b"held", b"one", b"two", b"kept")
    held, one, two, _ = ids_in(here, "a")
    get(channel, "a")
    assert here.json("delete-messages", "a", one) == {"deleted": 1, "skipped": {}}
    result = here.run("delete-messages", "a", held, one, two, status=1)
    assert result.stdout.decode() == (f"queue 'a' in virtual host '{vhost}': 1 deleted, 2 skipped\n"
                                      "  1  gone            no message has that id now\n"
                                      "  1  unacknowledged  held by a consumer\n")
    assert "'id' of a listed message" in here.error(1, "delete-messages", "a", "nonsense")
    assert bodies(drain(channel, "a")) == [b"kept"]
    assert message_count(channel, "dead") == 0


def test_a_redrive_returns_each_message_to_its_queue(here, channel, vhost):
    kill(channel, "a", b"a1", b"a2")
    kill(channel, "b", b"b1")
    assert here("redrive", "dead") == f"queue 'dead' in virtual host '{vhost}': 3 moved\n"
    assert [bodies(drain(channel, name)) for name in "ab"] == [[b"a1", b"a2"], [b"b1"]]
    assert here.json("redrive", "dead") == {"moved": 0, "skipped": {}}


def test_a_redrive_takes_a_filter_a_limit_ids_and_a_target(here, channel):
    kill(channel, "a", b"a1", b"a2", b"a3")
    kill(channel, "b", b"b1", b"b2")
    ids = ids_in(here, "dead")
    here("redrive", "dead", "--filter", "x-last-death-queue=b", "--limit", 1)
    here("redrive", "dead", "--id", ids[2], "--id", ids[0], "--target", "b")
    assert bodies(drain(channel, "b")) == [b"b1", b"a1", b"a3"]
    for target in ("absent", ""):
        assert "(HTTP 40" in here.error(1, "redrive", "dead", "--target", target)
    assert payloads_in(here, "dead") == ["a2", "b2"]


def test_a_redrive_that_skips_says_why_and_exits_with_1(here, channel):
    kill(channel, "a", b"moves")
    kill(channel, "b", b"orphan", b"orphan")
    publish(channel, "dead", b"alive")
    channel.queue_delete("b")
    result = here.run("redrive", "dead", status=1)
    summary, *reasons = result.stdout.decode().splitlines()
    assert summary.endswith(": 1 moved, 3 skipped")
    assert [line.split()[:2] for line in reasons] == [["1", "no_origin"], ["2", "no_target"]]
    assert result.stderr == b"leveret: not every message was moved\n"
    assert json.loads(here.run("redrive", "dead", "--json", status=1).stdout) == {
        "moved": 0, "skipped": {"no_origin": 1, "no_target": 2}}


def test_a_long_redrive_shows_progress_and_counts_a_skip_once(here, channel):
    payloads = fill(channel, "dead", 2600)
    get(channel, "dead")
    result = here.run("redrive", "dead", "--target", "a", "--limit", 2500, status=1)
    assert result.stderr.startswith(b"1000 moved, 1 skipped so far\n")
    assert b": 2500 moved, 1 skipped\n" in result.stdout
    assert payloads_in(here, "a") == [payload.decode() for payload in payloads[1:2501]]

    chosen = [f"--id={one}" for one in ids_in(here, "a")[:1200]]
    assert here.json("redrive", "a", "--target", "b", *chosen) == {"moved": 1200, "skipped": {}}


def test_a_terminal_has_its_progress_redrawn_and_erased(here, channel):
    fill(channel, "dead", 2001)
    screen, terminal = pty.openpty()
    subprocess.run([here.binary, *here.flags, "redrive", "dead", "--target", "a"], check=True,
                   stdout=subprocess.DEVNULL, stderr=terminal, timeout=PATIENCE_SECONDS,
                   env=environment_with({"LEVERET_URL": here.url}))
    os.close(terminal)
    expected = b"\r1000 moved so far\r2000 moved so far\r" + b" " * 17 + b"\r"
    with open(screen, "rb") as shown:
        assert shown.read(len(expected)) == expected


def test_a_failure_half_way_says_what_was_moved(offline, mock_server):
    server = mock_server(503, b'{"reason": "no room"}')
    server.first_answers.append((200, b'{"moved": 1000, "skipped": {}, "next": "0-0-0-0"}'))
    message = offline.at(server.url).error(1, "redrive", "dead")
    assert message.endswith("no room (HTTP 503); in earlier requests: 1000 moved\n")


def test_duplicates_are_counted(here, channel):
    channel.queue_declare("once", arguments={"x-message-deduplication": True})
    publish(channel, "once", b"1", b"2", b"3", message_id="same")
    assert [(queue["name"], queue["messages_deduplicated"]) for queue in here.json("queues")] == [
        ("a", 0), ("b", 0), ("dead", 0), ("once", 2)]
