"""A table of items by features, with its names."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pmle._arguments import FloatArray, floats
from pmle._display import Displayed
from pmle.data.convert import as_matrix, is_labelled
from pmle.data.matrix import Absent, Labels, check_absent
from pmle.data.objects import entries_of, is_instance, real_numbers
from pmle.data.storage import canonical_rows, is_sparse

MAX_SIDE = 50_000_000  #: rows or columns of a table


@dataclass(frozen=True, eq=False)
class DataTable(Displayed):
    """Items by features. Made by `as_table`, and accepted wherever a table is.

    Attributes:
        values: An array or SciPy's compressed rows; often the caller's, so never written to.
        hidden: A masked array's mask. NaN is missing as well.
        row_labels, column_labels: The names, if there are any.
        absent: What an entry is that a sparse table does not store: "zero" or "missing".
        reading: How its file was read, in words.
    """

    values: Any
    hidden: NDArray[np.bool_] | None = None
    row_labels: Labels | None = None
    column_labels: Labels | None = None
    absent: Absent = "zero"
    reading: str | None = None

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        rows, columns = self.values.shape
        return rows, columns

    def labels(self, side: int) -> Labels:
        """Of the rows (side 0) or the columns (side 1): their names, or their numbers from 0."""
        return (self.row_labels, self.column_labels)[side] or range(self.shape[side])

    def dense(self, rows: slice | NDArray[np.intp] = slice(None)) -> FloatArray:
        """Some rows as an array, with NaN for the missing entries."""
        values = self.values[rows]
        if is_sparse(values):
            stored = values.tocoo()
            values = np.full(values.shape, np.nan if self.absent == "missing" else 0.0)
            values[stored.row, stored.col] = stored.data
        hidden = False if self.hidden is None else self.hidden[rows]
        return np.where(hidden, np.nan, floats(values))


def as_table(data: Any, absent: Absent | None = None) -> DataTable:
    """Take an array, masked array, sparse matrix or frame as items by features, even if square.

    An array is not copied. `absent` says what an entry is that a sparse matrix does not store:
    "zero", unless it is given as "missing".
    """
    table = _converted(data)
    check_absent(absent, table.values)
    return table if absent is None else replace(table, absent=absent)


def is_table(data: Any) -> bool:
    """Whether it is items by features, and not a square matrix or a graph.

    A table is anything from `as_table`, and any array, frame or sparse matrix that is not square.
    A square frame is one too if its rows and columns are both named, and share no name.
    """
    if isinstance(data, DataTable) or is_labelled(data):
        return isinstance(data, DataTable)
    try:
        shape = np.shape(data)
    except ValueError:  # rows of different lengths
        return False
    if len(shape) != 2 or not is_instance(data, "pandas", "DataFrame"):
        return len(shape) == 2 and shape[0] != shape[1]
    if shape[0] != shape[1]:
        return True
    rows, columns = set(map(str, data.index)), set(map(str, data.columns))
    return rows.isdisjoint(columns) and set(map(str, range(shape[0]))) not in (rows, columns)


def checked_table(
    values: Any,
    hidden: NDArray[np.bool_] | None = None,
    rows: Labels | None = None,
    columns: Labels | None = None,
) -> DataTable:
    if len(values.shape) != 2:
        raise ValueError(f"expected a table, not an array of shape {tuple(values.shape)}")
    if 0 in values.shape:
        raise ValueError(f"the table is empty: its shape is {tuple(values.shape)}")
    if max(values.shape) > MAX_SIDE:
        raise ValueError(
            f"the table is too large: it is {values.shape[0]:,} by {values.shape[1]:,}, and the "
            f"limit is {MAX_SIDE:,} a side"
        )
    values = real_numbers(values, "table", columns)
    return DataTable(canonical_rows(values) if is_sparse(values) else values, hidden, rows, columns)


def _converted(data: Any) -> DataTable:
    if isinstance(data, DataTable):
        return data
    if is_labelled(data):
        matrix = as_matrix(data)
        labels, reading = matrix.labels, matrix.reading
        return DataTable(matrix.values, matrix.hidden, labels, labels, matrix.absent, reading)
    table = checked_table(*entries_of(data, "table"))
    return replace(table, reading=getattr(data, "attrs", {}).get("reading"))
