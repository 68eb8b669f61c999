"""A named load balancer says whose connection it passes on, and nobody else can."""

import pytest

from support import wire
from support.sockets import PROXY_V2, REMOTE, proxy_v1, proxy_v2, trickle
from support.waiting import wait_until

BALANCERS = ["--amqp-proxy-from", "10.0.0.7, 127.0.0.0/8", "--allow-remote-guest"]
OWN = "127.0.0.1"

HEADERS = [
    (proxy_v1(), REMOTE), (proxy_v1("2001:db8::7"), "2001:db8::7"),
    (proxy_v2(), REMOTE), (proxy_v2("2001:db8::7"), "2001:db8::7"),
    (proxy_v2(extensions=b"\x04\x00\x03abc"), REMOTE), (proxy_v2(f"::ffff:{REMOTE}"), REMOTE),
    # A balancer's own health checks.
    (b"PROXY UNKNOWN\r\n", OWN), (PROXY_V2 + b"\x20\x00\x00\x00", OWN)]

MALFORMED = [
    b"PROXY TCP4 192.0.2.7 192.0.2.1 40000\r\n", b"PROXY TCP4 192.0.2.700 192.0.2.1 1 2\r\n",
    b"PROXY TCP6 192.0.2.7 192.0.2.1 1 2\r\n", b"PROXY TCP4 192.0.2.7 192.0.2.1 65536 2\r\n",
    b"PROXY UDP4 192.0.2.7 192.0.2.1 1 2\r\n", b"PROXY " + b"x" * 200,
    PROXY_V2 + b"\x31\x11\x00\x00", PROXY_V2 + b"\x21\x11\x00\x04abcd"]


def sole_peer(broker):
    (connection,) = broker.api("connections")
    return connection["peer_host"], connection["peer_port"]


@pytest.mark.parametrize("is_trickled", [False, True], ids=["whole", "trickled"])
def test_the_header_gives_the_clients_address(start_broker, dial, is_trickled):
    broker = start_broker(*BALANCERS)
    for header, address in HEADERS:
        client = dial(broker.url)
        if is_trickled:
            trickle(client.socket, header)
        else:
            client.send_bytes(header)
        client.open()
        port = client.socket.getsockname()[1] if address == OWN else 40000
        assert sole_peer(broker) == (address, port), header
        client.close()
        wait_until(lambda: not broker.api("connections"), "the connection to go")


def test_what_follows_the_header_in_one_packet_is_not_lost(start_broker, dial):
    broker = start_broker(*BALANCERS)
    for header in proxy_v1(), proxy_v2():
        assert dial(broker.url).start(header + wire.PROTOCOL_HEADER).version_minor == 9


def test_a_malformed_or_missing_header_closes_the_socket(start_broker, dial):
    broker = start_broker(*BALANCERS)
    for header in [*MALFORMED, b""]:
        assert dial(broker.url, header + wire.PROTOCOL_HEADER).read_until_closed() == b"", header
    assert broker.log.count("its PROXY header is malformed") == len(MALFORMED)
    assert "has no PROXY header" in broker.log
    dial(broker.url, proxy_v1()).open()


@pytest.mark.parametrize("flags", [[], ["--amqp-proxy-from", "127.0.0.2,10.0.0.0/8",
                                        "--http-proxy-from", "::1"]], ids=["off", "for others"])
def test_a_header_from_an_unnamed_address_is_not_believed(start_broker, dial, flags):
    broker = start_broker(*flags)
    for header in proxy_v1(), proxy_v2():
        assert dial(broker.url, header).read_until_closed() == wire.PROTOCOL_HEADER
        assert dial(broker.http_url, header).http_get("whoami").status == 400
    dial(broker.url).open()
    assert sole_peer(broker)[0] == OWN


def test_the_header_comes_before_tls(start_broker, dial, authority):
    broker = start_broker(*BALANCERS, *authority.issue_for_broker().flags())
    dial(broker.tls_url, proxy_v2(), authority.client_context()).open()
    assert sole_peer(broker) == (REMOTE, 40000)
