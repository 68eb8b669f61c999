"""Rounds of faults under traffic. test_faults.py runs this in namespaces of its own."""

import argparse
import json
import os
import random
import signal
import time
from collections import Counter
from pathlib import Path

from cluster.faults.checker import faults_in
from cluster.faults.network import HUB, Network
from cluster.faults.traffic import Traffic
from support.cluster import Cluster, Etcd
from support.waiting import wait_until


class Nemesis:
    """Each fault gets its victims, a minority that mostly has the leader, and the other nodes."""

    def __init__(self, cluster, network, dice):
        self.cluster, self.network, self.dice = cluster, network, dice
        self.frozen = []

    def kill(self, victims, rest):
        for node in victims:
            node.kill()

    def stop(self, victims, rest):
        for node in victims:
            node.stop()

    def wipe(self, victims, rest):
        for node in victims:
            node.wipe()

    def freeze(self, victims, rest):
        self.frozen = victims
        for node in victims:
            os.kill(node.pid, signal.SIGSTOP)

    def partition(self, victims, rest):
        self.one_way(victims, rest)
        self.one_way(rest, victims)

    def one_way(self, sources, targets):
        for source in sources:
            for target in targets:
                self.network.cut(source.name, target.name)

    def other_way(self, victims, rest):
        self.one_way(rest, victims)

    def cut_one_link(self, victims, rest):
        self.partition(victims[:1], rest[:1])

    def cut_from_etcd(self, victims, rest):
        for node in victims:
            self.network.cut_from_etcd(node.name, self.cluster.etcd.ports)

    def isolate(self, victims, rest):
        self.partition(victims, rest)
        self.cut_from_etcd(victims, rest)

    def isolate_and_wipe(self, victims, rest):
        """What only the victims have is then gone."""
        self.partition(victims, rest)
        time.sleep(0.5)
        self.wipe(victims, rest)

    def kill_all(self, victims, rest):
        for node in victims + rest:
            os.kill(node.pid, signal.SIGSTOP)
        self.kill(victims + rest, [])

    def kill_all_and_etcd(self, victims, rest):
        self.cluster.etcd.kill()
        self.kill_all(victims, rest)

    def kill_with_etcd_member(self, victims, rest):
        self.cluster.etcd.kill(self.dice.randrange(len(self.cluster.etcd.ports)))
        self.kill(victims, rest)

    def heal(self):
        self.network.heal()
        for node in self.frozen:
            os.kill(node.pid, signal.SIGCONT)
        self.frozen = []
        self.cluster.etcd.start()
        self.cluster.start()


FAULTS = ["isolate_and_wipe", "freeze", "kill_all", "one_way", "cut_from_etcd", "kill", "stop",
          "wipe", "partition", "other_way", "cut_one_link", "isolate", "kill_all_and_etcd",
          "kill_with_etcd_member"]


def run_rounds(arguments, cluster, network):
    dice = random.Random(arguments.seed)
    nemesis = Nemesis(cluster, network, dice)
    traffic = Traffic([node.url for node in cluster.start().nodes])
    traffic.start()
    struck = Counter()
    for number in range(arguments.rounds):
        before = traffic.confirmed()
        wait_until(lambda: traffic.confirmed() > before + 50, "confirms")
        nodes = cluster.roles()
        # Each kind strikes the leader first.
        is_first = number < len(FAULTS)
        if not is_first and dice.random() < 0.3:
            dice.shuffle(nodes)
        fault = FAULTS[number] if is_first else dice.choice(FAULTS)
        count = dice.randint(1, cluster.size // 2)
        getattr(nemesis, fault)(nodes[:count], nodes[count:])
        struck[fault] += 1
        # Some end before any time-out, some in the midst of a failover, and some after it.
        time.sleep(dice.uniform(0, 5.5))
        nemesis.heal()

    traffic.stop_publishing()
    wait_until(lambda: all(queue["messages"] == 0 for queue in cluster.roles()[0].api("queues")
                           if queue["type"] != "stream"), "the queues to drain")
    history = traffic.finish()
    return {"faults": faults_in(history), "confirmed": traffic.confirmed(), "struck": struck,
            "epochs": cluster.roles()[0].view()["epoch"]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "leveret", "etcd", "directory":
        parser.add_argument(name, type=Path)
    for name in "size", "threads", "rounds", "seed":
        parser.add_argument(name, type=int)
    arguments = parser.parse_args()
    network = Network("abcde"[:arguments.size])
    etcd = Etcd(arguments.etcd, arguments.directory, 3, HUB)
    etcd.start()
    cluster = Cluster(arguments.leveret, arguments.directory, etcd, arguments.size,
                      arguments.threads, allow_remote_guest=True)
    for name, address in network.addresses.items():
        cluster.nodes.append(cluster.make_node(name, address))
        cluster.nodes[-1].launcher = network.launcher(name)
    print(json.dumps(run_rounds(arguments, cluster, network)))
    cluster.finish()
    etcd.erase()


if __name__ == "__main__":
    main()
