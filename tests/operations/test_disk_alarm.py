"""Too little free disk blocks publishers, and nobody else."""

import fcntl
import os
import shutil
import tempfile

import pytest
from pika import spec

from support import wire
from support.backlog import MIB, Backlog
from support.raw import CAPABILITIES
from support.waiting import wait_until

TAKES_BLOCKED = {**CAPABILITIES, "connection.blocked": True}


def blocked_publisher(client):
    """The broker takes the publish that shows it a publisher, and then stops reading."""
    client.open(capabilities=TAKES_BLOCKED).publish("nowhere", b"")
    assert client.expect(spec.Connection.Blocked, 0).reason == "low on disk"
    client.publish("jobs", b"held back")
    return client


def test_consumers_and_operators_carry_on(broker, open_raw, dial):
    backlog = Backlog("jobs", 20)
    backlog.fill(open_raw(broker))
    broker.flags = ["--disk-free-limit", "1000TiB"]
    broker.restart()
    blocked_publisher(dial(broker.url))
    backlog.expect_exactly(open_raw(broker), range(20))
    open_raw(broker).call(spec.Queue.Delete(queue="jobs"))
    assert "publishers are blocked" in broker.log
    assert broker.api("nodes")[0]["disk_free_alarm"]
    for check in "health/checks/alarms", "health/checks/ready-to-serve-clients":
        assert broker.http(f"/api/{check}").status == 503


@pytest.fixture
def one_at_a_time():
    """Or one run's ballast would raise or clear another's alarm."""
    with open(__file__) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@pytest.mark.usefixtures("one_at_a_time")
@pytest.mark.limit("Free disk space")
def test_publishing_goes_on_when_there_is_room_again(start_broker, open_raw, dial, tmp_path):
    # Others use this disk too, hence the wide margin.
    margin, free = 1024 * MIB, shutil.disk_usage(tmp_path).free
    if free < 8 * margin:
        pytest.skip("needs 8 GiB of free disk")
    broker = start_broker("--disk-free-limit", free - margin)
    open_raw(broker).call(spec.Queue.Declare(queue="jobs"))
    with tempfile.TemporaryFile(dir=tmp_path) as ballast:
        os.posix_fallocate(ballast.fileno(), 0, 2 * margin)
        wait_until(lambda: "publishers are blocked" in broker.log, "the alarm")
        publisher = blocked_publisher(dial(broker.url))
    publisher.expect(spec.Connection.Unblocked, 0)
    assert publisher.get("jobs").body == b"held back"
    assert broker.api("health/checks/alarms") == {"status": "ok"}


def test_a_worker_can_extend_and_acknowledge(broker, open_raw):
    Backlog("jobs", 1).fill(open_raw(broker))
    broker.flags = ["--disk-free-limit", "1000TiB"]
    broker.restart()
    worker = open_raw(broker)
    tag = worker.get("jobs", no_ack=False).method.delivery_tag
    headers = wire.entries({"x-delivery-tag": wire.field("l", tag)})
    worker.publish("amq.leveret.extend", b"", wire.headers_property(headers), mandatory=True)
    worker.send(spec.Basic.Ack(tag))
    worker.close()
    assert open_raw(broker).message_count("jobs") == 0
