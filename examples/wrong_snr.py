"""
What does a wrong snr cost?
===========================

On ±1 it costs nothing, since the scale of the loss cannot move its maximum. On {-1, 0, 1} and on
an interval it decides how many entries are shrunk, and the true snr is not the best choice.
"""

import matplotlib.pyplot as plt
import numpy as np

import pmle

TRUE_SNR = 4.0
SIGNAL = pmle.Signal.sparse_rademacher(0.4)
SPACES = {"{-1, 0, 1}": pmle.Finite([-1, 0, 1]), "[-1, 1]": pmle.Interval(-1, 1)}


def task(assumed_snr: float, space: str) -> pmle.Task:
    return pmle.Task(pmle.Gaussian(TRUE_SNR), pmle.Gaussian(assumed_snr), SIGNAL, SPACES[space])


for space in SPACES:
    best = pmle.tune(lambda snr, space=space: task(snr, space), {"snr": (1, 16)})
    cosines = [task(factor * TRUE_SNR, space).predict().cosine for factor in (0.25, 1, 4)]
    print(f"On {space}, a quarter of the snr, the true one and four times it give", end=" ")
    print(f"{np.round(cosines, 3)}; assuming {best.parameters['snr']:.2f} gives {best.cosine:.3f}")
    assert best.cosine > cosines[1]

curves = pmle.sweep(task, {"assumed_snr": np.geomspace(0.5, 32, 37), "space": list(SPACES)})
ax = pmle.plots.accuracy(curves)
ax.axvline(TRUE_SNR, color="grey", linewidth=0.6)
ax.set(xlabel=f"assumed snr (the true one is {TRUE_SNR:g})", ylim=(0, 0.9))
plt.savefig("wrong_snr.png", dpi=130)
