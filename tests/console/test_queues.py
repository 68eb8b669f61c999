"""The list of queues, and a queue's page."""

import pika

from support.api import path
from support.client import Consumer, bodies, drain, get, message_count, publish


def test_the_list_is_paged_sorted_and_searched(console, vhost, channel):
    names = [f"q{number:02}" for number in range(52)]
    for name in names:
        channel.queue_declare(name)
    publish(channel, "q51", b"a", b"b")
    console.go("queues")
    console.fill({"Virtual host": vhost})
    console.wait_for_column("Name", names[:50])
    console.click("Next")
    console.wait_for_column("Name", names[50:])
    console.wait_for("51–52 of 52")
    assert console.column("Ready") == ["0", "2"]
    assert [age.endswith(" s") for age in console.column("Oldest")] == [False, True]

    console.click("Ready")
    console.wait_for_column("Ready", ["2"] + ["0"] * 49)
    console.fill({"Search queues": "q5"})
    console.wait_for_column("Name", ["q51", "q50"])
    console.click("Ready")
    console.wait_for_column("Name", ["q50", "q51"])
    console.driver.refresh()
    console.wait_for_column("Name", ["q50", "q51"])
    console.fill({"Search queues": "nothing"})
    console.wait_for("No queues match")

    console.expected_errors.append(r"/api/queues.*page=9 .* 400 ")
    console.go("queues", query=f"vhost={vhost}&page=9")
    console.wait_for("1–50 of 52")


def test_adding_a_queue(api, console, vhost):
    console.expected_errors.append(r"/api/queues/.*/jobs .* 400 ")
    console.go("queues", query=f"vhost={vhost}")
    console.wait_for("No queues")
    console.click("Add queue")
    console.dialog.fill({"Name": "jobs", "Type": "quorum"})
    console.dialog.add_pair("argument", "x-max-length", "many\n")
    console.dialog.within('//*[@role="alert"]').wait_for("x-max-length")
    console.answer("Add", {"Value of argument": "10"})
    console.wait_for_column("Name", ["jobs"])
    queue = api.get(path("queues", vhost, "jobs"))
    assert queue["durable"]
    assert queue["arguments"] == {"x-queue-type": "quorum", "x-max-length": 10}


def test_publishing(console, vhost, channel):
    channel.queue_declare("jobs")
    console.go("queues", vhost, "jobs")
    panel = console.panel("Publish a message")
    panel.fill({"Body": "AP8=", "Body is Base64": True})
    panel.add_pair("header", "id", str(2**62 + 1))
    panel.add_pair("header", "text", '"5"')
    panel.add_pair("property", "expiration", "600000")
    panel.add_pair("property", "priority", "3")
    panel.click("Publish")
    panel.wait_for("Published")

    console.panel("Get messages").click("Get")
    console.panel("Get messages").wait_for("AP8=", "binary", f"id: {2**62 + 1}", 'text: "5"')
    _, properties, body = get(channel, "jobs")
    assert body == b"\x00\xff"
    assert properties == pika.BasicProperties(
        headers={"id": 2**62 + 1, "text": "5"}, expiration="600000", priority=3, delivery_mode=2)


def test_getting_leaves_messages_unless_told_and_confirmed(console, vhost, channel):
    channel.queue_declare("jobs")
    publish(channel, "jobs", b"first", b"second", b"third")
    console.go("queues", vhost, "jobs")
    panel = console.panel("Get messages")
    panel.fill({"How many": "2\n"})
    panel.wait_for("first", "second")
    assert message_count(channel, "jobs") == 3

    panel.fill({"Afterwards": "Remove", "How many": "1\n"})
    console.answer("Cancel")
    assert message_count(channel, "jobs") == 3
    panel.click("Get")
    console.answer("Take from")
    assert "first" in panel.text() and "second" not in panel.text()
    assert bodies(drain(channel, "jobs")) == [b"second", b"third"]


def test_purging_and_deleting_ask_first(api, console, vhost, channel):
    channel.queue_declare("jobs")
    publish(channel, "jobs", b"a", b"b")
    console.go("queues", vhost, "jobs")
    console.click("Purge")
    console.dialog.wait_for("jobs", "2 at present")
    console.answer("Cancel")
    assert message_count(channel, "jobs") == 2
    console.click("Purge")
    console.answer("Purge")
    assert message_count(channel, "jobs") == 0
    console.figure("Messages").wait_for("0")

    console.click("Delete")
    console.answer("Delete")
    console.wait_for("Add queue")
    assert not api.exists(path("queues", vhost, "jobs"))
    console.driver.back()
    console.wait_for("Not found")


def test_consumers_and_bindings(api, console, vhost, channel):
    channel.queue_declare("jobs")
    channel.basic_qos(prefetch_count=7)
    consumer = Consumer(channel, "jobs")
    console.go("queues", vhost, "jobs")
    assert console.panel("Consumers").column("Tag") == [consumer.tag]
    assert console.panel("Consumers").column("Prefetch") == ["7"]

    bindings = console.panel("Bindings")
    bindings.click("Add binding")
    console.dialog.add_pair("argument", "kind", "pdf")
    console.answer("Bind", {"From exchange": "amq.headers", "Routing key": "a/b +%"})
    bindings.wait_for_column("From", ["amq.default", "amq.headers"])
    route = path("bindings", vhost, "e", "amq.headers", "q", "jobs")
    assert [(one["routing_key"], one["arguments"]) for one in api.get(route)] == [
        ("a/b +%", {"kind": "pdf"})]
    bindings.click("Unbind")
    console.answer("Remove")
    bindings.wait_for_column("From", ["amq.default"])
    assert api.get(route) == []


def test_a_name_that_a_browser_would_resolve_reaches_no_other_queue(console, vhost, channel):
    for name in (".", "contents"):
        channel.queue_declare(name)
    console.go("queues", vhost, ".")
    console.wait_for("cannot put the name “.” in a URL")
    assert "Purge" not in console.text()


def test_delayed_and_retrying_messages_are_counted(console, vhost, channel):
    channel.queue_declare("jobs", arguments={"x-delayed-retry-min": 3_600_000})
    publish(channel, "jobs", b"failing")
    publish(channel, "jobs", b"a", b"b", headers={"x-deliver-after": 3_600_000})
    channel.basic_reject(get(channel, "jobs").method.delivery_tag)
    console.go("queues", query=f"vhost={vhost}")
    console.wait_for_column("Retrying", ["1"])
    assert [console.column(name) for name in ("Ready", "Delayed", "Total")] == [["0"], ["2"], ["3"]]
    console.click("jobs")
    console.figure("Delayed").wait_for("2")
    console.figure("Retrying").wait_for("1")
    console.click("Purge")
    console.dialog.wait_for("3 at present")
