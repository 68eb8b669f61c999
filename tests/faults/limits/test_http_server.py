"""What HTTP clients may hold of the broker, alone and together."""

import resource
import select
import time

import pytest

from faults.limits.edges import (KIB, MIB, check_edge, check_refusal, narrow_socket, stalled,
                                 unread_by_broker)
from support.api import Api
from support.sockets import http_head
from support.waiting import wait_until

OK = b"HTTP/1.1 200"


def head_of_size(size):
    lines = [f"X-{number}: " + "x" * 900 for number in range(size // 1000 - 1)]
    return http_head("GET", "whoami", *lines, "X: " + "x" * (
        size - len(http_head("GET", "whoami", *lines, "X: "))))


@pytest.mark.limit("A request's head")
def test_a_head_however_it_is_split(broker, dial):
    def send(pieces):
        client = dial(broker.http_url)
        for piece in pieces:
            client.send_bytes(piece)
            time.sleep(0.002)  # It only makes it likely that each is read by itself.
        return client.http_reply()

    def in_lines(head):
        first, *rest = head.splitlines(keepends=True)
        return [first + rest[0][:1]] + [line[1:] + after[:1]
                                        for line, after in zip(rest, [*rest[1:], b""])]

    for split in lambda head: [head], in_lines:
        check_edge(lambda size: send(split(head_of_size(size))), 16 * KIB,
                   "the request's head is larger than 16384 bytes", 431)


@pytest.mark.limit("Reading what a refused client still sends")
def test_a_refused_client_is_read_for_so_many_bytes(broker, dial, sanitized):
    cases = [(b"nonsense\r\n\r\n", MIB),
             (http_head("PUT", "nothing", f"Content-Length: {2**40}"), 256 * MIB)]
    # A sanitized broker may run out of time before it has read the second.
    for head, limit in cases[:1] if sanitized else cases:
        client = dial(broker.http_url, head)
        assert client.http_reply().status >= 400
        for _ in range(limit // MIB):
            client.socket.sendall(bytes(MIB))
        wait_until(lambda: unread_by_broker(client.socket) == 0, "the broker to read it all")
        # A byte that is sent to a closed socket resets it.
        client.send_bytes(b"1")
        with pytest.raises(ConnectionError):
            for _ in range(1000):
                client.send_bytes(b"2")
                time.sleep(0.005)


def announce(dial, broker, size):
    """A client that has sent the head of an import, and the answer to that."""
    client = dial(broker.http_url, http_head("POST", "definitions", f"Content-Length: {size}",
                                             "Expect: 100-continue"))
    return client, client.http_reply()


@pytest.mark.limit("Bodies under way")
def test_bodies_under_way(broker, api, dial):
    holders = [announce(dial, broker, size) for size in (128 * MIB, 128 * MIB - 2, 2)]
    assert [reply.status for _, reply in holders] == [100] * 3
    check_refusal(announce(dial, broker, 1)[1], "too many large requests", 503)
    assert api.get("whoami")["name"] == "guest"

    last, _ = holders[-1]
    last.send_bytes(b"{}")
    assert last.http_reply().status == 204
    assert announce(dial, broker, 2)[1].status == 100


@pytest.fixture
def many_files(clients):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard < 4096:
        pytest.skip("needs 4096 open files")
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    clients.callback(resource.setrlimit, resource.RLIMIT_NOFILE, (soft, hard))


@pytest.mark.limit("Connections to all HTTP ports")
def test_idle_clients_give_way_to_newcomers(many_files, broker, dial):
    idle = [dial(broker.http_url) for _ in range(1024)]
    assert [idle[at].http_get("whoami").status for at in (-1, 0)] == [200, 200]
    assert dial(broker.http_url).http_get("whoami").status == 200
    assert idle[1].read_until_closed() == b""
    assert idle[2].http_get("whoami").status == 200


@pytest.mark.limit("Connections to all HTTP ports")
def test_clients_that_are_being_served_do_not(many_files, broker, dial):
    head = http_head("POST", "definitions", "Content-Length: 2", "Expect: 100-continue")
    served = [dial(broker.http_url, head) for _ in range(1024)]
    assert {client.http_reply().status for client in served} == {100}
    assert dial(broker.http_url).read_until_closed() == b""
    served[0].send_bytes(b"{}")
    assert served[0].http_reply().status == 204


def leave_unread(clients, broker, route):
    client = clients.enter_context(narrow_socket(broker.http_url))
    client.sendall(http_head("GET", route))
    return client


@pytest.mark.limit("Long replies under way")
def test_long_replies_under_way(unsanitized, start_capped, clients):
    broker = start_capped(mib=128)
    api = Api(broker.http_url)
    api.post("definitions/%2F", {"exchanges": [
        {"name": f"x{number}", "type": "direct", "arguments": {"x-note": "x" * 1100}}
        for number in range(300)]})
    route = "exchanges"
    readers = [leave_unread(clients, broker, route) for _ in range(32)]
    assert {reader.recv(len(OK)) for reader in readers} == {OK}
    check_refusal(api.request("GET", route), "too many long listings", 503)
    assert len(api.get(route, columns="name")) == 307

    readers[0].close()
    wait_until(lambda: api.request("GET", route).status == 200, "the place to be free")


@pytest.mark.limit("Sorts that hold over 10,000 rows")
def test_large_sorts(unsanitized, start_capped, clients):
    broker = start_capped(mib=192)
    api = Api(broker.http_url)
    api.post("definitions/%2F", {"queues": [{"name": f"q{number}"} for number in range(10_001)]})
    readers = [leave_unread(clients, broker, "queues?sort_reverse=true") for _ in range(2)]
    assert {reader.recv(len(OK)) for reader in readers} == {OK}
    check_edge(lambda rows: api.request("GET", f"queues?sort_reverse=true&page_size=1&page={rows}"),
               10_000, "too many sorts of over 10000 rows", 503)


@pytest.mark.limit("Requests being worked on")
def test_four_requests_write_while_others_wait(broker, api, dial):
    body = b'{"durable": true}'
    with stalled(broker, "commit"):
        writers = [dial(broker.http_url, http_head(
            "PUT", f"queues/%2F/q{number}", f"Content-Length: {len(body)}") + body)
            for number in range(5)]
        wait_until(lambda: len(api.get("queues")) >= 4, "the declarations to begin")
        assert api.get("health/checks/is-in-service")["status"] == "ok"
        assert len(api.get("queues")) == 4
    assert [writer.http_reply().status for writer in writers] == [201] * 5


@pytest.mark.limit("Requests being worked on")
def test_four_requests_read_while_others_wait(broker, api, dial):
    with stalled(broker, "loop-0"):
        readers = [dial(broker.http_url, http_head("GET", "queues")) for _ in range(3)]
        assert api.get("whoami")["name"] == "guest"
        readers.append(dial(broker.http_url, http_head("GET", "queues")))
        assert api.get("health/checks/alarms")["status"] == "ok"
        readers.append(dial(broker.http_url, http_head("GET", "whoami")))
        assert select.select([readers[-1].socket], [], [], 0.2)[0] == []
    assert [reader.http_reply().status for reader in readers] == [200] * 5
