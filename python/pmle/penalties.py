"""Penalties, which an estimator subtracts from its objective at each entry."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from pmle._arguments import FloatArray, check_fields, finite_number, floats
from pmle.signals import Signal, as_signal
from pmle.spaces import Finite, Space, SpaceLike, as_space, corners

#: `L1`; or on a finite space a function of one value, or a mapping from the values.
Penalty: TypeAlias = Callable[[Any], Any] | Mapping[float, float]


@dataclass(frozen=True)
class L1:
    """The penalty kappa |x|, as in the LASSO. It suits any space.

    Attributes:
        kappa: The cost of an entry of size 1, in the units of the objective.
    """

    kappa: float

    def __post_init__(self) -> None:
        check_fields(self, kappa=finite_number)
        if self.kappa < 0:
            raise ValueError(
                f"kappa cannot be negative, as {self.kappa:g} is: the penalty would be a reward "
                "that grows without bound"
            )

    def __call__(self, x: ArrayLike) -> FloatArray:
        return self.kappa * np.abs(floats(x))


@dataclass(frozen=True)
class LogPrior:
    """The penalty -log P(x) under a discrete `prior`, which makes the estimate the MAP one.

    Attributes:
        prior: The law that each entry is believed to follow.
    """

    prior: Signal

    def __post_init__(self) -> None:
        if as_signal(self.prior).continuous:
            raise ValueError("LogPrior needs a discrete prior; for a Laplace one, use L1")

    def __call__(self, x: ArrayLike) -> FloatArray:
        atoms = self.prior.atoms
        places = np.searchsorted(atoms, floats(x)).clip(max=atoms.size - 1)
        return np.where(atoms[places] == x, -np.log(self.prior.weights[places]), math.inf)


@dataclass(frozen=True)
class Site:
    """What one entry may be, and what it then costs.

    The penalty is `costs` at `points`: every value of a finite space, or the ends of an interval
    and 0 if it bends there. Between an interval's points it is linear.
    """

    space: Space
    points: tuple[float, ...]
    costs: tuple[float, ...]

    @property
    def penalised(self) -> bool:
        return any(self.costs)

    @property
    def symmetric(self) -> bool:
        return self.space.symmetric and self.costs == self.costs[::-1]

    def __call__(self, x: ArrayLike) -> FloatArray:
        inside = self.space.project(x) == x
        return np.where(inside, np.interp(floats(x), self.points, self.costs), math.inf)

    @property
    def search_costs(self) -> FloatArray:
        """As the search takes them: one for each value, or on an interval that of a unit of |x|."""
        if not self.penalised:
            return np.empty(0)
        if isinstance(self.space, Finite):
            return np.array(self.costs)
        return np.array([max(self.costs) / max(-self.space.low, self.space.high)])


def as_site(space: SpaceLike, penalty: Penalty | None = None) -> Site:
    """Check a penalty on a space. A value whose penalty is infinite leaves the space."""
    space = as_space(space)
    points = corners(space)
    if penalty is None:
        return Site(space, points, (0.0,) * len(points))
    if isinstance(penalty, Site) and penalty.space == space:
        return penalty
    if not (callable(penalty) or isinstance(penalty, Mapping)):
        raise TypeError(
            f"penalty must be pmle.L1(kappa), or a function or mapping of x, not {penalty!r}"
        )
    if not isinstance(space, Finite):
        if not isinstance(penalty, L1):
            raise ValueError(
                f"on the interval {space} the penalty must be pmle.L1(kappa); for another "
                "function, use a Finite grid of values"
            )
        if penalty.kappa and space.low < 0 < space.high:
            points = (space.low, 0.0, space.high)
    costs = {x: _cost(penalty, x) for x in points}
    kept = {x: cost for x, cost in costs.items() if cost < math.inf}
    if not kept or (len(kept) < len(costs) and not isinstance(space, Finite)):
        raise ValueError(f"the penalty is infinite on the space {space}")
    if isinstance(space, Finite):
        space = Finite(list(kept))
    return Site(space, tuple(kept), tuple(kept.values()))


def _cost(penalty: Penalty, x: float) -> float:
    if isinstance(penalty, Mapping) and x not in penalty:
        raise ValueError(f"the penalty has no entry for {x:g}, which is in the space")
    with np.errstate(all="ignore"):
        given = penalty[x] if isinstance(penalty, Mapping) else penalty(np.float64(x))
    value = np.asarray(given)
    if value.size != 1 or value.dtype.kind not in "biuf":
        raise TypeError(f"the penalty must give one real number for each x, not {given!r}")
    cost = float(value.item()) + 0.0
    if math.isnan(cost):
        raise ValueError(f"the penalty is not a number at x = {x:g}")
    if cost == -math.inf:
        raise ValueError(f"the penalty is -inf at x = {x:g}, which leaves the problem unbounded")
    return cost
