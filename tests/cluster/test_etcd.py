"""A cluster whose etcd is down, has lost its data, or asks who is there."""

import ipaddress

from cryptography import x509

from cluster.tools import await_refusal, cause_of_exit, put, take_all
from support.api import Api
from support.certificates import Certificate
from support.cluster import own_loopback_address
from support.waiting import wait_until


def test_without_etcd_a_cluster_serves_until_a_member_fails(cluster):
    leader, follower, third = cluster.roles()
    cluster.etcd.kill()
    wait_until(lambda: not leader.view()["etcd_reachable"], "the leader to notice")
    put(follower, [1])
    assert Api(leader.http_url).request("GET", "health/checks/cluster-in-sync").status == 503

    third.kill()
    await_refusal(follower, "etcd cannot be reached")
    # It remembers where its leader is.
    third.start()
    put(cluster.await_in_sync(*cluster.nodes), [2])

    leader.kill()
    cluster.etcd.start()
    assert take_all(cluster.await_in_sync(follower, third)) == [1, 2]


def test_one_of_three_etcd_members_may_fail(make_cluster):
    cluster = make_cluster(etcd={"size": 3}).start()
    leader, *others = cluster.roles()
    put(leader, [1])
    cluster.etcd.kill(0)
    leader.kill()
    assert take_all(cluster.await_in_sync(*others)) == [1]


def test_after_the_loss_of_etcd_s_data_the_latest_log_leads(cluster):
    leader, current, stale = cluster.roles()
    stale.kill()
    put(leader, [1, 2])
    cluster.etcd.erase()
    leader.kill()
    cluster.etcd.start()
    stale.start()
    await_refusal(stale, "etcd has no record of the cluster, and 2 of its 3 members are here")
    leader.wipe()
    assert cluster.start().roles()[0] is current
    assert take_all(stale) == [1, 2]


def test_etcd_may_need_tls_and_a_login(make_cluster, tmp_path):
    address = own_loopback_address()
    root = Certificate(tmp_path, "CN=root")
    # etcd's gateway takes no common name for a user, and refuses a certificate with one.
    own = root.issue("O=etcd", alternative_names=[x509.IPAddress(ipaddress.ip_address(address))])
    client = root.issue("O=leveret")
    (tmp_path / "login").write_text("root:se:cret\n")
    (tmp_path / "wrong").write_text("root:wrong\n")
    cluster = make_cluster(
        etcd={"address": address, "tls": (own.cert, own.key, root.cert)}, cluster_etcd_ca=root.cert,
        cluster_etcd_cert=client.cert, cluster_etcd_key=client.key,
        cluster_etcd_login_file=tmp_path / "login")
    for route, body in [("user/add", {"name": "root", "password": "se:cret"}),
                        ("user/grant", {"user": "root", "role": "root"}), ("enable", {})]:
        assert "header" in cluster.etcd.call(f"auth/{route}", body)

    for settings, cause in [
            ({"cluster_etcd_login_file": tmp_path / "wrong"}, "authentication failed"),
            ({"cluster_etcd_login_file": None}, "see --cluster-etcd-login-file"),
            ({"cluster_etcd_ca": Certificate(tmp_path, "CN=x").cert}, "not trusted")]:
        assert cause in cause_of_exit(cluster.make_node("x", **settings))
    leader, *others = cluster.start().roles()
    # It forgets its tokens.
    cluster.etcd.kill()
    cluster.etcd.start()
    leader.stop()
    cluster.await_in_sync(*others)
