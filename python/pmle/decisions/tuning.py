"""Choosing hyper-parameters by the predicted cosine."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pmle._arguments import FloatArray, thread_count
from pmle._display import Displayed
from pmle._parallel import run_all
from pmle._progress import Progress
from pmle.decisions.assessment import MARGIN, cosine_or_zero, is_informative
from pmle.decisions.families import (
    Family,
    as_task,
    check_family,
    checked_range,
    failure_text,
    point_in_range,
)
from pmle.tasks import Task

if TYPE_CHECKING:
    from pmle.theory import Prediction

_SCAN_SIDE = {1: 13, 2: 6, 3: 4, 4: 3, 5: 3, 6: 3}  # points along each of so many parameters
_SOLVES_PER_PARAMETER = 150
_STEP_TOLERANCE = 1e-4  # as a share of each range
_REFUSED = -2.0  # below the merit of every task


@dataclass(frozen=True, eq=False)
class Tuning(Displayed):
    """The best parameters found: a local maximum, reached from the best point of a coarse grid.

    Attributes:
        parameters: Their values, by name.
        cosine: Between x and x0 with those.
        informative: If False, nothing that was tried beats a constant vector.
        at_bound: The parameters at an end of their range, which may be too narrow.
        converged: Whether the search settled, and its last solve met its tolerance.
        evaluations: The number of points that were solved.
        refused: How many more points were left out.
        refusals: Why, each cause once.
        task: The task with those parameters.
        prediction: Its limit.
    """

    parameters: dict[str, float]
    cosine: float
    informative: bool
    at_bound: tuple[str, ...]
    converged: bool
    evaluations: int
    refused: int
    refusals: tuple[str, ...] = field(repr=False)
    task: Task = field(repr=False)
    prediction: Prediction = field(repr=False)


class _Candidate(NamedTuple):
    merit: float
    shares: tuple[float, ...]
    task: Task
    prediction: Prediction


def tune(
    family: Family, bounds: Mapping[str, tuple[float, float]], *, threads: int | None = None
) -> Tuning:
    """Maximise the predicted cosine of `family(**parameters)` within `bounds`.

    A point at which the family raises ValueError or ArithmeticError is left out, so constraints
    can be stated so.
    """
    if not isinstance(bounds, Mapping):
        raise TypeError(f"bounds must be like {{'delta': (0.1, 5)}}, not {bounds!r}")
    if len(bounds) not in _SCAN_SIDE:
        raise ValueError(f"bounds must name 1 to {max(_SCAN_SIDE)} parameters, not {len(bounds)}")
    check_family(family, bounds)
    search = _Search(family, {name: checked_range(name, ends) for name, ends in bounds.items()})
    side = _SCAN_SIDE[len(bounds)]
    grid = list(itertools.product(np.linspace(0, 1, side).tolist(), repeat=len(bounds)))
    merits = run_all(lambda i: search.merit(grid[i]), len(grid), thread_count(threads), "Scanning")
    if max(merits) == _REFUSED:
        raise ValueError(f"no point within the bounds gives a task: {min(search.refusals)}")
    settled = _refine(search, np.array(grid[np.argmax(merits)]), 1 / (side - 1))

    best = max(search.candidates, key=lambda candidate: candidate[:2])
    return Tuning(
        search.parameters(best.shares),
        cosine=best.prediction.cosine,
        informative=is_informative(best.prediction),
        at_bound=tuple(
            name
            for name, share in zip(bounds, best.shares, strict=True)
            if min(share, 1 - share) < 10 * _STEP_TOLERANCE
        ),
        converged=settled and best.prediction.converged,
        evaluations=len(search.candidates),
        refused=len(search.refusals),
        refusals=tuple(sorted(set(search.refusals))),
        task=best.task,
        prediction=best.prediction,
    )


class _Search:
    """The merit of each point of the unit cube, and a record of the points tried."""

    def __init__(self, family: Family, bounds: dict[str, tuple[float, float]]) -> None:
        self._family, self._bounds = family, bounds
        self.candidates: list[_Candidate] = []
        self.refusals: list[str] = []

    def parameters(self, shares: tuple[float, ...]) -> dict[str, float]:
        ranges = zip(self._bounds.items(), shares, strict=True)
        return {name: point_in_range(share, *ends) for (name, ends), share in ranges}

    def merit(self, shares: tuple[float, ...]) -> float:
        try:
            task = as_task(self._family(**self.parameters(shares)))
            prediction = task.predict()
        except (ValueError, ArithmeticError) as error:
            self.refusals.append(failure_text(error))
            return _REFUSED
        merit = cosine_or_zero(prediction)
        if not prediction.converged:  # noise must not pass for a better cosine
            merit -= float(np.fmin(prediction.cosine_error, merit))
        for plateau in (0.0, prediction._problem.blind_cosine):
            if abs(merit - plateau) <= MARGIN:
                # The spike's strength points to the way off a plateau. It only breaks ties.
                spike = task.beta.b2 * task.signal.second_moment
                merit = plateau + MARGIN * math.atan2(spike, math.sqrt(task.beta.b1)) / math.pi
                break
        self.candidates.append(_Candidate(merit, shares, task, prediction))
        return merit


def _refine(search: _Search, start: FloatArray, cell: float) -> bool:
    """Climb from `start` without derivatives, since the cosine has kinks and jumps."""
    from scipy import optimize

    most = _SOLVES_PER_PARAMETER * start.size
    calls = itertools.count(1)
    with Progress("Tuning") as progress:

        def cost(shares: FloatArray | float) -> float:
            progress(next(calls) / most)
            # Mirrored at the bounds: a simplex that is clipped there would stay flat.
            mirrored = np.abs((np.atleast_1d(shares) + 1) % 2 - 1)
            return -search.merit(tuple(mirrored.tolist()))

        if start.size == 1:
            ends = max(start[0] - cell, 0.0), min(start[0] + cell, 1.0)
            line = optimize.minimize_scalar(
                cost, bounds=ends, method="bounded", options={"xatol": _STEP_TOLERANCE}
            )
            return bool(line.success)
        inwards = np.diag(np.where(start > 0.5, -cell, cell) / 2)
        result = optimize.minimize(
            cost,
            start,
            method="Nelder-Mead",
            options={
                "initial_simplex": np.vstack([start, start + inwards]),
                "xatol": 10 * _STEP_TOLERANCE,
                "fatol": math.inf,
                "maxfev": most,
            },
        )
        return bool(result.success)
