"""`leveret check` as a command: what it leaves alone, what it says, and repairs that go wrong."""

import os
import re
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from pika import spec

from faults.damage.stock import ORDERS, check, files_in, used_size
from support import wire
from support.backlog import MIB, Backlog
from support.broker import environment_with
from support.waiting import wait_until


def spoil_a_chunk(broker, stock):
    """Flips a bit in a message of ORDERS that is still waiting."""
    file = min(broker.data_dir.glob("store/*.blob"))
    content = file.read_bytes()
    bodies = (message.content()[0] for message in stock.waiting if message.size == 400)
    body = next(body for body in bodies if body in content)
    file.write_bytes(content.replace(body, body[:-1] + bytes([body[-1] ^ 1])))
    return file


def log_of(broker):
    return max(broker.data_dir.glob("store/*.log"))


@pytest.mark.parametrize("flags", [(), ("--repair",)])
def test_a_sound_directory_is_left_as_it_is(stocked, stock, flags):
    before = files_in(stocked.data_dir)
    verdict = check(stocked, *flags)
    assert (verdict.status, verdict.counts) == (0, (stock.waiting.total(), 0, 0)), verdict.text
    assert verdict.text.endswith(f"{stocked.data_dir} is sound.\n")
    assert files_in(stocked.data_dir) == before


def test_the_file_and_the_queue_are_named_and_the_definitions_kept(stocked, stock):
    stocked.start()
    definitions = stocked.api("definitions")
    stocked.stop()
    file = spoil_a_chunk(stocked, stock)

    verdict = check(stocked)
    _, lost, _ = verdict.counts
    assert verdict.status == 1 and 0 < lost <= 25
    assert verdict.text.splitlines()[0] == f"{file} is damaged or cut short"
    name = ORDERS.replace("\x1b", r"\x1b")
    assert f"virtual host '/', queue '{name}': messages lost: {lost}, intact: " in verdict.text
    assert "may be off" not in verdict.text

    assert check(stocked, "--repair").counts == verdict.counts
    assert f"messages lost: {lost}" in (stocked.data_dir / "damaged/1/REPORT").read_text()
    stocked.start()
    assert stocked.api("definitions") == definitions


def test_messages_outlast_their_queue_and_virtual_host(stocked, stock):
    min(stocked.data_dir.glob("store/*.sst")).unlink()
    verdict = check(stocked, "--repair")
    assert "virtual host 'recovered-1': this name is made up" in verdict.text
    assert "queue 'recovered-1': this name is made up" in verdict.text
    assert "no user is left" in verdict.text
    # Only the chunks that were too small for a blob file are gone.
    assert verdict.counts[1] < stock.waiting.total() / 4


def test_a_wrong_command_or_directory_is_not_called_damage(stocked):
    assert check(stocked, "--force").status == 2
    stocked.start()
    verdict = check(stocked, "--repair")
    assert verdict.status == 2 and "in use" in verdict.text
    stocked.stop()

    (stocked.data_dir / "FORMAT").write_text("leveret-data 2\n")
    before = files_in(stocked.data_dir)
    verdict = check(stocked, "--repair")
    assert verdict.status == 2 and "format 2 is newer" in verdict.text
    assert files_in(stocked.data_dir) == before

    shutil.rmtree(stocked.data_dir)
    for _ in ("missing", "empty"):
        verdict = check(stocked, "--repair")
        assert verdict.status == 2 and "not a Leveret data directory" in verdict.text
        assert not list(stocked.data_dir.glob("*"))
        stocked.data_dir.mkdir(exist_ok=True)


def test_what_a_kill_leaves_is_sound(broker, open_raw):
    client = open_raw(broker)
    Backlog("work", 200, 1000).fill(client)
    client.call(spec.Queue.Declare(queue="files", durable=True))
    for _ in range(3):
        client.publish("files", bytes(3 * MIB), wire.PERSISTENT)
    broker.kill()
    verdict = check(broker)
    broker.start()
    counted = sum(open_raw(broker).message_count(queue) for queue in ("work", "files"))
    assert (verdict.status, verdict.counts) == (0, (counted, 0, 0)), verdict.text


def test_a_torn_end_is_sound_unless_a_later_commit_shows_that_it_was_synced(stocked, stock):
    (stocked.data_dir / "SYNCED").unlink()
    log = log_of(stocked)
    whole = log.read_bytes()
    os.truncate(log, stock.last_summaries_at + 30)
    verdict = check(stocked)
    assert (verdict.status, verdict.counts) == (0, (stock.waiting.total() - 8, 0, 0)), verdict.text

    log.write_bytes(whole[:1000] + bytes(100) + whole[1100:])
    assert check(stocked).status == 1


def test_a_manifest_is_not_taken_for_torn_when_a_length_in_it_is_damaged(stocked):
    manifest, = stocked.data_dir.glob("store/MANIFEST-*")
    whole = manifest.read_bytes()
    before = files_in(stocked.data_dir)
    at = 0
    while at < used_size(manifest):
        # A record starts with a checksum, a little-endian length and a type.
        manifest.write_bytes(whole[:at + 5] + bytes([whole[at + 5] ^ 0x40]) + whole[at + 6:])
        assert manifest.name in stocked.refusal_to_start()
        assert files_in(stocked.data_dir).keys() == before.keys()
        at += 7 + int.from_bytes(whole[at + 4:at + 6], "little")


@pytest.mark.parametrize("crashes", [False, True], ids=["no room", "crash"])
def test_a_repair_that_cannot_write_its_store_loses_nothing(stocked, stock, crashes):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if crashes else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (MIB, MIB))

    spoil_a_chunk(stocked, stock)
    found = check(stocked)
    before = files_in(stocked.data_dir)
    failed = check(stocked, "--repair", preexec_fn=limit_file_size)
    if crashes:
        assert failed.status == -signal.SIGXFSZ
        assert before.items() <= files_in(stocked.data_dir).items()
    else:
        assert failed.status == 1 and "the store is as it was" in failed.text
        assert files_in(stocked.data_dir) == before
    repaired = check(stocked, "--repair")
    assert (repaired.status, repaired.counts) == (0, found.counts)


# The renames that put a new store in place, the last first.
SWITCH = [("repaired", "damaged/1")] + [
    rename for part in ("FORMAT", "SYNCED", "store")
    for rename in ((f"repaired/new/{part}", part), (part, f"repaired/{part}"))]


@pytest.mark.parametrize("left", range(1, len(SWITCH) + 1))
def test_a_repair_that_ends_amid_its_renames_is_taken_up_again(stocked, stock, left):
    spoil_a_chunk(stocked, stock)
    check(stocked, "--repair")
    finished = files_in(stocked.data_dir)
    for source, target in SWITCH[:left]:
        (stocked.data_dir / source).parent.mkdir(exist_ok=True)
        (stocked.data_dir / target).rename(stocked.data_dir / source)

    assert "a repair was interrupted" in stocked.refusal_to_start()
    assert check(stocked).status == 1
    assert check(stocked, "--repair").status == 0
    assert files_in(stocked.data_dir) == finished


def test_memory_does_not_grow_with_the_backlog(make_broker, open_raw, sanitized):
    if sanitized:
        pytest.skip("a sanitizer inflates resident memory")
    size = 160 * MIB
    broker = make_broker("--memory-limit", "64MiB")
    broker.start()
    Backlog("deep", size // 20_000, 20_000).fill(open_raw(broker))
    broker.kill()
    (broker.data_dir / "store/CURRENT").unlink()

    process = subprocess.Popen([broker.binary, "check", "--repair", "--data-dir", broker.data_dir],
                               env=environment_with({}))
    peaks = []

    def has_ended():
        peaks.extend(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()))
        return process.poll() is not None

    wait_until(has_ended, "the repair", timeout=600)
    print(f"peak: {peaks[-1]} KiB")
    assert process.returncode == 0 and int(peaks[-1]) * 1024 < size / 2
    assert check(broker).counts == (size // 20_000, 0, 0)
