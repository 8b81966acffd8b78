"""Groups among the rows of a table, for `cluster`."""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pmle._arguments import FloatArray, checked_seed, thread_count, whole_number
from pmle._progress import Progress
from pmle.data.matrix import Labels
from pmle.data.table import DataTable, as_table
from pmle.factorizing.entries import Places, infinite_entry
from pmle.factorizing.linear import LinearFit
from pmle.factorizing.modes import merge_modes
from pmle.factorizing.noise import MOST_CHOSEN_RANK, choose_rank, describe_rest
from pmle.factorizing.posterior import estimate
from pmle.factorizing.result import Factorization, assemble

MOST_GROUPS = 200

_LEVEL = 0.05  # a factor too many costs little here, and fewer copies of the noise save time
_CLEAR_COSINE = 0.5  # of a factor beyond the k - 1, without which it would only add noise
_RANK_FOR_ANY_K = 15
_MOST_CHOSEN_GROUPS = 30
_PATIENCE = 2
#: With no more columns than this, factors cannot part signal from noise, and all columns are used.
_FEW_COLUMNS = 12
_RESOLUTION = 30.0  # a column's deviation, over the least that a group is given


@dataclass(frozen=True, eq=False)
class RowGroups:
    """A mixture fitted to the rows' noisy factors.

    Attributes:
        probabilities: (n, k), with the largest group first. NaN in rows that were left out.
        labels: The rows' names, or their numbers from 0.
        evidence: The information criterion over that of one group; 0 if there is no factor.
        converged: Whether the factors and the mixture both settled.
        expected_error: The share of the other rows that is expected to be misplaced, or None if
            there are objections.
        objections: Why the probabilities cannot be trusted.
        factorization: The factors on which the groups rest; None if there are so few columns
            that the groups rest on those.
    """

    probabilities: FloatArray
    labels: Labels
    evidence: float
    converged: bool
    expected_error: float | None
    objections: tuple[str, ...]
    factorization: Factorization | None

    @property
    def k(self) -> int:
        return self.probabilities.shape[1]


class _Rows(NamedTuple):
    """Observations sqrt(precision) x + white noise, of the rows that can be placed."""

    observations: FloatArray
    precisions: FloatArray
    kept: Places
    factorization: Factorization | None = None  #: None if the observations are the columns
    structure: bool = True  #: False if the table passes for noise


def group_rows(
    X: Any, k: int | None = None, *, seed: int = 0, threads: int | None = None
) -> RowGroups:
    """Split the rows into k groups.

    By default the information criterion chooses the number of components, and those with no
    valley in the density between them make one group.
    """
    from pmle._native import search

    k = None if k is None else whole_number("k", k, 1, MOST_GROUPS)
    table, seed = as_table(X), checked_seed(seed)
    with Progress("Grouping the rows") as progress:
        few = table.shape[1] <= max(_FEW_COLUMNS, k or 0)
        rows = _columns(table) if few else _factors(table, k, seed, threads, progress)
        n = len(rows.kept)
        if k is not None and k > n:
            raise ValueError(f"k must be at most {n}, the number of usable rows, not {k}")

        @functools.cache
        def mixture(count: int) -> tuple[FloatArray, float, bool]:
            progress(0.9)
            return search.find_groups(*rows[:2], count, seed, thread_count(threads))

        most = min(_MOST_CHOSEN_GROUPS, n) if rows.structure else 1
        count, tried = k or 1, 1
        while k is None and tried < min(count + _PATIENCE, most):
            tried += 1
            count = max(count, tried, key=lambda number: mixture(number)[1])
        shares, score, converged = mixture(count)
        evidence = score - mixture(1)[1] if rows.structure else 0.0
    factors = rows.factorization
    objections = factors.objections if factors else ()
    if k is None:  # noise can be taken out of the groups' spreads only where it fits the model
        shares = merge_modes(shares, *rows[:2], deconvolve=bool(factors) and not objections)
        evidence *= len(shares) > 1

    if (k or 1) > 1 and evidence <= 0:
        objections += (f"The rows show no sign of {k} groups: one group explains them as well.",)
    probabilities = np.full((table.shape[0], k or len(shares)), np.nan)
    probabilities[rows.kept] = 0.0
    probabilities[rows.kept, : len(shares)] = shares[np.argsort(-shares.sum(axis=1))].T
    error = None if objections else max(float(1 - shares.max(axis=0).mean()), 0.0)
    settled = converged and (factors is None or factors.converged)
    return RowGroups(probabilities, table.labels(0), evidence, settled, error, objections, factors)


def _factors(
    table: DataTable, k: int | None, seed: int, threads: int | None, progress: Progress
) -> _Rows:
    fit = LinearFit(table, seed, threads, "auto", True, progress)
    # The means of k groups span k - 1 dimensions, but other factors may be stronger.
    choose_rank(fit, _LEVEL, min(_RANK_FOR_ANY_K if k is None else k + 1, MOST_CHOSEN_RANK))
    structure = fit.rank > 0
    if k and fit.rank >= fit.freedom[1] // 2:  # the test for factors has run out of columns
        return _columns(table)
    clear = int(np.count_nonzero(fit.spikes.cosines(0) > _CLEAR_COSINE))
    if (rank := max(min(fit.rank, (k or fit.rank + 1) - 1), clear, 1)) != fit.rank:
        fit.settle(rank)
    rest = describe_rest(fit)
    posterior = estimate(fit)
    precisions = posterior.prior.precision.of(fit.gains[0], fit.shares[0])
    factors = assemble(fit, posterior, rest)
    return _Rows(posterior.observations, precisions, fit.entries.kept[0], factors, structure)


def _columns(table: DataTable) -> _Rows:
    """The columns themselves, in units of the least spread that a group is given.

    A missing entry gets its conditional mean under a Gaussian, and its row counts as less precise.
    """
    values = table.dense()
    if np.isinf(values).any():
        raise infinite_entry(table, np.argwhere(np.isinf(values))[0])
    values = values[:, np.fmin.reduce(values) < np.fmax.reduce(values)]
    if not values.size:
        raise ValueError("the table needs a column that varies, but all are constant or empty")
    kept = np.flatnonzero(~np.isnan(values).all(axis=1))
    values = values[kept] / np.nanmax(np.abs(values), axis=0)
    # A column with few values must not fall into one group for each.
    steps = np.array([np.diff(np.unique(x[~np.isnan(x)])).min() for x in values.T])
    units = np.maximum(np.nanstd(values, axis=0) / _RESOLUTION, steps / 2)
    missing = np.isnan(values)
    values = np.where(missing, 0.0, (values - np.nanmean(values, axis=0)) / units)

    seen = 1.0 - missing
    spectrum, axes = np.linalg.eigh(values.T @ values / np.maximum(seen.T @ seen, 1))
    inverse = axes / np.maximum(spectrum, max(1, 0.01 * spectrum.mean())) @ axes.T
    precisions = np.ones(len(kept))
    for i in np.flatnonzero(missing.any(axis=1)):
        covariance = np.linalg.inv(inverse[np.ix_(missing[i], missing[i])])
        values[i, missing[i]] = -covariance @ inverse[missing[i]] @ values[i]
        precisions[i] = 1 / (1 + np.trace(covariance) / len(inverse))
    return _Rows(values.T * np.sqrt(precisions), precisions, kept)
