"""Splitting a text file into cells, and reading the numbers in them."""

import csv
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pmle._arguments import FloatArray

SAMPLE_ROWS = 40

_SEPARATORS = ("\t", ";", ",", "|")
_MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "<na>", "null", "none", "-", "."})
_WORDS = dict.fromkeys(_MISSING, "nan") | {"true": "1", "false": "0"}
_COMMENT = re.compile(r"\s*[#%]([#%\s]|$)")  # "#tag" is a name
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_INTEGER = re.compile(r"0|-?[1-9]\d{0,17}")


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(1 for cell in self.cells if cell.strip())


def split_rows(lines: Iterator[str]) -> tuple[list[Row], Iterator[Row]]:
    """The first rows that hold anything, and then all rows but comments and empty lines."""
    head: list[str] = []
    content: list[str] = []
    for line in lines:
        head.append(line)
        if line.strip(" \t\r\n,;") and not _COMMENT.match(line):
            content.append(line)
            if len(content) == SAMPLE_ROWS:
                break
    if not content:
        raise ValueError("the file is empty; it should hold a square table or an edge list")
    separator = next((mark for mark in _SEPARATORS if _splits(content, mark)), " ")
    sample = [row for row in _rows(head, separator) if row.filled]
    return sample, _rows(itertools.chain(head, lines), separator)


def _splits(lines: list[str], separator: str) -> bool:
    later = lines[len(lines) // 2 :]  # titles stand above these
    split = [len(row.cells) > 1 for row in _rows(later, separator)]
    return sum(split) > 0.6 * len(split)


def _rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    uncommented = (
        "" if ("#" in line or "%" in line) and _COMMENT.match(line) else line for line in lines
    )
    reader = csv.reader(uncommented, delimiter=separator, skipinitialspace=True)
    try:
        yield from (Row(reader.line_num, cells) for cells in reader if cells)
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num}: {error}; is a quote left open?") from None


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest number of cells; on a tie, that of the later row."""
    return Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]


def _number(cell: str) -> float:
    text = cell.strip().lower().replace("\N{MINUS SIGN}", "-").replace(",", ".")
    if "_" in text:  # Python reads 1_2 as 12
        raise ValueError(text)
    return float(_WORDS.get(text, text))


def is_text(cell: str) -> bool:
    """Whether the cell is neither a number nor a mark for a missing one."""
    try:
        _number(cell)
    except ValueError:
        return True
    return False


def is_fraction(cell: str) -> bool:
    return not is_text(cell) and _number(cell) % 1 > 0


def as_labels(cells: Iterable[str]) -> list[Hashable]:
    """Names as integers if all of them are written as such, and otherwise as text."""
    names = [unicodedata.normalize("NFC", cell.strip()) for cell in cells]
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
        self._point |= "." in joined and any("." in cell.strip(". ") for cell in cells)
        if "_" not in joined:
            try:
                return np.fromiter(
                    map(float, [cell or "nan" for cell in cells]), np.float64, len(cells)
                )
            except ValueError:
                pass
        return np.array(list(map(self._read_unusual, cells, lines)), dtype=np.float64)

    def _read_unusual(self, cell: str, line: int) -> float:
        if "," in cell:
            self._first_comma = self._first_comma or (line, cell)
            self._comma_is_decimal |= not _MAYBE_THOUSANDS.fullmatch(cell.strip())
        try:
            return _number(cell)
        except ValueError:
            raise ValueError(
                f"line {line}: {cell[:40]!r} is not a number; write plain numbers, and leave "
                "a missing entry empty"
            ) from None

    def finish(self) -> None:
        """Refuse a file whose commas could separate thousands."""
        if self._first_comma and (self._point or not self._comma_is_decimal):
            line, cell = self._first_comma
            raise ValueError(
                f"line {line}: the comma in {cell!r} could mark decimals or thousands; save "
                "the numbers with a decimal point and no thousands separator"
            )
