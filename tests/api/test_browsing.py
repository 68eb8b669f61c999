"""Browsing a queue, deleting chosen messages, and redriving dead letters."""

import base64

import pytest

from conformance.extensions.tools import (
    DEDUPLICATING, GROUPED, HOUR_MS, QUORUM, after, backoff, contents, counts, dead_letter_to,
    deaths, header, labels_of, merged, publish_grouped, reject_next, send, unix_ms)
from support.api import path
from support.browsing import Browser, payloads
from support.client import Consumer, drain, get, message_count, publish, round_trip

pytestmark = pytest.mark.deliberate_difference("RabbitMQ has no such routes")

either_type = pytest.mark.parametrize("kind", [{}, QUORUM], ids=["classic", "quorum"])
NO_SUCH_ID = "0-0-0-0"


@pytest.fixture
def channel(join, vhost):
    return join(vhost)


@pytest.fixture
def declare(api, vhost, channel):
    """declare(name, arguments, ...) is the Browser of a new durable queue."""
    def declare_one(name, *tables):
        channel.queue_declare(name, durable=True, arguments=merged(*tables))
        return Browser(api, name, vhost)

    return declare_one


@pytest.fixture
def dead(declare):
    return declare("dead")


@pytest.fixture
def bury(channel, dead):
    """bury(queue, labels, **properties) makes dead letters of messages in an empty queue."""
    def reject_all(queue, labels, **properties):
        publish_grouped(channel, queue, labels, **properties)
        for _ in labels.split():
            reject_next(channel, queue)
        round_trip(channel)

    return reject_all


@pytest.fixture
def source(declare):
    """source(name, arguments, ...) is as `declare`, for a queue that dead-letters to `dead`."""
    return lambda name, *tables: declare(name, dead_letter_to("dead"), *tables)


def one_of_each(declare, channel, kind):
    """Queue `q`, with a message in each place that one can be in."""
    browser = declare("q", kind, GROUPED, backoff(HOUR_MS), dead_letter_to("dead"),
                      {"x-max-priority": 1})
    publish_grouped(channel, "q", "delayed", headers=after(HOUR_MS))
    publish_grouped(channel, "q", "failed following held")
    reject_next(channel, "q", requeue=True)
    assert labels_of(drain(channel, "q", auto_ack=False)) == "held"
    publish_grouped(channel, "q", "ready")
    publish_grouped(channel, "q", "urgent", priority=1)
    return browser


def moved(count, **skipped):
    return {"moved": count, "skipped": skipped, "next": None}


class TestBrowsing:
    @either_type
    def test_every_state_is_listed_in_order_and_nothing_changes(self, api, declare, channel, kind):
        browser = one_of_each(declare, channel, kind)
        items = browser.items()
        assert [(item["payload"], item["state"], item["delivery_count"]) for item in items] == [
            ("following", "ready", 0), ("urgent", "ready", 0), ("held", "unacknowledged", 0),
            ("ready", "ready", 0), ("failed", "retrying", 1), ("delayed", "delayed", 0)]
        assert browser.items(limit=1) == items
        for state in "ready", "unacknowledged", "delayed", "retrying":
            assert browser.items(state=state, limit=2) == [
                item for item in items if item["state"] == state]
        api.wait_for(browser.route, counts(ready=3, unacknowledged=1, delayed=1, retrying=1))
        assert [(message.body, message.method.redelivered) for message in drain(channel, "q")] == [
            (b"urgent", False), (b"ready", False)]

    def test_an_empty_queue_has_one_empty_page(self, api, dead):
        assert api.get(dead.page_route()) == {"items": [], "next": None}

    def test_an_item_is_as_a_get_gives_it_with_its_times(self, api, vhost, declare, channel):
        browser = declare("q", backoff(HOUR_MS))
        began = unix_ms()
        publish(channel, "q", b"failed")
        reject_next(channel, "q", requeue=True)
        publish(channel, "q", b"plain", headers={"a": [1]}, content_type="text/plain")
        publish(channel, "q", b"mortal", expiration=str(HOUR_MS))
        publish(channel, "q", b"delayed", headers={"x-deliver-at": began + HOUR_MS})
        plain, mortal, failed, delayed = browser.items()
        assert began <= plain["enqueued_at"] <= mortal["enqueued_at"] <= unix_ms()
        assert mortal["expires_at"] == mortal["enqueued_at"] + HOUR_MS
        assert began <= failed["ready_at"] - HOUR_MS <= unix_ms()
        assert delayed["ready_at"] == began + HOUR_MS
        assert "ready_at" not in mortal and "expires_at" not in delayed

        [got] = api.take(vhost, "q", count=1)
        assert set(plain) ^ set(got) == {"id", "state", "enqueued_at", "delivery_count",
                                         "redelivered", "message_count"}
        assert all(plain[key] == got[key] for key in set(plain) & set(got))

    def test_payloads_are_cut_and_encoded(self, dead, channel):
        publish(channel, "dead", b"x" * 50_001, b"\xff\xfe")
        assert [(item["payload"], item["payload_encoding"], item["payload_bytes"])
                for item in dead.items()] == [("x" * 50_000, "string", 50_001),
                                              ("//4=", "base64", 2)]
        assert [base64.b64decode(item["payload"])
                for item in dead.items(truncate=1, encoding="base64")] == [b"x", b"\xff"]

    def test_a_message_that_stays_is_listed_once_while_others_come_and_go(self, dead, channel):
        publish(channel, "dead", *(b"%d" % number for number in range(120)))
        pages = dead.pages()
        first = next(pages)
        assert len(first) == 50
        for _ in range(60):
            get(channel, "dead", auto_ack=True)
        get(channel, "dead")
        publish(channel, "dead", b"late")
        rest = payloads([item for page in pages for item in page]).removesuffix(" late")
        assert rest.split() == [str(number) for number in range(60, 120)]

    @pytest.mark.parametrize("wanted, found", [
        (["n=1"], "one text"), (["n=1", "ok=true"], "one"), (["ok=false"], "two"), (["n=3"], ""),
        (["sum=a=b c"], "two"), (["sum="], "text"), (["N=1"], "")], ids=str)
    def test_a_filter_compares_headers_as_text(self, dead, channel, wanted, found):
        publish(channel, "dead", b"one", headers={"n": 1, "ok": True})
        publish(channel, "dead", b"two", headers={"n": 2, "ok": False, "sum": "a=b c"})
        publish(channel, "dead", b"text", headers={"n": "1", "sum": ""})
        publish(channel, "dead", b"none")
        assert payloads(dead.items(filter=wanted, limit=1)) == found

    def test_a_dead_letter_says_why_it_died(self, source, bury, dead, channel):
        source("q")
        bury("q", "rejected")
        publish(channel, "q", b"expired", expiration="0")
        [item] = dead.items(filter="x-last-death-reason=expired")
        [death] = item["properties"]["headers"]["x-death"]
        assert (item["payload"], death["queue"], death["reason"]) == ("expired", "q", "expired")

    def test_an_id_lasts_through_a_requeue_but_not_into_a_wait(self, declare, channel):
        browser = declare("q", backoff(HOUR_MS, type="failed"))
        publish(channel, "q", b"job")
        ids = browser.ids("job")
        channel.basic_nack(get(channel, "q").method.delivery_tag)
        tag = get(channel, "q").method.delivery_tag
        assert browser.ids("job") == ids
        channel.basic_reject(tag)
        round_trip(channel)
        assert browser.delete(ids) == {"deleted": 0, "skipped": {"gone": 1}}

    @pytest.mark.parametrize("name, value", [
        ("limit", 0), ("limit", "many"), ("after", "next"), ("after", "0-0-0"), ("state", "dead"),
        ("filter", "no-value"), ("encoding", "hex"), ("truncate", -1), ("count", 1), ("stat", "x")])
    def test_a_bad_query_is_refused_by_name(self, api, dead, name, value):
        status, _, reason = api.request("GET", dead.page_route(**{name: value})).refusal()
        assert status == 400 and name in reason

    def test_a_token_with_any_numbers_does_no_harm(self, api, declare, channel):
        browser = one_of_each(declare, channel, {})
        lanes = {item["id"].partition("-")[0] for item in browser.items()} | {"0", "7fff", "ffff"}
        places = [f"{lane}-{chunk}-{index}" for lane in lanes
                  for chunk in ("0", "1", "f" * 16) for index in ("0", "f" * 8)]
        latest = "7" + "f" * 15
        for place in places:
            assert len(browser.items(after=f"{place}-{'f' * 16}-{latest}")) <= 6
        assert browser.delete([f"{place}-{latest}" for place in places]) == {
            "deleted": 0, "skipped": {"gone": len(places)}}


class TestDeleting:
    @either_type
    def test_any_but_a_held_message_goes_and_makes_no_dead_letter(self, api, declare, dead, channel,
                                                                  kind):
        browser = one_of_each(declare, channel, kind)
        ids = browser.ids("delayed failed following held urgent")
        assert browser.delete(ids + ids) == {"deleted": 4, "skipped": {"unacknowledged": 1}}
        assert browser.delete(ids) == {"deleted": 0, "skipped": {"gone": 4, "unacknowledged": 1}}
        assert api.wait_for(browser.route, counts(ready=1, unacknowledged=1))["message_bytes"] == 9
        assert (payloads(browser.items()), dead.items()) == ("held ready", [])

    @pytest.mark.parametrize("arguments", [{}, backoff(HOUR_MS)], ids=["requeued", "retrying"])
    def test_a_group_goes_on_without_its_deleted_messages(self, declare, channel, arguments):
        browser = declare("q", GROUPED, arguments)
        publish_grouped(channel, "q", "a1 a2 a3")
        [first] = drain(channel, "q", auto_ack=False)
        channel.basic_reject(first.method.delivery_tag)
        round_trip(channel)
        assert browser.delete(browser.ids("a1 a2"))["deleted"] == 2
        assert contents(channel, "q") == [b"a3"]

    def test_deleting_a_stuck_message_wakes_the_consumers(self, declare, channel):
        browser = declare("q", GROUPED, backoff(HOUR_MS))
        publish_grouped(channel, "q", "a1 a2")
        reject_next(channel, "q", requeue=True)
        consumer = Consumer(channel, "q")
        assert consumer.received() == []
        browser.delete(browser.ids("a1"))
        assert labels_of(consumer.wait_for(1)) == "a2"

    def test_an_id_names_nothing_in_a_later_queue_of_that_name(self, declare, channel):
        browser = declare("q")
        publish(channel, "q", b"old")
        ids = browser.ids("old")
        channel.queue_delete("q")
        declare("q")
        publish(channel, "q", b"new")
        assert browser.delete(ids) == {"deleted": 0, "skipped": {"gone": 1}}

    def test_a_deleted_message_keeps_its_deduplication_key(self, declare, channel):
        browser = declare("q", DEDUPLICATING)
        publish(channel, "q", b"job", message_id="1")
        browser.delete(browser.ids("job"))
        publish(channel, "q", b"job", message_id="1")
        assert browser.items() == []


class TestRedriving:
    @either_type
    def test_each_goes_to_the_tail_of_its_own_queue(self, source, bury, dead, channel, kind):
        for name in "ab":
            source(name, kind)
        for label in "a1", "b1", "a2":
            bury(label[0], label)
        publish(channel, "a", b"waiting")
        assert dead.redrive() == moved(3)
        assert [contents(channel, name) for name in ("a", "b", "dead")] == [
            [b"waiting", b"a1", b"a2"], [b"b1"], []]
        assert dead.redrive() == moved(0)

    @either_type
    def test_it_starts_afresh_with_its_route_and_reaches_no_other_queue(self, source, dead, channel,
                                                                        kind):
        for name in "q", "bystander":
            source(name, kind, {"x-delivery-limit": 1})
            channel.queue_bind(name, "amq.topic", "a.*")
        send(channel, "amq.topic", "a.b", expiration=str(HOUR_MS), headers={"kept": 1},
             correlation_id="kept")
        for _ in range(2):
            assert [header(reject_next(channel, "q", requeue=True), "x-delivery-count")
                    for _ in range(2)] == [None, 1]
            round_trip(channel)
            [letter] = dead.items()
            assert [death["count"] for death in letter["properties"]["headers"]["x-death"]] == [1]
            assert dead.redrive() == moved(1)
        method, properties, _ = get(channel, "q")
        assert (method.exchange, method.routing_key, method.redelivered) == (
            "amq.topic", "a.b", False)
        assert (properties.correlation_id, properties.expiration) == ("kept", None)
        assert properties.headers == {"kept": 1, **{
            f"x-{which}-death-{key}": value for which in ("first", "last") for key, value in (
                ("queue", "q"), ("reason", "delivery_limit"), ("exchange", "amq.topic"))}}
        assert message_count(channel, "bystander") == 1

    def test_it_returns_to_where_it_last_died(self, declare, source, dead, channel):
        declare("first", dead_letter_to("second"), {"x-max-length": 0})
        source("second")
        publish(channel, "first", b"job")
        assert deaths(reject_next(channel, "second")) == [("first", "maxlen", 1)]
        round_trip(channel)
        assert dead.redrive() == moved(1)
        assert contents(channel, "second") == [b"job"]

    def test_it_is_neither_delayed_nor_deduplicated_nor_remembered(self, api, declare, dead,
                                                                   channel):
        target = declare("q", DEDUPLICATING)
        publish(channel, "q", b"known", message_id="1")
        for key in "12":
            publish(channel, "dead", b"moved", message_id=key, headers=after(HOUR_MS))
        assert dead.redrive(target="q") == moved(2)
        publish(channel, "q", b"new", message_id="2")
        api.wait_for(target.route, counts(ready=4))

    def test_it_joins_its_group_and_keeps_its_priority(self, source, bury, dead, channel):
        source("q", GROUPED, {"x-max-priority": 5})
        bury("q", "a1 b1 b2", priority=5)
        publish_grouped(channel, "q", "a2")
        assert dead.redrive() == moved(3)
        assert labels_of(drain(channel, "q", auto_ack=False)) == "b1 a2"

    def test_it_reaches_a_waiting_consumer_even_with_a_ttl_of_0(self, source, dead, channel):
        source("q", {"x-message-ttl": 0})
        publish(channel, "q", b"1", b"2")
        consumer = Consumer(channel, "q")
        assert dead.redrive() == moved(2)
        assert labels_of(consumer.wait_for(2)) == "1 2"

    def test_one_that_dies_again_at_once_is_moved_once(self, api, source, dead, channel):
        source("q", {"x-message-ttl": 0})
        publish(channel, "q", b"1", b"2", b"3")
        assert dead.redrive() == moved(3)
        api.wait_for(dead.route, counts(ready=3))

    def test_a_filter_ids_and_a_limit_choose(self, source, bury, dead, channel):
        source("q")
        bury("q", "a1 b1 a2 b2 a3 b3 c1", headers={"n": 1, "ok": True})
        wanted = {"x-group-id": "a", "n": 1, "ok": True}
        first = dead.redrive(filter=wanted, limit=2)
        assert (first["moved"], contents(channel, "q")) == (2, [b"a1", b"a2"])
        assert dead.redrive(filter=wanted, after=first["next"]) == moved(1)
        assert dead.redrive(ids=dead.ids("b3 c1 b1") + [NO_SUCH_ID],
                            filter={"x-group-id": "b"}) == moved(2, gone=1)
        assert dead.redrive(ids=[]) == moved(0)
        assert (contents(channel, "q"), payloads(dead.items())) == ([b"a3", b"b1", b"b3"], "b2 c1")

    def test_going_on_passes_over_what_was_skipped(self, source, bury, dead, channel):
        source("q")
        publish(channel, "dead", b"stray")
        bury("q", "a1 a2")
        first = dead.redrive(limit=1)
        assert (first["moved"], first["skipped"]) == (1, {"no_origin": 1})
        assert dead.redrive(after=first["next"]) == moved(1)

    @either_type
    def test_a_target_takes_messages_in_any_state_in_the_order_of_a_listing(self, declare, channel,
                                                                            kind):
        browser, target = one_of_each(declare, channel, kind), declare("target")
        assert browser.redrive(target="target") == moved(5, unacknowledged=1)
        assert payloads(target.items(state="ready")) == "following urgent ready failed delayed"
        assert payloads(browser.items()) == "held"

    def test_chosen_ones_go_in_the_order_of_a_listing_too(self, declare, channel):
        browser, target = one_of_each(declare, channel, {}), declare("target")
        ids = browser.ids("delayed failed following ready urgent")
        assert browser.redrive(target="target", ids=ids) == moved(5)
        assert payloads(target.items()) == "following urgent ready failed delayed"

    @pytest.mark.parametrize("overflow", ["drop-head", "reject-publish", "reject-publish-dlx"])
    def test_what_cannot_move_stays_and_is_counted(self, source, bury, dead, channel, overflow):
        source("deleted")
        source("small", {"x-max-length-bytes": 9, "x-overflow": overflow})
        for queue, label in ("small", "held"), ("deleted", "orphan"), ("small", "first"), (
                "small", "second"), ("small", "tiny"):
            bury(queue, label)
        publish(channel, "dead", b"stray")
        publish(channel, "dead", b"own", headers={"x-death": [{"queue": "dead"}]})
        publish(channel, "dead", b"odd", headers={"x-death": "text"})
        channel.queue_delete("deleted")
        get(channel, "dead")
        assert dead.redrive() == moved(2, unacknowledged=1, no_origin=3, no_target=1, target_full=1)
        assert payloads(dead.items()) == "held orphan second stray own odd"
        assert contents(channel, "small") == [b"first", b"tiny"]

    @pytest.mark.parametrize("target, status", [("dead", 400), ("absent", 404)])
    def test_a_target_must_be_another_queue(self, api, dead, target, status):
        assert api.request("POST", f"{dead.route}/redrive", {"target": target}).status == status


@pytest.mark.parametrize("action, body, name", [
    ("messages/delete", {}, "ids"), ("messages/delete", {"ids": ["first"]}, "ids"),
    ("messages/delete", {"ids": [1]}, "ids"),
    ("messages/delete", {"ids": [], "filter": {}}, "filter"),
    ("redrive", {"fliter": {"a": 1}}, "fliter"), ("redrive", {"filter": "a=1"}, "filter"),
    ("redrive", {"filter": {"a": None}}, "filter"), ("redrive", {"filter": {"a": [1]}}, "filter"),
    ("redrive", {"ids": None}, "ids"), ("redrive", {"filter": None}, "filter"),
    ("redrive", {"limit": 0}, "limit"), ("redrive", {"target": 1}, "target"),
    ("redrive", {"after": "next"}, "after"),
    ("redrive", {"ids": [NO_SUCH_ID], "after": NO_SUCH_ID}, "after")], ids=str)
def test_a_bad_body_is_refused_by_name_and_changes_nothing(api, source, bury, dead, action, body,
                                                           name):
    source("q")
    bury("q", "a1")
    status, _, reason = api.request("POST", f"{dead.route}/{action}", body).refusal()
    assert status == 400 and name in reason
    assert payloads(dead.items()) == "a1"


def statuses(api, route):
    """Of browsing, deleting and redriving."""
    return [api.request("GET", f"{route}/messages").status,
            api.request("POST", f"{route}/messages/delete", {"ids": [NO_SUCH_ID]}).status,
            api.request("POST", f"{route}/redrive", {}).status]


def test_the_queue_must_exist_and_not_be_exclusive(api, vhost, channel):
    channel.queue_declare("own", exclusive=True)
    assert statuses(api, path("queues", vhost, "own")) == [400] * 3
    assert statuses(api, path("queues", vhost, "absent")) == [404] * 3
    assert statuses(api, path("queues", "absent", "own")) == [404] * 3


@pytest.mark.parametrize("read, write, expected", [
    ("^dead$", r"^amq\.default$", [200, 200, 200]), ("^dead$", "^(dead|q)$", [200, 200, 401]),
    ("^q$", ".*", [401, 401, 401])])
def test_the_rights_are_those_of_a_get_and_a_publish(api, vhost, make_user, source, bury, dead,
                                                     read, write, expected):
    source("q")
    bury("q", "a1")
    login = make_user("management")
    assert statuses(api.as_user(login), dead.route) == [401] * 3
    api.put(path("permissions", vhost, login[0]), {"configure": "", "read": read, "write": write})
    assert statuses(api.as_user(login), dead.route) == expected
    if expected == [200, 200, 401]:
        refusal = api.as_user(login).request("POST", f"{dead.route}/redrive", {}).refusal()
        assert "write access to exchange 'amq.default'" in refusal[2]
    assert len(dead.items()) == (expected[2] != 200)
