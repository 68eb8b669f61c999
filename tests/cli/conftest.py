"""The binary as a client, and servers for it that are not brokers."""

import contextlib
import http.server
import json
import socket
import subprocess
import threading

import pytest

from support.broker import environment_with
from support.client import close_quietly, open_connection
from support.waiting import PATIENCE_SECONDS


class Cli:
    """Runs `leveret` with LEVERET_URL set, so that no test reaches the default port."""

    def __init__(self, binary, url, flags=()):
        self.binary = binary
        self.url = url
        self.flags = flags

    def at(self, url):
        return Cli(self.binary, url, self.flags)

    def within(self, vhost):
        return Cli(self.binary, self.url, ("--vhost", vhost))

    def run(self, *words, status=0, stdin=b"", env=None, stdout=subprocess.PIPE):
        words = [word if isinstance(word, bytes) else str(word) for word in (*self.flags, *words)]
        result = subprocess.run([self.binary, *words], input=stdin, stdout=stdout,
                                stderr=subprocess.PIPE, timeout=PATIENCE_SECONDS,
                                env=environment_with({"LEVERET_URL": self.url, **(env or {})}))
        assert result.returncode == status, result
        assert b"Sanitizer" not in result.stderr and b"runtime error" not in result.stderr, result
        return result

    def __call__(self, *words, **options):
        """The output of a success, which has nothing to say on stderr."""
        result = self.run(*words, **options)
        assert result.stderr == b""
        return result.stdout.decode()

    def json(self, *words, **options):
        return json.loads(self("--json", *words, **options))

    def error(self, status, *words, **options):
        """The message of a failure, which has no output."""
        result = self.run(*words, status=status, **options)
        assert result.stdout == b""
        return result.stderr.decode()


@pytest.fixture
def cli(leveret_binary, api):
    return Cli(leveret_binary, api.url)


@pytest.fixture
def vhost(make_vhost):
    return make_vhost()


@pytest.fixture
def here(cli, vhost):
    """As `cli`, with --vhost for a new virtual host."""
    return cli.within(vhost)


@pytest.fixture
def channel(broker_url, vhost):
    """In that virtual host, and in confirm mode."""
    connection = open_connection(broker_url, virtual_host=vhost)
    channel = connection.channel()
    channel.confirm_delivery()
    yield channel
    close_quietly(connection)


@pytest.fixture
def port():
    """A port of ours, which refuses connections until it is told to listen."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield bound


@pytest.fixture
def offline(leveret_binary, port):
    """As `cli`, with no broker at its URL."""
    return Cli(leveret_binary, f"http://127.0.0.1:{port.getsockname()[1]}")


@pytest.fixture
def mock_server():
    """mock_server(status, body, **headers) gives every request that answer, and keeps it.

    Each status and body in its `first_answers` is used up before that.
    """
    with contextlib.ExitStack() as cleanup:
        def start(status, body, **headers):
            class Handler(http.server.BaseHTTPRequestHandler):
                def answer(self):
                    self.rfile.read(int(self.headers.get("Content-Length", 0)))
                    server.requests.append(self)
                    first = server.first_answers
                    code, content = first.pop(0) if first else (status, body)
                    self.send_response(code)
                    for name, value in {"Content-Length": len(content), **headers}.items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(content)

                do_GET = do_PUT = do_POST = do_DELETE = answer

            server = cleanup.enter_context(http.server.HTTPServer(("127.0.0.1", 0), Handler))
            server.requests = []
            server.first_answers = []
            server.url = f"http://127.0.0.1:{server.server_port}"
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            cleanup.callback(server.shutdown)
            return server

        yield start
