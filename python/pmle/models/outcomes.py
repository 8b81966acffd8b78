"""How the law of an outcome moves with w: by shifting a noise, or by reweighting the outcomes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from pmle._arguments import FloatArray
from pmle.models.base import Model
from pmle.models.sums import Measure


@dataclass(frozen=True, eq=False)
class Shifted:
    """y = transform(z + snr w), with z drawn from `measure`."""

    measure: Measure
    snr: float
    transform: Callable[[FloatArray], FloatArray] = np.asarray


@dataclass(frozen=True, eq=False)
class Weighted:
    """y has the density exp(model(y, w)), and `measure` is that law at w = 0."""

    model: Model
    measure: Measure


Outcomes: TypeAlias = Shifted | Weighted
