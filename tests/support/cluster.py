"""Real etcd members, and the brokers of a cluster, that a test owns."""

import base64
import contextlib
import http.client
import itertools
import json
import random
import shutil
import socket
import subprocess
from pathlib import Path
from typing import Any, Sequence

from support.broker import Broker
from support.waiting import wait_until

SECRET = "a secret of the test's own"
# Below those that the kernel chooses from, which would give one twice while its owner is down.
PORTS = itertools.count(20000)


def own_loopback_address() -> str:
    """Ports must be known before their programs start, and on this address nobody takes them."""
    return "127.{}.{}.{}".format(*(random.SystemRandom().randint(1, 254) for _ in range(3)))


def free_ports(address: str, count: int) -> list[int]:
    ports: list[int] = []
    while len(ports) < count:
        with contextlib.suppress(OSError), socket.create_server((address, next(PORTS))) as server:
            ports.append(server.getsockname()[1])
    return ports


class Etcd:
    """`size` members. With `tls`, a certificate, its key and its root, clients need one too."""

    def __init__(self, binary: Path, directory: Path, size: int = 1, address: str = "",
                 tls: Sequence[Path] = ()) -> None:
        self.binary, self.directory, self.tls = binary, directory, tls
        self.address = address or own_loopback_address()
        ports = free_ports(self.address, 3 * size)
        self.ports, self._peer_ports = ports[:size], ports[size:2 * size]
        self._tls_ports = ports[2 * size:]
        self.processes: dict[int, subprocess.Popen[bytes]] = {}

    @property
    def urls(self) -> str:
        scheme, ports = ("https", self._tls_ports) if self.tls else ("http", self.ports)
        return ",".join(f"{scheme}://{self.address}:{port}" for port in ports)

    def start(self) -> None:
        """Starts the members that are not running, and returns once they answer."""
        peers = [f"http://{self.address}:{port}" for port in self._peer_ports]
        for index in set(range(len(peers))) - set(self.processes):
            clients = f"http://{self.address}:{self.ports[index]}"
            flags = []
            if self.tls:
                clients += f",https://{self.address}:{self._tls_ports[index]}"
                flags = [f"--{name}={file}" for name, file in
                         zip(("cert-file", "key-file", "trusted-ca-file"), self.tls)]
            with (self.directory / f"etcd-{index}.log").open("ab") as log:
                self.processes[index] = subprocess.Popen(
                    [self.binary, f"--name=e{index}", f"--data-dir={self._data(index)}",
                     f"--listen-client-urls={clients}", f"--advertise-client-urls={clients}",
                     f"--listen-peer-urls={peers[index]}",
                     f"--initial-advertise-peer-urls={peers[index]}", "--bcrypt-cost=4",
                     "--initial-cluster=" + ",".join(f"e{n}={url}" for n, url in enumerate(peers)),
                     *flags], stdin=subprocess.DEVNULL, stdout=log, stderr=log, env={})
        for index in self.processes:
            wait_until(lambda: self._answers(index), "etcd to answer")

    def kill(self, *indexes: int) -> None:
        """All of them, unless some are named."""
        for index in indexes or list(self.processes):
            process = self.processes.pop(index)
            process.kill()
            process.wait()

    def erase(self) -> None:
        self.kill()
        for index in range(len(self.ports)):
            shutil.rmtree(self._data(index), ignore_errors=True)

    def call(self, route: str, body: Any, index: int = 0) -> Any:
        client = http.client.HTTPConnection(self.address, self.ports[index], timeout=5)
        try:
            client.request("POST", f"/v3/{route}", json.dumps(body))
            return json.loads(client.getresponse().read())
        finally:
            client.close()

    def _data(self, index: int) -> Path:
        return self.directory / f"etcd-{index}"

    def _answers(self, index: int) -> bool:
        assert self.processes[index].poll() is None, "etcd has exited"
        try:
            answer = self.call("kv/range", {"key": base64.b64encode(b"?").decode()}, index)
        except (OSError, ValueError, http.client.HTTPException):
            return False
        return "header" in answer or "user name" in answer.get("message", "")


class Node(Broker):
    """A broker that keeps its ports across restarts."""

    def __init__(self, binary: Path, directory: Path, threads: int, name: str, address: str,
                 settings: dict[str, object], ports: Sequence[int]) -> None:
        directory.mkdir()
        self.name, self.address = name, address
        self.settings = {"node-name": name, "bind": address, **dict(zip(
            ("amqp-port", "http-port", "cluster-port", "metrics-port"), ports)), **settings}
        super().__init__(binary, directory, threads)

    def launch(self) -> subprocess.Popen[bytes]:
        self.flags = [word for key, value in self.settings.items() if value is not None
                      for word in ([f"--{key}"] if value is True else [f"--{key}", str(value)])]
        return super().launch()

    def wipe(self) -> None:
        if self.is_running:
            self.kill()
        shutil.rmtree(self.data_dir)

    def view(self) -> Any:
        """The cluster as this node's leader sees it; None while it has none."""
        try:
            reply = self.http("/api/cluster")
        except (OSError, http.client.HTTPException):
            return None
        return json.loads(reply.body) if reply.status == 200 else None


class Cluster:
    """`settings` are flags of every node, without their dashes."""

    def __init__(self, binary: Path, directory: Path, etcd: Etcd, size: int = 3, threads: int = 1,
                 **settings: object) -> None:
        self.binary, self.directory, self.etcd, self.threads = binary, directory, etcd, threads
        (directory / "secret").write_text(SECRET + "\n")
        self.settings = {"cluster-etcd": etcd.urls, "cluster-size": size,
                         "cluster-secret-file": directory / "secret",
                         **{key.replace("_", "-"): value for key, value in settings.items()}}
        self.size = size
        self.nodes: list[Node] = []
        self.made: list[Node] = []

    def make_node(self, name: str, address: str = "", **settings: object) -> Node:
        """It is not started, nor among `nodes`."""
        ports = range(5001, 5005) if address else free_ports(self.etcd.address, 4)
        node = Node(self.binary, self.directory / f"{len(self.made)}-{name}", self.threads, name,
                    address or self.etcd.address,
                    {**self.settings,
                     **{key.replace("_", "-"): value for key, value in settings.items()}}, ports)
        self.made.append(node)
        return node

    def start(self) -> "Cluster":
        """Makes the nodes that are missing, starts all, and waits until they are in sync."""
        while len(self.nodes) < self.size:
            self.nodes.append(self.make_node("abcde"[len(self.nodes)]))
        for node in self.nodes:
            if not node.is_running:
                node.start()
        self.await_in_sync(*self.nodes)
        return self

    def stop(self) -> None:
        for node in self.nodes:
            node.finish()

    def await_in_sync(self, *nodes: Node) -> Node:
        """Returns the leader, once exactly these are in sync and each leads a client to it."""
        names = sorted(node.name for node in nodes)

        def leader() -> Node | None:
            views = [node.view() for node in nodes]
            if not all(view and view["in_sync"] == names and view["epoch"] == views[0]["epoch"]
                       and all(each["running"] for each in view["members"] if each["in_sync"])
                       for view in views):
                return None
            return next(node for node in nodes if node.name == views[0]["leader"])

        return wait_until(leader, f"{names} to be in sync")

    def roles(self) -> list[Node]:
        """All nodes, the leader first."""
        leader = self.await_in_sync(*self.nodes)
        return [leader, *(node for node in self.nodes if node is not leader)]

    def logs(self) -> str:
        return "\n".join(f"--- {log}\n{log.read_text(errors='replace')[-3000:]}"
                         for log in sorted(self.directory.glob("*/start-*.log")))

    def finish(self) -> None:
        try:
            for node in self.made:
                node.finish()
        finally:
            for node in self.made:
                if node.is_running:
                    node.kill()
                shutil.rmtree(node.data_dir, ignore_errors=True)
