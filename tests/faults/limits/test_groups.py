"""The limits on the message groups that a queue has under way."""

import pytest
from pika import spec

from conformance.extensions.tools import GROUPED, counts, group
from support import wire
from support.api import Api
from support.waiting import wait_until

PUBLISH = wire.method_frame(1, spec.Basic.Publish(routing_key="q"))


def frames_of(name):
    """A message whose body and group are both `name`. All names of one length take equal room."""
    return wire.content_frames(1, name, wire.headers_property(wire.entries(
        group(wire.field("S", name)))))


@pytest.fixture
def hold(start_capped, open_raw, unsanitized):
    """hold(groups, each) is a broker with that many groups of `each` messages, and a consumer
    that holds the first of every group. Group n has the name b"%06d" % n and the tag n + 1."""
    def start(groups, each):
        broker = start_capped(mib=256, cpu_seconds=15)
        publisher, consumer = open_raw(broker), open_raw(broker)
        publisher.call(spec.Queue.Declare(queue="q", arguments=GROUPED))
        template = (PUBLISH + frames_of(b"######")) * each
        publisher.send_bytes(*(template.replace(b"######", b"%06d" % n) for n in range(groups)))
        assert publisher.message_count("q") == groups * each
        consumer.consume("q", consumer_tag="c")
        # Decoding so many would take seconds.
        consumer.read_bytes(groups * len(frames_of(b"000000") + wire.method_frame(
            1, spec.Basic.Deliver("c", 1, False, "", "q"))))
        return Api(broker.http_url), publisher, consumer

    return start


@pytest.mark.limit("Groups with a message out, requeued or retrying")
def test_groups_with_a_message_out(hold):
    api, publisher, consumer = hold(200_000, 1)
    publisher.send_bytes(PUBLISH, frames_of(b"further"))
    publisher.publish("q", b"behind it")
    assert publisher.message_count("q") == 2
    api.wait_for("queues/%2F/q", counts(ready=2, unacknowledged=200_000))

    consumer.send(spec.Basic.Nack(7, requeue=True))
    again = consumer.read_delivery()
    assert again.body == b"000006"
    consumer.round_trip()
    consumer.send(spec.Basic.Ack(again.method.delivery_tag))
    assert [consumer.read_delivery().body for _ in range(2)] == [b"further", b"behind it"]


@pytest.mark.limit("Groups with messages that wait behind such a one")
def test_groups_with_messages_behind(hold):
    api, publisher, consumer = hold(32_768, 2)
    publisher.send_bytes(*(PUBLISH + frames_of(name) for name in (b"000001", *[b"further"] * 2)))
    publisher.publish("q", b"behind it")
    assert consumer.read_delivery().body == b"further"
    api.wait_for("queues/%2F/q", counts(ready=32_768 + 3, unacknowledged=32_769))

    consumer.send(spec.Basic.Ack(1))
    second = consumer.read_delivery()
    assert second.body == b"000000"
    consumer.send(spec.Basic.Ack(second.method.delivery_tag))
    assert consumer.read_delivery().body == b"behind it"
    consumer.round_trip()


@pytest.mark.limit("Memory for those groups")
def test_groups_take_a_share_of_the_memory_and_give_it_back(start_capped, open_raw, unsanitized):
    broker = start_capped("--memory-limit", "64MiB", cpu_seconds=15)
    api, client = Api(broker.http_url), open_raw(broker)

    def groups_held_in(queue):
        client.call(spec.Queue.Declare(queue=queue, arguments=GROUPED))
        template = (wire.method_frame(1, spec.Basic.Publish(routing_key=queue))
                    + frames_of(b"######")) * 2
        client.send_bytes(*(template.replace(b"######", b"%06d" % n) for n in range(10_000)))
        assert client.message_count(queue) == 20_000
        consumer = open_raw(broker)
        consumer.consume(queue)
        wait_until(lambda: f"queue '{queue}' in vhost '/' has as many message groups" in broker.log,
                   "the warning")
        return consumer, api.get(f"queues/%2F/{queue}")["messages_unacknowledged"]

    # Half of what the deliveries, at 256 bytes each, leave of 16 MiB; and 128 KiB.
    consumer, held = groups_held_in("first")
    assert 5_500 < held < 6_700
    for _ in range(20_000):
        consumer.send(spec.Basic.Ack(consumer.read_delivery().method.delivery_tag))
    api.wait_for("queues/%2F/first", {"messages": 0})
    assert groups_held_in("second")[1] > held * 0.95
