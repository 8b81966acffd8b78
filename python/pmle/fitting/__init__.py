"""The estimate for a matrix of data, and what the data say about it."""

from pmle.fitting.ascent import Ascent, gradient_ascent
from pmle.fitting.estimator import fit
from pmle.fitting.result import Fit

__all__ = ["Ascent", "Fit", "fit", "gradient_ascent"]
