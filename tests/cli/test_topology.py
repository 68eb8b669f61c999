"""queues, exchanges and bindings, and how tables look."""

import uuid

import pytest

from support.api import path
from support.client import publish


def test_a_queue_is_declared_shown_and_deleted(here, api, vhost):
    line = ["queues", "declare", "q", "--type", "quorum", "--arg", "x-max-length=5", "--arg",
            '{"x-dead-letter-exchange": "dead"}', "--arg", 'x-dead-letter-routing-key="7"']
    assert here(*line) == f"queue 'q' in virtual host '{vhost}': created\n"
    assert here.json(*line) == {"result": "unchanged"}
    queue = api.get(path("queues", vhost, "q"))
    assert (queue["durable"], queue["auto_delete"]) == (True, False)
    assert queue["arguments"] == here.json("queues", "show", "q")["arguments"] == {
        "x-queue-type": "quorum", "x-max-length": 5, "x-dead-letter-exchange": "dead",
        "x-dead-letter-routing-key": "7"}
    details = here("queues", "show", "q").splitlines()
    assert ["arguments.x-max-length", "5"] in map(str.split, details)
    assert "inequivalent" in here.error(1, "queues", "declare", "q")

    assert here.json("queues", "delete", "q") == {"result": "deleted"}
    assert not api.exists(path("queues", vhost, "q"))
    assert here.error(1, "queues", "delete", "q") == (
        f"leveret: queue 'q' in virtual host '{vhost}': Not Found (HTTP 404)\n")


def test_a_conditional_delete_spares_a_queue_in_use(here, channel):
    here("queues", "declare", "full")
    here("queues", "declare", "used")
    publish(channel, "full", b"kept")
    channel.basic_consume("used", print, consumer_tag="worker")
    assert "not empty" in here.error(1, "queues", "delete", "full", "--if-empty")
    assert "in use" in here.error(1, "queues", "delete", "used", "--if-unused")
    [consumer] = here.json("queues", "consumers")
    assert (consumer["queue"]["name"], consumer["consumer_tag"]) == ("used", "worker")


def test_a_list_has_counts_and_takes_columns_and_an_order(cli, here, channel, vhost, make_vhost):
    for name, count in [("b", 10), ("c", 0), ("a", 2)]:
        channel.queue_declare(name)
        publish(channel, name, *[b"x"] * count)
    channel.basic_get("b")
    head, *rows = map(str.split, here("queues").splitlines())
    assert head == ["VHOST", "NAME", "TYPE", "MESSAGES", "READY", "UNACKED", "DELAYED", "RETRYING",
                    "DEDUPLICATED", "CONSUMERS", "OLDEST"]
    assert [row[:9] for row in rows] == [[vhost, "a", "classic", "2", "2", "0", "0", "0", "0"],
                                         [vhost, "b", "classic", "10", "9", "1", "0", "0", "0"],
                                         [vhost, "c", "classic", "0", "0", "0", "0", "0", "0"]]
    assert [one["name"] for one in here.json("queues", "--sort", "ready")] == ["c", "a", "b"]
    assert here("queues", "--columns", "name,messages", "--sort", "messages", "--reverse") == (
        "NAME  MESSAGES\n"
        "b           10\n"
        "a            2\n"
        "c            0\n")

    other = make_vhost()
    cli("queues", "declare", "d", "--vhost", other, "--transient", "--auto-delete")
    assert cli.json("queues", "--vhost", other, "--columns", "durable,auto_delete") == [
        {"durable": False, "auto_delete": True}]
    assert {vhost, other} <= {queue["vhost"] for queue in cli.json("queues")}
    assert "Not Found" in cli.error(1, "queues", "--vhost", "no-such-vhost")


def test_a_table_is_aligned_by_width_and_has_no_control_characters(here, channel):
    names = ["a\x1b[2J", "e\u0301", "z\u009b\u202e", "注文", "🐇"]
    for name in names:
        channel.queue_declare(name)
    assert here("queues", "--columns", "name,type", env={"LC_ALL": "C"}).splitlines() == [
        "NAME           TYPE",
        "a\\x1b[2J       classic",
        "e\u0301              classic",
        "z\\u009b\\u202e  classic",
        "注文           classic",
        "🐇             classic"]
    text = here("queues", "--json")
    assert text.isascii() and "\x1b" not in text
    assert [queue["name"] for queue in here.json("queues")] == names


@pytest.mark.parametrize("name", ["a/b %2F+c?d#e&é注🐇", "..", "--json", "[a,b]"])
def test_any_name_works_everywhere(cli, api, make_vhost, name):
    vhost = make_vhost(f"{name} {uuid.uuid4().hex}")
    here = cli.within(vhost)
    here("queues", "declare", "--", name)
    here("exchanges", "declare", "--", name)
    here("bindings", "add", "--", name, name, name)
    [binding] = api.get(path("exchanges", vhost, name, "bindings", "source"))
    assert [binding[key] for key in ("source", "destination", "routing_key")] == [name] * 3
    here("publish", f"--exchange={name}", "--", name, name)
    assert here("get", "--raw", "--", name) == name
    here("bindings", "delete", "--", name, name, name)
    assert here.json("bindings", f"--source={name}") == []
    here("queues", "delete", "--", name)
    assert api.get(path("queues", vhost)) == []


def test_a_name_that_is_empty_or_not_utf8_is_refused(here):
    assert "cannot be empty" in here.error(2, "queues", "show", "")
    assert "UTF-8" in here.error(1, "queues", "declare", b"\xff")
    assert "UTF-8" in here.error(2, "queues", "declare", "q", "--arg", b"x-note=\xff")
    assert here.json("queues") == []


def test_an_exchange_is_declared_listed_and_deleted(here, api, vhost):
    here("exchanges", "declare", "plain")
    here("exchanges", "declare", "odd", "--type", "topic", "--internal", "--transient",
         "--auto-delete", "--arg", "alternate-exchange=plain")
    rows = [line.split()[1:] for line in here("exchanges").splitlines()]
    assert ["plain", "direct", "true", "false", "false", "-", "-"] in rows
    assert ["odd", "topic", "false", "true", "true", "alternate-exchange=plain", "-"] in rows
    assert rows[1][0] == '""' and here.json("exchanges", "show", "")["name"] == ""
    assert "sideways" in here.error(1, "exchanges", "declare", "x", "--type", "sideways")

    here("bindings", "add", "plain", "odd", "--to-exchange")
    assert "in use" in here.error(1, "exchanges", "delete", "plain", "--if-unused")
    here("exchanges", "delete", "plain")
    assert not api.exists(path("exchanges", vhost, "plain"))


def test_bindings_differ_by_key_and_arguments(here):
    for queue in "q", "r":
        here("queues", "declare", queue)
    here("bindings", "add", "amq.topic", "q", "a.#")
    here("bindings", "add", "amq.topic", "r", "a.b")
    here("bindings", "add", "amq.headers", "q", "--arg", "size=1")
    here("bindings", "add", "amq.headers", "q", "--arg", "size=2")
    assert here("exchanges", "route", "amq.topic", "a.b") == "q\nr\n"
    route = here.json("exchanges", "route", "amq.headers", "", "--header", "size=2")
    assert route["queues"] == ["q"]
    assert len(here.json("bindings")) == 6
    assert len(here.json("bindings", "--queue", "q")) == 4
    assert "no queue 'absent'" in here.error(1, "bindings", "add", "amq.topic", "absent")

    assert "none has the key" in here.error(1, "bindings", "delete", "amq.headers", "q")
    assert "none has the key" in here.error(1, "bindings", "delete", "amq.topic", "q", "a.b")
    here("bindings", "delete", "amq.headers", "q", "--arg", "size=2")
    [left] = here.json("bindings", "--source", "amq.headers", "--queue", "q")
    assert left["arguments"] == {"size": 1}


def test_a_delaying_exchange_and_the_counts_of_waiting_messages(here, channel):
    here("exchanges", "declare", "later", "--type", "x-delayed-message",
         "--arg", "x-delayed-type=fanout")
    here("queues", "declare", "q", "--arg", "x-delayed-retry-min=3600000",
         "--arg", "x-delayed-retry-jitter=0.1")
    here("bindings", "add", "later", "q")
    for delay in 0, 3_600_000, 3_600_000:
        here("publish", "--exchange", "later", "key", "body", "--header", f"x-delay={delay}")
    channel.basic_reject(channel.basic_get("q")[0].delivery_tag)
    channel.close()
    [queue] = here.json("queues")
    assert [queue[f"messages{kind}"] for kind in ("", "_delayed", "_retrying")] == [3, 2, 1]
