"""Deduplication and message groups through restarts and repairs, and for a backlog on disk."""

from select import select

import pytest
from pika import spec

from conformance.extensions.tools import (
    DEDUPLICATING, GROUPED, HOUR_MS, QUORUM, backoff, contents, group, keyed, labels_of,
    publish_grouped, reject_next, taking_at_least)
from faults.damage.stock import check, check_and_rebuild
from faults.extensions.midway import EVERY_FEATURE, expect_groups_midway, stop_groups_midway
from faults.extensions.rig import BODY_SIZE, DEEP, body_of, read_numbers
from faults.limits.edges import stalled
from support.api import Api
from support.backlog import numbered_body
from support.client import drain, get, message_count, publish
from support.memory import MemoryWatch
from support.replies import expect_connection_close
from support.waiting import wait_until


def test_keys_and_groups_survive(rig, crash):
    queues = rig.queue(EVERY_FEATURE), rig.queue(EVERY_FEATURE, QUORUM)
    for queue in queues:
        stop_groups_midway(rig.channel, queue)
    for _ in range(2):
        rig.restart(crash)
    for queue in queues:
        expect_groups_midway(rig.channel, queue)


def test_a_freed_group_does_not_pass_a_higher_priority_that_is_on_disk(rig, crash):
    queue = rig.queue(GROUPED, {"x-max-priority": 5})
    publish_grouped(rig.channel, queue, "a1 a2", priority=3, delivery_mode=2)
    leader = get(rig.channel, queue)
    assert rig.channel.basic_get(queue)[0] is None
    rig.channel.basic_ack(leader.method.delivery_tag)
    for label, priority in (b"low", 2), (b"high", 4), (b"highest", 5):
        rig.store(queue, label, priority=priority)
    rig.restart(crash)
    assert labels_of(drain(rig.channel, queue)) == "highest high a2 low"


def test_a_key_is_as_durable_as_its_message(rig, crash):
    classic, quorum, replaced = (rig.queue(DEDUPLICATING, kind) for kind in ({}, QUORUM, {}))
    for queue in classic, quorum, replaced:
        rig.store(queue, b"", message_id="persistent")
        publish(rig.channel, queue, b"", message_id="transient")
        rig.channel.queue_purge(queue)
    rig.channel.queue_delete(replaced)
    rig.channel.queue_declare(replaced, durable=True, arguments=DEDUPLICATING)
    rig.restart(crash)
    for queue, taken in (classic, "transient"), (quorum, ""), (replaced, "persistent transient"):
        for key in "persistent", "transient":
            rig.store(queue, key.encode(), message_id=key)
        assert labels_of(drain(rig.channel, queue)) == taken


def test_nothing_is_confirmed_or_delivered_before_the_key_is_on_disk(rig):
    queue = rig.queue(DEDUPLICATING)
    publishers, consumer = (rig.raw(), rig.raw()), rig.raw()
    consumer.consume(queue, no_ack=True)
    properties = b"".join(spec.BasicProperties(delivery_mode=2, message_id="1").encode())
    with stalled(rig.broker, "commit"):
        for publisher in publishers:
            publisher.call(spec.Confirm.Select())
            publisher.publish(queue, b"once", properties)
        wait_until(lambda: rig.listed(queue)["messages_deduplicated"], "the duplicate")
        # A reply could wait for the stalled commit, so this looks at the sockets themselves.
        assert select([client.socket for client in (*publishers, consumer)], [], [], 0)[0] == []
    for publisher in publishers:
        publisher.expect(spec.Basic.Ack)
    assert consumer.read_delivery().body == b"once"
    consumer.round_trip()


def test_a_key_keeps_its_time(rig, crash):
    queue = rig.queue(DEDUPLICATING, {"x-cache-ttl": 300})

    def is_taken_twice():
        rig.store(queue, b"", message_id="1")
        return message_count(rig.channel, queue) == 2

    with taking_at_least(300):
        rig.store(queue, b"", message_id="1")
        rig.restart(crash)
        wait_until(is_taken_twice, "the key to run out")


def test_keys_and_groups_of_a_policy_survive(rig, crash):
    queue = rig.queue()
    Api(rig.broker.http_url).put("policies/%2F/jobs", {"pattern": queue, "definition": {
        name.removeprefix("x-"): value for name, value in EVERY_FEATURE.items()}})
    stop_groups_midway(rig.channel, queue)
    rig.restart(crash)
    expect_groups_midway(rig.channel, queue)


def test_a_group_does_not_wait_for_a_message_that_a_restart_forgets(rig, crash):
    queue = rig.queue(GROUPED, backoff(HOUR_MS))
    publish_grouped(rig.channel, queue, "a1 b1")
    publish_grouped(rig.channel, queue, "a2 b2", delivery_mode=2)
    publish_grouped(rig.channel, queue, "a3")
    publish_grouped(rig.channel, queue, "a4", delivery_mode=2)
    reject_next(rig.channel, queue, requeue=True)
    assert labels_of(drain(rig.channel, queue, auto_ack=False)) == "b1"
    rig.sync()
    rig.restart(crash)
    assert sorted(contents(rig.channel, queue)) == [b"a2", b"a4", b"b2"]


def test_a_group_goes_on_after_a_backoff_that_spans_a_restart(rig, crash):
    queue = rig.queue(GROUPED, backoff(200))
    publish_grouped(rig.channel, queue, "a1 a2", delivery_mode=2)
    with taking_at_least(200):
        reject_next(rig.channel, queue, requeue=True)
        rig.sync()
        rig.restart(crash)
        assert get(rig.channel, queue, auto_ack=True).body == b"a1"
    assert contents(rig.channel, queue) == [b"a2"]


def test_messages_from_before_a_restart_count_as_of_every_group(rig):
    queue = rig.queue(GROUPED, {"x-max-priority": 1})
    publish_grouped(rig.channel, queue, "a1", delivery_mode=2)
    rig.restart(crash=True)
    publish_grouped(rig.channel, queue, "b1 a2", priority=1)
    assert contents(rig.channel, queue) == [b"a1", b"b1", b"a2"]
    for label, priority in ("a3", 0), ("b2", 1):
        publish_grouped(rig.channel, queue, label, priority=priority)
    assert contents(rig.channel, queue) == [b"b2", b"a3"]


@pytest.mark.parametrize("removal", ["queue_purge", "queue_delete"])
def test_removed_groups_stay_removed(rig, crash, removal):
    queue = rig.queue(EVERY_FEATURE)
    stop_groups_midway(rig.channel, queue)
    rig.channel.basic_ack(0, multiple=True)
    getattr(rig.channel, removal)(queue)
    rig.channel.queue_declare(queue, durable=True, arguments=EVERY_FEATURE)
    rig.stop(crash)
    verdict = check(rig.broker)
    assert (verdict.status, verdict.counts) == (0, (0, 0, 0)), verdict.text
    rig.start()
    publish_grouped(rig.channel, queue, "f3 q3")
    assert contents(rig.channel, queue) == [b"f3", b"q3"]


@pytest.mark.usefixtures("one_thread_count")
def test_the_sweep_of_purged_groups_spares_those_that_come_after(rig, crash):
    queue, groups = rig.queue(GROUPED), 500

    def hold_the_first_of_each_group():
        rig.fill(queue, 3 * groups, 2, lambda number: {"headers": group(number // 3 + 1)})
        client = rig.raw()
        client.consume(queue)
        assert read_numbers(client, groups) == list(range(0, 3 * groups, 3))
        return client

    for _ in range(3):
        client = hold_the_first_of_each_group()
        client.call(spec.Queue.Purge(queue=queue))
        client.send(spec.Basic.Ack(0, multiple=True))
        client.close()
    hold_the_first_of_each_group().round_trip()
    rig.store(rig.dead, b"commits all before it")
    rig.stop(crash)
    verdict = check(rig.broker)
    assert (verdict.status, verdict.counts) == (0, (3 * groups + 1, 0, 0)), verdict.text
    rig.start()
    numbers = rig.numbers_in(queue, 3 * groups)
    assert sorted(numbers, key=lambda number: number // 3) == list(range(3 * groups))


def test_a_check_counts_and_a_repair_keeps_keys_and_groups(rig, crash):
    queue = rig.queue(EVERY_FEATURE)
    stop_groups_midway(rig.channel, queue)
    rig.stop(crash)
    check_and_rebuild(rig.broker, intact=9)
    rig.start()
    expect_groups_midway(rig.channel, queue)


def test_a_repair_that_loses_a_message_drops_the_keys_and_frees_its_group(rig):
    queue, lost = rig.queue(EVERY_FEATURE), numbered_body(0, 100_000)
    rig.store(queue, lost, headers=group("a"), message_id="lost")
    publish_grouped(rig.channel, queue, "a2 a3", delivery_mode=2)
    rig.channel.basic_nack(get(rig.channel, queue).method.delivery_tag)
    assert contents(rig.channel, queue) == []
    # The start moves the body from the log to a blob file.
    rig.restart(crash=False)
    rig.stop(crash=False)
    for file in rig.broker.data_dir.glob("store/*.blob"):
        file.write_bytes(file.read_bytes().replace(lost[5000:5020], bytes(20)))
    verdict = check(rig.broker, "--repair")
    assert (verdict.status, verdict.counts) == (0, (2, 1, 0)), verdict.text
    rig.start()
    rig.store(queue, b"again", headers=group("a"), message_id="lost")
    assert contents(rig.channel, queue) == [b"a2", b"a3", b"again"]


def test_damaged_keys_refuse_publishes_until_a_repair(rig):
    queue = rig.queue(DEDUPLICATING)
    keys = [numbered_body(number, 1000) for number in range(100)]
    for key in keys:
        rig.store(queue, b"", headers=keyed(key))
    rig.restart(crash=False)
    rig.stop(crash=False)
    for file in rig.broker.data_dir.glob("store/*.sst"):
        file.write_bytes(file.read_bytes().replace(keys[50][500:520], bytes(20)))
    rig.start()
    with expect_connection_close(rig.channel, 541, "the deduplication keys of ..."):
        rig.store(queue, b"", headers=keyed(keys[50]))
    assert queue in rig.broker.log
    rig.stop(crash=False)
    assert (check(rig.broker).status, check(rig.broker, "--repair").status) == (1, 0)
    rig.start()
    rig.store(queue, b"", headers=keyed(keys[50]))
    assert message_count(rig.channel, queue) == 101


@pytest.mark.parametrize("delivery_mode", [1, 2], ids=["transient", "persistent"])
def test_the_keys_of_a_deep_backlog_are_found_on_disk(rig, delivery_mode):
    queue = rig.queue(DEDUPLICATING)
    for count in DEEP // 2, DEEP:
        rig.fill(queue, count, delivery_mode, lambda number: {"message_id": str(number)})
    assert rig.numbers_in(queue, DEEP) == list(range(DEEP))


@pytest.mark.usefixtures("one_thread_count")
@pytest.mark.parametrize("delivery_mode", [1, 2], ids=["transient", "persistent"])
def test_a_stuck_group_may_outgrow_the_memory_limit_and_holds_up_only_itself(
        start_rig, sanitized, delivery_mode):
    limit = 32 * 2**20
    rig = start_rig("--memory-limit", limit)
    queue, count = rig.queue(GROUPED), DEEP if sanitized else 3 * limit // 2 // BODY_SIZE
    watch = MemoryWatch(rig.broker)
    rig.fill(queue, count, delivery_mode,
             lambda number: {"headers": group("stuck" if number % 1000 else number + 1)})
    client = rig.raw()
    client.consume(queue)
    others = list(range(0, count, 1000))
    assert read_numbers(client, len(others) + 1) == sorted([1, *others])
    publish(rig.channel, queue, body_of(count), delivery_mode=delivery_mode)
    assert read_numbers(client, 1) == [count]
    assert watch.peak() < limit or sanitized
    client.send(spec.Basic.Ack(0, multiple=True))
    assert read_numbers(client, 1) == [2]
    client.close()
    if delivery_mode == 2:
        rig.restart(crash=True)
    stuck = [number for number in range(2, count) if number % 1000]
    assert rig.numbers_in(queue, len(stuck)) == stuck
