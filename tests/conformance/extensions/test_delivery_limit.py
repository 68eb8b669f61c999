"""x-delivery-limit and the x-delivery-count header."""

import pytest

from conformance.extensions.tools import QUORUM, contents, deaths, header, reject_next
from support import wire
from support.client import Consumer, get, publish, wait_for_count

any_queue_type = pytest.mark.parametrize("kind", [
    pytest.param(QUORUM, id="quorum"),
    pytest.param({}, id="classic", marks=pytest.mark.deliberate_difference(
        "RabbitMQ has delivery limits on quorum queues only")),
])


def counts_over_requeues(channel, queue, deliveries):
    """Takes and requeues the next message so many times, and returns each x-delivery-count."""
    consumer = Consumer(channel, queue)
    for delivered in range(1, deliveries + 1):
        channel.basic_reject(consumer.wait_for(delivered)[-1].method.delivery_tag, requeue=True)
    return [header(message, "x-delivery-count") for message in consumer.messages[:deliveries]]


@any_queue_type
@pytest.mark.parametrize("limit", [0, 1, 3])
@pytest.mark.limit("Requeues of a message")
def test_a_limit_allows_one_more_delivery_and_then_dead_letters(channel, source_with, dead, kind,
                                                                limit):
    queue = source_with(kind, {"x-delivery-limit": limit})
    publish(channel, queue, b"poison")
    assert counts_over_requeues(channel, queue, limit + 1) == [None, *range(1, limit + 1)]
    assert deaths(get(channel, dead)) == [(queue, "delivery_limit", 1)]


@any_queue_type
def test_without_a_dead_letter_exchange_the_message_is_dropped(channel, queue_with, kind):
    queue = queue_with(kind, {"x-delivery-limit": 0})
    publish(channel, queue, b"poison", b"next")
    reject_next(channel, queue, requeue=True)
    assert contents(channel, queue) == [b"next"]


@any_queue_type
def test_nack_reject_and_closing_each_raise_the_count(connect, channel, queue_with, kind):
    queue = queue_with(kind, {"x-delivery-limit": 10})
    publish(channel, queue, b"message")
    ways_to_return = [
        lambda holder, tag: holder.basic_nack(tag, requeue=True),
        lambda holder, tag: holder.basic_reject(tag, requeue=True),
        lambda holder, tag: holder.close(),
        lambda holder, tag: holder.connection.close(),
    ]
    for returns, give_back in enumerate(ways_to_return):
        holder = connect().channel()
        message = get(holder, queue)
        assert header(message, "x-delivery-count") == (returns or None)
        give_back(holder, message.method.delivery_tag)
    message = get(channel, queue)
    assert (header(message, "x-delivery-count"), message.method.redelivered) == (4, True)


@any_queue_type
def test_a_consumer_that_keeps_dying_uses_up_the_limit(raw_socket, channel, source_with, dead,
                                                       kind):
    queue = source_with(kind, {"x-delivery-limit": 1})
    publish(channel, queue, b"poison")
    for _ in range(2):
        consumer = raw_socket().open()
        consumer.consume(queue)
        consumer.read_delivery()
        consumer.drop()
    assert deaths(get(channel, dead)) == [(queue, "delivery_limit", 1)]


@any_queue_type
def test_the_count_is_a_long_beside_the_publishers_headers(raw, channel, queue_with, kind):
    queue = queue_with(kind, {"x-delivery-limit": 5})
    publish(channel, queue, b"message", headers={"own": "kept"})
    reject_next(channel, queue, requeue=True)
    wait_for_count(channel, queue, 1)
    properties = raw.get(queue).properties
    assert wire.entries({"x-delivery-count": wire.field("l", 1)}) in properties
    assert wire.entries({"own": wire.field("S", b"kept")}) in properties


@any_queue_type
def test_each_queue_counts_for_its_own_copy(channel, queue_with, kind):
    busy, quiet = (queue_with(kind, {"x-delivery-limit": 5}) for _ in range(2))
    publish(channel, busy, b"shared", headers={"CC": [quiet]})
    assert counts_over_requeues(channel, busy, 3) == [None, 1, 2]
    assert counts_over_requeues(channel, quiet, 2) == [None, 1]


@pytest.mark.limit("Requeues of a message")
def test_a_quorum_queues_default_limit_is_twenty(channel, source_with, dead):
    queue = source_with(QUORUM)
    publish(channel, queue, b"poison")
    assert counts_over_requeues(channel, queue, 21)[-1] == 20
    assert deaths(get(channel, dead)) == [(queue, "delivery_limit", 1)]


def test_minus_one_lifts_the_limit(channel, queue_with):
    queue = queue_with(QUORUM, {"x-delivery-limit": -1})
    publish(channel, queue, b"message")
    assert counts_over_requeues(channel, queue, 25)[-1] == 24


def test_a_classic_queue_has_no_limit_and_no_count_by_default(channel, queue):
    publish(channel, queue, b"message")
    assert counts_over_requeues(channel, queue, 25) == [None] * 25
