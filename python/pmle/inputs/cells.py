"""Splitting a text file into cells, and reading the numbers in them."""

import csv
import io
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from pmle._arguments import FloatArray

T = TypeVar("T")

#: What pandas calls row numbers that have become a column, by `to_csv` or `reset_index`.
ROW_NUMBERS = re.compile(r"Unnamed: \d+(\.\d+)?|index|level_0")

_SAMPLE_ROWS = 40
_BATCH_CHARACTERS = 1 << 23
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")
_SEPARATORS = ("\t", ";", ",", "|")
_MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "<na>", "null", "none", "-", "."})
_PLAIN_MARKS = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{EM DASH},", "---.")
_WORDS = dict.fromkeys(_MISSING, "nan") | {"true": "1", "false": "0"}
_COMMENT = re.compile(r"\s*[#%]([#%\s]|$)")  # "#tag" is a name
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_POINT = re.compile(r"\.\d")
_INTEGER = re.compile(r"0|-?[1-9]\d{0,17}")


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(1 for cell in self.cells if cell.strip())


class Sheet:
    """A text file that is read once: `head`, then perhaps `in_bulk`, then `rest`."""

    def __init__(self, lines: Iterator[str]) -> None:
        first: list[str] = []
        content: list[str] = []
        quotes = 0
        for line in lines:
            first.append(line)
            quotes += line.count('"')  # a quoted cell may hold a line break
            if line.strip(" \t\r\n,;") and not _COMMENT.match(line):
                content.append(line)
                if len(content) >= _SAMPLE_ROWS and quotes % 2 == 0:
                    break
        if not content:
            raise ValueError("the file is empty; it should hold a square table or an edge list")
        self.separator = _separator(content[len(content) // 2 :])  # titles stand above these
        self.head = list(_rows(first, self.separator))  #: without comments and empty lines
        self.sample = [row for row in self.head if row.filled]
        self.head_lines = self._done = len(first)
        self._lines = lines

    def in_bulk(self, parse: Callable[[list[str]], T | None]) -> Iterator[T]:
        """`parse` of each batch of lines, until it declines one by returning None."""
        while batch := self._batch():
            if (parsed := parse(batch)) is None:
                self._lines = itertools.chain(batch, self._lines)
                return
            self._done += len(batch)
            yield parsed

    def rest(self) -> Iterator[Row]:
        return _rows(self._lines, self.separator, self._done)

    def _batch(self) -> list[str]:
        batch, size = [], 0
        for line in self._lines:
            batch.append(line)
            if (size := size + len(line)) >= _BATCH_CHARACTERS:
                break
        return batch


def _separator(lines: list[str]) -> str:
    """Of the marks that split most lines, the one that leaves most of the text as numbers."""
    splits = {}
    for mark in _SEPARATORS:
        rows = [row.cells for row in _rows(lines, mark)]
        if sum(len(cells) > 1 for cells in rows) > 0.6 * len(rows):
            splits[mark] = rows
    if "," in splits and _commas_are_decimal(lines):
        del splits[","]
    return max(splits, key=lambda mark: _numeric_share(splits[mark]), default=" ")


def _commas_are_decimal(lines: list[str]) -> bool:
    """Whether blanks split the lines, and leave the commas inside numbers."""
    rows = [line.split() for line in lines if "," in line]
    fitting = sum(
        len(words) > 1 and all(_DECIMAL_COMMA.fullmatch(word) for word in words if "," in word)
        for words in rows
    )
    return fitting > 0.6 * len(rows)


def _numeric_share(rows: list[list[str]]) -> float:
    cells = [cell for row in rows for cell in row[:_SAMPLE_ROWS]]
    return sum(len(cell) for cell in cells if not is_text(cell)) / (sum(map(len, cells)) or 1)


def _rows(lines: Iterable[str], separator: str, lines_before: int = 0) -> Iterator[Row]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    uncommented = (
        "" if ("#" in line or "%" in line) and _COMMENT.match(line) else line for line in lines
    )
    reader = csv.reader(uncommented, delimiter=separator, skipinitialspace=True)
    try:
        yield from (Row(lines_before + reader.line_num, cells) for cells in reader if cells)
    except csv.Error as error:
        raise ValueError(
            f"line {lines_before + reader.line_num}: {error}; is a quote left open?"
        ) from None


def whole_rows(lines: list[str], separator: str) -> list[list[str]] | None:
    """The cells of each line; or None if a quote runs on past the end of one."""
    try:
        rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return None
    return rows if len(rows) == len(lines) else None


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest number of cells; on a tie, that of the later row."""
    return Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]


def heading_word(cell: str) -> str:
    return cell.strip(" #%").lower().replace("_", "")


def as_number(cell: str) -> float:
    text = cell.strip().lower().translate(_PLAIN_MARKS)
    if "_" in text:  # Python reads 1_2 as 12
        raise ValueError(text)
    return float(_WORDS.get(text, text))


def is_text(cell: str) -> bool:
    """Whether the cell is neither a number nor a mark for a missing one."""
    try:
        as_number(cell)
    except ValueError:
        return True
    return False


def is_fraction(cell: str) -> bool:
    return not is_text(cell) and as_number(cell) % 1 > 0


def as_labels(cells: Iterable[str]) -> list[Hashable]:
    """Names as integers if all of them are written as such, and otherwise as text."""
    names = [
        unicodedata.normalize("NFC", cell.strip().replace("\N{NO-BREAK SPACE}", " "))
        for cell in cells
    ]
    return list(map(int, names)) if all(map(_INTEGER.fullmatch, names)) else list(names)


class NumberReader:
    """Reads one file's numbers, which may have a decimal point or a decimal comma."""

    def __init__(self) -> None:
        self._point = False
        self._first_comma: tuple[int, str] | None = None
        self._comma_is_decimal = False

    def read(self, cells: Sequence[str], lines: Iterable[int]) -> FloatArray:
        """`lines` holds the line of each cell, for messages."""
        joined = "".join(cells)
        self._point |= "." in joined and any(map(_POINT.search, cells))
        if "_" not in joined:
            try:
                return np.fromiter(
                    map(float, [cell or "nan" for cell in cells]), np.float64, len(cells)
                )
            except ValueError:
                pass
        return np.array(list(map(self._read_unusual, cells, lines)), dtype=np.float64)

    def read_plain(self, text: str) -> FloatArray | None:
        """One number a line, through pandas. None if any of them needs `read`."""
        import pandas as pd

        try:
            frame = pd.read_csv(
                io.BytesIO(f"0\n{text}\n".encode()),  # the first line sets the width
                header=None,
                dtype=np.float64,
                skip_blank_lines=False,
                sep="\t",
                quoting=csv.QUOTE_NONE,
            )
        except ValueError:
            return None
        self._point |= "." in text and _POINT.search(text) is not None
        return frame.to_numpy()[1:].ravel()

    def _read_unusual(self, cell: str, line: int) -> float:
        if "," in cell:
            self._first_comma = self._first_comma or (line, cell)
            self._comma_is_decimal |= not _MAYBE_THOUSANDS.fullmatch(cell.strip())
        try:
            return as_number(cell)
        except ValueError:
            raise ValueError(
                f"line {line}: {cell[:40]!r} is not a number; write plain numbers, leave a "
                "missing entry empty, and put names first and no other column of text"
            ) from None

    def finish(self) -> None:
        """Refuse a file whose commas could separate thousands."""
        if self._first_comma and (self._point or not self._comma_is_decimal):
            line, cell = self._first_comma
            raise ValueError(
                f"line {line}: the comma in {cell!r} could mark decimals or thousands; save "
                "the numbers with a decimal point and no thousands separator"
            )
