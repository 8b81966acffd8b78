"""What was asked of a fit, and the call that maximises one pseudo-likelihood."""

import time
from dataclasses import dataclass, replace
from typing import NamedTuple

from pmle._arguments import FloatArray
from pmle.beta import Alpha
from pmle.estimation import SearchOptions, Status
from pmle.estimation.bound import upper_bound
from pmle.estimation.objective import Terms
from pmle.fitting.likelihood import PseudoLikelihood
from pmle.inputs.storage import Couplings, Storage
from pmle.models import Model
from pmle.spaces import Space

_TIE_BREAKER = 1e-8


class Settings(NamedTuple):
    """The estimator that was fitted."""

    space: Space
    null: str | None  #: its name, or "matrix"
    alpha: Alpha
    size: int | None
    groups: str
    scaled: str | None  #: the kind of a loss that chose its own scale


class Maximum(NamedTuple):
    target: PseudoLikelihood
    x: FloatArray
    value: float  #: the whole objective
    status: Status
    restarts: FloatArray  #: where the runs from random states ended
    margins: FloatArray
    loss: Model  #: as the caller would write it, for Y - `centre`
    centre: float = 0.0


@dataclass(frozen=True, eq=False)
class Search:
    """The searches of one fit share a time limit."""

    settings: Settings
    options: SearchOptions
    starts: FloatArray
    began: float

    def maximize(
        self, target: PseudoLikelihood, unit: float = 0.0, eigenvector: FloatArray | None = None
    ) -> Maximum:
        """With an `eigenvector`, which may be empty, the scale of least squares is fitted too.

        Given the objective's rough size for each row, `unit`, ties fall one way in any units of Y.
        """
        space, options = self.settings.space, self.options
        if options.time_limit is not None:
            left = self.began + options.time_limit - time.monotonic()
            options = replace(options, time_limit=max(left, 1e-6))
        tie_breaker = _TIE_BREAKER * unit / (max(-space.low, space.high) or 1.0)
        found = target.run(
            lambda passes: passes.maximize(space, options, self.starts, tie_breaker, eigenvector),
            "Searching",
        )
        target = replace(target.scaled(found.pop("strength")), joint=found.pop("joint"))
        return Maximum(target=target, loss=target.loss, **found)

    def gap(self, found: Maximum) -> float:
        """No x has a larger objective than the estimate's by more than this."""
        target, space, x = found.target, self.settings.space, found.x
        surrogate = target.run(lambda passes: passes.exact_surrogate(space, x))
        if surrogate is None:
            raise ValueError(
                "bound=True needs least squares, a space of two points or {-a, 0, a}; with missing "
                "pairs it also needs a numeric alpha"
            )
        tables, quartic, pair_square, value = surrogate
        couplings, *quartics = (Couplings(Storage(table)) for table in tables)
        terms = Terms(
            couplings, next(iter(quartics), None), quartic, 0 * x, target.ridge, pair_square
        )
        return max(upper_bound(terms, space, self.settings.size, x, target.threads) - value, 0.0)
