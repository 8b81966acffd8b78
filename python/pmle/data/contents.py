"""What a file holds, whatever its format; and the matrix or the frame that it stands for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pmle._arguments import FloatArray
from pmle.data.edges import matrix_from_edges
from pmle.data.matrix import DataMatrix, check_shape, checked_matrix, distinct_labels, positions
from pmle.data.table import DataTable, checked_table

if TYPE_CHECKING:
    import pandas as pd

MAX_COLUMNS = 1_000_000  #: of a table, since pandas spends time on each

_DIRECTION_NOTES = {
    "sum": "the two directions added",
    "mean": "the two directions averaged",
    "max": "the larger direction kept",
}


@dataclass
class Graph:
    labels: Sequence[Any]
    sources: NDArray[Any]  #: places among the labels
    targets: NDArray[Any]
    weights: FloatArray | None = None
    weight_source: str = "1 for every edge"
    directed: bool | None = None  #: None if the file does not say
    notes: list[str] = field(default_factory=list)  #: how it was read; the first names the format

    def to_matrix(self, direction: str | None) -> DataMatrix:
        n, sources, targets = len(self.labels), self.sources, self.targets
        check_shape((n, n), sparse=True)
        weights = np.ones(len(sources)) if self.weights is None else self.weights
        notes = list(self.notes)
        if missing := np.count_nonzero(np.isnan(weights)):
            notes.append(f"{missing:,} edges with no weight taken as missing pairs")
        directed = bool(self.directed)
        if direction is not None:
            directed = False
            notes.append(_DIRECTION_NOTES[direction])
            if direction == "mean":
                weights = weights / 2
            elif direction == "max":
                sources, targets, weights = _larger_direction(n, sources, targets, weights)
        elif self.directed is None:
            both, one = _count_directions(n, sources, targets)
            if directed := both > 0 and one == 0:
                notes.append("every edge is listed in both directions, and counts once")
            elif both:
                notes.append(f"{both:,} pairs listed in both directions added up (see --direction)")
        edges = np.count_nonzero(sources <= targets) if directed else len(sources)
        notes.append(f"{n:,} nodes and {edges:,} edges")
        labels = tuple(self.labels) if isinstance(self.labels, list) else self.labels
        matrix = matrix_from_edges(n, sources, targets, weights, directed=directed, labels=labels)
        return replace(matrix, weights=self.weight_source, reading="; ".join(notes))


@dataclass
class Table:
    values: Any  #: an array, or a SciPy sparse one
    rows: Any = None  #: a sequence of names, if the file gives them
    columns: Any = None
    notes: list[str] = field(default_factory=list)
    advice: str = ""  #: ends any message that refuses it, if the file could be read another way

    def to_matrix(self, direction: str | None) -> DataMatrix:
        if not isinstance(self.values, np.ndarray):
            check_shape(self.values.shape, sparse=True)
            entries = self.values.tocoo()
            nodes = range(entries.shape[0])
            graph = Graph(nodes, entries.row, entries.col, entries.data, directed=True)
            matrix = replace(graph, notes=self.notes).to_matrix(direction)
            return replace(matrix, weights=None, labels=None)
        values, labels = self._aligned()
        notes = [*self.notes, f"{len(values):,} rows"]
        if direction is not None:
            values = _symmetrised(values.astype(np.float64), direction)
            notes.append(_DIRECTION_NOTES[direction])
        return replace(checked_matrix(values, labels=labels), reading="; ".join(notes))

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        if len(self.values.shape) != 2 or 0 in self.values.shape:
            raise ValueError(f"expected a table, not an array of shape {self.values.shape}")
        if self.values.shape[1] > MAX_COLUMNS:
            raise ValueError(f"the table has too many columns; the limit is {MAX_COLUMNS:,}")
        if isinstance(self.values, np.ndarray):
            frame = pd.DataFrame(self.values, self.rows, self.columns, copy=False)
        else:
            # In pandas 3.0, DataFrame.sparse.from_spmatrix makes NaN of what is not stored.
            stored = self.values.tocsc()
            to_column = pd.arrays.SparseArray.from_spmatrix  # type: ignore[attr-defined]
            columns = {j: to_column(stored[:, j : j + 1]) for j in range(stored.shape[1])}
            frame = pd.DataFrame(columns, self.rows, copy=False)
            frame.columns = pd.Index(self.columns or frame.columns)
        frame.attrs["reading"] = self._reading()
        return frame

    def to_table(self) -> DataTable:
        rows, columns = (tuple(names) if names else None for names in (self.rows, self.columns))
        table = checked_table(self.values, None, rows, columns)
        return replace(table, reading=self._reading() + self.advice)

    def _reading(self) -> str:
        return "; ".join([*self.notes, "{:,} rows and {:,} columns".format(*self.values.shape)])

    def _aligned(self) -> tuple[NDArray[Any], Sequence[Any] | None]:
        """The columns in the order of the rows, and the names of both."""
        rows, columns = self.rows, self.columns
        if rows and columns and abs(len(rows) - len(columns)) == 1:
            kind, extra = max(("row", rows), ("column", columns), key=lambda side: len(side[1]))
            if len(odd := set(rows) ^ set(columns)) == 1 and odd <= set(extra):
                raise ValueError(
                    f"the table is not square: {odd.pop()!r} is only a {kind}. Give one row and "
                    "one column for each item, and nothing else"
                )
        check_shape(self.values.shape)
        if not rows or not columns or list(map(_as_in_r, rows)) == list(map(_as_in_r, columns)):
            return self.values, rows or columns
        if isinstance(rows[0], str) != isinstance(columns[0], str):  # was one side never named?
            for numbers, names in ((rows, columns), (columns, rows)):
                if numbers[0] in (0, 1) and np.array_equal(np.diff(numbers), [1] * (len(rows) - 1)):
                    return self.values, names
        return self.values[:, positions(distinct_labels(rows), columns, "its columns")], rows


def _as_in_r(name: object) -> str:
    """R's read.csv turns the header `101 a` into `X101.a`. Letter case is ignored too."""
    return re.sub(r"^x(?![a-z])", "", re.sub(r"\W", ".", str(name).casefold()))


def _pairs(n: int, sources: NDArray[Any], targets: NDArray[Any]) -> NDArray[np.int64]:
    """Twice a number for each edge's pair of nodes, plus 1 if it points to the earlier node."""
    keys = np.minimum(sources, targets, dtype=np.int64)
    keys *= n
    keys += np.maximum(sources, targets)
    keys *= 2
    keys += sources > targets
    return keys


def _count_directions(n: int, sources: NDArray[Any], targets: NDArray[Any]) -> tuple[int, int]:
    """How many pairs of distinct nodes are listed in both directions, and how many in one."""
    keys = _pairs(n, sources, targets)[sources != targets]
    keys.sort()
    changes = keys[1:] ^ keys[:-1]
    both = int(np.count_nonzero(changes == 1))
    return both, int(np.count_nonzero(changes)) + bool(len(keys)) - 2 * both


def _larger_direction(
    n: int, sources: NDArray[Any], targets: NDArray[Any], weights: FloatArray
) -> tuple[NDArray[Any], NDArray[Any], FloatArray]:
    keys, places = np.unique(_pairs(n, sources, targets), return_inverse=True)
    pairs, starts = np.unique(keys // 2, return_index=True)
    totals = np.bincount(places, weights).astype(np.float64)
    return pairs // n, pairs % n, np.fmax.reduceat(totals, starts)


def _symmetrised(values: FloatArray, direction: str) -> FloatArray:
    """Where one direction is missing the other stands; for "max", also where one is 0."""
    mirror = values.T
    if direction == "max":
        both = np.where((values == 0) | (mirror == 0), values + mirror, np.maximum(values, mirror))
    else:
        both = (values + mirror) / (2 if direction == "mean" else 1)
    return np.where(np.isnan(both), np.fmax(values, mirror), both)
