"""HTTP clients that are slow, large, odd or many."""

import json
import socket

from support.api import Api
from support.backlog import MIB
from support.sockets import http_head, trickle

BODY = json.dumps({"value": "text"}).encode()
ROUTE = "global-parameters/note"


def chunked(*pieces):
    return b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in (*pieces, b""))


def test_a_request_may_come_byte_by_byte_and_in_chunks(broker, dial):
    client = dial(broker.http_url)
    trickle(client.socket,
            http_head("PUT", ROUTE, "Transfer-Encoding: chunked") + chunked(BODY[:3], BODY[3:]))
    assert client.http_reply().status == 201
    assert client.http_get(ROUTE).json()["value"] == "text"


def test_pipelined_requests_are_answered_in_order(broker, dial):
    client = dial(broker.http_url, (
        http_head("PUT", ROUTE, f"Content-Length: {len(BODY)}") + BODY + http_head("GET", ROUTE)
        + http_head("DELETE", ROUTE) + http_head("GET", ROUTE)) * 25)
    client.socket.shutdown(socket.SHUT_WR)
    assert [client.http_reply().status for _ in range(100)] == [201, 200, 204, 404] * 25


def test_a_client_that_asks_is_told_to_continue(broker, dial):
    client = dial(broker.http_url, http_head("PUT", ROUTE, f"Content-Length: {len(BODY)}",
                                             "Expect: 100-continue"))
    assert client.http_reply().status == 100
    client.send_bytes(BODY)
    assert client.http_reply().status == 201


def test_a_bad_request_is_refused_with_its_cause_and_closed(broker, dial):
    for request, status, cause in [
        (b"nonsense\r\n\r\n", 400, "malformed HTTP"),
        (http_head("GET", "whoami", "Cookie: " + "x" * 20_000), 431, "head is larger"),
        (http_head("GET", "x" * 20_000), 431, "head is larger"),
        (http_head("PUT", ROUTE, f"Content-Length: {2**40}"), 413, "body is larger"),
        (http_head("PUT", ROUTE, "Content-Length: -1"), 400, "Content-Length"),
        (http_head("PUT", ROUTE, "Content-Length: 1", "Content-Length: 2"), 400, "Content-Length"),
        (http_head("PUT", ROUTE, "Transfer-Encoding: gzip"), 400, "chunked"),
        (http_head("PUT", ROUTE, "Transfer-Encoding: chunked") + b"zz\r\n", 400, "chunk"),
        (http_head("PUT", ROUTE, "Transfer-Encoding: chunked") + chunked(*[bytes(MIB)] * 3), 413,
         "body is larger"),
    ]:
        client = dial(broker.http_url, request)
        reply = client.http_reply()
        refusal = reply.refusal()
        assert refusal[0] == status and cause in refusal[2], (request[:200], refusal)
        assert reply.headers["Connection"] == "close", refusal
        assert client.read_until_closed() == b""


def test_the_body_of_a_refused_request_is_not_taken_for_another(broker, dial):
    inner = http_head("PUT", ROUTE, f"Content-Length: {len(BODY)}") + BODY
    client = dial(broker.http_url,
                  http_head("PUT", "nothing", f"Content-Length: {len(inner)}") + inner)
    assert (client.http_reply().status, client.read_until_closed()) == (404, b"")
    assert not Api(broker.http_url).exists(ROUTE)


def test_clients_that_do_not_read_hold_nobody_up(broker, dial):
    api = Api(broker.http_url)
    api.post("definitions", {"queues": [
        {"vhost": "/", "name": f"q{number}", "arguments": {"x-note": "x" * 20_000}}
        for number in range(500)]})
    for _ in range(10):
        assert dial(broker.http_url, http_head("GET", "queues")).read_bytes(12) == b"HTTP/1.1 200"
    assert len(api.get("queues", columns="name")) == 500
