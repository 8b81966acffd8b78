"""The block model with any number of groups that goes with `fit`'s choice of model."""

from functools import partial

from pmle._progress import Progress
from pmle.data import DataMatrix
from pmle.data.storage import DENSE_SHARE
from pmle.fitting.likelihood import PseudoLikelihood
from pmle.fitting.settings import Settings
from pmle.inference.groups import GroupModel, Groups, Request, run_engine, within_memory


def graph_model(matrix: DataMatrix) -> GroupModel | None:
    """None if the matrix is no graph, but has an entry of some size for most pairs."""
    storage = matrix.storage
    few = storage.absent_is_missing or 2 * matrix.pairs < DENSE_SHARE * matrix.n**2
    if not few and not matrix.mostly_zero:
        return None
    kind = "a signed graph" if matrix.least < 0 else "a graph"
    edges = matrix.pairs if few else matrix.pairs - matrix.zeros

    def solve(request: Request) -> Groups:
        found = run_engine("cluster_graph", storage, not few, within_memory(request, edges))
        return found._replace(affinities=None) if few else found  # no pair is there by chance

    return GroupModel(solve, "scores for a few pairs" if few else kind, "edges")


def matrix_model(target: PseudoLikelihood, settings: Settings) -> GroupModel:
    """For the loss and the null of a fit."""
    from pmle._native import search

    with Progress("Reading the matrix") as progress:
        scores = search.even_scores(target, settings.null == "degree", progress)
    solve = partial(run_engine, "cluster_matrix", *scores)
    return GroupModel(solve, settings.kind or "noisy entries", "entries")
