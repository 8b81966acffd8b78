"""Which row of a finite matrix is of which class.

The layout depends only on n, so that a task can fit a matrix with no more to go on than the matrix.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pmle._arguments import FloatArray, whole_number
from pmle.data import MAX_NODES
from pmle.penalties import Penalty
from pmle.rows import Row, RowClass, Rows, UnevenRows, filled
from pmle.signals import Signal
from pmle.spaces import Space


@dataclass(frozen=True, eq=False)
class Layout:
    """The rows of one matrix. Classes lie in blocks, in their order. Scales rise from row to row,
    unless one was given for each of the n rows.

    Attributes:
        classes: The distinct signals, spaces, penalties and fields.
        index: Each row's place among those.
        scales: Each row's noise scale, chance of being observed or relative degree; or None.
        uneven: What those scales are.
    """

    classes: tuple[Row, ...]
    index: NDArray[np.intp]
    scales: FloatArray | None = None
    uneven: UnevenRows | None = None

    @property
    def kind(self) -> str | None:
        return None if self.uneven is None else self.uneven.kind

    @property
    def factors(self) -> FloatArray:
        """Each row's (f1, f2, f3)."""
        if self.uneven is None or self.scales is None:
            return np.array([row.factors for row in self.classes])[self.index]
        return self.uneven.factors(self.scales)


def layout_of(
    rows: Rows | None, signal: Signal, space: Space, penalty: Penalty | None, n: int
) -> Layout:
    n = whole_number("n", n, 2, MAX_NODES)

    def places(shares: Any) -> NDArray[np.intp]:
        ends = np.rint(n * np.cumsum(shares) / np.sum(shares)).astype(np.intp)
        return np.repeat(np.arange(ends.size), np.diff(ends, prepend=0))

    listed = [RowClass(1.0)] if rows is None or isinstance(rows, UnevenRows) else rows
    classes = tuple(filled(listed, signal, space, penalty))
    index = places([row.share for row in classes])
    if not isinstance(rows, UnevenRows):
        return Layout(classes, index)
    scales = rows.sequence
    if scales is None or scales.size != n:
        scales = rows.scales.atoms[places(rows.scales.weights)]
    return Layout(classes, index, scales, rows)
