"""One face for SciPy's laws: frozen ones, such as `stats.t(3)`, and `stats.Normal()`'s kind."""

import hashlib
import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from pmle._arguments import FloatArray
from pmle.models.base import Moments, floats
from pmle.models.differences import EPSILON
from pmle.models.quadrature import LEVELS, Density
from pmle.models.sums import Atoms, Measure, lattice

_DEFAULTS = {"loc": 0.0, "scale": 1.0}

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


def is_law(candidate: object) -> bool:
    return hasattr(candidate, "support") and any(hasattr(candidate, f) for f in ("ppf", "icdf"))


class Noise:
    def __init__(self, law: Any) -> None:
        if not is_law(law):
            raise TypeError(f"noise must be a frozen SciPy law such as stats.t(3), not {law!r}")
        if hasattr(law, "freeze"):
            if law.numargs:
                raise TypeError(f"noise must be frozen: call stats.{law.name}({law.shapes})")
            law = law.freeze()
        if getattr(getattr(law, "dist", None), "name", None) == "vonmises":
            from scipy import stats

            law = stats.vonmises_line(*law.args, **law.kwds)  # the same law, on one turn only
        self.law = law
        self._frozen = hasattr(law, "ppf")
        ends = floats(law.support())
        if ends.shape != (2,) or np.isnan(ends).any():
            raise ValueError(
                "the noise must be one law with valid parameters, not an array of laws"
            )
        self._low, self._high = ends.tolist()

    @cached_property
    def discrete(self) -> bool:
        if self._frozen:
            return not hasattr(self.law.dist, "pdf")
        return bool(self.law.pmf(self.law.median()) > 0)

    @cached_property
    def _quantiles(self) -> FloatArray:
        levels = floats([0.5]) if self.discrete else LEVELS
        return floats((self.law.ppf if self._frozen else self.law.icdf)(levels))

    @cached_property
    def _built_in(self) -> bool:
        from scipy import stats

        return self._frozen and type(getattr(stats, self.law.dist.name, None)) is type(
            self.law.dist
        )

    @cached_property
    def _parameters(self) -> dict[str, Any]:
        names = [*(self.law.dist.shapes or "").replace(",", " ").split(), *_DEFAULTS]
        given = _DEFAULTS | dict(zip(names, self.law.args, strict=False)) | self.law.kwds
        return {name: floats(given[name]).tolist() for name in names}

    @cached_property
    def influence(self) -> Callable[[FloatArray, int], FloatArray] | None:
        """(z, k) gives the k-th derivative of -(log density)', where a formula is known."""
        if not self._built_in or self.law.dist.name not in _INFLUENCES:
            return None
        *shapes, loc, scale = self._parameters.values()
        formulas = _INFLUENCES[self.law.dist.name]
        return lambda z, k: formulas[k]((z - loc) / scale, *shapes) / scale ** (k + 1)

    @property
    def smooth(self) -> bool:
        """Whether `influence` is known and has no jump."""
        return self.influence is not None and self.law.dist.name != "laplace"

    @cached_property
    def name(self) -> str:
        """The same text for the same law, in any process."""
        if self._built_in:
            given = self._parameters.items()
            listed = [f"{name}={value!r}" for name, value in given if value != _DEFAULTS.get(name)]
            return f"{self.law.dist.name}({', '.join(listed)})"
        table = self.measure.typical
        digest = hashlib.sha256(np.r_[table, self.log_density(table)].tobytes()).hexdigest()
        return f"<{type(getattr(self.law, 'dist', self.law)).__name__} {digest[:12]}>"

    def log_density(self, z: FloatArray) -> FloatArray:
        with np.errstate(all="ignore"):
            return floats((self.law.logpmf if self.discrete else self.law.logpdf)(z))

    def sample(self, shape: tuple[int, ...], generator: np.random.Generator) -> FloatArray:
        if self._frozen:
            return floats(self.law.rvs(size=shape, random_state=generator))
        return floats(self.law.sample(shape, rng=generator))

    def moments(self, snr: float) -> Moments | None:
        """SciPy's formulas for the moments. Where it would integrate, our rule is the better."""
        if not self._built_in or "_stats" not in vars(type(self.law.dist)):
            return None
        mean, variance = map(float, self.law.stats("mv"))
        if not (math.isfinite(mean) and 0 <= variance < math.inf):
            return None
        # The mean is loc + scale * (a standard mean), which may cancel only up to rounding.
        ends = [abs(end) for end in (self._low, self._high) if math.isfinite(end)]
        size = max(abs(mean), math.sqrt(variance), min(ends, default=0.0))
        return Moments(mean, variance, snr, 16 * EPSILON * size)

    @cached_property
    def measure(self) -> Measure:
        if not self.discrete:
            return Density(self.log_density, self._quantiles, self._low, self._high)
        family = getattr(self.law, "dist", None)
        if family is not None and hasattr(family, "xk"):  # a table, whose values may be any reals
            return Atoms(floats(family.xk + (self._low - family.xk[0])), floats(family.pk))
        law, centre = self.law, float(self._quantiles[0])
        if self._frozen:  # a fractional loc, added and taken off again, can miss the integers
            shapes = law.args[: law.dist.numargs]
            keywords = {name: value for name, value in law.kwds.items() if name != "loc"}
            law = law.dist(*shapes, **keywords)
        offset = float(law.median()) - centre
        return lattice(
            lambda z: floats(law.pmf(np.round(z + offset))), centre, self._low, self._high
        )
