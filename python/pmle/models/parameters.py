"""The information parameters of a model and a loss."""

from __future__ import annotations

import math
from dataclasses import dataclass

from pmle._display import Displayed
from pmle.beta import Beta
from pmle.models.base import Model
from pmle.models.differences import EPSILON
from pmle.models.discrete import SparseRademacher
from pmle.models.integration import integrated_information
from pmle.models.likelihood import ModelLike, as_model

_OUT_OF_RANGE = Beta(*[math.inf] * 4)


@dataclass(frozen=True)
class InformationReport(Displayed):
    """The information parameters with their evidence.

    Attributes:
        beta: The four parameters. b4 is exactly 0 when the loss counts as well scored.
        error: A bound on the error of each.
        computed_b4: b4 before that decision.
        closed_form: Whether formulas gave them, so that the error is rounding alone.
    """

    beta: Beta
    error: Beta
    computed_b4: float
    closed_form: bool

    @property
    def well_scored(self) -> bool:
        """Whether b4 counts as 0."""
        return self.beta.b4 == 0


def information(model: ModelLike, loss: ModelLike, *, well_scored: bool | None = None) -> Beta:
    """(b1, b2, b3, b4) of `loss` on data drawn from `model`.

    b4 decides the regime, so it is set to exactly 0 when it lies within its error bound, which
    `information_report` gives. `well_scored=True` sets it to 0 in any case, and False never does.
    """
    return information_report(model, loss, well_scored=well_scored).beta


def information_report(
    model: ModelLike, loss: ModelLike, *, well_scored: bool | None = None
) -> InformationReport:
    """`information`, with a bound on the error of each parameter."""
    model, loss = as_model("model", model), as_model("loss", loss)
    if well_scored not in (True, False, None):
        raise TypeError(f"well_scored must be True, False or None, not {well_scored!r}")
    try:
        exact = _closed_form(model, loss)
    except (OverflowError, ZeroDivisionError):
        exact = _OUT_OF_RANGE, _OUT_OF_RANGE
    beta, error = exact or integrated_information(model, loss)
    if not all(map(math.isfinite, beta)):
        raise OverflowError(
            f"the information parameters of the model {model!r} and the loss {loss!r} leave the "
            "range of float64; rescale the data"
        )
    if well_scored is None:
        well_scored = abs(beta.b4) <= error.b4
    # A b2 or b3 made of noise alone would decide the sign of M, or whether S is pushed outwards.
    b2, b3 = (0.0 if abs(beta[k]) <= error[k] else beta[k] for k in (1, 2))
    decided = Beta(beta.b1, b2, b3, 0.0 if well_scored else beta.b4)
    return InformationReport(decided, error, beta.b4, exact is not None)


def _closed_form(model: Model, loss: Model) -> tuple[Beta, Beta] | None:
    """For a score that is linear in y, the first two moments of y give everything."""
    if isinstance(model, SparseRademacher) and isinstance(loss, SparseRademacher):
        model, loss = model.presence, loss.presence
    line = loss.linear_score
    if line is None or (moments := model.moments) is None:
        return None
    gain, centre = line
    b1, b3 = gain * (gain * moments.variance), float(loss.curvature(moments.mean))
    beta = Beta(b1, gain * moments.slope + 0.0, b3, gain * (moments.mean - centre) + 0.0)
    # 0.1 + 0.2 and 0.3 are the same mean.
    slack = moments.rounding + 2 * EPSILON * max(abs(moments.mean), abs(centre))
    rounding = Beta(*(8 * EPSILON * abs(value) for value in beta))
    return beta, rounding._replace(b4=abs(gain) * slack)
