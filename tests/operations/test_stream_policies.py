"""Policies on streams, and `stream` as a virtual host's default type."""

import pytest
from pika import spec

from conformance.extensions.tools import contents, timeout_detail
from conformance.streams.tools import (
    FIRST, KILOBYTE, STREAM, Reader, append, kept, offsets, replay)
from support.client import message_count, publish, wait_for_count
from support.replies import expect_channel_close

OPERATOR = "operator-policies"
by_message = pytest.mark.deliberate_difference("RabbitMQ removes only whole segment files")


def room_for(count):
    """A byte limit that holds so many messages of KILOBYTE."""
    return count * len(KILOBYTE) + 500


@pytest.fixture
def declare(channel):
    """declare(name="s", arguments={}) declares a stream."""
    return lambda name="s", arguments={}: channel.queue_declare(
        name, durable=True, arguments={**STREAM, **arguments})


@pytest.mark.parametrize("apply_to, policy", [
    ("all", "own"), ("queues", "own"), ("streams", "own"),
    ("classic_queues", "fallback"), ("quorum_queues", "fallback"), ("exchanges", "fallback")])
def test_apply_to_chooses_streams(tenant, declare, apply_to, policy):
    tenant.set_policy({"max-length-bytes": 2000}, "fallback", apply_to="streams")
    tenant.set_policy({"max-length-bytes": 1000}, "own", apply_to=apply_to, priority=1)
    declare()
    tenant.api.wait_for(tenant.route("queues", "s"), {"policy": policy})


@by_message
def test_a_byte_limit_comes_and_goes_with_its_policy(tenant, channel, declare):
    declare()
    publish(channel, "s", *[KILOBYTE] * 5)
    tenant.set_policy({"max-length-bytes": room_for(2)}, apply_to="streams")
    assert offsets(kept(channel, "s", 2)) == [3, 4]
    tenant.clear_policy()
    declare("witness", {"x-max-length-bytes": 0})
    for stream in "s", "witness":
        publish(channel, stream, *[KILOBYTE] * 2)
    wait_for_count(channel, "witness", 1)
    assert offsets(replay(channel, "s")) == [3, 4, 5, 6]


@by_message
@pytest.mark.parametrize("argument, policy, operator", [(1, 2, 3), (3, 1, 2), (2, 3, 1)])
def test_the_lowest_byte_limit_holds(tenant, channel, declare, argument, policy, operator):
    declare(arguments={"x-max-length-bytes": room_for(argument)})
    tenant.set_policy({"max-length-bytes": room_for(policy)})
    tenant.set_policy({"max-length-bytes": room_for(operator)}, apply_to="queues", kind=OPERATOR)
    publish(channel, "s", *[KILOBYTE] * 5)
    assert offsets(kept(channel, "s", 1)) == [4]


@by_message
@pytest.mark.parametrize("argument, policy, operator", [
    ("1s", "1D", "1h"), ("1D", "1s", "1h"), ("1h", "1D", "1s")])
def test_the_lowest_age_holds_for_what_is_there_already(tenant, channel, declare, argument, policy,
                                                        operator):
    declare(arguments={"x-max-age": argument})
    append(channel, "s", 3)
    tenant.set_policy({"max-age": policy})
    tenant.set_policy({"max-age": operator}, apply_to="streams", kind=OPERATOR)
    tenant.api.wait_for(tenant.route("queues", "s"), {"messages": 0, "next_offset": 3})


@by_message
def test_an_age_passes_a_queue_by(tenant, channel, declare):
    declare()
    channel.queue_declare("q", durable=True)
    tenant.set_policy({"max-age": "1s"})
    for name in "q", "s":
        publish(channel, name, b"old")
    wait_for_count(channel, "s", 0)
    assert contents(channel, "q") == [b"old"]


def test_the_keys_of_queues_pass_a_stream_by(tenant, channel, declare):
    declare()
    tenant.set_policy({"max-length": 1, "overflow": "reject-publish", "message-ttl": 0,
                       "expires": 1, "delivery-limit": 0, "dead-letter-exchange": "amq.fanout"})
    append(channel, "s", 3)
    assert Reader(channel.connection, "s", FIRST).offsets(3) == [0, 1, 2]


def test_a_policy_with_a_key_of_queues_does_not_match_a_stream(tenant, declare):
    tenant.set_policy({"max-age": "1D"}, "fallback")
    tenant.set_policy({"overflow": "reject-publish", "max-length-bytes": 1}, "queues", priority=1)
    declare()
    tenant.api.wait_for(tenant.route("queues", "s"), {"policy": "fallback"})


@pytest.mark.deliberate_difference("RabbitMQ has these only as arguments, or not at all")
def test_keys_that_choose_a_consumer_pass_a_stream_by(tenant, channel, declare):
    declare()
    tenant.set_policy({"single-active-consumer": True, "message-groups": True, "max-priority": 5})
    readers = [Reader(channel.connection, "s") for _ in range(2)]
    for priority in 0, 5:
        publish(channel, "s", b"", priority=priority, headers={"x-group-id": "same"})
    assert [reader.offsets(2) for reader in readers] == [[0, 1], [0, 1]]


def test_hints_are_accepted_and_harm_no_message(tenant, channel, declare):
    declare()
    tenant.set_policy({"stream-max-segment-size-bytes": 1000, "stream-filter-size-bytes": 16,
                       "initial-cluster-size": 1}, apply_to="streams")
    publish(channel, "s", *[KILOBYTE] * 3)
    assert Reader(channel.connection, "s", FIRST).offsets(3) == [0, 1, 2]


@pytest.mark.parametrize("definition", [
    {"max-age": "0s"}, {"stream-max-segment-size-bytes": -1}, {"stream-filter-size-bytes": 15},
    {"stream-compaction-key": "key"}, {"stream-tombstone-ttl": 1000},
    *(pytest.param({"max-age": age}, marks=pytest.mark.deliberate_difference("RabbitMQ gives 500"))
      for age in ("foo", 5)),
], ids=str)
def test_a_bad_definition_is_refused(tenant, definition):
    reply = tenant.api.request("PUT", tenant.route("policies", "bad"),
                               {"pattern": "", "apply-to": "streams", "definition": definition})
    assert reply.refusal()[0] == 400


@pytest.mark.deliberate_difference("RabbitMQ has no deduplication")
def test_deduplication_comes_and_goes_with_its_policy(tenant, channel, declare):
    declare()
    tenant.set_policy({"message-deduplication": True, "cache-ttl": 3_600_000})
    publish(channel, "s", b"first", b"duplicate", message_id="1")
    assert message_count(channel, "s") == 1
    tenant.clear_policy()
    publish(channel, "s", b"after", message_id="1")
    assert message_count(channel, "s") == 2


@pytest.mark.deliberate_difference("RabbitMQ checks for timeouts once a minute")
def test_a_consumer_timeout_reaches_a_running_reader(broker, tenant_of, open_raw):
    client = open_raw(broker)
    client.call(spec.Queue.Declare(queue="s", durable=True, arguments=STREAM))
    client.call(spec.Basic.Qos(prefetch_count=1))
    client.consume("s")
    tenant_of(broker).set_policy({"consumer-timeout": 50})
    client.publish("s", b"forgotten")
    client.read_delivery()
    client.expect_channel_close(406, timeout_detail(50))


def test_a_virtual_host_may_make_streams_by_default(make_tenant):
    tenant = make_tenant(default_queue_type="stream")
    channel = tenant.channel()
    channel.queue_declare("s", durable=True)
    channel.queue_declare("asked", durable=True, arguments={"x-queue-type": "classic"})
    channel.queue_declare("own", exclusive=True)
    for name, kind in ("s", "stream"), ("asked", "classic"), ("own", "classic"):
        tenant.api.wait_for(tenant.route("queues", name), {"type": kind})
    with expect_channel_close(channel, 406, "invalid arg 'x-max-length' ..."):
        channel.queue_declare("limited", durable=True, arguments={"x-max-length": 1})
