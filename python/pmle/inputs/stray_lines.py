"""Lines and names that would pass for edges and nodes, but may be something else."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pmle.inputs.cells import MISSING, is_text
from pmle.inputs.contents import Graph
from pmle.inputs.layout import Layout
from pmle.inputs.options import Options


def ask_for_header(layout: Layout, options: Options, reason: str) -> None:
    if not layout.header and options.header is None:
        raise ValueError(
            f"line {layout.body[0].line} could be a header or an edge, since {reason}; use "
            "--header or --no-header"
        )


def refuse_unnamed_cells(frame: pd.DataFrame, line: int, layout: Layout, named: bool) -> None:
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


def refuse_stray_lines(graph: Graph, lines: pd.Index, layout: Layout, options: Options) -> None:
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
        ask_for_header(layout, options, "its names appear nowhere else")
    joined = "\0".join(graph.labels)  # searched at once, since there may be millions
    marked = re.findall(r"\0([#%][^\0]*)", "\0" + joined)
    few = len(marked) in (1, 2) and not options.columns
    if few and len(found := rows_with(marked)) == len(marked):
        raise ValueError(
            f"line {lines[found[0]]} could be a comment or an edge. Start a comment with '# '; "
            "if it is an edge, use --columns"
        )
    words = labels[~np.fromiter(map(bytes.isdigit, joined.encode().split(b"\0")), np.bool_)]
    if 0 < len(words) <= 2 < len(labels) - len(words):
        found = rows_with(words)
        stray = f"line {lines[found[0]]}: {words[0]!r} stands among nodes that are numbers"
        if words.isin(MISSING).any():
            raise ValueError(f"{stray}; delete the edges that lack an end")
        if len(found) == 1 and not options.columns:
            raise ValueError(f"{stray}. Start a note with '# '; if it is an edge, use --columns")


def doubtful_names(labels: Sequence[str]) -> list[str]:
    """Notes on names that are taken as they stand, though they may be slips."""
    notes = [
        f"{mark!r} taken as a node's name" for mark in sorted(set(MISSING).intersection(labels))
    ]
    folded = unicodedata.normalize("NFKC", "\0".join(labels)).casefold().split("\0")
    if len(set(folded)) < len(labels):
        name = labels[int(pd.Index(folded).duplicated().argmax())]
        notes.append(f"names that differ only in case, such as {name!r}, kept apart")
    return notes
