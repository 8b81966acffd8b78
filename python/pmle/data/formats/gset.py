"""A line that counts the nodes and the edges above an edge list, as in Gset."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pmle.data.cells import is_text
from pmle.data.contents import Graph
from pmle.data.layout import Layout
from pmle.data.matrix import check_shape
from pmle.data.options import Options

_OTHERWISE = (
    "If it is an edge, use --no-header; if each line lists a node's neighbours, --format metis"
)


def certain_counts(layout: Layout, options: Options) -> list[int] | None:
    """Nodes and edges, if the first line gives them and is too unlike the others to be an edge."""
    (top, *below), counts = layout.body, _counts(layout, options)
    if options.format == "gset":
        if not counts:
            raise ValueError(f"line {top.line} should count the nodes, and the edges below it")
        return counts
    width = max((len(row.filled) for row in below), default=0)
    unlike = width in (2, 3) and (len(top.filled) != width or is_text(top.filled[-1]))
    names_rows = [row.filled[0] for row in below] == top.filled  # of a table, as R writes it
    return counts if unlike and not names_rows else None


def fitting_counts(ends: list[pd.Series], layout: Layout, options: Options) -> list[int] | None:
    """The same, if the first line has the form of an edge, but fits the others as their counts."""
    if not (counts := _counts(layout, options)) or len(ends[0]) < 3:
        return None
    (n, m), follow = counts, len(ends[0]) - 1
    matches = follow in (m, 2 * m)  # each edge may be listed both ways
    if not matches and m <= n + 1:
        return None
    nodes = [pd.to_numeric(column.iloc[1:], errors="coerce") for column in ends]
    if not (all((side <= n).all() for side in nodes) or (matches and len(np.unique(nodes)) == n)):
        return None
    if not matches or (m <= n and len(layout.body[0].filled) == 2):
        raise ValueError(
            f"line {layout.body[0].line} could be an edge, or count {n} nodes and {m} edges "
            f"({follow} follow). If it is a count, use --format gset. {_OTHERWISE}"
        )
    return counts


def _counts(layout: Layout, options: Options) -> list[int] | None:
    """From `n m` with perhaps a word after it, or from `n n m`."""
    settled = options.header is not None or options.columns or options.bipartite
    if layout.header or len(layout.body) < 2 or (settled and options.format != "gset"):
        return None
    cells = layout.body[0].filled
    if len(cells) == 3 and cells[2].isalpha() and is_text(cells[2]):
        cells = cells[:2]
    elif len(cells) == 3 and cells[0] == cells[1]:
        cells = cells[1:]
    return list(map(int, cells)) if len(cells) == 2 and all(map(str.isdecimal, cells)) else None


def check_count(line: int, announced: int, found: int, advice: str = "") -> None:
    if found != announced:
        raise ValueError(
            f"line {line} announces {announced:,} entries, but {found:,} follow. If the file is "
            f"not cut short, correct that line{advice}"
        )


def with_counts(graph: Graph, line: int, n: int, m: int) -> Graph:
    """Nodes that are numbered from 1 to n, or from 0, are joined by those with no edge."""
    if len(graph.sources) != 2 * m:  # each edge may be listed both ways
        check_count(line, m, len(graph.sources), f". {_OTHERWISE}")
    check_shape((n, n), sparse=True)
    first, last = graph.labels[0], graph.labels[-1]
    notes = [*graph.notes, f"counts on line {line}"]
    if isinstance(first, int) and first >= 0 and last < (base := min(first, 1)) + n:
        places = np.array(graph.labels) - base
        sources, targets = places[graph.sources], places[graph.targets]
        labels = range(base, base + n)
        return replace(graph, labels=labels, sources=sources, targets=targets, notes=notes)
    if len(graph.labels) > n:
        raise ValueError(
            f"line {line} announces {n:,} nodes, but {len(graph.labels):,} are named; correct it"
        )
    return replace(graph, notes=notes)
