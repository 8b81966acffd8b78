"""A table of items by features, with its names, and the objects in which people hold one."""

from __future__ import annotations

import math
import os
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from pmle._arguments import FloatArray, floats
from pmle._display import Displayed
from pmle.data.convert import as_matrix, is_instance, is_labelled
from pmle.data.matrix import Absent, DataMatrix, Labels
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

    def dense(self, rows: slice = slice(None)) -> FloatArray:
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
    if absent not in (None, *get_args(Absent)):
        raise ValueError(f'absent must be "zero" or "missing", not {absent!r}')
    table = _converted(data)
    if absent == "missing" and not is_sparse(table.values):
        raise ValueError(
            'absent="missing" is for sparse matrices; in a dense table, write the missing entries '
            "as NaN"
        )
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
    if values.dtype.kind in "OUST":
        names = columns or range(values.shape[1])
        values = np.column_stack(list(map(_column_of_numbers, values.T, names)))
    if values.dtype.kind not in "biuf":
        raise TypeError(f"the table must hold real numbers, not {values.dtype}")
    return DataTable(canonical_rows(values) if is_sparse(values) else values, hidden, rows, columns)


def _converted(data: Any) -> DataTable:
    if isinstance(data, DataTable):
        return data
    if isinstance(data, str | os.PathLike):
        raise TypeError(f"expected a table; for a file, pass pmle.read_table({str(data)!r})")
    if is_labelled(data):
        matrix: DataMatrix = as_matrix(data)
        labels, reading = matrix.labels, matrix.reading
        return DataTable(matrix.values, matrix.hidden, labels, labels, matrix.absent, reading)
    if is_instance(data, "xarray", "DataArray") and data.ndim == 2:
        data = data.to_pandas()
    if is_instance(data, "pandas", "DataFrame"):
        return replace(_from_frame(data), reading=data.attrs.get("reading"))
    if is_instance(data, "polars", "DataFrame"):
        return checked_table(data.to_numpy(), columns=tuple(data.columns))
    if is_sparse(data):
        return checked_table(data)
    if is_instance(data, "numpy.ma", "MaskedArray") and data.mask.ndim:
        values = data.filled(0) if data.dtype == object else np.asarray(data.data)
        return checked_table(values, data.mask)
    try:
        values = np.asarray(data)
    except ValueError:
        raise ValueError("the table's rows differ in length") from None
    if values.ndim == 0:
        raise TypeError(f"expected an array, sparse matrix or frame, not {type(data).__name__}")
    return checked_table(values)


def _from_frame(frame: Any) -> DataTable:
    rows, columns, dtypes = tuple(frame.index), tuple(frame.columns), set(frame.dtypes)
    fills = {getattr(dtype, "fill_value", None) for dtype in dtypes}
    if fills == {0}:
        return checked_table(frame.sparse.to_coo(), None, rows, columns)
    if fills and None not in fills and any(map(math.isnan, fills)):  # type: ignore[arg-type]
        raise ValueError(
            "the frame is sparse and fills its gaps with NaN, which pandas also does for the zeros "
            "of a SciPy matrix. If the gaps are zeros, pass frame.fillna(0); if they are missing, "
            "pass frame.sparse.to_dense()"
        )
    if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
        common = np.result_type(*dtypes) if dtypes else None
        return checked_table(frame.to_numpy(common), None, rows, columns)
    values = np.empty(frame.shape, order="F")
    for place, (name, column) in enumerate(frame.items()):
        plain = column.dtype.kind in "biuf"
        cells = column.to_numpy(np.float64 if plain else object, na_value=np.nan)
        values[:, place] = _column_of_numbers(cells, name)
    return checked_table(values, None, rows, columns)


def _column_of_numbers(cells: NDArray[Any], name: Hashable) -> NDArray[Any]:
    try:
        return cells.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise TypeError(
            f"column {name!r} holds text or other things than real numbers ({error}). Drop it, or "
            "if it names the rows, make it the index of a frame; write missing entries as NaN"
        ) from None
