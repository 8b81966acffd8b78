"""What a sweep is to compute, row by row."""

from collections.abc import Sequence
from typing import Any, get_args

import numpy as np

from pmle._arguments import Seed, checked_seed, one_of, positive_number, whole_number
from pmle.decisions.families import Family, as_task, check_family
from pmle.sweeps.grids import Point, check_count
from pmle.sweeps.jobs import PREDICTED, SIMULATED, Job
from pmle.tasks.sampling import checked_size, derived_seed
from pmle.tasks.simulation import MAX_TRIALS, Start

#: The columns by which the plots read a frame. Any other makes way for a parameter of its name.
_RESERVED = frozenset({"cosine", "converged", "regime", "failure", "n", "seed", "start"})

_SHORT_ROW = 1e7  # matrix entries, times the effort
_SMALL_SIZE = 1000  # below which a trial's time no longer falls as N^2


class Plan:
    """The rows of a sweep: each point, at each size if it simulates."""

    def __init__(
        self,
        family: Family,
        points: list[Point],
        solving: dict[str, Any],
        simulate: int | Sequence[int] | None,
        trials: int,
        seed: Seed,
        effort: float,
        start: Start,
    ) -> None:
        check_family(family, points[0])
        one_of("start", start, get_args(Start))
        self._family, self._points, self._solving = family, points, solving
        self._seed = checked_seed(seed)
        self._trials = whole_number("trials", trials, 1, MAX_TRIALS)
        self._effort = positive_number("effort", effort)
        self._searching = {"trials": self._trials, "effort": self._effort, "start": start}
        sizes = [] if simulate is None else [checked_size(n) for n in np.ravel(simulate).tolist()]
        self._repeats = max(len(sizes), 1)
        self.sizes = sizes
        self.names = list(points[0])
        self.columns = [*PREDICTED, *(SIMULATED if sizes else ()), "failure"]
        check_count(len(self))
        if taken := _RESERVED.intersection(self.names, [*self.columns, *self.simulation(0)]):
            raise ValueError(f"rename the parameter {min(taken)!r}: the result has such a column")

    def __len__(self) -> int:
        return len(self._points) * self._repeats

    def suits_threads(self, threads: int) -> bool:
        """Whether to run rows side by side: Ctrl-C waits for them, and each holds a matrix."""
        if not self.sizes:
            return True
        entries = self._trials * max(*self.sizes, _SMALL_SIZE) ** 2
        # A few rows share out unevenly, so their trials go side by side instead where they can.
        enough = len(self) >= (threads if self._trials < threads else 8 * threads)
        return enough and entries * max(self._effort, 1.0) <= _SHORT_ROW

    def point(self, row: int) -> Point:
        return self._points[row // self._repeats]

    def simulation(self, row: int) -> dict[str, Any]:
        """The arguments of the row's `simulate`, with a seed that a spreadsheet holds exactly."""
        if not self.sizes:
            return {}
        seed = derived_seed(self._seed, row) % 2**48
        return {"n": self.sizes[row % self._repeats], "seed": seed, **self._searching}

    def job(self, row: int) -> Job:
        task = as_task(self._family(**self.point(row)))
        return Job(task, self._solving, self.simulation(row) or None)

    def settings(self) -> dict[str, Any]:
        """What a file must share with this sweep, apart from the points and their tasks."""
        simulating = {"sizes": self.sizes, "seed": self._seed, **self._searching}
        return {
            "parameters": self.names,
            "simulation": simulating if self.sizes else None,
            "solver": self._solving,
            "rows": len(self),
        }
