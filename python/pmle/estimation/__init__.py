"""Search for the vector that maximises a quadratic or quartic form over a space."""

from pmle.estimation.objective import MAX_SITES, Objective
from pmle.estimation.options import Method, SearchOptions, Windows
from pmle.estimation.result import SearchResult, Status
from pmle.estimation.search import ground_state, maximize

__all__ = [
    "MAX_SITES",
    "Method",
    "Objective",
    "SearchOptions",
    "SearchResult",
    "Status",
    "Windows",
    "ground_state",
    "maximize",
]
