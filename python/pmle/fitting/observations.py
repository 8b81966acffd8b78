"""The observed pairs of a matrix, read a block of rows at a time."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from pmle._arguments import FloatArray
from pmle.inputs.matrix import DataMatrix, row_blocks
from pmle.inputs.passes import in_shares

T = TypeVar("T")


class Block(NamedTuple):
    """A scratch copy of some rows. Places with no pair hold a copy of an observed value."""

    rows: slice
    columns: slice
    y: FloatArray
    unseen: NDArray[np.intp]  # the flat indices of those places

    def hide(self, terms: FloatArray) -> FloatArray:
        """Zero, in place, the terms that belong to no observed pair."""
        for plane in np.ndindex(terms.shape[:-2]):
            terms[plane].put(self.unseen, 0)
        return terms


@dataclass(frozen=True, eq=False)
class Observations:
    """The entries of `matrix - baseline - centre`, off the diagonal and not missing."""

    matrix: DataMatrix
    baseline: DataMatrix | None = None
    centre: float = 0.0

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

    def block(self, rows: slice, upper: bool = False) -> Block:
        """With `upper`, the columns start at the first of the rows."""
        columns = slice(rows.start if upper else 0, self.n)
        y = self.entries(rows, columns)
        unseen = np.arange(len(y)) * (y.shape[1] + 1) + rows.start - columns.start
        if not self.complete:
            y.put(unseen, np.nan)
            unseen = np.flatnonzero(np.isnan(y))
        y.put(unseen, self._some_value)
        return Block(rows, columns, y, unseen)

    def each_block(self, job: Callable[[Block], T], upper: bool = False) -> list[T]:
        """`job` of every block, in a fixed order that is not that of the rows."""
        shares = in_shares(lambda runs: [job(self.block(rows, upper)) for rows in runs], self._runs)
        return list(itertools.chain.from_iterable(shares))

    def accumulate(self, add: Callable[[FloatArray, Block], None], shape: Any) -> FloatArray:
        """The total to which `add` has added its share for every upper block."""

        def subtotal(runs: Sequence[slice]) -> FloatArray:
            total = np.zeros(shape)
            for rows in runs:
                add(total, self.block(rows, upper=True))
            return total

        return np.sum(in_shares(subtotal, self._runs), axis=0)

    def times(self, terms: Callable[[Block], FloatArray], x: FloatArray) -> FloatArray:
        """The symmetric matrix of the observed pairs' `terms`, times x, which may have columns."""
        return self.accumulate(
            lambda total, block: add_product(total, block, block.hide(terms(block)), x), x.shape
        )

    def row_sums(self, terms: Callable[[Block], FloatArray]) -> FloatArray:
        return self.times(terms, np.ones(self.n))

    def partner_sums(self, x: FloatArray) -> FloatArray:
        """For each i, the sum of x_j over the j observed with it. `x` may have columns."""
        if self.complete:
            return x.sum(axis=0) - x
        return np.concatenate([self.seen(rows) @ x for rows in self._runs])

    def seen(self, rows: slice) -> FloatArray:
        """1 at the observed pairs of these rows, and otherwise 0."""
        if self.complete:
            return 1 - np.eye(rows.stop - rows.start, self.n, rows.start)
        return np.unpackbits(self._seen_bits[rows], axis=1, count=self.n).astype(np.float64)

    @cached_property
    def counts(self) -> FloatArray:
        """The number of observed pairs in each row."""
        return self.partner_sums(np.ones(self.n))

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
            for run in self._runs
        ]
        return np.divmod(np.concatenate(places), self.n)

    @cached_property
    def _runs(self) -> list[slice]:
        return list(row_blocks(self.n))

    @cached_property
    def _seen_bits(self) -> NDArray[np.uint8]:
        return np.concatenate(
            [np.packbits(~np.isnan(self._off_diagonal(rows)), axis=1) for rows in self._runs]
        )

    @cached_property
    def _some_value(self) -> float:
        rows = (self._off_diagonal(slice(i, i + 1)) for i in range(self.n))
        return next(float(y) for row in rows for y in row[~np.isnan(row)])

    def _off_diagonal(self, rows: slice) -> FloatArray:
        y = self.entries(rows)
        np.fill_diagonal(y[:, rows], np.nan)
        return y


def add_product(total: FloatArray, block: Block, terms: FloatArray, x: FloatArray) -> None:
    """Add an upper block's share of `symmetric matrix @ x` to `total`."""
    # Unlike @, np.dot releases the GIL even when its result is short.
    total[block.rows] += np.dot(terms, x[block.columns])
    total[block.rows.stop :] += np.dot(terms.T, x[block.rows])[len(terms) :]
