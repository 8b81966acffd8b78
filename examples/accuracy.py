"""
How good is maximum likelihood?
===============================

This sets the prediction for a ±1 signal in Gaussian noise beside simulations and other estimators.
The script's argument is the size N of the simulated matrices; the picture in the README has 2500.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import pmle

N = int(sys.argv[1]) if len(sys.argv) > 1 else 300


def task(snr: float) -> pmle.Task:
    model = pmle.Gaussian(snr)
    return pmle.Task(model, model, pmle.Signal.rademacher(), pmle.Finite([-1, 1]))


# The cosine rises steeply from snr = 1, so the points crowd there.
curves = pmle.sweep(task, {"snr": np.r_[0.5, 1 + 1.6 * np.linspace(0, 1, 41) ** 2]})
points = pmle.sweep(task, {"snr": np.arange(0.6, 2.5, 0.2)}, simulate=N, trials=8)
print(points[["snr", "cosine", "simulated_cosine", "simulated_cosine_error"]].round(3))
assert 0.941 in points.cosine.round(3).tolist()  # at snr 2

ax = pmle.plots.accuracy(curves, simulated=points)
ax.set_title(r"Maximum likelihood over $\pm 1$ in a spiked Gaussian matrix")
plt.savefig("accuracy.png", dpi=130)
