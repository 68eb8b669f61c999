"""x-delayed-retry-type, -min, -max, -factor and -jitter."""

import decimal

import pytest

from conformance.extensions.tools import (
    HOUR_MS, TEN_YEARS_MS, after, backoff, contents, deaths, header, is_accepted, reject_next,
    take_exactly, taking_at_least)
from support.client import Consumer, bodies, drain, get, publish, wait_for_count
from support.replies import expect_channel_close

pytestmark = pytest.mark.deliberate_difference("RabbitMQ 4.2 has no delayed retries")

WAYS_BACK = {
    "reject": ("failed", lambda channel: channel.basic_reject(1)),
    "closed channel": ("failed", lambda channel: channel.close()),
    "closed connection": ("failed", lambda channel: channel.connection.close()),
    "nack": ("returned", lambda channel: channel.basic_nack(1)),
    "recover": ("returned", lambda channel: channel.basic_recover(requeue=True)),
}


@pytest.mark.parametrize("way", WAYS_BACK)
@pytest.mark.parametrize("kind", [None, "all", "failed", "returned", "disabled"])
def test_the_type_says_which_returns_wait(connect, channel, queue_with, wait_for_counts, kind, way):
    queue = queue_with(backoff(HOUR_MS, type=kind) if kind else backoff(HOUR_MS))
    publish(channel, queue, b"")
    worker = connect().channel()
    get(worker, queue)
    its_kind, give_back = WAYS_BACK[way]
    give_back(worker)
    wait_for_counts(queue, **{"retrying" if kind in (None, "all", its_kind) else "ready": 1})


@pytest.mark.parametrize("arguments, waits", [
    (backoff(40), [40, 80, 120]),
    (backoff(20, factor=3), [20, 60, 180]),
    (backoff(20, factor="2.5"), [20, 50, 125]),
    (backoff(20, factor=decimal.Decimal("2.5")), [20, 50, 125]),
    (backoff(20, factor=1000, max=60), [20, 60, 60, 60]),
    (backoff(HOUR_MS, max=30), [30, 30]),
    (backoff(HOUR_MS, max=80, jitter="0.25"), [60, 60]),
    (backoff(0, factor=1000), [0, 0, 0]),
], ids=["linear", "factor", "text", "decimal", "cap", "cap under min", "jitter", "none"])
def test_the_wait_grows_with_the_count(channel, queue_with, either_type, arguments, waits):
    queue = queue_with(either_type, arguments)
    publish(channel, queue, b"job", delivery_mode=2)
    consumer = Consumer(channel, queue)
    [message] = consumer.wait_for(1)
    for count, wait in enumerate(waits, 1):
        with taking_at_least(wait):
            channel.basic_nack(message.method.delivery_tag)
            message = consumer.wait_for(count + 1)[-1]
        assert (header(message, "x-delivery-count"), message.method.redelivered) == (count, True)


@pytest.mark.parametrize("jitter", [0, 1])
def test_only_jitter_changes_the_order_of_those_that_fail_together(channel, queue_with, jitter):
    queue = queue_with(backoff(200, jitter=jitter))
    sent = [b"%02d" % number for number in range(30)]
    publish(channel, queue, *sent)
    drain(channel, queue, auto_ack=False)
    channel.basic_nack(0, multiple=True)
    arrivals = bodies(take_exactly(channel, queue, 30))
    assert sorted(arrivals) == sent
    assert (arrivals == sent) == (jitter == 0)


def test_others_flow_past(channel, queue_with):
    queue = queue_with(backoff(HOUR_MS))
    publish(channel, queue, b"failing", b"next")
    reject_next(channel, queue, requeue=True)
    assert contents(channel, queue) == [b"next"]


def test_a_due_retry_goes_first_within_its_priority(channel, queue_with):
    queue = queue_with(backoff(20), {"x-max-priority": 2})
    publish(channel, queue, b"retry", b"same", priority=1)
    publish(channel, queue, b"lower")
    reject_next(channel, queue, requeue=True)
    publish(channel, queue, b"higher", priority=2)
    assert bodies(take_exactly(channel, queue, 4)) == [b"higher", b"retry", b"same", b"lower"]


def test_the_delivery_limit_ends_in_the_dead_letter_queue(channel, source_with, dead, either_type,
                                                          wait_for_counts):
    queue = source_with(either_type, backoff(10), {"x-delivery-limit": 2})
    publish(channel, queue, b"poison", headers=after(10))
    for _ in range(3):
        channel.basic_nack(get(channel, queue).method.delivery_tag)
    assert deaths(get(channel, dead)) == [(queue, "delivery_limit", 1)]
    wait_for_counts(queue)


def test_a_rejection_without_requeue_does_not_wait(channel, source_with, dead):
    queue = source_with(backoff(HOUR_MS))
    publish(channel, queue, b"")
    reject_next(channel, queue)
    assert deaths(get(channel, dead)) == [(queue, "rejected", 1)]


@pytest.mark.parametrize("arguments, properties", [({"x-message-ttl": 200}, {}),
                                                   ({}, {"expiration": "200"})])
def test_the_ttl_runs_on_during_the_wait(channel, source_with, dead, arguments, properties):
    queue = source_with(backoff(HOUR_MS), arguments)
    consumer = Consumer(channel, queue)
    publish(channel, queue, b"", **properties)
    channel.basic_reject(consumer.wait_for(1)[0].method.delivery_tag)
    assert deaths(get(channel, dead)) == [(queue, "expired", 1)]
    assert len(consumer.received()) == 1


def test_a_retry_counts_towards_the_length_limit_and_is_purged(channel, queue_with,
                                                               wait_for_counts):
    queue = queue_with(backoff(HOUR_MS), {"x-max-length": 1, "x-overflow": "reject-publish"})
    publish(channel, queue, b"failing")
    reject_next(channel, queue, requeue=True)
    wait_for_counts(queue, retrying=1)
    assert not is_accepted(channel, queue, b"full")
    assert channel.queue_purge(queue).method.message_count == 1
    wait_for_counts(queue)


def test_in_a_transaction_the_wait_starts_at_the_commit(connection, channel, queue_with, outlast):
    queue = queue_with(backoff(100))
    publish(channel, queue, b"")
    worker = connection.channel()
    worker.tx_select()
    reject_next(worker, queue, requeue=True)
    outlast(100)
    with taking_at_least(100):
        worker.tx_commit()
        wait_for_count(channel, queue, 1)


@pytest.mark.limit("Backoff")
@pytest.mark.parametrize("key, good, bad", [
    ("type", "failed", "some"), ("type", "all", 1), ("min", 0, -1), ("min", 1, "soon"),
    ("min", TEN_YEARS_MS, TEN_YEARS_MS + 1), ("max", TEN_YEARS_MS, TEN_YEARS_MS + 1),
    ("max", 0, -1), ("factor", 1, "0.99"), ("factor", 1000, 1001), ("factor", "2", "nan"),
    ("jitter", 0, -1), ("jitter", 1, "1.01"), ("jitter", "0.5", True)])
def test_a_bad_value_is_refused_by_name(channel, queue_with, key, good, bad):
    name = f"x-delayed-retry-{key}"
    queue_with(backoff(1), {name: good})
    with expect_channel_close(channel, 406, f"invalid arg '{name}' ..."):
        queue_with(backoff(1), {name: bad})


@pytest.mark.parametrize("key, value", [("type", "all"), ("max", 5), ("factor", 2), ("jitter", 1)])
def test_the_other_arguments_need_the_minimum(channel, queue_with, key, value):
    name = f"x-delayed-retry-{key}"
    queue_with({name: value, "x-delayed-retry-type": "disabled"})
    with expect_channel_close(channel, 406, f"invalid arg '{name}' ..."):
        queue_with({name: value})


def test_the_arguments_are_compared(channel, queue_with):
    queue = queue_with(backoff(10, factor=2))
    with expect_channel_close(channel, 406, "inequivalent arg 'x-delayed-retry-factor' ..."):
        channel.queue_declare(queue, arguments=backoff(10, factor=3))
