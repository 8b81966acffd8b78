"""Where the titles and the header end, and whether a table or an edge list follows."""

import itertools
import re
from statistics import mode
from typing import NamedTuple

from pmle.data.cells import is_fraction, is_text
from pmle.data.sheet import SAMPLE, Row

_END_WORDS = ("source target", "from to", "src dst", "head tail", "ego alter")
_END_LETTERS = ("1 2", "a b", "i j", "u v")  # as in gene_a and gene_b

TOTALS = ("total", "totals", "grandtotal", "sum", "all")


class Layout(NamedTuple):
    titles: list[Row]
    header: Row | None
    body: list[Row]  #: the first rows of the data
    width: int  #: the usual number of cells in those

    @property
    def lacks_corner(self) -> bool:
        """R's write.table gives no name to its first column, which names the rows."""
        short = self.header is not None and len(self.header.cells) == self.width - 1
        return short and any(row.cells[-1] for row in self.body)

    @property
    def names(self) -> list[str]:
        """One for each column; empty where the header gives none."""
        names = [""] * self.lacks_corner + (self.header.cells if self.header else [])
        padded = (len(row.cells) for row in self.body if not any(row.cells[self.width :]))
        return names + [""] * (max(padded, default=self.width) - len(names))

    @property
    def used(self) -> list[int]:
        """The columns that have a name, or hold anything in the first rows."""
        columns = itertools.zip_longest(names := self.names, *(row.cells for row in self.body))
        return list(itertools.compress(range(len(names)), map(any, columns)))

    @property
    def notes(self) -> list[str]:
        titles = [f"line {row.line} skipped as a title" for row in self.titles]
        return [*titles, f"header on line {self.header.line}" if self.header else "no header"]


def heading_word(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.lower())


def header_in_doubt(row: Row, reason: str) -> ValueError:
    return ValueError(f"line {row.line} could be a header, {reason}; use --header or --no-header")


def find_layout(rows: list[Row], has_header: bool | None) -> Layout:
    """A header names the ends of edges, or has words above numbers. Titles stand above it."""
    later = rows[len(rows) // 2 :]
    width = mode(len(row.cells) for row in reversed(later))
    columns = list(zip(*(r.cells[:SAMPLE] for r in later if len(r.cells) == width), strict=True))
    used = [j for j, column in enumerate(columns) if any(column)]
    numeric = [j for j in used if 2 * sum(map(is_text, columns[j])) < len(columns[j])]
    numbering = ["", *map(str, range(width - 1))]  # as pandas heads columns that have no names

    def is_title(row: Row) -> bool:
        return any(map(is_text, row.cells)) and (len(row.filled) < 2 or len(row.cells) != width)

    header, in_heading = None, True
    for place, row in enumerate(rows[:-1][:10] if has_header is not False else ()):
        if len(row.cells) < width - 1 or len(row.filled) < max(len(used) - 1, 2):
            continue
        cells = [""] * (width - len(row.cells)) + row.cells
        words = [is_text(cells[j]) for j in numeric if cells[j]]
        if (all(words) and named_ends(row.cells, rows[place + 1 :])) or cells == numbering:
            header = place
            break
        if not any(map(is_text, row.cells)):
            break
        distinct = header is None or len(set(row.filled)) == len(row.filled)  # unlike units
        if in_heading and distinct and (2 * sum(words) > len(words) or row.cells[2:] == ["weight"]):
            header = place  # unless it is a title, and another follows
        elif not is_title(row):
            in_heading = False
    start = len(list(itertools.takewhile(is_title, rows[:-1]))) if header is None else header
    if header is None and not has_header:
        return Layout(rows[:start], None, rows[start:], width)
    if start + 1 == len(rows):
        raise ValueError(f"line {rows[start].line} is a header with nothing below it")
    return Layout(rows[:start], rows[start], rows[start + 1 :], width)


def named_ends(names: list[str], body: list[Row]) -> list[int] | None:
    """The first two columns whose names pair up, as source_id and target_id do."""
    words = list(map(heading_word, names[:SAMPLE]))
    nodes = {heading_word(cell) for row in body for cell in row.cells[:2] if is_text(cell)}
    for pair, (place, word) in itertools.product(_END_WORDS + _END_LETTERS, enumerate(words)):
        first, second = pair.split()
        stem, found, rest = word.rpartition(first)
        if not found or stem + second + rest not in words or not is_text(word) or word == "a":
            continue
        # The nodes may be called n1 and n2 themselves, and a table's columns V1, V2 and V3.
        alike = any(node.startswith(stem) if stem else len(node) == len(word) for node in nodes)
        third = stem and stem + chr(ord(second[0]) + 1) + rest in words
        if pair in _END_WORDS or not (alike or third):
            return [place, words.index(stem + second + rest)]
    return None


def holds_edges(layout: Layout) -> bool:
    """A table has numbers after its first column, and as many rows as columns."""
    rows, names = [row.filled for row in layout.body if len(row.filled) > 1], layout.names
    if not rows or 2 * sum(is_text(cells[1]) for cells in rows) > len(rows):
        return bool(rows)
    width = len(layout.used) - (layout.header is not None and not names[layout.used[0]])
    square = width > 8 and min(width, SAMPLE) // 2 < len(rows) <= width  # as far as the sample goes
    if square or {cells[0] for cells in rows} <= set(names):
        return False
    if ends := named_ends(names, layout.body):
        return not any(is_fraction("".join(r.cells[j : j + 1])) for r in layout.body for j in ends)
    fractions = any(is_fraction(cell) for cells in rows for cell in cells[:2])
    return width <= 3 and len(rows) > width and ("weight" in names or not fractions)
