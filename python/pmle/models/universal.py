"""The loss of the universal task, and its model when b1 = 0."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pmle._arguments import FloatArray, check_fields, finite_number, floats
from pmle.models.base import LossOnly, Model, Moments
from pmle.models.outcomes import Outcomes, Shifted
from pmle.models.sums import Atoms


@dataclass(frozen=True)
class Quadratic(LossOnly):
    """The loss -(y - w)^2 / 2 - (b3 - 1) w^2 / 2: least squares with a b3 of either sign.

    Attributes:
        b3: The penalty on the norm.
    """

    b3: float

    analytic = True

    def __post_init__(self) -> None:
        check_fields(self, b3=finite_number)

    def __call__(self, y: ArrayLike, w: ArrayLike) -> FloatArray:
        y, w = floats(y), floats(w)
        return (y - self.b3 / 2 * w) * w - y * y / 2

    def derivative(self, y: ArrayLike, w: ArrayLike) -> FloatArray:
        return floats(y) - self.b3 * floats(w)

    def curvature(self, y: ArrayLike) -> FloatArray:
        return np.full(np.shape(y), self.b3)

    @property
    def linear_score(self) -> tuple[float, float]:
        return 1.0, 0.0


@dataclass(frozen=True)
class Noiseless(Model):
    """y = mean + snr w exactly: the Gaussian model when b1 = 0."""

    snr: float
    mean: float = 0.0

    def __post_init__(self) -> None:
        check_fields(self, snr=finite_number, mean=finite_number)

    def __call__(self, y: ArrayLike, w: ArrayLike) -> FloatArray:
        return np.where(floats(y) == self.mean + self.snr * floats(w), 0.0, -np.inf)

    def sample(self, w: ArrayLike, generator: np.random.Generator) -> FloatArray:
        return self.mean + self.snr * floats(w)

    @property
    def fisher_information(self) -> float:
        return math.inf if self.snr else 0.0

    @property
    def outcomes(self) -> Outcomes:
        return Shifted(Atoms(floats([self.mean]), np.ones(1)), self.snr)

    @property
    def moments(self) -> Moments:
        return Moments(self.mean, 0.0, self.snr)
