"""Adding a stream, and its page."""

import time

import pytest

from support.api import path
from support.client import Consumer, publish
from support.waiting import wait_until

STREAM = {"x-queue-type": "stream"}
# Chromium's field for a time takes keys in an order that depends on the locale.
ENTER_TIME = """
    const [field, seconds] = arguments;
    field.valueAsNumber = (seconds - new Date(seconds * 1000).getTimezoneOffset() * 60) * 1000;"""


@pytest.fixture
def log(channel, vhost):
    """The API's route to the stream `log`, which has 30 messages."""
    channel.queue_declare("log", durable=True, arguments={**STREAM, "x-max-age": "7D"})
    publish(channel, "log", *[b"m%d" % offset for offset in range(30)])
    return path("queues", vhost, "log")


def wait_for_offsets(panel, offsets):
    def shown():
        return panel.driver.execute_script("""return [...document.querySelectorAll(
            ':not([inert]) > .listed .offset')].map(one => Number(one.textContent))""")

    wait_until(lambda: shown() == list(offsets), f"the offsets {offsets}")


def test_adding_a_stream_and_a_policy_for_it(api, console, vhost):
    console.go("queues", query=f"vhost={vhost}")
    console.click("Add queue")
    console.dialog.add_pair("argument", "x-stream-compaction-key", "item")
    console.answer("Add", {"Name": "prices", "Type": "stream"})
    console.wait_for_column("Features", ["stream"])
    api.publish(vhost, "prices", "3")
    console.wait_for_column("Total", ["1"])
    assert console.column("Consumers") == ["0"]

    console.go("queues", vhost, "prices")
    console.figure("Retention").wait_for("no limit")
    console.figure("Compaction").wait_for("by header item, done below offset 1")
    console.go("policies")
    console.click("Add policy")
    console.dialog.add_pair("setting", "max-age", "1h")
    console.answer("Add", {"Name": "p", "Virtual host": vhost, "Applies to": "streams"})
    api.wait_for(path("queues", vhost, "prices"), {"policy": "p"})


def test_the_page_has_offsets_and_the_limits_that_hold(api, console, vhost, log):
    policy = {"pattern": "", "definition": {"max-age": "1M", "max-length-bytes": 2048}}
    api.put(path("policies", vhost, "p"), policy)
    console.go("queues", vhost, "log")
    console.figure("Retention").wait_for("at most 7D and 2 KiB")
    assert [console.figure(label).text() for label in (
        "Messages", "First offset", "Next offset", "Greatest lag")] == ["30", "0", "30", "–"]
    console.panel("Cursors").wait_for("No cursors")
    api.put(path("policies", vhost, "p"),
            {**policy, "definition": {"max-age": "90m", "max-length-bytes": 0}})
    console.figure("Retention").wait_for("at most 90m and 0 B")
    console.figure("First offset").wait_for("29")


def test_what_a_stream_refuses_is_offered_only_once_its_name_is_a_queue_s(console, vhost, channel,
                                                                          log):
    refused = ("Purge", "Get", "Redrive all", "Delete selected", "Redrive selected")
    console.go("queues", vhost, "log")
    console.click("Browse")
    wait_for_offsets(console, range(25))
    assert [label for label in refused if console.control(label).exists()] == []

    console.expected_errors.append(r"/cursors.* 400 ")
    channel.queue_delete("log")
    channel.queue_declare("log")
    publish(channel, "log", b"queued")
    console.main.wait_for("Purge")
    console.click("Browse")
    console.main.wait_for(*refused)
    assert not console.panel("Cursors").exists()


def test_browsing_from_an_offset(console, vhost, log):
    console.expected_errors.append(r"/messages.*offset=oldest .* 400 ")
    console.go("queues", vhost, "log")
    panel = console.panel("Messages")
    panel.fill({"From offset": "3\n"})
    wait_for_offsets(panel, range(3, 28))
    panel.click("Next")
    wait_for_offsets(panel, [28, 29])
    panel.click("Previous")
    wait_for_offsets(panel, range(3, 28))
    panel.fill({"From offset": "last\n"})
    wait_for_offsets(panel, [29])
    panel.within("//summary").click()
    panel.figure("Offset").wait_for("29")
    panel.fill({"From offset": "next\n"})
    panel.wait_for("No message matches")
    panel.fill({"From offset": "oldest\n"})
    panel.wait_for("expected first, last, next")


def test_resetting_and_deleting_a_cursor(api, console, vhost, channel, log):
    channel.basic_qos(prefetch_count=2)
    Consumer(channel, "log", arguments={"x-stream-group": "a/b", "x-stream-offset": 10}).wait_for(2)
    console.go("queues", vhost, "log")
    panel = console.panel("Cursors")
    assert [panel.column(label) for label in ("Name", "Offset", "Lag", "Unacked", "Consumers")] == [
        ["a/b"], ["10"], ["20"], ["2"], ["1"]]
    assert panel.control("Delete").element().get_attribute("aria-disabled") == "true"

    panel.click("Reset")
    console.dialog.click("Reset")
    console.dialog.wait_for("Give either an offset or a time.")
    console.answer("Reset", {"To an offset": "25"})
    panel.wait_for_column("Lag", ["5"])
    console.figure("Greatest lag").wait_for("5")

    for minutes, offset in (10, "30"), (-10, "0"):
        panel.click("Reset")
        console.driver.execute_script(ENTER_TIME, console.dialog.field("Or to a time").element(),
                                      int(time.time()) + 60 * minutes)
        console.answer("Reset")
        panel.wait_for_column("Offset", [offset])

    channel.close()
    panel.wait_for_column("Consumers", ["0"])
    panel.click("Delete")
    console.answer("Delete")
    panel.wait_for("No cursors")
    assert api.get(log, columns="cursors,messages") == {"cursors": 0, "messages": 30}
