"""The checker passes what a crash may do, and names each thing that it may not."""

import pytest
from pika import spec

from faults.kills import checker
from faults.kills.history import (ACK, REJECT, REQUEUE, Changed, Changing, Committed, Committing,
                                  Confirmed, Crashed, Delivered, Found, Message, Published,
                                  Settled, Synced)
from faults.kills.session import body_of, properties_of, recognise
from support import wire
from support.raw import RawMessage

FIRST, SECOND, BRIEF = Message("s", 1), Message("s", 2), Message("s", 3, ttl_ms=5)
DEBIT, CREDIT = Message("t", 1), Message("t", 2)
CRASH = [Crashed()]
TRANSACTION = Committing((Published(DEBIT, ("a",)), Published(CREDIT, ("b",))),
                         (Settled("q", FIRST, ACK),))


def confirmed(*messages):
    sent = [Published(message, ("q",)) for message in messages]
    return sent + [Confirmed(published) for published in sent]


def taken(message, outcome=ACK, queue="q", again=False, death=""):
    return [Delivered(queue, message, again, death), Settled(queue, message, outcome)]


def dead(message, death="rejected"):
    return taken(message, queue="dead", death=death)


HELD = confirmed(FIRST) + [Delivered("q", FIRST)]
REJECTED = confirmed(FIRST) + taken(FIRST, REJECT)
IN_DOUBT = HELD + [TRANSACTION] + CRASH
BOOKED = taken(DEBIT, queue="a") + taken(CREDIT, queue="b")
BACK = taken(FIRST, again=True)
ASKED = [Found("users", {}), Changing("users", {"ann": 1})]

ALLOWED = {
    "an unconfirmed message goes": [Published(FIRST, ("q",))] + CRASH,
    "a transient message goes": confirmed(FIRST._replace(persistent=False)) + CRASH,
    "an unsynced ack is undone": confirmed(FIRST) + taken(FIRST) + CRASH + [Synced("q")] + BACK,
    "a requeued message comes late":
        confirmed(FIRST, SECOND) + taken(FIRST, REQUEUE) + taken(SECOND) + BACK,
    "a rejection happens": REJECTED + CRASH + dead(FIRST),
    "a rejection does not": REJECTED + CRASH + BACK,
    "a message expires": confirmed(BRIEF) + CRASH + dead(BRIEF, "expired"),
    "an unanswered commit happens": IN_DOUBT + BOOKED,
    "an unanswered commit does not": IN_DOUBT + BACK,
    "an unanswered change happens": ASKED + CRASH + [Found("users", {"ann": 1})],
    "an unanswered change does not": ASKED + CRASH + [Found("users", {})],
}

FORBIDDEN = {
    checker.LOST: [
        confirmed(FIRST) + CRASH,
        HELD + CRASH,
        confirmed(FIRST) + taken(FIRST, REQUEUE) + CRASH,
        REJECTED + [Delivered("dead", FIRST, death="rejected")] + CRASH,
        HELD + [TRANSACTION, Committed(TRANSACTION)] + CRASH],
    checker.INVENTED: [
        taken(FIRST),
        confirmed(FIRST) + taken(FIRST) + taken(FIRST, queue="a"),
        confirmed(FIRST) + dead(FIRST),
        confirmed(FIRST) + dead(FIRST, "expired")],
    checker.DUPLICATED: [HELD + BACK],
    checker.REORDERED: [
        confirmed(FIRST, SECOND) + taken(SECOND) + CRASH + taken(FIRST),
        confirmed(FIRST, SECOND) + taken(FIRST, REQUEUE) + CRASH + taken(SECOND) + BACK],
    checker.RETURNED: [confirmed(FIRST) + taken(FIRST) + [Synced("q")] + CRASH + BACK],
    checker.NOT_FLAGGED: [HELD + CRASH + taken(FIRST)],
    checker.SPLIT_TRANSACTION: [
        IN_DOUBT + taken(DEBIT, queue="a"), IN_DOUBT + BOOKED + BACK, IN_DOUBT],
    checker.SPLIT_DEAD_LETTER: [
        REJECTED + CRASH,
        REJECTED + dead(FIRST) + CRASH + BACK,
        confirmed(BRIEF) + CRASH + taken(BRIEF) + dead(BRIEF, "expired")],
    checker.UNDONE: [
        ASKED + [Changed("users")] + CRASH + [Found("users", {})],
        ASKED + CRASH + [Found("users", {"ann": 1})] + CRASH + [Found("users", {})]],
}


def broken_promises(history):
    return {violation.promise for violation in checker.violations(history, {"q": "dead"})}


@pytest.mark.parametrize("case", ALLOWED)
def test_what_a_crash_may_do_passes(case):
    assert broken_promises(ALLOWED[case]) == set()


@pytest.mark.parametrize("promise", FORBIDDEN)
def test_each_broken_promise_is_named(promise):
    for history in FORBIDDEN[promise]:
        assert broken_promises(history) == {promise}, history


def test_only_an_intact_message_is_recognised():
    def is_recognised(body, properties):
        delivery = RawMessage(spec.Basic.Deliver(), properties, body)
        return recognise("q", delivery).message == message

    message = Message("s", 1, size=3_000_000, priority=2)
    body, properties = body_of(message), properties_of(message)
    assert is_recognised(body, properties)
    assert not is_recognised(body, wire.PERSISTENT)
    for damaged in body[:-1], body[1:], body[:-1] + bytes([body[-1] ^ 1]):
        assert not is_recognised(damaged, properties)
