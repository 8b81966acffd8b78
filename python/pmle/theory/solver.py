"""The Parisi formula's public calls."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TypeVar

from pmle._arguments import positive_number, whole_number
from pmle.beta import Alpha
from pmle.penalties import Penalty
from pmle.rows import Rows
from pmle.signals import Signal
from pmle.spaces import Finite, SpaceLike, Sphere
from pmle.theory.core import run_solver
from pmle.theory.predictions import FreeEnergy, Prediction
from pmle.theory.problem import Null, Problem
from pmle.theory.row_laws import RULE_SHARE, settled, shift_error

DEFAULT_TOLERANCE = 1e-7
_MAX_STEPS = 48

_Result = TypeVar("_Result", bound=Prediction)


def solve(
    beta: Iterable[float],
    signal: Signal,
    space: SpaceLike | Sphere,
    alpha: Alpha = None,
    tol: float = DEFAULT_TOLERANCE,
    *,
    steps: int | None = None,
    field: float = 0.0,
    covariance: Mapping[int, float] | None = None,
    penalty: Penalty | None = None,
    rows: Rows | None = None,
    order: int = 2,
    null: Null = None,
    size: float | None = None,
    mean_square: float | None = None,
) -> Prediction:
    """The large-N value and accuracy of the estimator with these information parameters.

    `alpha` is None for the plain estimator, the ridge of a score-corrected one, or "auto" for an
    offset fitted jointly with x. The result is converged when its error bound is at most `tol`
    times its `scale`.

    `steps` limits m to that many steps of replica symmetry breaking, which gives an upper bound.
    `field` adds field * sum(x). `covariance` maps powers p to weights in xi(q) / b1, so that the
    noise has covariance N xi(x.x' / N); a matrix has {2: 0.5}. It changes the noise alone: for a
    spiked tensor, give its `order`.

    `penalty` is subtracted at each entry: `L1(kappa)`, or on a finite space any function of x.
    `rows` is a list of `RowClass`, or the result of a call such as `uneven_degrees`. With
    `null="degree"` the null is fitted to the row sums, as in modularity. `size` fixes the share of
    non-zero entries, and `mean_square` the mean of x^2.
    """
    problem = Problem.checked(
        beta,
        signal,
        space,
        alpha,
        None,
        field,
        covariance,
        penalty=penalty,
        rows=rows,
        order=order,
        null=null,
        size=size,
        mean_square=mean_square,
    )
    return predict(Prediction, problem, tol, steps)


def psi(
    beta: Iterable[float],
    signal: Signal,
    space: SpaceLike | Sphere,
    norm: float | None = None,
    overlap: float | None = None,
    mean: float | None = None,
    alpha: Alpha = None,
    tol: float = DEFAULT_TOLERANCE,
    *,
    steps: int | None = None,
    field: float = 0.0,
    covariance: Mapping[int, float] | None = None,
    penalty: Penalty | None = None,
    rows: Rows | None = None,
    order: int = 2,
    null: Null = None,
) -> Prediction:
    """`solve` over the vectors with S = `norm`, M = `overlap` and v = `mean`.

    Any of the three that is None is maximised over. The value is -inf outside the domain C.
    With `rows`, S is weighted by f1, and M and v by f2.
    """
    problem = Problem.checked(
        beta,
        signal,
        space,
        alpha,
        None,
        field,
        covariance,
        norm,
        overlap,
        mean,
        penalty=penalty,
        rows=rows,
        order=order,
        null=null,
    )
    return predict(Prediction, problem, tol, steps)


def free_energy(
    beta: Iterable[float],
    signal: Signal,
    space: SpaceLike | Sphere,
    inverse_temperature: float,
    alpha: Alpha = None,
    tol: float = DEFAULT_TOLERANCE,
    *,
    norm: float | None = None,
    overlap: float | None = None,
    mean: float | None = None,
    steps: int | None = None,
    field: float = 0.0,
    covariance: Mapping[int, float] | None = None,
    penalty: Penalty | None = None,
    rows: Rows | None = None,
    order: int = 2,
    null: Null = None,
    size: float | None = None,
) -> FreeEnergy:
    """The limit of E log sum_x exp(L H(x)) / (L N) at L = `inverse_temperature`.

    The sum counts the points of a finite space, and averages over an interval. The other
    arguments are those of `solve` and `psi`.
    """
    inverse = positive_number("inverse_temperature", inverse_temperature)
    problem = Problem.checked(
        beta,
        signal,
        space,
        alpha,
        inverse,
        field,
        covariance,
        norm,
        overlap,
        mean,
        penalty=penalty,
        rows=rows,
        order=order,
        null=null,
        size=size,
    )
    return predict(FreeEnergy, problem, tol, steps)


def spin_glass(
    covariance: Mapping[int, float] | None = None,
    space: SpaceLike | None = None,
    *,
    inverse_temperature: float | None = None,
    field: float = 0.0,
    norm: float | None = None,
    mean: float | None = None,
    tol: float = DEFAULT_TOLERANCE,
    steps: int | None = None,
) -> Prediction:
    """The ground state of pure noise with covariance N xi(x.x' / N), or at an
    `inverse_temperature` its `FreeEnergy`.

    `covariance` maps powers to weights in xi, and `space` holds the spins' values. By default this
    is the Sherrington-Kirkpatrick model: {2: 0.5} on -1 and 1. The rest is as in `psi`.
    """
    spins = Finite([-1, 1]) if space is None else space
    problem = Problem.checked(
        (1, 0, 0, 0),
        Signal([0]),
        spins,
        None,
        inverse_temperature,
        field,
        covariance,
        norm,
        None,
        mean,
    )
    return predict(Prediction if problem.frozen else FreeEnergy, problem, tol, steps)


def predict(
    kind: type[_Result],
    problem: Problem,
    tol: float,
    steps: int | None = None,
    thorough: bool = False,
) -> _Result:
    tol = positive_number("tol", tol)
    steps = None if steps is None else whole_number("steps", steps, 0, _MAX_STEPS)
    placed = problem.degree_null and problem.mean is None and steps is None
    problem = settled(problem, tol, steps)
    own = tol * (1 - RULE_SHARE) if problem.rule_size else tol
    found = kind._from(problem, run_solver(problem, own, steps, thorough), tol, steps)
    if placed and problem.shift:
        return replace(found, cosine_error=found.cosine_error + shift_error(problem, found.cosine))
    return found
