"""Each kind of damage to each kind of file: what the broker, the check and the repair make of it.

A seed chooses the file and the place. LEVERET_TEST_DAMAGES is the number of seeds for each case,
and LEVERET_TEST_FIRST_SEED the first of them.
"""

import contextlib
import os
import random
import re
import subprocess
from collections import Counter

import pytest
from pika import spec

from faults.damage.stock import LARGE, QUEUES, check, files_in, used_size
from support.broker import environment_with
from support.raw import RawClient

FIRST_SEED = int(os.environ.get("LEVERET_TEST_FIRST_SEED", 1))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("LEVERET_TEST_DAMAGES", 1)))

FILES = {"log": "store/*.log", "table": "store/*.sst", "blobs": "store/*.blob",
         "MANIFEST": "store/MANIFEST-*", "CURRENT": "store/CURRENT", "OPTIONS": "store/OPTIONS-*",
         "SYNCED": "SYNCED", "FORMAT": "FORMAT"}
HOLD_MESSAGES = ("log", "table", "blobs")
PAGE = 4096


def flip(file, at, chance):
    content = bytearray(file.read_bytes())
    content[at] ^= 1 << chance.randrange(8)
    file.write_bytes(content)


def wipe(file, at, chance):
    content = bytearray(file.read_bytes())
    page = slice(at - at % PAGE, at - at % PAGE + PAGE)
    content[page] = bytes(len(content[page]))
    file.write_bytes(content)


def cut(file, at, chance):
    os.truncate(file, at)


def remove(file, at, chance):
    file.unlink()


CASES = [(kind, harm) for kind in FILES for harm in (flip, cut, remove)]
CASES += [(kind, wipe) for kind in HOLD_MESSAGES]


def look_at_every_message(broker, stock):
    """Those that the broker gives out, up to where each queue fails. They stay in their queues."""
    seen = Counter()
    for queue in QUEUES:
        with contextlib.suppress(ConnectionError):
            client = RawClient(broker.url)
            try:
                client.open().send(spec.Basic.Get(queue=queue))
                while isinstance(reply := client.read_method(), spec.Basic.GetOk):
                    seen[stock.identify(client.read_content(reply))] += 1
                    client.send(spec.Basic.Get(queue=queue))
            finally:
                client.drop()
    return seen


def expect_no_silence(broker, stock, file, is_sound):
    """The broker serves all that it had, or says what is wrong."""
    if broker.try_to_start():
        seen = look_at_every_message(broker, stock)
        broker.end()
        assert not seen - stock.waiting
        if seen == stock.waiting:
            return
    assert not is_sound, broker.log
    complaints = [line for line in broker.log.splitlines() if re.search(" error: |held up", line)]
    names = f"{file.name}|{file.parent}|[Cc]orrupt|damaged"
    assert any(re.search(names, line) for line in complaints), broker.log


def repair(broker):
    before = files_in(broker.data_dir / "store")
    verdict = check(broker, "--repair")
    assert verdict.status == 0, verdict.text
    if "is repaired" in verdict.text:
        assert files_in(broker.data_dir / "damaged/1/store") == before
    after = check(broker)
    assert (after.status, after.counts) == (0, (verdict.counts[0], 0, 0)), after.text
    if "no user is left" in verdict.text:
        subprocess.run([broker.binary, "reset-password", "--administrator", "guest", "--data-dir",
                        broker.data_dir], input=b"guest\n", env=environment_with({}), check=True)
    return verdict


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind, harm", CASES)
def test_damage_is_told_and_repaired(stocked, stock, kind, harm, seed):
    chance = random.Random(f"{kind} {harm.__name__} {seed}")
    file = chance.choice(sorted(stocked.data_dir.glob(FILES[kind])))
    at = chance.randrange(used_size(file))
    harm(file, at, chance)
    print(f"{harm.__name__} {file} at byte {at}")

    damaged = files_in(stocked.data_dir)
    found = check(stocked)
    assert files_in(stocked.data_dir) == damaged
    expect_no_silence(stocked, stock, file, is_sound=found.status == 0)
    if "is newer than format" in found.text:
        file.unlink()
        found = check(stocked)
    assert found.status in (0, 1), found.text
    # Some bytes mean nothing, such as the padding in a table's footer.
    assert found.status == 1 or kind not in ("blobs", "CURRENT"), found.text
    assert found.status == 0 or file.name in found.text or "was synced" in found.text, found.text

    verdict = repair(stocked)
    print(verdict.text)
    intact, lost, repeated = verdict.counts
    stocked.start()
    received = stock.read_all(stocked)
    missing, returned = stock.waiting - received, received - stock.waiting
    assert received.total() == intact

    if kind not in HOLD_MESSAGES:
        assert (received, lost, repeated) == (stock.waiting, 0, 0)
    elif kind == "log" and (harm in (cut, remove) or at + PAGE > stock.last_summaries_at):
        # Nothing is left that counts what the end of the log held.
        assert not missing or "may be off" in verdict.text
        if harm is cut:
            assert all(stock.logged_until[message] >= at for message in missing)
        assert set(missing) <= set(stock.logged_until)
    else:
        shortfall = missing.total() - len(set(returned) - stock.deleted)
        # If the deleted queue is back, it counts messages that were rightly removed.
        assert lost - repeated - shortfall in (0, len(stock.deleted - set(returned)))
        assert not returned or kind == "table"
    if harm is flip:
        # At most what touches one block of 32 KiB.
        assert sum(message.size for message in missing if message.size < LARGE) <= 2 * LARGE
        assert sum(message.size >= LARGE for message in missing) <= 2 or kind == "table"
