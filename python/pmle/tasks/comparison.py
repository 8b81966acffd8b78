"""Whether two tasks are the same problem, and the Gaussian task that any task is."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, cast

import numpy as np

from pmle._arguments import FloatArray
from pmle._display import Displayed
from pmle.beta import Alpha, as_beta
from pmle.models import Gaussian, Noiseless, Quadratic, information_report
from pmle.signals import Signal
from pmle.spaces import PLUS_MINUS_ONE, Space, SpaceLike, one_modulus
from pmle.tasks.task import Task

if TYPE_CHECKING:
    from pmle.theory import Prediction

_SAME_PARAMETER = 1e-9
_SAME_MAXIMIZER = 1e-4  # relative to S, sqrt(S E x0^2) and sqrt(S)


@dataclass(frozen=True)
class Equivalence(Displayed):
    """Whether two tasks behave alike as N grows.

    Attributes:
        strong: Whether they have the same information parameters, signal, space and correction.
        coarse: Whether they have the same maximisers, hence accuracy; None if a solve did not
            converge.
        reason: Why, in words.
    """

    strong: bool
    coarse: bool | None
    reason: str

    def __str__(self) -> str:
        verdicts = {True: "Coarsely equivalent", False: "Not equivalent", None: "Undecided"}
        return f"{'Strongly equivalent' if self.strong else verdicts[self.coarse]}: {self.reason}."

    def __bool__(self) -> bool:
        """Whether they are equivalent in either sense."""
        return bool(self.coarse)


def universal_task(
    beta: Iterable[float] | Task,
    signal: Signal | None = None,
    space: SpaceLike | None = None,
    alpha: Alpha = None,
) -> Task:
    """The Gaussian task with these information parameters, or the one equivalent to a task.

    Y = b2 x0 x0' / sqrt(N) + b4 + sqrt(b1) G with G from the GOE, and the loss is
    -(y - w)^2 / 2 - (b3 - 1) w^2 / 2. Signal and space default to the task's, or to +-1.
    """
    if isinstance(beta, Task):
        alpha = beta.alpha if alpha is None else alpha
        plain = universal_task(
            beta.beta, signal or beta.signal, beta.space if space is None else space, alpha
        )
        return replace(plain, **beta.extras)
    b1, b2, b3, b4 = as_beta(beta)
    model = Gaussian(b2, b4, math.sqrt(b1)) if b1 else Noiseless(b2, b4)
    return Task(
        model,
        Quadratic(b3),
        signal or Signal.rademacher(),
        PLUS_MINUS_ONE if space is None else cast(Space, space),
        alpha,
    )


def equivalence(first: Task, second: Task) -> Equivalence:
    """Compare two tasks. Where no sufficient condition applies, both are solved."""
    for task in (first, second):
        if not isinstance(task, Task):
            raise TypeError(f"equivalence compares two pmle.Task objects, not {task!r}")
    if (first.signal, first.space) != (second.signal, second.space):
        return _from_maximizers(first, second, "their signals or spaces differ")
    if first.extras != second.extras:
        return _from_maximizers(first, second, "their constraints, penalties or rows differ")
    errors = _slack(first), _slack(second)
    betas = np.array([first.beta, second.beta])
    same = np.abs(betas[0] - betas[1]) <= errors[0] + errors[1]
    if same.all() and _score_sign(first) == _score_sign(second) and _same_ridge(first, second):
        listed = ", ".join(f"{value:.6g}" for value in first.beta)
        return Equivalence(True, True, f"both have the information parameters ({listed})")
    if first.extras:  # a penalty, for one, does not scale with the parameters
        return _from_maximizers(first, second, "their information parameters differ")
    if _score_sign(first) != _score_sign(second):
        return _from_maximizers(first, second, "their scores put them in different regimes")
    if _score_sign(first) > 0:
        reason = (
            "both have b4 > 0 and no correction, so both estimates are the same constant vector"
        )
        return Equivalence(False, True, reason)
    # The objective is a multiple of the other's. On a sphere the b3 term is a constant.
    (one, slack), (other, other_slack) = map(_coefficients, (first, second), errors)
    kept = [0, 1, 3, 4] if one_modulus(first.space) else [0, 1, 2, 3, 4]
    sizes = [float(np.abs(row[kept]).max()) or 1.0 for row in (one, other)]
    gaps = np.abs(one / sizes[0] - other / sizes[1])
    allowed = slack / sizes[0] + other_slack / sizes[1] + _SAME_PARAMETER
    if (gaps <= allowed)[kept].all():
        names = "sqrt(b1) and b2" if len(kept) == 4 else "sqrt(b1), b2 and b3"
        ridge = "" if first.alpha is None and second.alpha is None else ", with any net ridge,"
        sphere = ", and b3 plays no part where |x_i| is constant" if len(kept) == 4 else ""
        reason = f"their {names}{ridge} are all in the ratio {sizes[0] / sizes[1]:.6g}{sphere}"
        return Equivalence(False, True, reason)
    return _from_maximizers(first, second, "their information parameters are not in proportion")


def _slack(task: Task) -> FloatArray:
    """How far each parameter may be from its computed value."""
    error = information_report(task.model, task.loss).error
    return np.array(error) + _SAME_PARAMETER * np.abs(task.beta)


def _coefficients(task: Task, errors: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Of the noise, M^2, S^2, v^2 and v^4 in the equivalent Hamiltonian; and their slack."""
    b1, b2, b3, _ = task.beta
    ridge = 0.0
    if task.alpha is not None:
        ridge = (0.0 if task.alpha == "auto" else task.alpha) - task.ideal_alpha
    quartic = b3 if task.alpha == "auto" else 0.0
    e1, e2, e3, _ = errors
    slack = [
        math.sqrt(b1 + e1) - math.sqrt(b1),
        e2,
        e3,
        e2 * task.signal.mean**2,
        e3 * bool(quartic),
    ]
    return np.array([math.sqrt(b1), b2, b3, ridge, quartic]), np.array(slack)


def _score_sign(task: Task) -> float:
    """b4 matters by its sign alone, and not at all once it is corrected."""
    return float(np.sign(task.beta.b4)) if task.alpha is None else 0.0


def _same_ridge(first: Task, second: Task) -> bool:
    if isinstance(first.alpha, float) and isinstance(second.alpha, float):
        return math.isclose(first.alpha, second.alpha, rel_tol=_SAME_PARAMETER)
    return first.alpha == second.alpha


def _from_maximizers(first: Task, second: Task, why: str) -> Equivalence:
    predictions = first.predict(), second.predict()
    cosines = " and ".join(f"{prediction.cosine:.4f}" for prediction in predictions)
    if not all(prediction.converged for prediction in predictions):
        return Equivalence(False, None, f"{why}, and a solve did not converge (cosines {cosines})")
    # The mean is a coordinate of the maximiser only where both objectives depend on it.
    width = 3 if all(p.regime != "well-scored" for p in predictions) else 2
    one, other = (_points(prediction)[:, :width] for prediction in predictions)
    norm = max(one[:, 0].max(), other[:, 0].max())
    power = max(first.signal.second_moment, second.signal.second_moment)
    sizes = np.array([norm, math.sqrt(norm * power), math.sqrt(norm)])[:width]
    tolerance = _SAME_MAXIMIZER + float(np.nansum([p.cosine_error for p in predictions]))
    close = (np.abs(one[:, None] - other) <= tolerance * sizes).all(axis=2)
    if close.any(axis=0).all() and close.any(axis=1).all():
        return Equivalence(False, True, f"{why}, but their maximisers agree (cosines {cosines})")
    where = " against ".join(
        " or ".join("(" + ", ".join(f"{value:.5g}" for value in top) + ")" for top in points)
        for points in (one, other)
    )
    names = ", ".join("SMv"[:width])
    reason = f"{why}, and their maximisers differ: ({names}) = {where}, cosines {cosines}"
    return Equivalence(False, False, reason)


def _points(prediction: Prediction) -> FloatArray:
    return np.array([(top.norm, top.overlap, top.mean) for top in prediction.maximizers])
