"""What clients find when nodes fail."""

import os
import signal

import pytest
from pika import spec

from cluster.tools import await_refusal, cause_of_exit, client_of, put, take_all
from support import wire
from support.api import Api
from support.waiting import wait_until

STREAM = {"x-queue-type": "stream"}


def test_all_that_is_durable_outlasts_the_leader(cluster):
    leader, first, second = cluster.roles()
    api = Api(first.http_url)
    api.put("users/ann", {"password": "secret", "tags": ["administrator"]})
    api.put("policies/%2F/once",
            {"pattern": "^once$", "definition": {"message-deduplication": True}})
    put(second, range(5))
    key = wire.headers_property(wire.entries({"x-deduplication-header": wire.field("S", b"k")}))
    with client_of(first) as client:
        for name, arguments in ("once", {"x-queue-type": "quorum"}), ("log", STREAM):
            client.call(spec.Queue.Declare(queue=name, durable=True, arguments=arguments))
        client.send(spec.Basic.Ack(client.get("q", no_ack=False).method.delivery_tag))
        assert client.get("q", no_ack=False).body == b"1"
        client.publish_confirmed("once", [(b"7", key)])
        api.publish("/", "log", "event")
        api.publish("/", "q", "9", delivery_mode=2, headers={"x-deliver-after": 3_600_000})
        api.put("queues/%2F/log/cursors/audit", {"offset": "next"})
        leader.kill()
        client.expect_connection_close(320, "the connection to the cluster's leader has ended...")

    cluster.await_in_sync(first, second)
    api = Api(second.http_url, ("ann", "secret"))
    assert api.get("queues/%2F/q")["messages_delayed"] == 1
    assert api.get("queues/%2F/log/cursors/audit")["offset"] == 1
    with client_of(second) as client:
        client.publish_confirmed("once", [(b"8", key)])
        held = client.get("q")
        assert (held.body, held.method.redelivered) == (b"1", True)
    assert (take_all(first, "once"), take_all(first)) == ([7], [2, 3, 4])


def test_a_rolling_restart_loses_nothing_and_waits_for_no_lease(cluster):
    for step in range(3):
        leader, *others = cluster.roles()
        put(leader, [step])
        leader.stop()
        # Its keys went with it, or one would still name it.
        keys = cluster.etcd.call("kv/range", {"key": "Lw==", "range_end": "MA=="})["kvs"]
        assert len({key["lease"] for key in keys if "lease" in key}) <= len(others)
        cluster.await_in_sync(*others)
        cluster.start()
    assert take_all(cluster.nodes[0]) == [0, 1, 2]


@pytest.mark.limit("A commit's wait for a majority", "A client's wait for a leader")
@pytest.mark.parametrize("survivor", [0, 1], ids=["the leader", "a follower"])
def test_a_minority_confirms_nothing_and_says_so(cluster, survivor):
    roles = cluster.roles()
    alone = roles.pop(survivor)
    put(alone, [1])
    with client_of(alone) as client, client_of(alone) as in_transaction:
        client.call(spec.Confirm.Select())
        in_transaction.call(spec.Tx.Select())
        for node in roles:
            os.kill(node.pid, signal.SIGSTOP)
            wait_until(lambda: "\nState:\tT" in open(f"/proc/{node.pid}/status").read())
        # Not even a message that no queue would store.
        client.publish("nowhere", b"")
        in_transaction.publish("nowhere", b"")
        in_transaction.send(spec.Tx.Commit())
        client.expect_connection_close(320)
        in_transaction.expect_connection_close(320)
    for node in roles:
        node.kill()
    await_refusal(alone, "no majority")
    api = Api(alone.http_url, None)
    assert api.request("GET", "health/checks/ready-to-serve-clients").status == 503
    assert api.get("health/checks/is-alive") == {"status": "ok"}
    roles[0].start()
    cluster.await_in_sync(alone, roles[0])
    assert take_all(alone) == [1]


def test_a_frozen_leader_wakes_to_confirm_nothing(cluster):
    old, *others = cluster.roles()
    put(old, [1])
    with client_of(old) as client:
        client.call(spec.Confirm.Select())
        os.kill(old.pid, signal.SIGSTOP)
        try:
            put(cluster.await_in_sync(*others), [2])
            client.publish("q", b"666", wire.PERSISTENT)
        finally:
            os.kill(old.pid, signal.SIGCONT)
        client.expect_connection_close(320)
    assert cluster.roles()[0] is not old
    assert take_all(old) == [1, 2]


def test_a_member_that_has_missed_commits_is_not_elected(cluster):
    leader, current, stale = cluster.roles()
    stale.kill()
    put(leader, [1])
    leader.kill()
    current.kill()
    stale.start()
    await_refusal(stale, "only a member that is in sync may lead")
    current.start()
    assert cluster.await_in_sync(current, stale) is current
    assert take_all(stale) == [1]


def test_a_transaction_outlasts_the_leader(cluster):
    leader, follower, other = cluster.roles()
    put(leader, [1])
    with client_of(follower) as client:
        client.call(spec.Tx.Select())
        client.publish("nowhere", b"")
        client.call(spec.Tx.Commit())
        client.publish("q", b"2", wire.PERSISTENT)
        client.call(spec.Tx.Commit())
        client.publish("q", b"3", wire.PERSISTENT)
        leader.kill()
    assert take_all(cluster.await_in_sync(follower, other)) == [1, 2]


def test_a_failover_does_not_import_the_definitions_again(make_cluster, tmp_path):
    file = tmp_path / "definitions.json"
    file.write_text('{"queues": [{"vhost": "/", "name": "old", "durable": true}]}')
    cluster = make_cluster(definitions=file).start()
    leader, *rest = cluster.roles()
    assert [queue["name"] for queue in leader.api("queues")] == ["old"]
    with client_of(leader) as client:
        client.call(spec.Queue.Delete(queue="old"))
    leader.stop()
    assert cluster.await_in_sync(*rest).api("queues") == []


def test_the_member_with_the_definitions_founds_the_cluster(make_cluster, tmp_path):
    file = tmp_path / "definitions.json"
    cluster = make_cluster()
    first = cluster.make_node("a", definitions=file)
    assert "definitions.json" in cause_of_exit(first)
    file.write_text("{")
    assert "cannot import" in cause_of_exit(first)

    file.write_text('{"queues": [{"vhost": "/", "name": "old", "durable": true}]}')
    first.start()
    wait_until(lambda: "the cluster is new" in first.log, "the node to be known")
    cluster.nodes.append(first)
    assert [queue["name"] for queue in cluster.start().nodes[1].api("queues")] == ["old"]
    assert f"{file} is imported" in first.log


def test_five_nodes_outlast_two(make_cluster):
    cluster = make_cluster(5).start()
    leader, follower, *rest = cluster.roles()
    put(follower, range(100))
    leader.wipe()
    follower.wipe()
    put(cluster.await_in_sync(*rest), [100])
    assert take_all(cluster.start().nodes[0]) == list(range(101))


def test_all_may_be_killed_at_once(cluster):
    put(cluster.nodes[0], range(1000))
    put(cluster.nodes[1], range(1000, 1003), size=3 << 20)
    for node in cluster.nodes:
        node.kill()
    assert take_all(cluster.start().nodes[2]) == list(range(1003))
