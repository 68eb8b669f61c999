"""More clients than there are file descriptors."""

import pytest

from faults.overload.crowd import LIMIT
from support.backlog import MIB, Backlog
from support.raw import RawClient
from support.waiting import wait_until

FILES = 200


@pytest.mark.limit("Connections")
def test_new_connections_are_refused_and_the_old_are_served(start_broker, open_raw, clients,
                                                            tmp_path):
    broker = start_broker("--memory-limit", LIMIT)

    def try_to_connect():
        client = RawClient(broker.url)
        clients.callback(client.drop)
        try:
            return client.open()
        except ConnectionError:
            return None

    # The store's share is set at its start.
    wrapper = tmp_path / "limited"
    wrapper.write_text(f'#!/bin/sh\nulimit -n {FILES}\nexec "{broker.binary}" "$@"\n')
    wrapper.chmod(0o700)
    broker.binary = wrapper
    broker.restart()
    old = open_raw(broker)
    crowd = list(iter(try_to_connect, None))
    assert broker.open_files() in (FILES * 3 // 4, FILES * 3 // 4 + 1)
    assert try_to_connect() is None
    assert "cannot accept connections" in broker.log
    assert broker.http("/api/health/checks/below-node-connection-limit").status == 503

    # The store must open new files for this, in both its databases.
    backlog = Backlog("jobs", 24 * MIB // 8192, 8192, lambda number: number // 100 % 2 == 0)
    backlog.fill(old)
    backlog.expect_exactly(crowd[-1], range(backlog.count))
    assert "store has failed" not in broker.log

    for client in crowd:
        client.drop()
    wait_until(try_to_connect, "a connection to be taken again")
