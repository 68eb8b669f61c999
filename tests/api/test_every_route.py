"""docs/openapi.yaml against the server: its routes, who may use each, and what each returns."""

import re
from pathlib import Path
from urllib.parse import quote

import jsonschema
import pytest
import yaml

from support.api import EVERYTHING, path
from support.client import Consumer, publish

ROOT = Path(__file__).parents[2]
OPENAPI = yaml.load((ROOT / "docs/openapi.yaml").read_text(), yaml.CSafeLoader)
OPERATIONS = {(method.upper(), route): operation
              for route, item in OPENAPI["paths"].items()
              for method, operation in item.items() if method != "parameters"}

ROLES_OF_TAG = {"impersonator": [], "management": ["management"],
                "policymaker": ["management", "policymaker"],
                "monitoring": ["management", "monitoring"],
                "administrator": ["management", "policymaker", "monitoring", "administrator"]}

POLICY = {"pattern": "", "definition": {"max-length": 9}}
STREAM = {"x-queue-type": "stream", "x-stream-compaction-key": "key"}
BODIES = {
    "Name": {"name": "renamed"}, "UserNames": {"users": ["absent"]}, "Permission": EVERYTHING,
    "User": {"password": "other", "tags": "own"}, "VhostSettings": {"description": "changed"},
    "TopicPermission": {"exchange": "x", "write": "", "read": ""}, "Policy": POLICY,
    "QueueSettings": {"durable": True, "arguments": {"x-queue-type": "quorum"}},
    "ExchangeSettings": {"type": "direct"}, "BindingSettings": {"routing_key": "another"},
    "Get": {"count": 1, "ackmode": "ack_requeue_false", "encoding": "auto"},
    "Publish": {"routing_key": "key", "properties": {"headers": {"a": 1}}, "payload": "",
                "payload_encoding": "string"},
    "Probe": {"routing_key": "key"}, "LimitValue": {"value": 8}, "Parameter": {"value": POLICY},
    "BackupSettings": {"name": "copy"}, "MessageIds": {"ids": ["0-0-0-0"]},
    "Redrive": {"filter": {"a": 1}, "limit": 1}, "CursorStart": {"offset": "first"},
    "Definitions": {"queues": [{"name": "imported", "vhost": "v"}]}}


def closed(schema):
    """The same, but a key that it does not describe is an error."""
    if not isinstance(schema, dict):
        return schema
    copy = {key: closed(value) for key, value in schema.items()}
    return {"additionalProperties": False, **copy} if "type" in copy and isinstance(
        copy.get("properties"), dict) else copy


COMPONENTS = {"schemas": closed(OPENAPI["components"]["schemas"])}


def schema_of(message):
    return message["content"]["application/json"]["schema"]


def validate(value, message):
    jsonschema.Draft202012Validator({**schema_of(message), "components": COMPONENTS}).validate(
        value)


def assert_is_documented(reply, operation):
    responses = operation["responses"]
    response = responses[str(reply.status) if reply.status < 400 else "default"]
    assert bool(reply.body) == ("content" in response)
    if reply.body:
        assert reply.headers.get_content_type() in response["content"]
        if "application/json" in response["content"]:
            validate(reply.json(), response)


def test_the_file_names_the_routes_of_the_server():
    source = "".join(file.read_text() for file in (ROOT / "server/management").rglob("*.cpp"))
    served = set(re.findall(r'\{"(GET|PUT|POST|DELETE)",\s+"([^"]+)"', source))
    shared_rows = re.findall(r'\{"([A-Z]+)", paths\[(\d)\]', source)
    for paths in re.findall(r'add_policy_routes\(\s*routes,[^{]+\{(".+")\}\);', source):
        served |= {(method, re.findall('"(.+?)"', paths)[int(index)])
                   for method, index in shared_rows}
    assert {(method, route.removeprefix("/api/")) for method, route in OPERATIONS} == served


def test_the_file_declares_its_parameters_and_has_valid_schemas():
    for route, item in OPENAPI["paths"].items():
        assert [one["name"] for one in item.get("parameters", [])] == re.findall(r"{(\w+)}", route)
    for schema in OPENAPI["components"]["schemas"].values():
        jsonschema.Draft202012Validator.check_schema(schema)


class World:
    """A broker with one of everything, so that each route has something to act on."""

    def __init__(self, broker, api, make_client):
        self.api = api
        self.connect = lambda login: make_client(broker.url, "v", login)
        self.values = {
            "vhost": "v", "user": "other", "queue": "q", "exchange": "x", "name": "p",
            "source": "x", "type": "q", "destination": "q", "properties_key": "key",
            "end": "source", "limit": "max-connections", "component": "operator_policy",
            "password": "secret", "within": 1, "unit": "days", "protocols": "amqp",
            "node": api.get("overview")["node"], "port": broker.http_url.rpartition(":")[2]}

    def furnish(self, member):
        place = {"vhost": "v"}
        self.api.post("definitions", {
            "vhosts": [{"name": "v", "limits": {"max-connections": 99}}],
            "users": [{"name": "other", "tags": [], "limits": {"max-connections": 99}}],
            "permissions": [{"user": user, **place, **EVERYTHING}
                            for user in (member, "other", "guest")],
            "topic_permissions": [{"user": "other", **place, **BODIES["TopicPermission"]}],
            "global_parameters": [{"name": "p", "value": 1}],
            "parameters": [{"component": "operator_policy", "name": "p", **place, "value": POLICY}],
            "policies": [{"name": "p", **place, **POLICY}],
            "exchanges": [{"name": "x", **place, "durable": False}],
            "queues": [{"name": "q", **place, **BODIES["QueueSettings"]},
                       {"name": "s", **place, "durable": True, "arguments": STREAM}],
            "bindings": [{"source": "x", "destination": "q", "destination_type": "queue",
                          "routing_key": "key", **place}]})
        self.api.put("queues/v/s/cursors/p", BODIES["CursorStart"])

    def start_client(self, login):
        channel = self.connect(login)
        publish(channel, "q", b"held", b"ready", b"ready", timestamp=1, headers={"a": 1})
        channel.basic_qos(prefetch_count=1)
        Consumer(channel, "q").wait_for(1)
        [name] = [one["name"] for one in self.api.get(path("connections", "username", login[0]))]
        self.values |= {"connection": name, "channel": f"{name} (1)"}

    def fill_in(self, route):
        values = self.values | ({"queue": "s"} if "/cursors" in route else {})
        return route.format(**{key: quote(str(value), safe="") for key, value in values.items()})


@pytest.mark.parametrize("caller", ["no login", "no tag", *ROLES_OF_TAG])
def test_every_route_as_each_kind_of_user(broker, own_api, make_client, caller):
    login = ("walker", "secret")
    own_api.put("users/walker", {"password": "secret", "tags": list({caller} & set(ROLES_OF_TAG))})
    world = World(broker, own_api, make_client)
    world.furnish("walker")
    world.start_client(login)
    user = own_api.as_user(None if caller == "no login" else login)
    roles = ROLES_OF_TAG.get(caller, [])
    before = own_api.get("definitions")

    def may_use(operation):
        return operation.get("security") == [] or operation["x-role"] in roles

    def order(key):
        """The refusals come first, to show that they change nothing, and what ends things last."""
        return (may_use(OPERATIONS[key]), key[0] != "GET", key[0] == "DELETE",
                "connections" not in key[1])

    for method, route in sorted(OPERATIONS, key=order):
        operation = OPERATIONS[method, route]
        body = None
        if request := operation.get("requestBody"):
            body = BODIES[schema_of(request)["$ref"].rpartition("/")[2]]
            validate(body, request)
        is_allowed = may_use(operation)
        if is_allowed and before:
            assert own_api.get("definitions") == before
            before = None
        if is_allowed and method == "DELETE":
            world.furnish("walker")

        reply = user.request(method, world.fill_in(route), body)
        # This is a single node; tests/cluster/test_operators.py has a cluster's reply.
        answers = (404,) if route == "/api/cluster" else (200, 201, 204)
        assert reply.status in (answers if is_allowed else (401,)), (method, route, reply)
        if caller == "no login" and not is_allowed:
            assert reply.body == b"" and "WWW-Authenticate" in reply.headers
        else:
            assert_is_documented(reply, operation)


def test_a_stream_s_messages_are_as_documented(own_api):
    own_api.put("queues/%2F/s", {"durable": True, "arguments": STREAM})
    own_api.publish("/", "s")
    reply = own_api.request("GET", "queues/%2F/s/messages?offset=last")
    assert len(reply.json()["items"]) == 1
    assert_is_documented(reply, OPERATIONS["GET", "/api/queues/{vhost}/{queue}/messages"])


def test_pages_failed_checks_and_reports_are_as_documented(own_api):
    for method, route, query, body, status in [
            ("GET", "/api/exchanges", "?page=1", None, "200"),
            ("GET", "/api/health/checks/port-listener/{port}", "", None, "503"),
            ("POST", "/api/definitions", "", {"unheard_of": 1}, "200"),
            ("POST", "/api/definitions", "", {"users": [{}]}, "default")]:
        reply = own_api.request(method, route.format(port=1) + query, body)
        validate(reply.json(), OPERATIONS[method, route]["responses"][status])
