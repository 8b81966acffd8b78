"""What a search returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

from pmle._arguments import FloatArray
from pmle._display import Displayed
from pmle.data.matrix import Labels

Status: TypeAlias = Literal["optimal", "heuristic", "time_limit"]


@dataclass(frozen=True, eq=False, repr=False)
class SearchResult(Displayed):
    """The best state found. It is proven to be a maximum only if `status` is "optimal".

    Attributes:
        x: (N,), with entries in the space.
        value: The objective at x: the total, in the units of the couplings.
        status: "optimal" if proven, "heuristic" if the search spent its effort, or "time_limit" if
            it was cut short.
        restart_states: (count, N): where each run ended, those from `starts` first.
        restart_values: (count,): the objective at each; -inf for a run that ended outside the
            windows.
        bound: No feasible x has a larger value; None unless asked for or proven.
        labels: Of the sites, if the matrix names its rows.
    """

    x: FloatArray
    value: float
    status: Status
    restart_states: FloatArray
    restart_values: FloatArray
    bound: float | None = None
    labels: Labels | None = None

    def __repr__(self) -> str:
        bound = "" if self.bound is None else f", bound={self.bound:.10g}"
        return (
            f"SearchResult(value={self.value:.10g}{bound}, status={self.status!r}, "
            f"sites={self.x.size}, restarts={self.restart_values.size})"
        )
