"""Real nodes under faults, and the checker that judges them."""

import json
import os
import subprocess
import sys

import pytest

from cluster.faults.checker import History, faults_in

# All that the session starts ends with it.
NAMESPACES = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc",
              *([] if os.geteuid() == 0 else ["--map-root-user"])]


@pytest.mark.timeout(0)
@pytest.mark.usefixtures("one_thread_count")
@pytest.mark.parametrize("size, usual_rounds", [(3, 9), (5, 2)])
def test_no_confirmed_message_is_lost(leveret_binary, etcd_binary, broker_threads, pytestconfig,
                                      tmp_path, size, usual_rounds):
    if subprocess.run([*NAMESPACES, "true"], capture_output=True).returncode != 0:
        pytest.skip("needs network namespaces")
    rounds = int(os.environ.get("LEVERET_TEST_ROUNDS", usual_rounds))
    words = [leveret_binary, etcd_binary, tmp_path, size, broker_threads, rounds,
             os.environ.get("LEVERET_TEST_FIRST_SEED", 1)]
    print(f"the logs are in {tmp_path}")
    output = subprocess.check_output(
        [*NAMESPACES, sys.executable, "-m", "cluster.faults.session", *map(str, words)],
        cwd=pytestconfig.rootpath / "tests", timeout=600 + 60 * rounds,
        env={**os.environ, "PATH": os.environ["PATH"] + ":/usr/sbin"})
    print(result := json.loads(output))
    assert result["faults"] == {}
    assert result["confirmed"] > 50 * rounds and result["epochs"] > 1


A, B, C = (0, 0), (0, 1), (0, 2)


@pytest.mark.parametrize("changes, fault", [
    ({}, None),
    ({"once": [(A, False), (B, False), (A, True)]}, None),
    ({"plain": [(A, False)]}, "lost from plain"),
    ({"plain": [(A, False), (B, False), ((0, 3), False)]}, "invented in plain"),
    ({"once": [(B, False), (A, False)]}, "reordered in once"),
    ({"once": [(A, False), (B, False), (B, False)]}, "enqueued twice in once"),
    ({"replayed": [(0, A), (1, B), (2, B)]}, "enqueued twice in log"),
    ({"followed": [(2, C)]}, "read before its commit")])
def test_the_checker_finds_each_fault(changes, fault):
    sound = {"sent": {0: 3}, "confirmed": {0: 2}, "plain": [(A, False), (B, False), (A, False)],
             "once": [(A, False), (B, False)], "followed": [(0, A)], "replayed": [(0, A), (1, B)]}
    assert list(faults_in(History(**{**sound, **changes}))) == ([fault] if fault else [])
