"""Clients for brokers that a test starts, stops and kills itself."""

import contextlib

import pytest

from support.client import close_quietly, open_connection
from support.raw import RawClient
from support.sockets import Wire


@pytest.fixture
def broker(start_broker):
    """A broker with default settings."""
    return start_broker()


@pytest.fixture(params=[False, True], ids=["clean restart", "kill -9"])
def crash(request):
    """Runs the test for both ways to end a broker: pass it to Broker.restart."""
    return request.param


@pytest.fixture
def clients(make_broker):
    """Depends on make_broker so that clients go first, and no broker waits for them to close."""
    with contextlib.ExitStack() as cleanup:
        yield cleanup


@pytest.fixture
def open_channel(clients):
    """open_channel(broker) is a pika channel in confirm mode, on a connection of its own."""
    def open_one(broker):
        connection = open_connection(broker.url)
        clients.callback(close_quietly, connection)
        channel = connection.channel()
        channel.confirm_delivery()
        return channel

    return open_one


@pytest.fixture
def open_raw(clients):
    """open_raw(broker, socket=None) is a RawClient with channel 1 open."""
    def open_one(broker, socket=None):
        client = RawClient(broker.url, socket)
        clients.callback(client.drop)
        return client.open()

    return open_one


@pytest.fixture
def dial(clients):
    """dial(url, preamble=, tls=) is a Wire."""
    def open_one(url, preamble=b"", tls=None):
        wire = Wire(url, preamble, tls)
        clients.callback(wire.drop)
        return wire

    return open_one
