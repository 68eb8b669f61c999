"""Options and fixtures of the pytest suite.

    pytest tests                                     # build/leveret, with 1 and with 3 threads
    pytest tests --leveret PATH --broker-threads 3   # another build
    pytest tests --broker-url amqp://guest:guest@127.0.0.1:5672/    # any running broker
    pytest tests --broker-url ... --http-url http://127.0.0.1:15672/    # and its management API

Tests that use `connection`, `channel`, `raw` or `api` share one broker. Those that need to own the
process use `start_broker`, and are skipped with --broker-url.
"""

import contextlib
import functools
import shutil
import uuid
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

pytest.register_assert_rewrite("support")

from support.api import Api, path  # noqa: E402
from support.broker import Broker  # noqa: E402
from support.client import Names, close_quietly, open_connection  # noqa: E402
from support.raw import RawClient  # noqa: E402


def pytest_addoption(parser):
    group = parser.getgroup("leveret")
    group.addoption("--broker-url", metavar="URL",
                    help="test this running broker, in virtual host /, and start none")
    group.addoption("--http-url", metavar="URL",
                    help="the management port of --broker-url, whose user is an administrator")
    group.addoption("--leveret", metavar="PATH", help="the binary to start (build/leveret)")
    group.addoption("--broker-threads", metavar="N,N", default="1,3",
                    help="run every test with each of these thread counts (1,3)")
    group.addoption("--sanitized", action="store_true",
                    help="the binary has a sanitizer: skip assertions on resident memory")
    group.addoption("--full-size", action="store_true",
                    help="also test the limits that take minutes or gigabytes to reach")


def pytest_generate_tests(metafunc):
    if "broker_threads" in metafunc.fixturenames and not metafunc.config.getoption("broker_url"):
        counts = [int(count) for count in metafunc.config.getoption("broker_threads").split(",")]
        if "one_thread_count" in metafunc.fixturenames:
            counts = counts[-1:]
        metafunc.parametrize("broker_threads", counts, indirect=True, ids="threads={}".format)


def pytest_runtest_setup(item):
    if item.get_closest_marker("full_size") and not item.config.getoption("full_size"):
        pytest.skip("needs --full-size")
    difference = item.get_closest_marker("deliberate_difference")
    url = item.config.getoption("broker_url")
    if difference and url and product_at(url) != "Leveret":
        reason = difference.args[0] if difference.args else difference.kwargs["reason"]
        pytest.skip(f"deliberate difference: {reason}")


@functools.cache
def product_at(url):
    client = RawClient(url)
    try:
        return client.start().server_properties["product"]
    finally:
        client.drop()


@pytest.fixture
def broker_threads(request):
    """The thread count under test; None with --broker-url."""
    return getattr(request, "param", None)


@pytest.fixture
def one_thread_count():
    """Runs the test with only the last of --broker-threads."""


@pytest.fixture(scope="session")
def leveret_binary(pytestconfig):
    if pytestconfig.getoption("broker_url"):
        pytest.skip("needs a broker process of its own")
    binary = Path(pytestconfig.getoption("leveret") or pytestconfig.rootpath / "build/leveret")
    if not binary.is_file():
        pytest.fail(f"{binary} is missing: build it, or pass --leveret or --broker-url",
                    pytrace=False)
    return binary.resolve()


@pytest.fixture(scope="session")
def sanitized(pytestconfig):
    """Whether resident memory says nothing about the broker, because a sanitizer inflates it."""
    return pytestconfig.getoption("sanitized")


@contextlib.contextmanager
def finishing(broker):
    """Checks that `broker` exits cleanly. Its logs are kept, and its data, which is large, not."""
    try:
        yield broker
    finally:
        broker.finish()
        shutil.rmtree(broker.data_dir, ignore_errors=True)


@pytest.fixture(scope="session")
def shared_broker(leveret_binary, tmp_path_factory):
    """shared_broker(threads) is the session's one broker with that many threads."""
    with contextlib.ExitStack() as cleanup:
        @functools.cache
        def with_threads(threads):
            broker = Broker(leveret_binary, tmp_path_factory.mktemp("shared-broker"), threads)
            cleanup.enter_context(finishing(broker)).start()
            return broker

        yield with_threads


@pytest.fixture
def broker_url(request, broker_threads):
    if url := request.config.getoption("broker_url"):
        yield url
        return
    broker = request.getfixturevalue("shared_broker")(broker_threads)
    already_logged = len(broker.log)
    yield broker.url
    print(broker.log[already_logged:], end="")  # pytest shows this if the test has failed.


@pytest.fixture
def api(request, broker_url, broker_threads):
    """The shared broker's management API, as an administrator."""
    if not request.config.getoption("broker_url"):
        url = request.getfixturevalue("shared_broker")(broker_threads).http_url
    elif not (url := request.config.getoption("http_url")):
        pytest.skip("needs --http-url")
    address = urlsplit(broker_url)
    return Api(url, (unquote(address.username or "guest"), unquote(address.password or "guest")))


@pytest.fixture
def make_vhost(api):
    """make_vhost(name=None, **body) names a new virtual host that `api` may use. It is deleted."""
    with contextlib.ExitStack() as cleanup:
        def make(name=None, **body):
            name = name or f"test-vhost-{uuid.uuid4().hex[:12]}"
            cleanup.callback(api.delete, path("vhosts", name), missing_ok=True)
            api.put(path("vhosts", name), body)
            return name

        yield make


@pytest.fixture
def make_user(api):
    """make_user(*tags, name=None) is a new user's (name, password). The user is deleted."""
    with contextlib.ExitStack() as cleanup:
        def make(*tags, name=None):
            name = name or f"test-user-{uuid.uuid4().hex[:12]}"
            password = uuid.uuid4().hex
            cleanup.callback(api.delete, path("users", name), missing_ok=True)
            api.put(path("users", name), {"password": password, "tags": list(tags)})
            return name, password

        yield make


@pytest.fixture
def make_broker(leveret_binary, broker_threads, tmp_path_factory):
    """make_broker(*flags, env=, omit=) is a Broker of the test's own, not yet started."""
    with contextlib.ExitStack() as cleanup:
        def make(*flags, **options):
            broker = Broker(leveret_binary, tmp_path_factory.mktemp("broker"), broker_threads,
                            [str(flag) for flag in flags], **options)
            cleanup.callback(print, f"broker logs are in {broker.directory}")
            return cleanup.enter_context(finishing(broker))

        yield make


@pytest.fixture
def start_broker(make_broker):
    """As make_broker, but started and ready."""
    def start(*flags, **options):
        broker = make_broker(*flags, **options)
        broker.start()
        return broker

    return start


@pytest.fixture
def names(broker_url):
    """names.queue() and names.exchange() give unique names, deleted after the test."""
    names = Names()
    yield names
    names.delete_all(broker_url)


@pytest.fixture
def connect(broker_url, names):
    """connect(**parameters) opens a pika connection, closed before the names are deleted."""
    with contextlib.ExitStack() as cleanup:
        def open_one(**parameters):
            connection = open_connection(broker_url, **parameters)
            cleanup.callback(close_quietly, connection)
            return connection

        yield open_one


@pytest.fixture
def connection(connect):
    return connect()


@pytest.fixture
def channel(connection):
    """A channel in confirm mode, so that a message is in its queues when publishing returns."""
    channel = connection.channel()
    channel.confirm_delivery()
    return channel


@pytest.fixture
def declare_queue(channel, names):
    """declare_queue(**options) declares a queue with a unique name, and returns the name."""
    def declare(**options):
        return channel.queue_declare(names.queue(), **options).method.queue

    return declare


@pytest.fixture
def declare_exchange(channel, names):
    """declare_exchange(type, **options) is the same for an exchange."""
    def declare(exchange_type="direct", **options):
        name = names.exchange()
        channel.exchange_declare(name, exchange_type, **options)
        return name

    return declare


@pytest.fixture
def queue(declare_queue):
    """The name of an empty, non-durable queue."""
    return declare_queue()


@pytest.fixture
def raw_socket(broker_url, names):
    """raw_socket() is a RawClient that has sent nothing yet."""
    with contextlib.ExitStack() as cleanup:
        def open_one():
            client = RawClient(broker_url)
            cleanup.callback(client.drop)
            return client

        yield open_one


@pytest.fixture
def raw(raw_socket):
    """A RawClient with channel 1 open."""
    return raw_socket().open()
