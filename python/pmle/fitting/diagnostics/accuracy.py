"""How close an estimate is to the unknown truth, as expected given the data.

Under the theory's assumptions the scores behave like xi xi' / N + Gaussian noise, where xi is the
truth in other units. Message passing gives each entry's posterior, and the cosine is averaged over
that. Unlike the limit from `solve`, this follows the luck of one matrix and of one search.
"""

import math
from collections.abc import Iterable
from statistics import NormalDist
from typing import Any

import numpy as np

from pmle._arguments import FloatArray
from pmle._progress import Progress
from pmle.fitting.diagnostics.constants import WIDENING
from pmle.fitting.diagnostics.spike import Spike, spike_strength
from pmle.fitting.likelihood import PseudoLikelihood
from pmle.spaces import Finite, Space


def group_borders(space: Space) -> FloatArray:
    """Each point of a finite space is a group, and so is each side of an interval."""
    if isinstance(space, Finite):
        return (np.array(space.values[1:]) + space.values[:-1]) / 2
    return np.array([0.0 if space.low < 0 < space.high else (space.low + space.high) / 2])


def theory_accuracy(
    scores: PseudoLikelihood,
    spikes: Iterable[Spike],
    noise: float,
    x: FloatArray,
    space: Space,
    coverage: float,
    centred: bool,
    gains: FloatArray | None,
) -> dict[str, Any]:
    """The fields of a `Check`. The noise's spectrum ends at 2 `noise`.

    Uneven rows have been divided by their scales, which leaves `gains` on the spike.
    """
    from pmle._native import search

    starts = [(spike.vector, spike_strength(spike.eigenvalue / noise)) for spike in spikes]
    law = (
        space.values if isinstance(space, Finite) else (),
        group_borders(space),
        centred,
        np.empty(0) if gains is None else gains,
    )
    with Progress("Passing messages") as progress:
        snr, cosine, variance, wandering, blur, error = search.expected_accuracy(
            scores.scaled(1 / noise).couplings, starts, x, *law, scores.threads, progress
        )
    variance *= (WIDENING / max(1 - snr**-2, len(x) ** (-1 / 3))) ** 2
    reach = NormalDist().inv_cdf((1 + coverage) / 2) * math.sqrt(variance + wandering)
    reach += 1 / len(x) + blur  # entries go wrong one at a time
    interval = max(cosine - reach, 0.0), min(cosine + reach, 1.0)
    return dict(
        snr=snr, cosine=cosine, interval=interval, expected_error=error, error_method="the theory"
    )
