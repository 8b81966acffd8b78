"""The objective of a fit. cpp/fitting/likelihood.hpp has its formula, and makes every pass."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pmle._arguments import FloatArray
from pmle.data.storage import LowRank, Storage
from pmle.models import Gaussian, Huber, Likelihood, Model
from pmle.models.steps import loss_step
from pmle.spaces import Space

_TYPICAL_OUTCOMES = 32
_ROWS_TO_SHARE_A_FUNCTION = 2500
_PLAIN = Gaussian(1.0)


@dataclass(frozen=True)
class CauchyLoss:
    snr: float
    width: float

    def __call__(self, y: FloatArray, w: FloatArray) -> FloatArray:
        return -np.log(np.hypot((y - self.snr * w) / self.width, 1))


@dataclass(frozen=True, eq=False)
class PseudoLikelihood:
    """A pair's score is g'(y - centre, 0) - null. By default, that is the entry itself."""

    storage: Storage
    pairs: int  #: how many are observed
    threads: int
    loss: Model = _PLAIN  #: a Gaussian's mean is in `centre`
    centre: float = 0.0
    null: LowRank | str | None = None  #: one that has only a name is fitted on each use
    expected: Storage | None = None  #: the score at these values takes the place of the null
    ridge: float = 0.0
    joint: float = 0.0
    centring: float = 0.0
    straight_range: float = math.inf  #: the |w| up to which g is nearly linear
    largest_w: float = math.inf

    def with_loss(self, loss: Model, space: Space) -> Self:
        from pmle._native import search

        if type(loss) is Gaussian:
            return replace(self, loss=replace(loss, mean=0.0), centre=self.centre + loss.mean)
        outcomes = np.unique(search.sample_entries(self))
        places = (np.arange(_TYPICAL_OUTCOMES) + 0.5) * len(outcomes) / _TYPICAL_OUTCOMES
        straight = loss_step(loss, outcomes[np.unique(places.astype(int))])
        largest = (max(-space.low, space.high) ** 2 or 1.0) / math.sqrt(self.storage.n)
        return replace(self, loss=loss, straight_range=straight, largest_w=largest)

    def derived(
        self,
        table: NDArray[np.float32] | None,
        squared: bool,
        fitted: tuple[str | None, float, float],
        null: tuple[float, FloatArray, FloatArray],
        **numbers: Any,
    ) -> Self:
        """What the engine made of this one. `fitted` names a loss, with its snr and width."""
        storage, expected, loss = self.storage._replace(squared=squared), self.expected, self.loss
        if table is not None:
            storage, expected = storage._replace(values=table, mask=None, baseline=None), None
        match fitted:
            case "huber", snr, width:
                loss = Huber(snr, width)
            case "cauchy", snr, width:
                loss = Likelihood(CauchyLoss(snr, width))
            case str(), snr, width:
                loss = Gaussian(snr, sigma=width)
        return replace(
            self, storage=storage, expected=expected, loss=loss, null=LowRank(*null), **numbers
        )

    @property
    def kernel(self) -> tuple[str, Any, Any]:
        """The loss as the engine takes it: one of its own, or a function to call."""
        loss, function = self.loss, getattr(self.loss, "function", None)
        if type(loss) is Gaussian:
            return "squares", loss.snr / loss.sigma / loss.sigma, loss.fisher_information
        if type(loss) is Huber:
            return "huber", loss.snr, loss.delta
        if isinstance(function, CauchyLoss):
            return "cauchy", function.snr, function.width
        shared = not isinstance(loss, Likelihood) or self.storage.n >= _ROWS_TO_SHARE_A_FUNCTION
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
