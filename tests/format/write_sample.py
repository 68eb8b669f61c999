"""Writes sample data directories with a real broker. No test runs or imports this.

    PYTHONPATH=tests /usr/bin/python3 tests/format/write_sample.py build/leveret FOLDER

It needs root, Debian's rocksdb-tools, and what scripts/test installs and builds. The archives are
named after the broker's format, and none is ever replaced. For a new format, add its records here
and to WANTED, and write a new test beside the old one.

The brokers' wall clock stands still, so that a test can name each stored time. Deadlines are
either after the year 2200 or long past. No sample has `received/`, which holds the files of a
`store/` under another name.
"""

import base64
import contextlib
import hashlib
import io
import json
import shutil
import struct
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any, Callable, Iterator

from pika import BasicProperties, spec

from support import wire
from support.api import EVERYTHING, Api
from support.broker import Broker
from support.cluster import Cluster, Etcd
from support.disk import small_disk
from support.raw import RawClient
from support.waiting import wait_until

Table = dict[str, Any]

BUILD = Path(__file__).resolve().parents[2] / "build"
MIB = 1 << 20
DAY_MS = 86_400_000
FIRST_DAY, SECOND_DAY, THIRD_DAY = "2200-01-01", "2200-01-02", "2200-01-03"
LONG_AGO = "2020-01-01"
STREAM: Table = {"x-queue-type": "stream"}
TO_DEAD: Table = {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"}
DEDUPLICATING: Table = {"x-message-deduplication": True, "x-cache-ttl": 30 * DAY_MS}
# A nack waits, and a reject does not.
BACKOFF: Table = {"x-delayed-retry-min": 7 * DAY_MS, "x-delayed-retry-type": "returned"}

WANTED = {
    "two generations", "group with a priority",
    *(f"key {tag}" for tag in "ABCEGIKLNPQRSTUbcdiklnr"), "chunk state",
    *(f"record {kind}" for kind in "vuptoOlg"),
    *(f"record i {name}" for name in ("last-host-id", "deletion", "import")),
    *(f"flag {bit:#04x} {state}" for bit in (2, 4, 8, 16) for state in ("set", "clear")),
    "settled entry", "note cc", "note bcc", "note died", "hole", "returns",
    "doom 1", "doom 2", "doom 5", "deadline on shelf 0", "deadline on shelf 1",
    "deadline on shelf 2", "delayed lane", "backoff lane", "lane of due retries", "group's lane",
    "group with a leader", "removed bits", "tombstones", "second piece", "shared body",
    "binding to a queue", "binding to an exchange", "sweep of chunks", "sweep of keys",
    "sweep of a stream"}

EVERY_FIELD = wire.entries({
    **{tag: wire.field(tag, value) for tag, value in {
        "t": True, "b": -8, "B": 200, "s": -1600, "U": -1601, "u": 60_000, "I": -320_000,
        "i": 4_000_000_000, "l": -2**40, "L": 2**41, "f": 1.5, "d": -2.25, "T": 1_700_000_000,
        "D": b"\x02\x00\x00\x01\x3a", "S": "größe".encode(), "x": b"\x00\xff", "V": b""}.items()},
    "A": wire.field("A", wire.field("b", 1) + wire.field("S", b"two")),
    "F": wire.field("F", wire.entries({"in": wire.field("t", False)}))})
EVERY_PROPERTY = b"".join([
    b"\xff\xfc", *map(wire.short_string, ("text/plain", "utf-8")), wire.long_string(EVERY_FIELD),
    b"\x02\x07", *map(wire.short_string, ("request", "replies", "2592000000", "id-1")),
    struct.pack(">Q", 1_700_000_001), *map(wire.short_string, ("kind", "guest", "app", "old"))])


class Client(RawClient):
    """Each publish is a commit, and so a chunk, of its own."""

    def __init__(self, broker: Broker, vhost: str = "/") -> None:
        super().__init__(broker.url)
        self.tune()
        self.call(spec.Connection.Open(vhost), 0)
        self.call(spec.Channel.Open())
        self.call(spec.Tx.Select())

    def commit(self) -> None:
        self.call(spec.Tx.Commit())

    def declare(self, queue: str, arguments: Table | None = None, **flags: bool) -> None:
        self.call(spec.Queue.Declare(queue=queue, durable=True, arguments=arguments, **flags))

    def stage(self, key: str, *bodies: bytes, exchange: str = "", **properties: Any) -> None:
        encoded = b"".join(BasicProperties(**{"delivery_mode": 2, **properties}).encode())
        for body in bodies:
            self.publish(key, body, encoded, exchange=exchange)

    def put(self, key: str, *bodies: bytes, **options: Any) -> None:
        self.stage(key, *bodies, **options)
        self.commit()

    def hold(self, queue: str) -> int:
        return int(self.get(queue, no_ack=False).method.delivery_tag)

    def settle(self, *methods: Any) -> None:
        for method in methods:
            self.send(method)
        self.commit()


def pattern(size: int) -> bytes:
    """It compresses well, and no two pieces of 1 MiB are alike."""
    return (bytes(range(251)) * (size // 251 + 1))[:size]


def salted(algorithm: str, password: str) -> dict[str, str]:
    digest = hashlib.new(algorithm, b"salt" + password.encode()).digest()
    return {"password_hash": base64.b64encode(b"salt" + digest).decode(),
            "hashing_algorithm": f"rabbit_password_hashing_{algorithm}"}


def write_records(api: Api) -> None:
    api.put("vhosts/shop", {"description": "Où l'on vend", "tags": ["eu", "live"],
                            "default_queue_type": "quorum"})
    api.put("vhosts/gone")
    api.put("users/ann", {"password": "ann's secret", "tags": ["administrator"]})
    api.put("users/bob", {**salted("sha256", "bob's"), "tags": ["management", "policymaker"]})
    api.put("users/cyd", {**salted("sha512", "cyd's"), "tags": ["monitoring"]})
    api.put("users/dee", {**salted("md5", "dee's"), "tags": ["management"]})
    api.put("users/eve", {"password_hash": "", "tags": []})
    api.put("users/gone", {"password": "gone", "tags": []})
    api.put("user-limits/bob/max-connections", {"value": 5})
    api.put("user-limits/bob/max-channels", {"value": 6})
    api.put("user-limits/bob/max-queues", {"value": 1})
    api.put("permissions/shop/bob", {"configure": "^bob", "write": "^amq", "read": "^(bob|orders)"})
    api.put("topic-permissions/shop/bob", {"exchange": "amq.topic", "write": "^eu", "read": "^uk"})
    api.put("vhost-limits/shop/max-connections", {"value": 50})
    api.put("vhost-limits/shop/max-queues", {"value": 60})
    api.put("policies/shop/bounded", {
        "pattern": "^orders", "apply-to": "queues", "priority": 3,
        "definition": {"max-length": 1000, "overflow": "reject-publish"}})
    api.put("operator-policies/shop/capped", {
        "pattern": "^ord", "apply-to": "quorum_queues", "priority": 4,
        "definition": {"max-length": 200}})
    api.put("global-parameters/owner", {"value": {"team": "ops", "floors": [1, 2.5, None, True]}})


def write_topology(client: Client) -> None:
    for name, kind, arguments in [
            ("direct", "direct", {"alternate-exchange": "fanout"}), ("fanout", "fanout", {}),
            ("topic", "topic", {}), ("headers", "headers", {}), ("gone", "direct", {}),
            ("hash", "x-consistent-hash", {"hash-header": "user"}),
            ("later", "x-delayed-message", {"x-delayed-type": "direct"})]:
        client.call(spec.Exchange.Declare(0, name, kind, durable=True, arguments=arguments))
    client.call(spec.Exchange.Declare(0, "inner", "fanout", durable=True, auto_delete=True,
                                      internal=True))
    queues: dict[str, Table] = {
        "plain": {}, "numbers": {}, "files": {}, "copies": {}, "purged": {}, "dead": {},
        "delayed": {}, "bcc": {"x-dead-letter-exchange": "direct"}, "cc": {}, "dying": TO_DEAD,
        "urgent": {"x-max-priority": 5, "x-message-ttl": 30 * DAY_MS},
        "retries": {"x-queue-type": "quorum", **BACKOFF},
        "due": {"x-queue-type": "quorum", "x-delayed-retry-min": 1000},
        "groups": {"x-message-groups": True, "x-message-ttl": 30 * DAY_MS, **BACKOFF},
        "once": DEDUPLICATING, "log": {**STREAM, "x-max-length-bytes": 40_100},
        "table": {**STREAM, "x-stream-compaction-key": "key",
                  "x-stream-tombstone-ttl": 30 * DAY_MS}}
    for queue, arguments in queues.items():
        client.declare(queue, arguments)
    client.declare("idle", auto_delete=True)
    client.declare("gone")
    for exchange, queue, key, table in [
            ("direct", "cc", "seen", {}), ("direct", "bcc", "unseen", {}),
            ("direct", "plain", "gone", {}), ("fanout", "files", "", {}),
            ("fanout", "copies", "", {}), ("topic", "plain", "a.*.#", {}),
            ("headers", "plain", "", {"x-match": "any", "size": 3, "colour": "red"}),
            ("hash", "idle", "2", {}), ("later", "delayed", "soon", {}), ("inner", "idle", "", {}),
            ("amq.topic", "log", "log.#", {}), ("gone", "plain", "", {}),
            ("topic", "gone", "#", {})]:
        client.call(spec.Queue.Bind(0, queue, exchange, key, arguments=table))
    client.call(spec.Exchange.Bind(0, "inner", "topic", "in.#"))


def first_day(broker: Broker) -> None:
    """What the next start moves to tables and blob files."""
    api, client = Api(broker.http_url), Client(broker)
    write_records(api)
    write_topology(client)
    shop = Client(broker, "shop")
    shop.declare("orders")
    shop.put("orders", b"stored though transient", delivery_mode=1)
    bob = RawClient(broker.url.replace("guest:guest", "bob:bob's"))
    bob.tune()
    bob.call(spec.Connection.Open("shop"), 0)
    bob.call(spec.Channel.Open())
    bob.call(spec.Queue.Declare(queue="bob's", durable=True))

    client.publish("plain", b"everything", EVERY_PROPERTY)
    client.commit()
    client.stage("plain", b"one", b"two")
    client.stage("plain", b"transient", delivery_mode=1)
    client.put("a.b.c", b"", exchange="topic", type="empty")
    client.put("numbers", *(b"%d" % number for number in range(250)))
    client.put("", pattern(MIB + 5000), exchange="fanout")
    client.put("files", pattern(32_767))
    client.put("gone", b"gone")
    for priority in 0, 5, 2:
        client.put("urgent", b"first at %d" % priority, priority=priority)
    for number in range(40):
        client.put("purged", b"%d" % number)
    client.put("delayed", b"after", headers={"x-deliver-after": 10 * DAY_MS})
    client.put("once", b"taken", message_id="taken")
    client.hold("once")
    client.settle(spec.Basic.Ack(0, multiple=True))
    client.put("once", b"kept", headers={"x-deduplication-header": "kept"})
    client.put("due", b"retried", b"fresh")
    client.settle(spec.Basic.Nack(client.hold("due")))
    client.put("log", b"x" * 200)
    client.put("log", b"1", b"2", delivery_mode=None)
    for key, body in ("a", b"a" * 2000), ("b", b"b1"), ("c", b"c1"):
        client.stage("table", body, headers={"key": key})
    client.commit()
    for key in "def":
        client.stage("table", b"%s1" % key.encode(), headers={"key": key})
    client.commit()
    api.wait_for("queues/%2F/table", {"compacted_offset": 6})


def second_day(broker: Broker) -> Client:
    """What stays in the log. The client holds deliveries, and must outlive the broker."""
    api, client = Api(broker.http_url), Client(broker)
    api.delete("vhosts/gone")
    api.delete("users/gone")
    api.put("global-parameters/note", {"value": "only in the log"})
    client.call(spec.Queue.Delete(0, "gone"))
    client.call(spec.Exchange.Delete(0, "gone"))
    client.call(spec.Queue.Unbind(0, "plain", "direct", "gone"))
    api.wait_for("queues/%2F/due", {"messages_ready": 2})

    client.put("plain", b"three")
    client.put("files", pattern(32_768))
    client.put("urgent", b"second at 5", priority=5)
    tags = [client.hold("numbers") for _ in range(250)]
    client.settle(*(spec.Basic.Ack(tag) for number, tag in enumerate(tags)
                    if number not in (1, 63, 64, 130, 249)))
    client.hold("purged")
    client.call(spec.Queue.Purge(0, "purged"))
    client.put("purged", b"after the purge")
    client.put("soon", b"plugin", exchange="later", headers={"x-delay": 20 * DAY_MS})
    client.put("once", b"late", message_id="late")
    client.put("nowhere", b"copied", exchange="direct", headers={"CC": ["seen"], "BCC": ["unseen"]})
    client.put("dying", b"rejected")
    client.settle(spec.Basic.Reject(client.hold("dying"), requeue=False))

    client.put("retries", b"waiting", b"returned")
    client.settle(spec.Basic.Nack(client.hold("retries")))
    for _ in range(2):
        client.settle(spec.Basic.Reject(client.hold("retries")))

    # The first of group f fails, of h is held, of q is requeued, and of s succeeds.
    for label in "f1 f2 h1 h2 q1 q2 s1 s2 s3".split():
        client.put("groups", label.encode(), headers={"x-group-id": label[0]})
    failed, _, requeued, succeeded = (client.hold("groups") for _ in range(4))
    client.send(spec.Basic.Get(queue="groups"))
    client.expect(spec.Basic.GetEmpty)
    client.settle(spec.Basic.Nack(failed), spec.Basic.Ack(succeeded), spec.Basic.Reject(requeued))

    client.put("log.large", pattern(40_000), exchange="amq.topic")
    client.put("log", b"4", headers={"x-stream-filter-value": "eu"})
    api.wait_for("queues/%2F/log", {"first_offset": 1})
    api.put("queues/%2F/log/cursors/audit", {"offset": 4})
    client.call(spec.Basic.Qos(prefetch_count=10))
    client.consume("log", arguments={"x-stream-group": "billing", "x-stream-offset": "first"})
    read = [client.read_delivery().method.delivery_tag for _ in range(4)]
    client.settle(spec.Basic.Ack(read[0]))
    for key, body in ("a", b"a2"), ("e", b"e2"), ("c", b""):
        client.put("table", body, headers={"key": key})
    api.wait_for("queues/%2F/table", {"compacted_offset": 9, "messages": 6})
    client.put("plain", b"last")
    return client


def set_day(broker: Broker, day: str) -> Broker:
    """From its next start. Its syncs then wait while its folder has a file `stall`."""
    libraries = [BUILD / "tests/faults/libstalled_disk.so",
                 BUILD / "tests/faults/libtrue_timers.so",
                 min(Path("/usr/lib").glob("**/faketime/libfaketimeMT.so.1")),
                 "libc.so.6", "libstdc++.so.6"]  # See tests/faults/test_clocks.py.
    # RocksDB writes the host's name into each table.
    broker.launcher = [
        "unshare", "--uts", "sh", "-c", 'hostname sample && exec env "$@"', "sh",
        "LD_PRELOAD=" + ":".join(map(str, libraries)), f"FAKETIME={day} 00:00:00", "TZ=UTC",
        "FAKETIME_DONT_FAKE_MONOTONIC=1", "STALLED_WHILE=stall"]
    return broker


def logged(broker: Broker) -> bytes:
    return max((broker.data_dir / "store").glob("*.log")).read_bytes()


def kill_in_commit(broker: Broker, begin: Callable[[], object]) -> None:
    """Kills the broker once it has written the next commit, and before it can follow that up."""
    before = logged(broker).rstrip(b"\0")
    (broker.directory / "stall").touch()
    begin()
    wait_until(lambda: logged(broker).rstrip(b"\0") != before, "the commit")
    broker.kill()


def kill_in_request(broker: Broker, method: str, route: str, body: Any = None) -> None:
    api = Api(broker.http_url)
    with contextlib.closing(api.open_connection()) as connection:
        kill_in_commit(broker, lambda: connection.request(
            method, f"/api/{route}", body and json.dumps(body),
            {**api.login_headers(), "Content-Type": "application/json"}))


def write_node(broker: Broker) -> None:
    first_day(broker)
    set_day(broker, SECOND_DAY).restart()
    with contextlib.closing(second_day(broker).socket):
        broker.kill()
    assert b"only in the log" in logged(broker)
    assert all(any(broker.data_dir.glob(f"store/*.{kind}")) for kind in ("sst", "blob"))


def write_sweep(broker: Broker) -> None:
    client = Client(broker)
    queues: dict[str, Table] = {
        "purged": {}, "stream": {**STREAM, "x-stream-compaction-key": "key"}, "once": DEDUPLICATING}
    for queue, arguments in queues.items():
        client.declare(queue, arguments)
        for number in range(40):
            client.put(queue, pattern(40_000) if number == 20 else b"%d" % number,
                       message_id=str(number), expiration=str(DAY_MS), headers={"key": number})
    Api(broker.http_url).wait_for("queues/%2F/stream", {"compacted_offset": 40})
    client.hold("purged")
    client.commit()
    # In one packet, and so in one commit.
    kill_in_commit(broker, lambda: client.send_bytes(*(wire.method_frame(1, method) for method in (
        spec.Queue.Purge(0, "purged", nowait=True), spec.Queue.Delete(0, "stream", nowait=True),
        spec.Queue.Delete(0, "once", nowait=True)))))


def write_deletion(broker: Broker) -> None:
    Api(broker.http_url).put("vhosts/old")
    for vhost in "/", "old":
        client = Client(broker, vhost)
        client.declare("jobs")
        client.call(spec.Queue.Bind(0, "jobs", "amq.fanout", ""))
        client.put("jobs", vhost.encode())
    kill_in_request(broker, "DELETE", "vhosts/old")


def write_import(broker: Broker) -> None:
    kill_in_request(broker, "POST", "definitions", {
        "vhosts": [{"name": "new"}],
        "permissions": [{"vhost": "new", "user": "guest", **EVERYTHING}],
        "exchanges": [{"vhost": "new", "name": "events", "type": "topic", "durable": True}],
        "queues": [{"vhost": "new", "name": "jobs", "durable": True,
                    "arguments": {"x-max-length": 9}}],
        "bindings": [{"vhost": "new", "source": "events", "destination": "jobs",
                      "destination_type": "queue", "routing_key": "job.#"}]})


def write_body(broker: Broker) -> None:
    """No sync lies between a body's pieces and its chunk, so this is a race."""
    client = Client(broker)
    client.declare("files")
    client.put("files", pattern(40_000))
    log = max((broker.data_dir / "store").glob("*.log"))
    client.stage("files", bytes(24 * MIB))
    client.send(spec.Tx.Commit())
    while log.stat().st_size < 2 * MIB + 100_000:
        pass
    broker.kill()


def write_overdue(broker: Broker) -> None:
    """Deadlines that have passed since, and dooms that a full disk has left undone."""
    client = Client(broker)
    queues: dict[str, Table] = {
        "dead": {}, "delayed": {}, "expiring": TO_DEAD, "rejected": TO_DEAD,
        "limited": {**TO_DEAD, "x-delivery-limit": 0}, "failed": BACKOFF}
    for queue, arguments in queues.items():
        client.declare(queue, arguments)
    client.put("delayed", b"delayed", headers={"x-deliver-after": DAY_MS})
    client.put("expiring", b"stays")
    client.put("expiring", b"expiring", expiration=str(DAY_MS))
    client.put("limited", b"limited")
    client.put("failed", b"failed")
    for number in range(60):
        client.put("rejected", b"%-30000d" % number)
    limited, failed, *rejected = map(client.hold, ["limited", "failed"] + 60 * ["rejected"])
    disk = broker.data_dir.parent
    (disk / "other").write_bytes(bytes(shutil.disk_usage(disk).free - MIB))
    wait_until(lambda: not (broker.data_dir / "ballast").exists(), "the ballast to go")
    # The first of these use up the reserve for dead letters.
    for tag in rejected:
        client.settle(spec.Basic.Reject(tag, requeue=False))
    client.settle(spec.Basic.Reject(limited), spec.Basic.Nack(failed))
    broker.kill()


def write_aged(broker: Broker) -> None:
    """Keys and messages whose stored times say that they are to go, beside some that stay."""
    client = Client(broker)
    compacted: Table = {**STREAM, "x-stream-compaction-key": "key"}
    queues: dict[str, Table] = {
        "plain": {}, "once": DEDUPLICATING, "short": {**STREAM, "x-max-age": "1D"},
        "long": {**STREAM, "x-max-age": "500Y"},
        "table": {**compacted, "x-stream-tombstone-ttl": DAY_MS}}
    for queue, arguments in queues.items():
        client.declare(queue, arguments)
        client.put(queue, b"old", message_id="old", headers={"key": "kept"})
    client.put("table", b"deleted", headers={"key": "gone"})
    client.put("table", b"", headers={"key": "gone"})
    Api(broker.http_url).wait_for("queues/%2F/table", {"compacted_offset": 3, "messages": 2})
    client.put("plain", b"last")
    broker.kill()


def write_variants(broker: Broker) -> None:
    """Two generations of keys, and a group's blocked messages at a priority."""
    client = Client(broker)
    client.declare("once", {**DEDUPLICATING, "x-cache-ttl": DAY_MS * 3 // 2})
    client.declare("groups", {"x-message-groups": True, "x-max-priority": 5, **BACKOFF})
    client.put("once", b"first", message_id="first")
    for day in SECOND_DAY, THIRD_DAY:
        set_day(broker, day).restart()
        client = Client(broker)
        client.put("once", day.encode(), message_id=day)
    for label in "g1", "g2":
        client.put("groups", label.encode(), priority=3, headers={"x-group-id": "g"})
    failed = client.hold("groups")
    client.send(spec.Basic.Get(queue="groups"))
    client.expect(spec.Basic.GetEmpty)
    client.settle(spec.Basic.Nack(failed))
    for priority in 2, 4:
        client.put("groups", b"at %d" % priority, priority=priority)
    broker.kill()


@contextlib.contextmanager
def single_node(binary: Path, day: str) -> Iterator[Broker]:
    with tempfile.TemporaryDirectory() as folder, \
            small_disk("tmpfs", Path(folder), 256 * MIB) as disk:
        broker = Broker(binary, Path(folder), 1, ["--node-name", "sample"])
        broker.data_dir = disk / "data"
        try:
            set_day(broker, day).start()
            yield broker
        finally:
            if broker.is_running:
                broker.kill()


@contextlib.contextmanager
def killed_cluster(binary: Path) -> Iterator[dict[str, Path]]:
    """The contents of write_node, of which the second day's are only in the members' logs."""
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as cleanup:
        etcd = Etcd(BUILD / "tools/etcd", Path(folder))
        cleanup.callback(etcd.kill)
        etcd.start()
        cluster = Cluster(binary, Path(folder), etcd)
        cleanup.callback(cluster.finish)
        cluster.nodes = [cluster.make_node(name) for name in "abc"]
        single = Broker(binary, Path(folder), 1, ["--node-name", "a"])
        single.data_dir = cluster.nodes[0].data_dir
        cleanup.callback(single.finish)
        set_day(single, FIRST_DAY).start()
        first_day(single)
        single.stop()
        for node in cluster.nodes:
            set_day(node, SECOND_DAY).start()
        # A second epoch, and so a second file of the log.
        cluster.roles()[0].restart()
        nodes = cluster.roles()
        with contextlib.closing(second_day(nodes[0]).socket):
            for node in nodes:
                node.kill()
        for node in nodes:
            holders = [file.name for file in (node.data_dir / "store").iterdir()
                       if b"only in the log" in file.read_bytes()]
            assert holders and all(name.startswith("commits-") for name in holders), holders
        yield {node.name: node.data_dir for node in nodes}


def is_kept(file: Path) -> bool:
    return file.is_file() and not file.name.startswith(("ballast", "LOG", "LOCK", "OPTIONS"))


def keys_in(directory: Path) -> Iterator[tuple[bytes, bytes]]:
    with tempfile.TemporaryDirectory() as copy:
        for file in filter(is_kept, (directory / "store").iterdir()):
            shutil.copy(file, copy)
        listing = subprocess.check_output(["ldb", f"--db={copy}", "--hex", "scan"], text=True)
    for line in listing.splitlines():
        key, value = (bytes.fromhex(part.strip()[2:]) for part in line.split(":"))
        yield key, value


def features_of_chunk(value: bytes) -> Iterator[str]:
    """Parses it as docs/storage.md says, to its last byte."""
    source = io.BytesIO(value)

    def number(size: int) -> int:
        return int.from_bytes(source.read(size), "big")

    for _ in range(number(2)):
        if not (flags := number(1)):
            yield "settled entry"
            continue
        for bit in 2, 4, 8, 16:
            yield f"flag {bit:#04x} {'set' if flags & bit else 'clear'}"
        source.read(8 * bool(flags & 2) + 8 * bool(flags & 4))
        if flags & 8:
            *_, notes = (source.read(number(size)) for size in (1, 1, 4, 4))
            yield from (f"note {name}" for name in ("cc", "bcc", "died")
                        if wire.short_string(name) in notes)
        size = number(4)
        assert bool(flags & 16) == (size >= 32_768)
        source.read(8 if flags & 16 else size)
    assert source.tell() == len(value)


def features_of(key: bytes, value: bytes) -> Iterator[str]:
    def number_at(start: int) -> int:
        return int.from_bytes(value[start:start + 8], "big")

    tag, lane = chr(key[0]), int.from_bytes(key[13:15], "big")
    yield f"key {tag}"
    if tag == "R":
        name = key[3 + key[2]:]
        yield f"record {chr(key[1])}" + (f" {name[1:1 + name[0]].decode()}" * (key[1:2] == b"i"))
    elif tag == "B":
        yield ("binding to a queue", "binding to an exchange")[key[6 + key[5]]]
    elif tag == "S":
        yield {0x2000: "sweep of keys", 0x3000: "sweep of a stream"}.get(lane, "sweep of chunks")
    elif tag == "d":
        yield f"deadline on shelf {key[13]}"
    elif tag == "c" and len(key) == 24:
        yield "chunk state"
        for _, returns, doom in struct.iter_unpack(">BIB", value[32:]):
            yield from ["returns"] * bool(returns) + [f"doom {doom}"] * bool(doom)
    elif tag == "c":
        yield from features_of_chunk(value)
    yield from (feature for feature, is_there in {
        "delayed lane": tag == "c" and lane == 0x1000,
        "backoff lane": tag == "c" and lane == 0x1001,
        "lane of due retries": tag == "c" and lane < 0x1000 and lane % 2,
        "group's lane": tag == "c" and lane >= 0x8000,
        "hole": tag == "L" and len(value) > 59,
        "group with a leader": tag == "G" and len(value) > 19,
        "group with a priority": tag == "G" and value[18],
        "two generations": tag == "K" and number_at(16) - number_at(8) == 2,
        "removed bits": tag == "i" and len(value) > 23,
        "tombstones": tag == "T" and number_at(72) < number_at(80),
        "second piece": tag == "b" and any(key[9:]),
        "shared body": tag == "n" and value[7] > 1}.items() if is_there)


def features_in(directory: Path) -> set[str]:
    return {feature for entry in keys_in(directory) for feature in features_of(*entry)}


def pack(folder: Path, sample: str, directories: dict[str, Path]) -> None:
    version = (min(directories.values()) / "FORMAT").read_text().split()[1]
    with tarfile.open(folder / f"format-{version}-{sample}.tar.xz", "x:xz") as archive:
        for name, directory in sorted(directories.items()):
            for file in sorted(filter(is_kept, directory.rglob("*"))):
                content = file.read_bytes()
                assert tempfile.gettempdir().encode() + b"/" not in content, file
                entry = tarfile.TarInfo(f"{name}/{file.relative_to(directory)}")
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))


def main(binary: Path, folder: Path) -> None:
    found: set[str] = set()
    for sample, write, day, needed in [
            ("node", write_node, FIRST_DAY, {"hole"}),
            ("sweep", write_sweep, FIRST_DAY,
             {"sweep of chunks", "sweep of keys", "sweep of a stream"}),
            ("deletion", write_deletion, FIRST_DAY, {"record i deletion"}),
            ("import", write_import, FIRST_DAY, {"record i import"}),
            ("body", write_body, FIRST_DAY, {"key U"}),
            ("aged", write_aged, LONG_AGO, {"tombstones"}),
            ("variants", write_variants, FIRST_DAY, {"two generations", "group with a priority"}),
            ("overdue", write_overdue, LONG_AGO, {"doom 1", "doom 2", "doom 5"})]:
        for _ in range(10):
            with single_node(binary, day) as broker:
                write(broker)
                if needed <= (features := features_in(broker.data_dir)):
                    pack(folder, sample, {"data": broker.data_dir})
                    break
        else:
            sys.exit(f"{sample}: no kill has left {sorted(needed - features)}")
        print(f"{sample}: {', '.join(sorted(features - found))}")
        found |= features
    with killed_cluster(binary) as members:
        found |= features_in(members["a"])
        pack(folder, "cluster", members)
    if found != WANTED:
        sys.exit(f"missing: {sorted(WANTED - found)}; unknown: {sorted(found - WANTED)}")


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
