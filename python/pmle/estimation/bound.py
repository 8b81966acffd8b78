"""A certified upper bound on the maximum, by Lagrangian duality.

If D - C is positive semidefinite then y'Cy <= sum_i D_ii y_i^2, and the sites come apart. The terms
in sum_i x_i^2 and sum_{i<j} x_i x_j are first bounded by lines. Windows are ignored.
"""

from dataclasses import dataclass

import numpy as np

from pmle._arguments import FloatArray
from pmle._progress import Progress
from pmle.estimation._algebra import Algebra
from pmle.estimation._problem import Problem

_GRID = 513


@dataclass
class _Form:
    """An objective that is at least the true one, in units where |x_i| <= 1:

    constant + x'Cx / 2 + sum_i (linear_i x_i + square_i x_i^2 + fourth x_i^4) - quartic |x|^4 / 2.
    """

    bordered: FloatArray  # C, with a spare last row and column
    linear: FloatArray
    square: FloatArray
    fourth: float
    quartic: float  # not negative
    constant: float
    points: FloatArray  # the space, or a grid on it
    spacing: float  # of the grid; zero for a finite space
    size: int | None


def upper_bound(problem: Problem, x: FloatArray, value: float, threads: int = 1) -> float:
    """`x` is a good state, of the given value. It only guides the choice of multipliers."""
    radius = float(np.abs(problem.values).max())
    with Progress("Bounding") as progress, np.errstate(over="ignore", invalid="ignore"):
        algebra = Algebra(threads, progress)
        form, unit = _majorant(problem, x / radius, radius, algebra)
        if not np.isfinite(unit):
            return np.inf
        norm = float(np.sum((x / radius) ** 2))
        bound = _semidefinite_bound(form, norm, algebra)
        if form.quartic > 0 or form.size is not None:
            # A state far inside the space, or a sparse one, is better served by one eigenvalue.
            couplings = form.bordered[:-1, :-1]
            diagonal = algebra.dominating_diagonal(couplings, np.ones(len(x)))
            bound = min(bound, _separated(form, form.linear, form.square + diagonal / 2, 0.0))
    return max(bound * unit, value)


def _couplings(problem: Problem, rows: slice, columns: slice) -> FloatArray:
    entries = problem.scale * problem.matrix[rows, columns].astype(float) - problem.offset
    for weight, vector in zip(problem.null_weights, problem.null_vectors, strict=True):
        entries -= np.outer(weight * vector[rows], vector[columns])
    return np.where(np.isnan(entries), 0, entries) if problem.missing else entries


def _uneven_quartic(
    problem: Problem, sign: float, algebra: Algebra
) -> tuple[float, float, float, FloatArray]:
    """Split the quartic weights into mean - sign peak W, with W hollow and |W_ij| <= 1.

    Returns the mean, the peak, a number above the eigenvalues of W, and its row sums.
    """
    n, given = len(problem.matrix), problem.quartic_matrix

    def tile(rows: slice, columns: slice) -> FloatArray:
        seen = ~np.isnan(problem.matrix[rows, columns]) if given is None else given[rows, columns]
        return np.asarray(seen, float)

    weights = np.empty((n, n))
    algebra.fill(weights, tile)
    mean = weights.sum() / max(n * (n - 1), 1)
    peak = algebra.fill(weights, lambda rows, columns: weights[rows, columns] - mean) or 1.0
    weights /= -peak * sign
    return mean, peak, algebra.dominating_diagonal(weights, np.ones(n))[0], weights.sum(axis=1)


def _majorant(
    problem: Problem, x: FloatArray, radius: float, algebra: Algebra
) -> tuple[_Form, float]:
    """The form, and the value of its unit."""
    n = len(x)
    values = problem.values / radius
    points = np.linspace(values[0], values[1], _GRID) if problem.interval else values
    least_square = 0.0 if problem.interval else float(np.min(values**2))
    area = radius * radius

    # Over the range of P = sum_{i<j} x_i x_j, a convex P^2 lies below its chord, and a concave
    # one below any tangent.
    ends = (
        (-n / 2, n * (n - 1) / 2) if problem.pair_square > 0 else ((x.sum() ** 2 - x @ x) / 2,) * 2
    )
    pair_square = problem.pair_square * area * area
    constant = -pair_square * ends[0] * ends[1]
    bordered = np.zeros((n + 1, n + 1))
    couplings = bordered[:n, :n]
    common = problem.ridge * area / n + pair_square * sum(ends)
    peak = algebra.fill(couplings, lambda *place: _couplings(problem, *place) * area + common)

    square = np.full(n, problem.ridge * area / (2 * n))
    quartic, fourth = problem.quartic * area * area, 0.0
    if quartic and (problem.quartic_matrix is not None or problem.missing):
        # With s = x^2 - middle, the uneven part of the weights adds at most top |s|^2 / 2.
        mean, spread, top, sums = _uneven_quartic(problem, np.sign(quartic), algebra)
        middle, size = (1 + least_square) / 2, abs(quartic) * spread
        square += size * middle * (sums - top)
        fourth += size * top / 2
        constant += size * middle**2 * (n * top - sums.sum()) / 2
        quartic *= mean
    fourth += quartic / 2
    if quartic < 0:
        square -= quartic * n * (1 + least_square) / 2
        constant += quartic * n * n * least_square / 2
        quartic = 0.0

    linear = problem.field * radius
    sizes = (peak, np.abs(linear).max(), np.abs(square).max(), fourth)
    unit = float(np.max(sizes)) or 1.0
    couplings /= unit
    spacing = points[1] - points[0] if problem.interval else 0.0
    scaled = (linear / unit, square / unit, fourth / unit, quartic / unit, constant / unit)
    return _Form(bordered, *scaled, points, spacing, problem.size), unit


def _semidefinite_bound(form: _Form, norm: float, algebra: Algebra) -> float:
    """With x = middle + y, a spare site fixed at `reach` carries all that is linear in y."""
    low, high = form.points[0], form.points[-1]
    middle, reach = (low + high) / 2, (high - low) / 2
    sums = form.bordered[:-1, :-1].sum(axis=1)
    bends = form.square - form.quartic * norm + form.fourth * (low * low + high * high)
    carried = form.linear + bends * (low + high)
    form.bordered[-1, :-1] = form.bordered[:-1, -1] = (carried + middle * sums) / reach
    shape = algebra.relaxation_shape(form.bordered)
    diagonal = algebra.dominating_diagonal(form.bordered, shape)
    spare, sites = diagonal[-1], diagonal[:-1]
    constant = (spare * reach**2 + middle**2 * (sums + sites).sum()) / 2 + middle * carried.sum()
    linear = form.linear - carried - middle * sites
    return _separated(form, linear, form.square + sites / 2, constant)


def _separated(form: _Form, linear: FloatArray, square: FloatArray, constant: float) -> float:
    """The maximum with no couplings left. Every tangent to -|x|^4 gives a bound; take the least."""
    from scipy.optimize import minimize_scalar

    n, points = len(linear), form.points

    def bound(norm: float) -> float:
        bends = square - form.quartic * norm
        table = np.outer(linear, points) + np.outer(bends, points**2) + form.fourth * points**4
        # Between grid points a function rises by at most its concavity times spacing^2 / 8.
        concavity = np.maximum(-2 * bends + 12 * max(-form.fourth, 0), 0)
        best = table.max(axis=1) + concavity * form.spacing**2 / 8
        if form.size is not None:
            best = np.sort(best)[n - form.size :]
        terms = np.array([*best, constant, form.constant, form.quartic * norm**2 / 2])
        return float(terms.sum() + 1e-12 * np.abs(terms).sum())

    if form.quartic == 0:
        return bound(0.0)
    least = minimize_scalar(
        lambda power: bound(n * np.exp(power)), bounds=(-40, 0), method="bounded"
    )
    return min(float(least.fun), bound(n))
