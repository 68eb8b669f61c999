"""Runs `leveret bench`, and measures what the timed part of the run costs the broker."""

import json
import subprocess
import uuid
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from brokers import Running
from usage import Usage, usage_of


@dataclass(frozen=True)
class Run:
    """The costs are None if the broker's pid is unknown."""
    report: dict[str, Any]  # The tool's own.
    messages: int  # Deliveries, or publishes if nothing consumes.
    rate: float
    cpu_us: float | None = None  # Per message, as are the next two.
    thread_cpu_us: dict[str, float] = field(default_factory=dict)
    written_bytes: float | None = None
    peak_memory: int | None = None


def unique_name() -> str:
    return f"bench-{uuid.uuid4().hex[:8]}"


def run_load(tool: Path, broker: Running, workload: str, *flags: object) -> Run:
    """Exits with the tool's reason if the run fails: the figures would mean nothing."""
    command = [str(tool), "bench", workload, "--json", "--url", broker.url, *map(str, flags)]
    if broker.contender.queue_type and workload not in ("drain", "append", "replay"):
        command += ["--queue-type", broker.contender.queue_type]
    samples = []
    lines = []
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          text=True) as process:
        assert process.stdout and process.stderr
        # The first line marks the end of the set-up, and the last the start of the clean-up.
        for line in process.stderr:
            lines.append(line)
            if broker.pid and not line.startswith("leveret bench:"):
                samples.append(usage_of(broker.pid))
        output = process.stdout.read()
    if process.returncode != 0:
        raise SystemExit(f"{workload} failed on {broker.contender.name}:\n{''.join(lines[-5:])}")
    return _summarize(json.loads(output), samples)


def fill_and_drain(tool: Path, broker: Running, messages: int, *flags: object) -> tuple[Run, Run]:
    """`flags` are for the fill."""
    backlog = ("--queue-name", unique_name(), "--messages", messages)
    fill = run_load(tool, broker, "fill", *backlog, *flags)
    return fill, run_load(tool, broker, "drain", *backlog)


def append_and_replay(tool: Path, broker: Running, messages: int) -> tuple[Run, Run]:
    stream = ("--queue-name", unique_name(), "--messages", messages)
    return run_load(tool, broker, "append", *stream), run_load(tool, broker, "replay", *stream)


def _summarize(report: dict[str, Any], samples: list[Usage]) -> Run:
    stage = report["delivered" if report["shape"]["consumers"] else "published"]
    messages = stage["count"]
    if not samples:
        return Run(report, messages, stage["rate"])
    first, last = samples[0], samples[-1]
    threads = {name: (seconds - first.thread_seconds.get(name, 0)) * 1e6 / messages
               for name, seconds in last.thread_seconds.items()}
    return Run(report, messages, stage["rate"],
               cpu_us=(last.cpu_seconds - first.cpu_seconds) * 1e6 / messages,
               thread_cpu_us={name: cost for name, cost in threads.items() if cost > 0},
               written_bytes=(last.written_bytes - first.written_bytes) / messages,
               peak_memory=max(sample.anonymous_bytes for sample in samples))
