"""Collects the events that match any of the patterns in a durable queue, and prints them."""

import argparse
import contextlib
import os

import pika

URL = os.environ.get("AMQP_URL", "amqp://guest:guest@localhost:5672/")
EXCHANGE = "events"


def main(queue: str, patterns: list[str]) -> None:
    with (pika.BlockingConnection(pika.URLParameters(URL)) as connection,
          contextlib.suppress(KeyboardInterrupt)):
        channel = connection.channel()
        channel.exchange_declare(EXCHANGE, "topic", durable=True)
        channel.queue_declare(queue, durable=True)
        for pattern in patterns:
            channel.queue_bind(queue, EXCHANGE, pattern)
        channel.basic_qos(prefetch_count=100)
        print(f"{queue} is subscribed", flush=True)
        for delivery, _properties, body in channel.consume(queue):
            print(f"{delivery.routing_key}: {body.decode(errors='replace')}", flush=True)
            channel.basic_ack(delivery.delivery_tag)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("queue")
    parser.add_argument("patterns", nargs="+")
    main(**vars(parser.parse_args()))
