"""Connections, channels, users, virtual hosts, policies, and import and export."""

import json

import pika
import pytest

from support.api import path
from support.client import Consumer, process_events_until, publish
from support.waiting import wait_until


def test_connections_and_channels(console, vhost, open_channel):
    channel = open_channel(vhost, client_properties={"connection_name": "worker-7"})
    channel.queue_declare("jobs")
    publish(channel, "jobs", b"a")
    Consumer(channel, "jobs").wait_for(1)
    console.go("channels", query=f"vhost={vhost}")
    assert console.column("Unacked") == ["1"]
    console.within("//tbody//a").click()
    console.panel("Consumers").wait_for_column("Queue", ["jobs"])

    console.go("connections", query=f"vhost={vhost}")
    console.wait_for("worker-7", "running")
    console.within("//tbody//a").click()
    console.panel("Client properties").wait_for("connection_name: worker-7", "basic.nack: true")
    assert console.panel("Channels").column("Mode") == ["confirms"]
    console.click("Close connection")
    console.answer("Close")
    with pytest.raises(pika.exceptions.ConnectionClosedByBroker, match="320"):
        process_events_until(channel.connection, lambda: False, "the connection to be closed")


def test_a_user_from_adding_to_deleting(api, console, make_user):
    name, _ = make_user()
    console.go("users")
    console.click("Add user")
    console.dialog.fill({"Name": name, "monitoring": True, "Other tags": "team-a",
                         "Password": "secret", "Password again": "secrte\n"})
    console.dialog.wait_for("The passwords differ")
    console.dialog.fill({"Password again": "secret\n"})
    console.dialog.wait_for("That name is taken")
    api.delete(path("users", name))
    console.answer("Add")
    assert api.as_user((name, "secret")).get("whoami")["tags"] == ["monitoring", "team-a"]

    console.click(name)
    console.click("Edit user")
    console.answer("Save", {"monitoring": False, "policymaker": True})
    assert api.as_user((name, "secret")).get("whoami")["tags"] == ["policymaker", "team-a"]
    console.panel("Login").wait_for("policymaker")
    console.click("Edit user")
    console.answer("Save", {"Password": "new", "Password again": "new"})
    assert api.as_user((name, "new")).get("whoami")["name"] == name

    console.click("Delete")
    console.answer("Delete")
    assert not api.exists(path("users", name))


def test_a_users_permissions_and_limits(api, console, vhost, make_user):
    name, _ = make_user()
    console.go("users", name)
    console.click("Set permission")
    console.answer("Save", {"Virtual host": vhost, "Configure": "", "Write": "^a"})
    console.panel("Permissions").click("Edit")
    console.answer("Save", {"Read": "^b"})
    assert api.get(path("permissions", vhost, name)) == {
        "user": name, "vhost": vhost, "configure": "", "write": "^a", "read": "^b"}

    topics = path("topic-permissions", vhost, name)
    api.put(topics, {"exchange": "other", "write": "", "read": ""})
    console.click("Set topic permission")
    console.answer("Save", {"Virtual host": vhost, "Write": "^eu"})
    console.panel("Topic permissions").wait_for_column("Write", ["^eu", "empty"])
    console.panel("Topic permissions").click("Remove")
    console.answer("Remove")
    assert [one["exchange"] for one in api.get(topics)] == ["other"]
    console.panel("Permissions").click("Remove")
    console.answer("Remove")
    assert not api.exists(path("permissions", vhost, name))

    console.click("Edit limits")
    console.answer("Save", {"max-connections": "0", "max-channels": "9"})
    console.figure("max-channels").wait_for("9")
    console.click("Edit limits")
    console.answer("Save", {"max-channels": ""})
    assert api.get(path("users", name))["limits"] == {"max-connections": 0}


def test_a_virtual_host_from_adding_to_deleting(api, console, vhost):
    api.delete(path("vhosts", vhost))
    console.go("vhosts")
    console.click("Add virtual host")
    console.answer("Add", {"Name": vhost, "Tags": "a, b", "Default queue type": "stream"})
    console.click(vhost)
    console.click("Edit details")
    console.answer("Save", {"Description": "Billing"})
    made = api.get(path("vhosts", vhost))
    assert (made["description"], made["tags"], made["default_queue_type"]) == (
        "Billing", ["a", "b"], "stream")
    assert console.panel("Permissions").column("User") == ["guest"]
    console.click("Edit limits")
    console.answer("Save", {"max-queues": "5"})
    assert api.get(path("vhost-limits", vhost))[0]["value"] == {"max-queues": 5}

    console.click("Delete")
    console.answer("Delete")
    assert not api.exists(path("vhosts", vhost))


@pytest.mark.parametrize("noun, title, route", [
    ("policy", "Policies", "policies"),
    ("operator policy", "Operator policies", "operator-policies")])
def test_a_policy_from_adding_to_deleting(api, console, vhost, channel, noun, title, route):
    console.expected_errors.append(r"policies/.* 400 ")
    channel.queue_declare("jobs")
    console.go("policies")
    console.click(f"Add {noun}")
    console.dialog.fill({"Name": "cap", "Virtual host": vhost, "Pattern": "^j", "Priority": "4"})
    console.dialog.add_pair("setting", "max-lenght", "5\n")
    console.dialog.wait_for("the nearest is 'max-length'")
    console.answer("Add", {"Name of setting": "max-length"})
    row = console.panel(title).within(f'//tr[td="{vhost}"]')
    row.click("Edit")
    console.dialog.add_pair("setting", "message-ttl", "1000")
    console.answer("Save")
    assert api.get(path(route, vhost, "cap")) == {
        "name": "cap", "vhost": vhost, "pattern": "^j", "apply-to": "queues", "priority": 4,
        "definition": {"max-length": 5, "message-ttl": 1000}}

    console.go("queues", vhost, "jobs")
    console.panel("Settings").wait_for("cap", "max-length: 5")
    console.go("policies")
    row.click("Delete")
    console.answer("Delete")
    assert api.get(path(route, vhost)) == []


def test_export_and_import(api, console, make_vhost, tmp_path):
    console.expected_errors.append(r"/api/definitions.* 400 ")
    source, target = make_vhost(), make_vhost()
    api.put(path("queues", source, "jobs"), {"durable": True})
    console.driver.execute_cdp_cmd("Browser.setDownloadBehavior",
                                   {"behavior": "allow", "downloadPath": str(tmp_path)})
    console.go("definitions")
    console.fill({"What to export": source, "Import into": target})
    console.click("Download")
    file = tmp_path / f"leveret-definitions-{source}.json"
    wait_until(lambda: file.exists() and file.stat().st_size, "the download")

    def upload(name, text):
        (tmp_path / name).write_text(text)
        console.fill({"Definitions file": str(tmp_path / name)})
        console.click("Import")
        console.answer("Import")
        return console.panel("Import").text()

    assert "Everything was imported" in upload("same.json", file.read_text())
    assert api.get(path("queues", target, "jobs"))["durable"]

    report = upload("conflict.json", json.dumps({"queues": [
        {"name": "new"}, {"name": "jobs", "durable": False}]}))
    assert "Nothing was imported" in report and "jobs" in report
    assert not api.exists(path("queues", target, "new"))

    report = upload("mirrored.json", json.dumps({"policies": [
        {"name": "ha", "pattern": "", "definition": {"ha-mode": "all", "max-length": 9}}]}))
    assert "Imported, but for 1 part" in report and "ha-mode" in report
    assert "Nothing was imported" in upload("broken.json", "{")


def test_a_user_may_be_named_like_a_route(api, console):
    route = "users/%77ithout-permissions"
    api.put(route, {"password": "secret", "tags": "policymaker"})
    try:
        console.go("users", "without-permissions")
        console.wait_for("without-permissions", "policymaker")
    finally:
        api.delete(route)
