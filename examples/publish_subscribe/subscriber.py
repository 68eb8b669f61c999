"""Prints every announcement until Ctrl-C. Start several, and each gets them all."""

import contextlib
import os

import pika

URL = os.environ.get("AMQP_URL", "amqp://guest:guest@localhost:5672/")
EXCHANGE = "announcements"


def main() -> None:
    with (pika.BlockingConnection(pika.URLParameters(URL)) as connection,
          contextlib.suppress(KeyboardInterrupt)):
        channel = connection.channel()
        channel.exchange_declare(EXCHANGE, "fanout", durable=True)
        # The broker names this queue, and deletes it with the connection.
        inbox = channel.queue_declare("", exclusive=True).method.queue
        channel.queue_bind(inbox, EXCHANGE)
        channel.basic_qos(prefetch_count=100)
        print("subscribed", flush=True)
        for delivery, _properties, body in channel.consume(inbox):
            print(f"heard {body.decode(errors='replace')}", flush=True)
            channel.basic_ack(delivery.delivery_tag)


if __name__ == "__main__":
    main()
