"""What clients did and saw, as a list of these events.

Clients on several threads append to one list: what they send before they send it, and what they
receive afterwards. So an effect never stands before its cause. A queue has one consumer at a time.
"""

from typing import NamedTuple

ACK, REQUEUE, REJECT = "ack", "requeue", "reject"


class Message(NamedTuple):
    """`number` rises in the order in which one publisher, the `stream`, sends."""
    stream: str
    number: int
    size: int = 100
    priority: int = 0
    ttl_ms: int = 0
    persistent: bool = True


class Published(NamedTuple):
    message: Message
    queues: tuple[str, ...]


class Confirmed(NamedTuple):
    published: Published


class Delivered(NamedTuple):
    """`death` is a dead letter's reason."""
    queue: str
    message: Message
    redelivered: bool = False
    death: str = ""


class Settled(NamedTuple):
    queue: str
    message: Message
    outcome: str


class Synced(NamedTuple):
    """The broker has said that what was settled in `queue` since the last crash is on disk."""
    queue: str


class Committing(NamedTuple):
    """A transaction's events are recorded only here. One that is rolled back has none."""
    publishes: tuple[Published, ...]
    acks: tuple[Settled, ...]


class Committed(NamedTuple):
    transaction: Committing


class Changing(NamedTuple):
    """One request is to turn all the definitions of a `subject` into `state`."""
    subject: str
    state: dict


class Changed(NamedTuple):
    subject: str


class Found(NamedTuple):
    subject: str
    state: dict


class Crashed(NamedTuple):
    """Recorded once every client has ended."""
