"""Calls the core on a rescaled problem, and returns its maxima in the user's units."""

import math
from dataclasses import dataclass, replace

import numpy as np

from pmle._native import parisi
from pmle._progress import Progress
from pmle.spaces import Interval
from pmle.theory.problem import LEAST_NOISE, Problem
from pmle.theory.quadrature import quadrature_error, with_quadrature_error
from pmle.theory.results import Maximizer, Multipliers, OrderParameter

_ROUNDING = 1e-12
_MOST_REFINEMENTS = 2


@dataclass(frozen=True)
class _Units:
    x: float
    signal: float
    energy: float
    noise: float  #: sqrt(xi'(largest S)) in these units, once raised to the floor
    added_noise: float  #: the floor, where it applies


def find_maxima(
    problem: Problem, tol: float, steps: int | None = None, thorough: bool = False
) -> list[Maximizer]:
    """Local maxima, the highest first. There are none if the constraints lie outside C."""
    maxima = _maxima_on_atoms(problem, tol, steps, thorough)
    if not maxima or not problem.signal.continuous:
        return maxima
    finer = problem
    for _ in range(_MOST_REFINEMENTS):
        if quadrature_error(finer, maxima[0]) > tol * maxima[0].scale / 20:
            finer = replace(finer, signal=finer.signal.refined)
    if finer is not problem:
        maxima = _maxima_on_atoms(finer, tol, steps, thorough)
    return [with_quadrature_error(finer, each) for each in maxima]


def _maxima_on_atoms(
    problem: Problem, tol: float, steps: int | None, thorough: bool
) -> list[Maximizer]:
    low, high = problem.least_norm, problem.radius**2
    if problem.norm is not None:
        if not low * (1 - _ROUNDING) <= problem.norm <= high * (1 + _ROUNDING):
            return []
        problem = replace(problem, norm=min(max(problem.norm, low), high))
    if problem.norm == 0 or len(problem.points) == 1:
        return constant_maxima(problem, [0.0 if problem.norm == 0 else problem.radius])
    if problem.signal.second_moment == 0:
        if problem.overlap:
            return []
        problem = replace(problem, overlap=None)
    units, weights = _units(problem, tol)
    with Progress("solving") as progress:
        found = _run_core(problem, units, weights, tol, steps, thorough, progress)
    maxima = [_in_user_units(problem, units, weights, maximum) for maximum in found]
    if _may_vanish(problem, units):
        maxima = [each for each in maxima if abs(each.value) > 2 * each.error]
        if not any(each.value > 0 for each in maxima):
            maxima = constant_maxima(problem, [0.0]) + maxima
    return maxima


def constant_maxima(problem: Problem, moduli: list[float]) -> list[Maximizer]:
    """The vectors of the space with one value everywhere, of one of these moduli, that fit."""
    maxima = []
    radius = problem.radius
    units = (radius**2, radius * math.sqrt(problem.signal.second_moment), radius)
    for x in sorted({sign * modulus + 0.0 for modulus in moduli for sign in (1, -1)}):
        moments = (x * x, x * problem.signal.mean + 0.0, x)
        wanted = (problem.norm, problem.overlap, problem.mean)
        if problem.space.project(x) != x or not all(
            target is None or abs(target - moment) <= _ROUNDING * unit
            for target, moment, unit in zip(wanted, moments, units, strict=True)
        ):
            continue
        # One point of an interval has no volume.
        entropy = -math.inf if isinstance(problem.space, Interval) and not problem.frozen else 0.0
        maxima.append(
            Maximizer(
                problem.explicit_terms(*moments) + entropy,
                *moments,
                problem.cosine(*moments[:2]),
                Multipliers(math.nan, math.nan, math.nan),
                OrderParameter(np.array([0, x * x]), np.zeros(1)),
                symmetry_broken=False,
                entropy=entropy,
            )
        )
    return sorted(maxima, key=lambda each: (each.value, each.overlap, each.mean), reverse=True)


def _noise_floor(problem: Problem, tol: float) -> float:
    """Where the corners of several multipliers meet, rounding shows sooner than at a single one."""
    several = problem.overlap is not None or problem.mean is not None or problem.beta.b2 < 0
    if several or problem.alpha is not None:
        return min(max(tol / 50, LEAST_NOISE), 1e-8)
    return LEAST_NOISE


def _units(problem: Problem, tol: float) -> tuple[_Units, list[tuple[int, float]]]:
    """Also xi in the scaled x, normalised so that xi'(1) = 1."""
    b1, b2, b3, _ = problem.beta
    x = problem.radius
    power = problem.signal.second_moment
    quadratic, quartic = problem.mean_coefficients
    try:
        amplitudes = [(p, math.sqrt(weight) * x**p) for p, weight in problem.covariance]
        size = math.hypot(*(math.sqrt(p) * amplitude for p, amplitude in amplitudes))
        noise = math.sqrt(b1) * size
        penalty = b3 * x**4
        # A penalty that can push S towards 0 shrinks the fields with it.
        others = (abs(b2) * power + abs(quadratic)) * x**2 + abs(problem.field) * x
        others += abs(quartic) * x**4 + max(-penalty, penalty * problem.least_norm / x**2)
        others += abs(penalty) * (problem.norm or 0) / x**2 + 1 / problem.inverse_temperature
        raised = max(
            noise, _noise_floor(problem, tol) * (others or (0 if noise else abs(penalty) or 1))
        )
        energy = max(raised, others)
        in_range = math.isfinite(energy) and abs(penalty) < 1e30 * energy
    except (OverflowError, ZeroDivisionError):
        in_range = False
    if not in_range:
        raise ValueError(f"beta {tuple(problem.beta)} on {problem.space} is out of float64's range")
    added = raised if raised > noise else 0.0
    weights = [(p, (amplitude / size) ** 2) for p, amplitude in amplitudes]
    return _Units(x, math.sqrt(power) or 1.0, energy, raised / energy, added), weights


def _may_vanish(problem: Problem, units: _Units) -> bool:
    """Noise always makes a few entries worth while; without it, x = 0 may be the answer."""
    free = problem.norm is None and not problem.overlap and not problem.mean
    return bool(units.added_noise) and problem.frozen and problem.least_norm == 0 and free


def _least_norm(problem: Problem, units: _Units) -> float:
    """The scaled S below which only the added noise could make a maximum."""
    if not _may_vanish(problem, units):
        return 1e-40
    penalty = problem.beta.b3 * problem.radius**4
    return 1e-8 * min(units.energy / penalty, 1.0) if penalty > 0 else 1e-8


def _run_core(
    problem: Problem,
    units: _Units,
    weights: list[tuple[int, float]],
    tol: float,
    steps: int | None,
    thorough: bool,
    progress: Progress,
) -> list[parisi.Maximum]:
    def scaled(value: float | None, unit: float) -> float | None:
        return None if value is None else value / unit

    x, energy, signal = units.x, units.energy, problem.signal
    quadratic, quartic = problem.mean_coefficients
    return parisi.solve(
        values=[point / x for point in problem.points],
        interval=isinstance(problem.space, Interval),
        atoms=signal.atoms / units.signal,
        weights=signal.weights,
        symmetric_signal=signal.symmetric,
        covariance=[(power, weight * units.noise**2) for power, weight in weights],
        b3=problem.beta.b3 * x**4 / energy,
        norm=scaled(problem.norm, x**2),
        overlap=parisi.Term(
            problem.beta.b2 * x**2 * signal.second_moment / energy,
            0.0,
            scaled(problem.overlap, x * units.signal),
        ),
        mean=parisi.Term(
            quadratic * x**2 / energy, quartic * x**4 / energy, scaled(problem.mean, x)
        ),
        field=problem.field * x / energy,
        inverse_temperature=problem.inverse_temperature * energy,
        least_norm=_least_norm(problem, units),
        tolerance=tol,
        steps=0 if units.added_noise else steps,
        thorough=thorough,
        progress=progress,
    )


def _in_user_units(
    problem: Problem, units: _Units, weights: list[tuple[int, float]], found: parisi.Maximum
) -> Maximizer:
    x, energy = units.x, units.energy
    factors = (energy, x**2, x * units.signal, x, 1.0)
    value, norm, overlap, mean, entropy = np.multiply(found.readings, factors).tolist()
    error, norm_error, overlap_error, _, entropy_error = np.multiply(found.errors, factors).tolist()
    norm = min(max(norm, problem.least_norm), x**2) if problem.norm is None else problem.norm
    overlap = overlap if problem.overlap is None else problem.overlap
    mean = mean if problem.mean is None else problem.mean
    cosine = problem.cosine(norm, overlap)
    cosine_error = math.nan
    if not math.isnan(cosine):
        cosine_error = (
            overlap_error / math.sqrt(norm) / units.signal + cosine * norm_error / norm / 2
        )
    if problem.frozen:
        entropy = entropy_error = 0.0

    added_error = units.added_noise * norm / x**2
    scale = max(found.scale, 0.05 * norm / x**2 if units.added_noise else 0) * energy

    ends = np.cumsum(found.widths)
    atom = found.susceptibility if problem.frozen else 0.0
    rate = units.noise**2 * sum(p * (p - 1) * w * float(ends[-1]) ** (p - 2) for p, w in weights)
    return Maximizer(
        value,
        norm,
        overlap,
        mean,
        cosine,
        Multipliers(
            (found.mu - rate * atom / 2) * energy / x**2,
            found.lam * energy / (x * units.signal),
            found.rho * energy / x,
        ),
        OrderParameter(
            np.concatenate(([0.0], ends / ends[-1] * norm)),
            np.minimum(np.array(found.heights) / energy, problem.inverse_temperature),
            atom * x**2 / energy,
        ),
        found.symmetry_broken and problem.beta.b1 > 0,
        error + added_error,
        min(cosine_error + math.sqrt(added_error / scale), 1.0),
        scale,
        entropy if isinstance(problem.space, Interval) else max(entropy, 0.0),
        entropy_error,
        found.ceiling * energy,
    )
