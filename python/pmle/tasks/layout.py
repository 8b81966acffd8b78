"""Which row of a finite matrix is of which class, and how such a matrix is drawn.

The layout depends only on n, so that a task can fit a matrix with no more to go on than the matrix.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pmle._arguments import FloatArray, Seed, checked_seed, whole_number
from pmle.data import MAX_NODES
from pmle.data.edges import matrix_from_edges
from pmle.models import Model, Poisson
from pmle.penalties import Penalty
from pmle.rows import Row, RowClass, Rows, UnevenRows, filled
from pmle.signals import Signal
from pmle.spaces import Space
from pmle.tasks.sampling import draw_matrix, draw_sparse, planted_vector, stream

_MOST_EDGES = 2e8
_BAND_ROWS = 256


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


def sample_rows(
    model: Model, layout: Layout, seed: Seed, stratified: bool, sparse: bool, threads: int | None
) -> tuple[Any, FloatArray]:
    """A matrix, and the vector planted in it."""
    n, scales, seed = layout.index.size, layout.scales, checked_seed(seed)
    generator, counts = np.random.default_rng(stream(seed, 0)), np.bincount(layout.index)
    blocks = [
        (row, int(count)) for row, count in zip(layout.classes, counts, strict=False) if count
    ]
    planted = np.concatenate(
        [planted_vector(row.signal, count, generator, stratified) for row, count in blocks]
    )
    if scales is None:  # the information has the factor f2^2 / f1, and the loss does the rest
        gains = np.array(
            [row.factors[1] / math.sqrt(row.factors[0] or 1) for row in layout.classes]
        )
        seen = planted * gains[layout.index]
        return (
            draw_sparse(model, seen, seed) if sparse else draw_matrix(model, seen, seed, threads)
        ), planted
    if layout.kind == "degrees":
        return _counts(model, scales, planted, sparse, generator), planted
    if sparse:
        raise ValueError(f"sparse=True suits uneven degrees, but not uneven {layout.kind}")
    missing = layout.kind == "missingness"
    matrix = draw_matrix(model, planted if missing else planted / scales, seed, threads)
    for top in range(0, n, _BAND_ROWS):
        band = slice(top, top + _BAND_ROWS)
        products = np.outer(scales[band], scales)
        if missing:
            rows, columns = np.nonzero(
                np.tril(generator.random(products.shape) >= products, top - 1)
            )
            matrix[rows + top, columns] = matrix[columns, rows + top] = np.nan
        else:
            matrix[band] *= products
    return matrix, planted


def _counts(
    model: Model,
    theta: FloatArray,
    planted: FloatArray,
    sparse: bool,
    generator: np.random.Generator,
) -> Any:
    """Poisson counts of mean theta_i theta_j (rate + snr w_ij)."""
    if not isinstance(model, Poisson):
        raise ValueError(f"uneven degrees multiply the mean of a Poisson model, not of {model!r}")
    n, ends = planted.size, np.array([planted.min(), planted.max()])
    extremes = np.outer(ends, ends).ravel() / math.sqrt(n)
    model.sample(extremes, generator)  # it refuses a w at which the mean is negative

    def rates(first: FloatArray, second: FloatArray) -> FloatArray:
        return model.rate + model.snr / math.sqrt(n) * first * second

    if not sparse:
        upper = np.zeros((n, n))
        for i in range(1, n):
            upper[i, :i] = upper[:i, i] = generator.poisson(
                theta[i] * theta[:i] * rates(planted[i], planted[:i])
            )
        return upper
    # By thinning: ends are drawn in proportion to theta, at the highest rate.
    highest = model.rate + float((model.snr * extremes).max())
    if (proposals := highest * theta.sum() ** 2 / 2) > _MOST_EDGES:
        raise ValueError(
            f"the sample would have up to {proposals:.3g} edges, and the limit is {_MOST_EDGES:.0e}"
        )
    first, second = generator.choice(
        n, (2, generator.poisson(proposals)), p=theta / theta.sum()
    ).astype(np.int32)
    kept = (first != second) & (
        highest * generator.random(first.size) < rates(planted[first], planted[second])
    )
    low, high = np.minimum(first, second)[kept], np.maximum(first, second)[kept]
    return matrix_from_edges(n, high, low, np.ones(low.size), directed=False).values
