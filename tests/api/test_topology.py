"""Queues, exchanges and bindings."""

import re
from urllib.parse import unquote

import pytest

from support.api import names_in, part_of, path
from support.client import Consumer, message_count, publish

ODD_NAMES = ["a/b", "100%", "%2F", "a+b", "a b", "q?x=1#y", "naïve 队列 🐇", 'a"b\\c', "<b>&amp;"]


def test_an_exchange_is_direct_and_transient_unless_told(api, vhost):
    plain = {"type": "direct", "durable": False, "auto_delete": False, "internal": False,
             "arguments": {}}
    full = {"type": "topic", "durable": True, "auto_delete": True, "internal": True,
            "arguments": {"alternate-exchange": "spare"}}
    for name, body, settings in (("plain", {}, plain), ("full", full, full)):
        api.put(path("exchanges", vhost, name), body)
        expected = {"name": name, "vhost": vhost, **settings}
        assert part_of(api.get(path("exchanges", vhost, name)), expected) == expected


def test_the_default_exchange_is_amq_default_in_paths_only(api, vhost):
    assert api.get(path("exchanges", vhost, "amq.default"))["name"] == ""
    assert {"", "amq.direct", "amq.topic"} <= set(names_in(api.get(path("exchanges", vhost))))


@pytest.mark.parametrize("body, expected", [
    ({}, {"durable": False, "auto_delete": False, "exclusive": False, "type": "classic",
          "arguments": {"x-queue-type": "classic"}}),
    ({"durable": "true", "auto_delete": True}, {"durable": True, "auto_delete": True}),
    ({"durable": True, "arguments": {"x-queue-type": "quorum", "x-max-length": 5}},
     {"type": "quorum", "arguments": {"x-queue-type": "quorum", "x-max-length": 5}})])
def test_a_queue_is_declared(api, vhost, body, expected):
    api.put(path("queues", vhost, "q"), body)
    assert part_of(api.get(path("queues", vhost, "q")), expected) == expected
    for route in ("queues", "queues/detailed", path("queues", vhost)):
        assert [one["name"] for one in api.get(route) if one["vhost"] == vhost] == ["q"]


def test_a_queue_with_messages_survives_if_empty_until_it_is_purged(api, vhost, join):
    route = path("queues", vhost, "q")
    api.put(route)
    channel = join(vhost)
    publish(channel, "q", b"1", b"2")
    assert api.request("DELETE", route + "?if-empty=true").refusal() == (
        400, "bad_request", f"queue 'q' in vhost '{vhost}' not empty")
    api.delete(route + "/contents")
    assert message_count(channel, "q") == 0
    api.delete(route + "?if-empty=true")
    assert not api.exists(route)


def test_what_is_in_use_survives_if_unused(api, vhost, join):
    routes = [path("exchanges", vhost, "x"), path("queues", vhost, "q")]
    for route in routes:
        api.put(route)
    api.post(path("bindings", vhost, "e", "x", "q", "q"))
    Consumer(join(vhost), "q")
    for route in routes:
        status, _, reason = api.request("DELETE", route + "?if-unused=true").refusal()
        assert status == 400 and reason.endswith("in use")
        api.delete(route)


@pytest.mark.parametrize("letter, kind", [("q", "queue"), ("e", "exchange")])
@pytest.mark.parametrize("body, key_form", [
    ({}, "~"), ({"routing_key": "a.#/b c~"}, r"a\.%23%2Fb\+c%7E"),
    ({"routing_key": "key", "arguments": {"a": 1, "b": "c"}}, r"key~[\w-]{6}")])
def test_a_binding_is_found_by_its_location_as_terraform_does(api, vhost, letter, kind, body,
                                                              key_form):
    api.put(path(kind + "s", vhost, "to"))
    ends = path("bindings", vhost, "e", "amq.topic", letter, "to")
    first, again = (api.request("POST", ends, body) for _ in range(2))
    assert (first.status, again.status) == (201, 201)
    destination, escaped = first.headers["Location"].split("/")
    assert destination == "to"
    assert re.fullmatch(key_form, unquote(escaped))

    binding = {"source": "amq.topic", "vhost": vhost, "destination": "to", "destination_type": kind,
               "routing_key": "", "arguments": {}, **body, "properties_key": unquote(escaped)}
    assert api.get(ends) == [binding]
    assert api.get(f"{ends}/{escaped}") == binding
    assert api.get(path("exchanges", vhost, "amq.topic", "bindings", "source")) == [binding]
    api.delete(f"{ends}/{escaped}")
    assert api.get(ends) == []
    assert api.request("DELETE", f"{ends}/{escaped}").status == 404


def test_bindings_that_differ_only_in_arguments_are_deleted_apart(api, vhost):
    api.put(path("queues", vhost, "q"))
    ends = path("bindings", vhost, "e", "amq.headers", "q", "q")
    locations = [api.request("POST", ends, {"arguments": {"n": n}}).headers["Location"]
                 for n in (1, 2)]
    api.delete(ends + locations[0].removeprefix("q"))
    assert [binding["arguments"] for binding in api.get(ends)] == [{"n": 2}]


def test_listings_of_bindings_have_the_implicit_one(api, vhost):
    api.put(path("queues", vhost, "q"))
    api.post(path("bindings", vhost, "e", "amq.direct", "q", "q"), {"routing_key": "k"})
    expected = [{"source": "", "routing_key": "q"}, {"source": "amq.direct", "routing_key": "k"}]
    for route in (path("queues", vhost, "q", "bindings"), path("bindings", vhost)):
        assert part_of(api.get(route), expected) == expected
    implicit = api.get(path("bindings", vhost, "e", "amq.default", "q", "q", "q"))
    assert implicit == api.get(path("bindings", vhost))[0]
    assert api.get(path("exchanges", vhost, "amq.direct", "bindings", "destination")) == []


@pytest.mark.parametrize("name", ODD_NAMES)
def test_an_odd_name_works_in_every_place_of_a_path(api, make_vhost, make_user, join, name):
    vhost = make_vhost(make_user()[0] + name)
    user, _ = make_user(name=vhost)
    api.put(path("permissions", vhost, user), {"configure": "", "write": "", "read": ""})
    assert api.get(path("permissions", vhost, user))["user"] == user
    policy = {"pattern": "^$", "definition": {"max-length": 1}}
    for kind, body in (("queues", {}), ("exchanges", {}), ("policies", policy)):
        api.put(path(kind, vhost, name), body)
        assert part_of(api.get(path(kind, vhost, name)), {"name": 0, "vhost": 0}) == {
            "name": name, "vhost": vhost}
    ends = path("bindings", vhost, "e", name, "q", name)
    location = api.request("POST", ends, {"routing_key": name}).headers["Location"]
    assert api.publish(vhost, name, exchange=name)
    assert message_count(join(vhost), name) == 1
    assert [message["routing_key"] for message in api.take(vhost, name)] == [name]
    api.delete(f"{ends}/{location.rpartition('/')[2]}")
    assert not api.publish(vhost, name, exchange=name)


def test_a_bare_plus_in_a_path_is_a_plus(api, vhost):
    api.put(f"queues/{vhost}/a+b")
    assert names_in(api.get(path("queues", vhost))) == ["a+b"]


@pytest.mark.deliberate_difference("RabbitMQ has no route tester")
def test_the_route_tester_names_the_queues_and_publishes_nothing(api, vhost):
    for queue in ("near", "far", "other"):
        api.put(path("queues", vhost, queue))
    api.post(path("bindings", vhost, "e", "amq.topic", "q", "near"), {"routing_key": "a.*"})
    api.post(path("bindings", vhost, "e", "amq.topic", "q", "other"), {"routing_key": "b.*"})
    api.post(path("bindings", vhost, "e", "amq.topic", "e", "amq.headers"), {"routing_key": "#"})
    api.post(path("bindings", vhost, "e", "amq.headers", "q", "far"), {"arguments": {"n": 1}})
    route = path("exchanges", vhost, "amq.topic", "route")
    assert api.post(route, {"routing_key": "a.b"})["queues"] == ["near"]
    found = api.post(route, {"routing_key": "a.b", "properties": {"headers": {"n": 1}}})
    assert found["queues"] == ["far", "near"]
    assert "amq.headers" in found["exchanges"]
    assert [queue["messages"] for queue in api.get(path("queues", vhost))] == [0, 0, 0]


@pytest.mark.deliberate_difference("RabbitMQ reads that key only in an import")
def test_a_queue_s_type_may_stand_beside_its_arguments(api, vhost):
    route = path("queues", vhost, "q")
    api.put(route, {"durable": True, "type": "quorum"})
    queue = api.get(route)
    assert queue["type"] == "quorum"
    assert api.put(route, queue) == 204
    assert api.put(path("queues", vhost, "plain"), {"type": ""}) == 201
    assert api.request("PUT", path("queues", vhost, "odd"), {"type": "odd"}).status == 400
