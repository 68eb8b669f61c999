"""Prometheus metrics, as text, through promtool, and in a real Prometheus."""

import contextlib
import json
import re
import subprocess
import time
from pathlib import Path
from urllib.parse import urlsplit

import pika
import pytest

from support.api import Api, path
from support.client import Consumer, get, publish, wait_for_count
from support.waiting import PATIENCE_SECONDS, wait_until

ENDPOINTS = ["/metrics", "/metrics/per-object",
             "/metrics/detailed?family=queue_coarse_metrics&family=queue_metrics"]
AGE = "leveret_queue_oldest_message_age_seconds"
LAG = "leveret_stream_cursor_lag"
STREAM = {"durable": True, "arguments": {"x-queue-type": "stream"}}
ODD_NAME = 'a "b" \\ {c}=ü,'


def expand(patterns):
    """The names that "a_{b,c} d" stands for, as in a shell."""
    for pattern in patterns.split():
        if braces := re.search("{(.*?)}", pattern):
            for choice in braces[1].split(","):
                yield from expand(pattern.replace(braces[0], choice, 1))
        else:
            yield pattern


RABBITMQ_NAMES = {"rabbitmq_" + name for name in expand("""
    {identity,build}_info connections channels consumers queues
    {connections,channels}_{opened,closed}_total queues_{declared,created,deleted}_total
    queue_messages queue_messages_{ready,unacked,bytes,ready_bytes,unacked_bytes,persistent,ram}
    queue_{consumers,consumer_utilisation,process_memory_bytes}
    {queue,channel}_messages_{published,delivered,delivered_ack,redelivered,acked}_total
    global_messages_{received,received_confirm,routed,confirmed,delivered,redelivered}_total
    global_messages_{acknowledged,get_empty}_total global_{publishers,consumers}
    {global,channel}_messages_unroutable_{dropped,returned}_total
    global_messages_delivered_{consume,get}_{auto,manual}_ack_total
    global_messages_dead_lettered_{expired,rejected,maxlen,delivery_limit}_total
    channel_messages_{unacked,unconfirmed,confirmed_total} auth_attempts_failed_total
    connection_{incoming,outgoing}_bytes_total process_{resident_memory_bytes,open_fds,max_fds}
    resident_memory_limit_bytes disk_space_available{,_limit}_bytes erlang_uptime_seconds
    alarms_{memory_used_watermark,free_disk_space_watermark,file_descriptor_limit}""")}


class Scrape:
    def __init__(self, broker, endpoint="/metrics"):
        reply = Api(broker.metrics_url, None).request("GET", endpoint)
        assert reply.status == 200
        assert reply.headers["Content-Type"].startswith("text/plain; version=0.0.4")
        self.text = reply.body.decode()
        self.samples = []
        for line in self.text.rstrip("\n").split("\n"):
            if not line.startswith("#"):
                name, labels, value = re.fullmatch(r"(\w+)(?:{(.*)})? (\S+)", line).groups("")
                pairs = re.findall(r'(\w+)=("(?:[^"\\]|\\.)*")', labels)
                self.samples.append((name, {key: json.loads(text) for key, text in pairs},
                                     float(value)))
        self.names = {name for name, _, _ in self.samples}

    def labels(self, name):
        return [labels for other, labels, _ in self.samples if other == name]

    def sum(self, name, **wanted):
        name = name if name.startswith("leveret_") else f"rabbitmq_{name}"
        values = [value for other, labels, value in self.samples
                  if other == name and wanted.items() <= labels.items()]
        assert values, f"there is no {name} with {wanted}"
        return sum(values)

    def assert_has(self, expected, **labels):
        expected = {name: value for names, value in expected.items() for name in expand(names)}
        assert {name: self.sum(name, **labels) for name in expected} == expected


@pytest.fixture
def traffic(own_channel):
    """Leaves `jobs` with three messages ready and two unacknowledged, and `spare` with one."""
    channel = own_channel
    for name in ("jobs", "spare", "spare", "gone"):
        channel.queue_declare(name, durable=True)
    channel.queue_delete("gone")
    assert channel.basic_get("jobs")[0] is None
    publish(channel, "jobs", *[b"four"] * 7, delivery_mode=2)
    publish(channel, "spare", b"1")
    publish(channel, "nowhere", b"", b"")
    with pytest.raises(pika.exceptions.UnroutableError):
        channel.basic_publish("", "nowhere", b"", mandatory=True)
    get(channel, "jobs", auto_ack=True)
    channel.basic_nack(get(channel, "jobs").method.delivery_tag)
    channel.basic_qos(prefetch_count=2)
    consumer = Consumer(channel, "jobs")
    channel.basic_ack(consumer.wait_for(2)[0].method.delivery_tag)
    consumer.wait_for(3)
    return channel


def test_only_the_management_port_asks_for_a_login(broker, own_api):
    for tag in ("management", "monitoring"):
        own_api.put(path("users", tag), {"password": tag, "tags": tag})
    for endpoint in ENDPOINTS:
        assert [own_api.as_user(login).request("GET", endpoint).status for login in
                (None, ("management",) * 2, ("monitoring",) * 2)] == [401, 401, 200]
        assert "rabbitmq_identity_info" in Scrape(broker, endpoint).names
    for elsewhere in ("/", "/api/overview"):
        assert Api(broker.metrics_url).request("GET", elsewhere).status == 404


def test_rabbitmq_s_names_are_there_and_all_are_documented(broker, own_api, traffic):
    manual = (Path(__file__).parents[2] / "docs/monitoring.md").read_text()
    documented = set(expand(" ".join(re.findall(r"`([\w{},]+)`", manual))))
    for endpoint in ENDPOINTS[:2]:
        scrape = Scrape(broker, endpoint)
        assert RABBITMQ_NAMES <= scrape.names
        assert {name.removeprefix("rabbitmq_")
                for name in re.findall(r"# TYPE (\w+)", scrape.text)} <= documented
    summed, overview = Scrape(broker), own_api.get("overview")
    [identity] = summed.labels("rabbitmq_identity_info")
    assert identity.pop("rabbitmq_cluster_permanent_id")
    assert identity == {"rabbitmq_node": overview["node"], "rabbitmq_endpoint": "aggregated",
                        "rabbitmq_cluster": overview["cluster_name"]}
    assert {"rabbitmq_version", "prometheus_plugin_version", "prometheus_client_version",
            "erlang_version"} <= set(summed.labels("rabbitmq_build_info")[0])
    assert summed.labels("rabbitmq_queue_messages") == [{}]


@pytest.mark.parametrize("endpoint", ENDPOINTS[:2])
def test_values_match_the_traffic(broker, own_api, traffic, endpoint):
    assert own_api.as_user(("guest", "wrong")).request("GET", "overview").status == 401
    scrape, [node] = Scrape(broker, endpoint), own_api.get("nodes")
    scrape.assert_has({
        "connections channels consumers connections_opened_total global_{publishers,consumers}": 1,
        "connections_closed_total channel_messages_unconfirmed": 0, "auth_attempts_failed_total": 1,
        "queues": 2, "queues_declared_total": 4, "queues_created_total": 3,
        "queues_deleted_total": 1, "queue_messages": 6, "queue_messages_ready": 4,
        "{queue,channel}_messages_unacked": 2, "queue_messages_bytes": 21,
        "queue_messages_ready_bytes": 13, "queue_messages_unacked_bytes": 8,
        "queue_messages_persistent": 5, "queue_consumers": 1, "queue_messages_published_total": 8,
        "channel_messages_{published,confirmed}_total": 11,
        "{queue,channel}_messages_delivered_ack_total": 3,
        "{queue,channel}_messages_delivered_total": 0,
        "{queue,channel}_messages_{redelivered,acked}_total": 1,
        "{queue,channel}_get{,_ack,_empty}_total": 1,
        "{global,channel}_messages_unroutable_dropped_total": 2,
        "{global,channel}_messages_unroutable_returned_total": 1,
        "resident_memory_limit_bytes": node["mem_limit"],
        "disk_space_available_limit_bytes": node["disk_free_limit"]})
    scrape.assert_has({"global_messages_{received,received_confirm,confirmed}_total": 11,
                       "global_messages_routed_total": 8}, protocol="amqp091")
    scrape.assert_has({"global_messages_delivered_total": 5,
                       "global_messages_delivered_consume_manual_ack_total": 3,
                       "global_messages_delivered_get_{auto,manual}_ack_total": 1,
                       "global_messages_{redelivered,acknowledged,get_empty}_total": 1},
                      protocol="amqp091", queue_type="rabbit_classic_queue")
    wait_until(lambda: Scrape(broker, endpoint).sum("connection_incoming_bytes_total") > 500,
               "the client's bytes to be counted")


def test_no_summed_counter_falls_when_its_object_ends(broker, traffic):
    traffic.queue_declare("dropping", arguments={"x-max-length": 0,
                                                 "x-dead-letter-exchange": "missing"})
    publish(traffic, "dropping", b"")
    wait_until(lambda: Scrape(broker).sum("leveret_queue_dead_letters_dropped_total") == 1)
    before = Scrape(broker)
    for name in ("jobs", "dropping"):
        traffic.queue_delete(name)
    traffic.connection.close()
    wait_until(lambda: Scrape(broker).sum("connections_closed_total") == 1)
    after = Scrape(broker)
    for name, labels, value in before.samples:
        if name.endswith("_total"):
            assert after.sum(name.removeprefix("rabbitmq_"), **labels) >= value, name


def test_dead_letters_are_counted_by_reason(broker, own_channel):
    own_channel.queue_declare("dead")
    for name, arguments, count in [
            ("expired", {"x-message-ttl": 0}, 2), ("maxlen", {"x-max-length": 0}, 3),
            ("rejected", {}, 1), ("limit", {"x-queue-type": "quorum", "x-delivery-limit": 0}, 1)]:
        own_channel.queue_declare(name, durable=True, arguments={
            "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead", **arguments})
        publish(own_channel, name, *[b""] * count)
    for name, requeue in (("rejected", False), ("limit", True)):
        own_channel.basic_reject(get(own_channel, name).method.delivery_tag, requeue)
    wait_for_count(own_channel, "dead", 7)
    scrape, prefix = Scrape(broker), "global_messages_dead_lettered"
    scrape.assert_has({f"{prefix}_expired_total": 2, f"{prefix}_maxlen_total": 3,
                       f"{prefix}_rejected_total": 1}, queue_type="rabbit_classic_queue")
    assert scrape.sum(f"{prefix}_delivery_limit_total", queue_type="rabbit_quorum_queue") == 1


def test_the_sum_of_messages_put_in_queues_is_that_of_each_queue(broker, own_channel):
    own_channel.queue_declare("dead")
    own_channel.queue_declare("full", arguments={
        "x-max-length": 0, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"})
    publish(own_channel, "full", b"", b"")
    wait_for_count(own_channel, "dead", 2)
    assert [Scrape(broker, endpoint).sum("queue_messages_published_total")
            for endpoint in ENDPOINTS[:2]] == [4, 4]


def test_the_oldest_message_ages_until_it_is_acknowledged(broker, own_channel):
    def age():
        return Scrape(broker).sum(AGE, vhost="/", queue="q")

    own_channel.queue_declare("q")
    assert age() == 0
    started = time.time()
    publish(own_channel, "q", b"")
    held = get(own_channel, "q")
    wait_until(lambda: age() > 0.1, "the message to age")
    assert age() <= time.time() - started + 0.1
    own_channel.basic_ack(held.method.delivery_tag)
    wait_until(lambda: age() == 0, "the age to fall")


def test_each_sync_is_in_the_histogram(broker, own_channel):
    name = "leveret_sync_duration_seconds"
    own_channel.queue_declare("q", durable=True)
    before = Scrape(broker)
    publish(own_channel, "q", *[b""] * 5, delivery_mode=2)
    after = Scrape(broker)
    assert after.sum(f"{name}_count") >= before.sum(f"{name}_count") + 5
    assert after.sum(f"{name}_sum") > before.sum(f"{name}_sum")
    buckets = [value for other, _, value in after.samples if other == f"{name}_bucket"]
    assert buckets == sorted(buckets) and buckets[-1] == after.sum(f"{name}_count")


def test_detailed_metrics_are_chosen_by_family_and_virtual_host(broker, own_api, traffic):
    own_api.put("vhosts/other")
    own_api.put("queues/other/q")
    scrape = Scrape(broker, "/metrics/detailed?family=queue_coarse_metrics&vhost=%2F")
    assert scrape.names == {AGE, *expand(
        "rabbitmq_{identity,build}_info rabbitmq_detailed_queue_messages{,_ready,_unacked}")}
    assert scrape.labels("rabbitmq_detailed_queue_messages") == [
        {"vhost": "/", "queue": "jobs"}, {"vhost": "/", "queue": "spare"}]
    assert scrape.sum("detailed_queue_messages_ready", queue="jobs") == 3


@pytest.fixture
def stream(own_api):
    """`log` has the offsets 0 to 4, and its cursor with an odd name is at 2."""
    own_api.put("queues/%2F/log", STREAM)
    for _ in range(5):
        own_api.publish("/", "log", "four")
    own_api.put(path("queues", "/", "log", "cursors", ODD_NAME), {"offset": 2})
    return {"vhost": "/", "queue": "log"}


@pytest.mark.parametrize("endpoint", [
    "/metrics/per-object",
    "/metrics/detailed?family=queue_coarse_metrics&family=stream_cursor_metrics"])
def test_a_stream_has_offsets_and_its_cursors_have_lag(broker, own_api, stream, endpoint):
    own_api.put("queues/%2F/plain")
    scrape = Scrape(broker, endpoint)
    scrape.assert_has({"leveret_stream_first_offset": 0, "leveret_stream_next_offset": 5,
                       "leveret_stream_bytes": own_api.get("queues/%2F/log")["stream_bytes"],
                       "leveret_stream_cursor_offset": 2, LAG: 3})
    # The shipped alerts pass over a stream by matching these labels.
    assert scrape.labels("leveret_stream_next_offset") == scrape.labels(AGE)[:1] == [stream]
    assert scrape.labels(LAG) == [{**stream, "cursor": ODD_NAME}]
    assert LAG not in Scrape(broker, ENDPOINTS[2]).names


@pytest.mark.limit("Cursors with a lag in `/metrics`")
def test_the_summary_has_the_greatest_lags_and_no_stream_s_age(broker, own_api, stream):
    own_api.put("vhosts/other")
    for name in "ab":
        own_api.put(f"queues/other/{name}", STREAM)
        own_api.publish("other", name)
        for number in range(501):
            own_api.put(f"queues/other/{name}/cursors/{number}",
                        {"offset": "first" if number == 99 else "next"})
    summary = Scrape(broker)
    assert (len(summary.labels(LAG)), summary.sum(LAG)) == (1000, 3 + 1 + 1)
    assert [name for name in summary.names if name == AGE or "leveret_stream" in name] == [LAG]
    every = Scrape(broker, "/metrics/per-object").labels(LAG)
    assert len(every) == len(set(map(str, every))) == 1003


@pytest.fixture
def odd_labels(own_api):
    vhost = ODD_NAME + "\n"
    own_api.put(path("vhosts", vhost))
    own_api.put(path("queues", vhost, ODD_NAME))
    own_api.put("cluster-name", {"name": vhost})
    own_api.publish(vhost, ODD_NAME)
    return {"vhost": vhost, "queue": ODD_NAME}


def test_promtool_finds_nothing_to_fault(broker, traffic, odd_labels, stream, tool):
    for endpoint in ENDPOINTS:
        scrape = Scrape(broker, endpoint)
        assert odd_labels in scrape.labels(AGE)
        check = subprocess.run([tool("promtool"), "check", "metrics"], input=scrape.text.encode(),
                               capture_output=True, timeout=PATIENCE_SECONDS)
        assert (check.returncode, check.stdout, check.stderr) == (0, b"", b""), endpoint


def test_prometheus_scrapes_both_ports_and_loads_the_shipped_alerts(broker, traffic, odd_labels,
                                                                    stream, tool, tmp_path):
    alerts = (Path(__file__).parents[2] / "docker/prometheus/alerts.yml").read_text()
    assert set(re.findall(r"(?:rabbitmq|leveret)_\w+", alerts)) <= Scrape(
        broker, "/metrics/per-object").names
    (tmp_path / "alerts.yml").write_text(alerts)
    (tmp_path / "prometheus.yml").write_text(json.dumps({
        "global": {"scrape_interval": "1s"}, "rule_files": ["alerts.yml"],
        "scrape_configs": [
            {"job_name": job, "static_configs": [{"targets": [urlsplit(url).netloc]}], **more}
            for job, url, more in [
                ("open", broker.metrics_url, {"metrics_path": "/metrics/per-object"}),
                ("login", broker.http_url,
                 {"basic_auth": {"username": "guest", "password": "guest"}})]]}))

    with running_prometheus(tool("prometheus"), tmp_path) as server:
        def query(expression):
            return server.get("v1/query", query=expression)["data"]["result"]

        wait_until(lambda: len(query("up == 1")) == 2, "both targets to be scraped")
        assert [one["value"][1] for one in query("sum by (job) (rabbitmq_queue_messages)")] == [
            "12", "12"]
        [odd] = query('rabbitmq_queue_messages{vhost=~"(?s)a.*"}')
        assert odd_labels.items() <= odd["metric"].items()
        kept = query('rabbitmq_queue_messages{job="open"} and leveret_stream_next_offset')
        assert [one["metric"]["queue"] for one in kept] == ["log"]
        groups = server.get("v1/rules")["data"]["groups"]
        assert sum(len(group["rules"]) for group in groups) == alerts.count("alert:")


@contextlib.contextmanager
def running_prometheus(program, folder):
    log = folder / "prometheus.log"
    with log.open("wb") as output:
        process = subprocess.Popen([program, "--config.file=prometheus.yml",
                                    "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0"],
                                   cwd=folder, stderr=output)
    try:
        wait_until(lambda: "Server is ready" in log.read_text() or process.poll() is not None,
                   "Prometheus to start")
        assert process.poll() is None, log.read_text()
        address = wait_until(lambda: re.search(r'"Listening on".* address=(\S+)', log.read_text()))
        yield Api(f"http://{address[1]}", None)
    finally:
        process.kill()
        process.wait()
