"""A SciPy law as additive noise: its name, moments and measure, and its score where known."""

import hashlib
import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from pmle._arguments import FloatArray, floats
from pmle._laws import STANDARD, Law
from pmle.models.base import Moments
from pmle.models.differences import EPSILON
from pmle.models.quadrature import LEVELS, Density
from pmle.models.sums import Atoms, Measure, lattice

# -(log density)' and its derivative for the laws most used as losses, at loc 0 and scale 1.
_INFLUENCES: dict[str, tuple[Callable[..., FloatArray], Callable[..., FloatArray]]] = {
    "norm": (np.positive, np.ones_like),
    "laplace": (np.sign, np.zeros_like),
    "logistic": (lambda u: np.tanh(u / 2), lambda u: (1 - np.tanh(u / 2) ** 2) / 2),
    "cauchy": (lambda u: 2 * u / (1 + u * u), lambda u: 2 * (1 - u * u) / (1 + u * u) ** 2),
    "t": (
        lambda u, df: (1 + 1 / df) * u / (1 + u * u / df),
        lambda u, df: (1 + 1 / df) * (1 - u * u / df) / (1 + u * u / df) ** 2,
    ),
}


class Noise(Law):
    def __init__(self, law: Any) -> None:
        super().__init__("noise", law)

    @cached_property
    def influence(self) -> Callable[[FloatArray, int], FloatArray] | None:
        """(z, k) gives the k-th derivative of -(log density)', where a formula is known."""
        if not self.built_in or self.scipy.dist.name not in _INFLUENCES:
            return None
        *shapes, loc, scale = self.parameters.values()
        formulas = _INFLUENCES[self.scipy.dist.name]
        return lambda z, k: formulas[k]((z - loc) / scale, *shapes) / scale ** (k + 1)

    @property
    def smooth(self) -> bool:
        """Whether `influence` is known and has no jump."""
        return self.influence is not None and self.scipy.dist.name != "laplace"

    @cached_property
    def name(self) -> str:
        """The same text for the same law, in any process."""
        if self.built_in:
            given = self.parameters.items()
            listed = [f"{name}={value!r}" for name, value in given if value != STANDARD.get(name)]
            return f"{self.scipy.dist.name}({', '.join(listed)})"
        table = self.measure.typical
        digest = hashlib.sha256(np.r_[table, self.log_density(table)].tobytes()).hexdigest()
        return f"<{type(getattr(self.scipy, 'dist', self.scipy)).__name__} {digest[:12]}>"

    def moments(self, snr: float) -> Moments | None:
        """SciPy's formulas for the moments. Where it would integrate, our rule is the better."""
        if not self.built_in or "_stats" not in vars(type(self.scipy.dist)):
            return None
        mean, variance = map(float, self.scipy.stats("mv"))
        if not (math.isfinite(mean) and 0 <= variance < math.inf):
            return None
        # The mean is loc + scale * (a standard mean), which may cancel only up to rounding.
        ends = [abs(end) for end in (self.low, self.high) if math.isfinite(end)]
        size = max(abs(mean), math.sqrt(variance), min(ends, default=0.0))
        return Moments(mean, variance, snr, 16 * EPSILON * size)

    @property
    def stepped(self) -> bool:
        """Whether it is discrete or a histogram, so that a shift moves a jump."""
        return self.discrete or self._jumps is not None

    @cached_property
    def _jumps(self) -> FloatArray | None:
        """Points on either side of a histogram's inner edges, which are too many to search for."""
        edges = getattr(getattr(self.scipy, "dist", None), "_hbins", None)
        if edges is None:
            return None
        edges = self.parameters["loc"] + self.parameters["scale"] * floats(edges)[1:-1]
        gap = 8 * np.spacing(np.abs(edges) + abs(self.parameters["loc"]))
        return np.r_[edges - gap, edges + gap]

    @cached_property
    def measure(self) -> Measure:
        if not self.discrete:
            typical = self.quantiles(LEVELS)
            return Density(self.log_density, typical, self.low, self.high, self._jumps)
        if table := self.table:
            return Atoms(*table)
        return lattice(self.masses, float(self.quantiles(0.5)), self.low, self.high)
