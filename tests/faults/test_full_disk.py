"""A real file system of 96 MiB, mounted where only a process of the test's own can see it."""

import errno
import os
import signal
import subprocess
import threading
from pathlib import Path

import pytest
from pika import spec

from support import wire
from support.backlog import MIB, Backlog
from support.raw import CAPABILITIES, RawClient
from support.waiting import wait_until

SIZE = 96 * MIB
MOUNTS = {
    "tmpfs": ["--map-root-user", "sh", "-c",
              f"mount -t tmpfs -o size={SIZE} none disk && echo mounted && exec cat"],
    "ext4": ["sh", "-c", f"truncate -s {SIZE} image && mkfs.ext4 -q -m 0 -b 4096 image && "
             "mount -o loop image disk && rm image && echo mounted && exec cat"],
}


@pytest.fixture(params=MOUNTS)
def disk(request, tmp_path):
    (tmp_path / "disk").mkdir()
    with subprocess.Popen(["unshare", "--mount", *MOUNTS[request.param]], cwd=tmp_path,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if holder.stdout.readline() != b"mounted\n":
            pytest.skip(f"cannot mount {request.param} here")
        yield Path(f"/proc/{holder.pid}/root{tmp_path}/disk")


@pytest.fixture
def broker(disk, start_broker, one_thread_count):
    broker = start_broker("--data-dir", disk / "data")
    yield broker
    broker.finish()


@pytest.fixture
def publisher(broker, clients):
    def connect():
        client = RawClient(broker.url)
        clients.callback(client.drop)
        return client.open(capabilities={**CAPABILITIES, "connection.blocked": True})

    return connect


def fill_up(disk):
    """Writes as another program would, until not a byte more fits."""
    with open(disk / "other", "ab", buffering=0) as other:
        for size in MIB, 4096:
            try:
                while other.write(bytes(size)):
                    pass
            except OSError as failure:
                assert failure.errno == errno.ENOSPC


def expect_blocked(client):
    while (method := client.read_method()).NAME != "Connection.Blocked" or (
            method.reason != "low on disk"):
        assert method.NAME.startswith("Connection.") and "locked" in method.NAME, method


def drain(client, backlog, numbers):
    """Consumes and acknowledges; returns once the acknowledgements are on disk."""
    client.call(spec.Basic.Qos(prefetch_count=100))
    client.consume(backlog.queue)
    for number in numbers:
        client.send(spec.Basic.Ack(backlog.read(client, number).delivery_tag))
    client.close()


def is_well(broker):
    return broker.http("/api/health/checks/alarms").status == 200


@pytest.mark.parametrize("persistent", [True, False], ids=["persistent", "transient"])
def test_more_than_the_disk_holds_goes_through(broker, disk, publisher, open_raw, persistent):
    backlog = Backlog("jobs", SIZE * 5 // 4 // 20_000, 20_000, lambda _: persistent)
    client = publisher()
    client.call(spec.Queue.Declare(queue="jobs", durable=True))

    def publish_all():
        for number in range(backlog.count):
            client.publish("jobs", *backlog.message(number))

    sender = threading.Thread(target=publish_all)
    sender.start()
    expect_blocked(client)
    assert os.statvfs(disk).f_bavail > 0
    drain(open_raw(broker), backlog, range(backlog.count))
    sender.join()
    assert "store has failed" not in broker.log
    wait_until(lambda: is_well(broker), "the alarm to end")


@pytest.mark.parametrize("restart", ["no restart", "clean restart", "kill -9"])
def test_another_program_fills_the_disk(broker, disk, publisher, open_raw, restart):
    backlog = Backlog("jobs", 1500, 20_000)
    backlog.fill(open_raw(broker))
    if restart == "no restart":
        # Or a pause of ours would look as if we had finished, and we would get the ballast's room.
        os.kill(broker.pid, signal.SIGSTOP)
        fill_up(disk)
        os.kill(broker.pid, signal.SIGCONT)
    else:
        broker.kill() if restart == "kill -9" else broker.stop()
        fill_up(disk)
        broker.start()
    wait_until(lambda: "publishers are blocked" in broker.log, "the alarm")
    wait_until(lambda: not (disk / "data/ballast").exists(), "the ballast to go")
    # A flush that was under way has failed, which the next write finds out.
    wait_until(lambda: declares_later(publisher), "the broker to write")

    blocked = publisher()
    blocked.publish("later", b"held back", wire.PERSISTENT)
    expect_blocked(blocked)
    drain(open_raw(broker), backlog, range(backlog.count))

    # The space of the drained messages is enough.
    blocked.expect(spec.Connection.Unblocked, 0)
    blocked.close()
    broker.restart(crash=True)
    assert open_raw(broker).message_count("jobs") == 0
    assert open_raw(broker).get("later").body == b"held back"


def declares_later(connect):
    try:
        client = connect()
        client.send(spec.Queue.Declare(queue="later", durable=True))
        return isinstance(client.read_method(), spec.Queue.DeclareOk)
    except ConnectionError:
        return False


def test_a_disk_with_no_room_at_all_is_waited_out(broker, disk, open_raw):
    backlog = Backlog("jobs", 100, 20_000)
    backlog.fill(open_raw(broker))
    broker.stop()
    (disk / "data/ballast").unlink()
    fill_up(disk)

    starter = threading.Thread(target=broker.start)
    starter.start()
    wait_until(lambda: broker.is_running and "No space left" in broker.log, "the failure")
    (disk / "other").unlink()
    starter.join()
    backlog.expect_exactly(open_raw(broker), range(100))


def test_a_body_that_the_disk_has_no_room_for_holds_up_only_its_sender(broker, publisher, open_raw):
    client = publisher()
    client.send_bytes(wire.method_frame(1, spec.Basic.Publish(routing_key="jobs")),
                      wire.header_frame(1, SIZE, wire.PERSISTENT))
    expect_blocked(client)
    Backlog("jobs", 10, 100_000).fill(open_raw(broker))
    assert is_well(broker)
