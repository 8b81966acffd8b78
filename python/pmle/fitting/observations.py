"""The observed pairs of a matrix, read a block at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from pmle._arguments import FloatArray
from pmle.inputs.matrix import DataMatrix
from pmle.inputs.passes import Passes, Tile

T = TypeVar("T")

_REMEMBERED = 3


class Block(NamedTuple):
    """A scratch copy of some entries. Places with no pair hold a copy of an observed value."""

    rows: slice
    columns: slice
    y: FloatArray
    unseen: NDArray[np.intp]  # the flat indices of those places

    @property
    def square(self) -> int:
        """How many of a tile's first columns are also its rows. Their pairs appear twice."""
        return max(self.rows.stop - self.columns.start, 0)

    def hide(self, terms: FloatArray) -> FloatArray:
        """Zero, in place, the terms that belong to no observed pair."""
        for plane in np.ndindex(terms.shape[:-2]):
            terms[plane].put(self.unseen, 0)
        return terms

    def add_product(self, total: FloatArray, terms: FloatArray, x: FloatArray) -> None:
        """Add a tile's share of `symmetric matrix @ x` to `total`."""
        # Unlike @, np.dot releases the GIL even when its result is short.
        total[self.rows] += np.dot(terms, x[self.columns])
        if self.square < terms.shape[1]:
            total[self.columns][self.square :] += np.dot(terms.T, x[self.rows])[self.square :]


@dataclass(frozen=True, eq=False)
class Recent:
    """The last few results of a pass that depends on one vector. A fit often asks again."""

    _results: list[tuple[FloatArray, FloatArray]] = field(default_factory=list)

    def get(self, x: FloatArray, compute: Callable[[FloatArray], FloatArray]) -> FloatArray:
        for known, result in tuple(self._results):
            if np.array_equal(known, x):
                return result.copy()
        result = compute(x)
        self._results[:] = [(x.copy(), result.copy()), *self._results[: _REMEMBERED - 1]]
        return result


@dataclass(frozen=True, eq=False)
class Observations:
    """The entries of `matrix - baseline - centre`, off the diagonal and not missing."""

    matrix: DataMatrix
    baseline: DataMatrix | None = None
    centre: float = 0.0
    roomy: bool = True  #: as for `Passes`; least squares is held to a tighter bound on memory

    @property
    def n(self) -> int:
        return self.matrix.n

    @property
    def complete(self) -> bool:
        return self.matrix.missing == 0

    @property
    def pairs(self) -> int:
        return self.n * (self.n - 1) // 2 - self.matrix.missing

    def entries(self, rows: Any, columns: Any = slice(None)) -> FloatArray:
        """NaN where missing. The diagonal is whatever was stored there."""
        y = self.matrix.block(rows, columns)
        with np.errstate(invalid="ignore", over="ignore"):
            if self.baseline is not None:
                y -= self.baseline.block(rows, columns)
            if self.centre:
                y -= self.centre
        return y

    def block(self, rows: slice, columns: slice | None = None) -> Block:
        """Whole rows, or one of the upper tiles."""
        columns = columns or slice(0, self.n)
        y = self.entries(rows, columns)
        on_diagonal = len(y) if columns.start <= rows.start else 0
        unseen = np.arange(on_diagonal) * (y.shape[1] + 1) + rows.start - columns.start
        if not self.complete:
            y.put(unseen, np.nan)
            unseen = np.flatnonzero(np.isnan(y))
        y.put(unseen, self._some_value)
        return Block(rows, columns, y, unseen)

    def each_run(self, job: Callable[[Block], T]) -> list[T]:
        """`job` of every run of whole rows."""
        return self.passes.each(lambda rows: job(self.block(rows)), self.passes.row_runs)

    def each_tile(self, job: Callable[[Block], T], stride: int = 1) -> list[T]:
        """`job` of every upper tile, or of a sample of them."""
        return self.passes.each(
            lambda tile: job(self.block(*tile)), self.passes.upper_tiles[::stride]
        )

    def accumulate(self, add: Callable[[FloatArray, Block], None], shape: Any) -> FloatArray:
        """The total to which `add` has added its share for every upper tile."""

        def subtotal(tiles: Sequence[Tile]) -> FloatArray:
            total = np.zeros(shape)
            for tile in tiles:
                add(total, self.block(*tile))
            return total

        return reduce(np.add, self.passes.in_shares(subtotal, self.passes.upper_tiles))

    def times(self, terms: Callable[[Block], FloatArray], x: FloatArray) -> FloatArray:
        """The symmetric matrix of the observed pairs' `terms`, times x, which may have columns."""
        return self.accumulate(
            lambda total, block: block.add_product(total, block.hide(terms(block)), x), x.shape
        )

    def row_sums(self, terms: Callable[[Block], FloatArray]) -> FloatArray:
        return self.times(terms, np.ones(self.n))

    def partner_sums(self, x: FloatArray) -> FloatArray:
        """For each i, the sum of x_j over the j observed with it. `x` may have columns."""
        if self.complete:
            return x.sum(axis=0) - x
        if x.ndim == 1 and x.min() == x.max():
            return self.counts * x[0]
        return self._recent_partner_sums.get(x, self._seen_times)

    def _seen_times(self, x: FloatArray) -> FloatArray:
        bits = self._seen_bits
        return np.concatenate(
            self.passes.each(
                lambda run: np.dot(_unpacked(bits[run], self.n), x), self.passes.row_runs
            )
        )

    def seen(self, rows: slice) -> FloatArray:
        """1 at the observed pairs of these rows, and otherwise 0."""
        if self.complete:
            return 1 - np.eye(rows.stop - rows.start, self.n, rows.start)
        return _unpacked(self._seen_bits[rows], self.n)

    @cached_property
    def counts(self) -> FloatArray:
        """The number of observed pairs in each row."""
        if self.complete:
            return np.full(self.n, self.n - 1.0)
        return np.bitwise_count(self._seen_bits).sum(axis=1, dtype=np.float64)

    def sample(self, most: int) -> tuple[NDArray[np.intp], NDArray[np.intp], FloatArray]:
        """The rows, columns and values of all observed pairs, or of about `most` of them."""
        draws = most * self.n**2 // (2 * self.pairs)
        if self.pairs <= most or draws > 16 * most:
            rows, columns = self._observed_pairs(stride=-(-self.pairs // most))
        else:
            rows, columns = np.random.default_rng(0).integers(self.n, size=(2, draws))
        y = self.entries(rows, columns)
        kept = ~np.isnan(y) & (rows != columns)
        return rows[kept], columns[kept], y[kept]

    def _observed_pairs(self, stride: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        places = [
            np.flatnonzero(np.triu(self.seen(run), run.start + 1))[::stride] + run.start * self.n
            for run in self.passes.row_runs
        ]
        return np.divmod(np.concatenate(places), self.n)

    @cached_property
    def passes(self) -> Passes:
        return Passes(self.n, self.roomy)

    @cached_property
    def _recent_partner_sums(self) -> Recent:
        return Recent()

    @cached_property
    def _seen_bits(self) -> NDArray[np.uint8]:
        def packed(rows: slice) -> NDArray[np.uint8]:
            return np.packbits(~np.isnan(self._off_diagonal(rows)), axis=1)

        return np.concatenate(self.passes.each(packed, self.passes.row_runs))

    @cached_property
    def _some_value(self) -> float:
        rows = (self._off_diagonal(slice(i, i + 1)) for i in range(self.n))
        return next(float(y) for row in rows for y in row[~np.isnan(row)])

    def _off_diagonal(self, rows: slice) -> FloatArray:
        y = self.entries(rows)
        np.fill_diagonal(y[:, rows], np.nan)
        return y


def _unpacked(bits: NDArray[np.uint8], n: int) -> FloatArray:
    return np.unpackbits(bits, axis=1, count=n).astype(np.float64)
