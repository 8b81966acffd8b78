"""Tests on what a linear fit leaves: is there another factor, and is the rest independent noise?"""

import math
from typing import NamedTuple

import numpy as np

from pmle._arguments import FloatArray
from pmle.data.storage import is_sparse
from pmle.factorizing.entries import SIDES, Operator, Pair, each_side
from pmle.factorizing.linear import LinearFit, Spikes

MOST_CHOSEN_RANK = 50

_FEWEST_COPIES = 6
_CLEAR = 8.0  # standard deviations of the copies, beyond which more of them would change nothing
_MARGIN = 0.3  # of those deviations, since the copies are not exactly like the residuals
_TOLERANCE = 2e-3  # on the residual; the value's own error is about its square over the gap
_PROBED_ENTRIES = 20_000
_FEWEST_DIMENSIONS = 10
_WIDEST_BULK = 1.25
_LARGEST_DOUBT = 0.05  # in a cosine


class Rest(NamedTuple):
    """What the factors leave."""

    width: float  #: the variance of its eigenvalues, over that for independent noise
    objections: tuple[str, ...]


class Spectrum(NamedTuple):
    """Singular values in falling order, in units of the edge of the noise's bulk."""

    values: FloatArray
    noise: FloatArray  #: where independent noise puts those after the factors': NaN for a factor


def choose_rank(fit: LinearFit, level: float, most: int) -> None:
    """Raise the fit's rank until what is left passes for noise.

    The top singular value of the residuals is compared with those of copies whose entries have
    random signs. These keep the variance of every entry, so uneven or heavy-tailed noise raises
    no false alarm. The test stops at the first copy that is as large.
    """
    most = max(min(most, min(fit.freedom) // 2), 1)
    fit.settle(0)
    while fit.rank < min(most, min(fit.freedom) - 1) and not fit.noiseless:
        directions = fit.fitted_directions()
        values = _top_values(fit.noise, directions, min(max(fit.rank, 3), most - fit.rank), fit)
        copies: list[float] = []
        bar = math.inf
        while bar >= values[0] > max(copies, default=0.0) and (len(copies) + 1) * level < 1:
            fit.report()
            copies.append(_top_values(_signed_copy(fit), directions, 1, fit)[0])
            if (len(copies) + 1) * level >= 1:
                bar = max(copies) + _MARGIN * float(np.std(copies))
            elif len(copies) >= _FEWEST_COPIES:
                bar = float(np.mean(copies) + _CLEAR * np.std(copies, ddof=1))
        if values[0] <= bar:
            fit.load()
            return
        fit.settle(fit.rank + int(np.count_nonzero(values > bar)))


def describe_rest(fit: LinearFit) -> Rest:
    """The stated accuracy rests on the Marchenko-Pastur law, so this tests the residuals by it."""
    directions = fit.fitted_directions()
    n, p = (size - fit.rank for size in fit.freedom)
    if fit.rank == 0 or fit.noiseless:
        return Rest(1.0, ())
    if min(n, p) < max(_FEWEST_DIMENSIONS, 2 * fit.rank):
        few = (
            f"With rank {fit.rank}, the table has too few {'rows' if n < p else 'columns'} for "
            "its noise to be told from its signal."
        )
        return Rest(math.nan, (few,))
    width, error = _bulk_width(fit, directions)
    if not fit.settled:
        return Rest(width, ("The levels of the noise did not settle, so they may hold signal.",))
    sure = max(width - 3 * error, 1.0)
    # Correlated noise acts like independent noise in a table with a longer short side.
    widened = (
        (round(fit.freedom[0] * sure), p + fit.rank)
        if n < p
        else (n + fit.rank, round(fit.freedom[1] * sure))
    )
    doubts = fit.spikes.cosines(int(n < p)) - Spikes.of(fit.values, widened).cosines(int(n < p))
    if sure <= _WIDEST_BULK and doubts.max() <= _LARGEST_DOUBT:
        return Rest(width, ())
    cause = (
        f"What the factors leave is not independent noise: the variance of its eigenvalues is "
        f"{width:.3g} times that of noise"
    )
    if sure <= _WIDEST_BULK:
        return Rest(width, (f"{cause}, and the weakest factors could be a part of it.",))
    return Rest(width, (f"{cause}. It is correlated, or holds further factors.",))


def spectrum(fit: LinearFit, count: int) -> Spectrum:
    count = min(max(count, fit.rank + 1), min(fit.freedom) - 1)
    start = fit.random.standard_normal(min(fit.table.shape))
    values = fit.table.singular_vectors(count, start, _TOLERANCE)[0]
    # Marchenko and Pastur's law of d^2 = m + M + 2 sqrt(m M) cos t has the density sin^2 t / d^2.
    short, long = sorted(size - fit.rank for size in fit.freedom)
    angles = np.linspace(0, math.pi, 2000, endpoint=False)
    squares = short + long + 2 * math.sqrt(short * long) * np.cos(angles)
    shares = np.cumsum(np.sin(angles) ** 2 / squares)
    places = (np.arange(count) - fit.rank + 0.5) / short
    noise = np.sqrt(np.interp(places, shares / shares[-1], squares, left=np.nan))
    edge = sum(map(math.sqrt, fit.freedom))
    return Spectrum(values / edge, noise / edge)


def _bulk_width(fit: LinearFit, directions: Pair) -> tuple[float, float]:
    """`Rest.width` and its standard error.

    With G the Gram matrix on the shorter side, scaled to a mean eigenvalue of 1, it comes from
    |(G - I) z|^2 for random signs z.
    """
    rest, total = _deflated(fit.noise, directions)
    short = rest.short_side
    m, other = (fit.freedom[side] - fit.rank for side in (short, 1 - short))
    n = rest.shape[short]
    count = max(_PROBED_ENTRIES // n, 4)
    probes = np.eye(n) if n <= count else fit.random.choice([-1.0, 1.0], (count, n))
    probes -= probes @ directions[short].T @ directions[short]
    # A few at a time, since the images on the longer side could outweigh the table.
    parts = np.array_split(probes, -(-len(probes) // min(max(n // 16, 1), 8)))
    images = np.vstack([rest.times(short, rest.times(1 - short, part)) for part in parts])
    squares = np.sum((images * (m / total) - probes) ** 2) / np.sum(probes**2)
    return float(squares * other / (m + 1)), math.sqrt(4 / m**2 + (n > count) * 5 / (count * m))


def _deflated(noise: Operator, directions: Pair) -> tuple[Operator, float]:
    """Projected off orthonormal vectors on each side, and then its sum of squares."""
    total = float(noise.power_sums(0, 2).sum())
    for side in SIDES:
        if len(directions[side]):
            images = noise.times(1 - side, directions[side])
            terms = -directions[side], images
            noise, total = noise.plus(terms[side], terms[1 - side]), total - np.sum(images**2)
    return noise, total


def _top_values(noise: Operator, directions: Pair, count: int, fit: LinearFit) -> FloatArray:
    """As shares of the whole, since a copy loses more than the data do by the projection."""
    rest, total = _deflated(noise, directions)
    start = fit.random.standard_normal(min(rest.shape))
    return rest.singular_vectors(count, start, _TOLERANCE)[0] / math.sqrt(max(total, 1e-300))


def _signed_copy(fit: LinearFit) -> Operator:
    entries, noise = fit.entries, fit.noise
    implicit = is_sparse(entries.table.values) and entries.table.absent == "zero"
    if implicit:
        fit.load()
        wanted = each_side(lambda side: np.maximum(noise.power_sums(side, 2), 0))
    entries.engine.flip_signs(int(fit.random.integers(2**63)))
    # There the signs go on the entries themselves, which still hold the means and the signal.
    for side in (1, 0, 1) if implicit else ():
        scales = list(noise.scales)
        scales[side] = scales[side] * np.sqrt(wanted[side] / (noise.power_sums(side, 2) + 1e-30))
        noise = Operator.scaled(entries.engine, (scales[0], scales[1]))
    return noise
