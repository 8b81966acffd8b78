"""The objective of a fit. With w_ij = x_i x_j / sqrt(N), and sums over observed pairs i < j:

    sum [g(Y_ij, w_ij) - g(Y_ij, 0) - P_ij w_ij] + ridge N v^2 / 2 + joint (sum x_i x_j)^2.

P is the null, and v the mean of x. The last term is what a jointly fitted offset gains; with
joint = b3 / (2 N pairs) it tends to N b3 v^4 / 4.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from pmle._arguments import FloatArray
from pmle.beta import Alpha
from pmle.fitting.nulls import Null, NullName
from pmle.fitting.observations import Block, Observations
from pmle.inputs import DataMatrix
from pmle.models import Model
from pmle.models.steps import loss_step

_TYPICAL_PAIRS, _TYPICAL_OUTCOMES = 20_000, 32
_FLATTENED = 0.9
_FEW_LEVELS = 4


@dataclass(frozen=True, eq=False)
class PseudoLikelihood:
    data: Observations
    loss: Model
    reach: float  #: the largest |w| in the space
    null: Null = field(default_factory=Null)
    expected: DataMatrix | None = None  #: the score at these values adds to the null
    ridge: float = 0.0
    joint: float = 0.0

    @property
    def root_n(self) -> float:
        return math.sqrt(self.data.n)

    @cached_property
    def straight_range(self) -> float:
        """The |w| up to which g is nearly linear, at typical entries. It follows the noise."""
        outcomes = np.unique(self.data.sample(_TYPICAL_PAIRS)[2])
        places = (np.arange(_TYPICAL_OUTCOMES) + 0.5) * len(outcomes) / _TYPICAL_OUTCOMES
        return loss_step(self.loss, outcomes[np.unique(places.astype(int))])

    @property
    def _curvature_step(self) -> float:
        return min(self.straight_range, self.reach) / 4

    def slope(self, y: FloatArray, w: FloatArray | float = 0.0) -> FloatArray:
        """g'. One step for all pairs is several times faster than the loss's adaptive ones."""
        if self.loss.analytic:
            return self.loss.derivative(y, w)
        step = min(self.straight_range / 2**14, self.reach / 2**6)
        return (self.loss(y, w + step) - self.loss(y, w - step)) / (2 * step)

    def mean_curvature(self) -> float:
        """b3. A second difference of some width counts what kinks add to it."""

        def curvature(block: Block) -> FloatArray:
            if self.loss.analytic:
                return self.loss.curvature(block.y)
            step = self._curvature_step
            up, down = self.each_gain(block, (step, -step))
            return (up + down) / -(step**2)

        return float(self.data.row_sums(curvature).sum() / (2 * self.data.pairs))

    def null_at(self, block: Block) -> FloatArray | float:
        if self.expected is None:
            return self.null.at(block)
        with np.errstate(all="ignore"):
            return block.hide(self.slope(self.expected.block(block.rows, block.columns)))

    def scores(self, block: Block, w: FloatArray | float = 0.0) -> FloatArray:
        """Each pair's derivative in w, less the null."""
        return block.hide(self.slope(block.y, w) - self.null_at(block))

    def gains(self, block: Block, w: FloatArray | float) -> FloatArray:
        """Each pair's term of the objective. `w` may have a leading axis of alternatives."""
        return next(self.each_gain(block, (w,)))

    def each_gain(self, block: Block, ws: Iterable[FloatArray | float]) -> Iterator[FloatArray]:
        """`gains` at each w in turn, which keeps the temporaries small."""
        with np.errstate(all="ignore"):
            at_zero, null = self.loss(block.y, 0.0), self.null_at(block)
        for w in ws:
            with np.errstate(all="ignore"):
                gains = self.loss(block.y, w) - at_zero
                gains -= null * w
            yield self._checked(block, w, gains)

    def _checked(self, block: Block, w: FloatArray | float, gains: FloatArray) -> FloatArray:
        if not np.isfinite(block.hide(gains).sum()):
            place = np.unravel_index(np.argmin(np.isfinite(gains)), gains.shape)
            y, at = (np.broadcast_to(array, gains.shape)[place] for array in (block.y, w))
            raise ValueError(
                f"the loss {self.loss!r} is undefined or infinite at y = {y:.6g}, for w = 0 or "
                f"the needed w = {at:.4g}. Since w = x_i x_j / sqrt(N), use a smaller snr or "
                "space, and check that the entries are outcomes that the loss allows"
            )
        return gains

    def row_table(self, x: FloatArray, choices: FloatArray) -> FloatArray:
        """The sum of row i's gains if x_i alone became `choices[k, i]`, shaped like those."""
        levels = np.unique(x)
        if len(levels) <= _FEW_LEVELS:
            products = np.unique(np.outer(levels, np.unique(choices)))
            if np.count_nonzero(products) <= 2 * len(choices):
                return self._table_by_product(x, choices, levels, products)
        table = np.empty(choices.shape)

        def fill(block: Block) -> None:
            ws = (np.outer(row, x / self.root_n) for row in choices[:, block.rows])
            table[:, block.rows] = [gains.sum(axis=1) for gains in self.each_gain(block, ws)]

        self.data.each_run(fill)
        return table

    def _table_by_product(
        self, x: FloatArray, choices: FloatArray, levels: FloatArray, products: FloatArray
    ) -> FloatArray:
        """Where x_i x_j takes few values, each pair's gain at each of them serves both its rows."""
        members = (x[:, None] == levels).astype(np.float64)
        nonzero = np.flatnonzero(products)

        def add(sums: FloatArray, block: Block) -> None:
            each = self.each_gain(block, products[nonzero] / self.root_n)
            for place, gains in zip(nonzero, each, strict=True):
                block.add_product(sums[place], gains, members)

        sums = self.data.accumulate(add, (len(products), *members.shape))
        places = np.searchsorted(products, choices[:, :, None] * levels)
        return sums[places, np.arange(len(x))[:, None], np.arange(len(levels))].sum(axis=2)

    def pair_terms(self, x: FloatArray) -> tuple[float, FloatArray]:
        """The sum of the gains, and its gradient."""
        ones = np.ones(len(x))

        def add(sums: FloatArray, block: Block) -> None:
            w = np.outer(x[block.rows] / self.root_n, x[block.columns])
            if block.square:  # x_i^2 may lie where the loss is undefined
                np.fill_diagonal(w, 0)
            block.add_product(sums[0], self.gains(block, w), ones)
            block.add_product(sums[1], self.scores(block, w), x)

        totals, gradient = self.data.accumulate(add, (2, len(x)))
        return float(totals.sum() / 2), gradient / self.root_n

    def mean_terms(self, total: FloatArray | float, pair_sum: FloatArray | float) -> FloatArray:
        """The last two terms, from the sum of x and the sum of x_i x_j."""
        return self.ridge * np.square(total) / (2 * self.data.n) + self.joint * np.square(pair_sum)

    def value(self, x: FloatArray) -> float:
        pair_sum = x @ self.data.partner_sums(x) / 2
        return float(self.row_table(x, x[None]).sum() / 2 + self.mean_terms(x.sum(), pair_sum))

    def value_and_gradient(self, x: FloatArray) -> tuple[float, FloatArray]:
        value, gradient = self.pair_terms(x)
        partners = self.data.partner_sums(x)
        pair_sum = x @ partners / 2
        gradient = gradient + self.ridge * x.mean() + 2 * self.joint * pair_sum * partners
        return value + float(self.mean_terms(x.sum(), pair_sum)), gradient

    def corrected(self, null: NullName | DataMatrix | None, alpha: Alpha) -> Self:
        """With the terms on the mean that `alpha` asks for."""
        if alpha != "auto":
            return replace(self, ridge=float(alpha or 0.0))
        if null != "mean":
            return self
        return replace(self, joint=self.mean_curvature() / (2 * self.data.n * self.data.pairs))

    def overrates(self, x: FloatArray, value: float) -> bool:
        """Whether the mean of w is so large that the loss has flattened, as a robust one may.

        There the joint term, which rests on b3, credits x with more than an offset could gain.
        A slight excess still matters if it makes up most of x's `value`, as for a constant x.
        """
        if not self.joint:
            return False
        pair_sum = float(x @ self.data.partner_sums(x)) / 2
        mean = pair_sum / (self.data.pairs * self.root_n)
        if abs(mean) <= self._curvature_step:
            return False
        secant = self._secant_joint(mean)
        return secant < _FLATTENED * self.joint or (self.joint - secant) * pair_sum**2 > value / 2

    def cautious(self) -> Self:
        """With the loss's secant over the whole space in place of b3."""
        return replace(self, joint=min(self.joint, self._secant_joint(self.reach)))

    def _secant_joint(self, w: float) -> float:
        """The joint term that gives back just what this w at every pair costs."""
        total = self.data.row_sums(lambda block: self.gains(block, w)).sum() / 2
        return float(-total / (self.data.pairs * w * self.root_n) ** 2)
