"""An edge list in a text file: two names on each line, and perhaps a weight."""

import ast
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from pmle.inputs.cells import NumberReader, Row, as_labels, is_fraction, is_text, usual_width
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
    return sum(not is_text(row.cells[1]) for row in rows) > width


def read_edges(sample: list[Row], rows: Iterator[Row]) -> DataMatrix:
    columns = _named_columns(sample)
    if columns is None:
        edges = _below_heading([row for row in map(_trimmed, rows) if row.cells])
        columns = _Columns(0, 0, 1, 2 if edges and len(edges[-1].cells) > 2 else None)
    else:
        edges = [row for row in rows if row.line > columns.header_line and row.filled]
    if not edges:
        raise ValueError("the edge list is empty; it needs a line with two names for each edge")
    ends = [_column(edges, columns.source), _column(edges, columns.target)]
    cells = list(itertools.chain.from_iterable(zip(*ends, strict=True)))
    spellings = list(dict.fromkeys(cells))
    names = as_labels(spellings)
    labels: list[Any] = list(dict.fromkeys(names))
    check_size(len(labels))
    if isinstance(labels[0], int):
        labels.sort()
    index = dict(zip(spellings, positions(tuple(names), labels, "the nodes").tolist(), strict=True))
    sources, targets = np.array([index[cell] for cell in cells]).reshape(-1, 2).T
    weights = np.ones(len(edges))
    if columns.weight is not None:
        numbers = NumberReader()
        weights = numbers.read(_column(edges, columns.weight), (row.line for row in edges))
        numbers.finish()
    elif columns.header_line == 0:
        _refuse_stray_weights(edges)
    n = len(labels)
    both_ways = bool(np.isin(targets * n + sources, sources * n + targets, kind="sort").all())
    return matrix_from_edges(n, sources, targets, weights, directed=both_ways, labels=labels)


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


def _below_heading(rows: list[Row]) -> list[Row]:
    """Drop titles, a header, and a line that counts the nodes and the edges."""
    if not rows:
        return rows
    later = rows[len(rows) // 2 :]
    width = usual_width(later)
    numbered = not any(is_text(cell) for row in later[:100] for cell in row.cells[:2])
    for start, row in enumerate(rows[: len(rows) - len(later)]):
        cells = [cell.strip() for cell in row.cells]
        if len(cells) != width:
            counts = cells[-1] == str(len(rows) - start - 1)
            heading = counts or (any(map(is_text, cells)) and not _is_node(cells[0], rows, width))
        elif width > 2:
            heading = is_text(cells[2]) or (numbered and all(map(is_text, cells[:2])))
        else:
            heading = numbered and any(map(is_text, cells))
        if not heading:
            return rows[start:]
    return later


def _is_node(name: str, rows: list[Row], width: int) -> bool:
    return any(name in row.cells[:2] for row in rows[1:] if len(row.cells) == width)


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
                f"line {row.line} has {len(row.cells)} cells, but the last edge has two; give "
                "a weight to every edge or to none, and quote names that hold the separator"
            )
