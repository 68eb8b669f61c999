"""Runs clang-tidy on sources in parallel, skipping those that have passed before as they are.

A pass is remembered in $XDG_CACHE_HOME/leveret/clang-tidy under a hash of all that could change
the verdict. The clone's own path is left out of the hash, so every clone shares the cache.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "leveret/clang-tidy"
KEEP_UNUSED_SECONDS = 30 * 24 * 3600
# The build's flags are meant for g++, which has warnings that clang does not know.
CLANG_TIDY = ["clang-tidy-19", "--quiet", "--warnings-as-errors=*",
              f"--config-file={ROOT / '.clang-tidy'}", "--extra-arg=-Wno-unknown-warning-option"]


class Compilation(NamedTuple):
    directory: str
    arguments: list[str]


class Verdict(NamedTuple):
    cached: bool
    complaint: str | None


def read_compilations(build_dir: Path) -> dict[Path, Compilation]:
    entries = json.loads((build_dir / "compile_commands.json").read_text())
    return {Path(entry["file"]).resolve():
            Compilation(entry["directory"], shlex.split(entry["command"])) for entry in entries}


def units_by_source(units: Iterable[Path]) -> dict[Path, Path]:
    """The file that is compiled for each source: itself, or the one that joins its folder."""
    found = {}
    for unit in units:
        found[unit] = unit
        for name in re.findall(r'^#include "(.+\.cpp)"', unit.read_text(), re.MULTILINE):
            found[ROOT / name] = unit
    return found


def files_read_by(compilation: Compilation) -> list[Path]:
    """The source and every header that it includes, the system's too."""
    arguments = list(compilation.arguments)
    output = arguments.index("-o")
    del arguments[output:output + 2]
    rule = subprocess.run([*arguments, "-M"], cwd=compilation.directory, check=True,
                          capture_output=True, text=True).stdout
    # A make rule: the target, then names in which a backslash escapes a space.
    names = re.findall(r"(?:\\.|[^\s\\])+", rule)[1:]
    return [Path(compilation.directory, re.sub(r"\\(.)", r"\1", name)) for name in names]


@functools.cache
def content_hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@functools.cache
def tool_version() -> str:
    # Only the version: the rest names this machine's processor.
    text = subprocess.check_output([CLANG_TIDY[0], "--version"], text=True)
    return "".join(line for line in text.splitlines() if "version" in line)


def cache_key(compilation: Compilation) -> str:
    files = [*files_read_by(compilation), ROOT / ".clang-tidy"]
    parts = [tool_version(), *CLANG_TIDY, *compilation.arguments,
             *(f"{file} {content_hash(file)}" for file in files)]
    return hashlib.sha256("\0".join(parts).replace(str(ROOT), ".").encode()).hexdigest()


def check(source: Path, compilation: Compilation, build_dir: Path) -> Verdict:
    try:
        record = CACHE / cache_key(compilation)
    except subprocess.CalledProcessError as failure:
        return Verdict(False, failure.stderr)

    cached = record.exists()
    if not cached:
        result = subprocess.run([*CLANG_TIDY, "-p", str(build_dir), str(source)], text=True,
                                stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        if result.returncode != 0:
            return Verdict(False, result.stdout)
    record.touch()
    return Verdict(cached, None)


def forget_unused_records() -> None:
    for record in CACHE.iterdir():
        if record.stat().st_mtime < time.time() - KEEP_UNUSED_SECONDS:
            record.unlink(missing_ok=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build-dir", type=Path, default=ROOT / "build")
    parser.add_argument("sources", type=Path, nargs="+")
    options = parser.parse_args()
    compilations = read_compilations(options.build_dir)
    CACHE.mkdir(parents=True, exist_ok=True)

    def check_and_report(source: Path) -> Verdict:
        verdict = check(source, compilations[source], options.build_dir)
        if verdict.complaint is not None:
            print(f"{source}: FAILED\n{verdict.complaint}", flush=True)
        elif not verdict.cached:
            print(f"{source}: clean", flush=True)
        return verdict

    units = units_by_source(compilations)
    sizes: Counter[Path] = Counter()
    for source in options.sources:
        if source.resolve() not in units:
            print(f"{source}: no CMake target compiles this file")
            return 1
        sizes[units[source.resolve()]] += source.stat().st_size

    # Largest first, so that no long run is left to finish alone.
    sources = [unit for unit, _ in sizes.most_common()]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(check_and_report, sources))
    forget_unused_records()

    cached = sum(verdict.cached for verdict in verdicts)
    failed = sum(verdict.complaint is not None for verdict in verdicts)
    print(f"clang-tidy: {len(verdicts)} files, {cached} from the cache, {failed} with findings")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
