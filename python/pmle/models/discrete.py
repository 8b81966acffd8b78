"""The catalogue's models with discrete outcomes. As losses, their formulas take any real y."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pmle._arguments import (
    FloatArray,
    check_fields,
    finite_number,
    floats,
    open_probability,
    positive_number,
)
from pmle.models.base import Model, Moments
from pmle.models.outcomes import Outcomes, Scored
from pmle.models.sums import Atoms, lattice


@dataclass(frozen=True)
class Bernoulli(Model):
    """The block model: y is 1 with probability p + snr w, and otherwise 0.

    Attributes:
        snr: The signal-to-noise ratio, which multiplies w = x_i x_j / sqrt N.
        p: The probability of an edge without the signal.
    """

    snr: float
    p: float = 0.5

    analytic = True

    def __post_init__(self) -> None:
        check_fields(self, snr=finite_number, p=open_probability)

    def __call__(self, y: ArrayLike, w: ArrayLike) -> FloatArray:
        y, chance = floats(y), self.p + self.snr * floats(w)
        if not 0 < chance.min(initial=0.5) <= chance.max(initial=0.5) < 1:
            return _times_log(y, chance) + _times_log(1 - y, 1 - chance)
        absent = np.log(1 - chance)
        return absent + y * (np.log(chance) - absent)

    def derivative(self, y: ArrayLike, w: ArrayLike) -> FloatArray:
        y, chance = floats(y), self.p + self.snr * floats(w)
        return self.snr * (y - chance) / (chance * (1 - chance))

    def curvature(self, y: ArrayLike) -> FloatArray:
        y = floats(y)
        return self.snr**2 * (y / self.p**2 + (1 - y) / (1 - self.p) ** 2)

    def sample(self, w: ArrayLike, generator: np.random.Generator) -> FloatArray:
        chance = _checked(self, "the probability p + snr w", self.p + self.snr * floats(w), 1.0)
        return floats(generator.random(chance.shape) < chance)

    @property
    def fisher_information(self) -> float:
        return self.snr**2 / (self.p * (1 - self.p))

    @property
    def outcomes(self) -> Outcomes:
        return Scored(Atoms(floats([0, 1]), floats([1 - self.p, self.p])), self.score)

    @property
    def moments(self) -> Moments:
        return Moments(self.p, self.p * (1 - self.p), self.snr)

    @property
    def linear_score(self) -> tuple[float, float]:
        return self.snr / (self.p * (1 - self.p)), self.p


@dataclass(frozen=True)
class SparseRademacher(Model):
    """y is +1 and -1 with probability p/2 + snr w each, and otherwise 0.

    Attributes:
        snr: The signal-to-noise ratio, which multiplies w = x_i x_j / sqrt N.
        p: The probability that y is not 0, without the signal.
    """

    snr: float
    p: float

    analytic = True

    def __post_init__(self) -> None:
        check_fields(self, snr=finite_number, p=open_probability)

    @property
    def presence(self) -> Bernoulli:
        """The model of y^2, which holds all that y says of w."""
        return Bernoulli(2 * self.snr, self.p)

    def __call__(self, y: ArrayLike, w: ArrayLike) -> FloatArray:
        present = floats(y) ** 2
        return self.presence(present, w) - math.log(2) * present

    def derivative(self, y: ArrayLike, w: ArrayLike) -> FloatArray:
        return self.presence.derivative(floats(y) ** 2, w)

    def curvature(self, y: ArrayLike) -> FloatArray:
        return self.presence.curvature(floats(y) ** 2)

    def sample(self, w: ArrayLike, generator: np.random.Generator) -> FloatArray:
        chance = self.p + 2 * self.snr * floats(w)
        chance = _checked(self, "the probability p + 2 snr w", chance, 1.0)
        uniform = generator.random(chance.shape)
        return floats(2.0 * (uniform < chance / 2) - (uniform < chance))

    @property
    def fisher_information(self) -> float:
        return self.presence.fisher_information

    @property
    def outcomes(self) -> Outcomes:
        masses = floats([self.p / 2, 1 - self.p, self.p / 2])
        return Scored(Atoms(floats([-1, 0, 1]), masses), self.score)

    @property
    def moments(self) -> Moments:
        return Moments(0.0, self.p, 0.0)


@dataclass(frozen=True)
class Signs(Model):
    """The sign of a spiked matrix: y = sign(snr w + z), with z standard normal.

    Attributes:
        snr: The signal-to-noise ratio, which multiplies w = x_i x_j / sqrt N.
    """

    snr: float

    analytic = True

    def __post_init__(self) -> None:
        check_fields(self, snr=finite_number)

    def __call__(self, y: ArrayLike, w: ArrayLike) -> FloatArray:
        from scipy.special import log_ndtr

        y, shift = floats(y), self.snr * floats(w)
        return (1 + y) / 2 * log_ndtr(shift) + (1 - y) / 2 * log_ndtr(-shift)

    def derivative(self, y: ArrayLike, w: ArrayLike) -> FloatArray:
        from scipy.special import erfcx

        y, shift = floats(y), self.snr * floats(w) / math.sqrt(2)
        return self.linear_score[0] * ((1 + y) / erfcx(-shift) - (1 - y) / erfcx(shift)) / 2

    def score(self, y: ArrayLike) -> FloatArray:
        return self.linear_score[0] * floats(y)

    def curvature(self, y: ArrayLike) -> FloatArray:
        return np.full(np.shape(y), self.fisher_information)

    def sample(self, w: ArrayLike, generator: np.random.Generator) -> FloatArray:
        w = floats(w)
        return floats(2.0 * (generator.standard_normal(w.shape) >= -self.snr * w) - 1)

    @property
    def fisher_information(self) -> float:
        return 2 * self.snr**2 / math.pi

    @property
    def outcomes(self) -> Outcomes:
        return Scored(Atoms(floats([-1, 1]), floats([0.5, 0.5])), self.score)

    @property
    def moments(self) -> Moments:
        return Moments(0.0, 1.0, self.linear_score[0])

    @property
    def linear_score(self) -> tuple[float, float]:
        return self.snr * math.sqrt(2 / math.pi), 0.0


@dataclass(frozen=True)
class Poisson(Model):
    """Counts: y is Poisson with mean rate + snr w.

    Attributes:
        snr: The signal-to-noise ratio, which multiplies w = x_i x_j / sqrt N.
        rate: The mean count without the signal.
    """

    snr: float
    rate: float

    analytic = True

    def __post_init__(self) -> None:
        check_fields(self, snr=finite_number, rate=positive_number)

    def __call__(self, y: ArrayLike, w: ArrayLike) -> FloatArray:
        from scipy.special import gammaln

        y, mean = floats(y), self.rate + self.snr * floats(w)
        return _times_log(y, mean) - mean - gammaln(np.maximum(y, 0) + 1)

    def derivative(self, y: ArrayLike, w: ArrayLike) -> FloatArray:
        mean = self.rate + self.snr * floats(w)
        return self.snr * (floats(y) - mean) / mean

    def curvature(self, y: ArrayLike) -> FloatArray:
        return (self.snr / self.rate) ** 2 * floats(y)

    def sample(self, w: ArrayLike, generator: np.random.Generator) -> FloatArray:
        mean = _checked(self, "the mean rate + snr w", self.rate + self.snr * floats(w), math.inf)
        return floats(generator.poisson(mean))

    @property
    def fisher_information(self) -> float:
        return self.snr**2 / self.rate

    @property
    def outcomes(self) -> Outcomes:
        centre = float(math.floor(self.rate))
        return Scored(lattice(lambda y: np.exp(self(y, 0.0)), centre, 0.0, math.inf), self.score)

    @property
    def moments(self) -> Moments:
        return Moments(self.rate, self.rate, self.snr)

    @property
    def linear_score(self) -> tuple[float, float]:
        return self.snr / self.rate, self.rate


def _times_log(factor: FloatArray, chance: FloatArray) -> FloatArray:
    """factor log(chance), with 0 log 0 = 0. A negative chance is not a law, and gives NaN."""
    with np.errstate(divide="ignore", invalid="ignore"):
        product = factor * np.log(chance)
    return np.where((factor == 0) & (chance == 0), 0.0, product) if (chance == 0).any() else product


def _checked(model: Model, name: str, values: FloatArray, most: float) -> FloatArray:
    for extreme in (values.min(initial=0.0), values.max(initial=0.0)):
        if not 0 <= extreme <= most:
            raise ValueError(
                f"{model!r} is undefined at the needed w: {name} reaches {extreme:.4g}. "
                "Since w = x_i x_j / sqrt(N), use a larger N or a smaller snr"
            )
    return values
