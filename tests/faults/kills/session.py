"""A client's channel that records a history, with messages that can be told from any other."""

import functools
import json
import random
from collections import deque

from pika import spec

from faults.kills.history import (ACK, REJECT, REQUEUE, Confirmed, Delivered, Message, Settled,
                                  Synced)
from support.backlog import MIB
from support.raw import RawClient

# Of an odd length, so that no two pieces of a large body are alike.
_NOISE = random.Random(0).randbytes(MIB + 1)


def body_of(message):
    """The message's own description, then noise that depends on it."""
    label = json.dumps(message).encode() + b"\n"
    start = message.number * 7919 % MIB
    body = label + _NOISE[start:start + message.size]
    while len(body) < message.size:
        body += _NOISE
    return body[:max(message.size, len(label))]


@functools.cache
def _properties(priority, ttl_ms, persistent):
    return b"".join(spec.BasicProperties(delivery_mode=2 if persistent else 1, priority=priority,
                                         expiration=str(ttl_ms) if ttl_ms else None).encode())


def properties_of(message):
    return _properties(message.priority, message.ttl_ms, message.persistent)


def recognise(queue, delivery):
    """The event for a delivery. If it is not intact, its message is one that nobody published."""
    properties, death = delivery.properties, ""
    try:
        message = Message(*json.loads(delivery.body[:200].partition(b"\n")[0]))
        expected = body_of(message), properties_of(message)
    except (ValueError, TypeError):
        expected = None
    if expected and properties != expected[1]:
        decoded = spec.BasicProperties().decode(properties)
        if death := (decoded.headers or {}).get("x-first-death-reason", ""):
            properties = _properties(decoded.priority, message.ttl_ms, decoded.delivery_mode == 2)
    if (delivery.body, properties) != expected:
        message = Message(f"damaged: {delivery.body[:60]!r} {delivery.properties!r}", 0)
    return Delivered(queue, message, delivery.method.redelivered, death)


class Session:
    """Channel 1 of a connection of its own. It consumes from one queue at most."""

    def __init__(self, url, history):
        self.client = RawClient(url)
        self.record = history.append
        self.queue = None
        # Pairs of a delivery tag and its message.
        self.arrived = deque()

    def __enter__(self):
        try:
            self.client.open()
        except OSError:
            self.client.drop()
            raise
        return self

    def __exit__(self, *error):
        self.client.drop()

    def call(self, method):
        self.client.send(method)
        while not (reply := self._read()):
            pass
        assert reply.NAME == method.NAME + "Ok", reply
        return reply

    def send(self, message, exchange, key):
        self.client.publish(key, body_of(message), properties_of(message), exchange=exchange)

    def publish_confirmed(self, batch, exchange, key):
        """`batch` has Published events. The channel must be in confirm mode."""
        confirms, waiting = self.client.confirms, {}
        for published in batch:
            self.record(published)
            self.send(published.message, exchange, key)
            confirms.note_publish()
            waiting[confirms.published] = published
        while waiting:
            if ack := self._read():
                assert isinstance(ack, spec.Basic.Ack), ack
                confirms.note_ack(ack)
                for tag in waiting.keys() - confirms.pending:
                    self.record(Confirmed(waiting.pop(tag)))

    def consume(self, queue, prefetch):
        self.queue = queue
        self.call(spec.Basic.Qos(prefetch_count=prefetch))
        self.call(spec.Basic.Consume(queue=queue))

    def take(self):
        while not self.arrived:
            unexpected = self._read()
            assert not unexpected, unexpected
        return self.arrived.popleft()

    def settle(self, tag, message, outcome):
        self.record(Settled(self.queue, message, outcome))
        self.client.send({ACK: spec.Basic.Ack(tag), REQUEUE: spec.Basic.Nack(tag, requeue=True),
                          REJECT: spec.Basic.Reject(tag, requeue=False)}[outcome])

    def replace_channel(self):
        """Closing requeues what was not taken, and syncs what was settled."""
        self.call(spec.Channel.Close(200, "done", 0, 0))
        self.record(Synced(self.queue))
        while self.arrived:
            self.record(Settled(self.queue, self.arrived.popleft()[1], REQUEUE))
        self.call(spec.Channel.Open())

    def _read(self):
        """The next method, or None if that is a delivery."""
        method = self.client.read_method()
        if not isinstance(method, spec.Basic.Deliver):
            return method
        delivered = recognise(self.queue, self.client.read_content(method))
        self.record(delivered)
        self.arrived.append((method.delivery_tag, delivered.message))
        return None
