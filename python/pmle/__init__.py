"""Predict the accuracy of a rank-one matrix estimator, then find the estimate.

    cluster(graph)           the groups in a graph, a matrix or a table
    factorize(table)         the factors of a table of items by features
    fit(matrix)              the rank-one estimate under a loss of your choice
    ground_state(couplings)  the best state of an Ising model or a QUBO
    predict(snr=1.5)         how accurate an estimator is on large matrices
    solve(beta, ...)         the Parisi formula behind that prediction

`help` on a call lists its arguments, and on the class of its result each field. The data are an
N x N matrix Y, the planted vector is x0, and its estimate is x. "Per site" means divided by N.
"""

import lazy_loader

# threadpoolctl can limit OpenMP only once it is loaded, which must be before the first call.
from pmle import _native  # noqa: F401

# The public names stand in __init__.pyi, and each loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
