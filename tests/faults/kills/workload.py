"""Mixed load on whatever serves `url` and `http_url`, a broker that is about to fail."""

import contextlib
import functools
import http.client
import json
import random
import threading
from collections import Counter

from pika import spec

from faults.kills import administration, traffic
from faults.kills.checker import violations
from faults.kills.history import Changed, Confirmed, Crashed, Delivered, Settled
from faults.kills.session import Session
from support.api import Api
from support.backlog import MIB
from support.waiting import PATIENCE_SECONDS, wait_until

BROKEN_CONNECTION = (OSError, http.client.HTTPException, json.JSONDecodeError)
EVERY_KIND = {"confirmed", "confirmed, 1 MiB or more", "committed", "ack", "requeue", "reject",
              "synced", "delivered, expired", "delivered, rejected", "changed topology",
              "changed catalog"}


def kind_of(event):
    if isinstance(event, Confirmed) and event.published.message.size >= MIB:
        return "confirmed, 1 MiB or more"
    if isinstance(event, Delivered) and event.death:
        return f"delivered, {event.death}"
    if isinstance(event, Changed):
        return f"changed {event.subject}"
    return event.outcome if isinstance(event, Settled) else type(event).__name__.lower()


class Workload:
    """`prepare`, then `run_until` any number of times, then `audit`; and so again."""

    def __init__(self, seed, backlog_bytes):
        self.history = []
        # Of the events that have been audited.
        self.tally = Counter()
        self._rng = random.Random(seed)
        self._backlog_bytes = backlog_bytes

    def prepare(self, broker):
        self.history.clear()
        with Session(broker.url, self.history) as session:
            traffic.declare_queues(session)
            self._look_at_definitions(broker, session)
            session.call(spec.Confirm.Select())
            traffic.add_to_backlog(session, self._backlog_bytes // traffic.BACKLOG_BODY_SIZE)

    def has_done_everything(self):
        return EVERY_KIND <= set(map(kind_of, self.history.copy()))

    def run_until(self, broker, is_time, fail):
        """Runs the clients, and calls `fail`, which must break their connections, amid them."""
        is_failing, errors = threading.Event(), []

        def run(client, rng):
            try:
                with Session(broker.url, self.history) as session:
                    client(session, rng)
            except Exception as error:
                if not (is_failing.is_set() and isinstance(error, BROKEN_CONNECTION)):
                    errors.append(error)

        threads = [threading.Thread(target=run, args=(client, random.Random(self._rng.random())),
                                    daemon=True) for client in self._clients(broker)]
        with contextlib.ExitStack() as afterwards:
            for thread in threads:
                thread.start()
                afterwards.callback(thread.join, PATIENCE_SECONDS)
            afterwards.callback(fail)
            afterwards.callback(is_failing.set)
            wait_until(lambda: errors or is_time(), "the clients to get on", 5 * PATIENCE_SECONDS)
        if errors:
            raise errors[0]
        assert not any(thread.is_alive() for thread in threads)
        self.history.append(Crashed())

    def audit(self, broker):
        """Drains every queue, and returns the promises that were broken since `prepare`."""
        with Session(broker.url, self.history) as session:
            self._look_at_definitions(broker, session)
            sizes = {queue: traffic.drain(session, queue) for queue in traffic.QUEUES}
        self.tally.update(map(kind_of, self.history))
        found = violations(self.history, traffic.DEAD_LETTER_QUEUES)
        assert found or sizes["backlog"] >= self._backlog_bytes
        return found

    @staticmethod
    def _look_at_definitions(broker, session):
        for subject in administration.SUBJECTS:
            administration.look_at(subject, Api(broker.http_url), session)

    @staticmethod
    def _clients(broker):
        consumed = [queue for queue in traffic.QUEUES if queue not in ("orders", "backlog")]
        return [traffic.publish_small, traffic.publish_large, traffic.publish_orders,
                traffic.book_orders, traffic.rotate_backlog,
                *(functools.partial(traffic.consume, queue) for queue in consumed),
                *(functools.partial(administration.keep_changing, subject, Api(broker.http_url))
                  for subject in administration.SUBJECTS)]
