"""The information parameters of a model and a loss."""

from pmle.beta import Beta
from pmle.models.base import Model


def information(model: Model, loss: Model, *, well_scored: bool | None = None) -> Beta:
    """(b1, b2, b3, b4) of `loss` on data drawn from `model`."""
    if model == loss:
        return Beta(*[model.fisher_information] * 3, 0.0)
    moments, line = model.moments, loss.linear_score
    if moments is None or line is None:
        raise NotImplementedError(f"no closed form for {model!r} with {loss!r}")
    gain, centre = line
    b3 = float(loss.curvature(moments.mean))
    return Beta(gain**2 * moments.variance, gain * moments.slope, b3, gain * (moments.mean - centre))
