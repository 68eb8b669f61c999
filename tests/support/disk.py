"""A small file system, mounted where only a process of the test's own can see it."""

import contextlib
import errno
import subprocess
from pathlib import Path
from typing import Iterator

import pytest

from support.backlog import MIB

SIZE = 96 * MIB
MOUNTS = {
    "tmpfs": ["--map-root-user", "sh", "-c",
              "mount -t tmpfs -o size=$0 none disk && echo mounted && exec cat"],
    "ext4": ["sh", "-c", "truncate -s $0 image && mkfs.ext4 -q -m 0 -b 4096 image && "
             "mount -o loop image disk && rm image && echo mounted && exec cat"],
}


@contextlib.contextmanager
def small_disk(kind: str, directory: Path, size: int = SIZE) -> Iterator[Path]:
    (directory / "disk").mkdir()
    with subprocess.Popen(["unshare", "--mount", *MOUNTS[kind], str(size)], cwd=directory,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout or holder.stdout.readline() != b"mounted\n":
            pytest.skip(f"cannot mount {kind} here")
        yield Path(f"/proc/{holder.pid}/root{directory}/disk")


def fill_up(disk: Path) -> None:
    """Writes as another program would, until not a byte more fits."""
    with open(disk / "other", "ab", buffering=0) as other:
        for size in MIB, 4096:
            try:
                while other.write(bytes(size)):
                    pass
            except OSError as failure:
                assert failure.errno == errno.ENOSPC
