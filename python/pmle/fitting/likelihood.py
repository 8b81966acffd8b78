"""The objective of a fit. cpp/fitting/likelihood.hpp has its formula, and makes every pass."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np

from pmle._arguments import FloatArray
from pmle._eigen import Product
from pmle._progress import Progress
from pmle.data.storage import Couplings, LowRank, Storage
from pmle.models import Gaussian, Huber, Likelihood, Model
from pmle.models.steps import loss_step
from pmle.spaces import Space

if TYPE_CHECKING:
    from pmle._native.search import Passes

T = TypeVar("T")
#: `PairLottery` in cpp/fitting/statistics.hpp: a seed, and the borders of its three bands.
Lottery: TypeAlias = tuple[int, float, float, float]

SAMPLE_PAIRS = 20_000  #: enough to know the typical entries

_TYPICAL_OUTCOMES = 32
_ROWS_TO_SHARE_A_FUNCTION = 2500
_PLAIN = Gaussian(1.0)


@dataclass(frozen=True)
class CauchyLoss:
    snr: float
    width: float

    def __call__(self, y: FloatArray, w: FloatArray) -> FloatArray:
        return -np.log(np.hypot((y - self.snr * w) / self.width, 1))


class Moments(NamedTuple):
    """Each row's sums of powers of the scores, and the largest size of a score."""

    squares: FloatArray
    cubes: FloatArray
    fourths: FloatArray
    largest: float

    def scaled(self, factor: float) -> "Moments":
        squares, cubes, fourths, largest = self
        return Moments(
            squares * factor**2, cubes * factor**3, fourths * factor**4, largest * factor
        )


@dataclass(frozen=True, eq=False)
class PseudoLikelihood:
    """A pair's score is g'(y - centre, 0) - null. By default, that is the entry itself."""

    storage: Storage
    pairs: int  #: how many are observed
    threads: int
    loss: Model = _PLAIN  #: a Gaussian's mean is in `centre`
    centre: float = 0.0
    null: LowRank = LowRank()  # noqa: RUF009
    expected: Storage | None = None  #: the score at these values takes the place of the null
    ridge: float = 0.0
    joint: float = 0.0
    centring: float = 0.0
    straight_range: float = math.inf  #: the |w| up to which g is nearly linear
    largest_w: float = math.inf

    @property
    def n(self) -> int:
        return self.storage.n

    @property
    def complete(self) -> bool:
        return self.pairs == self.n * (self.n - 1) // 2

    def with_loss(self, loss: Model, space: Space) -> Self:
        if type(loss) is Gaussian:
            return replace(self, loss=replace(loss, mean=0.0), centre=self.centre + loss.mean)
        outcomes = np.unique(self.run(lambda passes: passes.sample(SAMPLE_PAIRS))[2])
        places = (np.arange(_TYPICAL_OUTCOMES) + 0.5) * len(outcomes) / _TYPICAL_OUTCOMES
        straight = loss_step(loss, outcomes[np.unique(places.astype(int))])
        largest = (max(-space.low, space.high) ** 2 or 1.0) / math.sqrt(self.n)
        return replace(self, loss=loss, straight_range=straight, largest_w=largest)

    def scaled(self, strength: float) -> Self:
        """Least squares with its snr multiplied. The terms on the mean of x stay."""
        if strength == 1:
            return self
        assert isinstance(self.loss, Gaussian)
        loss = replace(self.loss, snr=strength * self.loss.snr)
        return replace(self, loss=loss, null=self.null.scaled(strength))

    @property
    def gain(self) -> float:
        """For least squares, the score of an entry of 1."""
        assert isinstance(self.loss, Gaussian)
        return self.loss.snr / self.loss.sigma / self.loss.sigma

    @property
    def spread(self) -> float:
        """For least squares, the standard deviation that it assumes."""
        assert isinstance(self.loss, Gaussian)
        return self.loss.sigma

    @property
    def kernel(self) -> tuple[str, Any, Any]:
        """The loss as the engine takes it: one of its own, or a function to call."""
        loss, function = self.loss, getattr(self.loss, "function", None)
        if type(loss) is Gaussian:
            return "squares", self.gain, loss.fisher_information
        if type(loss) is Huber:
            return "huber", loss.snr, loss.delta
        if isinstance(function, CauchyLoss):
            return "cauchy", function.snr, function.width
        shared = not isinstance(loss, Likelihood) or self.n >= _ROWS_TO_SHARE_A_FUNCTION
        return "python", self.derivative, shared

    def derivative(self, order: int, y: FloatArray, w: FloatArray | float = 0.0) -> FloatArray:
        """g, g' or -g''(y, 0). One step for all pairs is faster than the loss's adaptive ones."""
        loss = self.loss
        with np.errstate(all="ignore"):
            if order == 0:
                return loss(y, w)
            if loss.analytic:
                return loss.derivative(y, w) if order == 1 else loss.curvature(y)
            if order == 1:
                step = min(self.straight_range / 2**14, self.largest_w / 2**6)
                return (loss(y, w + step) - loss(y, w - step)) / (2 * step)
            # A second difference of some width counts what kinks add to the curvature.
            step = min(self.straight_range, self.largest_w) / 4
            return (2 * loss(y, 0.0) - loss(y, step) - loss(y, -step)) / step**2

    @property
    def score_of_zero(self) -> float:
        """Without the null."""
        return float(self.derivative(1, np.array([0 - self.centre]))[0])

    def run(self, job: Callable[["Passes"], T], description: str = "Reading the matrix") -> T:
        from pmle._native import search

        with Progress(description) as progress:
            return job(search.Passes(self, progress))

    def row_sums(self, order: int = 1) -> FloatArray:
        """Of the scores; or, for order 2, of the loss's curvature."""
        sums = self.run(lambda passes: passes.row_sums(order))
        if not np.isfinite(sums.sum()):
            raise ValueError(
                "the loss's score is not finite at every entry of the matrix, or its sum "
                "overflows; check that the entries are outcomes that the loss allows"
            )
        return sums

    def moments(self) -> Moments:
        squares, cubes, fourths, largest = self.run(lambda passes: passes.row_moments()).reshape(
            4, -1
        )
        return Moments(squares, cubes, fourths, float(largest.max()))

    def partner_sums(self, x: FloatArray) -> FloatArray:
        """For each i, the sum of x_j over the j observed with it."""
        return x.sum() - x if self.complete else self.run(lambda passes: passes.partner_sums(x))

    def scores(
        self, factors: FloatArray | float, lottery: Lottery | None = None
    ) -> "PseudoLikelihood":
        """factor_i factor_j score_ij as data of their own, without the implicit part."""
        table = self.run(
            lambda passes: passes.score_table(np.broadcast_to(factors, self.n), lottery)
        )
        storage = self.storage._replace(values=table, mask=None, baseline=None, squared=False)
        return PseudoLikelihood(storage, self.pairs, self.threads)

    @property
    def couplings(self) -> Couplings:
        """The scores of least squares."""
        null = self.null.plus(self.gain * self.centre)
        return Couplings(self.storage, self.gain, null, not self.complete)

    def product(self) -> Product:
        """Multiplies a vector by those."""
        from pmle._native import search

        return search.Operator(self.couplings, self.threads).times
