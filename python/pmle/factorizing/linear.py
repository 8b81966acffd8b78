"""The linear fit: a table's means, its noise scales and its top singular vectors.

The model is X_ij / (size_i size_j) = mean_j + L_ij + noise of deviation 1 / (a_i b_j). L has low
rank, and an entry is observed with probability f_i g_j. Sizes are 1 unless the table holds counts.
With psi the score of the standardised residual, and 0 at a missing entry, the working table

    W_ij = gain_i gain_j L_ij + psi_ij / (its deviation)

is the signal plus noise of variance 1, whatever the table's own noise. Each round computes W from
the last L, and L from the singular vectors of W.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from pmle._arguments import FloatArray, Seed, checked_seed, thread_count
from pmle._progress import Progress
from pmle.data.table import as_table
from pmle.factorizing.entries import SIDES, Operator, Pair, each_side, usable_entries
from pmle.factorizing.losses import Clip, Loss, best_clip, checked_loss, draw_sample
from pmle.factorizing.scales import rescaling

_MOST_ROUNDS = 50
_USUAL_REPORTS = 20
_LEAST_STEP, _REGROWTH = 0.25, 1.2
_STRAY_SQUARE = 20.0  # of an entry that dominates its column, in units of the noise's variance
_SETTLED_SCALES = 0.02  # the root mean square change of their logarithms
_SETTLED_SIGNAL = 0.02  # the squared change of L, as a share of the noise in its estimate
#: Of a singular vector, as a share of its statistical error.
_TOLERANCE, _ROUGH_TOLERANCE = 3e-3, 5e-2
_FARTHEST_SHRUNK = 3.0  # deviations of the noise in a singular vector's entry
_SIZE_RANGE = 2.0  # the most by which a row's size may differ from what its total gives
_CLEAR = 5.0  # Tracy-Widom units
_LEAST_NOISE = 1e-5  # as a share of a column's signal; single precision shows no less


class Spikes(NamedTuple):
    """What singular values d of an n x p table with noise of variance 1 say about its signal.

    A term t f g' with unit vectors gives d^2 = (t^2 + n)(t^2 + p) / t^2, once t^4 > n p. The
    left vector's squared cosine with f is (t^4 - n p) / (t^2 (t^2 + n)); for the right one, put p
    for the last n. Both are 0 inside the bulk.
    """

    sizes: FloatArray  #: t
    errors: Pair  #: 1 - squared cosine, which keeps its digits for a strong signal

    @classmethod
    def of(cls, values: FloatArray, shape: tuple[int, int]) -> "Spikes":
        n, p = shape
        excess = np.maximum(values**2 - n - p, 2 * math.sqrt(n * p))
        square = (excess + np.sqrt(np.maximum(excess**2 - 4 * n * p, 0))) / 2
        errors = each_side(
            lambda side: shape[side] * (square + shape[1 - side]) / square / (square + shape[side])
        )
        outside = values > math.sqrt(n) + math.sqrt(p)
        return cls(np.sqrt(square) * outside, each_side(lambda s: np.where(outside, errors[s], 1)))

    def cosines(self, side: int) -> FloatArray:
        return np.sqrt(np.maximum(1 - self.errors[side], 0))


def above_edge(shape: tuple[int, int], deviations: float) -> float:
    """A singular value this many Tracy-Widom units beyond the edge of the noise's bulk."""
    n, p = map(math.sqrt, shape)
    return n + p + deviations * math.cbrt(1 / n + 1 / p) / 2


class LinearFit:
    """Call `settle` with a rank, and again with a higher one if need be.

    Attributes:
        table: W, centred. It is valid until the engine's residuals change.
        values, vectors, spikes: Its largest singular values, their vectors, and their reading.
        noise: W without L and the centring.
        gains: What multiplies L in W.
        signal: L, as a vector on each side for each factor.
        means, sizes, scales, shares, clip: The model's mean_j, sizes, (a, b), (f, g) and score.
        noiseless: Whether the residuals are down to rounding.
        settled: Whether the last `settle` converged.
        offset: Where the score of the standardised noise is centred.
        spread: The law of the rows' log noise variances.
    """

    def __init__(
        self, X: Any, seed: Seed, threads: int | None, loss: Loss, centre: bool, progress: Progress
    ) -> None:
        self.seed, self.progress = checked_seed(seed), progress
        self.random = random = np.random.default_rng(self.seed)
        self.entries = entries = usable_entries(as_table(X), thread_count(threads))
        self._sample = draw_sample(entries, random)
        self.loss = checked_loss(loss, centre, entries, self._sample)
        self.centre, self.clip, self.offset = centre, Clip(), 0.0
        (n, p), (rows, columns) = entries.shape, entries.margins
        self.shares = rows.counts / p, columns.counts / columns.counts.mean()
        self.sizes = self._sizes() if self.loss == "poisson" else (np.ones(n), np.ones(p))
        self._totals = self.sizes[0]
        self.means = columns.sums / columns.counts / self.sizes[1] * centre
        ranges = columns.most - columns.least
        self.scales = np.sqrt(self.sizes[0]), self.sizes[1] / ranges
        # A column of votes may fit exactly, but is no surer than if one entry were off by a step.
        steps = np.minimum(ranges, 2) * entries.whole / np.sqrt(columns.counts)
        self._least_noise = np.maximum(_LEAST_NOISE**2 * ranges, steps) / self.sizes[1]
        self.signal = each_side(lambda side: np.empty((0, entries.shape[side])))
        self.vectors, self._earlier, self.values = self.signal, self.signal, np.empty(0)
        self.spikes = Spikes.of(self.values, self.freedom)
        self._leverages = each_side(lambda side: np.zeros(entries.shape[side]))
        self.settled, self._step, self._reports = False, 1.0, 0
        self._round(0)  # so that the first singular vectors see even noise

    @property
    def rank(self) -> int:
        return len(self.values)

    @property
    def freedom(self) -> tuple[int, int]:
        """The dimensions of each side that the means and the sizes leave."""
        n, p = self.entries.shape
        return n - self.centre, p - (self.loss == "poisson")

    def clear_among(self, values: FloatArray) -> int:
        """How many of these singular values lie far beyond those of noise."""
        return int(np.count_nonzero(values > above_edge(self.freedom, _CLEAR)))

    def settle(self, rank: int) -> None:
        """Least squares comes first, since a clip takes a strong, sparse signal for outliers."""
        self.clip, self.offset, self._step, clipped = Clip(), 0.0, 1.0, False
        for _ in range(_MOST_ROUNDS):
            self.report()
            if clipped:
                self.clip = self._best_clip()
            before, scales = self.rank, self.scales
            self.settled = self._round(rank) and before == rank
            quieter = sum(np.mean(np.log(self.scales[side] / scales[side])) for side in SIDES)
            stalled = self.settled or (before == rank and quieter < _SETTLED_SCALES)
            if stalled and not clipped and self._has_heavy_tails():
                clipped, self.settled, self._step = True, False, 1.0
            elif self.settled:
                break

    def extend(self, count: int, tolerance: float = _TOLERANCE) -> None:
        """Find further singular vectors of W, which stays as it is."""
        self.values, self.vectors = self.table.singular_vectors(
            count, tolerance, self.random, self.vectors
        )
        self.spikes = Spikes.of(self.values, self.freedom)

    def propose(self, factors: Pair) -> None:
        """Add factors of W to L. The next `settle` keeps them if they are among the strongest."""
        self.signal = each_side(lambda s: np.vstack([self.signal[s], factors[s] / self.gains[s]]))
        self.vectors = each_side(lambda side: np.vstack([self.vectors[side], factors[side]]))

    def report(self) -> None:
        """Show progress, though the number of steps to come is not known."""
        self._reports += 1
        self.progress(0.8 * self._reports / (self._reports + _USUAL_REPORTS))

    def load(self) -> None:
        """Give the engine the residuals from which `table` was made."""
        self.entries.engine.load(*self._loaded)

    def nulls(self) -> Pair:
        """On each side, the unit vector along which the means or the sizes were fitted, if any."""
        fitted = self.centre, self.loss == "poisson"
        return each_side(
            lambda s: (self.gains[s] / np.linalg.norm(self.gains[s]))[None][: int(fitted[s])]
        )

    def fitted_directions(self) -> Pair:
        """Orthonormal vectors on each side, along which the residuals are no longer noise."""
        nulls = self.nulls()
        return each_side(lambda s: np.linalg.qr(np.vstack([nulls[s], self.vectors[s]]).T)[0].T)

    def _sizes(self) -> Pair:
        """Each row's total over what the columns' means give for its entries; and those means."""
        totals, columns = self.entries.margins[0].sums, self.entries.margins[1]
        means = columns.sums / columns.counts
        ones = each_side(lambda side: np.ones(self.entries.shape[side]))
        self.entries.engine.load(ones, (ones[0], means), np.inf)
        excess = Operator.scaled(self.entries.engine, ones).times(0, ones[1])[0]
        return totals / np.maximum(totals - excess, means.min()), means

    def _has_heavy_tails(self) -> bool:
        if self.loss != "huber" or self.noiseless:
            return False
        return self._peak > _STRAY_SQUARE or self._best_clip().slope < 1

    def _best_clip(self) -> Clip:
        rows, columns, values, _ = self._sample
        fitted = self.means[columns] + np.einsum(
            "ki,ki->i", self.signal[0][:, rows], self.signal[1][:, columns]
        )
        residuals: FloatArray = (values - fitted) * self.scales[0][rows] * self.scales[1][columns]
        return best_clip(residuals - self.offset, self.entries.observed)

    def _round(self, rank: int) -> bool:
        """Returns whether nothing changed much."""
        a, b = self.scales
        fit = np.vstack([a, self.signal[0] * a]), np.vstack([self.means * b, self.signal[1] * b])
        if self.offset:
            fit = each_side(lambda s: np.vstack([fit[s], np.full((a, b)[s].size, self.offset**s)]))
        self._loaded = (a / self.sizes[0], b / self.sizes[1]), fit, self.clip.bound
        self.load()
        self.noise = self._evened_noise()
        slopes = self.clip.slope, 1.0
        self.gains = each_side(
            lambda s: (a, b)[s] * self.noise.scales[s] * self.shares[s] * slopes[s]
        )
        last = each_side(lambda side: self.signal[side] * self.gains[side])
        self.table = self.noise.plus(*last)
        shifts = self._centre_table(a, b) if self.centre else np.zeros_like(b)
        if self.loss == "poisson":
            self._refit_sizes()
        new = self._estimated_signal(rank)

        change = _distance(new, last)
        # Where few entries are observed a full step can overshoot, and the fit then swings back.
        earlier = each_side(lambda side: self._earlier[side] * self.gains[side])
        swings = len(earlier[0]) == rank > 0 and _distance(new, earlier) < change
        self._step = max(self._step / 2, _LEAST_STEP) if swings else min(self._step * _REGROWTH, 1)
        self._earlier = self.signal
        if self._step < 1:
            new = _blended(new, last, self._step, rank)
        self.signal = each_side(lambda side: new[side] / self.gains[side])
        # A column whose scale is still too wide is not clipped, so its score has a slope of 1.
        self.means = self.means + self._step * (1 + self.clip.slope) / 2 * shifts

        logs = [np.log(self.scales[side] / (a, b)[side]) for side in SIDES]
        moved = max(math.sqrt(np.mean(steps**2)) for steps in logs)
        # With every entry observed and none clipped, W does not depend on L.
        linear = self.clip.bound == math.inf and self.entries.observed >= (a.size - 1) * b.size
        allowed = (10 if linear else 1) * _SETTLED_SIGNAL * rank * sum(self.entries.shape)
        return self.noiseless or (moved < _SETTLED_SCALES and change <= allowed)

    def _centre_table(self, a: FloatArray, b: FloatArray) -> FloatArray:
        """Take the errors of the means and of the offset out of W, and return those of the means.

        A clipped score centres skewed noise off its mean, by an amount that grows with each row's
        noise. That would pass for a factor, so the offset takes up as much as the skew explains.
        """
        null = self.nulls()[0]
        totals = self.table.times(1, null)
        self.table = self.table.plus(-null, totals)
        if self.clip.skew or self.offset:
            rows, columns = self.gains[0] / a, self.gains[1] / b
            along = float(null[0] @ rows)
            rows = rows - along * null[0]
            precision, most = (rows @ rows) * (columns @ columns), -2 * self.clip.skew
            pull = self.table.times(1, rows)[0] @ columns + precision * self.offset
            best = pull * most**2 / (precision * most**2 + 1)
            step = np.clip(best, min(most, 0), max(most, 0)) - self.offset
            self.table, self.offset = self.table.plus(-step * rows, columns), self.offset + step
            totals -= step * along * columns
        shifts: FloatArray = totals[0] / self.gains[1] / np.linalg.norm(self.gains[0])
        return shifts

    def _refit_sizes(self) -> None:
        """Take the errors of the rows' sizes out of W, where they would pass for a factor.

        Totals are the best sizes for Poisson noise. With more noise than that, they give the
        largest columns too much weight. The sizes stay near them, since a strong factor in the
        quietest columns would otherwise be taken for a size.
        """
        null = self.nulls()[1]
        totals = self.table.times(0, null)
        self.table = self.table.plus(totals, -null)
        excess = totals[0] / self.gains[0] / np.linalg.norm(self.gains[1])
        sizes = self.sizes[0] * (1 + self._step * excess)
        self.sizes = (
            np.clip(sizes, self._totals / _SIZE_RANGE, self._totals * _SIZE_RANGE),
            self.sizes[1],
        )

    def _evened_noise(self) -> Operator:
        """The scores, scaled to variance 1 in every row and column. Updates the model's scales."""
        response = self.clip.response
        scales = list(self.scales)

        def scores(variances: Any = (1.0, 1.0)) -> Operator:
            multipliers = each_side(
                lambda s: (scales[s] / self.scales[s]) ** response / np.sqrt(variances[s])
            )
            return Operator.scaled(self.entries.engine, multipliers)

        for side in (1, 0, 1):
            # Larger counts are expected to be less noisy, once divided by their size.
            logs = np.log(self.sizes[side]) - 2 * np.log(scales[side])
            counts = self.entries.margins[side].counts
            steps, level, spread, self._peak = rescaling(
                scores(), side, logs, counts, self._leverages, response
            )
            scales[side] = scales[side] * np.exp(-steps / 2)
            if side == 0:
                # Only the products of the scales matter, so the rows' are kept from drifting.
                drift = float(np.mean(steps))
                scales[0] *= math.exp(drift / 2)
                self.spread = spread._replace(mean=spread.mean - drift, least=spread.least - drift)
        signal = np.linalg.norm(self.signal[0], axis=1) @ np.abs(self.signal[1])
        least = np.maximum(_LEAST_NOISE * signal / math.sqrt(len(scales[0])), self._least_noise)
        columns = np.minimum(scales[1] / math.sqrt(level), 1 / least)
        left = columns * math.sqrt(level) / scales[1]
        self.noiseless = bool(np.quantile(left, 0.9) < 0.5)
        scales[1] *= left ** (1 / response)
        evened = scores((self.shares[0], level * self.shares[1]))
        self.scales = scales[0], columns
        return evened

    def _estimated_signal(self, rank: int) -> Pair:
        """The best estimate of W's signal from its singular vectors, which it updates."""
        # The first round at a rank is never the last, and its scales still hold the signal.
        self.extend(rank, _TOLERANCE if rank == self.rank else _ROUGH_TOLERANCE)
        spikes = self.spikes

        def estimate(side: int) -> FloatArray:
            # A row with fewer entries is shrunk further.
            seen, error = self.shares[side] / self.shares[side].mean(), spikes.errors[side][:, None]
            shrinkage = seen / (error + (1 - error) * seen)
            cosine, vectors = spikes.cosines(side)[:, None], self.vectors[side]
            # A Gaussian prior would leave much of a sparse factor in the residuals, to pass for
            # noise. So no entry is moved far from its unbiased estimate (limited translation).
            limit = _FARTHEST_SHRUNK * np.sqrt(error / (self.freedom[side] * seen))
            least = (np.abs(vectors) - limit) / np.maximum(cosine, 0.5)
            sizes = np.maximum(cosine * shrinkage * np.abs(vectors), least)
            return np.sqrt(spikes.sizes)[:, None] * np.copysign(sizes, vectors)

        nulls = self.centre * self.gains[0] ** 2 / np.sum(self.gains[0] ** 2), 0.0
        # A row's fit absorbs its noise only as far as the columns' vector is trusted.
        self._leverages = each_side(
            lambda side: nulls[side] + (1 - spikes.errors[1 - side]) @ self.vectors[side] ** 2
        )
        return each_side(estimate)


def _distance(first: Pair, second: Pair) -> float:
    """The sum of the squared differences between two low-rank matrices."""
    left, right = np.vstack([first[0], -second[0]]), np.vstack([first[1], second[1]])
    return float(np.sum((left @ left.T) * (right @ right.T)))


def _blended(first: Pair, second: Pair, weight: float, rank: int) -> Pair:
    """The matrix of this rank that is nearest to weight first + (1 - weight) second."""
    left = np.vstack([weight * first[0], (1 - weight) * second[0]])
    right = np.vstack([first[1], second[1]])
    (rows, upper), (columns, lower) = np.linalg.qr(left.T), np.linalg.qr(right.T)
    u, values, v = np.linalg.svd(upper @ lower.T, full_matrices=False)
    return (rows @ (u * values)[:, :rank]).T, v[:rank] @ columns.T
