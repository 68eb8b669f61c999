"""The limits of streams and their cursors."""

import pytest
from pika import spec

from conformance.extensions.tools import TEN_YEARS_MS
from conformance.streams.tools import COMPACTED, STREAM, Reader, cursor, cursor_route, start_at
from faults.limits.edges import check_edge, check_refusal
from support import wire
from support.api import Api
from support.client import Consumer, publish, wait_for_count
from support.replies import expect_channel_close


@pytest.fixture
def channel(broker, open_channel):
    """The compacted stream `s` is there, and may be consumed."""
    channel = open_channel(broker)
    channel.queue_declare("s", durable=True, arguments={**STREAM, **COMPACTED})
    channel.basic_qos(prefetch_count=1)
    return channel


@pytest.mark.parametrize("key, last, past", [
    pytest.param("x-stream-compaction-key", "k" * 255, "k" * 256, id="header name",
                 marks=pytest.mark.limit("An exchange, key or header name in an argument")),
    pytest.param("x-stream-tombstone-ttl", TEN_YEARS_MS, TEN_YEARS_MS + 1,
                 marks=pytest.mark.limit("Time that a tombstone is kept")),
])
def test_an_argument_of_compaction(channel, key, last, past):
    channel.queue_declare("last", durable=True, arguments={**STREAM, **COMPACTED, key: last})
    with expect_channel_close(channel, 406, f"invalid arg '{key}' ..."):
        channel.queue_declare("past", durable=True, arguments={**STREAM, **COMPACTED, key: past})


@pytest.mark.limit("An interval")
@pytest.mark.parametrize("last, past", [
    ("1000Y", "1001Y"), ("365000D", "365001D"), ("31536000000s", "31536000001s"),
    ("12166M", f"{2 ** 64 + 1}s")])
def test_an_interval(channel, last, past):
    channel.queue_declare("last", durable=True, arguments={**STREAM, "x-max-age": last})
    publish(channel, "s", b"")
    assert Reader(channel.connection, "s", start_at(last)).offsets(1) == [0]
    declaring = channel.connection.channel()
    with expect_channel_close(declaring, 406, "invalid arg 'x-max-age' ..."):
        declaring.queue_declare("past", durable=True, arguments={**STREAM, "x-max-age": past})
    with expect_channel_close(channel, 406, "invalid arg 'x-stream-offset' ..."):
        Consumer(channel, "s", arguments=start_at(past))


@pytest.mark.limit("A compaction key")
def test_a_compaction_key(channel):
    for last in "aba":
        publish(channel, "s", b"value", headers={"key": "k" * 1023 + last})
    wait_for_count(channel, "s", 2)
    with expect_channel_close(channel, 406, "invalid header 'key': expected an integer or a text "
                              "of up to 1024 bytes, got 1025 bytes"):
        publish(channel, "s", b"value", headers={"key": "k" * 1025})


@pytest.mark.limit("A cursor's name")
def test_a_cursors_name(api, channel):
    Consumer(channel, "s", arguments=cursor("n" * 255))
    with expect_channel_close(channel, 406, "invalid arg 'x-stream-group' ..."):
        Consumer(channel, "s", arguments=cursor("n" * 256))
    check_edge(lambda size: api.request("PUT", cursor_route("s", "m" * size), {"offset": 0}), 255,
               "255")


@pytest.mark.limit("Cursors")
def test_cursors_in_a_virtual_host(unsanitized, start_capped, open_raw):
    broker = start_capped(mib=256, cpu_seconds=30)
    api, client = Api(broker.http_url), open_raw(broker)
    for stream in "full", "other":
        client.call(spec.Queue.Declare(queue=stream, durable=True, arguments=STREAM))
    template = (wire.method_frame(1, spec.Basic.Consume(0, "full", "c", nowait=True,
                                                        arguments=cursor("######")))
                + wire.method_frame(1, spec.Basic.Cancel("c", nowait=True)))
    # Each cursor waits for a commit, which those of different connections share.
    makers = [client, *(open_raw(broker) for _ in range(99))]
    for first, maker in enumerate(makers):
        maker.call(spec.Basic.Qos(prefetch_count=1))
        maker.send_bytes(*(template.replace(b"######", b"%06d" % number)
                           for number in range(first, 100_000, len(makers))))
    for maker in makers:
        maker.round_trip()
    client.consume("full", arguments=cursor("000000"))
    client.send(spec.Basic.Consume(queue="other", arguments=cursor("more")))
    assert "100000" in client.expect_channel_close(406).reply_text
    check_refusal(api.request("PUT", cursor_route("other", "more"), {"offset": 0}), "100000")

    api.delete(cursor_route("full", "000001"))
    assert api.put(cursor_route("other", "more"), {"offset": 0}) == 201
    api.delete("queues/%2F/full")
    assert api.put(cursor_route("other", "yet more"), {"offset": 0}) == 201
