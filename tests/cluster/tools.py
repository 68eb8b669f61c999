"""Numbered messages, through any node."""

import contextlib
import subprocess

from pika import spec

from support import wire
from support.raw import RawClient
from support.waiting import wait_until


@contextlib.contextmanager
def client_of(node):
    client = RawClient(node.url)
    try:
        yield client.open()
    finally:
        client.drop()


def put(node, numbers, queue="q", size=0):
    """Returns once all are confirmed."""
    with client_of(node) as client:
        client.call(spec.Queue.Declare(queue=queue, durable=True))
        # A megabyte at a time: a follower under a sanitizer would be dropped over a large commit.
        numbers, step = list(numbers), 1 + (1 << 20) // (size + 1)
        for first in range(0, len(numbers), step):
            client.publish_confirmed(queue, ((b"%d" % number + b" " * size, wire.PERSISTENT)
                                             for number in numbers[first:first + step]))


def take_all(node, queue="q"):
    with client_of(node) as client:
        count = client.message_count(queue)
        client.consume(queue, no_ack=True)
        numbers = [int(client.read_delivery().body) for _ in range(count)]
        client.close()
        return numbers


def refusal_at(node):
    """The text with which the node turns a client away; None if it lets one in."""
    client = RawClient(node.url)
    try:
        client.send_bytes(wire.PROTOCOL_HEADER)
        method = client.read_method(0)
        return method.reply_text if isinstance(method, spec.Connection.Close) else None
    finally:
        client.drop()


def await_refusal(node, cause):
    wait_until(lambda: cause in (refusal_at(node) or ""), f"a refusal with '{cause}'")


def cause_of_exit(node):
    """Starts a node that must give up, and returns its last line."""
    process = node.launch()
    wait_until(lambda: process.poll() is not None, "the node to give up")
    node.end()
    assert process.returncode == 1
    return node.log.splitlines()[-1]


def run(node, command, *words, **options):
    """A command that works on a stopped node's directory."""
    return subprocess.run([node.binary, command, "--data-dir", node.data_dir, *words],
                          capture_output=True, text=True, **options)


def without_first_member(cluster):
    """Stops the member that is listed first, and returns it, the leader and the follower."""
    first = cluster.nodes[0].view()["members"][0]["name"]
    gone, *rest = sorted(cluster.nodes, key=lambda node: node.name != first)
    gone.stop()
    leader = cluster.await_in_sync(*rest)
    return gone, leader, next(node for node in rest if node is not leader)
