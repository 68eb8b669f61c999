"""A broker that must stay under its memory limit, and serve a bystander, whatever others do."""

import resource

import pytest
from pika import spec

from faults.overload.crowd import LIMIT
from support import wire
from support.backlog import MIB
from support.memory import MemoryWatch


@pytest.fixture(scope="session", autouse=True)
def many_sockets():
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


@pytest.fixture
def broker(start_broker, sanitized):
    broker = start_broker("--memory-limit", LIMIT)
    watch = MemoryWatch(broker)
    yield broker
    peak = watch.peak()
    print(f"the broker's memory peaked at {peak / MIB:.1f} MiB")
    assert sanitized or peak < LIMIT


@pytest.fixture
def scale(sanitized):
    """scale(count) is that many, or fewer where memory is not measured."""
    return lambda count: max(count // 8, 1) if sanitized else count


@pytest.fixture
def serves_bystander(broker, open_raw):
    """serves_bystander(size) takes a persistent message through a queue of its own."""
    client = open_raw(broker)
    client.call(spec.Queue.Declare(queue="bystander", durable=True))

    def check(size=100):
        client.publish_confirmed("bystander", [(b"b" * size, wire.PERSISTENT)])
        assert client.get("bystander").body == b"b" * size

    return check
