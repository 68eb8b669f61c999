"""status, connections, users, vhosts, permissions, policies and definitions."""

import json
import stat
import uuid

import pika
import pytest

from support.api import path
from support.client import open_connection, process_events_until, publish


@pytest.fixture
def new_name(api):
    """For a user or a virtual host, deleted after the test."""
    name = f"cli /%+é {uuid.uuid4().hex[:12]}"
    yield name
    for kind in "users", "vhosts":
        api.delete(path(kind, name), missing_ok=True)


def logs_in(api, name, password):
    return api.as_user((name, password)).request("GET", "whoami").status == 200


def rows(table):
    return [line.split() for line in table.splitlines()]


def test_status_counts_what_the_broker_holds(offline, start_broker):
    cli = offline.at(start_broker().http_url)
    cli("queues", "declare", "q", "--arg", "x-message-deduplication=true")
    for _ in range(3):
        cli("publish", "q", "one", "--property", "message_id=same")
    lines = rows(cli("status"))
    assert ["Queues", "1"] in lines and ["Alarms", "none"] in lines
    assert "Messages 1 ready, 0 unacknowledged, 0 delayed, 0 retrying".split() in lines
    assert ["Deduplicated", "2"] in lines
    status = cli.json("status")
    assert (status["queue_totals"]["messages"], status["alarms"]) == (1, [])
    assert status["node"]["mem_used"] > 0 and status["cluster"] is None


def test_status_leaves_out_the_node_for_a_user_who_does_not_monitor(cli, make_user):
    name, password = make_user("management")
    text = cli("status", "--user", name, "--password", password)
    assert "Alarms" in text and "Memory" not in text and "Memory" in cli("status")


def test_an_alarm_fails_status_and_publish(offline, start_broker):
    cli = offline.at(start_broker("--disk-free-limit", "1000TB").http_url)
    result = cli.run("status", status=1)
    assert b"\nAlarm " in result.stdout and b"publishers are blocked" in result.stderr
    [alarm] = json.loads(cli.run("status", "--json", status=1).stdout)["alarms"]
    assert alarm["resource"] == "disk"
    assert "publishers are blocked" in cli.error(1, "publish", "q", "x")


def test_a_connection_is_listed_and_closed_with_a_reason(cli, here, channel):
    [listed] = here.json("connections")
    name = listed["name"]
    assert (listed["user"], listed["channels"]) == ("guest", 1)
    assert [one["name"] for one in here.json("connections", "channels")] == [f"{name} (1)"]
    assert cli.json("connections", "show", name)["vhost"] == listed["vhost"]
    assert "one line" in cli.error(2, "connections", "close", name, "--reason", "a\r\nX-Other: b")
    cli("connections", "close", name, "--reason", "déménagé 100%")
    with pytest.raises(pika.exceptions.ConnectionClosedByBroker, match="déménagé 100%"):
        process_events_until(channel.connection, lambda: False, "the close")
    assert "Not Found" in cli.error(1, "connections", "close", name)


def test_all_connections_of_one_user_are_closed(cli, here, broker_url, vhost, channel, make_user):
    name, password = make_user()
    here("permissions", "set", name, "", "", "")
    assert "there are none" in cli.error(1, "connections", "close-user", name)
    connection = open_connection(broker_url, virtual_host=vhost,
                                 credentials=pika.PlainCredentials(name, password))
    cli("connections", "close-user", name)
    with pytest.raises(pika.exceptions.ConnectionClosedByBroker):
        process_events_until(connection, lambda: False, "the close")
    assert [one["user"] for one in here.json("connections")] == ["guest"]


def test_a_user_s_password_tags_and_limits_change_apart(cli, api, new_name):
    record = path("users", new_name)
    cli("users", "add", new_name, "--tags", "management,own", stdin=b"first p\xc3\xa4ss\r\n")
    assert logs_in(api, new_name, "first päss")
    assert "exists" in cli.error(1, "users", "add", new_name, "--new-password", "other")
    cli("users", "set-limit", new_name, "max-channels", "3")

    cli("users", "password", new_name, "--new-password", "second")
    assert api.get(record)["tags"] == ["management", "own"]
    cli("users", "tags", new_name, "monitoring", "policymaker")
    assert logs_in(api, new_name, "second")
    expected = {"name": new_name, "tags": ["monitoring", "policymaker"],
                "limits": {"max-channels": 3}}
    assert expected in cli.json("users")
    assert {"user": new_name, "value": {"max-channels": 3}} in cli.json("users", "limits")
    for line in ["users"], ["users", "show", new_name]:
        assert api.get(record)["password_hash"] not in cli(*line) + cli(*line, "--json")

    assert "expected a password" in cli.error(2, "users", "password", new_name)
    assert "is empty" in cli.error(2, "users", "password", new_name, "--new-password", "")
    assert cli.json("users", "show", new_name)["has_password"] is True
    cli("users", "password", new_name, "--no-password")
    cli("users", "clear-limit", new_name, "max-channels")
    cli("users", "tags", new_name)
    shown = cli.json("users", "show", new_name)
    assert (shown["has_password"], shown["limits"], shown["tags"]) == (False, {}, [])

    cli("users", "delete", new_name)
    assert "Not Found" in cli.error(1, "users", "password", new_name, stdin=b"third")
    assert not api.exists(record)


def test_a_virtual_host_is_added_limited_and_deleted(cli, api, new_name):
    assert cli.json("vhosts", "add", new_name, "--description", "Shop", "--tags", "a,b") == {
        "result": "created"}
    cli("vhosts", "add", new_name, "--default-queue-type", "quorum")
    assert {"name": new_name, "description": "Shop", "tags": ["a", "b"], "messages": 0,
            "default_queue_type": "quorum"} in cli.json("vhosts")
    assert cli.json("vhosts", "show", new_name)["description"] == "Shop"

    cli("vhosts", "set-limit", new_name, "max-queues", "0")
    assert {"vhost": new_name, "value": {"max-queues": 0}} in cli.json("vhosts", "limits")
    assert "limit" in cli.error(1, "queues", "declare", "q", "--vhost", new_name)
    cli("vhosts", "clear-limit", new_name, "max-queues")
    cli("queues", "declare", "q", "--vhost", new_name)
    cli("vhosts", "set-limit", new_name, "max-queues", "-1")
    assert "Validation failed: unknown limit 'max-qeues'" in cli.error(
        1, "vhosts", "set-limit", new_name, "max-qeues", "1")
    cli("vhosts", "delete", new_name)
    assert not api.exists(path("vhosts", new_name))


def test_permissions_bind_a_user(here, vhost, make_user):
    name, password = make_user("management")
    declare = ["--user", name, "--password", password, "queues", "declare"]
    here("permissions", "set", name, "^own", "", "[rw]")
    assert [vhost, name, "^own", '""', "[rw]"] in rows(here("permissions"))
    assert here.json("permissions", "show", name)["read"] == "[rw]"
    here(*declare, "own")
    assert "Access refused" in here.error(1, *declare, "other")
    here("permissions", "clear", name)
    assert "not authorised" in here.error(1, *declare, "own")


def test_topic_permissions_are_cleared_by_exchange_or_all(here, vhost):
    for exchange in "a", "b", "c":
        here("permissions", "set-topic", "guest", exchange, "^w", "^r")
    assert "cannot be empty" in here.error(2, "permissions", "clear-topic", "guest", "")
    here("permissions", "clear-topic", "guest", "b")
    assert rows(here("permissions", "topics"))[1:] == [
        [vhost, "guest", exchange, "^w", "^r"] for exchange in "ac"]
    here("permissions", "clear-topic", "guest")
    assert here.json("permissions", "topics") == []


def test_policies_and_operator_policies_reach_a_queue(here, vhost):
    def in_effect():
        return here.json("queues", "show", "q")["effective_policy_definition"]

    here("queues", "declare", "q")
    here("policies", "set", "p", "^q", "max-length=9", "overflow=reject-publish",
         "--priority", "-2", "--apply-to", "queues")
    here("policies", "set", "--operator", "cap", "", '{"max-length": 4}')
    assert in_effect() == {"max-length": 4, "overflow": "reject-publish"}
    assert rows(here("policies"))[1:] == [
        [vhost, "p", "^q", "queues", "-2", "max-length=9,overflow=reject-publish"]]
    assert [one["name"] for one in here.json("policies", "--operator")] == ["cap"]
    assert here.json("policies", "show", "cap", "--operator")["definition"] == {"max-length": 4}
    assert "nearest is 'max-length'" in here.error(1, "policies", "set", "p", "", "max-lenght=1")
    here("policies", "clear", "cap", "--operator")
    assert in_effect()["max-length"] == 9
    here("policies", "clear", "p")
    assert in_effect() == {}


def test_an_export_is_private_and_imports_elsewhere(cli, here, channel, make_vhost, tmp_path):
    channel.queue_declare("q", durable=True)
    publish(channel, "q", b"stays behind")
    file = tmp_path / "definitions.json"
    file.write_text("older" * 10_000)
    file.chmod(0o644)
    here("definitions", "export", file)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert file.read_text() == here("definitions", "export")
    assert ["queues", "1"] in rows(here("definitions"))
    assert "guest" in [user["name"] for user in cli.json("definitions", "export")["users"]]

    there = cli.within(make_vhost())
    assert there.json("definitions", "import", file) == {"result": "imported", "skipped": []}
    assert there.json("queues", "--columns", "name,messages") == [{"name": "q", "messages": 0}]


def test_a_failed_export_leaves_the_older_file(cli, tmp_path):
    file = tmp_path / "definitions.json"
    file.write_text("older")
    assert "Not Found" in cli.error(1, "definitions", "export", file, "--vhost", "absent")
    assert "No such file" in cli.error(1, "definitions", "export", tmp_path / "absent" / "file")
    (tmp_path / "folder").mkdir()
    assert "Is a directory" in cli.error(1, "definitions", "export", tmp_path / "folder")
    assert sorted(one.name for one in tmp_path.iterdir()) == ["definitions.json", "folder"]
    assert file.read_text() == "older"


def test_an_import_names_what_it_skips(here):
    policy = {"name": "p", "pattern": "", "definition": {"ha-mode": "all", "max-length": 1}}
    file = b"\xef\xbb\xbf" + json.dumps({"policies": [policy]}).encode()
    skipped, done = here("definitions", "import", "-", stdin=file).splitlines()
    assert skipped.startswith("skipped: ") and "ha-mode" in skipped and done.endswith(": imported")
    assert len(here.json("definitions", "import", "-", stdin=file)["skipped"]) == 1


def test_an_import_names_each_conflict_and_changes_nothing(here, channel):
    taken = [f"q{number}" for number in range(30)]
    for name in taken:
        channel.queue_declare(name)
    file = json.dumps({"queues": [{"name": name, "durable": True} for name in [*taken, "new"]]})
    *conflicts, last = here.error(1, "definitions", "import", "-", stdin=file.encode()).splitlines()
    assert [name for name in taken if not any(f"'{name}'" in line for line in conflicts)] == []
    assert last.endswith("nothing was imported") and len(here.json("queues")) == len(taken)
    result = here.run("definitions", "import", "-", "--json", stdin=file.encode(), status=1)
    assert len(json.loads(result.stdout)["conflicts"]) == len(taken)
    assert "line 2, column" in here.error(1, "definitions", "import", "-", stdin=b"{\n!")


def test_backup_prints_where_it_is(cli, start_broker, tmp_path):
    own = cli.at(start_broker("--backup-dir", tmp_path).http_url)
    assert own("backup", "monday") == f"{tmp_path}/monday\n"
    assert "exists already" in own.error(1, "backup", "monday")
    assert "'name': expected" in own.error(1, "backup", "../monday")
    taken = own.json("backup")
    assert taken["path"] == str(tmp_path / taken["name"]) and taken["bytes"] > 0


def test_a_virtual_host_gets_the_tags_of_every_flag(cli, api, new_name):
    cli("vhosts", "add", new_name, "--tags", "a,b", "--tags", "c")
    assert api.get(path("vhosts", new_name))["tags"] == ["a", "b", "c"]


def test_health_needs_no_password_for_a_user_that_is_set(cli):
    assert "ok" in cli("health", env={"LEVERET_USER": "operator"})


def test_the_store_alarm_is_not_said_to_block_publishers(cli, api, mock_server):
    overview = {**api.get("overview"), "alarms": [{"resource": "store", "reason": "it is slow"}]}
    server = mock_server(401, b"")
    server.first_answers.append((200, json.dumps(overview).encode()))
    assert b"confirms are held up: it is slow" in cli.at(server.url).run("status", status=1).stderr
