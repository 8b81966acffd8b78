"""The catalogue's functions of the residual y - snr w."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pmle._arguments import FloatArray, check_fields, finite_number, floats, positive_number
from pmle._laws import Portable
from pmle.models.base import LossOnly, Model, Moments
from pmle.models.noise import Noise
from pmle.models.outcomes import Outcomes, Scored, Shifted
from pmle.models.quadrature import normal


@dataclass(frozen=True)
class Gaussian(Model):
    """g = -(y - mean - snr w)^2 / (2 sigma^2): a spiked Wigner matrix, or least squares.

    Attributes:
        snr: The signal-to-noise ratio, which multiplies w = x_i x_j / sqrt N.
        mean: Of the noise, in the units of y.
        sigma: Its standard deviation.
    """

    snr: float
    mean: float = 0.0
    sigma: float = 1.0

    analytic = True

    def __post_init__(self) -> None:
        check_fields(self, snr=finite_number, mean=finite_number, sigma=positive_number)

    def _residual(self, y: ArrayLike, w: ArrayLike) -> FloatArray:
        return (floats(y) - self.mean - self.snr * floats(w)) / self.sigma

    def __call__(self, y: ArrayLike, w: ArrayLike) -> FloatArray:
        return -0.5 * self._residual(y, w) ** 2

    def derivative(self, y: ArrayLike, w: ArrayLike) -> FloatArray:
        return self.snr / self.sigma * self._residual(y, w)

    def curvature(self, y: ArrayLike) -> FloatArray:
        return np.full(np.shape(y), self.fisher_information)

    def sample(self, w: ArrayLike, generator: np.random.Generator) -> FloatArray:
        y = generator.standard_normal(np.shape(w))
        y *= self.sigma
        y += self.snr * floats(w)
        y += self.mean
        return y

    @property
    def fisher_information(self) -> float:
        return (self.snr / self.sigma) ** 2

    @property
    def outcomes(self) -> Outcomes:
        return Scored(normal(self.mean, self.sigma), self.score)

    @property
    def moments(self) -> Moments:
        return Moments(self.mean, self.sigma**2, self.snr)

    @property
    def linear_score(self) -> tuple[float, float]:
        return self.snr / self.sigma**2, self.mean

    @property
    def location_snr(self) -> float:
        return self.snr


@dataclass(frozen=True)
class Huber(LossOnly):
    """The loss -huber(y - snr w): r^2 / 2 up to |r| = delta, and linear beyond.

    Attributes:
        snr: The signal-to-noise ratio, which multiplies w = x_i x_j / sqrt N.
        delta: Where the loss turns linear, in the units of y.
    """

    snr: float
    delta: float

    analytic = True

    def __post_init__(self) -> None:
        check_fields(self, snr=finite_number, delta=positive_number)

    def __call__(self, y: ArrayLike, w: ArrayLike) -> FloatArray:
        residual = floats(y) - self.snr * floats(w)
        clipped = np.clip(residual, -self.delta, self.delta)
        return clipped * (clipped / 2 - residual)

    def derivative(self, y: ArrayLike, w: ArrayLike) -> FloatArray:
        return self.snr * np.clip(floats(y) - self.snr * floats(w), -self.delta, self.delta)

    def curvature(self, y: ArrayLike) -> FloatArray:
        # An outcome right at the corner is pushed inside by half of the pairs.
        return self.snr**2 * (np.sign(self.delta - np.abs(floats(y))) + 1) / 2

    @property
    def location_snr(self) -> float:
        return self.snr


@dataclass(frozen=True, eq=False, repr=False)
class Additive(Model):
    """y = snr w + noise, for any SciPy law, continuous or discrete.

    Attributes:
        noise: A frozen SciPy law, in the units of y.
        snr: The signal-to-noise ratio, which multiplies w = x_i x_j / sqrt N.
    """

    noise: Any
    snr: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "noise", self._law.scipy)
        check_fields(self, snr=finite_number)

    @cached_property
    def _law(self) -> Noise:
        return Noise(self.noise)

    def __call__(self, y: ArrayLike, w: ArrayLike) -> FloatArray:
        return self._law.log_density(floats(y) - self.snr * floats(w))

    def derivative(self, y: ArrayLike, w: ArrayLike) -> FloatArray:
        if self._law.influence is None:
            return super().derivative(y, w)
        return self.snr * self._law.influence(floats(y) - self.snr * floats(w), 0)

    def curvature(self, y: ArrayLike) -> FloatArray:
        if self._law.influence is None:
            return super().curvature(y)
        return self.snr**2 * self._law.influence(floats(y), 1)

    @property
    def analytic(self) -> bool:
        return self._law.smooth

    def sample(self, w: ArrayLike, generator: np.random.Generator) -> FloatArray:
        return self._law.sample(np.shape(w), generator) + self.snr * floats(w)

    @property
    def fisher_information(self) -> float:
        if self.snr == 0:
            return 0.0
        return math.inf if self._law.stepped else super().fisher_information

    @property
    def outcomes(self) -> Outcomes:
        return Shifted(self._law.measure, self.snr)

    @property
    def moments(self) -> Moments | None:
        return self._law.moments(self.snr)

    @property
    def location_snr(self) -> float:
        return self.snr

    def __repr__(self) -> str:
        return f"Additive({self._law.name}, snr={self.snr!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Additive) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(repr(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (Portable(self.noise), self.snr)
