"""The sizes and counts in the API's requests and replies, each at its limit and one past it."""

import json
from urllib.parse import quote

import pytest
from pika import spec

from faults.limits.edges import KIB, MIB, check_edge, check_refusal
from support import wire
from support.api import EVERYTHING, Api
from support.backlog import Backlog
from support.browsing import Browser
from support.waiting import wait_until

POLICY = {"pattern": "^never$", "definition": {"max-length": 1}}
MESSAGE = {"routing_key": "q", "properties": {}, "payload": "", "payload_encoding": "string"}
GET = {"count": 1, "ackmode": "ack_requeue_false", "encoding": "auto"}
PUBLISH = "exchanges/%2F/amq.default/publish"


@pytest.mark.limit("A request's body")
def test_a_body(start_capped):
    api = Api(start_capped(mib=128).http_url)
    for method, route, body, limit in [("GET", "whoami", {}, KIB), ("PUT", "queues/%2F/q", {}, MIB),
                                       ("POST", PUBLISH, MESSAGE, 16 * MIB)]:
        check_edge(lambda size: api.request(method, route, json.dumps(body).encode().ljust(size)),
                   limit, f"the body is larger than {limit} bytes", 413)


@pytest.mark.limit("Nesting of JSON", "Values in a body")
def test_the_shape_of_a_body(api):
    def put(value):
        return api.request("PUT", "global-parameters/p", b'{"value": %s}' % value)

    check_edge(lambda depth: put(b"[" * (depth - 1) + b"]" * (depth - 1)), 64,
               "nested more than 64 deep")
    check_edge(lambda count: put(b"[0" + b",0" * (count - 2) + b"]"), 200_000,
               "more than 200000 values")


@pytest.mark.limit("A name, key or tag")
def test_names(api):
    for request in [
        lambda name: ("PUT", f"vhosts/{quote(name)}", {}),
        lambda name: ("PUT", f"users/{quote(name)}", {"tags": []}),
        lambda name: ("PUT", f"policies/%2F/{quote(name)}", POLICY),
        lambda name: ("PUT", f"queues/%2F/{quote(name)}", {}),
        lambda name: ("PUT", f"exchanges/%2F/{quote(name)}", {"type": "direct"}),
        lambda name: ("PUT", "users/tagged", {"tags": [name]}),
        lambda name: ("PUT", "queues/%2F/q", {"arguments": {name: 1}}),
        lambda name: ("POST", PUBLISH, {**MESSAGE, "routing_key": name}),
        lambda name: ("POST", PUBLISH, {**MESSAGE, "properties": {"message_id": name}}),
        lambda name: ("POST", "definitions/%2F", {"queues": [{"name": name}]}),
    ]:
        api.delete("queues/%2F/" + quote("ü" * 100 + "x" * 55), missing_ok=True)
        check_edge(lambda size: api.request(*request("ü" * 100 + "x" * (size - 200))), 255,
                   "is longer than 255 bytes")


@pytest.mark.limit("A table of arguments or headers")
def test_a_table(api):
    def table(size):
        return {"a": "x" * (size - len(wire.entries({"a": wire.field("S")})))}

    for request in [
        lambda size: api.request("PUT", "queues/%2F/q", {"arguments": table(size)}),
        lambda size: api.request("POST", PUBLISH,
                                 {**MESSAGE, "properties": {"headers": table(size)}}),
    ]:
        check_edge(request, 120 * KIB, "arguments or headers is larger than 122880 bytes")


@pytest.mark.limit("Tags of a user or a virtual host", "A virtual host's description")
def test_tags_and_a_description(api):
    for route in "users/u", "vhosts/v":
        check_edge(lambda count: api.request("PUT", route, {"tags": list(map(str, range(count)))}),
                   32, "more than 32 tags")
    check_edge(lambda size: api.request("PUT", "vhosts/v", {"description": "x" * size}), 4096,
               "'description' is longer than 4096 bytes")


@pytest.mark.limit("A pattern")
def test_the_length_of_a_pattern(api):
    user = "longerthanitsplaceholder"
    api.put(f"users/{user}", {"tags": []})
    for limit, request in [
        (4096, lambda text: ("PUT", "policies/%2F/p", {**POLICY, "pattern": text})),
        (4096, lambda text: ("PUT", f"permissions/%2F/{user}", {**EVERYTHING, "read": text})),
        (4096 - len(user), lambda text: ("PUT", f"topic-permissions/%2F/{user}", {
            "exchange": "x", "write": "", "read": text + "{username}"})),
        (4092, lambda text: ("GET", f"queues?page=1&use_regex=true&name={text}")),
    ]:
        check_edge(lambda size: api.request(*request("a" * size)), limit, "longer than 4096 bytes")


@pytest.mark.limit("Matching a pattern")
def test_a_pattern_with_many_groups_takes_little_memory(api):
    def search(groups):
        return api.request("GET", "queues?page=1&use_regex=true&name=^(?:" + "()" * groups + ".)*$")

    assert search(10).status == 200
    check_refusal(search(1000), "backtracks too much")


@pytest.mark.limit("Matching `name` in one listing")
def test_a_filter_that_is_slow_on_every_name(unsanitized, start_capped):
    api = Api(start_capped(mib=192, cpu_seconds=15).http_url)
    query = "queues?page=1&use_regex=true&name=" + quote("^(ab|a.)*$")
    # Each takes many steps, but not too many.
    queues = [{"name": "ab" * 12 + f"!{number}"} for number in range(20_000)]
    api.post("definitions/%2F", {"queues": queues[:10]})
    assert api.get(query)["total_count"] == 10
    api.post("definitions/%2F", {"queues": queues})
    check_refusal(api.request("GET", query), "backtracks too much")


@pytest.mark.limit("`page_size`", "Keys in `sort`; in `columns`", "A get's `count`")
def test_parameters(api):
    api.put("queues/%2F/q")
    check_edge(lambda size: api.request("GET", f"queues?page=1&page_size={size}"), 500,
               "page_size one from 1 to 500")
    for name, limit in ("sort", 8), ("columns", 256):
        check_edge(lambda count: api.request("GET", f"queues?{name}=" + "name," * count), limit,
                   f"'{name}' names more than {limit} keys")
    check_edge(lambda count: api.request("POST", "queues/%2F/q/get", {**GET, "count": count}),
               100_000, "'count': expected at most 100000")


@pytest.mark.limit("A get's reply")
@pytest.mark.parametrize("memory_mib, reply_mib", [(4096, 64), (64, 2)])
def test_a_get_stops_with_the_message_that_passes_its_limit(unsanitized, start_capped, open_raw,
                                                            memory_mib, reply_mib):
    broker = start_capped("--memory-limit", f"{memory_mib}MiB", mib=512, cpu_seconds=15)
    client = open_raw(broker)
    client.call(spec.Queue.Declare(queue="q"))
    sizes = [MIB] * (reply_mib - 1) + [MIB - 32 * KIB, 32 * KIB, 1]
    client.publish_confirmed("q", ((b"x" * size, wire.NO_PROPERTIES) for size in sizes), window=4)
    got = Api(broker.http_url).take("/", "q")
    assert [message["payload_bytes"] for message in got] == sizes[:-1]
    assert client.message_count("q") == 1


@pytest.mark.limit("A page of messages")
def test_a_page_of_messages(start_capped, open_raw):
    broker = start_capped("--memory-limit", "64MiB", mib=128)
    browser = Browser(Api(broker.http_url), "q")
    Backlog("q", 1001, 8).fill(open_raw(broker))
    check_edge(lambda count: browser.api.request("GET", browser.page_route(limit=count)), 1000,
               "'limit': expected at most 1000")

    def await_sizes(sizes, **query):
        """A page also ends when its time is up, as it may on a busy machine."""
        wait_until(lambda: [len(page) for page in browser.pages(**query) if page] == sizes,
                   f"pages of {sizes}")

    await_sizes([1000, 1], limit=1000)

    # A reply takes 2 MiB under this memory limit.
    open_raw(broker).call(spec.Queue.Purge(queue="q"))
    open_raw(broker).publish_confirmed("q", [(b"x" * MIB, wire.NO_PROPERTIES)] * 3)
    for truncate, sizes in (MIB // 2, [3]), (MIB, [2, 1]):
        await_sizes(sizes, truncate=truncate)


@pytest.mark.limit("A filter on messages", "Ids in a deletion or a redrive")
def test_the_choice_of_messages(api):
    browser = Browser(api, "q")
    api.put(browser.route)
    for request in [
        lambda names: ("GET", browser.page_route(filter=[f"{name}=1" for name in names])),
        lambda names: ("POST", f"{browser.route}/redrive", {"filter": dict.fromkeys(names, 1)}),
    ]:
        check_edge(lambda count: api.request(*request(range(count))), 32, "at most 32 headers")
    for action in "messages/delete", "redrive":
        check_edge(lambda count: api.request("POST", f"{browser.route}/{action}", {
            "ids": [f"0-{number:x}-0-0" for number in range(count)]}), 10_000, "at most 10000")


@pytest.mark.limit("`consumer_details` of a queue or channel")
def test_consumer_details(broker, api, open_raw):
    client = open_raw(broker)
    client.call(spec.Queue.Declare(queue="q"))
    client.send_bytes(wire.method_frame(1, spec.Basic.Consume(queue="q", nowait=True)) * 1001)
    client.round_trip()
    consumers = api.get("consumers", columns="channel_details.name")
    assert len(consumers) == 1001
    for route in "queues/%2F/q", "channels/" + quote(consumers[0]["channel_details"]["name"]):
        assert len(api.get(route)["consumer_details"]) == 1000


@pytest.mark.limit("Queues with an age in `/metrics`")
def test_ages_in_the_metrics(api):
    def ages(route):
        return [line for line in api.request("GET", route).body.decode().splitlines()
                if line.startswith("leveret_queue_oldest_message_age_seconds{")]

    api.post("definitions/%2F", {"queues": [{"name": f"q{number}"} for number in range(1001)]})
    api.publish("/", "q999")
    assert len(ages("/metrics/per-object")) == 1001
    summary = ages("/metrics")
    assert len(summary) == 1000 and any('queue="q999"' in line for line in summary)


@pytest.mark.limit("Conflicts, or skipped parts, that an import names", "Conflicts in a file")
def test_what_an_import_names(broker, api):
    def refusal(count):
        reply = api.request("POST", "definitions", {"queues": [0] * count})
        assert reply.status == 400
        return reply.json()

    for count, ending in (100, "not number"), (101, "; and 1 more"):
        reason = refusal(count)["reason"]
        assert reason.count("queues[") == 100 and reason.endswith(ending)
    assert not any("not read further" in text for text in refusal(10_000)["conflicts"])
    assert refusal(10_001)["conflicts"][10_000:] == [
        "queues[9999]: not read further, after 10000 conflicts"]

    for count in 100, 101:
        logged = len(broker.log)
        file = {f"unknown-{number}": 0 for number in range(count)}
        assert len(api.post("definitions", file)["skipped"]) == count
        lines = broker.log[logged:]
        assert lines.count("the unknown key") == 100
        assert ("not imported: 1 more parts" in lines) == (count == 101)
