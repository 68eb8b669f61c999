"""x-message-groups. A label such as a2 is the second message of group a."""

import pytest

from conformance.extensions.tools import (
    DEDUPLICATING, GROUPED, HOUR_MS, after, backoff, dead_letter_to, deaths, group, header,
    is_accepted, labels_of, publish_grouped, take_exactly, taking_at_least)
from support.client import Consumer, drain, get, message_count, publish, round_trip, wait_for_count
from support.replies import expect_channel_close
from support.waiting import PATIENCE_SECONDS

pytestmark = pytest.mark.deliberate_difference("RabbitMQ has no message groups")

PRIORITIES = {"x-max-priority": 9}


class Worker:
    """Takes messages with basic.get, and settles them by label."""

    def __init__(self, channel, queue):
        self.channel = channel
        self.queue = queue
        self.tags = {}

    def add(self, labels, **properties):
        publish_grouped(self.channel, self.queue, labels, **properties)

    def take(self):
        """Holds all that the queue hands out now."""
        messages = drain(self.channel, self.queue, auto_ack=False)
        self.tags |= {message.body.decode(): message.method.delivery_tag for message in messages}
        return labels_of(messages)

    def ack(self, label):
        self.channel.basic_ack(self.tags[label])

    def reject(self, label, requeue):
        self.channel.basic_reject(self.tags[label], requeue)

    def rest(self):
        return labels_of(drain(self.channel, self.queue))


@pytest.fixture
def worker_with(channel, source_with):
    """worker_with(arguments, ...) is a Worker on a new queue with groups and dead-lettering."""
    return lambda *tables: Worker(channel, source_with(GROUPED, *tables))


@pytest.fixture
def worker(worker_with, either_type):
    return worker_with(either_type)


def test_a_group_goes_out_one_at_a_time_while_others_pass(worker, channel, wait_for_counts):
    worker.add("a1 a2 a3 b1 b2")
    publish(channel, worker.queue, b"free", b"free")
    assert worker.take() == "a1 b1 free free"
    assert message_count(channel, worker.queue) == 3
    wait_for_counts(worker.queue, ready=3, unacknowledged=4)
    worker.add("a4")
    for done, following in ("a1", "a2"), ("b1", "b2"), ("b2", ""), ("a2", "a3"), ("a3", "a4"):
        worker.ack(done)
        assert worker.take() == following


def test_a_group_is_not_tied_to_a_consumer(worker, connect):
    worker.add("a1 a2")
    assert worker.take() == "a1"
    other = Consumer(connect().channel(), worker.queue)
    worker.add("b1 b2")
    assert labels_of(other.received()) == "b1"
    worker.ack("a1")
    assert labels_of(other.wait_for(2)) == "b1 a2"


def test_consumers_that_fail_now_and_then_finish_each_group_in_order(worker_with, connection,
                                                                     either_type):
    worker = worker_with(either_type, backoff(1, type="failed"))
    labels = [f"{name}{number}" for number, name in enumerate("aaabbc" * 12)]
    done = []

    def handle(channel, delivery, properties, body):
        if delivery.redelivered or int(body[1:]) % 5 > 1:
            done.append(body.decode())
            channel.basic_ack(delivery.delivery_tag)
        else:
            (channel.basic_nack if int(body[1:]) % 5 else channel.basic_reject)(
                delivery.delivery_tag)

    for _ in range(3):
        connection.channel().basic_consume(worker.queue, handle)
    worker.add(" ".join(labels))
    while len(done) < len(labels):
        connection.process_data_events(PATIENCE_SECONDS)
    assert sorted(done, key=lambda label: label[0]) == sorted(labels, key=lambda label: label[0])


def test_a_name_is_text_bytes_or_digits_and_an_empty_one_is_none(worker_with, channel):
    worker = worker_with()
    for number, name in enumerate([7, "7", b"7", "", "", None, None]):
        publish(channel, worker.queue, b"%d" % number, headers=group(name))
    assert worker.take() == "0 3 4 5 6"


@pytest.mark.parametrize("arguments", [{}, {"x-message-groups": False}], ids=str)
def test_other_queues_ignore_the_header(channel, queue_with, arguments):
    worker = Worker(channel, queue_with(arguments))
    worker.add("a1 a2")
    publish(channel, worker.queue, b"odd", headers=group(["invalid"]))
    assert worker.take() == "a1 a2 odd"


def test_each_queue_has_its_own_groups(worker_with):
    for worker in worker_with(), worker_with():
        worker.add("a1 a2")
        assert worker.take() == "a1"


@pytest.mark.parametrize("give_back", [
    lambda channel, tag: channel.basic_reject(tag),
    lambda channel, tag: channel.basic_nack(tag),
    lambda channel, tag: channel.basic_recover(requeue=True),
    lambda channel, tag: channel.close(),
], ids=["reject", "nack", "recover", "close"])
def test_a_returned_message_comes_again_first(worker, connection, give_back):
    worker.add("a1 a2 a3")
    # The first returns to the queue's own line, and the second to its group's.
    for label in "a1", "a2":
        failing = Worker(connection.channel(), worker.queue)
        assert failing.take() == label
        give_back(failing.channel, failing.tags[label])
        assert worker.take() == label
        worker.ack(label)
    assert worker.rest() == "a3"


def test_a_backoff_holds_up_only_its_group(worker_with, either_type, wait_for_counts):
    worker = worker_with(either_type, backoff(HOUR_MS))
    worker.add("a1 a2 b1 b2")
    assert worker.take() == "a1 b1"
    worker.reject("a1", requeue=True)
    worker.ack("b1")
    worker.add("a3 b3")
    assert worker.rest() == "b2 b3"
    wait_for_counts(worker.queue, ready=2, retrying=1)


@pytest.mark.parametrize("arguments", [{}, backoff(10)], ids=["at once", "after a backoff"])
def test_a_group_goes_on_when_its_lapsing_message_dies(worker_with, channel, dead, arguments):
    worker = worker_with(arguments, {"x-visibility-timeout": 20, "x-delivery-limit": 1})
    worker.add("a1 a2")
    assert labels_of(Consumer(channel, worker.queue).wait_for(4)) == "a1 a1 a2 a2"
    assert labels_of(take_exactly(channel, dead, 2)) == "a1 a2"


def test_the_next_follows_a_rejected_one(worker, channel, dead):
    worker.add("a1 a2 a3")
    for label in "a1", "a2", "a3":
        assert worker.take() == label
        worker.reject(label, requeue=False)
    assert labels_of(take_exactly(channel, dead, 3)) == "a1 a2 a3"


def test_the_next_follows_one_that_expires_in_its_backoff(worker_with, channel, dead):
    worker = worker_with(backoff(HOUR_MS))
    consumer = Consumer(channel, worker.queue)
    with taking_at_least(200):
        worker.add("a1", expiration="200")
        worker.add("a2")
        channel.basic_reject(consumer.wait_for(1)[0].method.delivery_tag)
        assert labels_of(consumer.wait_for(2)) == "a1 a2"
    assert deaths(get(channel, dead)) == [(worker.queue, "expired", 1)]


@pytest.mark.parametrize("arguments, properties, left", [
    ({}, {"expiration": "100"}, "a3"), ({"x-message-ttl": 100}, {}, "")], ids=["own", "queue's"])
def test_a_message_expires_behind_its_group(worker_with, channel, dead, arguments, properties,
                                            left):
    worker = worker_with(arguments)
    consumer = Consumer(channel, worker.queue)
    worker.add("a1")
    with taking_at_least(100):
        worker.add("a2", **properties)
        worker.add("a3")
        expired = take_exactly(channel, dead, 1 if left else 2)
    assert (expired[0].body, deaths(expired[0])) == (b"a2", [(worker.queue, "expired", 1)])
    channel.basic_ack(consumer.wait_for(1)[0].method.delivery_tag)
    assert labels_of(consumer.received()).split() == ["a1", *left.split()]


def test_a_ttl_of_0_does_not_pass_its_group(worker, channel, dead):
    consumer = Consumer(channel, worker.queue)
    worker.add("a1 a2 b1", expiration="0")
    assert labels_of(consumer.received()) == "a1 b1"
    assert get(channel, dead).body == b"a2"


def test_a_priority_does_not_pass_an_earlier_message_of_its_group(worker_with, either_type):
    worker = worker_with(either_type, PRIORITIES)
    for label, priority in ("a1", 1), ("a2", 9), ("b1", 5), ("b2", 0), ("b3", 9), ("c1", 9):
        worker.add(label, priority=priority)
    assert worker.rest() == "c1 b1 a1 a2 b2 b3"
    worker.add("d1", priority=5)
    worker.add("a3", priority=9)
    assert worker.rest() == "a3 d1"


def test_a_priority_does_not_pass_one_that_is_out_or_behind_it(worker_with):
    worker = worker_with(PRIORITIES)
    worker.add("a1 a2")
    assert worker.take() == "a1"
    worker.add("a3 b1", priority=9)
    worker.reject("a1", requeue=True)
    assert worker.rest() == "b1 a1 a2 a3"


def test_a_released_message_does_not_pass_its_group_by_priority(worker_with, wait_for_counts):
    worker = worker_with(PRIORITIES)
    worker.add("a1")
    worker.add("a2 b1", headers=after(10), priority=9)
    wait_for_counts(worker.queue, ready=3)
    assert worker.rest() == "b1 a1 a2"


def test_dead_letters_join_their_groups(channel, queue_with):
    worker = Worker(channel, queue_with(GROUPED, PRIORITIES))
    worker.add("a1")
    publish_grouped(channel, queue_with(dead_letter_to(worker.queue), {"x-max-length": 0}), "a2 b1",
                    priority=9)
    wait_for_count(channel, worker.queue, 3)
    assert worker.take() == "b1 a1"


def test_a_delayed_message_joins_its_group_when_it_is_released(worker, wait_for_counts):
    worker.add("a0", headers=after(HOUR_MS))
    worker.add("a1")
    assert worker.take() == "a1"
    worker.add("a2")
    worker.add("a3", headers=after(10))
    wait_for_counts(worker.queue, ready=2, unacknowledged=1, delayed=1)
    assert worker.take() == ""
    worker.ack("a1")
    assert worker.rest() == "a2 a3"


def test_a_no_ack_consumer_gets_a_group_without_waiting(worker, channel):
    worker.add("a1 a2 a3")
    assert worker.take() == "a1"
    consumer = Consumer(channel, worker.queue, auto_ack=True)
    worker.add("b1 b2")
    assert labels_of(consumer.received()) == "b1 b2"
    worker.ack("a1")
    assert labels_of(consumer.wait_for(4)) == "b1 b2 a2 a3"


def test_a_transaction_frees_a_group_at_its_commit(worker, connection):
    other = Worker(connection.channel(), worker.queue)
    other.channel.tx_select()
    other.add("a1 a2")
    other.channel.tx_commit()
    assert other.take() == "a1"
    for end, following in (other.channel.tx_rollback, ""), (other.channel.tx_commit, "a2"):
        other.ack("a1")
        round_trip(other.channel)
        assert worker.take() == ""
        end()
        assert worker.take() == following


def test_drop_head_takes_those_behind_their_group_first(worker_with, channel, dead, either_type):
    worker = worker_with(either_type, {"x-max-length": 3})
    worker.add("a1 a2 a3")
    assert worker.take() == "a1"
    worker.add("b1 b2")
    assert labels_of(take_exactly(channel, dead, 1)) == "a2"
    worker.ack("a1")
    assert sorted(worker.rest().split()) == ["a3", "b1", "b2"]


def test_those_behind_their_group_fill_a_queue(worker_with, channel):
    worker = worker_with({"x-max-length": 2, "x-overflow": "reject-publish"})
    worker.add("a1 a2")
    assert worker.take() == "a1"
    assert [is_accepted(channel, worker.queue, b"") for _ in range(2)] == [True, False]


def test_a_purge_spares_the_message_that_is_out_and_its_hold(worker, channel):
    worker.add("a1 a2 a3")
    assert worker.take() == "a1"
    assert channel.queue_purge(worker.queue).method.message_count == 2
    worker.add("a4")
    assert worker.take() == ""
    worker.ack("a1")
    assert worker.rest() == "a4"


def test_a_purge_frees_groups_whose_message_had_come_back(worker_with, channel):
    worker = worker_with(backoff(HOUR_MS, type="failed"))
    worker.add("a1 a2 b1 b2")
    assert worker.take() == "a1 b1"
    worker.reject("a1", requeue=True)
    channel.basic_nack(worker.tags["b1"])
    assert channel.queue_purge(worker.queue).method.message_count == 4
    worker.add("a3 b3")
    assert worker.take() == "a3 b3"


def test_a_deletion_sees_and_counts_those_behind_their_group(worker, connection, channel):
    worker.add("a1 a2 a3")
    assert worker.take() == "a1"
    with expect_channel_close(other := connection.channel(), 406):
        other.queue_delete(worker.queue, if_empty=True)
    assert channel.queue_delete(worker.queue).method.message_count == 2
    worker.reject("a1", requeue=True)
    round_trip(channel)


def test_waiting_behind_a_group_changes_nothing_in_a_message(worker, channel):
    worker.add("a1 a2", correlation_id="kept")
    assert worker.take() == "a1"
    worker.ack("a1")
    message = get(channel, worker.queue)
    assert (message.method.redelivered, header(message, "x-delivery-count")) == (False, None)
    assert (message.properties.correlation_id, header(message, "x-group-id")) == ("kept", "a")


def test_a_duplicate_takes_no_place_in_its_group(worker_with):
    worker = worker_with(DEDUPLICATING)
    for label in "a1", "a2", "a1", "a3", "a2":
        worker.add(label, message_id=label)
    assert worker.take() == "a1"
    worker.ack("a1")
    assert worker.rest() == "a2 a3"


@pytest.mark.limit("A deduplication key or a group's name")
@pytest.mark.parametrize("name, found", [("g" * 1025, "1025 bytes"), (True, "..."), ({}, "...")],
                         ids=["long", "boolean", "table"])
def test_a_bad_name_is_refused(worker_with, channel, name, found):
    worker = worker_with()
    for last in "aba":
        publish(channel, worker.queue, last.encode(), headers=group("g" * 1023 + last))
    assert worker.take() == "a b"
    with expect_channel_close(channel, 406, "invalid header 'x-group-id': expected an integer or "
                              f"a text of up to 1024 bytes, got {found}"):
        publish(channel, worker.queue, b"", headers=group(name))


def test_a_bad_switch_is_refused(channel, queue_with):
    with expect_channel_close(channel, 406, "invalid arg 'x-message-groups' ..."):
        queue_with({"x-message-groups": "yes"})


def test_the_argument_is_compared_on_redeclaring(channel, queue_with):
    with expect_channel_close(channel, 406, "inequivalent arg 'x-message-groups' ..."):
        channel.queue_declare(queue_with(GROUPED), arguments={"x-message-groups": False})
