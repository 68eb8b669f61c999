"""Export and import."""

import json
from pathlib import Path

import pika
import pytest

from support.api import Api, names_in, part_of, path
from support.client import message_count

FILE_3, FILE_4 = (Path(__file__).with_name(f"definitions_{major}.json") for major in (3, 4))
SECTIONS = ["users", "vhosts", "permissions", "topic_permissions", "parameters",
            "global_parameters", "policies", "queues", "exchanges", "bindings"]
FLAGS = {"durable": True, "auto_delete": False, "arguments": {}}


def binding(source, destination, **more):
    return {"source": source, "destination": destination, "destination_type": "queue",
            "routing_key": "key", "arguments": {}, **more}


def assert_each_is_named(reports, *causes):
    assert len(reports) == len(causes), reports
    for words in causes:
        assert any(all(word in report for word in words) for report in reports), (words, reports)


@pytest.fixture
def furnished(api, vhost, join):
    """A virtual host with one of everything, of which an export leaves some out."""
    channel = join(vhost)
    channel.exchange_declare("x", "topic")
    channel.queue_declare("q", arguments={"x-max-length": 5})
    channel.queue_declare("mine", exclusive=True)
    for queue, exchange in (("q", "x"), ("q", "amq.direct"), ("mine", "x")):
        channel.queue_bind(queue, exchange, "key")
    api.put(path("policies", vhost, "p"), {"pattern": "^q", "definition": {"expires": 900000}})
    api.put(path("operator-policies", vhost, "o"), {"pattern": "", "definition": {"max-length": 9}})
    api.put(path("vhost-limits", vhost, "max-queues"), {"value": 9})
    return vhost


def test_an_export_has_what_can_be_declared_again(api, furnished, make_user):
    user, _ = make_user()
    api.put(path("user-limits", user, "max-connections"), {"value": 3})
    file = api.get("definitions")
    assert set(file) == {"rabbit_version", "rabbitmq_version", "product_name", "product_version",
                         "rabbitmq_definition_format", "original_cluster_name", "explanation",
                         *SECTIONS}
    assert file["rabbitmq_definition_format"] == "cluster"

    def section(name, order):
        own = [item for item in file[name] if item.pop("vhost") == furnished]
        return sorted(own, key=lambda item: item[order])

    assert section("queues", "name") == [
        {"name": "q", "durable": False, "auto_delete": False,
         "arguments": {"x-max-length": 5, "x-queue-type": "classic"}}]
    assert section("exchanges", "name") == [
        {"name": "x", "type": "topic", **FLAGS, "durable": False, "internal": False}]
    assert section("bindings", "source") == [binding("amq.direct", "q"), binding("x", "q")]
    assert section("parameters", "name") == [
        {"component": "vhost-limits", "name": "limits", "value": {"max-queues": 9}},
        {"component": "operator_policy", "name": "o", "value": {
            "pattern": "", "definition": {"max-length": 9}, "priority": 0, "apply-to": "all"}}]
    assert names_in(section("policies", "name")) == ["p"]
    assert [one["limits"] for one in file["users"] if one["name"] == user] == [
        {"max-connections": 3}]
    assert [one["metadata"]["default_queue_type"] for one in file["vhosts"]
            if one["name"] == furnished] == ["classic"]


def test_one_virtual_host_is_copied_into_another_any_number_of_times(api, furnished, make_vhost):
    file = api.get(path("definitions", furnished))
    assert file["rabbitmq_definition_format"] == "single_virtual_host"
    assert not {"users", "permissions"} & set(file)
    assert not any("vhost" in item for name in ("queues", "exchanges", "bindings", "policies")
                   for item in file[name])
    copy = make_vhost()
    api.put(path("queues", copy, "already"))
    for _ in range(2):
        assert api.request("POST", path("definitions", copy), file).status == 204
    api.delete(path("queues", copy, "already"))
    copied = api.get(path("definitions", copy))
    for name in ("queues", "exchanges", "bindings", "policies", "parameters"):
        assert len(copied[name]) == len(file[name]) > 0
        assert all(item in file[name] for item in copied[name]), name


def test_every_section_is_optional_and_a_password_may_be_plain(api, make_user):
    name, _ = make_user()
    for file in ({}, {"users": [{"name": name, "password": "plain", "tags": "management,own"}]}):
        assert api.request("POST", "definitions", file).status == 204
    assert api.as_user((name, "plain")).get("whoami")["tags"] == ["management", "own"]


def post_form(api, **fields):
    parts = [f'--cut\r\nContent-Disposition: form-data; name="{name}"; filename="file"\r\n'
             f"Content-Type: application/json\r\n\r\n{text}\r\n" for name, text in fields.items()]
    return api.request("POST", "definitions", "".join([*parts, "--cut--\r\n"]).encode(),
                       {"Content-Type": "multipart/form-data; boundary=cut"})


def test_a_file_is_taken_from_a_form(api, vhost):
    text = json.dumps({"queues": [{"name": "q", "vhost": vhost, **FLAGS}]}, indent=1)
    assert post_form(api, other="{", file=text.replace("\n", "\r\n\r\n")).status == 204
    assert api.exists(path("queues", vhost, "q"))


def test_a_file_that_refers_to_something_missing_is_refused(api, vhost):
    status, _, reason = api.request("POST", "definitions", {
        "queues": [{"name": "q", "vhost": "missing", **FLAGS}]}).refusal()
    assert status == 400
    assert 'Please create virtual host "missing" prior to importing definitions.' in reason
    assert api.request("POST", "definitions", {
        "bindings": [binding("missing", "q", vhost=vhost)]}).status == 400


def test_a_damaged_file_or_form_is_explained(own_api):
    assert "line 2, column 12" in own_api.request(
        "POST", "definitions", b'{\n "users": [,]}').refusal()[2]
    assert "field named 'file'" in post_form(own_api, other="{}").refusal()[2]
    assert "the nearest is 'queues'" in own_api.request(
        "POST", "definitions", {"qeueus": [], "queus": []}).refusal()[2]


def test_an_import_is_all_or_nothing_and_names_each_conflict(broker, own_api):
    own_api.put("queues/%2F/old", {"durable": True, "arguments": {"x-max-length": 1}})
    own_api.put("exchanges/%2F/old", {"durable": True})
    before = own_api.get("definitions")
    file = json.loads(FILE_4.read_text())
    file["queues"] += [{"name": "old", "vhost": "/", **FLAGS},
                       {"name": "bad", "vhost": "post", "arguments": {"x-message-ttl": -1}}]
    file["exchanges"].append({"name": "old", "vhost": "/", "type": "topic", **FLAGS})
    file["bindings"].append(binding("absent", "sort", vhost="post"))
    file["permissions"].append({**file["permissions"][0], "user": "nobody"})
    file["policies"].append({"vhost": "/", "name": "typo", "pattern": "",
                             "definition": {"max-lenght": 1}})
    reply = own_api.request("POST", "definitions", file)
    status, _, reason = reply.refusal()
    conflicts = reply.json()["conflicts"]
    assert status == 400 and all(conflict in reason for conflict in conflicts)
    assert_each_is_named(conflicts, ["queue 'old'", "x-max-length"], ["'bad'", "x-message-ttl"],
                         ["exchange 'old'", "type"], ["'absent'", "'sort'"], ["no user 'nobody'"],
                         ["'typo'", "'max-length'"])
    assert own_api.get("definitions") == before
    broker.restart(crash=True)
    assert Api(broker.http_url).get("definitions") == before


def test_a_file_from_rabbitmq_4_works_and_is_exported_as_it_came(broker, own_api, make_client):
    file = json.loads(FILE_4.read_text())
    assert own_api.post("definitions", file) is None
    exported = own_api.get("definitions")
    for name in SECTIONS:
        for item in file[name]:
            assert item in [part_of(other, item) for other in exported[name]], name

    for user in ("admin", "tuner"):
        assert own_api.as_user((user, f"{user}-secret")).get("whoami")["name"] == user
    with pytest.raises(pika.exceptions.ProbableAuthenticationError):
        make_client(broker.url, "post", ("certonly", "certonly-secret"))
    with make_client(broker.url, "post", ("scanner", "scanner-secret")).connection as scanner:
        channel = scanner.channel()
        channel.confirm_delivery()
        channel.basic_publish("parcels", "parcel.in", b"",
                              pika.BasicProperties(headers={"zone": 2}))
        channel.basic_publish("parcels", "parcel.in.error", b"")
    with make_client(broker.url, "post", ("admin", "admin-secret")).connection as admin:
        channel = admin.channel()
        assert [message_count(channel, name) for name in ("sort", "abroad", "scans")] == [1, 1, 2]
        # That stream takes every key, and so leaves nothing for the alternate exchange.
        channel.queue_delete("scans")
        channel.basic_publish("parcels", "parcel.in.error", b"")
        assert message_count(channel, "lost") == 1


def test_our_own_export_makes_an_equal_broker(own_api, start_broker):
    own_api.post("definitions", FILE_4.read_bytes())
    exported = own_api.get("definitions")
    other = Api(start_broker().http_url)
    assert other.request("POST", "definitions", exported).status == 204
    assert other.get("definitions") == exported


def test_a_delaying_exchange_and_backoff_are_exported_and_imported(own_api, start_broker):
    own_api.put("exchanges/%2F/later", {"type": "x-delayed-message", "durable": True,
                                        "arguments": {"x-delayed-type": "topic"}})
    own_api.put("queues/%2F/jobs", {"durable": True, "arguments": {
        "x-delayed-retry-min": 10, "x-delayed-retry-factor": 1.5, "x-visibility-timeout": 500}})
    own_api.post("bindings/%2F/e/later/q/jobs", {"routing_key": "#"})
    exported = own_api.get("definitions")
    other = Api(start_broker().http_url)
    assert other.post("definitions", exported) is None
    assert other.get("definitions") == exported


def test_a_delaying_exchange_without_its_inner_type_is_a_conflict(own_api):
    status, _, reason = own_api.request("POST", "definitions", {"exchanges": [
        {"name": "later", "vhost": "/", "type": "x-delayed-message"}]}).refusal()
    assert status == 400 and "x-delayed-type" in reason


def test_a_file_from_rabbitmq_3_imports_and_what_cannot_is_reported(broker, own_api):
    skipped = own_api.post("definitions", FILE_3.read_bytes())["skipped"]
    assert_each_is_named(
        skipped, ["'mover'", "shovel"], ["'origin'", "federation-upstream"],
        ["'mirror'", "'ha-mode'"], ["'mirror'", "'ha-sync-mode'"], ["'mirror'", "whole policy"],
        ["'mixed'", "'ha-mode'"], ["'mixed'", "'ha-params'"], ["'dice'", "x-random"],
        ["bindings[1]", "'dice'"])
    assert own_api.get("exchanges/post/later")["type"] == "x-delayed-message"
    assert all(part in broker.log for part in skipped)
    assert own_api.as_user(("admin", "admin-secret")).get("whoami")["tags"] == [
        "administrator", "management"]
    assert own_api.as_user(("typed", "typed-secret")).exists("whoami")
    assert own_api.get("vhosts/unset")["default_queue_type"] == "classic"
    assert own_api.get("queues/post", columns="name,type,effective_policy_definition") == [
        {"name": "plain", "type": "classic", "effective_policy_definition": {"max-length": 7}},
        {"name": "typed", "type": "quorum", "effective_policy_definition": {}}]
    assert own_api.as_user(("admin", "admin-secret")).publish("post", "", exchange="amq.fanout")
