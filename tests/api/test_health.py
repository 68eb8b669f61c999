"""Health checks."""

from urllib.parse import urlsplit

import pytest

from support.api import Api, path
from support.waiting import wait_until

NEED_A_WORKING_BROKER = [
    "aliveness-test/%2F", "healthchecks/node",
    *[f"health/checks/{check}" for check in ("alarms", "local-alarms", "virtual-hosts",
                                             "is-in-service", "ready-to-serve-clients")]]


@pytest.mark.parametrize("route", NEED_A_WORKING_BROKER + [
    f"health/checks/{check}" for check in ("below-node-connection-limit", "node-is-quorum-critical",
                                           "certificate-expiration/1/months")])
def test_a_healthy_broker_passes(api, route):
    # RabbitMQ counts a virtual host that another test is creating as down.
    wait_until(lambda: api.request("GET", route).json()["status"] == "ok", "the check to pass")
    is_open = route.endswith(("in-service", "serve-clients", "connection-limit"))
    assert api.as_user(None).request("GET", route).status == (200 if is_open else 401)


def test_the_aliveness_test_creates_no_queue(api, vhost):
    assert api.get(path("aliveness-test", vhost)) == {"status": "ok"}
    assert api.get(path("queues", vhost)) == []


def test_listeners_are_checked_by_port_and_by_protocol(api, broker_url):
    port = urlsplit(broker_url).port
    assert api.get(f"health/checks/port-listener/{port}") == {"status": "ok", "port": port}
    verdict = api.get("health/checks/protocol-listener/amqp")
    assert verdict["status"] == "ok" and {"amqp", "http"} <= set(verdict["protocols"])
    for check, missing in (("port-listener/1", 1), ("protocol-listener/mqtt", ["mqtt"])):
        reply = api.request("GET", f"health/checks/{check}")
        assert (reply.status, reply.json()["status"], reply.json()["missing"]) == (
            503, "failed", missing)


@pytest.mark.parametrize("check", ["port-listener/x", "certificate-expiration/1/ages",
                                   "certificate-expiration/x/days"])
def test_a_malformed_check_is_refused(api, check):
    assert api.request("GET", f"health/checks/{check}").status == 400


def test_a_low_disk_fails_the_checks_and_shows_everywhere(start_broker):
    api = Api(start_broker("--disk-free-limit", "1000TiB").http_url)
    [node] = api.wait_for("nodes", [{"disk_free_alarm": True}])
    for route in NEED_A_WORKING_BROKER:
        reply = api.request("GET", route)
        verdict = reply.json()
        assert (reply.status, verdict["status"]) == (503, "failed"), route
        assert verdict["alarms"] == [{"node": node["name"], "resource": "disk"}]
        assert "disk" in verdict["reason"]
    assert [alarm["resource"] for alarm in api.get("overview")["alarms"]] == ["disk"]
    metrics = api.request("GET", "/metrics").body.decode().splitlines()
    assert {"rabbitmq_alarms_free_disk_space_watermark 1", "leveret_alarms 1"} <= set(metrics)
    status, _, reason = api.request("POST", "exchanges/%2F/amq.direct/publish", {
        "routing_key": "", "properties": {}, "payload": "", "payload_encoding": "string"}).refusal()
    assert status == 503 and "disk" in reason


def test_an_alarm_leaves_the_broker_alive(start_broker):
    api = Api(start_broker("--disk-free-limit", "1000TiB").http_url, None)
    assert api.request("GET", "health/checks/is-in-service").status == 503
    assert api.get("health/checks/is-alive") == {"status": "ok"}


def test_a_broker_without_an_amqp_port_is_not_ready(start_broker):
    api = Api(start_broker("--amqp-port", "off").http_url)
    reply = api.request("GET", "health/checks/ready-to-serve-clients")
    assert (reply.status, reply.json()["reason"]) == (503, "no AMQP listener is on")
