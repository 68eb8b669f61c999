#!/usr/bin/python3
"""Measures how fast delayed messages are stored, in how much memory, and how late they are."""

import bisect
import itertools
import random
import time
from typing import Iterable, Iterator, NamedTuple

from pika import spec

from brokers import Running, common_parser, parse_arguments, running
from harness import RawClient, wire
from load import run_load, unique_name
from output import figure, print_table, write_json
from usage import usage_of

BATCH = 500
UNCONFIRMED = 2 * BATCH  # As in the workload `fill`.
BODY_SIZE = 100
HOUR_MS = 3_600_000
PERSISTENT_WITH_HEADERS = b"\x30\x00"


class Case(NamedTuple):
    messages: int
    spread_ms: int  # Due times are scattered over this long.
    falls_due: bool = True
    lead_seconds: int = 8  # From the first publish to the first due time.


CASES = {
    "fill": None,  # The plain workload, for comparison.
    "fill-one-delay": Case(10**7, 0, falls_due=False),
    "fill-scattered": Case(10**7, HOUR_MS, falls_due=False),
    "one": Case(1, 0, lead_seconds=1),
    "all-at-once": Case(10**6, 0),
    "scattered-10k": Case(10**6, 100_000),
    "scattered-100k": Case(10**6, 10_000),
}


class Result(NamedTuple):
    case: str
    broker: str
    published_rate: float
    peak_bytes: int | None = None
    late_ms: float | None = None  # The most that the count of ready messages was behind.


def frames(queue: str, header: str, values: Iterable[int]) -> bytes:
    method = wire.method_frame(1, spec.Basic.Publish(routing_key=queue))
    parts = []
    for value in values:
        headers = wire.long_string(wire.entries({header: wire.field("l", value)}))
        parts += [method, wire.content_frames(1, random.randbytes(BODY_SIZE),
                                              PERSISTENT_WITH_HEADERS + headers + b"\x02")]
    return b"".join(parts)


def publish(client: RawClient, pid: int, batches: Iterable[bytes], count: int) -> tuple[float, int]:
    """Returns the rate, and the broker's peak memory."""
    client.call(spec.Confirm.Select())
    started, confirmed, peak = time.monotonic(), 0, 0
    for number, batch in enumerate(batches):
        while (number + 1) * BATCH - confirmed > UNCONFIRMED:
            confirmed = client.expect(spec.Basic.Ack).delivery_tag
        client.send_bytes(batch)
        if number % 50 == 0:
            peak = max(peak, usage_of(pid).anonymous_bytes)
    while confirmed < count:
        confirmed = client.expect(spec.Basic.Ack).delivery_tag
    return count / (time.monotonic() - started), peak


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


def measure(broker: Running, case: Case) -> tuple[float, int, float | None]:
    assert broker.pid
    client, queue = RawClient(broker.url).open(), unique_name()
    client.call(spec.Queue.Declare(queue=queue, durable=True))
    # Encoded ahead, or Python would be what is measured.
    offsets = [random.randint(0, case.spread_ms) for _ in range(min(case.messages, 10**6))]
    encoding_ms = len(offsets) // 50
    first = int(time.time() + case.lead_seconds) * 1000 + encoding_ms if case.falls_due else HOUR_MS
    header = "x-deliver-at" if case.falls_due else "x-deliver-after"
    batches = [frames(queue, header, (first + offset for offset in offsets[start:start + BATCH]))
               for start in range(0, len(offsets), BATCH)]

    rate, peak = publish(client, broker.pid, itertools.islice(
        itertools.cycle(batches), -(-case.messages // BATCH)), case.messages)
    late = None
    if case.falls_due:
        late = max(watch(client, queue, sorted(first + offset for offset in offsets)))
    client.call(spec.Queue.Delete(queue=queue))
    client.close()
    return rate, peak, late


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
            if case:
                results.append(Result(name, contender.name, *measure(broker, case)))
                continue
            queue = unique_name()
            rate = run_load(arguments.tool, broker, name, "--queue-name", queue).rate
            results.append(Result(name, contender.name, rate))
            client = RawClient(broker.url).open()
            client.call(spec.Queue.Delete(queue=queue))
            client.close()
    print_table(["Case", "Broker", "Published", "Peak memory", "Latest by"],
                ([each.case, each.broker, figure(each.published_rate, "/s"),
                  figure(each.peak_bytes / 1e6, " MB") if each.peak_bytes else "",
                  "" if each.late_ms is None else figure(each.late_ms, " ms")] for each in results))
    write_json(arguments.json, [each._asdict() for each in results])


if __name__ == "__main__":
    main()
