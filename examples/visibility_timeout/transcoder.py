"""Works on a video for longer than the visibility timeout, with or without extending its hold."""

import os
import sys

import pika
from pika.adapters.blocking_connection import BlockingChannel

URL = os.environ.get("AMQP_URL", "amqp://guest:guest@localhost:5672/")
QUEUE = "videos"
TIMEOUT_MS = 1000
STEPS, STEP_SECONDS = 15, 0.1


def extend(channel: BlockingChannel, tag: int) -> bool:
    """Starts the timeout again. False if it had run out, so that the job may be another's now."""
    try:
        channel.basic_publish("", "amq.leveret.extend", b"",
                              pika.BasicProperties(headers={"x-delivery-tag": tag}), mandatory=True)
    except pika.exceptions.UnroutableError:
        return False
    return True


def transcode_one(channel: BlockingChannel, keeps_extending: bool) -> None:
    delivery, properties, body = channel.basic_get(QUEUE)
    if delivery is None:
        sys.exit("error: no video is waiting")
    attempt = (properties.headers or {}).get("x-delivery-count", 0) + 1
    for _ in range(STEPS):
        channel.connection.sleep(STEP_SECONDS)  # Stands in for the work.
        if keeps_extending and not extend(channel, delivery.delivery_tag):
            break
    outcome = "done" if extend(channel, delivery.delivery_tag) else "too late"
    channel.basic_ack(delivery.delivery_tag)  # A late one is ignored.
    print(f"{body.decode(errors='replace')}, attempt {attempt}: {outcome}")


def main(arguments: list[str]) -> None:
    with pika.BlockingConnection(pika.URLParameters(URL)) as connection:
        channel = connection.channel()
        channel.confirm_delivery()
        channel.queue_declare(QUEUE, durable=True, arguments={"x-visibility-timeout": TIMEOUT_MS})
        match arguments:
            case ["add", video]:
                channel.basic_publish("", QUEUE, video.encode(),
                                      pika.BasicProperties(delivery_mode=2))
                print(f"added {video}")
            case ["work"] | ["work", "--extend"]:
                transcode_one(channel, keeps_extending="--extend" in arguments)
            case _:
                sys.exit("usage: transcoder.py add VIDEO | work [--extend]")


if __name__ == "__main__":
    main(sys.argv[1:])
