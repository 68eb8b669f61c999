"""Brokers under a cap on memory and CPU time, beside a client that must come to no harm."""

import os
import resource
from pathlib import Path

import pytest

from operations.conftest import authority, dial  # noqa: F401
from support.api import Api
from support.sockets import proxy_v1

SANITIZER_SLOWDOWN = 15


def cpu_seconds_of(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_mib_of(pid):
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) // 1024


@pytest.fixture
def unsanitized(sanitized):
    if sanitized:
        pytest.skip("too slow under a sanitizer")


@pytest.fixture
def start_capped(start_broker, dial, sanitized, one_thread_count):  # noqa: F811
    """start_capped(*flags, mib=, cpu_seconds=) is a broker that may use no more than that."""
    started = []

    def start(*flags, mib=64, cpu_seconds=5):
        broker = start_broker(*flags)
        cpu_seconds *= SANITIZER_SLOWDOWN if sanitized else 1
        # The kernel ends a broker that runs away.
        resource.prlimit(broker.pid, resource.RLIMIT_CPU, (cpu_seconds + 1, cpu_seconds + 1))
        bystander = dial(broker.url, proxy_v1("127.0.0.1") if "--amqp-proxy-from" in flags else b"")
        started.append((broker, bystander.open(), mib, cpu_seconds))
        return broker

    yield start
    for broker, bystander, mib, cpu_seconds in started:
        assert cpu_seconds_of(broker.pid) < cpu_seconds
        print(f"the broker used {cpu_seconds_of(broker.pid)} s and {peak_mib_of(broker.pid)} MiB")
        assert sanitized or peak_mib_of(broker.pid) < mib
        bystander.round_trip()
        assert broker.api("whoami")["name"] == "guest"


@pytest.fixture
def broker(start_capped):
    return start_capped()


@pytest.fixture
def api(broker):
    return Api(broker.http_url)
