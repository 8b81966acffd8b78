"""A file's bytes and text, in blocks, with limits on what a small file can expand to."""

import bz2
import gzip
import io
import lzma
import math
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from pmle._progress import Progress

_DECOMPRESSORS: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ": lzma.open,
}
_FREE_BYTES = 1 << 26  # may come from a file of any size
MOST_EXPANSION = 200  # beyond those
_LONGEST_LINE = 1 << 24
_BLOCK = 1 << 22  # characters
_DAMAGE = (EOFError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


@contextmanager
def naming_file(file: Path, encoding: str) -> Iterator[None]:
    """Every fault in a file is a ValueError that begins with its name."""
    if not file.exists():
        raise FileNotFoundError(f"there is no file {file}")
    try:
        yield
    except UnicodeError:
        raise ValueError(
            f"{file} is not {encoding.removesuffix('-sig')} text; save it as UTF-8, or name "
            "its encoding (--encoding cp1252 or utf-16, for instance)"
        ) from None
    except MemoryError:
        raise ValueError(
            f"{file} is too large for the memory that is free; read a part of it, or save a "
            "matrix of mostly zeros in a sparse format"
        ) from None
    except (*_DAMAGE, OSError) as error:
        if getattr(error, "errno", None):  # from the system, and not from gzip or bzip2
            raise
        raise ValueError(f"{file} is damaged or cut short: {error}") from None
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{file}: {error}") from None


def check_expansion(packed: int, unpacked: int, advice: str) -> None:
    if unpacked > _FREE_BYTES + MOST_EXPANSION * packed:
        raise ValueError(f"it expands to over {MOST_EXPANSION} times its size; {advice}")


class _Counted(io.RawIOBase):
    """Counts the bytes that are read, which a pipe cannot do for itself."""

    def __init__(self, stream: Any, report: Callable[[int], None]) -> None:
        self._stream, self._report, self.count = stream, report, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self.count += (size := self._stream.readinto(buffer))
        self._report(self.count)
        return size


@contextmanager
def open_bytes(file: Path) -> Iterator[io.BufferedReader]:
    """Decompressed, if it begins as gzip, bzip2 or xz does. It may be a pipe."""
    size = file.stat().st_size or math.inf  # a pipe has none
    with file.open("rb") as stream, Progress("Reading the file") as progress:
        start = stream.peek()
        source = packed = _Counted(stream, lambda count: progress(count / size))
        for signature, decompress in _DECOMPRESSORS.items():
            if start.startswith(signature):
                source = _Counted(
                    decompress(packed),
                    lambda count: check_expansion(packed.count, count, "decompress it first"),
                )
        # A buffer this large meets the limit on expansion before any time goes on parsing.
        yield io.BufferedReader(source, 1 << 16 if source is packed else 2 * _FREE_BYTES)


class Text:
    """Text that is read once, in blocks of whole lines. `head` is the first block."""

    def __init__(self, stream: IO[str]) -> None:
        self._stream, self._line = stream, 1
        self.head = self._read()

    def __iter__(self) -> Iterator[tuple[int, str]]:
        """Each block, after the number of its first line."""
        line, block = 1, self.head
        while block:
            yield line, block
            line, block = self._line, self._read()

    def whole(self) -> str:
        return "".join(block for _, block in self)

    def _read(self) -> str:
        block, rest = self._stream.read(_BLOCK), self._stream.readline(_LONGEST_LINE)
        self._line += block.count("\n")
        if len(rest) == _LONGEST_LINE:
            raise ValueError(
                f"line {self._line} is longer than {_LONGEST_LINE:,} characters; give each row "
                "its own line"
            )
        self._line += rest.endswith("\n")
        if "\0" in (block := block + rest):
            raise UnicodeError("it holds NUL characters")  # pandas would cut a cell short there
        return block if block.endswith("\n") or not block else block + "\n"
