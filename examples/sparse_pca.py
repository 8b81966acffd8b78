"""
Where does sparse PCA work?
===========================

This draws the phase diagram of the maximum-likelihood estimate on {-1, 0, 1}. Left of the dotted
line no known fast method works, so a search is unlikely to find the estimate there. The script's
argument is the number of points a side.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import pmle

SIDE = int(sys.argv[1]) if len(sys.argv) > 1 else 12


def task(strength: float, rho: float) -> pmle.Task:
    """At a strength of snr * rho = 1, the top eigenvector starts to see the signal."""
    model = pmle.Gaussian(strength / rho)
    return pmle.Task(model, model, pmle.Signal.sparse_rademacher(rho), pmle.Finite([-1, 0, 1]))


for rho in (0.5, 0.04):
    onset = pmle.threshold(lambda strength, rho=rho: task(strength, rho), bracket=(0.5, 2))
    manner = f"with a jump of {onset.jump_size:.2f}" if onset.jump else "continuously"
    print(f"At rho = {rho}, it turns informative at snr rho = {onset.location:.4f}, {manner}")
assert round(onset.jump_size, 2) == 0.55

grid = {"strength": np.linspace(0.3, 2, SIDE), "rho": np.geomspace(0.01, 1, SIDE)}
ax = pmle.plots.phase_diagram(pmle.sweep(task, grid))
ax.set(xlabel=r"snr $\times\ \rho$", ylabel=r"share of non-zero entries, $\rho$")
plt.savefig("sparse_pca.png", dpi=130)
