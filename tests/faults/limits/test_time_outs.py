"""Clients that are silent or slow. They all run at once, to share one wait.

A time-out must never come early. That it comes at all is shown by a client that keeps sending for
far longer.
"""

import contextlib
import select
import ssl
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from pika import spec

from faults.limits.edges import KIB, check_refusal, narrow_socket, stalled
from support import wire
from support.api import Api
from support.sockets import http_head, proxy_v1, proxy_v2
from support.waiting import PATIENCE_SECONDS

AMQP_HANDSHAKE = wire.PROTOCOL_HEADER + b"".join(wire.method_frame(0, method) for method in [
    spec.Connection.StartOk({}, "PLAIN", b"\0guest\0guest", "en_US"),
    spec.Connection.TuneOk(2047, wire.FRAME_MAX, 0), spec.Connection.Open("/")])
BODY = b'{"value": "%s"}' % (b"x" * 50)
TOO_SLOW = 60


def put_head(size):
    return http_head("PUT", "global-parameters/p", f"Content-Length: {size}")


def drip(client, data, seconds):
    """Spreads `data` over that time, a byte at a time, or stops when the broker hangs up."""
    hang_up = select.poll()
    hang_up.register(client.socket, select.POLLRDHUP)
    began = time.monotonic()
    with contextlib.suppress(ConnectionError):
        for count, byte in enumerate(data, 1):
            client.send_bytes(bytes([byte]))
            if hang_up.poll(1000 * max(0, began + seconds * count / len(data) - time.monotonic())):
                return


def send_until_reset(client):
    with pytest.raises(ConnectionError):
        for _ in range(int(PATIENCE_SECONDS * 10)):
            client.send(b" ")
            time.sleep(0.1)


class SlowTls:
    """A handshake whose first bytes the test sends itself."""

    def __init__(self, authority):
        self.incoming, self.outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self.session = authority.client_context().wrap_bio(self.incoming, self.outgoing,
                                                           server_hostname="127.0.0.1")
        with pytest.raises(ssl.SSLWantReadError):
            self.session.do_handshake()
        self.hello = self.outgoing.read()

    def ask(self, client, question):
        """Finishes the handshake, and returns the start of the answer."""
        for step in lambda: self.session.write(question), self.session.read:
            while True:
                try:
                    answer = step()
                    break
                except ssl.SSLWantReadError:
                    client.send_bytes(self.outgoing.read())
                    self.incoming.write(client.read_bytes(1))
        return answer


@pytest.fixture
def at_once(sanitized):
    """at_once(seconds, client, ...) starts a client that must take about that long, if any."""
    lateness = 40 if sanitized else 6
    results = []

    def run(seconds, client, *arguments):
        began = time.monotonic()
        client(*arguments)
        took = time.monotonic() - began
        assert seconds is None or seconds <= took < seconds + lateness, (client, arguments)

    with ThreadPoolExecutor(50) as pool:
        def start(*task):
            results.append(pool.submit(run, *task))

        start.finish = lambda: [result.result() for result in results]
        yield start


def start_amqp_clients(at_once, dial, broker, in_time):
    def dropped(data):
        client = dial(broker.url)
        drip(client, data, TOO_SLOW)
        client.read_until_closed()

    def slow():
        client = dial(broker.url)
        drip(client, AMQP_HANDSHAKE, in_time)
        for method in spec.Connection.Start, spec.Connection.Tune, spec.Connection.OpenOk:
            client.expect(method, 0)

    def never_answers_a_close():
        client = dial(broker.url)
        client.tune(frame_max=1)
        client.expect_connection_close(530)
        assert client.read_until_closed() == b""

    at_once(10, dropped, b"")
    at_once(10, dropped, AMQP_HANDSHAKE)
    at_once(None, slow)
    at_once(5, never_answers_a_close)
    at_once(2, lambda: dial(broker.url).open(heartbeat=1).read_until_closed())


def start_greeting_clients(at_once, dial, broker, proxied, authority, in_time):
    def dropped(url, data, seconds=TOO_SLOW):
        client = dial(url)
        drip(client, data, seconds)
        assert client.read_until_closed() == b""

    def slow_tls(url, question, answer):
        client, tls = dial(url), SlowTls(authority)
        drip(client, tls.hello, in_time)
        assert answer in tls.ask(client, question)
        client.drop()

    def slow_proxy(header):
        client = dial(proxied.url)
        drip(client, header, in_time)
        client.open()

    for url in broker.tls_url, broker.https_url:
        at_once(10, dropped, url, b"")
        at_once(10, dropped, url, SlowTls(authority).hello)
    at_once(None, slow_tls, broker.tls_url, wire.PROTOCOL_HEADER, b"Leveret")
    at_once(None, slow_tls, broker.https_url, http_head("GET", "whoami"), b"HTTP/1.1 200")
    at_once(10, dropped, proxied.url, b"")
    for header in proxy_v1("127.0.0.1"), proxy_v2("127.0.0.1"):
        at_once(10, dropped, proxied.url, header)
        at_once(None, slow_proxy, header)
    at_once(10, dropped, proxied.tls_url, proxy_v1(), in_time)


def start_http_clients(at_once, dial, broker, in_time):
    def refused(part, start, rest):
        client = dial(broker.http_url, start)
        drip(client, rest, TOO_SLOW)
        check_refusal(client.http_reply(), f"the request's {part} came too slowly", 408)

    def slow():
        client = dial(broker.http_url)
        drip(client, put_head(len(BODY)), in_time)
        drip(client, BODY, in_time)
        assert client.http_reply().status == 201

    def earns_time():
        client = dial(broker.http_url, put_head(512 * KIB)[:-2] + b"Expect: 100-continue\r\n\r\n")
        assert client.http_reply().status == 100
        client.send_bytes(bytes(128 * KIB))
        check_refusal(client.http_reply(), "the request's body came too slowly", 408)

    def never_reads():
        with narrow_socket(broker.http_url) as client:
            client.sendall(http_head("GET", "global-parameters/large"))
            send_until_reset(client)

    def sends_on_when_refused():
        client = dial(broker.http_url, put_head(2**40))
        assert client.http_reply().status == 413
        send_until_reset(client.socket)

    Api(broker.http_url).put("global-parameters/large", {"value": "x" * 900 * KIB})
    # More than there are workers.
    for _ in range(5):
        at_once(10, refused, "head", b"GET /api/over", b"")
        at_once(10, refused, "body", put_head(len(BODY)), b"")
    at_once(10, refused, "head", b"", put_head(len(BODY)))
    at_once(10, refused, "body", put_head(len(BODY)), BODY)
    at_once(None, slow)
    at_once(12, earns_time)
    at_once(10, never_reads)
    at_once(10, sends_on_when_refused)


def start_health_checks(at_once, dial, stuck):
    def check(count):
        head = http_head("GET", "health/checks/is-in-service")
        for client in [dial(stuck.http_url, head) for _ in range(count)]:
            reply = client.http_reply()
            assert (reply.status, reply.json()["reason"]) == (
                503, "a virtual host has not answered in 5 s")

    # The third waits for one of the two workers.
    at_once(10, check, 3)


@pytest.mark.limit(
    "PROXY header and TLS handshake", "AMQP handshake", "Heartbeat",
    "A closing client that neither reads nor hangs up", "Time to send a head",
    "Time to send a body", "Time to read a reply", "Reading what a refused client still sends",
    "A virtual host's answer to a health check", "Requests being worked on")
def test_slow_clients_time_out_and_hold_nobody_up(start_capped, dial, authority, at_once,
                                                  sanitized):
    tls = authority.issue_for_broker().flags()
    broker, proxied = start_capped(*tls), start_capped(*tls, "--amqp-proxy-from", "127.0.0.1")
    stuck = start_capped()
    # Of the ten seconds, what a busy machine does not need.
    in_time = 3 if sanitized else 7
    with stalled(stuck, "loop-0"):
        start_health_checks(at_once, dial, stuck)
        start_amqp_clients(at_once, dial, broker, in_time)
        start_greeting_clients(at_once, dial, broker, proxied, authority, in_time)
        start_http_clients(at_once, dial, broker, in_time)
        dial(broker.url).open().round_trip()
        Api(broker.http_url).put("queues/%2F/q")
        at_once.finish()

    assert broker.log.count("its handshake took more than 10 s") == 2
    assert broker.log.count("its TLS handshake took more than 10 s") == 4
    assert broker.log.count("closed for missed heartbeats") == 1
    assert proxied.log.count("its PROXY header took more than 10 s") == 3
    assert proxied.log.count("its TLS handshake took more than 10 s") == 1


@pytest.mark.full_size
@pytest.mark.limit("An idle connection", "The answer to a declaration, publish or get")
def test_the_long_time_outs(broker, api, dial, at_once):
    def idle():
        client = dial(broker.http_url)
        client.socket.settimeout(2 * PATIENCE_SECONDS)
        assert client.socket.recv(1) == b""

    def idle_for_less():
        client = dial(broker.http_url)
        time.sleep(57)
        assert client.http_get("whoami").status == 200

    def declare():
        check_refusal(api.request("PUT", "queues/%2F/q", {"durable": True}),
                      "has not answered in 30 s; the request may yet take effect", 503)

    with stalled(broker, "commit"):
        at_once(60, idle)
        at_once(None, idle_for_less)
        at_once(30, declare)
        at_once.finish()
    assert api.exists("queues/%2F/q")
