"""Joining, catching up, leaving, and being refused."""

import os
import shutil
import signal

import pytest

from cluster.tools import await_refusal, cause_of_exit, put, run, take_all
from support.broker import Broker
from support.waiting import wait_until


def as_single_node(node):
    return Broker(node.binary, node.directory, 1)


def hand_over_to(cluster, node):
    while (roles := cluster.roles())[0] is not node:
        other = next(each for each in roles[1:] if each is not node)
        other.stop()
        cluster.await_in_sync(roles[0], node)
        roles[0].stop()
        other.start()
        cluster.await_in_sync(node, other)
        cluster.start()


@pytest.mark.limit("A follower's time to sync a commit")
def test_a_follower_that_stalls_is_dropped_and_rejoins_from_the_log(cluster):
    leader, other, slow = cluster.roles()
    os.kill(slow.pid, signal.SIGSTOP)
    try:
        put(leader, range(100))
        [member] = [each for each in leader.view()["members"] if each["name"] == slow.name]
    finally:
        os.kill(slow.pid, signal.SIGCONT)
    assert not member["in_sync"] and member["lag_entries"] > 0 and member["lag_seconds"] > 0
    hand_over_to(cluster, slow)
    assert leader.directory.joinpath("start-1.log").read_text().count("gets a checkpoint") == 2
    assert take_all(slow) == list(range(100))


def test_a_wiped_node_catches_up_while_traffic_flows(cluster):
    leader, other, wiped = cluster.roles()
    put(leader, range(3000), size=10_000)
    wiped.wipe()
    cluster.await_in_sync(leader, other)
    wiped.start()
    count = 3000
    while wiped.name not in leader.view()["in_sync"]:
        put(other, range(count, count := count + 20))
    hand_over_to(cluster, wiped)
    assert take_all(wiped) == list(range(count))


@pytest.mark.limit("Members")
def test_a_dead_node_is_replaced_by_one_of_another_name(cluster):
    leader, other, dead = cluster.roles()
    put(leader, [1])
    assert "has its 3 members, and all are running" in cause_of_exit(cluster.make_node("extra"))
    dead.kill()
    cluster.nodes = [leader, other, cluster.make_node("new")]
    members = cluster.start().nodes[2].view()["members"]
    assert {each["name"] for each in members} == {leader.name, other.name, "new"}


def test_a_single_node_becomes_the_first_member_and_a_member_a_single_node(make_cluster):
    cluster = make_cluster()
    first = cluster.make_node("a")
    single = as_single_node(first)
    single.start()
    put(single, [1, 2])
    single.kill()
    cluster.nodes.append(first)
    leader, follower, _ = cluster.start().roles()
    put(follower, [3])
    follower.kill()

    alone = as_single_node(follower)
    assert "member of the cluster 'leveret'" in alone.refusal_to_start(1)
    assert "member of the cluster" in run(follower, "reset-password", "guest", input="x").stderr
    assert run(follower, "check").returncode == 0
    assert run(follower, "detach").returncode == 0
    assert "holds a single node's data" in cause_of_exit(follower)
    alone.start()
    try:
        assert take_all(alone) == [1, 2, 3]
    finally:
        alone.stop()


def test_a_new_cluster_starts_with_a_majority(make_cluster):
    cluster = make_cluster()
    first, second = cluster.make_node("a"), cluster.make_node("b")
    first.start()
    await_refusal(first, "1 of its 3 members are here")
    second.start()
    cluster.await_in_sync(first, second)


def test_a_node_that_does_not_fit_is_refused_and_keeps_its_data(cluster, make_cluster, tmp_path):
    leader, other, node = cluster.roles()
    put(leader, [1])
    node.stop()
    (tmp_path / "secret").write_text("some other secret")
    stranger = make_cluster().start()
    for key, value, cause in [
            ("cluster-secret-file", tmp_path / "secret", "is not the cluster's"),
            ("cluster-size", 5, "--cluster-size is 5, but the cluster's size is 3"),
            ("cluster-name", "other", "belongs to the cluster 'leveret'"),
            ("cluster-etcd", stranger.etcd.urls, "belongs to another cluster of the same name"),
            ("node-name", other.name, f"a running member has the name '{other.name}' already")]:
        settings, node.settings = node.settings, {**node.settings, key: value}
        assert cause in cause_of_exit(node)
        node.settings = settings
    cluster.start()
    assert leader.log.count("gets a checkpoint") == 2


def test_a_copy_of_a_member_is_refused(cluster):
    *_, original = cluster.roles()
    original.stop()
    copy = cluster.make_node("copy")
    shutil.copytree(original.data_dir, copy.data_dir)
    cluster.start()
    assert f"a copy of that of the running node '{original.name}'" in cause_of_exit(copy)


def test_without_etcd_a_copy_cannot_answer_for_a_member(cluster):
    leader, _, original = cluster.roles()
    original.stop()
    copy = cluster.make_node("copy")
    shutil.copytree(original.data_dir, copy.data_dir)
    cluster.start()
    cluster.etcd.kill()
    assert f"that of the node '{original.name}', or a copy" in cause_of_exit(copy)
    put(leader, [1])


def test_a_member_is_known_by_the_address_that_it_advertises(cluster):
    leader, _, node = cluster.roles()
    node.stop()
    node.settings["cluster-advertise"] = "localhost"
    cluster.start()
    wait_until(lambda: "localhost" in str(leader.view()["members"]), "the new address")


def test_a_member_may_move(cluster):
    leader, other, old = cluster.roles()
    old.stop()
    moved = cluster.make_node("moved")
    shutil.move(old.data_dir, moved.data_dir)
    cluster.nodes = [leader, other, moved]
    cluster.start()
    assert leader.log.count("gets a checkpoint") == 2


def test_a_member_that_has_lost_its_store_is_not_elected(cluster):
    leader, other, bare = cluster.roles()
    put(leader, [1])
    for node in cluster.nodes:
        os.kill(node.pid, signal.SIGSTOP)
    for node in cluster.nodes:
        node.kill()
    shutil.rmtree(bare.data_dir / "store")
    assert "store is gone" in cause_of_exit(bare)
    bare.wipe()
    assert take_all(cluster.start().nodes[0]) == [1]


def test_a_member_without_its_identity_is_not_served_without_its_log(cluster):
    leader, *_ = cluster.roles()
    put(leader, [1, 2])
    leader.kill()
    (leader.data_dir / "MEMBER").unlink()
    alone = as_single_node(leader)
    assert "`leveret detach` saves them" in alone.refusal_to_start(1)
    assert run(leader, "detach").returncode == 0
    alone.start()
    try:
        assert take_all(alone) == [1, 2]
    finally:
        alone.stop()


def test_a_member_that_has_lost_its_manifest_keeps_its_tables(cluster):
    leader, _, node = cluster.roles()
    put(leader, [1])
    node.stop()
    tables = sorted(node.data_dir.glob("store/*.sst"))
    (node.data_dir / "store/CURRENT").unlink()
    assert "CURRENT is missing" in cause_of_exit(node)
    assert tables and sorted(node.data_dir.glob("store/*.sst")) == tables


def test_a_wrong_secret_does_not_keep_a_majority_from_starting(make_cluster, tmp_path):
    (tmp_path / "secret").write_text("some other secret")
    cluster = make_cluster()
    wrong = cluster.make_node("wrong", cluster_secret_file=tmp_path / "secret")
    process = wrong.launch()
    wait_until(lambda: "the cluster is new" in wrong.log, "the node to be known")
    cluster.nodes = [cluster.make_node(name) for name in "ab"]
    for node in cluster.nodes:
        node.start()
    cluster.await_in_sync(*cluster.nodes)
    wait_until(lambda: process.poll() is not None, "the node to give up")
    wrong.end()
    assert "is not the cluster's" in wrong.log


def test_a_log_that_has_lost_its_end_is_refused(cluster):
    leader, _, node = cluster.roles()
    put(leader, range(10))
    node.kill()
    segment = max((node.data_dir / "store").glob("commits-*"))
    os.truncate(segment, segment.stat().st_size // 2)
    assert "was synced" in run(node, "check").stdout
    assert "the leader fills it again" in run(node, "check", "--repair").stderr
    assert "the data directory is damaged" in cause_of_exit(node)


@pytest.mark.usefixtures("one_thread_count")
@pytest.mark.parametrize("flags, cause", [
    ("--cluster-size 3", "--cluster-size needs --cluster-etcd"),
    ("--cluster-etcd http://127.0.0.1:1", "needs --cluster-secret-file"),
    ("--cluster-etcd 127.0.0.1:1", "URLs like http://HOST:2379"),
    ("--cluster-etcd http://ann:hunter2@127.0.0.1:1", "no path or login, got '...'"),
    ("--cluster-secret-file /dev/null", "8 bytes or more"),
    ("{} --cluster-size 4", "3"), ("{} --node-name a/b", "letters, digits"),
    ("{} --bind 0.0.0.0", "needs --cluster-advertise"), ("{} --cluster-tls", "needs --tls-cert"),
    ("{} --cluster-advertise host:1", "without a port"),
    ("{} --cluster-etcd-ca file", "an https URL")])
def test_a_wrong_flag_is_named(make_broker, tmp_path, flags, cause):
    (tmp_path / "secret").write_text("long enough")
    usual = f"--cluster-etcd http://127.0.0.1:1 --cluster-secret-file {tmp_path}/secret"
    assert cause in make_broker(*flags.format(usual).split()).refusal_to_start(2)
