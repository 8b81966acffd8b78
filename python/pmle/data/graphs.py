"""The graphs of networkx and igraph, as matrices."""

import itertools
import operator
from collections.abc import Iterable
from typing import Any

import numpy as np

from pmle.data.edges import matrix_from_edges
from pmle.data.matrix import DataMatrix, check_shape, distinct_labels

_WEIGHT_NAMES = ("weight", "value")


def from_networkx(graph: Any) -> DataMatrix:
    index = {node: place for place, node in enumerate(graph)}
    check_shape((len(index), len(index)), sparse=True)
    # A list of the edges would keep the garbage collector busy.
    ends = map(index.__getitem__, itertools.chain.from_iterable(graph.edges()))
    rows, columns = np.fromiter(ends, np.int32).reshape(-1, 2).T
    attributes = list(map(operator.itemgetter(2), graph.edges(data=True)))
    name = weight_attribute(set(itertools.chain.from_iterable(attributes)))
    weights = [edge.get(name, 1) for edge in attributes] if name else np.ones(len(rows))
    return matrix_from_edges(
        len(index), rows, columns, weights, directed=graph.is_directed(), labels=tuple(index)
    )


def from_igraph(graph: Any) -> DataMatrix:
    n, name = graph.vcount(), weight_attribute(graph.edge_attributes())
    check_shape((n, n), sparse=True)
    rows, columns = np.array(graph.get_edgelist(), np.int32).reshape(-1, 2).T
    # igraph gives None for an attribute that an edge lacks.
    weights = [1 if w is None else w for w in graph.es[name]] if name else np.ones(graph.ecount())
    labels = distinct_labels(graph.vs["name"]) if "name" in graph.vertex_attributes() else None
    return matrix_from_edges(n, rows, columns, weights, directed=graph.is_directed(), labels=labels)


def weight_attribute(attributes: Iterable[Any]) -> str | None:
    """The edges' attribute called weight, or else value, in any case of letters."""
    names = sorted((name for name in attributes if isinstance(name, str)), reverse=True)
    return next((name for word in _WEIGHT_NAMES for name in names if name.lower() == word), None)
