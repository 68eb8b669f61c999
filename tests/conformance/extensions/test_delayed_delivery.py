"""x-deliver-after and x-deliver-at."""

import datetime
import decimal

import pytest

from conformance.extensions.tools import (
    HOUR_MS, TEN_YEARS_MS, after, contents, deaths, header, is_accepted, reject_next, send,
    take_exactly, taking_at_least, unix_ms)
from support import wire
from support.client import Consumer, bodies, get, message_count, publish, wait_for_count
from support.replies import expect_channel_close

pytestmark = pytest.mark.deliberate_difference("RabbitMQ has no delayed delivery")

END_OF_9999_MS = 253_402_300_799_999


@pytest.mark.parametrize("delivery_mode", [1, 2])
@pytest.mark.parametrize("delay", [100, "100", decimal.Decimal("99.5")])
def test_a_message_never_comes_before_its_time(channel, queue_with, either_type, delay,
                                               delivery_mode):
    queue = queue_with(either_type)
    consumer = Consumer(channel, queue)
    with taking_at_least(100):
        publish(channel, queue, b"later", headers=after(delay), delivery_mode=delivery_mode)
        [message] = consumer.wait_for(1)
    assert message.properties.headers["x-deliver-after"] == delay
    assert not message.method.redelivered


def test_a_delay_may_be_a_double(raw, channel, queue):
    headers = wire.entries({"x-deliver-after": wire.field("d", 100.0)})
    with taking_at_least(100):
        raw.publish(queue, b"from JavaScript", wire.headers_property(headers))
        wait_for_count(channel, queue, 1)


@pytest.mark.parametrize("form", [int, str])
def test_a_time_is_in_unix_milliseconds(channel, queue, form):
    due = unix_ms() + 100
    publish(channel, queue, b"later", headers={"x-deliver-at": form(due)})
    assert header(get(channel, queue), "x-deliver-at") == form(due)
    assert unix_ms() >= due


def test_a_timestamp_is_in_seconds(channel, queue, wait_for_counts):
    now = datetime.datetime.now(datetime.timezone.utc)
    for hours in 1, -1:
        publish(channel, queue, b"%d" % hours,
                headers={"x-deliver-at": now + datetime.timedelta(hours=hours)})
    wait_for_counts(queue, ready=1, delayed=1)
    assert contents(channel, queue) == [b"-1"]


@pytest.mark.parametrize("headers", [after(0), {"x-deliver-at": 0}, {"x-deliver-at": 10**12}])
def test_a_time_that_has_come_is_no_delay(channel, queue, headers):
    publish(channel, queue, b"first", headers=headers)
    publish(channel, queue, b"second")
    assert contents(channel, queue) == [b"first", b"second"]


def test_the_later_of_both_headers_holds(channel, queue, outlast, wait_for_counts):
    publish(channel, queue, b"", headers={**after(HOUR_MS), "x-deliver-at": unix_ms() + 1})
    publish(channel, queue, b"", headers={**after(1), "x-deliver-at": unix_ms() + HOUR_MS})
    outlast(20)
    wait_for_counts(queue, delayed=2)


@pytest.mark.parametrize("name", ["x-deliver-after", "x-deliver-at"])
@pytest.mark.parametrize("value", [-1, "-1", "soon", "", "5s", "nan", True, None, [5], {"ms": 5}])
def test_a_bad_value_is_refused_by_name(channel, queue, name, value):
    with expect_channel_close(channel, 406, f"invalid header '{name}': expected ..."):
        publish(channel, queue, b"", headers={name: value})


@pytest.mark.limit("A delay")
@pytest.mark.parametrize("name, highest", [("x-deliver-after", TEN_YEARS_MS),
                                           ("x-deliver-at", END_OF_9999_MS)])
def test_the_longest_delay(channel, queue, wait_for_counts, name, highest):
    publish(channel, queue, b"", headers={name: highest})
    with expect_channel_close(channel, 406, f"invalid header '{name}': expected ..."):
        publish(channel, queue, b"", headers={name: highest + 1})
    wait_for_counts(queue, delayed=1)


def test_others_flow_past_and_only_they_are_counted_in_declare_ok(channel, queue):
    publish(channel, queue, b"distant", headers=after(HOUR_MS))
    publish(channel, queue, b"soon", headers=after(20))
    publish(channel, queue, b"now")
    assert sorted(bodies(take_exactly(channel, queue, 2))) == [b"now", b"soon"]
    assert message_count(channel, queue) == 0


def test_messages_come_in_due_order_and_equals_in_that_of_publishing(connection, channel,
                                                                     queue_with, either_type):
    queue = queue_with(either_type)
    delays = [100 + number * 7 % 5 * 100 for number in range(40)]
    # One commit starts all the delays at the same time.
    batch = connection.channel()
    batch.tx_select()
    for number, delay in enumerate(delays):
        publish(batch, queue, b"%d" % number, headers=after(delay), delivery_mode=1 + number % 2)
    batch.tx_commit()
    arrivals = [int(body) for body in bodies(take_exactly(channel, queue, 40))]
    assert arrivals == sorted(range(40), key=delays.__getitem__)


def test_a_due_message_joins_the_tail_of_its_priority(channel, queue_with):
    queue = queue_with({"x-max-priority": 5})
    publish(channel, queue, b"low")
    publish(channel, queue, b"high", priority=5)
    publish(channel, queue, b"delayed low", headers=after(20))
    publish(channel, queue, b"delayed high", headers=after(20), priority=9)
    assert bodies(take_exactly(channel, queue, 4)) == [
        b"high", b"delayed high", b"low", b"delayed low"]


def test_each_queue_of_an_exchange_gets_its_copy(channel, declare_exchange, bound_queue):
    exchange = declare_exchange("topic")
    queues = [bound_queue(exchange, "a.*") for _ in range(2)]
    with taking_at_least(50):
        send(channel, exchange, "a.b", headers=after(50))
        methods = [get(channel, queue).method for queue in queues]
    assert {(method.exchange, method.routing_key) for method in methods} == {(exchange, "a.b")}


@pytest.mark.parametrize("arguments, properties", [({"x-message-ttl": 100}, {}),
                                                   ({}, {"expiration": "100"})])
def test_the_ttl_starts_when_the_delay_ends(channel, source_with, dead, arguments, properties):
    queue = source_with(arguments)
    with taking_at_least(250):
        publish(channel, queue, b"", headers=after(150), **properties)
        assert deaths(get(channel, dead)) == [(queue, "expired", 1)]


def test_a_ttl_of_0_reaches_a_consumer_that_waits_then(channel, queue_with, either_type):
    queue = queue_with(either_type, {"x-message-ttl": 0})
    consumer = Consumer(channel, queue)
    publish(channel, queue, b"now or never", headers=after(30))
    assert bodies(consumer.wait_for(1)) == [b"now or never"]


def test_a_dead_letter_is_not_delayed_again(channel, source_with, dead, wait_for_counts):
    queue = source_with({"x-max-length": 0})
    publish(channel, queue, b"", headers=after(HOUR_MS))
    wait_for_counts(dead, ready=1)
    assert header(get(channel, dead), "x-deliver-after") == HOUR_MS


def test_a_requeued_message_is_not_delayed_again(channel, queue):
    publish(channel, queue, b"once", headers=after(200))
    reject_next(channel, queue, requeue=True)
    assert contents(channel, queue) == [b"once"]


@pytest.mark.parametrize("limit", [{"x-max-length": 2}, {"x-max-length-bytes": 8}])
def test_delayed_messages_fill_a_queue(channel, queue_with, either_type, limit):
    queue = queue_with(either_type, limit, {"x-overflow": "reject-publish"})
    publish(channel, queue, b"1234", b"5678", headers=after(HOUR_MS))
    assert not is_accepted(channel, queue, b"full")
    assert not is_accepted(channel, queue, b"full", headers=after(HOUR_MS))
    channel.queue_purge(queue)
    assert is_accepted(channel, queue, b"room")


def test_drop_head_takes_ready_messages_and_then_the_oldest_delayed(channel, source_with, dead,
                                                                    wait_for_counts):
    queue = source_with({"x-max-length": 2})
    publish(channel, queue, b"oldest", headers=after(2 * HOUR_MS))
    publish(channel, queue, b"ready")
    publish(channel, queue, b"third", b"fourth", headers=after(HOUR_MS))
    assert bodies(take_exactly(channel, dead, 2)) == [b"ready", b"oldest"]
    wait_for_counts(queue, delayed=2)


@pytest.mark.parametrize("method", ["queue_purge", "queue_delete"])
def test_a_purge_or_a_deletion_removes_and_counts_them(channel, queue, wait_for_counts, method):
    publish(channel, queue, b"a", b"b", headers=after(HOUR_MS))
    publish(channel, queue, b"ready")
    assert getattr(channel, method)(queue).method.message_count == 3
    channel.queue_declare(queue)
    wait_for_counts(queue)


def test_a_queue_with_a_delayed_message_is_not_empty(channel, queue):
    publish(channel, queue, b"", headers=after(HOUR_MS))
    with expect_channel_close(channel, 406):
        channel.queue_delete(queue, if_empty=True)


def test_in_a_transaction_the_delay_starts_at_the_commit(connection, queue, outlast,
                                                         wait_for_counts):
    channel = connection.channel()
    channel.tx_select()
    publish(channel, queue, b"undone", headers=after(1))
    channel.tx_rollback()
    publish(channel, queue, b"done", headers=after(100))
    outlast(100)
    wait_for_counts(queue)
    with taking_at_least(100):
        channel.tx_commit()
        assert get(channel, queue).body == b"done"
