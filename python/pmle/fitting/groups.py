"""The block model with any number of groups that goes with `fit`'s choice of model."""

import numpy as np

from pmle.data import DataMatrix
from pmle.data.storage import DENSE_SHARE
from pmle.fitting.likelihood import PseudoLikelihood
from pmle.fitting.scores import centred_scores
from pmle.fitting.search import Settings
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
    scores, moments, _ = centred_scores(target)
    # Rows are scaled to equal noise. A row's signal grows with its observed share and its degree.
    sizes = scores.partner_sums(np.ones(target.n))
    if settings.null == "degree":
        sizes *= target.null.vectors[0]
    variances = moments.squares
    scales = np.where((variances > 0) & (sizes > 0), variances, np.inf) ** -0.5
    loadings = sizes * scales / np.sqrt(np.mean((sizes * scales) ** 2))

    def solve(request: Request) -> Groups:
        lottery = (request.seed, 0.0, request.kept, request.kept)
        kept = scores.scores(1.0, lottery) if request.kept < 1 else scores
        return run_engine("cluster_matrix", kept.couplings, scales, loadings, request)

    return GroupModel(solve, settings.kind or "noisy entries", "entries")
