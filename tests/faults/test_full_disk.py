"""A broker whose disk fills, by its own writes or by another program's."""

import os
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from pika import spec

from support import wire
from support.api import Api
from support.backlog import MIB, Backlog
from support.disk import MOUNTS, SIZE, fill_up, small_disk
from support.raw import CAPABILITIES, RawClient
from support.waiting import wait_until


@pytest.fixture(params=MOUNTS)
def disk(request, tmp_path):
    with small_disk(request.param, tmp_path) as mounted:
        yield mounted


@pytest.fixture
def broker(disk, start_broker, one_thread_count):
    broker = start_broker("--data-dir", disk / "data")
    yield broker
    broker.finish()


@pytest.fixture
def publisher(broker, clients):
    def connect():
        client = RawClient(broker.url)
        clients.callback(client.drop)
        return client.open(capabilities={**CAPABILITIES, "connection.blocked": True})

    return connect


def expect_blocked(client):
    while (method := client.read_method()).NAME != "Connection.Blocked" or (
            method.reason != "low on disk"):
        assert method.NAME.startswith("Connection.") and "locked" in method.NAME, method


def drain(client, backlog, numbers):
    """Consumes and acknowledges; returns once the acknowledgements are on disk."""
    client.call(spec.Basic.Qos(prefetch_count=100))
    client.consume(backlog.queue)
    for number in numbers:
        client.send(spec.Basic.Ack(backlog.read(client, number).delivery_tag))
    client.close()


def is_well(broker):
    return broker.http("/api/health/checks/alarms").status == 200


class DelayedBacklog(Backlog):
    """Persistent messages, each of which is written a second time when it falls due."""

    HEADERS = wire.entries({"x-deliver-after": wire.field("I", 1000)})

    def message(self, number):
        return super().message(number)[0], b"\x30\x00" + wire.long_string(self.HEADERS) + b"\x02"


@pytest.mark.parametrize("kind", ["persistent", "transient", "delayed"])
def test_more_than_the_disk_holds_goes_through(broker, disk, publisher, open_raw, kind):
    backlog = (DelayedBacklog if kind == "delayed" else Backlog)(
        "jobs", SIZE * 5 // 4 // 20_000, 20_000, lambda _: kind == "persistent")
    client = publisher()
    client.call(spec.Queue.Declare(queue="jobs", durable=True))

    def publish_all():
        for number in range(backlog.count):
            client.publish("jobs", *backlog.message(number))

    sender = threading.Thread(target=publish_all)
    sender.start()
    expect_blocked(client)
    assert os.statvfs(disk).f_bavail > 0
    drain(open_raw(broker), backlog, range(backlog.count))
    sender.join()
    assert "store has failed" not in broker.log
    wait_until(lambda: is_well(broker), "the alarm to end")


def test_space_comes_back_from_files_that_another_queue_shares(broker, disk, publisher, open_raw):
    client, sent = publisher(), 0
    drained, kept = Backlog("drained", 0, 20_000), Backlog("kept", 0, 20_000)
    for backlog in drained, kept:
        client.call(spec.Queue.Declare(queue=backlog.queue, durable=True))
    # The larger part stays, so no file is mostly garbage.
    while sent < 50 * MIB:
        for backlog, share in (drained, 2), (kept, 3):
            for _ in range(share):
                client.publish(backlog.queue, *backlog.message(backlog.count))
                backlog.count, sent = backlog.count + 1, sent + backlog.size
    client.close()
    # A start empties the log, whose space could otherwise end the alarm.
    broker.restart()
    (disk / "other").write_bytes(bytes(max(shutil.disk_usage(disk).free - 10 * MIB, 0)))
    wait_until(lambda: not is_well(broker), "the alarm")

    drain(open_raw(broker), drained, range(drained.count))
    wait_until(lambda: is_well(broker), "the alarm to end")
    kept.expect_exactly(open_raw(broker), range(kept.count))
    assert "store has failed" not in broker.log


@pytest.mark.limit("Disk space for dead letters")
@pytest.mark.parametrize("death", ["expired", "rejected"])
def test_dead_letters_that_outgrow_the_disk_wait_for_room(broker, open_raw, death):
    client, copies = open_raw(broker), ["a", "b", "c", "d"]
    for queue in copies:
        client.call(spec.Queue.Declare(queue=queue, durable=True))
        client.call(spec.Queue.Bind(queue=queue, exchange="amq.fanout"))
    backlog = Backlog("jobs", 1200, 20_000)
    backlog.fill(open_raw(broker))
    rules = {"dead-letter-exchange": "amq.fanout"}
    if death == "expired":
        rules["message-ttl"] = 0
    assert Api(broker.http_url).request(
        "PUT", "policies/%2F/all", {"pattern": "^jobs$", "definition": rules}).status == 201
    if death == "rejected":
        client.consume("jobs")
        tags = [client.read_delivery()[0].delivery_tag for _ in range(backlog.count)]
        client.send(spec.Basic.Nack(tags[-1], multiple=True, requeue=False))
    wait_until(lambda: not is_well(broker), "the alarm")

    def read_all(queue):
        reader = open_raw(broker)
        reader.consume(queue, no_ack=True)
        return [reader.read_delivery()[2] for _ in range(backlog.count)]

    with ThreadPoolExecutor(len(copies)) as pool:
        for bodies in pool.map(read_all, copies):
            assert bodies == [backlog.message(number)[0] for number in range(backlog.count)]
    assert "store has failed" not in broker.log


@pytest.mark.parametrize("restart", ["no restart", "clean restart", "kill -9"])
def test_another_program_fills_the_disk(broker, disk, publisher, open_raw, restart):
    backlog = Backlog("jobs", 1500, 20_000)
    backlog.fill(open_raw(broker))
    if restart == "no restart":
        # Or a pause of ours would look as if we had finished, and we would get the ballast's room.
        os.kill(broker.pid, signal.SIGSTOP)
        fill_up(disk)
        os.kill(broker.pid, signal.SIGCONT)
    else:
        broker.kill() if restart == "kill -9" else broker.stop()
        fill_up(disk)
        broker.start()
    wait_until(lambda: "publishers are blocked" in broker.log, "the alarm")
    wait_until(lambda: not (disk / "data/ballast").exists(), "the ballast to go")
    # A flush that was under way has failed, which the next write finds out.
    wait_until(lambda: declares_later(publisher), "the broker to write")

    blocked = publisher()
    blocked.publish("later", b"held back", wire.PERSISTENT)
    expect_blocked(blocked)
    drain(open_raw(broker), backlog, range(backlog.count))

    # The space of the drained messages is enough.
    blocked.expect(spec.Connection.Unblocked, 0)
    blocked.close()
    broker.restart(crash=True)
    assert open_raw(broker).message_count("jobs") == 0
    assert open_raw(broker).get("later").body == b"held back"


def test_a_redrive_stops_when_the_disk_has_no_room_and_says_how_far_it_got(broker, disk, open_raw):
    backlog, target = Backlog("dead", 1500, 20_000), Backlog("jobs", 0, 20_000)
    for each in backlog, target:
        each.fill(open_raw(broker))
    broker.kill()
    fill_up(disk)
    broker.start()
    wait_until(lambda: not (disk / "data/ballast").exists(), "the ballast to go")
    status, _, reason = Api(broker.http_url).request(
        "POST", "queues/%2F/dead/redrive", {"target": "jobs"}).refusal()
    assert status == 503 and "the disk has no room to move messages" in reason
    moved = int(reason.partition("done before that: ")[2] or 0)
    (disk / "other").unlink()
    target.expect_exactly(open_raw(broker), range(moved))
    backlog.expect_exactly(open_raw(broker), range(moved, backlog.count))


def declares_later(connect):
    try:
        client = connect()
        client.send(spec.Queue.Declare(queue="later", durable=True))
        return isinstance(client.read_method(), spec.Queue.DeclareOk)
    except ConnectionError:
        return False


def test_a_disk_with_no_room_at_all_is_waited_out(broker, disk, open_raw):
    backlog = Backlog("jobs", 100, 20_000)
    backlog.fill(open_raw(broker))
    broker.stop()
    (disk / "data/ballast").unlink()
    fill_up(disk)

    starter = threading.Thread(target=broker.start)
    starter.start()
    wait_until(lambda: broker.is_running and "No space left" in broker.log, "the failure")
    (disk / "other").unlink()
    starter.join()
    backlog.expect_exactly(open_raw(broker), range(100))


def test_a_body_that_the_disk_has_no_room_for_holds_up_only_its_sender(broker, publisher, open_raw):
    client = publisher()
    client.send_bytes(wire.method_frame(1, spec.Basic.Publish(routing_key="jobs")),
                      wire.header_frame(1, SIZE, wire.PERSISTENT))
    expect_blocked(client)
    Backlog("jobs", 10, 100_000).fill(open_raw(broker))
    assert is_well(broker)


def test_a_backup_does_not_fill_the_disk_that_it_is_copied_to(start_broker, disk, open_raw,
                                                              one_thread_count):
    broker = start_broker("--backup-dir", disk / "backups", "--disk-free-limit", "256MiB")
    Backlog("jobs", 1500, 20_000).fill(open_raw(broker))
    status, _, reason = Api(broker.http_url).request("POST", "backups", {}).refusal()
    assert status == 503
    assert reason.endswith(f"it would leave less than {256 * MIB} bytes of its disk free")
    assert list((disk / "backups").iterdir()) == []
