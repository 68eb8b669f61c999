"""A queue with deduplication keys, and with a group in each state that must outlast a restart."""

from conformance.extensions.tools import (
    DEDUPLICATING, GROUPED, HOUR_MS, backoff, labels_of, merged, publish_grouped)
from support.client import drain, get, message_count

# A nack waits, and a reject or a closed connection does not.
EVERY_FEATURE = merged(DEDUPLICATING, GROUPED, backoff(HOUR_MS, type="returned"),
                       {"x-max-priority": 5})
# The first of group f fails, of h is held, of q is requeued, and of s succeeds. n is not reached.
LABELS = "f1 f2 h1 h2 q1 q2 s1 s2 s3".split()
LAST = "n1"


def store(channel, queue, *labels, **properties):
    for label in labels:
        publish_grouped(channel, queue, label, message_id=label, delivery_mode=2, **properties)


def stop_groups_midway(channel, queue):
    """Leaves 9 messages, and returns once all is on disk."""
    store(channel, queue, *LABELS)
    failed, _, requeued, succeeded = (
        message.method.delivery_tag for message in drain(channel, queue, auto_ack=False))
    channel.basic_nack(failed)
    channel.basic_ack(succeeded)
    assert get(channel, queue).body == b"s2"
    channel.basic_reject(requeued)
    store(channel, queue, LAST)


def expect_groups_midway(channel, queue):
    store(channel, queue, *LABELS, LAST)
    assert message_count(channel, queue) == 8
    store(channel, queue, "f3", "h3", "n2", priority=5)
    for expected in "h1 n1 q1 s2", "h2 n2 q2 s3", "h3", "":
        held = drain(channel, queue, auto_ack=False)
        assert sorted(labels_of(held).split()) == expected.split()
        channel.basic_ack(0, multiple=True)
