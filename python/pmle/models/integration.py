"""The information parameters of a pair with no closed form. A model's own likelihood needs less."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from pmle._arguments import FloatArray
from pmle.beta import Beta
from pmle.models.differences import EPSILON
from pmle.models.outcomes import Flat, Scored
from pmle.models.quotients import WORST_ERROR, Divergence, LogLikelihood, Pair


def integrated_information(model: LogLikelihood, loss: LogLikelihood) -> tuple[Beta, Beta]:
    """The parameters, and bounds on their errors."""
    ratio = _snr_ratio(model, loss)
    own = ratio is not None or getattr(model, "function", model) is getattr(loss, "function", loss)
    if own and isinstance(model.outcomes, Flat):
        raise ValueError(
            "the likelihood is even in w, as for the squared entries of a spiked matrix, so as a "
            "loss it has no score. Any other loss has b2 = 0, and finds no signal"
        )
    if ratio is None:
        return Pair(model, loss).limits(everything=True)

    # The model's own likelihood obeys the information identity, and its mean score is 0.
    b1, e1 = _own_variance(model, loss)
    return Beta(b1, ratio * b1, b1, 0.0), Beta(e1, abs(ratio) * e1, e1, 0.0)


def _snr_ratio(model: Any, loss: Any) -> float | None:
    """The model's snr over the loss's, if the two differ in nothing else."""
    if model == loss:
        return 1.0
    # A user's subclass may have an snr that is not a field, or be no dataclass at all.
    snr = loss.snr if "snr" in getattr(loss, "__dataclass_fields__", ()) else None
    if type(model) is type(loss) and snr and replace(model, snr=snr) == loss:
        return model.snr / snr
    return None


def integrated_fisher_information(model: LogLikelihood) -> float:
    try:
        return 0.0 if isinstance(model.outcomes, Flat) else _own_variance(model, model)[0]
    except Divergence:
        return math.inf


def _own_variance(model: LogLikelihood, loss: LogLikelihood) -> tuple[float, float]:
    """b1 and its error, for a loss that is the model's likelihood at some snr."""
    if not loss.analytic:
        beta, error = Pair(model, loss).limits(everything=False)
        return beta.b1, error.b1
    outcomes = model.outcomes

    def integrand(z: FloatArray) -> tuple[FloatArray, FloatArray]:
        score = loss.score(outcomes.transform(z) if isinstance(outcomes, Scored) else z)[None]
        score = np.abs(np.nan_to_num(score))  # lost only within rounding of a turning point
        return score**2, (score + loss.score_terms) ** 2

    (b1,), (error,) = outcomes.measure.expect(integrand, exact=True)
    if b1 < (least := EPSILON * loss.score_terms**2 / WORST_ERROR):
        raise ValueError(
            f"the outcomes of {model!r} hide the signal: its Fisher information is below "
            f"{least:.1g}, which cannot be told from 0, so the theory does not apply"
        )
    if not error <= 10 * WORST_ERROR * b1:
        raise ValueError(
            f"the Fisher information of {model!r} cannot be resolved: its likelihood has too many "
            "turning points or jumps, or is too narrow for its distance from 0"
        )
    return float(b1), float(error)
