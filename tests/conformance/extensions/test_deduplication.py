"""x-message-deduplication and x-cache-ttl."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from pika import spec

from conformance.extensions.tools import (
    DEDUPLICATING, HOUR_MS, TEN_YEARS_MS, after, backoff, contents, dead_letter_to, is_accepted,
    is_routed, keyed, reject_next, send, taking_at_least)
from support import wire
from support.api import path
from support.client import Consumer, bodies, get, message_count, publish, round_trip, wait_for_count
from support.replies import expect_channel_close
from support.waiting import wait_until

pytestmark = pytest.mark.deliberate_difference("RabbitMQ has no deduplication")

FULL_AT_ONE = {"x-max-length": 1, "x-overflow": "reject-publish"}


@pytest.fixture
def queue(queue_with):
    return queue_with(DEDUPLICATING)


@pytest.mark.parametrize("delivery_mode", [1, 2], ids=["transient", "persistent"])
def test_a_duplicate_is_confirmed_dropped_and_counted(api, channel, queue_with, either_type,
                                                      delivery_mode):
    queue = queue_with(either_type, DEDUPLICATING)
    publish(channel, queue, b"first", b"again", message_id="1", delivery_mode=delivery_mode)
    publish(channel, queue, b"other", message_id="2", delivery_mode=delivery_mode)
    assert contents(channel, queue) == [b"first", b"other"]
    assert is_routed(channel, "", queue, message_id="1", delivery_mode=delivery_mode)
    api.wait_for(path("queues", "/", queue), {"messages": 0, "messages_deduplicated": 2})


def test_a_transient_message_makes_no_stored_one_a_duplicate(channel, declare_queue):
    queue = declare_queue(durable=True, arguments=DEDUPLICATING)
    for body, delivery_mode in (b"a", 1), (b"b", 2), (b"c", 2), (b"d", 1):
        publish(channel, queue, body, message_id="1", delivery_mode=delivery_mode)
    assert contents(channel, queue) == [b"a", b"b"]


def test_the_header_is_the_key_and_else_the_message_id(channel, queue):
    publish(channel, queue, b"by header", headers=keyed("a"), message_id="b")
    publish(channel, queue, b"same header", headers=keyed("a"), message_id="c")
    publish(channel, queue, b"id as header", message_id="a")
    publish(channel, queue, b"by id", message_id="b")
    for absent in "", None:
        publish(channel, queue, b"same id", headers=keyed(absent), message_id="b")
    assert contents(channel, queue) == [b"by header", b"by id"]


@pytest.mark.parametrize("properties", [{}, {"message_id": ""}, {"headers": keyed("")}], ids=str)
def test_a_message_without_a_key_is_always_taken(channel, queue, properties):
    publish(channel, queue, b"same", b"same", **properties)
    assert message_count(channel, queue) == 2


def test_a_key_is_the_same_in_every_type(raw, queue):
    values = [*(wire.field(tag, 42) for tag in "bBsUuIilL"), *(wire.field(tag, b"42")
                                                               for tag in "Sx")]
    others = [wire.field("l", -42), *(wire.field("x", key) for key in (b"042", b"42\0", b"\xff"))]
    raw.publish_confirmed(queue, [(b"", wire.headers_property(wire.entries(keyed(value))))
                                  for value in (values + others) * 2])
    assert raw.message_count(queue) == 1 + len(others)


@pytest.mark.parametrize("arguments", [{}, {"x-message-deduplication": False}], ids=str)
def test_other_queues_ignore_the_key(channel, queue_with, arguments):
    queue = queue_with(arguments)
    for key in "a", ["invalid"]:
        publish(channel, queue, b"", b"", headers=keyed(key))
    assert message_count(channel, queue) == 4


def test_each_queue_has_its_own_keys(channel, declare_exchange, queue_with):
    exchange = declare_exchange("fanout")
    queues = [queue_with(DEDUPLICATING), queue_with(DEDUPLICATING), queue_with()]
    for queue in queues:
        channel.queue_bind(queue, exchange)
    publish(channel, queues[0], b"direct", message_id="1")
    for body in b"first", b"second":
        send(channel, exchange, "", body, message_id="1")
    assert [contents(channel, queue) for queue in queues] == [
        [b"direct"], [b"first"], [b"first", b"second"]]


def test_a_duplicate_does_not_go_to_the_alternate_exchange(channel, declare_exchange, bound_queue,
                                                           queue):
    alternate = declare_exchange("fanout")
    unrouted = bound_queue(alternate, "")
    exchange = declare_exchange(arguments={"alternate-exchange": alternate})
    channel.queue_bind(queue, exchange, "key")
    for _ in range(2):
        send(channel, exchange, "key", message_id="1")
    assert (message_count(channel, queue), message_count(channel, unrouted)) == (1, 0)


def test_a_publish_over_http_is_checked_too(api, channel, queue):
    for payload in "first", "again":
        assert api.publish("/", queue, payload, message_id="1")
    assert contents(channel, queue) == [b"first"]


def test_racing_publishers_enqueue_each_key_once_and_in_order(raw_socket, raw, queue_with,
                                                              either_type):
    queue = queue_with(either_type, DEDUPLICATING)
    # Each publisher has every key, among messages without one.
    keys = [(b"%d" % number, b"".join(spec.BasicProperties(message_id=str(number)).encode()))
            for number in range(500)]
    messages = [message for key in keys for message in (key, (b"", wire.NO_PROPERTIES))]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda client: client.publish_confirmed(queue, messages),
                      [raw_socket().open() for _ in range(3)]))
    assert raw.message_count(queue) == 2000
    raw.consume(queue, no_ack=True)
    assert [body for _ in range(2000) if (body := raw.read_delivery().body)] == [
        body for body, _ in keys]


def test_commands_after_an_unconfirmed_publish_wait_for_its_check(connection, queue):
    channel = connection.channel()
    for number in 1, 2, 1, 3:
        publish(channel, queue, b"%d" % number, message_id=str(number))
    assert contents(channel, queue) == [b"1", b"2", b"3"]


def test_keys_outlast_a_purge_but_not_the_queue(channel, queue):
    publish(channel, queue, b"purged", message_id="1")
    channel.queue_purge(queue)
    publish(channel, queue, b"duplicate", message_id="1")
    assert channel.queue_delete(queue).method.message_count == 0
    channel.queue_declare(queue, arguments=DEDUPLICATING)
    publish(channel, queue, b"new", b"duplicate", message_id="1")
    assert contents(channel, queue) == [b"new"]


@pytest.mark.limit("Time that a deduplication key is kept")
def test_a_key_runs_out_although_duplicates_keep_coming(channel, queue_with, either_type):
    queue = queue_with(either_type, DEDUPLICATING, {"x-cache-ttl": 100})

    def is_taken_twice():
        publish(channel, queue, b"", message_id="1")
        return message_count(channel, queue) == 2

    with taking_at_least(100):
        wait_until(is_taken_twice, "the key to run out")


def test_a_refused_message_leaves_no_key_and_a_duplicate_needs_no_room(channel, queue_with,
                                                                       either_type):
    queue = queue_with(either_type, DEDUPLICATING, FULL_AT_ONE)
    assert [is_accepted(channel, queue, key.encode(), message_id=key) for key in "aba"] == [
        True, False, True]
    assert contents(channel, queue) == [b"a"]
    assert is_accepted(channel, queue, b"b", message_id="b")
    assert contents(channel, queue) == [b"b"]


@pytest.mark.parametrize("overflow", ["drop-head", "reject-publish-dlx"])
def test_a_duplicate_makes_no_dead_letter(channel, source_with, dead, overflow):
    queue = source_with(DEDUPLICATING, {"x-max-length": 1, "x-overflow": overflow})
    publish(channel, queue, b"first", b"again", message_id="1")
    assert (contents(channel, queue), contents(channel, dead)) == ([b"first"], [])


def test_a_key_outlasts_its_messages_ttl(channel, source_with, dead):
    queue = source_with(DEDUPLICATING)
    publish(channel, queue, b"expired", message_id="1", expiration="1")
    get(channel, dead)
    publish(channel, queue, b"duplicate", message_id="1")
    assert contents(channel, queue) == []


def test_a_ttl_of_0_reaches_a_waiting_consumer_once(channel, queue_with, either_type):
    queue = queue_with(either_type, DEDUPLICATING, {"x-message-ttl": 0})
    consumer = Consumer(channel, queue)
    publish(channel, queue, b"first", b"again", message_id="1")
    assert bodies(consumer.received()) == [b"first"]


def test_priorities_share_the_keys(channel, queue_with):
    queue = queue_with(DEDUPLICATING, {"x-max-priority": 2})
    for key, priority in ("a", 0), ("a", 2), ("b", 1):
        publish(channel, queue, f"{key}{priority}".encode(), message_id=key, priority=priority)
    assert contents(channel, queue) == [b"b1", b"a0"]


def test_a_delayed_message_is_checked_at_its_publish_only(channel, queue, wait_for_counts):
    publish(channel, queue, b"distant", b"again", message_id="1", headers=after(HOUR_MS))
    publish(channel, queue, b"at once", message_id="1")
    publish(channel, queue, b"soon", message_id="2", headers=after(10))
    wait_for_counts(queue, ready=1, delayed=1)
    assert contents(channel, queue) == [b"soon"]


@pytest.mark.parametrize("arguments", [{}, backoff(10)], ids=["requeue", "backoff"])
def test_a_returned_message_is_no_duplicate(channel, queue_with, arguments):
    queue = queue_with(DEDUPLICATING, arguments)
    publish(channel, queue, b"job", message_id="1")
    reject_next(channel, queue, requeue=True)
    assert get(channel, queue).body == b"job"


def test_dead_letters_are_neither_checked_nor_remembered(channel, queue_with, queue):
    source = queue_with(dead_letter_to(queue))
    publish(channel, queue, b"known", message_id="1")
    for key in "12":
        publish(channel, source, b"dead", message_id=key)
        reject_next(channel, source)
    wait_for_count(channel, queue, 3)
    publish(channel, queue, b"new", message_id="2")
    assert contents(channel, queue) == [b"known", b"dead", b"dead", b"new"]


class TestTransactions:
    @pytest.fixture
    def worker(self, connection):
        worker = connection.channel()
        worker.tx_select()
        return worker

    def test_it_is_checked_at_its_commit_and_against_itself(self, worker, channel, queue_with,
                                                            either_type):
        queue = queue_with(either_type, DEDUPLICATING)
        publish(worker, queue, b"overtaken", message_id="1")
        publish(worker, queue, b"first", b"again", message_id="2")
        round_trip(worker)
        publish(channel, queue, b"outside", message_id="1")
        worker.tx_commit()
        assert contents(channel, queue) == [b"outside", b"first"]

    def test_a_rollback_leaves_no_key(self, worker, channel, queue):
        publish(worker, queue, b"undone", message_id="1")
        worker.tx_rollback()
        publish(worker, queue, b"done", message_id="1")
        worker.tx_commit()
        assert contents(channel, queue) == [b"done"]

    def test_duplicates_need_no_room(self, worker, channel, queue_with):
        queue = queue_with(DEDUPLICATING, FULL_AT_ONE)
        for _ in range(2):
            publish(worker, queue, b"first", b"again", message_id="1")
            worker.tx_commit()
        assert contents(channel, queue) == [b"first"]

    def test_a_refused_commit_leaves_no_key(self, worker, channel, queue_with):
        queue = queue_with(DEDUPLICATING, FULL_AT_ONE)
        with expect_channel_close(worker, 406, "transaction not committed: ..."):
            for key in "12":
                publish(worker, queue, b"refused", message_id=key)
            worker.tx_commit()
        publish(channel, queue, b"taken", message_id="1")
        assert contents(channel, queue) == [b"taken"]


@pytest.mark.limit("A deduplication key or a group's name")
@pytest.mark.parametrize("key, found", [("k" * 1025, "1025 bytes"), (True, "..."), ([1], "...")],
                         ids=["long", "boolean", "array"])
def test_a_bad_key_is_refused(channel, queue, key, found):
    for last in "aba":
        publish(channel, queue, b"", headers=keyed("k" * 1023 + last))
    assert message_count(channel, queue) == 2
    with expect_channel_close(channel, 406, "invalid header 'x-deduplication-header': expected an "
                              f"integer or a text of up to 1024 bytes, got {found}"):
        publish(channel, queue, b"", headers=keyed(key))


@pytest.mark.limit("Time that a deduplication key is kept")
@pytest.mark.parametrize("value", [0, -1, "soon", TEN_YEARS_MS + 1])
def test_a_bad_time_is_refused(channel, queue_with, value):
    for allowed in 1, TEN_YEARS_MS:
        queue_with(DEDUPLICATING, {"x-cache-ttl": allowed})
    with expect_channel_close(channel, 406, "invalid arg 'x-cache-ttl' ..."):
        queue_with(DEDUPLICATING, {"x-cache-ttl": value})


@pytest.mark.parametrize("name, value", [("x-cache-ttl", 1000), ("x-message-deduplication", "yes")])
def test_a_time_alone_or_a_bad_switch_is_refused(channel, queue_with, name, value):
    with expect_channel_close(channel, 406, f"invalid arg '{name}' ..."):
        queue_with({name: value})


@pytest.mark.parametrize("name, value", [("x-cache-ttl", 1000), ("x-message-deduplication", False)])
def test_the_arguments_are_compared_on_redeclaring(channel, queue, name, value):
    with expect_channel_close(channel, 406, f"inequivalent arg '{name}' ..."):
        channel.queue_declare(queue, arguments={**DEDUPLICATING, name: value})
