#!/usr/bin/python3
"""Measures delays, deduplication and message groups at size: their rates, memory and lateness."""

import bisect
import itertools
import random
import time
from pathlib import Path
from typing import Any, Callable, Iterable, Iterator, NamedTuple

from pika import spec

from brokers import Running, common_parser, parse_arguments, running
from harness import RawClient, wire
from load import run_load, unique_name
from output import figure, print_table, write_json
from usage import usage_of

BATCH = 500
UNCONFIRMED = 2 * BATCH  # As in the workload `fill`.
BODY_SIZE = 100
NAME_SIZE = 32
HOUR_MS = 3_600_000
PERSISTENT_WITH_HEADERS = b"\x30\x00"


class Result(NamedTuple):
    published_rate: float
    peak_bytes: int | None = None
    late_ms: float | None = None  # The most that the count of ready messages was behind.
    drained_rate: float | None = None


def frames(queue: str, header: str, value: bytes) -> bytes:
    """One publish. `value` is an encoded field."""
    headers = wire.long_string(wire.entries({header: value}))
    return wire.method_frame(1, spec.Basic.Publish(routing_key=queue)) + wire.content_frames(
        1, random.randbytes(BODY_SIZE), PERSISTENT_WITH_HEADERS + headers + b"\x02")


def named_batches(queue: str, header: str, names: Iterator[bytes]) -> Iterator[bytes]:
    """Splices each name into the same frames, or Python would be what is measured."""
    blank = b"?" * NAME_SIZE
    head, tail = frames(queue, header, wire.field("S", blank)).split(blank)
    while batch := list(itertools.islice(names, BATCH)):
        yield head + (tail + head).join(batch) + tail


def random_names(count: int, repeats: int = 1) -> Iterator[bytes]:
    """The same at each call, and in no order, as UUIDs are."""
    source = random.Random(0)
    for _ in range(count):
        yield from [b"%032x" % source.getrandbits(4 * NAME_SIZE)] * repeats


class Load:
    """One durable queue and its client."""

    def __init__(self, broker: Running, arguments: dict[str, Any]) -> None:
        assert broker.pid
        self.pid, self.peak = broker.pid, 0
        self.client, self.queue = RawClient(broker.url).open(), unique_name()
        self.client.call(spec.Queue.Declare(queue=self.queue, durable=True, arguments=arguments))
        self.client.call(spec.Confirm.Select())
        self.confirmed = 0

    def note_memory(self) -> None:
        self.peak = max(self.peak, usage_of(self.pid).anonymous_bytes)

    def publish(self, batches: Iterable[bytes], count: int) -> float:
        started, before = time.monotonic(), self.confirmed
        for number, batch in enumerate(batches):
            self.await_confirm(before + (number + 1) * BATCH - UNCONFIRMED)
            self.client.send_bytes(batch)
            if number % 50 == 0:
                self.note_memory()
        self.await_confirm(before + count)
        return count / (time.monotonic() - started)

    def await_confirm(self, tag: int) -> None:
        while self.confirmed < tag:
            self.confirmed = self.client.expect(spec.Basic.Ack).delivery_tag

    def expect_length(self, count: int) -> None:
        if (found := self.client.message_count(self.queue)) != count:
            raise SystemExit(f"the queue has {found} messages, and should have {count}")


def watch(client: RawClient, queue: str, due_ms: list[int]) -> Iterator[float]:
    """Yields how late the queue is, in ms, until all its messages are ready."""
    if time.time() * 1000 > due_ms[0]:
        raise SystemExit("messages fell due before the queue was full")
    ready = 0
    while ready < len(due_ms):
        ready, now = client.message_count(queue), time.time() * 1000
        if ready > bisect.bisect_right(due_ms, now):
            raise SystemExit("a message was ready before its time")
        yield now - due_ms[min(ready, len(due_ms) - 1)]
        time.sleep(0.001)


def delays(broker: Running, messages: int, spread_ms: int, lead_seconds: int | None) -> Result:
    """The first falls due `lead_seconds` after the first publish, or with None in an hour."""
    load = Load(broker, {})
    offsets = [random.randint(0, spread_ms) for _ in range(min(messages, 10**6))]
    encoding_ms = len(offsets) // 50
    header, first = "x-deliver-after", HOUR_MS
    if lead_seconds:
        header, first = "x-deliver-at", int(time.time() + lead_seconds) * 1000 + encoding_ms
    # Encoded ahead, or Python would be what is measured.
    batches = [b"".join(frames(load.queue, header, wire.field("l", first + offset))
                        for offset in offsets[start:start + BATCH])
               for start in range(0, len(offsets), BATCH)]
    rate = load.publish(itertools.islice(itertools.cycle(batches), -(-messages // BATCH)), messages)
    if not lead_seconds:
        return Result(rate, load.peak)
    due = sorted(first + offset for offset in offsets)
    return Result(rate, load.peak, max(watch(load.client, load.queue, due)))


def keys(broker: Running, count: int) -> Result:
    load = Load(broker, {"x-message-deduplication": True, "x-cache-ttl": HOUR_MS})

    def publish(some: int) -> float:
        return load.publish(
            named_batches(load.queue, "x-deduplication-header", random_names(some)), some)

    rate = publish(count)
    publish(count // 100)
    load.expect_length(count)
    return Result(rate, load.peak)


def groups(broker: Running, count: int, each: int) -> Result:
    """The messages of a group are neighbours, so all but its first must be moved aside."""
    load, messages = Load(broker, {"x-message-groups": True}), count * each
    names = random_names(count, each)
    rate = load.publish(named_batches(load.queue, "x-group-id", names), messages)

    client, started = load.client, time.monotonic()
    client.call(spec.Basic.Qos(prefetch_count=UNCONFIRMED))
    client.consume(load.queue)
    # All deliveries have the size of the first, so the rest need no parsing.
    size = sum(len(client.read_frame().payload) + wire.FRAME_OVERHEAD for _ in range(3))
    received = 1
    for step in itertools.count():
        client.send(spec.Basic.Ack(delivery_tag=received, multiple=True))
        if received == messages:
            break
        more = min(BATCH, -(-(messages - received) // each))
        client.read_bytes(more * size)
        received += more
        if step % 50 == 0:
            load.note_memory()
    load.expect_length(0)
    return Result(rate, load.peak, drained_rate=messages / (time.monotonic() - started))


CASES: dict[str, Callable[[Running], Result] | None] = {
    "fill": None,  # The plain workload, for comparison.
    "fill-one-delay": lambda broker: delays(broker, 10**7, 0, None),
    "fill-scattered": lambda broker: delays(broker, 10**7, HOUR_MS, None),
    "one": lambda broker: delays(broker, 1, 0, 1),
    "all-at-once": lambda broker: delays(broker, 10**6, 0, 8),
    "scattered-10k": lambda broker: delays(broker, 10**6, 100_000, 8),
    "scattered-100k": lambda broker: delays(broker, 10**6, 10_000, 8),
    "fill-keys": lambda broker: keys(broker, 10**7),
    "groups-of-one": lambda broker: groups(broker, 10**6, 1),
    "groups-of-ten": lambda broker: groups(broker, 10**6, 10),
}


def plain_fill(tool: Path, broker: Running) -> Result:
    queue = unique_name()
    rate = run_load(tool, broker, "fill", "--queue-name", queue).rate
    client = RawClient(broker.url).open()
    client.call(spec.Queue.Delete(queue=queue))
    client.close()
    return Result(rate)


def cell(value: float | None, unit: str, scale: float = 1) -> str:
    return "" if value is None else figure(value / scale, unit)


def main() -> None:
    arguments, contenders = parse_arguments(common_parser(__doc__, CASES))
    random.seed(0)
    results = []
    for name, contender in itertools.product(arguments.only, contenders):
        case = CASES[name]
        # Another broker would take the headers for any others.
        if case and not contender.binary:
            continue
        with running(contender, arguments.scratch) as broker:
            results.append((name, contender.name,
                            case(broker) if case else plain_fill(arguments.tool, broker)))
    print_table(["Case", "Broker", "Published", "Peak memory", "Latest by", "Drained"],
                ([name, broker_name, cell(each.published_rate, "/s"),
                  cell(each.peak_bytes, " MB", 1e6), cell(each.late_ms, " ms"),
                  cell(each.drained_rate, "/s")] for name, broker_name, each in results))
    write_json(arguments.json, [{"case": name, "broker": broker_name, **each._asdict()}
                                for name, broker_name, each in results])


if __name__ == "__main__":
    main()
