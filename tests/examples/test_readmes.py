"""The examples print what their READMEs show. examples/README.md has the transcripts' rules."""

import json
import re

import pytest

from support.client import message_count

# The messages that each transcript leaves in its durable queues. One too many is a missing ack.
# A stream keeps them all.
LEFT_BEHIND = {
    "work_queue": {"tasks": 0},
    "publish_subscribe": {},
    "topic_routing": {"billing": 0, "europe": 0},
    "headers_routing": {"accounts": 0, "review": 0},
    "rpc": {"square-root": 0},
    "confirms": {"readings": 1000},
    "priorities": {"print-jobs": 0},
    "retry": {"webhooks": 0, "webhooks.waiting": 0, "webhooks.parked": 1},
    "delay": {"reminders": 0},
    "backoff": {"outbox": 0, "outbox.bounced": 1},
    "visibility_timeout": {"videos": 0},
    "deduplication": {"payments": 0},
    "message_groups": {"ledger": 0},
    "redrive": {"invoices": 0, "invoices.failed": 0},
    "stream_replay": {"orders": 4},
    "stream_partitions": {"clicks-0": 2, "clicks-1": 1, "clicks-2": 3},
    "nodejs": {"tasks": 0},
    "amqp_cpp": {"tasks": 0},
}
JOBS = {"delay", "backoff", "visibility_timeout", "deduplication", "message_groups", "redrive"}
STREAMS = {"stream_replay", "stream_partitions"}
ONLY_LEVERET = pytest.mark.deliberate_difference("RabbitMQ 4.2 lacks these features")


def blocks(checkout, example, language):
    readme = (checkout / "examples" / example / "README.md").read_text()
    return re.findall(rf"^```{language}\n(.*?)^```$", readme, re.MULTILINE | re.DOTALL)


def play(start, terminals):
    steps = [step.splitlines() for step in re.split(r"(?m)^\$ ", "".join(terminals))[1:]]
    assert steps
    running = []
    for command, *output in steps:
        program = start(command)
        if output[-1] == "^C":
            program.wait_for_lines(1)
            running.append((program, output[:-1]))
        else:
            assert program.finish() == (int(output[-1].startswith("error:")), output), command
    for program, output in running:
        program.wait_for_lines(len(output))
        assert program.interrupt() == (0, output)


@pytest.mark.parametrize("example", [
    pytest.param(example, marks=[ONLY_LEVERET] if example in JOBS | STREAMS else [])
    for example in LEFT_BEHIND])
def test_the_transcript_is_true(example, checkout, start, channel):
    play(start, blocks(checkout, example, "console"))
    expected = LEFT_BEHIND[example]
    assert {queue: message_count(channel, queue) for queue in expected} == expected


def test_celerys_transcript_is_true(checkout, start, channel):
    # The worker's banner names the machine, so the README leaves its output out.
    [command] = blocks(checkout, "celery_app", "sh")
    worker = start(command)
    play(start, blocks(checkout, "celery_app", "console"))
    _, output = worker.interrupt()
    assert "worker: Warm shutdown (MainProcess)" in output
    assert message_count(channel, "words") == 0


def test_every_example_is_listed_and_played(pytestconfig):
    examples = pytestconfig.rootpath / "examples"
    folders = {readme.parent.name for readme in examples.glob("*/README.md")}
    listed = re.findall(r"(?m)^\| \[\w+\]\((\w+)\)", (examples / "README.md").read_text())
    # tests/cluster/test_operators.py runs the cluster.
    assert folders == set(listed) == {*LEFT_BEHIND, "celery_app", "cluster"}


def test_the_nodejs_example_asks_for_the_amqplib_that_it_is_tested_with(pytestconfig):
    asked, tested = (json.loads((pytestconfig.rootpath / folder / "package.json").read_text())
                     for folder in ("examples/nodejs", "tests/conformance/clients/amqplib"))
    assert asked["dependencies"] == tested["dependencies"]
