"""The keys and values of each kind of object, which is what monitoring tools read."""

import re
import time

import pika
import pytest

from support.api import names_in, part_of, path
from support.client import Consumer, get, process_events_until, publish, round_trip
from support.waiting import wait_until


def assert_counters(record, names):
    """Go's clients refuse a counter that is not an integer."""
    for name in names.split():
        assert type(record[name]) is int, name
        assert type(record[f"{name}_details"]["rate"]) in (int, float), name


@pytest.fixture
def busy(vhost, join):
    """Leaves `jobs` with a consumer, three messages ready and two unacknowledged."""
    channel = join(vhost, client_properties={"connection_name": "worker"}, heartbeat=600)
    channel.queue_declare("jobs", durable=True)
    channel.queue_bind("jobs", "amq.direct")
    assert channel.basic_get("jobs")[0] is None
    for _ in range(7):
        channel.basic_publish("amq.direct", "jobs", b"four",
                              pika.BasicProperties(delivery_mode=2, timestamp=1700000000))
    channel.basic_publish("amq.direct", "nowhere", b"")
    with pytest.raises(pika.exceptions.UnroutableError):
        channel.basic_publish("amq.direct", "nowhere", b"", mandatory=True)
    get(channel, "jobs", auto_ack=True)
    channel.basic_nack(get(channel, "jobs").method.delivery_tag)
    channel.basic_qos(prefetch_count=2)
    consumer = Consumer(channel, "jobs", consumer_tag="tag", exclusive=True, arguments={"x-a": 1})
    channel.basic_ack(consumer.wait_for(2)[0].method.delivery_tag)
    consumer.wait_for(3)
    return channel


COUNTS = {"messages": 5, "messages_ready": 3, "messages_unacknowledged": 2}
DELIVERIES = {"deliver": 3, "deliver_no_ack": 0, "get": 1, "get_no_ack": 1, "get_empty": 1,
              "deliver_get": 5, "redeliver": 1, "ack": 1}
PUBLISHES = {"publish": 9, "confirm": 9, "return_unroutable": 1, "drop_unroutable": 1}


def test_a_queue(api, vhost, busy):
    queue = api.wait_for(path("queues", vhost, "jobs"), {
        "name": "jobs", "vhost": vhost, "state": "running", **COUNTS, "messages_persistent": 5,
        "message_bytes": 20, "message_bytes_ready": 12, "message_bytes_unacknowledged": 8,
        "message_bytes_persistent": 20, "consumers": 1, "exclusive_consumer_tag": "tag",
        "single_active_consumer_tag": None, "head_message_timestamp": 1700000000, "policy": None,
        "operator_policy": None, "effective_policy_definition": {},
        "consumer_details": [{"consumer_tag": "tag"}],
        "message_stats": {"publish": 7, **DELIVERIES}})
    assert_counters(queue, " ".join(COUNTS))
    assert_counters(queue["message_stats"], "publish " + " ".join(DELIVERIES))
    assert queue["node"] == api.get("overview")["node"]
    assert 0 <= queue["consumer_utilisation"] <= 1 and 0 <= queue["consumer_capacity"] <= 1
    assert queue["memory"] > 0
    assert queue["message_bytes_ram"] <= 4 * queue["messages_ram"] <= 20


@pytest.mark.deliberate_difference("RabbitMQ's queues hold no delayed messages")
def test_the_rate_of_messages_counts_delayed_ones(api, vhost):
    api.put(path("queues", vhost, "q"))

    def grows():
        api.publish(vhost, "q", "", headers={"x-deliver-after": 3_600_000})
        return api.get(path("queues", vhost, "q"))["messages_details"]["rate"] > 0

    wait_until(grows, "the rate to rise")


def test_an_idle_queue_says_since_when(api, vhost):
    api.put(path("queues", vhost, "q"))
    since = wait_until(lambda: api.get(path("queues", vhost, "q")).get("idle_since"))
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}\+00:00", since)


def test_a_quorum_queue_with_a_single_active_consumer(api, vhost, join):
    channel = join(vhost)
    channel.queue_declare("q", durable=True, arguments={"x-queue-type": "quorum",
                                                        "x-single-active-consumer": True})
    for tag in ("first", "second"):
        Consumer(channel, "q", consumer_tag=tag)
    node = api.get("overview")["node"]
    queue = api.wait_for(path("queues", vhost, "q"), {
        "leader": node, "members": [node], "online": [node], "delivery_limit": 20, "consumers": 2,
        "single_active_consumer_tag": "first"})
    assert {one["consumer_tag"]: (one["active"], one["activity_status"])
            for one in queue["consumer_details"]} == {"first": (True, "single_active"),
                                                      "second": (False, "waiting")}


def test_an_exchange_and_a_virtual_host(api, vhost, busy):
    exchange = api.wait_for(path("exchanges", vhost, "amq.direct"),
                            {"message_stats": {"publish_in": 9, "publish_out": 7}})
    assert_counters(exchange["message_stats"], "publish_in publish_out")
    host = api.wait_for(path("vhosts", vhost), {
        **COUNTS, "message_stats": {**PUBLISHES, **DELIVERIES},
        "cluster_state": {api.get("overview")["node"]: "running"}})
    assert_counters(host["message_stats"], " ".join([*PUBLISHES, *DELIVERIES]))
    wait_until(lambda: api.get(path("vhosts", vhost)).get("recv_oct"), "bytes to be counted")
    assert_counters(api.get(path("vhosts", vhost)), "recv_oct send_oct")


def test_a_connection_its_channel_and_its_consumer(api, vhost, busy):
    common = {"vhost": vhost, "user": api.login[0], "node": api.get("overview")["node"],
              "state": "running"}
    [connection] = api.wait_for(path("vhosts", vhost, "connections"), [{
        **common, "type": "network", "protocol": "AMQP 0-9-1", "auth_mechanism": "PLAIN",
        "ssl": False, "channels": 1, "channel_max": 2047, "frame_max": 131072, "timeout": 600,
        "client_properties": {"connection_name": "worker"}, "user_provided_name": "worker"}])
    name = connection["name"]
    assert name == "{peer_host}:{peer_port} -> {host}:{port}".format(**connection)
    assert abs(connection["connected_at"] / 1000 - time.time()) < 600
    wait_until(lambda: api.get(path("connections", name)).get("recv_oct"), "bytes to be counted")
    assert_counters(api.get(path("connections", name)), "recv_oct send_oct")
    assert name in names_in(api.get("connections"))

    peer = {key: connection[key] for key in ("peer_host", "peer_port")}
    channel = {**common, "name": f"{name} (1)", "number": 1, "confirm": True,
               "connection_details": {"name": name, **peer}, "transactional": False,
               "prefetch_count": 2, "consumer_count": 1, "messages_unacknowledged": 2,
               "messages_unconfirmed": 0, "messages_uncommitted": 0, "acks_uncommitted": 0,
               "message_stats": {**PUBLISHES, **DELIVERIES}}
    api.wait_for(path("vhosts", vhost, "channels"), [channel])
    api.wait_for(path("connections", name, "channels"), [channel])
    consumer = {"consumer_tag": "tag", "queue": {"name": "jobs", "vhost": vhost},
                "channel_details": {"name": f"{name} (1)", "number": 1, "connection_name": name,
                                    "user": common["user"], "node": common["node"], **peer},
                "ack_required": True, "exclusive": True, "prefetch_count": 2, "active": True,
                "activity_status": "up", "consumer_timeout": 1800000, "arguments": {"x-a": 1}}
    api.wait_for(path("consumers", vhost), [consumer])
    api.wait_for(path("channels", channel["name"]), {**channel, "consumer_details": [consumer]})


def test_a_channel_in_a_transaction(api, vhost, join):
    first = join(vhost)
    first.queue_declare("q")
    publish(first, "q", b"")
    channel = first.connection.channel()
    channel.tx_select()
    channel.basic_ack(get(channel, "q").method.delivery_tag)
    publish(channel, "q", b"", b"")
    round_trip(channel)
    api.wait_for(path("vhosts", vhost, "channels") + "?sort=number", [
        {"transactional": False},
        {"transactional": True, "messages_uncommitted": 2, "acks_uncommitted": 1}])


def test_a_closed_connection_is_told_the_reason(api, vhost, join):
    channel = join(vhost)
    [connection] = api.wait_for(path("vhosts", vhost, "connections"), [{"vhost": vhost}])
    route = path("connections", connection["name"])
    assert api.request("DELETE", route, headers={"X-Reason": "bye"}).status == 204
    with pytest.raises(pika.exceptions.ConnectionClosedByBroker) as closed:
        process_events_until(channel.connection, lambda: False, "the close")
    assert closed.value.args == (320, "CONNECTION_FORCED - bye")
    wait_until(lambda: not api.exists(route), "the connection to go")


def test_the_overview(api, busy):
    overview = wait_until(lambda: "ack" in (found := api.get("overview"))["message_stats"]
                          and "messages" in found["queue_totals"] and found)
    assert re.fullmatch(r"4\.\d+\.\d+", overview["rabbitmq_version"])
    assert overview["rabbitmq_version"] == overview["management_version"] == api.get("version")
    assert overview["cluster_name"] == api.get("cluster-name")["name"]
    assert overview["product_name"] and overview["product_version"]
    assert (overview["rates_mode"], overview["default_queue_type"]) == ("basic", "classic")
    assert {"direct", "fanout", "headers", "topic"} <= set(names_in(overview["exchange_types"]))
    listeners = {listener["protocol"]: listener for listener in overview["listeners"]}
    assert {"node", "ip_address", "port", "tls"} <= set(listeners["amqp"])
    assert str(listeners["http"]["port"]) in [context["port"] for context in overview["contexts"]]
    for total in ("connections", "channels", "exchanges", "queues", "consumers"):
        assert type(overview["object_totals"][total]) is int
    assert_counters(overview["queue_totals"], " ".join(COUNTS))
    assert_counters(overview["message_stats"], " ".join([*PUBLISHES, *DELIVERIES]))
    assert_counters(overview["churn_rates"], "connection_created connection_closed channel_created "
                    "channel_closed queue_declared queue_created queue_deleted")


def test_the_node(api):
    [node] = api.get("nodes")
    expected = {"name": api.get("overview")["node"], "type": "disc", "running": True,
                "partitions": [], "mem_alarm": False, "disk_free_alarm": False, "sockets_used": 0,
                "sockets_total": 0, "being_drained": False}
    assert part_of(node, expected) == expected
    assert_counters(node, "mem_used disk_free fd_used sockets_used proc_used")
    for key in ("uptime", "processors", "run_queue", "mem_limit", "disk_free_limit", "proc_total"):
        assert type(node[key]) is int, key
    assert node["os_pid"].isdigit() and isinstance(node["enabled_plugins"], list)
    assert 0 < node["fd_used"] < node["fd_total"]
    memory = api.get(path("nodes", node["name"], "memory"))["memory"]
    assert set(memory["total"]) == {"rss", "allocated", "erlang"}
    assert memory["total"]["rss"] > memory["queue_procs"] + memory["binary"]


@pytest.mark.parametrize("route", ["feature-flags", "deprecated-features/used", "extensions"])
def test_lists_that_tools_probe_are_arrays(api, route):
    assert isinstance(api.get(route), list)


def test_what_keda_asks_for(api, vhost, busy):
    query = "?page=1&use_regex=true&pagination=false&name=%5Ejo.%2A&page_size=100"
    page = api.wait_for(path("queues", vhost) + query, {"page_count": 1, "items": [
        {"name": "jobs", **COUNTS, "message_stats": {"publish": 7, "deliver_get": 5}}]})
    assert_counters(page["items"][0]["message_stats"], "publish deliver_get")


@pytest.mark.deliberate_difference("RabbitMQ's statistics are sampled")
def test_counts_are_exact_at_once(api, vhost, join):
    channel = join(vhost)
    channel.queue_declare("q")
    for count in range(20):
        queue = api.get(path("queues", vhost, "q"))
        assert (queue["messages"], queue["message_stats"]["publish"]) == (count, count)
        assert (queue["oldest_message_age_seconds"] is None) == (count == 0)
        publish(channel, "q", b"")


@pytest.mark.deliberate_difference("RabbitMQ's rates depend on its sampling")
def test_a_rate_is_the_mean_of_five_seconds_and_falls_to_zero(api, vhost, join):
    channel = join(vhost).connection.channel()
    channel.queue_declare("q")
    # A transaction puts them all into the same second.
    channel.tx_select()
    publish(channel, "q", *[b""] * 40)
    channel.tx_commit()
    for rate in (8, 0):
        api.wait_for(path("queues", vhost, "q"),
                     {"message_stats": {"publish": 40, "publish_details": {"rate": rate}}})


@pytest.mark.deliberate_difference("RabbitMQ measures consumers by time")
def test_consumer_capacity_is_one_only_while_consumers_keep_up(api, vhost, join):
    def capacity():
        return api.get(path("queues", vhost, "q"))["consumer_capacity"]

    channel = join(vhost)
    channel.queue_declare("q")
    assert capacity() == 0
    channel.basic_qos(prefetch_count=1)
    Consumer(channel, "q")
    assert capacity() == 1
    publish(channel, "q", *[b""] * 4)
    assert capacity() <= 0.25
    wait_until(lambda: capacity() == 0.25, "one delivery to be set against three that wait")
