"""Users, virtual hosts and policies across kill -9, and with backlogs on disk."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from pika import spec

from support.api import Api, path
from support.backlog import MIB, Backlog
from support.client import bodies, drain, publish, queue_exists
from support.replies import expect_channel_close
from support.sockets import http_head
from support.waiting import wait_until

APP = ("app", "app-password")


@pytest.fixture
def open_in(dial):
    """open_in(broker, vhost) is a RawClient with channel 1 open."""
    def open_one(broker, vhost):
        client = dial(broker.url)
        client.tune()
        client.call(spec.Connection.Open(vhost), 0)
        client.call(spec.Channel.Open())
        return client

    return open_one


def test_all_that_was_set_survives_and_still_acts(broker, tenant_of, crash):
    shop = tenant_of(broker, "shop")
    shop.api.put("vhosts/shop", {"description": "sells", "default_queue_type": "quorum"})
    shop.api.put("users/app", {"password": APP[1], "tags": "impersonator"})
    shop.grant("app", configure="^jobs")
    shop.api.put("topic-permissions/shop/app", {"exchange": "amq.topic", "write": "^a", "read": ""})
    shop.api.put("user-limits/app/max-queues", {"value": 1})
    shop.api.put("vhost-limits/shop/max-connections", {"value": 2})
    shop.api.put("global-parameters/colour", {"value": ["brown"]})
    shop.set_policy({"max-length": 3})
    shop.set_policy({"max-length": 2}, kind="operator-policies")
    channel = shop.channel(APP)
    channel.queue_declare("jobs", durable=True)
    publish(channel, "jobs", b"1", b"2")
    before = shop.api.get("definitions")

    broker.restart(crash)
    shop = tenant_of(broker, "shop")
    assert shop.api.get("definitions") == before
    first, second = shop.channel(APP), shop.channel(APP)
    assert "connection limit (2)" in shop.refusal(APP)
    publish(first, "jobs", b"3", user_id="someone")
    assert bodies(drain(first, "jobs")) == [b"2", b"3"]
    with expect_channel_close(first, 403, "write access to topic 'b'..."):
        first.basic_publish("amq.topic", "b", b"")
    with expect_channel_close(second, 406, "cannot declare queue 'jobs-2': queue limit..."):
        second.queue_declare("jobs-2")


def test_all_that_was_deleted_stays_deleted(broker, tenant_of):
    root = tenant_of(broker)
    root.api.put("users/app", {"password": APP[1], "tags": "administrator"})
    root.set_policy({"max-length": 1})
    root.clear_policy()
    root.api.delete("vhosts/%2F")
    root.api.delete("users/guest")
    broker.restart(crash=True)
    api = Api(broker.http_url, APP)
    assert [user["name"] for user in api.get("users")] == ["app"]
    assert [api.get(kind) for kind in ("vhosts", "permissions", "policies")] == [[], [], []]


@pytest.mark.parametrize("waits", [True, False], ids=["finished", "cut short"])
def test_a_deleted_virtual_hosts_name_comes_back_empty(broker, tenant_of, open_in, waits):
    api = Api(broker.http_url)
    api.post("definitions", {"vhosts": [{"name": "shop"}], "queues": many_queues(2000)})
    tenant_of(broker, "shop").grant("guest")
    backlog, kept = Backlog("jobs", 500), Backlog("jobs", 10)
    backlog.fill(open_in(broker, "shop"))
    kept.fill(open_in(broker, "/"))
    with ThreadPoolExecutor() as pool:
        deletion = pool.submit(api.delete, "vhosts/shop")
        wait_until(lambda: not api.exists("permissions/shop/guest"), "the deletion to begin")
        if waits:
            deletion.result()
        broker.restart(crash=True)

    shop = tenant_of(broker, "shop")
    assert not shop.api.exists("vhosts/shop")
    shop.api.put("vhosts/shop")
    assert not queue_exists(shop.connect(), "jobs")
    shop.channel().queue_declare("jobs", durable=True)
    broker.restart(crash=True)
    assert [(queue["name"], queue["messages"]) for queue in broker.api("queues/shop")] == [
        ("jobs", 0)]
    kept.expect_exactly(open_in(broker, "/"), range(10))


def many_queues(count, vhost="shop"):
    return [{"vhost": vhost, "name": f"q{number}"} for number in range(count)]


@pytest.mark.parametrize("moment", ["sent", "begun"])
def test_an_import_that_is_cut_short_is_whole_or_absent(broker, dial, moment):
    count = 5000
    queues = many_queues(count) + many_queues(count, "/")
    file = json.dumps({
        "vhosts": [{"name": "shop"}], "users": [{"name": "app", "password": "x", "tags": ""}],
        "queues": queues,
        "bindings": [{"vhost": queue["vhost"], "source": "amq.fanout", "destination_type": "queue",
                      "destination": queue["name"]} for queue in queues]}).encode()
    api = Api(broker.http_url)
    dial(broker.http_url).send_bytes(
        http_head("POST", "definitions", f"Content-Length: {len(file)}"), file)
    if moment == "begun":
        wait_until(lambda: api.exists("users/app"), "the import to begin")
    broker.restart(crash=True)
    after = broker.api("definitions")
    sizes = [len(after[section]) for section in ("vhosts", "users", "queues", "bindings")]
    whole, absent = [2, 2, 2 * count, 2 * count], [1, 1, 0, 0]
    assert sizes in ([whole] if moment == "begun" else [whole, absent])


@pytest.mark.parametrize("definition, kept", [({"max-length": 100}, 100), ({"message-ttl": 1}, 0)],
                         ids=["max-length", "message-ttl"])
def test_a_policy_reaches_a_backlog_on_disk(start_broker, tenant_of, open_raw, definition, kept):
    broker = start_broker("--memory-limit", "64MiB")
    count = 3000
    backlog = Backlog("jobs", count, 4096)
    backlog.fill(open_raw(broker))
    broker.restart()
    root = tenant_of(broker)
    root.channel().queue_declare("dead", durable=True)
    root.set_policy({**definition, "dead-letter-exchange": "", "dead-letter-routing-key": "dead"},
                    pattern="^jobs$")
    client = open_raw(broker)
    wait_until(lambda: client.message_count("dead") > 0, "the move to begin")
    broker.restart(crash=True)
    client = open_raw(broker)
    wait_until(lambda: client.message_count("jobs") == kept, "the move to end")
    wait_until(lambda: client.message_count("dead") >= count - kept, "the dead letters")
    assert client.message_count("dead") == count - kept
    backlog.expect_exactly(client, range(count - kept, count))


def test_virtual_hosts_share_the_memory_limit(start_broker, open_in):
    broker = start_broker("--memory-limit", "128MiB")
    api, names = Api(broker.http_url), ["a", "b", "c", "d"]
    # Each would fit in the message budget of 8 MiB, if it had that to itself.
    backlog = Backlog("jobs", 1400, 4096, is_persistent=lambda _: False)
    for name in names:
        api.put(path("vhosts", name))
        backlog.fill(open_in(broker, name))
    wait_until(lambda: sum(queue["memory"] for queue in api.get("queues")) <= 8 * MIB,
               "the queues to fit in one budget")
    for name in names:
        backlog.expect_exactly(open_in(broker, name), range(backlog.count))
