"""A checked variational problem."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

from pmle._arguments import finite_number, positive_number, whole_number
from pmle.beta import Alpha, Beta, as_alpha, as_beta
from pmle.signals import Signal, as_signal
from pmle.spaces import Finite, Space, as_space

MAX_VALUES = 1024
_MAX_RADIUS = 1e75
_LEAST_GAP = 1e-6
_MAX_POWER = 100
MATRIX_COVARIANCE = ((2, 0.5),)


@dataclass(frozen=True)
class Problem:
    """The sup of psi over those of `norm`, `overlap` and `mean` that are None."""

    beta: Beta
    signal: Signal
    space: Space
    alpha: Alpha = None
    inverse_temperature: float = math.inf
    field: float = 0.0
    covariance: tuple[tuple[int, float], ...] = MATRIX_COVARIANCE  #: xi / b1, as (power, weight)
    norm: float | None = None
    overlap: float | None = None
    mean: float | None = None

    @classmethod
    def checked(
        cls,
        beta: Iterable[float],
        signal: Signal,
        space: Space,
        alpha: Alpha = None,
        inverse_temperature: float | None = None,
        field: float = 0.0,
        covariance: Mapping[int, float] | None = None,
        norm: float | None = None,
        overlap: float | None = None,
        mean: float | None = None,
    ) -> Self:
        space = as_space(space)
        if isinstance(space, Finite) and len(space.values) > MAX_VALUES:
            raise ValueError(
                f"the solver takes at most {MAX_VALUES} values, not {len(space.values)}; "
                "use an Interval"
            )
        radius = max(-space.low, space.high)
        if radius and not 1 / _MAX_RADIUS < radius < _MAX_RADIUS:
            raise ValueError(f"the fourth powers of the space {space} are out of float64's range")
        points = space.values if isinstance(space, Finite) else (space.low, space.high)
        if any(high - low < 0.99 * _LEAST_GAP * radius for low, high in pairwise(points)):
            raise ValueError(
                f"the solver cannot tell apart points of the space that differ by less than "
                f"{_LEAST_GAP:g} of its largest modulus; merge them"
            )
        if inverse_temperature is None or inverse_temperature == math.inf:
            inverse_temperature = math.inf
        else:
            inverse_temperature = positive_number("inverse_temperature", inverse_temperature)
        return cls(
            as_beta(beta),
            as_signal(signal),
            space,
            as_alpha(alpha),
            inverse_temperature,
            finite_number("field", field),
            MATRIX_COVARIANCE if covariance is None else _checked_covariance(covariance),
            *(
                None if value is None else finite_number(name, value)
                for name, value in (("norm", norm), ("overlap", overlap), ("mean", mean))
            ),
        )

    @property
    def frozen(self) -> bool:
        return self.inverse_temperature == math.inf

    @property
    def radius(self) -> float:
        """The largest |x|."""
        return max(-self.space.low, self.space.high)

    @property
    def points(self) -> tuple[float, ...]:
        """The values of a finite space, or the ends of an interval."""
        space = self.space
        return space.values if isinstance(space, Finite) else (space.low, space.high)

    @cached_property
    def least_norm(self) -> float:
        return float(self.space.project(0.0)) ** 2

    @property
    def mean_coefficients(self) -> tuple[float, float]:
        """(a, c) of the term a v^2 / 2 + c v^4 / 4 that the score correction leaves."""
        if self.alpha is None:
            return 0.0, 0.0
        ideal = self.beta.b2 * self.signal.mean**2
        if self.alpha == "auto":
            return -ideal, self.beta.b3
        return (0.0 if math.isclose(self.alpha, ideal, rel_tol=1e-14) else self.alpha - ideal), 0.0

    def explicit_terms(self, norm: float, overlap: float, mean: float) -> float:
        """The part of psi that needs no PDE."""
        quadratic, quartic = self.mean_coefficients
        return (
            self.beta.b2 * overlap**2 / 2
            - self.beta.b3 * norm * norm / 4
            + mean * (self.field + mean * (quadratic / 2 + quartic * mean * mean / 4))
        )

    def cosine(self, norm: float, overlap: float) -> float:
        size = math.sqrt(max(norm, 0.0)) * math.sqrt(self.signal.second_moment)
        return min(abs(overlap) / size, 1.0) if size > 0 else math.nan


def _checked_covariance(covariance: Mapping[int, float]) -> tuple[tuple[int, float], ...]:
    if not isinstance(covariance, Mapping):
        raise TypeError(f"covariance must map powers to weights, as {{3: 0.5}}, not {covariance!r}")
    terms = sorted(
        (
            whole_number("a power of xi", power, 1, _MAX_POWER),
            finite_number("a weight of xi", weight),
        )
        for power, weight in covariance.items()
    )
    if any(weight < 0 for _, weight in terms) or not any(p > 1 and w > 0 for p, w in terms):
        raise ValueError(
            f"xi needs non-negative weights and a power of 2 or more, not {dict(covariance)}"
        )
    return tuple(term for term in terms if term[1] > 0)
