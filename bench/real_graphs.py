"""Errors of `fit` and `cluster` on real networks and pairs of their classes, against spectral ones.

python bench/real_graphs.py FOLDER

FOLDER holds cora.npz, amherst41.npz, eucore.npz, football.npz and facebook.npz, each with `edges`
(m x 2) and the nodes' classes `y`. A pair is the largest component of the subgraph on two classes.
"""

import itertools
import sys
from collections.abc import Iterator
from functools import partial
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


def network(path: Path) -> tuple[sparse.csr_array, np.ndarray]:
    with np.load(path) as arrays:
        y, edges = arrays["y"], arrays["edges"]
    return (adjacency(len(y), *edges[edges[:, 0] != edges[:, 1]].T) > 0).astype(float), y


def largest_component(
    graph: sparse.csr_array, y: np.ndarray, nodes: np.ndarray
) -> tuple[sparse.csr_array, np.ndarray]:
    labels = connected_components(graph[nodes][:, nodes])[1]
    nodes = nodes[labels == np.bincount(labels).argmax()]
    return graph[nodes][:, nodes], y[nodes]


def pairs(path: Path, classes: int) -> Iterator[tuple[sparse.csr_array, np.ndarray]]:
    graph, y = network(path)
    names, counts = np.unique(y, return_counts=True)
    for first, second in itertools.combinations(names[np.argsort(-counts)[:classes]], 2):
        nodes = np.flatnonzero((y == first) | (y == second))
        yield largest_component(graph, np.where(y == first, 1.0, -1.0), nodes)


def on_pairs(folder: Path) -> None:
    print("| Pairs | Count | Method | Mean error | Median | Stated within 0.05 |")
    print("|---|--:|---|--:|--:|--:|")
    for title, networks in NETWORKS.items():
        cases = [
            pair for name, top in networks.items() for pair in pairs(folder / f"{name}.npz", top)
        ]
        for name, method in {"fit": pmle.fit, "cluster": partial(pmle.cluster, k=2)}.items():
            found = [method(graph) for graph, _ in cases]
            errors = np.array(
                [f.errors(y) / len(y) for f, (_, y) in zip(found, cases, strict=True)]
            )
            stated = np.array([f.check().expected_error for f in found], float)
            near = np.mean(np.abs(stated - errors) <= 0.05)
            cells = f"{errors.mean():.1%} | {np.median(errors):.1%} | {near:.0%}"
            print(f"| {title} | {len(cases)} | {name} | {cells} |", flush=True)
        errors = [1 - accuracy(spectral(graph), y) for graph, y in cases]
        print(f"| {title} | | spectral | {np.mean(errors):.1%} | {np.median(errors):.1%} | |")


def on_whole_networks(folder: Path) -> None:
    print("| Network | Nodes | k | cluster | Its range, 5 seeds | Spectral | Chosen k |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name in itertools.chain(*NETWORKS.values()):
        graph, y = network(folder / f"{name}.npz")
        graph, y = largest_component(graph, y, np.arange(len(y)))
        k = len(set(y))
        ours = [accuracy(pmle.cluster(graph, k, seed).labels, y) for seed in range(5)]
        cells = f"{ours[0]:.1%} | {min(ours):.1%} to {max(ours):.1%}"
        cells += f" | {accuracy(spectral(graph, k), y):.1%} | {pmle.cluster(graph).k}"
        print(f"| {name} | {len(y):,} | {k} | {cells} |", flush=True)


if __name__ == "__main__":
    on_whole_networks(Path(sys.argv[1]))
    print()
    on_pairs(Path(sys.argv[1]))
