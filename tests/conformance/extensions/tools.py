"""Shorthands for the tests of RabbitMQ's extensions."""

import contextlib
import time

import pika

from support.client import bodies, drain, get, wait_for_count

# A TTL or timeout that no test outlives.
HOUR_MS = 3_600_000
TEN_YEARS_MS = 315_360_000_000
QUORUM = {"x-queue-type": "quorum"}
DEDUPLICATING = {"x-message-deduplication": True}
GROUPED = {"x-message-groups": True}


def merged(*tables):
    return {key: value for table in tables for key, value in table.items()}


def dead_letter_to(queue):
    """Queue arguments that send dead letters straight to `queue`."""
    return {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": queue}


def send(channel, exchange, key, body=b"message", mandatory=False, **properties):
    channel.basic_publish(exchange, key, body, pika.BasicProperties(**properties), mandatory)


def after(milliseconds):
    """Headers that delay a message."""
    return {"x-deliver-after": milliseconds}


def backoff(shortest, **others):
    """Queue arguments: backoff(10, max=50) has x-delayed-retry-min and x-delayed-retry-max."""
    return {f"x-delayed-retry-{key}": value for key, value in {"min": shortest, **others}.items()}


def extend(channel, tag, milliseconds=None):
    """Extends the hold on a delivery, and says whether it was still held. Needs confirm mode."""
    timeout = {} if milliseconds is None else {"x-visibility-timeout": milliseconds}
    return is_routed(channel, "", "amq.leveret.extend", headers={"x-delivery-tag": tag, **timeout})


def unix_ms():
    return time.time_ns() // 1_000_000


@contextlib.contextmanager
def taking_at_least(milliseconds):
    started = time.monotonic()
    yield
    assert (time.monotonic() - started) * 1000 >= milliseconds


def counts(**expected):
    """counts(ready=1, delayed=2) are those keys of a queue in the API, and 0 for the other two."""
    return {f"messages_{state}": expected.get(state, 0)
            for state in ("ready", "unacknowledged", "delayed", "retrying")} | {
        "messages": sum(expected.values())}


def is_routed(channel, exchange, key, **properties):
    """Publishes a message, and says whether any queue took it. Needs confirm mode."""
    try:
        send(channel, exchange, key, mandatory=True, **properties)
    except pika.exceptions.UnroutableError:
        return False
    return True


def is_accepted(channel, key, body, exchange="", **properties):
    """Publishes a message, and says whether it got an ack or a nack. Needs confirm mode."""
    try:
        send(channel, exchange, key, body, **properties)
    except pika.exceptions.NackError:
        return False
    return True


def contents(channel, queue):
    """Empties `queue`, and returns the bodies."""
    return bodies(drain(channel, queue))


def take_exactly(channel, queue, count):
    """Empties `queue` once it holds `count` messages, and returns them."""
    wait_for_count(channel, queue, count)
    return drain(channel, queue)


def reject_next(channel, queue, requeue=False):
    """Takes the next message, rejects it, and returns it."""
    message = get(channel, queue)
    channel.basic_reject(message.method.delivery_tag, requeue=requeue)
    return message


def header(message, name):
    """The header's value, or None."""
    return (message.properties.headers or {}).get(name)


def deaths(message):
    """(queue, reason, count) for each entry of x-death."""
    return [(death["queue"], death["reason"], death["count"])
            for death in header(message, "x-death")]


def timeout_detail(milliseconds, channel=1):
    """The reply text for a delivery that was not acknowledged in time."""
    return (f"delivery acknowledgement on channel {channel} timed out. Timeout value used: "
            f"{milliseconds} ms. This timeout value can be configured, see consumers doc guide to "
            "learn more")


def owners(channel, exchange, queues):
    """Publishes 100 fixed keys, which must each reach one of `queues`, and says which one."""
    keys = [f"key-{number}" for number in range(100)]
    for key in keys:
        send(channel, exchange, key)
    arrivals = [(message.method.routing_key, queue)
                for queue in queues for message in drain(channel, queue)]
    assert sorted(key for key, _ in arrivals) == sorted(keys)
    return dict(arrivals)


def keyed(value):
    """Headers that give a message its deduplication key."""
    return {"x-deduplication-header": value}


def group(name):
    """Headers that put a message in a group."""
    return {"x-group-id": name}


def publish_grouped(channel, queue, labels, **properties):
    """Publishes the words of `labels`, such as "a1 b1 a2", each in its first letter's group."""
    headers = properties.pop("headers", {})
    for label in labels.split():
        send(channel, "", queue, label.encode(), headers={**group(label[0]), **headers},
             **properties)


def labels_of(messages):
    return b" ".join(bodies(messages)).decode()
