"""The observed pairs of a matrix, read a block of rows at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pmle._arguments import FloatArray
from pmle._progress import Progress
from pmle.inputs.matrix import DataMatrix, row_blocks


class Block(NamedTuple):
    """A scratch copy of some rows. Places with no pair hold a copy of an observed value."""

    rows: slice
    columns: slice
    y: FloatArray
    unseen: Any  # indexes those places

    def hide(self, terms: FloatArray) -> FloatArray:
        """Zero, in place, the terms that belong to no observed pair."""
        terms[..., *self.unseen] = 0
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
        local = np.arange(len(y))
        unseen: tuple[Any, ...] = (local, local + rows.start - columns.start)
        if not self.complete:
            y[unseen] = np.nan
            unseen = np.divmod(np.flatnonzero(np.isnan(y)), y.shape[1])
        y[unseen] = self._some_value
        return Block(rows, columns, y, unseen)

    def blocks(self, upper: bool = False) -> Iterator[Block]:
        with Progress("Reading the matrix") as progress:
            for rows in row_blocks(self.n):
                yield self.block(rows, upper)
                progress(rows.stop / self.n)

    def row_sums(self, terms: Callable[[Block], FloatArray]) -> FloatArray:
        """The sums over each row's observed pairs of terms that are symmetric in i and j."""
        sums = np.zeros(self.n)
        for block in self.blocks(upper=True):
            add_product(sums, block, block.hide(terms(block)), np.ones(self.n))
        return sums

    def partner_sums(self, x: FloatArray) -> FloatArray:
        """For each i, the sum of x_j over the j observed with it. `x` may have columns."""
        if self.complete:
            return x.sum(axis=0) - x
        return np.concatenate([self.seen(rows) @ x for rows in row_blocks(self.n)])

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
        if self.pairs <= most and self.n**2 <= 16 * most:
            rows, columns = np.triu_indices(self.n, 1)
        else:
            draws = min(most * self.n**2 // (2 * self.pairs), 16 * most)
            rows, columns = np.random.default_rng(0).integers(self.n, size=(2, draws))
        y = self.entries(rows, columns)
        kept = ~np.isnan(y) & (rows != columns)
        return rows[kept], columns[kept], y[kept]

    @cached_property
    def _seen_bits(self) -> NDArray[np.uint8]:
        return np.concatenate(
            [
                np.packbits(~np.isnan(self._off_diagonal(rows)), axis=1)
                for rows in row_blocks(self.n)
            ]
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
    total[block.rows] += terms @ x[block.columns]
    total[block.rows.stop :] += terms[:, len(terms) :].T @ x[block.rows]
