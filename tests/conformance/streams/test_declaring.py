"""x-queue-type=stream: its arguments, and what it refuses to do."""

import pytest
from pika import spec

from conformance.extensions.tools import HOUR_MS, TEN_YEARS_MS
from conformance.streams.tools import COMPACTED, FIRST, STREAM, append
from support.client import Consumer, message_count, publish, queue_exists
from support.replies import expect_channel_close, expect_connection_close, queue_in_vhost

no_compaction = pytest.mark.deliberate_difference("RabbitMQ has no compaction")
no_crash = pytest.mark.deliberate_difference("RabbitMQ closes the connection with 541")
filter_size = pytest.mark.deliberate_difference("RabbitMQ checks the filter size in its own way")


@pytest.mark.parametrize("flags, name", [
    ({}, "non-durable"),
    ({"durable": True, "exclusive": True}, "exclusive-owner"),
    ({"durable": True, "auto_delete": True}, "auto-delete"),
])
def test_it_must_be_durable_shared_and_permanent(connection, channel, names, flags, name):
    stream = names.queue()
    with expect_channel_close(channel, 406,
                              f"invalid property '{name}' for {queue_in_vhost(stream)}"):
        channel.queue_declare(stream, arguments=STREAM, **flags)
    assert not queue_exists(connection, stream)


def test_it_cannot_be_server_named(channel):
    with expect_channel_close(channel, 406,
                              "Cannot declare a server-named queue for type rabbit_stream_queue"):
        channel.queue_declare("", durable=True, arguments=STREAM)


@pytest.mark.parametrize("arguments", [
    {},
    *({"x-max-age": f"7{unit}"} for unit in "YMDhms"),
    {"x-max-age": "01h"},
    {"x-max-length-bytes": 0},
    {"x-max-length-bytes": 2 ** 40},
    {"x-consumer-timeout": HOUR_MS},
    {"x-stream-max-segment-size-bytes": 500_000_000},
    {"x-stream-filter-size-bytes": 16},
    {"x-stream-filter-size-bytes": 255},
    {"x-initial-cluster-size": 3},
    {"x-queue-leader-locator": "balanced"},
    {"x-unknown": "kept"},
    pytest.param({**COMPACTED, "x-stream-tombstone-ttl": 0}, marks=no_compaction),
], ids=str)
def test_valid_arguments_are_accepted_and_equal_to_themselves(channel, names, arguments):
    stream = names.queue()
    for _ in range(2):
        reply = channel.queue_declare(stream, durable=True, arguments={**STREAM, **arguments})
        assert reply.method.queue == stream


@pytest.mark.parametrize("key, value, others", [
    *(("x-max-age", age, {}) for age in ("0s", "1", "1d", "1ms", "1.5h", "1h30m", "1 h", 5)),
    *(pytest.param("x-max-age", age, {}, marks=no_crash) for age in ("", "h", "-1h", " 1h")),
    ("x-max-length-bytes", -1, {}),
    ("x-stream-max-segment-size-bytes", -1, {}),
    ("x-stream-max-segment-size-bytes", "1", {}),
    ("x-initial-cluster-size", 0, {}),
    ("x-queue-leader-locator", "foo", {}),
    *(pytest.param("x-stream-filter-size-bytes", size, {}, marks=filter_size)
      for size in (15, 256)),
    *(pytest.param("x-stream-compaction-key", name, {}, marks=no_compaction) for name in ("", 1)),
    *(pytest.param("x-stream-tombstone-ttl", ttl, COMPACTED, marks=no_compaction)
      for ttl in (-1, "1h", TEN_YEARS_MS + 1)),
    pytest.param("x-stream-tombstone-ttl", 1000, {}, marks=no_compaction),
], ids=str)
def test_an_invalid_argument_is_refused_by_name(connection, channel, names, key, value, others):
    stream = names.queue()
    with expect_channel_close(channel, 406, f"invalid arg '{key}' for {queue_in_vhost(stream)}..."):
        channel.queue_declare(stream, durable=True, arguments={**STREAM, key: value, **others})
    assert not queue_exists(connection, stream)


@pytest.mark.parametrize("key, value", [
    ("x-message-ttl", 1000), ("x-expires", HOUR_MS), ("x-max-length", 1), ("x-max-priority", 1),
    ("x-overflow", "drop-head"), ("x-dead-letter-exchange", ""), ("x-delivery-limit", 1),
    ("x-single-active-consumer", False), ("x-queue-mode", "lazy"), ("x-queue-version", 2),
    ("x-quorum-initial-group-size", 1), ("x-dead-letter-strategy", "at-most-once"),
    *(pytest.param(*pair, marks=pytest.mark.deliberate_difference("RabbitMQ 4.2 ignores it"))
      for pair in [("x-message-groups", True), ("x-visibility-timeout", 1000),
                   ("x-delayed-retry-min", 1000)]),
])
def test_an_argument_of_queues_is_refused(channel, names, key, value):
    stream = names.queue()
    with expect_channel_close(channel, 406, f"invalid arg '{key}' for {queue_in_vhost(stream)} of "
                              "queue type rabbit_stream_queue"):
        channel.queue_declare(stream, durable=True, arguments={**STREAM, key: value})


@pytest.mark.parametrize("kind", ["classic", "quorum"])
@pytest.mark.parametrize("key, value", [
    ("x-max-age", "1h"), ("x-stream-max-segment-size-bytes", 1000), ("x-initial-cluster-size", 1),
    pytest.param("x-stream-compaction-key", "key", marks=no_compaction),
])
def test_a_queue_refuses_an_argument_of_streams(channel, names, kind, key, value):
    queue = names.queue()
    with expect_channel_close(channel, 406, f"invalid arg '{key}' for {queue_in_vhost(queue)} of "
                              f"queue type rabbit_{kind}_queue"):
        channel.queue_declare(queue, durable=True, arguments={"x-queue-type": kind, key: value})


@pytest.mark.parametrize("key, value", [
    ("x-stream-offset", "first"), ("x-stream-filter", "a"), ("x-stream-match-unfiltered", True),
    pytest.param("x-stream-group", "name",
                 marks=pytest.mark.deliberate_difference("RabbitMQ has no named cursors")),
])
def test_a_queue_refuses_a_consume_argument_of_streams(channel, queue, key, value):
    with expect_channel_close(channel, 406, f"invalid arg '{key}' for {queue_in_vhost(queue)} of "
                              "queue type rabbit_classic_queue"):
        Consumer(channel, queue, arguments={key: value})


@pytest.mark.parametrize("key, current, received, others", [
    ("x-queue-type", "stream", "classic", {}),
    ("x-queue-type", "quorum", "stream", {}),
    ("x-max-age", "1h", "2h", {}),
    ("x-max-length-bytes", 1000, 2000, {}),
    ("x-stream-max-segment-size-bytes", 1000, 2000, {}),
    ("x-initial-cluster-size", 1, 2, {}),
    pytest.param("x-stream-compaction-key", "a", "b", {}, marks=no_compaction),
    pytest.param("x-stream-tombstone-ttl", 1, 2, COMPACTED, marks=no_compaction),
], ids=str)
def test_another_value_is_not_equivalent(channel, stream_with, key, current, received, others):
    stream = stream_with({key: current}, others)
    with expect_channel_close(channel, 406, f"inequivalent arg '{key}' for {queue_in_vhost(stream)}"
                              f": received '{received}' but current is '{current}'"):
        channel.queue_declare(stream, durable=True, arguments={**STREAM, key: received, **others})


@pytest.mark.parametrize("method, name", [("basic_get", "basic.get"),
                                          ("queue_purge", "queue.purge")])
def test_nothing_can_be_taken_out(channel, stream, method, name):
    with expect_connection_close(
            channel, 540, f"{name} not supported by stream queues {queue_in_vhost(stream)}"):
        getattr(channel, method)(stream)


def test_a_consumer_must_acknowledge(channel, stream):
    channel.basic_qos(prefetch_count=1)
    with expect_connection_close(channel, 540, "automatic acknowledgement not supported by stream "
                                 + queue_in_vhost(stream)):
        Consumer(channel, stream, auto_ack=True)


@pytest.mark.parametrize("qos", [{}, {"prefetch_count": 5, "global_qos": True}], ids=str)
def test_a_consumer_must_have_a_prefetch_of_its_own(channel, stream, qos):
    channel.basic_qos(**qos)
    with expect_channel_close(channel, 406, "consumer prefetch count is not set for stream "
                              + queue_in_vhost(stream)):
        Consumer(channel, stream)


def test_a_consumer_without_a_cursor_has_no_priority(channel, stream):
    channel.basic_qos(prefetch_count=1)
    with expect_channel_close(channel, 406, f"invalid arg 'x-priority' for {queue_in_vhost(stream)}"
                              " of queue type rabbit_stream_queue"):
        Consumer(channel, stream, arguments={"x-priority": 1})


@pytest.mark.parametrize("kind", ["classic", "quorum", "stream"])
def test_any_type_takes_a_filter_size_and_does_not_compare_it(channel, names, kind):
    name = names.queue()
    for size in 16, 17:
        reply = channel.queue_declare(name, durable=True, arguments={
            "x-queue-type": kind, "x-stream-filter-size-bytes": size})
        assert reply.method.queue == name


@pytest.mark.deliberate_difference("RabbitMQ counts a stream's messages late, or as 0")
def test_declare_and_delete_count_what_is_kept_whether_read_or_not(channel, stream, read):
    append(channel, stream, 4)
    reader = read(stream, FIRST)
    reader.wait_for(4)
    reader.ack(0, 1)
    reply = channel.queue_declare(stream, passive=True).method
    assert (reply.message_count, reply.consumer_count) == (4, 1)
    assert channel.queue_delete(stream).method.message_count == 4


@pytest.mark.deliberate_difference("RabbitMQ ignores the conditions")
@pytest.mark.parametrize("condition, cause", [("if_empty", "not empty"), ("if_unused", "in use")])
def test_a_conditional_delete_works(connection, channel, stream, read, condition, cause):
    append(channel, stream, 1)
    read(stream)
    with expect_channel_close(channel, 406, f"{queue_in_vhost(stream)} {cause}"):
        channel.queue_delete(stream, **{condition: True})
    assert message_count(connection.channel(), stream) == 1


def test_a_deletion_cancels_the_readers(raw, channel, stream):
    raw.call(spec.Basic.Qos(prefetch_count=1))
    tag = raw.consume(stream)
    channel.queue_delete(stream)
    assert raw.expect(spec.Basic.Cancel).consumer_tag == tag


def test_a_new_stream_of_the_same_name_starts_empty_at_zero(channel, stream, read):
    append(channel, stream, 3)
    channel.queue_delete(stream)
    channel.queue_declare(stream, durable=True, arguments=STREAM)
    publish(channel, stream, b"new")
    reader = read(stream, FIRST)
    assert (reader.offsets(1), reader.messages[0].body) == ([0], b"new")
