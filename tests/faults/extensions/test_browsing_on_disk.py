"""Browsing, deleting and redriving a backlog that is on disk, and through crashes."""

import json

import pytest

from conformance.extensions.tools import GROUPED, HOUR_MS, after, dead_letter_to, group
from faults.damage.stock import check
from faults.extensions.rig import BODY_SIZE, DEEP, body_of
from support.client import drain, get, message_count, wait_for_count
from support.memory import MemoryWatch
from support.waiting import wait_until

pytestmark = pytest.mark.usefixtures("one_thread_count")


def listed(rig, queue, **query):
    """The numbers of the messages, in order, and their ids."""
    items = rig.browser(queue).items(limit=1000, truncate=8, **query)
    return [int(item["payload"]) for item in items], [item["id"] for item in items]


@pytest.mark.parametrize("delivery_mode", [1, 2], ids=["transient", "persistent"])
@pytest.mark.parametrize("headers", [{}, after(HOUR_MS), group("stuck")],
                         ids=["ready", "delayed", "behind their group"])
def test_a_deep_backlog_is_listed_thinned_and_moved(rig, delivery_mode, headers):
    queue, target = rig.queue(GROUPED), rig.queue()
    if "x-group-id" in headers:
        rig.store(queue, body_of(DEEP), headers=headers)
        get(rig.channel, queue)
    rig.fill(queue, DEEP, delivery_mode, lambda number: {"headers": {**headers, "r": number % 3}})
    if "x-group-id" in headers:
        assert drain(rig.channel, queue) == []
    numbers, ids = listed(rig, queue, filter="r=0")
    assert numbers == list(range(0, DEEP, 3))
    assert rig.browser(queue).delete(ids) == {"deleted": DEEP // 3, "skipped": {}}
    assert rig.browser(queue).redrive(target=target, filter={"r": 1})["moved"] == DEEP // 3
    if delivery_mode == 2:
        rig.restart(crash=True)
    assert listed(rig, queue)[0][:DEEP // 3] == list(range(2, DEEP, 3))
    assert rig.numbers_in(target, DEEP // 3) == list(range(1, DEEP, 3))


def test_ids_outlast_a_crash_and_a_deletion_is_on_disk_when_it_is_answered(rig):
    queue = rig.queue()
    rig.fill(queue, 3)
    _, ids = listed(rig, queue)
    for gone in 1, 2:
        assert rig.browser(queue).delete(ids[:gone])["deleted"] == 1
        rig.restart(crash=True)
        assert listed(rig, queue)[1] == ids[gone:]


def test_dead_letters_beyond_the_memory_limit_are_redriven_within_it(start_rig, sanitized):
    limit = 32 * 2**20
    rig = start_rig("--memory-limit", limit)
    queue, count = rig.source(), DEEP if sanitized else 5 * limit // 4 // BODY_SIZE
    rig.fill(queue, count, properties_of=lambda number: {"expiration": "0"})
    wait_for_count(rig.channel, rig.dead, count)
    watch = MemoryWatch(rig.broker)
    assert listed(rig, rig.dead, filter="absent=1") == ([], [])
    assert rig.browser(rig.dead).redrive() == {"moved": count, "skipped": {}, "next": None}
    assert watch.peak() < limit or sanitized
    assert rig.numbers_in(queue, count) == list(range(count))


@pytest.mark.parametrize("arguments", [{}, GROUPED], ids=["ready", "behind their group"])
def test_a_deep_backlog_that_dies_again_at_once_is_moved_once(rig, arguments):
    dead = rig.queue(arguments)
    queue = rig.queue(dead_letter_to(dead), {"x-message-ttl": 0})
    rig.fill(queue, DEEP, properties_of=lambda number: {"headers": group("stuck")})
    wait_for_count(rig.channel, dead, DEEP)
    held = get(rig.channel, dead)
    if arguments:
        assert drain(rig.channel, dead) == []
    assert rig.browser(dead).redrive()["moved"] == DEEP - 1
    rig.channel.basic_ack(held.method.delivery_tag)
    assert rig.numbers_in(dead, DEEP - 1) == list(range(1, DEEP))


def test_crashes_amid_a_redrive_leave_each_message_in_one_queue(rig):
    queues = [rig.queue(), rig.queue()]
    rig.fill(queues[0], DEEP)
    # Their bodies are stored apart, and shared during the move.
    large = [body_of(DEEP + number) * 10 for number in range(5)]
    rig.store(queues[0], *large)
    for _ in range(4):
        target, source = sorted(queues, key=lambda queue: message_count(rig.channel, queue))
        goal = message_count(rig.channel, target) + DEEP // 4
        browser = rig.browser(source)
        request = browser.api.open_connection()
        request.request("POST", f"/api/{browser.route}/redrive", json.dumps({"target": target}),
                        browser.api.login_headers())
        wait_until(lambda: message_count(rig.channel, target) >= goal, "the redrive to get going")
        rig.restart(crash=True)
        request.close()
        assert sorted(listed(rig, source)[0] + listed(rig, target)[0]) == list(range(DEEP + 5))
    rig.stop(crash=True)
    verdict = check(rig.broker)
    assert (verdict.status, verdict.counts) == (0, (DEEP + 5, 0, 0)), verdict.text
    rig.start()
    rig.browser(source).redrive(target=target)
    client = rig.raw()
    client.consume(target, no_ack=True)
    assert sorted(client.read_delivery().body for _ in range(DEEP + 5)) == [
        *map(body_of, range(DEEP)), *large]
