"""Answers requests for a number's square root until Ctrl-C. Start several to share the load."""

import contextlib
import json
import math
import os

import pika

URL = os.environ.get("AMQP_URL", "amqp://guest:guest@localhost:5672/")
QUEUE = "square-root"


def answer(request: bytes) -> dict[str, object]:
    # A bad request gets a reply too. Raising would pass it on to the next server.
    try:
        number = float(request)
        if 0 <= number < math.inf:
            return {"result": math.sqrt(number)}
        return {"error": "out of range"}
    except ValueError:
        return {"error": "not a number"}


def main() -> None:
    with (pika.BlockingConnection(pika.URLParameters(URL)) as connection,
          contextlib.suppress(KeyboardInterrupt)):
        channel = connection.channel()
        channel.queue_declare(QUEUE, durable=True)
        # Callers are waiting, so no request should stand behind a slow one.
        channel.basic_qos(prefetch_count=1)
        print("serving", flush=True)
        for delivery, request, body in channel.consume(QUEUE):
            if request.reply_to:
                reply = pika.BasicProperties(correlation_id=request.correlation_id,
                                             content_type="application/json")
                channel.basic_publish("", request.reply_to, json.dumps(answer(body)), reply)
            channel.basic_ack(delivery.delivery_tag)


if __name__ == "__main__":
    main()
