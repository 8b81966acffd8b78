"""From the names at the ends of edges to numbered nodes."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pmle.data.cells import as_labels
from pmle.data.contents import Graph


def graph_of(frame: pd.DataFrame, ends: list[int], bipartite: bool = False) -> Graph:
    """With no weights yet. The frame's index holds the line of each edge."""
    for end in ends:
        if frame[end].hasnans:
            raise ValueError(
                f"line {frame[end].isna().idxmax()} has no name in column {end + 1}; give each "
                "edge two names, and start a note with '# '"
            )
    if not bipartite:
        labels, (sources, targets) = _number([frame[end] for end in ends])
        return Graph(labels, sources, targets)
    (left, (sources,)), (right, (targets,)) = (_number([frame[end]]) for end in ends)
    labels = [*map("left {}".format, left), *map("right {}".format, right)]
    note = f"bipartite, with {len(left):,} nodes on the left and {len(right):,} on the right"
    return Graph(labels, sources, targets + len(left), directed=False, notes=[note])


def _number(columns: list[pd.Series]) -> tuple[list[Any], list[NDArray[np.int32]]]:
    """The labels, by number or else by first mention; and each column's places among them."""
    dense = 10 * len(columns[0])  # below this, a lookup table is far faster than hashing
    if all(c.dtype.kind == "i" and c.min() >= 0 and c.max() < dense for c in columns):
        used = np.zeros(max(int(column.max()) for column in columns) + 1, np.bool_)
        for column in columns:
            used[column.to_numpy()] = True
        places = np.cumsum(used, dtype=np.int32) - 1
        return np.flatnonzero(used).tolist(), [places[column.to_numpy()] for column in columns]
    codes, spellings = pd.factorize(pd.concat(columns, ignore_index=True))
    labels, parts = np.array(as_labels(spellings.tolist()), object), np.split(codes, len(columns))
    order = pd.unique(np.column_stack(parts).ravel())
    places = np.empty(len(labels), np.int32)
    # Several spellings may give one label, as 2 and 2.0 do.
    numbers = isinstance(labels[0], int)
    ordered = pd.Index(labels[order].tolist(), dtype=None if numbers else object)
    places[order], distinct = ordered.factorize(sort=numbers)
    return distinct.tolist(), [places[part] for part in parts]
