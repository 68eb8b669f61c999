"""Streams: declaring and browsing them, and their cursors."""

import pytest

from support.client import Consumer, publish, wait_for_count


@pytest.fixture(autouse=True)
def log(here, channel):
    here("queues", "declare", "log", "--type", "stream", "--arg", "x-max-age=7D")
    publish(channel, "log", b"m0", b"m1", b"m2")


def rows_of(table):
    return [line.split() for line in table.splitlines()]


def test_the_list_of_queues_tells_a_stream_from_a_queue(here):
    here("queues", "declare", "jobs")
    assert [row[1:4] for row in rows_of(here("queues"))] == [
        ["NAME", "TYPE", "MESSAGES"], ["jobs", "classic", "0"], ["log", "stream", "3"]]
    assert rows_of(here("queues", "--columns", "name,next_offset"))[1:] == [
        ["jobs", "-"], ["log", "3"]]


def test_a_cursor_is_made_reset_listed_and_deleted(here, vhost):
    subject = f"cursor 'c' of stream 'log' in virtual host '{vhost}'"
    assert here("cursors", "reset", "log", "c", "--offset", "last") == f"{subject}: created\n"
    assert here.json("cursors", "reset", "log", "all", "--timestamp", 0) == {"result": "created"}
    assert here("cursors", "reset", "log", "c", "--offset", 1) == f"{subject}: reset\n"
    assert here("cursors", "list", "log") == ("NAME  OFFSET  LAG  UNACKED  CONSUMERS\n"
                                              "all        0    3        0          0\n"
                                              "c          1    2        0          0\n")
    assert here.json("cursors", "list", "log", "--columns", "name,lag", "--sort", "lag") == [
        {"name": "c", "lag": 2}, {"name": "all", "lag": 3}]
    assert here("cursors", "delete", "log", "c") == f"{subject}: deleted\n"
    assert "HTTP 404" in here.error(1, "cursors", "delete", "log", "c")


@pytest.mark.parametrize("name", ["..", "a/b ?%ü", "\x1b[2J"], ids=ascii)
def test_an_odd_name_reaches_its_cursor_and_cannot_command_the_terminal(here, name):
    output = here("cursors", "reset", "log", name, "--offset", "first")
    assert "\x1b" not in output + here("cursors", "list", "log")
    assert [cursor["name"] for cursor in here.json("cursors", "list", "log")] == [name]
    here("cursors", "delete", "log", name)
    assert here.json("cursors", "list", "log") == []


def test_the_broker_s_refusals_are_explained(here, channel):
    here("queues", "declare", "jobs")
    channel.basic_qos(prefetch_count=1)
    Consumer(channel, "log", arguments={"x-stream-group": "busy"})
    for line, cause in [("cursors delete log busy", "in use"),
                        ("cursors reset log busy --offset oldest", "first, last, next"),
                        ("cursors list jobs", "not a stream"), ("cursors list missing", "HTTP 404"),
                        ("messages jobs --offset 0", "not a stream"),
                        ("messages log --offset=", "first, last, next"),
                        ("get log", "stream"), ("purge log", "stream"), ("redrive log", "stream")]:
        assert cause in here.error(1, *line.split()), line


def test_messages_are_listed_by_offset_from_an_offset_or_a_time(here, channel):
    def offsets(*flags):
        head, *rows = rows_of(here("messages", "log", *flags))
        assert head[0] == "OFFSET"
        return [row[0] for row in rows]

    assert offsets("--offset", "next") == offsets("--timestamp", 2**36) == []
    publish(channel, "log", b"later", headers={"x-deliver-after": 3_600_000})
    assert offsets() == offsets("--timestamp", 0) == offsets("--offset", "1h")
    assert offsets() == ["0", "1", "2", "-"]
    assert here("messages", "log", "--offset", 1, "--limit", 1) == (
        "OFFSET  STATE  DIED-IN  REASON  BYTES  PAYLOAD\n"
        "     1  ready  -        -           2  m1\n")


def test_a_listing_from_an_offset_goes_on_past_its_first_page(here, channel):
    publish(channel.connection.channel(), "log", *[b""] * 1099)
    wait_for_count(channel, "log", 1102)
    # The count includes what is not yet committed, and the listing does not.
    publish(channel, "log", b"confirmed")
    assert [one["offset"] for one in here.json("messages", "log", "--offset", 2)] == list(
        range(2, 1103))
