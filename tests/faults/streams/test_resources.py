"""The memory and the disk space of long streams."""

import pytest
from pika import spec

from conformance.streams.tools import COMPACTED, FIRST, STREAM, start_at
from faults.damage.stock import check
from faults.extensions.rig import BODY_SIZE, LOW_MEMORY, read_numbers
from support import wire
from support.api import Api
from support.backlog import MIB, numbered_body
from support.memory import MemoryWatch
from support.waiting import wait_until

pytestmark = pytest.mark.usefixtures("one_thread_count")

LIMIT = 64 * MIB
PREFETCH = 512


def open_reader(rig, stream, arguments):
    client = rig.raw()
    client.call(spec.Basic.Qos(prefetch_count=PREFETCH))
    client.consume(stream, arguments=arguments)
    return client


def test_many_readers_of_a_stream_beyond_the_memory_limit_stay_within_it(start_rig, sanitized):
    rig = start_rig("--memory-limit", LIMIT)
    stream, count = rig.queue(STREAM), (LIMIT // 2 if sanitized else 2 * LIMIT) // BODY_SIZE
    watch = MemoryWatch(rig.broker)
    rig.fill(stream, count)
    # Their prefetch comes to more than the limit, and they leave most of it unread.
    readers = {start: open_reader(rig, stream, start_at(start))
               for start in range(0, count - 100, count // 50)}
    for step in range(0, 100, 25):
        for start, reader in readers.items():
            assert read_numbers(reader, 25) == list(range(start + step, start + step + 25))
    replayer = open_reader(rig, stream, FIRST)
    for start in range(0, count, PREFETCH):
        assert read_numbers(replayer, PREFETCH) == list(range(start, start + PREFETCH))
        replayer.send(spec.Basic.Ack(start + PREFETCH, multiple=True))
    assert watch.peak() < LIMIT or sanitized


def test_readers_that_wait_for_room_for_a_large_body_hold_up_no_other(start_rig):
    rig = start_rig("--memory-limit", LIMIT)
    stream = rig.queue(STREAM)
    rig.raw().publish_confirmed(stream, [(body, wire.NO_PROPERTIES)
                                         for body in (bytes(15 * MIB), b"small")])
    stalled = [open_reader(rig, stream, FIRST) for _ in range(8)]
    assert open_reader(rig, stream, start_at(1)).read_delivery().body == b"small"
    # Closing those that hold the room would have freed it too.
    assert len(rig.broker.api("consumers")) == len(stalled) + 1


def test_disk_space_comes_back(start_rig):
    """One test for all three causes, since a broker looks at its disk only every 10 s."""
    size, count = 8 * 1024, 3000

    def fill(rig, body_size):
        rig.raw().publish_confirmed("s", (
            (numbered_body(number, body_size),
             wire.headers_property(wire.entries({"key": wire.field("I", number)})))
            for number in range(count)))

    def stored(rig):
        return rig.broker.disk_usage(".sst") + rig.broker.disk_usage(".blob")

    rigs = {cause: start_rig(*LOW_MEMORY) for cause in ("retention", "compaction", "deletion")}
    for cause, rig in rigs.items():
        rig.channel.queue_declare("s", durable=True, arguments={
            **STREAM, **(COMPACTED if cause == "compaction" else {})})
        fill(rig, size)
        wait_until(lambda: stored(rig) > count * size // 2, "the messages to reach their files")
    Api(rigs["retention"].broker.http_url).put("policies/%2F/brief", {
        "pattern": "^s$", "definition": {"max-length-bytes": 10 * size}})
    fill(rigs["compaction"], 8)
    rigs["deletion"].channel.queue_delete("s")
    for cause, rig in rigs.items():
        wait_until(lambda: stored(rig) < count * size // 4, f"the space after {cause}")
    for rig, left in zip(rigs.values(), (9, count, 0)):
        rig.stop(crash=True)
        verdict = check(rig.broker)
        assert (verdict.status, verdict.counts) == (0, (left, 0, 0)), verdict.text
