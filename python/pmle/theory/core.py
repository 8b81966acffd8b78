"""Calls the compiled solver on a rescaled problem, and returns its maxima in the user's units."""

import math
from dataclasses import dataclass, replace

import numpy as np

from pmle._native import parisi
from pmle._progress import Progress
from pmle.spaces import Interval
from pmle.theory.problem import LEAST_NOISE, Problem
from pmle.theory.results import Maximizer, Multipliers, OrderParameter

_UNRESOLVED = 1e-5  # of the noise's greatest gain
_SAFE_NOISE = 1e-9  # of the other terms


@dataclass(frozen=True)
class _Units:
    x: float
    signal: float
    energy: float
    noise: float  #: sqrt(xi'(largest S)) in these units, once raised to the floor
    added_noise: float  #: the floor, where it applies


def core_maxima(
    problem: Problem, tol: float, steps: int | None, thorough: bool
) -> tuple[list[Maximizer], bool]:
    """The local maxima, the highest first, and whether x = 0 beats them all."""
    varying = _without_constants(problem)
    for floor in _noise_floors(varying, tol):
        units, weights = _units(varying, floor)
        with Progress("solving") as progress:
            found = _run_core(varying, units, weights, tol, steps, thorough, progress)
        maxima = [_in_user_units(problem, varying, units, weights, each) for each in found]
        if units.noise > _SAFE_NOISE or not _stalled(maxima, tol):
            break
    if not _may_vanish(problem, units):
        return maxima, False
    # A maximum that only the added noise makes is dropped, but not one that is merely in doubt.
    maxima = [
        each
        for each in maxima
        if abs(each.value) > 2 * each.error
        or each.error > 1e-6 * max(each.scale, 1e-6 * units.energy)
    ]
    return maxima, not any(each.value > 0 for each in maxima)


def _stalled(maxima: list[Maximizer], tol: float) -> bool:
    """Whether the value is in more doubt than the safe noise would leave."""
    allowed = max(tol, 100 * _SAFE_NOISE)
    return any(
        each.value + each.error > maxima[0].value + allowed * maxima[0].scale for each in maxima
    )


def _without_constants(problem: Problem) -> Problem:
    """Drops the terms that cannot vary, so that they set no scale."""
    beta = problem.beta
    fixed = problem.norm is not None or problem.least_norm == problem.radius**2
    if fixed and problem.alpha != "auto":
        beta = beta._replace(b3=0.0)
    if problem.alpha is not None and problem.signal.atoms.size == 1:
        beta = beta._replace(b2=0.0)  # the correction takes all of a constant signal away
    return problem if beta is problem.beta else replace(problem, beta=beta)


def _noise_floors(problem: Problem, tol: float) -> list[float]:
    """The least noise, over the other terms, whose width rounding still resolves; then a higher
    floor, in case the solver stalls on the first."""
    signal = problem.signal
    peak = float(np.abs(signal.atoms).max()) / (math.sqrt(signal.second_moment) or 1)
    least = max(LEAST_NOISE, 1e-13 * peak)
    # Where corners crowd, from several multipliers or many atoms, rounding shows sooner.
    crowded = max(least, min(tol / 50, 1e-8))
    safe = max(crowded, _SAFE_NOISE)
    several = (problem.overlap, problem.mean, problem.alpha) != (None,) * 3 or problem.beta.b2 < 0
    return [safe] if several else [crowded if signal.continuous else least, safe]


def _other_terms(problem: Problem) -> float:
    """The size of the terms other than the noise that set the fields."""
    _, b2, b3, _ = problem.beta
    x, space = problem.radius, problem.space
    quadratic, quartic = problem.mean_coefficients
    coefficients = np.array([b2 * problem.signal.second_moment, quadratic])
    free = problem.overlap is None and problem.mean is None
    if free and space.low < 0 < space.high and (problem.norm is None or space.symmetric):
        coefficients = coefficients.clip(0)  # M and v can be 0, where a concave term vanishes
    # A penalty that can push S towards 0 shrinks the fields with it.
    penalty = max(-b3, b3 * (problem.norm or problem.least_norm) / x**2)
    total = float(np.abs(coefficients).sum()) * x**2 + (abs(quartic) + penalty) * x**4
    return total + abs(problem.field) * x + 1 / problem.inverse_temperature


def _units(problem: Problem, floor: float) -> tuple[_Units, list[tuple[int, float]]]:
    """Also xi in the scaled x, normalised so that xi'(1) = 1."""
    b1, b2, b3, _ = problem.beta
    x = problem.radius
    power = problem.signal.second_moment
    try:
        amplitudes = [(p, math.sqrt(weight) * x**p) for p, weight in problem.covariance]
        size = math.hypot(*(math.sqrt(p) * amplitude for p, amplitude in amplitudes))
        noise = math.sqrt(b1) * size
        steepest = max(abs(b3) * x**4, max(-b2 * power, -problem.mean_coefficients[0]) * x**2)
        others = _other_terms(problem) or (0 if noise else steepest or 1)
        raised = max(noise, floor * others)
        energy = max(raised, others)
        in_range = math.isfinite(energy) and steepest < 1e30 * energy
    except (OverflowError, ZeroDivisionError):
        in_range = False
    if not in_range:
        raise ValueError(f"beta {tuple(problem.beta)} on {problem.space} is out of float64's range")
    added = raised if raised > noise else 0.0
    weights = [(p, (amplitude / size) ** 2) for p, amplitude in amplitudes]
    return _Units(x, math.sqrt(power) or 1.0, energy, raised / energy, added), weights


def _may_vanish(problem: Problem, units: _Units) -> bool:
    """A matrix's noise always makes a few entries worth while; with less, x = 0 may be best."""
    free = problem.norm is None and not problem.overlap and not problem.mean
    weak = bool(units.added_noise) or problem.covariance[0][0] > 2
    return weak and problem.frozen and problem.least_norm == 0 and free


def _least_norm(problem: Problem, units: _Units) -> float:
    """The scaled S below which no maximum could be told from x = 0."""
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
    problem: Problem,
    varying: Problem,
    units: _Units,
    weights: list[tuple[int, float]],
    found: parisi.Maximum,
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

    constant = (varying.beta.b3 - problem.beta.b3) * norm * norm / 4
    scale = max(found.scale * energy, abs(problem.beta.b3) * norm * norm / 4)
    error += 2e-16 * abs(constant)
    if units.added_noise and norm > 0:
        added = units.added_noise * norm / x**2
        error += added
        scale = max(scale, 0.05 * energy * norm / x**2)
        # Only the term in M holds the cosine in place against it.
        cosine_error += math.sqrt(added / (abs(varying.explicit_terms(0, overlap, 0)) + added))
        if varying.beta.b3:
            # It also moves the entries whose fields are nearly tied, if the penalty on S is weak.
            tied = units.noise * found.susceptibility * x / math.sqrt(norm)
            cosine_error += min(tied, added / abs(varying.beta.b3) / norm / norm)
    disorder = value + constant - problem.explicit_terms(norm, overlap, mean)
    sliced = problem.overlap is not None or problem.mean is not None
    curved = sliced and problem.frozen and isinstance(problem.space, Interval)
    if curved and 0 < disorder < _UNRESOLVED * units.noise * energy * norm / x**2:
        # On the boundary of C the noise gains nothing, but rounding stops the multipliers short.
        value, error = value - disorder, error + disorder

    ends = np.cumsum(found.widths)
    atom = found.susceptibility if problem.frozen else 0.0
    rate = units.noise**2 * sum(p * (p - 1) * w * float(ends[-1]) ** (p - 2) for p, w in weights)
    return Maximizer(
        value + constant,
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
        error,
        min(cosine_error, 1.0),
        scale,
        entropy if isinstance(problem.space, Interval) else max(entropy, 0.0),
        entropy_error,
        found.ceiling * energy + constant,
    )
