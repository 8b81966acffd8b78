"""One interface to SciPy's two kinds of law, such as `stats.t(3)` and `stats.Normal()`."""

import pickle
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pmle._arguments import FloatArray, floats

STANDARD = {"loc": 0.0, "scale": 1.0}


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
        self.frozen = hasattr(law, "ppf")
        if self.frozen and law.dist.name == "vonmises":
            from scipy import stats

            law = stats.vonmises_line(*law.args, **law.kwds)  # the same law, on one turn only
        self.scipy = law
        ends = floats(law.support())
        if ends.shape != (2,) or np.isnan(ends).any():
            raise ValueError(f"{name} must be one law with valid parameters, not an array of laws")
        self.low, self.high = ends.tolist()

    @cached_property
    def discrete(self) -> bool:
        if self.frozen:
            return not hasattr(self.scipy.dist, "pdf")
        # SciPy does not export this base class, and the pmf of a transformed law recurses for ever.
        return any(kind.__name__ == "DiscreteDistribution" for kind in type(self.scipy).__mro__)

    @cached_property
    def built_in(self) -> bool:
        """Whether it is a frozen law of SciPy's own, which its name and `parameters` identify."""
        from scipy import stats

        if not self.frozen:
            return False
        return type(getattr(stats, self.scipy.dist.name, None)) is type(self.scipy.dist)

    @cached_property
    def _arguments(self) -> dict[str, Any]:
        """Of a frozen law, as they were given: its shapes, and then loc and scale."""
        names = [*(self.scipy.dist.shapes or "").replace(",", " ").split(), *STANDARD]
        given = STANDARD | dict(zip(names, self.scipy.args, strict=False)) | self.scipy.kwds
        return {name: given[name] for name in names}

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """Those, as floats."""
        return {name: floats(value).tolist() for name, value in self._arguments.items()}

    @cached_property
    def second_moment(self) -> float:
        variance = self.scipy.var() if self.frozen else self.scipy.variance()
        return float(variance + self.scipy.mean() ** 2)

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
        # Given loc and scale, SciPy would wrap a circular law's draws after applying them, and
        # cut a discrete law's to integers.
        *shapes, loc, scale = self._arguments.values()
        standard = self.scipy.dist.rvs(*shapes, size=shape, random_state=generator)
        return floats(standard) * scale + loc

    @property
    def table(self) -> tuple[FloatArray, FloatArray] | None:
        """The values and their probabilities, for a law that was built from such a table."""
        family: Any = getattr(self.scipy, "dist", None)
        if not hasattr(family, "xk"):
            return None
        return floats(family.xk + (self.low - family.xk[0])), floats(family.pk)

    def masses(self, points: FloatArray) -> FloatArray:
        """For any other discrete law, at points that are its values but for rounding."""
        if not self.frozen:
            return floats(self.scipy.pmf(np.round(points)))
        # With a fractional loc, SciPy's pmf can miss the values.
        *shapes, loc, _ = self._arguments.values()
        return floats(self.scipy.dist.pmf(np.round(points - loc), *shapes))

    def __reduce__(self) -> tuple[Any, ...]:
        return Law, ("law", Portable(self.scipy))


class Portable:
    """Wraps a SciPy law, which plain pickle may refuse. It unpickles as the law itself."""

    def __init__(self, law: Any) -> None:
        self._law = law

    def __reduce__(self) -> tuple[Any, ...]:
        from pmle._pickling import dumps

        return pickle.loads, (dumps(self._law),)
