"""Publishes an event under a key of dotted words, such as order.eu.paid."""

import argparse
import os
import sys

import pika

URL = os.environ.get("AMQP_URL", "amqp://guest:guest@localhost:5672/")
EXCHANGE = "events"


def main(key: str, text: str) -> None:
    with pika.BlockingConnection(pika.URLParameters(URL)) as connection:
        channel = connection.channel()
        channel.exchange_declare(EXCHANGE, "topic", durable=True)
        channel.confirm_delivery()
        try:
            # Without `mandatory`, an event that matches no pattern is confirmed and dropped.
            channel.basic_publish(EXCHANGE, key, text.encode(),
                                  pika.BasicProperties(delivery_mode=2), mandatory=True)
        except pika.exceptions.UnroutableError:
            sys.exit(f"error: nobody subscribes to {key}")
        print(f"sent {key}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("key")
    parser.add_argument("text")
    main(**vars(parser.parse_args()))
