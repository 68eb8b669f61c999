"""The compose files' services, without containers. test_image.py has them with."""

import contextlib
import re
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
import yaml

from shipping.compose import PASSWORD, USER, services
from support.api import Api
from support.broker import environment_with
from support.cluster import SECRET, own_loopback_address
from support.waiting import PATIENCE_SECONDS, wait_until


@pytest.mark.parametrize("file", ["compose.yaml", "compose.cluster.yaml"])
def test_ports_are_published_on_localhost_only(root, file):
    ports = [port for each in services(root, file).values() for port in each.get("ports", [])]
    assert len(set(ports)) == len(ports)
    assert ports and all(port.startswith("127.0.0.1:") for port in ports)


def test_the_producer_logs_in_with_any_password(root, start_broker, one_thread_count):
    compose = services(root)
    broker = start_broker(env=compose["broker"]["environment"])
    variables = {**compose["producer"]["environment"],
                 "AMQP_ADDRESS": f"127.0.0.1:{urlsplit(broker.url).port}"}
    subprocess.run([sys.executable, root / "docker/with_amqp_url.py",
                    *compose["producer"]["command"]], cwd=root / "examples/work_queue",
                   env=environment_with(variables), check=True, timeout=PATIENCE_SECONDS)
    assert Api(broker.http_url, (USER, PASSWORD)).get("queues/%2F/tasks")["messages"] == 2


def test_the_cluster_s_services_form_one(root, tool, leveret_binary, tmp_path):
    compose = services(root, "compose.cluster.yaml")
    [secret] = yaml.safe_load((root / "docker/compose.cluster.yaml").read_text())["secrets"]
    (tmp_path / secret).write_text(SECRET)
    addresses = {name: own_loopback_address() for name in compose}

    def variables_of(name):
        """An address stands in for each container, and a folder for its volume."""
        [volume] = compose[name]["volumes"]
        source, target = volume.split(":")
        image = {"LEVERET_DATA_DIR": "/var/lib/leveret", "LEVERET_BIND": "0.0.0.0"}
        stand_ins = {"0.0.0.0": addresses[name], target: str(tmp_path / source),
                     **{f"/run/secrets/{each}": str(tmp_path / each)
                        for each in compose[name].get("secrets", [])},
                     **addresses}
        pattern = "|".join(map(re.escape, stand_ins))
        return {key: re.sub(pattern, lambda found: stand_ins[found[0]], value)
                for key, value in {**image, **compose[name]["environment"]}.items()}

    with contextlib.ExitStack() as cleanup:
        processes = []
        for name in compose:
            command = [tool("etcd")] if name.startswith("etcd") else [leveret_binary, "serve"]
            processes.append(cleanup.enter_context(
                subprocess.Popen(command, env=variables_of(name), cwd=tmp_path)))
            cleanup.callback(processes[-1].kill)

        def all_are_in_sync(name):
            assert [process.poll() for process in processes] == [None] * 6
            return "3 of 3 in sync" in subprocess.run(
                [leveret_binary, "status", "--url", f"http://{addresses[name]}:15672"],
                env=variables_of(name), capture_output=True, text=True).stdout

        for name in ("broker-1", "broker-2", "broker-3"):
            wait_until(lambda: all_are_in_sync(name), f"{name} to show a whole cluster")


def test_prometheus_takes_its_files_and_each_alert_fires_on_its_fault(root, tool):
    subprocess.run([tool("promtool"), "check", "config", root / "docker/prometheus/prometheus.yml"],
                   check=True)
    subprocess.run([tool("promtool"), "test", "rules", root / "tests/shipping/alerts_test.yml"],
                   check=True)
