"""The Gaussian additive model Y = sqrt(power) X + Z, for any uniform prior on the sphere."""

from __future__ import annotations

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from pmle._arguments import FloatArray, Seed, check_real, checked_seed, thread_count, whole_number
from pmle._progress import Progress
from pmle.tensor.limits import MAX_SECONDS, duration_text
from pmle.tensor.losses import LOSSES, Curves, average, checked_relative_powers, to_curves
from pmle.tensor.model import IndexArray
from pmle.tensor.overlaps import OverlapCondition, OverlapLaw

_NORM_TOLERANCE = 1e-5  # admits rows that were normalised in float32
_MAX_PAIRED_ROWS = 10_000
_BATCH_ENTRIES = 2**18


class FinitePrior:
    """The uniform law on the rows of an (M, n) array: distinct vectors of norm 1.

    The constrained estimator is Top_s if every row has s equal positive entries and no others, as
    in the sparse tensor model. Otherwise it is the row nearest to the posterior mean.
    """

    def __init__(self, rows: ArrayLike) -> None:
        if np.ma.is_masked(rows):
            raise ValueError("rows has masked entries: fill them in")
        array = np.asarray(rows.toarray() if hasattr(rows, "toarray") else rows)
        check_real("rows", array)
        if array.ndim != 2 or len(array) < 2:
            raise ValueError(f"rows must have the shape (M, n) with M >= 2, not {array.shape}")
        array = np.ascontiguousarray(array, dtype=np.float64)
        with np.errstate(over="ignore"):
            norms = np.linalg.norm(array, axis=1)
        off = np.flatnonzero(~(np.abs(norms - 1) <= _NORM_TOLERANCE))
        if off.size:
            raise ValueError(
                f"rows must have norm 1, but row {off[0]} has norm {norms[off[0]]:.6g}: "
                "divide each row by its norm"
            )
        self.rows: FloatArray = array / norms[:, None] + 0.0  # turns -0.0 into 0.0
        self.rows.flags.writeable = False
        seen: dict[bytes, int] = {}
        for number, row in enumerate(self.rows):
            if (first := seen.setdefault(row.tobytes(), number)) != number:
                raise ValueError(f"rows must be distinct, but rows {first} and {number} are equal")

    def __repr__(self) -> str:
        return f"FinitePrior({len(self.rows)} points in {self.rows.shape[1]} dimensions)"

    @property
    def critical_power(self) -> float:
        """2 log M."""
        return 2 * math.log(len(self.rows))

    @cached_property
    def sparsity(self) -> int | None:
        """The s of Top_s, or None if the constrained estimator is the nearest row."""
        count = np.count_nonzero(self.rows[0])
        heights = self.rows[self.rows != 0]
        return int(count) if np.allclose(heights, count**-0.5, rtol=1e-9, atol=0) else None

    def overlap_rate(self, t: ArrayLike) -> FloatArray:
        """r(t) = -log P(<X, X'> >= t) / log M, exactly."""
        return self._overlap_law().rate(t)

    def overlap_condition(self) -> OverlapCondition:
        """How nearly this prior meets the condition of Theorem 1."""
        return self._overlap_law().condition()

    def curves(
        self,
        relative_powers: ArrayLike,
        trials: int = 1000,
        seed: Seed = 0,
        *,
        threads: int | None = None,
    ) -> Curves:
        """The curves of `pmle.tensor.curves` under this prior, by enumerating its rows."""
        relative = checked_relative_powers(relative_powers)
        trials = whole_number("trials", trials, 1, 2**62)
        threads = thread_count(threads)
        points, dimensions = self.rows.shape
        per_trial = relative.size * (1e-8 * (points + dimensions) + 2e-10 * self.rows.size)
        if trials * per_trial > MAX_SECONDS * threads:
            raise ValueError(
                f"{trials:,} trials on {points:,} rows of length {dimensions:,} would take "
                f"{duration_text(trials * per_trial / threads)}. Use at most "
                f"{math.floor(MAX_SECONDS * threads / per_trial):,} trials, or fewer powers"
            )
        size = max(_BATCH_ENTRIES // max(points, dimensions, len(LOSSES) * relative.size), 16)
        run = partial(self._losses, relative * self.critical_power, checked_seed(seed))

        def batches(pool: ThreadPoolExecutor, progress: Progress) -> Iterator[FloatArray]:
            # Only a few batches wait at a time, so that Ctrl-C is heard and memory stays flat.
            for start in range(0, trials, 2 * threads * size):
                firsts = range(start, min(start + 2 * threads * size, trials), size)
                yield from pool.map(run, firsts, [min(size, trials - first) for first in firsts])
                progress(firsts.stop / trials)

        with ThreadPoolExecutor(threads) as pool, Progress("prior curves") as progress:
            means, errors = average(batches(pool, progress))
        return to_curves(relative, self.critical_power, trials, "posterior", means, errors)

    def _losses(self, powers: FloatArray, seed: int, first: int, count: int) -> FloatArray:
        """(count, powers, LOSSES): each loss's mean given Y, for one batch of trials."""
        generator = np.random.default_rng([seed, first])
        signal = self.rows[generator.integers(len(self.rows), size=count)] @ self.rows.T
        noise = generator.standard_normal((count, self.rows.shape[1])) @ self.rows.T
        losses = np.empty((count, powers.size, len(LOSSES)))
        supports, shares = self._supports
        for i, power in enumerate(powers):
            log_masses = power * signal + math.sqrt(power) * noise
            log_masses -= log_masses.max(axis=1, keepdims=True)
            chances = np.exp(log_masses)
            sums = chances.sum(axis=1)
            chances /= sums[:, None]
            mean = chances @ self.rows
            overlap, row, is_row = self._constrained(mean)
            losses[:, i, 0] = 1 - 1 / sums
            losses[:, i, 1] = 1 - np.vecdot(mean, mean)
            losses[:, i, 2] = 2 - 2 * overlap
            losses[:, i, 3] = 1 - is_row * chances[np.arange(count), row]
            losses[:, i, 4] = np.log(sums) - np.vecdot(chances, log_masses)
            losses[:, i, 5] = np.vecdot(chances @ shares, supports[chances.argmax(axis=1)])
        return np.maximum(losses, 0)

    @cached_property
    def _supports(self) -> tuple[FloatArray, FloatArray]:
        """Each row's indicator of its non-zero entries, and the same divided by their number."""
        supports = (self.rows != 0).astype(np.float64)
        return supports, supports / supports.sum(axis=1, keepdims=True)

    def _constrained(self, mean: FloatArray) -> tuple[FloatArray, IndexArray, FloatArray]:
        """The estimator's overlap with each mean, its nearest row, and 1 if it is that row."""
        if self.sparsity is None:
            overlaps = mean @ self.rows.T
            return overlaps.max(axis=1), overlaps.argmax(axis=1), np.ones(len(mean))
        top = np.zeros_like(mean)
        places = np.argpartition(-mean, self.sparsity - 1, axis=1)[:, : self.sparsity]
        np.put_along_axis(top, places, self.sparsity**-0.5, axis=1)
        overlaps = top @ self.rows.T
        is_row = overlaps.max(axis=1) > 1 - 0.5 / self.sparsity
        return np.vecdot(top, mean), overlaps.argmax(axis=1), is_row.astype(np.float64)

    def _overlap_law(self) -> OverlapLaw:
        points, dimensions = self.rows.shape
        if points > _MAX_PAIRED_ROWS:
            raise ValueError(
                f"the overlap law of {points:,} rows has {math.comb(points, 2):,} pairs to sort: "
                f"use at most {_MAX_PAIRED_ROWS:,} rows"
            )
        pairs = np.empty(math.comb(points, 2))
        for first in range(0, points, 256):
            block = self.rows[first : first + 256] @ self.rows[: first + 256].T
            earlier = np.tri(len(block), block.shape[1], first - 1, dtype=bool)
            pairs[math.comb(first, 2) : math.comb(first + len(block), 2)] = block[earlier]
        pairs.sort()
        starts = np.flatnonzero(np.append(True, pairs[1:] != pairs[:-1]))
        # Each pair counts in both orders, and each row overlaps itself by 1.
        tails = (2.0 * np.append(pairs.size - starts, 0) + points) / points**2
        levels = np.append(np.minimum(pairs[starts], 1), 1)
        rounding = 4 * (dimensions + 2) * math.ulp(1.0)
        return OverlapLaw(levels, np.log(tails), math.log(points), rounding)
