"""The zero-temperature answer, extrapolated from solves at finite temperature alone.

With T = 1 / L, F_L - f is a power of T on a finite set: T^3 where replica symmetry is broken,
T^2 where it is not, and T where the ground state is degenerate. On an interval it is
T (a log T + b) + c T^(3/2) and smaller terms. S, M and v follow the same laws.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pmle._arguments import FloatArray, positive_number
from pmle._display import Displayed
from pmle._progress import Progress
from pmle.beta import Alpha
from pmle.signals import Signal
from pmle.spaces import Finite, SpaceLike
from pmle.theory.predictions import FreeEnergy
from pmle.theory.problem import Problem
from pmle.theory.results import OrderParameter
from pmle.theory.solver import predict

_WINDOW = 6  # solves in one extrapolation; each doubles L
_MAX_SOLVES = 30
_NOISE_GAIN = 8  # about the most by which the errors of the solves are magnified
_FIRST = 32.0  # L times the energy of one site


@dataclass(frozen=True, eq=False)
class GammaLimit(Displayed):
    """The limits as L grows, each with its error bar, and the solves behind them.

    Attributes:
        value: The maximum, per site.
        error: The error bar of `value`.
        norm: S, the mean of x_i^2.
        norm_error: Its error bar.
        overlap: M, the mean of x_i x0_i, with its sign.
        overlap_error: Its error bar.
        mean: v, the mean of x_i.
        mean_error: Its error bar.
        cosine: Between x and x0, up to sign.
        cosine_error: Its error bar.
        order_parameter: m at the last L, with the limit of its mass at m = L as atom.
        atom_error: That atom's error bar.
        leading: The coefficient of sqrt N, as in `solve`.
        converged: Whether `error`, which includes the solves' own, met the tolerance.
        inverse_temperatures: The values of L.
        solves: The free energy at each.
    """

    value: float
    error: float
    norm: float
    norm_error: float
    overlap: float
    overlap_error: float
    mean: float
    mean_error: float
    cosine: float
    cosine_error: float
    order_parameter: OrderParameter
    atom_error: float
    leading: float
    converged: bool
    inverse_temperatures: FloatArray
    solves: tuple[FreeEnergy, ...]


class _Row(NamedTuple):
    """What is extrapolated, or its errors."""

    value: float
    norm: float
    overlap: float
    mean: float
    atom: float


def gamma_limit(
    beta: Iterable[float],
    signal: Signal,
    space: SpaceLike,
    alpha: Alpha = None,
    tol: float | None = None,
    *,
    norm: float | None = None,
    overlap: float | None = None,
    mean: float | None = None,
    coldest: float | None = None,
) -> GammaLimit:
    """Extrapolate `free_energy` to L = infinity: the value of `solve`, or with constraints `psi`.

    L doubles until the error is below `tol` times the problem's scale; by default `tol` is 1e-7
    on a finite set and 1e-5 on an interval. With `coldest`, six solves end at that L instead.
    """
    problem = Problem.checked(beta, signal, space, alpha, norm=norm, overlap=overlap, mean=mean)
    finite = isinstance(problem.space, Finite)
    tol = (1e-7 if finite else 1e-5) if tol is None else positive_number("tol", tol)
    unit = _site_energy(problem)
    if coldest is None:
        ladder = _FIRST / unit * 2.0 ** np.arange(_MAX_SOLVES)
    else:
        ladder = positive_number("coldest", coldest) * 2.0 ** np.arange(1 - _WINDOW, 1)
    # Extrapolation magnifies the errors of the solves, and more so on an interval.
    solve_tol = tol / (4 if finite else 100)
    solves: list[FreeEnergy] = []
    extrapolate = _power_law if finite else _logarithmic_law
    with Progress("Cooling") as progress:
        for cold in ladder.tolist():
            last = predict(FreeEnergy, replace(problem, inverse_temperature=cold), solve_tol)
            solves.append(last)
            progress(len(solves) / ladder.size)
            if not math.isfinite(last.value):
                limit, errors, met = _at_any_temperature(problem, last), _Row(0, 0, 0, 0, 0), True
                break
            if len(solves) < _WINDOW:
                continue
            limit, errors = extrapolate(solves[-_WINDOW:], problem.signal)
            # The floor serves when the estimate, and the scale with it, tends to 0.
            target = tol * max(last.scale, 1e-4 * unit)
            met = errors.value <= target
            # Cooling cannot help once the solves' own errors are all that is left.
            least = min(solve.error for solve in solves[-3:])
            if met or (least > target and errors.value < _NOISE_GAIN * least):
                break
    # A mass c at S adds about b1^2 S c^3 to the value, so a small one escapes the solves.
    if problem.beta.b1**2 * last.norm * limit.atom**3 < _NOISE_GAIN * solve_tol * last.scale:
        errors = errors._replace(atom=max(errors.atom, limit.atom))
    return GammaLimit(
        value=limit.value,
        error=errors.value,
        norm=max(limit.norm, 0.0),
        norm_error=errors.norm,
        overlap=limit.overlap,
        overlap_error=errors.overlap,
        mean=limit.mean,
        mean_error=errors.mean,
        cosine=problem.cosine(limit.norm, limit.overlap) if limit.norm > errors.norm else math.nan,
        cosine_error=_cosine_error(problem, limit, errors),
        order_parameter=_with_atom(last, max(limit.atom, 0.0)),
        atom_error=errors.atom,
        leading=last.leading,
        converged=met,
        inverse_temperatures=ladder[: len(solves)],
        solves=tuple(solves),
    )


def _site_energy(problem: Problem) -> float:
    """A rough size of H / N, which sets the first temperature."""
    (b1, b2, b3, _), size = problem.beta, math.sqrt(problem.signal.second_moment)
    x = float(np.abs(problem.space.project([-size, size])).max()) or problem.radius
    return x * x * (math.sqrt(b1) + abs(b2) * size * size + abs(b3) * x * x) or 1.0


def _at_any_temperature(problem: Problem, solve: FreeEnergy) -> _Row:
    """Where b4 or the constraints leave no vector, or only one, L has no effect.

    One point of an interval has no volume, so F is -infinity, but its energy is still the limit.
    """
    row = _row(solve)
    if solve.maximizers and solve.value == -math.inf:
        return row._replace(value=problem.explicit_terms(solve.norm, solve.overlap, solve.mean))
    return row


def _annealed(solve: FreeEnergy) -> NDArray[np.bool_]:
    """The steps on which m = L. Their mass L (S - q_EA) becomes gamma's atom."""
    return solve.order_parameter.heights >= solve.inverse_temperature * (1 - 1e-12)


def _row(solve: FreeEnergy) -> _Row:
    width = np.diff(solve.order_parameter.breaks)[_annealed(solve)].sum()
    atom = float(solve.inverse_temperature * width)
    return _Row(solve.value, solve.norm, solve.overlap, solve.mean, atom)


def _with_atom(solve: FreeEnergy, atom: float) -> OrderParameter:
    gamma = solve.order_parameter
    heights = np.where(_annealed(solve), 0.0, gamma.heights)
    return OrderParameter(gamma.breaks, np.maximum.accumulate(heights), atom)


def _noise(solve: FreeEnergy, signal: Signal) -> _Row:
    """The errors of one solve. S and v are derivatives of the value, and move with M^2."""
    scale, size = solve.scale or 1.0, math.sqrt(solve.norm)
    share = float(np.nanmax([solve.cosine * solve.cosine_error, 30 * solve.error / scale, 1e-12]))
    cosine_error = float(np.nanmax([solve.cosine_error, share * solve.cosine, 0]))
    overlap_error = cosine_error * size * math.sqrt(signal.second_moment)
    return _Row(solve.error, share * size**2, overlap_error, share * size, share * size**2 / scale)


def _power_law(solves: list[FreeEnergy], signal: Signal) -> tuple[_Row, _Row]:
    """F = f + A T^p, so the heat T s = T dF/dT is p (F - f), and two heats give p.

    The value's error bar does not rest on that law: no state has an energy above f, and the
    entropy s of a finite set is not negative, so F - T s <= f <= F. F is convex in T, so T s is
    also at most the last fall of F, which serves where the entropy is known less well.
    """
    before, last = solves[-2:]
    warmer, heat = (solve.entropy / solve.inverse_temperature for solve in (before, last))
    power = min(max(math.log2(warmer / heat), 1), 3) if heat and warmer else 3
    changes = np.diff([_row(solve) for solve in solves[-3:]], axis=0)
    noise = np.max([_noise(before, signal), _noise(last, signal)], axis=0)
    limit = _Row(*np.add(_row(last), changes[1] / (2**power - 1)).tolist())
    errors = _Row(*(np.maximum(abs(changes[1]), abs(changes[0]) / 8) + 2 * noise).tolist())
    most_heat = min(
        heat + last.entropy_error / last.inverse_temperature,
        abs(before.value - last.value + before.error + last.error),
    )
    excess = min(heat / power, most_heat)
    # The mass at m = L falls in proportion to T, but only once the pseudo-gap has opened.
    atom = _row(last).atom
    return (
        limit._replace(value=last.value - excess, atom=min(2 * atom - _row(before).atom, atom)),
        errors._replace(value=max(excess, most_heat - excess) + last.error, atom=atom),
    )


def _logarithmic_law(solves: list[FreeEnergy], signal: Signal) -> tuple[_Row, _Row]:
    """Four solves fix f + T (a log T + b) + c T^(3/2); two earlier fits show what is left."""
    t = 2.0 ** -np.arange(4)
    weights = np.linalg.inv(np.c_[np.ones(4), t * np.log(t), t, t**1.5])[0]
    rows = np.array([_row(solve) for solve in solves])
    fits = np.array([weights @ rows[first : first + 4] for first in range(3)])
    changes = np.abs(np.diff(fits, axis=0))
    noise = np.abs(weights) @ [_noise(solve, signal) for solve in solves[-4:]]
    # What is left goes as (T log T)^2 and can turn round, so one change alone may vanish.
    errors = changes[0] + 2 * changes[1] + noise
    # Steps cannot tell the mass of the last one below L from the atom next to it.
    gamma = solves[-1].order_parameter
    errors[-1] += (gamma.heights * np.diff(gamma.breaks))[~_annealed(solves[-1])][-1:].sum()
    # The atom can settle more slowly than the form allows.
    errors[-1] += abs(rows[-1, -1] - fits[-1, -1])
    # A new step makes the atom jump, but it stays within gamma's whole mass, which does not.
    before, whole = (
        each.order_parameter.heights @ np.diff(each.order_parameter.breaks) for each in solves[-2:]
    )
    errors[-1] = min(errors[-1], max(whole + 3 * abs(whole - before) + noise[-1], fits[-1, -1]))
    return _Row(*fits[-1].tolist()), _Row(*errors.tolist())


def _cosine_error(problem: Problem, limit: _Row, errors: _Row) -> float:
    """Not a number when S cannot be told from 0."""
    lengths = math.sqrt(max(limit.norm - errors.norm, 0) * problem.signal.second_moment)
    if not lengths > 0:
        return math.nan
    highest = (abs(limit.overlap) + errors.overlap) / lengths
    return min(abs(highest - problem.cosine(limit.norm, limit.overlap)), 1.0)
