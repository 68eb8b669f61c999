import contextlib
import shutil

import pytest

from support.cluster import Cluster, Etcd


@pytest.fixture(scope="session")
def etcd_binary(pytestconfig):
    found = shutil.which("etcd", path=pytestconfig.rootpath / "build/tools") or shutil.which("etcd")
    if not found:
        pytest.fail("etcd is missing: run scripts/test, or put it on PATH", pytrace=False)
    return found


@pytest.fixture
def make_cluster(leveret_binary, etcd_binary, one_thread_count, broker_threads, tmp_path_factory):
    """make_cluster(size=3, etcd={options}, **settings) has a running etcd, and no node yet."""
    with contextlib.ExitStack() as cleanup:
        def make(size=3, etcd={}, **settings):
            directory = tmp_path_factory.mktemp("cluster")
            members = Etcd(etcd_binary, directory, **etcd)
            cleanup.callback(members.erase)
            members.start()
            cluster = Cluster(leveret_binary, directory, members, size, broker_threads, **settings)
            cleanup.callback(lambda: print(cluster.logs()))
            cleanup.callback(cluster.finish)
            return cluster

        yield make


@pytest.fixture
def cluster(make_cluster):
    """Three nodes that are in sync."""
    return make_cluster().start()
