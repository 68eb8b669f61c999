"""Exchanges, the picture of their routes, and the key tester."""

from support.api import path
from support.client import bodies, drain, message_count


def reached_queues(console):
    return console.driver.execute_script("""
        return [...document.querySelectorAll('.stop.queue.reached')].map(s => s.textContent)""")


def test_adding_binding_publishing_and_deleting(api, console, vhost, channel):
    channel.queue_declare("jobs")
    console.go("exchanges", query=f"vhost={vhost}")
    console.click("Add exchange")
    console.answer("Add", {"Name": "events", "Type": "topic", "Durable": False})
    exchange = api.get(path("exchanges", vhost, "events"))
    assert (exchange["type"], exchange["durable"]) == ("topic", False)

    console.click("events")
    console.wait_for("Routes nowhere")
    publisher = console.panel("Publish a message")
    publisher.fill({"Body": "hello", "Routing key": "job.new\n"})
    publisher.wait_for("Not routed")
    console.panel("Bindings from it").click("Add binding")
    console.answer("Bind", {"Name": "jobs", "Routing key": "job.*"})
    console.panel("Where it routes").wait_for("job.*", "jobs")
    publisher.click("Publish")
    publisher.wait_for("Published")
    assert bodies(drain(channel, "jobs")) == [b"hello"]

    console.click("Delete")
    console.answer("Delete")
    assert not api.exists(path("exchanges", vhost, "events"))


def test_the_picture_and_the_tester_follow_every_kind_of_route(api, console, vhost, channel):
    channel.exchange_declare("orders", "topic")
    channel.exchange_declare("regions", "headers", arguments={"alternate-exchange": "absent"})
    channel.exchange_declare("rest", "fanout")
    api.put(path("policies", vhost, "spare"),
            {"pattern": "^orders$", "definition": {"alternate-exchange": "rest"}})
    for queue in ("audit", "europe", "lost"):
        channel.queue_declare(queue)
    channel.queue_bind("audit", "orders", "order.#")
    channel.queue_bind("europe", "regions", arguments={"region": "eu"})
    channel.queue_bind("lost", "rest")
    channel.exchange_bind("regions", "orders", "*.paid")
    channel.exchange_bind("orders", "regions", arguments={"again": True})

    console.go("exchanges", vhost, "orders")
    console.panel("Where it routes").wait_for(
        "order.#", "audit", "*.paid", "region: eu", "europe", "if unrouted", "lost",
        "drawn already", "does not exist")
    tester = console.panel("Which queues would get this key?")
    tester.fill({"Routing key": "other\n"})
    tester.wait_for("1 queue would get it", "lost")
    assert reached_queues(console) == ["lost"]

    tester.fill({"Routing key": "order.paid"})
    assert reached_queues(console) == []
    tester.add_pair("header", "region", "eu\n")
    tester.wait_for("2 queues would get it")
    assert sorted(reached_queues(console)) == ["audit", "europe"]
    assert message_count(channel, "audit") == 0


def test_the_default_exchange_draws_some_queues_and_counts_the_rest(console, vhost, channel):
    for number in range(30):
        channel.queue_declare(f"q{number:02}")
    console.go("exchanges", query=f"vhost={vhost}")
    console.click("amq.default")
    console.panel("Where it routes").wait_for("6 more bindings")
    assert not console.control("Delete").exists()
    tester = console.panel("Which queues would get this key?")
    tester.fill({"Routing key": "q99\n"})
    tester.wait_for("No queue would get it")


def test_a_delaying_exchange_is_added_and_drawn_as_its_inner_type(console, vhost, channel):
    console.go("exchanges", query=f"vhost={vhost}")
    console.click("Add exchange")
    console.dialog.add_pair("argument", "x-delayed-type", "fanout")
    console.answer("Add", {"Name": "later", "Type": "x-delayed-message"})
    channel.queue_declare("jobs")
    channel.queue_bind("jobs", "later")
    console.click("later")
    console.panel("Where it routes").wait_for("x-delayed-message", "any key", "jobs")
