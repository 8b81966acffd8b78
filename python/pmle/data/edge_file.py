"""An edge list: two names on each line, and perhaps a weight and other columns."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd

from pmle.data.cells import MISSING, is_text
from pmle.data.contents import Graph
from pmle.data.edge_columns import add_weights, check_unnamed_ends, describe, end_columns
from pmle.data.formats import gset
from pmle.data.layout import TOTALS, Layout, header_in_doubt, heading_word
from pmle.data.nodes import graph_of
from pmle.data.options import Options
from pmle.data.sheet import Row, Sheet


def read_edges(sheet: Sheet, layout: Layout, options: Options) -> Graph:
    top, counts = layout.body[0], gset.certain_counts(layout, options)
    if counts:
        layout = layout._replace(body=layout.body[1:])
    names, (ends, named) = layout.names, end_columns(layout, options)
    needed = max(min(layout.width, 3), max(ends) + 1)
    frame = sheet.frame(layout.body[0].line, len(names), ends, needed)
    if not counts and (counts := gset.fitting_counts([frame[j] for j in ends], layout, options)):
        frame = frame.iloc[1:]
    if layout.header:
        _check_header(frame, layout.header, layout, options)
    graph = graph_of(frame, ends, options.bipartite)
    if not (named or counts or options.bipartite):
        check_unnamed_ends(frame, names, ends)
    if not counts:
        _check_lines(graph, frame, layout, options)
    taken = [*ends, add_weights(graph, frame, names, ends, options.weight, sheet.decimal)]
    unused = [j for j in range(len(names)) if j not in taken and frame[j].notna().any()]
    if 0 in unused and heading_word(str(frame[0].iloc[-1])) in TOTALS[:-1]:
        raise ValueError(f"line {frame.index[-1]} holds totals, and not an edge; delete it")
    if unused:
        graph.notes.append(f"{describe(names, unused)} ignored")
    graph.notes[:0] = ["an edge list", *sheet.notes, *layout.notes]
    graph.notes.append(f"ends in {describe(names, ends)}")
    return gset.with_counts(graph, top.line, *counts) if counts else graph


def _check_header(frame: pd.DataFrame, header: Row, layout: Layout, options: Options) -> None:
    """It names every column, but for a first one that numbers the rows."""
    numbers = np.arange(len(frame)) + (layout.body[0].cells[0] == "1")
    if layout.lacks_corner and not (options.columns or np.array_equal(frame[0], numbers)):
        raise ValueError(
            f"line {header.line} has {layout.width - 1} names for {layout.width} columns. If the "
            "first names the rows, use --columns 2,3; if the line is a title, use --no-header"
        )
    last = max(j for j, name in enumerate(layout.names) if name)
    if (beyond := frame.iloc[:, last + 1 :].notna().any(axis=1)).any():
        raise ValueError(f"line {beyond.idxmax()} has a cell that the header does not name")


def _check_lines(graph: Graph, frame: pd.DataFrame, layout: Layout, options: Options) -> None:
    """In a list without weights, a header or a note can be mistaken for an edge, or the reverse."""
    top, guessed = layout.body[0], options.header is None
    if guessed and not layout.header and top.filled == ["0", "1", "2"]:
        raise header_in_doubt(top, "as pandas numbers its columns")
    if not isinstance(graph.labels[0], str) or options.bipartite:
        return
    labels = pd.Index(graph.labels, dtype=object)

    def lines_with(names: Any) -> pd.Index:
        chosen = labels.isin(names)
        return frame.index[chosen[graph.sources] | chosen[graph.targets]]

    for row in filter(None, (*layout.titles, layout.header) if guessed else ()):
        if len(row.filled) > 1 and len(found := lines_with(list(filter(is_text, row.filled[:2])))):
            raise ValueError(
                f"line {row.line} looks like a heading, but shares a name with line {found[0]}. "
                "Delete a repeated header, or mend the line if it is an edge; otherwise use "
                + ("--header" if layout.header else "--no-header")
            )
    alone = len(lines_with(labels[[graph.sources[0], graph.targets[0]]])) == 1
    if guessed and not layout.header and alone and all(map(is_text, top.filled[2:])):
        raise header_in_doubt(top, "since its names appear nowhere else")
    joined = "\0".join(["", *graph.labels])  # searched at once, since there may be millions
    words = labels[~np.fromiter(map(bytes.isdigit, joined.encode().split(b"\0")[1:]), np.bool_)]
    marked = re.findall(r"\0([#%][^\0]*)", joined)
    rare = (odd for odd in (marked, words) if len(odd) <= 2 and len(lines_with(odd)) <= 2)
    for odd in (labels[labels.isin(MISSING)], *rare):
        if 0 < 2 * len(odd) < len(labels) and not options.columns:
            raise ValueError(
                f"line {lines_with(odd[:1])[0]}: {odd[0]!r} is unlike the other names. Delete an "
                "edge that lacks an end, and start a note with '# '; if it is a node, use --columns"
            )
    folded = unicodedata.normalize("NFKC", joined).casefold().split("\0")[1:]
    if len(set(folded)) < len(labels):
        name = labels[int(pd.Index(folded).duplicated().argmax())]
        graph.notes.append(f"names that differ only in case, such as {name!r}, kept apart")
