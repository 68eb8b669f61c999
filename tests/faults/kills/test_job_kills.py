"""kill -9 while a publisher retries into a deduplicating queue, and a worker takes its groups.

LEVERET_TEST_KILLS and LEVERET_TEST_FIRST_SEED are as in test_kills.py.
"""

import random
import time
from collections import defaultdict

import pytest
from pika import spec

from conformance.extensions.tools import (
    DEDUPLICATING, GROUPED, HOUR_MS, QUORUM, backoff, group, merged)
from faults.damage.stock import check
from faults.kills.test_kills import KILLS, MEMORY_LIMIT, SEED
from support.backlog import numbered_body
from support.waiting import PATIENCE_SECONDS

QUEUE = "jobs"
BATCH = 40
MOST_STEPS = 12
KEYS = {**DEDUPLICATING, "x-cache-ttl": 24 * HOUR_MS}
RETRIES = {"x-max-priority": 2, **backoff(1, max=5, type="failed"), "x-delivery-limit": 1000}


def body_of(number):
    return numbered_body(number, 40_000 if number % 97 == 0 else 2000)


def group_of(number):
    """A few groups are long, and the many others have two messages each."""
    return number % 7 if number % 4 < 2 else 7 + number // 4


class Publisher:
    """Sends numbered messages, and after a kill those that it has no confirm for."""

    def __init__(self):
        self.confirmed = 0
        self.sent = 0

    def connect(self, client, retries=True):
        self._client = client
        client.call(spec.Confirm.Select())
        if retries:
            # As if the last confirms had been lost too.
            self._send(range(max(self.confirmed - 3, 0), self.sent))

    def step(self):
        self.await_confirms()
        self._send(range(self.sent, self.sent + BATCH))
        self.sent += BATCH

    def await_confirms(self):
        while self._client.confirms.pending:
            self._client.confirms.note_ack(self._client.expect(spec.Basic.Ack))
        self.confirmed = self.sent

    def _send(self, numbers):
        for number in numbers:
            properties = spec.BasicProperties(
                delivery_mode=2, message_id=str(number), priority=number * number % 11 % 3,
                headers=group(group_of(number)))
            self._client.publish(QUEUE, body_of(number), b"".join(properties.encode()))
            self._client.confirms.note_publish()


class Worker:
    """Settles what it holds in any order, and checks each delivery against its group's past."""

    def __init__(self, publisher, rng):
        self._publisher = publisher
        self._rng = rng
        self._members = defaultdict(list)
        self._listed = 0
        self._delivered = set()
        # For each group, how many of its messages are acknowledged, and how many of those for sure.
        self._done = defaultdict(int)
        self._durable = defaultdict(int)

    def connect(self, client, commits):
        self._client = client
        self._commits = commits
        self._held = {}
        self._may_go_back = set(self._done)
        if commits:
            client.call(spec.Tx.Select())
        client.call(spec.Basic.Qos(prefetch_count=60))
        client.consume(QUEUE)

    def step(self, failures=0.2):
        self._call(spec.Queue.Declare(queue=QUEUE, passive=True))
        for name in self._rng.sample(sorted(self._held), (len(self._held) * 3 + 3) // 4):
            tag = self._held.pop(name)
            if self._rng.random() < failures:
                self._client.send(self._rng.choice([spec.Basic.Nack, spec.Basic.Reject])(tag))
            else:
                self._client.send(spec.Basic.Ack(tag))
                self._done[name] += 1
        if self._commits:
            done = {name: count for name, count in self._done.items()
                    if name not in self._may_go_back}
            self._call(spec.Tx.Commit())
            self._durable |= done

    def has_done_all(self):
        return not self._held and sum(self._done.values()) == self._publisher.sent

    def _call(self, method):
        self._client.send(method)
        while isinstance(reply := self._client.read_method(), spec.Basic.Deliver):
            self._check(self._client.read_content(reply))
        assert reply.NAME == method.NAME + "Ok", reply

    def _check(self, delivery):
        for number in range(self._listed, self._publisher.sent):
            self._members[group_of(number)].append(number)
        self._listed = self._publisher.sent
        number = int(delivery.body[:8])
        name = group_of(number)
        place = self._members[name].index(number)
        assert delivery.body == body_of(number)
        assert name not in self._held, f"{number} is the second of group {name} to be out"
        assert delivery.method.redelivered or number not in self._delivered, number
        earliest = self._durable[name] if name in self._may_go_back else self._done[name]
        assert earliest <= place <= self._done[name], f"{number} is out of turn in group {name}"
        self._may_go_back.discard(name)
        self._done[name] = place
        self._delivered.add(number)
        self._held[name] = delivery.method.delivery_tag


@pytest.fixture
def rng():
    return random.Random(SEED)


@pytest.fixture
def start_with(start_broker, open_raw):
    """start_with(arguments, ...) is a broker that has the queue."""
    def start(*tables):
        broker = start_broker("--memory-limit", MEMORY_LIMIT)
        open_raw(broker).call(spec.Queue.Declare(0, QUEUE, durable=True, arguments=merged(*tables)))
        return broker

    return start


def kill_soon(broker, rng):
    """Before, during or after the commit of what has just been sent."""
    time.sleep(rng.uniform(0, 0.002))
    broker.kill()


def restart_if_sound(broker):
    verdict = check(broker)
    assert verdict.status == 0, verdict.text
    broker.start()


@pytest.mark.timeout(900 + 30 * KILLS)
def test_a_publisher_that_retries_enqueues_exactly_once(start_with, open_raw, rng):
    broker, publisher = start_with(KEYS), Publisher()
    for _ in range(KILLS):
        publisher.connect(open_raw(broker))
        for _ in range(rng.randrange(MOST_STEPS)):
            publisher.step()
        kill_soon(broker, rng)
        restart_if_sound(broker)
    publisher.connect(client := open_raw(broker))
    publisher.await_confirms()
    assert client.message_count(QUEUE) == publisher.sent
    client.consume(QUEUE, no_ack=True)
    for number in range(publisher.sent):
        assert client.read_delivery().body == body_of(number)


@pytest.mark.timeout(900 + 30 * KILLS)
@pytest.mark.parametrize("arguments", [{}, RETRIES, merged(KEYS, RETRIES, QUORUM)],
                         ids=["alone", "with priorities and backoff", "with deduplication too"])
def test_groups_go_out_one_at_a_time_and_in_order_through_kills(start_with, open_raw, rng,
                                                                arguments):
    broker, publisher = start_with(GROUPED, arguments), Publisher()
    worker, can_retry = Worker(publisher, rng), "x-message-deduplication" in arguments
    for _ in range(KILLS):
        publisher.connect(open_raw(broker), can_retry)
        worker.connect(open_raw(broker), commits=rng.random() < 0.5)
        for _ in range(1 + rng.randrange(MOST_STEPS)):
            publisher.step()
            if not can_retry:
                publisher.await_confirms()
            worker.step()
        kill_soon(broker, rng)
        restart_if_sound(broker)

    publisher.connect(open_raw(broker), can_retry)
    publisher.await_confirms()
    worker.connect(open_raw(broker), commits=False)
    deadline = time.monotonic() + PATIENCE_SECONDS + KILLS
    while not (worker.has_done_all() and broker.api(f"queues/%2F/{QUEUE}")["messages"] == 0):
        assert time.monotonic() < deadline, "a message is lost, or a group is stuck"
        worker.step(failures=0)
