"""Ways to take a broker to a limit and past it."""

import contextlib
import ctypes
import os
import socket
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from support.waiting import PATIENCE_SECONDS, wait_until

KIB, MIB = 2**10, 2**20


def check_refusal(reply, cause, status=400):
    found, _, reason = reply.refusal()
    assert (found, cause in reason) == (status, True), reason


def check_edge(request, limit, cause, status=400):
    """request(size) is an HTTP reply: a success at `limit`, and a refusal at one more."""
    reply = request(limit)
    assert reply.status < 300, reply.body[:500]
    check_refusal(request(limit + 1), cause, status)


def narrow_socket(url):
    """A connection whose buffers hold little, so that a short reply left unread fills them."""
    client = socket.socket()
    client.settimeout(PATIENCE_SECONDS)
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 * KIB)
    # The sender's buffer is sized in segments.
    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 536)
    client.connect((urlsplit(url).hostname, urlsplit(url).port))
    return client


def _in_the_kernel(sender, receiver):
    ours, theirs = (f":{end[1]:04X}" for end in (sender, receiver))
    with open("/proc/net/tcp") as table:
        queues = {(local[-5:], remote[-5:]): sizes.split(":")
                  for _, local, remote, _, sizes, *_ in map(str.split, table)}
    return int(queues[ours, theirs][0], 16) + int(queues[theirs, ours][1], 16)


def unread_by_broker(client):
    """The bytes that `client` has sent, and that still wait in either end's buffer."""
    return _in_the_kernel(client.getsockname(), client.getpeername())


def unread_by_client(client):
    return _in_the_kernel(client.getpeername(), client.getsockname())


@contextlib.contextmanager
def stalled(broker, thread_name):
    """Holds one of the broker's threads still, as a hung disk or a long task would."""
    seize, interrupt, detach, any_thread = 0x4206, 0x4207, 17, 0x40000000
    ptrace = ctypes.CDLL(None).ptrace
    [task] = [task for task in Path(f"/proc/{broker.pid}/task").iterdir()
              if (task / "comm").read_text().strip() == thread_name]
    # So that it holds no lock.
    wait_until(lambda: ") S " in (task / "stat").read_text(), "the thread to sleep")
    thread = int(task.name)
    if ptrace(seize, thread, None, None) != 0:
        pytest.skip("needs ptrace, to stall a thread")
    try:
        assert ptrace(interrupt, thread, None, None) == 0
        os.waitpid(thread, any_thread)
        yield
    finally:
        ptrace(detach, thread, None, None)
