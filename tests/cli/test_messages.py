"""publish, get and purge."""

import base64
import json

import pytest

from support.client import bodies, drain, get, message_count, publish

BINARY = bytes(range(256)) * 3 + b"\r\n"
MIB = 1024 * 1024


@pytest.fixture(autouse=True)
def queue(channel):
    channel.queue_declare("q")


def test_a_body_comes_from_an_argument_a_file_or_standard_input(here, channel, tmp_path):
    (tmp_path / "body").write_bytes(BINARY)
    assert here.json("publish", "q", "héllo") == {"result": "published"}
    here("publish", "q", "", stdin=b"unread")
    here("publish", "q", "--file", tmp_path / "body")
    here("publish", "q", stdin=BINARY)
    messages = drain(channel, "q")
    assert bodies(messages) == ["héllo".encode(), b"", BINARY, BINARY]
    assert messages[0].properties.delivery_mode == 2


@pytest.mark.limit("A body for `leveret publish`")
def test_the_largest_body_goes_both_ways_and_a_larger_is_refused(here):
    body = b"\xff" * (11 * MIB)
    assert "at most 11 MiB" in here.error(2, "publish", "q", stdin=body + b"!")
    here("publish", "q", stdin=body)
    assert here.run("get", "q", "--raw", "--take").stdout == body


def test_properties_and_headers_keep_their_types(here, channel):
    channel.queue_bind("q", "amq.topic", "a.*")
    here("publish", "a.b", "x", "--exchange", "amq.topic", "--header", "n=1", "--header", "s=a=b",
         "--header", "list=[1,true]", "--property", "expiration=600000", "--property", "priority=3",
         "--property", "content-type=text/plain", "--property", "delivery_mode=1")
    sent = get(channel, "q").properties
    assert sent.headers == {"n": 1, "s": "a=b", "list": [1, True]}
    assert (sent.expiration, sent.priority, sent.content_type, sent.delivery_mode) == (
        "600000", 3, "text/plain", 1)
    assert "colour" in here.error(1, "publish", "q", "x", "--property", "colour=red")


def test_a_message_that_no_queue_takes_exits_with_1(here, channel):
    assert "reaches no queue" in here.error(1, "publish", "absent", "x")
    result = here.run("publish", "absent", "x", "--json", status=1)
    assert json.loads(result.stdout) == {"result": "unroutable"}
    assert "exchange_not_found" in here.error(1, "publish", "q", "x", "--exchange", "absent")
    channel.queue_declare("full", arguments={"x-max-length": 0, "x-overflow": "reject-publish"})
    assert "Check queue limits" in here.error(1, "publish", "full", "x")


def test_get_puts_messages_back_unless_told_to_take(here, channel):
    publish(channel, "q", b"one", BINARY, b"three")
    first, second = here.json("get", "q", "--limit", "2")
    assert (first["payload"], first["properties"]) == ("one", {})
    assert (second["payload_encoding"], base64.b64decode(second["payload"])) == ("base64", BINARY)
    assert message_count(channel, "q") == 3
    assert "\n    one\n" in here("get", "q", "--take")
    assert here.run("get", "q", "--take", "--raw").stdout == BINARY
    assert bodies(drain(channel, "q")) == [b"three"]


def test_get_shows_bodies_and_headers_as_text(here, channel):
    publish(channel, "q", b"one\x1b[2J\ntwo", headers={"bell\a": "\x1b]0;title"})
    text = here("get", "q")
    assert text.endswith("\n    one\\x1b[2J\n    two\n")
    assert ["properties.headers.bell\\x07", "\\x1b]0;title"] in map(str.split, text.split("\n"))


def test_a_message_with_the_deepest_headers_is_not_lost(here, channel):
    headers = {"leaf": 1}
    for _ in range(63):
        headers = {"in": headers}
    publish(channel, "q", b"deep", headers=headers)
    assert here.json("get", "q", "--take")[0]["properties"]["headers"] == headers


def test_an_empty_queue_fails_only_a_raw_get(here):
    assert here.json("get", "q") == []
    assert "no message is ready" in here.error(0, "get", "q")
    assert "no message is ready" in here.error(1, "get", "q", "--raw")
    assert "HTTP 404" in here.error(1, "get", "absent")


def test_purge_empties_a_queue(here, channel):
    publish(channel, "q", b"one", b"two")
    assert here.json("purge", "q") == {"result": "purged"}
    assert message_count(channel, "q") == 0
    assert "Not Found" in here.error(1, "purge", "absent")
