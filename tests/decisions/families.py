"""Families of tasks that several tests share."""

import math

import pmle

PLUS_MINUS = pmle.Finite([-1, 1])
TERNARY = pmle.Finite([-1, 0, 1])
WIDE = pmle.Interval(-40, 40)  # never binds, so the estimate is the top eigenvector


def likelihood(snr, signal=None, space=PLUS_MINUS):
    model = pmle.Gaussian(snr)
    return pmle.Task(model, model, signal or pmle.Signal.rademacher(), space)


def spectral(snr):
    return likelihood(snr, space=WIDE)


def sparse(beta, rho=0.04):
    return likelihood(math.sqrt(beta), pmle.Signal.sparse_rademacher(rho), TERNARY)
