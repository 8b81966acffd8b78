"""The estimator of a task with uneven rows or a fixed norm: the loss to second order in w.

    sum_{i<j} [score_ij x_i x_j / sqrt(N) - b3 f3_i f3_j x_i^2 x_j^2 / (2 N)] + the rows' own terms

For least squares that is the loss itself, and for any other it has the same limit.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pmle._arguments import FloatArray, floats, thread_count
from pmle.beta import Alpha
from pmle.data import MAX_ROWS, DataMatrix
from pmle.data.matrix import Labels
from pmle.estimation import Objective, SearchOptions, Status
from pmle.estimation.objective import checked_terms
from pmle.estimation.search import search_terms
from pmle.fitting.likelihood import PseudoLikelihood
from pmle.models import Model
from pmle.spaces import Finite, Space, one_modulus
from pmle.tasks.layout import Layout
from pmle.tasks.vector_result import VectorResult


@dataclass(frozen=True, eq=False, repr=False)
class Estimate(VectorResult):
    """The best estimate found. It is proven to be the maximum only if `status` is "optimal".

    Attributes:
        x: In the order of the matrix's rows.
        value: The objective at x, divided by N.
        status: As for `ground_state`.
        labels: The rows' names, if they have any.
    """

    x: FloatArray
    value: float
    status: Status
    labels: Labels | None

    def __repr__(self) -> str:
        return f"Estimate(n={len(self.x)}, value={self.value:.6g}, status={self.status!r})"


def maximize_quadratic(
    matrix: DataMatrix,
    loss: Model,
    b3: float,
    layout: Layout,
    alpha: Alpha,
    degree_null: bool,
    options: SearchOptions,
) -> Estimate:
    n, f3 = matrix.n, layout.factors[:, 2]
    objective = _couplings(matrix, loss, layout, degree_null, thread_count(options.threads))
    if alpha is not None:
        objective = replace(
            objective,
            offset=np.nansum(objective.matrix) * objective.scale / (2 * matrix.pairs),
            ridge=0.0 if alpha == "auto" else alpha,
            pair_square=b3 / (n * n * (n - 1)) * matrix.pairs / math.comb(n, 2) * (alpha == "auto"),
        )
    space, costs, field, constant = _sites(layout, objective)
    if layout.kind == "missingness" or np.ptp(f3) == 0:
        weight = 1.0 if layout.kind == "missingness" else f3[0] ** 2
        objective = replace(objective, quartic=b3 * weight / (2 * n))
    elif one_modulus(space):
        constant -= b3 / (4 * n) * (f3.sum() ** 2 - f3 @ f3) * space.high**4
    elif b3:
        if n > MAX_ROWS:
            raise ValueError(
                f"uneven rows on {space} need all pairs, and so at most {MAX_ROWS:,} rows"
            )
        objective = replace(objective, quartic=b3 / (2 * n), quartic_matrix=np.outer(f3, f3))
    terms = checked_terms(replace(objective, field=field))
    found = search_terms(terms._replace(costs=costs, labels=matrix.labels), space, options)
    return Estimate(found.x, (found.value + constant) / n, found.status, matrix.labels)


def _couplings(
    matrix: DataMatrix, loss: Model, layout: Layout, degree_null: bool, threads: int
) -> Objective:
    """The scores over sqrt(N), less their null."""
    from pmle._native import search

    n, scales = matrix.n, layout.scales
    if scales is not None and layout.kind == "degrees":
        if loss.linear_score is None or matrix.missing:
            raise ValueError(
                "uneven degrees need a loss with a linear score, such as Poisson, and no "
                "missing pairs"
            )
        slope, centre = loss.linear_score[0] / math.sqrt(n), loss.linear_score[1]
        if not degree_null:
            return Objective(matrix, slope, 0.0, scales, [slope * centre])
        graph = PseudoLikelihood(matrix.storage, matrix.pairs, threads, null="degree")
        offset, vectors, weights = search.fit_null(graph).null
        return Objective(matrix, slope, slope * offset, vectors, slope * weights)
    whole = matrix.dense("this task weighs each pair")
    data = np.where(False if whole.hidden is None else whole.hidden, np.nan, floats(whole.values))
    if scales is not None and layout.kind != "missingness":
        data /= np.outer(scales, scales)
    seen = ~np.isnan(data) & ~np.eye(n, dtype=bool)
    data[seen] = loss.score(data[seen])
    np.fill_diagonal(data, 0.0)
    if layout.kind != "missingness":
        roots = np.sqrt(layout.factors[:, 0])
        data *= np.outer(roots, roots)
    return Objective(data, 1 / math.sqrt(n), missing=bool(matrix.missing))


def _sites(layout: Layout, objective: Objective) -> tuple[Space, FloatArray, FloatArray, float]:
    """One space for all rows, with each row's costs and field, and a constant to add to the value.

    A value that a row may not take costs more than the row could gain.
    """
    sites, index = [row.site for row in layout.classes], layout.index
    field = np.array([row.field for row in layout.classes])[index]
    wide = max(sites, key=lambda site: (not isinstance(site.space, Finite), len(site.points)))
    if all(site.space == wide.space for site in sites):
        if all(site == wide for site in sites):
            return wide.space, wide.search_costs, field, 0.0
        return wide.space, _by_row([site.search_costs for site in sites], index), field, 0.0
    radius = max(max(-site.space.low, site.space.high) for site in sites)
    rows = np.nansum(np.abs(objective.matrix), axis=1) * objective.scale + np.abs(field) / radius
    barrier = 8 * (float(rows.max()) + abs(objective.ridge)) * radius**2
    barrier += max(max(map(abs, site.costs)) for site in sites)
    if isinstance(wide.space, Finite):
        space = Finite([x for site in sites for x in site.points])
        tables = [np.minimum(site(space.values), 4 * barrier) for site in sites]
        return space, _by_row(tables, index), field, 0.0
    constant = 0.0
    for place, site in enumerate(sites):
        if site.space == wide.space:
            continue
        if site.points not in ((wide.space.low,), (wide.space.high,)):
            raise ValueError(
                f"a fit needs its classes to share one interval, or to be fixed at an end of it, "
                f"but has {wide.space} and {site.space}"
            )
        pull = barrier / radius * (1 if site.points[0] == wide.space.high else -1)
        field[index == place] += pull
        constant -= np.count_nonzero(index == place) * (pull * site.points[0] + site.costs[0])
    costs = [site.search_costs if site.space == wide.space else np.empty(0) for site in sites]
    return wide.space, _by_row(costs, index), field, constant


def _by_row(costs: list[FloatArray], index: Any) -> FloatArray:
    width = max(map(len, costs))
    table = np.array([each if each.size else np.zeros(width) for each in costs])
    return table[index].ravel() if table.any() else np.empty(0)
