"""A dead letter is never in two places, and never lost in silence."""

import pytest
from pika import spec

from conformance.extensions.tools import dead_letter_to, is_accepted, reject_next
from faults.extensions.rig import DEEP, read_numbers
from support import wire
from support.client import get, message_count, publish
from support.waiting import wait_until

EVERY = list(range(DEEP))


def wait_for_dead_letters(rig, count):
    wait_until(lambda: message_count(rig.channel, rig.dead) >= count, f"{count} dead letters")


@pytest.mark.parametrize("moved", [1, DEEP // 3])
def test_a_crash_amid_rejections_leaves_each_message_in_one_place(rig, moved):
    queue = rig.source()
    rig.fill(queue, DEEP)
    client = rig.raw()
    client.consume(queue)
    read_numbers(client, DEEP)
    # The last is never rejected, so that both queues have something to show.
    for tag in range(1, DEEP):
        client.send(spec.Basic.Reject(tag, requeue=False))
        if tag == moved:
            seen = get(rig.channel, rig.dead)
    rig.restart(crash=True)

    stayed, left = (rig.numbers_in(name, message_count(rig.channel, name))
                    for name in (queue, rig.dead))
    assert sorted(stayed + left) == EVERY
    assert DEEP - 1 in stayed
    # A dead letter is delivered only once its move is on disk.
    assert int(seen.body[:8]) in left


def test_crashes_amid_expiry_neither_lose_nor_repeat_a_message(rig):
    queue = rig.source()
    # Deadlines spread over a second, and not in queue order, keep the broker moving messages.
    rig.fill(queue, DEEP, properties_of=lambda number: {"expiration": str(200 + number * 7 % 1000)})
    for moved in 1, DEEP // 2:
        wait_for_dead_letters(rig, moved)
        rig.restart(crash=True)
    assert rig.numbers_in(queue, 0) == []
    assert sorted(rig.numbers_in(rig.dead, DEEP)) == EVERY


def test_a_crash_amid_overflow_leaves_each_confirmed_message_in_one_place(rig):
    queue = rig.source({"x-max-length": DEEP // 2})
    rig.fill(queue, DEEP)
    rig.restart(crash=True)
    assert rig.numbers_in(rig.dead, DEEP // 2) + rig.numbers_in(queue, DEEP // 2) == EVERY


def test_a_large_dead_letter_outlives_its_source_and_its_other_copy(rig, crash):
    graveyard, other = rig.exchange("fanout"), rig.queue()
    for target in rig.dead, other:
        rig.channel.queue_bind(target, graveyard)
    queue = rig.queue({"x-dead-letter-exchange": graveyard})
    # Large enough to be stored once, apart from the queues that refer to it.
    body = bytes(range(251)) * 20_000
    rig.store(queue, body)
    rig.restart(crash)
    reject_next(rig.channel, queue)
    assert get(rig.channel, other, auto_ack=True).body == body
    rig.channel.queue_delete(queue)
    rig.restart(crash)
    assert get(rig.channel, rig.dead).body == body


def dropped_count(rig, queue):
    return rig.listed(queue)["dead_letters_dropped"]


@pytest.mark.parametrize("exists", [False, True], ids=["no exchange", "no binding"])
def test_dead_letters_with_nowhere_to_go_are_counted_and_sparingly_logged(rig, exists):
    graveyard = rig.exchange() if exists else rig.names.exchange()
    queue = rig.queue({"x-dead-letter-exchange": graveyard, "x-max-length": 1})
    assert "dead letter" not in rig.broker.log

    publish(rig.channel, queue, b"rejected")
    reject_next(rig.channel, queue)
    wait_until(lambda: dropped_count(rig, queue) == 1, "the rejected message to be counted")
    wait_until(lambda: "dead letter" in rig.broker.log, "the log line")

    rig.fill(queue, 1000, properties_of=lambda number: {"expiration": "1"})
    wait_until(lambda: dropped_count(rig, queue) == 1001, "every message to be counted")
    assert rig.broker.log.count("dead letter") < 100


def test_a_dead_letter_that_arrives_is_not_counted_as_dropped(rig):
    queue = rig.source()
    publish(rig.channel, queue, b"arrives", expiration="0")
    get(rig.channel, rig.dead)
    assert dropped_count(rig, queue) == 0
    assert "dead letter" not in rig.broker.log


def test_a_message_past_its_delivery_limit_is_not_dropped_in_silence(rig):
    queue = rig.queue({"x-delivery-limit": 0})
    publish(rig.channel, queue, b"poison")
    get(rig.channel, queue)
    rig.channel.basic_nack(0, multiple=True, requeue=True)
    wait_until(lambda: dropped_count(rig, queue) == 1, "the message to be counted")
    wait_until(lambda: "delivery limit" in rig.broker.log, "the log line")


def test_full_queues_that_dead_letter_to_each_other_refuse_once_each(rig):
    loop = rig.exchange("fanout")
    full = {"x-max-length": 0, "x-overflow": "reject-publish-dlx", "x-dead-letter-exchange": loop}
    queues = [rig.queue(full) for _ in range(8)]
    for queue in queues:
        rig.channel.queue_bind(queue, loop)
    assert not is_accepted(rig.channel, queues[0], b"unwanted")
    assert [dropped_count(rig, queue) for queue in queues] == [1] * len(queues)


def test_a_burst_of_dead_letters_reaches_the_waiting_consumer_of_a_queue_with_ttl_0(rig):
    # More than the broker moves in one turn, pushed out all at once by one large message.
    count, target = 4500, rig.queue({"x-message-ttl": 0})
    queue = rig.queue(dead_letter_to(target), {"x-max-length-bytes": count})
    rig.raw().publish_confirmed(queue, [(b"x", wire.NO_PROPERTIES)] * count)
    waiting = rig.raw()
    waiting.consume(target, no_ack=True)
    publish(rig.channel, queue, bytes(count))
    # Once its socket's window is full the consumer no longer counts as waiting.
    assert [waiting.read_delivery().body for _ in range(1000)] == [b"x"] * 1000
