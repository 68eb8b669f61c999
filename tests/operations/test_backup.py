"""POST /api/backups, and brokers that start from what it makes."""

import itertools
import os
import re
import shutil
import subprocess
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from conformance.extensions.tools import HOUR_MS, after, backoff, contents, counts, reject_next
from faults.damage.stock import check
from faults.extensions.midway import EVERY_FEATURE, expect_groups_midway, stop_groups_midway
from support import wire
from support.api import Api
from support.backlog import Backlog, numbered_body
from support.broker import environment_with
from support.client import get, publish, queue_exists
from support.waiting import PATIENCE_SECONDS, wait_until


def back_up(broker, **body):
    return Path(Api(broker.http_url).post("backups", body)["path"])


def refusal(broker, body):
    status, _, reason = Api(broker.http_url).request("POST", "backups", body).refusal()
    return status, reason


@pytest.fixture
def restore(make_broker):
    """restore(backup) is a running broker whose data directory is that backup, checked first."""
    def start(backup):
        restored = make_broker("--data-dir", backup)
        restored.data_dir = backup
        verdict = check(restored)
        assert verdict.status == 0, verdict.text
        restored.start()
        return restored

    return start


@pytest.fixture
def other_file_system(tmp_path):
    if not os.access("/dev/shm", os.W_OK) or os.stat("/dev/shm").st_dev == tmp_path.stat().st_dev:
        pytest.skip("needs /dev/shm on a file system of its own")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield Path(folder)


def test_a_backup_has_all_that_is_durable_and_nothing_later(broker, restore, open_channel):
    channel = open_channel(broker)
    Api(broker.http_url).put("users/kept", {"password": "secret", "tags": ["management"]})
    channel.queue_declare("passing")
    channel.queue_declare("jobs", durable=True, arguments=backoff(HOUR_MS))
    large = numbered_body(0, 200_000)
    publish(channel, "jobs", b"done", b"failing", b"held", large, delivery_mode=2)
    channel.basic_ack(get(channel, "jobs").method.delivery_tag)
    reject_next(channel, "jobs", requeue=True)
    get(channel, "jobs")
    publish(channel, "jobs", b"transient")
    publish(channel, "jobs", b"distant", headers=after(HOUR_MS), delivery_mode=2)

    reply = Api(broker.http_url).request("POST", "backups", {"name": "first"})
    backup = broker.data_dir / "backups/first"
    size = sum(file.stat().st_size for file in backup.rglob("*") if file.is_file())
    assert reply.status == 201
    assert reply.json() == {"name": "first", "path": str(backup), "bytes": size}
    publish(channel, "jobs", b"too late", delivery_mode=2)
    channel.queue_delete("jobs")

    restored = restore(backup)
    api = Api(restored.http_url)
    api.wait_for("queues/%2F/jobs", counts(ready=2, delayed=1, retrying=1))
    assert api.as_user(("kept", "secret")).exists("whoami")
    copy = open_channel(restored)
    assert contents(copy, "jobs") == [b"held", large]
    assert not queue_exists(copy.connection, "passing")


def test_a_backup_has_the_deduplication_keys_and_the_groups(broker, restore, open_channel):
    channel = open_channel(broker)
    channel.queue_declare("jobs", durable=True, arguments=EVERY_FEATURE)
    stop_groups_midway(channel, "jobs")
    backup = back_up(broker)
    publish(channel, "jobs", b"too late", message_id="new", delivery_mode=2)
    expect_groups_midway(open_channel(restore(backup)), "jobs")


def test_a_backup_under_load_has_all_that_was_confirmed_and_no_gap(broker, restore, open_raw):
    publisher, finished, confirmed = open_raw(broker), threading.Event(), [0]
    Backlog("jobs", 0).fill(publisher)

    def keep_publishing():
        for start in itertools.takewhile(lambda _: not finished.is_set(), itertools.count(0, 100)):
            publisher.publish_confirmed("jobs", ((numbered_body(number, 200), wire.PERSISTENT)
                                                 for number in range(start, start + 100)))
            confirmed.append(start + 100)

    backups = []
    with ThreadPoolExecutor() as pool:
        load = pool.submit(keep_publishing)
        try:
            for number in range(1, 4):
                wait_until(lambda: confirmed[-1] >= 1000 * number or load.done(), "confirms")
                backups.append((confirmed[-1], back_up(broker, name=str(number))))
        finally:
            finished.set()
        load.result()

    for promised, backup in backups:
        client = open_raw(restore(backup))
        count = client.message_count("jobs")
        assert count >= promised
        Backlog("jobs", count, 200).expect_exactly(client, range(count))
    Backlog("jobs", confirmed[-1], 200).expect_exactly(open_raw(broker), range(confirmed[-1]))


@pytest.mark.parametrize("is_linked", [True, False], ids=["same file system", "another"])
def test_backup_dir_takes_a_copy_that_outlives_the_original(request, start_broker, restore,
                                                            open_raw, tmp_path, is_linked):
    folder = tmp_path if is_linked else request.getfixturevalue("other_file_system")
    broker = start_broker("--backup-dir", folder / "not/yet")
    backlog = Backlog("jobs", 20, 40_000)
    backlog.fill(open_raw(broker))
    backup = back_up(broker)
    assert backup.parent == folder / "not/yet"
    assert re.fullmatch(r"\d{8}T\d{6}Z", backup.name)
    assert any(file.stat().st_nlink > 1 for file in backup.rglob("*.blob")) == is_linked
    broker.kill()
    shutil.rmtree(broker.data_dir)
    # A broker needs more room than a container's /dev/shm has.
    restored = restore(shutil.move(backup, tmp_path / "moved"))
    backlog.expect_exactly(open_raw(restored), range(20))


def test_backups_in_the_data_directory_trouble_no_start_or_check(broker, open_raw):
    backlog = Backlog("jobs", 10)
    backlog.fill(open_raw(broker))
    backup = back_up(broker)
    broker.kill()
    assert check(broker, "--repair").status == 0
    broker.start()
    backlog.expect_exactly(open_raw(broker), range(10))
    assert backup.is_dir()


@pytest.mark.limit("A backup's name")
def test_a_name_is_one_plain_step_of_a_path(start_broker, tmp_path):
    folder = tmp_path / "inner/backups"
    broker = start_broker("--backup-dir", folder)
    for name in ["..", ".", "../out", "a/../../out", str(tmp_path / "out"), "a/b", "a\\b", "a\n",
                 "a\0b", ".unfinished", "-a", "a b", "ü", "", "a" * 101, 5, ["a"]]:
        status, reason = refusal(broker, {"name": name})
        assert status == 400 and "name" in reason, name
    assert refusal(broker, {"path": str(tmp_path / "out")})[0] == 400
    assert list(tmp_path.iterdir()) == []
    longest = "0aZ._-".ljust(100, "a")
    assert [back_up(broker, name=longest)] == list(folder.iterdir())


def test_a_name_that_is_taken_is_refused(start_broker, tmp_path):
    broker = start_broker("--backup-dir", tmp_path)
    back_up(broker, name="backup")
    (tmp_path / "file").write_text("kept")
    (tmp_path / "link").symlink_to(tmp_path / "absent")
    for name in "backup", "file", "link":
        assert refusal(broker, {"name": name}) == (400, f"'name': {tmp_path / name} exists already")
    assert (tmp_path / "file").read_text() == "kept" and not (tmp_path / "absent").exists()


def test_only_an_administrator_may_back_up(broker):
    api = Api(broker.http_url)
    api.put("users/other", {"password": "secret", "tags": ["monitoring", "policymaker"]})
    for login in None, ("other", "secret"):
        assert api.as_user(login).request("POST", "backups", {}).status == 401
    assert not (broker.data_dir / "backups").exists()


@pytest.mark.limit("Backups under way")
def test_backups_at_the_same_time_are_whole_or_refused(broker, restore):
    api = Api(broker.http_url)
    names = map(str, itertools.count())
    statuses = {}

    def one_is_refused():
        batch = list(itertools.islice(names, 4))
        replies = pool.map(lambda name: api.request("POST", "backups", {"name": name}), batch)
        for name, reply in zip(batch, replies):
            statuses[name] = reply.status
            assert reply.status == 201 or reply.refusal()[1] == "busy"
        return 503 in statuses.values()

    with ThreadPoolExecutor(4) as pool:
        wait_until(one_is_refused, "two backups to meet")
    assert set(statuses.values()) == {201, 503}
    made = list((broker.data_dir / "backups").iterdir())
    assert {one.name for one in made} == {name for name in statuses if statuses[name] == 201}
    restore(made[0])


def test_no_backup_is_taken_under_the_disk_alarm(start_broker):
    broker = start_broker("--disk-free-limit", "1000TiB")
    assert refusal(broker, {}) == (503, "no backup is taken while the disk is low")


def test_a_failure_is_told_and_leaves_the_broker_working(start_broker, tmp_path):
    folder = tmp_path / "backups"
    folder.write_text("in the way")
    broker = start_broker("--backup-dir", folder)
    status, reason = refusal(broker, {})
    assert status == 503 and str(folder) in reason and reason in broker.log
    folder.unlink()
    back_up(broker)


def test_what_a_crash_left_unfinished_is_cleared(start_broker, restore, tmp_path):
    (tmp_path / ".unfinished").mkdir()
    (tmp_path / ".unfinished/torn").write_text("")
    backup = back_up(start_broker("--backup-dir", tmp_path))
    assert list(tmp_path.iterdir()) == [backup] and not (backup / "torn").exists()
    restore(backup)


def test_the_manuals_commands_work(pytestconfig, start_broker, open_raw, tmp_path):
    manual = (pytestconfig.rootpath / "docs/backup.md").read_text()
    take, serve = re.findall(r"(?ms)^```sh\n(.*?)^```$", manual)
    broker = start_broker()
    backlog = Backlog("jobs", 10)
    backlog.fill(open_raw(broker))
    (tmp_path / "leveret").symlink_to(broker.binary)
    variables = {"LEVERET_URL": broker.http_url, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    subprocess.run(["sh", "-ec", take.replace("/mnt/safe", str(tmp_path))], check=True,
                   cwd=tmp_path, env=environment_with(variables), timeout=PATIENCE_SECONDS)
    assert list((broker.data_dir / "backups").iterdir()) == []

    *copy, start = serve.replace("/mnt/safe", str(tmp_path)).splitlines()
    subprocess.run(["sh", "-ec", "\n".join(copy)], check=True, cwd=tmp_path,
                   env=environment_with(variables), timeout=PATIENCE_SECONDS)
    flag, folder = start.removeprefix("leveret serve ").split()
    backlog.expect_exactly(open_raw(start_broker(flag, tmp_path / folder)), range(10))
