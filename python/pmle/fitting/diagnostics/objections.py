"""The theory's assumptions, each with what to do when the data break it."""

import math

import numpy as np

from pmle._arguments import FloatArray
from pmle._eigen import top_eigenpair
from pmle.fitting.diagnostics.spike import Spike
from pmle.fitting.likelihood import Moments, PseudoLikelihood
from pmle.fitting.search import Settings
from pmle.spaces import Finite

_FEWEST_ROWS = 100
_MOST_UNEVENNESS = 0.15  # the row variances' relative spread, beyond that of sampling
_LARGEST_ENTRY = 0.7  # of the noise's norm per row; at 1 it makes an eigenvalue of its own
_MOST_KURTOSIS = 0.05  # of N, beyond the 6 of Laplace noise
_MOST_OFFSET = 0.2  # b4 sqrt(N / b1)
_MOST_IMBALANCE = 0.1  # (E x0)^2 / E x0^2


def about_gram(n: int, skewness: float) -> str:
    return (
        "The entries are not independent: their spectrum is that of inner products or distances "
        f"over about {n / skewness**2:,.0f} samples. The test for structure allows for that, if "
        "the samples are independent and of equal scale. If you have the table of samples, give "
        "it to cluster or factorize."
    )


def is_uneven(moments: Moments) -> bool:
    """For scores whose row variances average 1."""
    return bool(moments.squares.var() - moments.fourths.mean() > _MOST_UNEVENNESS**2)


def about_noise(
    rest: PseudoLikelihood, moments: Moments, graph: bool, generator: np.random.Generator
) -> list[str]:
    """The theory needs a large matrix of even, light-tailed noise with nothing else in it.

    `rest` is what the spike leaves, scaled so that the spectrum of noise ends at 2.
    """
    n, objections = rest.n, []
    variances, fourth = moments.squares, moments.fourths.mean()
    if n < _FEWEST_ROWS:
        objections.append(f"The theory is for large matrices, and this one has only {n} rows.")
    if is_uneven(moments):
        low, high = np.percentile(variances, [5, 95])
        objections.append(
            f"The noise is uneven, and no scale for each row explains it: the middle 90% of row "
            f"variances run from {low:.2g} to {high:.2g} times their mean. They may follow "
            "the groups."
        )
    if n >= _FEWEST_ROWS and (fourth > _MOST_KURTOSIS + 6 / n or moments.largest > _LARGEST_ENTRY):
        fault = f"A few entries carry much of the variance (kurtosis {n * fourth:.3g})"
        if not graph and rest.complete:
            return [*objections, f'{fault}, with tails too heavy. Use loss="huber".']
        objections.append(f"{fault}: the matrix is too sparse, or its tails too heavy.")
    if objections:
        return objections
    end = top_eigenpair(rest.product(), generator.standard_normal(n), 2e-3, both_ends=True)[0]
    if abs(end) <= 2.05 + variances.var() + 4 * n ** (-2 / 3):
        return []
    advice = (
        "more than two groups: use cluster"
        if end > 0
        else 'groups of the opposite kind: use groups="either"'
    )
    return [
        f"One signal does not explain the data: an eigenvalue of {end:.3g} remains, where noise "
        f'ends at -2 and 2. There may be {advice}. For row effects, use null="rows".'
    ]


def about_estimator(
    spike: Spike, offset: float, noise: float, x: FloatArray, settings: Settings
) -> list[str]:
    """`offset` is N times the mean score."""
    objections = []
    allowed = _MOST_OFFSET * spike.offset + (_MOST_OFFSET + 4 / math.sqrt(len(x))) * noise
    if settings.null in (None, "matrix") and abs(offset - spike.offset) > allowed:
        objections.append(
            "The loss is ill-scored on these data: its score has a mean that the signal does "
            'not explain, which drags the estimate to a constant. Use null="mean".'
        )
    unbalanced = spike.eigenvalue > 0 and x.mean() ** 2 > _MOST_IMBALANCE * np.mean(x**2)
    if (
        unbalanced
        and settings.null in ("degree", "rows")
        and not isinstance(settings.space, Finite)
    ):
        objections.append(
            f"The {settings.null} null takes the signal's mean, which an interval cannot restore. "
            'Use a finite space, or null="mean".'
        )
    if not x.any():
        objections.append("The estimate is 0, which has no cosine. Use a smaller snr, or no loss.")
    return objections
