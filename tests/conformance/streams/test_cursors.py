"""x-stream-group: positions that the broker stores, and the consumers that share one."""

import pytest
from pika import spec

from conformance.extensions.tools import contents, taking_at_least
from conformance.streams.tools import (
    FIRST, STREAM, append, cursor, cursor_route, next_second, offset_of, offsets, only, start_at,
    tagged)
from support import wire
from support.client import Consumer, publish
from support.replies import expect_channel_close

pytestmark = pytest.mark.deliberate_difference("RabbitMQ has no named cursors in AMQP 0-9-1")

NAME = "billing"
CURSOR = cursor(NAME)


@pytest.fixture
def holder(channel, stream, read):
    """The cursor's active consumer, which holds all five messages of `stream`."""
    append(channel, stream, 5)
    reader = read(stream, CURSOR, FIRST)
    reader.wait_for(5)
    return reader


def flags(messages):
    return [(offset_of(message), message.method.redelivered) for message in messages]


@pytest.mark.parametrize("arguments, first", [({}, 3), (FIRST, 0), (start_at(1), 1)], ids=str)
def test_the_first_consumer_makes_it_at_its_offset(channel, stream, read, arguments, first):
    append(channel, stream, 3)
    read(stream, CURSOR, arguments).close()
    append(channel, stream, 1)
    assert read(stream, CURSOR).offsets(4 - first) == list(range(first, 4))


@pytest.mark.parametrize("offset", ["first", "next", 4])
def test_the_stored_position_beats_the_offset(stream, read, holder, offset):
    holder.ack(1, multiple=True)
    holder.close()
    assert read(stream, CURSOR, start_at(offset)).offsets(3) == [2, 3, 4]


def test_an_offset_that_is_not_used_is_still_checked(channel, stream, holder):
    channel.basic_qos(prefetch_count=1)
    with expect_channel_close(channel, 406, "invalid arg 'x-stream-offset' ..."):
        Consumer(channel, stream, arguments={**CURSOR, **start_at("foo")})


@pytest.mark.parametrize("name", ["", 5, True, ["a"]], ids=repr)
def test_a_bad_name_is_refused(channel, stream, name):
    channel.basic_qos(prefetch_count=1)
    with expect_channel_close(channel, 406, "invalid arg 'x-stream-group' ..."):
        Consumer(channel, stream, arguments=cursor(name))


def test_a_name_that_is_not_utf8_is_refused(raw, stream):
    raw.call(spec.Basic.Qos(prefetch_count=1))
    consume = wire.method_frame(1, spec.Basic.Consume(queue=stream, arguments=cursor("bad-name")))
    raw.send_bytes(consume.replace(b"bad-name", b"bad\xffname"))
    raw.expect_channel_close(406, "invalid arg 'x-stream-group' ...")


def test_the_position_is_the_lowest_offset_not_acknowledged(api, stream, holder):
    for offset, position in (1, 0), (3, 0), (0, 2), (2, 4), (4, 5):
        holder.ack(offset)
        found = api.get(cursor_route(stream, NAME))
        assert (found["offset"], found["lag"]) == (position, 5 - position)


def test_all_from_the_position_on_comes_again_and_is_marked(channel, stream, read, holder):
    holder.ack(0, 1, 3)
    holder.close()
    append(channel, stream, 1)
    assert flags(read(stream, CURSOR).wait_for(4)) == [(2, True), (3, True), (4, True), (5, False)]


@pytest.mark.parametrize("method", ["basic_reject", "basic_nack"])
def test_a_refusal_without_requeue_counts_as_an_ack(stream, read, holder, method):
    getattr(holder.channel, method)(holder.tag_of(0), requeue=False)
    holder.close()
    assert read(stream, CURSOR).offsets(4) == [1, 2, 3, 4]


def test_what_a_filter_passes_over_counts_as_acknowledged(api, channel, stream, read):
    for value in "babab":
        publish(channel, stream, b"", headers=tagged(value))
    reader = read(stream, CURSOR, FIRST, only("a"))
    assert reader.offsets(2) == [1, 3]
    api.wait_for(cursor_route(stream, NAME), {"offset": 1})
    reader.ack(1, 3)
    api.wait_for(cursor_route(stream, NAME), {"offset": 5, "lag": 0})


@pytest.mark.parametrize("method", ["basic_reject", "basic_nack"])
def test_a_requeued_message_alone_comes_again_ahead_of_new_ones(channel, stream, read, method):
    append(channel, stream, 5)
    reader = read(stream, CURSOR, FIRST, prefetch=3)
    reader.wait_for(3)
    getattr(reader.channel, method)(reader.tag_of(1), requeue=True)
    reader.wait_for(4)
    reader.ack(0, 1)
    assert flags(reader.wait_for(6)) == [
        (0, False), (1, False), (2, False), (1, True), (3, False), (4, False)]


def test_a_requeued_message_holds_the_position(stream, read, holder):
    holder.channel.basic_nack(holder.tag_of(1), requeue=True)
    holder.wait_for(6)
    holder.ack(0, 2, 3, 4)
    holder.close()
    assert read(stream, CURSOR).offsets(4) == [1, 2, 3, 4]


def test_recover_brings_back_what_is_not_acknowledged(holder):
    holder.ack(0, 2)
    holder.channel.basic_recover(requeue=True)
    assert flags(holder.wait_for(8)[5:]) == [(1, True), (3, True), (4, True)]


def test_each_name_in_each_stream_has_its_own_position(channel, stream, stream_with, read, holder):
    other = stream_with()
    append(channel, other, 2)
    holder.ack(3, multiple=True)
    assert read(stream, cursor("audit"), FIRST).offsets(5) == [0, 1, 2, 3, 4]
    assert read(other, CURSOR, FIRST).offsets(2) == [0, 1]


def test_it_goes_with_its_stream(channel, stream, read, holder):
    holder.ack(2, multiple=True)
    channel.queue_delete(stream)
    holder.ack(3)
    channel.queue_declare(stream, durable=True, arguments=STREAM)
    append(channel, stream, 5)
    assert flags(read(stream, CURSOR, FIRST, prefetch=1).wait_for(1)) == [(0, False)]


def test_a_standby_gets_nothing_even_if_the_active_one_is_full(channel, stream, read):
    active, standby = read(stream, CURSOR, prefetch=1), read(stream, CURSOR, {"x-priority": 9})
    append(channel, stream, 3)
    assert active.offsets(1) == [0]
    assert standby.received() == []


@pytest.mark.parametrize("end", ["channel", "connection", "socket"])
def test_a_standby_takes_over_when_the_active_one_goes(raw, channel, stream, read, end):
    append(channel, stream, 3)
    raw.call(spec.Basic.Qos(prefetch_count=2))
    raw.consume(stream, arguments={**CURSOR, **FIRST})
    standby = read(stream, CURSOR)
    first, _ = raw.read_delivery(), raw.read_delivery()
    raw.send(spec.Basic.Ack(first.method.delivery_tag))
    raw.read_delivery()
    {"channel": lambda: raw.call(spec.Channel.Close(200, "done", 0, 0)),
     "connection": raw.close, "socket": raw.drop}[end]()
    assert flags(standby.wait_for(2)) == [(1, True), (2, True)]


def test_the_next_is_the_oldest_of_the_highest_priority(channel, stream, read):
    active, low, older, younger = (read(stream, CURSOR, {"x-priority": priority})
                                   for priority in (0, -1, 5, 5))
    append(channel, stream, 1)
    for reader in active, older, younger, low:
        assert reader.offsets(1) == [0]
        reader.close()


def test_a_standby_that_leaves_changes_nothing(channel, stream, read, holder):
    read(stream, CURSOR).close()
    append(channel, stream, 1)
    assert holder.offsets(6) == list(range(6))


def test_a_cancelled_consumer_may_finish_before_the_takeover(channel, stream, read, holder):
    standby = read(stream, CURSOR)
    holder.cancel()
    holder.ack(4, multiple=True)
    append(channel, stream, 1)
    assert flags(standby.wait_for(1)) == [(5, False)]


def test_a_cancelled_consumer_that_settles_nothing_is_passed_over(api, stream, read, holder):
    standby = read(stream, CURSOR)
    with taking_at_least(2900):
        holder.cancel()
        assert flags(standby.wait_for(5)) == [(offset, True) for offset in range(5)]
    holder.ack(4, multiple=True)
    assert api.get(cursor_route(stream, NAME))["offset"] == 0


def test_a_commit_moves_the_cursor_with_its_publishes(api, channel, stream, queue, holder):
    holder.channel.tx_select()
    publish(holder.channel, queue, b"result")
    holder.ack(0, 1)
    assert (api.get(cursor_route(stream, NAME))["offset"], contents(channel, queue)) == (0, [])
    holder.channel.tx_commit()
    assert (api.get(cursor_route(stream, NAME))["offset"], contents(channel, queue)) == (
        2, [b"result"])


@pytest.mark.parametrize("rollback", [True, False], ids=["rolled back", "left open"])
def test_an_ack_that_is_not_committed_moves_nothing(stream, read, holder, rollback):
    holder.channel.tx_select()
    holder.ack(0, 1)
    if rollback:
        holder.channel.tx_rollback()
    holder.close()
    assert read(stream, CURSOR).offsets(5) == [0, 1, 2, 3, 4]


def test_a_refused_commit_moves_nothing(stream, queue_with, read, holder):
    full = queue_with({"x-max-length": 0, "x-overflow": "reject-publish"})
    holder.channel.tx_select()
    publish(holder.channel, full, b"result")
    holder.ack(0)
    with expect_channel_close(holder.channel, 406, "transaction not committed: ..."):
        holder.channel.tx_commit()
    assert read(stream, CURSOR).offsets(5) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("cause", ["reset", "takeover"])
def test_a_transaction_that_acknowledges_a_void_delivery_applies_nothing(
        api, channel, stream, queue, read, holder, cause):
    holder.channel.tx_select()
    publish(holder.channel, queue, b"result")
    holder.ack(0)
    if cause == "reset":
        api.put(cursor_route(stream, NAME), {"offset": 0})
    else:
        holder.cancel()
        read(stream, CURSOR).wait_for(1)
    with expect_channel_close(holder.channel, 406):
        holder.channel.tx_commit()
    assert (api.get(cursor_route(stream, NAME))["offset"], contents(channel, queue)) == (0, [])


def test_a_reset_takes_the_active_consumer_back(api, stream, holder):
    holder.ack(4, multiple=True)
    api.put(cursor_route(stream, NAME), {"offset": 3})
    assert holder.offsets(7)[5:] == [3, 4]


def test_acks_from_before_a_reset_free_prefetch_and_move_nothing(api, channel, stream, read):
    append(channel, stream, 5)
    reader = read(stream, CURSOR, start_at(2), prefetch=2)
    reader.wait_for(2)
    api.put(cursor_route(stream, NAME), {"offset": 2})
    reader.channel.basic_ack(2, multiple=True)
    reader.wait_for(4)
    assert offsets(reader.received()) == [2, 3, 2, 3]
    assert api.get(cursor_route(stream, NAME))["offset"] == 2


def test_a_reset_may_be_to_a_time(api, channel, stream, read, holder):
    holder.close()
    second = next_second()
    append(channel, stream, 2)
    api.put(cursor_route(stream, NAME), {"timestamp": int(second.timestamp())})
    assert read(stream, CURSOR, FIRST).offsets(2) == [5, 6]


def test_a_deleted_cursor_is_made_anew(api, stream, read, holder):
    holder.ack(3, multiple=True)
    holder.close()
    api.delete(cursor_route(stream, NAME))
    assert read(stream, CURSOR, start_at(1)).offsets(4) == [1, 2, 3, 4]
