"""Design questions: how good is good enough, where does it start, and which loss is best?"""

from pmle.decisions.assessment import Assessment, assess
from pmle.decisions.crossings import Threshold, required_snr, threshold
from pmle.decisions.ranking import rank_losses
from pmle.decisions.rates import ErrorRates, error_rates
from pmle.decisions.tuning import Tuning, tune

__all__ = [
    "Assessment",
    "ErrorRates",
    "Threshold",
    "Tuning",
    "assess",
    "error_rates",
    "rank_losses",
    "required_snr",
    "threshold",
    "tune",
]
