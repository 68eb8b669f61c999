"""Sends webhooks, or delivers them: a failed one is tried again later, and parked in the end."""

import contextlib
import os
import sys

import pika
from pika.adapters.blocking_connection import BlockingChannel

URL = os.environ.get("AMQP_URL", "amqp://guest:guest@localhost:5672/")
READY, WAITING, PARKED = "webhooks", "webhooks.waiting", "webhooks.parked"
DELAY_MS = 1000
ATTEMPTS = 3


def declare(channel: BlockingChannel) -> None:
    channel.queue_declare(PARKED, durable=True)
    # Nobody consumes this queue: its messages expire, and so return to the first one.
    channel.queue_declare(WAITING, durable=True, arguments={
        "x-message-ttl": DELAY_MS,
        "x-dead-letter-exchange": "", "x-dead-letter-routing-key": READY})
    channel.queue_declare(READY, durable=True, arguments={
        "x-dead-letter-exchange": "", "x-dead-letter-routing-key": WAITING})


def deliver(target: str, attempt: int) -> None:
    """Stands in for an HTTP request."""
    if target == "down" or (target == "flaky" and attempt == 1):
        raise ConnectionError("no answer")


def failures(properties: pika.BasicProperties) -> int:
    """How often the message has been rejected. The broker keeps the count."""
    deaths = (properties.headers or {}).get("x-death", [])
    return sum(death["count"] for death in deaths
               if (death["queue"], death["reason"]) == (READY, "rejected"))


def work(channel: BlockingChannel) -> None:
    channel.basic_qos(prefetch_count=10)
    for delivery, properties, body in channel.consume(READY):
        target, attempt = body.decode(errors="replace"), failures(properties) + 1
        try:
            deliver(target, attempt)
            outcome = "delivered"
        except ConnectionError:
            outcome = "will retry" if attempt < ATTEMPTS else "parked"

        if outcome == "parked":
            # Confirmed before the ack below: a crash in between makes a copy, and loses nothing.
            channel.basic_publish("", PARKED, body, properties, mandatory=True)
        if outcome == "will retry":
            channel.basic_reject(delivery.delivery_tag, requeue=False)
        else:
            channel.basic_ack(delivery.delivery_tag)
        print(f"{target}, attempt {attempt}: {outcome}", flush=True)


def main(arguments: list[str]) -> None:
    with pika.BlockingConnection(pika.URLParameters(URL)) as connection:
        channel = connection.channel()
        channel.confirm_delivery()
        declare(channel)
        match arguments:
            case ["send", *targets]:
                for target in targets:
                    channel.basic_publish("", READY, target.encode(),
                                          pika.BasicProperties(delivery_mode=2), mandatory=True)
                    print(f"sent {target}")
            case ["work"]:
                with contextlib.suppress(KeyboardInterrupt):
                    work(channel)
            case _:
                sys.exit("usage: webhooks.py send TARGET... | work")


if __name__ == "__main__":
    main(sys.argv[1:])
