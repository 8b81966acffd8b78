"""Where the titles and the header end, and whether a table or an edge list follows."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from pmle.inputs.cells import is_fraction, is_text
from pmle.inputs.sheet import SAMPLE, Row

_END_WORDS = ("source target", "from to", "src dst", "head tail", "ego alter")
_END_LETTERS = ("1 2", "a b", "i j", "u v")  # as in gene_a and gene_b


class Layout(NamedTuple):
    titles: list[Row]
    header: Row | None
    body: list[Row]  #: the first rows of the data
    width: int  #: the usual number of cells in those

    @property
    def notes(self) -> list[str]:
        lines = ", ".join(str(row.line) for row in self.titles)
        header = f"header on line {self.header.line}" if self.header else "no header"
        return [f"titles skipped (line {lines})", header] if lines else [header]


def heading_word(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.lower())


def find_layout(rows: list[Row], has_header: bool | None) -> Layout:
    """A header has words above columns of numbers, or names the ends of edges."""
    later = rows[len(rows) // 2 :]
    width = Counter(len(row.cells) for row in reversed(later)).most_common(1)[0][0]
    later = [row for row in later if len(row.cells) == width]
    columns = list(zip(*(row.cells[:SAMPLE] for row in later), strict=True))
    used = [j for j, column in enumerate(columns) if any(column)]
    numeric = [j for j in used if 2 * sum(map(is_text, columns[j])) < len(later)]

    def is_full(row: Row) -> bool:
        return len(row.cells) >= width - 1 and len(row.filled) >= max(len(used) - 1, 2)

    def is_header(place: int) -> bool:
        row = rows[place]
        cells = [""] * (width - len(row.cells)) + row.cells  # R leaves out the corner
        words = [is_text(cells[j]) for j in numeric if cells[j]]
        if len(cells) == width and (2 * sum(words) > len(words) or "weight" in cells[2:3]):
            return True
        if row.cells[:SAMPLE] == [
            "",
            *map(str, range(min(width, SAMPLE) - 1)),
        ]:  # as pandas numbers
            return True
        return all(words) and named_ends(row, rows[place + 1 :]) is not None

    headers = []
    for place, row in enumerate(rows[:-1] if has_header is not False else ()):
        if is_full(row) and is_header(place):
            headers.append(place)
        elif not any(map(is_text, row.cells)) or (is_full(row) and len(row.cells) == width):
            if numeric or place > 5:  # above names alone, a title looks like any other row
                break
    # Of a title, a header and a row of units, the header is the one that names the ends.
    headers = [p for p in headers if named_ends(rows[p], rows[p + 1 :])][:1] or headers
    if headers:
        return Layout(rows[: headers[-1]], rows[headers[-1]], rows[headers[-1] + 1 :], width)

    def is_title(row: Row) -> bool:
        return any(map(is_text, row.cells)) and (len(row.filled) < 2 or len(row.cells) != width)

    titles = list(itertools.takewhile(is_title, rows[:-1]))
    top, *below = body = rows[len(titles) :]
    if has_header and below:
        return Layout(titles, top, below, width)
    return Layout(titles, None, body, width)


def named_ends(header: Row, body: list[Row]) -> tuple[int, int] | None:
    """The first two columns whose names pair up, as source_id and target_id do."""
    words = list(map(heading_word, header.cells[:SAMPLE]))
    names = {heading_word(cell) for row in body for cell in row.cells[:2] if is_text(cell)}
    for pair, (place, word) in itertools.product(_END_WORDS + _END_LETTERS, enumerate(words)):
        first, second = pair.split()
        before, found, after = word.rpartition(first)
        if not found or (twin := before + second + after) not in words or word == "a":
            continue
        if pair in _END_LETTERS:
            # The nodes may be called n1 and n2 themselves, and a table's columns V1, V2 and V3.
            alike = any(x.startswith(before) if before else len(x) == len(word) for x in names)
            third = before + chr(ord(second) + 1) + after in words and before
            if alike or third or not is_text(word):
                continue
        return place, words.index(twin)
    return None


def holds_edges(layout: Layout) -> bool:
    """A table has numbers after its first column, and as many rows as columns."""
    header, body = layout.header, layout.body
    rows = [row.filled for row in body if len(row.filled) > 1]
    if not rows or 2 * sum(is_text(cells[1]) for cells in rows) > len(rows):
        return bool(rows)
    if header and {cells[0] for cells in rows} <= set(header.cells):
        return False
    if header and (ends := named_ends(header, body)):
        return not _has_fractions(row.cells[j] for row in body for j in ends if row.cells[j:])
    width = max(map(len, rows))
    if _has_fractions(cell for cells in rows for cell in cells[:2]) or _is_symmetric(rows[1:]):
        return False
    numbered = header is not None and (not header.cells[0] or len(header.cells) < layout.width)
    return width <= 3 + numbered and len(rows) + (len(rows[0]) < width) > width


def _has_fractions(cells: Iterable[str]) -> bool:
    return any(map(is_fraction, cells))


def _is_symmetric(rows: list[list[str]]) -> bool:
    return len(rows) > 1 and rows == list(map(list, itertools.zip_longest(*rows)))
