"""The largest jobs that are accepted, and the words for refusing the others."""

import math

MAX_ENTRIES = 2**29  # of a dense tensor: 4 GiB of float64
MAX_WEIGHTS = 2**26  # that one trial of `curves` draws
MAX_SECONDS = 3600.0  # forecast for the threads in use

_MAX_SUPPORTS = 1e16  # the enumeration counts in 64 bits
_YEAR = 365.25 * 86400


def check_entries(p: int, d: int, advice: str = "") -> None:
    if d * math.log2(p) > math.log2(MAX_ENTRIES):
        largest = math.floor(MAX_ENTRIES ** (1 / d))
        raise ValueError(
            f"a tensor with p = {p} and d = {d} has {count_text(d * math.log(p))} entries, and the "
            f"limit is {MAX_ENTRIES:,}: p can be at most {largest} at this order{advice}"
        )


def weight_count(p: int, k: int, d: int) -> float:
    """The number of sets of at most min(k, d) indices, or infinity once it is past all limits."""
    total = 0
    for size in range(1, min(k, d) + 1):
        total += math.comb(p, size)
        if total > MAX_ENTRIES:
            return math.inf
    return total


def enumeration_seconds(p: int, k: int, d: int) -> float:
    """A rough time for one posterior on one thread. It does not depend on the machine."""
    picks = min(k, p - k)
    if picks > 64 or (supports := math.comb(p, picks)) > _MAX_SUPPORTS:
        return math.inf
    # Supports are summed in rows of about p / picks, and each row has a fixed cost.
    per_support = 2e-10 + 1.2e-8 * min(picks, d) * (picks / p) ** 2
    per_weight = 1e-8 if picks == k else 3e-8  # a complement's weights go there and back
    return 2e-6 + supports * per_support + per_weight * weight_count(p, k, d)


def count_text(logarithm: float) -> str:
    """A count, from its natural logarithm, since it may be beyond the range of a float."""
    if logarithm < math.log(1e9):
        return f"{round(math.exp(logarithm)):,}"
    exponent, fraction = divmod(logarithm / math.log(10) + 1e-12, 1)
    return f"{10**fraction:.1f}e{exponent:.0f}"


def duration_text(seconds: float) -> str:
    if seconds > 1000 * _YEAR:
        return "thousands of years or more"
    for name, length in (("years", _YEAR), ("days", 86400.0)):
        if seconds > 2 * length:
            return f"about {seconds / length:.0f} {name}"
    return f"about {seconds / 3600:.1f} hours"
