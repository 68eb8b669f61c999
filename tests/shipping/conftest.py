"""What is shipped beside the binary is the same whatever the number of threads or the sanitizer."""

import re
import subprocess

import pytest

from api.conftest import tool  # noqa: F401
from faults.conftest import clients, open_channel  # noqa: F401


@pytest.fixture(scope="session")
def root(pytestconfig):
    return pytestconfig.rootpath


@pytest.fixture(scope="session")
def help_of(leveret_binary):
    return lambda *words: subprocess.check_output([leveret_binary, *words, "--help"], text=True)


@pytest.fixture(scope="session")
def commands(help_of):
    names = re.findall(r"^  ([a-z][a-z-]+) ", help_of(), re.MULTILINE)
    assert {"serve", "status"} < set(names)
    return names
