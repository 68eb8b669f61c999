"""The tables in README.md and docs/reliability.md name only tests that exist, and every setting."""

import re
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent


def rows_of(page):
    return "\n".join(re.findall(r"^\|.*", (HERE / page).read_text(), re.MULTILINE))


def found_in(files, pattern):
    return {name for file in HERE.parent.rglob(files)
            for name in re.findall(pattern, file.read_text())}


@pytest.mark.parametrize("page", ["README.md", "../../docs/reliability.md"])
def test_every_test_that_is_named_exists(page):
    rows = rows_of(page)
    pytests, unit_tests = re.findall(r"`(test_\w+)`", rows), re.findall(r'[|,] "([^"]+)"', rows)
    assert pytests and unit_tests
    assert set(pytests) - found_in("test_*.py", r"def (test_\w+)\(") == set()
    assert set(unit_tests) - found_in("*_test.cpp", r'TEST_CASE\(\s*"([^"]+)"') == set()


def test_every_setting_has_a_row(leveret_binary):
    usage = subprocess.check_output([leveret_binary, "serve", "--help"], text=True)
    in_rows = re.findall(r"`(--[a-z-]+)`", rows_of("README.md"))
    assert set(re.findall(r"--[a-z-]+", usage)) == {"--help", *in_rows}
