import pytest

from conformance.extensions.tools import QUORUM, counts, dead_letter_to, merged
from support.api import path
from support.client import get, publish


@pytest.fixture
def queue_with(declare_queue):
    """queue_with(arguments, ...) declares a queue with all the given arguments."""
    def declare(*tables):
        arguments = merged(*tables)
        return declare_queue(durable=arguments.get("x-queue-type") == "quorum",
                             arguments=arguments)

    return declare


@pytest.fixture
def dead(declare_queue):
    """The queue that receives the dead letters of those made by `source_with`."""
    return declare_queue()


@pytest.fixture
def source_with(queue_with, dead):
    """As queue_with, for a queue whose dead letters go to `dead`."""
    return lambda *tables: queue_with(dead_letter_to(dead), *tables)


@pytest.fixture
def bound_queue(channel, declare_queue):
    """bound_queue(exchange, key, ...) declares a queue and binds it with each key."""
    def declare(exchange, *keys):
        queue = declare_queue()
        for key in keys:
            channel.queue_bind(queue, exchange, key)
        return queue

    return declare


@pytest.fixture
def outlast(channel, declare_queue):
    """outlast(ms) returns once the broker has fired a timer of that length, started now.

    Every earlier deadline has then passed by the broker's own clock, however busy it is.
    """
    def wait(milliseconds):
        fired = declare_queue()
        timer = declare_queue(arguments=dead_letter_to(fired))
        publish(channel, timer, b"", expiration=str(milliseconds))
        get(channel, fired, auto_ack=True)

    return wait


@pytest.fixture(params=[{}, QUORUM], ids=["classic", "quorum"])
def either_type(request):
    """Runs the test with the arguments of each type of queue."""
    return request.param


@pytest.fixture
def wait_for_counts(api):
    """wait_for_counts(queue, ready=, unacknowledged=, delayed=, retrying=); the default is 0."""
    return lambda queue, **expected: api.wait_for(path("queues", "/", queue), counts(**expected))
