"""Calls the compiled solver, which does all the scaling, retrying and counting of errors."""

import math

import numpy as np

from pmle._native import parisi
from pmle._progress import Progress
from pmle.spaces import Interval
from pmle.theory.problem import Problem
from pmle.theory.results import Maximizer, Multipliers, OrderParameter


def run_solver(
    problem: Problem,
    tol: float,
    steps: int | None,
    thorough: bool = False,
    certificate_width: float | None = None,
) -> parisi.Solution:
    signal, alpha = problem.signal, problem.alpha

    def finer_signal(level: int) -> tuple[list[float], list[float]]:
        finer = signal
        for _ in range(level):
            finer = finer.refined
        return finer.atoms.tolist(), finer.weights.tolist()

    with Progress("solving") as progress:
        return parisi.solve(
            values=problem.points,
            interval=isinstance(problem.space, Interval),
            atoms=signal.atoms,
            weights=signal.weights,
            symmetric_signal=signal.symmetric,
            finer_signal=finer_signal if signal.continuous else None,
            beta=problem.beta,
            covariance=problem.covariance,
            ridge=None if alpha == "auto" else alpha,
            fitted_offset=alpha == "auto",
            inverse_temperature=problem.inverse_temperature,
            field=problem.field,
            norm=problem.norm,
            overlap=problem.overlap,
            mean=problem.mean,
            tolerance=tol,
            steps=steps,
            thorough=thorough,
            certificate_width=certificate_width,
            progress=progress,
        )


def as_maximizer(found: parisi.Maximum) -> Maximizer:
    value, norm, overlap, mean, entropy = found.quantities
    error, *_, entropy_error = found.errors
    ceiling = found.bounds.upper
    return Maximizer(
        value,
        norm,
        overlap,
        mean,
        found.cosine,
        Multipliers(found.mu, found.lam, found.rho),
        OrderParameter(np.array(found.breaks), np.array(found.heights), found.atom),
        found.symmetry_broken,
        error,
        found.cosine_error,
        found.scale,
        entropy,
        entropy_error,
        math.inf if math.isnan(ceiling) else ceiling,
    )
