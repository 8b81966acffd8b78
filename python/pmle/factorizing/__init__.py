"""Low-rank factors of a table of items by features, and groups among its rows."""

from pmle.factorizing.estimator import factorize
from pmle.factorizing.result import Factorization

__all__ = ["Factorization", "factorize"]
