"""The parts of tests/support that the scripts here use, importable without pytest."""

import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path.append(str(TESTS))

from support import wire  # noqa: E402
from support.broker import Broker  # noqa: E402
from support.cluster import Cluster, Etcd, Node  # noqa: E402
from support.raw import RawClient  # noqa: E402

__all__ = ["TESTS", "Broker", "Cluster", "Etcd", "Node", "RawClient", "wire"]
