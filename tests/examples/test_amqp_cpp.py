"""AMQP-CPP's field types and large bodies, through amqp_cpp_fields.cpp."""

import random
import struct
from datetime import datetime, timezone
from decimal import Decimal

import pytest

from support.client import bodies, drain, get, message_count, open_connection, publish
from support.raw import RawClient
from support.wire import FRAME_MAX, FRAME_OVERHEAD, entries, field, long_string

FIELDS = "build/examples/amqp_cpp_fields"
PAYLOAD = FRAME_MAX - FRAME_OVERHEAD
LONG = "x" * 70_000

# What every_type() sends, as AMQP-CPP prints it when it comes back.
EVERY_TYPE = [
    "/array/0 U -2", "/array/1 V ", "/array/2/deep L -3", "/bool t 1", "/decimal D 123.45",
    "/double d -2.25", "/float f 1.5", f"/int16 U {-2**15}", f"/int32 I {-2**31}",
    f"/int64 L {-2**63}", "/int8 b -128", "/string S häschen", "/string-empty S ",
    f"/string-long S {LONG}", "/table/inner/flag t 0", "/timestamp T 1700000000",
    f"/uint16 u {2**16 - 1}", f"/uint32 i {2**32 - 1}", f"/uint64 l {2**64 - 1}", "/uint8 B 255",
    "/void V ",
]

uses_type_u = pytest.mark.deliberate_difference("RabbitMQ refuses the field type U")


@pytest.fixture
def queue(channel):
    return channel.queue_declare("fields", durable=True).method.queue


@pytest.fixture
def send(start, tmp_path):
    def send_one(queue, body, headers, url=None):
        (tmp_path / "sent").write_bytes(body)
        return start(f"{FIELDS} send {queue} sent {headers}", url).finish()

    return send_one


@pytest.fixture
def receive(start, tmp_path):
    """receive(queue) is a message's headers, a line each, and its body."""
    def receive_one(queue, url=None):
        status, lines = start(f"{FIELDS} receive {queue} received", url).finish()
        assert status == 0, lines
        return lines, (tmp_path / "received").read_bytes()

    return receive_one


def noise(size):
    return random.Random(size).randbytes(size)


def test_every_type_and_a_large_body_survive_a_crash(start_broker, send, receive):
    broker, body = start_broker(), noise(12 * 2**20 + 1)
    with open_connection(broker.url) as connection:
        connection.channel().queue_declare("fields", durable=True)
    assert send("fields", body, "every", broker.url) == (0, [])
    broker.restart(crash=True)
    assert receive("fields", broker.url) == (EVERY_TYPE, body)


@uses_type_u
def test_every_type_is_passed_on_byte_for_byte(broker_url, names, send):
    raw, queue = RawClient(broker_url).open(), names.queue()
    with open_connection(broker_url) as connection:
        connection.channel().queue_declare(queue, durable=True)
    try:
        assert send(queue, b"", "every", broker_url) == (0, [])
        properties = raw.get(queue).properties
    finally:
        raw.drop()

    headers = entries({
        "array": field("A", field("U", -2) + field("V")
                       + field("F", entries({"deep": field("L", -3)}))),
        "bool": field("t", True), "decimal": field("D", struct.pack(">BI", 2, 12345)),
        # AMQP-CPP writes these two in the machine's byte order.
        "double": b"d" + struct.pack("=d", -2.25), "float": b"f" + struct.pack("=f", 1.5),
        "int16": field("U", -2**15), "int32": field("I", -2**31), "int64": field("L", -2**63),
        "int8": field("b", -128), "string": field("S", "häschen".encode()),
        "string-empty": field("S"), "string-long": field("S", LONG.encode()),
        "table": field("F", entries({"inner": field("F", entries({"flag": field("t", False)}))})),
        "timestamp": field("T", 1_700_000_000), "uint16": field("u", 2**16 - 1),
        "uint32": field("i", 2**32 - 1), "uint64": b"l" + b"\xff" * 8, "uint8": field("B", 255),
        "void": field("V")})
    assert properties == b"\x30\x00" + long_string(headers) + b"\x02"


@uses_type_u
def test_pika_reads_amqp_cpps_types(channel, queue, send):
    assert send(queue, b"", "every") == (0, [])
    headers = get(channel, queue).properties.headers
    # pika's versions differ on these types' signs, and on whether a time has a zone.
    assert [headers.pop("int8") % 2**8, headers.pop("uint8") % 2**8,
            headers.pop("uint64") % 2**64] == [128, 255, 2**64 - 1]
    assert headers.pop("timestamp").replace(tzinfo=timezone.utc).timestamp() == 1_700_000_000
    # Only AMQP-CPP reads its own byte order.
    del headers["float"], headers["double"]
    assert headers == {
        "array": [-2, None, {"deep": -3}], "bool": True, "decimal": Decimal("123.45"),
        "int16": -2**15, "int32": -2**31, "int64": -2**63, "string": "häschen",
        "string-empty": "", "string-long": LONG, "table": {"inner": {"flag": False}},
        "uint16": 2**16 - 1, "uint32": 2**32 - 1, "void": None}


def test_amqp_cpp_reads_pikas_types(channel, queue, receive):
    publish(channel, queue, b"", headers={
        "array": [1, "two", {"three": None}], "bool": True, "decimal": Decimal("123.45"),
        "int32": -2**31, "int64": 2**63 - 1, "string": LONG,
        "timestamp": datetime.fromtimestamp(1_700_000_000, timezone.utc)})
    assert receive(queue) == ([
        "/array/0 I 1", "/array/1 S two", "/array/2/three V ", "/bool t 1", "/decimal D 123.45",
        f"/int32 I {-2**31}", f"/int64 l {2**63 - 1}", f"/string S {LONG}",
        "/timestamp T 1700000000"], b"")


@uses_type_u
def test_a_dead_letter_keeps_every_type_and_gains_headers_that_amqp_cpp_reads(channel, queue, send,
                                                                              receive):
    channel.queue_declare("dying", durable=True, arguments={
        "x-message-ttl": 0, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": queue})
    assert send("dying", b"body", "every") == (0, [])
    lines, body = receive(queue)
    assert ([line for line in lines if not line.startswith("/x-")], body) == (EVERY_TYPE, b"body")
    assert {"/x-death/0/count l 1", "/x-death/0/reason S expired",
            "/x-death/0/routing-keys/0 S dying"} <= set(lines)


@pytest.mark.parametrize("tag", [*"bBuIiLl", pytest.param("U", marks=uses_type_u)])
def test_a_queue_argument_may_be_an_integer_of_any_type(tag, start, channel):
    assert start(f"{FIELDS} declare short {tag}").finish() == (0, [])
    publish(channel, "short", b"1", b"2", b"3")
    assert bodies(drain(channel, "short")) == [b"2", b"3"]


@pytest.mark.deliberate_difference("RabbitMQ has no clean refusal of a malformed table")
def test_a_short_string_is_refused_because_its_tag_means_an_integer(channel, queue, send):
    status, [error] = send(queue, b"", "short-string")
    assert status == 1 and "FRAME_ERROR" in error
    assert message_count(channel, queue) == 0


@pytest.mark.parametrize("size", [0, PAYLOAD, PAYLOAD + 1, 8 * 2**20 + 3])
def test_a_body_goes_to_pika_and_back(size, channel, queue, send, receive):
    body = noise(size)
    assert send(queue, body, "none") == (0, [])
    assert get(channel, queue, auto_ack=True).body == body
    publish(channel, queue, body[::-1], delivery_mode=2)
    assert receive(queue) == ([], body[::-1])
