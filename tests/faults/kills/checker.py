"""Holds a history to the broker's promises. It must end with every queue drained."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from faults.kills.history import ACK, REJECT, REQUEUE, Committed, Delivered

LOST = "a confirmed message was lost"
INVENTED = "a message was invented or changed"
DUPLICATED = "a message was delivered twice with no requeue or crash between"
REORDERED = "a message was overtaken"
RETURNED = "a message came back after its settlement was synced"
NOT_FLAGGED = "redelivered was wrongly false"
SPLIT_TRANSACTION = "a part of a transaction happened without the rest"
SPLIT_DEAD_LETTER = "a dead letter was in both queues or in neither"
UNDONE = "the definitions are not those last confirmed, nor those then asked for"


class Violation(NamedTuple):
    promise: str
    evidence: object


@dataclass(slots=True)
class Copy:
    """A message in one queue. A life is the time between two crashes, counted from 0."""
    born_in: int
    is_owed: bool = False
    delivered_in: int | None = None
    # Of the latest delivery.
    outcome: str | None = None
    dead_lettered_in: int | None = None
    # The promises that are broken if it never comes, and if it comes again.
    if_missing: str = LOST
    if_delivered: str | None = None


def violations(history, dead_letter_queues):
    """`dead_letter_queues` maps a queue to the one that gets its dead letters, and no others."""
    checker = _Checker(history, dead_letter_queues)
    for event in history:
        getattr(checker, f"on_{type(event).__name__.lower()}")(event)
    checker.look_for_losses()
    return checker.found


class _Checker:
    def __init__(self, history, dead_letter_queues):
        self.found = []
        self.life = 0
        self.copies = {}
        self.dead_letter_queues = dead_letter_queues
        self.sources = {dead: source for source, dead in dead_letter_queues.items()}
        self.unsynced = defaultdict(list)
        self.newest_ever = {}
        self.newest_in_life = {}
        self.possible_states = {}
        # A commit that a crash left unanswered shows its outcome only later.
        self.ever_delivered = {event.message for event in history if isinstance(event, Delivered)}
        self.committed = {event.transaction for event in history if isinstance(event, Committed)}

    def require(self, condition, promise, evidence):
        if not condition:
            self.found.append(Violation(promise, evidence))

    def on_published(self, event):
        for queue in event.queues:
            self.copies[queue, event.message] = Copy(self.life)

    def on_confirmed(self, event):
        for queue in event.published.queues:
            self.copies[queue, event.published.message].is_owed = True

    def on_committing(self, event):
        is_seen = any(published.message in self.ever_delivered for published in event.publishes)
        has_happened = is_seen or event in self.committed
        for published in event.publishes:
            for queue in published.queues:
                self.copies[queue, published.message] = Copy(
                    self.life, is_owed=has_happened,
                    if_missing=SPLIT_TRANSACTION if is_seen else LOST)
        for ack in event.acks:
            if copy := self.copies.get((ack.queue, ack.message)):
                if has_happened:
                    copy.outcome, copy.if_delivered = ACK, SPLIT_TRANSACTION
                else:
                    copy.if_missing = SPLIT_TRANSACTION

    def on_committed(self, event):
        """Taken into account beforehand."""

    def on_delivered(self, event):
        if event.queue in self.sources and (event.queue, event.message) not in self.copies:
            self.admit_dead_letter(event)
        if not (copy := self.copies.get((event.queue, event.message))):
            self.found.append(Violation(INVENTED, event))
            return
        self.require(not copy.if_delivered, copy.if_delivered, event)
        self.require(copy.dead_lettered_in in (None, self.life), SPLIT_DEAD_LETTER, event)
        self.require(event.redelivered or copy.delivered_in is None, NOT_FLAGGED, event)
        if copy.delivered_in == self.life:
            self.require(copy.outcome == REQUEUE, DUPLICATED, event)
        elif event.queue not in self.sources:
            self.check_order(self.newest_in_life, event)
            if copy.delivered_in is None:
                self.check_order(self.newest_ever, event)
        # Confirmed or not, what has outlived a crash is on disk.
        copy.is_owed |= copy.born_in < self.life
        copy.delivered_in, copy.outcome, copy.if_missing = self.life, None, LOST

    def admit_dead_letter(self, event):
        if not (source := self.copies.get((self.sources[event.queue], event.message))):
            return
        causes = {"rejected": source.outcome == REJECT, "expired": event.message.ttl_ms > 0}
        self.require(causes.get(event.death), INVENTED, event)
        was_acked = source.outcome == ACK and (
            source.if_delivered or source.delivered_in == self.life)
        self.require(not was_acked, SPLIT_DEAD_LETTER, event)
        source.dead_lettered_in = self.life
        # A dead letter is delivered only once its move is on disk.
        self.copies[event.queue, event.message] = Copy(self.life, is_owed=True)

    def check_order(self, newest, event):
        lane = event.queue, event.message.stream, event.message.priority
        self.require(event.message.number > newest.get(lane, -1), REORDERED, event)
        newest[lane] = event.message.number

    def on_settled(self, event):
        if copy := self.copies.get((event.queue, event.message)):
            copy.outcome = event.outcome
            if event.outcome != REQUEUE:
                self.unsynced[event.queue].append(copy)

    def on_synced(self, event):
        for copy in self.unsynced.pop(event.queue, []):
            copy.if_delivered = RETURNED

    def on_crashed(self, event):
        self.life += 1
        self.unsynced.clear()
        self.newest_in_life.clear()

    def on_changing(self, event):
        self.possible_states[event.subject].append(event.state)

    def on_changed(self, event):
        del self.possible_states[event.subject][:-1]

    def on_found(self, event):
        possible = self.possible_states.get(event.subject, [event.state])
        self.require(event.state in possible, UNDONE, (event, possible))
        self.possible_states[event.subject] = [event.state]

    def look_for_losses(self):
        for (queue, message), copy in self.copies.items():
            if not (copy.is_owed and message.persistent) or copy.dead_lettered_in is not None:
                continue
            if copy.outcome == REJECT:
                self.require(queue not in self.dead_letter_queues, SPLIT_DEAD_LETTER,
                             (queue, message))
            else:
                self.require(copy.outcome == ACK, copy.if_missing, (queue, message))
