"""Publishes COUNT readings without waiting for each one's confirm, and accounts for them all."""

import argparse
import os
import sys

import pika

URL = os.environ.get("AMQP_URL", "amqp://guest:guest@localhost:5672/")
QUEUE = "readings"
LIMIT = {"x-max-length": 1000, "x-overflow": "reject-publish"}
WINDOW = 100


class Publisher:
    def __init__(self, count: int) -> None:
        self.count = count
        self.sent = 0
        self.unconfirmed: dict[int, str] = {}
        self.stored = 0
        self.refused: list[str] = []
        self.failure: Exception | None = None
        self.connection = pika.SelectConnection(
            pika.URLParameters(URL),
            on_open_callback=lambda opened: opened.channel(on_open_callback=self.on_channel),
            on_open_error_callback=self.on_end, on_close_callback=self.on_end)

    def on_channel(self, channel: pika.channel.Channel) -> None:
        self.channel = channel
        channel.add_on_close_callback(self.on_channel_closed)
        channel.add_on_return_callback(self.on_return)
        channel.queue_declare(QUEUE, durable=True, arguments=LIMIT)
        channel.confirm_delivery(self.on_confirm, callback=lambda _: self.fill_window())

    def fill_window(self) -> None:
        while self.sent < self.count and len(self.unconfirmed) < WINDOW:
            # The broker numbers a channel's messages in the same way, from 1.
            self.sent += 1
            reading = self.unconfirmed[self.sent] = f"reading-{self.sent}"
            properties = pika.BasicProperties(delivery_mode=2, message_id=str(self.sent))
            self.channel.basic_publish("", QUEUE, reading.encode(), properties, mandatory=True)
        if not self.unconfirmed and self.connection.is_open:
            self.connection.close()

    def on_return(self, _channel: object, _method: object, properties: pika.BasicProperties,
                  _body: bytes) -> None:
        # The queue is gone. An ack follows all the same, and must not count as stored.
        self.refused.append(self.unconfirmed.pop(int(properties.message_id)))

    def on_confirm(self, frame: pika.frame.Method) -> None:
        confirm, last = frame.method, frame.method.delivery_tag
        for tag in list(self.unconfirmed):
            if tag == last or (confirm.multiple and tag < last):
                reading = self.unconfirmed.pop(tag)
                if isinstance(confirm, pika.spec.Basic.Ack):
                    self.stored += 1
                else:
                    self.refused.append(reading)
        self.fill_window()

    def on_channel_closed(self, _channel: object, reason: Exception) -> None:
        if self.connection.is_open:
            self.failure = reason
            self.connection.close()

    def on_end(self, _connection: object, reason: Exception) -> None:
        if not isinstance(reason, pika.exceptions.ConnectionClosedByClient):
            self.failure = reason
        self.connection.ioloop.stop()


def main(count: int) -> None:
    publisher = Publisher(count)
    try:
        publisher.connection.ioloop.start()
    except KeyboardInterrupt:
        publisher.failure = InterruptedError("Ctrl-C")
    print(f"stored {publisher.stored}", flush=True)
    if publisher.failure:
        sys.exit(f"error: {len(publisher.refused)} refused and {len(publisher.unconfirmed)} "
                 f"in doubt, after {publisher.failure!r}")
    if publisher.refused:
        sys.exit(f"error: {len(publisher.refused)} refused, from {publisher.refused[0]} on")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int)
    main(parser.parse_args().count)
