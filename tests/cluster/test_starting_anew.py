"""The manual's steps for a cluster that must be set up again from what it had."""

import base64
import shutil

from cluster.tools import await_refusal, cause_of_exit, put, run, take_all
from support.api import Api


def key(name):
    return base64.b64encode(b"/leveret/leveret" + name).decode()


CHARTER = {"key": key(b"/charter")}


def stop_and_delete_keys(cluster):
    cluster.stop()
    cluster.etcd.call("kv/deleterange", {"key": key(b"/"), "range_end": key(b"0")})


def start_anew_from(cluster, first):
    for node in cluster.nodes:
        if node is not first:
            node.wipe()
    first.start()
    assert cluster.start().roles()[0] is first


def test_the_secret_and_the_size_may_change(cluster):
    put(cluster.nodes[0], [1])
    stop_and_delete_keys(cluster)
    cluster.settings["cluster-secret-file"].write_text("a new secret")
    cluster.size = cluster.settings["cluster-size"] = 5
    for node in cluster.nodes:
        node.settings["cluster-size"] = 5
    assert take_all(cluster.start().nodes[4]) == [1]


def test_a_backup_becomes_a_new_cluster(cluster, tmp_path):
    _, follower, _ = cluster.roles()
    put(follower, [1, 2])
    shutil.copytree(Api(follower.http_url).request("POST", "backups", {}).json()["path"],
                    tmp_path / "safe")
    put(follower, [3])
    stop_and_delete_keys(cluster)
    follower.wipe()
    shutil.copytree(tmp_path / "safe", follower.data_dir)
    start_anew_from(cluster, follower)
    follower.kill()
    assert take_all(cluster.await_in_sync(*set(cluster.nodes) - {follower})) == [1, 2]


def test_a_lost_password_is_set_on_a_detached_member(cluster):
    leader, follower, _ = cluster.roles()
    put(leader, [1])
    stop_and_delete_keys(cluster)
    assert run(leader, "detach").returncode == 0
    assert run(leader, "reset-password", "--administrator", "ann", input="secret").returncode == 0
    start_anew_from(cluster, leader)
    assert Api(follower.http_url, ("ann", "secret")).get("whoami")["name"] == "ann"
    assert take_all(follower) == [1]


def test_a_restored_etcd_elects_no_stale_member(cluster):
    old_charter = cluster.etcd.call("kv/range", CHARTER)["kvs"][0]["value"]
    stale, *others = cluster.roles()
    put(stale, [1])
    stale.stop()
    put(cluster.await_in_sync(*others), [2])
    cluster.stop()
    cluster.etcd.call("kv/put", {**CHARTER, "value": old_charter})
    for node in *others, stale:
        node.start()
        await_refusal(node, "older than its members, as after a restore")
    stop_and_delete_keys(cluster)
    assert take_all(cluster.start().nodes[0]) == [1, 2]


def test_a_member_with_commits_that_the_leader_lacks_is_refused_and_keeps_them(cluster, tmp_path):
    put(cluster.nodes[0], [1])
    cluster.stop()
    ahead, *restored = cluster.nodes
    for node in cluster.nodes:
        shutil.copytree(node.data_dir, tmp_path / node.name)
    cluster.start()
    for number in range(2, 30):
        put(ahead, [number])
    cluster.stop()
    shutil.move(ahead.data_dir, tmp_path / "ahead")
    for node in restored:
        node.wipe()
        shutil.copytree(tmp_path / node.name, node.data_dir)
    shutil.copytree(tmp_path / ahead.name, ahead.data_dir)
    stop_and_delete_keys(cluster)
    cluster.start()
    # Past the epoch that the other has seen, or it would depose this leader.
    for _ in range(4):
        cluster.roles()[0].stop()
        cluster.start()
    ahead.wipe()
    cluster.await_in_sync(*restored)
    shutil.move(tmp_path / "ahead", ahead.data_dir)
    assert "has commits that the leader lacks" in cause_of_exit(ahead)

    stop_and_delete_keys(cluster)
    assert run(ahead, "detach").returncode == 0
    start_anew_from(cluster, ahead)
    assert take_all(ahead) == list(range(1, 30))
