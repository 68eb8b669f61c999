"""`leveret bench` runs every workload, and fails when it should. Nothing here asserts a speed."""

import contextlib
import json
import signal
import socket
import subprocess
import threading
import zlib
from pathlib import Path
from typing import Any, Callable, Iterator
from urllib.parse import urlsplit

import pytest

from support import wire
from support.client import drain, message_count, publish, queue_exists
from support.waiting import PATIENCE_SECONDS, wait_until

LIVE_WORKLOADS = ["fast-16", "fast-1k", "fast-64k", "safe-16", "safe-1k", "safe-one-by-one",
                  "safe-64-publishers", "safe-100-queues", "fanout-10", "topic-10k", "latency"]
DELIVER, ACK, NACK, TUNE = (bytes([0, kind, 0, method])
                            for kind, method in ((60, 60), (60, 80), (60, 120), (10, 30)))

# Takes each method that the broker sends, with its content, and returns the bytes to pass on.
Tamper = Callable[[bytes], bytes]


class Tool:
    def __init__(self, binary: Path, url: str) -> None:
        self.binary = binary
        self.url = url

    def command(self, words: str, url: str = "") -> list[str]:
        return [str(self.binary), "bench", *words.split(), "--url", url or self.url]

    def report(self, words: str, url: str = "") -> Any:
        result = run(self.command(f"{words} --json", url))
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def failure(self, words: str, url: str = "", status: int = 1) -> str:
        result = run(self.command(words, url))
        assert (result.returncode, result.stdout) == (status, ""), result.stderr
        return result.stderr


def run(command: list[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, timeout=5 * PATIENCE_SECONDS)


@pytest.fixture
def tool(pytestconfig: Any, broker_url: str) -> Tool:
    binary = Path(pytestconfig.getoption("leveret") or pytestconfig.rootpath / "build/leveret")
    if not binary.is_file():
        pytest.skip(f"{binary} is missing")
    return Tool(binary.resolve(), broker_url)


def forward_bytes(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


def forward_methods(source: socket.socket, sink: socket.socket, tamper: Tamper) -> None:
    """Requires: each body fits one frame."""
    def frame() -> bytes:
        head = stream.read(7)
        return head + stream.read(int.from_bytes(head[3:], "big") + 1)

    with source, sink, source.makefile("rb") as stream, contextlib.suppress(OSError):
        while unit := frame():
            sink.sendall(tamper(unit + frame() + frame() if unit[7:11] == DELIVER else unit))
        sink.shutdown(socket.SHUT_RDWR)


@contextlib.contextmanager
def proxy(url: str, tamper: Tamper, host: str = "127.0.0.1") -> Iterator[str]:
    """Yields a URL that leads to the broker at `url` by way of `tamper`."""
    def serve() -> None:
        with contextlib.suppress(OSError):
            while True:
                client = listener.accept()[0]
                broker = socket.create_connection((target.hostname, target.port or 5672))
                threading.Thread(target=forward_bytes, args=(client, broker), daemon=True).start()
                threading.Thread(target=forward_methods, args=(broker, client, tamper),
                                 daemon=True).start()

    target = urlsplit(url)
    family, shown = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    with socket.create_server((host, 0), family=family) as listener:
        threading.Thread(target=serve, daemon=True).start()
        try:
            yield f"amqp://{target.username}:{target.password}@{shown}:{listener.getsockname()[1]}/"
        finally:
            listener.shutdown(socket.SHUT_RDWR)


def at_delivery(number: int, change: Callable[[list[bytes]], bytes], span: int = 1) -> Tamper:
    """Replaces `span` deliveries, from the `number`th on, with what `change` makes of them."""
    seen: list[bytes] = []

    def tamper(unit: bytes) -> bytes:
        if unit[7:11] != DELIVER:
            return unit
        seen.append(unit)
        if not number <= len(seen) < number + span:
            return unit
        return change(seen[-span:]) if len(seen) == number + span - 1 else b""

    return tamper


def test_the_list_names_every_workload(tool: Tool) -> None:
    lines = run([str(tool.binary), "bench", "--list"]).stdout.splitlines()
    assert [line.split()[0] for line in lines] == [
        *LIVE_WORKLOADS, "fill", "drain", "append", "replay"]


@pytest.mark.parametrize("words", [
    *LIVE_WORKLOADS,
    "safe-16 --publishers 3 --consumers 4 --prefetch 10 --ack-every 3",
    "safe-1k --queues 7 --consumers 10 --consumer-connections 2",
    "safe-1k --random-acks 100",
    "fanout-10 --publishers 2 --consumers 20",
    "topic-10k --bindings 50 --routing-keys 9 --queues 4 --publishers 2",
    "fast-1k --size 300000 --max-undelivered 3",
])
def test_every_message_is_accounted_for(tool: Tool, words: str) -> None:
    report = tool.report(f"{words} --messages 333")
    shape = report["shape"]
    copies = shape["queues"] if shape["exchange_type"] == "fanout" else 1
    assert report["published"]["count"] == 333
    assert report["confirmed"]["count"] == (333 if shape["confirm_window"] else 0)
    assert report["delivered"]["count"] == 333 * copies
    latencies = list(report["delivered"]["latency_us"].values())
    assert latencies == sorted(latencies) and latencies[0] > 0


def test_a_fixed_rate_sends_its_whole_schedule(tool: Tool) -> None:
    result = run(tool.command("latency --rate 200 --duration 1.5 --publishers 3"))
    assert result.stdout.splitlines()[2].split()[:2] == ["delivered", "300"]
    assert " s  published" in result.stderr


def test_drain_reads_back_what_fill_left(tool: Tool, names: Any, connection: Any) -> None:
    queue = names.queue()
    tool.report(f"fill --queue-name {queue} --messages 1234 --publishers 2")
    assert "holds 1234 messages already" in tool.failure(f"fill --queue-name {queue}")
    assert "1234 messages, not 1235" in tool.failure(f"drain --queue-name {queue} --messages 1235")
    assert tool.report(f"drain --queue-name {queue}")["delivered"]["count"] == 1234
    assert not queue_exists(connection, queue)


def test_drain_reads_a_stream_if_told_the_type(tool: Tool, names: Any) -> None:
    flags = f"--queue-name {names.queue()} --queue-type stream --messages 100"
    tool.report(f"fill {flags}")
    assert tool.report(f"drain {flags}")["delivered"]["count"] == 100


def test_kept_queues_are_left_empty(tool: Tool, names: Any, channel: Any) -> None:
    queue = names.queue()
    tool.report(f"safe-16 --queue-name {queue} --messages 150 --keep-queues")
    assert message_count(channel, queue) == 0


@pytest.mark.parametrize("size", [16, 1024])
def test_bodies_do_not_compress(tool: Tool, names: Any, channel: Any, size: int) -> None:
    queue = names.queue()
    tool.report(f"fill --queue-name {queue} --messages 200 --size {size}")
    bodies = b"".join(message.body for message in drain(channel, queue))
    assert len(zlib.compress(bodies, 9)) > 0.99 * 200 * size


def test_drain_notices_a_stolen_message(tool: Tool, names: Any, channel: Any) -> None:
    queue = names.queue()
    tool.report(f"fill --queue-name {queue} --messages 10")
    channel.basic_get(queue, auto_ack=True)
    assert "message 0 of publisher 0 is missing" in tool.failure(f"drain --queue-name {queue}")


def test_foreign_messages_are_left_alone(tool: Tool, channel: Any, queue: str) -> None:
    publish(channel, queue, b"someone else's message")
    for no_ack in ("drain --ack-every 0", "fast-16 --publishers 0"):
        assert "needs acks" in tool.failure(f"{no_ack} --queue-name {queue}", status=2)
    assert "not ours" in tool.failure(f"drain --queue-name {queue}")
    wait_until(lambda: message_count(channel, queue) == 1)


@pytest.mark.parametrize("flags, number, span, change, cause", [
    ("", 5, 1, lambda units: units[0] * 2, "message 4 of publisher 0 arrived twice"),
    ("", 20, 1, lambda units: units[0] * 2, "message 19 of publisher 0 arrived twice"),
    ("", 5, 1, lambda units: b"", "message 4 of publisher 0 is missing"),
    ("", 5, 2, lambda units: units[1] + units[0], "out of order"),
    ("", 5, 1, lambda units: units[0][:-17] + b"x" * 16 + b"\xce", "damaged"),
    ("--timeout 5", 20, 1, lambda units: b"", "stalled for 5 s with 1 deliveries"),
    ("--consumers 2", 5, 1, lambda units: units[0] * 2, "arrived twice"),
    ("--consumers 2 --consumer-connections 1", 1, 20, lambda units: b"".join(units[::-1]),
     "out of order"),
    ("--exchange-type fanout --queues 2", 5, 1, lambda units: units[0] * 2, "arrived twice"),
])
def test_a_faulty_delivery_fails_the_run(tool: Tool, flags: str, number: int, span: int,
                                         change: Callable[[list[bytes]], bytes],
                                         cause: str) -> None:
    with proxy(tool.url, at_delivery(number, change, span)) as url:
        assert cause in tool.failure(f"fast-16 --messages 20 {flags}", url)


def test_a_refused_publish_fails_the_run(tool: Tool) -> None:
    def refuse(unit: bytes) -> bytes:
        return unit[:7] + NACK + unit[11:] if unit[7:11] == ACK else unit

    with proxy(tool.url, refuse) as url:
        assert "basic.nack" in tool.failure("safe-16 --messages 20", url)


def test_heartbeats_keep_a_silent_consumer_connected(tool: Tool) -> None:
    def shorten(unit: bytes) -> bytes:
        return wire.frame(wire.METHOD, 0, unit[7:-3] + b"\0\1") if unit[7:11] == TUNE else unit

    with proxy(tool.url, shorten) as url:
        assert tool.report("fast-16 --rate 2 --messages 10", url)["delivered"]["count"] == 10


def test_an_interrupted_run_deletes_its_queue(tool: Tool, names: Any, connection: Any) -> None:
    queue = names.queue()
    command = tool.command(f"latency --rate 10 --duration 600 --queue-name {queue}")
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr and process.stderr.readline().startswith("started")
        process.send_signal(signal.SIGINT)
        assert "interrupted" in process.stderr.read()
    assert process.returncode == 1
    assert not queue_exists(connection, queue)


def test_a_url_may_be_ipv6_and_percent_encoded(tool: Tool) -> None:
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    with proxy(tool.url, lambda unit: unit, "::1") as url:
        tool.report("--messages 1", url.replace("guest", "%67ues%74") + "%2F")


def test_the_password_is_never_printed(tool: Tool) -> None:
    url = f"amqp://guest:s3cret@{urlsplit(tool.url).netloc.rpartition('@')[2]}/"
    refusal = tool.failure("--messages 1", url)
    assert "403" in refusal
    misuses = [tool.failure(url, status=2), tool.failure(f"fast-16 --ulr {url}", status=2),
               tool.failure("", url.replace("s3cret", "s3cret%"), status=2)]
    assert "s3cret" not in refusal + "".join(misuses)


@pytest.mark.parametrize("words, complaint", [
    ("fastest", "no workload 'fastest'"),
    ("--size 15", "--size takes a number from 16"),
    ("--rate 1e3", "--rate takes a number"),
    ("--duration nan", "--duration takes a number"),
    ("--exchange-type headers", "direct, fanout or topic"),
    ("--persistent --transient", "excludes"),
    ("fast-1k --prefetch 10", "--prefetch has no effect"),
    ("fast-1k --bindings 10", "--bindings has no effect"),
    ("fill --ack-every 10", "--ack-every has no effect"),
    ("drain --size 100", "--size has no effect"),
    ("safe-16 --prefetch 10", "--ack-every must not exceed --prefetch"),
    ("--queues 3 --consumers 2", "at least --queues"),
    ("--list", "takes no other arguments"),
])
def test_a_bad_flag_is_explained(tool: Tool, words: str, complaint: str) -> None:
    assert complaint in tool.failure(words, status=2)
