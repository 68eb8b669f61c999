import functools

import pytest

from conformance.extensions.conftest import outlast, queue_with, wait_for_counts  # noqa: F401
from conformance.extensions.tools import merged
from conformance.streams.tools import STREAM, Reader


@pytest.fixture
def stream_with(declare_queue):
    """stream_with(arguments, ...) declares a stream with all the given arguments."""
    return lambda *tables: declare_queue(durable=True, arguments=merged(STREAM, *tables))


@pytest.fixture
def stream(stream_with):
    return stream_with()


@pytest.fixture
def read(connection):
    """read(stream, arguments, ..., prefetch=) is a Reader."""
    return functools.partial(Reader, connection)
