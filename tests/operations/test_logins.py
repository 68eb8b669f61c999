"""The first user, guest, slowed guessing, and the way back in."""

import subprocess
import time

import pytest
from pika import spec

from support.api import GUEST, Api
from support.broker import environment_with
from support.client import bodies, drain, publish
from support.sockets import proxy_v1
from support.waiting import PATIENCE_SECONDS

BOSS = ("boss", "first-password")
BEHIND_PROXY = ["--amqp-proxy-from", "127.0.0.1", "--http-proxy-from", "127.0.0.1"]


@pytest.fixture(params=["amqp", "http"])
def logs_in(request, dial):
    """logs_in(broker, login, address), for a broker with BEHIND_PROXY."""
    def attempt(broker, login, address):
        if request.param == "http":
            return dial(broker.http_url, proxy_v1(address)).http_get("whoami", login).status == 200
        client = dial(broker.url, proxy_v1(address))
        client.user, client.password = login
        client.start()
        client.log_in()
        return isinstance(client.read_method(0), spec.Connection.Tune)

    return attempt


def test_guest_comes_from_loopback_only(start_broker, logs_in):
    broker = start_broker(*BEHIND_PROXY)
    assert logs_in(broker, GUEST, "127.0.0.1") and logs_in(broker, GUEST, "::1")
    assert not logs_in(broker, GUEST, "192.0.2.7")
    assert "192.0.2.7:40000: login refused: user 'guest' can only connect from" in broker.log


@pytest.mark.parametrize("password", ["guest", "wrong"])
def test_a_remote_guest_is_told_how_to_get_in(start_broker, dial, password):
    broker, advice = start_broker(*BEHIND_PROXY), "LEVERET_ALLOW_REMOTE_GUEST=true"
    reply = dial(broker.http_url, proxy_v1("192.0.2.7")).http_get("whoami", ("guest", password))
    assert reply.status == 401 and advice in reply.json()["reason"]
    client = dial(broker.url, proxy_v1("192.0.2.7"))
    client.password = password
    client.start()
    client.log_in()
    assert advice in client.expect(spec.Connection.Close, 0).reply_text
    assert broker.log.count(advice) == 2


def test_a_flag_lets_guest_come_from_anywhere(start_broker, logs_in):
    assert logs_in(start_broker(*BEHIND_PROXY, "--allow-remote-guest"), GUEST, "192.0.2.7")


def test_guessing_is_slowed_and_locks_nobody_out(start_broker, logs_in):
    broker = start_broker(*BEHIND_PROXY, "--default-user", BOSS[0], "--default-password", BOSS[1])
    began = time.monotonic()
    assert not any(logs_in(broker, ("boss", f"guess-{n}"), "192.0.2.7") for n in range(7))
    assert time.monotonic() - began >= 0.1 + 0.2
    # The right guess waits too, or the lack of an answer would tell a wrong one.
    began = time.monotonic()
    assert logs_in(broker, BOSS, "192.0.2.7")
    assert time.monotonic() - began >= 0.4
    assert logs_in(broker, BOSS, "192.0.2.8")


def test_guessing_at_many_names_is_slowed(start_broker, logs_in):
    broker = start_broker(*BEHIND_PROXY)
    assert not any(logs_in(broker, (f"name-{n}", "guess"), "192.0.2.7") for n in range(20))
    began = time.monotonic()
    assert not any(logs_in(broker, (f"other-{n}", "guess"), "192.0.2.7") for n in range(2))
    assert time.monotonic() - began >= 0.1 + 0.2


@pytest.mark.parametrize("flags, variables", [
    (["--default-user", "boss", "--default-password", BOSS[1], "--default-vhost", "shop"], {}),
    ([], {"LEVERET_DEFAULT_USER": "boss", "LEVERET_DEFAULT_PASSWORD": BOSS[1],
          "LEVERET_DEFAULT_VHOST": "shop", "RABBITMQ_DEFAULT_USER": "outranked"}),
    ([], {"RABBITMQ_DEFAULT_USER": "boss", "RABBITMQ_DEFAULT_PASS": BOSS[1],
          "RABBITMQ_DEFAULT_VHOST": "shop"}),
], ids=["flags", "LEVERET_", "RABBITMQ_"])
def test_the_first_user_and_virtual_host_replace_guest(start_broker, tenant_of, flags, variables):
    shop = tenant_of(start_broker(*flags, env=variables), "shop", BOSS)
    shop.channel().queue_declare("jobs")
    assert [(user["name"], user["tags"]) for user in shop.api.get("users")] == [
        ("boss", ["administrator"])]
    assert [vhost["name"] for vhost in shop.api.get("vhosts")] == ["shop"]


def test_the_first_user_is_for_a_new_directory_only(broker):
    broker.flags = ["--default-user", BOSS[0], "--default-password", BOSS[1]]
    broker.restart()
    assert [user["name"] for user in broker.api("users")] == ["guest"]
    assert "apply only to a new data directory" in broker.log


def reset_password(broker, *arguments, typed="new password\r\n"):
    return subprocess.run(
        [broker.binary, "reset-password", "--data-dir", broker.data_dir, *arguments], input=typed,
        capture_output=True, text=True, env=environment_with({}), timeout=PATIENCE_SECONDS)


def test_a_reset_changes_the_password_and_nothing_else(broker, tenant_of):
    channel = tenant_of(broker).channel()
    channel.queue_declare("jobs", durable=True)
    publish(channel, "jobs", b"kept", delivery_mode=2)
    broker.kill()
    assert reset_password(broker, "guest").returncode == 0
    broker.start()
    root = tenant_of(broker, login=("guest", "new password"))
    assert "ACCESS_REFUSED" in root.refusal(GUEST)
    assert root.api.get("whoami")["tags"] == ["administrator"]
    assert bodies(drain(root.channel(), "jobs")) == [b"kept"]


def test_a_reset_can_make_an_administrator(broker):
    broker.stop()
    assert reset_password(broker, "--administrator", "rescue").returncode == 0
    broker.start()
    assert len(Api(broker.http_url, ("rescue", "new password")).get("users")) == 2


def test_a_refused_reset_says_why_and_changes_nothing(broker, tmp_path):
    def expect_refusal(exit_code, cause, *arguments, **options):
        result = reset_password(broker, *arguments, **options)
        assert (result.returncode, cause in result.stderr) == (exit_code, True), result.stderr
        assert "misplaced" not in result.stderr

    expect_refusal(1, "in use", "guest")
    broker.stop()
    expect_refusal(1, "there is no user 'nobody'", "nobody")
    expect_refusal(2, "expected a password", "guest", typed="")
    expect_refusal(2, "read from standard input", "guest", "misplaced")
    data_dir, broker.data_dir = broker.data_dir, tmp_path / "absent"
    expect_refusal(1, "is not a Leveret data directory", "guest")
    assert not broker.data_dir.exists()
    broker.data_dir = data_dir
    broker.start()
    assert broker.api("whoami")["name"] == "guest"
