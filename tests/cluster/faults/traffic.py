"""Clients that keep coming back, to any node, and write down what they see."""

import random
import socket
import threading
import time
from urllib.parse import urlsplit

from pika import spec

from cluster.faults.checker import History
from support import wire
from support.raw import RawClient

WINDOW = 20
PATIENCE_SECONDS = 3
ONCE = {"x-message-deduplication": True, "x-cache-ttl": 86_400_000}
QUEUES = {"plain": {}, "once": ONCE, "log": {**ONCE, "x-queue-type": "stream"}}


def body_of(publisher, number):
    size = 40_000 if number % 500 == 0 else number % 300
    return b"%d %d " % (publisher, number) + bytes([97 + number % 26]) * size


def message_in(body):
    publisher, number, _ = body.split(b" ")
    message = int(publisher), int(number)
    # No publisher has this number, so it counts as invented.
    return message if body == body_of(*message) else (-1, message[1])


class Client(RawClient):
    def __init__(self, url):
        address = urlsplit(url)
        peer = socket.create_connection((address.hostname, address.port), PATIENCE_SECONDS)
        super().__init__(url, peer)

    def read_method(self, channel=None):
        method = super().read_method()
        if isinstance(method, spec.Connection.Close) and method.reply_code == 320:
            raise ConnectionError(method.reply_text)
        return method


class Traffic:
    def __init__(self, urls):
        self.urls = urls
        self.history = History()
        self.publishing = self.running = True
        self.failures = []
        self.threads = []

    def start(self):
        self.repeat(self.declare)
        self.threads = [threading.Thread(target=self.repeat, args=work, daemon=True) for work in [
            *((self.publish, publisher) for publisher in range(3)),
            (self.consume, "plain"), (self.consume, "once"), (self.follow,)]]
        for thread in self.threads:
            thread.start()

    def confirmed(self):
        assert not self.failures, self.failures
        return sum(self.history.confirmed.values())

    def repeat(self, work, *arguments):
        """Until `work` returns."""
        while self.running:
            try:
                client = Client(random.choice(self.urls))
                try:
                    return work(client.open(), *arguments)
                finally:
                    client.drop()
            except OSError:
                time.sleep(0.05)
            except Exception as failure:
                self.failures.append(failure)
                raise

    def declare(self, client):
        for name, arguments in QUEUES.items():
            client.call(spec.Queue.Declare(queue=name, durable=True, arguments=arguments))
            client.call(spec.Queue.Bind(queue=name, exchange="amq.fanout"))

    def publish(self, client, publisher):
        sent, confirmed = self.history.sent, self.history.confirmed
        client.call(spec.Confirm.Select())
        first = number = confirmed.setdefault(publisher, 0)
        while self.publishing or confirmed[publisher] < sent[publisher]:
            end = confirmed[publisher] + WINDOW if self.publishing else sent[publisher]
            for number in range(number, end):
                sent[publisher] = max(sent.get(publisher, 0), number + 1)
                key = wire.short_string(b"%d-%d" % (publisher, number))
                client.publish("", body_of(publisher, number), b"\x10\x80\x02" + key,
                               exchange="amq.fanout")
            number = end
            confirmed[publisher] = first + client.expect(spec.Basic.Ack).delivery_tag
            # Or the checker's memory would be the limit of a run.
            time.sleep(random.random() / 10)

    def consume(self, client, queue):
        client.call(spec.Basic.Qos(prefetch_count=50))
        client.consume(queue)
        while self.running:
            delivery = client.read_delivery()
            seen = message_in(delivery.body), delivery.method.redelivered
            getattr(self.history, queue).append(seen)
            client.send(spec.Basic.Ack(delivery.method.delivery_tag))

    def follow(self, client):
        client.call(spec.Basic.Qos(prefetch_count=50))
        client.consume("log", arguments={"x-stream-group": "audit", "x-stream-offset": "first"})
        while self.running:
            self.history.followed.append(self.read_event(client))

    def read_event(self, client):
        delivery = client.read_delivery()
        client.send(spec.Basic.Ack(delivery.method.delivery_tag))
        offset = delivery.properties.partition(b"x-stream-offsetl")[2][:8]
        return int.from_bytes(offset, "big"), message_in(delivery.body)

    def replay(self, client):
        count = client.message_count("log")
        client.call(spec.Basic.Qos(prefetch_count=1000))
        client.consume("log", arguments={"x-stream-offset": "first"})
        self.history.replayed = [self.read_event(client) for _ in range(count)]

    def stop_publishing(self):
        self.publishing = False
        for thread in self.threads[:3]:
            thread.join()

    def finish(self):
        """Requires: the queues are empty."""
        self.repeat(self.replay)
        self.running = False
        for thread in self.threads:
            thread.join()
        assert not self.failures, self.failures
        return self.history
