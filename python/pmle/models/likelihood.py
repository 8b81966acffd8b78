"""A user's own g(y, w), as a model or as a loss."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pmle._arguments import FloatArray, finite_vector
from pmle.models.base import Model, Sampler, floats
from pmle.models.fingerprint import UserModel
from pmle.models.outcomes import Outcomes


@dataclass(frozen=True, eq=False, repr=False)
class Likelihood(UserModel):
    """Any NumPy function g(y, w), with no derivatives.

    As a model it must be a normalised log-density or log-probability on `support`: a list of
    values, a (low, high) tuple, or None for the real line. A loss needs no support.
    """

    function: Callable[[Any, Any], Any]
    support: Any = None

    def __call__(self, y: ArrayLike, w: ArrayLike) -> FloatArray:
        y, w = np.broadcast_arrays(floats(y), floats(w))
        with np.errstate(all="ignore"):
            return floats(self.function(y, w))

    def sample(self, w: ArrayLike, generator: np.random.Generator) -> FloatArray:
        raise NotImplementedError

    @cached_property
    def outcomes(self) -> Outcomes:
        raise NotImplementedError


def as_model(name: str, candidate: object) -> Model:
    """Check a model or a loss. A plain function g(y, w) becomes a `Likelihood`."""
    if isinstance(candidate, Model):
        return candidate
    if not callable(candidate) or isinstance(candidate, type):
        raise TypeError(
            f"{name} must be an object such as pmle.Gaussian(1.5), or a function g(y, w), "
            f"not {candidate!r}"
        )
    return Likelihood(candidate)
