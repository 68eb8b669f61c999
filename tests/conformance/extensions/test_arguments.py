"""Validation of the extensions' arguments, and their comparison when a queue is declared again."""

from decimal import Decimal

import pytest
from pika import spec

from conformance.extensions.tools import HOUR_MS, QUORUM, contents
from support import wire
from support.client import publish, queue_exists
from support.replies import exchange_in_vhost, expect_channel_close, queue_in_vhost

TEN_YEARS_MS = 315_360_000_000


@pytest.mark.parametrize("arguments", [
    {"x-message-ttl": 0},
    {"x-message-ttl": TEN_YEARS_MS},
    {"x-expires": TEN_YEARS_MS},
    {"x-max-length": 0},
    {"x-max-length": 2 ** 40},
    {"x-max-length-bytes": 0},
    {"x-max-length-bytes": 2 ** 40},
    {"x-max-priority": 0},
    {"x-max-priority": 255},
    {"x-overflow": "drop-head"},
    {"x-overflow": "reject-publish"},
    {"x-overflow": "reject-publish-dlx"},
    {"x-dead-letter-exchange": ""},
    {"x-dead-letter-exchange": "not-declared", "x-dead-letter-routing-key": ""},
    {"x-queue-type": "classic"},
    {"x-single-active-consumer": True},
    {"x-single-active-consumer": False},
    {"x-consumer-timeout": HOUR_MS},
    {"x-queue-mode": "lazy"},
    {"x-queue-version": 1},
    {"x-queue-version": 2},
    {"x-queue-leader-locator": "balanced"},
    {"x-ha-policy": "all"},
    {**QUORUM, "x-delivery-limit": -1},
    {**QUORUM, "x-quorum-initial-group-size": 3},
    {**QUORUM, "x-dead-letter-strategy": "at-most-once"},
    {**QUORUM, "x-dead-letter-strategy": "at-least-once"},
], ids=str)
def test_valid_arguments_are_accepted_and_equal_to_themselves(channel, names, arguments):
    queue = names.queue()
    for _ in range(2):
        reply = channel.queue_declare(queue, durable=True, arguments=arguments)
        assert reply.method.queue == queue


@pytest.mark.parametrize("key, value, others", [
    ("x-message-ttl", -1, {}),
    ("x-message-ttl", TEN_YEARS_MS + 1, {}),
    ("x-message-ttl", "1000", {}),
    ("x-message-ttl", True, {}),
    ("x-message-ttl", Decimal("1.5"), {}),
    ("x-expires", 0, {}),
    ("x-expires", -1, {}),
    ("x-expires", "1000", {}),
    ("x-max-length", -1, {}),
    ("x-max-length", "1", {}),
    ("x-max-length-bytes", -1, {}),
    ("x-max-length-bytes", "1", {}),
    ("x-max-priority", -1, {}),
    ("x-max-priority", 256, {}),
    ("x-max-priority", "5", {}),
    ("x-overflow", "drop-tail", {}),
    ("x-overflow", 1, {}),
    ("x-dead-letter-routing-key", "without-an-exchange", {}),
    ("x-dead-letter-routing-key", 1, {"x-dead-letter-exchange": ""}),
    ("x-queue-type", "foo", {}),
    ("x-single-active-consumer", "true", {}),
    ("x-single-active-consumer", 1, {}),
    ("x-queue-mode", "foo", {}),
    ("x-queue-version", 3, {}),
    ("x-queue-leader-locator", "foo", {}),
    ("x-dead-letter-strategy", "foo", QUORUM),
], ids=str)
def test_an_invalid_argument_is_refused_by_name(connection, channel, names, key, value, others):
    queue = names.queue()
    with expect_channel_close(channel, 406, f"invalid arg '{key}' for {queue_in_vhost(queue)}..."):
        channel.queue_declare(queue, durable=True, arguments={key: value, **others})
    assert not queue_exists(connection, queue)


def test_a_dead_letter_exchange_must_be_a_string(channel, names):
    queue = names.queue()
    detail = f"invalid type 'signedint' for arg 'x-dead-letter-exchange' in {queue_in_vhost(queue)}"
    with expect_channel_close(channel, 406, detail):
        channel.queue_declare(queue, arguments={"x-dead-letter-exchange": 1})


def test_an_alternate_exchange_must_be_a_string(channel, names):
    name = names.exchange()
    detail = f"invalid type 'signedint' for arg 'alternate-exchange' in {exchange_in_vhost(name)}"
    with expect_channel_close(channel, 406, detail):
        channel.exchange_declare(name, arguments={"alternate-exchange": 1})


@pytest.mark.parametrize("tag", "bBsuIilL")
def test_an_integer_of_any_width_takes_effect(raw, channel, names, tag):
    queue = names.queue()
    raw.call(spec.Queue.Declare(queue=queue),
             arguments=wire.entries({"x-max-length": wire.field(tag, 2)}))
    publish(channel, queue, b"1", b"2", b"3")
    assert contents(channel, queue) == [b"2", b"3"]


@pytest.mark.parametrize("key, current, received, others", [
    ("x-message-ttl", 1000, 2000, {}),
    ("x-expires", HOUR_MS, 2 * HOUR_MS, {}),
    ("x-max-length", 1, 2, {}),
    ("x-max-length-bytes", 1, 2, {}),
    ("x-max-priority", 1, 2, {}),
    ("x-overflow", "drop-head", "reject-publish", {}),
    ("x-dead-letter-exchange", "a", "b", {}),
    ("x-dead-letter-routing-key", "a", "b", {"x-dead-letter-exchange": ""}),
    ("x-single-active-consumer", True, False, {}),
    ("x-queue-type", "classic", "quorum", {}),
    ("x-delivery-limit", 1, 2, QUORUM),
], ids=str)
def test_another_value_is_not_equivalent(channel, declare_queue, key, current, received, others):
    queue = declare_queue(durable=True, arguments={key: current, **others})
    detail = (f"inequivalent arg '{key}' for {queue_in_vhost(queue)}: "
              f"received '{str(received).lower()}' but current is '{str(current).lower()}'")
    with expect_channel_close(channel, 406, detail):
        channel.queue_declare(queue, durable=True, arguments={key: received, **others})


def test_an_explicit_default_differs_from_absence(channel, queue):
    detail = (f"inequivalent arg 'x-overflow' for {queue_in_vhost(queue)}: "
              "received the value 'drop-head' of type 'longstr' but current is none")
    with expect_channel_close(channel, 406, detail):
        channel.queue_declare(queue, arguments={"x-overflow": "drop-head"})


def test_leaving_out_an_argument_is_not_equivalent(channel, queue_with):
    queue = queue_with({"x-max-length": 9})
    detail = (f"inequivalent arg 'x-max-length' for {queue_in_vhost(queue)}: "
              "received none but current is the value '9' of type 'signedint'")
    with expect_channel_close(channel, 406, detail):
        channel.queue_declare(queue)


@pytest.mark.parametrize("first, second", [
    ({}, {"x-queue-type": "classic"}),
    ({"x-queue-type": "classic"}, {}),
    ({"x-consumer-timeout": HOUR_MS}, {"x-consumer-timeout": 2 * HOUR_MS}),
    ({"x-consumer-timeout": HOUR_MS}, {}),
], ids=str)
def test_the_default_type_and_the_consumer_timeout_make_no_difference(channel, queue_with, first,
                                                                      second):
    queue = queue_with(first)
    publish(channel, queue, b"kept")
    assert channel.queue_declare(queue, arguments=second).method.message_count == 1


def test_a_quorum_queue_must_be_declared_again_with_its_type(channel, queue_with):
    queue = queue_with(QUORUM)
    with expect_channel_close(channel, 406,
                              f"inequivalent arg 'x-queue-type' for {queue_in_vhost(queue)}: ..."):
        channel.queue_declare(queue, durable=True)


@pytest.mark.parametrize("arguments, difference", [
    ({"alternate-exchange": "b"}, "received 'b' but current is 'a'"),
    ({}, "received none but current is the value 'a' of type 'longstr'"),
], ids=["another", "none"])
def test_the_alternate_exchange_is_compared(channel, declare_exchange, arguments, difference):
    exchange = declare_exchange(arguments={"alternate-exchange": "a"})
    detail = f"inequivalent arg 'alternate-exchange' for {exchange_in_vhost(exchange)}: "
    with expect_channel_close(channel, 406, detail + difference):
        channel.exchange_declare(exchange, "direct", arguments=arguments)


def test_unknown_exchange_arguments_are_not_compared(channel, declare_exchange):
    exchange = declare_exchange(arguments={"x-foo": 1})
    reply = channel.exchange_declare(exchange, "direct", arguments={"x-foo": 2, "bar": "baz"})
    assert isinstance(reply.method, spec.Exchange.DeclareOk)
