"""What shows a cluster: the CLI, the API and the metrics. And the example."""

import contextlib
import http.client
import json
import os
import re
import select
import signal
import subprocess
from pathlib import Path

import pytest

from api.test_every_route import OPERATIONS, validate
from cli.conftest import Cli
from cluster.tools import without_first_member
from support.broker import environment_with
from support.cluster import own_loopback_address
from support.waiting import PATIENCE_SECONDS, wait_until


def test_status_shows_the_members_and_the_leader_s_figures(cluster):
    assert "3 of 3 in sync, etcd reachable" in Cli(cluster.binary, cluster.nodes[0].http_url)(
        "status")
    assert "ok" in Cli(cluster.binary, cluster.nodes[0].http_url)("health", "in-sync")
    gone, leader, follower = without_first_member(cluster)
    cli = Cli(cluster.binary, follower.http_url)

    assert "2 of 3 members are in sync" in cli.error(1, "health", "in-sync")
    text = cli("status")
    members = dict(re.findall(r"(?m)^Member +(\w+) at \S*: (.*)$", text))
    assert "2 of 3 in sync" in text and "\nMemory " in text
    assert members[gone.name] == "follower, not in sync, not running"
    assert members[leader.name] == "leader, in sync"
    assert re.fullmatch(r"follower, in sync, lag \d+ \([\d.]+ s\)", members[follower.name])

    status = cli.json("status")
    assert status["node"]["os_pid"] == str(leader.pid)
    assert status["cluster"]["leader"] == leader.name
    assert status["cluster"]["in_sync"] == sorted([leader.name, follower.name])

    cli("users", "add", "plain", "--new-password", "secret", "--tags", "management")
    assert cli.json("status", "--user", "plain", "--password", "secret")["cluster"] is None


def test_the_cluster_s_name_does_not_depend_on_its_leader(make_cluster):
    cluster = make_cluster(cluster_name="shop").start()
    assert cluster.nodes[0].api("overview")["cluster_name"] == "shop"
    _, _, follower = without_first_member(cluster)
    assert follower.api("cluster-name") == {"name": "shop"}


def test_the_api_and_the_metrics_are_as_documented(cluster, pytestconfig):
    assert cluster.nodes[0].http("/api/health/checks/cluster-in-sync", login=None).status == 200
    _, leader, follower = without_first_member(cluster)
    for route, status in [("/api/cluster", 200), ("/api/nodes", 200),
                          ("/api/health/checks/cluster-in-sync", 503)]:
        reply = follower.http(route)
        assert reply.status == status
        validate(json.loads(reply.body), OPERATIONS["GET", route]["responses"][str(status)])

    def names_at(node):
        client = http.client.HTTPConnection(node.address, node.settings["metrics-port"],
                                            timeout=PATIENCE_SECONDS)
        with contextlib.closing(client):
            client.request("GET", "/metrics/per-object")
            return set(re.findall(r"(?m)^\w+", client.getresponse().read().decode()))

    def names_in(file):
        return set(re.findall(r"leveret_cluster_\w+", (pytestconfig.rootpath / file).read_text()))

    assert names_at(follower) == {f"leveret_cluster_{name}"
                                  for name in ("leader", "size", "epoch", "etcd_reachable")}
    served = {name for name in names_at(leader) if name.startswith("leveret_cluster_")}
    assert names_in("docker/prometheus/cluster_alerts.yml") < served
    assert names_in("docs/monitoring.md") == served
    assert b"leveret_cluster_leader 1" in follower.http("/metrics").body


@pytest.mark.usefixtures("one_thread_count")
def test_the_example_outlives_its_leader_and_ends_on_ctrl_c(leveret_binary, etcd_binary,
                                                            pytestconfig, tmp_path):
    variables = {"LEVERET": str(leveret_binary), "ETCD": str(etcd_binary), "TMPDIR": str(tmp_path),
                 "ADDRESS": own_loopback_address()}
    # A shell cannot trap a signal that it inherits as ignored.
    script = subprocess.Popen(
        ["env", "--default-signal=INT", pytestconfig.rootpath / "examples/cluster/start.sh"],
        env=environment_with(variables), stdout=subprocess.PIPE, text=True, start_new_session=True)
    with script:
        try:
            assert select.select([script.stdout], [], [], PATIENCE_SECONDS)[0]
            lines = [script.stdout.readline().split() for _ in range(3)]
            clis = {name: Cli(leveret_binary, url) for name, _, url, _, _ in lines}
            pids = {name: int(pid) for name, *_, pid in lines}
            clis["node-1"]("queues", "declare", "orders")
            clis["node-2"]("publish", "orders", "hello")
            leader = clis["node-3"].json("status")["cluster"]["leader"]
            os.kill(pids[leader], signal.SIGKILL)
            other = next(cli for name, cli in clis.items() if name != leader)
            wait_until(lambda: b"hello" in subprocess.run(
                [leveret_binary, "get", "orders", "--url", other.url], env=environment_with({}),
                capture_output=True).stdout, "the message from the new leader")
        finally:
            os.killpg(script.pid, signal.SIGINT)
        assert script.wait(PATIENCE_SECONDS) == 0
    assert not any(Path(f"/proc/{pid}").exists() for pid in pids.values())
    assert list(tmp_path.iterdir()) == []
