"""Which loss suits a table, and where Huber's should clip."""

from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from pmle._arguments import FloatArray, one_of
from pmle.data.storage import is_sparse
from pmle.factorizing.entries import Entries, Places

Loss: TypeAlias = Literal["auto", "squares", "huber", "poisson"]

_SAMPLE = 1 << 14
_FEW_VALUES, _COLUMNS_LOOKED_AT = 11, 16  # as on a scale from 0 to 10
_SHARES_INSIDE = np.array([0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.995])
_CHANCE_GAIN = 3.84  # in efficacy over least squares, times the root of the number of entries
_FAR = 30.0  # times the bound; a mean clipped there exists whatever the tails
_WIDEST_CLIP = 8.0  # in deviations: Gaussian noise never gets there, and a stray entry does


class Sample(NamedTuple):
    """Observed entries, drawn at random."""

    rows: Places
    columns: Places
    values: FloatArray
    pairs: Places  #: (2, count) places among these, of entries that share a column


class Clip(NamedTuple):
    """Huber's score, psi(e) = clamp(e, -bound, bound), on noise e."""

    bound: float = np.inf
    slope: float = 1.0  #: E psi'
    response: float = 1.0  #: d log E psi^2 / d log (the variance of e)
    skew: float = 0.0  #: about how far the noise's mean lies above the point where E psi = 0


def draw_sample(entries: Entries, random: np.random.Generator) -> Sample:
    n, p = entries.shape
    pairs = int(min(_SAMPLE / 2 * min(n * p / entries.observed, 16), 2 * n * p))
    rows = random.integers(n, size=pairs).repeat(2)
    rows[1::2] = (rows[1::2] + random.integers(1, n, size=pairs)) % n
    columns = random.integers(p, size=pairs).repeat(2)
    values = entries.at(rows, columns)
    seen = ~np.isnan(values)
    both = (np.cumsum(seen) - 1).reshape(-1, 2)[seen[::2] & seen[1::2]]
    return Sample(rows[seen], columns[seen], values[seen], both.T)


def checked_loss(loss: Loss, centre: bool, entries: Entries, sample: Sample) -> Loss:
    """The caller's loss, or for "auto" the one that suits the entries."""
    one_of("loss", loss, get_args(Loss))
    least = entries.margins[1].least.min()
    sparse = is_sparse(entries.table.values)
    if loss == "poisson" and least < 0:
        raise ValueError(f"the Poisson loss is for counts, but the table holds {least:g}")
    if loss == "poisson" and not centre:
        raise ValueError("the Poisson loss fits the columns' means, so it needs centre=True")
    if loss == "huber" and sparse:
        raise ValueError("Huber's loss needs a dense table; pass X.toarray(), or another loss")
    if loss != "auto":
        return loss
    if centre and _are_counts(entries, sample):
        return "poisson"
    return "squares" if sparse or _take_few_values(entries) else "huber"


def _take_few_values(entries: Entries) -> bool:
    """Whether most columns do. A rare value is then no outlier, and a linear score is best."""
    places = entries.kept[1][:: -(-entries.shape[1] // _COLUMNS_LOOKED_AT)]
    steps = np.diff(np.sort(entries.columns(places), axis=0), axis=0)  # NaN sorts last
    distinct = 1 + np.count_nonzero(steps > 0, axis=0)
    few = (distinct <= _FEW_VALUES) & (np.count_nonzero(steps == 0, axis=0) >= distinct)
    return bool(few.mean() >= 0.75)


def _are_counts(entries: Entries, sample: Sample) -> bool:
    """Whole numbers that vary at least as counts do, and have zeros or rows of different sizes."""
    rows, columns = entries.margins
    if not entries.whole or entries.symmetric or columns.least.min() < 0 or columns.most.max() <= 2:
        return False
    if (zeros := entries.zeros / entries.observed) > 0.5:
        return True
    # Scores on a short scale are whole numbers too, but vary far less than counts of their size.
    values = sample.values[sample.pairs]
    if np.sum(np.diff(values, axis=0) ** 2) <= 0.8 * values.sum():
        return False
    if zeros > 0.01:
        return True
    # A row's size multiplies its entries, and the variance of their noise by at least as much. A
    # factor that all columns share does the first alone, and one dominant column the second.
    sizes = (rows.sums / rows.counts * (entries.observed / rows.sums.sum()))[sample.rows]
    residuals = sample.values - sizes * (columns.sums / columns.counts)[sample.columns]
    closer = np.abs(np.diff(values / sizes[sample.pairs], axis=0)) < np.abs(np.diff(values, axis=0))
    x, y = (np.diff(np.log(z)[sample.pairs], axis=0)[0] for z in (sizes, residuals**2 + 0.25))
    return bool(closer.mean() > 0.5 and x @ y > max(x @ x / 2, 3 * np.sqrt(x**2 @ y**2)))


def best_clip(residuals: FloatArray, entries: float) -> Clip:
    """The bound with the largest efficacy (E psi')^2 / E psi^2 on a sample from `entries`."""
    squares = np.sort(residuals**2)
    if not len(squares) or not squares[len(squares) // 2 - 1] > 0:
        return Clip()
    places = (_SHARES_INSIDE * (len(squares) - 1)).astype(np.intp)
    inside = np.cumsum(squares)[places] / len(squares)
    variances = inside + (1 - _SHARES_INSIDE) * squares[places]
    efficacies = _SHARES_INSIDE**2 / variances
    # Near its best the efficacy is flat, and a wider bound lets the scales settle sooner.
    best = np.flatnonzero(efficacies >= 0.99 * efficacies.max())[-1]
    if efficacies[best] * squares.mean() < 1 + _CHANCE_GAIN / np.sqrt(min(entries, _SAMPLE)):
        return Clip(_WIDEST_CLIP * float(np.sqrt(squares.mean())))
    bound, slope = float(np.sqrt(squares[places[best]])), _SHARES_INSIDE[best]
    response = max(inside[best] / variances[best], 0.4)  # a smaller one would overshoot
    narrow, wide = (np.clip(residuals, -end, end).mean() for end in (bound, _FAR * bound))
    return Clip(bound, slope, response, wide - narrow / slope)
