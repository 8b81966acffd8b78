"""Whether what a linear fit leaves is independent noise."""

import math
from typing import NamedTuple

import numpy as np

from pmle._arguments import FloatArray
from pmle.factorizing.entries import Operator, Pair, each_side
from pmle.factorizing.linear import LinearFit

#: Beyond this, a learned prior takes the noise's tail for signal.
MOST_KURTOSIS = 1.0

#: On the residual. The value's own error is about its square over the gap.
_TOLERANCE, _ROUGH_TOLERANCE = 2e-3, 3e-2
_PROBED_ENTRIES = 20_000
_FEWEST_DIMENSIONS = 10
_WIDEST_BULK = 1.25
#: Noise mixes the vectors of singular values that are g apart, which costs a cosine 1 / (4 g^2).
_LEAST_GAP = 2.2


class Rest(NamedTuple):
    """What the factors leave."""

    width: float  #: the variance of its eigenvalues, over that for independent noise
    objections: tuple[str, ...]


class Spectrum(NamedTuple):
    """Singular values in falling order, in units of the edge of the noise's bulk."""

    values: FloatArray
    noise: FloatArray  #: where independent noise puts those after the factors': NaN for a factor


def describe_rest(fit: LinearFit) -> Rest:
    """The stated accuracy rests on the Marchenko-Pastur law, so this tests the residuals by it."""
    directions = fit.fitted_directions()
    n, p = (size - fit.rank for size in fit.freedom)
    if fit.rank == 0 or fit.noiseless:
        return Rest(1.0, ())
    if min(n, p) < max(_FEWEST_DIMENSIONS, 2 * fit.rank):
        few = (
            f"With so many factors, the table has too few {'rows' if n < p else 'columns'} for "
            "its noise to be told from its signal."
        )
        return Rest(math.nan, (few,))
    rest, total = fit.noise.deflated(directions)
    width, error = _bulk_width(fit, rest, total, directions)
    if not fit.settled:
        return Rest(width, ("The levels of the noise did not settle, so they may hold signal.",))
    if (sure := width - 3 * error) > _WIDEST_BULK:
        wide = (
            "What the factors leave is not independent noise: the variance of its eigenvalues is "
            f"{width:.3g} times that of noise. It is correlated, or holds further factors."
        )
        return Rest(width, (wide,))
    if np.any(projected_kurtoses(fit, fit.vectors)[fit.spikes.sizes > 0] > MOST_KURTOSIS):
        rare = (
            "The factors rest on so few entries of each row or column that their noise is far from "
            "Gaussian."
        )
        return Rest(width, (rare,))
    following = rest.singular_vectors(1, _ROUGH_TOLERANCE, fit.random)[0]
    if (sure > 1 or fit.clear_among(following)) and fit.values[-1] - following[0] < _LEAST_GAP:
        close = (
            "What the factors leave is not independent noise: it holds structure almost as strong "
            "as the weakest factors, which may be mixed with it."
        )
        return Rest(width, (close,))
    return Rest(width, ())


def projected_kurtoses(fit: LinearFit, factors: Pair) -> FloatArray:
    """The excess kurtosis of the noise along each factor, on the side where it is larger.

    For a unit vector v it is the sum of kappa_j v_j^4, where kappa_j is that of line j's noise.
    """

    def along(side: int) -> FloatArray:
        squares = factors[side] ** 2
        excess = fit.noise.power_sums(side, 4) / fit.entries.shape[1 - side] - 3
        return squares**2 @ excess / np.maximum(squares.sum(axis=1) ** 2, 1e-300)

    return np.maximum(*each_side(along))


def spectrum(fit: LinearFit, count: int) -> Spectrum:
    count = min(max(count, fit.rank + 1), min(fit.freedom) - 1)
    values = fit.table.singular_vectors(count, _TOLERANCE, fit.random, fit.vectors)[0]
    # Marchenko and Pastur's law of d^2 = m + M + 2 sqrt(m M) cos t has the density sin^2 t / d^2.
    short, long = sorted(size - fit.rank for size in fit.freedom)
    angles = np.linspace(0, math.pi, 2000, endpoint=False)
    squares = short + long + 2 * math.sqrt(short * long) * np.cos(angles)
    shares = np.cumsum(np.sin(angles) ** 2 / squares)
    places = (np.arange(count) - fit.rank + 0.5) / short
    noise = np.sqrt(np.interp(places, shares / shares[-1], squares, left=np.nan))
    edge = sum(map(math.sqrt, fit.freedom))
    return Spectrum(values / edge, noise / edge)


def _bulk_width(
    fit: LinearFit, rest: Operator, total: float, directions: Pair
) -> tuple[float, float]:
    """`Rest.width` and its standard error.

    With G the Gram matrix on the shorter side, scaled to a mean eigenvalue of 1, it comes from
    |(G - I) z|^2 for random signs z.
    """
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
