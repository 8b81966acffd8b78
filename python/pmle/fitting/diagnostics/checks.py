"""`Fit.check`: is there structure, does the theory apply, and what accuracy does it predict?"""

import math
from dataclasses import dataclass, replace

import numpy as np

from pmle._arguments import FloatArray, checked_seed, finite_number
from pmle._text import two_columns
from pmle.data import DataMatrix
from pmle.fitting.diagnostics.accuracy import expected_cosine
from pmle.fitting.diagnostics.gram import gram_skewness
from pmle.fitting.diagnostics.objections import about_estimator, about_gram, about_noise
from pmle.fitting.diagnostics.spike import Spike, find_spikes
from pmle.fitting.diagnostics.structure import noise_p_value
from pmle.fitting.likelihood import Moments, PseudoLikelihood
from pmle.fitting.nulls import with_null
from pmle.fitting.search import Settings

_LEAST_NOISE = 1e-4


@dataclass(frozen=True, repr=False)
class Check:
    structure: bool  #: whether `p_value` is at most `level`
    p_value: float  #: against independent noise around the null
    level: float
    objections: tuple[str, ...]  #: each assumption of the theory that fails
    snr: float | None  #: the spike's strength b2 E x0^2 / sqrt(b1); None, like the next two,
    cosine: float | None  #: unless there is structure and the assumptions hold
    interval: tuple[float, float] | None  #: for the cosine between this estimate and the truth
    coverage: float

    @property
    def assumptions_hold(self) -> bool:
        return not self.objections

    def __repr__(self) -> str:
        verdict = "yes" if self.structure else "none found: the estimate may be pure noise"
        chance = "p < 0.0001" if self.p_value < 1e-4 else f"p = {self.p_value:.2g}"
        entries = [("Structure", f"{verdict} ({chance}, at level {self.level:g})")]
        if self.objections:
            entries.append(("Theory", "does not apply, so no accuracy is predicted"))
            entries += [("Objection", objection) for objection in self.objections]
        else:
            entries.append(("Theory", "its assumptions hold, as far as the data can tell"))
        if self.interval is not None:
            low, high = self.interval
            spread = f"{100 * self.coverage:g}% interval {low:.3f} to {high:.3f}"
            entries.append(("Cosine", f"{self.cosine:.3f} ({spread}), at snr {self.snr:.3g}"))
        return two_columns(entries)


def run_checks(
    target: PseudoLikelihood,
    matrix: DataMatrix,
    x: FloatArray,
    settings: Settings,
    level: float,
    coverage: float,
    seed: int,
) -> Check:
    for name, share in (("level", level), ("coverage", coverage)):
        if not 1e-4 <= finite_number(name, share) < 1:
            raise ValueError(f"{name} must be at least 0.0001 and less than 1, not {share}")
    generator = np.random.default_rng(checked_seed(seed))
    if settings.scaled == "blocks":  # its scores are those of least squares around the mean
        target = with_null(replace(target, centre=0.0), settings.null)
    centred = _centred_scores(target)
    if centred is None:
        return Check(
            False,
            1.0,
            level,
            ("The score is constant. Use another loss.",),
            None,
            None,
            None,
            coverage,
        )
    scores, moments, offset = centred
    skewness, error = gram_skewness(scores, moments, target, matrix)
    p_value = noise_p_value(
        scores, moments, (skewness, error), settings.groups == "either", level, generator
    )
    structure = p_value <= level
    spikes = find_spikes(scores, x, generator) if structure else (Spike(0.0, 0 * x, 0.0),)
    spike = spikes[-1]
    rest = spike.taken_from(scores) if structure else scores
    moments = rest.moments() if structure else moments
    # The spike's missing diagonal, and single precision, both leave a trace that is not noise.
    noise = math.sqrt(moments.squares.sum() / max(len(x) - 3, 1))
    noise = max(noise, 3 * spike.eigenvalue / len(x), _LEAST_NOISE)
    if skewness:
        objections = [about_gram(len(x), skewness)]
    else:
        objections = about_noise(
            rest.scaled(1 / noise), moments.scaled(1 / noise), matrix.mostly_zero, generator
        )
    objections += about_estimator(spike, offset, noise, x, settings)
    if objections or not structure:
        return Check(structure, p_value, level, tuple(objections), None, None, None, coverage)
    snr, cosine, interval = expected_cosine(scores, spikes, noise, x, settings.space, coverage)
    return Check(True, p_value, level, (), snr, cosine, interval, coverage)


def _centred_scores(target: PseudoLikelihood) -> tuple[PseudoLikelihood, Moments, float] | None:
    """Scaled so that the row variances average 1; and, in that unit, N times their mean."""
    n, mean = target.n, float(target.row_sums().sum()) / (2 * target.pairs)
    largest = target.moments().largest
    if not largest:
        return None
    scores = target.scores(largest**-0.5)
    # A dense table has lost its null already, but the null's vectors are still of use to the tests.
    null = target.null.scaled(0.0)
    if target.storage.implicit:
        null = target.null.plus(-target.score_of_zero)
    scores = replace(scores, null=null.plus(mean).scaled(1 / largest))
    moments = scores.moments()
    if moments.largest <= 1e-6:
        return None
    unit = math.sqrt(moments.squares.mean())
    offset = mean / largest / unit * 2 * target.pairs / (n - 1)
    return scores.scaled(1 / unit), moments.scaled(1 / unit), offset
