"""Each row of docs/limits.md has a test.

A test names its rows by their first cells: `@pytest.mark.limit("Open channels", ...)`, or in C++ a
line `// Limit: Open channels` for each.
"""

import ast
import re

# Rows without a test, and why.
UNTESTED = {
    "Files that each RocksDB database keeps open": "it takes gigabytes to make that many",
}


def rows_named_in(source):
    text = source.read_text()
    if source.suffix == ".cpp":
        return re.findall(r"^ *// Limit: (.+)$", text, re.MULTILINE)
    return [row.value for node in ast.walk(ast.parse(text))
            if isinstance(node, ast.Call) and ast.unparse(node.func) == "pytest.mark.limit"
            for row in node.args] if "mark.limit(" in text else []


def test_each_row_has_a_test_and_each_test_a_row(pytestconfig):
    root = pytestconfig.rootpath
    rows = re.findall(r"^\| (?!What \|)(.+?) \|", (root / "docs/limits.md").read_text(),
                      re.MULTILINE)
    tested = {row for pattern in ("test_*.py", "*.cpp")
              for source in (root / "tests").rglob(pattern) for row in rows_named_in(source)}
    assert len(rows) == len(set(rows)), "two rows have one name"
    assert tested - set(rows) == set(), "tests name rows that are not in the table"
    assert set(rows) - tested == set(UNTESTED)
