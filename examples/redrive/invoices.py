"""Queues invoices, or sends them. One that cannot be sent becomes a dead letter."""

import os
import sys

import pika
from pika.adapters.blocking_connection import BlockingChannel

URL = os.environ.get("AMQP_URL", "amqp://guest:guest@localhost:5672/")
QUEUE, FAILED = "invoices", "invoices.failed"


def send_all(channel: BlockingChannel, unreachable: list[str]) -> None:
    while (message := channel.basic_get(QUEUE))[0]:
        customer = message[2].decode(errors="replace")
        if customer in unreachable:
            channel.basic_reject(message[0].delivery_tag, requeue=False)
            print(f"{customer}: failed")
        else:
            channel.basic_ack(message[0].delivery_tag)
            print(f"{customer}: sent")


def main(arguments: list[str]) -> None:
    with pika.BlockingConnection(pika.URLParameters(URL)) as connection:
        channel = connection.channel()
        channel.confirm_delivery()
        channel.queue_declare(FAILED, durable=True)
        channel.queue_declare(QUEUE, durable=True, arguments={
            "x-dead-letter-exchange": "", "x-dead-letter-routing-key": FAILED})
        match arguments:
            case ["add", *customers]:
                for customer in customers:
                    channel.basic_publish("", QUEUE, customer.encode(), pika.BasicProperties(
                        delivery_mode=2, headers={"customer": customer}))
                print(f"added {len(customers)}")
            case ["send"]:
                send_all(channel, [])
            case ["send", "--unreachable", *customers]:
                send_all(channel, customers)
            case _:
                sys.exit("usage: invoices.py add CUSTOMER... | send [--unreachable CUSTOMER...]")


if __name__ == "__main__":
    main(sys.argv[1:])
