"""Queues entries, or books them in batches. Each account is a group, and so keeps its order."""

import os
import sys

import pika
from pika.adapters.blocking_connection import BlockingChannel

URL = os.environ.get("AMQP_URL", "amqp://guest:guest@localhost:5672/")
QUEUE = "ledger"


def add(channel: BlockingChannel, entries: list[str]) -> None:
    channel.confirm_delivery()
    for entry in entries:
        account = entry.partition(":")[0]
        channel.basic_publish("", QUEUE, entry.encode(), pika.BasicProperties(
            delivery_mode=2, headers={"x-group-id": account}))
    print(f"added {len(entries)}")


def take_all(channel: BlockingChannel) -> list[str]:
    """Holds all that the queue hands out, as any number of workers could between them."""
    entries = []
    while (body := channel.basic_get(QUEUE)[2]) is not None:
        entries.append(body.decode(errors="replace"))
    return entries


def main(arguments: list[str]) -> None:
    with pika.BlockingConnection(pika.URLParameters(URL)) as connection:
        channel = connection.channel()
        channel.queue_declare(QUEUE, durable=True, arguments={"x-message-groups": True})
        match arguments:
            case ["add", *entries]:
                add(channel, entries)
            case ["book"]:
                while batch := take_all(channel):
                    print("at once:", *sorted(batch))
                    channel.basic_ack(multiple=True)
            case _:
                sys.exit("usage: ledger.py add ACCOUNT:ENTRY... | book")


if __name__ == "__main__":
    main(sys.argv[1:])
