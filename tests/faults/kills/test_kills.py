"""kill -9 under mixed load, again and again, on one data directory.

LEVERET_TEST_KILLS is the number of kills under load. LEVERET_TEST_FIRST_SEED chooses their moments
and the clients' actions, but not how threads interleave; so a failure leaves its history in a file.
"""

import os
import random
import time
from collections import Counter

import pytest

from faults.kills.workload import Workload
from support.backlog import MIB
from support.broker import READY_LINE

KILLS = int(os.environ.get("LEVERET_TEST_KILLS", 6))
SEED = int(os.environ.get("LEVERET_TEST_FIRST_SEED", 1))
# An audit drains the queues, so between audits damage has time to pile up.
KILLS_PER_AUDIT = 20
MEMORY_LIMIT = 32 * MIB


class Killer:
    def __init__(self, broker, workload):
        self.broker = broker
        self.workload = workload
        self.kills = Counter()
        self._rng = random.Random(SEED)
        self._start_seconds = 0.03

    def start(self, interruptions):
        for _ in range(interruptions):
            self.broker.launch()
            time.sleep(self._rng.uniform(0, self._start_seconds))
            self.broker.kill()
            self.kills["idle" if READY_LINE.search(self.broker.log) else "starting"] += 1
        began = time.monotonic()
        self.broker.start()
        self._start_seconds = time.monotonic() - began

    def kill_under_load(self):
        # A moment is a number of events, so that a slow machine gets as far as a fast one.
        moment = len(self.workload.history) + self._rng.randrange(
            self._rng.choice([500, 8000, 16000]))
        is_first = not self.kills["under load"]
        self.workload.run_until(
            self.broker,
            lambda: len(self.workload.history) >= moment and (
                not is_first or self.workload.has_done_everything()),
            self.broker.kill)
        self.kills["under load"] += 1
        self.start(interruptions=self._rng.choice([0, 0, 1, 2]))


@pytest.mark.timeout(900 + 30 * KILLS)
def test_every_promise_holds_however_often_the_broker_is_killed(make_broker, sanitized):
    broker = make_broker("--memory-limit", MEMORY_LIMIT)
    # Half of the limit is still more than messages may take of it.
    workload = Workload(SEED, MEMORY_LIMIT // 2 if sanitized else MEMORY_LIMIT * 5 // 4)
    killer = Killer(broker, workload)
    killer.start(interruptions=2)
    for done in range(0, KILLS, KILLS_PER_AUDIT):
        workload.prepare(broker)
        for _ in range(min(KILLS_PER_AUDIT, KILLS - done)):
            killer.kill_under_load()
        if found := workload.audit(broker):
            record = broker.directory / "history.txt"
            record.write_text("\n".join(map(repr, workload.history)))
            pytest.fail("\n".join([f"seed {SEED}, {len(found)} violations in {record}:",
                                   *map(repr, found[:20])]))
    print(f"seed {SEED}; kills {dict(killer.kills)}; events {dict(sorted(workload.tally.items()))}")
