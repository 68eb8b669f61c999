"""The sizes of settings, and of the files that the commands read."""

import resource
import subprocess

import pytest

from faults.limits.edges import MIB
from support.api import Api
from support.broker import environment_with
from support.waiting import PATIENCE_SECONDS


@pytest.fixture
def run(leveret_binary, sanitized):
    """run(*words) is the exit code and stderr of a command, whose memory and time are capped."""
    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
        if not sanitized:
            resource.setrlimit(resource.RLIMIT_DATA, (1024 * MIB, 1024 * MIB))

    def run_one(*words, stdin=""):
        result = subprocess.run([leveret_binary, *map(str, words)], input=stdin, text=True,
                                capture_output=True, env=environment_with({}), preexec_fn=cap,
                                timeout=PATIENCE_SECONDS)
        return result.returncode, result.stderr

    return run_one


def check_exit(outcome, code, cause):
    assert (outcome[0], cause in outcome[1]) == (code, True), outcome


@pytest.mark.limit("A setting")
@pytest.mark.parametrize("flag, taken, refused", [
    ("--threads", [1, 256], [0, 257]),
    ("--amqp-port", [65_535], [65_536]),
    ("--max-message-size", [1, 512 * MIB], [0, 512 * MIB + 1]),
    ("--memory-limit", [2**40], [2**40 + 1]),
    ("--disk-free-limit", [0, 2**50], [2**50 + 1]),
    ("--consumer-timeout", [1, 315_360_000_000], [0, 315_360_000_001]),
    ("--default-user", ["x" * 255], ["x" * 256])], ids=lambda value: str(value)[:20])
def test_the_range_of_a_setting(run, tmp_path, flag, taken, refused):
    # This mistake is found after every value has been read, and keeps the broker from starting.
    serve = ("serve", "--data-dir", tmp_path, "--tls-key", "lone", flag)
    for value in taken:
        check_exit(run(*serve, value), 2, "--tls-key needs --tls-cert")
    for value in refused:
        check_exit(run(*serve, value), 2, f"{flag}: expected")


@pytest.mark.limit("Config file")
def test_a_config_file(start_capped, make_broker, tmp_path):
    file = tmp_path / "leveret.conf"
    file.write_text("log-format = json".rjust(MIB, "\n"))
    assert start_capped("--config", file, mib=96).log.startswith("{")
    file.write_text("\n" * (MIB + 1))
    assert "must be at most 1 MiB" in make_broker("--config", file).refusal_to_start(2)


@pytest.mark.full_size
@pytest.mark.limit("A definitions file")
def test_a_definitions_file(start_capped, make_broker, run, tmp_path):
    file = tmp_path / "definitions.json"
    file.write_bytes(b'{"vhosts": [{"name": "last"}]}'.rjust(128 * MIB))
    broker = start_capped("--definitions", file, mib=1024, cpu_seconds=30)
    assert Api(broker.http_url).exists("vhosts/last")
    command = ("--url", broker.http_url, "definitions", "import", file)
    assert run(*command) == (0, "")

    file.write_bytes(b"{}".rjust(128 * MIB + 1))
    assert "must be at most 128 MiB" in make_broker("--definitions", file).refusal_to_start(1)
    check_exit(run(*command), 2, "must be at most 128 MiB")
    file.write_bytes(b'{"metadata": [0' + b",0" * (10_000_000 - 1) + b"]}")
    assert "more than 10000000 values" in make_broker("--definitions", file).refusal_to_start(1)
    file.unlink()


@pytest.mark.limit("A password on standard input")
def test_a_password(one_thread_count, start_broker, run):
    broker = start_broker()
    broker.stop()
    command = ("reset-password", "--data-dir", broker.data_dir, "guest")
    assert run(*command, stdin="x" * 4095 + "\n") == (0, "")
    check_exit(run(*command, stdin="y" * 4096 + "\n"), 2, "must be shorter than 4096 bytes")
    broker.start()
    assert broker.http("/api/whoami", "guest:" + "x" * 4095).status == 200


@pytest.mark.limit("A command's certificate or key file")
def test_a_file_of_authorities(start_capped, run, authority):
    broker = start_capped(*authority.issue_for_broker().flags())
    command = ("--url", broker.https_url, "--tls-ca", authority.cert, "queues")
    authority.cert.write_bytes(authority.cert.read_bytes().ljust(16 * MIB, b"#"))
    assert run(*command)[0] == 0
    authority.cert.write_bytes(bytes(16 * MIB + 1))
    check_exit(run(*command), 2, "must be at most 16 MiB")


@pytest.mark.limit("A command's wait for the broker")
def test_the_range_of_a_commands_time_out(broker, run):
    command = ("--url", broker.http_url, "queues", "--timeout")
    assert run(*command, 86_400)[0] == 0
    for seconds in 0.099, 86_400.001:
        check_exit(run(*command, seconds), 2, "--timeout: expected seconds from 0.1 to 86400")
