#!/usr/bin/python3
"""Measures a stream at size: memory under many readers, the time to seek, and compaction."""

import datetime
import random
import selectors
import statistics
import time
from pathlib import Path

from pika import spec

from brokers import Running, common_parser, count, parse_arguments, running
from harness import RawClient, wire
from jobs import Load, named_batches, random_names
from load import run_load, unique_name
from output import figure, print_table, write_json
from usage import usage_of

READERS = 100
SECONDS_OF_READING = 20
SEEKS = 200
KEYS = 1_000_000
VERSIONS = 5

Figures = list[tuple[str, float, str]]  # Each with its name and unit.


def subscribe(broker: Running, stream: str, start: object, prefetch: int) -> RawClient:
    client = RawClient(broker.url).open()
    client.call(spec.Basic.Qos(prefetch_count=prefetch))
    client.call(spec.Basic.Consume(queue=stream, arguments={"x-stream-offset": start}))
    return client


def seek_ms(broker: Running, stream: str, start: object) -> float:
    """From the connect to the first delivery."""
    began = time.perf_counter()
    client = subscribe(broker, stream, start, 1)
    client.expect(spec.Basic.Deliver)
    took = time.perf_counter() - began
    client.drop()
    return took * 1000


def read_side_by_side(broker: Running, stream: str, messages: int) -> Figures:
    """The frames are not parsed, or Python would be what is measured."""
    assert broker.pid
    acknowledge_all = wire.method_frame(1, spec.Basic.Ack(0, multiple=True))
    selector = selectors.DefaultSelector()
    clients = [subscribe(broker, stream, index * messages // READERS, 1000)
               for index in range(READERS)]
    for client in clients:
        selector.register(client.socket, selectors.EVENT_READ, client)
        client.send_bytes(acknowledge_all)
    delivered = dict.fromkeys(clients, 0)
    peak = 0
    began = time.monotonic()
    while time.monotonic() < began + SECONDS_OF_READING:
        for key, _ in selector.select(1):
            delivered[key.data] += key.data.socket.recv(1 << 20).count(b"x-stream-offset")
            key.data.send_bytes(acknowledge_all)
        peak = max(peak, usage_of(broker.pid).anonymous_bytes)
    for client in clients:
        client.drop()
    return [(f"Peak memory with {READERS} readers", peak / 1e6, " MB"),
            ("Delivered to them all", sum(delivered.values()) / SECONDS_OF_READING, "/s"),
            ("Delivered to the slowest", min(delivered.values()) / SECONDS_OF_READING, "/s")]


def readers(tool: Path, broker: Running, messages: int) -> Figures:
    stream = unique_name()
    began = time.time()
    append = run_load(tool, broker, "append", "--queue-name", stream, "--messages", messages)
    times = [datetime.datetime.fromtimestamp(random.uniform(began, time.time() - 1),
                                             datetime.timezone.utc) for _ in range(SEEKS)]
    offsets = [random.randrange(messages) for _ in range(SEEKS)]
    return [("Appended", append.rate, "/s"),
            ("Peak memory while appending", (append.peak_memory or 0) / 1e6, " MB"),
            *((f"Seek to {name}, median",
               statistics.median(seek_ms(broker, stream, start) for start in starts), " ms")
              for name, starts in (("an offset", offsets), ("a time", times))),
            *read_side_by_side(broker, stream, messages)]


def compaction(broker: Running) -> Figures:
    assert broker.process
    load = Load(broker, {"x-queue-type": "stream", "x-stream-compaction-key": "key"})
    keys = list(random_names(KEYS))
    began = time.monotonic()
    load.publish(named_batches(load.queue, "key", iter(random.choices(keys, k=KEYS * VERSIONS))),
                 KEYS * VERSIONS)
    while broker.process.api(f"queues/%2F/{load.queue}")["compacted_offset"] < KEYS * VERSIONS:
        load.note_memory()
        time.sleep(0.1)
    return [("Compacted", KEYS * VERSIONS / (time.monotonic() - began), "/s"),
            ("Peak memory while compacting", load.peak / 1e6, " MB")]


def main() -> None:
    parser = common_parser(__doc__, ["readers", "compaction"])
    parser.add_argument("--messages", type=count, default=50_000_000,
                        help="in the stream that the readers read (50000000)")
    arguments, contenders = parse_arguments(parser)
    if not all(contender.binary for contender in contenders):
        parser.error("each --broker needs binary=")
    random.seed(0)
    rows = []
    for contender in contenders:
        for case in arguments.only:
            with running(contender, arguments.scratch) as broker:
                figures = (readers(arguments.tool, broker, arguments.messages)
                           if case == "readers" else compaction(broker))
            rows += [(contender.name, *each) for each in figures]
    print_table(["Figure", "Broker", "Result"],
                ([name, broker, figure(value, unit)] for broker, name, value, unit in rows))
    write_json(arguments.json, [{"figure": name, "broker": broker, "value": value}
                                for broker, name, value, _ in rows])


if __name__ == "__main__":
    main()
