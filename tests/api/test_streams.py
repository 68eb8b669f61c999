"""Streams and their named cursors."""

import time

import pytest

from support.api import Api, names_in, part_of, path
from support.browsing import Browser, payloads
from support.client import Consumer, bodies, publish
from support.waiting import wait_until

pytestmark = pytest.mark.deliberate_difference("RabbitMQ has no cursors, and no browsing")

STREAM = {"x-queue-type": "stream"}
STREAM_KEYS = {"first_offset", "next_offset", "stream_bytes", "cursors", "max_cursor_lag"}


@pytest.fixture
def channel(join, vhost):
    channel = join(vhost)
    channel.basic_qos(prefetch_count=2)
    return channel


@pytest.fixture
def log(channel, vhost):
    """The route of the stream `log`, whose messages m0 to m4 are named for their offsets."""
    channel.queue_declare("log", durable=True, arguments=STREAM)
    publish(channel, "log", *[b"m%d" % offset for offset in range(5)])
    return path("queues", vhost, "log")


def consume(channel, cursor):
    return Consumer(channel, "log", arguments={"x-stream-group": cursor,
                                               "x-stream-offset": "first"})


def reason_of(reply, status=400):
    found, _, reason = reply.refusal()
    assert found == status, reason
    return reason


def test_a_stream_has_its_own_keys_and_a_queue_has_none_of_them(api, vhost, log):
    stream = api.get(log)
    expected = {"type": "stream", "messages": 5, "messages_ready": 5, "first_offset": 0,
                "next_offset": 5, "cursors": 0, "max_cursor_lag": None, "leader": stream["node"]}
    assert part_of(stream, expected) == expected
    assert stream["stream_bytes"] > stream["message_bytes"] == 10
    assert "compacted_offset" not in stream

    for name, offset in ("near", 4), ("far", 1):
        api.put(f"{log}/cursors/{name}", {"offset": offset})
    api.put(path("queues", vhost, "plain"))
    assert not STREAM_KEYS & set(api.get(path("queues", vhost, "plain")))
    assert api.get(path("queues", vhost), columns="type,cursors,max_cursor_lag") == [
        {"type": "stream", "cursors": 2, "max_cursor_lag": 4}, {"type": "classic"}]


def test_retention_by_policy_moves_the_first_offset_and_the_cursors(api, vhost, log):
    api.put(f"{log}/cursors/c", {"offset": "first"})
    api.put(path("policies", vhost, "small"), {"pattern": "", "apply-to": "streams",
                                               "definition": {"max-length-bytes": 1}})
    api.wait_for(log, {"messages": 1, "first_offset": 4, "next_offset": 5, "max_cursor_lag": 1})
    api.wait_for(f"{log}/cursors/c", {"offset": 4, "lag": 1})


def test_a_compacted_stream_says_how_far_that_has_come(api, vhost, channel):
    channel.queue_declare("table", durable=True,
                          arguments={**STREAM, "x-stream-compaction-key": "key"})
    for key in "abab":
        publish(channel, "table", b"value", headers={"key": key})
    api.wait_for(path("queues", vhost, "table"), {"messages": 2, "compacted_offset": 4})
    assert [item["offset"] for item in Browser(api, "table", vhost).items()] == [2, 3]


def test_a_cursor_follows_its_consumers(api, vhost, log, channel, join):
    active = consume(channel, "c")
    channel.basic_ack(active.wait_for(2)[0].method.delivery_tag)
    active.wait_for(3)
    other = join(vhost)
    other.basic_qos(prefetch_count=1)
    consume(other, "c")
    expected = {"name": "c", "vhost": vhost, "queue": "log", "offset": 1, "lag": 4, "consumers": 2,
                "messages_unacknowledged": 2}
    assert api.get(f"{log}/cursors") == [api.get(f"{log}/cursors/c")] == [expected]
    stream = api.get(log)
    assert stream["single_active_consumer_tag"] is None
    assert [one["activity_status"] for one in stream["consumer_details"]] == [
        "single_active", "waiting"]


def test_cursors_are_listed_as_other_objects_are(api, log):
    names = [f"c{number:03}" for number in range(300)]
    for number, name in enumerate(names):
        api.put(f"{log}/cursors/{name}", {"offset": 0 if number == 277 else 3})
    assert names_in(api.get(f"{log}/cursors")) == names
    page = api.get(f"{log}/cursors", page=1, page_size=1, name="C2", sort="lag",
                   sort_reverse="true", columns="name,lag")
    assert (page["items"], page["filtered_count"], page["total_count"]) == (
        [{"name": "c277", "lag": 5}], 100, 300)


@pytest.mark.parametrize("start, offset", [
    ({"offset": 3}, 3), ({"offset": "3"}, 3), ({"offset": 2**63 - 1}, 5), ({"offset": "first"}, 0),
    ({"offset": "last"}, 4), ({"offset": "next"}, 5), ({"offset": "1h"}, 0), ({"timestamp": 0}, 0),
    ({"timestamp": 253402300799}, 5)], ids=str)
def test_a_cursor_is_made_and_reset_and_browsing_starts_at_the_same_place(api, vhost, log, start,
                                                                          offset):
    api.put(f"{log}/cursors/old", {"offset": 2})
    assert [api.put(f"{log}/cursors/{name}", start) for name in ("new", "old")] == [201, 204]
    assert api.get(f"{log}/cursors", columns="offset,lag") == [
        {"offset": offset, "lag": 5 - offset}] * 2
    page = api.get(Browser(api, "log", vhost).page_route(**start))
    assert [item["offset"] for item in page["items"]] == list(range(offset, 5))


def test_a_time_finds_the_first_message_of_that_second(api, vhost, log, channel):
    boundary = int(time.time()) + 1
    wait_until(lambda: time.time() > boundary + 0.1, "the next second")
    publish(channel, "log", b"m5", b"m6")
    api.put(f"{log}/cursors/c", {"timestamp": boundary})
    assert api.get(f"{log}/cursors/c")["offset"] == 5


def test_a_reset_reaches_an_active_consumer_and_voids_what_it_holds(api, log, channel):
    consumer = consume(channel, "c")
    held = consumer.wait_for(2)
    assert api.put(f"{log}/cursors/c", {"offset": "last"}) == 204
    channel.basic_ack(held[-1].method.delivery_tag, multiple=True)
    assert bodies(consumer.wait_for(3)) == [b"m0", b"m1", b"m4"]
    assert api.get(f"{log}/cursors/c")["offset"] == 4


def test_a_cursor_is_deleted_only_when_it_has_no_consumers(api, log, channel):
    consume(channel, "c")
    assert "in use" in reason_of(api.request("DELETE", f"{log}/cursors/c"))
    channel.close()
    api.delete(f"{log}/cursors/c")
    assert [api.request(method, f"{log}/cursors/c").status for method in ("GET", "DELETE")] == [
        404, 404]
    assert api.get(log, columns="cursors,messages") == {"cursors": 0, "messages": 5}


def test_a_change_that_was_answered_survives_a_crash(broker, own_api):
    route = "queues/%2F/log"
    own_api.put(route, {"durable": True, "arguments": STREAM})
    for _ in range(3):
        own_api.publish("/", "log")
    for name in ("deleted", "made", "reset"):
        own_api.put(f"{route}/cursors/{name}", {"offset": 2})
    own_api.delete(f"{route}/cursors/deleted")
    own_api.put(f"{route}/cursors/reset", {"offset": 1})
    broker.restart(crash=True)
    assert Api(broker.http_url).get(f"{route}/cursors", columns="name,offset") == [
        {"name": "made", "offset": 2}, {"name": "reset", "offset": 1}]


@pytest.mark.parametrize("name", ["a/b ?#%+ü", ".", "..", "messages", "line\nbreak", "w" * 255],
                         ids=lambda name: ascii(name[:12]))
def test_an_odd_name_is_the_one_that_a_consumer_gives(api, log, channel, name):
    route = f"{log}/cursors/{path(name).replace('.', '%2E')}"
    api.put(route, {"offset": 3})
    assert bodies(consume(channel, name).wait_for(2)) == [b"m3", b"m4"]
    assert names_in(api.get(f"{log}/cursors")) == [api.get(route)["name"]] == [name]
    channel.close()
    api.delete(route)


@pytest.mark.parametrize("body, cause", [
    ({}, "'offset' or 'timestamp'"), ({"offset": None}, "'offset' or 'timestamp'"),
    ({"offset": 1, "timestamp": 1}, "not both"), ({"ofset": 1}, "'offset'"),
    *[({"offset": value}, "'offset'") for value in (-1, 1.5, 2**64, "9" * 30)],
    *[({"offset": value}, "first, last, next") for value in ("", "-1", "0s", "1w", True, [1], {})],
    *[({"timestamp": value}, "'timestamp'") for value in (-1, 1.5, "today")],
    ([], "object")], ids=str)
def test_a_bad_start_is_named_and_changes_nothing(api, log, body, cause):
    api.put(f"{log}/cursors/old", {"offset": 2})
    for name in ("old", "new"):
        assert cause in reason_of(api.request("PUT", f"{log}/cursors/{name}", body))
    assert api.get(f"{log}/cursors", columns="name,offset") == [{"name": "old", "offset": 2}]


@pytest.mark.parametrize("name", ["w" * 256, "%FF"], ids=["long", "not UTF-8"])
def test_a_bad_name_is_refused(api, log, name):
    assert "name" in reason_of(api.request("PUT", f"{log}/cursors/{name}", {"offset": 0}))
    assert api.get(f"{log}/cursors") == []


@pytest.mark.parametrize("method, route", [
    ("GET", "cursors"), ("GET", "cursors/c"), ("PUT", "cursors/c"), ("DELETE", "cursors/c"),
    ("GET", "messages?offset=0"), ("GET", "messages?timestamp=0")])
def test_only_a_stream_has_cursors_and_offsets(api, vhost, method, route):
    def ask(*names):
        return api.request(method, f"{path('queues', *names)}/{route}",
                           {"offset": 0} if method == "PUT" else None)

    api.put(path("queues", vhost, "plain"))
    assert "not a stream" in reason_of(ask(vhost, "plain"))
    assert ask(vhost, "missing").status == ask("missing", "plain").status == 404


def test_changing_a_cursor_takes_read_permission(api, vhost, log, make_user):
    def statuses():
        user = api.as_user(login)
        return [user.request("GET", f"{log}/cursors").status,
                user.request("GET", f"{log}/cursors/c").status,
                user.request("PUT", f"{log}/cursors/c", {"offset": 0}).status,
                user.request("DELETE", f"{log}/cursors/c").status]

    login = make_user("management")
    permissions = path("permissions", vhost, login[0])
    api.put(f"{log}/cursors/c", {"offset": 2})
    assert statuses() == [401] * 4
    api.put(permissions, {"configure": ".*", "write": ".*", "read": "^other$"})
    assert statuses() == [200, 200, 401, 401]
    assert api.get(f"{log}/cursors/c")["offset"] == 2
    api.put(permissions, {"configure": "", "write": "", "read": "^log$"})
    assert statuses() == [200, 200, 204, 204]


def test_browsing_pages_on_from_an_offset_and_ends_with_the_delayed(api, vhost, log, channel):
    publish(channel, "log", b"later", headers={"x-deliver-after": 3_600_000})
    browser = Browser(api, "log", vhost)
    first = api.get(browser.page_route(offset=1, limit=2))
    rest = browser.items(after=first["next"], limit=2)
    assert (payloads(first["items"]), payloads(rest)) == ("m1 m2", "m3 m4 later")
    assert [item.get("offset") for item in rest] == [3, 4, None]
    assert payloads(browser.items(state="delayed")) == "later"

    for query, cause in [({"offset": 1, "after": first["next"]}, "'after'"),
                         ({"offset": 1, "timestamp": 1}, "not both"),
                         ({"offset": "oldest"}, "first, last, next")]:
        assert cause in reason_of(api.request("GET", browser.page_route(**query)))


def test_no_request_takes_a_message_from_a_stream(api, vhost, log):
    api.put(path("queues", vhost, "plain"))
    for method, route, body in [
            ("POST", "get", {"count": 1, "ackmode": "ack_requeue_false", "encoding": "auto"}),
            ("DELETE", "contents", None),
            ("POST", "messages/delete", {"ids": Browser(api, "log", vhost).ids("m0")}),
            ("POST", "redrive", {"target": "plain"})]:
        assert "stream" in reason_of(api.request(method, f"{log}/{route}", body)), route
    assert api.get(log)["messages"] == 5


def test_a_virtual_host_can_make_streams_by_default(api, make_vhost):
    vhost = make_vhost(default_queue_type="stream")
    api.put(path("queues", vhost, "declared"), {"durable": True})
    api.post(path("definitions", vhost), {"queues": [
        {"name": "imported", "durable": True},
        {"name": "typed", "durable": True, "arguments": {"x-queue-type": "classic"}}]})
    assert [queue["type"] for queue in api.get(path("queues", vhost))] == [
        "stream", "stream", "classic"]


def test_streams_are_exported_and_imported_without_their_cursors(own_api, start_broker):
    arguments = {**STREAM, "x-max-age": "7D", "x-stream-compaction-key": "key"}
    own_api.put("vhosts/logs", {"default_queue_type": "stream"})
    own_api.put("queues/logs/log", {"durable": True, "arguments": arguments})
    own_api.put("queues/logs/log/cursors/c", {"offset": 0})
    own_api.post("bindings/logs/e/amq.topic/q/log", {"routing_key": "#"})
    own_api.put("policies/logs/p", {"pattern": "", "apply-to": "streams",
                                    "definition": {"max-age": "1h"}})
    exported = own_api.get("definitions")
    other = Api(start_broker().http_url)
    assert other.post("definitions", exported) is None
    assert other.get("definitions") == exported
    assert other.publish("logs", "any", exchange="amq.topic")
    assert other.get("queues/logs/log", columns="type,arguments,policy,cursors,next_offset") == {
        "type": "stream", "arguments": arguments, "policy": "p", "cursors": 0, "next_offset": 1}


@pytest.mark.parametrize("settings, cause", [
    ({"durable": False, "arguments": STREAM}, "durable"),
    ({"durable": True, "arguments": {**STREAM, "x-max-age": "week"}}, "x-max-age"),
    ({"durable": True, "arguments": {**STREAM, "x-max-length": 1}}, "x-max-length")], ids=str)
def test_a_bad_stream_is_neither_declared_nor_imported(api, vhost, settings, cause):
    assert cause in reason_of(api.request("PUT", path("queues", vhost, "bad"), settings))
    assert cause in reason_of(api.request("POST", path("definitions", vhost),
                                          {"queues": [{"name": "bad", **settings}]}))
    assert api.get(path("queues", vhost)) == []


def test_a_timestamp_in_milliseconds_is_refused(api, vhost, log):
    browser = Browser(api, "log", vhost)
    milliseconds = browser.items()[0]["enqueued_at"]
    for reply in (api.request("PUT", f"{log}/cursors/c", {"timestamp": milliseconds}),
                  api.request("GET", browser.page_route(timestamp=milliseconds))):
        status, _, reason = reply.refusal()
        assert status == 400 and "in seconds" in reason
    assert api.put(f"{log}/cursors/c", {"timestamp": 253402300799}) == 201
