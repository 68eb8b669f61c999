"""The clients that move messages. Each runs until its connection breaks."""

import itertools
import time

from pika import spec

from faults.kills.history import (ACK, REJECT, REQUEUE, Committed, Committing, Message, Published,
                                  Settled)
from support.backlog import MIB

KIB = 1024
BACKLOG_BODY_SIZE = 16 * KIB

DEAD_LETTER_QUEUES = {"work": "work-dead", "copies": "copies-dead"}
FANNED_OUT = ("work", "copies")
LEDGERS = ("debits", "credits")
# Each stands before the queue of its dead letters, which is the order to drain them in.
QUEUES = {
    "work": {"x-max-priority": 2},
    "copies": {},
    "orders": {"x-queue-type": "quorum", "x-delivery-limit": -1},
    **{name: {} for name in (*LEDGERS, "backlog", *DEAD_LETTER_QUEUES.values())},
}

_numbers = itertools.count()


def declare_queues(session):
    for queue, arguments in QUEUES.items():
        if dead := DEAD_LETTER_QUEUES.get(queue):
            arguments = {**arguments, "x-dead-letter-exchange": "",
                         "x-dead-letter-routing-key": dead}
        session.call(spec.Queue.Declare(queue=queue, durable=True, arguments=arguments))
    for queue in FANNED_OUT:
        session.call(spec.Queue.Bind(queue=queue, exchange="amq.fanout", routing_key=""))


def _publish(session, rng, queues, most_at_once, make_message):
    route = ("amq.fanout", "") if queues == FANNED_OUT else ("", queues[0])
    session.call(spec.Confirm.Select())
    while True:
        count = rng.randint(1, most_at_once)
        session.publish_confirmed([Published(make_message(), queues) for _ in range(count)], *route)
        # The consumers are to keep up at times, and to fall behind at others.
        time.sleep(rng.uniform(0, 0.04))


def publish_small(session, rng):
    _publish(session, rng, FANNED_OUT, 60, lambda: Message(
        "small", next(_numbers), rng.choice([60, 200, 3 * KIB]), priority=rng.randrange(3),
        ttl_ms=rng.choice([0] * 6 + [1, 20, 500]), persistent=rng.random() < 0.95))


def publish_large(session, rng):
    sizes = [32 * KIB, 50 * KIB, 200 * KIB] * 6 + [MIB, 2 * MIB + 1]
    _publish(session, rng, FANNED_OUT, 2, lambda: Message(
        "large", next(_numbers), rng.choice(sizes), ttl_ms=rng.choice([0, 0, 0, 5])))


def publish_orders(session, rng):
    _publish(session, rng, ("orders",), 10, lambda: Message("orders", next(_numbers)))


def consume(queue, session, rng):
    outcomes = [ACK] * 6 + [REQUEUE] + [REJECT] * 2 * (queue in DEAD_LETTER_QUEUES)
    while True:
        session.consume(queue, prefetch=rng.choice([4, 50, 400]))
        for _ in range(rng.randint(1, 600)):
            session.settle(*session.take(), rng.choice(outcomes))
        session.replace_channel()


def book_orders(session, rng):
    """Each transaction acknowledges some orders, and publishes for each to both ledgers."""
    session.call(spec.Tx.Select())
    session.consume("orders", prefetch=20)
    while True:
        orders = [session.take() for _ in range(rng.randint(1, 8))]
        while True:
            publishes = tuple(
                Published(Message("entries", next(_numbers), rng.choice([80] * 20 + [40 * KIB])),
                          (ledger,))
                for _ in orders for ledger in LEDGERS)
            for published in publishes:
                session.send(published.message, "", published.queues[0])
            for tag, _ in orders:
                session.client.send(spec.Basic.Ack(tag))
            if rng.random() < 0.8:
                break
            session.call(spec.Tx.Rollback())
        transaction = Committing(publishes,
                                 tuple(Settled("orders", order, ACK) for _, order in orders))
        session.record(transaction)
        session.call(spec.Tx.Commit())
        session.record(Committed(transaction))


def add_to_backlog(session, count):
    session.publish_confirmed(
        [Published(Message("backlog", next(_numbers), BACKLOG_BODY_SIZE), ("backlog",))
         for _ in range(count)], "", "backlog")


def rotate_backlog(session, rng):
    """Takes as many messages as it has added, so that the backlog never shrinks."""
    session.call(spec.Confirm.Select())
    session.consume("backlog", prefetch=16)
    while True:
        add_to_backlog(session, count := rng.randint(1, 16))
        for _ in range(count):
            session.settle(*session.take(), ACK)
        time.sleep(rng.uniform(0, 0.02))


def drain(session, queue):
    """Acknowledges all that `queue` holds, and returns the size of the bodies."""
    size = 0
    session.consume(queue, prefetch=0)
    count = spec.Queue.Declare(queue=queue, passive=True)
    while session.call(count).message_count or session.arrived:
        while session.arrived:
            tag, message = session.take()
            session.settle(tag, message, ACK)
            size += message.size
    session.replace_channel()
    return size
