"""The file from which a sweep resumes: JSON Lines, a header and then one line a finished point.

A line is appended as soon as its point ends, so a kill can tear only the last line.
"""

import json
import os
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from pmle.sweeps.grids import Point
from pmle.sweeps.jobs import Result

FORMAT = "pmle sweep"
VERSION = 1

_LONGEST_HEADER = 1 << 20

#: The files that this process is writing, which the system's lock does not keep from its threads.
_WRITERS: dict[Path, "Journal"] = {}


class Entry(NamedTuple):
    row: int
    point: Point  #: for the reader; `row` and the header's digest of the grid identify it
    task: str  #: its digest
    result: Result


class Journal:
    """Opening one checks the file and reads its `entries`. Nothing changes before `append`."""

    def __init__(self, path: str | os.PathLike[str], identity: dict[str, Any]) -> None:
        self._path = Path(path)
        self._header = {"format": FORMAT, "version": VERSION, **identity}
        self.entries: dict[int, Entry] = {}
        self._intact = 0  # the length of the file without a torn last line
        self._lacking: bytes | None = _line(self._header)  # what must precede the first new line
        if self._path.exists() and not self._path.is_file():
            raise ValueError(f"a sweep's file must be a regular file, and {path} is not")
        with ExitStack() as stack:
            # First, since closing the file on any thread would release the system's lock.
            if _WRITERS.setdefault(key := self._path.resolve(), self) is not self:
                raise self._busy()
            stack.callback(_WRITERS.pop, key)
            self._file: BinaryIO = stack.enter_context(self._path.open("a+b"))
            self._lock()
            self._read()
            self._held = stack.pop_all()

    def append(self, entry: Entry) -> None:
        if self._lacking is not None:
            self._file.truncate(self._intact)
            self._file.write(self._lacking)
            self._lacking = None
        self._file.write(_line(entry._asdict()))
        self._file.flush()

    def close(self) -> None:
        with self._held:
            os.fsync(self._file.fileno())

    def refuse(self, difference: str) -> ValueError:
        return ValueError(
            f"{self._path} belongs to a different sweep: {difference}. "
            "Name another file, or delete this one to start again"
        )

    def _busy(self) -> OSError:
        return OSError(f"another sweep is writing {self._path}")

    def _lock(self) -> None:
        if sys.platform != "win32":
            import fcntl

            # Forked workers do not inherit this kind of lock, so orphans cannot keep it.
            try:
                fcntl.lockf(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except (BlockingIOError, PermissionError):
                raise self._busy() from None

    def _read(self) -> None:
        self._file.seek(0)
        line = self._file.readline(_LONGEST_HEADER)
        if not line.endswith(b"\n") and _line(self._header).startswith(line):
            return  # new, or torn within its header
        self._check_header(_parsed(line))
        self._keep(line)
        for number, line in enumerate(self._file, start=2):
            fields = _parsed(line)
            if fields is None and not line.endswith(b"\n"):
                return
            if line.strip():
                entry = self._entry(fields, number)
                self.entries[entry.row] = entry
            self._keep(line)

    def _keep(self, line: bytes) -> None:
        self._intact += len(line)
        self._lacking = b"" if line.endswith(b"\n") else b"\n"

    def _check_header(self, header: Any) -> None:
        if not isinstance(header, dict) or header.get("format") != FORMAT:
            raise ValueError(f"{self._path} exists and is not a sweep's file; name another")
        if header.get("version") != VERSION:
            raise ValueError(
                f"{self._path} has format version {header.get('version')!r}, "
                f"but this release of pmle reads version {VERSION}"
            )
        for key, ours in json.loads(_line(self._header)).items():
            if header.get(key) != ours:
                raise self.refuse(f"it has {key} = {header.get(key)}, and this one {ours}")

    def _entry(self, fields: Any, number: int) -> Entry:
        kinds = {"row": int, "point": dict, "task": str, "result": dict}
        if (
            isinstance(fields, dict)
            and {key: type(value) for key, value in fields.items()} == kinds
            and 0 <= fields["row"] < self._header["rows"]
            and sorted(fields["result"]) == sorted(self._header["columns"])
        ):
            return Entry(**fields)
        raise ValueError(
            f"line {number} of {self._path} is damaged; delete that line, "
            "and its point will be computed again"
        )


def _line(fields: dict[str, Any]) -> bytes:
    return json.dumps(fields).encode() + b"\n"


def _parsed(line: bytes) -> Any:
    try:
        return json.loads(line)
    except ValueError:
        return None
