"""Fixtures of the browser tests. They share one Chromium, and run with one thread count."""

import contextlib
import http.server
import re
import threading
from pathlib import Path
from urllib.parse import quote

import pytest

from cluster.conftest import etcd_binary, make_cluster  # noqa: F401
from console.browser import Console, start_chromium
from support.client import close_quietly, open_connection


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    threads = int(config.getoption("broker_threads").split(",")[-1])
    ours = [item for item in items if Path(__file__).parent in item.path.parents]
    repeats = set()
    for item in ours:
        item.add_marker(pytest.mark.xdist_group("browser"))
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        # To a sanitizer, the other files are requests that the API's own tests make too.
        adds_nothing = config.getoption("sanitized") and item.path.name != "test_session.py"
        if adds_nothing or parameters.get("broker_threads", threads) != threads:
            repeats.add(item)
    config.hook.pytest_deselected(items=list(repeats))
    items[:] = [item for item in items if item not in repeats]


@pytest.fixture(scope="session")
def chromium(leveret_binary):
    driver = start_chromium()
    yield driver
    driver.quit()


@pytest.fixture
def visitor(chromium, api):
    """The console, not yet loaded. The test fails if the browser logs an unexpected error."""
    console = Console(chromium, api.url)
    console.resize(1280)
    console.prefer("light")
    console.errors()
    yield console
    requested = console.leave()
    errors = console.errors()
    assert [url for url in requested if not url.startswith(console.url + "/")] == []
    expected = re.compile("|".join(console.expected_errors))
    assert [error for error in errors if not expected.search(error)] == []


@pytest.fixture
def console(api, make_vhost, make_user, visitor):
    """The console with guest logged in. It is left before what the test has made is deleted."""
    visitor.load()
    visitor.adopt(api.post("session"))
    return visitor


@pytest.fixture
def vhost(make_vhost):
    return make_vhost()


@pytest.fixture
def open_channel(broker_url):
    """open_channel(vhost, **parameters) is guest's channel there, in confirm mode."""
    with contextlib.ExitStack() as cleanup:
        def open_one(vhost, **parameters):
            connection = open_connection(broker_url + quote(vhost, safe=""), **parameters)
            cleanup.callback(close_quietly, connection)
            channel = connection.channel()
            channel.confirm_delivery()
            return channel

        yield open_one


@pytest.fixture
def channel(open_channel, vhost):
    return open_channel(vhost)


@pytest.fixture
def serve():
    """serve(answer) is the URL of a loopback server; answer(request) gives status, type, body."""
    with contextlib.ExitStack() as cleanup:
        def start(answer):
            class Handler(http.server.BaseHTTPRequestHandler):
                def do_GET(self):
                    status, content_type, body = answer(self)
                    self.send_response(status)
                    self.send_header("Content-Type", content_type)
                    self.end_headers()
                    self.wfile.write(body)

                do_POST = do_GET

            server = cleanup.enter_context(
                http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler))
            server.socket.listen(64)
            threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
            cleanup.callback(server.shutdown)
            return f"http://127.0.0.1:{server.server_port}"

        yield start
