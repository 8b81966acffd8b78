"""Opening a file that no other sweep may write, in this process or in another.

The lock belongs to the open file and not to the process, so nothing else that the process opens or
closes can drop it.
"""

import fcntl
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedRandom
from pathlib import Path

_held: set[BufferedRandom] = set()


@contextmanager
def locked(path: Path) -> Iterator[BufferedRandom]:
    """The file, open for reading and appending."""
    with path.open("a+b") as file:
        _held.add(file)
        try:
            _set_lock(file, True)
            # Another sweep may have replaced the file between our opening and locking it.
            if not os.path.samestat(os.fstat(file.fileno()), path.stat()):
                raise BlockingIOError
        except (BlockingIOError, PermissionError):
            _held.discard(file)
            raise OSError(f"another sweep is writing {path}") from None
        try:
            yield file
        finally:
            _set_lock(file, False)  # a child that was just forked may still share the file
            _held.discard(file)


def _set_lock(file: BufferedRandom, held: bool) -> None:
    if hasattr(fcntl, "F_OFD_SETLK"):  # which, unlike flock, also excludes the lockf of pmle 0.1
        kind = fcntl.F_WRLCK if held else fcntl.F_UNLCK
        fcntl.fcntl(file, fcntl.F_OFD_SETLK, struct.pack("hhqqi0q", kind, os.SEEK_SET, 0, 0, 0))
    else:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB if held else fcntl.LOCK_UN)


def _close_in_child() -> None:
    """Otherwise the workers that outlive a killed sweep would keep its lock."""
    while _held:
        _held.pop().raw.close()


os.register_at_fork(after_in_child=_close_in_child)
