"""Spreads clicks over three streams by user, or follows one of them with a named cursor."""

import contextlib
import os
import sys

import pika
from pika.adapters.blocking_connection import BlockingChannel

URL = os.environ.get("AMQP_URL", "amqp://guest:guest@localhost:5672/")
EXCHANGE = "clicks"
PARTITIONS = ["clicks-0", "clicks-1", "clicks-2"]
CURSOR = {"x-stream-group": "statistics", "x-stream-offset": "first"}


def declare(channel: BlockingChannel) -> None:
    channel.exchange_declare(EXCHANGE, "x-consistent-hash", durable=True)
    for partition in PARTITIONS:
        channel.queue_declare(partition, durable=True, arguments={"x-queue-type": "stream"})
        # The binding key is the partition's weight.
        channel.queue_bind(partition, EXCHANGE, routing_key="1")


def add(channel: BlockingChannel, clicks: list[str]) -> None:
    channel.confirm_delivery()
    for click in clicks:
        user = click.partition(":")[0]
        channel.basic_publish(EXCHANGE, user, click.encode())
    print(f"added {len(clicks)}")


def follow(channel: BlockingChannel, partition: str) -> None:
    channel.basic_qos(prefetch_count=100)
    print(f"following {partition}", flush=True)
    for delivery, _, body in channel.consume(partition, arguments=CURSOR):
        print(body.decode(errors="replace"), flush=True)
        channel.basic_ack(delivery.delivery_tag)


def main(arguments: list[str]) -> None:
    with pika.BlockingConnection(pika.URLParameters(URL)) as connection:
        channel = connection.channel()
        declare(channel)
        match arguments:
            case ["add", *clicks]:
                add(channel, clicks)
            case ["follow", partition] if partition in PARTITIONS:
                with contextlib.suppress(KeyboardInterrupt):
                    follow(channel, partition)
            case _:
                sys.exit(f"usage: clicks.py add USER:PAGE... | follow {'|'.join(PARTITIONS)}")


if __name__ == "__main__":
    main(sys.argv[1:])
