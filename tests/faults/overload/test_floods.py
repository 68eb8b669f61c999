"""More than memory holds, from publishers that wait for nothing."""

import json
import socket
import threading

import pytest
from pika import spec

from faults.overload.crowd import LARGEST_BODY, LIMIT, publish_frames, send_together
from support import wire
from support.api import Api
from support.backlog import MIB, Backlog, numbered_body
from support.waiting import wait_until

PROPERTIES = {"transient": wire.NO_PROPERTIES, "persistent": wire.PERSISTENT}


def declare(client, queue="jobs"):
    client.call(spec.Queue.Declare(queue=queue, durable=True))
    return client


@pytest.mark.limit("Input that is ahead of the budgets")
@pytest.mark.parametrize("persistence", PROPERTIES)
@pytest.mark.parametrize("size, each", [(16, 4000), (4096, 100)], ids=["16 B", "4 KiB"])
def test_hundreds_of_publishers_at_once(broker, open_raw, scale, serves_bystander, persistence,
                                        size, each):
    watcher = declare(open_raw(broker))
    crowd = [open_raw(broker) for _ in range(scale(400))]
    send_together(crowd, publish_frames("jobs", bytes(size), PROPERTIES[persistence]) * each)
    serves_bystander()
    wait_until(lambda: watcher.message_count("jobs") == len(crowd) * each, "all the messages")


@pytest.mark.limit("Large bodies in memory")
@pytest.mark.parametrize("persistence", PROPERTIES)
def test_the_largest_bodies_take_turns_in_and_out(broker, open_raw, scale, persistence):
    watcher = declare(open_raw(broker))
    body = numbered_body(0, MIB // 2) * (2 * LARGEST_BODY // MIB)
    crowd = [open_raw(broker) for _ in range(max(scale(8), 3))]
    send_together(crowd, publish_frames("jobs", body, PROPERTIES[persistence]))
    wait_until(lambda: watcher.message_count("jobs") == len(crowd), "all the messages")
    for client in crowd:
        assert client.get("jobs").body == body


def test_one_read_that_fans_out_to_many_queues(broker, open_raw, scale, serves_bystander):
    client, count = open_raw(broker), scale(4000)
    for number in range(500):
        client.send(spec.Queue.Declare(queue=f"copy-{number}", nowait=True))
        client.send(spec.Queue.Bind(queue=f"copy-{number}", exchange="amq.fanout", nowait=True))
    client.send_bytes(publish_frames("", b"", exchange="amq.fanout") * count)
    serves_bystander()
    assert client.message_count("copy-499") == count


@pytest.mark.parametrize("death", ["expired", "rejected"])
@pytest.mark.parametrize("persistence, size, count",
                         [("persistent", 20_000, 100), ("transient", 0, 6000)])
def test_dead_letters_that_fan_out_to_many_queues(broker, open_raw, scale, serves_bystander, death,
                                                  persistence, size, count):
    client, count, copies = open_raw(broker), scale(count), 200
    for number in range(copies):
        client.send(spec.Queue.Declare(queue=f"copy-{number}", durable=True, nowait=True))
        client.send(spec.Queue.Bind(queue=f"copy-{number}", exchange="amq.fanout", nowait=True))
    client.call(spec.Queue.Declare(queue="jobs", durable=True,
                                   arguments={"x-dead-letter-exchange": "amq.fanout"}))
    client.publish_confirmed("jobs", [(bytes(size), PROPERTIES[persistence])] * count)
    if death == "expired":
        policy = {"pattern": "^jobs$", "definition": {"message-ttl": 0}}
        assert Api(broker.http_url).request("PUT", "policies/%2F/all", policy).status == 201
    else:
        client.consume("jobs")
        tags = [client.read_delivery()[0].delivery_tag for _ in range(count)]
        client.send(spec.Basic.Nack(tags[-1], multiple=True, requeue=False))
    serves_bystander()
    wait_until(lambda: client.message_count(f"copy-{copies - 1}") == count, "all the dead letters")
    assert client.message_count("jobs") == 0


def test_a_get_over_http_of_more_than_memory_holds(broker, open_raw):
    backlog = Backlog("jobs", 4000, 20_000)
    backlog.fill(open_raw(broker))
    reply = Api(broker.http_url).request("POST", "queues/%2F/jobs/get", {
        "count": backlog.count, "ackmode": "ack_requeue_false", "encoding": "base64"})
    assert reply.status == 200
    got = len(json.loads(reply.body))
    assert got > 0
    assert open_raw(broker).message_count("jobs") == backlog.count - got


@pytest.mark.parametrize("greed", ["publishes", "empty publishes", "gets", "declares"])
def test_a_client_that_never_pauses_starves_nobody(broker, open_raw, serves_bystander, greed):
    greedy, enough = declare(open_raw(broker)), threading.Event()
    frames = {"publishes": publish_frames("jobs", bytes(100), wire.PERSISTENT),
              "empty publishes": publish_frames("", b""),
              "gets": wire.method_frame(1, spec.Basic.Get(queue="jobs")),
              "declares": wire.method_frame(1, spec.Queue.Declare(queue="q", nowait=True))
              + wire.method_frame(1, spec.Queue.Delete(queue="q", nowait=True))}[greed] * 2000
    rounds = []

    def send():
        while not enough.is_set():
            greedy.send_bytes(frames)
            rounds.append(True)
        # A polite close would wait behind the megabytes of commands that the kernel holds.
        greedy.socket.shutdown(socket.SHUT_RDWR)

    threads = [threading.Thread(target=send), threading.Thread(target=greedy.read_until_closed)]
    for thread in threads:
        thread.start()
    try:
        wait_until(lambda: len(rounds) > 3, "the greedy client to get going")
        for _ in range(10):
            serves_bystander()
    finally:
        enough.set()
        for thread in threads:
            thread.join()


@pytest.mark.limit("Memory in use")
def test_what_no_budget_counts_raises_the_memory_alarm(broker, open_raw, sanitized, dial):
    if sanitized:
        pytest.skip("memory is not measured under a sanitizer")
    declarer, publisher = declare(open_raw(broker)), dial(broker.url)
    publisher.open(capabilities={"connection.blocked": True})
    while not broker.api("nodes")[0]["mem_alarm"]:
        for _ in range(10):
            declarer.call(spec.Queue.Declare(exclusive=True, arguments={"x": "x" * 50_000}))
    assert broker.anonymous_memory() > LIMIT * 3 // 4

    publisher.publish("jobs", b"held back")
    assert publisher.expect(spec.Connection.Blocked, 0).reason == "low on memory"
    assert declarer.message_count("jobs") == 0
    assert broker.http("/api/health/checks/alarms").status == 503
    declarer.close()
    publisher.expect(spec.Connection.Unblocked, 0)
    assert publisher.get("jobs").body == b"held back"
