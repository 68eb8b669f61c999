"""Holds what clients have seen to the promise.

A message is (publisher, number). Each publisher numbers from 0, and after a failure sends again all
that was not confirmed.
"""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class History:
    sent: dict = field(default_factory=dict)  # How many, by publisher; as is the next.
    confirmed: dict = field(default_factory=dict)
    # (message, redelivered), from a queue that does not deduplicate and from one that does.
    plain: list = field(default_factory=list)
    once: list = field(default_factory=list)
    # (offset, message), from a stream that deduplicates: as it was followed, and as it ends up.
    followed: list = field(default_factory=list)
    replayed: list = field(default_factory=list)


def out_of_order(messages):
    highest = {}
    for publisher, number in messages:
        if number < highest.get(publisher, 0):
            yield publisher, number
        highest[publisher] = max(number, highest.get(publisher, 0))


def repeated(messages):
    return [message for message, count in Counter(messages).items() if count > 1]


def faults_in(history):
    """Each kind of fault that there is, with its first few messages."""
    confirmed = {(publisher, number) for publisher, count in history.confirmed.items()
                 for number in range(count)}
    replayed = [message for _, message in history.replayed]
    fresh = [message for message, redelivered in history.once if not redelivered]
    seen = {"plain": {message for message, _ in history.plain},
            "once": {message for message, _ in history.once}, "log": set(replayed)}
    found = {"enqueued twice in once": repeated(fresh), "enqueued twice in log": repeated(replayed),
             "reordered in once": out_of_order(fresh), "reordered in log": out_of_order(replayed),
             "read before its commit": set(history.followed) - set(history.replayed)}
    for queue, messages in seen.items():
        found[f"lost from {queue}"] = confirmed - messages
        found[f"invented in {queue}"] = [(publisher, number) for publisher, number in messages
                                         if number >= history.sent.get(publisher, 0)]
    return {kind: listed[:5] for kind, messages in found.items() if (listed := sorted(messages))}
