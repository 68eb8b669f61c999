"""Collects the documents that have all, or any, of the headers in a durable queue."""

import argparse
import contextlib
import os

import pika

URL = os.environ.get("AMQP_URL", "amqp://guest:guest@localhost:5672/")
EXCHANGE = "documents"


def main(queue: str, match: str, headers: list[str]) -> None:
    wanted = dict(header.partition("=")[::2] for header in headers)
    with (pika.BlockingConnection(pika.URLParameters(URL)) as connection,
          contextlib.suppress(KeyboardInterrupt)):
        channel = connection.channel()
        channel.exchange_declare(EXCHANGE, "headers", durable=True)
        channel.queue_declare(queue, durable=True)
        channel.queue_bind(queue, EXCHANGE, "", arguments={"x-match": match, **wanted})
        channel.basic_qos(prefetch_count=100)
        print(f"{queue} is subscribed", flush=True)
        for delivery, _properties, body in channel.consume(queue):
            print(f"got {body.decode(errors='replace')}", flush=True)
            channel.basic_ack(delivery.delivery_tag)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("queue")
    parser.add_argument("match", choices=["all", "any"])
    parser.add_argument("headers", nargs="+", metavar="NAME=VALUE")
    main(**vars(parser.parse_args()))
