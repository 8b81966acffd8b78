"""The sweeps whose files are kept in the folders version_1, version_2 and so on.

Never write a released version's files again. For a new version, run this with its folder.
"""

import sys
from pathlib import Path

import numpy as np
from scipy import stats

import pmle

SIGNS = pmle.Signal.rademacher(), pmle.Finite([-1, 1])


def sparse(snr, rho):
    model = pmle.Gaussian(snr)
    return pmle.Task(model, model, pmle.Signal.sparse_rademacher(rho), pmle.Finite([-1, 0, 1]))


def own_loss(snr):
    loss = pmle.Likelihood(lambda y, w: -np.logaddexp(y - w, w - y))
    return pmle.Task(pmle.Gaussian(snr), loss, *SIGNS)


def uniform(snr):
    model = pmle.Gaussian(snr)
    return pmle.Task(model, model, pmle.Signal.uniform(-1, 1), pmle.Interval(-1, 1))


class Logistic(pmle.Model):
    noise = pmle.Additive(stats.logistic(), 4)

    def __call__(self, y, w):
        return self.noise(y, w)

    def sample(self, w, generator):
        return self.noise.sample(w, generator)

    @property
    def outcomes(self):
        return self.noise.outcomes


def every_kind(kind):
    histogram = stats.rv_histogram(([1, 0, 2, 5], [-2, -1, 0, 1, 2]))
    model, signal = {
        "laws": (pmle.Additive(stats.t(3), 2), pmle.Signal.from_scipy(stats.beta(2, 3))),
        "histograms": (pmle.Additive(histogram, 2), pmle.Signal.from_scipy(histogram)),
        "transformed": (pmle.Transformed(np.sinh, 2), pmle.Signal(np.sin(np.arange(20)))),
        "likelihood": (pmle.Likelihood(lambda y, w: stats.t.logpdf(y - 3 * w, 5)), SIGNS[0]),
        "subclass": (Logistic(), SIGNS[0]),
    }[kind]
    return pmle.Task(model, pmle.Huber(2, 1), signal, pmle.Interval(-1, 1), "auto")


KINDS = ["laws", "histograms", "transformed", "likelihood", "subclass"]
SWEEPS = {
    "sparse.jsonl": (sparse, {"snr": [2.0, 4.0, 5.0], "rho": [0.4, 0.8]}, {}),
    "own_loss.jsonl": (own_loss, {"snr": [1.5, 2.0]}, {}),
    "simulated.jsonl": (uniform, {"snr": [4.0, 6.0]}, {"simulate": 200, "trials": 3}),
    "every_kind.jsonl": (every_kind, {"kind": KINDS}, {}),
}

if __name__ == "__main__":
    for name, (family, grid, options) in SWEEPS.items():
        pmle.sweep(family, grid, file=Path(sys.argv[1]) / name, **options)
