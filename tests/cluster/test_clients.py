"""Clients and operators that come to a follower, and strangers on the cluster's port."""

import http.client
import json
import socket
import struct
from urllib.parse import urlsplit

import pytest
from pika import spec

from cluster.tools import client_of, put, take_all
from support import wire
from support.api import Api, part_of
from support.certificates import Certificate
from support.cluster import SECRET
from support.raw import RawClient
from support.sockets import REMOTE, Wire, proxy_v1
from support.waiting import PATIENCE_SECONDS, wait_until


def connect(node, port):
    return socket.create_connection((node.address, node.settings[port]), PATIENCE_SECONDS)


def metrics_of(node):
    client = http.client.HTTPConnection(urlsplit(node.metrics_url).netloc, timeout=PATIENCE_SECONDS)
    client.request("GET", "/metrics")
    lines = client.getresponse().read().decode().splitlines()
    client.close()
    return {name: float(value) for name, _, value in
            (line.rpartition(" ") for line in lines if not line.startswith("#"))}


def test_the_true_address_governs_access(make_cluster):
    leader, follower, _ = make_cluster(amqp_proxy_from="127.0.0.0/8").start().roles()

    def client_from(address):
        client = RawClient(follower.url)
        client.send_bytes(f"PROXY TCP4 {address} 192.0.2.2 4321 5672\r\n".encode())
        return client

    remote = client_from("192.0.2.9")
    remote.start()
    remote.log_in()
    remote.expect_connection_close(403)
    remote.drop()
    local = client_from("127.0.0.9").open()
    [connection] = leader.api("connections")
    assert (connection["peer_host"], connection["peer_port"]) == ("127.0.0.9", 4321)
    local.drop()
    wait_until(lambda: not leader.api("connections"), "the leader to see the client go")


def test_the_true_address_governs_http_too(cluster):
    _, follower, _ = cluster.roles()
    follower.settings["http-proxy-from"] = "127.0.0.0/8"
    follower.restart()

    def status_for(address):
        client = Wire(follower.http_url, proxy_v1(address))
        try:
            return client.http_get("whoami").status
        finally:
            client.drop()

    wait_until(lambda: status_for("127.0.0.9") == 200, "the node to follow")
    assert status_for(REMOTE) == 401


def test_a_certificate_logs_in_through_a_follower_and_members_may_use_tls(make_cluster, tmp_path):
    root = Certificate(tmp_path, "CN=root")
    own = root.issue_for_broker()
    cluster = make_cluster(tls_cert=own.cert, tls_key=own.key, tls_ca=root.cert,
                           tls_login_from="cn", cluster_tls=True).start()
    leader, follower, _ = cluster.roles()
    api = Api(follower.http_url)
    api.put("users/ann", {"password": "unused", "tags": []})
    api.put("permissions/%2F/ann", dict.fromkeys(("configure", "write", "read"), ".*"))
    plain = socket.create_connection((follower.address, urlsplit(follower.tls_url).port))
    client = RawClient(follower.url, root.client_context(root.issue("CN=ann")).wrap_socket(
        plain, server_hostname="127.0.0.1")).open(mechanism="EXTERNAL", response=b"")
    [connection] = api.get("connections")
    assert (connection["user"], connection["ssl"]) == ("ann", True)
    client.close()
    put(follower, range(40), size=200_000)
    assert take_all(follower) == list(range(40))

    outsider = cluster.nodes[cluster.nodes.index(follower)]
    outsider.settings["cluster-tls"] = None
    outsider.restart()
    wait_until(lambda: "--cluster-tls" in outsider.log, "the cause")
    assert "TLS handshake failed" in leader.log


def test_a_consumer_that_does_not_read_costs_a_follower_no_memory(cluster, sanitized):
    leader, follower, _ = cluster.roles()
    put(leader, range(2000), size=20_000)
    before = follower.anonymous_memory()
    with client_of(follower) as client:
        client.consume("q")
        client.read_delivery()
        put(leader, [0], queue="other")
        assert leader.api("queues/%2F/q")["messages_ready"] > 0
        assert follower.anonymous_memory() < before + (10 << 20) or sanitized
        assert [int(client.read_delivery().body) for _ in range(1999)] == list(range(1, 2000))


def test_operators_see_members_roles_and_lag(cluster):
    leader, follower, other = cluster.roles()
    api = Api(follower.http_url)
    assert api.get("health/checks/cluster-in-sync") == {"status": "ok"}
    assert api.get("health/checks/node-is-quorum-critical") == {"status": "ok"}
    other.stop()
    cluster.await_in_sync(leader, follower)
    put(leader, [1])

    expected = sorted([
        {"name": leader.name, "role": "leader", "running": True, "in_sync": True},
        {"name": follower.name, "role": "follower", "running": True, "in_sync": True},
        {"name": other.name, "role": "follower", "running": False, "in_sync": False},
    ], key=lambda member: member["name"])
    assert part_of(api.get("nodes"), expected) == expected
    assert api.get(f"nodes/{other.name}")["lag_entries"] > 0
    for check, reason in [("cluster-in-sync", "2 of 3 members are in sync"),
                          ("node-is-quorum-critical", f"without {follower.name}, 1 of 3")]:
        reply = api.request("GET", f"health/checks/{check}")
        assert reply.status == 503 and reason in reply.json()["reason"]

    of_leader, of_follower = metrics_of(leader), metrics_of(follower)
    assert (of_leader["leveret_cluster_leader"], of_follower["leveret_cluster_leader"]) == (1, 0)
    assert of_leader["leveret_cluster_members_available"] == 2
    assert of_leader[f'leveret_cluster_member_lag_seconds{{member="{other.name}"}}'] > 0
    assert of_leader["rabbitmq_queues"] == 1 and "rabbitmq_queues" not in of_follower


def exchange(peer, note):
    text = json.dumps(note).encode()
    peer.sendall(struct.pack(">I", len(text)) + text)
    reader = peer.makefile("rb")
    size = reader.read(4)
    return json.loads(reader.read(int.from_bytes(size, "big"))) if size else None


@pytest.mark.limit("A member's handshake")
@pytest.mark.parametrize("format_version, cause", [
    (1, "does not know the cluster's secret"), (99, "storage format 1, and the other 1 and 99")])
def test_a_stranger_gets_nothing_on_the_cluster_s_port(cluster, format_version, cause):
    leader, *_ = cluster.roles()
    with connect(leader, "cluster-port") as peer:
        challenge = exchange(peer, {"protocol": 1, "format": format_version, "nonce": "x"})
        assert set(challenge) == {"protocol", "format", "nonce"} and SECRET not in str(challenge)
        if format_version == 1:
            assert exchange(peer, {"request": {"purpose": "amqp"}, "proof": "guess"}) == {}
        assert peer.recv(1) == b""
    wait_until(lambda: cause in leader.log, "the cause")
    notes = b'{"protocol": 2}', b'{"protocol": "1", "format": 1}', b"[]"
    for opening in wire.PROTOCOL_HEADER, b"", *(struct.pack(">I", len(n)) + n for n in notes):
        with connect(leader, "cluster-port") as peer:
            peer.sendall(opening)
            assert peer.recv(1) == b""
    with client_of(leader) as client:
        client.call(spec.Basic.Qos())
