"""A line that counts the nodes and the edges above an edge list, as in Gset."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pmle.inputs.cells import is_text
from pmle.inputs.contents import Graph
from pmle.inputs.layout import Layout
from pmle.inputs.matrix import check_shape
from pmle.inputs.nodes import graph_of
from pmle.inputs.sheet import Row


def counts_in(row: Row) -> list[int] | None:
    """Nodes and edges, from `n m` with perhaps a word after it, or from `n n m`."""
    cells = row.filled
    if len(cells) == 3 and cells[2].isalpha() and is_text(cells[2]):
        cells = cells[:2]
    elif len(cells) == 3 and cells[0] == cells[1]:
        cells = cells[1:]
    return list(map(int, cells)) if len(cells) == 2 and all(map(str.isdecimal, cells)) else None


def opens_with_counts(layout: Layout) -> bool:
    """Whether the first line holds counts, and is too unlike the others to be an edge."""
    top, *below = layout.body
    if layout.header or not below or not counts_in(top):
        return False
    if [row.filled[0] for row in below] == top.filled:  # the names above a table, as R writes it
        return False
    width = max(len(row.filled) for row in below)
    return width in (2, 3) and (len(top.filled) != width or is_text(top.filled[-1]))


def check_count(line: int, announced: int, found: int, cure: str = "") -> None:
    if found != announced:
        raise ValueError(
            f"line {line} announces {announced:,} entries, but {found:,} follow. If the file is "
            f"not cut short, correct that line{cure}"
        )


def with_all_nodes(graph: Graph, line: int, n: int) -> Graph:
    """Nodes that are numbered from 1 to n, or from 0, are joined by those with no edge."""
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


def without_counts(graph: Graph, top: Row) -> Graph:
    """An edge list less its first edge, if that line gives the counts of the others."""
    counts = counts_in(top)
    if not counts or not isinstance(graph.labels[0], int) or len(graph.sources) < 3:
        return graph
    (n, m), sources, targets = counts, graph.sources[1:], graph.targets[1:]
    matches = len(sources) in (m, 2 * m)  # each edge may be listed both ways
    if not matches and m <= n + 1:
        return graph
    names = np.array(graph.labels)
    rest = graph_of(pd.DataFrame({0: names[sources], 1: names[targets]}), [0, 1])
    labels = rest.labels
    if labels[-1] > n and not (matches and len(labels) == n):
        return graph
    if not matches or (m <= n and graph.weights is None):
        raise ValueError(
            f"line {top.line} could be an edge, or count {n} nodes and {m} edges "
            f"({len(sources)} follow). If it is an edge, use --no-header; if a count, "
            "--format gset, or --format metis if each line lists a node's neighbours"
        )
    rest.weights = None if graph.weights is None else graph.weights[1:]
    rest.weight_source, rest.notes = graph.weight_source, graph.notes
    return with_all_nodes(rest, top.line, n)
