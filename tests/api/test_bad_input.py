"""Bad input gets a 4xx that names the cause, and changes nothing."""

import json
from urllib.parse import quote

import pytest

from support.api import path

pytestmark = pytest.mark.deliberate_difference("RabbitMQ has other limits, and other words")

MIB = 1024 * 1024
POLICY = {"pattern": "^never$", "definition": {"max-length": 1}}
MESSAGE = {"routing_key": "never", "properties": {}, "payload": "", "payload_encoding": "string"}
GET = {"count": 1, "ackmode": "ack_requeue_true", "encoding": "auto"}
PATTERNS = {"configure": "", "write": "", "read": ""}
RUNAWAY = "^(a+)+$"

# Each route that reads a body, and a body with every key that it reads.
BODIES = {
    "PUT vhosts/{v}": {"description": "", "tags": [], "default_queue_type": "classic"},
    "PUT users/{u}": {"tags": [], "password": "p", "password_hash": "", "hashing_algorithm": ""},
    "POST users/bulk-delete": {"users": []},
    "PUT permissions/{v}/{u}": PATTERNS,
    "PUT topic-permissions/{v}/{u}": {"exchange": "x", "write": "", "read": ""},
    "PUT queues/{v}/q": {"durable": False, "auto_delete": False, "arguments": {}},
    "PUT exchanges/{v}/x": {"type": "direct", "durable": False, "internal": False, "arguments": {}},
    "POST bindings/{v}/e/amq.direct/e/amq.topic": {"routing_key": "", "arguments": {}},
    "POST exchanges/{v}/amq.direct/publish": MESSAGE,
    "POST exchanges/{v}/amq.direct/route": {"routing_key": "", "properties": {}},
    "POST queues/{v}/there/get": {**GET, "truncate": 1},
    "PUT policies/{v}/p": {**POLICY, "priority": 0, "apply-to": "all"},
    "PUT operator-policies/{v}/p": POLICY,
    "PUT vhost-limits/{v}/max-queues": {"value": 9},
    "PUT user-limits/{u}/max-channels": {"value": 9},
    "PUT parameters/operator_policy/{v}/p": {"value": POLICY},
    "POST definitions/{v}": {"queues": [], "bindings": []}}


def reason_of(reply, status=400):
    found, _, reason = reply.refusal()
    assert found == status, reason
    return reason


@pytest.fixture(params=BODIES)
def endpoint(request, api, vhost, make_user):
    """A function that sends a body, and a body that is right."""
    api.put(path("queues", vhost, "there"))
    method, route = request.param.format(v=vhost, u=make_user()[0]).split()
    return lambda body: api.request(method, route, body), BODIES[request.param]


def test_only_a_json_object_with_the_right_types_is_taken(endpoint):
    send, body = endpoint
    for text in (b"{", b"{} x", b"{'a': 1}", b'{"a": NaN}', b'{"a": "\xff"}', b'{"a": "\\ud800"}'):
        assert "json" in reason_of(send(text)).lower(), text
    for text in (b"[1]", b"1", b'"text"', b"null"):
        assert "must be an object" in reason_of(send(text)), text
    assert "too large" in reason_of(send(b'{"a": 1e999}'))
    assert "nested more than 64" in reason_of(send(b'{"a":' + b"[" * 100_000))
    for key in body:
        for wrong in (1.5, [[]]):
            reason = reason_of(send({**body, key: wrong}))
            assert key in reason or key == "value" and "max-" in reason, wrong
    assert send(b"\xef\xbb\xbf \r\n" + json.dumps(body).encode() + b"\r\n").status < 300


@pytest.mark.parametrize("method, route, body, cause", [
    ("PUT", "exchanges/%2F/never", {"type": "cats"}, "cats"),
    ("PUT", "queues/%2F/never", {"exclusive": True}, "exclusive"),
    ("PUT", "queues/%2F/never", {"arguments": {"x-message-ttl": -1}}, "x-message-ttl"),
    ("PUT", "queues/%2F/never", {"arguments": {"a": 2**63}}, "too large"),
    ("PUT", "queues/%2F/never", {"arguments": {"a" * 256: 1}}, "longer than 255"),
    ("PUT", "queues/%2F/never", {"arguments": {"a": "a" * 200_000}}, "larger than"),
    ("PUT", "queues/%2F/" + "a" * 256, {}, "longer than 255"),
    ("PUT", "queues/%2F/a%0Ab", {}, "line break"),
    ("PUT", "queues/%2F/%FF", {}, "not UTF-8"),
    ("GET", "queues/%2F/%zz", None, "percent-escape"),
    ("GET", "queues?name=%", None, "percent-escape"),
    ("GET", "queues?sort=" + "a," * 9, None, "more than 8"),
    ("GET", "queues?columns=" + "a," * 257, None, "more than 256"),
    ("GET", "queues?page=1&use_regex=true&name=(", None, "regular expression"),
    ("GET", "queues?page=1&use_regex=true&name=" + quote(RUNAWAY), None, "backtracks"),
    ("GET", "queues?sort=name&sort_reverse=yes", None, "sort_reverse"),
    ("PUT", "policies/%2F/never", {**POLICY, "pattern": RUNAWAY}, "backtracks"),
    ("PUT", "policies/%2F/never", {**POLICY, "pattern": "a" * 4097}, "longer than 4096"),
    ("PUT", "policies/%2F/never", {**POLICY, "definition": {"max-lenght": 1}}, "'max-length'"),
    ("PUT", "permissions/%2F/guest", {**PATTERNS, "read": RUNAWAY}, "backtracks"),
    ("PUT", "users/never", {"tags": "", "password_hash": "!"}, "password_hash"),
    ("PUT", "vhosts/never", {"default_queue_type": "log"}, "default_queue_type"),
    ("POST", "exchanges/%2F/amq.direct/publish", {**MESSAGE, "payload_encoding": "hex"}, "hex"),
    ("POST", "exchanges/%2F/amq.direct/publish",
     {**MESSAGE, "payload": "!", "payload_encoding": "base64"}, "not base64"),
    ("POST", "exchanges/%2F/amq.direct/publish", {**MESSAGE, "properties": {"priority": 256}},
     "priority"),
    ("POST", "exchanges/%2F/amq.direct/publish", {**MESSAGE, "properties": {"colour": "red"}},
     "colour"),
    ("POST", "queues/%2F/never/get", {**GET, "count": -1}, "count"),
    ("POST", "queues/%2F/never/get", {**GET, "ackmode": "maybe"}, "maybe")],
    ids=lambda value: value[:40] if isinstance(value, str) else "")
def test_a_bad_value_is_named(api, method, route, body, cause):
    assert cause in reason_of(api.request(method, route, body))
    if route.endswith("/never"):
        assert not api.exists(route)


def test_a_misspelt_guard_deletes_nothing(api, vhost):
    route = path("queues", vhost, "q")
    api.put(route)
    api.publish(vhost, "q")
    assert "if-empty" in reason_of(api.request("DELETE", route + "?if-empty=True"))
    assert api.get(route)["messages"] == 1


def test_a_misspelt_key_is_refused_with_the_right_one(api, vhost):
    for route, body, meant in [
            (path("queues", vhost, "q"), {"durabel": True}, "durable"),
            (path("exchanges", vhost, "x"), {"auto-delete": True}, "auto_delete"),
            (path("policies", vhost, "p"), {**POLICY, "apply_to": "queues"}, "apply-to"),
            (path("users", vhost), {"tags": "", "pasword": "secret"}, "password")]:
        assert f"'{meant}'" in reason_of(api.request("PUT", route, body))
        assert not api.exists(route)


def test_a_filter_that_runs_away_only_on_some_name_is_stopped(api, vhost):
    api.put(path("queues", vhost, "ab" * 100 + "!"))
    query = "?page=1&use_regex=true&name=" + quote("^(ab|a.)*$")
    assert "backtracks" in reason_of(api.request("GET", path("queues", vhost) + query))


def test_the_deepest_table_that_is_taken_can_be_read_back(api, vhost):
    table = {}
    for _ in range(61):
        table = {"a": table}
    api.put(path("queues", vhost, "q"), {"arguments": table})
    api.publish(vhost, "q", headers=table)
    assert api.take(vhost, "q")[0]["properties"]["headers"] == table
    assert api.get(path("queues", vhost, "q"))["arguments"]["a"] == table["a"]


@pytest.mark.parametrize("method, route, largest", [
    ("PUT", "queues/%2F/never", MIB), ("POST", "exchanges/%2F/amq.direct/publish", 16 * MIB),
    ("POST", "definitions", 128 * MIB), ("GET", "health/checks/is-in-service", 1024)])
def test_a_huge_body_is_refused_before_it_is_sent(api, method, route, largest):
    reply = api.request(method, route, headers={"Content-Length": str(largest + 1)})
    assert reason_of(reply, 413) == f"the body is larger than {largest} bytes"


def test_a_body_may_fill_its_limit_and_no_more_even_in_chunks(api, vhost):
    assert api.put(path("queues", vhost, "q"), b"{}".ljust(MIB)) == 201
    for size, status in ((MIB, 204), (MIB + 1, 413)):
        client = api.open_connection()
        client.request("PUT", "/api/" + path("queues", vhost, "q"), [b"{", b"}".ljust(size - 1)],
                       api.login_headers())
        assert client.getresponse().status == status
        client.close()


def test_a_plugins_policy_key_is_skipped(api, vhost):
    reply = api.post("definitions", {
        "policies": [{"vhost": vhost, "name": "p", "pattern": "",
                      "definition": {"x-cache-size": 5, "max-length": 1}}]})
    [skipped] = reply["skipped"]
    assert "x-cache-size" in skipped
    assert api.get(path("policies", vhost, "p"))["definition"] == {"max-length": 1}


def test_a_misspelt_key_is_refused_in_a_message_and_in_an_inner_object(api, vhost):
    exchange = path("exchanges", vhost, "amq.direct")
    for method, route, body, meant in [
            ("POST", f"{exchange}/publish", {**MESSAGE, "propertys": {}}, "properties"),
            ("POST", f"{exchange}/route", {"routing_key": "", "propertys": {}}, "properties"),
            ("PUT", path("parameters", "operator_policy", vhost, "p"),
             {"value": {**POLICY, "priorty": 1}}, "priority"),
            ("PUT", path("vhosts", vhost), {"metadata": {"descripton": "x"}}, "description")]:
        status, _, reason = api.request(method, route, body).refusal()
        assert status == 400 and f"the nearest is '{meant}'" in reason
