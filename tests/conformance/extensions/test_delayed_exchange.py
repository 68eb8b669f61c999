"""Exchanges of the type x-delayed-message."""

import pytest

from conformance.extensions.tools import (
    HOUR_MS, TEN_YEARS_MS, after, contents, header, is_routed, reject_next, send, taking_at_least)
from support.client import get, publish
from support.replies import expect_channel_close

pytestmark = pytest.mark.deliberate_difference("RabbitMQ needs a plugin, which routes later")

DISTANT = {"x-delay": HOUR_MS}


@pytest.fixture
def delaying(declare_exchange):
    """delaying(type) is the name of a new exchange that routes as that type."""
    return lambda kind="fanout": declare_exchange("x-delayed-message",
                                                  arguments={"x-delayed-type": kind})


@pytest.mark.parametrize("kind, binding", [("direct", "a.b"), ("fanout", ""), ("topic", "a.*"),
                                           ("headers", ""), ("x-consistent-hash", "1")])
@pytest.mark.parametrize("delay", [50, "50"])
def test_it_routes_as_its_inner_type_and_negates_the_header(channel, delaying, bound_queue, kind,
                                                            binding, delay):
    exchange = delaying(kind)
    queue = bound_queue(exchange, binding)
    with taking_at_least(50):
        send(channel, exchange, "a.b", headers={"x-delay": delay, "other": 1})
        message = get(channel, queue)
    assert message.properties.headers == {"x-delay": -50, "other": 1}
    assert (message.method.exchange, message.method.routing_key) == (exchange, "a.b")


@pytest.mark.parametrize("headers", [None, {"x-delay": 0}, {"x-delay": -HOUR_MS}])
def test_without_a_positive_delay_there_is_none(channel, delaying, bound_queue, headers):
    exchange = delaying()
    queue = bound_queue(exchange, "")
    send(channel, exchange, "", headers=headers)
    assert channel.basic_get(queue)[1].headers == headers


def test_other_exchanges_ignore_the_header(channel, queue):
    publish(channel, queue, b"at once", headers=DISTANT)
    publish(channel, queue, b"unread", headers={"x-delay": "soon"})
    assert contents(channel, queue) == [b"at once", b"unread"]


@pytest.mark.limit("A delay")
@pytest.mark.parametrize("value", ["soon", True, TEN_YEARS_MS + 1])
def test_a_bad_delay_is_refused(channel, delaying, bound_queue, wait_for_counts, value):
    exchange = delaying()
    queue = bound_queue(exchange, "")
    send(channel, exchange, "", headers={"x-delay": TEN_YEARS_MS})
    with expect_channel_close(channel, 406, "invalid header 'x-delay': expected ..."):
        send(channel, exchange, "", headers={"x-delay": value})
    wait_for_counts(queue, delayed=1)


@pytest.mark.parametrize("arguments", [{}, *({"x-delayed-type": kind}
                                             for kind in ("x-delayed-message", "other", 1))])
def test_the_inner_type_is_required(channel, declare_exchange, arguments):
    with expect_channel_close(channel, 406, "invalid arg 'x-delayed-type' ..."):
        declare_exchange("x-delayed-message", arguments=arguments)


def test_the_inner_type_is_compared(channel, delaying):
    exchange = delaying("topic")
    channel.exchange_declare(exchange, "x-delayed-message", arguments={"x-delayed-type": "topic"})
    with expect_channel_close(channel, 406, "inequivalent arg 'x-delayed-type' ..."):
        channel.exchange_declare(exchange, "x-delayed-message",
                                 arguments={"x-delayed-type": "direct"})


def test_it_routes_at_once_and_the_wait_is_in_the_queues(channel, delaying, bound_queue,
                                                         wait_for_counts):
    exchange = delaying("direct")
    early = bound_queue(exchange, "key")
    assert not is_routed(channel, exchange, "other", headers=DISTANT)
    assert is_routed(channel, exchange, "key", headers={"x-delay": 100})
    assert is_routed(channel, exchange, "key", headers=DISTANT)
    late = bound_queue(exchange, "key")
    wait_for_counts(early, ready=1, delayed=1)
    wait_for_counts(late)
    channel.exchange_delete(exchange)
    wait_for_counts(early, ready=1, delayed=1)


def test_only_queues_that_are_reached_through_it_alone_wait(channel, declare_exchange, delaying,
                                                            bound_queue, wait_for_counts):
    front, middle, back = declare_exchange("fanout"), delaying(), declare_exchange("fanout")
    channel.exchange_bind(middle, front)
    channel.exchange_bind(back, middle)
    direct, both, behind, far = (bound_queue(one, "") for one in (front, front, middle, back))
    channel.queue_bind(both, middle)
    send(channel, front, "", headers=DISTANT)
    for queue in behind, far:
        wait_for_counts(queue, delayed=1)
    for queue in direct, both:
        wait_for_counts(queue, ready=1)
        assert header(get(channel, queue), "x-delay") == HOUR_MS


def test_it_delays_dead_letters(channel, delaying, bound_queue, queue_with):
    exchange = delaying()
    target, source = bound_queue(exchange, ""), queue_with({"x-dead-letter-exchange": exchange})
    publish(channel, source, b"", headers={"x-delay": 100})
    with taking_at_least(100):
        reject_next(channel, source)
        assert header(get(channel, target), "x-delay") == -100


def test_the_longer_of_two_delays_holds(channel, delaying, bound_queue, outlast, wait_for_counts):
    exchange = delaying()
    queue = bound_queue(exchange, "")
    send(channel, exchange, "", headers={**DISTANT, **after(1)})
    send(channel, exchange, "", headers={"x-delay": 1, **after(HOUR_MS)})
    outlast(20)
    wait_for_counts(queue, delayed=2)


def test_it_delays_a_transactions_publishes(connection, delaying, bound_queue, wait_for_counts):
    exchange = delaying()
    queue = bound_queue(exchange, "")
    channel = connection.channel()
    channel.tx_select()
    send(channel, exchange, "", headers=DISTANT)
    send(channel, exchange, "")
    channel.tx_commit()
    wait_for_counts(queue, ready=1, delayed=1)
