"""Pictures of results. Each draws on `ax`, or on a new figure, and returns the axes."""

from pmle.plots.curves import accuracy
from pmle.plots.factors import factors, singular_values
from pmle.plots.matrices import affinities, sorted_matrix
from pmle.plots.phases import phase_diagram
from pmle.plots.solutions import landscape, order_parameter

__all__ = [
    "accuracy",
    "affinities",
    "factors",
    "landscape",
    "order_parameter",
    "phase_diagram",
    "singular_values",
    "sorted_matrix",
]
