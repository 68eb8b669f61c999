"""A data directory with every kind of file and record, and the means to read it back."""

import random
import re
import subprocess
from collections import Counter
from typing import NamedTuple

import pika
from pika import spec

from support import wire
from support.api import Api, path
from support.broker import Broker, environment_with
from support.raw import RawClient
from support.waiting import PATIENCE_SECONDS

LARGE = 32 * 1024
# Its name would move a terminal's cursor.
ORDERS = "orders\x1b[A"
QUEUES = {ORDERS: {}, "singles": {}, "urgent": {"x-max-priority": 3}, "files": {}, "copies": {},
          "purged": {}}
SUMMARY = re.compile(r"Messages intact: (\d+), lost: (\d+), to be delivered again: (\d+)\.")


class Verdict(NamedTuple):
    """What `leveret check` has said."""
    status: int
    text: str

    @property
    def counts(self):
        """Messages intact, lost, and to be delivered again."""
        return tuple(map(int, SUMMARY.search(self.text).groups()))


def check(broker, *flags, **options):
    done = subprocess.run([broker.binary, "check", "--data-dir", broker.data_dir, *flags],
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                          env=environment_with({}), timeout=PATIENCE_SECONDS, **options)
    assert "Sanitizer" not in done.stdout and ": runtime error: " not in done.stdout, done.stdout
    return Verdict(done.returncode, done.stdout)


def files_in(directory):
    """Every entry's content, or None for a directory. The ballast has none that matters."""
    return {entry.relative_to(directory): entry.read_bytes() if entry.is_file() else None
            for entry in directory.rglob("*") if entry.name != "ballast"}


def used_size(file):
    """Without the zeros that pad a write-ahead log."""
    return len(file.read_bytes().rstrip(b"\0"))


class Message(NamedTuple):
    number: int
    size: int
    priority: int = 0

    def content(self):
        """The body and the properties."""
        body = b"%08d" % self.number + random.Random(self.number).randbytes(self.size - 8)
        if not self.priority:
            return body, wire.PERSISTENT
        properties = pika.BasicProperties(delivery_mode=2, priority=self.priority,
                                          expiration=str(10**9 + self.number))
        return body, b"".join(properties.encode())


class Stock:
    """Fills a directory in three runs of a broker. The first two end up in tables and blob files,
    and the third stays in the write-ahead log."""

    def __init__(self, broker: Broker):
        self.data_dir = broker.data_dir
        self.published: list[Message] = []
        self.waiting = Counter()  # Once for each queue that holds it.
        self.deleted = set()  # With their queue.
        self.logged_until = {}  # For a message of the third run, where the log then ended.
        for run in (self._first_run, self._second_run, self._third_run):
            broker.start()
            self._client = RawClient(broker.url).open()
            run(Api(broker.http_url))
            self._client.close()
            broker.stop()

    def _first_run(self, api):
        self._client.call(spec.Exchange.Declare(0, "both", "fanout", durable=True))
        for queue, arguments in {**QUEUES, "deleted": {}}.items():
            self._client.call(spec.Queue.Declare(0, queue, durable=True, arguments=arguments))
        for queue in ("files", "copies"):
            self._client.call(spec.Queue.Bind(0, queue, "both", ""))
        api.put(path("policies", "/", "bounded"),
                {"pattern": ".", "definition": {"max-length": 10**6}})
        # So many chunks are swept with a range deletion.
        for _ in range(34):
            self.deleted.update(self._publish("deleted", 1, 100))
            self._publish("purged", 1, 100)
        self._publish_mix()
        self._publish("", 1, 2**20 + 5000, exchange="both")

    def _second_run(self, api):
        self._client.call(spec.Queue.Delete(0, "deleted"))
        self._client.call(spec.Queue.Purge(0, "purged"))
        self.waiting -= Counter(message for message in self.published if message.size == 100)
        for index in range(60):
            taken = self._client.get(ORDERS, no_ack=False)
            if index % 3:
                self._client.send(spec.Basic.Ack(taken.method.delivery_tag))
                del self.waiting[self.identify(taken)]
        self._publish_mix()

    def _third_run(self, api):
        log = max((self.data_dir / "store").glob("*.log"))
        self._publish_mix(lambda messages: self.logged_until.update(
            dict.fromkeys(messages, used_size(log))))
        # From here on the log holds a summary of every lane, which counts all that came before.
        self.last_summaries_at = used_size(log)
        last = [message for queue in QUEUES for message in self._publish(queue, 1, 50)]
        last += self._publish("urgent", 1, 50, priority=1) + self._publish("urgent", 1, 50, 3)
        self.logged_until.update(dict.fromkeys(last, float("inf")))

    def _publish_mix(self, confirmed=lambda messages: None):
        for turn in range(4):
            confirmed(self._publish(ORDERS, 25, 400))
            confirmed(self._publish("urgent", 10, 300, priority=1 + turn % 2 * 2))
            confirmed(self._publish("", 1, LARGE + 9000, exchange="both"))
            # Chunks under 1 KiB stay in the tables, and these fill several blocks.
            for _ in range(12):
                confirmed(self._publish("singles", 1, 900))

    def _publish(self, key, count, size, priority=0, exchange=""):
        first = len(self.published)
        messages = [Message(first + index, size, priority) for index in range(count)]
        self._client.publish_confirmed(key, map(Message.content, messages), exchange)
        self.published += messages
        self.waiting.update(messages * (2 if exchange else 1))
        return messages

    def identify(self, delivery):
        """The message that was delivered, which must be just as it was published."""
        message = self.published[int(delivery.body[:8])]
        assert (delivery.body, delivery.properties) == message.content()
        return message

    def read_all(self, broker):
        """The messages in all queues of all virtual hosts, each queue's checked for order."""
        api = Api(broker.http_url)
        found = Counter()
        for vhost in (vhost["name"] for vhost in api.get("vhosts")):
            api.put(path("permissions", vhost, "guest"),
                    {"configure": ".*", "write": ".*", "read": ".*"})
            client = RawClient(broker.url)
            client.tune()
            client.call(spec.Connection.Open(vhost), 0)
            client.call(spec.Channel.Open())
            for queue in (queue["name"] for queue in api.get(path("queues", vhost))):
                count = client.message_count(queue)
                client.consume(queue, no_ack=True)
                messages = [self.identify(client.read_delivery()) for _ in range(count)]
                assert messages == sorted(set(messages), key=lambda m: (-m.priority, m.number))
                found.update(messages)
            client.close()
        return found


def check_and_rebuild(broker, intact):
    verdict = check(broker)
    assert (verdict.status, verdict.counts) == (0, (intact, 0, 0)), verdict.text
    # This costs no message, and makes the repair copy the store.
    (broker.data_dir / "store/CURRENT").unlink()
    verdict = check(broker, "--repair")
    assert (verdict.status, "is repaired" in verdict.text) == (0, True), verdict.text
