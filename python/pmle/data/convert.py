"""A caller's matrix in the checked form, and a caller's vectors in the order of its rows."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from pmle._arguments import FloatArray, check_real
from pmle.data.graphs import from_igraph, from_networkx
from pmle.data.matrix import (
    Absent,
    DataMatrix,
    Labels,
    check_absent,
    check_shape,
    checked_matrix,
    distinct_labels,
    inspected,
    positions,
)
from pmle.data.objects import entries_of, is_instance, sparse_fills
from pmle.data.storage import is_sparse


def as_matrix(data: Any, absent: Absent | None = None, threads: int | None = None) -> DataMatrix:
    """Check an array, masked array, sparse matrix, frame or graph. An array is not copied.

    `absent` says what a pair is that sparse data do not hold: "zero", unless they say otherwise.
    """
    matrix = _converted(data, threads)
    if absent in (None, matrix.absent):
        return matrix
    check_absent(absent, matrix.values)
    return inspected(replace(matrix, absent=absent), threads)


def is_labelled(data: Any) -> bool:
    """Whether it is a graph, or was read from a file."""
    graph = is_instance(data, "networkx", "Graph") or is_instance(data, "igraph", "Graph")
    return graph or isinstance(data, DataMatrix)


def _converted(data: Any, threads: int | None) -> DataMatrix:
    if isinstance(data, DataMatrix):
        return data
    if is_instance(data, "networkx", "Graph"):
        return from_networkx(data)
    if is_instance(data, "igraph", "Graph"):
        return from_igraph(data)
    if is_sparse(data):
        return _from_sparse(data, threads)
    if is_instance(data, "pandas", "DataFrame"):
        data = _checked_frame(data)
    values, hidden, labels, columns = entries_of(data, "matrix")
    if labels is not None and columns is not None:
        check_shape(values.shape, is_sparse(values))
        values, labels = _matched_by_name(values, distinct_labels(labels), distinct_labels(columns))
    return checked_matrix(values, hidden, labels, threads)


def aligned_rows(name: str, vectors: Any, n: int, labels: Labels | None) -> FloatArray:
    """One vector or several, as rows of n numbers in the order of the matrix."""
    rows = np.atleast_2d(np.asarray(in_row_order(name, vectors, n, labels)))
    if rows.shape == (n, 1):
        rows = rows.T
    if rows.ndim != 2 or rows.shape[1] != n:
        raise ValueError(f"{name} must have {n} entries, one for each row, not {rows.shape[-1]}")
    check_real(name, rows)
    return rows.astype(np.float64)


def aligned_vector(name: str, vector: Any, n: int, labels: Labels | None) -> FloatArray:
    rows = aligned_rows(name, vector, n, labels)
    if len(rows) != 1:
        raise ValueError(f"{name} must be one vector, not {len(rows)}")
    return rows[0]


def in_row_order(name: str, values: Any, n: int, labels: Labels | None) -> Any:
    """A mapping is looked up by name, and so is a Series if both it and the rows have names."""
    if is_instance(values, "xarray", "DataArray"):
        values = values.to_pandas()
    if is_instance(values, "numpy.ma", "MaskedArray"):
        numeric = values.dtype.kind in "biuf"
        return np.where(np.ma.getmaskarray(values), np.nan if numeric else None, values.data)
    if is_instance(values, "pandas", "DataFrame") and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if is_instance(values, "pandas", "Series"):
        numbered = tuple(range(n))
        named = set(labels or numbered) <= set(values.index)
        if not named and (labels is None or tuple(values.index) == numbered):
            return values.to_numpy()
        return values.to_numpy()[positions(labels or numbered, values.index, name)]
    if isinstance(values, Mapping):
        items = list(values.values())
        return [items[place] for place in positions(labels or tuple(range(n)), values, name)]
    return values


def _from_sparse(data: Any, threads: int | None) -> DataMatrix:
    matrix = checked_matrix(data, threads=threads)
    repeats = data.nnz - matrix.values.nnz if data.format in ("coo", "csr", "csc") else 0
    if repeats and data.format == "coo":  # those of loops are not edges
        loops = data.row[data.row == data.col]
        repeats -= len(loops) - len(np.unique(loops))
    return replace(matrix, duplicates=repeats // 2) if repeats else matrix


def _checked_frame(frame: Any) -> Any:
    """Its shape is checked before its entries are copied."""
    if frame.shape[1] == frame.shape[0] + 1 and frame.dtypes.iloc[0].kind == "O":
        raise ValueError(
            f"the frame is not square, and its column {frame.columns[0]!r} seems to hold names; "
            "make it the index, with set_index or read_csv(..., index_col=0)"
        )
    fills = sparse_fills(frame)
    has_gaps = any(map(math.isnan, fills))
    check_shape(frame.shape, sparse=has_gaps or fills == {0})
    # Gaps as few as the diagonal's are not the zeros of a sparse matrix.
    few_gaps = has_gaps and frame.sparse.density >= 1 - 1 / len(frame)
    return frame.sparse.to_dense() if few_gaps else frame


def _matched_by_name(values: Any, rows: Labels, columns: Labels) -> tuple[Any, Labels]:
    """The columns in the order of the rows, and the names of both."""
    numbered = tuple(range(len(rows)))
    if set(rows) != set(columns):
        if set(map(str, rows)) == set(map(str, columns)):  # read_csv leaves a header as text
            order = positions(tuple(map(str, rows)), map(str, columns), "its columns")
            return values[:, order], rows
        if numbered in (rows, columns):  # one side was never named
            return values, columns if rows == numbered else rows
    return values if rows == columns else values[:, positions(rows, columns, "its columns")], rows
