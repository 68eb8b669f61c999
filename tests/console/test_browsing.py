"""Browsing, deleting and redriving on a queue's page."""

import pytest

from support.api import path
from support.client import bodies, drain, get, message_count, publish, wait_for_count
from support.waiting import wait_until

# Each redrive but the first waits for `release`, so that the test can look at the progress.
HOLD_LATER_STEPS = """
    const original = fetch;
    const released = new Promise(resolve => { window.release = resolve; });
    released.then(() => { window.fetch = original; });
    let steps = 0;
    window.fetch = async (url, init) => {
        if (url.endsWith('/redrive') && steps++ > 0) await released;
        return original(url, init);
    };"""


@pytest.fixture
def panel(console, vhost, channel):
    """Of the queue `dead`, where the dead letters of `a` and `b` go."""
    channel.queue_declare("dead")
    for name in "ab":
        channel.queue_declare(name, arguments={"x-dead-letter-exchange": "",
                                               "x-dead-letter-routing-key": "dead"})
    console.go("queues", vhost, "dead")
    return console.panel("Messages")


def let_expire(channel, queue, *payloads):
    before = message_count(channel, "dead")
    publish(channel, queue, *payloads, expiration="0")
    wait_for_count(channel, "dead", before + len(payloads))


def wait_for_rows(panel, payloads):
    def shown():
        return panel.driver.execute_script("""return [...document.querySelectorAll(
            ':not([inert]) > .listed .excerpt')].map(one => one.textContent)""")

    wait_until(lambda: shown() == payloads, f"the rows {payloads}")


def open_row(panel, number):
    row = panel.within(f'//ul[@class="listed"]/li[{number}]')
    row.within("//summary").click()
    return row


def test_paging_and_filtering(panel, channel):
    panel.click("Browse")
    panel.wait_for("The queue is empty")
    names = [f"m{number}" for number in range(27)]
    for number, name in enumerate(names):
        publish(channel, "dead", name.encode(), headers={"tens": number // 10, "odd": "a=b &+%"})
    get(channel, "dead")
    panel.click("Browse")
    wait_for_rows(panel, names[:25])
    panel.click("Next")
    wait_for_rows(panel, names[25:])
    panel.wait_for("Page 2")
    panel.click("Previous")
    wait_for_rows(panel, names[:25])

    panel.add_pair("filter", "odd", "a=b &+%")
    panel.add_pair("filter", "tens", "0\n")
    wait_for_rows(panel, names[:10])
    panel.fill({"State": "unacknowledged"})
    panel.click("Browse")
    wait_for_rows(panel, ["m0"])
    panel.fill({"State": "delayed"})
    panel.click("Browse")
    panel.wait_for("No message matches")
    panel.add_pair("filter", "a=b", "c\n")
    panel.wait_for("cannot contain “=”")
    assert not get(channel, "dead").method.redelivered


def test_a_message_shows_why_it_died_and_all_that_it_has(panel, channel):
    publish(channel, "a", b"failed", message_id="m-1", headers={"big": 2**62 + 1})
    channel.basic_reject(get(channel, "a").method.delivery_tag, requeue=False)
    wait_for_count(channel, "dead", 1)
    publish(channel, "dead", b"\x00\xff", headers={"x-deliver-at": 4_118_000_000_000})
    for forged in ("text", [None, 7], [{"queue": "q", "reason": "own", "time": 2**52}]):
        publish(channel, "dead", b"forged", headers={"x-death": forged})
    panel.click("Browse")
    wait_for_rows(panel, ["failed", "forged", "forged", "forged", "binary, 2 B"])
    panel.wait_for("rejected in a")
    dead = open_row(panel, 1)
    dead.figure("Died").wait_for("Rejected by a consumer of a")
    dead.wait_for("message_id: m-1", f"big: {2**62 + 1}")
    open_row(panel, 4).figure("Died").wait_for("own in q")
    delayed = open_row(panel, 5)
    delayed.figure("Ready at").wait_for("Jun", "2100")
    delayed.wait_for("delayed", "AP8=")


def test_deleting_asks_first_and_says_what_it_skipped(console, panel, channel):
    publish(channel, "dead", b"held", b"one", b"kept")
    panel.click("Browse")
    panel.fill({"Select page": True, "Select message 3": False})
    panel.click("Delete selected")
    console.dialog.wait_for("2 messages will be lost")
    console.answer("Cancel")
    assert message_count(channel, "dead") == 3
    get(channel, "dead")
    panel.click("Delete selected")
    console.answer("Delete")
    panel.wait_for("Deleted 1 message", "1 skipped: held by a consumer")
    wait_for_rows(panel, ["held", "kept"])
    assert bodies(drain(channel, "dead")) == [b"kept"]


def test_redriving_the_selected_the_matching_and_all(console, panel, channel):
    let_expire(channel, "a", b"a1", b"a2")
    let_expire(channel, "b", b"b1", b"b2", b"b3")
    publish(channel, "dead", b"alive")
    panel.click("Browse")
    panel.fill({"Select message 2": True})
    panel.click("Redrive selected")
    console.answer("Redrive")
    wait_for_rows(panel, ["a1", "b1", "b2", "b3", "alive"])

    panel.add_pair("filter", "x-last-death-queue", "b\n")
    panel.click("Redrive matching")
    console.dialog.wait_for("Every message with x-last-death-queue=b")
    console.answer("Redrive", {"At most": "2"})
    panel.wait_for("Moved 2 messages")
    wait_for_rows(panel, ["b3"])
    assert [bodies(drain(channel, name)) for name in "ab"] == [[b"a2"], [b"b1", b"b2"]]

    channel.queue_delete("b")
    panel.click("Redrive all")
    console.answer("Redrive")
    panel.wait_for("Moved 1 message", "1 skipped: not a dead letter",
                   "1 skipped: the queue where it died no longer exists")
    assert bodies(drain(channel, "a")) == [b"a1"]


def test_a_long_redrive_to_a_target_shows_progress_and_can_be_stopped(console, panel, channel):
    payloads = [b"%d" % number for number in range(1700)]
    publish(channel.connection.channel(), "dead", *payloads)
    wait_for_count(channel, "dead", 1700)
    panel.click("Redrive all")
    console.dialog.fill({"Target queue": "absent\n"})
    console.dialog.within('//*[@role="alert"]').wait_for("absent")
    console.driver.execute_script(HOLD_LATER_STEPS)
    console.answer("Redrive", {"Target queue": "a"})
    panel.wait_for("Moved 500 messages so far")
    panel.click("Stop")
    console.driver.execute_script("release()")
    panel.wait_for("Stopped after moving 1,000 messages")
    assert message_count(channel, "dead") == 700

    panel.click("Redrive all")
    console.answer("Redrive", {"Target queue": "a"})
    panel.within('//*[@class="notice good"]').wait_for("Moved 700 messages")
    assert bodies(drain(channel, "a")) == payloads


def test_a_queue_that_cannot_be_browsed_says_why(console, vhost, channel):
    channel.queue_declare("mine", exclusive=True)
    console.expected_errors.append(r"/mine/messages.* 400 ")
    console.go("queues", vhost, "mine")
    console.click("Browse")
    console.panel("Messages").wait_for("exclusive to a connection")


def test_deduplication_is_offered_and_counted(api, console, vhost, channel):
    def offered():
        return console.driver.execute_script(
            "return [...document.querySelectorAll('dialog datalist option')].map(o => o.value)")

    keys = {"message-deduplication", "cache-ttl", "message-groups"}
    console.go("policies")
    console.click("Add policy")
    assert keys <= set(offered())
    console.go("queues", query=f"vhost={vhost}")
    console.click("Add queue")
    assert {f"x-{key}" for key in keys} <= set(offered())
    console.dialog.add_pair("argument", "x-message-deduplication", "true")
    console.answer("Add", {"Name": "once"})
    publish(channel, "once", b"1", b"2", b"3", message_id="same")
    assert api.get(path("queues", vhost, "once"))["messages"] == 1
    console.click("once")
    console.figure("Deduplicated").wait_for("2")
