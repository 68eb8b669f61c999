"""Time-outs count the time that a client really had, whatever the wall clock or the broker does."""

import os
import signal
import time
from pathlib import Path

import pytest
from pika import spec

from conformance.extensions.tools import DEDUPLICATING, contents, keyed
from support import wire
from support.api import Api
from support.backlog import numbered_body
from support.client import publish, queue_exists
from support.sockets import http_head
from support.waiting import wait_until

DAY_SECONDS = 86_400
HOUR_MS = 3_600_000
HANDSHAKE_SECONDS = 10
TRUE_TIMERS = Path(__file__).parents[2] / "build/tests/faults/libtrue_timers.so"
HEARTBEAT = (wire.HEARTBEAT, 0, b"")


class WallClock:
    """Debian's libfaketime, told to leave the monotonic clock alone."""

    def __init__(self, directory):
        libraries = sorted(Path("/usr/lib").glob("**/faketime/libfaketimeMT.so.1"))
        assert libraries, "libfaketime is not installed"
        assert TRUE_TIMERS.is_file(), f"{TRUE_TIMERS} is not built"
        self._file = directory / "offset"
        self.set(days=0)
        # libfaketime allocates as it reads the clock and jemalloc reads it as it allocates, which
        # deadlocks. Loading the standard libraries first puts their allocator in jemalloc's place.
        self.environment = {"LD_PRELOAD": f"{TRUE_TIMERS}:{libraries[0]}:libc.so.6:libstdc++.so.6",
                            "FAKETIME_TIMESTAMP_FILE": str(self._file), "FAKETIME_NO_CACHE": "1",
                            "FAKETIME_DONT_FAKE_MONOTONIC": "1"}

    def set(self, days):
        draft = self._file.with_suffix(".new")
        draft.write_text(f"{days:+}d\n")
        draft.replace(self._file)


@pytest.fixture
def clock(tmp_path, sanitized):
    if sanitized:
        pytest.skip("a sanitizer must be the first to intercept the allocator and the clock")
    return WallClock(tmp_path)


@pytest.fixture
def jump(broker_with_clock, clock, open_raw):
    """jump(days) returns once the broker is seen to live that far from today."""
    def to(days):
        clock.set(days)
        port = open_raw(broker_with_clock).socket.getsockname()[1]
        (stamp,) = [connection["connected_at"] for connection
                    in broker_with_clock.api("connections") if connection["peer_port"] == port]
        assert round((stamp / 1000 - time.time()) / DAY_SECONDS) == days

    return to


@pytest.fixture
def broker_with_clock(start_broker, clock):
    return start_broker(env=clock.environment)


def hold_a_delivery(client, queue, timeout_ms):
    client.call(spec.Queue.Declare(queue=queue, arguments={"x-consumer-timeout": timeout_ms}))
    client.publish(queue, b"held")
    client.consume(queue)
    return client.read_delivery().method.delivery_tag


both_ways = pytest.mark.parametrize("days", [400, -400], ids=["forwards", "backwards"])


@both_ways
def test_a_jump_fires_no_time_out(broker_with_clock, jump, open_channel, open_raw, dial, days):
    broker = broker_with_clock
    quiet, holder, channel = dial(broker.url), open_raw(broker), open_channel(broker)
    quiet.open(heartbeat=600)
    tag = hold_a_delivery(holder, "jobs", HOUR_MS)
    channel.queue_declare("unused", arguments={"x-expires": HOUR_MS})
    login = {"Authorization": "Bearer " + Api(broker.http_url).post("session")["token"]}
    began, greeting, asking = time.monotonic(), dial(broker.url), dial(broker.http_url)
    greeting.start()
    request = http_head("GET", "whoami")
    asking.send_bytes(request[:20])

    # There and back, so that each timer meets both directions, and one is set in between.
    for offset in days, 0:
        jump(offset)
        # A timer that the jump made overdue would ring before this one.
        hold_a_delivery(late := open_raw(broker), f"late-{offset}", 200)
        late.expect_channel_close(406)
        assert Api(broker.http_url, None).request("GET", "whoami", headers=login).status == 200

    try:
        greeting.log_in()
        greeting.expect(spec.Connection.Tune, 0)
        asking.send_bytes(request[20:])
        assert asking.http_reply().status == 200
    except (AssertionError, ConnectionError):
        # On a very busy machine they may really have been too slow.
        if time.monotonic() - began < HANDSHAKE_SECONDS:
            raise
    quiet.round_trip()
    holder.send(spec.Basic.Ack(tag))
    holder.round_trip()
    assert queue_exists(channel.connection, "unused")


@both_ways
def test_a_jump_puts_off_no_time_out(broker_with_clock, jump, open_raw, dial, days):
    broker = broker_with_clock
    holder, silent = open_raw(broker), dial(broker.url)
    holder.call(spec.Queue.Declare(queue="unused", arguments={"x-expires": 1500}))
    hold_a_delivery(holder, "jobs", 1500)
    silent.open(heartbeat=1)
    jump(days)
    holder.expect_channel_close(406, "delivery acknowledgement on channel 1 timed out...")
    assert silent.read_until_closed().startswith(wire.frame(*HEARTBEAT))
    wait_until(lambda: not Api(broker.http_url).exists("queues/%2F/unused"), "the queue to expire")


def test_a_messages_ttl_follows_the_wall_clock(broker_with_clock, jump, open_channel):
    # It has to, since time while the broker is down counts.
    channel = open_channel(broker_with_clock)
    channel.queue_declare("jobs")
    for hours in 1, 48:
        publish(channel, "jobs", b"%d" % hours, expiration=str(hours * HOUR_MS))
    jump(1)
    api = Api(broker_with_clock.http_url)
    api.wait_for("queues/%2F/jobs", {"messages": 1})
    assert [message["payload"] for message in api.take("/", "jobs")] == ["48"]


def test_a_deduplication_key_lasts_five_minutes(broker_with_clock, clock, open_channel):
    channel = open_channel(broker_with_clock)
    channel.queue_declare("jobs", arguments=DEDUPLICATING)
    for minutes in 0, 4, 5:
        clock.set(days=minutes / (24 * 60) * 1.001)
        publish(channel, "jobs", b"%d" % minutes, message_id="1")
    assert contents(channel, "jobs") == [b"0", b"5"]


@pytest.mark.usefixtures("one_thread_count")
def test_deduplication_keys_run_out_and_leave_the_disk(broker_with_clock, clock, jump, open_raw):
    broker, count, size = broker_with_clock, 20_000, 1000
    # A false clock is slow to read, so the bulk goes in without it.
    broker.env = {}
    broker.restart()
    client = open_raw(broker)
    # The messages go at once, and leave their keys.
    client.call(spec.Queue.Declare(queue="jobs", durable=True, arguments={
        **DEDUPLICATING, "x-cache-ttl": 36 * HOUR_MS, "x-max-length": 0, "x-queue-type": "quorum"}))

    def duplicates_after_publishing(count):
        open_raw(broker).publish_confirmed("jobs", ((b"", wire.headers_property(wire.entries(
            keyed(wire.field("x", numbered_body(number, size)))))) for number in range(count)))
        return broker.api("queues/%2F/jobs")["messages_deduplicated"]

    assert duplicates_after_publishing(count) == 0
    broker.env = clock.environment
    # The start moves the keys from the log to tables.
    broker.restart(crash=True)
    assert broker.disk_usage(".sst") > count * size // 2
    jump(1)
    assert duplicates_after_publishing(10) == 10
    jump(2)
    assert duplicates_after_publishing(10) == 10, "keys that have run out are still in force"
    jump(4)
    # The store looks for space to give back every 10 s.
    wait_until(lambda: broker.disk_usage(".sst") < count * size // 10, "the keys to go")


def test_a_broker_that_was_frozen_blames_no_client_for_the_silence(broker, dial):
    talkative, silent = (dial(broker.url).open(heartbeat=1) for _ in range(2))
    os.kill(broker.pid, signal.SIGSTOP)
    try:
        # Twice what a client is given.
        for _ in range(10):
            talkative.send_bytes(wire.frame(*HEARTBEAT))
            time.sleep(0.5)
    finally:
        os.kill(broker.pid, signal.SIGCONT)
    # The heartbeat shows that the overdue timer has rung.
    assert silent.read_frame() == HEARTBEAT
    for client in silent, talkative:
        client.round_trip()
    assert "missed heartbeats" not in broker.log


def test_a_client_that_is_not_read_is_not_closed_for_missing_heartbeats(start_broker, dial):
    broker = start_broker("--disk-free-limit", "1000TiB")
    blocked = dial(broker.url).open(heartbeat=1, capabilities={"connection.blocked": True})
    blocked.publish("nowhere", b"")
    blocked.expect(spec.Connection.Blocked, 0)
    # The broker's own heartbeats are the clock: a client that it reads is dropped within five.
    for _ in range(8):
        assert blocked.read_frame() == HEARTBEAT
