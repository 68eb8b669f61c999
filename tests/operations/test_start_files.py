"""--definitions and --config, as people and their editors write them."""

import json

import pytest

from support.api import Api
from support.client import bodies, drain, publish

APP = ("app", "app-password")
DEFINITIONS = {
    "vhosts": [{"name": "shop"}],
    "users": [{"name": "app", "password": APP[1], "tags": [" administrator "]}],
    "permissions": [{"vhost": "shop", "user": "app", "configure": ".*", "write": ".*",
                     "read": ".*"}],
    "policies": [{"vhost": "shop", "name": "short", "pattern": "",
                  "definition": {"max-length": 1}}],
    "queues": [{"vhost": "shop", "name": "jobs", "durable": True}],
}
SPELLINGS = {
    "plain": lambda text: text,
    "BOM": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "spaces": lambda text: "\n \t" + text.replace("\n", " \t\n\n  ").replace(" = ", "\t=  "),
    "no last newline": str.rstrip,
}


@pytest.fixture
def write(tmp_path):
    def write_file(content, encoding="utf-8"):
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / "given").write_bytes(text.encode(encoding))
        return tmp_path / "given"

    return write_file


@pytest.mark.parametrize("respell", SPELLINGS.values(), ids=SPELLINGS)
def test_definitions_are_there_when_the_broker_is_ready(start_broker, tenant_of, write, respell):
    broker = start_broker("--definitions", write(respell(json.dumps(DEFINITIONS, indent=1) + "\n")))
    shop = tenant_of(broker, "shop", APP)
    channel = shop.channel()
    publish(channel, "jobs", b"1", b"2")
    assert bodies(drain(channel, "jobs")) == [b"2"]
    # A file with users takes the place of guest.
    assert [user["name"] for user in shop.api.get("users")] == ["app"]


def test_each_start_imports_again_and_removes_nothing(start_broker, tenant_of, write):
    broker = start_broker("--definitions", write(DEFINITIONS))
    shop = tenant_of(broker, "shop", APP)
    publish(shop.channel(), "jobs", b"kept", delivery_mode=2)
    shop.api.put("queues/shop/extra", {"durable": True})
    shop.clear_policy("short")
    broker.restart(crash=True)
    api = Api(broker.http_url, APP)
    assert [(queue["name"], queue["messages"], queue["policy"]) for queue in api.get("queues")] == [
        ("extra", 0, "short"), ("jobs", 1, "short")]


def test_a_conflict_stops_the_start_and_imports_nothing(broker, write):
    for name in "first", "second":
        Api(broker.http_url).put(f"queues/%2F/{name}", {"durable": True})
    broker.stop()
    broker.flags = ["--definitions", str(write({**DEFINITIONS, "queues": [
        {"vhost": "/", "name": name, "durable": False} for name in ("first", "second")]}))]
    refusal = broker.refusal_to_start(1)
    assert "queue 'first'" in refusal and "queue 'second'" in refusal
    broker.flags = []
    broker.start()
    assert [len(broker.api(kind)) for kind in ("users", "vhosts", "policies")] == [1, 1, 0]


def test_what_cannot_be_imported_is_logged(start_broker, write):
    broker = start_broker("--definitions", write({
        "policies": [{"vhost": "/", "name": "mirror", "pattern": "",
                      "definition": {"ha-mode": "all", "max-length": 9}}],
        "exchanges": [{"vhost": "/", "name": "events", "type": "x-random"}]}))
    skipped = [line for line in broker.log.splitlines() if "not imported" in line]
    assert len(skipped) == 2 and "'ha-mode'" in skipped[0] and "'events'" in skipped[1]
    assert broker.api("policies")[0]["definition"] == {"max-length": 9}


@pytest.mark.parametrize("content, cause", [
    ("", "not JSON"), ('{\n"queues": [,]}', "line 2, column 12"), ("[]", "must be an object"),
    ("[" * 100_000, "nested more than"), ({"qeues": []}, "'qeues'; the nearest is 'queues'"),
    ({"queues": [{"vhost": "/", "name": "q", "durabel": True}]}, "the nearest is 'durable'"),
    ({"queues": [{"vhost": "/", "nmae": "q"}]}, "'name' is required"),
    ({"queues": [{"vhost": "/", "name": "q", "durable": 1}]}, "'durable': expected true or false"),
    ({"policies": [{"vhost": "/", "name": "p", "pattern": "", "definition": {"max-lenght": 1}}]},
     "the nearest is 'max-length'"),
], ids=lambda value: str(value)[:20])
def test_a_mistake_in_definitions_is_named(make_broker, write, content, cause):
    file = write(content)
    refusal = make_broker("--definitions", file).refusal_to_start(1)
    assert str(file) in refusal and cause in refusal


@pytest.mark.parametrize("flag", ["--definitions", "--config"])
def test_an_unreadable_file_is_named(make_broker, write, tmp_path, flag):
    for file, cause in [(tmp_path / "absent", "No such file"), (tmp_path, "Is a directory"),
                        (write("{}", "utf-16"), "UTF-8")]:
        refusal = make_broker(flag, file).refusal_to_start()
        assert str(file) in refusal and cause in refusal


@pytest.mark.parametrize("respell", SPELLINGS.values(), ids=SPELLINGS)
def test_a_config_file_reads_the_same_however_it_is_saved(start_broker, tenant_of, write, respell):
    broker = start_broker("--config", write(respell(
        "default-user = app\n# A comment.\ndefault_vhost = 'the shop'  # Another.\n"
        f"disk-free-limit = 300 MiB\ndefault-password = {APP[1]}\n")))
    shop = tenant_of(broker, "the shop", APP)
    assert shop.refusal() is None
    assert shop.api.get("nodes")[0]["disk_free_limit"] == 300 * 2**20


@pytest.mark.parametrize("written, password", [
    ("a=b, c", "a=b, c"), ("pass#word", "pass#word"), ('"a # b"', "a # b"), ("[word]", "[word]"),
    (r"'back\slash'", r"back\slash"), ('" padded "', " padded "), ("it's", "it's")])
def test_a_password_in_a_config_file_is_taken_whole(start_broker, write, written, password):
    broker = start_broker("--config", write(f"default-password = {written}\n"))
    assert Api(broker.http_url, ("guest", password)).get("whoami")["name"] == "guest"


@pytest.mark.parametrize("text, cause", [
    ("memory-limt = 1GiB", "'memory-limt' in {}; the nearest is 'memory-limit'"),
    ("threads = 1\nthreads = 2", "threads in {} is set more than once"),
    ("threads = 1\r\n[tls]\r\n", "line 2 of {}: expected NAME = VALUE"),
    ("default-password = #word", "default-password in {}: expected a value"),
    ("default-password = 'it's'", "default-password in {}: expected nothing after the closing"),
    ("default-user =\u00a0app", "line 1 of {} has a no-break space"),
    ("tls-ca", "tls-ca in {}: expected '=' after it"),
    ('default-user = "app', "default-user in {}: expected a closing quote"),
    ("disk-free-limit = 1.5GB", "disk-free-limit in {}: expected a size"),
])
def test_a_mistake_in_a_config_file_is_named(make_broker, write, text, cause):
    file = write(text)
    assert cause.format(file) in make_broker("--config", file).refusal_to_start(2)
