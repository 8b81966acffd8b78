"""Two-sided bounds on a maximum, and on what message passing reaches."""

import math
from dataclasses import dataclass
from typing import Self

from pmle._display import Displayed
from pmle._native import parisi

#: Message passing falls short once that is proved by this share of the value's scale.
_ROUNDING = 1e-9
#: It reaches the maximum if no shortfall shows, and none above this share could hide.
_UNDECIDED = 1e-4


@dataclass(frozen=True)
class Certificate(Displayed):
    """Bounds that rest on no fitted constant and no extrapolation.

    The value per site lies between `lower` and `upper`. The search for the best S and M is not
    proved.

    Attributes:
        lower: From the martingale of the best m.
        upper: The Parisi functional at the best m.
        reachable: Whether incremental message passing reaches the maximum. False is proved; True
            means that it falls short by no more than `algorithmic_error` and the bracket's width.
            None where the bounds cannot tell, and at finite temperature.
        algorithmic_value: The value per site that it reaches; not a number at finite temperature.
        algorithmic_error: It reaches no more than this above that value.
    """

    lower: float
    upper: float
    reachable: bool | None
    algorithmic_value: float
    algorithmic_error: float

    @classmethod
    def _from(cls, solution: parisi.Solution, allowance: float) -> Self:
        """`allowance` is the error of a Gauss rule that stood for many classes of rows."""
        if not solution.maxima:
            return cls(-math.inf, -math.inf, None, math.nan, math.nan)
        best = solution.maxima[0]
        lower, reached = best.bounds.lower, best.algorithmic
        short = reached.upper < lower - _ROUNDING * best.scale
        decided = short or reached.upper - reached.lower <= _UNDECIDED * best.scale
        reachable = not short if decided else None
        spread = reached.upper - reached.lower + 2 * allowance
        return cls(
            lower - allowance,
            solution.upper_bound + allowance,
            reachable,
            reached.lower - allowance,
            spread,
        )

    @property
    def width(self) -> float:
        """`upper` less `lower`."""
        return 0.0 if self.upper == self.lower else self.upper - self.lower

    def __str__(self) -> str:
        text = f"The value lies in [{self.lower:.11g}, {self.upper:.11g}]."
        if math.isnan(self.algorithmic_value):
            return text
        if self.reachable is None:
            return f"{text} Message passing reaches at least {self.algorithmic_value:.7g}."
        if self.reachable:
            return f"{text} Message passing can reach it."
        reached = f"{self.algorithmic_value:.7g} (+{self.algorithmic_error:.0e})"
        return f"{text} Message passing stops at {reached}."
