"""The sets Omega in which each entry of an estimate may lie."""

from __future__ import annotations

import math
from collections.abc import Sequence, Set
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pmle._arguments import FloatArray, check_fields, finite_number, finite_vector, positive_number


@dataclass(frozen=True, init=False)
class Finite:
    """A finite set of values, kept sorted and without repeats.

    Attributes:
        values: What an entry may be.
    """

    values: tuple[float, ...]

    def __init__(self, values: ArrayLike) -> None:
        given = finite_vector("the values of a space", values, ordered=False) + 0.0
        object.__setattr__(self, "values", tuple(sorted(set(given.tolist()))))

    @property
    def low(self) -> float:
        """The least value."""
        return self.values[0]

    @property
    def high(self) -> float:
        """The greatest value."""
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
    """The closed interval from `low` to `high`.

    Attributes:
        low: The least value of an entry.
        high: The greatest.
    """

    low: float
    high: float

    def __post_init__(self) -> None:
        check_fields(self, low=finite_number, high=finite_number)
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
#: A collection of values stands for their `Finite` set.
SpaceLike: TypeAlias = Space | Sequence[float] | Set[float] | NDArray[Any]


@dataclass(frozen=True)
class Sphere:
    """All vectors whose mean square is `norm`. It is a space for `solve` and for a `Task`.

    Attributes:
        norm: The mean of x_i^2.
    """

    norm: float = 1.0

    def __post_init__(self) -> None:
        check_fields(self, norm=positive_number)

    def interval(self, peak: float) -> Interval:
        """Ends that no entry nears, if no true one is over `peak` times their root mean square."""
        reach = (8 + 4 * peak) * math.sqrt(self.norm)
        return Interval(-reach, reach)


@dataclass(frozen=True)
class Orthant(Sphere):
    """The vectors of the sphere with no negative entry, as in non-negative PCA.

    Attributes:
        norm: The mean of x_i^2.
    """

    def interval(self, peak: float) -> Interval:
        return Interval(0.0, super().interval(peak).high)


PLUS_MINUS_ONE = Finite([-1, 1])


def corners(space: Space) -> tuple[float, ...]:
    """The values of a finite space, or the ends of an interval."""
    return space.values if isinstance(space, Finite) else (space.low, space.high)


def one_modulus(space: Space) -> bool:
    """Whether x_i^2 is the same at every point of the space."""
    return isinstance(space, Finite) and len(set(map(abs, space.values))) == 1


def as_space(space: object) -> Space:
    """Check a space. A list of values, or an interval of one point, becomes a finite set."""
    if isinstance(space, tuple) and len(space) == 2:  # elsewhere such a pair is a range
        raise TypeError(
            f"the space {space} is ambiguous: write {list(space)} for the two values, or "
            f"pmle.Interval{space} for all between them"
        )
    if isinstance(space, list | tuple | range | Set | np.ndarray):
        return Finite(space)  # type: ignore[arg-type]
    if isinstance(space, Sphere):
        raise TypeError(f"{space!r} is a space for solve and Task; here, give an Interval")
    if not isinstance(space, Finite | Interval):
        raise TypeError(
            f"space must be a list of values, pmle.Finite(...) or pmle.Interval(...), not {space!r}"
        )
    return Finite([space.low]) if space.low == space.high else space
