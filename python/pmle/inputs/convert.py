"""The objects in which people hold a matrix."""

import os
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pmle._arguments import FloatArray
from pmle.inputs.edges import matrix_from_edges
from pmle.inputs.matrix import (
    DataMatrix,
    Labels,
    check_shape,
    checked_matrix,
    distinct_labels,
    positions,
)


def as_matrix(data: Any) -> DataMatrix:
    """Check an array, masked array, sparse matrix, frame or graph. An array is not copied."""
    if isinstance(data, DataMatrix):
        return data
    if isinstance(data, str | os.PathLike):
        raise TypeError(f"expected a matrix; to fit a file, pass pmle.read_matrix({str(data)!r})")
    if _is_instance(data, "pandas", "DataFrame"):
        return _from_frame(data)
    if _is_instance(data, "networkx", "Graph"):
        return _from_graph(data)
    if _is_instance(data, "scipy.sparse", "sparray") or _is_instance(
        data, "scipy.sparse", "spmatrix"
    ):
        check_shape(data.shape)
        entries = data.tocoo()
        return matrix_from_edges(
            data.shape[0], entries.row, entries.col, entries.data, directed=True
        )
    if _is_instance(data, "numpy.ma", "MaskedArray") and data.mask.ndim:
        values = _as_numbers(data.filled(0)) if data.dtype == object else np.asarray(data.data)
        return checked_matrix(values, data.mask)
    try:
        values = np.asarray(data)
    except ValueError:
        raise ValueError("the table is not square: its rows differ in length") from None
    if values.ndim == 0:
        raise TypeError(
            f"expected an array, sparse matrix, frame or graph, not {type(data).__name__}"
        )
    return checked_matrix(_as_numbers(values) if values.dtype == object else values)


def aligned_rows(name: str, vectors: Any, n: int, labels: Labels | None) -> FloatArray:
    """One vector or several, as rows of n numbers in the order of the matrix."""
    rows = np.atleast_2d(np.asarray(in_row_order(name, vectors, n, labels)))
    if rows.shape == (n, 1):
        rows = rows.T
    if rows.ndim != 2 or rows.shape[1] != n:
        raise ValueError(f"{name} must have {n} entries, one for each row, not {rows.shape[-1]}")
    if rows.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {rows.dtype}")
    return rows.astype(np.float64)


def aligned_vector(name: str, vector: Any, n: int, labels: Labels | None) -> FloatArray:
    rows = aligned_rows(name, vector, n, labels)
    if len(rows) != 1:
        raise ValueError(f"{name} must be one vector, not {len(rows)}")
    return rows[0]


def in_row_order(name: str, values: Any, n: int, labels: Labels | None) -> Any:
    """A mapping is looked up by name, and so is a Series if both it and the rows have names."""
    if _is_instance(values, "pandas", "DataFrame") and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if _is_instance(values, "pandas", "Series"):
        numbered = tuple(range(n))
        named = set(labels or numbered) <= set(values.index)
        if not named and (labels is None or tuple(values.index) == numbered):
            return values.to_numpy()
        return values.to_numpy()[positions(labels or numbered, values.index, name)]
    if isinstance(values, Mapping):
        items = list(values.values())
        return [items[place] for place in positions(labels or tuple(range(n)), values, name)]
    return values


def _is_instance(data: object, module: str, name: str) -> bool:
    """A library that nobody has imported has no instances, so it need not be loaded to ask."""
    return isinstance(data, getattr(sys.modules.get(module), name, ()))


def _as_numbers(objects: NDArray[Any]) -> FloatArray:
    try:
        return objects.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise TypeError(
            f"the matrix must hold real numbers ({error}); move any names to the index of a "
            "frame, and write missing entries as NaN"
        ) from None


def _from_frame(frame: Any) -> DataMatrix:
    if frame.shape[1] == frame.shape[0] + 1 and frame.dtypes.iloc[0].kind == "O":
        raise ValueError(
            f"the frame is not square, and its column {frame.columns[0]!r} seems to hold names; "
            "make it the index, with set_index or read_csv(..., index_col=0)"
        )
    check_shape(frame.shape)
    rows, columns = distinct_labels(frame.index), distinct_labels(frame.columns)
    values = frame.to_numpy()
    if values.dtype == object:  # nullable columns, or columns of several types
        values = _as_numbers(np.where(frame.isna(), np.nan, values))
    numbered = tuple(range(len(rows)))
    if set(rows) != set(columns):
        if set(map(str, rows)) == set(map(str, columns)):  # read_csv leaves a header as text
            order = positions(tuple(map(str, rows)), map(str, columns), "its columns")
            return checked_matrix(values[:, order], labels=rows)
        if numbered in (rows, columns):  # one side was never named
            return checked_matrix(values, labels=columns if rows == numbered else rows)
    if rows != columns:
        values = values[:, positions(rows, columns, "its columns")]
    return checked_matrix(values, labels=rows)


def _from_graph(graph: Any) -> DataMatrix:
    index = {node: place for place, node in enumerate(graph)}
    check_shape((len(index), len(index)))
    edges = list(graph.edges(data="weight", default=1))
    try:
        weights = np.array([weight for _, _, weight in edges], dtype=np.float64)  # None is NaN
    except (TypeError, ValueError) as error:
        raise TypeError(f"the weights of the edges must be real numbers ({error})") from None
    return matrix_from_edges(
        len(index),
        [index[source] for source, _, _ in edges],
        [index[target] for _, target, _ in edges],
        weights,
        directed=graph.is_directed(),
        labels=index,
    )
