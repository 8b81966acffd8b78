"""The zero-temperature answer, extrapolated from solves at finite temperature alone.

With T = 1 / L, F_L - f is a power of T on a finite set: T^3 where replica symmetry is broken,
T^2 where it is not, and T where the ground state is degenerate. On an interval it is
T (a log T + b) + c T^(3/2) and smaller terms. S, M and v follow the same laws.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pmle._arguments import FloatArray, positive_number
from pmle._progress import Progress
from pmle.beta import Alpha, Beta, as_beta
from pmle.signals import Signal, as_signal
from pmle.spaces import Finite, Space, as_space
from pmle.theory import Prediction, free_energy
from pmle.theory.results import OrderParameter

_WINDOW = 6  # solves in one extrapolation; each doubles L
_MAX_SOLVES = 24
_FIRST = 8.0  # L times the energy of one site


@dataclass(frozen=True, eq=False)
class GammaLimit:
    """The limits as L grows, each with its error bar, and the solves behind them."""

    value: float
    error: float
    norm: float  #: S
    norm_error: float
    overlap: float  #: M
    overlap_error: float
    mean: float  #: v
    mean_error: float
    cosine: float
    cosine_error: float
    order_parameter: OrderParameter  #: m at the last L, with the limit of its mass at m = L as atom
    atom_error: float
    leading: float  #: the coefficient of sqrt N, as in `solve`
    converged: bool  #: the solves converged, and `error` met the tolerance
    inverse_temperatures: FloatArray
    solves: tuple[Prediction, ...]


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
    space: Space,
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
    beta, signal, space = as_beta(beta), as_signal(signal), as_space(space)
    finite = isinstance(space, Finite)
    tol = (1e-7 if finite else 1e-5) if tol is None else positive_number("tol", tol)
    unit = _site_energy(beta, signal, space)
    if coldest is None:
        ladder = _FIRST / unit * 2.0 ** np.arange(_MAX_SOLVES)
    else:
        ladder = positive_number("coldest", coldest) * 2.0 ** np.arange(1 - _WINDOW, 1)
    options = {"alpha": alpha, "norm": norm, "overlap": overlap, "mean": mean}
    options["tol"] = tol / (5 if finite else 200)  # extrapolation magnifies the solves' errors
    extrapolate = _power_law if finite else _logarithmic_law
    solves: list[Prediction] = []
    with Progress("Cooling") as progress:
        for count, cold in enumerate(ladder, 1):
            solves.append(free_energy(beta, signal, space, inverse_temperature=cold, **options))
            progress(count / ladder.size)
            if count < _WINDOW:
                continue
            colds, window = ladder[count - _WINDOW : count], solves[-_WINDOW:]
            rows = np.array([_row(*pair) for pair in zip(window, colds, strict=True)])
            noise = np.max([_noise(solve, beta, signal, unit) for solve in window[-3:]], axis=0)
            heats = np.array([solve.entropy for solve in window]) / colds
            limit, errors = (_Row(*x.tolist()) for x in extrapolate(rows, noise, heats))
            # Without a value, as when b4 > 0, the estimate does not depend on L.
            met = not errors.value > tol * _scale(beta, limit.norm, limit.overlap, unit)
            if met:
                break
    last = solves[-1]
    cosine, cosine_error = _cosine(limit, errors, signal)
    return GammaLimit(
        value=limit.value,
        error=errors.value,
        norm=max(limit.norm, 0.0),
        norm_error=errors.norm,
        overlap=limit.overlap,
        overlap_error=errors.overlap,
        mean=limit.mean,
        mean_error=errors.mean,
        cosine=cosine,
        cosine_error=cosine_error,
        order_parameter=_with_atom(last.order_parameter, cold, max(limit.atom, 0.0)),
        atom_error=errors.atom,
        leading=last.leading,
        converged=met and all(solve.converged for solve in window[-3:]),
        inverse_temperatures=ladder[: len(solves)],
        solves=tuple(solves),
    )


def _site_energy(beta: Beta, signal: Signal, space: Space) -> float:
    """A rough size of H / N, which sets the first temperature."""
    size = math.sqrt(signal.second_moment)
    x = float(np.abs(space.project([-size, size])).max()) or max(-space.low, space.high)
    return x * x * (math.sqrt(beta.b1) + abs(beta.b2) * size * size + abs(beta.b3) * x * x) or 1.0


def _scale(beta: Beta, norm: float, overlap: float, unit: float) -> float:
    """The size of the terms of the value. The floor serves when the estimate vanishes."""
    squares = abs(beta.b2) * overlap**2 / 2 + abs(beta.b3) * norm**2 / 4
    return max(math.sqrt(beta.b1) * norm + squares, 1e-4 * unit)


def _frozen(gamma: OrderParameter, cold: float) -> NDArray[np.bool_]:
    """The steps on which m = L. Their mass L (S - q_EA) becomes gamma's atom."""
    return gamma.heights >= cold * (1 - 1e-12)


def _row(solve: Prediction, cold: float) -> _Row:
    gamma = solve.order_parameter
    atom = gamma.atom + cold * np.diff(gamma.breaks)[_frozen(gamma, cold)].sum()
    return _Row(solve.value, solve.norm, solve.overlap, solve.mean, atom)


def _with_atom(gamma: OrderParameter, cold: float, atom: float) -> OrderParameter:
    heights = np.where(_frozen(gamma, cold), 0.0, gamma.heights)
    return OrderParameter(gamma.breaks, np.maximum.accumulate(heights), atom)


def _noise(solve: Prediction, beta: Beta, signal: Signal, unit: float) -> _Row:
    """The errors of one solve. S, M and v are derivatives of the value, and share its error."""
    scale, size = _scale(beta, solve.norm, solve.overlap, unit), math.sqrt(solve.norm)
    share = float(np.nanmax([solve.cosine_error, 30 * solve.error / scale, 1e-12]))
    sizes = np.array([size, math.sqrt(signal.second_moment), 1.0, size / scale]) * size
    return _Row(solve.error, *(share * sizes))


def _power_law(
    rows: FloatArray, noise: FloatArray, heats: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """F = f + A T^p, so the heat T s = T dF/dT is p (F - f), and two heats give p.

    The value's error bar does not rest on that law: no state has an energy above f, and the
    entropy s of a finite set is not negative, so F - T s <= f <= F.
    """
    heat = abs(heats[-1])
    power = np.clip(math.log2(abs(heats[-2]) / heat), 1, 3) if heat and heats[-2] else 3
    changes = np.abs(np.diff(rows[-3:], axis=0))
    limit = _Row(*(rows[-1] + (rows[-1] - rows[-2]) / (2**power - 1)))
    errors = _Row(*(np.maximum(changes[1], changes[0] / 8) + 2 * noise))
    # The mass at m = L is proportional to T only once the pseudo-gap has opened.
    atom = _Row(*rows[-1]).atom
    linear = min(max(2 * atom - _Row(*rows[-2]).atom, 0.0), atom)
    return (
        np.array(limit._replace(value=rows[-1, 0] - heat / power, atom=linear)),
        np.array(
            errors._replace(value=heat * max(1 / power, 1 - 1 / power) + 2 * noise[0], atom=atom)
        ),
    )


def _logarithmic_law(
    rows: FloatArray, noise: FloatArray, heats: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Four solves fix f + T (a log T + b) + c T^(3/2); two earlier fits show what is left."""
    t = 2.0 ** -np.arange(4)
    weights = np.linalg.inv(np.c_[np.ones(4), t * np.log(t), t, t**1.5])[0]
    fits = np.array([weights @ rows[first : first + 4] for first in range(_WINDOW - 3)])
    changes = np.abs(np.diff(fits, axis=0))
    return fits[-1], np.maximum(changes[1], changes[0] / 3) + np.abs(weights).sum() * noise


def _cosine(limit: _Row, errors: _Row, signal: Signal) -> tuple[float, float]:
    """Not a number when S cannot be told from 0."""
    if not (limit.norm - errors.norm) * signal.second_moment > 0:
        return math.nan, math.nan
    cosine, highest = (
        min(
            (abs(limit.overlap) + k * errors.overlap)
            / math.sqrt((limit.norm - k * errors.norm) * signal.second_moment),
            1 + k,
        )
        for k in (0, 1)
    )
    return cosine, highest - cosine
