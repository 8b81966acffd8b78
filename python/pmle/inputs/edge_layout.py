"""Whether a text file is an edge list, which columns hold the names, and where its edges begin."""

import ast
import itertools
import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from pmle.inputs.cells import Row, heading_word, is_fraction, is_text, usual_width

_END_NAMES = (
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    ("node1", "node2"),
    ("head", "tail"),
    ("ego", "alter"),
)
_TWIN_NAMES = re.compile(r"(.*\D)(?:1,\1[2]|a,\1b|i,\1j)|u,v|i,j")  # such as gene_a,gene_b


class Columns(NamedTuple):
    header: Row | None
    source: int
    target: int


def looks_like_edges(sample: list[Row]) -> bool:
    """Headed columns; or two or three columns, more rows than that, and no fractions for names."""
    if headed_columns(sample):
        return True
    rows = [row for row in map(trimmed, sample) if len(row.cells) > 1]
    if not rows or usual_width(rows) > 3:
        return False
    width = usual_width(rows)
    rows = [row for row in rows if len(row.cells) == width]
    if any(is_fraction(cell) for row in rows for cell in row.cells[:2]):
        return False
    if any(is_text(row.cells[1]) for row in rows[1:]):
        return True
    if len(rows) == width + 1 and _is_symmetric(rows[1:]):  # a table below numbers for names
        return False
    return sum(not is_text(row.cells[1]) for row in rows) > width


def _is_symmetric(rows: list[Row]) -> bool:
    cells = [tuple(row.cells) for row in rows]
    return cells == list(zip(*cells, strict=True))


def headed_columns(sample: list[Row]) -> Columns | None:
    """From a header that names the two ends, or that stands above a frame's numbered rows."""
    for row in sample[:10]:
        below = [other for other in sample if other.line > row.line]
        words = list(map(heading_word, row.cells))
        for source, target in _END_NAMES:
            if source in words and target in words and _heads_columns(row, below):
                return Columns(row, words.index(source), words.index(target))
        if _heads_numbered_rows(row, below):
            return Columns(row, 1, 2)
    return None


def _heads_columns(row: Row, below: list[Row]) -> bool:
    """A title may hold the words "from" and "to", and so may the names in a square table."""
    words = {cell.strip() for cell in row.cells} - {""}
    return not below or (
        len(row.cells) == usual_width(below)
        and not all(other.cells[0].strip() in words for other in below)
    )


def _heads_numbered_rows(row: Row, below: list[Row]) -> bool:
    """As pandas and R save a frame of edges: an empty corner, and each row's number first."""
    corner, *names = row.cells
    if corner.strip() or len(names) not in (2, 3) or row.filled < len(names) or not below:
        return False
    numbers = [other.cells[0].strip() for other in below]
    ends = [cell for other in below for cell in other.cells[1:3]]
    return (
        all(len(other.cells) == len(row.cells) for other in below)
        and all(map(str.isdecimal, numbers))
        and len(set(numbers)) == len(numbers)
        and not any(map(is_fraction, ends))
        and (len(below) > len(names) or all(map(is_text, ends)))
    )


def trimmed(row: Row) -> Row:
    """Without empty cells at either end, and with networkx's attributes as a weight."""
    cells = row.cells
    if not (cells[0] and cells[-1]):
        filled = [i for i, cell in enumerate(cells) if cell.strip()]
        cells = cells[filled[0] : filled[-1] + 1] if filled else []
    if len(cells) > 2 and cells[2].startswith("{"):
        try:
            weight = ast.literal_eval(" ".join(cells[2:])).get("weight", 1)
        except (ValueError, SyntaxError, AttributeError):
            raise ValueError(
                f"line {row.line}: cannot read the edge's attributes; write the file with "
                "networkx.write_weighted_edgelist"
            ) from None
        cells = [*cells[:2], str(weight)]
    return row if cells is row.cells else Row(row.line, cells)


def below_heading(rows: list[Row], later_ends: Iterable[str], later_edges: int) -> list[Row]:
    """The first rows without titles, a header, and a line that counts the nodes and the edges."""
    later = rows[len(rows) // 2 :]
    width = usual_width(later)
    numbered = not any(is_text(cell) for row in later for cell in row.cells[:2])
    ends = (cell for row in rows if len(row.cells) == width for cell in row.cells[:2])
    degrees = Counter(map(str.strip, itertools.chain(ends, later_ends)))
    for start, row in enumerate(rows[: len(rows) - len(later)]):
        cells = [cell.strip() for cell in row.cells]
        if _counts_edges(row, len(rows) + later_edges - start - 1, width, degrees):
            heading = True
        elif len(cells) != width:
            heading = any(map(is_text, cells)) and cells[0] not in degrees
        elif width > 2:
            # An edge with a faulty weight must be reported, and its names give it away.
            recurs = any(degrees[name] > 1 for name in cells[:2])
            worded = start == 0 and all(map(str.isidentifier, cells[2].split()))
            heading = is_text(cells[2]) and (worded or not recurs)
            heading |= numbered and all(map(is_text, cells[:2]))
        elif numbered:
            heading = any(map(is_text, cells))
        else:
            heading = _heads_names(row, rows[start + 1 :], degrees)
        if not heading:
            return rows[start:]
    return later


def _counts_edges(row: Row, edges: int, width: int, degrees: Counter[str]) -> bool:
    """Whether the line gives the number of nodes and then that of the edges below it."""
    cells, count = [cell.strip() for cell in row.cells], str(edges)
    if len(cells) != width:
        return count in (cells[-1], *cells[1:2])
    if width > 2:  # Matrix Market's rows, columns and entries; or two counts and a word
        return (cells[0] == cells[1] and cells[2] == count) or (
            cells[1] == count and is_text(cells[2])
        )
    if len(cells) < 2 or not all(map(str.isdecimal, cells)):
        return False
    n, m = map(int, cells)
    if m != edges and not (2 * m == edges and m > n):  # each edge may be given both ways
        return False
    nodes = [name for name, degree in degrees.items() if degree > cells.count(name)]
    numbers = [int(name) for name in nodes if name.isdecimal()]
    within = max(numbers, default=0) <= n
    if n != len(nodes) and not (n > len(nodes) and within):  # some nodes may have no edge
        return False
    if n != m and (m in numbers or (numbers and within and m < n)):
        raise ValueError(
            f"line {row.line} could be an edge, or count {n} nodes and {m} edges. If it is a "
            "count, start it with '# '; if it is an edge, head the columns source and target"
        )
    return True


def _heads_names(row: Row, below: list[Row], degrees: Counter[str]) -> bool:
    """Whether two words above a list of names are a header. An edge's names would recur."""

    def stands_apart(row: Row) -> bool:
        return all(degrees[cell.strip()] == 1 for cell in row.cells)

    if not stands_apart(row):
        return False
    words = ",".join(cell.strip() for cell in row.cells).lower()
    twins = _TWIN_NAMES.fullmatch(words)
    stem = (twins and twins[1]) or words[0] * (words[0] in "#%")
    if stem or twins:
        alike = sum(name.lower().startswith(stem) for name in degrees) if stem else 0
        return alike <= 2
    if any(map(stands_apart, below)):
        return False
    raise ValueError(
        f"line {row.line}: {' and '.join(map(repr, row.cells))} appear nowhere else, so the line "
        "could be a header or an edge. Head the columns source and target"
    )
