"""The Bayes estimate of a task: message passing with its own model and signal."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pmle._arguments import FloatArray, Seed, checked_seed, thread_count, whole_number
from pmle._progress import Progress
from pmle.data import as_matrix
from pmle.data.convert import aligned_vector
from pmle.data.matrix import Absent, Labels
from pmle.fitting.likelihood import PseudoLikelihood
from pmle.inference.groups import MOST_ROUNDS
from pmle.models import Model
from pmle.signals import Signal
from pmle.spaces import Interval
from pmle.tasks.vector_result import VectorResult


@dataclass(frozen=True, eq=False, repr=False)
class PosteriorMean(VectorResult):
    """What approximate message passing reached. For large N, no known fast method does better.

    Attributes:
        x: Each entry's posterior mean. With a symmetric signal, -x is as good.
        variances: Each entry's posterior variance.
        value: The Bethe log-likelihood of the data over that of no signal, divided by N.
        converged: Whether the iteration settled.
        rounds: How many it took.
        labels: The rows' names, if they have any.
    """

    x: FloatArray
    variances: FloatArray
    value: float
    converged: bool
    rounds: int
    labels: Labels | None

    def __repr__(self) -> str:
        return f"PosteriorMean(n={len(self.x)}, rounds={self.rounds}, converged={self.converged})"


def posterior_mean(
    Y: Any,
    model: Model,
    signal: Signal,
    seed: Seed,
    *,
    absent: Absent | None = None,
    starts: ArrayLike | None = None,
    max_rounds: int = MOST_ROUNDS,
    threads: int | None = None,
) -> PosteriorMean:
    """With Fisher information J, the score over sqrt(N J) is xi xi' / N + noise, xi = J^(1/4) x."""
    from pmle._native import search

    seed, threads = checked_seed(seed), thread_count(threads)
    rounds, matrix = whole_number("max_rounds", max_rounds, 1, 2**30), as_matrix(Y, absent, threads)
    n, reach = matrix.n, float(np.abs(signal.atoms).max()) or 1.0
    information = model.fisher_information * matrix.pairs / math.comb(n, 2)
    if not 0 < information < math.inf:
        raise ValueError(
            f"message passing needs a positive, finite Fisher information, not {information:g}"
        )
    data = PseudoLikelihood(matrix.storage, matrix.pairs, threads)
    target, unit = data.with_loss(model, Interval(-reach, reach)), information**0.25
    start = np.empty(0) if starts is None else aligned_vector("starts", starts, n, matrix.labels)
    if not np.isfinite(start).all():
        raise ValueError("starts must be finite")
    # The spike's strength, as read from the top eigenvalue, is capped at that of the signal's law.
    factor, most = 1 / math.sqrt(n * information), max(unit**2 * signal.second_moment, 1.0)
    law = unit * signal.atoms, signal.weights
    with Progress("Passing messages") as progress:
        means, variances, value, rounds, converged = search.signal_posterior(
            target, factor, most, *law, unit * start, rounds, seed, progress
        )
    return PosteriorMean(
        means / unit, variances / unit**2, value / n, converged, rounds, matrix.labels
    )
