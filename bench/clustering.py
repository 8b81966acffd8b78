"""Times `cluster`, alone and against regularised spectral clustering, Leiden and NetworKit.

python bench/clustering.py                each kind of data, and the result's methods
python bench/clustering.py peers          planted graphs; --full adds 1e6 nodes
python bench/clustering.py accuracy       planted graphs and dense matrices, against their limits
python bench/clustering.py choice         the chosen k

Each peer gets its own form of the graph for free. Leiden and NetworKit's Louvain choose their
number of groups, so each of those is scored as its commonest true group.
"""

import itertools
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.stats import contingency, gmean
from threadpoolctl import threadpool_limits

import pmle
from graph_problems import accuracy, adjacency, planted, spectral
from harness import Case, clock, full_run, gain, growing, report, seconds, threaded
from search_problems import goe

# Nodes, k, mean degree and snr.
GRAPHS = [
    (100_000, *rest) for rest in ((2, 5, 1.3), (5, 10, 1.3), (5, 10, 3), (20, 20, 1.3), (10, 15, 6))
]
LARGE_GRAPHS = [(1_000_000, 5, 10, 3)]


def triangles(n: int) -> sparse.csr_array:
    """Ten nearest neighbours among random points in space: like real networks, no block model."""
    points = np.random.default_rng(n).standard_normal((n, 3))
    neighbours = KDTree(points).query(points, 11)[1][:, 1:]
    return (adjacency(n, np.repeat(np.arange(n), 10), neighbours.ravel()) > 0) * 1.0


def blobs(n: int, columns: int) -> np.ndarray:
    generator = np.random.default_rng(n)
    centres = generator.normal(0, 3 / columns**0.5, (4, columns))
    return centres[generator.integers(4, size=n)] + generator.standard_normal((n, columns))


def dense_blocks(n: int) -> np.ndarray:
    groups = np.arange(n) % 4
    return goe(n) + 10 / n * (groups[:, None] == groups)


def cases() -> Iterator[Case]:
    graphs = [planted(n, 12, 3, shares=[1, 1, 2, 3])[0] for n in (10_000, 100_000)]
    inputs = {
        "a planted graph of 10,000 nodes": graphs,
        "a random graph of 10,000 nodes": [planted(n, 12, 0)[0] for n in (10_000, 100_000)],
        "a graph of 1000 points' neighbours": [triangles(n) for n in (1000, 10_000)],
        "a matrix, N = 600": [dense_blocks(n) for n in (600, 1900)],
        "distances, N = 600": [cdist(x, x) for x in (blobs(n, 20) for n in (600, 1900))],
        "a table, 2000 x 10": [blobs(n, 10) for n in (2000, 20_000)],
        "a table, 500 x 300": [blobs(n, 300) for n in (500, 5000)],
    }
    for name, (small, large) in inputs.items():
        for k in (4, None):
            run, larger = (partial(pmle.cluster, data, k) for data in (small, large))
            yield threaded(f"cluster, {name}, k = {k}", run, ten_times=larger)
        found = pmle.cluster(small, 4)
        yield threaded(f"Clustering.check, {name}", found.check)
    yield growing("Clustering.classify, 500 x 300", found.classify, small, large)
    results = [pmle.cluster(graph, 4) for graph in graphs]
    with tempfile.TemporaryDirectory() as folder:
        for name, call in {
            "Clustering.summary": pmle.Clustering.summary,
            "Clustering.groups": pmle.Clustering.groups,
            "Clustering.errors": lambda result: result.errors(result.labels),
            "Clustering.to_frame": pmle.Clustering.to_frame,
            "Clustering.to_csv": lambda result: result.to_csv(Path(folder) / "groups.csv"),
        }.items():
            yield growing(f"{name}, 10,000 nodes", call, *results)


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
                start = clock()
                found = peer()
            row.append((clock() - start) / one)
            cells.append(f"{score(found, groups):.1%}, {row[-1]:.1f}x")
        ratios.append([*row, one / two])
        print(
            f"| {n:,}, {k}, {degree}, {snr} | {' | '.join(cells)} | {gain(one / two)} |", flush=True
        )
    *means, threads = gmean(ratios)
    print("| Geometric mean | |", *(f"{mean:.1f}x |" for mean in means), f"{gain(threads)} |")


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
    elif "peers" in sys.argv:
        times(GRAPHS + LARGE_GRAPHS * full_run())
    else:
        report(cases())
