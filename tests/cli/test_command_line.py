"""Help, wrong command lines, logins, and servers that are absent or not brokers."""

import re

import pytest

from support.api import basic_authorization
from support.certificates import Certificate

COMMANDS = ["status", "queues", "exchanges", "bindings", "connections", "users", "vhosts",
            "permissions", "policies", "definitions", "publish", "get", "purge", "messages",
            "delete-messages", "redrive", "cursors"]
SECRET = "Hunter2"


def subcommands_of(cli, command):
    listed = cli(command, "--help").partition("Subcommands")[2]
    return re.findall(r"^  (\S+)", listed, re.MULTILINE)


def test_help_names_every_command_and_a_subcommand_s_operands_and_flags(offline):
    general = offline("--help")
    assert [name for name in COMMANDS if f"\n  {name} " not in general] == []
    assert offline.error(2) == general
    text = offline("policies", "set", "--help")
    assert "leveret policies set [OPTIONS] NAME PATTERN SETTING...\n" in text
    assert "--apply-to" in text and "--url" in text


def test_the_manual_has_every_subcommand(offline, pytestconfig):
    manual = (pytestconfig.rootpath / "docs/cli.md").read_text()
    names = [f"{command} {name}".strip().removesuffix(" list") for command in COMMANDS
             for name in subcommands_of(offline, command) or [""]]
    assert "permissions set-topic" in names
    assert [name for name in names if not re.search(f"`{name}[ `]", manual)] == []


@pytest.mark.parametrize("line, complaint", [
    ("qeues", "unknown command 'qeues'; the nearest is 'queues'"),
    ("srve", "the nearest is 'serve'"),
    ("--json serve", "serve must come before its flags"),
    ("queues delte q", "unknown subcommand 'delte'; the nearest is 'delete'"),
    ("bindings add x", "expected SOURCE DESTINATION [KEY]"),
    ("queues declare q --auto-delet", "the nearest is --auto-delete"),
    ("queues declare q --if-empty", "unknown flag --if-empty"),
    ("queues declare q --arg x-max-length", "expected KEY=VALUE"),
    ("queues declare q --type quorum --arg x-queue-type=classic", "not both"),
    ("queues --sort redy", "the nearest is 'ready'"),
    ("queues --json=false", "json"),
    ("queues --vhost", "--vhost"),
    ("queues --vhost= --json", "a name cannot be empty"),
    ("users --vhost /", "--vhost has no effect"),
    ("users tags u adminstrator", "the nearest is 'administrator'"),
    ("vhosts set-limit v max-queues many", "whole number"),
    ("get q --limit 0", "from 1 to 100000"),
    ("cursors reset s c --timestamp 253402300800", "in seconds"),
    ("get q --raw --json", "not both"),
    ("messages q --filter reason", "expected HEADER=VALUE"),
    ("delete-messages q", "expected QUEUE ID..."),
    ("redrive q --filter a=1 --filter a=2", "each header once"),
    ("redrive q --filter=", "expected HEADER=VALUE"),
    ("redrive q --limit 0", "--limit: expected a whole number from 1"),
    ("redrive q --state ready", "unknown flag --state"),
    ("messages s --offset 1 --timestamp 1", "expected --offset or --timestamp, not both"),
    ("cursors", "expected STREAM"),
    ("cursors reset s c", "expected --offset or --timestamp"),
    ("cursors reset s c --timestamp yesterday", "--timestamp: expected a whole number from 0"),
    ("cursors delete s", "expected STREAM NAME"),
    ("publish q body --file f", "not both"),
    ("publish q --file /no/such/file", "No such file"),
    ("publish q body --property priority=high", "whole number"),
    ("status --timeout nan", "--timeout"),
    ("status --tls-ca ca.pem", "no effect without an https:// URL"),
    ("status --user marta", "needs --password"),
    (f"users add u {SECRET}", "too many arguments"),
    (f"--pasword {SECRET} status", "the nearest is --password"),
    (f"status --pasword={SECRET}", "the nearest is --password"),
    (f"status -p{SECRET}", "unknown flag -p"),
    (f"status --user u:{SECRET}", "with : in the name"),
    (f"http://u:{SECRET}@127.0.0.1 status", "unknown command"),
])
def test_a_wrong_command_line_exits_with_2_and_quotes_no_password(offline, line, complaint):
    message = offline.error(2, *line.split())
    assert complaint in message and SECRET not in message


@pytest.mark.parametrize("url, complaint", [
    ("amqp://u:{secret}@{address}", "must start with http://"),
    ("http://u:{secret}/x@{address}", "%2F"),
    ("http://u:{secret}%@{address}", "%25"),
    ("http://u:{secret}@{address}/#/queues", "fragment"),
    ("http://u:{secret}@127.0.0.1:65536", "port from 1 to 65535"),
    ("http://u:{secret}@", "no host"),
])
def test_a_wrong_url_is_refused_unquoted(offline, url, complaint):
    url = url.format(secret=SECRET, address=offline.url.removeprefix("http://"))
    message = offline.error(2, "status", "--url", url)
    assert complaint in message and SECRET not in message


def test_flags_override_variables_and_may_stand_anywhere(offline, mock_server):
    server = mock_server(200, b"[]")
    with_login = server.url.replace("//", "//url:p%40%2F@") + "/behind/proxy/"
    variables = {"LEVERET_USER": "env", "LEVERET_PASSWORD": "e"}
    offline.at(server.url)("queues")
    offline.at(with_login)("queues")
    offline.at(with_login)("queues", env=variables)
    offline("--url", with_login, "queues", env=variables)
    offline("--user=flag", "queues", "--password", "--f", "list", "--url", with_login)
    logins = [("guest", "guest"), ("url", "p@/"), ("env", "e"), ("url", "p@/"), ("flag", "--f")]
    assert [request.headers["Authorization"] for request in server.requests] == [
        basic_authorization(login) for login in logins]
    assert server.requests[-1].path.startswith("/behind/proxy/api/queues?columns=vhost,name,")


def test_a_refused_login_or_right_exits_with_1(cli, make_user):
    name, password = make_user("management")
    message = cli.at(cli.url.replace("//", f"//{name}:{SECRET}@")).error(1, "queues")
    assert f"refused the login of user '{name}'" in message and SECRET not in message
    assert "Not administrator user" in cli.error(1, "users", "--user", name, "--password", password)


@pytest.mark.limit("A command's wait for the broker")
def test_an_absent_or_silent_broker_exits_with_1(offline, port):
    assert f"{offline.url}: cannot connect" in offline.error(1, "status")
    port.listen()
    message = offline.error(1, "purge", "q", "--timeout", "0.1")
    assert "no whole answer in 0.1 s; the request may yet take effect" in message


def test_the_amqp_port_is_not_taken_for_the_api(cli, broker_url):
    assert "no whole HTTP answer" in cli.at(broker_url.replace("amqp", "http")).error(1, "status")


@pytest.mark.parametrize("body", [b"<html>", b"", b"7", b"[" * 50_000 + b"]" * 50_000],
                         ids=["page", "empty", "number", "deep"])
def test_another_server_s_success_is_not_taken_for_ours(offline, mock_server, body):
    cli = offline.at(mock_server(200, body).url)
    for line in ["status", "queues", "queues declare q", "purge q", "get q", "publish q body",
                 "definitions export", "definitions import -", "bindings add x q", "messages q",
                 "delete-messages q 0-0-0-0", "redrive q"]:
        assert "does not answer as the management API" in cli.error(1, *line.split()), line


def test_a_redirect_is_not_followed(offline, mock_server):
    other = mock_server(200, b"[]")
    assert "HTTP 302" in offline.at(mock_server(302, b"", Location=other.url).url).error(1, "users")
    assert other.requests == []


def test_a_reason_cannot_command_the_terminal(offline, mock_server):
    server = mock_server(400, rb'{"reason": "no\u001b[2J\u009b"}')
    assert r"no\x1b[2J\u009b (HTTP 400)" in offline.at(server.url).error(1, "queues")


def test_output_that_cannot_be_written_is_a_failure(cli):
    with open("/dev/full", "wb") as full:
        assert b"No space left" in cli.run("users", stdout=full, status=1).stderr


def test_https_checks_the_broker_and_shows_a_client_certificate(offline, start_broker, tmp_path):
    root, stranger = Certificate(tmp_path, "CN=root"), Certificate(tmp_path, "CN=stranger")
    own = root.issue("CN=operator")
    broker = start_broker(*root.issue_for_broker().flags(), "--tls-ca", root.cert,
                          "--tls-require-cert", "all")
    cli = offline.at(broker.https_url)
    trust = ["vhosts", "--tls-ca", root.cert]
    assert [vhost["name"] for vhost in cli.json(*trust, *own.flags())] == ["/"]
    both = tmp_path / "both.pem"
    both.write_bytes(own.cert.read_bytes() + own.key.read_bytes())
    assert "NAME" in cli(*trust, "--tls-cert", both)

    assert "--tls-cert" in cli.error(1, *trust)
    assert "not trusted" in cli.error(1, "vhosts", *own.flags())
    assert "not trusted" in cli.error(1, "vhosts", "--tls-ca", stranger.cert, *own.flags())
    by_name = cli.at(broker.https_url.replace("127.0.0.1", "localhost"))
    assert "mismatch" in by_name.error(1, *trust, *own.flags())
    assert "its key" in cli.error(2, *trust, "--tls-cert", own.cert, "--tls-key", stranger.key)
    assert "no PEM certificate" in cli.error(2, "vhosts", "--tls-ca", own.key, *own.flags())
    plain = cli.at(broker.http_url.replace("http", "https"))
    assert "handshake failed" in plain.error(1, *trust)


def test_health_needs_no_login_and_tells_ready_from_alive(cli, start_broker):
    assert cli("health") == "the broker: ok\n"
    broker = start_broker("--disk-free-limit", "1000TiB", "--default-user", "boss",
                          "--default-password", "secret")
    low = cli.at(broker.http_url)
    assert low.json("health", "alive") == {"result": "ok"}
    assert "disk" in low.error(1, "health", "ready")


def test_help_before_a_command_is_that_command_s(offline):
    for words in ["queues"], ["policies", "set"], ["serve"], ["bench"]:
        assert offline("help", *words) == offline(*words, "--help")
    assert offline("help") == offline("--help")
    assert "the nearest is 'queues'" in offline.error(2, "help", "queus")
