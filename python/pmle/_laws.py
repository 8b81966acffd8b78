"""One face for SciPy's laws: frozen ones, such as `stats.t(3)`, and `stats.Normal()`'s kind."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pmle._arguments import FloatArray, floats


def is_law(candidate: object) -> bool:
    return hasattr(candidate, "support") and any(hasattr(candidate, f) for f in ("ppf", "icdf"))


class Law:
    """A checked law of one real variable. `name` is the argument's, for the errors."""

    def __init__(self, name: str, law: Any) -> None:
        if not is_law(law) or isinstance(law, type):
            raise TypeError(f"{name} must be a frozen SciPy law such as stats.t(3), not {law!r}")
        if hasattr(law, "freeze"):
            if law.numargs:
                raise TypeError(f"{name} must be frozen: call stats.{law.name}({law.shapes})")
            law = law.freeze()
        self.scipy = law
        self.frozen = hasattr(law, "ppf")
        ends = floats(law.support())
        if ends.shape != (2,) or np.isnan(ends).any():
            raise ValueError(f"{name} must be one law with valid parameters, not an array of laws")
        self.low, self.high = ends.tolist()

    @cached_property
    def discrete(self) -> bool:
        if self.frozen:
            return not hasattr(self.scipy.dist, "pdf")
        return bool(self.scipy.pmf(self.scipy.median()) > 0)

    def mean(self) -> float:
        return float(self.scipy.mean())

    def variance(self) -> float:
        return float(self.scipy.var() if self.frozen else self.scipy.variance())

    def quantiles(self, levels: ArrayLike) -> FloatArray:
        return floats((self.scipy.ppf if self.frozen else self.scipy.icdf)(levels))

    def upper_quantiles(self, levels: ArrayLike) -> FloatArray:
        """The quantiles at 1 - `levels`, without the rounding of that difference."""
        return floats((self.scipy.isf if self.frozen else self.scipy.iccdf)(levels))

    def log_density(self, z: FloatArray) -> FloatArray:
        with np.errstate(all="ignore"):
            return floats((self.scipy.logpmf if self.discrete else self.scipy.logpdf)(z))

    def sample(self, shape: tuple[int, ...], generator: np.random.Generator) -> FloatArray:
        if not self.frozen:
            return floats(self.scipy.sample(shape, rng=generator))
        law, loc = self._without_loc if self.discrete else (self.scipy, 0.0)
        return floats(law.rvs(size=shape, random_state=generator) + loc)

    @property
    def table(self) -> tuple[FloatArray, FloatArray] | None:
        """The values and their probabilities, for a law that was built from such a table."""
        family: Any = getattr(self.scipy, "dist", None)
        if not hasattr(family, "xk"):
            return None
        return floats(family.xk + (self.low - family.xk[0])), floats(family.pk)

    def masses(self, points: FloatArray) -> FloatArray:
        """For any other discrete law, at points that are its values but for rounding."""
        law, loc = self._without_loc
        return floats(law.pmf(np.round(points - loc)))

    @cached_property
    def _without_loc(self) -> tuple[Any, float]:
        """A discrete law on the integers, and its loc.

        With a fractional loc, SciPy's pmf can miss the values, and its samples are cut to integers.
        """
        if not self.frozen:
            return self.scipy, 0.0
        family, arguments, keywords = self.scipy.dist, self.scipy.args, dict(self.scipy.kwds)
        loc = keywords.pop("loc", sum(arguments[family.numargs :]))
        return family(*arguments[: family.numargs], **keywords), float(loc)
