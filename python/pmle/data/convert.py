"""The objects in which people hold a matrix."""

import itertools
import math
import operator
import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from pmle._arguments import FloatArray
from pmle.data.edges import matrix_from_edges
from pmle.data.matrix import (
    Absent,
    DataMatrix,
    Labels,
    check_shape,
    checked_matrix,
    distinct_labels,
    inspected,
    positions,
)
from pmle.data.storage import is_sparse

_WEIGHT_NAMES = ("weight", "value")


def as_matrix(data: Any, absent: Absent | None = None, threads: int | None = None) -> DataMatrix:
    """Check an array, masked array, sparse matrix, frame or graph. An array is not copied.

    `absent` says what a pair is that sparse data do not hold: "zero", unless they say otherwise.
    """
    if absent not in (None, *get_args(Absent)):
        raise ValueError(f'absent must be "zero" or "missing", not {absent!r}')
    matrix = _converted(data, threads)
    if absent in (None, matrix.absent):
        return matrix
    if not is_sparse(matrix.values):
        raise ValueError(
            'absent="missing" is for sparse matrices, graphs and edge lists; in a dense matrix, '
            "write the missing entries as NaN"
        )
    return inspected(replace(matrix, absent=absent), threads)


def is_labelled(data: Any) -> bool:
    """Whether it is a graph, or was read from a file."""
    graph = is_instance(data, "networkx", "Graph") or is_instance(data, "igraph", "Graph")
    return graph or isinstance(data, DataMatrix)


def _converted(data: Any, threads: int | None) -> DataMatrix:
    if isinstance(data, DataMatrix):
        return data
    if isinstance(data, str | os.PathLike):
        raise TypeError(f"expected a matrix; to fit a file, pass pmle.read_matrix({str(data)!r})")
    if is_instance(data, "xarray", "DataArray") and data.ndim == 2:
        data = data.to_pandas()
    if is_instance(data, "pandas", "DataFrame"):
        return _from_frame(data)
    if is_instance(data, "networkx", "Graph"):
        return _from_networkx(data)
    if is_instance(data, "igraph", "Graph"):
        return _from_igraph(data)
    if is_sparse(data):
        matrix = checked_matrix(data, threads=threads)
        repeats = data.nnz - matrix.values.nnz if data.format in ("coo", "csr", "csc") else 0
        if repeats and data.format == "coo":  # those of loops are not edges
            loops = data.row[data.row == data.col]
            repeats -= len(loops) - len(np.unique(loops))
        return replace(matrix, duplicates=repeats // 2) if repeats else matrix
    if is_instance(data, "numpy.ma", "MaskedArray") and data.mask.ndim:
        values = _as_numbers(data.filled(0)) if data.dtype == object else np.asarray(data.data)
        return checked_matrix(values, data.mask, threads=threads)
    try:
        values = np.asarray(data)
    except ValueError:
        raise ValueError("the table is not square: its rows differ in length") from None
    if values.ndim == 0:
        raise TypeError(
            f"expected an array, sparse matrix, frame or graph, not {type(data).__name__}"
        )
    return checked_matrix(
        _as_numbers(values) if values.dtype == object else values, threads=threads
    )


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


def is_instance(data: object, module: str, name: str) -> bool:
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
    sparse = frame.size > 0 and all(hasattr(dtype, "fill_value") for dtype in frame.dtypes)
    check_shape(frame.shape, sparse)
    rows, columns = distinct_labels(frame.index), distinct_labels(frame.columns)
    fills = {dtype.fill_value for dtype in frame.dtypes} if sparse else set()
    if any(map(math.isnan, fills)) and frame.sparse.density < 1 - 1 / len(rows):
        raise ValueError(
            "the frame is sparse and fills its gaps with NaN, which pandas also does for the zeros "
            "of a SciPy matrix. If the gaps are zeros, pass frame.fillna(0); if they are missing, "
            "pass frame.sparse.to_dense()"
        )
    if fills == {0}:
        values = frame.sparse.to_coo().tocsr()
    else:
        check_shape(frame.shape)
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


def _from_networkx(graph: Any) -> DataMatrix:
    index = {node: place for place, node in enumerate(graph)}
    check_shape((len(index), len(index)), sparse=True)
    # A list of the edges would keep the garbage collector busy.
    ends = map(index.__getitem__, itertools.chain.from_iterable(graph.edges()))
    rows, columns = np.fromiter(ends, np.int32).reshape(-1, 2).T
    attributes = list(map(operator.itemgetter(2), graph.edges(data=True)))
    name = _weight_name(set(itertools.chain.from_iterable(attributes)))
    weights = [edge.get(name, 1) for edge in attributes] if name else np.ones(len(rows))
    return matrix_from_edges(
        len(index),
        rows,
        columns,
        _as_weights(weights),
        directed=graph.is_directed(),
        labels=tuple(index),
    )


def _from_igraph(graph: Any) -> DataMatrix:
    n, name = graph.vcount(), _weight_name(graph.edge_attributes())
    check_shape((n, n), sparse=True)
    rows, columns = np.array(graph.get_edgelist(), np.int32).reshape(-1, 2).T
    # igraph gives None for an attribute that an edge lacks.
    weights = [1 if w is None else w for w in graph.es[name]] if name else np.ones(graph.ecount())
    labels = distinct_labels(graph.vs["name"]) if "name" in graph.vertex_attributes() else None
    return matrix_from_edges(
        n, rows, columns, _as_weights(weights), directed=graph.is_directed(), labels=labels
    )


def _weight_name(attributes: Iterable[Any]) -> str | None:
    """The edges' attribute called weight, or else value, in any case of letters."""
    names = sorted((name for name in attributes if isinstance(name, str)), reverse=True)
    return next((name for word in _WEIGHT_NAMES for name in names if name.lower() == word), None)


def _as_weights(weights: Any) -> FloatArray:
    try:
        return np.array(weights, dtype=np.float64)  # None is NaN
    except (TypeError, ValueError) as error:
        raise TypeError(f"the weights of the edges must be real numbers ({error})") from None
