"""Asks a server for the square root of each command-line argument."""

import json
import os
import sys
import time
import uuid

import pika

URL = os.environ.get("AMQP_URL", "amqp://guest:guest@localhost:5672/")
QUEUE = "square-root"
REPLY_TO = "amq.rabbitmq.reply-to"
TIMEOUT_SECONDS = 10


class Client:
    def __init__(self, connection: pika.BlockingConnection) -> None:
        self.replies: dict[str, bytes] = {}
        self.channel = connection.channel()
        self.channel.confirm_delivery()
        # Direct reply-to needs this consumer first, on the channel that sends the requests.
        self.channel.basic_consume(REPLY_TO, self.on_reply, auto_ack=True)

    def on_reply(self, _channel: object, _delivery: object, properties: pika.BasicProperties,
                 body: bytes) -> None:
        self.replies[properties.correlation_id] = body

    def call(self, request: str) -> bytes:
        # The id tells this call's reply from a late or repeated one to an earlier call.
        call_id = uuid.uuid4().hex
        self.replies.clear()
        # The request expires, so that no server works for a caller that has given up.
        properties = pika.BasicProperties(reply_to=REPLY_TO, correlation_id=call_id,
                                          expiration=str(TIMEOUT_SECONDS * 1000))
        self.channel.basic_publish("", QUEUE, request.encode(), properties, mandatory=True)
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while call_id not in self.replies:
            if (remaining := deadline - time.monotonic()) <= 0:
                raise TimeoutError(f"no reply within {TIMEOUT_SECONDS} s")
            self.channel.connection.process_data_events(remaining)
        return self.replies[call_id]


def main(numbers: list[str]) -> None:
    with pika.BlockingConnection(pika.URLParameters(URL)) as connection:
        client = Client(connection)
        try:
            for number in numbers:
                reply = json.loads(client.call(number))
                print(f"{number}: {reply['result'] if 'result' in reply else reply['error']}")
        except pika.exceptions.UnroutableError:
            sys.exit("error: no server has been started")
        except TimeoutError as timeout:
            sys.exit(f"error: {timeout}")


if __name__ == "__main__":
    main(sys.argv[1:] or ["2"])
