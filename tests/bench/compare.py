#!/usr/bin/python3
"""Runs the workloads against several brokers in turn, and prints their ratios to RabbitMQ."""

import argparse
import contextlib
from collections import defaultdict
from dataclasses import asdict, dataclass
from typing import Iterator, NamedTuple, Sequence

from brokers import Contender, Running, common_parser, count, parse_arguments, positive, running
from chart import Bar, bar_chart
from load import Run, append_and_replay, fill_and_drain, run_load
from output import figure, median, note, print_table, verdict, write_json


class Target(NamedTuple):
    workload: str
    baseline: str
    ratio: float  # The least for a rate, and the most for a latency.
    percentile: str = ""  # Of the latency; empty for the rate.

    @property
    def label(self) -> str:
        return f"{self.workload} {self.percentile}".strip()

    def figure_of(self, run: Run) -> float:
        if self.percentile:
            return float(run.report["delivered"]["latency_us"][self.percentile])
        return run.rate


# Of RabbitMQ's queues only the quorum queue syncs before it confirms, so it is the baseline
# wherever messages are persistent.
TARGETS = [
    Target("fast-16", "classic", 35),
    Target("fast-1k", "classic", 25),
    Target("fast-64k", "classic", 2),
    Target("safe-16", "quorum", 20),
    Target("safe-1k", "quorum", 10),
    Target("safe-one-by-one", "quorum", 2.5),
    Target("safe-64-publishers", "quorum", 5),
    Target("safe-100-queues", "quorum", 8),
    Target("fanout-10", "classic", 25),
    Target("topic-10k", "classic", 20),
    Target("latency", "classic", 0.3, "p50"),
    Target("latency", "classic", 0.6, "p99"),
    Target("fill", "quorum", 15),
    Target("drain", "quorum", 20),
    # Both brokers use a stream here, whatever their queue type.
    Target("append", "classic", 10),
    Target("replay", "classic", 10),
]
FIRST_OF_PAIR = {"drain": "fill", "replay": "append"}
BASELINES = {target.workload: target.baseline for target in TARGETS}

Runs = dict[str, dict[str, list[Run]]]  # By workload, then by broker.


@dataclass(frozen=True)
class Comparison:
    target: Target
    medians: dict[str, float | None]  # By broker.

    def ratio(self, broker: str) -> float | None:
        own, baseline = self.medians.get(broker), self.medians.get(self.target.baseline)
        return own / baseline if own and baseline else None

    def met(self, broker: str) -> bool | None:
        if (ratio := self.ratio(broker)) is None:
            return None
        return ratio <= self.target.ratio if self.target.percentile else ratio >= self.target.ratio


def run_once(arguments: argparse.Namespace, broker: Running, workload: str) -> dict[str, Run]:
    if workload == "fill":
        fill, drain = fill_and_drain(arguments.tool, broker, arguments.backlog)
        return {"fill": fill, "drain": drain}
    if workload == "append":
        append, replay = append_and_replay(arguments.tool, broker, arguments.backlog)
        return {"append": append, "replay": replay}
    return {workload: run_load(arguments.tool, broker, workload, "--duration", arguments.duration)}


def turns(arguments: argparse.Namespace,
          brokers: Sequence[Running]) -> Iterator[tuple[str, Running]]:
    """The brokers alternate, so that a machine's drift reaches them all."""
    workloads = dict.fromkeys(FIRST_OF_PAIR.get(name, name) for name in arguments.only)
    for number in range(arguments.rounds):
        first = number % len(brokers)
        for workload in workloads:
            for broker in [*brokers[first:], *brokers[:first]]:
                if broker.contender.name != "quorum" or BASELINES[workload] == "quorum":
                    yield workload, broker


def measure(arguments: argparse.Namespace, contenders: Sequence[Contender]) -> Runs:
    runs: Runs = defaultdict(lambda: defaultdict(list))
    with contextlib.ExitStack() as started:
        brokers = [started.enter_context(running(each, arguments.scratch)) for each in contenders]
        for step, broker in turns(arguments, brokers):
            for workload, run in run_once(arguments, broker, step).items():
                runs[workload][broker.contender.name].append(run)
                note(f"{workload} on {broker.contender.name}: {figure(run.rate, '/s')}")
    return runs


def compare(runs: Runs) -> list[Comparison]:
    return [Comparison(target, {broker: median(map(target.figure_of, rounds))
                                for broker, rounds in runs[target.workload].items()})
            for target in TARGETS if target.workload in runs]


def print_ratios(comparisons: Sequence[Comparison], names: Sequence[str],
                 subjects: Sequence[str]) -> None:
    def row(each: Comparison) -> list[str]:
        target = each.target
        unit, bound = (" us", "at most ") if target.percentile else ("/s", "")
        return [target.label, *(figure(each.medians.get(name), unit) for name in names),
                f"{bound}{target.ratio:g}x {target.baseline}",
                *(f"{figure(each.ratio(name), 'x')} {verdict(each.met(name))}".strip()
                  for name in subjects)]

    print_table(["Workload", *names, "Target", *(f"{name} ratio" for name in subjects)],
                map(row, comparisons))


def busiest_threads(rounds: Sequence[Run]) -> str:
    names = {name for run in rounds for name in run.thread_cpu_us}
    costs = {name: median(run.thread_cpu_us.get(name, 0) for run in rounds) or 0 for name in names}
    busiest = sorted(costs, key=costs.__getitem__, reverse=True)[:6]
    return ", ".join(f"{name} {figure(costs[name])}" for name in busiest if costs[name])


def print_costs(runs: Runs) -> None:
    def row(workload: str, broker: str, rounds: Sequence[Run]) -> list[str]:
        memory = median(run.peak_memory for run in rounds)
        return [workload, broker, figure(median(run.cpu_us for run in rounds)),
                busiest_threads(rounds), figure(memory and memory / 1e6),
                figure(median(run.written_bytes for run in rounds)),
                figure(median(run.report["own_cpu_share"] * 100 for run in rounds), "%")]

    print_table(["Workload", "Broker", "CPU us per message", "By thread", "Peak memory, MB",
                 "Disk bytes per message", "Tool's share of a core"],
                (row(workload, broker, rounds) for workload, by_broker in runs.items()
                 for broker, rounds in by_broker.items()))


def bars(comparisons: Sequence[Comparison], subjects: Sequence[str]) -> Iterator[Bar]:
    """A latency's ratio is inverted, so that longer is better throughout."""
    for each in comparisons:
        power = -1 if each.target.percentile else 1
        for name in subjects:
            if ratio := each.ratio(name):
                owner = f"{name}: " if len(subjects) > 1 else ""
                yield Bar(f"{owner}{each.target.label} (to {each.target.baseline})",
                          ratio ** power, each.target.ratio ** power)


def chart(comparisons: Sequence[Comparison], subjects: Sequence[str]) -> str:
    return bar_chart("Times as fast as RabbitMQ",
                     "A tick marks the target, and orange is short of it. Latency is inverted.",
                     list(bars(comparisons, subjects)))


def as_json(runs: Runs, comparisons: Sequence[Comparison], subjects: Sequence[str]) -> object:
    return {
        "comparisons": [{"target": each.target._asdict(), "medians": each.medians,
                         "ratios": {name: each.ratio(name) for name in subjects},
                         "met": {name: each.met(name) for name in subjects}}
                        for each in comparisons],
        "runs": {workload: {broker: [asdict(run) for run in rounds]
                            for broker, rounds in by_broker.items()}
                 for workload, by_broker in runs.items()}}


def main() -> None:
    parser = common_parser(__doc__, BASELINES)
    parser.add_argument("--rounds", type=count, default=3, help="runs to take the median of (3)")
    parser.add_argument("--duration", type=positive, default=10, help="seconds in a run (10)")
    parser.add_argument("--backlog", type=count, default=2_000_000,
                        help="messages for fill and drain, and for append and replay (2000000)")
    parser.add_argument("--svg", metavar="FILE", help="also draw the ratios here")
    arguments, contenders = parse_arguments(parser)
    subjects = [each.name for each in contenders if not each.is_baseline]

    runs = measure(arguments, contenders)
    comparisons = compare(runs)
    print_ratios(comparisons, [each.name for each in contenders], subjects)
    print_costs(runs)
    write_json(arguments.json, as_json(runs, comparisons, subjects))
    if arguments.svg:
        with open(arguments.svg, "w") as svg:
            svg.write(chart(comparisons, subjects))


if __name__ == "__main__":
    main()
