#!/usr/bin/python3
"""Measures a cluster of three: its rate, and the time from its leader's end to a confirm."""

import argparse
import contextlib
import tempfile
import time
from pathlib import Path

from pika import spec

from brokers import Contender, Running, count
from harness import TESTS, Cluster, Etcd, Node, RawClient, wire
from load import run_load
from output import figure, median, print_table


def await_confirm(node: Node, queue: str) -> None:
    while True:
        client = RawClient(node.url)
        # The client asserts that it is not sent away.
        with contextlib.suppress(OSError, AssertionError):
            client.open().call(spec.Queue.Declare(queue=queue, passive=True))
            client.publish_confirmed(queue, [(b"", wire.PERSISTENT)])
            return client.close()
        client.drop()


def seconds_to_next_confirm(cluster: Cluster, queue: str, crash: bool) -> float:
    leader, follower, _ = cluster.roles()
    began = time.monotonic()
    leader.kill() if crash else leader.stop()
    await_confirm(follower, queue)
    took = time.monotonic() - began
    cluster.start()
    return took


def measure(cluster: Cluster, arguments: argparse.Namespace) -> list[list[str]]:
    def rate(contender: Contender, workload: str, *flags: object) -> float:
        return run_load(arguments.leveret, Running(contender), workload, *flags).rate

    leader, follower, _ = cluster.roles()
    contenders = [Contender("the leader", leader.url), Contender("a follower", follower.url)]
    if arguments.quorum_url:
        contenders.append(Contender("the quorum queue", arguments.quorum_url, queue_type="quorum"))
    rounds = [[rate(each, "safe-1k", "--duration", 5) for each in contenders] for _ in range(3)]
    rows = [[f"safe-1k, at {contender.name}, median", figure(median(rates), "/s")]
            for contender, rates in zip(contenders, zip(*rounds))]
    rows.append(["fill", figure(rate(contenders[0], "fill", "--queue-name", "backlog",
                                     "--messages", arguments.backlog), "/s")])
    for name, crash in ("kill -9", True), ("SIGTERM", False):
        times = [seconds_to_next_confirm(cluster, "backlog", crash)
                 for _ in range(arguments.rounds)]
        rows.append([f"From {name} to a confirm", f"{min(times):.2f} to {max(times):.2f} s"])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--leveret", type=Path, default=TESTS.parent / "build/leveret")
    parser.add_argument("--etcd", type=Path, default=TESTS.parent / "build/tools/etcd")
    parser.add_argument("--quorum-url", help="a RabbitMQ cluster to run safe-1k on in turn")
    parser.add_argument("--backlog", type=count, default=5_000_000, help="messages (5000000)")
    parser.add_argument("--rounds", type=count, default=5, help="of each way to end (5)")
    parser.add_argument("--scratch", type=Path, default=Path("/var/tmp"),
                        help="where the data is kept: a disk, not tmpfs (/var/tmp)")
    arguments = parser.parse_args()
    with contextlib.ExitStack() as started:
        directory = Path(started.enter_context(tempfile.TemporaryDirectory(dir=arguments.scratch)))
        etcd = Etcd(arguments.etcd.resolve(), directory, 3)
        started.callback(etcd.kill)
        etcd.start()
        cluster = Cluster(arguments.leveret.resolve(), directory, etcd)
        started.callback(cluster.finish)
        print_table(["Figure", "Result"], measure(cluster.start(), arguments))


if __name__ == "__main__":
    main()
