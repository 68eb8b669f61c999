"""The code in docs/jobs.md and docs/streams.md runs as it stands."""

import re

import pika
import pytest

from conformance.extensions.tools import counts
from conformance.streams.tools import kept
from support.client import bodies, message_count, process_events_until


def run(page, **names):
    for block in re.findall(r"(?ms)^```python\n(.*?)^```$", page.read_text()):
        exec(block, {"pika": pika, **names})


@pytest.mark.deliberate_difference("RabbitMQ 4.2 lacks these features")
def test_the_page_on_job_queues(pytestconfig, tenant, channel):
    run(pytestconfig.rootpath / "docs/jobs.md", channel=channel)
    assert tenant.api.get(tenant.route("queues", "reminders"))["messages"] == 2
    tenant.api.wait_for(tenant.route("queues", "videos"), counts())
    tenant.api.wait_for(tenant.route("queues", "payments"), {"messages_deduplicated": 1})
    tenant.api.wait_for(tenant.route("queues", "ledger"), counts(ready=1, unacknowledged=2))


@pytest.mark.deliberate_difference("RabbitMQ has no named cursors and no compaction")
def test_the_page_on_streams(pytestconfig, channel):
    handled = []
    run(pytestconfig.rootpath / "docs/streams.md", channel=channel,
        handle=lambda *delivery: handled.append(delivery[-1]))
    process_events_until(channel.connection,
                         lambda: len(handled) >= 5 and message_count(channel, "invoices") == 2,
                         "the consumers")
    assert sorted(handled) == [b"paid"] * 3 + [b"placed"] * 2
    assert bodies(kept(channel, "invoices", 2)) == [b"for placed", b"for paid"]
    assert bodies(kept(channel, "prices", 1)) == [b"4"]
