"""pmle predict: a task's limiting accuracy, its baselines, and optionally a simulation."""

import argparse
import math
import textwrap
from dataclasses import asdict
from typing import Any

import numpy as np

from pmle._tables import plain_table
from pmle.cli.report import Report
from pmle.cli.simulation_options import add_simulation_arguments, simulation_arguments
from pmle.cli.task_options import add_task_arguments, task_from_arguments
from pmle.decisions import Assessment, ErrorRates, assess, error_rates
from pmle.tasks import Simulation
from pmle.tasks.simulation import average

_EXAMPLES = """\
Predict how close an estimate comes to the planted vector as N grows.

examples:
  pmle predict --snr 1.5 --simulate 2500
  pmle predict --snr 1.5 --loss gaussian:snr=3 --space interval:-1,1
  pmle predict --snr 2 --model t:df=3 --loss huber:delta=1
  pmle predict --snr 1 --model bernoulli:p=0.3 --loss gaussian --alpha auto
  pmle predict --snr 25 --signal sparse-rademacher:rho=0.04
  pmle predict --beta 1,0,0,0 --tol 1e-10
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = _EXAMPLES
    add_task_arguments(parser)
    add_simulation_arguments(parser)


def run(arguments: argparse.Namespace) -> Report:
    task = task_from_arguments(arguments)
    found = assess(task, tol=arguments.tol)
    rates = _rates(found)
    trials = None
    if arguments.simulate is not None:
        trials = task.simulate(arguments.simulate, **simulation_arguments(arguments))
    notes = [found.prediction.message, "" if trials is None else trials.message]
    sections = [
        _heading(found, _extras(arguments)),
        _table(_accuracy_rows(found, rates, trials)),
        _table(_baseline_rows(found)),
        textwrap.fill(_reach(found), 88),
        *(textwrap.fill(note, 88) for note in notes if note),
    ]
    data = {
        "task": {name: str(getattr(task, name)) for name in ("model", "loss", "signal", "space")}
        | {"alpha": task.alpha}
        | _extras(arguments),
        **found.to_dict(),
        **rates,
        "reachable": found.reachable,
        "algorithmic_value": found.algorithmic_value,
        "trapped": found.trapped,
        "message": found.prediction.message,
        "simulation": None if trials is None else _simulation_data(trials),
    }
    return Report("\n\n".join(sections), data)


def _rates(found: Assessment) -> dict[str, float]:
    """Those rates that say something about this signal and space."""
    signal, space = found.task.signal, found.task.space
    rates: ErrorRates = error_rates(found.prediction)
    names = ["sign_error" if signal.continuous else "misclassification"]
    # On an interval that goes past 0 on both sides, no entry is exactly 0.
    reaches_zero = 0 in getattr(space, "values", (space.low, space.high))
    reaches_zero |= found.task.penalty is not None and space.low < 0 < space.high
    if 0 in signal.atoms and reaches_zero:
        names += ["false_discovery", "power"]
    return {name: asdict(rates)[name] for name in names}


def _extras(arguments: argparse.Namespace) -> dict[str, Any]:
    """As they were typed."""
    names = ("size", "norm", "penalty", "rows", "null") + ("order",) * (arguments.order != 2)
    return {
        name: getattr(arguments, name) for name in names if getattr(arguments, name) is not None
    }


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
        **{name: getattr(trials, name) for name in arrays},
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
