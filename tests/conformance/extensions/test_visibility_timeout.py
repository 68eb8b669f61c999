"""x-visibility-timeout, and amq.leveret.extend."""

import pytest

from conformance.extensions.tools import (
    HOUR_MS, TEN_YEARS_MS, backoff, deaths, extend, header, send, taking_at_least, timeout_detail)
from support.client import Consumer, bodies, get, publish, round_trip, wait_for_count
from support.replies import expect_channel_close

pytestmark = pytest.mark.deliberate_difference("RabbitMQ has no visibility timeout")

BRIEF = {"x-visibility-timeout": 50}
LONG = {"x-visibility-timeout": HOUR_MS}


@pytest.fixture
def hold(channel, queue_with):
    """hold(arguments, ...) is a new queue, whose one message `channel` has taken."""
    def take(*tables):
        queue = queue_with(*tables)
        publish(channel, queue, b"held")
        get(channel, queue)
        return queue

    return take


@pytest.fixture
def worker(connection):
    """A second channel, in transaction mode."""
    worker = connection.channel()
    worker.tx_select()
    return worker


@pytest.mark.limit("Time that a delivery stays hidden")
def test_a_lapsed_delivery_comes_again_and_frees_its_prefetch_slot(channel, queue_with,
                                                                   either_type):
    queue = queue_with(either_type, BRIEF)
    publish(channel, queue, b"slow", b"next")
    channel.basic_qos(prefetch_count=1)
    with taking_at_least(100):
        messages = Consumer(channel, queue).wait_for(3)[:3]
    assert bodies(messages) == [b"slow"] * 3
    assert [header(message, "x-delivery-count") for message in messages] == [None, 1, 2]
    assert [message.method.redelivered for message in messages] == [False, True, True]


def test_a_delivery_without_an_ack_never_lapses(channel, queue_with, outlast, wait_for_counts):
    queue = queue_with(BRIEF)
    publish(channel, queue, b"")
    get(channel, queue, auto_ack=True)
    outlast(200)
    wait_for_counts(queue)


@pytest.mark.parametrize("settle", [
    lambda channel: channel.basic_ack(1),
    lambda channel: channel.basic_nack(1, requeue=False),
    lambda channel: channel.basic_reject(1, requeue=True),
], ids=["ack", "nack", "reject"])
def test_a_late_answer_is_ignored(channel, hold, wait_for_counts, settle):
    queue = hold(BRIEF)
    wait_for_count(channel, queue, 1)
    settle(channel)
    round_trip(channel)
    wait_for_counts(queue, ready=1)
    assert header(get(channel, queue), "x-delivery-count") == 1


def test_a_late_multiple_ack_still_settles_earlier_deliveries(channel, hold, wait_for_counts):
    earlier, lapsed, later = hold(), hold(BRIEF), hold()
    wait_for_count(channel, lapsed, 1)
    channel.basic_ack(2, multiple=True)
    wait_for_counts(earlier)
    wait_for_counts(lapsed, ready=1)
    wait_for_counts(later, unacknowledged=1)


def test_a_tag_above_the_lapsed_ones_is_still_unknown(channel, hold):
    wait_for_count(channel, hold(BRIEF), 1)
    with expect_channel_close(channel, 406, "unknown delivery tag 2"):
        channel.basic_ack(2)


def test_a_late_ack_in_a_transaction_is_ignored(worker, channel, queue_with, wait_for_counts):
    queue = queue_with(BRIEF)
    publish(channel, queue, b"")
    get(worker, queue)
    wait_for_count(channel, queue, 1)
    worker.basic_ack(1)
    worker.tx_commit()
    wait_for_counts(queue, ready=1)


@pytest.mark.parametrize("kind, state", [("failed", "retrying"), ("returned", "ready")])
def test_a_lapse_is_a_failed_attempt(hold, wait_for_counts, kind, state):
    wait_for_counts(hold(BRIEF, backoff(HOUR_MS, type=kind)), **{state: 1})


def test_lapses_reach_the_delivery_limit(channel, source_with, dead):
    queue = source_with(BRIEF, backoff(10), {"x-delivery-limit": 1})
    consumer = Consumer(channel, queue)
    publish(channel, queue, b"")
    assert deaths(get(channel, dead)) == [(queue, "delivery_limit", 1)]
    assert len(consumer.received()) == 2


def test_a_delivery_may_lapse_after_its_queue_has_gone(channel, hold, outlast):
    channel.queue_delete(hold(BRIEF))
    outlast(200)
    channel.basic_ack(1)
    round_trip(channel)


def test_an_explicit_consumer_timeout_still_closes_the_channel(raw, channel, queue_with):
    queue = queue_with(LONG, {"x-consumer-timeout": 50})
    publish(channel, queue, b"")
    raw.get(queue, no_ack=False)
    raw.expect_channel_close(406, timeout_detail(50))


@pytest.mark.limit("Time that a delivery stays hidden")
@pytest.mark.parametrize("value", [0, -1, "soon", TEN_YEARS_MS + 1])
def test_a_bad_timeout_is_refused(channel, queue_with, value):
    queue_with({"x-visibility-timeout": TEN_YEARS_MS})
    with expect_channel_close(channel, 406, "invalid arg 'x-visibility-timeout' ..."):
        queue_with({"x-visibility-timeout": value})


class TestExtending:
    @pytest.mark.parametrize("arguments", [LONG, {}], ids=["with a timeout", "without"])
    @pytest.mark.parametrize("form", [int, str])
    def test_it_sets_the_time_from_now(self, channel, hold, arguments, form):
        queue = hold(arguments)
        with taking_at_least(100):
            assert extend(channel, form(1), form(100))
            wait_for_count(channel, queue, 1)
        assert not extend(channel, 1)

    def test_the_default_is_the_queues_timeout(self, channel, hold, outlast, wait_for_counts):
        queue = hold(LONG)
        # Both are sent at once, so that the first has no time to run out.
        unconfirmed = channel.connection.channel()
        publish(channel, queue, b"second")
        get(unconfirmed, queue)
        for timeout in {"x-visibility-timeout": 500}, {}:
            send(unconfirmed, "", "amq.leveret.extend", headers={"x-delivery-tag": 1, **timeout})
        outlast(700)
        wait_for_counts(queue, unacknowledged=2)

    @pytest.mark.parametrize("name", ["x-visibility-timeout", "x-consumer-timeout"])
    def test_a_worker_that_keeps_extending_outlasts_the_timeout(self, channel, hold, source_with,
                                                                dead, name):
        timer = source_with({"x-message-ttl": 1300})
        queue = hold({name: 1000})
        publish(channel, timer, b"")
        while not channel.basic_get(dead, auto_ack=True)[0]:
            assert extend(channel, 1)
        channel.basic_ack(1)
        assert channel.basic_get(queue)[0] is None

    def test_only_a_delivery_that_this_channel_holds_is_found(self, connection, channel, hold):
        hold(LONG)
        other = connection.channel()
        other.confirm_delivery()
        assert not extend(other, 1)
        assert not extend(channel, 2)
        assert extend(channel, 1)
        channel.basic_ack(1)
        assert not extend(channel, 1)
        send(channel, "", "amq.leveret.extend", headers={"x-delivery-tag": 1})

    def test_it_does_not_wait_for_a_commit(self, worker, channel, queue_with):
        queue = queue_with(LONG)
        publish(channel, queue, b"")
        get(worker, queue)
        send(worker, "", "amq.leveret.extend", headers={"x-delivery-tag": 1, **BRIEF})
        wait_for_count(channel, queue, 1)

    @pytest.mark.parametrize("tag, timeout, name", [
        *((tag, None, "x-delivery-tag") for tag in (None, 0, -1, "first")),
        *((1, timeout, "x-visibility-timeout") for timeout in (0, "long", TEN_YEARS_MS + 1))])
    def test_a_bad_header_is_refused_by_name(self, channel, hold, tag, timeout, name):
        hold(LONG)
        with expect_channel_close(channel, 406, f"invalid header '{name}': expected ..."):
            extend(channel, tag, timeout)
