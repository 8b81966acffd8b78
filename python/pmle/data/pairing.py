"""A second matrix on the same pairs as the first, so that the two can be read side by side."""

from dataclasses import replace
from typing import Any

import numpy as np

from pmle._arguments import floats
from pmle.data.matrix import DataMatrix, inspect_storage, positions
from pmle.data.storage import Storage, is_sparse


def aligned_storage(matrix: DataMatrix, other: DataMatrix, name: str) -> tuple[Storage, Storage]:
    """Both, with `other` in the order of the matrix's rows. It must cover the observed pairs."""
    if other.n != matrix.n:
        raise ValueError(f"{name} has {other.n} rows, but the matrix has {matrix.n}")
    if other.labels and matrix.labels and tuple(other.labels) != tuple(matrix.labels):
        order = np.ix_(*[positions(matrix.labels, other.labels, name)] * 2)
        other = replace(
            other,
            values=other.values[order],
            hidden=None if other.hidden is None else other.hidden[order],
        )
    first = matrix.storage
    if first.starts is None or (
        first.implicit and not (is_sparse(other.values) and other.absent == "zero")
    ):
        reason = f"{name} is not a sparse matrix of zeros elsewhere"
        first, second = matrix.dense(reason).storage, other.dense(reason).storage
    else:
        first, second = _on_common_pairs(matrix, other)
    if other.missing:
        both = inspect_storage(first._replace(baseline=second), mirrored=True)
        if both["observed"] < inspect_storage(first, mirrored=True)["observed"]:
            raise ValueError(f"{name} is missing at an observed pair; give it a value there")
    return first, second


def _on_common_pairs(matrix: DataMatrix, other: DataMatrix) -> tuple[Storage, Storage]:
    pairs = _pattern(matrix) + _pattern(other) if matrix.storage.implicit else _pattern(matrix)
    places = pairs.tocoo().coords
    starts, columns = pairs.indptr.astype(np.int64), pairs.indices.astype(np.int32)

    def entries(source: DataMatrix) -> Storage:
        values = floats(source.values[places])
        if source.hidden is not None:
            values[source.hidden[places]] = np.nan
        if source.absent == "missing" and is_sparse(source.values):
            values[~_pattern(source)[places]] = np.nan
        return Storage(values, starts, columns, matrix.absent == "missing")

    return entries(matrix), entries(other)


def _pattern(matrix: DataMatrix) -> Any:
    """True at the pairs that a sparse matrix stores."""
    from scipy.sparse import csr_array, tril, triu

    rows = matrix.values
    stored: Any = csr_array((np.ones(rows.nnz, np.bool_), rows.indices, rows.indptr), rows.shape)
    return csr_array(tril(stored, -1) + triu(stored, 1))
