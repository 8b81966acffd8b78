"""Calls the compiled solver, which does all the scaling, retrying and counting of errors."""

import math

import numpy as np

from pmle._native import parisi
from pmle._progress import Progress
from pmle.penalties import Site
from pmle.rows import Row
from pmle.spaces import Interval
from pmle.theory.problem import Problem
from pmle.theory.results import Maximizer, Moments, Multipliers, OrderParameter


def run_solver(
    problem: Problem,
    tol: float,
    steps: int | None,
    thorough: bool = False,
    certificate_width: float | None = None,
) -> parisi.Solution:
    alpha, (b1, _, _, b4) = problem.alpha, problem.beta
    with Progress("solving") as progress:
        return parisi.solve(
            rows=[_engine_rows(row) for row in problem.rows],
            beta=(b1, *problem.strengths, b4),
            order=problem.order,
            covariance=problem.covariance,
            ridge=None if alpha == "auto" else alpha,
            fitted_offset=alpha == "auto",
            inverse_temperature=problem.inverse_temperature,
            field=problem.field,
            norm=problem.norm,
            overlap=problem.overlap,
            mean=problem.mean,
            plain_norm=problem.mean_square,
            tolerance=tol,
            steps=steps,
            thorough=thorough,
            certificate_width=certificate_width,
            progress=progress,
        )


def engine_space(site: Site) -> parisi.Space:
    costs = site.costs if site.penalised else ()
    return parisi.Space(site.points, isinstance(site.space, Interval), costs)


def _engine_rows(row: Row) -> parisi.RowClass:
    signal = row.signal

    def finer_signal(level: int) -> tuple[list[float], list[float]]:
        finer = signal
        for _ in range(level):
            finer = finer.refined
        return finer.atoms.tolist(), finer.weights.tolist()

    law = (
        signal.atoms,
        signal.weights,
        signal.symmetric,
        finer_signal if signal.continuous else None,
    )
    return parisi.RowClass(row.share, row.factors, engine_space(row.site), row.field, *law)


def as_maximizer(found: parisi.Maximum, problem: Problem) -> Maximizer:
    value, norm, overlap, mean, curvature_norm, square, product, first, entropy = found.quantities
    error, *_, entropy_error = found.errors
    cosine, (rule_error, rule_cosine_error) = found.cosine, problem.rule_errors
    if shift := problem.shift:
        mean += shift * problem.average(lambda row: row.factors[1])
        square, first = square + shift * (2 * first + shift), first + shift
        product += shift * problem.average(lambda row: row.signal.mean)
        cosine = problem.cosine(square, product)
    ceiling = found.bounds.upper + rule_error
    return Maximizer(
        value,
        norm,
        overlap,
        mean,
        cosine,
        Multipliers(found.mu, found.lam, found.rho),
        OrderParameter(np.array(found.breaks), np.array(found.heights), found.atom),
        found.symmetry_broken,
        error + rule_error,
        found.cosine_error + rule_cosine_error,
        found.scale,
        entropy,
        entropy_error,
        math.inf if math.isnan(ceiling) else ceiling,
        curvature_norm,
        Moments(square, product, first),
        (found.nu, found.tau),
    )
