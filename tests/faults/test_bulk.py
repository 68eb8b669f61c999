"""Work on very many messages or queues at once is cut into slices, and counted exactly."""

import resource

import pytest
from pika import spec

from conformance.extensions.tools import dead_letter_to
from support import wire
from support.api import Api
from support.backlog import MIB, Backlog


@pytest.fixture
def broker(start_broker):
    return start_broker("--memory-limit", "32MiB")


def fill_with_small_messages(client, queue, count):
    frames = (wire.method_frame(1, spec.Basic.Publish(routing_key=queue))
              + wire.content_frames(1, b"x", wire.PERSISTENT))
    for _ in range(count // 1000):
        client.send_bytes(frames * 1000)
    assert client.message_count(queue) == count


def declare_many(client, count, then, **options):
    """Each declare is followed by the method then(queue). Only the end is awaited."""
    for queue in map("queue-{}".format, range(count)):
        client.send(spec.Queue.Declare(queue=queue, durable=True, nowait=True, **options))
        client.send(then(queue))
    client.round_trip()


def bind_to_fanout(queue):
    return spec.Queue.Bind(0, queue, "amq.fanout", "", nowait=True)


@pytest.mark.parametrize("method", [spec.Queue.Purge, spec.Queue.Delete], ids=["purge", "delete"])
def test_emptying_a_huge_queue_costs_the_event_loops_little(broker, open_raw, sanitized, method):
    # Other queues wait only while a loop works, and its CPU time is the same on a busy machine.
    client, count = open_raw(broker), 100_000 if sanitized else 1_000_000
    client.call(spec.Queue.Declare(queue="huge", durable=True))
    fill_with_small_messages(client, "huge", count)
    broker.restart()
    client, before = open_raw(broker), broker.cpu_seconds("loop")
    assert client.call(method(queue="huge")).message_count == count
    emptying = broker.cpu_seconds("loop") - before
    client.call(spec.Queue.Declare(queue="other", durable=True))
    fill_with_small_messages(client, "other", count // 10)
    filling_a_tenth = broker.cpu_seconds("loop") - before - emptying
    assert emptying < filling_a_tenth / 2


def test_other_queues_are_served_while_a_huge_one_overflows(broker, open_raw, sanitized):
    client, count = open_raw(broker), 100_000 if sanitized else 500_000
    client.call(spec.Queue.Declare(queue="other"))
    client.call(spec.Queue.Declare(queue="huge", durable=True,
                                   arguments={"x-max-length-bytes": count}))
    fill_with_small_messages(client, "huge", count)
    client.publish("other", b"served")
    # One write, so that the order of events owes nothing to this client's speed.
    client.send_bytes(wire.method_frame(1, spec.Basic.Publish(routing_key="huge")),
                      wire.content_frames(1, bytes(count)),
                      wire.method_frame(1, spec.Basic.Get(queue="other", no_ack=True)),
                      wire.method_frame(1, spec.Queue.Declare(queue="huge", passive=True)))
    assert client.read_content(client.expect(spec.Basic.GetOk)).body == b"served"
    assert client.expect(spec.Queue.DeclareOk).message_count > 1
    Api(broker.http_url).wait_for("queues/%2F/huge", {"messages": 1})


def test_thousands_of_auto_delete_queues_do_not_hold_up_a_stop(broker, open_raw):
    backlog = Backlog("jobs", 10)
    backlog.fill(open_raw(broker))
    declare_many(open_raw(broker), 5000,
                 lambda queue: spec.Basic.Consume(queue=queue, nowait=True), auto_delete=True)
    setting_up = broker.cpu_seconds()
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    broker.stop()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    whole_life = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    assert whole_life - setting_up < 3 * setting_up
    broker.start()
    backlog.expect_exactly(open_raw(broker), range(10))


@pytest.fixture
def small_batches_only(broker):
    """A batch goes into one log file, so a cap on the size of files is one on batches too."""
    resource.prlimit(broker.pid, resource.RLIMIT_FSIZE, (16 * MIB, 16 * MIB))


@pytest.mark.usefixtures("small_batches_only")
def test_a_burst_that_fans_out_is_written_in_bounded_batches(broker, open_raw):
    client, backlog = open_raw(broker), Backlog("queue-199", 16, 16_000)
    declare_many(client, 200, bind_to_fanout)
    publish = wire.method_frame(1, spec.Basic.Publish(exchange="amq.fanout", routing_key=""))
    client.send_bytes(*(publish + wire.content_frames(1, *backlog.message(number))
                        for number in range(backlog.count)))
    client.close()
    backlog.expect_exactly(open_raw(broker), range(backlog.count))


@pytest.mark.usefixtures("small_batches_only")
def test_a_transaction_is_refused_if_fanning_out_makes_its_one_write_too_large(broker, open_raw):
    client = open_raw(broker)
    declare_many(client, 200, bind_to_fanout)
    client.call(spec.Tx.Select())
    # A large body is stored only once.
    client.publish("", bytes(100_000), wire.PERSISTENT, exchange="amq.fanout")
    client.call(spec.Tx.Commit())
    for _ in range(8):
        client.publish("", bytes(16_000), wire.PERSISTENT, exchange="amq.fanout")
    client.send(spec.Tx.Commit())
    client.expect_channel_close(406, "transaction is too large...")
    assert open_raw(broker).message_count("queue-0") == 1


@pytest.mark.usefixtures("small_batches_only")
def test_a_burst_of_dead_letters_is_written_in_bounded_batches(broker, open_raw):
    client, backlog = open_raw(broker), Backlog("source", 48 * 64, 16 * 1024)
    client.call(spec.Queue.Declare(queue="target", durable=True))
    backlog.fill(client)
    # All of it is dead-lettered at once, with no socket to set the pace.
    api = Api(broker.http_url)
    api.put("policies/%2F/none", {"pattern": "source", "definition": {
        "max-length": 0, "dead-letter-exchange": "", "dead-letter-routing-key": "target"}})
    api.wait_for("queues/%2F/target", {"messages": backlog.count})
    client.close()


def test_a_queue_counts_more_bytes_than_32_bits_hold(start_broker, open_raw, sanitized):
    if sanitized:
        pytest.skip("reading the body back for each queue takes minutes with a sanitizer")
    # Each of many queues passes its copy on to one, and the body is stored only once.
    broker, copies, size = start_broker(), 1100, 4 * MIB
    client = open_raw(broker)
    client.call(spec.Queue.Declare(queue="target", durable=True))
    declare_many(client, copies, bind_to_fanout,
                 arguments={"x-max-length": 0, **dead_letter_to("target")})
    client.publish_confirmed("", [(bytes(size), wire.PERSISTENT)], "amq.fanout")
    counts = {"messages": copies, "message_bytes": copies * size}
    Api(broker.http_url).wait_for("queues/%2F/target", counts)
    client.close()
    broker.restart()
    assert counts.items() <= broker.api("queues/%2F/target").items()
