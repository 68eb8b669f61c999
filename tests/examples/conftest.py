import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support.tenant import Tenant, url_for
from support.waiting import PATIENCE_SECONDS, wait_until

ROOT = Path(__file__).parents[2]
NODE_MODULES = ROOT / "tests/conformance/clients/amqplib/node_modules"


class Program:
    """A running command. As on a terminal, its output and its errors are mixed."""

    def __init__(self, words, directory, urls, log):
        self._log = log
        # Buffered as in a user's pipe, so that a missing flush shows.
        variables = {**os.environ, **urls, "AMQP_QUEUE": "tasks", "PYTHONUNBUFFERED": ""}
        with log.open("wb") as output:
            self._process = subprocess.Popen(
                words, cwd=directory, env=variables, stdin=subprocess.DEVNULL, stdout=output,
                stderr=subprocess.STDOUT, start_new_session=True)

    @property
    def lines(self):
        return self._log.read_text().split("\n")[:-1]

    def wait_for_lines(self, count):
        wait_until(lambda: len(self.lines) >= count or self._process.poll() is not None,
                   f"{count} lines from {self._process.args}")

    def finish(self):
        """The exit status and the output."""
        return self._process.wait(2 * PATIENCE_SECONDS), self.lines

    def interrupt(self):
        """Ctrl-C once the program is idle, and so has acknowledged what it has printed."""
        assert self._process.poll() is None, self.lines
        status = Path(f"/proc/{self._process.pid}/status")
        wait_until(lambda: "(sleeping)" in status.read_text(), "the program to be idle")
        self._process.send_signal(signal.SIGINT)
        return self.finish()

    def kill(self):
        # The whole group, since a Celery worker has children.
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()


@pytest.fixture(autouse=True)
def handle_ctrl_c():
    """A shell's background job ignores SIGINT, and would pass that on to the programs."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.fixture
def tenant(api, broker_url, make_vhost, one_thread_count):
    """A virtual host of the test's own, since the examples' names are fixed."""
    with contextlib.ExitStack() as cleanup:
        yield Tenant(api, broker_url, make_vhost(), cleanup)


@pytest.fixture
def channel(tenant):
    return tenant.channel()


@pytest.fixture
def checkout(pytestconfig, tmp_path):
    """Where the READMEs' commands work as written, with the build under test and its amqplib."""
    binary = Path(pytestconfig.getoption("leveret") or ROOT / "build/leveret")
    shutil.copytree(ROOT / "examples", tmp_path / "examples",
                    ignore=shutil.ignore_patterns("node_modules"))
    (tmp_path / "build").symlink_to(binary.absolute().parent)
    (tmp_path / "node_modules").symlink_to(NODE_MODULES)
    return tmp_path


@pytest.fixture
def start(tenant, checkout):
    """start(command) is a Program, which does not outlive the test."""
    programs = []

    def start_one(command, url=None):
        words = shlex.split(command)
        if words[0] == "/usr/bin/python3":
            words[0] = sys.executable
        elif words[0] == "node" and not (NODE_MODULES / "amqplib").is_dir():
            pytest.fail("amqplib is missing: run scripts/test", pytrace=False)
        elif "amqp_cpp" in words[0] and not (checkout / words[0]).exists():
            pytest.skip("needs AMQP-CPP: install github.com/CopernicaMarketingSoftware/AMQP-CPP, "
                        "built with -DAMQP-CPP_LINUX_TCP=ON, and run scripts/test again")
        url = url or url_for(tenant.url, tenant.api.login, tenant.name)
        urls = {"AMQP_URL": url, "HTTP_URL": tenant.api.url}
        programs.append(Program(words, checkout, urls, checkout / f"{len(programs)}.log"))
        return programs[-1]

    yield start_one
    for program in programs:
        program.kill()
