"""The sets Omega in which each entry of an estimate may lie."""

import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from pmle._arguments import FloatArray, finite_number, finite_vector, positive_number


@dataclass(frozen=True, init=False)
class Finite:
    """A finite set of values, kept sorted and without repeats."""

    values: tuple[float, ...]

    def __init__(self, values: ArrayLike) -> None:
        given = finite_vector("the values of a space", values, ordered=False) + 0.0
        object.__setattr__(self, "values", tuple(sorted(set(given.tolist()))))

    @property
    def low(self) -> float:
        return self.values[0]

    @property
    def high(self) -> float:
        return self.values[-1]

    @property
    def symmetric(self) -> bool:
        """Whether -x is in the space whenever x is."""
        return self.values == tuple(-value for value in reversed(self.values))

    def project(self, x: ArrayLike) -> FloatArray:
        """The nearest point of the space to each entry."""
        values = np.array(self.values)
        return values[np.searchsorted(values[:-1] / 2 + values[1:] / 2, x, side="right")]

    def __str__(self) -> str:
        return "{" + ", ".join(f"{value:g}" for value in self.values) + "}"


@dataclass(frozen=True)
class Interval:
    """The closed interval from `low` to `high`."""

    low: float
    high: float

    def __post_init__(self) -> None:
        for end in ("low", "high"):
            object.__setattr__(self, end, finite_number(end, getattr(self, end)))
        if self.low > self.high:
            raise ValueError(f"an interval needs low <= high, not {self.low} > {self.high}")

    @property
    def symmetric(self) -> bool:
        """Whether -x is in the space whenever x is."""
        return self.low == -self.high

    def project(self, x: ArrayLike) -> FloatArray:
        """The nearest point of the space to each entry."""
        return np.clip(np.asarray(x, dtype=np.float64), self.low, self.high)

    def __str__(self) -> str:
        return f"[{self.low:g}, {self.high:g}]"


Space: TypeAlias = Finite | Interval


@dataclass(frozen=True)
class Sphere:
    """All vectors whose mean square is `norm`. It is a space for `solve` and for a `Task`."""

    norm: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "norm", positive_number("norm", self.norm))

    def interval(self, peak: float) -> Interval:
        """Ends that no entry nears, if no true one is over `peak` times their root mean square."""
        reach = (8 + 4 * peak) * math.sqrt(self.norm)
        return Interval(-reach, reach)


@dataclass(frozen=True)
class Orthant(Sphere):
    """The vectors of the sphere with no negative entry, as in non-negative PCA."""

    def interval(self, peak: float) -> Interval:
        return Interval(0.0, super().interval(peak).high)


PLUS_MINUS_ONE = Finite([-1, 1])


def one_modulus(space: Space) -> bool:
    """Whether x_i^2 is the same at every point of the space."""
    return isinstance(space, Finite) and len(set(map(abs, space.values))) == 1


def as_space(space: object) -> Space:
    """Check a space. An interval of one point becomes a finite set."""
    if isinstance(space, Sphere):
        raise TypeError(f"{space!r} is a space for solve and Task; here, give an Interval")
    if not isinstance(space, Finite | Interval):
        raise TypeError(f"space must be pmle.Finite(...) or pmle.Interval(...), not {space!r}")
    return Finite([space.low]) if space.low == space.high else space
