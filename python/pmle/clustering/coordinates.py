"""The points behind a matrix of distances or of inner products."""

import numpy as np

from pmle._arguments import FloatArray
from pmle._eigen import top_eigenpairs
from pmle.data.storage import Couplings, LowRank
from pmle.fitting import Fit

_DIMENSIONS = 12
_ABOVE_THE_LAST = 1.5  # the leading eigenvalues of noise lie closer together
_LEAST_SHARE = 1e-2  # of the largest eigenvalue


def principal_coordinates(rough: Fit, k: int | None) -> FloatArray:
    """Classical scaling: the leading eigenvectors of the doubly centred inner products.

    Those that stand out from the rest are kept, and at least the k - 1 that k groups span.
    """
    from pmle._native import search

    target, n = rough._target, rough.matrix.n
    gain, missing = target.kernel[1], rough.matrix.missing > 0
    # The null serves only to fill the gaps.
    null = target.null if missing and isinstance(target.null, LowRank) else LowRank()
    null = null._replace(offset=null.offset + gain * target.centre)
    couplings = Couplings(target.storage, gain, null, missing)
    times, start = (
        search.Operator(couplings, target.threads).times,
        np.random.default_rng(0).standard_normal(n),
    )

    def centred(x: FloatArray) -> FloatArray:
        image = times(x - x.mean())
        return image - image.mean()

    unit = float(np.linalg.norm(centred(start)) / np.linalg.norm(start)) or 1.0
    count = min(max(_DIMENSIONS, k or 0), n - 1)
    values, vectors = top_eigenpairs(lambda x: centred(x) / unit, start, 1e-4, count)
    values, vectors = values[::-1], vectors[::-1]
    kept = (values > _ABOVE_THE_LAST * values[-1]) | (np.arange(count) < (k or 2) - 1)
    kept &= values >= _LEAST_SHARE * values[0]
    kept[0] = True
    return vectors[kept].T * np.sqrt(np.abs(values[kept]))
