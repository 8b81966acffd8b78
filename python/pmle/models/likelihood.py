"""A user's own g(y, w), as a model or as a loss."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from pmle._arguments import FloatArray, check_fields, finite_vector, floats
from pmle._laws import is_law
from pmle.models.base import MOST_LEVELS, Model, Sampler
from pmle.models.densities import find_density, shift_slope
from pmle.models.inversion import atom_sampler, density_sampler
from pmle.models.outcomes import (
    NORMALISATION_TOLERANCE,
    Flat,
    Outcomes,
    Shifted,
    Varying,
    check_normalised,
)
from pmle.models.steps import is_even, model_step
from pmle.models.sums import Atoms, Measure, total_mass
from pmle.models.user_function import UserModel

ModelLike: TypeAlias = Model | Callable[[Any, Any], Any]


@dataclass(frozen=True, eq=False, repr=False)
class Likelihood(UserModel):
    """Any NumPy function g(y, w), with no derivatives.

    As a model it must be a normalised log-density or log-probability on `support`: a list of
    values, a (low, high) tuple, or None for the real line. A loss needs no support.

    Attributes:
        function: g(y, w), in nats.
        support: The values that y can take.
    """

    function: Callable[[Any, Any], Any]
    support: Any = None

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise TypeError(f"Likelihood needs a function g(y, w), not {self.function!r}")
        check_fields(self, support=_checked_support)

    def __call__(self, y: ArrayLike, w: ArrayLike) -> FloatArray:
        return self._evaluate(y, w)

    def sample(self, w: ArrayLike, generator: np.random.Generator) -> FloatArray:
        w = floats(w)
        levels = np.unique(w)
        if levels.size > MOST_LEVELS:
            levels = np.linspace(levels[0], levels[-1], MOST_LEVELS)
        return self.sampler(levels)(w, generator) if w.size else w

    def sampler(self, levels: FloatArray) -> Sampler:
        laws = []
        for level in levels.tolist():
            law = self._law(level)
            check_normalised(total_mass(law), level)
            laws.append(law.quantile_function())
        if self._discrete:
            return atom_sampler(self, self.support, levels, laws)
        return density_sampler(levels, laws)

    @cached_property
    def outcomes(self) -> Outcomes:
        null = self._law(0.0)
        check_normalised(total_mass(null), 0.0)
        step = model_step(self, null.typical, self._discrete)
        if is_even(self, null.typical, step):
            return Flat(null)
        moved = {w: self._law(w, near=null) for w in (step, -step, step / 8)}
        for w, law in moved.items():
            check_normalised(total_mass(law), w)
        # As a shift, a hard edge stays fixed in the quadrature, so its rounding does not matter.
        if slope := shift_slope(null, moved):
            return Shifted(null, slope)
        return Varying(null, partial(self._law, near=null), step)

    @property
    def _discrete(self) -> bool:
        return isinstance(self.support, list)

    def _law(self, w: float, near: Measure | None = None) -> Measure:
        """The law at w. One that is `near` it spares the search for its bulk."""
        if self._discrete:
            points = floats(self.support)
            return Atoms(points, self._masses(points, floats(w)))
        low, high = self.support or (-math.inf, math.inf)
        law = find_density(lambda y: self(y, w), low, high, near)
        if law is None:
            raise ValueError(
                f"the model is undefined at the needed w: g(y, {w:.4g}) is not finite at any y "
                "that was tried. If its support is narrow, give it as support=(low, high)"
            )
        return law

    def _masses(self, points: FloatArray, w: FloatArray) -> FloatArray:
        """NaN marks a value off the support, unless the rest then fails to be a law."""
        with np.errstate(over="ignore"):
            masses = np.exp(self(points, w))
        undefined = np.isnan(masses)
        masses[undefined] = 0.0
        if undefined.any() and abs(masses.sum() - 1) > NORMALISATION_TOLERANCE:
            raise ValueError(
                f"the model is undefined at the needed w: g({points[undefined][0]:g}, {w:.4g}) is "
                "not a number. Since w = x_i x_j / sqrt(N), a larger N or a smaller snr may help"
            )
        return masses


def _checked_support(name: str, support: Any) -> Any:
    if support is None:
        return None
    if not isinstance(support, tuple):
        return np.unique(finite_vector(name, support, ordered=False)).tolist()
    if len(support) != 2 or not all(isinstance(end, numbers.Real) for end in support):
        raise ValueError(
            f"a tuple for support means an interval (low, high), not {support!r}; "
            "write discrete outcomes as a list"
        )
    if not support[0] < support[1]:
        raise ValueError(f"support needs low < high, not {support!r}")
    return float(support[0]), float(support[1])


def as_model(name: str, candidate: object) -> Model:
    """Check a model or a loss. A plain function g(y, w) becomes a `Likelihood`."""
    if isinstance(candidate, Model):
        return candidate
    if is_law(candidate):
        raise TypeError(f"{name} is a SciPy law: make it a model with pmle.Additive(law, snr)")
    if not callable(candidate) or isinstance(candidate, type):
        raise TypeError(
            f"{name} must be an object such as pmle.Gaussian(1.5), or a function g(y, w), "
            f"not {candidate!r}"
        )
    return Likelihood(candidate)
