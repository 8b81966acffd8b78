"""The connected components of a matrix's observed pairs."""

import numpy as np
from numpy.typing import NDArray

from pmle.data.matrix import DataMatrix

_EDGES_AT_ONCE = 1 << 16


def connected_components(matrix: DataMatrix, through_zeros: bool) -> NDArray[np.intp]:
    """A label for each row. Without `through_zeros`, an entry of 0 does not join its two rows."""
    from scipy.sparse import coo_array, csgraph

    labels, waiting = np.arange(matrix.n), list[NDArray[np.intp]]()
    if through_zeros and matrix.storage.implicit:
        return 0 * labels

    def merged() -> NDArray[np.intp]:
        ends = np.concatenate([np.empty((2, 0), np.intp), *waiting], axis=1)
        graph = coo_array((np.ones(ends.shape[1], np.bool_), tuple(ends)), (matrix.n, matrix.n))
        waiting.clear()
        return csgraph.connected_components(graph, directed=False)[1][labels].astype(np.intp)

    # Pairs within a known component are dropped as they come, so a dense matrix is never copied.
    count = 0
    for rows, columns, entries in matrix.pieces():
        joins = (~np.isnan(entries) if through_zeros else np.abs(entries) > 0) & (
            labels[rows] != labels[columns]
        )
        waiting.append(labels[np.array([rows[joins], columns[joins]])])
        if (count := count + int(np.count_nonzero(joins))) > max(_EDGES_AT_ONCE, 4 * matrix.n):
            labels, count = merged(), 0
    return merged()
