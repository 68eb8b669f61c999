"""A Leveret process that a test owns."""

import base64
import contextlib
import http.client
import json
import os
import re
import signal
import subprocess
from pathlib import Path
from typing import Any, Mapping, NamedTuple, Sequence
from urllib.parse import urlsplit

from support.waiting import PATIENCE_SECONDS, wait_until

# The line ends in a quote when the log is JSON.
READY_LINE = re.compile(r'is ready:([^"\n]*)["\n]')
SANITIZER_REPORT = re.compile(r"(?:ERROR|WARNING|SUMMARY|FATAL): \w+Sanitizer|: runtime error: ")


class HttpReply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes


def environment_with(variables: Mapping[str, str]) -> dict[str, str]:
    """Our environment without the developer's own broker settings, plus `variables`."""
    inherited = {key: value for key, value in os.environ.items()
                 if not key.startswith(("LEVERET_", "RABBITMQ_"))}
    return {**inherited, **variables}


class Broker:
    """`leveret serve` on free loopback ports, with its data and logs under `directory`.

    The ports, and so the URLs, change at each start. That of a listener which is off is empty.
    Only `url` has a login, guest's.
    """

    def __init__(self, binary: Path, directory: Path, threads: int, flags: Sequence[str] = (),
                 env: Mapping[str, str] | None = None, omit: Sequence[str] = ()) -> None:
        """`flags` replace the harness's flags of the same name, and `omit` drops some of those."""
        self.binary = binary
        self.directory = directory
        self.data_dir = directory / "data"
        self.threads = threads
        self.flags = list(flags)
        self.env = dict(env or {})
        self.omit = omit
        self.launcher: list[str] = []  # A command that the broker's is appended to.
        self.url = ""
        self.http_url = ""
        self.tls_url = ""
        self.https_url = ""
        self.metrics_url = ""
        self._process: subprocess.Popen[bytes] | None = None
        self._starts = 0

    @property
    def is_running(self) -> bool:
        return self._process is not None

    @property
    def pid(self) -> int:
        assert self._process, "the broker is not running"
        return self._process.pid

    @property
    def log(self) -> str:
        """What the latest process has written to stderr."""
        return self._log_path().read_text(errors="replace")

    def launch(self) -> subprocess.Popen[bytes]:
        """Starts the process, and does not wait for it."""
        assert not self._process, "the broker is already running"
        command = [*self.launcher, str(self.binary), "serve", *self.flags]
        defaults = {"--data-dir": self.data_dir, "--amqp-port": 0, "--http-port": 0,
                    "--threads": self.threads}
        if "--tls-cert" in self.flags:
            defaults |= {"--amqps-port": 0, "--https-port": 0}
        for flag, value in defaults.items():
            if flag not in self.flags and flag not in self.omit:
                command += [flag, str(value)]
        self._starts += 1
        with self._log_path().open("wb") as log:
            self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=log,
                                             cwd=self.directory, env=environment_with(self.env))
        return self._process

    def start(self) -> None:
        """Returns once the broker has said that it is ready."""
        assert self.try_to_start(), f"the broker exited while starting:\n{self.log}"

    def try_to_start(self) -> bool:
        """False if the broker refuses to start."""
        ready = self._launch_and_await_outcome()
        if not ready:
            status = self._reap()
            assert status > 0, f"the broker exited with {status} while starting:\n{self.log}"
            return False
        urls = {urlsplit(url).scheme: url for url in ready[1].split()}
        self.url = urls["amqp"].replace("//", "//guest:guest@") + "/" if "amqp" in urls else ""
        self.http_url = urls.get("http", "")
        self.tls_url = urls.get("amqps", "")
        self.https_url = urls.get("https", "")
        self.metrics_url = urls.get("metrics", "").replace("metrics://", "http://")
        return True

    def refusal_to_start(self, exit_code: int | None = None) -> str:
        """Starts a broker that must exit by itself with an error, and returns its stderr."""
        assert not self._launch_and_await_outcome(), f"the broker started:\n{self.log}"
        status = self._reap()
        assert status > 0 and exit_code in (None, status), (
            f"the broker exited with {status}:\n{self.log}")
        return self.log

    def stop(self, stop_signal: signal.Signals = signal.SIGTERM) -> None:
        """Asks the broker to stop, and expects exit status 0."""
        status = self._end_with(stop_signal)
        assert status == 0, f"the broker exited with {status}:\n{self.log}"

    def end(self) -> None:
        """Stops a broker that may already have given up, though not crashed."""
        status = self._end_with(signal.SIGTERM)
        assert status in (0, 1), f"the broker exited with {status}:\n{self.log}"

    def kill(self) -> None:
        """kill -9."""
        status = self._end_with(signal.SIGKILL)
        assert status == -signal.SIGKILL, f"the broker had exited with {status}:\n{self.log}"

    def restart(self, crash: bool = False) -> None:
        """Ends the process if there is one, by kill -9 if `crash`, and starts on the same data."""
        if self._process and crash:
            self.kill()
        self.finish()
        self.start()

    def finish(self) -> None:
        """Stops the broker unless the test has already ended it."""
        if self._process:
            self.stop()

    def http(self, path: str, login: str | None = "guest:guest", method: str = "GET") -> HttpReply:
        headers = {}
        if login is not None:
            headers["Authorization"] = "Basic " + base64.b64encode(login.encode()).decode()
        # Unlike urllib, http.client never goes through a proxy named in the environment.
        client = http.client.HTTPConnection(urlsplit(self.http_url).netloc,
                                            timeout=PATIENCE_SECONDS)
        try:
            client.request(method, path, headers=headers)
            response = client.getresponse()
            return HttpReply(response.status, response.headers, response.read())
        finally:
            client.close()

    def api(self, route: str) -> Any:
        """The decoded answer to GET /api/`route`."""
        reply = self.http(f"/api/{route}")
        assert reply.status == 200, reply
        return json.loads(reply.body)

    def anonymous_memory(self) -> int:
        """Resident bytes that no file backs, and that the kernel therefore cannot drop."""
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.split("RssAnon:")[1].split()[0]) * 1024

    def open_files(self) -> int:
        return len(os.listdir(f"/proc/{self.pid}/fd"))

    def disk_usage(self, suffix: str = "") -> int:
        """The size of the files in the data directory whose names end in `suffix`."""
        size = 0
        for folder, _, files in os.walk(self.data_dir):
            for file in (file for file in files if file.endswith(suffix)):
                with contextlib.suppress(FileNotFoundError):
                    size += os.path.getsize(os.path.join(folder, file))
        return size

    def cpu_seconds(self, threads: str = "") -> float:
        """The time that the threads whose names start with `threads` have run for."""
        return sum(int((task / "schedstat").read_text().split()[0]) / 1e9
                   for task in Path(f"/proc/{self.pid}/task").iterdir()
                   if (task / "comm").read_text().startswith(threads))

    def _log_path(self) -> Path:
        return self.directory / f"start-{self._starts}.log"

    def _launch_and_await_outcome(self) -> re.Match[str] | None:
        process = self.launch()
        wait_until(lambda: READY_LINE.search(self.log) or process.poll() is not None,
                   "the broker to be ready or to exit")
        return READY_LINE.search(self.log)

    def _end_with(self, end_signal: signal.Signals) -> int:
        assert self._process, "the broker is not running"
        self._process.send_signal(end_signal)
        return self._reap()

    def _reap(self) -> int:
        process, self._process = self._process, None
        assert process
        try:
            status = process.wait(PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
            raise AssertionError(f"the broker did not exit:\n{self.log}") from None
        assert not SANITIZER_REPORT.search(self.log), f"a sanitizer reported:\n{self.log}"
        return status
