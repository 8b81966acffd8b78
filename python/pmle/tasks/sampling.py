"""Drawing a planted vector and its matrix, a band of rows at a time."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pmle._arguments import FloatArray, thread_count, whole_number
from pmle._parallel import keeping_threads, run_all
from pmle._progress import Progress
from pmle.data import MAX_ROWS
from pmle.data.edges import matrix_from_edges
from pmle.models.base import MOST_LEVELS, Model
from pmle.models.outcomes import Shifted
from pmle.signals import Signal

_BAND_ROWS = 64
_TILE_COLUMNS = 512
_TILES_AT_ONCE = 8  # shorter NumPy calls would leave the threads waiting for the GIL
_ENTRIES_PER_TILE = 1_500_000  # of the matrix, so that scratch stays small beside it
_FEW_VALUES = 8
_PAGE, _PAGES_AT_ONCE = 512, 8192  # entries to a page of memory; pages to a job
_SMALLEST_THREADED = 1000
_PROPOSALS_AT_ONCE, _MOST_PROPOSALS = 1 << 20, 1e9
_MOST_PAIRS_HELD = 2e8


def draw_matrix(model: Model, planted: FloatArray, seed: int, threads: int | None) -> FloatArray:
    n, threads = planted.size, thread_count(threads)
    scaled = planted / math.sqrt(n)
    levels = _levels(planted, scaled)
    draw = model.sampler(levels)
    matrix = np.empty((n, n))
    lower = np.tri(_BAND_ROWS, dtype=bool)

    def fill(band: int) -> None:
        # Each band has its own stream, so the threads' order does not matter.
        generator = np.random.Generator(np.random.SFC64(stream(seed, 1 + band)))
        top = band * _BAND_ROWS
        rows = slice(top, min(top + _BAND_ROWS, n))
        height = rows.stop - top
        for columns, width in _spans(top, n):
            # The draws run through one tile after another.
            w = planted[rows, None] * scaled[columns].reshape(-1, 1, width)
            if columns.start == top:  # x_i^2 may lie where the model is undefined
                np.fill_diagonal(w[0], levels[0])
            tiles = draw(w.reshape(-1, width), generator).reshape(w.shape)
            if columns.start == top:
                upper = np.where(lower[:height, :height], 0.0, tiles[0, :, :height])
                tiles[0, :, :height] = upper + upper.T
            matrix[rows, columns].reshape(height, -1, width)[:] = tiles.transpose(1, 0, 2)
            matrix[columns, rows].reshape(-1, width, height)[:] = tiles.transpose(0, 2, 1)

    workers = threads if n >= _SMALLEST_THREADED else 1
    with keeping_threads(workers):
        if matrix.size >= _PAGE * _PAGES_AT_ONCE:
            _map_pages(matrix, workers)
        run_all(fill, math.ceil(n / _BAND_ROWS), workers, "Sampling")
    return matrix


def draw_sparse(model: Model, planted: FloatArray, seed: int) -> Any:
    """By thinning: pairs are proposed at the highest chance of a non-zero entry, and then drawn."""
    n, generator = planted.size, np.random.default_rng(stream(seed, 1))
    levels = _levels(planted, planted / math.sqrt(n))
    model.sample(levels, generator)  # it refuses a w at which the model is undefined
    outcomes = model.outcomes
    support = getattr(outcomes.measure, "points", np.empty(0))
    if isinstance(outcomes, Shifted) or 0 not in support:
        raise ValueError(
            f"sparse=True needs a model whose outcomes are a fixed set that holds 0, such as "
            f"Bernoulli, Poisson or SparseRademacher, not {model!r}"
        )
    support = support[
        (support != 0) & (np.exp(model(support, levels[:, None])).max(axis=0) > 1e-30)
    ]

    def chances(w: FloatArray) -> FloatArray:
        return np.cumsum(np.exp(model(support, w[:, None])), axis=1)

    highest, pairs = min(float(chances(levels).max()), 1.0), n * (n - 1) // 2
    _check_edges(highest * pairs, _MOST_PROPOSALS)
    batch = min(_PROPOSALS_AT_ONCE // len(support), math.ceil(highest * pairs) + 1)
    edges, last = [], -1
    with Progress("Sampling") as progress:
        while last < pairs:
            places = last + np.cumsum(np.minimum(generator.geometric(highest, batch), pairs))
            last, places = int(places[-1]), places[places < pairs]
            # Pair number i (i - 1) / 2 + j is (i, j), with j < i.
            rows = ((1 + np.sqrt(1 + 8.0 * places)) // 2).astype(np.int64)
            rows -= rows * (rows - 1) // 2 > places
            columns = places - rows * (rows - 1) // 2
            drawn = highest * generator.random((len(rows), 1))
            choices = np.count_nonzero(
                chances(planted[rows] * planted[columns] / math.sqrt(n)) <= drawn, axis=1
            )
            kept = choices < len(support)
            ends = rows[kept].astype(np.int32), columns[kept].astype(np.int32)
            edges.append((*ends, support[choices[kept]]))
            progress(last / pairs)
    sources, targets, weights = map(np.concatenate, zip(*edges, strict=True))
    return matrix_from_edges(n, sources, targets, weights, directed=False).values


def proposed_pairs(
    theta: FloatArray, rate: float, generator: np.random.Generator
) -> NDArray[np.int64]:
    """Two rows of ends, where (i, j) occurs a Poisson number of times: rate theta_i theta_j."""
    mean = rate * theta.sum() ** 2 / 2
    _check_edges(mean, _MOST_PAIRS_HELD)
    return generator.choice(theta.size, (2, generator.poisson(mean)), p=theta / theta.sum())


def _check_edges(count: float, most: float) -> None:
    if count > most:
        raise ValueError(
            f"the sample would have up to {count:.3g} edges, and the limit is {most:.0e}"
        )


def _spans(start: int, stop: int) -> Iterator[tuple[slice, int]]:
    """Runs of columns, each made of tiles of one width; and that width."""
    rest = (stop - start) % _TILE_COLUMNS
    step = min(max(stop**2 // _ENTRIES_PER_TILE, 1), _TILES_AT_ONCE) * _TILE_COLUMNS
    for left in range(start, stop - rest, step):
        yield slice(left, min(left + step, stop - rest)), _TILE_COLUMNS
    if rest:
        yield slice(stop - rest, stop), rest


def _map_pages(matrix: FloatArray, workers: int) -> None:
    """Touch every page in parallel. Otherwise the first band's columns take all the page faults."""
    firsts = matrix.ravel()[::_PAGE]
    parts = np.array_split(firsts, max(len(firsts) // _PAGES_AT_ONCE, workers))
    run_all(lambda k: np.copyto(parts[k], 0.0), len(parts), workers, "Allocating")


def checked_size(n: object, name: str = "n") -> int:
    return whole_number(name, n, 2, MAX_ROWS)


def derived_seed(seed: int, *labels: int) -> int:
    """A seed for one part of a job, unrelated to those of other parts and other jobs."""
    return int(stream(seed, *labels).generate_state(1, np.uint64)[0])


def stream(seed: int, *labels: int) -> np.random.SeedSequence:
    return np.random.SeedSequence(seed, spawn_key=labels)


def planted_vector(
    signal: Signal, n: int, generator: np.random.Generator, stratified: bool
) -> FloatArray:
    if not stratified:
        return signal.sample(n, generator)
    levels = (generator.permutation(n) + generator.random()) / n
    return signal.atoms[np.searchsorted(np.cumsum(signal.weights)[:-1], levels, side="right")]


def _levels(planted: FloatArray, scaled: FloatArray) -> FloatArray:
    """Every w off the diagonal if they are few, and otherwise a grid that spans them."""
    order = np.argsort(planted)
    ordered = planted[order]
    firsts = np.flatnonzero(np.r_[True, ordered[1:] != ordered[:-1]])
    few = firsts.size <= _FEW_VALUES
    # Two sites for each value, or at each end, give every product that two sites can.
    places = np.r_[firsts, firsts + 1] if few else np.array([0, 1, order.size - 2, order.size - 1])
    sites = order[np.unique(places[places < order.size])]
    products = (planted[sites, None] * scaled[sites])[~np.eye(sites.size, dtype=bool)]
    return np.unique(products) if few else np.linspace(products.min(), products.max(), MOST_LEVELS)
