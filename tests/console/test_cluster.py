"""The overview of a cluster."""

from cluster.tools import without_first_member


def test_the_overview_shows_the_members_and_the_leader_s_figures(make_cluster, visitor):
    # The browser reaches no other address.
    cluster = make_cluster(etcd={"address": "127.0.0.1"}).start()
    gone, leader, follower = without_first_member(cluster)
    visitor.url = follower.http_url
    visitor.load()
    visitor.log_in()
    panel = visitor.panel("Cluster")
    panel.wait_for("2 of 3 in sync")
    rows = zip(panel.column("Member"), panel.column("Role"), panel.column("State"))
    assert set(rows) == {(gone.name, "follower", "not running"), (leader.name, "leader", "in sync"),
                         (follower.name, "follower", "in sync")}
    assert dict(zip(panel.column("Member"), panel.column("Free disk")))[leader.name].endswith("B")
    visitor.panel("Broker").figure("Version").wait_for("leading for")
    visitor.panel("Broker").figure("Memory").wait_for("MiB resident")
