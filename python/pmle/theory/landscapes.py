"""The domain C of psi, and psi over all of it."""

from __future__ import annotations

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from pmle._arguments import FloatArray, finite_number, thread_count, whole_number
from pmle._display import Displayed
from pmle._progress import Progress
from pmle.beta import Alpha
from pmle.signals import Signal
from pmle.spaces import Space, SpaceLike
from pmle.theory.predictions import Prediction
from pmle.theory.problem import Problem
from pmle.theory.results import Maximizer
from pmle.theory.solver import DEFAULT_TOLERANCE, predict

_BOUNDARY_POINTS = 201
_MAX_RESOLUTION = 1001
_REACH, _GAP = 400.0, 1e-14  # of asinh(multiplier): its range, and its resolution


@dataclass(frozen=True, eq=False)
class Domain(Displayed):
    """The convex set C of the pairs (S, M) that some vector of the space attains.

    Attributes:
        signal: The law of the true entries.
        space: Where each entry of x may lie.
        norm_range: The least and the greatest S, the mean of x_i^2.
    """

    signal: Signal
    space: Space
    norm_range: tuple[float, float]

    def overlap_range(self, norm: float) -> tuple[float, float]:
        """The least and greatest M at S = `norm`."""
        low, high = self.norm_range
        if not low * (1 - 1e-12) <= finite_number("norm", norm) <= high * (1 + 1e-12):
            raise ValueError(f"norm must lie between {low:g} and {high:g}, not {norm}")
        atoms = self.signal.atoms
        return -self._greatest(-atoms, norm) + 0.0, self._greatest(atoms, norm)

    def contains(self, norm: float, overlap: float) -> bool:
        """Whether some vector of the space has this S and M."""
        slack = 1e-12 * np.sqrt(self.norm_range[1] * self.signal.second_moment)
        if not self.norm_range[0] * (1 - 1e-12) <= norm <= self.norm_range[1] * (1 + 1e-12):
            return False
        low, high = self.overlap_range(norm)
        return bool(low - slack <= overlap <= high + slack)

    @property
    def boundary(self) -> FloatArray:
        """Rows (S, M) on the boundary, in order around it and back to the first."""
        norms = np.unique(
            np.interp(np.linspace(0, 1, _BOUNDARY_POINTS) ** 2, [0, 1], self.norm_range)
        )
        lows, highs = np.transpose([self.overlap_range(norm) for norm in norms])
        return np.c_[np.r_[norms, norms[::-1], norms[0]], np.r_[lows, highs[::-1], lows[0]]]

    def _greatest(self, atoms: FloatArray, norm: float) -> float:
        """max E[x atoms] at E x^2 = norm: find the multiplier, then mix its two sides."""
        from scipy.optimize import brentq

        space, weights = self.space, self.signal.weights
        unit = np.sqrt(self.signal.second_moment / self.norm_range[1]) if self.norm_range[1] else 0

        def best(position: float) -> tuple[float, float]:
            mu = unit * np.sinh(position)
            if mu < 0:
                x = space.project(atoms / (-2 * mu))
            else:
                x = np.where(atoms + mu * (space.low + space.high) > 0, space.high, space.low)
            return float(weights @ x**2), float(weights @ (x * atoms))

        if unit == 0:
            return 0.0
        norm = min(max(norm, best(-_REACH)[0]), best(_REACH)[0])
        root = brentq(lambda at: best(at)[0] - norm, -_REACH, _REACH, xtol=_GAP / 2, maxiter=500)
        gap = _GAP * (1 + abs(root))  # on a finite space the norm jumps at the root
        norms, overlaps = zip(best(root - gap), best(root + gap), strict=True)
        return float(np.interp(norm, norms, overlaps))


@dataclass(frozen=True, eq=False)
class Landscape(Displayed):
    """psi on a mesh that covers C. A row has one S; there is one row when the space fixes S.

    Attributes:
        norm: S, the mean of x_i^2, at each point of the mesh.
        overlap: M, the mean of x_i x0_i, at each.
        value: psi at each: the greatest objective per site with that S and M.
        error: A bound on the error of each value.
        domain: The set C.
        local_maxima: Those of psi, the highest first.
    """

    norm: FloatArray
    overlap: FloatArray
    value: FloatArray
    error: FloatArray
    domain: Domain
    local_maxima: tuple[Maximizer, ...]


def domain(signal: Signal, space: SpaceLike) -> Domain:
    """The pairs (S, M) on which psi is finite."""
    problem = Problem.checked((0, 0, 0, 0), signal, space)
    return Domain(problem.signal, problem.space, (problem.least_norm, problem.radius**2))


def landscape(
    beta: Iterable[float],
    signal: Signal,
    space: SpaceLike,
    alpha: Alpha = None,
    resolution: int = 41,
    tol: float = 1e-4,
    *,
    max_norm: float | None = None,
    threads: int | None = None,
) -> Landscape:
    """psi at `resolution` values each of S and M, to `tol`, and its local maxima in full precision.

    `max_norm` leaves out larger S, which helps on a wide interval or with a sparse signal. With
    b4 < 0 the mean is held at 0 where the space allows it, and psi is -inf where that cannot be.
    """
    problem = Problem.checked(beta, signal, space, alpha)
    points = whole_number("resolution", resolution, 2, _MAX_RESOLUTION)
    region = domain(signal, space)
    whole = predict(Prediction, problem, DEFAULT_TOLERANCE, thorough=True)
    if whole.regime == "positive score":
        raise ValueError(f"there is no landscape to draw. {whole.message}")
    if whole.regime == "negative score":
        problem = replace(problem, mean=whole.mean)
    low, high = region.norm_range
    if max_norm is not None:
        high = min(max(finite_number("max_norm", max_norm), low), high)
    norms = np.unique(np.linspace(low, high, points))
    overlap = np.array([np.linspace(*region.overlap_range(each), points) for each in norms])
    norm = np.repeat(norms[:, None], points, axis=1)

    def at(pair: tuple[float, float]) -> tuple[float, float]:
        found = predict(Prediction, replace(problem, norm=pair[0], overlap=pair[1]), tol)
        return found.value, found.error

    results = []
    with ThreadPoolExecutor(thread_count(threads)) as pool, Progress("landscape") as progress:
        # Leaving `map` early, on Ctrl-C, cancels the points that have not started.
        for result in pool.map(
            at, zip(norm.ravel().tolist(), overlap.ravel().tolist(), strict=True)
        ):
            results.append(result)
            progress(len(results) / norm.size)
    value, error = np.transpose(results).reshape(2, *norm.shape)
    return Landscape(norm, overlap, value, error, region, whole.local_maxima)
