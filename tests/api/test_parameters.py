"""Policies, limits and parameters, as the API shows them."""

import pytest

from support.api import path
from support.client import publish, wait_for_count


@pytest.mark.parametrize("kind", ["policies", "operator-policies"])
def test_a_policy_is_set_listed_and_removed(api, vhost, kind):
    route = path(kind, vhost, "p")
    policy = {"pattern": "^a", "definition": {"max-length": 5}}
    assert api.put(route, policy) == 201
    expected = {"vhost": vhost, "name": "p", "priority": 0, "apply-to": "all", **policy}
    assert api.get(route) == expected
    assert api.get(path(kind, vhost)) == [expected]
    assert expected in api.get(kind)
    changes = {"priority": 3, "apply-to": "queues"}
    assert api.put(route, {**policy, **changes}) == 204
    assert api.get(route) == {**expected, **changes}
    api.delete(route)
    assert api.get(path(kind, vhost)) == []


def test_a_queue_shows_the_policies_that_apply(api, vhost, join):
    channel = join(vhost)
    channel.queue_declare("my.jobs", arguments={"x-max-length": 4})
    publish(channel, "my.jobs", *[b""] * 4)
    for kind, name, priority, target, definition in [
            ("policies", "low", 0, "all", {"expires": 600000}),
            ("policies", "high", 1, "classic_queues", {"max-length": 3, "overflow": "drop-head"}),
            ("policies", "elsewhere", 2, "quorum_queues", {"max-length": 1}),
            ("operator-policies", "cap", 0, "queues", {"max-length": 2, "message-ttl": 600000})]:
        api.put(path(kind, vhost, name), {"pattern": "jobs", "priority": priority,
                                          "apply-to": target, "definition": definition})
    effective = {"max-length": 2, "overflow": "drop-head", "message-ttl": 600000}
    queue = api.wait_for(path("queues", vhost, "my.jobs"), {
        "policy": "high", "operator_policy": "cap", "effective_policy_definition": effective})
    assert queue["effective_policy_definition"] == effective
    wait_for_count(channel, "my.jobs", 2)


def test_an_exchange_shows_its_policy(api, vhost):
    api.put(path("exchanges", vhost, "x"))
    api.put(path("policies", vhost, "p"), {"pattern": "^x$", "apply-to": "exchanges",
                                           "definition": {"alternate-exchange": "amq.fanout"}})
    api.wait_for(path("exchanges", vhost, "x"), {"policy": "p"})


def test_the_usual_policy_keys_are_accepted(api, vhost):
    definition = {"max-length": 1, "max-length-bytes": 2, "overflow": "reject-publish",
                  "message-ttl": 3, "expires": 4, "dead-letter-exchange": "x", "max-age": "7D",
                  "dead-letter-routing-key": "k", "delivery-limit": 5, "alternate-exchange": "y"}
    api.put(path("policies", vhost, "p"), {"pattern": "", "definition": definition})
    assert api.get(path("policies", vhost, "p"))["definition"] == definition


@pytest.mark.parametrize("change, cause", [
    ({"definition": {"ha-mode": "all"}}, "ha-mode"), ({"definition": {}}, "no policy provided"),
    ({"definition": {"max-length": "x"}}, "length"), ({"pattern": "("}, "regular expression"),
    ({"apply-to": "cats"}, "cats")])
def test_an_invalid_policy_fails_validation(api, change, cause):
    status, error, reason = api.request("PUT", "policies/%2F/never", {
        "pattern": "^never$", "definition": {"max-length": 1}, **change}).refusal()
    assert (status, error) == (400, "bad_request")
    assert reason.startswith("Validation failed\n\n") and reason.endswith("\n") and cause in reason


@pytest.mark.parametrize("owner, limits", [("vhost", ["max-connections", "max-queues"]),
                                           ("user", ["max-connections", "max-channels"])])
def test_limits_are_set_listed_and_removed(api, vhost, make_user, owner, limits):
    name = vhost if owner == "vhost" else make_user()[0]
    route = path(f"{owner}-limits", name)
    assert api.get(route) == []
    for limit in limits:
        assert api.put(f"{route}/{limit}", {"value": 7}) == 204
    expected = {owner: name, "value": dict.fromkeys(limits, 7)}
    assert api.get(route) == [expected]
    assert expected in api.get(f"{owner}-limits")
    api.delete(f"{route}/{limits[0]}")
    assert api.get(route) == [{owner: name, "value": {limits[1]: 7}}]
    assert api.request("PUT", f"{route}/max-cats", {"value": 1}).status == 400


def test_limits_are_also_a_parameter(api, vhost):
    route = path("parameters", "vhost-limits", vhost, "limits")
    assert api.put(route, {"value": {"max-queues": 1}}) == 201
    expected = {"component": "vhost-limits", "vhost": vhost, "name": "limits",
                "value": {"max-queues": 1}}
    assert api.get(route) == expected
    assert expected in api.get("parameters")
    api.put(path("queues", vhost, "first"))
    status, _, reason = api.request("PUT", path("queues", vhost, "second"), {}).refusal()
    assert status == 400 and "limit" in reason
    api.delete(route)
    assert api.put(path("queues", vhost, "second")) == 201


def test_a_global_parameter_holds_any_value(api, names):
    name = names.queue("parameter")
    route = path("global-parameters", name)
    try:
        for value, status in (({"a": [1, "b"]}, 201), ("text", 204)):
            assert api.put(route, {"value": value}) == status
            assert api.get(route) == {"name": name, "value": value}
        assert {"name": name, "value": "text"} in api.get("global-parameters")
    finally:
        api.delete(route)
    assert not api.exists(route)


def test_the_cluster_can_be_renamed(own_api):
    assert own_api.put("cluster-name", {"name": "shop"}) == 204
    assert own_api.get("cluster-name") == {"name": "shop"}
    assert own_api.get("overview")["cluster_name"] == "shop"


@pytest.mark.deliberate_difference("RabbitMQ reads that key only in an import")
def test_a_virtual_host_is_put_with_its_limits(own_api):
    route = "vhosts/shop"
    assert own_api.put(route, {"limits": {"max-queues": 0}}) == 201
    own_api.put(route, own_api.get(route))
    assert own_api.get("vhost-limits/shop") == [{"vhost": "shop", "value": {"max-queues": 0}}]
    assert own_api.request("PUT", "queues/shop/q", {}).status == 400
    assert own_api.request("PUT", route, {"limits": {"max-queus": 1}}).status == 400
