#!/usr/bin/python3
"""Measures a broker's memory, disk use, and time to start and to recover."""

import contextlib
import resource
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterator, NamedTuple, Sequence

from pika import spec

from brokers import Contender, Running, common_parser, parse_arguments, positive, running
from harness import RawClient
from load import Run, fill_and_drain, run_load, unique_name
from output import figure, note, print_table, verdict, write_json
from usage import Usage, disk_bytes, usage_of

KB, MB = 1e3, 1e6
RECLAIM_SECONDS = 60


class Target(NamedTuple):
    label: str
    unit: str
    most: float | None  # None for the one target that is a ratio.


IDLE_MEMORY = Target("Idle memory", " MB", 20)
START = Target("Time to start", " s", 0.2)
CONNECTION = Target("Memory per idle connection, of 10,000", " KB", 10)
QUEUE = Target("Memory per empty durable queue, of 100,000", " KB", 2)
DECLARES = Target("Durable queues declared one by one", "/s", None)
LEAST_DECLARE_RATIO = 3
BACKLOG_2M = Target("Peak memory, backlog of 2 million", " MB", 200)
BACKLOG_20M = Target("Peak memory, backlog of 20 million", " MB", 200)
RECOVERY = Target("kill -9 to first delivery, backlog of 20 million", " s", 1)
SHORT_WRITES = Target("Disk written per body byte, short queue", "", 1.3)
DEEP_WRITES = Target("Disk written per body byte, deep queue", "", 2.3)
# A body that is stored once is written as often as in one deep queue, and not 100 times.
SHARED_WRITES = Target("Disk written per body byte, 1 MiB to 100 queues", "", 2.3)
RECLAIMED = Target("Disk within a minute of draining 20 million", " MB", 100)

Figures = dict[Target, float]


@dataclass(frozen=True)
class Trial:
    """One row's use of one broker, which is new if the script has started it."""
    broker: Running
    tool: Path
    scale: float
    start_seconds: float

    def scaled(self, amount: int) -> int:
        return max(1, int(amount * self.scale))

    def usage(self) -> Usage:
        assert self.broker.pid
        return usage_of(self.broker.pid)

    def settled_usage(self) -> Usage:
        """Waits for a second without writes, to count the work that is done in the background."""
        usage = self.usage()
        for _ in range(RECLAIM_SECONDS):
            time.sleep(1)
            before, usage = usage, self.usage()
            if usage.written_bytes == before.written_bytes:
                break
        return usage

    def load(self, workload: str, *flags: object) -> Run:
        return run_load(self.tool, self.broker, workload, *flags)

    @contextlib.contextmanager
    def written_per_byte(self, target: Target, body_bytes: int) -> Iterator[Figures]:
        figures: Figures = {}
        before = self.settled_usage()
        yield figures
        figures[target] = (self.settled_usage().written_bytes - before.written_bytes) / body_bytes

    @contextlib.contextmanager
    def deleting(self, queues: Sequence[str]) -> Iterator[None]:
        """Leaves none of `queues` in a broker that outlives the script."""
        try:
            yield
        finally:
            if not self.broker.process:
                with contextlib.closing(RawClient(self.broker.url).open()) as client:
                    for queue in queues:
                        client.call(spec.Queue.Delete(queue=queue))

    @contextlib.contextmanager
    def backlog(self, messages: int) -> Iterator[tuple[str, Run]]:
        queue = unique_name()
        with self.deleting([queue]):
            yield queue, self.load("fill", "--queue-name", queue, "--messages",
                                   self.scaled(messages))


def idle(trial: Trial) -> Figures:
    memory = {IDLE_MEMORY: trial.settled_usage().anonymous_bytes / MB}
    return {**memory, START: trial.start_seconds} if trial.broker.process else memory


def connections(trial: Trial) -> Figures:
    total = trial.scaled(10_000)
    before = trial.settled_usage().anonymous_bytes
    with contextlib.ExitStack() as clients:
        for _ in range(total):
            clients.callback(RawClient(trial.broker.url).open().drop)
        grown = trial.settled_usage().anonymous_bytes - before
    return {CONNECTION: grown / total / KB}


def queues(trial: Trial) -> Figures:
    prefix, queue_type = unique_name(), trial.broker.contender.queue_type
    names = [f"{prefix}-{index}" for index in range(trial.scaled(100_000))]
    arguments = {"x-queue-type": queue_type} if queue_type else {}
    with trial.deleting(names), contextlib.closing(RawClient(trial.broker.url).open()) as client:
        before = trial.settled_usage().anonymous_bytes
        start = time.monotonic()
        for name in names:
            client.call(spec.Queue.Declare(queue=name, durable=True, arguments=arguments))
        rate = len(names) / (time.monotonic() - start)
        grown = trial.settled_usage().anonymous_bytes - before
    return {QUEUE: grown / len(names) / KB, DECLARES: rate}


def backlog_memory(trial: Trial, target: Target, messages: int) -> Figures:
    with trial.backlog(messages) as (_, fill):
        return {target: max(fill.peak_memory or 0, trial.settled_usage().anonymous_bytes) / MB}


def recovery(trial: Trial) -> Figures:
    if not (process := trial.broker.process):
        return {}
    with trial.backlog(20_000_000) as (queue, fill):
        start = time.monotonic()
        process.restart(crash=True)
        client = RawClient(process.url).open()
        client.call(spec.Basic.Qos(prefetch_count=1))
        client.consume(queue)
        client.read_delivery()
        seconds = time.monotonic() - start
        assert client.message_count(queue) == fill.messages - 1, "confirmed messages were lost"
        client.close()
    return {RECOVERY: seconds}


def short_queue_writes(trial: Trial) -> Figures:
    messages = trial.scaled(1_000_000)
    with trial.written_per_byte(SHORT_WRITES, messages * 1024) as figures:
        trial.load("safe-1k", "--messages", messages)
    return figures


def deep_queue_writes(trial: Trial) -> Figures:
    messages = trial.scaled(1_000_000)
    with trial.written_per_byte(DEEP_WRITES, messages * 1024) as figures:
        fill_and_drain(trial.tool, trial.broker, messages, "--size", 1024)
    return figures


def shared_body(trial: Trial) -> Figures:
    prefix, messages, size = unique_name(), trial.scaled(100), 1 << 20
    with trial.deleting([f"{prefix}-{index:02}" for index in range(100)]):
        with trial.written_per_byte(SHARED_WRITES, messages * size) as figures:
            trial.load("fill", "--queue-name", prefix, "--exchange-type", "fanout", "--queues", 100,
                       "--size", size, "--messages", messages, "--confirm-window", 10)
    return figures


def reclaim(trial: Trial) -> Figures:
    if not (process := trial.broker.process):
        return {}
    # The queue stays: the space must come back because it was drained, not because it was deleted.
    with trial.backlog(20_000_000) as (queue, _):
        trial.load("drain", "--queue-name", queue, "--keep-queues")
        deadline = time.monotonic() + RECLAIM_SECONDS
        while (used := disk_bytes(process.data_dir) / MB) > (RECLAIMED.most or 0):
            if time.monotonic() > deadline:
                break
            time.sleep(1)
    return {RECLAIMED: used}


ROWS: dict[str, Callable[[Trial], Figures]] = {
    "idle": idle,
    "connections": connections,
    "queues": queues,
    "backlog-2m": lambda trial: backlog_memory(trial, BACKLOG_2M, 2_000_000),
    "backlog-20m": lambda trial: backlog_memory(trial, BACKLOG_20M, 20_000_000),
    "recovery": recovery,
    "short-queue-writes": short_queue_writes,
    "deep-queue-writes": deep_queue_writes,
    "shared-body": shared_body,
    "reclaim": reclaim,
}


def is_met(target: Target, by_broker: dict[str, float], name: str) -> bool | None:
    if name not in by_broker:
        return None
    if target.most is not None:
        return by_broker[name] <= target.most
    baseline = by_broker.get("classic")
    return by_broker[name] >= LEAST_DECLARE_RATIO * baseline if baseline else None


def report(results: dict[Target, dict[str, float]], contenders: Sequence[Contender],
           judged: Sequence[str], json_path: Path | None) -> None:
    def row(target: Target, by_broker: dict[str, float]) -> list[str]:
        return [target.label, *(figure(by_broker.get(name), target.unit) for name in names),
                figure(target.most, target.unit) or f"{LEAST_DECLARE_RATIO}x classic",
                *(verdict(is_met(target, by_broker, name)) for name in judged)]

    names = [each.name for each in contenders]
    print_table(["Footprint", *names, "Target", *(f"{name} verdict" for name in judged)],
                (row(*result) for result in results.items()))
    write_json(json_path, [{"target": target._asdict(), "figures": by_broker,
                            "met": {name: is_met(target, by_broker, name) for name in judged}}
                           for target, by_broker in results.items()])


def main() -> None:
    parser = common_parser(__doc__, ROWS)
    parser.add_argument("--scale", type=positive, default=1,
                        help="multiplies every count, for a trial run without verdicts (1)")
    arguments, contenders = parse_arguments(parser)
    if not all(each.binary or each.pid for each in contenders):
        parser.error("memory and disk use need a pid= for each running broker")
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    results: dict[Target, dict[str, float]] = {}
    for row in arguments.only:
        for contender in contenders:
            start = time.monotonic()
            with running(contender, arguments.scratch) as broker:
                trial = Trial(broker, arguments.tool, arguments.scale, time.monotonic() - start)
                for target, value in ROWS[row](trial).items():
                    results.setdefault(target, {})[contender.name] = value
                    note(f"{target.label} on {contender.name}: {figure(value, target.unit)}")
    if arguments.scale != 1:
        print(f"Every count below was multiplied by {arguments.scale:g}.\n")
    judged = [each.name for each in contenders if not each.is_baseline and arguments.scale == 1]
    report(results, contenders, judged, arguments.json)


if __name__ == "__main__":
    main()
