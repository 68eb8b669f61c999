"""Delays, backoff and visibility timeouts through restarts, and for a backlog that is on disk."""

import pytest
from pika import spec

from conformance.extensions.tools import (
    HOUR_MS, QUORUM, after, backoff, contents, deaths, header, reject_next, send, taking_at_least,
    unix_ms)
from faults.damage.stock import check
from faults.extensions.rig import BODY_SIZE, DEEP, read_numbers
from support.client import drain, get, wait_for_count
from support.memory import MemoryWatch
from support.waiting import wait_until


def test_waiting_messages_and_their_counts_survive(rig, crash):
    classic, quorum = rig.queue(backoff(HOUR_MS)), rig.queue(backoff(HOUR_MS), QUORUM)
    for queue in classic, quorum:
        rig.store(queue, b"failing", b"ready")
        rig.store(queue, b"distant", b"distant", headers=after(HOUR_MS))
        send(rig.channel, "", queue, b"passing", headers=after(HOUR_MS))
        reject_next(rig.channel, queue, requeue=True)
    rig.sync()
    for _ in range(2):
        rig.restart(crash)
        assert rig.wait_for_counts(classic, ready=1, delayed=2, retrying=1)["message_bytes"] == 26
        rig.wait_for_counts(quorum, ready=1, delayed=3, retrying=1)

    assert rig.channel.queue_purge(classic).method.message_count == 4
    rig.restart(crash)
    rig.wait_for_counts(classic)


def test_delayed_messages_keep_their_due_order_over_restarts(rig, crash):
    queue = rig.queue()
    # All are published before the first is due, which a slow machine needs longer for.
    for lead in 500, 5_000, 50_000:
        start = unix_ms() + lead
        times = [start + number * 37 % 100 * 5 for number in range(100)]
        rig.channel.queue_purge(queue)
        rig.fill(queue, 100, properties_of=lambda n: {"headers": {"x-deliver-at": times[n]}})
        if unix_ms() < start:
            break
    rig.restart(crash)
    wait_until(lambda: rig.listed(queue)["messages_ready"], "the first to be due")
    rig.restart(crash)
    assert rig.numbers_in(queue, 100) == sorted(range(100), key=times.__getitem__)
    assert unix_ms() >= max(times)


def test_what_falls_due_while_the_broker_is_down_is_ready_after_it(rig, crash):
    queue = rig.queue({"x-max-priority": 1})
    due = unix_ms() + 200
    for priority in 0, 1:
        rig.store(queue, b"%d" % priority, headers={"x-deliver-at": due}, priority=priority)
    rig.stop(crash)
    wait_until(lambda: unix_ms() > due)
    rig.start()
    wait_for_count(rig.channel, queue, 2)
    assert contents(rig.channel, queue) == [b"1", b"0"]


def test_a_retry_keeps_its_time_and_its_count(rig, crash):
    queue = rig.source(backoff(200), {"x-delivery-limit": 2})
    rig.store(queue, b"poison")
    message = get(rig.channel, queue)
    for count in 1, 2:
        with taking_at_least(200 * count):
            rig.channel.basic_reject(message.method.delivery_tag)
            rig.sync()
            rig.restart(crash)
            message = get(rig.channel, queue)
        assert (header(message, "x-delivery-count"), message.method.redelivered) == (count, True)
    rig.channel.basic_reject(message.method.delivery_tag)
    assert deaths(get(rig.channel, rig.dead)) == [(queue, "delivery_limit", 1)]


def test_retries_keep_the_times_that_jitter_gave_them(rig, crash):
    queue, count = rig.queue(backoff(HOUR_MS, jitter="0.5")), 10

    def due_times():
        return {item["payload"]: item["ready_at"] for item in rig.browser(queue).items()}

    for number in range(count):
        rig.store(queue, b"%d" % number)
        reject_next(rig.channel, queue, requeue=True)
    rig.sync()
    drawn = due_times()
    assert len(drawn) == count
    assert max(drawn.values()) - min(drawn.values()) > HOUR_MS / 60
    rig.restart(crash)
    assert due_times() == drawn


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_the_end_of_the_broker_is_no_failed_attempt(rig, end):
    queue = rig.queue(backoff(HOUR_MS), {"x-visibility-timeout": HOUR_MS})
    rig.store(queue, b"held")
    get(rig.channel, queue)
    getattr(rig.broker, end)()
    rig.disconnect()
    rig.start()
    message = get(rig.channel, queue)
    assert (header(message, "x-delivery-count"), message.method.redelivered) == (None, True)


def test_a_delaying_exchange_survives(rig, crash):
    exchange = rig.exchange("x-delayed-message", arguments={"x-delayed-type": "topic"})
    queue = rig.queue()
    rig.channel.queue_bind(queue, exchange, "a.*")
    with taking_at_least(300):
        send(rig.channel, exchange, "a.b", headers={"x-delay": 300}, delivery_mode=2)
        rig.restart(crash)
        assert header(get(rig.channel, queue, auto_ack=True), "x-delay") == -300
    send(rig.channel, exchange, "a.b", headers={"x-delay": HOUR_MS})
    rig.wait_for_counts(queue, delayed=1)


def test_a_visibility_timeout_replaces_the_brokers_consumer_timeout(start_rig):
    rig = start_rig("--consumer-timeout", "20")
    queue = rig.queue({"x-visibility-timeout": 400})
    rig.store(queue, b"slow")
    get(rig.channel, queue)
    wait_for_count(rig.channel, queue, 1)


@pytest.mark.parametrize("delivery_mode", [1, 2], ids=["transient", "persistent"])
def test_a_deep_backlog_is_released_in_due_order(rig, delivery_mode):
    queue = rig.queue()
    # The even ones come in order, from among others that stay.
    rig.fill(queue, 2 * DEEP, delivery_mode,
             lambda number: {"headers": after(HOUR_MS if number % 2 else 500)})
    assert rig.numbers_in(queue, DEEP) == list(range(0, 2 * DEEP, 2))
    rig.wait_for_counts(queue, delayed=DEEP)


def test_crashes_amid_releases_neither_lose_nor_repeat_a_message(rig):
    queue = rig.queue()
    rig.fill(queue, DEEP, properties_of=lambda number: {"headers": after(1 + number * 7 % 1000)})
    for _ in range(3):
        rig.restart(crash=True)
        assert rig.listed(queue)["messages"] == DEEP
    assert sorted(rig.numbers_in(queue, DEEP)) == list(range(DEEP))


def test_a_deep_backlog_that_fails_comes_back_whole(rig, crash):
    queue = rig.queue(backoff(300))
    rig.fill(queue, DEEP)
    client = rig.raw()
    tag = client.consume(queue)
    read_numbers(client, DEEP)
    client.call(spec.Basic.Cancel(tag))
    client.close()
    rig.restart(crash)
    assert sorted(rig.numbers_in(queue, DEEP)) == list(range(DEEP))


def test_delayed_messages_may_outgrow_the_memory_limit(start_rig, sanitized):
    limit = 32 * 2**20
    rig = start_rig("--memory-limit", limit)
    queue, count = rig.queue(), 2 * limit // BODY_SIZE
    watch = MemoryWatch(rig.broker)
    rig.fill(queue, count, properties_of=lambda number: {"headers": after(HOUR_MS)})
    assert watch.peak() < limit or sanitized
    rig.restart(crash=True)
    rig.wait_for_counts(queue, delayed=count)


@pytest.mark.parametrize("flags", [[], ["--repair"]], ids=["check", "repair"])
def test_a_check_counts_and_keeps_waiting_messages(rig, crash, flags):
    queue = rig.queue(backoff(HOUR_MS))
    rig.store(queue, b"failing", b"ready")
    rig.store(queue, b"small", bytes(100_000), headers=after(HOUR_MS))
    reject_next(rig.channel, queue, requeue=True)
    rig.store(queue, b"last")
    rig.stop(crash)
    verdict = check(rig.broker, *flags)
    assert (verdict.status, verdict.counts) == (0, (5, 0, 0)), verdict.text
    rig.start()
    assert len(drain(rig.channel, queue)) == 2
    rig.wait_for_counts(queue, delayed=2, retrying=1)
