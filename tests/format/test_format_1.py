"""Data directories of format 1, as release 0.1.0 left them, and all that they hold.

NEITHER THIS FILE NOR ITS SAMPLES MAY EVER CHANGE. If a test here fails, the broker can no longer
read its users' data: mend the broker. A later format gets samples and a test of its own.

write_sample.py made the samples, each ended by kill -9, under a wall clock that stood still:

    node      Most kinds of record: the first day's in tables and blob files, the second's only in
              the write-ahead log
    cluster   The same in three members, the second day's only in their commit logs
    overdue   Deadlines of 2020, and rejections that a full disk left undone
    aged      Keys, streams and a tombstone of 2020
    variants  Two generations of keys, and a group at a priority
    sweep, deletion, import, body    Killed in the middle of that
"""

import base64
import hashlib
import json
import shutil
import subprocess
import tarfile
import time
from pathlib import Path

import pytest
from pika import BasicProperties, spec

from support.api import Api, part_of, path
from support.broker import environment_with
from support.cluster import Cluster, Etcd
from support.raw import RawClient

pytestmark = pytest.mark.usefixtures("one_thread_count")

SAMPLES = {
    "node": "341c0e8e5a123f6ec5e44e0fedcde7302878c5ad47f66d872b04d021ccd50cfa",
    "cluster": "56d04a10c7a08c58fa72660c4f01963f47ecacc26bebcbf95f9b9491bfefb78c",
    "overdue": "b24ef4b6a5047772cc4c6b195d2e2238f6aedba3c2008cab6eefacd9b23db2f0",
    "aged": "f81f7a8d00e89e7b5db3ec2889eaec690b45943f119ee663a6bbbf2b62e037d8",
    "variants": "32412aaa09aa9787ec088337afb8640507f190f8fea56dc501266b2707c6fd2d",
    "sweep": "654e2d12fc7123f38766c8621204dfa7a973e105032234cad451dda287d27a77",
    "deletion": "5ae60535d54906567f060508bf6c126c017cbfabce7f1e443e8e2ae95c928571",
    "import": "53274737f493aa713126ac94373af1dc78e7f3df7df8824b75e681180fc42991",
    "body": "6b5ea5eca0ce5a8b90828705729f82e215ac2d6b3b8c0b522b1a00efede8c0d7",
}
DAY = 86_400_000
FIRST_DAY = 7_258_118_400_000  # 2200-01-01, in milliseconds.
SECOND_DAY = FIRST_DAY + DAY
LONG_AGO = 1_577_836_800_000  # 2020-01-01
PERSISTENT = {"delivery_mode": 2}
EVERY_PROPERTY = (
    b"\xff\xfc\x0atext/plain\x05utf-8" + bytes.fromhex("""0000009b
        0174 74 01        0162 62 f8        0142 42 c8        0173 73 f9c0      0155 55 f9bf
        0175 75 ea60      0149 49 fffb1e00  0169 69 ee6b2800  016c 6c ffffff0000000000
        014c 4c 0000020000000000            0166 66 3fc00000  0164 64 c002000000000000
        0154 54 000000006553f100            0144 44 020000013a
        0153 53 00000007 6772c3b6c39f65     0178 78 00000002 00ff               0156 56
        0141 41 0000000a 6201 530000000374776f                0146 46 00000005 02696e7400""")
    + b"\x02\x07\x07request\x07replies\x0a2592000000\x04id-1\x00\x00\x00\x00\x65\x53\xf1\x01"
    + b"\x04kind\x05guest\x03app\x03old")


def archive_of(sample):
    return Path(__file__).with_name(f"format-1-{sample}.tar.xz")


def unpack(sample, name, data_dir):
    with tarfile.open(archive_of(sample)) as archive:
        for entry in archive:
            if entry.name.startswith(f"{name}/"):
                file = data_dir / Path(entry.name).relative_to(name)
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(archive.extractfile(entry).read())


def run(broker, command):
    done = subprocess.run([broker.binary, command, "--data-dir", broker.data_dir],
                          capture_output=True, text=True, env=environment_with({}))
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pattern(size):
    return (bytes(range(251)) * (size // 251 + 1))[:size]


def expect(found, expected):
    """A later release may add keys to the API's objects."""
    assert part_of(found, expected) == expected


def rows(items, *keys):
    return sorted((tuple(item[key] for key in keys) for item in items), key=repr)


def properties_of(message):
    decoded = BasicProperties()
    decoded.decode(message.properties)
    return {name: value for name, value in vars(decoded).items() if value is not None}


def headers_of(message):
    return properties_of(message).get("headers", {})


def bodies(messages):
    return [message.body for message in messages]


class Client(RawClient):
    """It shows the properties' bytes, which a client library would not."""

    def __init__(self, broker, vhost="/", login=("guest", "guest")):
        super().__init__(broker.url)
        self.user, self.password = login
        self.tune()
        self.call(spec.Connection.Open(vhost), 0)
        self.call(spec.Channel.Open())

    def put(self, key, body, exchange="", **properties):
        encoded = b"".join(BasicProperties(**PERSISTENT, **properties).encode())
        self.publish_confirmed(key, [(body, encoded)], exchange)

    def take(self, queue, no_ack=True):
        """All that the queue gives now."""
        messages = []
        while True:
            self.send(spec.Basic.Get(queue=queue, no_ack=no_ack))
            if isinstance(reply := self.read_method(), spec.Basic.GetEmpty):
                return messages
            messages.append(self.read_content(reply))

    def contents(self, queue):
        """Of each message: exchange, routing key, body, properties and `redelivered`."""
        return [(message.method.exchange, message.method.routing_key, message.body,
                 properties_of(message), message.method.redelivered)
                for message in self.take(queue)]

    def read(self, stream, count, arguments):
        self.call(spec.Basic.Qos(prefetch_count=100))
        tag = self.consume(stream, arguments=arguments)
        messages = [self.read_delivery() for _ in range(count)]
        self.call(spec.Basic.Cancel(tag))
        return messages

    def reject(self, message):
        self.send(spec.Basic.Reject(message.method.delivery_tag, requeue=False))
        self.round_trip()


def browse(api, queue, *keys):
    items = api.get(path("queues", "/", queue, "messages"))["items"]
    return [tuple(item.get(key) for key in keys) for item in items]


def await_count(api, queue, count):
    api.wait_for(path("queues", "/", queue), {"messages": count})


def release(api, queue, state, target):
    """Ends the wait of a queue's messages, which no test could sit out."""
    route = path("queues", "/", queue)
    ids = [item["id"] for item in api.get(f"{route}/messages", state=state)["items"]]
    assert api.post(f"{route}/redrive", {"ids": ids, "target": target})["moved"] == len(ids)


def expect_records(broker, api):
    assert rows(api.get("vhosts"), "name", "description", "tags", "default_queue_type") == [
        ("/", "", [], "classic"), ("shop", "Où l'on vend", ["eu", "live"], "quorum")]
    assert rows(api.get("users"), "name", "tags", "limits") == [
        ("ann", ["administrator"], {}),
        ("bob", ["management", "policymaker"],
         {"max-connections": 5, "max-channels": 6, "max-queues": 1}),
        ("cyd", ["monitoring"], {}), ("dee", ["management"], {}), ("eve", [], {}),
        ("guest", ["administrator"], {})]
    for login in ("ann", "ann's secret"), ("bob", "bob's"), ("cyd", "cyd's"), ("dee", "dee's"):
        assert api.as_user(login).get("whoami")["name"] == login[0]
    for login in ("ann", "bob's"), ("eve", ""), ("gone", "gone"):
        assert api.as_user(login).request("GET", "whoami").status == 401
    assert api.get("users/eve")["password_hash"] == ""
    assert rows(api.get("permissions"), "vhost", "user", "configure", "write", "read") == [
        ("/", "guest", ".*", ".*", ".*"), ("shop", "bob", "^bob", "^amq", "^(bob|orders)"),
        ("shop", "guest", ".*", ".*", ".*")]
    assert rows(api.get("topic-permissions"), "vhost", "user", "exchange", "write", "read") == [
        ("shop", "bob", "amq.topic", "^eu", "^uk")]
    policy = "vhost", "name", "pattern", "apply-to", "priority", "definition"
    assert rows(api.get("policies"), *policy) == [
        ("shop", "bounded", "^orders", "queues", 3,
         {"max-length": 1000, "overflow": "reject-publish"})]
    assert rows(api.get("operator-policies"), *policy) == [
        ("shop", "capped", "^ord", "quorum_queues", 4, {"max-length": 200})]
    assert api.get("queues/shop/orders")["effective_policy_definition"] == {
        "max-length": 200, "overflow": "reject-publish"}
    assert rows(api.get("vhost-limits"), "vhost", "value") == [
        ("shop", {"max-connections": 50, "max-queues": 60})]
    parameters = dict(rows(api.get("global-parameters"), "name", "value"))
    assert parameters.pop("internal_cluster_id") in (
        "leveret-cluster-id-lccK7w8+UnjUeOkOaYo6", "leveret-cluster-id-yIQk4Rc0hzU3kGlTJYPe")
    assert parameters == {"note": "only in the log",
                          "owner": {"team": "ops", "floors": [1, 2.5, None, True]}}

    # His one queue still counts as his.
    bob = Client(broker, "shop", ("bob", "bob's"))
    bob.send(spec.Queue.Declare(queue="bob's second", durable=True))
    assert bob.expect(spec.Channel.Close).reply_code == 406
    bob.drop()


def expect_topology(api):
    definitions = api.get("definitions")
    assert all(item["durable"] for item in definitions["exchanges"] + definitions["queues"])
    assert rows(definitions["exchanges"],
                "vhost", "name", "type", "auto_delete", "internal", "arguments") == [
        ("/", "direct", "direct", False, False, {"alternate-exchange": "fanout"}),
        ("/", "fanout", "fanout", False, False, {}),
        ("/", "hash", "x-consistent-hash", False, False, {"hash-header": "user"}),
        ("/", "headers", "headers", False, False, {}),
        ("/", "inner", "fanout", True, True, {}),
        ("/", "later", "x-delayed-message", False, False, {"x-delayed-type": "direct"}),
        ("/", "topic", "topic", False, False, {})]
    assert rows(definitions["bindings"], "vhost", "source", "destination_type", "destination",
                "routing_key", "arguments") == [
        ("/", "amq.topic", "queue", "log", "log.#", {}),
        ("/", "direct", "queue", "bcc", "unseen", {}),
        ("/", "direct", "queue", "cc", "seen", {}),
        ("/", "fanout", "queue", "copies", "", {}),
        ("/", "fanout", "queue", "files", "", {}),
        ("/", "hash", "queue", "idle", "2", {}),
        ("/", "headers", "queue", "plain", "", {"x-match": "any", "size": 3, "colour": "red"}),
        ("/", "inner", "queue", "idle", "", {}),
        ("/", "later", "queue", "delayed", "soon", {}),
        ("/", "topic", "exchange", "inner", "in.#", {}),
        ("/", "topic", "queue", "plain", "a.*.#", {})]
    assert api.post("exchanges/%2F/topic/route", {"routing_key": "in.x"})["queues"] == ["idle"]

    classic, quorum, stream = ({"x-queue-type": kind} for kind in ("classic", "quorum", "stream"))
    backoff = {"x-delayed-retry-min": 7 * DAY, "x-delayed-retry-type": "returned"}
    queues = api.get("queues")
    assert [queue["name"] for queue in queues if queue["auto_delete"]] == ["idle"]
    assert {(queue["vhost"], queue["name"]):
            (queue["messages"], queue["message_bytes"], queue["arguments"])
            for queue in queues} == {
        ("/", "bcc"): (1, 6, {**classic, "x-dead-letter-exchange": "direct"}),
        ("/", "cc"): (1, 6, classic),
        ("/", "copies"): (1, 1_053_576, classic),
        ("/", "dead"): (1, 8, classic),
        ("/", "delayed"): (2, 11, classic),
        ("/", "due"): (2, 12, {**quorum, "x-delayed-retry-min": 1000}),
        ("/", "dying"): (0, 0, {**classic, "x-dead-letter-exchange": "",
                                "x-dead-letter-routing-key": "dead"}),
        ("/", "files"): (3, 1_119_111, classic),
        ("/", "groups"): (8, 16, {**classic, **backoff, "x-message-groups": True,
                                  "x-message-ttl": 30 * DAY}),
        ("/", "idle"): (0, 0, classic),
        ("/", "log"): (4, 40_003, {**stream, "x-max-length-bytes": 40_100}),
        ("/", "numbers"): (5, 11, classic),
        ("/", "once"): (2, 8, {**classic, "x-message-deduplication": True,
                               "x-cache-ttl": 30 * DAY}),
        ("/", "plain"): (6, 25, classic),
        ("/", "purged"): (2, 16, classic),
        ("/", "retries"): (2, 15, {**quorum, **backoff}),
        ("/", "table"): (6, 10, {**stream, "x-stream-compaction-key": "key",
                                 "x-stream-tombstone-ttl": 30 * DAY}),
        ("/", "urgent"): (4, 41, {**classic, "x-max-priority": 5, "x-message-ttl": 30 * DAY}),
        ("shop", "bob's"): (0, 0, quorum),
        ("shop", "orders"): (1, 23, quorum)}


def expect_messages(broker, api, client):
    assert browse(api, "plain", "enqueued_at", "expires_at") == [
        (FIRST_DAY, FIRST_DAY + 30 * DAY), *[(FIRST_DAY, None)] * 3, *[(SECOND_DAY, None)] * 2]
    first = client.get("plain")
    assert (first.body, first.properties) == (b"everything", EVERY_PROPERTY)
    assert not first.method.redelivered
    assert client.contents("plain") == [
        ("", "plain", b"one", PERSISTENT, False), ("", "plain", b"two", PERSISTENT, False),
        ("topic", "a.b.c", b"", {**PERSISTENT, "type": "empty"}, False),
        ("", "plain", b"three", PERSISTENT, False), ("", "plain", b"last", PERSISTENT, False)]
    assert client.contents("numbers") == [("", "numbers", body, PERSISTENT, True)
                                          for body in (b"1", b"63", b"64", b"130", b"249")]
    assert client.contents("urgent") == [
        ("", "urgent", body, {**PERSISTENT, "priority": priority}, False) for body, priority in [
            (b"first at 5", 5), (b"second at 5", 5), (b"first at 2", 2), (b"first at 0", 0)]]
    # The second was never delivered, but lies below the delivery mark.
    assert client.contents("purged") == [("", "purged", b"0", PERSISTENT, True),
                                         ("", "purged", b"after the purge", PERSISTENT, True)]
    shop = Client(broker, "shop")
    assert shop.contents("orders") == [
        ("", "orders", b"stored though transient", {"delivery_mode": 1}, False)]
    shop.close()


def expect_large_bodies(client):
    # It would replace an old one if it got its id.
    client.put("files", b"new" * 20_000)
    shared = ("fanout", "", pattern(1_053_576), PERSISTENT, False)
    assert client.contents("files") == [
        shared, *(("", "files", body, PERSISTENT, False)
                  for body in (pattern(32_767), pattern(32_768), b"new" * 20_000))]
    # The confirm shows that the other holder has let go on disk.
    client.put("files", b"")
    assert client.contents("copies") == [shared]


def expect_notes(api, client):
    copied = ("direct", "nowhere", b"copied", {**PERSISTENT, "headers": {"CC": ["seen"]}}, False)
    assert client.contents("cc") == [copied]
    # As a dead letter it is routed by both further keys again.
    client.reject(client.get("bcc", no_ack=False))
    for queue in "cc", "bcc":
        await_count(api, queue, 1)
        assert bodies(client.take(queue)) == [b"copied"]

    death = {"queue": "dying", "reason": "rejected", "exchange": "", "routing-keys": ["dying"],
             "time": SECOND_DAY // 1000, "count": 1}
    assert browse(api, "dead", "exchange", "routing_key", "payload", "properties") == [
        ("", "dead", "rejected", {**PERSISTENT, "headers": {"x-death": [death], **{
            f"x-{which}-death-{key}": death[key]
            for which in ("first", "last") for key in ("queue", "reason", "exchange")}}})]
    # Its history is the broker's own, and so is carried on.
    api.put("policies/%2F/back", {"pattern": "^dead$", "definition": {
        "dead-letter-exchange": "", "dead-letter-routing-key": "dying"}})
    for queue, following in ("dead", "dying"), ("dying", "dead"):
        client.reject(client.get(queue, no_ack=False))
        await_count(api, following, 1)
    assert rows(headers_of(client.get("dead"))["x-death"], "queue", "count") == [
        ("dead", 1), ("dying", 2)]


def expect_waiting_messages(api, client):
    keys = "payload", "state", "ready_at", "delivery_count"
    assert browse(api, "delayed", *keys) == [("after", "delayed", FIRST_DAY + 10 * DAY, 0),
                                             ("plugin", "delayed", SECOND_DAY + 20 * DAY, 0)]
    assert browse(api, "retries", *keys) == [("returned", "ready", None, 2),
                                             ("waiting", "retrying", SECOND_DAY + 7 * DAY, 1)]
    assert client.take("delayed") == []
    assert client.contents("retries") == [
        ("", "retries", b"returned", {**PERSISTENT, "headers": {"x-delivery-count": 2}}, True)]
    assert client.contents("due") == [
        ("", "due", b"retried", {**PERSISTENT, "headers": {"x-delivery-count": 1}}, True),
        ("", "due", b"fresh", PERSISTENT, False)]
    release(api, "delayed", "delayed", "idle")
    release(api, "retries", "retrying", "idle")
    assert client.contents("idle") == [
        ("", "delayed", b"after", {**PERSISTENT, "headers": {"x-deliver-after": 10 * DAY}}, False),
        ("later", "soon", b"plugin", {**PERSISTENT, "headers": {"x-delay": -20 * DAY}}, False),
        ("", "retries", b"waiting", PERSISTENT, False)]


def expect_groups(api, client):
    """f1 is in its backoff, h1 was held, q1 was requeued, and s1 is done."""
    assert sorted(browse(api, "groups", "payload", "delivery_count", "expires_at", "ready_at")) == [
        ("f1", 1, None, SECOND_DAY + 7 * DAY),
        *((label, int(label == "q1"), SECOND_DAY + 30 * DAY, None)
          for label in ("f2", "h1", "h2", "q1", "q2", "s2", "s3"))]
    # These find their groups by the stored hashes.
    for label in "f3", "h3":
        client.put("groups", label.encode(), headers={"x-group-id": label[0]})

    def expect_turns(*turns):
        for turn in turns:
            held = client.take("groups", no_ack=False)
            assert sorted(bodies(held)) == turn.split()
            for message in held:
                assert headers_of(message)["x-group-id"] == message.body[:1].decode()
                client.send(spec.Basic.Ack(message.method.delivery_tag))

    expect_turns(b"h1 q1 s2", b"h2 q2 s3", b"h3", b"")
    release(api, "groups", "retrying", "idle")
    assert bodies(client.take("idle")) == [b"f1"]
    expect_turns(b"f2", b"f3", b"")


def expect_deduplication(client):
    for key in "taken", "kept", "late", "new":
        client.put("once", b"again", message_id=key)
    assert [(message.body, properties_of(message)) for message in client.take("once")] == [
        (b"kept", {**PERSISTENT, "headers": {"x-deduplication-header": "kept"}}),
        (b"late", {**PERSISTENT, "message_id": "late"}),
        (b"again", {**PERSISTENT, "message_id": "new"})]


def expect_log(api, client):
    expect(api.get("queues/%2F/log"), {"first_offset": 1, "next_offset": 5, "stream_bytes": 40_046})
    assert rows(api.get("queues/%2F/log/cursors"), "name", "offset") == [
        ("audit", 4), ("billing", 2)]
    assert [(message.method.exchange, message.method.routing_key, message.body,
             properties_of(message))
            for message in client.read("log", 4, {"x-stream-offset": "first"})] == [
        ("", "log", b"1", {"delivery_mode": 1, "headers": {"x-stream-offset": 1}}),
        ("", "log", b"2", {"delivery_mode": 1, "headers": {"x-stream-offset": 2}}),
        ("amq.topic", "log.large", pattern(40_000),
         {**PERSISTENT, "headers": {"x-stream-offset": 3}}),
        ("", "log", b"4",
         {**PERSISTENT, "headers": {"x-stream-offset": 4, "x-stream-filter-value": "eu"}})]
    for cursor, expected in ("audit", [(4, False)]), ("billing", [(2, True), (3, True), (4, True)]):
        assert [(headers_of(message)["x-stream-offset"], message.method.redelivered) for message
                in client.read("log", len(expected), {"x-stream-group": cursor})] == expected
    found = api.get("queues/%2F/log/messages", timestamp=FIRST_DAY // 1000 + 1)["items"]
    assert rows(found, "offset", "enqueued_at") == [(3, SECOND_DAY), (4, SECOND_DAY)]


def expect_compacted_stream(api, client):
    def table(count):
        return [(headers_of(message)["x-stream-offset"], headers_of(message)["key"], message.body)
                for message in client.read("table", count, {"x-stream-offset": "first"})]

    expect(api.get("queues/%2F/table"),
           {"next_offset": 9, "compacted_offset": 9, "stream_bytes": 112})
    assert table(6) == [(1, "b", b"b1"), (3, "d", b"d1"), (5, "f", b"f1"), (6, "a", b"a2"),
                        (7, "e", b"e2"), (8, "c", b"")]
    # Each finds the message that it replaces by its stored key.
    for key in "bfac":
        client.put("table", b"new", headers={"key": key})
    api.wait_for("queues/%2F/table", {"compacted_offset": 13, "messages": 6})
    assert table(6) == [(3, "d", b"d1"), (7, "e", b"e2"), (9, "b", b"new"), (10, "f", b"new"),
                        (11, "a", b"new"), (12, "c", b"new")]


def expect_everything(broker):
    """What the samples `node` and `cluster` hold. It takes the messages."""
    api, client = Api(broker.http_url), Client(broker)
    expect_records(broker, api)
    expect_topology(api)
    expect_messages(broker, api, client)
    expect_large_bodies(client)
    expect_notes(api, client)
    expect_waiting_messages(api, client)
    expect_groups(api, client)
    expect_deduplication(client)
    expect_log(api, client)
    expect_compacted_stream(api, client)
    client.close()


@pytest.fixture
def open_sample(make_broker):
    """open_sample(sample) is a running broker. `leveret check` must pass before and after."""
    brokers = []

    def open_one(sample, restarted=False):
        brokers.append(broker := make_broker())
        unpack(sample, "data", broker.data_dir)
        run(broker, "check")
        broker.start()
        if restarted:
            broker.restart()
        return broker

    yield open_one
    for broker in brokers:
        broker.finish()
        run(broker, "check")


at_both_starts = pytest.mark.parametrize("restarted", [False, True], ids=["first", "second"])


def test_the_samples_are_unchanged():
    assert {sample: hashlib.sha256(archive_of(sample).read_bytes()).hexdigest()
            for sample in SAMPLES} == SAMPLES


@at_both_starts
def test_a_single_node(open_sample, restarted):
    expect_everything(open_sample("node", restarted))


def test_a_detached_member(make_broker):
    broker = make_broker()
    unpack("cluster", "b", broker.data_dir)
    for command in "check", "detach", "check":
        run(broker, command)
    broker.start()
    expect_everything(broker)


@pytest.fixture
def sample_cluster(leveret_binary, broker_threads, tmp_path, request):
    """Its members are not started, and its etcd is new."""
    binary = (shutil.which("etcd", path=request.config.rootpath / "build/tools")
              or shutil.which("etcd"))
    assert binary, "etcd is missing: run scripts/test, or put it on PATH"
    etcd = Etcd(binary, tmp_path)
    request.addfinalizer(etcd.erase)
    etcd.start()
    cluster = Cluster(leveret_binary, tmp_path, etcd, 3, broker_threads)
    request.addfinalizer(cluster.finish)
    cluster.nodes = [cluster.make_node(name) for name in "abc"]
    for node in cluster.nodes:
        unpack("cluster", node.name, node.data_dir)
    return cluster


def test_a_cluster_elects_from_its_directories_alone(sample_cluster):
    expect_everything(sample_cluster.start().roles()[0])


def test_a_cluster_goes_on_from_its_charter(sample_cluster):
    ids = {"a": "92baa4bce084ef04dffa1ba2cdad70ca", "b": "676a8e1b20790e8b945b702e640ee4ea",
           "c": "1698ba1bafc3be57bc493a16b4a7e86d"}
    charter = {
        "id": "GbL5qiqyyUQOxa0wwHw5", "epoch": 700, "leader": ids["a"],
        "terms": {"size": 3, "secret_check": "1DzrcmpNF5guwsWXrg3WfSk7IT59e9vLhVJXfJD64Ss="},
        "members": [{"id": ids[node.name], "name": node.name, "host": node.address,
                     "port": node.settings["cluster-port"]} for node in sample_cluster.nodes],
        "in_sync": [ids["a"], ids["c"]]}
    sample_cluster.settings["cluster-secret-file"].write_text("a secret of the test's own\n")
    sample_cluster.etcd.call("kv/put", {
        "key": base64.b64encode(b"/leveret/leveret/charter").decode(),
        "value": base64.b64encode(json.dumps(charter).encode()).decode()})
    leader = sample_cluster.start().roles()[0]
    assert leader.view()["epoch"] > 700
    expect_everything(leader)


@at_both_starts
def test_what_is_overdue_is_done(open_sample, restarted):
    broker = open_sample("overdue", restarted)
    api, client = Api(broker.http_url), Client(broker)
    for queue, ready in {"dead": 62, "delayed": 1, "expiring": 1, "limited": 0,
                         "rejected": 0}.items():
        api.wait_for(path("queues", "/", queue), {"messages": ready, "messages_ready": ready})
    api.wait_for("queues/%2F/failed", {"messages": 1, "messages_retrying": 1})
    assert browse(api, "failed", "payload", "delivery_count") == [("failed", 1)]
    assert bodies(client.take("delayed") + client.take("expiring")) == [b"delayed", b"stays"]
    dead = {}
    for message in client.take("dead"):
        (death,) = headers_of(message)["x-death"]
        dead.setdefault((death["queue"], death["reason"]), []).append(message.body)
    assert dead == {("rejected", "rejected"): [b"%-30000d" % number for number in range(60)],
                    ("limited", "delivery_limit"): [b"limited"],
                    ("expiring", "expired"): [b"expiring"]}
    client.close()


@at_both_starts
def test_stored_times_say_what_has_aged(open_sample, restarted):
    broker = open_sample("aged", restarted)
    api, client = Api(broker.http_url), Client(broker)
    least_age = int(time.time()) - LONG_AGO // 1000
    age = api.get("queues/%2F/plain")["oldest_message_age_seconds"]
    assert least_age <= age <= time.time() - LONG_AGO // 1000 + 1
    assert bodies(client.take("plain")) == [b"old", b"last"]
    client.put("once", b"new again", message_id="old")
    assert bodies(client.take("once")) == [b"old", b"new again"]
    api.wait_for("queues/%2F/short", {"messages": 0, "first_offset": 1, "next_offset": 1})
    api.wait_for("queues/%2F/table", {"messages": 1, "next_offset": 3})
    for stream in "long", "table":
        assert browse(api, stream, "offset", "payload", "enqueued_at") == [(0, "old", LONG_AGO)]
    client.close()


@at_both_starts
def test_both_generations_of_keys_and_a_groups_priority(open_sample, restarted):
    broker = open_sample("variants", restarted)
    api, client = Api(broker.http_url), Client(broker)
    for key in "first", "2200-01-02", "2200-01-03", "new":
        client.put("once", b"again", message_id=key)
    assert bodies(client.take("once")) == [b"first", b"2200-01-02", b"2200-01-03", b"again"]
    # g2 is blocked at priority 3, by g1 in its backoff.
    release(api, "groups", "retrying", "once")
    assert bodies(client.take("groups") + client.take("once")) == [b"at 4", b"g2", b"at 2", b"g1"]
    client.close()


@pytest.mark.parametrize("arguments, message_for, expected", [
    ({}, lambda n: {"key": f"key-{n}"}, "ccccbbaabcccbcabbcbcccac"),
    ({"hash-header": "h"}, lambda n: {"headers": {"h": f"key-{n}"}}, "cccacccbbabbbacbbbbbcccc"),
    ({"hash-header": "h"}, lambda n: {"headers": {"h": n}}, "bcacbbacbabcccacacccabcc"),
    ({"hash-header": "h"}, lambda n: {"headers": {"h": [n, {"b": True, "a": None}]}},
     "ccbbccaabccccbccccaabcab"),
    ({"hash-property": "message_id"}, lambda n: {"message_id": f"key-{n}"},
     "ccccbbaabcccbcabbcbcccac"),
    ({"hash-property": "correlation_id"}, lambda n: {"correlation_id": f"id-{n}"},
     "cccbbccbacabbbcccccbaccc"),
    ({"hash-property": "timestamp"}, lambda n: {"timestamp": n},
     "ccacacabccacccbbcbcbbbbb"),
], ids=["routing key", "text", "integer", "array", "message_id", "correlation_id", "timestamp"])
def test_a_hashed_key_stays_with_its_queue(open_sample, arguments, message_for, expected):
    """Otherwise an upgrade would part a key's new messages from its stored ones."""
    client = Client(open_sample("import"))
    client.call(spec.Exchange.Declare(0, "hash", "x-consistent-hash", arguments=arguments))
    for weight, queue in enumerate("abc", 1):
        client.call(spec.Queue.Declare(queue=queue))
        client.call(spec.Queue.Bind(0, queue, "hash", str(weight)))
    for number in range(24):
        client.put(**{"key": "", **message_for(number)}, body=b"%d" % number, exchange="hash")
    queues = {int(body): queue for queue in "abc" for body in bodies(client.take(queue))}
    assert "".join(queues[number] for number in range(24)) == expected
    client.close()


def test_an_unfinished_sweep_takes_nothing_else(open_sample):
    """A queue was purged behind a held message, and a stream and a queue with keys deleted."""
    broker = open_sample("sweep")
    api, client = Api(broker.http_url), Client(broker)
    assert rows(api.get("queues"), "name", "messages") == [("purged", 1)]
    client.call(spec.Queue.Declare(queue="stream", durable=True, arguments={
        "x-queue-type": "stream", "x-stream-compaction-key": "key"}))
    client.call(spec.Queue.Declare(queue="once", durable=True,
                                   arguments={"x-message-deduplication": True}))
    for queue in "purged", "stream", "once":
        client.put(queue, b"new", message_id="1", headers={"key": 1})
    client.close()
    broker.restart()
    client = Client(broker)
    held, new = client.contents("purged")
    assert held == ("", "purged", b"0", {**PERSISTENT, "message_id": "0", "expiration": "86400000",
                                         "headers": {"key": 0}}, True)
    assert new[2] == b"new"
    assert bodies(client.take("once")) == [b"new"]
    assert browse(Api(broker.http_url), "stream", "offset", "payload") == [(0, "new")]
    client.close()


def test_an_unfinished_deletion_is_finished(open_sample):
    broker = open_sample("deletion")
    api = Api(broker.http_url)
    assert rows(api.get("vhosts"), "name") == rows(api.get("permissions"), "vhost") == [("/",)]
    api.put("vhosts/old")
    assert api.get("queues/old") == api.get("bindings/old") == []
    api.put("queues/old/jobs", {"durable": True})
    assert api.publish("old", "jobs", "new", **PERSISTENT)
    broker.stop()
    # No client could tell if the deleted host's queue were still on disk.
    assert "Queues: 2." in run(broker, "check")
    broker.start()
    api = Api(broker.http_url)
    assert rows(api.take("old", "jobs"), "payload") == [("new",)]
    assert rows(api.take("/", "jobs"), "payload") == [("/",)]
    assert rows(api.get("definitions")["bindings"], "vhost", "source", "destination") == [
        ("/", "amq.fanout", "jobs")]


def test_an_unfinished_import_is_finished(open_sample):
    broker = open_sample("import")
    api = Api(broker.http_url)
    expect(api.get("definitions"), {
        "vhosts": [{"name": "/"}, {"name": "new"}],
        "exchanges": [{"vhost": "new", "name": "events", "type": "topic", "durable": True}],
        "queues": [{"vhost": "new", "name": "jobs", "durable": True,
                    "arguments": {"x-max-length": 9}}],
        "bindings": [{"vhost": "new", "source": "events", "destination": "jobs",
                      "destination_type": "queue", "routing_key": "job.#"}]})
    # An import that was still on record would bring it back.
    api.delete("queues/new/jobs")
    broker.restart()
    assert Api(broker.http_url).get("queues") == []


def test_an_unfinished_body_harms_no_other(open_sample):
    """The kill has also torn the end of the write-ahead log."""
    broker = open_sample("body")
    client = Client(broker)
    client.put("files", b"new" * 20_000)
    client.close()
    broker.restart()
    client = Client(broker)
    assert bodies(client.take("files")) == [pattern(40_000), b"new" * 20_000]
    client.close()
