"""Queues mail, or sends it. The broker spaces out the attempts, and parks what keeps failing."""

import contextlib
import os
import sys

import pika
from pika.adapters.blocking_connection import BlockingChannel

URL = os.environ.get("AMQP_URL", "amqp://guest:guest@localhost:5672/")
OUTBOX, BOUNCED = "outbox", "outbox.bounced"
RETRIES = {
    "x-delayed-retry-min": 250, "x-delayed-retry-factor": 2, "x-delayed-retry-max": 60_000,
    "x-delivery-limit": 2, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": BOUNCED}


def is_accepted(server: str, attempt: int) -> bool:
    """Stands in for a talk with a mail server."""
    return server != "gone" and (server != "busy" or attempt > 1)


def send_all(channel: BlockingChannel) -> None:
    for delivery, properties, body in channel.consume(OUTBOX):
        server = body.decode(errors="replace")
        attempt = (properties.headers or {}).get("x-delivery-count", 0) + 1
        if is_accepted(server, attempt):
            channel.basic_ack(delivery.delivery_tag)
            print(f"{server}, attempt {attempt}: sent", flush=True)
        else:
            channel.basic_reject(delivery.delivery_tag, requeue=True)
            print(f"{server}, attempt {attempt}: failed", flush=True)


def main(arguments: list[str]) -> None:
    with pika.BlockingConnection(pika.URLParameters(URL)) as connection:
        channel = connection.channel()
        channel.queue_declare(BOUNCED, durable=True)
        channel.queue_declare(OUTBOX, durable=True, arguments=RETRIES)
        match arguments:
            case ["queue", *servers]:
                channel.confirm_delivery()
                for server in servers:
                    channel.basic_publish("", OUTBOX, server.encode(),
                                          pika.BasicProperties(delivery_mode=2))
                print(f"queued {len(servers)}")
            case ["send"]:
                channel.basic_qos(prefetch_count=10)
                with contextlib.suppress(KeyboardInterrupt):
                    send_all(channel)
            case _:
                sys.exit("usage: mailer.py queue SERVER... | send")


if __name__ == "__main__":
    main(sys.argv[1:])
