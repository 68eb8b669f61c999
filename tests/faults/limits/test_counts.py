"""How many there may be of each thing. The unit tests reach AMQP's counts at lowered values."""

import pytest
from pika import spec

from faults.limits.edges import MIB, check_edge, check_refusal
from support import wire
from support.api import Api

by_hand = pytest.mark.full_size
NOTHING = {"configure": "", "write": "", "read": ""}
POLICY = {"vhost": "/", "pattern": "", "apply-to": "streams", "definition": {"max-length": 1}}


def fill(api, section, record, count, what, limit):
    """Imports `count` records, which is all there is room for, and then one more."""
    for first in range(0, count, 50_000):
        api.post("definitions", {section: [
            record(number) for number in range(first, min(first + 50_000, count))]})
    check_refusal(api.request("POST", "definitions", {section: [record(count)]}),
                  f"there can be at most {limit} {what}")
    # What is there can still be replaced.
    api.post("definitions", {section: [record(0)]})


@pytest.mark.limit("Global parameters")
def test_global_parameters(api):
    fill(api, "global_parameters", lambda number: {"name": str(number), "value": 1}, 999,
         "global parameters", 1000)
    check_refusal(api.request("PUT", "global-parameters/more", {"value": 1}), "at most 1000")


@pytest.mark.limit("Virtual hosts")
def test_virtual_hosts(unsanitized, start_capped):
    api = Api(start_capped(mib=256, cpu_seconds=20).http_url)
    fill(api, "vhosts", lambda number: {"name": str(number)}, 9999, "virtual hosts", 10_000)


@pytest.mark.limit("Users")
def test_users(unsanitized, start_capped):
    api = Api(start_capped(mib=512, cpu_seconds=20).http_url)
    fill(api, "users", lambda number: {"name": str(number), "tags": []}, 99_999, "users", 100_000)


@by_hand
@pytest.mark.limit("Permissions; topic permissions")
def test_permissions(start_capped):
    api = Api(start_capped(mib=4096, cpu_seconds=300).http_url)
    api.post("definitions", {"vhosts": [{"name": str(number)} for number in range(1001)],
                             "users": [{"name": str(name), "tags": []} for name in range(1000)]})

    def pair(number):
        return {"vhost": str(number // 1000), "user": str(number % 1000)}

    fill(api, "permissions", lambda number: {**pair(number), **NOTHING}, 999_999, "permissions",
         1_000_000)
    fill(api, "topic_permissions",
         lambda number: {**pair(number), "exchange": "x", "write": "", "read": ""}, 1_000_000,
         "topic permissions", 1_000_000)


@pytest.mark.limit("Policies; operator policies")
def test_policies(unsanitized, start_capped):
    api = Api(start_capped(mib=768, cpu_seconds=20).http_url)
    fill(api, "policies", lambda number: {"name": str(number), **POLICY}, 50_000, "policies",
         50_000)
    fill(api, "parameters", lambda number: {"name": str(number), "vhost": "/", "value": POLICY,
                                            "component": "operator_policy"},
         50_000, "operator policies", 50_000)


@by_hand
@pytest.mark.limit("Queues", "Exchanges", "Bindings", "Consumers on a channel")
@pytest.mark.parametrize("method, room, cause, mib", [
    (spec.Queue.Declare(queue="#" * 8, nowait=True), 1_000_000 - 1,
     "queue limit in vhost '/' (1000000)", 4096),
    (spec.Exchange.Declare(0, "#" * 8, "direct", nowait=True), 1_000_000 - 7,
     "exchange limit in vhost '/' (1000000)", 4096),
    (spec.Queue.Bind(0, "q", "amq.direct", "#" * 8, nowait=True), 10_000_000,
     "binding limit in vhost '/' (10000000)", 8192),
    (spec.Basic.Consume(0, "q", "#" * 8, nowait=True), 1_000_000,
     "maximum (1000000) of consumers", 1024),
], ids=["queues", "exchanges", "bindings", "consumers"])
def test_a_virtual_hosts_objects(start_capped, open_raw, method, room, cause, mib):
    client = open_raw(start_capped(mib=mib, cpu_seconds=120))
    client.call(spec.Queue.Declare(queue="q"))
    frame = wire.method_frame(1, method)
    for first in range(0, room, 10_000):
        client.send_bytes(*(frame.replace(b"#" * 8, b"%08d" % number)
                            for number in range(first, min(first + 10_000, room))))
    client.round_trip()
    client.send_bytes(frame)
    assert cause in client.expect_channel_close(406).reply_text


@by_hand
@pytest.mark.limit("Body")
@pytest.mark.parametrize("flags, limit", [((), 128 * MIB),
                                          (("--max-message-size", "512MiB"), 512 * MIB)], ids=str)
def test_the_largest_body(start_capped, open_raw, flags, limit):
    client = open_raw(start_capped(*flags, mib=5 * limit // MIB, cpu_seconds=60))
    client.call(spec.Queue.Declare(queue="q", durable=True))
    client.publish_confirmed("q", [(bytes(limit), wire.PERSISTENT)])
    assert len(client.get("q").body) == limit
    client.send(spec.Basic.Publish(routing_key="q"))
    client.send_bytes(wire.header_frame(1, limit + 1))
    client.expect_channel_close(406, f"message size {limit + 1} is larger than...")


@by_hand
@pytest.mark.limit("A request's body", "Values in a body")
def test_the_largest_definitions(start_capped):
    api = Api(start_capped(mib=1024, cpu_seconds=60).http_url)
    check_edge(lambda size: api.request("POST", "definitions", b"{}".ljust(size)), 128 * MIB,
               f"the body is larger than {128 * MIB} bytes", 413)
    check_edge(lambda count: api.request("POST", "definitions",
                                         b'{"metadata": [0' + b",0" * (count - 2) + b"]}"),
               10_000_000, "more than 10000000 values")
