"""The compose file's services, each in its image. scripts/test-image runs these."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pika
import pytest

from api.test_metrics import running_prometheus
from shipping.compose import PASSWORD, USER, services
from support.api import Api
from support.client import open_connection
from support.waiting import PATIENCE_SECONDS, wait_until

pytestmark = pytest.mark.skipif("LEVERET_TEST_IMAGES" not in os.environ,
                                reason="run by scripts/test-image")

# The script has given us this address, which is not loopback.
BROKER = "192.0.2.1"


def buildah(*words):
    return subprocess.check_output(["buildah", *words], text=True).strip()


class Container:
    """A service, started as an engine would: the image's user, variables and entry point."""

    def __init__(self, service, folder, volume):
        image = f"leveret-{service['build']['target']}"
        self.config = json.loads(buildah("inspect", "--type=image", image))["Docker"]["config"]
        self.name = buildah("from", "--pull-never", f"--add-host=broker:{BROKER}", image)
        self.service, self.log = service, folder / f"{self.name}.log"
        self.options = [f"--env={name}={value}" for name, value in service["environment"].items()]
        self.options += [f"--volume={volume}:{mount.split(':')[1]}"
                         for mount in service.get("volumes", [])]
        self.options += [f"--cap-drop={name}" for name in service.get("cap_drop", [])]
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                self._run(*self.config["Entrypoint"], *service.get("command", self.config["Cmd"])),
                stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                # A shell's background job ignores it, and an engine would not pass that on.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))

    def _run(self, *command):
        return ["buildah", "run", *self.options, self.name, "--", *command]

    def execute(self, *command):
        return subprocess.run(self._run(*command), capture_output=True, text=True,
                              stdin=subprocess.DEVNULL, timeout=PATIENCE_SECONDS)

    def is_healthy(self):
        kind, command = self.config["Healthcheck"]["Test"]
        assert kind == "CMD-SHELL"
        return self.execute("sh", "-c", command).returncode == 0

    def pid(self):
        """Of the program itself, which buildah starts through two children."""
        pid = self.process.pid
        while children := "".join(file.read_text()
                                  for file in Path(f"/proc/{pid}/task").glob("*/children")):
            pid = int(children.split()[0])
        return pid

    def stop(self):
        name = self.service.get("stop_signal") or self.config["StopSignal"]
        os.kill(self.pid(), signal.Signals[name])
        return self.wait()

    def wait(self):
        return self.process.wait(PATIENCE_SECONDS)

    def remove(self):
        if self.process.poll() is None:
            os.kill(self.pid(), signal.SIGKILL)
            self.wait()
        print(self.log.read_text())
        buildah("rm", self.name)


@pytest.fixture
def volume(tmp_path):
    """As an engine makes a new one: like the image's own folder."""
    folder = tmp_path / "volume"
    folder.mkdir(0o700)
    os.chown(folder, 5672, 5672)
    return folder


@pytest.fixture
def start(root, tmp_path, volume):
    """start(service, **changes) is a new container."""
    with contextlib.ExitStack() as cleanup:
        def start_one(name, **changes):
            container = Container({**services(root)[name], **changes}, tmp_path, volume)
            cleanup.callback(container.remove)
            return container

        yield start_one


def healthy(broker):
    wait_until(broker.is_healthy, "the health check to pass")
    return broker


def test_messages_outlast_the_container(start):
    broker = healthy(start("broker"))
    assert "\nUid:\t5672\t" in Path(f"/proc/{broker.pid()}/status").read_text()
    assert list(broker.config["Volumes"]) == ["/var/lib/leveret"]
    assert start("producer").wait() == 0
    assert "2 ready" in broker.execute("leveret", "status").stdout
    assert broker.stop() == 0
    assert not broker.is_healthy()

    healthy(start("broker"))
    worker = start("worker")
    wait_until(lambda: worker.log.read_text() == "done resize-1\ndone resize-2\n", "the tasks")
    Api(f"http://{BROKER}:15672", (USER, PASSWORD)).wait_for("queues/%2F/tasks", {"messages": 0})
    assert worker.stop() == 0


def test_guest_comes_from_outside_only_if_a_variable_allows_it(start):
    url = f"amqp://guest:guest@{BROKER}:5672/"
    broker = healthy(start("broker", environment={}))
    with pytest.raises(pika.exceptions.AMQPConnectionError,
                       match="LEVERET_ALLOW_REMOTE_GUEST=true"):
        open_connection(url)
    broker.stop()
    healthy(start("broker", environment={"LEVERET_ALLOW_REMOTE_GUEST": "true"}))
    open_connection(url).close()


def test_rabbitmq_s_variables_and_another_http_port_work(start):
    healthy(start("broker", environment={
        "RABBITMQ_DEFAULT_USER": "app", "RABBITMQ_DEFAULT_PASS": "secret",
        "RABBITMQ_DEFAULT_VHOST": "shop", "LEVERET_HTTP_PORT": "8080"}))
    open_connection(f"amqp://app:secret@{BROKER}:5672/shop").close()


def test_rabbitmq_s_volume_is_refused_untouched(start, volume):
    (volume / "mnesia").mkdir()
    os.chown(volume, 999, 999)
    volume.chmod(0o1777)
    broker = start("broker")
    assert broker.wait() == 1
    assert "it holds mnesia" in broker.log.read_text()
    assert [path.name for path in volume.rglob("*")] == ["mnesia"]


def test_prometheus_scrapes_the_broker_and_notices_a_queue_without_consumers(start, root, tool,
                                                                             tmp_path):
    healthy(start("broker"))
    assert start("producer").wait() == 0
    folder = shutil.copytree(root / "docker/prometheus", tmp_path / "prometheus")
    config = folder / "prometheus.yml"
    config.write_text(config.read_text().replace("broker:", f"{BROKER}:").replace("15s", "1s"))
    with running_prometheus(tool("prometheus"), folder) as server:
        [alert] = wait_until(lambda: server.get("v1/alerts")["data"]["alerts"], "an alert")
    assert {"alertname": "NoConsumers", "queue": "tasks"}.items() <= alert["labels"].items()
