"""Predict the accuracy of a rank-one matrix estimator, then find the estimate."""

import lazy_loader

# threadpoolctl can limit OpenMP only once it is loaded, which must be before the first call.
from pmle import _native  # noqa: F401

# The public names stand in __init__.pyi, and each loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
