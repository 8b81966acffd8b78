"""The limit of a task's value and cosine, from simulations at several sizes alone."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pmle._arguments import FloatArray, Seed, checked_seed, finite_vector, whole_number
from pmle._display import Displayed
from pmle.tasks.sampling import checked_size, derived_seed
from pmle.tasks.simulation import MAX_TRIALS, Average, Simulable, Simulation

# A spin glass's ground state falls short by N^(-2/3), and the missing diagonal costs 1/N.
# A score that is not corrected acts with a strength sqrt(N), so it leaves N^(-1/2).
_POWERS, _ILL_SCORED_POWERS = (2 / 3, 1.0), (1 / 2, 1.0)


@dataclass(frozen=True, eq=False, repr=False)
class Extrapolation(Displayed):
    """Limits with their standard errors, which are widened when the curve fits badly.

    Attributes:
        value: Per site, after the term in sqrt(N) of an ill-scored task is taken off.
        error: The standard error of `value`.
        cosine: Between x and x0, up to sign.
        cosine_error: Its standard error.
        misfit: The value's chi-square for each degree of freedom; near 1 for a good fit.
        simulations: One for each size.
    """

    value: float
    error: float
    cosine: float
    cosine_error: float
    misfit: float
    simulations: tuple[Simulation, ...]

    def __repr__(self) -> str:
        return (
            f"Extrapolation(value={Average(self.value, self.error)}, "
            f"cosine={Average(self.cosine, self.cosine_error)}, misfit={self.misfit:.2g})"
        )


def extrapolate(
    task: Simulable,
    sizes: Sequence[int],
    trials: int | Sequence[int],
    seed: Seed,
    powers: Sequence[float] | None,
    options: dict[str, Any],
) -> Extrapolation:
    ill_scored = task.alpha is None and task.beta.b4 != 0
    if powers is None:
        powers = _ILL_SCORED_POWERS if ill_scored else _POWERS
    seed, exponents = checked_seed(seed), np.unique(finite_vector("powers", powers))
    if exponents[0] <= 0:
        raise ValueError(f"powers must be positive, not {powers!r}")
    sizes = [checked_size(n, "each size") for n in np.ravel(sizes)]
    if len(set(sizes)) != len(sizes) or len(sizes) <= exponents.size:
        raise ValueError(
            f"a limit and {exponents.size} powers of N need at least {exponents.size + 1} sizes, "
            f"all different, not {sizes}"
        )
    counts = [whole_number("trials", count, 2, MAX_TRIALS) for count in np.ravel(trials)]
    if np.ndim(trials) == 0:
        counts *= len(sizes)
    if len(counts) != len(sizes):
        raise ValueError(f"there are {len(sizes)} sizes but {len(counts)} numbers of trials")
    leading = task.predict().leading if ill_scored else 0.0
    runs = tuple(
        task.simulate(n, count, derived_seed(seed, n), **options)
        for n, count in zip(sizes, counts, strict=True)
    )
    points = np.array(sizes, dtype=np.float64)
    values = np.array([run.average_value for run in runs])
    values[:, 0] -= leading * np.sqrt(points)
    value, error, misfit = fit_limit(points, values, exponents)
    cosine, cosine_error, _ = fit_limit(
        points, np.array([r.average_cosine for r in runs]), exponents
    )
    return Extrapolation(value, error, float(np.clip(cosine, 0, 1)), cosine_error, misfit, runs)


def fit_limit(
    sizes: FloatArray, averages: FloatArray, powers: FloatArray
) -> tuple[float, float, float]:
    """The limit, its error and the misfit, by least squares on rows of (mean, error)."""
    if not np.isfinite(averages).all():
        return math.nan, math.nan, math.nan
    means, errors = averages.T
    # Trials that happen to agree exactly at one size do not make that size infinitely precise.
    errors = np.maximum(errors, errors[errors > 0].min() if errors.any() else 1e-15)
    design = (sizes[:, None] / sizes.min()) ** -np.r_[0.0, powers] / errors[:, None]
    inverse = np.linalg.pinv(design)
    coefficients = inverse @ (means / errors)
    freedom = sizes.size - coefficients.size
    squares = float(np.sum((design @ coefficients - means / errors) ** 2))
    misfit = squares / freedom if freedom else math.nan
    widening = math.sqrt(misfit) if misfit > 1 else 1.0
    return float(coefficients[0]), float(np.linalg.norm(inverse[0])) * widening, misfit
