"""Least squares, whose objective needs only products of the residuals with a vector."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from pmle._arguments import FloatArray
from pmle.fitting.likelihood import PseudoLikelihood
from pmle.fitting.nulls import Null, NullName
from pmle.fitting.observations import Block, Observations, Recent
from pmle.inputs import DataMatrix
from pmle.models import Gaussian


@dataclass(frozen=True, eq=False)
class Residuals:
    """The data less a null in their own units. Least squares needs only products with them."""

    data: Observations
    null: Null
    _recent: Recent = field(default_factory=Recent)

    def take(self, block: Block) -> FloatArray:
        """The block's residuals, which overwrite its entries."""
        return block.hide(np.subtract(block.y, self.null.at(block), out=block.y))

    def times(self, x: FloatArray) -> FloatArray:
        """`x` may have columns."""
        return self.data.accumulate(
            lambda total, block: block.add_product(total, self.take(block), x), x.shape
        )

    def fields(self, x: FloatArray) -> tuple[FloatArray, FloatArray]:
        """R x, and each row's sum of x_j^2."""
        return self._recent.get(x, self.times), self.data.partner_sums(x * x)


@dataclass(frozen=True, eq=False)
class SquaredError(PseudoLikelihood):
    """Least squares, whose gain is exactly score w - b3 w^2 / 2."""

    loss: Gaussian
    residuals: Residuals = field(kw_only=True)

    @property
    def gain(self) -> float:
        return self.loss.snr / self.loss.sigma / self.loss.sigma

    def mean_curvature(self) -> float:
        return self.loss.fisher_information

    def overrates(self, x: FloatArray, value: float) -> bool:
        return False

    def scores(self, block: Block, w: FloatArray | float = 0.0) -> FloatArray:
        scores = block.y - self.residuals.null.at(block)
        scores *= self.gain
        pull = self.mean_curvature() * w
        return block.hide(np.subtract(scores, pull, out=scores if np.ndim(w) < 3 else None))

    def each_gain(self, block: Block, ws: Iterable[FloatArray | float]) -> Iterator[FloatArray]:
        def gains(w: FloatArray | float) -> FloatArray:
            scores = self.scores(block, w / 2)
            return np.multiply(scores, w, out=scores)

        return map(gains, ws)

    def row_table(self, x: FloatArray, choices: FloatArray) -> FloatArray:
        linear, square = self._fields(x)
        return choices * (linear - choices * square)

    def pair_terms(self, x: FloatArray) -> tuple[float, FloatArray]:
        linear, square = self._fields(x)
        return float(x @ (linear - x * square) / 2), linear - 2 * x * square

    def _fields(self, x: FloatArray) -> tuple[FloatArray, FloatArray]:
        linear, square = self.residuals.fields(x)
        return self.gain / self.root_n * linear, self.mean_curvature() / (2 * len(x)) * square


def fitted_residuals(
    matrix: DataMatrix, null: NullName | DataMatrix | None, mean: float = 0.0
) -> Residuals:
    """`mean` is what least squares subtracts when there is no null."""
    if isinstance(null, DataMatrix):
        return Residuals(Observations(matrix, null, roomy=False), Null())
    data = Observations(matrix, roomy=False)
    return Residuals(data, Null.fitted(null, data, lambda y: y) if null else Null(mean))
