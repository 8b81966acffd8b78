"""Times `cluster` on planted graphs against regularised spectral clustering, Leiden and NetworKit.

python bench/clustering.py [--full]       times; --full adds 1e6 nodes
python bench/clustering.py accuracy       planted graphs and dense matrices, against their limits
python bench/clustering.py choice         the chosen k

Each peer gets its own form of the graph for free. Leiden and NetworKit's Louvain choose their
number of groups, so each of those is scored as its commonest true group.
"""

import itertools
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy import sparse
from scipy.stats import contingency, gmean
from threadpoolctl import threadpool_limits

import pmle
from graph_problems import accuracy, planted, spectral
from harness import full_run, seconds

# Nodes, k, mean degree and snr.
GRAPHS = [
    (100_000, *rest) for rest in ((2, 5, 1.3), (5, 10, 1.3), (5, 10, 3), (20, 20, 1.3), (10, 15, 6))
]
LARGE_GRAPHS = [(1_000_000, 5, 10, 3)]


def leiden(graph: sparse.csr_array) -> Callable[[], np.ndarray]:
    import igraph

    held = igraph.Graph(graph.shape[0], np.column_stack(sparse.triu(graph).coords))
    return lambda: np.array(held.community_leiden("modularity").membership)


def louvain(graph: sparse.csr_array) -> Callable[[], np.ndarray]:
    import networkit

    networkit.setNumberOfThreads(1)
    held = networkit.Graph(graph.shape[0])
    held.addEdges(tuple(ends.astype(np.uint64) for ends in sparse.triu(graph).coords))
    return lambda: np.array(networkit.community.PLM(held).run().getPartition().getVector())


def purity(found: np.ndarray, groups: np.ndarray) -> float:
    """Groups of fewer than 100 nodes count as one, since singletons would all be right."""
    found = np.where(np.bincount(found)[found] < 100, -1, found)
    return float(contingency.crosstab(found, groups).count.max(axis=1).sum() / len(groups))


def times(graphs: list[tuple[int, int, int, float]]) -> None:
    print("| Nodes, k, degree, snr | pmle | Spectral | Leiden | NetworKit | Gain of 2 threads |")
    print("|---|--:|--:|--:|--:|--:|")
    ratios = []
    for n, k, degree, snr in graphs:
        graph, groups = planted(n, degree, snr, shares=[1] * k, seed=k)
        ours = partial(pmle.cluster, graph, k)
        one, two = (seconds(partial(ours, threads=threads)) for threads in (1, 2))
        cells, row = [f"{1 - ours().errors(groups) / n:.1%}, {one:.2f} s"], []
        peers = {
            partial(spectral, graph, k): accuracy,
            leiden(graph): purity,
            louvain(graph): purity,
        }
        for peer, score in peers.items():
            with threadpool_limits(1):
                start = time.perf_counter()
                found = peer()
            row.append((time.perf_counter() - start) / one)
            cells.append(f"{score(found, groups):.1%}, {row[-1]:.1f}x")
        ratios.append([*row, one / two])
        print(
            f"| {n:,}, {k}, {degree}, {snr} | {' | '.join(cells)} | {one / two:.2f} |", flush=True
        )
    print("| Geometric mean | | {:.1f}x | {:.1f}x | {:.1f}x | {:.2f} |".format(*gmean(ratios)))


def planted_grid(
    n: int, snrs: tuple[float, ...]
) -> Iterator[tuple[str, sparse.csr_array, np.ndarray]]:
    for k, snr, equal in itertools.product((2, 3, 5, 10, 20), snrs, (True, False)):
        shares = np.ones(k) if equal else np.linspace(1, 3, k)
        graph, groups = planted(n, max(10, k), snr, shares=shares, seed=k)
        yield f"{k}, {snr}, {'equal' if equal else 'unequal'}", graph, groups


def accuracies(n: int = 50_000) -> None:
    print("| k, snr, sizes | Misplaced | From the truth | Stated |\n|---|--:|--:|--:|")
    for name, graph, groups in planted_grid(n, (1.3, 2, 4, 10)):
        k = groups.max() + 1
        found, guided = pmle.cluster(graph, k), pmle.cluster(graph, k, start=groups)
        errors = found.errors(groups) / n, guided.errors(groups) / n, found.check().expected_error
        print(
            f"| {name} | {' | '.join(f'{error or np.nan:.1%}' for error in errors)} |", flush=True
        )
    print("\n| snr | Bayes | Task's posterior mean | cluster's |\n|---|--:|--:|--:|")
    for snr in (1.2, 1.5, 2):
        model, signs = pmle.Gaussian(snr), pmle.Signal.rademacher()
        task, cosines = pmle.Task(model, model, signs, pmle.Finite([-1, 1])), []
        for seed in range(20):
            Y, truth = task.sample(4000, seed)
            means = (
                task.fit(Y, method="message_passing").x,
                pmle.cluster(Y, 2).probabilities @ [1, -1],
            )
            cosines.append([abs(x @ truth) / np.linalg.norm(x) / 4000**0.5 for x in means])
        cells = pmle.bayes(model.fisher_information, signs).cosine, *np.mean(cosines, axis=0)
        print(f"| {snr} | {' | '.join(f'{cell:.3f}' for cell in cells)} |", flush=True)


def choices() -> None:
    cases = [
        (name, pmle.cluster(graph).k, groups.max() + 1)
        for name, graph, groups in planted_grid(20_000, (2, 4))
    ]
    wrong = [f"{name}: {k}" for name, k, true in cases if k != true]
    print(
        f"The right k on {len(cases) - len(wrong)} of {len(cases)} planted graphs", *wrong, sep="\n"
    )
    kinds = itertools.product((50, 300, 3000), (3, 10, 30), (False, True), range(20))
    found = [pmle.cluster(planted(n, d, 0, uneven, seed=seed)[0]).k for n, d, uneven, seed in kinds]
    print(f"k = 1 on {found.count(1)} of {len(found)} random graphs")


if __name__ == "__main__":
    if "accuracy" in sys.argv:
        accuracies()
    elif "choice" in sys.argv:
        choices()
    else:
        times(GRAPHS + LARGE_GRAPHS * full_run())
