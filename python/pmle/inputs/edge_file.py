"""An edge list in a text file: two names on each line, and perhaps a weight."""

import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pmle._arguments import FloatArray
from pmle.inputs.cells import NumberReader, Row, Sheet, as_labels, is_text, whole_rows
from pmle.inputs.edge_layout import Columns, below_heading, headed_columns, trimmed
from pmle.inputs.edge_weights import weight_column
from pmle.inputs.edges import matrix_from_edges
from pmle.inputs.matrix import MAX_ROWS, DataMatrix, check_size, positions


class _Edges(NamedTuple):
    """The lines that hold edges, in the order of the file."""

    head: list[Row]
    bulk: defaultdict[int, list[str]]  # by column, the lines that need no care: in most files, all
    bulk_line: int  # the first of those
    tail: list[Row]

    def column(self, place: int) -> list[str]:
        return _filled_cells(self.head, place) + self.bulk[place] + _filled_cells(self.tail, place)

    def cells(self, place: int) -> list[str]:
        """Of the lines that reach so far, and perhaps empty."""
        rows = self.head + self.tail
        return [row.cells[place] for row in rows if place < len(row.cells)] + self.bulk[place]

    def lines(self) -> Iterable[int]:
        return itertools.chain(
            (row.line for row in self.head),
            range(self.bulk_line, self.bulk_line + len(self.bulk[0])),
            (row.line for row in self.tail),
        )


def read_edges(sheet: Sheet) -> DataMatrix:
    edges, columns = _read_lines(sheet)
    if not edges.head:
        raise ValueError("the edge list is empty; it needs a line with two names for each edge")
    labels, sources, targets = _nodes(edges.column(columns.source), edges.column(columns.target))
    weights, name = _weights(edges, columns)
    if weights is None:
        _refuse_stray_lines(edges, columns, labels)
        weights = np.ones(len(sources))
    n = len(labels)
    forward, backward = np.sort([sources * n + targets, targets * n + sources])
    both_ways = np.array_equal(
        *(ends[np.diff(ends, prepend=-1) > 0] for ends in (forward, backward))
    )
    matrix = matrix_from_edges(n, sources, targets, weights, directed=both_ways, labels=labels)
    return replace(matrix, weights=name)


def _weights(edges: _Edges, columns: Columns) -> tuple[FloatArray | None, str]:
    """The weights, if there are any, and where they come from."""
    if header := columns.header:
        width = max(len(row.cells) for row in edges.head + edges.tail)
        place = weight_column(header, (columns.source, columns.target), width, edges.cells)
    else:
        place = 2 if len(edges.head[-1].cells) > 2 else None
    if place is None:
        return None, "1 for every edge"
    title = "".join(header.cells[place : place + 1]).strip() if header else ""
    name = f"column {title or place + 1!r}"
    try:
        numbers = NumberReader()
        weights = numbers.read(edges.column(place), edges.lines())
        numbers.finish()
    except ValueError as error:
        raise ValueError(f"{error}. If {name} does not hold the weights, delete it") from None
    return weights, name


def _read_lines(sheet: Sheet) -> tuple[_Edges, Columns]:
    columns = headed_columns(sheet.sample)
    ends = (columns.source, columns.target) if columns else (0, 1)
    header_line = columns.header.line if columns and columns.header else 0
    spellings: dict[str, str] = {}

    def shared(names: list[str]) -> list[str]:
        """One string for each name, which saves memory and finds too many of them early."""
        names = list(map(str.strip, names))
        names = list(map(spellings.setdefault, names, names))
        if len(spellings) > 2 * MAX_ROWS:  # some may be titles, or other encodings of one name
            check_size(MAX_ROWS + 1, so_far=True)
        return names

    last = sheet.sample[-1]
    width = len(last.cells)
    bulk: defaultdict[int, list[str]] = defaultdict(list)
    if width > max(ends) and last.filled == width and last.line > header_line:
        for cells in sheet.in_bulk(lambda lines: _plain_cells(lines, sheet.separator, width)):
            for place in range(width):
                bulk[place] += shared(cells[place::width]) if place in ends else cells[place::width]
    head, tail = [row for row in sheet.head if row.line > header_line and row.filled], []
    for row in sheet.rest():
        if row.filled:
            tail.append(row if columns else trimmed(row))
            shared([cell for place in ends for cell in tail[-1].cells[place : place + 1]])
    if columns is None:
        head = list(map(trimmed, head))
        tail_ends = (cell for row in tail for cell in row.cells[:2])
        later_ends = itertools.chain(bulk[0], bulk[1], tail_ends)
        head = below_heading(head, later_ends, len(bulk[0]) + len(tail))
        columns = Columns(None, 0, 1)
    return _Edges(head, bulk, sheet.head_lines + 1, tail), columns


def _plain_cells(lines: list[str], separator: str, width: int) -> list[str] | None:
    """All their cells; or None, unless every line is full and holds nothing to interpret."""
    text = "".join(lines).removesuffix("\n")
    if any(mark in text for mark in "#%{" + "\t" * (separator == " ")):
        return None
    if '"' in text:
        rows = whole_rows(lines, separator)
        if rows is None or set(map(len, rows)) != {width}:
            return None
        cells = list(itertools.chain.from_iterable(rows))
    elif set(map(str.count, lines, itertools.repeat(separator))) == {width - 1}:
        cells = text.replace("\n", separator).split(separator)
    else:
        return None
    return cells if all(map(str.strip, cells)) else None


def _filled_cells(edges: list[Row], column: int) -> list[str]:
    cells = [row.cells[column] if column < len(row.cells) else "" for row in edges]
    if not all(map(str.strip, cells)):
        row = next(row for row, cell in zip(edges, cells, strict=True) if not cell.strip())
        raise ValueError(
            f"line {row.line}: the edge {' '.join(row.cells)[:60]!r} has nothing in column "
            f"{column + 1}; give each edge two names, and a weight (or NaN) if the others have one"
        )
    return cells


def _nodes(
    sources: list[str], targets: list[str]
) -> tuple[list[Hashable], NDArray[np.intp], NDArray[np.intp]]:
    """The labels, by number or else by first mention; and each end's place among them."""
    cells = [""] * (2 * len(sources))
    cells[::2], cells[1::2] = sources, targets
    spellings = list(dict.fromkeys(cells))
    names = as_labels(spellings)
    labels: list[Any] = list(dict.fromkeys(names))
    check_size(len(labels))
    if isinstance(labels[0], int):
        labels.sort()
    index = dict(zip(spellings, positions(tuple(names), labels, "the nodes").tolist(), strict=True))
    places = np.fromiter(map(index.get, cells), np.intp, len(cells))
    return labels, places[::2], places[1::2]


def _refuse_stray_lines(edges: _Edges, columns: Columns, labels: list[Hashable]) -> None:
    """With no weight to give it away, a note or a second header would pass for an edge."""
    if columns.header:
        strays = {columns.header.cells[end].strip() for end in (columns.source, columns.target)}
        suspect, cure = strays <= set(labels), "repeats the header; delete it"
    else:
        for row in edges.head + edges.tail:
            if len(row.cells) > 2:
                raise ValueError(
                    f"line {row.line} has {len(row.cells)} cells, but other edges have two; give "
                    "a weight to every edge or to none, and quote names that hold the separator"
                )
        strays = {label for label in labels if isinstance(label, str) and is_text(label)}
        suspect = 0 < len(strays) <= 2 < len(labels) - len(strays)
        cure = (
            "has the only names that are not numbers. If it is a note, start it with '# '; if "
            "it is an edge, head the columns source and target"
        )
    if not suspect:
        return
    pairs = zip(edges.column(columns.source), edges.column(columns.target), strict=True)
    found = [
        (line, names)
        for line, pair in zip(edges.lines(), pairs, strict=True)
        if (names := strays.intersection(map(str.strip, pair)))
    ]
    # Names that other lines use too are those of nodes.
    if found and all(names == strays for _, names in found) and (columns.header or len(found) == 1):
        raise ValueError(f"line {found[0][0]} {cure}")
