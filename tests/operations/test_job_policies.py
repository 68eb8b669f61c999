"""The features of job queues as policy keys, and what operators see of them."""

import pytest
from pika import spec

from conformance.extensions.tools import (
    DEDUPLICATING, GROUPED, HOUR_MS, QUORUM, after, backoff, contents, counts, extend, labels_of,
    publish_grouped, reject_next, taking_at_least)
from support import wire
from support.api import Api, part_of
from support.browsing import Browser
from support.client import Consumer, drain, get, message_count, publish, wait_for_count
from support.waiting import wait_until

pytestmark = pytest.mark.deliberate_difference("RabbitMQ 4.2 has none of these features")


@pytest.fixture
def expect(tenant):
    """expect(ready=, ...) waits for the counts of queue `q`."""
    return lambda **expected: tenant.api.wait_for(tenant.route("queues", "q"), counts(**expected))


def test_backoff_comes_and_goes_with_its_policy(tenant, channel, expect):
    channel.queue_declare("q")
    publish(channel, "q", b"waits", b"does not")
    tag = get(channel, "q").method.delivery_tag
    tenant.set_policy({"delayed-retry-min": HOUR_MS, "delayed-retry-type": "failed",
                       "delayed-retry-factor": 1.5, "delayed-retry-jitter": 0.25})
    channel.basic_reject(tag)
    expect(ready=1, retrying=1)
    tenant.clear_policy()
    reject_next(channel, "q", requeue=True)
    expect(ready=1, retrying=1)


def test_a_policy_completes_the_arguments_and_does_not_override_them(tenant, channel):
    channel.queue_declare("q", arguments=backoff(HOUR_MS))
    tenant.set_policy({"delayed-retry-min": 1, "delayed-retry-max": 100})
    publish(channel, "q", b"")
    with taking_at_least(100):
        reject_next(channel, "q", requeue=True)
        wait_for_count(channel, "q", 1)


def test_keys_without_a_minimum_are_skipped_and_the_rest_applies(tenant, channel, expect):
    channel.queue_declare("q")
    tenant.set_policy({"delayed-retry-type": "all", "delayed-retry-max": HOUR_MS, "max-length": 1})
    publish(channel, "q", b"dropped", b"kept")
    reject_next(channel, "q", requeue=True)
    expect(ready=1)


@pytest.mark.parametrize("argument, key", [(HOUR_MS, 50), (50, HOUR_MS)])
def test_the_lower_visibility_timeout_holds(tenant, channel, argument, key):
    channel.queue_declare("q", arguments={"x-visibility-timeout": argument})
    tenant.set_policy({"visibility-timeout": key})
    publish(channel, "q", b"")
    with taking_at_least(50):
        get(channel, "q")
        wait_for_count(channel, "q", 1)


def test_a_new_visibility_timeout_spares_earlier_deliveries(tenant, channel, expect):
    channel.queue_declare("q")
    publish(channel, "q", b"earlier", b"later")
    get(channel, "q")
    tenant.set_policy({"visibility-timeout": 20})
    get(channel, "q")
    expect(ready=1, unacknowledged=1)
    assert get(channel, "q").body == b"later"


either_type = pytest.mark.parametrize("arguments", [{}, QUORUM], ids=["classic", "quorum"])


@either_type
def test_deduplication_comes_and_goes_with_its_policy(tenant, channel, arguments):
    channel.queue_declare("q", durable=True, arguments=arguments)
    publish(channel, "q", b"before", message_id="1")
    tenant.set_policy({"message-deduplication": True})
    publish(channel, "q", b"during", b"duplicate", message_id="1")
    tenant.clear_policy()
    publish(channel, "q", b"after", message_id="1")
    assert contents(channel, "q") == [b"before", b"during", b"after"]


def test_a_new_cache_ttl_reaches_the_keys_that_are_kept(tenant, channel):
    def count_after_publishing():
        publish(channel, "q", b"", message_id="1")
        return message_count(channel, "q")

    channel.queue_declare("q", arguments=DEDUPLICATING)
    assert count_after_publishing() == 1
    tenant.set_policy({"cache-ttl": 1})
    wait_until(lambda: count_after_publishing() == 2, "the key to run out")
    tenant.set_policy({"cache-ttl": HOUR_MS})
    assert count_after_publishing() == 2


def test_a_cache_ttl_alone_is_skipped_and_the_rest_applies(tenant, channel):
    channel.queue_declare("q")
    tenant.set_policy({"cache-ttl": HOUR_MS, "max-length": 1})
    publish(channel, "q", b"dropped", b"kept", message_id="1")
    assert contents(channel, "q") == [b"kept"]


def test_an_argument_can_turn_off_what_a_policy_turns_on(tenant, channel):
    channel.queue_declare("q", arguments=dict.fromkeys([*DEDUPLICATING, *GROUPED], False))
    tenant.set_policy({"message-deduplication": True, "message-groups": True})
    publish_grouped(channel, "q", "a1 a2", message_id="1")
    assert labels_of(drain(channel, "q", auto_ack=False)) == "a1 a2"


def test_a_commit_is_checked_by_the_policy_of_its_time(tenant, channel):
    channel.queue_declare("q")
    worker = channel.connection.channel()
    worker.tx_select()
    publish(worker, "q", b"first", b"again", message_id="1")
    assert message_count(worker, "q") == 0
    tenant.set_policy({"message-deduplication": True})
    worker.tx_commit()
    assert contents(channel, "q") == [b"first"]


@either_type
def test_groups_come_and_go_with_their_policy(tenant, channel, arguments):
    channel.queue_declare("q", durable=True, arguments=arguments)
    publish_grouped(channel, "q", "a1 a2 a3 a4 b1")
    get(channel, "q")
    tenant.set_policy({"message-groups": True})
    consumer = Consumer(channel, "q")
    assert labels_of(consumer.received()) == "a2 b1"
    tenant.clear_policy()
    publish_grouped(channel, "q", "b2 b3")
    assert labels_of(consumer.received()) == "a2 b1 b2 b3"
    # What had been moved behind its group still goes out one at a time.
    for count in 5, 6:
        channel.basic_ack(0, multiple=True)
        consumer.wait_for(count)
    assert labels_of(consumer.received()) == "a2 b1 b2 b3 a3 a4"


def test_new_groups_do_not_wait_for_an_earlier_backoff(tenant, channel, expect):
    channel.queue_declare("q", arguments=backoff(HOUR_MS))
    publish_grouped(channel, "q", "a1 a2 a3")
    reject_next(channel, "q", requeue=True)
    tenant.set_policy({"message-groups": True})
    assert labels_of(drain(channel, "q", auto_ack=False)) == "a2"
    expect(ready=1, unacknowledged=1, retrying=1)


def test_a_message_behind_its_group_keeps_the_ttl_that_its_queue_had(tenant, channel):
    channel.queue_declare("q", arguments=GROUPED)
    tenant.set_policy({"message-ttl": HOUR_MS})
    publish_grouped(channel, "q", "a1 a2")
    assert labels_of(drain(channel, "q", auto_ack=False)) == "a1"
    tenant.clear_policy()
    [item] = Browser(tenant.api, "q", tenant.name).items(state="ready")
    assert item["expires_at"] - item["enqueued_at"] == HOUR_MS


@pytest.mark.parametrize("key, value", [
    ("delayed-retry-type", "some"), ("delayed-retry-min", -1), ("delayed-retry-max", "long"),
    ("delayed-retry-factor", 0.5), ("delayed-retry-jitter", 1.5), ("visibility-timeout", 0),
    ("message-deduplication", "yes"), ("cache-ttl", 0), ("message-groups", "yes")])
def test_a_bad_value_is_refused_by_name(tenant, key, value):
    status, _, reason = tenant.api.request("PUT", tenant.route("policies", "p"), {
        "pattern": "", "definition": {key: value}}).refusal()
    assert status == 400 and key in reason and "expected" in reason


def test_extending_needs_no_right_to_write(tenant, channel, member):
    channel.queue_declare("q", arguments={"x-visibility-timeout": HOUR_MS})
    publish(channel, "q", b"")
    tenant.grant(member[0], configure="^$", write="^$")
    worker = tenant.channel(member)
    assert extend(worker, get(worker, "q").method.delivery_tag)


def test_waiting_messages_are_counted_at_each_level(broker, tenant_of):
    tenant = tenant_of(broker)
    channel = tenant.channel()
    channel.queue_declare("q", arguments=backoff(HOUR_MS))
    publish(channel, "q", b"1", b"22")
    publish(channel, "q", b"333", b"4444", headers=after(HOUR_MS))
    reject_next(channel, "q", requeue=True)
    expected = counts(ready=1, delayed=2, retrying=1)
    tenant.api.wait_for(tenant.route("queues", "q"), {**expected, "message_bytes": 10})
    for found in (tenant.api.get("queues")[0], tenant.api.get(tenant.route("vhosts")),
                  tenant.api.get("overview")["queue_totals"]):
        assert part_of(found, expected) == expected
    assert {"rabbitmq_queue_messages 4", "leveret_queue_messages_delayed 2",
            "leveret_queue_messages_retrying 1"} <= set(
        broker.http("/metrics").body.decode().splitlines())


def test_duplicates_are_counted_at_each_level(broker, tenant_of):
    tenant = tenant_of(broker)
    channel = tenant.channel()
    for queue, copies in ("q", 3), ("other", 2):
        channel.queue_declare(queue, arguments=DEDUPLICATING)
        publish(channel, queue, *[b""] * copies, message_id="1")
    assert [found["messages_deduplicated"] for found in (
        tenant.api.get(tenant.route("queues", "q")), *tenant.api.get("queues"),
        tenant.api.get(tenant.route("vhosts")), tenant.api.get("overview")["queue_totals"])] == [
            2, 1, 2, 3, 3]
    metric = "leveret_queue_messages_deduplicated_total"
    each = broker.http("/metrics/per-object").body.decode().splitlines()
    assert f'{metric}{{vhost="/",queue="q"}} 2' in each
    channel.queue_delete("q")
    assert f"{metric} 3" in broker.http("/metrics").body.decode().splitlines()


def test_nothing_lapses_during_a_get_over_http(broker, open_raw):
    client = open_raw(broker)
    client.call(spec.Queue.Declare(queue="q", arguments={"x-visibility-timeout": 1}))
    client.publish_confirmed("q", ((b"%d" % number, wire.NO_PROPERTIES) for number in range(1500)))
    got = Api(broker.http_url).take("/", "q", count=1500)
    assert [message["payload"] for message in got] == [str(number) for number in range(1500)]
    assert client.message_count("q") == 0
