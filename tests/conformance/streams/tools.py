"""Shorthands for the tests of streams."""

import datetime
import time

from conformance.extensions.tools import header, merged
from support.api import path
from support.client import (
    Consumer, bodies, message_count, process_events_until, publish, round_trip, wait_for_count)
from support.waiting import wait_until

STREAM = {"x-queue-type": "stream"}
COMPACTED = {"x-stream-compaction-key": "key"}
FIRST = {"x-stream-offset": "first"}
# With these bodies, such a stream keeps three messages.
KILOBYTE = bytes(1000)
ROOM_FOR_THREE = {"x-max-length-bytes": 3500}


def start_at(offset):
    return {"x-stream-offset": offset}


def cursor(name):
    """Consume arguments that name a cursor."""
    return {"x-stream-group": name}


def only(values):
    """Consume arguments that filter."""
    return {"x-stream-filter": values}


def tagged(value):
    """Headers for a filter to match."""
    return {"x-stream-filter-value": value}


def append(channel, stream, count):
    """Publishes so many empty messages."""
    publish(channel, stream, *[b""] * count)


def put(channel, stream, labels):
    """Publishes the words of `labels`, such as "a1 b1 a2", each with its first letter as its key.

    A letter alone is a tombstone.
    """
    for label in labels.split():
        publish(channel, stream, label.encode() if label[1:] else b"", headers={"key": label[0]})


def offset_of(message):
    return header(message, "x-stream-offset")


def offsets(messages):
    return [offset_of(message) for message in messages]


def next_second():
    """Waits for the wall clock to begin a second, and returns that as an AMQP timestamp."""
    second = int(time.time()) + 1
    wait_until(lambda: time.time() > second, "the next second")
    return datetime.datetime.fromtimestamp(second, datetime.timezone.utc)


def cursor_route(stream, name):
    return path("queues", "/", stream, "cursors", name)


class Reader(Consumer):
    """A consumer with all the given arguments, on a channel of its own."""

    def __init__(self, connection, stream, *tables, prefetch=1000):
        channel = connection.channel()
        channel.basic_qos(prefetch_count=prefetch)
        super().__init__(channel, stream, arguments=merged(*tables))

    def offsets(self, count):
        """Those of all deliveries so far, once there are at least `count`."""
        return offsets(self.wait_for(count))

    def up_to(self, body):
        """All deliveries so far, once one has this body."""
        process_events_until(self.channel.connection, lambda: body in bodies(self.messages),
                             f"a last message from {self.queue}")
        return list(self.messages)

    def tag_of(self, offset):
        """That of the latest delivery of this offset."""
        return [message.method.delivery_tag for message in self.messages
                if offset_of(message) == offset][-1]

    def ack(self, *acknowledged, multiple=False):
        """Acknowledges these offsets, and returns once the broker has seen that."""
        for offset in acknowledged:
            self.channel.basic_ack(self.tag_of(offset), multiple)
        round_trip(self.channel)

    def close(self):
        self.channel.close()


def replay(channel, stream):
    """All of a stream from which nothing is being removed. RabbitMQ's count is too late for it."""
    count = message_count(channel, stream)
    reader = Reader(channel.connection, stream, FIRST, prefetch=65535)
    reader.wait_for(count)
    messages = reader.received()
    reader.close()
    return messages


def kept(channel, stream, count):
    """All of a stream, once retention or compaction has left `count` messages."""
    wait_for_count(channel, stream, count)
    return replay(channel, stream)
