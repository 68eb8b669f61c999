"""Queues payments, or books them. A payment's id is its key, so it is safe to send one again."""

import os
import sys

import pika
from pika.adapters.blocking_connection import BlockingChannel

URL = os.environ.get("AMQP_URL", "amqp://guest:guest@localhost:5672/")
QUEUE = "payments"
# Longer than any publisher goes on retrying.
ARGUMENTS = {"x-message-deduplication": True, "x-cache-ttl": 3_600_000}


def send(channel: BlockingChannel, payments: list[str]) -> None:
    channel.confirm_delivery()
    for payment in payments:
        channel.basic_publish("", QUEUE, payment.encode(),
                              pika.BasicProperties(delivery_mode=2, message_id=payment))
        print(f"confirmed {payment}")


def book_all(channel: BlockingChannel) -> None:
    while (message := channel.basic_get(QUEUE))[0]:
        delivery, properties, _ = message
        print(f"booked {properties.message_id}")
        channel.basic_ack(delivery.delivery_tag)


def main(arguments: list[str]) -> None:
    with pika.BlockingConnection(pika.URLParameters(URL)) as connection:
        channel = connection.channel()
        channel.queue_declare(QUEUE, durable=True, arguments=ARGUMENTS)
        match arguments:
            case ["send", *payments]:
                send(channel, payments)
            case ["book"]:
                book_all(channel)
            case _:
                sys.exit("usage: payments.py send ID... | book")


if __name__ == "__main__":
    main(sys.argv[1:])
