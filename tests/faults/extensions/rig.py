"""A broker of the test's own, with a client that follows it through restarts."""

import pika

from conformance.extensions.tools import counts, dead_letter_to, merged
from support.api import Api, path
from support.browsing import Browser
from support.client import Names, close_quietly, open_connection, publish, wait_for_count
from support.raw import RawClient

# About 4 MiB of messages stay in memory under this limit, and a deep backlog is three times that.
LOW_MEMORY = ("--memory-limit", "64MiB")
BODY_SIZE = 4096
DEEP = 3000


def body_of(number):
    """Every part of a body depends on its number, so that a mix-up on disk shows."""
    return b"%08d" % number * (BODY_SIZE // 8)


def read_numbers(client, count):
    """Reads so many deliveries from a RawClient, checks their bodies, and returns their numbers."""
    numbers = []
    for _ in range(count):
        body = client.read_delivery().body
        numbers.append(int(body[:8]))
        assert body == body_of(numbers[-1])
    return numbers


class Rig:
    """`channel` is in confirm mode, and is replaced at each start."""

    def __init__(self, broker):
        self.broker = broker
        self.names = Names()
        self._raw_clients = []
        self._connect()
        self.dead = self.queue()

    def stop(self, crash):
        """A crash comes while the clients are connected, so that no close forces a sync."""
        if crash:
            self.broker.kill()
        else:
            # Idle clients would never answer connection.close, and the broker would wait for them.
            self.disconnect()
            self.broker.stop()
        self.disconnect()

    def start(self):
        self.broker.start()
        self._connect()

    def restart(self, crash):
        self.stop(crash)
        self.start()

    def disconnect(self):
        while self._raw_clients:
            self._raw_clients.pop().drop()
        close_quietly(self.channel.connection)

    def raw(self):
        self._raw_clients.append(RawClient(self.broker.url))
        return self._raw_clients[-1].open()

    def queue(self, *tables):
        """Declares a durable queue with all the given arguments."""
        name = self.names.queue()
        self.channel.queue_declare(name, durable=True, arguments=merged(*tables))
        return name

    def source(self, *tables):
        """As `queue`, for one whose dead letters go to `dead`."""
        return self.queue(dead_letter_to(self.dead), *tables)

    def exchange(self, kind="direct", **options):
        name = self.names.exchange()
        self.channel.exchange_declare(name, kind, durable=True, **options)
        return name

    def store(self, queue, *bodies, **properties):
        """Publishes persistent messages, and waits for their confirms."""
        publish(self.channel, queue, *bodies, delivery_mode=2, **properties)

    def sync(self):
        """Returns once all that `channel` has done is on disk: commits are one ordered stream."""
        self.store(self.queue(), b"")

    def fill(self, queue, count, delivery_mode=2, properties_of=lambda number: {}):
        """Publishes messages numbered from 0, and waits for their confirms."""
        def message(number):
            properties = pika.BasicProperties(delivery_mode=delivery_mode, **properties_of(number))
            return body_of(number), b"".join(properties.encode())

        self.raw().publish_confirmed(queue, map(message, range(count)))

    def numbers_in(self, queue, count):
        """Empties `queue` once it holds `count` messages made by `fill`; returns their numbers."""
        wait_for_count(self.channel, queue, count)
        client = self.raw()
        client.consume(queue, no_ack=True)
        numbers = read_numbers(client, count)
        # A delivery too many would arrive in place of close-ok.
        client.close()
        return numbers

    def listed(self, queue):
        """The queue's entry in GET /api/queues, or None."""
        return next((entry for entry in self.broker.api("queues") if entry["name"] == queue), None)

    def wait_for_counts(self, queue, **expected):
        return Api(self.broker.http_url).wait_for(path("queues", "/", queue), counts(**expected))

    def browser(self, queue):
        """It is stale after a restart."""
        return Browser(Api(self.broker.http_url), queue)

    def _connect(self):
        self.channel = open_connection(self.broker.url).channel()
        self.channel.confirm_delivery()
