"""A certified upper bound on the maximum, by Lagrangian duality.

If D - C is positive semidefinite then y'Cy <= sum_i D_ii y_i^2, and the sites come apart. The terms
in sum_i x_i^2 and sum_{i<j} x_i x_j are first bounded by lines. Windows are ignored.
"""

from dataclasses import dataclass

import numpy as np

from pmle._arguments import FloatArray
from pmle._eigen import top_eigenpairs
from pmle._progress import Progress
from pmle.estimation.objective import Terms
from pmle.spaces import Finite, Space

_GRID = 513
_PANEL = 1024  # rows factorised at a time, so that Ctrl-C is heard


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


def upper_bound(terms: Terms, space: Space, size: int | None, x: FloatArray, threads: int) -> float:
    """`x` is a good state. It only guides the choice of multipliers."""
    radius = max(-space.low, space.high)
    with np.errstate(over="ignore", invalid="ignore"):
        form, unit = _majorant(terms, space, size, x / radius)
        if not np.isfinite(unit):
            return np.inf
        bound = _semidefinite_bound(form, float(np.sum((x / radius) ** 2)), threads)
        if form.quartic > 0 or size is not None:
            # A state far inside the space, or a sparse one, is better served by one eigenvalue.
            diagonal = dominating_diagonal(form.bordered[:-1, :-1], np.ones(len(x)))
            bound = min(bound, _separated(form, form.linear, form.square + diagonal / 2, 0.0))
    return bound * unit


def dominating_diagonal(matrix: FloatArray, shape: FloatArray) -> FloatArray:
    """Nearly the least multiple d of `shape` that leaves diag(d) - matrix semidefinite."""
    n, weights = len(shape), shape**-0.5

    def times(x: FloatArray) -> FloatArray:
        return weights * (matrix @ (weights * x))

    (top,), (vector,) = top_eigenpairs(times, np.random.default_rng(0).standard_normal(n), 5e-4, 1)
    top = max(top, 1e-30)  # the floor lets a zero matrix pass
    margin = np.clip(np.linalg.norm(times(vector) / top - vector), 1e-9, 1e-3)
    while not _is_definite(top * (1 + margin) * shape, matrix):
        margin = max(10 * margin, 1e-4)
        if not np.isfinite(top * margin):
            raise OverflowError("the bound is beyond float64")
    # A factorisation that completes is exact for a matrix within (n + 1) eps trace of this one.
    return top * (1 + margin) * (1 + 2 * (n + 1) * n * np.finfo(float).eps) * shape


def _is_definite(diagonal: FloatArray, matrix: FloatArray) -> bool:
    """Whether diag(diagonal) - matrix has a Cholesky factor. It is built in panels."""
    from scipy.linalg import LinAlgError, cholesky, solve_triangular

    panels: list[FloatArray] = []
    with Progress("Bounding") as progress:
        for top in range(0, len(matrix), _PANEL):
            rows = -matrix[top : top + _PANEL, top:]
            height, width = rows.shape
            rows[range(height), range(height)] += diagonal[top : top + height]
            for panel in panels:
                rows -= panel[:, -width:][:, :height].T @ panel[:, -width:]
            try:
                factor = cholesky(rows[:, :height].T, overwrite_a=True, check_finite=False)
            except LinAlgError:
                return False
            if width > height:
                panels.append(solve_triangular(factor, rows[:, height:], "T", check_finite=False))
            progress(top / len(matrix))
    return True


def _majorant(terms: Terms, space: Space, size: int | None, x: FloatArray) -> tuple[_Form, float]:
    """The form, and the value of its unit."""
    from pmle._native import search

    n, radius, finite = len(x), max(-space.low, space.high), isinstance(space, Finite)
    points = np.divide(getattr(space, "values", np.linspace(space.low, space.high, _GRID)), radius)
    least_square = float(np.min(points**2)) if finite else 0.0
    area = radius * radius

    # Over the range of P = sum_{i<j} x_i x_j, a convex P^2 lies below its chord, and a concave
    # one below any tangent.
    ends = (-n / 2, n * (n - 1) / 2) if terms.pair_square > 0 else ((x.sum() ** 2 - x @ x) / 2,) * 2
    pair_square = terms.pair_square * area * area
    constant = -pair_square * ends[0] * ends[1]
    bordered = np.zeros((n + 1, n + 1))
    couplings = bordered[:n, :n]
    search.Operator(terms.couplings, 1).write_dense(couplings)
    couplings *= area
    couplings += terms.ridge * area / n + pair_square * sum(ends)
    np.fill_diagonal(couplings, 0)

    square = np.full(n, terms.ridge * area / (2 * n))
    if terms.diagonal is not None:
        square += terms.diagonal * area
    quartic, fourth = terms.quartic * area * area, 0.0
    if terms.quartics:
        # The weights are mean - spread W. With s = x^2 - middle, W adds at most top |s|^2 / 2.
        search.Operator(terms.quartics, 1).write_dense(weights := np.empty((n, n)))
        mean = weights.sum() / max(n * (n - 1), 1)
        weights -= mean
        np.fill_diagonal(weights, 0)
        spread = max(weights.max(), -weights.min())
        weights /= -spread or 1.0
        top, sums = dominating_diagonal(weights, np.ones(n))[0], weights.sum(axis=1)
        middle, spread = (1 + least_square) / 2, spread * area * area
        square += spread * middle * (sums - top)
        fourth += spread * top / 2
        constant += spread * middle**2 * (n * top - sums.sum()) / 2
        quartic += mean * area * area
    fourth += quartic / 2
    if quartic < 0:
        square -= quartic * n * (1 + least_square) / 2
        constant += quartic * n * n * least_square / 2
        quartic = 0.0

    linear = terms.field * radius
    sizes = (couplings.max(), -couplings.min(), np.abs(linear).max(), np.abs(square).max(), fourth)
    unit = float(np.max(sizes)) or 1.0
    couplings /= unit
    spacing = 0.0 if finite else points[1] - points[0]
    scaled = (linear / unit, square / unit, fourth / unit, quartic / unit, constant / unit)
    return _Form(bordered, *scaled, points, spacing, size), unit


def _semidefinite_bound(form: _Form, norm: float, threads: int) -> float:
    """With x = middle + y, a spare site fixed at `reach` carries all that is linear in y."""
    from pmle._native import search

    low, high = form.points[0], form.points[-1]
    middle, reach = (low + high) / 2, (high - low) / 2
    sums = form.bordered[:-1, :-1].sum(axis=1)
    bends = form.square - form.quartic * norm + form.fourth * (low * low + high * high)
    carried = form.linear + bends * (low + high)
    form.bordered[-1, :-1] = form.bordered[:-1, -1] = (carried + middle * sums) / reach
    with Progress("Bounding") as progress:
        shape = search.relaxation_shape(form.bordered, threads, progress)
    diagonal = dominating_diagonal(form.bordered, shape)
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
