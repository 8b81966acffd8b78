"""`Fit.check`: is there structure, does the theory apply, and what accuracy does it predict?"""

import math
from dataclasses import dataclass, replace

import numpy as np

from pmle._arguments import FloatArray, checked_seed, finite_number
from pmle._eigen import top_eigenpair
from pmle._text import two_columns
from pmle.fitting.accuracy import expected_cosine
from pmle.fitting.gram import gram_skewness
from pmle.fitting.likelihood import Moments, PseudoLikelihood
from pmle.fitting.nulls import with_null
from pmle.fitting.search import Settings
from pmle.fitting.spike import Spike, find_spikes
from pmle.fitting.structure import MOST_ROWS_TO_COPY, noise_p_value
from pmle.inputs import DataMatrix
from pmle.spaces import Finite

_LEAST_NOISE = 1e-4
_FEWEST_ROWS = 100
_MOST_UNEVENNESS = 0.15  # the row variances' relative spread, beyond that of sampling
_LARGEST_ENTRY = 0.7  # of the noise's norm per row; at 1 it makes an eigenvalue of its own
_MOST_KURTOSIS = 0.05  # of N, beyond the 6 of Laplace noise
_MOST_OFFSET = 0.2  # b4 sqrt(N / b1)
_MOST_IMBALANCE = 0.1  # (E x0)^2 / E x0^2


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
        return Check(False, 1.0, level, ("The score is constant.",), None, None, None, coverage)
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
    objections = (
        [_about_gram(len(x), skewness)]
        if skewness
        else _about_noise(rest, moments, noise, generator)
    )
    objections += _about_estimator(spike, offset, noise, x if structure else 0 * x, settings)
    if not x.any():
        objections.append("The estimate is 0, which has no cosine. Use a smaller snr, or no loss.")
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
    storage = scores.storage.as_array() if n <= MOST_ROWS_TO_COPY else scores.storage
    scores = replace(scores, storage=storage, null=null.plus(mean).scaled(1 / largest))
    moments = scores.moments()
    if moments.largest <= 1e-6:
        return None
    unit = math.sqrt(moments.squares.mean())
    offset = mean / largest / unit * 2 * target.pairs / (n - 1)
    return scores.scaled(1 / unit), moments.scaled(1 / unit), offset


def _about_gram(n: int, skewness: float) -> str:
    return (
        "The entries are not independent: their spectrum is that of inner products or distances "
        f"over about {n / skewness**2:.3g} samples. The test for structure allows for that, if the "
        "samples are independent and of equal scale. To judge the accuracy, go back to the table, "
        "fit two halves of the samples apart, and compare the estimates."
    )


def _about_noise(
    rest: PseudoLikelihood, moments: Moments, noise: float, generator: np.random.Generator
) -> list[str]:
    """The theory needs a large matrix of even, light-tailed noise with nothing else in it."""
    n, objections = rest.n, []
    if n < _FEWEST_ROWS:
        objections.append(f"The theory is for large matrices, and this one has only {n} rows.")
    variances, _, fourths, largest = moments.scaled(1 / noise)
    fourth = fourths.mean()
    if math.sqrt(max(variances.var() - fourth, 0.0)) > _MOST_UNEVENNESS:
        low, high = np.percentile(variances, [5, 95])
        cause = "degrees or scales" if rest.complete else "degrees, scales or missing pairs"
        objections.append(
            f"The noise is uneven: the middle 90% of row variances run from {low:.2g} to "
            f"{high:.2g} times their mean, as when rows differ in their {cause}."
        )
    if n >= _FEWEST_ROWS and (fourth > _MOST_KURTOSIS + 6 / n or largest > _LARGEST_ENTRY):
        objections.append(
            f"A few entries carry much of the variance (kurtosis {n * fourth:.3g}): the matrix "
            'is too sparse, or its tails too heavy. For outliers, use loss="huber".'
        )
    if not objections:
        times = rest.scaled(1 / noise).product()
        end = top_eigenpair(times, generator.standard_normal(n), 2e-3, both_ends=True)[0]
        if abs(end) > 2.05 + variances.var() + 4 * n ** (-2 / 3):
            advice = (
                "more than two groups, or row effects"
                if end > 0
                else "groups of the opposite kind (see `groups`), or row effects"
            )
            objections.append(
                f"One signal does not explain the data: an eigenvalue of {end:.3g} remains, where "
                f"noise ends at -2 and 2. There may be {advice}."
            )
    return objections


def _about_estimator(
    spike: Spike, offset: float, noise: float, x: FloatArray, settings: Settings
) -> list[str]:
    objections = []
    uncentred = settings.null in (None, "matrix")
    allowed = (
        _MOST_OFFSET * spike.offset + (_MOST_OFFSET + 4 / math.sqrt(len(spike.vector))) * noise
    )
    if uncentred and abs(offset - spike.offset) > allowed:
        objections.append(
            "The loss is ill-scored on these data: its score has a mean that the signal does "
            'not explain, which drags the estimate to a constant. Use null="mean".'
        )
    unbalanced = x.mean() ** 2 > _MOST_IMBALANCE * np.mean(x**2)
    if (
        settings.null in ("degree", "rows")
        and unbalanced
        and not isinstance(settings.space, Finite)
    ):
        objections.append(
            f"The {settings.null} null takes the signal's mean, which an interval cannot restore. "
            'Use a finite space, or null="mean".'
        )
    return objections
