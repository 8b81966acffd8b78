"""What a search returns."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from pmle._arguments import FloatArray
from pmle.data.matrix import Labels

Status: TypeAlias = Literal["optimal", "heuristic", "time_limit"]


@dataclass(frozen=True, eq=False, repr=False)
class SearchResult:
    """The best state found. It is proven to be a maximum only if `status` is "optimal".

    "heuristic" means that the search spent its effort, and "time_limit" that it was cut short.
    """

    x: FloatArray  # (N,), with entries in the space
    value: float  # the objective at x, in float64
    status: Status
    restart_states: FloatArray  # (count, N): where each run ended, those from `starts` first
    restart_values: FloatArray  # (count,); -inf for a run that ended outside the windows
    bound: float | None = None  # no feasible x has a larger value; None unless asked for or proven
    labels: Labels | None = None  # of the sites, if the matrix names its rows

    def __repr__(self) -> str:
        bound = "" if self.bound is None else f", bound={self.bound:.10g}"
        return (
            f"SearchResult(value={self.value:.10g}{bound}, status={self.status!r}, "
            f"sites={self.x.size}, restarts={self.restart_values.size})"
        )
