"""Groups among the rows of a table, for `cluster`."""

import functools
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from pmle._arguments import FloatArray, whole_number
from pmle._progress import Progress
from pmle.data.matrix import Labels
from pmle.data.table import DataTable, as_table
from pmle.factorizing.entries import Places, infinite_entry
from pmle.factorizing.linear import LinearFit
from pmle.factorizing.modes import Components, merge_modes
from pmle.factorizing.noise import describe_rest
from pmle.factorizing.posterior import estimate
from pmle.factorizing.projection import Projection, matched_blocks
from pmle.factorizing.rank import MOST_CHOSEN_RANK, choose_rank
from pmle.factorizing.views import ColumnView, FactorView, JointView, Points, View, wide_columns
from pmle.inference.groups import Groups, Request

MOST_GROUPS = 200

_LEVEL = 0.05  # a factor too many costs little here, and fewer copies of the noise save time
_CLEAR_COSINE = 0.5  # of a factor beyond the k - 1, without which it would only add noise
_MOST_CHOSEN_GROUPS = 30
_PATIENCE = 2
#: With no more columns than this, factors cannot part signal from noise, and all columns are used.
_FEW_COLUMNS = 12
_SPARSE = 0.8  # the share of zeros from which a row of zeros says nothing
_NO_ROWS: Places = np.empty(0, np.intp)


@dataclass(frozen=True, eq=False)
class Classifier:
    """Called with further rows, it gives their (n, k) probabilities; NaN for an empty row."""

    column_labels: Labels
    view: View
    components: Components
    groups: FloatArray  #: (components, k)

    def __call__(self, rows: Any) -> FloatArray:
        blocks = matched_blocks(rows, self.column_labels, self.view.places)
        return np.vstack(list(map(self.probabilities, blocks)))

    def probabilities(self, block: FloatArray) -> FloatArray:
        found = self.components.shares(self.view.points(block)).T @ self.groups
        return np.where(np.isnan(block).all(axis=1, keepdims=True), np.nan, found)


class _Rows(NamedTuple):
    """The rows that can be placed."""

    view: View
    points: Points
    kept: Places
    structure: bool = True  #: False if the table passes for noise
    known_noise: bool = False  #: whether the noise in the points is what the model says
    converged: bool = True
    unanimous: Places = _NO_ROWS  #: constant rows, which are not fitted but can be placed


class _Mixture(NamedTuple):
    shares: FloatArray  #: (components, n)
    components: Components
    groups: FloatArray  #: (components, k)
    evidence: float
    converged: bool


def group_rows(table: DataTable, request: Request) -> Groups:
    """A mixture fitted to the rows' noisy factors. Its evidence is 0 if there is no factor.

    Without a given k the information criterion chooses the number of components, and those with no
    valley in the density between them make one group.
    """
    k = None if request.k is None else whole_number("k", request.k, 1, MOST_GROUPS)
    with Progress("Grouping the rows") as progress:
        few = table.shape[1] <= max(_FEW_COLUMNS, k or 0)
        rows = _columns(table) if few else _factors(table, request, progress)
        if k is not None and k > (n := len(rows.kept)):
            raise ValueError(f"k must be at most {n}, the number of usable rows, not {k}")
        found = _mixture(rows, request, progress)
    probabilities = np.full((table.shape[0], found.groups.shape[1]), np.nan)
    probabilities[rows.kept] = found.shares.T @ found.groups
    classifier = Classifier(table.labels(1), rows.view, found.components, found.groups)
    if rows.unanimous.size:
        values = table.dense(rows.unanimous)[:, rows.view.places]
        probabilities[rows.unanimous] = classifier.probabilities(values)
    converged = found.converged and rows.converged
    return Groups(probabilities, None, found.evidence, 0, converged, classifier)


def _mixture(rows: _Rows, request: Request, progress: Progress) -> _Mixture:
    from pmle._native import search

    @functools.cache
    def fitted(count: int) -> tuple[FloatArray, float, bool]:
        progress(0.9)
        return search.find_groups(*rows.points.for_engine(), count, request.seed, request.threads)

    def parts(count: int) -> tuple[FloatArray, Components]:
        shares = fitted(count)[0]
        shares = shares[shares.sum(axis=1) > 0]
        return shares, Components.of(shares, rows.points)

    @functools.cache
    def modes(count: int) -> FloatArray:
        return merge_modes(parts(count)[1], rows.known_noise)

    k = request.k
    most = min(_MOST_CHOSEN_GROUPS, len(rows.kept)) if rows.structure else 1
    count = tried = k or 1
    # The criterion dips where components of separate covariances give way to a shared one.
    while k is None and tried < min(count + max(_PATIENCE, count // 2), most):
        tried += 1
        count = max(count, tried, key=lambda number: fitted(number)[1])
    # A component that is no group of its own may have gone to another's outliers.
    while k and modes(tried).shape[1] < k and tried < min(2 * k, most):
        if fitted(tried + 1)[1] <= fitted(tried)[1]:
            break
        tried += 1
        count = tried if modes(tried).shape[1] == k else k
    shares, components = parts(count)
    _, score, converged = fitted(count)
    groups = np.eye(len(shares), k) if count == k else modes(count)
    if not (used := groups.any(axis=1)).all():
        components, groups = Components.of(shares[used], rows.points), groups[used]
        shares = components.shares(rows.points)
    evidence = score - fitted(1)[1] if rows.structure and groups.shape[1] > 1 else 0.0
    return _Mixture(shares, components, groups, evidence, converged)


def _factors(table: DataTable, request: Request, progress: Progress) -> _Rows:
    k = request.k
    fit = LinearFit(table, request.seed, request.threads, "auto", True, progress)
    # The means of k groups span k - 1 dimensions, but other factors may be stronger.
    choose_rank(fit, _LEVEL, min(_MOST_CHOSEN_GROUPS if k is None else k + 1, MOST_CHOSEN_RANK))
    structure = fit.rank > 0
    if k and fit.rank >= fit.freedom[1] // 2:  # the test for factors has run out of columns
        return _columns(table)
    clear = int(np.count_nonzero(fit.spikes.cosines(0) > _CLEAR_COSINE))
    if (rank := max(min(fit.rank, (k or fit.rank + 1) - 1), clear, 1)) != fit.rank:
        fit.settle(rank)
    known_noise = not k and not describe_rest(fit).objections
    posterior = estimate(fit)
    precisions = posterior.prior.precision.of(fit.gains[0], fit.shares[0])
    points = Points.whitened(posterior.observations, precisions)
    view = FactorView(Projection.of(fit, posterior), len(posterior.observations))
    converged = fit.settled and posterior.converged
    # Among votes or scores a constant row is an ordinary one. Elsewhere it is a filler, or empty.
    entries = fit.entries
    scores = entries.whole and fit.loss == "squares" and entries.zeros < _SPARSE * entries.observed
    unanimous = np.flatnonzero(scores & ~np.isnan(entries.constants[0]))
    rows = _Rows(view, points, entries.kept[0], structure, known_noise, converged, unanimous)

    places, noise = wide_columns(fit, posterior)
    if not places.size or fit.loss == "poisson":  # the noise of counts follows their means
        return rows
    values = entries.columns(places)
    columns = ColumnView.of(values, places, noise)
    wide = columns.points(values)
    joint = JointView.of(view if structure else replace(view, count=0), points, columns, wide)
    if len(joint.mixing) == joint.factors.count:
        return rows
    # They may just be noisier, so they must show clearer groups than the factors do.
    if structure or not k:
        evidence = _mixture(_columns(as_table(values)), request._replace(k=None), progress).evidence
        if evidence <= 0 or evidence <= _mixture(rows, request, progress).evidence:
            return rows
    return rows._replace(view=joint, points=joint.joined(points, wide), structure=True)


def _columns(table: DataTable) -> _Rows:
    values = table.dense()
    if np.isinf(values).any():
        raise infinite_entry(table, np.argwhere(np.isinf(values))[0])
    places = np.flatnonzero(np.fmin.reduce(values) < np.fmax.reduce(values))
    if not places.size:
        raise ValueError("the table needs a column that varies, but all are constant or empty")
    kept = np.flatnonzero(~np.isnan(values[:, places]).all(axis=1))
    values = values[np.ix_(kept, places)]
    view = ColumnView.of(values, places)
    return _Rows(view, view.points(values), kept)
