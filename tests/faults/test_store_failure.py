"""A write that fails, here because the kernel refuses to let a file grow."""

import resource

import pytest
from pika import spec

from support import wire
from support.api import Api
from support.backlog import MIB, Backlog
from support.waiting import wait_until

REOPENED = "the store has been reopened"
NO_LIMIT = resource.RLIM_INFINITY


def limit_files_to(broker, size):
    resource.prlimit(broker.pid, resource.RLIMIT_FSIZE, (size, NO_LIMIT))


def publish_until_closed(client, backlog, first):
    """Returns the number of the message that got no confirm."""
    client.call(spec.Confirm.Select())
    for number in range(first, backlog.count):
        client.publish(backlog.queue, *backlog.message(number))
        answer = client.read_method()
        if not isinstance(answer, spec.Basic.Ack):
            assert (answer.reply_code, "disk has failed" in answer.reply_text) == (320, True)
            client.send(spec.Connection.CloseOk(), 0)
            return number
    pytest.fail("every write succeeded")


@pytest.fixture
def backlog(broker, open_raw):
    client = open_raw(broker)
    client.call(spec.Queue.Declare(queue="jobs", durable=True))
    client.close()
    return Backlog("jobs", 1000, 20_000)


def test_the_broker_reopens_its_store_and_keeps_all_it_confirmed(broker, open_raw, backlog):
    stored = 0
    for failures in 1, 2, 3:
        idle = open_raw(broker)
        limit_files_to(broker, MIB)
        confirmed = publish_until_closed(open_raw(broker), backlog, stored)
        assert confirmed > stored
        assert idle.expect(spec.Connection.Close, 0).reply_code == 320
        idle.drop()
        limit_files_to(broker, NO_LIMIT)
        wait_until(lambda: broker.log.count(REOPENED) == failures, "the store to be reopened")
        stored = open_raw(broker).message_count("jobs")
        assert stored in (confirmed, confirmed + 1)

    assert "File too large" in broker.log
    broker.restart(crash=True)
    backlog.expect_exactly(open_raw(broker), range(stored))


def test_clients_are_turned_away_while_it_cannot_and_a_stop_works(broker, open_raw, backlog):
    backlog.count = 100
    backlog.fill(open_raw(broker))
    client = open_raw(broker)
    limit_files_to(broker, MIB)
    client.call(spec.Confirm.Select())
    client.publish("jobs", b"too late", wire.PERSISTENT)
    assert client.expect(spec.Connection.Close, 0).reply_code == 320
    wait_until(lambda: "the store has failed" in broker.log, "the failure to be logged")

    with pytest.raises(ConnectionError):
        open_raw(broker)
    broker.restart()
    backlog.expect_exactly(open_raw(broker), range(100))


@pytest.mark.parametrize("route, body", [("users/ann", {"password": "secret", "tags": ""}),
                                         ("queues/%2F/new", {"durable": True})])
def test_a_request_that_waits_for_the_write_is_not_told_of_success(broker, open_raw, backlog,
                                                                   route, body):
    backlog.count = 100
    backlog.fill(open_raw(broker))
    limit_files_to(broker, MIB)
    try:
        assert Api(broker.http_url).request("PUT", route, body).status == 503
    except ConnectionError:
        pass
    limit_files_to(broker, NO_LIMIT)
    wait_until(lambda: REOPENED in broker.log, "the store to be reopened")
    assert broker.http(f"/api/{route}").status == 404
    Api(broker.http_url).put(route, body)


@pytest.mark.parametrize("cure", ["the fault passes", "a purge"])
def test_a_chunk_that_cannot_be_read_holds_up_only_its_queue(broker, open_raw, cure):
    def flip_a_bit():
        with blob.open("r+b") as file:
            file.seek(blob.stat().st_size // 2)
            byte = file.read(1)[0]
            file.seek(-1, 1)
            file.write(bytes([byte ^ 1]))

    def is_healthy():
        return broker.http("/api/health/checks/virtual-hosts").status == 200

    damaged, sound = Backlog("damaged", 5, 5000), Backlog("sound", 5, 5000)
    damaged.fill(open_raw(broker))
    broker.restart()
    [blob] = broker.data_dir.glob("store/*.blob")
    flip_a_bit()

    getter = open_raw(broker)
    for _ in range(damaged.count):
        getter.send(spec.Basic.Get(queue="damaged"))
        if isinstance(answer := getter.read_method(), spec.Connection.Close):
            break
        getter.read_content(answer)
    assert answer.reply_code == 541 and "queue 'damaged'" in answer.reply_text
    wait_until(lambda: "queue 'damaged' in vhost '/' is held up" in broker.log, "the warning")
    assert not is_healthy()
    assert b"\nleveret_unreadable_queues 1\n" in broker.http("/metrics").body
    sound.fill(open_raw(broker))
    sound.expect_exactly(open_raw(broker), range(sound.count))

    if cure == "a purge":
        open_raw(broker).call(spec.Queue.Purge(queue="damaged"))
        wait_until(is_healthy, "the health check to pass")
        damaged.fill(open_raw(broker))
    else:
        flip_a_bit()
        wait_until(is_healthy, "the health check to pass")
    damaged.expect_exactly(open_raw(broker), range(damaged.count))
