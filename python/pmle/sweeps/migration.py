"""Whether a fresh prediction agrees with a row of format version 1, which has no description."""

import math
from typing import Any

from pmle.signals import Signal
from pmle.sweeps.jobs import Result

_PARAMETERS = ("b1", "b2", "b3", "b4", "fisher_information")
_BASELINES = ("bayes_cosine", "message_passing_cosine", "eigenvector_cosine", "constant_cosine")
# Relative to a column's natural size. The second leaves room for a better solver.
_PARAMETER_TOLERANCE, _SOLVER_TOLERANCE = 1e-6, 1e-4


def disagreement(saved: Result, fresh: Result, signal: Signal) -> str:
    """The first column in which the two are further apart than their errors allow, or ""."""
    for name, allowed in _allowances(saved, fresh, signal.second_moment).items():
        if name in saved and not _agree(name, saved[name], fresh[name], allowed):
            return name
    return ""


def _allowances(saved: Result, fresh: Result, power: float) -> dict[str, float]:
    def size(name: str, result: Result = fresh) -> float:
        value = result.get(name)
        return abs(value) if isinstance(value, int | float) and not math.isnan(value) else 0.0

    rounding = 1e-9 * max(map(size, _PARAMETERS[:4]))
    allowed = {name: _PARAMETER_TOLERANCE * size(name) + rounding for name in _PARAMETERS}
    allowed |= dict.fromkeys(_BASELINES, _SOLVER_TOLERANCE)
    allowed |= {
        "regime": 0.0,
        "bayes_mmse": _SOLVER_TOLERANCE * power,
        "leading": _SOLVER_TOLERANCE * size("leading"),
        "value": _SOLVER_TOLERANCE * size("value") + size("error") + size("error", saved),
    }
    # The place of a maximum is known only where both solves converged.
    if saved.get("converged", True) and fresh["converged"]:
        share = _SOLVER_TOLERANCE + size("cosine_error") + size("cosine_error", saved)
        allowed |= {
            "cosine": share,
            "norm": share * size("norm"),
            "overlap": share * math.sqrt(size("norm") * power),
            "mean": share * math.sqrt(size("norm")),
        }
    return allowed


def _agree(name: str, saved: Any, fresh: Any, allowed: float) -> bool:
    if not isinstance(saved, int | float) or not isinstance(fresh, int | float):
        return bool(saved == fresh)
    if not (math.isfinite(saved) and math.isfinite(fresh)):
        return str(saved) == str(fresh)
    if name == "mean":  # whose sign may be a tie
        saved, fresh = abs(saved), abs(fresh)
    return abs(saved - fresh) <= allowed
