"""Well-formed frames of every size, however the network cuts them up."""

import random
import socket

import pytest
from pika import spec

from support import wire
from support.client import get, publish

SMALL_FRAME_MAX = 8192
FULL_PAYLOAD = wire.FRAME_MAX - wire.FRAME_OVERHEAD


@pytest.mark.parametrize("size", [0, 1, FULL_PAYLOAD - 1, FULL_PAYLOAD, FULL_PAYLOAD + 1,
                                  2 * FULL_PAYLOAD, 3_000_000])
def test_a_body_of_any_size_arrives_intact(channel, queue, size):
    body = random.Random(size).randbytes(size)
    publish(channel, queue, body)
    assert get(channel, queue).body == body


@pytest.mark.deliberate_difference("bodies may be 128 MiB by default, not 16")
def test_a_body_over_16_mib_is_accepted(raw, queue):
    body = random.Random(1).randbytes(16 * 2**20 + 1)
    raw.publish_confirmed(queue, [(body, wire.NO_PROPERTIES)])
    assert raw.get(queue).body == body


@pytest.mark.parametrize("frame_max", [SMALL_FRAME_MAX, 24_584, wire.FRAME_MAX])
def test_a_mix_of_bodies_arrives_intact_through_a_full_socket(raw, raw_socket, queue, frame_max):
    draw = random.Random(frame_max)
    bodies = [draw.randbytes(draw.choice([0, 9, 24_575, 24_576, 40_000, FULL_PAYLOAD + 1, 400_000]))
              for _ in range(200)]
    raw.publish_confirmed(queue, [(body, wire.NO_PROPERTIES) for body in bodies])
    reader = raw_socket().open(frame_max=frame_max)
    # The broker's writes then end short, at all kinds of places in a frame.
    reader.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 128 * 1024)
    reader.consume(queue, no_ack=True)
    assert all(reader.read_delivery().body == body for body in bodies)


def test_bodies_go_out_in_frames_of_the_readers_own_size(raw_socket, channel, queue):
    publish(channel, queue, bytes(20_000))
    client = raw_socket().open(frame_max=SMALL_FRAME_MAX)
    client.call(spec.Basic.Get(queue=queue))
    assert client.read_frame().kind == wire.HEADER
    assert [len(client.read_frame().payload) for _ in range(3)] == [8184, 8184, 3632]


def test_a_payload_of_the_whole_frame_max_is_tolerated(raw_socket, queue):
    # Some clients forget that the frame's own eight bytes count.
    client = raw_socket().open(frame_max=SMALL_FRAME_MAX)
    client.send(spec.Basic.Publish(routing_key=queue))
    client.send_bytes(wire.header_frame(1, SMALL_FRAME_MAX),
                      wire.frame(wire.BODY, 1, bytes(SMALL_FRAME_MAX)))
    assert client.get(queue).body == bytes(SMALL_FRAME_MAX)


def test_a_payload_over_frame_max_is_a_frame_error(raw_socket, queue):
    client = raw_socket().open(frame_max=SMALL_FRAME_MAX)
    client.send(spec.Basic.Publish(routing_key=queue))
    client.send_bytes(wire.header_frame(1, SMALL_FRAME_MAX + 1),
                      wire.frame(wire.BODY, 1, bytes(SMALL_FRAME_MAX + 1)))
    client.expect_connection_close(501)


def test_frames_may_arrive_a_byte_at_a_time(raw, queue):
    frames = (wire.method_frame(1, spec.Basic.Publish(routing_key=queue))
              + wire.content_frames(1, b"dribbled", wire.PERSISTENT))
    for byte in frames:
        raw.send_bytes(bytes([byte]))
    message = raw.get(queue)
    assert (message.properties, message.body) == (wire.PERSISTENT, b"dribbled")


def test_a_body_may_come_in_small_frames_with_heartbeats_between(raw, queue):
    raw.send(spec.Basic.Publish(routing_key=queue))
    raw.send_bytes(wire.header_frame(1, 3))
    for piece in (b"a", b"b", b"c"):
        raw.send_bytes(wire.frame(wire.HEARTBEAT, 0, b""), wire.frame(wire.BODY, 1, piece))
    assert raw.get(queue).body == b"abc"


def test_the_content_of_two_channels_may_interleave(raw, declare_queue):
    queues = {1: declare_queue(), 2: declare_queue()}
    raw.call(spec.Channel.Open(), 2)
    for number, queue in queues.items():
        raw.send(spec.Basic.Publish(routing_key=queue), number)
    raw.send_bytes(wire.header_frame(2, 2), wire.header_frame(1, 2),
                   wire.frame(wire.BODY, 1, b"a"), wire.frame(wire.BODY, 2, b"x"),
                   wire.frame(wire.BODY, 2, b"y"), wire.frame(wire.BODY, 1, b"b"))
    assert raw.get(queues[1], channel=1).body == b"ab"
    assert raw.get(queues[2], channel=2).body == b"xy"
