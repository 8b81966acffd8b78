"""A certified upper bound on the maximum, by Lagrangian duality.

If D - C is positive semidefinite then y'Cy <= sum_i D_ii y_i^2, and the sites come apart. The terms
in sum_i x_i^2 and sum_{i<j} x_i x_j are first bounded by lines. Windows are ignored.
"""

from dataclasses import dataclass

import numpy as np

from pmle._arguments import FloatArray
from pmle._progress import Progress
from pmle.estimation._problem import Problem
from pmle.estimation._spectrum import dominating_diagonal, relaxation_shape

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


def upper_bound(problem: Problem, x: FloatArray, value: float) -> float:
    """`x` is a good state, of the given value. It only guides the choice of multipliers."""
    radius = float(np.abs(problem.values).max())
    with Progress("Bounding") as progress:
        form, unit = _majorant(problem, x / radius, radius, progress)
        norm = float(np.sum((x / radius) ** 2))
        bound = _semidefinite_bound(form, norm, progress)
        if form.quartic > 0 or form.size is not None:
            # A state far inside the space, or a sparse one, is better served by one eigenvalue.
            couplings = form.bordered[:-1, :-1]
            diagonal = dominating_diagonal(couplings, np.ones(len(x)), progress)
            bound = min(bound, _separated(form, form.linear, form.square + diagonal / 2, 0.0))
    return max(bound * unit, value)


def _from_upper(target: FloatArray) -> None:
    """Mirror the upper triangle, and clear the diagonal."""
    for i, row in enumerate(target):
        row[:i] = target[:i, i]
        row[i] = 0


def _majorant(
    problem: Problem, x: FloatArray, radius: float, progress: Progress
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
    couplings[:] = problem.matrix
    np.fill_diagonal(couplings, 0)
    nulls = problem.null_vectors.T * problem.null_weights
    for row, null in zip(couplings, nulls, strict=True):
        row[:] = (problem.scale * row - problem.offset - null @ problem.null_vectors) * area
        row[np.isnan(row)] = 0  # missing pairs
    couplings += problem.ridge * area / n + pair_square * sum(ends)
    _from_upper(couplings)

    square = np.full(n, problem.ridge * area / (2 * n))
    quartic, fourth = problem.quartic * area * area, 0.0
    quartic_matrix = problem.quartic_matrix
    if quartic_matrix is None and problem.missing and quartic:
        quartic_matrix = ~np.isnan(problem.matrix)
    if quartic_matrix is not None:
        # With s = x^2 - middle, the uneven part of the weights adds at most top |s|^2 / 2.
        weights = quartic_matrix.astype(float)
        _from_upper(weights)
        mean = weights.sum() / max(n * (n - 1), 1)
        weights -= mean
        np.fill_diagonal(weights, 0)
        peak = max(weights.max(), -weights.min()) or 1.0
        weights /= -peak * (np.sign(quartic) or 1.0)
        top = dominating_diagonal(weights, np.ones(n), progress)[0]
        middle, size, sums = (1 + least_square) / 2, abs(quartic) * peak, weights.sum(axis=1)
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
    sizes = (couplings.max(), -couplings.min(), np.abs(linear).max(), np.abs(square).max(), fourth)
    unit = float(max(sizes)) or 1.0
    couplings /= unit
    spacing = points[1] - points[0] if problem.interval else 0.0
    scaled = (linear / unit, square / unit, fourth / unit, quartic / unit, constant / unit)
    return _Form(bordered, *scaled, points, spacing, problem.size), unit


def _semidefinite_bound(form: _Form, norm: float, progress: Progress) -> float:
    """With x = middle + y, a spare site fixed at `reach` carries all that is linear in y."""
    low, high = form.points[0], form.points[-1]
    middle, reach = (low + high) / 2, (high - low) / 2
    sums = form.bordered[:-1, :-1].sum(axis=1)
    bends = form.square - form.quartic * norm + form.fourth * (low * low + high * high)
    carried = form.linear + bends * (low + high)
    form.bordered[-1, :-1] = form.bordered[:-1, -1] = (carried + middle * sums) / reach
    shape = relaxation_shape(form.bordered, progress)
    diagonal = dominating_diagonal(form.bordered, shape, progress)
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
