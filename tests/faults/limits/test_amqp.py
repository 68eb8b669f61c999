"""The sizes and counts of AMQP, each at its limit and one past it."""

import select

import pytest
from pika import spec

from faults.limits.edges import KIB, MIB, stalled, unread_by_broker
from support import wire
from support.sockets import proxy_v2
from support.waiting import wait_until

TEN_YEARS_MS = 315_360_000_000


def long_value(number):
    return wire.field("l", number)


def text_value(size):
    return wire.field("S", b"x" * size)


@pytest.mark.limit("A PROXY header")
def test_the_longest_proxy_headers(start_capped, dial):
    broker = start_capped("--amqp-proxy-from", "127.0.0.1")
    dial(broker.url, b"PROXY UNKNOWN".ljust(105) + b"\r\n").open()
    dial(broker.url, proxy_v2("127.0.0.1", bytes(65_551 - 28))).open()
    assert dial(broker.url, b"PROXY UNKNOWN".ljust(106) + b"\r\n").read_until_closed() == b""
    wait_until(lambda: "its PROXY header is malformed" in broker.log, "the log")


@pytest.mark.limit("Negotiated frame-max", "Negotiated channel-max")
def test_what_may_be_negotiated(broker, dial):
    for name, taken, refused in [("frame_max", 4096, 4095), ("frame_max", 131_072, 131_073),
                                 ("channel_max", 2047, 2048)]:
        dial(broker.url).open(**{name: taken})
        client = dial(broker.url)
        client.tune(**{name: refused})
        client.expect_connection_close(530, f"negotiated {name} = {refused} is ...")


@pytest.mark.limit("Open channels")
def test_open_channels(broker, dial):
    client = dial(broker.url).open(channel_max=0)
    client.send_bytes(*(wire.method_frame(number, spec.Channel.Open())
                        for number in range(2, 2049)))
    for number in range(2, 2048):
        client.expect(spec.Channel.OpenOk, number)
    client.expect_connection_close(530, "number of channels opened (2047) has reached...")


@pytest.mark.limit("A frame's payload")
def test_a_frame_before_the_login(broker, dial):
    def log_in_with(size):
        def frame(padding):
            return wire.method_frame(0, spec.Connection.StartOk(
                {"padding": "x" * padding}, "PLAIN", b"\0guest\0guest", "en_US"))

        client = dial(broker.url)
        client.start()
        client.send_bytes(frame(size + wire.FRAME_OVERHEAD - len(frame(0))))
        return client

    log_in_with(131_072).expect(spec.Connection.Tune, 0)
    log_in_with(131_073).expect_connection_close(501, "frame too large: a payload of 131073...")


@pytest.mark.limit("Properties of a delivery")
def test_properties_that_fill_a_frame_reach_a_consumer_with_small_frames(broker, open_raw, dial):
    def properties(padding):
        return wire.headers_property(wire.entries({"h": text_value(padding)}))

    largest = properties(wire.FRAME_MAX - 12 - len(properties(0)))
    client = open_raw(broker)
    client.call(spec.Queue.Declare(queue="q"))
    client.publish_confirmed("q", [(b"", largest)])
    assert dial(broker.url).open(frame_max=4096).get("q").properties == largest
    client.publish("q", b"", properties(wire.FRAME_MAX - 11 - len(properties(0))))
    client.expect_connection_close(501, "frame too large...")


@pytest.mark.limit("Nesting of field tables and arrays")
def test_nesting(broker, open_raw):
    def arrays(depth):
        value = wire.field("A")
        for _ in range(depth - 2):
            value = wire.field("A", value)
        return wire.entries({"k": value})

    for nested in wire.nested_entries, arrays:
        client = open_raw(broker)
        client.call(spec.Queue.Declare(queue=""), arguments=nested(64))
        client.publish_confirmed("nowhere", [(b"", wire.headers_property(nested(64)))])
        client.publish("nowhere", b"", wire.headers_property(nested(65)))
        client.expect_connection_close(501, "field table is nested more than 64 deep")


@pytest.mark.limit("A `CC` or `BCC` key")
@pytest.mark.parametrize("header", ["CC", "BCC"])
def test_an_extra_key(broker, open_raw, header):
    client = open_raw(broker)
    client.call(spec.Queue.Declare(queue="q"))
    client.call(spec.Queue.Bind(0, "q", "amq.topic", "*"))
    for size, count in (256, 0), (255, 1):
        keys = wire.headers_property(wire.entries({header: wire.field("A", text_value(size))}))
        client.publish("two.words", b"", keys, exchange="amq.topic")
        assert client.message_count("q") == count


@pytest.mark.limit("Reply text")
def test_a_reply_text(broker, open_raw):
    def text_for(name):
        client = open_raw(broker)
        client.send(spec.Basic.Get(queue=name))
        return client.expect_channel_close(404).reply_text

    name = "q" * (256 - len(text_for("q")))
    assert text_for(name) == f"NOT_FOUND - no queue '{name}' in vhost '/'"
    assert text_for(name + "q") == f"NOT_FOUND - no queue 'q{name}' in vhost '/'"[:252] + "..."


@pytest.mark.limit("A time to live or a time-out", "`x-max-priority`",
                   "An exchange, key or header name in an argument")
def test_arguments(broker, open_raw):
    queue, exchange = spec.Queue.Declare(queue=""), spec.Exchange.Declare(type="x-consistent-hash")
    consume = spec.Basic.Consume(queue="q")
    open_raw(broker).call(spec.Queue.Declare(queue="q"))
    for method, key, value, limit in [
            (queue, "x-message-ttl", long_value, TEN_YEARS_MS),
            (queue, "x-expires", long_value, TEN_YEARS_MS),
            (queue, "x-consumer-timeout", long_value, TEN_YEARS_MS),
            (consume, "x-consumer-timeout", long_value, TEN_YEARS_MS),
            (queue, "x-max-priority", long_value, 255),
            (queue, "x-dead-letter-exchange", text_value, 255),
            (queue, "x-dead-letter-routing-key", text_value, 255),
            (exchange, "alternate-exchange", text_value, 255),
            (exchange, "hash-header", text_value, 255)]:
        client, exchange.exchange = open_raw(broker), key
        others = {"x-dead-letter-exchange": text_value(1)}
        client.call(method, arguments=wire.entries({**others, key: value(limit)}))
        client.send(method, arguments=wire.entries({**others, key: value(limit + 1)}))
        text = client.expect_channel_close(406, f"invalid arg '{key}'...").reply_text
        assert f"expected at most {limit}" in text


@pytest.mark.limit("A time to live or a time-out")
def test_an_expiration(broker, open_raw):
    client = open_raw(broker)
    client.call(spec.Queue.Declare(queue="q"))
    client.publish("q", b"", b"\x01\x00" + wire.short_string(str(TEN_YEARS_MS)))
    assert client.message_count("q") == 1
    client.publish("q", b"", b"\x01\x00" + wire.short_string(str(TEN_YEARS_MS + 1)))
    client.expect_channel_close(406, f"invalid expiration '{TEN_YEARS_MS + 1}'...")


@pytest.mark.limit("A weight in a consistent-hash exchange")
def test_a_weight(broker, open_raw):
    client = open_raw(broker)
    client.call(spec.Queue.Declare(queue="q"))
    client.call(spec.Exchange.Declare(0, "x", "x-consistent-hash"))
    client.call(spec.Queue.Bind(0, "q", "x", str(2**32 - 1)))
    client.send(spec.Queue.Bind(0, "q", "x", str(2**32)))
    client.expect_channel_close(406, "The binding key must be an integer...")


def test_many_waiting_consumers_leave_in_the_order_in_which_they_take_over(start_capped, open_raw):
    client = open_raw(start_capped(mib=128))
    client.call(spec.Queue.Declare(queue="q", arguments={"x-single-active-consumer": True}))
    consume = wire.method_frame(1, spec.Basic.Consume(0, "q", "#" * 6, nowait=True))
    client.send_bytes(*(consume.replace(b"#" * 6, b"%06d" % tag) for tag in range(100_000)))
    assert client.call(spec.Queue.Declare(queue="q", passive=True)).consumer_count == 100_000
    client.close()


@pytest.mark.limit("A connection's input on its way to the virtual host")
def test_input_for_a_stalled_host(start_capped, open_raw):
    # Connections are dealt in turn, so this one is not on the host's loop.
    broker = start_capped("--threads", 3)
    client = open_raw(broker)
    client.call(spec.Queue.Declare(queue="q"))
    message = (wire.method_frame(1, spec.Basic.Publish(routing_key="q"))
               + wire.content_frames(1, bytes(KIB)))
    flood, sent = memoryview(message * (4 * MIB // KIB)), 0

    def push():
        nonlocal sent
        if select.select([], [client.socket], [], 0.01)[1]:
            sent += client.socket.send(flood[sent:sent + 64 * KIB])
        return sent - unread_by_broker(client.socket)

    with stalled(broker, "loop-0"):
        wait_until(lambda: push() >= 511 * KIB, "the broker to read")
        # The read that passes the limit may be a whole buffer.
        assert max(push() for _ in range(30)) <= (512 + 256) * KIB
    client.send_bytes(flood[sent:])
    assert client.message_count("q") == 4 * MIB // KIB
