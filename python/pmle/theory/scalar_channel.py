"""Bayesian estimation of one entry X from Y = sqrt(r) X + Z, with Z standard normal."""

import math
from typing import NamedTuple

import numpy as np

from pmle._arguments import FloatArray

# Integrals over Y use the trapezoid rule. Two atoms a distance d apart give the posterior a pole
# pi / d from the axis, of weight exp(-d^2 / 8), so this spacing errs by at most about 1e-12.
_SPACING = 0.125
_REACH = 80  # lattice points on each side of an atom: ten standard deviations
_TERMS = 12

_WINDOW = np.arange(2 * _REACH + 1)
_OFFSETS = _SPACING * (_WINDOW - _REACH)
# Row k is u^k / k! times the normal density at u.
_KERNELS = np.array([_OFFSETS**k / math.factorial(k) for k in range(_TERMS)]) * (
    np.exp(-(_OFFSETS**2) / 2) / math.sqrt(2 * math.pi)
)


class Posterior(NamedTuple):
    r: float
    overlap: float  #: Q(r) = E[E(X | Y)^2], which increases with r
    slope: float  #: Q'(r) = E[Var(X | Y)^2]
    information: float  #: I(X; Y) in nats


def posterior(r: float, atoms: FloatArray, weights: FloatArray) -> Posterior:
    """The channel's averages for sorted `atoms`, in time linear in their number at any r.

    An atom at c + s, with c its nearest lattice point, has the density
    pdf(u) exp(u s - s^2 / 2) at c + u. Expanding exp(u s) lets the atoms of a cell share one pass.
    """
    scaled = atoms * (math.sqrt(r) / _SPACING)
    cells = np.rint(scaled)
    shifts = (scaled - cells) * _SPACING
    gaps = np.diff(cells)
    firsts = np.concatenate(([0], np.flatnonzero(gaps) + 1))
    # Stretches that no atom reaches are cut out of the lattice.
    starts = np.concatenate(([0], np.minimum(gaps[gaps > 0], _WINDOW.size).cumsum()))
    points = (starts.astype(np.intp)[:, None] + _WINDOW).ravel()

    terms = np.empty((_TERMS, atoms.size))
    terms[0] = weights * np.exp(-(shifts**2) / 2)
    for k in range(1, _TERMS):
        np.multiply(terms[k - 1], shifts, out=terms[k])
    moments = []
    for _ in range(3):
        windows = np.add.reduceat(terms, firsts, axis=1).T @ _KERNELS
        moments.append(np.bincount(points, windows.ravel()))
        terms *= atoms

    reached = moments[0] > 0
    density, first, second = (moment[reached] for moment in moments)
    mean = first / density
    variance = second / density - mean**2
    entropy = -_SPACING * float(density @ np.log(density))
    return Posterior(
        r,
        overlap=_SPACING * float(first @ mean),
        slope=_SPACING * float(density @ variance**2),
        information=entropy - math.log(2 * math.pi * math.e) / 2,
    )
