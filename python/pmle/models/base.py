"""What every model and loss offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, NoReturn, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from pmle._arguments import FloatArray
from pmle.models.differences import first_derivative, second_derivative
from pmle.models.integration import integrated_fisher_information
from pmle.models.outcomes import Outcomes

Sampler: TypeAlias = Callable[[FloatArray, "np.random.Generator"], FloatArray]

MOST_LEVELS = 33  #: of w, for which a sampler prepares


class Moments(NamedTuple):
    """The mean and variance of an outcome at w = 0, and the slope of that mean in w."""

    mean: float
    variance: float
    slope: float
    rounding: float = 0.0  #: how far `mean` may be off


class Model(ABC):
    """A log-likelihood g(y, w), which serves as the true model g0 and as the loss g.

    Every method broadcasts y against w.
    """

    @abstractmethod
    def __call__(self, y: ArrayLike, w: ArrayLike) -> FloatArray:
        """g(y, w)."""

    def derivative(self, y: ArrayLike, w: ArrayLike) -> FloatArray:
        """The derivative of g(y, w) in w."""
        return first_derivative(self, y, w)

    def score(self, y: ArrayLike) -> FloatArray:
        """g' at w = 0."""
        return self.derivative(y, 0.0)

    def curvature(self, y: ArrayLike) -> FloatArray:
        """-g'' at w = 0, outcome by outcome. What a kink adds to b3 is not in it."""
        return -second_derivative(self, y, 0.0)

    @abstractmethod
    def sample(self, w: ArrayLike, generator: np.random.Generator) -> FloatArray:
        """One outcome for each entry of `w`."""

    def sampler(self, levels: FloatArray) -> Sampler:
        """`sample`, prepared for many calls whose w are among `levels` or between them."""
        return self.sample

    @property
    def fisher_information(self) -> float:
        """E g0'^2 at w = 0. It is infinite where the density has a jump that moves with w."""
        return self._integrated_fisher_information

    @cached_property
    def _integrated_fisher_information(self) -> float:
        return integrated_fisher_information(self)

    @property
    @abstractmethod
    def outcomes(self) -> Outcomes:
        """The law of y near w = 0, for taking expectations."""

    @property
    def analytic(self) -> bool:
        """Whether `derivative` and `curvature` are formulas, and g' has no jump."""
        return False

    @property
    def score_terms(self) -> float:
        """The size of any terms that cancel in an `analytic` score, which its rounding follows."""
        return 0.0

    @property
    def moments(self) -> Moments | None:
        """The moments of y, where a formula gives them."""
        return None

    @property
    def linear_score(self) -> tuple[float, float] | None:
        """(gain, centre) if the score is gain (y - centre) and the curvature is linear in y."""
        return None

    @property
    def location_snr(self) -> float | None:
        """snr if g depends on y - snr w alone."""
        return None


class LossOnly(Model):
    """A g that is not the logarithm of a law."""

    def sample(self, w: ArrayLike, generator: np.random.Generator) -> NoReturn:
        self._refuse()

    @property
    def outcomes(self) -> NoReturn:
        self._refuse()

    def _refuse(self) -> NoReturn:
        raise ValueError(
            f"{self!r} is a loss only: it is not normalised, so it cannot be the model. "
            "Use a law such as Gaussian(snr), or Additive(scipy.stats.t(3), snr) for heavy tails"
        )
