"""Errors of the default fit on pairs of classes in real networks, against spectral methods.

python bench/real_graphs.py FOLDER

FOLDER holds cora.npz, amherst41.npz, eucore.npz, football.npz and facebook.npz, each with `edges`
(m x 2) and the nodes' classes `y`. A pair is the largest component of the subgraph on two classes.
"""

import itertools
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

import pmle
from graph_problems import accuracy, adjacency, spectral

# Each network, with how many of its largest classes are paired.
NETWORKS = {
    "37 pairs": {"cora": 7, "amherst41": 4, "eucore": 5},
    "football": {"football": 6},
    "facebook": {"facebook": 4},
}


def pairs(path: Path, classes: int) -> Iterator[tuple[sparse.csr_array, np.ndarray]]:
    with np.load(path) as arrays:
        y, edges = arrays["y"], arrays["edges"]
    graph = (adjacency(len(y), *edges[edges[:, 0] != edges[:, 1]].T) > 0).astype(float)
    names, counts = np.unique(y, return_counts=True)
    for first, second in itertools.combinations(names[np.argsort(-counts)[:classes]], 2):
        nodes = np.flatnonzero((y == first) | (y == second))
        labels = connected_components(graph[nodes][:, nodes])[1]
        nodes = nodes[labels == np.bincount(labels).argmax()]
        yield graph[nodes][:, nodes], np.where(y[nodes] == first, 1.0, -1.0)


if __name__ == "__main__":
    print("| Pairs | Count | Default: mean, median | Spectral: mean, median |\n|---|--:|--:|--:|")
    for title, networks in NETWORKS.items():
        errors = 1 - np.array(
            [
                [accuracy(x, truth) for x in (pmle.fit(graph).x, spectral(graph))]
                for name, classes in networks.items()
                for graph, truth in pairs(Path(sys.argv[1]) / f"{name}.npz", classes)
            ]
        )
        cells = (f"{column.mean():.1%}, {np.median(column):.1%}" for column in errors.T)
        print(f"| {title} | {len(errors)} | {' | '.join(cells)} |", flush=True)
