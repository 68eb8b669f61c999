"""The compose file's services, without containers. test_image.py has them with."""

import subprocess
import sys
from urllib.parse import urlsplit

from shipping.compose import PASSWORD, USER, services
from support.api import Api
from support.broker import environment_with
from support.waiting import PATIENCE_SECONDS


def test_ports_are_published_on_localhost_only(root):
    ports = [port for service in services(root).values() for port in service.get("ports", [])]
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


def test_prometheus_takes_its_files_and_each_alert_fires_on_its_fault(root, tool):
    subprocess.run([tool("promtool"), "check", "config", root / "docker/prometheus/prometheus.yml"],
                   check=True)
    subprocess.run([tool("promtool"), "test", "rules", root / "tests/shipping/alerts_test.yml"],
                   check=True)
