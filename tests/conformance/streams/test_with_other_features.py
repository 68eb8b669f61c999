"""Streams with exchanges, transactions, dead letters, delays, deduplication and large bodies."""

import pytest

from conformance.extensions.tools import (
    DEDUPLICATING, HOUR_MS, after, contents, dead_letter_to, deaths, is_routed, reject_next, send,
    taking_at_least)
from conformance.streams.tools import (
    COMPACTED, FIRST, ROOM_FOR_THREE, cursor, kept, offsets, only, put, replay, tagged)
from support.api import path
from support.backlog import numbered_body
from support.browsing import Browser
from support.client import bodies, get, publish, wait_for_count

only_leveret = pytest.mark.deliberate_difference("RabbitMQ 4.2 lacks the other feature")


@pytest.mark.parametrize("kind, binding", [("direct", "a.b"), ("fanout", ""), ("topic", "a.*"),
                                           ("headers", "")])
def test_it_binds_to_any_exchange_beside_a_queue(channel, declare_exchange, stream, queue, read,
                                                 kind, binding):
    exchange = declare_exchange(kind)
    for destination in stream, queue:
        channel.queue_bind(destination, exchange, binding)
    send(channel, exchange, "a.b", b"both")
    assert bodies(read(stream, FIRST).wait_for(1)) == [b"both"]
    queued = get(channel, queue)
    assert (queued.body, queued.properties.headers, queued.properties.delivery_mode) == (
        b"both", None, None)


def test_a_message_that_only_a_stream_takes_is_routed(channel, stream):
    assert is_routed(channel, "", stream)


def test_each_stream_gives_a_message_its_own_offset(channel, stream_with, read):
    longer, shorter = stream_with(), stream_with()
    publish(channel, longer, b"earlier")
    publish(channel, longer, b"both", headers={"CC": [shorter]})
    assert (read(longer, FIRST).offsets(2), read(shorter, FIRST).offsets(1)) == ([0, 1], [0])


def test_a_consistent_hash_keeps_each_key_in_one_partition_and_in_order(channel, declare_exchange,
                                                                        stream_with, read):
    exchange, partitions = declare_exchange("x-consistent-hash"), [stream_with(), stream_with()]
    for partition in partitions:
        channel.queue_bind(partition, exchange, "10")
    for body in b"1", b"2":
        for key in range(30):
            send(channel, exchange, str(key), body)
    histories = []
    for partition in partitions:
        reader = read(partition, FIRST)
        publish(channel, partition, b"end")
        histories.append([(int(message.method.routing_key), message.body)
                          for message in reader.up_to(b"end")[:-1]])
    keys = [sorted({key for key, _ in history}) for history in histories]
    assert all(keys) and sorted(keys[0] + keys[1]) == list(range(30))
    assert histories == [[(key, body) for body in (b"1", b"2") for key in own] for own in keys]


def test_a_transaction_appends_at_its_commit_and_a_rollback_takes_no_offset(connection, channel,
                                                                            stream, read):
    reader, writer = read(stream), connection.channel()
    writer.tx_select()
    publish(writer, stream, b"rolled back")
    writer.tx_rollback()
    publish(writer, stream, b"second", b"third")
    publish(channel, stream, b"first")
    writer.tx_commit()
    assert reader.offsets(3) == [0, 1, 2]
    assert bodies(reader.messages) == [b"first", b"second", b"third"]


def test_it_takes_dead_letters(channel, stream, queue_with, read):
    source = queue_with(dead_letter_to(stream))
    publish(channel, source, b"failed")
    reject_next(channel, source)
    [message] = read(stream, FIRST).wait_for(1)
    assert (message.body, deaths(message)) == (b"failed", [(source, "rejected", 1)])


@only_leveret
def test_a_dead_letter_with_a_bad_compaction_key_is_kept_as_one_without(channel, stream_with,
                                                                        queue_with):
    stream = stream_with(COMPACTED)
    source = queue_with(dead_letter_to(stream))
    publish(channel, source, b"first", b"second", headers={"key": ["invalid"]})
    for _ in range(2):
        reject_next(channel, source)
    assert bodies(kept(channel, stream, 2)) == [b"first", b"second"]


@only_leveret
def test_it_takes_a_redrive(api, channel, stream, queue):
    publish(channel, queue, b"a", b"b")
    Browser(api, queue).redrive(target=stream)
    assert bodies(kept(channel, stream, 2)) == [b"a", b"b"]
    assert contents(channel, queue) == []


@only_leveret
def test_a_delayed_message_gets_its_offset_when_it_is_due(channel, stream, read, wait_for_counts):
    reader = read(stream)
    publish(channel, stream, b"distant", headers=after(HOUR_MS))
    publish(channel, stream, b"at once")
    with taking_at_least(100):
        publish(channel, stream, b"soon", headers=after(100))
        assert reader.offsets(2) == [0, 1]
    assert bodies(reader.messages) == [b"at once", b"soon"]
    reader.close()
    wait_for_counts(stream, ready=2, delayed=1)


@only_leveret
def test_a_delaying_exchange_delays_for_it(channel, declare_exchange, stream, read):
    exchange = declare_exchange("x-delayed-message", arguments={"x-delayed-type": "fanout"})
    channel.queue_bind(stream, exchange)
    with taking_at_least(50):
        send(channel, exchange, "", headers={"x-delay": 50})
        [message] = read(stream, FIRST).wait_for(1)
    assert message.properties.headers == {"x-delay": -50, "x-stream-offset": 0}


@only_leveret
def test_a_delayed_message_replaces_its_key_when_it_is_due(channel, stream_with, read):
    stream = stream_with(COMPACTED)
    put(channel, stream, "a1")
    reader = read(stream)
    publish(channel, stream, b"distant", headers={"key": "a", **after(HOUR_MS)})
    publish(channel, stream, b"soon", headers={"key": "a", **after(20)})
    assert bodies(reader.wait_for(1)) == [b"soon"]
    assert bodies(kept(channel, stream, 1)) == [b"soon"]


@only_leveret
def test_a_duplicate_takes_no_offset(api, channel, stream_with):
    stream = stream_with(DEDUPLICATING)
    for key in "1", "2", "1", "3":
        publish(channel, stream, key.encode(), message_id=key)
    messages = replay(channel, stream)
    assert (bodies(messages), offsets(messages)) == ([b"1", b"2", b"3"], [0, 1, 2])
    api.wait_for(path("queues", "/", stream), {"messages_deduplicated": 1})


@only_leveret
def test_a_deduplication_key_outlasts_its_message(channel, stream_with):
    stream = stream_with(DEDUPLICATING, COMPACTED)
    for body in b"old", b"new", b"old":
        publish(channel, stream, body, message_id=body, headers={"key": "a"})
    assert bodies(kept(channel, stream, 1)) == [b"new"]


@pytest.mark.parametrize("size", [32 * 1024, 3_000_000])
def test_a_large_body_can_be_read_again_and_again(channel, stream, read, size):
    sent = [b"small", numbered_body(0, 1000) * (size // 1000 + 1), b"small"]
    live = read(stream)
    publish(channel, stream, *sent)
    for reader in live, read(stream, FIRST), read(stream, FIRST):
        assert bodies(reader.wait_for(3)) == sent
        reader.ack(2, multiple=True)


@pytest.mark.deliberate_difference("RabbitMQ removes only whole segment files")
def test_a_shared_large_body_stays_until_its_last_holder_lets_go(channel, stream_with,
                                                                 declare_queue):
    lasting, brief, deleted = stream_with(), stream_with(ROOM_FOR_THREE), stream_with()
    queue, large = declare_queue(durable=True), numbered_body(0, 200_000)
    publish(channel, lasting, large, delivery_mode=2, headers={"BCC": [brief, deleted, queue]})
    publish(channel, brief, b"newer")
    assert bodies(kept(channel, brief, 1)) == [b"newer"]
    channel.queue_delete(deleted)
    assert contents(channel, queue) == [large]
    assert bodies(replay(channel, lasting)) == [large]


@only_leveret
def test_large_bodies_are_filtered_compacted_and_requeued(channel, stream_with, read):
    stream = stream_with(COMPACTED)
    for number, key in enumerate("aba"):
        publish(channel, stream, numbered_body(number, 100_000),
                headers={"key": key, **tagged(key)})
    wait_for_count(channel, stream, 2)
    reader = read(stream, FIRST, only("a"), cursor("large"))
    reader.wait_for(1)
    reader.channel.basic_nack(reader.tag_of(2), requeue=True)
    assert bodies(reader.wait_for(2)) == [numbered_body(2, 100_000)] * 2
