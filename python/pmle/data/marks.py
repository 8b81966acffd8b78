"""Which marks a text uses between its cells, and before its decimals."""

import re
from collections.abc import Iterable

from pmle.data.cells import is_text

SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}

_CHARACTERS = 2000  # of each line
_QUOTED = re.compile(r'"[^"]*"')
_DECIMAL_COMMA = re.compile(r"[-+\N{MINUS SIGN}]?\d+,\d+([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+\N{MINUS SIGN}]?[1-9]\d{0,2},\d{3}")
_SPACED_NUMBERS = re.compile(r"[\d.-]+( +[\d.-]+)+")


def find_separator(lines: list[str]) -> str:
    """Of the marks that split most lines, the one that leaves the most text as numbers."""
    lines = [_QUOTED.sub("x", line[:_CHARACTERS]) for line in lines]
    marks = [mark for mark in "\t;,|" if sum(mark in line for line in lines) > 0.6 * len(lines)]
    cells = {mark: [cell.strip() for x in lines for cell in x.split(mark)] for mark in marks}
    words = [word for line in lines for word in line.split() if "," in word]
    if all(map(_DECIMAL_COMMA.fullmatch, words)) and all(len(x.split()) > 1 for x in lines):
        cells.pop(",", None)
    if any(map(_SPACED_NUMBERS.fullmatch, cells.get("\t", ()))):  # tabs and spaces are mixed
        del cells["\t"]
    numbers = {mark: [cell for cell in cells[mark] if not is_text(cell)] for mark in cells}
    return max(cells, key=lambda mark: len(mark.join(numbers[mark])), default=" ")


def find_decimal(rows: Iterable[list[str]]) -> str:
    """A comma, if it stands in a number where it cannot mark thousands, and no point does."""
    numbers = [cell for cells in rows for cell in cells if not is_text(cell)]
    commas = any("," in cell and not _THOUSANDS.fullmatch(cell) for cell in numbers)
    return "," if commas and not any("." in cell.strip(".") for cell in numbers) else "."
