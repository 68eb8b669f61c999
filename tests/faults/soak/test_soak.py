"""Endless churn leaves memory, disk and file descriptors flat.

LEVERET_TEST_SOAK_SECONDS makes the run that long, at a gentle pace.
"""

import os
import statistics
import time

import pytest
from pika import spec

from faults.soak.churn import KIB, Churn
from support import wire
from support.api import Api
from support.backlog import MIB, numbered_body

SECONDS = float(os.environ.get("LEVERET_TEST_SOAK_SECONDS", 0))
SEED = int(os.environ.get("LEVERET_TEST_FIRST_SEED", 1))
# A quarter of these spans three of the store's flushes.
FEWEST_ROUNDS = 180
ROUNDS_PER_SECOND = 15
# However long the run is, so a longer one finds a slower leak.
ALLOWED_GROWTH = {"memory": 6 * MIB, "disk": 4 * MIB, "files": 4}


class Gauges:
    def __init__(self, broker, with_memory):
        self._readers = {"disk": broker.disk_usage, "files": broker.open_files}
        if with_memory:
            self._readers["memory"] = broker.anonymous_memory
        self.samples = {name: [] for name in self._readers}

    def sample(self):
        for name, read in self._readers.items():
            self.samples[name].append(read())

    def levels(self):
        """The median of each quarter of the run, which evens out RocksDB's sawtooth."""
        return {name: [statistics.median_low(
            samples[len(samples) * quarter // 4:len(samples) * (quarter + 1) // 4])
            for quarter in range(4)] for name, samples in self.samples.items()}

    def growing(self):
        """Buffers and caches fill in the first quarter, so the last is compared with the second."""
        return {name for name, levels in self.levels().items()
                if levels[3] - levels[1] > ALLOWED_GROWTH[name]}


@pytest.fixture
def broker(start_broker):
    """Small buffers make the sawtooth short and low."""
    return start_broker("--memory-limit", "32MiB")


@pytest.mark.timeout(900 + SECONDS)
def test_churn_leaves_memory_disk_and_files_flat(broker, open_raw, sanitized):
    churn, gauges = Churn(broker, open_raw(broker), SEED), Gauges(broker, not sanitized)
    objects, began = broker.api("overview")["object_totals"], time.monotonic()
    while churn.rounds < FEWEST_ROUNDS or time.monotonic() < began + SECONDS:
        churn.run_round()
        gauges.sample()
        if SECONDS:
            time.sleep(max(0, began + churn.rounds / ROUNDS_PER_SECOND - time.monotonic()))
    peaks = {name: max(samples) for name, samples in gauges.samples.items()}
    print(f"seed {SEED}; {churn.rounds} rounds; {churn.messages} messages; "
          f"medians by quarter {gauges.levels()}; peaks {peaks}")
    assert gauges.growing() == set()
    Api(broker.http_url).wait_for("overview", {"object_totals": objects})


def test_a_client_that_hoards_is_noticed_by_every_gauge(start_broker, open_raw, sanitized):
    # With room to spare, or the broker would block the client.
    broker = start_broker("--memory-limit", "256MiB")
    gauges = Gauges(broker, not sanitized)
    open_raw(broker).call(spec.Queue.Declare(queue="hoard", durable=True))
    for _ in range(24):
        client = open_raw(broker)
        client.publish_confirmed("hoard", [(numbered_body(0, 100 * KIB), wire.PERSISTENT)] * 10)
        for _ in range(15):
            client.call(spec.Queue.Declare(arguments={"padding": "x" * 100 * KIB}))
        gauges.sample()
    assert gauges.growing() == set(gauges.samples)


def test_binding_and_unbinding_for_ever_takes_no_disk_and_no_files(broker, open_raw):
    # Large arguments do in a few hundred bindings what small ones would in millions.
    client, gauges = open_raw(broker), Gauges(broker, with_memory=False)
    client.call(spec.Queue.Declare(queue="jobs", durable=True))
    for number in range(400):
        binding = 0, "jobs", "amq.topic", f"key.{number}"
        arguments = {"padding": numbered_body(number, 25 * KIB).hex()}
        client.send(spec.Queue.Bind(*binding, nowait=True, arguments=arguments))
        client.call(spec.Queue.Unbind(*binding, arguments=arguments))
        gauges.sample()
    assert gauges.growing() == set(), gauges.levels()
