"""Sparse tensor PCA: Y = sqrt(power) x^(x)d + Z, where x has k entries equal to 1 / sqrt(k).

The model and the theory are those of "On maximum-likelihood estimation in the all-or-nothing
regime".
"""

from pmle.tensor.error_curves import curves
from pmle.tensor.estimate import Estimate, mle
from pmle.tensor.finite_prior import FinitePrior
from pmle.tensor.losses import Curves
from pmle.tensor.model import critical_power, sample, spike
from pmle.tensor.overlaps import (
    OverlapCondition,
    SparsityConditions,
    overlap_condition,
    overlap_rate,
    sparsity_conditions,
)
from pmle.tensor.posterior_law import Posterior, posterior

__all__ = [
    "Curves",
    "Estimate",
    "FinitePrior",
    "OverlapCondition",
    "Posterior",
    "SparsityConditions",
    "critical_power",
    "curves",
    "mle",
    "overlap_condition",
    "overlap_rate",
    "posterior",
    "sample",
    "sparsity_conditions",
    "spike",
]
