"""The file from which a sweep resumes: JSON Lines, a header and then one line a finished point.

A line is appended as soon as its point ends, so a kill can tear only the last line.
"""

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from pmle._files import replacing
from pmle.sweeps.descriptions import Description
from pmle.sweeps.grids import Point
from pmle.sweeps.jobs import Result
from pmle.sweeps.locks import locked
from pmle.sweeps.sketches import difference

FORMAT = "pmle sweep"
VERSION = 2

_OPENING = json.dumps({"format": FORMAT}).encode().removesuffix(b"}")
_LONGEST_HEADER = 1 << 20


class Entry(NamedTuple):
    row: int
    point: Point
    task: Description | None  #: None in version 1, whose digests cannot be computed again
    result: Result


class Journal:
    """Opening one checks the file and reads its `entries`. Only `append` and `rewrite` write."""

    def __init__(
        self, path: str | os.PathLike[str], settings: dict[str, Any], grid: dict[str, Any]
    ) -> None:
        """The file must have the same `settings`, and the same digest of the `grid`."""
        self.path = Path(path)
        self._settings = settings
        self._header = _with_checksum(
            {"format": FORMAT, "version": VERSION, **settings, "grid": grid}
        )
        self.entries: dict[int, Entry] = {}
        self._intact = 0  # the length of the file without a torn last line
        self._prefix: bytes | None = _line(self._header)  # what must precede the first new line
        if self.path.exists() and not self.path.is_file():
            raise ValueError(f"a sweep's file must be a regular file, and {path} is not")
        self._current_header = self._header
        with ExitStack() as stack:
            self._file = stack.enter_context(locked(self.path))
            self._read()
            self._held = stack.pop_all()

    @property
    def outdated(self) -> bool:
        """Whether the file has an earlier version, so that `rewrite` must precede `append`."""
        return self._header["version"] != VERSION

    def append(self, entry: Entry) -> None:
        if self._prefix is not None:
            self._file.truncate(self._intact)
            self._file.write(self._prefix)
            self._prefix = None
        self._file.write(_line(_with_checksum(entry._asdict(), self._header)))
        self._file.flush()

    def rewrite(self, entries: Iterable[Entry]) -> None:
        """Replace the whole file in one step, by one of this version that is locked already."""
        header = self._current_header
        with replacing(self.path) as scratch:
            file = self._held.enter_context(locked(scratch))
            file.write(_line(header))
            file.writelines(_line(_with_checksum(entry._asdict(), header)) for entry in entries)
            file.flush()
        self._file, self._header, self._prefix = file, header, None

    def close(self) -> None:
        with self._held:
            os.fsync(self._file.fileno())

    def refuse(self, cause: str) -> ValueError:
        return ValueError(
            f"{self.path} belongs to a different sweep: {cause}. "
            "Name another file, or delete this one to start again"
        )

    def _read(self) -> None:
        self._file.seek(0)
        line = self._file.readline(_LONGEST_HEADER)
        if _is_torn_header(line):
            return
        self._header = self._checked_header(_parsed(line))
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
        self._prefix = b"" if line.endswith(b"\n") else b"\n"

    def _checked_header(self, header: Any) -> dict[str, Any]:
        if not isinstance(header, dict) or header.get("format") != FORMAT:
            raise ValueError(f"{self.path} exists and is not a sweep's file; name another")
        if header.get("version") not in range(1, VERSION + 1):
            raise ValueError(
                f"{self.path} has format version {header.get('version')!r}, "
                f"but this release of pmle reads versions 1 to {VERSION}"
            )
        if (header["version"] > 1 or "checksum" in header) and header != _with_checksum(header):
            raise ValueError(
                f"line 1 of {self.path} is damaged; undo any edit to it, or name another file"
            )
        for key, ours in self._settings.items():
            if header.get(key) != ours:
                raise self.refuse(f"it has {key} = {header.get(key)}, and this one {ours}")
        if header["version"] > 1 and difference(header["grid"], self._header["grid"], "grid"):
            raise self.refuse("its grid digest is that of other points")
        return header

    def _entry(self, fields: Any, number: int) -> Entry:
        if self.outdated and self._is_version_1_row(fields):
            return Entry(fields["row"], fields["point"], None, fields["result"])
        if not self.outdated and self._is_intact(fields):
            return Entry(*(fields[name] for name in Entry._fields))
        raise ValueError(
            f"line {number} of {self.path} is damaged; delete that line, "
            "and its point will be computed again"
        )

    def _is_intact(self, fields: Any) -> bool:
        stored = fields.get("checksum") if isinstance(fields, dict) else None
        return stored is not None and stored == _with_checksum(fields, self._header)["checksum"]

    def _is_version_1_row(self, fields: Any) -> bool:
        kinds = {"row": int, "point": dict, "task": str, "result": dict}
        return (
            isinstance(fields, dict)
            and {key: type(value) for key, value in fields.items()} == kinds
            and 0 <= fields["row"] < self._header["rows"]
            and sorted(fields["result"]) == sorted(self._header.get("columns", ()))
        )


def _with_checksum(fields: dict[str, Any], header: dict[str, Any] | None = None) -> dict[str, Any]:
    """A row's checksum covers the header's too, so no other sweep's row can pass."""
    text = json.dumps(fields | {"checksum": header and header["checksum"]}, sort_keys=True)
    return fields | {"checksum": hashlib.sha256(text.encode()).hexdigest()[:16]}


def _is_torn_header(line: bytes) -> bool:
    """Whether the file is empty, or ends within its first line."""
    begins = _OPENING.startswith(line[: len(_OPENING)])
    return begins and not line.endswith(b"\n") and b'"result":' not in line and not _parsed(line)


def _line(fields: dict[str, Any]) -> bytes:
    return json.dumps(fields).encode() + b"\n"


def _parsed(line: bytes) -> Any:
    try:
        return json.loads(line)
    except ValueError:
        return None
