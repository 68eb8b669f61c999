"""A member whose disk is low, full or stalled."""

from pathlib import Path

import pytest
from pika import spec

from cluster.tools import client_of, put, take_all
from support import wire
from support.backlog import MIB
from support.disk import fill_up, small_disk
from support.raw import CAPABILITIES, RawClient
from support.waiting import wait_until

STALLED_DISK = Path(__file__).parents[2] / "build/tests/faults/libstalled_disk.so"


@pytest.fixture
def cramped(make_cluster, tmp_path):
    """A cluster, one of whose followers has a small disk, that follower, and the disk."""
    with small_disk("tmpfs", tmp_path, 256 * MIB) as disk:
        cluster = make_cluster(disk_free_limit="160MiB")
        follower = cluster.make_node("c", data_dir=disk / "data")
        cluster.nodes = [cluster.make_node(name) for name in "ab"]
        for node in cluster.nodes:
            node.start()
        cluster.await_in_sync(*cluster.nodes)
        cluster.nodes.append(follower)
        yield cluster.start(), follower, disk
        follower.end()


def test_a_follower_s_low_disk_blocks_publishers(cramped):
    cluster, _, disk = cramped
    leader = cluster.roles()[0]
    put(leader, [1])
    (disk / "other").write_bytes(bytes(100 * MIB))
    wait_until(lambda: "publishers are blocked" in leader.log, "the alarm")
    client = RawClient(leader.url).open(capabilities={**CAPABILITIES, "connection.blocked": True})
    client.publish("q", b"2", wire.PERSISTENT)
    assert client.expect(spec.Connection.Blocked, 0).reason == "low on disk"
    (disk / "other").unlink()
    client.expect(spec.Connection.Unblocked, 0)
    client.close()
    assert take_all(leader) == [1, 2]


def test_a_follower_s_full_disk_loses_nothing(cramped):
    cluster, follower, disk = cramped
    leader = cluster.roles()[0]
    put(leader, range(100), size=10_000)
    fill_up(disk)
    assert take_all(leader) == list(range(100))
    (disk / "other").unlink()
    put(cluster.roles()[0], [100])
    leader.kill()
    assert take_all(cluster.await_in_sync(*set(cluster.nodes) - {leader})) == [100]


@pytest.fixture
def stalling(make_cluster, sanitized):
    """A cluster in which a node's syncs do not return while its directory has a file `stall`."""
    if sanitized:
        pytest.skip("a sanitizer must be the first library")
    assert STALLED_DISK.is_file(), f"{STALLED_DISK} is not built"
    cluster = make_cluster()
    cluster.nodes = [cluster.make_node(name) for name in "abc"]
    for node in cluster.nodes:
        node.env = {"LD_PRELOAD": str(STALLED_DISK), "STALLED_WHILE": "stall"}
    yield cluster.start()
    for node in cluster.nodes:
        (node.directory / "stall").unlink(missing_ok=True)


def test_a_leader_whose_disk_stalls_gives_way(stalling):
    old, *others = stalling.roles()
    put(old, [1])
    with client_of(others[0]) as client:
        client.call(spec.Confirm.Select())
        (old.directory / "stall").touch()
        client.publish("nowhere", b"")
        client.expect(spec.Basic.Ack)
        client.send(spec.Queue.Declare(queue="other", durable=True))
        client.expect_connection_close(320)
    put(stalling.await_in_sync(*others), [2])
    assert "the leader's disk has stalled" in old.log
    (old.directory / "stall").unlink()
    stalling.roles()
    assert take_all(old) == [1, 2]


def test_a_follower_whose_disk_stalls_is_dropped(stalling):
    leader, other, slow = stalling.roles()
    (slow.directory / "stall").touch()
    put(leader, [1])
    assert leader.view()["in_sync"] == sorted([leader.name, other.name])
    (slow.directory / "stall").unlink()
    stalling.roles()
