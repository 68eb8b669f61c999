"""Many clients at once, from one thread."""

import selectors

from pika import spec

from support import wire
from support.backlog import MIB
from support.waiting import PATIENCE_SECONDS

LIMIT = 64 * MIB
LARGEST_BODY = LIMIT // 4


def publish_frames(queue, body, properties=wire.NO_PROPERTIES, exchange="", channel=1):
    return (wire.method_frame(channel, spec.Basic.Publish(0, exchange, queue))
            + wire.content_frames(channel, body, properties))


def send_together(clients, data):
    """Sends `data` on each connection, a piece on whichever can take one."""
    with selectors.DefaultSelector() as selector:
        for client in clients:
            selector.register(client.socket, selectors.EVENT_WRITE, memoryview(data))
        while selector.get_map():
            ready = selector.select(PATIENCE_SECONDS)
            assert ready, "the broker reads no more"
            for key, _ in ready:
                if rest := key.data[key.fileobj.send(key.data[:MIB]):]:
                    selector.modify(key.fileobj, selectors.EVENT_WRITE, rest)
                else:
                    selector.unregister(key.fileobj)


def offer(client, data):
    """Sends `data` until it is through or the socket is full; returns how much was taken."""
    view, sent = memoryview(data), 0
    with selectors.DefaultSelector() as selector:
        selector.register(client.socket, selectors.EVENT_WRITE)
        while sent < len(view) and selector.select(0.02):
            sent += client.socket.send(view[sent:sent + MIB])
    return sent
