"""An edge list in a text file: two names on each line, and perhaps a weight."""

import ast
import itertools
import re
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from pmle.inputs.cells import NumberReader, Row, Sheet, as_labels, is_fraction, is_text, usual_width
from pmle.inputs.edges import matrix_from_edges
from pmle.inputs.matrix import DataMatrix, check_size, positions

_END_NAMES = (
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    ("node1", "node2"),
    ("head", "tail"),
    ("ego", "alter"),
)
_WEIGHT_NAMES = ("weight", "value", "sign", "count")
_TWIN_NAMES = re.compile(r"(.*\D)(?:1,\1[2]|a,\1b|i,\1j)|u,v|i,j")  # such as gene_a,gene_b


class _Columns(NamedTuple):
    header_line: int
    source: int
    target: int
    weight: int | None


def looks_like_edges(sample: list[Row]) -> bool:
    """Named ends; or two or three columns, more rows than that, and no fractions for names."""
    if _named_columns(sample):
        return True
    rows = [row for row in map(_trimmed, sample) if len(row.cells) > 1]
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


def read_edges(sheet: Sheet) -> DataMatrix:
    columns = _named_columns(sheet.sample)
    last = sheet.sample[-1]
    plain: list[str] = []  # the cells of the lines that need no care, which in most files is all
    if last.filled == len(last.cells) and last.line > (columns.header_line if columns else 0):
        for cells in sheet.in_bulk(lambda lines: _plain_cells(lines, sheet.separator, last)):
            plain += cells
    bulk = [plain[column :: len(last.cells)] for column in range(len(last.cells))]
    if columns is None:
        head, tail = (
            [row for row in map(_trimmed, rows) if row.cells] for rows in (sheet.head, sheet.rest())
        )
        head = _below_heading(head, tail, bulk)
        columns = _Columns(0, 0, 1, 2 if head and len(head[-1].cells) > 2 else None)
    else:
        head = [row for row in sheet.head if row.line > columns.header_line and row.filled]
        tail = [row for row in sheet.rest() if row.filled]
    if not head:
        raise ValueError("the edge list is empty; it needs a line with two names for each edge")

    def column(place: int) -> list[str]:
        return _column(head, place) + bulk[place] + _column(tail, place)

    cells = [""] * (2 * (len(head) + len(bulk[0]) + len(tail)))
    cells[::2], cells[1::2] = column(columns.source), column(columns.target)
    spellings = list(dict.fromkeys(cells))
    names = as_labels(spellings)
    labels: list[Any] = list(dict.fromkeys(names))
    check_size(len(labels))
    if isinstance(labels[0], int):
        labels.sort()
    index = dict(zip(spellings, positions(tuple(names), labels, "the nodes").tolist(), strict=True))
    sources, targets = np.fromiter(map(index.get, cells), np.intp, len(cells)).reshape(-1, 2).T
    weights = np.ones(len(sources))
    if columns.weight is not None:
        numbers = NumberReader()
        lines = itertools.chain(
            (row.line for row in head),
            range(sheet.head_lines + 1, sheet.head_lines + 1 + len(bulk[0])),
            (row.line for row in tail),
        )
        weights = numbers.read(column(columns.weight), lines)
        numbers.finish()
    elif columns.header_line == 0:
        _refuse_stray_weights(head + tail)
    n = len(labels)
    forward, backward = np.sort([sources * n + targets, targets * n + sources])
    both_ways = np.array_equal(
        *(ends[np.diff(ends, prepend=-1) > 0] for ends in (forward, backward))
    )
    return matrix_from_edges(n, sources, targets, weights, directed=both_ways, labels=labels)


def _plain_cells(lines: list[str], separator: str, like: Row) -> list[str] | None:
    """All their cells; or None, unless every line is full and holds nothing to interpret."""
    text = "".join(lines).removesuffix("\n")
    if any(mark in text for mark in '"#%{' + "\t" * (separator == " ")):
        return None
    if set(map(str.count, lines, itertools.repeat(separator))) != {len(like.cells) - 1}:
        return None
    cells = text.replace("\n", separator).split(separator)
    return cells if all(map(str.strip, cells)) else None


def _named_columns(sample: list[Row]) -> _Columns | None:
    for row in sample[:10]:
        words = [cell.strip(" #%").lower().replace("_", "") for cell in row.cells]
        for source, target in _END_NAMES:
            if source in words and target in words and _heads_columns(row, sample):
                ends = words.index(source), words.index(target)
                others = [i for i, word in enumerate(words) if word and i not in ends]
                named = [i for i in others if words[i] in _WEIGHT_NAMES]
                return _Columns(row.line, *ends, _weight_column(row, named or others, sample))
    return None


def _heads_columns(row: Row, sample: list[Row]) -> bool:
    """A title may hold the words "from" and "to", and so may the names in a square table."""
    words = {cell.strip() for cell in row.cells} - {""}
    below = [other for other in sample if other.line > row.line]
    return not below or (
        len(row.cells) == usual_width(below)
        and not all(other.cells[0].strip() in words for other in below)
    )


def _weight_column(header: Row, candidates: list[int], sample: list[Row]) -> int | None:
    last = sample[-1].cells
    numeric = [i for i in candidates if i < len(last) and not is_text(last[i])]
    if len(candidates) == 1:
        return candidates[0]
    if not numeric:
        return None
    raise ValueError(
        f"line {header.line}: cannot tell whether {header.cells[numeric[0]]!r} holds the weights; "
        "name their column 'weight', or keep only the two columns of names"
    )


def _trimmed(row: Row) -> Row:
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


def _below_heading(rows: list[Row], tail: list[Row], bulk: list[list[str]]) -> list[Row]:
    """The first rows without titles, a header, and a line that counts the nodes and the edges."""
    later = rows[len(rows) // 2 :]
    width = usual_width(later)
    numbered = not any(is_text(cell) for row in later for cell in row.cells[:2])
    ends = (cell for row in rows + tail if len(row.cells) == width for cell in row.cells[:2])
    degrees = Counter(map(str.strip, itertools.chain(ends, *(() if numbered else bulk[:2]))))
    for start, row in enumerate(rows[: len(rows) - len(later)]):
        cells = [cell.strip() for cell in row.cells]
        if len(cells) != width:
            counts = cells[-1] == str(len(rows) + len(bulk[0]) + len(tail) - start - 1)
            heading = counts or (any(map(is_text, cells)) and cells[0] not in degrees)
        elif width > 2:
            heading = is_text(cells[2]) or (numbered and all(map(is_text, cells[:2])))
        elif numbered:
            heading = any(map(is_text, cells))
        else:
            heading = _heads_names(row, rows[start + 1 :], degrees)
        if not heading:
            return rows[start:]
    return later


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


def _column(edges: list[Row], column: int) -> list[str]:
    cells = [row.cells[column] if column < len(row.cells) else "" for row in edges]
    if not all(map(str.strip, cells)):
        row = next(row for row, cell in zip(edges, cells, strict=True) if not cell.strip())
        raise ValueError(
            f"line {row.line}: the edge {' '.join(row.cells)[:60]!r} has nothing in column "
            f"{column + 1}; give each edge two names, and a weight (or NaN) if the others have one"
        )
    return cells


def _refuse_stray_weights(edges: list[Row]) -> None:
    for row in edges:
        if len(row.cells) > 2:
            raise ValueError(
                f"line {row.line} has {len(row.cells)} cells, but other edges have two; give "
                "a weight to every edge or to none, and quote names that hold the separator"
            )
