"""Backlogs many times larger than --memory-limit."""

import random

import pytest
from pika import spec

from support import wire
from support.backlog import MIB, Backlog
from support.memory import MemoryWatch

BODY_SIZE = 8 * 1024
BACKLOG_BYTES = 160 * MIB
LIMIT = 64 * MIB

PERSISTENCE = {
    "transient": lambda number: False,
    "persistent": lambda number: True,
    "mixed": lambda number: number % 3 == 0 or number // 1000 % 4 == 0,
}


@pytest.fixture
def broker(start_broker):
    return start_broker("--memory-limit", LIMIT)


@pytest.fixture
def assert_memory_was_bounded(broker, sanitized):
    watch = MemoryWatch(broker)

    def check():
        assert sanitized or watch.peak() < LIMIT

    yield check
    watch.peak()


@pytest.fixture
def count(sanitized):
    """The messages in a large backlog. Fewer will do where memory is not measured."""
    return (32 * MIB if sanitized else BACKLOG_BYTES) // BODY_SIZE


@pytest.fixture
def large_backlog(broker, open_raw, count):
    """large_backlog(persistence) fills the queue `jobs`."""
    def fill(persistence):
        backlog = Backlog("jobs", count, BODY_SIZE, PERSISTENCE[persistence])
        backlog.fill(open_raw(broker))
        return backlog

    return fill


@pytest.mark.parametrize("persistence", PERSISTENCE)
@pytest.mark.limit("Messages in memory")
def test_a_backlog_waits_on_disk_and_returns_in_order(broker, open_raw, large_backlog,
                                                      assert_memory_was_bounded, persistence):
    backlog = large_backlog(persistence)
    assert backlog.expect_exactly(open_raw(broker), range(backlog.count)) == []
    assert_memory_was_bounded()


def test_transient_messages_that_went_to_disk_do_not_survive(broker, open_raw, crash):
    backlog = Backlog("jobs", 4000, BODY_SIZE, PERSISTENCE["mixed"])
    backlog.fill(open_raw(broker))
    broker.restart(crash)
    backlog.expect_exactly(open_raw(broker), filter(backlog.is_persistent, range(backlog.count)))


def test_many_queues_share_one_budget(broker, open_raw, assert_memory_was_bounded, count):
    client = open_raw(broker)
    backlogs = [Backlog(f"jobs-{index}", count // 80, BODY_SIZE, PERSISTENCE["transient"])
                for index in range(80)]
    for backlog in backlogs:
        backlog.fill(client)
    for backlog in backlogs:
        backlog.expect_exactly(client, range(backlog.count))
    assert_memory_was_bounded()


def test_a_publisher_that_waits_for_nothing_is_held_back(broker, open_raw, count,
                                                         assert_memory_was_bounded):
    client = open_raw(broker)
    client.call(spec.Queue.Declare(queue="jobs", durable=True))
    frames = (wire.method_frame(1, spec.Basic.Publish(routing_key="jobs"))
              + wire.content_frames(1, random.Random(0).randbytes(BODY_SIZE), wire.PERSISTENT))
    for _ in range(count // 64):
        client.send_bytes(frames * 64)
    assert client.message_count("jobs") == count
    assert_memory_was_bounded()


@pytest.mark.parametrize("persistence", ["transient", "persistent"])
def test_unacknowledged_messages_are_evicted_and_can_still_be_requeued(
        broker, open_raw, large_backlog, assert_memory_was_bounded, persistence):
    backlog, holder = large_backlog(persistence), open_raw(broker)
    tag = holder.consume("jobs")
    tags = [backlog.read(holder, number).delivery_tag for number in range(backlog.count)]
    holder.call(spec.Basic.Cancel(tag))
    for delivery_tag in tags[1::2]:
        holder.send(spec.Basic.Ack(delivery_tag))
    holder.send(spec.Basic.Nack(0, multiple=True))
    requeued = list(range(0, backlog.count, 2))
    assert backlog.expect_exactly(holder, requeued) == requeued
    assert_memory_was_bounded()


def test_one_message_held_while_a_whole_backlog_passes_can_be_requeued(broker, open_raw):
    backlog, holder = Backlog("jobs", 4000, BODY_SIZE, PERSISTENCE["mixed"]), open_raw(broker)
    backlog.fill(open_raw(broker))
    tag = holder.get("jobs", no_ack=False).method.delivery_tag
    backlog.expect_exactly(open_raw(broker), range(1, backlog.count))
    holder.send(spec.Basic.Reject(tag))
    assert backlog.expect_exactly(holder, [0]) == [0]


@pytest.mark.parametrize("no_ack", [True, False], ids=["no-ack", "ack"])
def test_a_consumer_that_does_not_read_costs_a_bounded_buffer(
        broker, open_raw, large_backlog, assert_memory_was_bounded, no_ack):
    stalled = open_raw(broker)
    stalled.call(spec.Queue.Declare(queue="jobs", durable=True))
    stalled.consume("jobs", no_ack=no_ack)
    backlog = large_backlog("transient")
    assert open_raw(broker).message_count("jobs") > backlog.count // 4
    assert_memory_was_bounded()
    for number in range(backlog.count):
        backlog.read(stalled, number)


def test_a_body_being_written_outlives_its_queue(broker, open_raw):
    # It is larger than the message budget and the socket's buffers, so the write has to wait.
    client, reader, body = open_raw(broker), open_raw(broker), random.Random(0).randbytes(16 * MIB)
    client.call(spec.Queue.Declare(queue="jobs", durable=True))
    client.publish_confirmed("jobs", [(body, wire.PERSISTENT)])
    reader.consume("jobs")
    delivery = reader.expect(spec.Basic.Deliver)
    client.call(spec.Queue.Delete(queue="jobs"))
    assert reader.read_content(delivery).body == body


@pytest.mark.parametrize("persistence", ["transient", "persistent"])
def test_one_connection_can_consume_publish_and_acknowledge_under_pressure(
        broker, open_raw, large_backlog, assert_memory_was_bounded, persistence):
    # The worker reads nothing while a write blocks, and its acks queue behind its publishes. A
    # broker that needed either to relieve its memory would leave both sides waiting for ever.
    source, worker = large_backlog(persistence), open_raw(broker)
    target = Backlog("results", 0, BODY_SIZE, source.is_persistent)
    target.fill(open_raw(broker))
    window = 24 * MIB // BODY_SIZE
    worker.call(spec.Basic.Qos(prefetch_count=window))
    worker.consume("jobs")
    for number in range(source.count):
        tag = source.read(worker, number).delivery_tag
        worker.publish("results", *target.message(number))
        if tag % window == 0 or tag == source.count:
            worker.send(spec.Basic.Ack(tag, multiple=True))
    worker.close()
    source.expect_exactly(open_raw(broker), [])
    target.expect_exactly(open_raw(broker), range(source.count))
    assert_memory_was_bounded()
