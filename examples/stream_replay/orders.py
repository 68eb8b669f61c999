"""Appends events to a stream, replays them from an offset, or follows them with a named cursor."""

import os
import sys
from itertools import islice

import pika
from pika.adapters.blocking_connection import BlockingChannel

URL = os.environ.get("AMQP_URL", "amqp://guest:guest@localhost:5672/")
STREAM = "orders"
ARGUMENTS = {"x-queue-type": "stream", "x-max-age": "30D"}


def add(channel: BlockingChannel, events: list[str]) -> None:
    channel.confirm_delivery()
    for event in events:
        channel.basic_publish("", STREAM, event.encode())
    print(f"added {len(events)}")


def read(channel: BlockingChannel, arguments: dict[str, str | int], count: int) -> None:
    """Prints so many events, and waits for those that are not there yet."""
    channel.basic_qos(prefetch_count=100)
    for delivery, properties, body in islice(channel.consume(STREAM, arguments=arguments), count):
        offset = int(properties.headers["x-stream-offset"])
        print(offset, body.decode(errors="replace"), flush=True)
        channel.basic_ack(delivery.delivery_tag)


def main(arguments: list[str]) -> None:
    with pika.BlockingConnection(pika.URLParameters(URL)) as connection:
        channel = connection.channel()
        channel.queue_declare(STREAM, durable=True, arguments=ARGUMENTS)
        match arguments:
            case ["add", *events]:
                add(channel, events)
            case ["replay", start, count]:
                offset: str | int = int(start) if start.isdigit() else start
                read(channel, {"x-stream-offset": offset}, int(count))
            case ["resume", name, count]:
                # The offset counts only when the cursor is new.
                read(channel, {"x-stream-group": name, "x-stream-offset": "first"}, int(count))
            case _:
                sys.exit("usage: orders.py add EVENT... | replay OFFSET COUNT | resume NAME COUNT")


if __name__ == "__main__":
    main(sys.argv[1:])
