"""The constants of `fit` and `check` that were fitted to simulations.

`python bench/calibration.py constants` fits them again. Those of the search are in
cpp/search/constants.hpp.
"""

#: To order 1 / N, the top eigenvalue of noise has its Tracy-Widom law about 2 - EDGE_SHIFT / N,
#: plus the variance of the row variances.
EDGE_SHIFT = 3.5

#: Correlated entries and the error in the signal's law widen the cosine's posterior by
#: WIDENING / (1 - snr^-2). It is enough for 95% intervals to cover 90% in every calibrated case.
WIDENING = 1.1
