# mypy: disable-error-code="import", allow-untyped-decorators
"""A Celery application. A worker imports it; run as a program, it has the workers count words."""

import os
import sys

from celery import Celery

URL = os.environ.get("AMQP_URL", "amqp://guest:guest@localhost:5672/")

# With rpc://, results come back through the broker too.
app = Celery("words", broker=URL, backend="rpc://")
app.conf.update(
    task_default_queue="words",
    # Celery otherwise takes a task for sent before the broker has it.
    broker_transport_options={"confirm_publish": True},
    # Acknowledge last: if a worker dies first, another one gets the task.
    task_acks_late=True,
    task_reject_on_worker_lost=True,
    worker_prefetch_multiplier=1,
)


@app.task
def count_words(text: str) -> int:
    return len(text.split())


def main(texts: list[str]) -> None:
    # Send them all before waiting for any, so that they run side by side.
    results = [count_words.delay(text) for text in texts]
    for text, result in zip(texts, results):
        print(f"{result.get(timeout=60)} in {text!r}")


if __name__ == "__main__":
    main(sys.argv[1:] or ["hello"])
