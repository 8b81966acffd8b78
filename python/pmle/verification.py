"""One task by every route, with the differences beside their error bars."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from pmle._arguments import FloatArray, Seed, checked_seed, thread_count, whole_number
from pmle._display import Displayed
from pmle._tables import plain_table
from pmle.tasks import Task
from pmle.tasks.sampling import checked_size, derived_seed
from pmle.tasks.simulation import MAX_TRIALS, Simulation, average
from pmle.theory import Prediction
from pmle.theory.cascade import cascade_functional, sample_functional
from pmle.theory.zero_limit import gamma_limit

_ROUNDING = 1e-10
_INTEGRATED_STEPS = 8
_SAMPLED_STEPS = 2
_DEVIATIONS = 4.0  # in the error bar of a sampled cascade
_CONFIDENCE = 0.999  # of the error bar of a simulation
_DRIFT_MARGIN = 1.5  # finite-size terms of opposite signs can hide part of the drift
_SHRINK = 4  # the ratio of the two sizes simulated


@dataclass(frozen=True)
class Comparison(Displayed):
    """One quantity by the PDE solver and by another route.

    Attributes:
        route: The name of the other route.
        quantity: What is compared, such as the value per site.
        expected: By the PDE solver.
        found: By the other route.
        error: The two routes' error bars together.
        converged: Whether both routes trust their error bars.
    """

    route: str
    quantity: str
    expected: float
    found: float
    error: float
    converged: bool = True

    @property
    def difference(self) -> float:
        """`found` less `expected`."""
        return self.found - self.expected

    @property
    def agrees(self) -> bool:
        """Whether both routes converged, and differ by at most `error`."""
        return self.converged and abs(self.difference) <= self.error

    @property
    def verdict(self) -> str:
        """ "agrees", "DIFFERS" or "UNCONVERGED"."""
        return "agrees" if self.agrees else "DIFFERS" if self.converged else "UNCONVERGED"


@dataclass(frozen=True, eq=False)
class Verification(Displayed):
    """One task by every route. `summary` gives the comparisons as a table.

    Attributes:
        prediction: The PDE solver's answer.
        comparisons: One for each quantity and other route.
        notes: Why a route does not apply, or what may explain a difference.
    """

    prediction: Prediction
    comparisons: tuple[Comparison, ...]
    notes: tuple[str, ...]

    @property
    def passed(self) -> bool:
        """Whether the solver converged and every comparison agrees."""
        return self.prediction.converged and all(row.agrees for row in self.comparisons)

    def __bool__(self) -> bool:
        return self.passed

    def summary(self) -> str:
        """The comparisons as a table, with the notes and a verdict."""
        table = [("route", "quantity", "PDE", "this route", "difference", "error bar", "")]
        for row in self.comparisons:
            values = f"{row.expected:.10g}", f"{row.found:.10g}"
            gaps = f"{row.difference:+.1e}", f"{row.error:.1e}"
            table.append((row.route, row.quantity, *values, *gaps, row.verdict))
        verdict = "Passed: every route agrees." if self.passed else "FAILED."
        return "\n".join([plain_table(table), "", *self.notes, verdict])

    __str__ = summary


def verify(
    task: Task,
    n: int | None = 1000,
    trials: int = 24,
    *,
    samples: int = 4000,
    seed: Seed = 0,
    threads: int | None = None,
) -> Verification:
    """Compare the PDE solver with its certificate, a cascade, the Gamma-limit and the estimator.

    The search fits `trials` matrices of size `n` and four times as many of a quarter of that size;
    `n=None` leaves it out. `samples` is the number of random cascades.
    """
    if not isinstance(task, Task):
        raise TypeError(f"task must be a pmle.Task, not {task!r}")
    n = None if n is None else checked_size(whole_number("n", n, 10 * _SHRINK))
    trials = whole_number("trials", trials, 4, MAX_TRIALS // _SHRINK)
    samples = whole_number("samples", samples, 100)
    seed, threads = checked_seed(seed), thread_count(threads)

    prediction = task.predict()
    rows: list[Comparison] = []
    notes = [] if prediction.converged else [f"The solver did not converge. {prediction.message}"]
    if math.isfinite(prediction.value):
        rows.append(_certified(prediction))
    if task.extras:
        notes.append(f"No cascade and no Gamma-limit: they take no {', '.join(task.extras)}.")
    elif _has_minimiser(prediction):
        rows += _cascades(task, prediction, samples, seed, threads)
    else:
        notes.append("No cascade: the functional has no finite minimiser at this maximum.")
    if not task.extras:
        rows += _gamma_limit(task, prediction)
    if n is not None and task.order == 2:
        small, large = (
            task.simulate(
                size,
                count,
                derived_seed(seed, size),
                start="truth",
                stratified=True,
                threads=threads,
            )
            for size, count in ((n // _SHRINK, trials * _SHRINK), (n, trials))
        )
        searches = list(_search(prediction, small, large))
        rows += searches
        if not all(row.agrees for row in searches):
            notes.append(
                "The search can differ because n is too small: near a threshold, with a very "
                "sparse signal, or while |b4| sqrt(n) is not large."
            )
    return Verification(prediction, tuple(rows), tuple(notes))


def _certified(prediction: Prediction) -> Comparison:
    """The middle of the proved bracket, with half its width as the error bar."""
    proved = prediction.certificate()
    error = proved.width / 2 + prediction.error + _ROUNDING * prediction.scale
    return Comparison(
        "certificate", "value", prediction.value, (proved.lower + proved.upper) / 2, error
    )


def _has_minimiser(prediction: Prediction) -> bool:
    return prediction.norm > 0 and bool(
        np.isfinite([prediction.value, *prediction.multipliers]).all()
    )


def _cascades(
    task: Task, prediction: Prediction, samples: int, seed: int, threads: int
) -> Iterator[Comparison]:
    """A cascade has finitely many levels, so it is compared with the solver at as many steps."""
    steps = min(int(np.count_nonzero(prediction.order_parameter.heights)), _INTEGRATED_STEPS)
    bound = task.predict(steps=steps)
    integral = cascade_functional(**_functional_arguments(task, bound))
    yield Comparison(
        "cascade, quadrature",
        _bound_name(steps),
        bound.value,
        integral.value,
        # The solver's value, and the functional at its point, each lie within one error.
        2 * bound.error + integral.error + _ROUNDING * bound.scale,
        bound.converged,
    )
    if steps > _SAMPLED_STEPS:
        steps, bound = _SAMPLED_STEPS, task.predict(steps=_SAMPLED_STEPS)
    estimate = sample_functional(
        **_functional_arguments(task, bound), samples=samples, seed=seed, threads=threads
    )
    yield Comparison(
        "cascade, sampled",
        _bound_name(steps),
        bound.value,
        estimate.value,
        bound.error + _DEVIATIONS * estimate.error + estimate.bias,
        bound.converged and estimate.converged,
    )


def _bound_name(steps: int) -> str:
    return f"{steps}-step value"


def _functional_arguments(task: Task, bound: Prediction) -> dict[str, Any]:
    return {
        "gamma": bound.order_parameter,
        "beta": task.beta,
        "signal": task.signal,
        "space": task.space,
        "multipliers": bound.multipliers,
        "overlap": bound.overlap,
        "mean": bound.mean,
        "alpha": task.alpha,
    }


def _gamma_limit(task: Task, prediction: Prediction) -> Iterator[Comparison]:
    limit = gamma_limit(task.beta, task.signal, task.space, task.alpha)
    pairs = {
        "value": (prediction.value, limit.value, prediction.error + limit.error),
        "cosine": (prediction.cosine, limit.cosine, prediction.cosine_error + limit.cosine_error),
    }
    for quantity, (expected, found, error) in pairs.items():
        if not math.isnan(expected):
            yield Comparison("Gamma-limit", quantity, expected, found, error, limit.converged)


def _search(prediction: Prediction, small: Simulation, large: Simulation) -> Iterator[Comparison]:
    """Finite-size terms fall at least as N^(-1/2) in the value, and N^(-1/3) in cosine^2."""
    route, runs = f"search, N = {large.n}", (small, large)
    if math.isnan(prediction.value):
        values = [run.value / math.sqrt(run.n) for run in runs]
        yield _drifting(route, "leading term", prediction.leading, values, 1 / 2)
    else:
        values = [run.value - prediction.leading * math.sqrt(run.n) for run in runs]
        yield _drifting(route, "value", prediction.value, values, 1 / 2, prediction.error)
    if not math.isnan(prediction.cosine):
        squares = [np.nan_to_num(run.cosine) ** 2 for run in runs]
        yield _drifting(
            route, "cosine^2", prediction.cosine**2, squares, 1 / 3, 2 * prediction.cosine_error
        )


def _drifting(
    route: str,
    quantity: str,
    expected: float,
    samples: list[FloatArray],
    power: float,
    expected_error: float = 0.0,
) -> Comparison:
    """The mean at the larger size. Its drift from the smaller bounds the drift still to come."""
    from scipy import special

    small, large = map(average, samples)
    factor = 1 / (_SHRINK**power - 1)
    noise = math.hypot(large.error, factor * math.hypot(small.error, large.error))
    deviations = special.stdtrit(samples[1].size - 1, (1 + _CONFIDENCE) / 2)
    drift = _DRIFT_MARGIN * factor * abs(large.mean - small.mean)
    error = expected_error + drift + deviations * noise + 1e-12 * abs(expected)
    return Comparison(route, quantity, expected, large.mean, float(error))
