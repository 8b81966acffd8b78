"""An edge list: two names on each line, and perhaps a weight and other columns."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pmle.inputs.cells import MISSING, as_labels, as_numbers, is_text
from pmle.inputs.contents import Graph
from pmle.inputs.edge_columns import (
    check_unnamed_ends,
    column_names,
    describe,
    end_columns,
    weight_column,
)
from pmle.inputs.layout import Layout
from pmle.inputs.options import Options
from pmle.inputs.sheet import Sheet


def read_edges(sheet: Sheet, layout: Layout, options: Options) -> Graph:
    names = column_names(layout)
    ends, named = end_columns(layout, names, options)
    frame = pd.concat(sheet.frames(layout.body[0].line, len(names), ends, min(layout.width, 3)))
    frame = without_empty_rows(frame)
    if layout.header:
        _refuse_unnamed_cells(frame, names)
    if not named:
        check_unnamed_ends(frame, names, ends)
    graph = graph_of(frame, ends, options.bipartite)
    if not options.bipartite:
        _refuse_stray_lines(graph, frame.index, layout, options)
    place = weight_column(frame, names, ends, options.weight)
    if place is not None:
        graph.weight_source = describe(names, [place])
        cure = f". If {graph.weight_source} does not hold the weights, use --weight none"
        graph.weights = as_numbers(frame[[place]], sheet.decimal, cure).ravel()
    notes = ["an edge list", *sheet.notes, *layout.notes, f"ends in {describe(names, ends)}"]
    unused = [j for j in range(len(names)) if j not in (*ends, place) and frame[j].notna().any()]
    graph.notes = notes + [f"{describe(names, unused)} ignored"] * bool(unused) + graph.notes
    return graph


def without_empty_rows(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.dropna(how="all") if frame[frame.columns[0]].hasnans else frame


def graph_of(frame: pd.DataFrame, ends: list[int], bipartite: bool) -> Graph:
    """With no weights yet. Numbered nodes are put in order, and others as they first appear."""
    for end in ends:
        if frame[end].hasnans:
            raise ValueError(
                f"line {frame[end].isna().idxmax()} has no name in column {end + 1}; give each "
                "edge two names, and start a note with '# '"
            )
    if not bipartite:
        labels, places = _nodes(frame[ends].to_numpy().ravel())
        return Graph(labels, places[::2], places[1::2])
    (left, sources), (right, targets) = (_nodes(frame[end].to_numpy()) for end in ends)
    labels = [*map("left {}".format, left), *map("right {}".format, right)]
    note = f"bipartite, with {len(left):,} nodes on the left and {len(right):,} on the right"
    return Graph(labels, sources, targets + len(left), directed=False, notes=[note])


def _nodes(names: NDArray[Any]) -> tuple[list[Any], NDArray[np.intp]]:
    """The labels, and the place of each name among them."""
    if names.dtype.kind in "iu":
        places, numbers = pd.factorize(names, sort=True)
        return numbers.tolist(), places
    places, spellings = pd.factorize(names)
    labels = as_labels(spellings)
    merged, distinct = pd.factorize(np.array(labels, object), sort=isinstance(labels[0], int))
    return distinct.tolist(), merged[places]


def _refuse_unnamed_cells(frame: pd.DataFrame, names: list[str]) -> None:
    last = max(j for j, name in enumerate(names) if name)
    beyond = frame.iloc[:, last + 1 :].notna().any(axis=1)
    if beyond.any():
        raise ValueError(
            f"line {beyond.idxmax()} has more cells than the header has names; name every "
            "column, and quote any name or number that holds the separator"
        )


def _refuse_stray_lines(graph: Graph, lines: pd.Index, layout: Layout, options: Options) -> None:
    """Without a weight to give it away, a header or a note would pass for an edge, and back."""
    if isinstance(graph.labels[0], int):
        return
    labels = pd.Index(graph.labels, dtype=object)

    def rows_with(names: Any) -> NDArray[np.intp]:
        chosen = labels.isin(names)
        return np.flatnonzero(chosen[graph.sources] | chosen[graph.targets])

    for row in layout.titles + [layout.header] * (layout.header is not None):
        found = rows_with([cell for cell in row.filled[:2] if is_text(cell)]) if row else []
        if row and len(found) and len(row.filled) > 1 and options.header is None:
            raise ValueError(
                f"line {row.line} looks like a heading, but shares a name with line "
                f"{lines[found[0]]}. Delete a repeated header, or mend the line if it is an edge; "
                "otherwise use --header"
            )
    alone = len(lines) > 1 and len(rows_with(labels[[graph.sources[0], graph.targets[0]]])) == 1
    first = layout.body[0].filled
    if alone and not layout.header and options.header is None and all(map(is_text, first[2:])):
        raise ValueError(
            f"line {lines[0]}: {first[0]!r} and {first[1]!r} appear nowhere else, so the line "
            "could be a header or an edge; use --header or --no-header"
        )
    words = labels[~np.fromiter(map(str.isdecimal, labels), np.bool_)]
    if 0 < len(words) <= 2 < len(labels) - len(words):
        found = rows_with(words)
        stray = f"line {lines[found[0]]}: {words[0]!r} stands among nodes that are numbers"
        if words.isin(MISSING).any():
            raise ValueError(f"{stray}; delete the edges that lack an end")
        if len(found) == 1 and not options.columns:
            raise ValueError(f"{stray}. Start a note with '# '; if it is an edge, use --columns")
    if len(marks := labels[labels.isin(MISSING)]):
        graph.notes.append(f"{marks[0]!r} taken as a node's name")
