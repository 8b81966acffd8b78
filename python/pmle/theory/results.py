"""The parts of the Parisi solver's answers."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from pmle._arguments import FloatArray, finite_number, finite_vector
from pmle._display import Displayed

Regime: TypeAlias = Literal["well-scored", "positive score", "negative score", "corrected"]


class Multipliers(NamedTuple):
    """Lagrange multipliers, in units of the value per site for each unit of their constraint.

    Attributes:
        mu: Of the norm S.
        lam: Of the overlap M.
        rho: Of the mean v.
    """

    mu: float
    lam: float
    rho: float


class Moments(NamedTuple):
    """The means of x^2, x0 x and x. They are S, M and v unless the rows have factors."""

    norm: float = math.nan
    overlap: float = math.nan
    mean: float = math.nan


@dataclass(frozen=True, eq=False)
class OrderParameter(Displayed):
    """gamma = m(t) dt + atom delta_S, where m is a step function.

    At inverse temperature L, m is L times the overlap's distribution function. An m that falls
    somewhere bounds only what algorithms reach, and not the maximum.

    Attributes:
        breaks: Overlaps t, from 0 to S.
        heights: m is `heights[k]` from `breaks[k]` to `breaks[k+1]`.
        atom: The mass at S. It acts only as mu + b1 atom / 2; a solver's is E phi_yy(S, .).
    """

    breaks: FloatArray
    heights: FloatArray
    atom: float = 0.0

    def __post_init__(self) -> None:
        breaks = finite_vector("breaks", self.breaks)
        heights = finite_vector("heights", self.heights)
        if breaks.size != heights.size + 1:
            raise ValueError(f"{heights.size} heights need {heights.size + 1} breaks")
        if breaks[0] != 0 or (breaks[1:] < breaks[:-1]).any():
            raise ValueError(f"breaks must increase from 0 to S, not {breaks.tolist()}")
        if heights.min() < 0:
            raise ValueError(f"m must be non-negative, not {heights.tolist()}")
        if finite_number("atom", self.atom) < 0:
            raise ValueError(f"gamma is a measure, so its atom cannot be {self.atom}")
        for name, array in (("breaks", breaks), ("heights", heights)):
            array.flags.writeable = False
            object.__setattr__(self, name, array)

    @property
    def monotone(self) -> bool:
        """Whether m never falls."""
        return bool((np.diff(self.heights) >= 0).all())

    def __call__(self, t: ArrayLike) -> FloatArray:
        """m(t)."""
        return self.heights[np.searchsorted(self.breaks[1:-1], t, side="right")]


@dataclass(frozen=True, eq=False)
class Maximizer(Displayed):
    """One local maximum of psi, or its value at a point.

    Attributes:
        value: psi, per site.
        norm: S, the mean of x_i^2.
        overlap: M, the mean of x_i x0_i, with its sign.
        mean: v, the mean of x_i.
        cosine: Between x and x0, up to sign; not a number when x = 0.
        multipliers: Those of S, M and v.
        order_parameter: The Parisi measure at this point.
        symmetry_broken: Whether that measure breaks replica symmetry.
        error: Bounds the error of `value`.
        cosine_error: Bounds the error of `cosine`.
        scale: The largest term of `value`, to which `tol` is relative.
        entropy: In nats per site; 0 at zero temperature.
        entropy_error: Bounds its error.
        ceiling: The functional at `order_parameter`, an upper bound on `value`.
        curvature_norm: R, on which b3 acts.
        unweighted: The plain means of x^2, x0 x and x. They are S, M and v unless the rows have
            factors.
        square_multipliers: The multipliers of R and of a fixed mean of x^2.
    """

    value: float
    norm: float
    overlap: float
    mean: float
    cosine: float
    multipliers: Multipliers
    order_parameter: OrderParameter
    symmetry_broken: bool
    error: float = 0.0
    cosine_error: float = 0.0
    scale: float = 0.0
    entropy: float = 0.0
    entropy_error: float = 0.0
    ceiling: float = math.inf
    curvature_norm: float = math.nan
    unweighted: Moments = Moments()  # noqa: RUF009
    square_multipliers: tuple[float, float] = (0.0, 0.0)


@dataclass(frozen=True, eq=False)
class FieldDensity(Displayed):
    """The density of the local field.

    Attributes:
        fields: Points at which it is given.
        density: Probability for each unit of the field.
        error: An estimate of its error at each point.
    """

    fields: FloatArray
    density: FloatArray
    error: FloatArray


@dataclass(frozen=True, eq=False)
class JointLaw(Displayed):
    """The joint law of a true entry and its estimate.

    Attributes:
        truth: The true values.
        estimate: The estimated values.
        probabilities: At [i, j], the share of entries with `truth[i]` and `estimate[j]`.
    """

    truth: FloatArray
    estimate: FloatArray
    probabilities: FloatArray


def mixed_law(laws: list[JointLaw], shares: list[float]) -> JointLaw:
    """The law of a row from any of several classes."""
    truth = np.unique(np.concatenate([law.truth for law in laws]))
    estimate = np.unique(np.concatenate([law.estimate for law in laws]))
    probabilities = np.zeros((truth.size, estimate.size))
    for law, share in zip(laws, shares, strict=True):
        places = np.ix_(np.searchsorted(truth, law.truth), np.searchsorted(estimate, law.estimate))
        np.add.at(probabilities, places, share / sum(shares) * law.probabilities)
    return JointLaw(truth, estimate, probabilities)
