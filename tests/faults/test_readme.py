"""The tables in README.md name only tests that exist, and every setting."""

import re
import subprocess
from pathlib import Path

HERE = Path(__file__).parent
ROWS = "\n".join(re.findall(r"^\|.*", (HERE / "README.md").read_text(), re.MULTILINE))


def found_in(files, pattern):
    return {name for file in HERE.parent.rglob(files)
            for name in re.findall(pattern, file.read_text())}


def test_every_test_that_is_named_exists():
    pytests, unit_tests = re.findall(r"`(test_\w+)`", ROWS), re.findall(r'[|,] "([^"]+)"', ROWS)
    assert pytests and unit_tests
    assert set(pytests) - found_in("test_*.py", r"def (test_\w+)\(") == set()
    assert set(unit_tests) - found_in("*_test.cpp", r'TEST_CASE\(\s*"([^"]+)"') == set()


def test_every_setting_has_a_row(leveret_binary):
    usage = subprocess.check_output([leveret_binary, "serve", "--help"], text=True)
    assert set(re.findall(r"--[a-z-]+", usage)) == {"--help", *re.findall(r"`(--[a-z-]+)`", ROWS)}
