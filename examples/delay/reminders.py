"""Sets reminders, or shows each one when its time has come."""

import contextlib
import os
import sys

import pika

URL = os.environ.get("AMQP_URL", "amqp://guest:guest@localhost:5672/")
QUEUE = "reminders"


def main(arguments: list[str]) -> None:
    with pika.BlockingConnection(pika.URLParameters(URL)) as connection:
        channel = connection.channel()
        channel.queue_declare(QUEUE, durable=True)
        match arguments:
            case ["set", *reminders] if reminders:
                # One commit starts all the delays together.
                channel.tx_select()
                for reminder in reminders:
                    text, _, seconds = reminder.rpartition("=")
                    delay = {"x-deliver-after": round(float(seconds) * 1000)}
                    channel.basic_publish("", QUEUE, text.encode(),
                                          pika.BasicProperties(delivery_mode=2, headers=delay))
                channel.tx_commit()
                print(f"set {len(reminders)}")
            case ["show"]:
                with contextlib.suppress(KeyboardInterrupt):
                    for delivery, _, body in channel.consume(QUEUE):
                        channel.basic_ack(delivery.delivery_tag)
                        print(f"time for {body.decode(errors='replace')}", flush=True)
            case _:
                sys.exit("usage: reminders.py set TEXT=SECONDS... | show")


if __name__ == "__main__":
    main(sys.argv[1:])
