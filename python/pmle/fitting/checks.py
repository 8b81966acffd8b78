"""`Fit.check`: is there structure, does the theory apply, and what accuracy does it predict?"""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pmle._arguments import FloatArray, finite_number
from pmle._progress import Progress
from pmle._text import two_columns
from pmle.data import DataMatrix
from pmle.fitting.gram import implied_skewness, is_gram
from pmle.fitting.groups import graph_model, matrix_model
from pmle.fitting.likelihood import PseudoLikelihood
from pmle.fitting.objections import OBJECTIONS
from pmle.fitting.settings import Settings
from pmle.inference.groups import MOST_GROUPS, Request
from pmle.inference.resampling import describe_error, expected_error
from pmle.spaces import Finite, Space


@dataclass(frozen=True, repr=False)
class Check:
    """Whether a fit found structure, and how close to the truth it may be.

    Attributes:
        structure: Whether `p_value` is at most `level`.
        p_value: Against independent noise around the null.
        level: The false-alarm rate that was asked for.
        objections: Each assumption of the theory that fails.
        snr: The spike's strength b2 E x0^2 / sqrt(b1). Like the next two, it is None unless there
            is structure and no objection.
        cosine: Expected between this estimate and the truth.
        interval: For that cosine.
        coverage: Of the interval.
        expected_error: The share of the rows expected to be misplaced, undetermined ones included,
            against the data's own strongest groups. None without structure.
        error_method: How that was estimated: by the theory, or by a posterior and refits.
    """

    structure: bool
    p_value: float
    level: float
    objections: tuple[str, ...]
    snr: float | None = None
    cosine: float | None = None
    interval: tuple[float, float] | None = None
    coverage: float = 0.95
    expected_error: float | None = None
    error_method: str | None = None

    @property
    def assumptions_hold(self) -> bool:
        """Whether there is no objection."""
        return not self.objections

    def __repr__(self) -> str:
        entries = [("Structure", describe_structure(self.p_value, self.level))]
        if self.expected_error is not None:
            entries.append(("Misplaced", describe_error(self.expected_error, self.error_method)))
        if self.objections:
            entries.append(("Theory", "does not apply, so no cosine is predicted"))
            entries += [("Objection", objection) for objection in self.objections]
        else:
            entries.append(("Theory", "its assumptions hold, as far as the data can tell"))
        if self.interval is not None:
            low, high = self.interval
            spread = f"{100 * self.coverage:g}% interval {low:.3f} to {high:.3f}"
            entries.append(("Cosine", f"{self.cosine:.3f} ({spread}), at snr {self.snr:.3g}"))
        return two_columns(entries)


def describe_structure(p_value: float, level: float) -> str:
    verdict = "yes" if p_value <= level else "none found: the estimate may be pure noise"
    chance = "p < 0.0001" if p_value < 1e-4 else f"p = {p_value:.2g}"
    return f"{verdict} ({chance}, at level {level:g})"


def checked_share(name: str, share: float) -> float:
    if not 1e-4 <= finite_number(name, share) < 1:
        raise ValueError(f"{name} must be at least 0.0001 and less than 1, not {share}")
    return share


def noise_test(
    target: PseudoLikelihood, matrix: DataMatrix, settings: Settings, level: float, seed: int
) -> tuple[Any, ...]:
    """`NoiseTest` in cpp/diagnostics/check.hpp."""
    skewness = None
    if target.storage.baseline is None and is_gram(matrix):
        skewness = math.copysign(implied_skewness(matrix), target.loss.location_snr or 1.0)
    level = checked_share("level", level)
    return level, settings.groups == "either", matrix.mostly_zero, skewness, seed


def run_checks(
    target: PseudoLikelihood,
    matrix: DataMatrix,
    x: FloatArray,
    undetermined: NDArray[np.bool_],
    settings: Settings,
    level: float,
    coverage: float,
    seed: int,
) -> Check:
    from pmle._native import search

    test, borders = noise_test(target, matrix, settings, level, seed), _borders(settings.space)
    deviations = NormalDist().inv_cdf((1 + checked_share("coverage", coverage)) / 2)
    try:
        with Progress("Checking") as progress:
            p_value, failed, accuracy = search.check_fit(
                target, test, settings, x, borders, deviations, progress
            )
    except search.NoInformation as objection:
        return Check(False, 1.0, level, (str(objection),), coverage=coverage)
    objections = [OBJECTIONS[name].format(*facts, null=settings.null) for name, *facts in failed]
    check = Check(
        p_value <= level, p_value, level, tuple(objections), coverage=coverage, **accuracy
    )
    if accuracy or not check.structure:
        return check
    labels = np.unique(np.searchsorted(borders, x), return_inverse=True)[1]
    labels[undetermined] = -1
    k = int(np.clip(labels.max() + 1, 2, MOST_GROUPS))
    request = Request(k, "either", seed, target.threads)
    model = graph_model(matrix) or matrix_model(target, settings)
    found = model.solve(request._replace(start=np.minimum(labels, k - 1).astype(np.int32)))
    error, method = expected_error(model, request, found, labels)
    return replace(check, expected_error=error, error_method=method)


def _borders(space: Space) -> FloatArray:
    """Each point of a finite space is a group, and so is each side of an interval."""
    if isinstance(space, Finite):
        return (np.array(space.values[1:]) + space.values[:-1]) / 2
    return np.array([0.0 if space.low < 0 < space.high else (space.low + space.high) / 2])
