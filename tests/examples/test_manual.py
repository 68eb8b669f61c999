"""The code in docs/jobs.md runs as it stands."""

import re

import pika
import pytest

from conformance.extensions.tools import counts


@pytest.mark.deliberate_difference("RabbitMQ 4.2 lacks these features")
def test_the_page_on_job_queues(pytestconfig, tenant, channel):
    page = (pytestconfig.rootpath / "docs/jobs.md").read_text()
    for block in re.findall(r"(?ms)^```python\n(.*?)^```$", page):
        exec(block, {"pika": pika, "channel": channel})
    assert tenant.api.get(tenant.route("queues", "reminders"))["messages"] == 2
    tenant.api.wait_for(tenant.route("queues", "videos"), counts())
    tenant.api.wait_for(tenant.route("queues", "payments"), {"messages_deduplicated": 1})
    tenant.api.wait_for(tenant.route("queues", "ledger"), counts(ready=1, unacknowledged=2))
