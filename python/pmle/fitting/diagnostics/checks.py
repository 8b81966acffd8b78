"""`Fit.check`: is there structure, does the theory apply, and what accuracy does it predict?"""

import math
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from pmle._arguments import FloatArray, Seed, checked_seed, finite_number
from pmle._text import two_columns
from pmle.data import DataMatrix
from pmle.fitting.diagnostics.accuracy import group_borders, theory_accuracy
from pmle.fitting.diagnostics.gram import gram_skewness
from pmle.fitting.diagnostics.objections import about_estimator, about_gram, about_noise, is_uneven
from pmle.fitting.diagnostics.scales import evened
from pmle.fitting.diagnostics.spike import Spike, find_spikes, rows_are_centred
from pmle.fitting.diagnostics.structure import noise_p_value
from pmle.fitting.groups import graph_model, matrix_model
from pmle.fitting.likelihood import Moments, PseudoLikelihood
from pmle.fitting.nulls import with_null
from pmle.fitting.scale import NoInformation
from pmle.fitting.scores import centred_scores
from pmle.fitting.search import Settings
from pmle.inference.groups import MOST_GROUPS, Request
from pmle.inference.resampling import describe_error, expected_error

_LEAST_NOISE = 1e-4

_Split: TypeAlias = tuple[tuple[Spike, ...], PseudoLikelihood, Moments, float]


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


def run_checks(
    target: PseudoLikelihood,
    matrix: DataMatrix,
    x: FloatArray,
    undetermined: NDArray[np.bool_],
    settings: Settings,
    level: float,
    coverage: float,
    seed: Seed,
) -> Check:
    check = Check(
        False, 1.0, checked_share("level", level), (), coverage=checked_share("coverage", coverage)
    )
    seed = checked_seed(seed)
    generator = np.random.default_rng(seed)
    if settings.scaled == "blocks":  # its scores are those of least squares around the mean
        target = with_null(replace(target, centre=0.0), settings.null)
    try:
        scores, moments, offset = centred_scores(target)
    except NoInformation as objection:
        return replace(check, objections=(str(objection),))
    skewness, error = gram_skewness(scores, moments, target, matrix)
    p_value = noise_p_value(
        scores, moments, (skewness, error), settings.groups == "either", level, generator
    )
    structure = p_value <= level
    centred = rows_are_centred(scores)
    rows: tuple[FloatArray, FloatArray] | None = None

    def split(scores: PseudoLikelihood, moments: Moments | None) -> _Split:
        """Into the spikes and the rest, with the rest's moments and the size of its noise."""
        gains = np.ones(len(x)) if rows is None else rows[0]
        spikes = (
            find_spikes(scores, x, centred, gains, generator)
            if structure
            else (Spike(0.0, 0 * x, 0.0),)
        )
        rest = spikes[-1].taken_from(scores, rows) if structure else scores
        moments = rest.moments() if structure or moments is None else moments
        # The spike's missing diagonal, and single precision, both leave a trace that is not noise.
        noise = math.sqrt(moments.squares.sum() / max(len(x) - 3, 1))
        return spikes, rest, moments, max(noise, 3 * spikes[-1].eigenvalue / len(x), _LEAST_NOISE)

    spikes, rest, moments, noise = split(scores, moments)
    of_estimator = about_estimator(spikes[-1], offset, noise, x, settings)
    uneven = not skewness and is_uneven(moments.scaled(1 / noise))
    if uneven and (even := evened(scores, moments.squares, x, generator)):
        scores, rows = even.scores, (even.gains, even.observed)
        spikes, rest, moments, noise = split(scores, None)
    if skewness:
        objections = [about_gram(len(x), skewness)]
    else:
        objections = about_noise(
            rest.scaled(1 / noise), moments.scaled(1 / noise), matrix.mostly_zero, generator
        )
    objections += of_estimator
    check = replace(check, structure=structure, p_value=p_value, objections=tuple(objections))
    if not structure:
        return check
    if not objections:
        gains = None if rows is None else rows[0]
        return replace(
            check,
            **theory_accuracy(scores, spikes, noise, x, settings.space, coverage, centred, gains),
        )
    del scores, rest  # they may be large
    groups = np.searchsorted(group_borders(settings.space), x)
    labels = np.where(undetermined, -1, np.unique(groups, return_inverse=True)[1])
    k = int(np.clip(labels.max() + 1, 2, MOST_GROUPS))
    request = Request(k, "either", seed, target.threads)
    model = graph_model(matrix) or matrix_model(target, settings)
    found = model.solve(request._replace(start=np.minimum(labels, k - 1).astype(np.int32)))
    error, method = expected_error(model, request, found, labels)
    return replace(check, expected_error=error, error_method=method)
