"""`predict`, which is the command of that name as a function, and its result."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np

from pmle._arguments import Seed
from pmle._tables import plain_table
from pmle.beta import Alpha
from pmle.cli.common_options import fields_of
from pmle.cli.task_options import TaskOptions
from pmle.decisions import Assessment, ErrorRates, assess, error_rates
from pmle.models import Model
from pmle.penalties import Penalty
from pmle.rows import Rows
from pmle.signals import Signal
from pmle.spaces import SpaceLike, Sphere, corners
from pmle.tasks import Simulation
from pmle.tasks.simulation import Start, average
from pmle.theory.solver import DEFAULT_TOLERANCE


@dataclass(frozen=True, eq=False, repr=False)
class Forecast:
    """How accurate an estimator is as N grows, beside its baselines. It prints as the command does.

    Attributes:
        assessment: The task, its `prediction`, and the baselines.
        rates: The error rates that apply to this signal and space, as shares of the entries.
        simulation: The trials on sampled matrices; None unless they were asked for.
    """

    assessment: Assessment
    rates: dict[str, float]
    simulation: Simulation | None
    _extras: dict[str, Any]  #: the rarer options, as they were given

    @property
    def cosine(self) -> float:
        """Between the estimate and the truth, up to sign: 1 is perfect and 0 is useless."""
        return self.assessment.prediction.cosine

    @property
    def value(self) -> float:
        """The maximum of the objective, per site."""
        return self.assessment.prediction.value

    def summary(self) -> str:
        """The text that `pmle predict` prints."""
        found, trials = self.assessment, self.simulation
        notes = [found.prediction.message, "" if trials is None else trials.message]
        sections = [
            _heading(found, self._extras),
            _table(_accuracy_rows(found, self.rates, trials)),
            _table(_baseline_rows(found)),
            textwrap.fill(_reach(found), 88),
            *(textwrap.fill(note, 88) for note in notes if note),
        ]
        return "\n\n".join(sections)

    def to_dict(self) -> dict[str, Any]:
        """What `pmle predict --json` prints."""
        found, task = self.assessment, self.assessment.task
        parts = {name: str(getattr(task, name)) for name in ("model", "loss", "signal", "space")}
        return {
            "task": parts | {"alpha": task.alpha} | self._extras,
            **found.to_dict(),
            **self.rates,
            "reachable": found.reachable,
            "algorithmic_value": found.algorithmic_value,
            "trapped": found.trapped,
            "message": found.prediction.message,
            "simulation": None if self.simulation is None else _simulation_data(self.simulation),
        }

    def __repr__(self) -> str:
        return self.summary()


def predict(
    snr: float | None = None,
    *,
    model: str | Model | None = None,
    loss: str | Model | None = None,
    beta: str | Sequence[float] | None = None,
    signal: str | Signal = "rademacher",
    space: str | SpaceLike | Sphere | None = None,
    alpha: Alpha = None,
    size: float | None = None,
    norm: float | None = None,
    penalty: str | Penalty | None = None,
    rows: str | Rows | None = None,
    null: Literal["degree"] | None = None,
    order: int = 2,
    tol: float = DEFAULT_TOLERANCE,
    simulate: int | None = None,
    trials: int = 8,
    seed: Seed = 0,
    effort: float = 1.0,
    start: Start = "random",
    threads: int | None = None,
) -> Forecast:
    """Predict how close an estimate comes to the planted vector, as `pmle predict` does.

    Each part of the task is an object, or text in the notation of `pmle predict --help`, as in
    `predict(snr=2, model="t:df=3", loss="huber:delta=1")`. Text that names a Python file runs it.

    Args:
        snr: The signal-to-noise ratio of a model and a loss that are given as text.
        model: The law of the data; Gaussian by default.
        loss: What is maximised; by default the model's own likelihood.
        beta: The four information parameters, in place of `snr`, `model` and `loss`.
        signal: The law of the true entries.
        space: The values of the estimate; by default those of the signal.
        alpha, size, norm, penalty, rows, null, order: As in `Task`.
        tol: The solver's relative tolerance.
        simulate: Also fit sampled matrices of this size N.
        trials, seed, effort, start, threads: As in `Task.simulate`.
    """
    extras = {"size": size, "norm": norm, "penalty": penalty, "rows": rows, "null": null}
    task = TaskOptions(
        snr, model, loss, beta, signal, space, alpha, size, norm, penalty, rows, null, order
    ).checked_task()
    found, simulation = assess(task, tol=tol), None
    if simulate is not None:
        simulation = task.simulate(
            simulate, trials, seed, effort=effort, start=start, threads=threads
        )
    given = {name: each for name, each in extras.items() if each is not None}
    return Forecast(
        found, _rates(found), simulation, given | ({"order": order} if order != 2 else {})
    )


def _rates(found: Assessment) -> dict[str, float]:
    """Those rates that say something about this signal and space."""
    signal, space = found.task.signal, found.task.space
    rates: ErrorRates = error_rates(found.prediction)
    names = ["sign_error" if signal.continuous else "misclassification"]
    # On an interval that goes past 0 on both sides, no entry is exactly 0.
    reaches_zero = 0 in corners(space)
    reaches_zero |= found.task.penalty is not None and space.low < 0 < space.high
    if 0 in signal.atoms and reaches_zero:
        names += ["false_discovery", "power"]
    return {name: asdict(rates)[name] for name in names}


def _heading(found: Assessment, extras: dict[str, Any]) -> str:
    task, prediction = found.task, found.prediction
    phase = "broken" if prediction.symmetry_broken else "unbroken"
    beta = ", ".join(f"{b:.6g}" for b in task.beta)
    rows = [
        ["model", str(task.model)],
        ["loss", "the model's own likelihood" if task.loss == task.model else str(task.loss)],
        ["signal", str(task.signal)],
        ["space", str(task.space)],
        *([] if task.alpha is None else [["alpha", str(task.alpha)]]),
        *([name, str(value)] for name, value in ({"norm": task.norm} | extras).items() if value),
        ["beta", f"({beta}): {prediction.regime}, replica symmetry {phase}"],
    ]
    return _table(rows)


def _accuracy_rows(
    found: Assessment, rates: dict[str, float], trials: Simulation | None
) -> list[list[str]]:
    limit = found.prediction
    rows = [
        ["", "predicted" if limit.converged else "predicted (NOT CONVERGED)"],
        ["cosine", _number(limit.cosine, limit.cosine_error)],
        ["value", _value(found)],
        ["norm S", _number(limit.unweighted.norm)],
        ["overlap |M|", _number(abs(limit.unweighted.overlap))],
    ]
    if trials is not None:
        rows[0].append(
            f"simulated (N = {trials.n}, {trials.trials} trial{'s' * (trials.trials > 1)})"
        )
        if limit.leading:
            rows[2][1] += f"; at this N, {_number(trials.predicted_value)}"
        columns = trials.cosine, trials.value, trials.norm, np.abs(trials.overlap)
        for row, samples in zip(rows[1:], columns, strict=True):
            row.append("undefined" if np.isnan(samples).all() else str(average(samples)))
    return rows + [[name.replace("_", " "), _number(rate)] for name, rate in rates.items()]


def _value(found: Assessment) -> str:
    limit = found.prediction
    terms = [f"{_number(limit.leading)} sqrt(N)"] if limit.leading else []
    if not (terms and math.isnan(limit.value)):
        terms.append(_number(limit.value, limit.error))
    return " + ".join(terms)


def _baseline_rows(found: Assessment) -> list[list[str]]:
    rows = [[name, _number(one.cosine), _number(one.mmse)] for name, one in found.baselines.items()]
    return [["baseline", "cosine", "mean squared error"], *rows]


def _reach(found: Assessment) -> str:
    text = "Message passing can reach this value."
    if found.reachable is None:
        text = f"Message passing reaches at least {found.algorithmic_value:.7g}."
    elif not found.reachable:
        text = f"Message passing stops short of this value, at {found.algorithmic_value:.7g}."
    if found.trapped and found.profile is not None:
        return (
            f"A search from M = 0 is trapped behind a barrier of {found.profile.barrier:.2g} N. "
            f"From beyond it, {text[0].lower()}{text[1:]}"
        )
    return text


def _simulation_data(trials: Simulation) -> dict[str, Any]:
    arrays = ("cosine", "value", "norm", "overlap", "mean")
    return {
        "n": trials.n,
        "trials": trials.trials,
        "start": trials.start,
        "average_cosine": trials.average_cosine._asdict(),
        "average_value": trials.average_value._asdict(),
        **fields_of(trials, *arrays),
        "message": trials.message,
    }


def _number(value: float, error: float | None = None) -> str:
    """Five digits, or with an error bound as many as that leaves meaningful."""
    if math.isnan(value):
        return "undefined"
    if not (error and value and math.isfinite(error)):
        return f"{value:.{5 if error is None else 7}g}"
    digits = min(max(math.ceil(math.log10(abs(value) / error)), 1), 12)
    return f"{value:.{digits}g} +- {error:.1g}"


def _table(rows: list[list[str]]) -> str:
    """With a first column of one width in every table."""
    return plain_table(([name.ljust(len("misclassification")), *rest] for name, *rest in rows), 3)
