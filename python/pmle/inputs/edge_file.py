"""An edge list: two names on each line, and perhaps a weight and other columns."""

import unicodedata
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pmle.inputs.cells import MISSING, as_numbers, is_text
from pmle.inputs.contents import Graph
from pmle.inputs.edge_columns import check_unnamed_ends, describe, end_columns, weight_column
from pmle.inputs.layout import TOTALS, Layout, heading_word
from pmle.inputs.nodes import graph_of
from pmle.inputs.options import Options
from pmle.inputs.sheet import Sheet


def read_edges(sheet: Sheet, layout: Layout, options: Options) -> Graph:
    names = layout.names
    ends, named = end_columns(layout, options)
    needed = max(min(layout.width, 3), max(ends) + 1)
    frame = sheet.frame(layout.body[0].line, len(names), ends, needed)
    if layout.header:
        _refuse_unnamed_cells(frame, layout.header.line, layout, named)
    if not named:
        check_unnamed_ends(frame, names, ends)
    graph = graph_of(frame, ends, options.bipartite)
    if isinstance(graph.labels[0], str) and not options.bipartite:
        _refuse_stray_lines(graph, frame.index, layout, options)
    top, *below = (row.filled for row in layout.body)
    if top == ["0", "1", "2"] and all("." in cells[-1] for cells in below):
        _ask_for_header(layout, options, "pandas heads columns with 0, 1, 2")
    place = weight_column(frame, names, ends, options.weight)
    if place is not None:
        graph.weight_source = describe(names, [place])
        cure = f". If {graph.weight_source} does not hold the weights, use --weight none"
        graph.weights = as_numbers(frame[[place]], sheet.decimal, cure).ravel()
    unused = [j for j in range(len(names)) if j not in (*ends, place) and frame[j].notna().any()]
    if 0 in unused and heading_word(str(frame[0].iloc[-1])) in TOTALS[:-1]:
        raise ValueError(f"line {frame.index[-1]} holds totals, and not an edge; delete it")
    if unused:
        graph.notes.insert(0, f"{describe(names, unused)} ignored")
    graph.notes[:0] = ["an edge list", *sheet.notes, *layout.notes]
    graph.notes.append(f"ends in {describe(names, ends)}")
    return graph


def _ask_for_header(layout: Layout, options: Options, reason: str) -> None:
    if not layout.header and options.header is None:
        raise ValueError(
            f"line {layout.body[0].line} could be a header or an edge, since {reason}; use "
            "--header or --no-header"
        )


def _refuse_unnamed_cells(frame: pd.DataFrame, line: int, layout: Layout, named: bool) -> None:
    """A first column may go without a name only if it numbers the rows, and is not an end."""
    numbers = np.arange(len(frame)) + (layout.body[0].cells[0] == "1")
    if layout.lacks_corner and not (named and np.array_equal(frame[0], numbers)):
        raise ValueError(
            f"line {line} has {layout.width - 1} names for {layout.width} columns. If it is the "
            "header, name every column; if it is a title, use --no-header"
        )
    last = max(j for j, name in enumerate(layout.names) if name)
    if (beyond := frame.iloc[:, last + 1 :].notna().any(axis=1)).any():
        raise ValueError(
            f"line {beyond.idxmax()} has more cells than the header has names; name every "
            "column, and quote any name or number that holds the separator"
        )


def _refuse_stray_lines(graph: Graph, lines: pd.Index, layout: Layout, options: Options) -> None:
    """Without a weight to give it away, a header or a note would pass for an edge, and back."""
    labels = pd.Index(graph.labels, dtype=object)

    def rows_with(names: Any) -> NDArray[np.intp]:
        chosen = labels.isin(names)
        return np.flatnonzero(chosen[graph.sources] | chosen[graph.targets])

    for row in filter(None, (*layout.titles, layout.header) if options.header is None else ()):
        if len(row.filled) > 1 and len(found := rows_with(list(filter(is_text, row.filled[:2])))):
            raise ValueError(
                f"line {row.line} looks like a heading, but shares a name with line "
                f"{lines[found[0]]}. Delete a repeated header, or mend the line if it is an edge; "
                f"otherwise use {'--header' if layout.header else '--no-header'}"
            )
    alone = len(lines) > 1 and len(rows_with(labels[[graph.sources[0], graph.targets[0]]])) == 1
    if alone and all(map(is_text, layout.body[0].filled[2:])):
        _ask_for_header(layout, options, "its names appear nowhere else")
    marked = labels[labels.str.startswith(("#", "%"))]
    if len(found := rows_with(marked)) == len(marked) in (1, 2) and not options.columns:
        raise ValueError(
            f"line {lines[found[0]]} could be a comment or an edge. Start a comment with '# '; "
            "if it is an edge, use --columns"
        )
    words = labels[~np.fromiter(map(bytes.isdigit, map(str.encode, labels)), np.bool_)]
    if 0 < len(words) <= 2 < len(labels) - len(words):
        found = rows_with(words)
        stray = f"line {lines[found[0]]}: {words[0]!r} stands among nodes that are numbers"
        if words.isin(MISSING).any():
            raise ValueError(f"{stray}; delete the edges that lack an end")
        if len(found) == 1 and not options.columns:
            raise ValueError(f"{stray}. Start a note with '# '; if it is an edge, use --columns")
    if len(marks := labels[labels.isin(MISSING)]):
        graph.notes.append(f"{marks[0]!r} taken as a node's name")
    folded = pd.Index(unicodedata.normalize("NFKC", "\0".join(labels)).casefold().split("\0"))
    if len(alike := labels[folded.duplicated()]):
        graph.notes.append(f"names that differ only in case, such as {alike[0]!r}, kept apart")
