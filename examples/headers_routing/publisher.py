"""Publishes a document's name, with headers given as NAME=VALUE."""

import argparse
import os
import sys

import pika

URL = os.environ.get("AMQP_URL", "amqp://guest:guest@localhost:5672/")
EXCHANGE = "documents"


def main(document: str, headers: list[str]) -> None:
    table = dict(header.partition("=")[::2] for header in headers)
    properties = pika.BasicProperties(headers=table, delivery_mode=2)
    with pika.BlockingConnection(pika.URLParameters(URL)) as connection:
        channel = connection.channel()
        channel.exchange_declare(EXCHANGE, "headers", durable=True)
        channel.confirm_delivery()
        try:
            # This type of exchange ignores the routing key.
            channel.basic_publish(EXCHANGE, "", document.encode(), properties, mandatory=True)
        except pika.exceptions.UnroutableError:
            sys.exit(f"error: no subscriber takes {document}")
        print(f"sent {document}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("document")
    parser.add_argument("headers", nargs="+", metavar="NAME=VALUE")
    main(**vars(parser.parse_args()))
