"""kill -9 amid appends, transactions, retention and compaction.

LEVERET_TEST_KILLS and LEVERET_TEST_FIRST_SEED are as in ../kills/test_kills.py.
"""

import random
import time
from collections import deque

import pytest
from pika import spec

from conformance.streams.tools import COMPACTED, FIRST, STREAM, cursor, offsets, replay
from faults.damage.stock import check
from faults.kills.test_kills import KILLS, SEED
from support import wire
from support.api import Api, path
from support.backlog import numbered_body
from support.client import bodies, message_count, wait_for_count
from support.waiting import wait_until

pytestmark = pytest.mark.usefixtures("one_thread_count")

BATCH = 100
KEYS = 150


@pytest.fixture
def chance():
    return random.Random(SEED)


def kill_and_check(rig, chance, within_seconds=0.003):
    """The pause spreads the kills over the broker's work."""
    time.sleep(chance.uniform(0, within_seconds))
    rig.stop(crash=True)
    verdict = check(rig.broker)
    assert verdict.status == 0, verdict.text
    rig.start()


def body_of(number):
    return numbered_body(number, 40_000 if number % 97 == 0 else 500)


def key_of(number):
    return number * number % 1009 % KEYS


def message(number):
    headers = wire.entries({"key": wire.field("I", key_of(number))})
    return body_of(number), wire.headers_property(headers)


def describe(rig, stream):
    return Api(rig.broker.http_url).get(path("queues", "/", stream))


def append_through_kills(rig, stream, chance):
    """Appends message n at offset n, and yields the next offset after each kill."""
    end = 0
    for _ in range(KILLS):
        client, confirmed = rig.raw(), end + chance.randrange(1, 5 * BATCH)
        client.publish_confirmed(stream, map(message, range(end, confirmed)))
        for number in range(confirmed, confirmed + BATCH):
            client.publish(stream, *message(number))
        kill_and_check(rig, chance)
        end = describe(rig, stream)["next_offset"]
        assert confirmed <= end <= confirmed + BATCH
        yield end


def expect_exactly(rig, stream, numbers):
    wait_for_count(rig.channel, stream, len(numbers))
    messages = replay(rig.channel, stream)
    assert offsets(messages) == numbers
    assert bodies(messages) == list(map(body_of, numbers))


def test_all_that_was_confirmed_stays_at_its_offset_with_no_gap(rig, chance):
    stream = rig.queue(STREAM)
    *_, end = append_through_kills(rig, stream, chance)
    expect_exactly(rig, stream, list(range(end)))


def test_retention_leaves_exactly_the_newest_that_fit(rig, chance):
    limit = 200_000
    stream = rig.queue(STREAM, {"x-max-length-bytes": limit})
    for end in append_through_kills(rig, stream, chance):
        first, size = end, 0
        while first > 0 and (size := size + sum(map(len, message(first - 1)))) <= limit:
            first -= 1
        expect_exactly(rig, stream, list(range(first, end)))


def test_compaction_leaves_exactly_the_latest_of_each_key(rig, chance):
    stream = rig.queue(STREAM, COMPACTED)
    for end in append_through_kills(rig, stream, chance):
        # Some kills are to find keys on disk, and others a backlog that is not compacted.
        if chance.random() < 0.3:
            wait_until(lambda: describe(rig, stream)["compacted_offset"] > end // 2, "compaction")
    expect_exactly(rig, stream, sorted({key_of(number): number for number in range(end)}.values()))


class Transformer:
    """Copies a stream to the exchange amq.fanout, in transactions that also move its cursor."""

    def __init__(self, client, source):
        self._client = client
        self._held = deque()
        client.call(spec.Basic.Qos(prefetch_count=BATCH))
        client.call(spec.Tx.Select())
        client.consume(source, arguments={**cursor("transformer"), **FIRST})

    def send_transaction(self, count):
        for _ in range(count):
            method, _, body = self._held.popleft() if self._held else self._client.read_delivery()
            self._client.publish("", body[:8], wire.PERSISTENT, exchange="amq.fanout")
            self._client.send(spec.Basic.Ack(method.delivery_tag))
        self._client.send(spec.Tx.Commit())

    def await_commit(self):
        while not isinstance(method := self._client.read_method(), spec.Tx.CommitOk):
            assert isinstance(method, spec.Basic.Deliver), method
            self._held.append(self._client.read_content(method))


def test_a_loop_of_transactions_transforms_each_message_exactly_once(rig, chance):
    source, stream, queue = rig.queue(STREAM), rig.queue(STREAM), rig.queue()
    for target in stream, queue:
        rig.channel.queue_bind(target, "amq.fanout")
    total, done = KILLS * BATCH + 1, 0
    rig.raw().publish_confirmed(source, map(message, range(total)))
    for _ in range(KILLS):
        transformer = Transformer(rig.raw(), source)
        *committed, doubtful = (chance.randint(1, 20) for _ in range(chance.randint(1, 5)))
        for count in committed:
            transformer.send_transaction(count)
            transformer.await_commit()
            done += count
        transformer.send_transaction(doubtful)
        kill_and_check(rig, chance, within_seconds=0.001)
        assert message_count(rig.channel, stream) in (done, done + doubtful)
        done = message_count(rig.channel, stream)
        assert message_count(rig.channel, queue) == done
    transformer = Transformer(rig.raw(), source)
    for start in range(done, total, BATCH):
        transformer.send_transaction(min(BATCH, total - start))
        transformer.await_commit()
    assert [int(body) for body in bodies(replay(rig.channel, stream))] == list(range(total))
