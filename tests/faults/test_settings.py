"""Every setting has its effect, whether it comes from a flag, a variable or a file."""

import contextlib
import os
import re
import socket
import subprocess
from urllib.parse import urlsplit

import pytest
from pika import spec

from support import wire
from support.broker import environment_with
from support.certificates import Certificate
from support.raw import RawClient
from support.sockets import Wire
from support.waiting import PATIENCE_SECONDS, wait_until


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def run(binary, *arguments):
    return subprocess.run([binary, *arguments], capture_output=True, text=True,
                          env=environment_with({}), timeout=PATIENCE_SECONDS)


@pytest.fixture
def config_file(tmp_path):
    def write(text):
        path = tmp_path / "leveret.conf"
        path.write_text(text)
        return str(path)

    return write


@pytest.fixture(params=["flag", "variable", "file"])
def make_with(request, make_broker, config_file):
    """make_with(key, value, *flags) is a broker that is given that setting in one of the ways."""
    def make(key, value, *flags):
        if request.param == "flag":
            return make_broker(f"--{key}", value, *flags)
        if request.param == "variable":
            variable = "LEVERET_" + key.upper().replace("-", "_")
            return make_broker(*flags, env={variable: str(value)}, omit=[f"--{key}"])
        path = config_file(f"# A comment.\n{key} = {value}\n")
        return make_broker("--config", path, *flags, omit=[f"--{key}"])

    return make


@pytest.fixture
def start_with(make_with):
    def start(key, value):
        broker = make_with(key, value)
        broker.start()
        return broker

    return start


def test_version_prints_the_version_that_clients_are_told(leveret_binary, broker, clients):
    result = run(leveret_binary, "--version")
    client = RawClient(broker.url)
    clients.callback(client.drop)
    assert result.returncode == 0
    version = re.search(r"\d+\.\d+\.\d+\S*", result.stdout)[0]
    assert version == client.start().server_properties["version"]


def test_help_and_the_manual_name_the_same_flags(leveret_binary, pytestconfig):
    general, serve = run(leveret_binary, "--help"), run(leveret_binary, "serve", "--help")
    assert (general.returncode, serve.returncode) == (0, 0)
    assert "serve" in general.stdout
    manual = (pytestconfig.rootpath / "docs/configuration.md").read_text()
    documented = set(re.findall(r"^\| `(--[a-z-]+)`", manual, re.MULTILINE))
    assert set(re.findall(r"--[a-z-]+", serve.stdout)) == documented | {"--help"}


def test_data_dir_is_created_and_marked_with_its_format(start_with, tmp_path):
    data_dir = tmp_path / "not" / "yet"
    start_with("data-dir", data_dir)
    assert (data_dir / "FORMAT").read_text() == "leveret-data 1\n"


def test_the_default_address_is_loopback(broker):
    assert {urlsplit(url).hostname for url in (broker.url, broker.http_url)} == {"127.0.0.1"}
    assert broker.log.count("is ready") == 1


@pytest.mark.parametrize("address", ["127.0.0.2", "::1"])
def test_bind_sets_the_address_of_both_listeners(start_with, open_raw, address):
    if address == "::1":
        try:
            socket.create_server((address, 0), family=socket.AF_INET6).close()
        except OSError:
            pytest.skip("this machine has no IPv6 loopback")
    broker = start_with("bind", address)
    assert {urlsplit(url).hostname for url in (broker.url, broker.http_url)} == {address}
    open_raw(broker).round_trip()
    assert broker.api("queues") == []


def test_amqp_port_sets_the_port(start_with, open_raw):
    port = free_port()
    assert open_raw(start_with("amqp-port", port)).socket.getpeername()[1] == port


def test_http_port_sets_the_port(start_with):
    port = free_port()
    broker = start_with("http-port", port)
    assert (urlsplit(broker.http_url).port, broker.api("queues")) == (port, [])


def test_metrics_port_sets_the_port(start_with):
    port = free_port()
    assert urlsplit(start_with("metrics-port", port).metrics_url).port == port


@pytest.mark.parametrize("key, url", [("amqps-port", "tls_url"), ("https-port", "https_url")])
def test_a_tls_port_can_be_set(make_with, tmp_path, key, url):
    port, authority = free_port(), Certificate(tmp_path, "CN=Test authority")
    broker = make_with(key, port, *authority.issue_for_broker().flags())
    broker.start()
    address = urlsplit(getattr(broker, url))
    assert address.port == port
    Wire(address.geturl(), tls=authority.client_context()).drop()


def test_a_port_can_be_off(start_with):
    assert start_with("http-port", "off").http_url == ""


def test_threads_adds_threads(start_broker, start_with):
    def thread_count(broker):
        return len(os.listdir(f"/proc/{broker.pid}/task"))

    few, many = start_broker("--threads", 1), start_with("threads", 13)
    # Twelve more, give or take those that the store starts as it needs them.
    wait_until(lambda: thread_count(many) >= thread_count(few) + 8, "more threads")


def test_memory_limit_has_a_minimum(make_with):
    # test_memory.py shows what a valid limit does.
    refusal = make_with("memory-limit", "31MiB").refusal_to_start()
    assert "memory-limit" in refusal.lower().replace("_", "-")
    assert "32MiB" in refusal


def test_the_largest_body_must_fit_in_the_memory_limit(make_broker, start_broker, open_raw):
    flags = "--memory-limit", "64MiB"
    assert "a quarter of --memory-limit, which is 64 MiB" in make_broker(
        *flags, "--max-message-size", 2**24 + 1).refusal_to_start()
    client = open_raw(start_broker(*flags))
    client.send_bytes(wire.method_frame(1, spec.Basic.Publish(routing_key="")),
                      wire.header_frame(1, 2**24 + 1))
    client.expect_channel_close(406, f"message size {2**24 + 1} is larger than configured max ...")


@pytest.mark.parametrize("size", ["2048", "2KiB"])
@pytest.mark.limit("Body")
def test_max_message_size_limits_the_body(start_with, open_raw, size):
    client = open_raw(start_with("max-message-size", size))
    client.publish_confirmed("nowhere", [(bytes(2048), wire.PERSISTENT)])
    client.publish("nowhere", bytes(2049))
    client.expect_channel_close(406, "message size 2049 is larger than configured max size 2048")


def test_consumer_timeout_takes_a_delivery_back(start_with, open_raw):
    broker = start_with("consumer-timeout", 200)
    client = open_raw(broker)
    client.call(spec.Queue.Declare(queue="jobs"))
    client.consume("jobs")
    client.publish("jobs", b"neglected")
    client.read_delivery()
    client.expect_channel_close(
        406, "delivery acknowledgement on channel 1 timed out. Timeout value used: 200 ms...")
    client.send(spec.Channel.CloseOk())
    client.call(spec.Channel.Open())
    assert client.get("jobs").method.redelivered


@pytest.mark.parametrize("level, is_logged", [("info", True), ("error", False)])
def test_log_level_decides_whether_a_refused_login_is_logged(make_with, level, is_logged):
    # The port is fixed because a quiet broker need not say that it is ready.
    port = free_port()
    broker = make_with("log-level", level, "--amqp-port", port)
    broker.launch()

    def connected():
        with contextlib.suppress(ConnectionRefusedError):
            return RawClient(f"amqp://intruder:secret-word@127.0.0.1:{port}/")

    client = wait_until(connected, "the broker to listen")
    client.start()
    client.log_in()
    client.expect_connection_close(403)
    client.drop()
    broker.stop()
    assert ("login refused" in broker.log) == is_logged
    assert "secret-word" not in broker.log


@pytest.mark.parametrize("flags, variables, expected", [
    (["--bind", "127.0.0.4"], {"LEVERET_BIND": "127.0.0.3"}, "127.0.0.4"),
    (["--bind", "127.0.0.4"], {}, "127.0.0.4"),
    ([], {"LEVERET_BIND": "127.0.0.3"}, "127.0.0.3"),
], ids=["flag over both", "flag over file", "variable over file"])
def test_a_flag_beats_a_variable_beats_the_file(start_broker, config_file, flags, variables,
                                                expected):
    broker = start_broker("--config", config_file("bind = 127.0.0.2\n"), *flags, env=variables)
    assert urlsplit(broker.url).hostname == expected


def test_a_variable_can_name_the_config_file(start_broker, config_file):
    broker = start_broker(env={"LEVERET_CONFIG": config_file("bind = 127.0.0.2\n")})
    assert urlsplit(broker.url).hostname == "127.0.0.2"


def test_an_unknown_key_is_refused_by_name(make_broker, config_file):
    assert "amqp-prot" in make_broker("--config", config_file("amqp-prot = 0\n")).refusal_to_start()


def test_a_missing_config_file_is_refused_by_name(make_broker, tmp_path):
    assert "absent.conf" in make_broker("--config", tmp_path / "absent.conf").refusal_to_start()


@pytest.mark.parametrize("flag, value", [
    ("--no-such-flag", 1), ("--amqp-port", 70000), ("--threads", "many"),
    ("--max-message-size", "large"), ("--consumer-timeout", "soon"), ("--log-level", "chatty"),
    ("--log-format", "xml"), ("--amqp-proxy-from", "10.0.0.0/33"), ("--disk-free-limit", "10%"),
    ("--default-user", "x" * 256), ("--tls-login-from", "email")], ids=lambda text: str(text)[:20])
def test_a_bad_flag_is_refused_by_name(make_broker, flag, value):
    assert flag.lstrip("-") in make_broker(flag, value).refusal_to_start()


def test_a_misspelt_setting_is_refused_with_the_right_one(make_with):
    refusal = make_with("memory-limt", "1GiB").refusal_to_start(2).lower().replace("_", "-")
    assert re.search("memory-limt.*the nearest is .*memory-limit", refusal)


def test_a_variable_of_someone_elses_is_let_be(start_broker):
    link = "tcp://127.0.0.1:15692"
    of_services = {"LEVERET_SERVICE_HOST": "127.0.0.1", "LEVERET_PORT": link,
                   "LEVERET_METRICS_PORT": link, "LEVERET_METRIC_PORT": link}
    assert start_broker(env=of_services).api("queues") == []


@pytest.mark.parametrize("flag, value, needed", [
    ("--tls-cert", "a.pem", "--tls-key"), ("--tls-key", "a.pem", "--tls-cert"),
    ("--tls-ca", "a.pem", "--tls-cert"), ("--amqps-port", 0, "--tls-cert"),
    ("--https-port", 0, "--tls-cert"), ("--tls-require-cert", "all", "--tls-ca"),
    ("--tls-login-from", "cn", "--tls-ca")])
def test_a_setting_that_would_have_no_effect_is_refused(make_broker, flag, value, needed):
    assert f"{flag} needs {needed}" in make_broker(flag, value).refusal_to_start(2)
