"""Backoff and the visibility timeout as policy keys, and what operators see of waiting messages."""

import pytest
from pika import spec

from conformance.extensions.tools import (
    HOUR_MS, after, backoff, counts, extend, reject_next, taking_at_least)
from support import wire
from support.api import Api, part_of
from support.client import get, publish, wait_for_count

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


@pytest.mark.parametrize("key, value", [
    ("delayed-retry-type", "some"), ("delayed-retry-min", -1), ("delayed-retry-max", "long"),
    ("delayed-retry-factor", 0.5), ("delayed-retry-jitter", 1.5), ("visibility-timeout", 0)])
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


def test_nothing_lapses_during_a_get_over_http(broker, open_raw):
    client = open_raw(broker)
    client.call(spec.Queue.Declare(queue="q", arguments={"x-visibility-timeout": 1}))
    client.publish_confirmed("q", ((b"%d" % number, wire.NO_PROPERTIES) for number in range(1500)))
    got = Api(broker.http_url).take("/", "q", count=1500)
    assert [message["payload"] for message in got] == [str(number) for number in range(1500)]
    assert client.message_count("q") == 0
