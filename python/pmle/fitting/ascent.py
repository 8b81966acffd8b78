"""Projected gradient ascent on the pseudo-likelihood, as in the paper's experiments."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pmle._arguments import (
    FloatArray,
    Seed,
    checked_seed,
    positive_number,
    thread_count,
    whole_number,
)
from pmle._display import Displayed
from pmle._progress import Progress
from pmle.beta import Alpha, as_alpha
from pmle.data import as_matrix
from pmle.data.convert import aligned_vector
from pmle.data.matrix import Absent, Labels
from pmle.fitting.declaration import null_name, on_likelihood
from pmle.fitting.likelihood import PseudoLikelihood
from pmle.fitting.result import cosines
from pmle.fitting.settings import Settings
from pmle.models import as_model
from pmle.spaces import PLUS_MINUS_ONE, SpaceLike, as_space


@dataclass(frozen=True, eq=False, repr=False)
class Ascent(Displayed):
    """A path to a local maximum. `fit` usually finds a higher one.

    Attributes:
        x: The last iterate, moved to the nearest point of the space.
        value: (objective at x - objective at 0) / N, as in `fit`.
        trajectory: (steps taken + 1, N) iterates in the space's convex hull.
        values: The value at each of them.
        converged: Whether it stopped moving before the steps ran out.
        labels: The rows' names, if they have any.
    """

    x: FloatArray
    value: float
    trajectory: FloatArray
    values: FloatArray
    converged: bool
    labels: Labels | None = None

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
    space: SpaceLike = PLUS_MINUS_ONE,
    null: Any = "mean",
    alpha: Alpha = "auto",
    *,
    absent: Absent | None = None,
    steps: int = 100,
    step_size: float | None = None,
    start: ArrayLike | None = None,
    seed: Seed = 0,
    threads: int | None = None,
) -> Ascent:
    """Repeat x <- clip(x + step_size * gradient) on the objective of `fit`.

    It moves in the convex hull of `space`, from `start` or from a uniformly random point.
    Without `step_size`, the step grows after a gain and is halved until there is one.
    """
    from pmle._native import search

    space, steps = as_space(space), whole_number("steps", steps)
    step = None if step_size is None else positive_number("step_size", step_size)
    generator, loss = np.random.default_rng(checked_seed(seed)), as_model("loss", loss)
    matrix = as_matrix(Y, absent, threads)
    settings = Settings(space, null_name(null, loss), as_alpha(alpha))
    if start is None:
        start = generator.uniform(space.low, space.high, matrix.n)
    first = aligned_vector("start", start, matrix.n, matrix.labels)
    if not np.isfinite(first).all():
        raise ValueError("start must be finite")

    def ascend(target: PseudoLikelihood) -> tuple[FloatArray, FloatArray, float, bool]:
        with Progress("Gradient ascent") as progress:
            return search.ascend(target, settings, first, steps, step, progress)

    states, values, value, converged = on_likelihood(
        ascend, matrix, loss, space, null, thread_count(threads)
    )
    n, states = matrix.n, states.reshape(-1, matrix.n)
    return Ascent(
        space.project(states[-1]), value / n, states, values / n, converged, matrix.labels
    )
