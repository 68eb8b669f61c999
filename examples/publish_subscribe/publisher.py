"""Announces each command-line argument to whoever is subscribed now."""

import os
import sys

import pika

URL = os.environ.get("AMQP_URL", "amqp://guest:guest@localhost:5672/")
EXCHANGE = "announcements"


def main(announcements: list[str]) -> None:
    with pika.BlockingConnection(pika.URLParameters(URL)) as connection:
        channel = connection.channel()
        channel.exchange_declare(EXCHANGE, "fanout", durable=True)
        channel.confirm_delivery()
        for text in announcements:
            # Not mandatory: it is no error that nobody listens.
            channel.basic_publish(EXCHANGE, "", text.encode())
            print(f"announced {text}")


if __name__ == "__main__":
    main(sys.argv[1:] or ["hello"])
