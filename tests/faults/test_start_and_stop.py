"""What stops a broker from starting, and how it stops."""

import resource
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest
from pika import spec

from support import wire
from support.backlog import Backlog
from support.raw import RawClient
from support.waiting import wait_until


def only_line(log):
    assert len(log.splitlines()) == 1, log
    return log


@pytest.mark.parametrize("flag", ["--amqp-port", "--http-port", "--metrics-port"])
def test_a_taken_port_is_named(make_broker, flag):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert str(port) in only_line(make_broker(flag, port).refusal_to_start())


def test_two_brokers_cannot_share_an_http_port(make_broker, broker):
    # With SO_REUSEPORT, which HTTP libraries like to set, they would split the requests.
    port = urlsplit(broker.http_url).port
    assert str(port) in only_line(make_broker("--http-port", port).refusal_to_start())


def test_a_directory_in_use_is_refused_and_its_owner_unharmed(make_broker, broker, open_raw):
    backlog = Backlog("jobs", 10)
    backlog.fill(open_raw(broker))
    second = make_broker("--data-dir", broker.data_dir)
    assert str(broker.data_dir) in only_line(second.refusal_to_start())
    broker.restart(crash=True)
    backlog.expect_exactly(open_raw(broker), range(10))


@pytest.mark.parametrize("below", ["", "data"], ids=["a file", "below a file"])
def test_an_unusable_directory_is_named(make_broker, tmp_path, below):
    # Permissions would not stop root, which tests often run as.
    obstacle = tmp_path / "obstacle"
    obstacle.write_text("not a directory")
    broker = make_broker("--data-dir", obstacle / below)
    assert str(obstacle) in only_line(broker.refusal_to_start())


@pytest.mark.parametrize("name, content", [
    ("FORMAT", "leveret-data 2\n"), ("FORMAT", "something else\n"), ("holiday.jpg", "precious"),
], ids=["newer format", "unknown format", "foreign directory"])
def test_a_directory_that_is_not_ours_is_refused_untouched(make_broker, name, content):
    broker = make_broker()
    broker.data_dir.mkdir()
    (broker.data_dir / name).write_text(content)
    assert str(broker.data_dir) in only_line(broker.refusal_to_start())
    assert {path.name: path.read_text() for path in broker.data_dir.iterdir()} == {name: content}


def test_rabbitmq_s_directory_is_refused_untouched(make_broker):
    broker = make_broker()
    (broker.data_dir / "mnesia/rabbit@mq").mkdir(parents=True)
    (broker.data_dir / ".erlang.cookie").write_text("COOKIE")

    def state():
        return {path: path.stat().st_ctime_ns
                for path in [broker.data_dir, *broker.data_dir.rglob("*")]}

    before = state()
    assert "no other broker's files can be read" in only_line(broker.refusal_to_start(1))
    assert state() == before


def test_an_empty_directory_is_adopted(make_broker):
    broker = make_broker()
    broker.data_dir.mkdir()
    broker.start()
    assert (broker.data_dir / "FORMAT").exists()


def test_a_first_start_that_was_cut_short_needs_no_help(make_broker):
    broker = make_broker()
    broker.data_dir.mkdir()
    (broker.data_dir / "FORMAT.new").write_text("lever")
    broker.start()
    assert (broker.data_dir / "FORMAT").read_text().startswith("leveret-data ")


def test_half_written_files_need_no_help(broker, open_raw):
    backlog = Backlog("jobs", 10)
    backlog.fill(open_raw(broker))
    broker.kill()
    (broker.data_dir / "spill").mkdir(exist_ok=True)
    for name in ("store/900001.sst", "store/900002.blob", "store/900003.dbtmp",
                 "store/MANIFEST-900004", "store/OPTIONS-900005.dbtmp", "spill/CURRENT"):
        (broker.data_dir / name).write_text("half")
    broker.start()
    backlog.expect_exactly(open_raw(broker), range(10))


def test_the_broker_raises_its_own_file_limit(start_broker):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, hard))
    try:
        broker = start_broker()
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
    assert resource.prlimit(broker.pid, resource.RLIMIT_NOFILE)[0] > 256


@pytest.mark.parametrize("stop_signal", [signal.SIGTERM, signal.SIGINT], ids=lambda s: s.name)
def test_a_stop_closes_every_client_with_320_and_exits_0(broker, open_raw, stop_signal):
    connections = [open_raw(broker) for _ in range(4)]
    with ThreadPoolExecutor() as pool:
        stopping = pool.submit(broker.stop, stop_signal)
        for client in connections:
            close = client.expect_connection_close(
                320, "broker forced connection closure with reason 'shutdown'")
            assert (close.class_id, close.method_id) == (0, 0)
            client.send(spec.Connection.CloseOk(), 0)
        stopping.result()


@pytest.mark.limit("Clients' answers to a shutdown")
def test_clients_that_never_answer_cannot_hold_up_a_stop(broker, open_raw, clients):
    Backlog("jobs", 300, 64 * 1024).fill(open_raw(broker))
    open_raw(broker).consume("jobs")
    open_raw(broker).send(spec.Basic.Publish(routing_key="jobs"))
    mute = RawClient(broker.url)
    clients.callback(mute.drop)
    began = time.monotonic()
    broker.stop()
    assert time.monotonic() - began >= 1
    assert mute.read_until_closed()[:1] in (b"", bytes([wire.METHOD]))


def test_a_restart_can_take_the_same_ports_at_once(broker, open_raw, crash):
    addresses = broker.url, broker.http_url
    broker.flags = ["--amqp-port", str(urlsplit(broker.url).port),
                    "--http-port", str(urlsplit(broker.http_url).port)]
    open_raw(broker)
    broker.api("overview")
    broker.restart(crash)
    assert (broker.url, broker.http_url) == addresses


def test_failed_handshakes_leave_nothing_behind(broker, open_raw):
    def after_login(client):
        client.start()
        client.log_in()

    def wrong_password(client):
        client.start()
        client.log_in(response=b"\0guest\0wrong")

    open_raw(broker)
    files = broker.open_files()
    for attempt in [lambda client: client.send_bytes(b"AMQ"), RawClient.start, after_login,
                    wrong_password, RawClient.tune] * 10:
        client = RawClient(broker.url)
        attempt(client)
        client.drop()
    wait_until(lambda: broker.open_files() <= files, "the sockets to close")
    assert broker.api("overview")["object_totals"]["connections"] == 1
