"""Sends jobs with a priority, or does them, the most urgent first."""

import argparse
import contextlib
import os

import pika
from pika.adapters.blocking_connection import BlockingChannel

URL = os.environ.get("AMQP_URL", "amqp://guest:guest@localhost:5672/")
QUEUE = "print-jobs"
HIGHEST = 5


def send(channel: BlockingChannel, priority: int, jobs: list[str]) -> None:
    channel.confirm_delivery()
    properties = pika.BasicProperties(priority=priority, delivery_mode=2)
    for job in jobs:
        channel.basic_publish("", QUEUE, job.encode(), properties, mandatory=True)
        print(f"sent {job}")


def work(channel: BlockingChannel) -> None:
    # An urgent job can overtake only those that are still in the queue.
    channel.basic_qos(prefetch_count=1)
    with contextlib.suppress(KeyboardInterrupt):
        for delivery, properties, body in channel.consume(QUEUE):
            print(f"done {body.decode(errors='replace')}, priority {properties.priority or 0}",
                  flush=True)
            channel.basic_ack(delivery.delivery_tag)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("work")
    sending = commands.add_parser("send")
    sending.add_argument("--priority", type=int, choices=range(HIGHEST + 1), default=0)
    sending.add_argument("jobs", nargs="+")
    options = parser.parse_args()

    with pika.BlockingConnection(pika.URLParameters(URL)) as connection:
        channel = connection.channel()
        channel.queue_declare(QUEUE, durable=True, arguments={"x-max-priority": HIGHEST})
        if options.command == "send":
            send(channel, options.priority, options.jobs)
        else:
            work(channel)


if __name__ == "__main__":
    main()
