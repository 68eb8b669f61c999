"""The clients that declare and delete.

A state maps (kind, name, ...) to a value. A name in a key is something that the entry goes with,
as a binding goes with its queue. Each step is a state and the one request that leads to it.
"""

import functools
import time

from pika import spec

from faults.kills.history import Changed, Changing, Found
from support import wire
from support.api import EVERYTHING, path

PREFIX = "passing-"


def _name(rng, kind):
    """One of few, so that names come back."""
    return f"{PREFIX}{kind}-{rng.randrange(3)}"


def _without(state, name):
    return {key: value for key, value in state.items() if name not in key}


def _ours(items, key="name"):
    return [item for item in items if item[key].startswith(PREFIX)]


def read_topology(api):
    state = {}
    for queue in _ours(api.get("queues/%2F")):
        state["queue", queue["name"]] = queue["arguments"]["stamp"]
        state["messages", queue["name"]] = queue["messages"]
    for exchange in _ours(api.get("exchanges/%2F")):
        state["exchange", exchange["name"]] = exchange["arguments"]["stamp"]
    for binding in _ours(api.get("bindings/%2F"), "source"):
        state["binding", binding["source"], binding["destination"]] = binding["routing_key"]
    return state


def _topology_step(state, session, api, rng):
    queue, exchange, stamp = _name(rng, "queue"), _name(rng, "exchange"), rng.randrange(10**9)
    binding = "binding", exchange, queue

    def calling(method):
        return functools.partial(session.call, method)

    def publish():
        session.client.publish_confirmed(queue, [(bytes(rng.choice([9, 40_000])), wire.PERSISTENT)])

    if ("queue", queue) not in state:
        return {**state, ("queue", queue): stamp, ("messages", queue): 0}, calling(
            spec.Queue.Declare(queue=queue, durable=True, arguments={"stamp": stamp}))
    if ("exchange", exchange) not in state:
        return {**state, ("exchange", exchange): stamp}, calling(
            spec.Exchange.Declare(0, exchange, "topic", durable=True, arguments={"stamp": stamp}))
    if binding in state:
        toggle = {key: value for key, value in state.items() if key != binding}, calling(
            spec.Queue.Unbind(0, queue, exchange, state[binding]))
    else:
        toggle = {**state, binding: str(stamp)}, calling(
            spec.Queue.Bind(0, queue, exchange, str(stamp)))
    return rng.choice([
        *[toggle, ({**state, ("messages", queue): state["messages", queue] + 1}, publish)] * 4,
        ({**state, ("messages", queue): 0}, calling(spec.Queue.Purge(queue=queue))),
        (_without(state, queue), calling(spec.Queue.Delete(queue=queue))),
        (_without(state, exchange), calling(spec.Exchange.Delete(exchange=exchange)))])


def read_catalog(api):
    found = api.get("definitions")
    return {
        **{("users", user["name"]): user["tags"] for user in _ours(found["users"])},
        **{("vhosts", vhost["name"]): True for vhost in _ours(found["vhosts"])},
        **{("permissions", grant["vhost"], grant["user"]): grant["read"]
           for grant in _ours(found["permissions"], "user")},
        **{("policies", policy["vhost"], policy["name"]): policy["priority"]
           for policy in _ours(found["policies"])}}


def _catalog_step(state, session, api, rng):
    user, vhost, stamp = _name(rng, "user"), _name(rng, "vhost"), rng.randrange(10**6)
    policy = "policies", rng.choice(["/", vhost]), _name(rng, "policy")

    def putting(key, value, body):
        return {**state, key: value}, functools.partial(api.put, path(*key), body)

    def deleting(key):
        after = _without(state, key[1]) if len(key) == 2 else state.copy()
        after.pop(key, None)
        return after, functools.partial(api.delete, path(*key), missing_ok=True)

    tagging = putting(("users", user), [str(stamp)], {"password": "secret", "tags": [str(stamp)]})
    if ("users", user) not in state:
        return tagging
    if ("vhosts", vhost) not in state:
        return putting(("vhosts", vhost), True, {})
    grant = "permissions", vhost, user
    return rng.choice([
        *[putting(grant, str(stamp), {**EVERYTHING, "read": str(stamp)}),
          # It applies to the busy queues, but is never reached.
          putting(policy, stamp, {"pattern": "", "priority": stamp, "apply-to": "queues",
                                  "definition": {"max-length": 10**9 + stamp}})] * 3,
        tagging, *map(deleting, [grant, policy, ("users", user), ("vhosts", vhost)])])


SUBJECTS = {"topology": (read_topology, _topology_step), "catalog": (read_catalog, _catalog_step)}


def look_at(subject, api, session):
    state = SUBJECTS[subject][0](api)
    session.record(Found(subject, state))
    return state


def keep_changing(subject, api, session, rng):
    state = look_at(subject, api, session)
    while True:
        state, request = SUBJECTS[subject][1](state, session, api, rng)
        session.record(Changing(subject, state))
        request()
        session.record(Changed(subject))
        time.sleep(rng.uniform(0, 0.005))
