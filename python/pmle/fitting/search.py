"""What was asked of a fit, and the call that maximises one pseudo-likelihood."""

import time
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from pmle._arguments import FloatArray
from pmle.beta import Alpha
from pmle.data.storage import Couplings, Storage
from pmle.estimation import SearchOptions, Status
from pmle.estimation.bound import upper_bound
from pmle.estimation.objective import Terms
from pmle.fitting.likelihood import PseudoLikelihood
from pmle.models import Model
from pmle.penalties import Site, as_site
from pmle.spaces import Space

GROUP_SIGNS = {"attract": (1.0,), "repel": (-1.0,), "either": (1.0, -1.0)}

_TIE_BREAKER = 1e-8


class Settings(NamedTuple):
    """The estimator: as it was asked for, and in a result as it was fitted."""

    space: Space
    null: str | None  #: its name, or "matrix"
    alpha: Alpha
    size: int | None
    groups: str
    scaled: str | None  #: the name of a loss that chose its own scale
    kind: str | None = None  #: what the data were taken for, if the model was chosen from them
    penalty: Site | None = None


class Maximum(NamedTuple):
    target: PseudoLikelihood
    settings: Settings
    x: FloatArray
    value: float  #: the whole objective
    status: Status
    restarts: FloatArray  #: where the runs from random states ended
    margins: FloatArray
    loss: Model | None  #: as the caller would write it, for Y - `centre`
    centre: float = 0.0
    affinities: list[float] | None = None  #: of a block model
    kurtosis: float = 0.0  #: of the entries around the null of least squares


def best_of(ends: list[Maximum]) -> Maximum:
    """The first of two, unless it loses by more than round-off. It is proven only if both are."""
    best = ends[-1] if ends[-1].value > ends[0].value + 1e-10 * abs(ends[0].value) else ends[0]
    weakest = max((end.status for end in ends), key=("optimal", "heuristic", "time_limit").index)
    return best._replace(status=weakest)


@dataclass(frozen=True, eq=False)
class Search:
    """The searches of one fit share a time limit."""

    settings: Settings
    options: SearchOptions
    starts: FloatArray
    began: float
    row_nulls: tuple[str, ...] = ("rows",)  #: what the null "auto" weighs against the mean

    def using(self, **settings: Any) -> "Search":
        return replace(self, settings=self.settings._replace(**settings))

    def options_now(self) -> SearchOptions:
        if self.options.time_limit is None:
            return self.options
        left = self.began + self.options.time_limit - time.monotonic()
        return replace(self.options, time_limit=max(left, 1e-6))

    def maximize(
        self, target: PseudoLikelihood, unit: float = 0.0, eigenvector: FloatArray | None = None
    ) -> Maximum:
        """With an `eigenvector`, which may be empty, the scale of least squares is fitted too.

        Given the objective's rough size for each row, `unit`, ties fall one way in any units of Y.
        """
        space, options = self.settings.space, self.options_now()
        tie_breaker = _TIE_BREAKER * unit / (max(-space.low, space.high) or 1.0)
        costs = (self.settings.penalty or as_site(space)).search_costs
        found = target.run(
            lambda passes: passes.maximize(
                space, options, self.starts, tie_breaker, eigenvector, costs
            ),
            "Searching",
        )
        target = replace(
            target.scaled(found.pop("strength")),
            joint=found.pop("joint"),
            centring=found.pop("centring"),
        )
        return Maximum(target, self.settings, loss=target.loss, **found)

    def gap(self, found: Maximum) -> float:
        """No x has a larger objective than the estimate's by more than this."""
        target, space, x = found.target, self.settings.space, found.x
        surrogate = target.run(lambda passes: passes.exact_surrogate(space, x))
        if surrogate is None:
            raise ValueError(
                "bound=True needs least squares, a space of two points or {-a, 0, a}; a null that "
                "is fitted jointly may also need a numeric alpha"
            )
        tables, quartic, ridge, pair_square, value = surrogate
        couplings, *quartics = (Couplings(Storage(table)) for table in tables)
        terms = Terms(couplings, next(iter(quartics), None), quartic, 0 * x, ridge, pair_square)
        return max(upper_bound(terms, space, self.settings.size, x, target.threads) - value, 0.0)
