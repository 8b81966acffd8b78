"""Projected gradient ascent on the pseudo-likelihood, as in the paper's experiments."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pmle._arguments import FloatArray, checked_seed, positive_number, whole_number
from pmle._progress import Progress
from pmle.beta import Alpha, as_alpha
from pmle.fitting.likelihood import PseudoLikelihood
from pmle.fitting.nulls import checked_null
from pmle.fitting.result import cosines
from pmle.fitting.targets import pseudo_likelihood, threads_for
from pmle.inputs import as_matrix
from pmle.inputs.convert import aligned_vector
from pmle.inputs.matrix import Labels
from pmle.inputs.passes import sharing_passes
from pmle.models import as_model
from pmle.spaces import PLUS_MINUS_ONE, Interval, Space, as_space

_GROWTH = 1.2
_STILL = 1e-7  # of the space's width


@dataclass(frozen=True, eq=False, repr=False)
class Ascent:
    """A path to a local maximum. `fit` usually finds a higher one."""

    x: FloatArray  #: the last iterate, moved to the nearest point of the space
    value: float  #: (objective at x - objective at 0) / N, as in `fit`
    trajectory: FloatArray  #: (steps taken + 1, N) iterates in the space's convex hull
    values: FloatArray  #: the value at each of them
    converged: bool  #: whether it stopped moving before the steps ran out
    labels: Labels | None = None  #: the rows' names, if they have any

    def cosines(self, truth: ArrayLike) -> FloatArray:
        """|cosine| between each iterate and `truth`."""
        return cosines(
            self.trajectory, aligned_vector("the truth", truth, len(self.x), self.labels)
        )

    def __repr__(self) -> str:
        steps = len(self.values) - 1
        return f"Ascent(value={self.value:.6g}, {steps=}, converged={self.converged})"


def gradient_ascent(
    Y: Any,
    loss: Any,
    space: Space = PLUS_MINUS_ONE,
    null: Any = "mean",
    alpha: Alpha = "auto",
    *,
    steps: int = 100,
    step_size: float | None = None,
    start: ArrayLike | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Ascent:
    """Repeat x <- clip(x + step_size * gradient) on the objective of `fit`.

    It moves in the convex hull of `space`, from `start` or from a uniformly random point.
    Without `step_size`, the step grows after a gain and is halved until there is one.
    """
    space, steps = as_space(space), whole_number("steps", steps)
    step = None if step_size is None else positive_number("step_size", step_size)
    generator, loss = np.random.default_rng(checked_seed(seed)), as_model("loss", loss)
    with sharing_passes(threads):
        matrix = as_matrix(Y)
    if start is None:
        start = generator.uniform(space.low, space.high, matrix.n)
    first = aligned_vector("start", start, matrix.n, matrix.labels)
    if not np.isfinite(first).all():
        raise ValueError("start must be finite")
    with sharing_passes(threads_for(loss, matrix.n, threads)):
        target = pseudo_likelihood(matrix, loss, space, checked_null(null, matrix), as_alpha(alpha))
        path = _ascend(target, space, first, steps, step)
        if target.overrates(path.trajectory[-1], path.values[-1] * matrix.n):
            return _ascend(target.cautious(), space, first, steps, step)
        return path


def _ascend(
    target: PseudoLikelihood, space: Space, start: FloatArray, steps: int, step_size: float | None
) -> Ascent:
    hull, width = Interval(space.low, space.high), space.high - space.low
    x = hull.project(start)
    value, gradient = target.value_and_gradient(x)
    step = step_size or 0.1 * width / (np.abs(gradient).mean() or 1.0)
    trajectory, values, converged = [x], [value], False
    with Progress("Gradient ascent") as progress:
        while len(values) <= steps:
            trial = hull.project(x + step * gradient)
            converged = bool(np.abs(trial - x).max() <= _STILL * width)
            if converged:
                break
            trial_value, trial_gradient = target.value_and_gradient(trial)
            if step_size is None:
                # Armijo's rule: keep a fair share of the gain that the slope promises.
                gained = trial_value - value >= 0.1 * gradient @ (trial - x)
                step *= _GROWTH if gained else 0.5
                if not gained:
                    continue
            x, value, gradient = trial, trial_value, trial_gradient
            trajectory.append(x)
            values.append(value)
            progress(len(values) / (steps + 1))
    x, n, labels = space.project(x), len(x), target.data.matrix.labels
    return Ascent(
        x, target.value(x) / n, np.array(trajectory), np.array(values) / n, converged, labels
    )
