"""Virtual hosts are apart, and they and users have limits."""

import pika
import pytest

from support.api import path
from support.client import (
    Consumer, bodies, drain, exchange_exists, get, message_count, publish, queue_exists,
    round_trip,
)
from support.replies import expect_channel_close
from support.tenant import expect_forced_close
from support.waiting import wait_until

QUORUM = {"x-queue-type": "quorum"}


def test_the_same_names_are_different_things(channel, make_tenant):
    other = make_tenant().channel()
    for one in channel, other:
        one.queue_declare("jobs", durable=one is other)
        one.queue_bind("jobs", "amq.fanout")
    channel.exchange_declare("only-here")
    channel.basic_publish("amq.fanout", "", b"ours")
    publish(other, "jobs", b"theirs")
    assert not exchange_exists(other.connection, "only-here")
    assert bodies(drain(channel, "jobs")) == [b"ours"]
    channel.queue_delete("jobs")
    assert bodies(drain(other, "jobs")) == [b"theirs"]


def test_a_policy_stays_in_its_virtual_host(tenant, make_tenant):
    tenant.set_policy({"max-length": 1})
    other = make_tenant().channel()
    other.queue_declare("jobs")
    publish(other, "jobs", b"1", b"2")
    assert bodies(drain(other, "jobs")) == [b"1", b"2"]


def test_a_direct_reply_does_not_cross_over(channel, make_tenant):
    channel.queue_declare("rpc")
    replies = Consumer(channel, "amq.rabbitmq.reply-to", auto_ack=True)
    publish(channel, "rpc", b"ping", reply_to="amq.rabbitmq.reply-to")
    address = get(channel, "rpc").properties.reply_to
    publish(make_tenant().channel(), address, b"from outside")
    publish(channel, address, b"from inside")
    assert bodies(replies.wait_for(1)) == [b"from inside"]


def test_an_unknown_virtual_host_is_refused(tenant):
    tenant.name += "-not"
    assert f"(530) 'NOT_ALLOWED - vhost {tenant.name} not found'" in tenant.refusal()


def test_a_name_may_have_any_characters(make_tenant, tenant):
    odd = make_tenant(name=f"{tenant.name} a/b%2F+é兎")
    odd.channel().queue_declare("jobs")
    assert [queue["name"] for queue in odd.api.get(odd.route("queues"))] == ["jobs"]


def test_deleting_one_closes_its_connections_only_and_frees_its_name(tenant, channel, make_tenant,
                                                                     broker_threads):
    bystander = make_tenant().channel()
    channel.queue_declare("jobs", durable=True)
    publish(channel, "jobs", b"lost", delivery_mode=2)
    tenant.set_policy({"max-length": 5})
    tenant.api.delete(tenant.route("vhosts"))
    # With --broker-url it may be RabbitMQ, which now and then says "down".
    state = "deleted" if broker_threads else "d..."
    expect_forced_close(channel.connection, f"vhost '{tenant.name}' is {state}")
    round_trip(bystander)
    tenant.api.put(tenant.route("vhosts"))
    assert not queue_exists(tenant.connect(), "jobs")
    assert tenant.api.get(tenant.route("policies")) == []


@pytest.mark.limit("`max-connections`")
def test_its_connection_limit_counts_open_connections(tenant, member):
    tenant.api.put(tenant.route("vhost-limits", "max-connections"), {"value": 1})
    first = tenant.connect()
    assert (f"access to vhost '{tenant.name}' refused for user '{member[0]}': "
            "connection limit (1) is reached") in tenant.refusal(member)
    first.close()
    wait_until(lambda: not tenant.refusal(member), "the place to be free")


@pytest.mark.parametrize("lift", ["delete", "negative"])
def test_a_limit_of_0_keeps_newcomers_out_until_it_is_lifted(tenant, channel, lift):
    route = tenant.route("vhost-limits", "max-connections")
    tenant.api.put(route, {"value": 0})
    assert "connection limit (0) is reached" in tenant.refusal()
    round_trip(channel)
    tenant.api.delete(route) if lift == "delete" else tenant.api.put(route, {"value": -1})
    assert tenant.refusal() is None


@pytest.mark.limit("`max-queues`")
def test_its_queue_limit_refuses_only_new_queues(tenant, channel):
    tenant.api.put(tenant.route("vhost-limits", "max-queues"), {"value": 1})
    channel.queue_declare("first")
    channel.queue_declare("first")
    with expect_channel_close(channel, 406, "cannot declare queue 'second': queue limit in vhost "
                                            f"'{tenant.name}' (1) is reached"):
        channel.queue_declare("second")
    channel = tenant.channel()
    channel.queue_delete("first")
    channel.queue_declare("second")


@pytest.fixture
def elsewhere(make_tenant, member):
    """A second virtual host of `member`."""
    other = make_tenant()
    other.grant(member[0])
    return other


def limit_user(api, login, name, value):
    api.put(path("user-limits", login[0], name), {"value": value})


@pytest.mark.limit("`max-connections`")
def test_a_users_connection_limit_spans_virtual_hosts(api, tenant, elsewhere, member):
    limit_user(api, member, "max-connections", 1)
    first = tenant.connect(member)
    assert (f"connection refused for user '{member[0]}': user connection limit (1) is reached"
            in wait_until(lambda: elsewhere.refusal(member), "the first to be counted"))
    assert elsewhere.refusal() is None
    first.close()
    wait_until(lambda: not elsewhere.refusal(member), "the place to be free")


@pytest.mark.limit("`max-channels`")
def test_a_users_channel_limit_spans_connections(api, tenant, elsewhere, member):
    limit_user(api, member, "max-channels", 2)
    first = tenant.connect(member)
    first.channel().close()
    round_trip(first.channel())
    second = elsewhere.channel(member).connection
    with pytest.raises(pika.exceptions.ConnectionClosedByBroker) as closed:
        second.channel()
    assert closed.value.reply_code == 530
    # Before this comes the user's name, where RabbitMQ has its node's.
    assert closed.value.reply_text.endswith("' has reached the maximum allowed user limit of (2)")


@pytest.mark.deliberate_difference("RabbitMQ has no queue limit for a user")
@pytest.mark.limit("`max-queues`")
def test_a_users_queue_limit_spans_virtual_hosts(api, tenant, channel, elsewhere, member):
    limit_user(api, member, "max-queues", 1)
    tenant.channel(member).queue_declare("first")
    channel.queue_declare("another-users")
    refused = elsewhere.channel(member)
    with expect_channel_close(refused, 406, "cannot declare queue 'second': queue limit..."):
        refused.queue_declare("second")
    channel.queue_delete("first")
    elsewhere.channel(member).queue_declare("second")


def test_the_default_queue_type_applies_where_it_can(make_tenant):
    tenant = make_tenant(default_queue_type="quorum")
    channel = tenant.channel()
    channel.queue_declare("plain", durable=True)
    channel.queue_declare("plain", durable=True, arguments=QUORUM)
    channel.queue_declare("chosen", durable=True, arguments={"x-queue-type": "classic"})
    channel.queue_declare("transient")
    channel.queue_declare("exclusive", durable=True, exclusive=True)
    types = {queue["name"]: queue["type"] for queue in tenant.api.get(tenant.route("queues"))}
    assert types == {"plain": "quorum", "chosen": "classic", "transient": "classic",
                     "exclusive": "classic"}


def test_a_new_default_queue_type_leaves_old_queues_alone(tenant, channel):
    channel.queue_declare("old", durable=True)
    publish(channel, "old", b"kept")
    tenant.api.put(tenant.route("vhosts"), {"default_queue_type": "quorum"})
    channel.queue_declare("new", durable=True)
    assert [tenant.api.get(tenant.route("queues", name))["type"] for name in ("old", "new")] == [
        "classic", "quorum"]
    assert message_count(channel, "old") == 1


@pytest.mark.deliberate_difference("a new default does not apply to queues that exist")
def test_an_old_queue_can_be_declared_as_before_under_a_new_default(tenant, channel):
    channel.queue_declare("old", durable=True)
    tenant.api.put(tenant.route("vhosts"), {"default_queue_type": "quorum"})
    assert channel.queue_declare("old", durable=True).method.queue == "old"
