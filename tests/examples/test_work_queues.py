"""The work queue in its three languages, beyond what the READMEs show."""

import pytest

from support.client import drain, message_count, wait_for_count
from support.waiting import wait_until

PROGRAMS = {
    "pika": ("/usr/bin/python3 examples/work_queue/producer.py",
             "/usr/bin/python3 examples/work_queue/worker.py"),
    "amqplib": ("node examples/nodejs/producer.js", "node examples/nodejs/worker.js"),
    "AMQP-CPP": ("build/examples/amqp_cpp/publisher", "build/examples/amqp_cpp/worker"),
}


@pytest.mark.parametrize("client", PROGRAMS)
def test_the_worker_does_the_producers_tasks(client, start, channel):
    producer, worker = PROGRAMS[client]
    # More than a producer's window and a worker's prefetch, so that both must move on.
    tasks = [f"task-{number}" for number in range(120)]
    status, output = start(f"{producer} {' '.join(tasks)}").finish()
    assert (status, sorted(output)) == (0, sorted(f"sent {task}" for task in tasks))
    waiting = drain(channel, "tasks", auto_ack=False)
    assert {message.properties.delivery_mode for message in waiting} == {2}
    channel.basic_nack(0, multiple=True)
    wait_for_count(channel, "tasks", len(tasks))

    working = start(worker)
    working.wait_for_lines(len(tasks))
    assert working.interrupt() == (0, [f"done {task}" for task in tasks])
    assert message_count(channel, "tasks") == 0


@pytest.mark.parametrize("client", PROGRAMS)
def test_a_refused_task_is_not_reported_as_sent(client, start, tenant):
    tenant.set_policy({"max-length": 1, "overflow": "reject-publish"})
    producer, _ = PROGRAMS[client]
    assert start(f"{producer} first").finish() == (0, ["sent first"])
    status, output = start(f"{producer} second").finish()
    assert status == 1 and "sent second" not in output


@pytest.mark.parametrize("client", ["amqplib", "AMQP-CPP"])
def test_a_worker_fails_when_its_queue_is_deleted(client, start, channel):
    channel.queue_declare("tasks", durable=True)
    worker = start(PROGRAMS[client][1])
    wait_until(lambda: channel.queue_declare("tasks", passive=True).method.consumer_count,
               "the worker")
    channel.queue_delete("tasks")
    assert worker.finish() == (1, ["error: the queue tasks is gone"])


@pytest.mark.parametrize("crash", [False, True])
@pytest.mark.parametrize("client", PROGRAMS)
def test_a_worker_fails_when_the_broker_goes(client, crash, start, start_broker):
    producer, worker = PROGRAMS[client]
    broker = start_broker()
    assert start(f"{producer} one", broker.url).finish() == (0, ["sent one"])
    working = start(worker, broker.url)
    working.wait_for_lines(1)
    broker.kill() if crash else broker.stop()
    status, output = working.finish()
    assert (status, output[0]) == (1, "done one")
