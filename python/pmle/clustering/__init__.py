"""Any number of groups in a graph, a symmetric matrix or a table."""

from pmle.clustering.estimator import cluster
from pmle.clustering.result import ClusterCheck, Clustering

__all__ = ["ClusterCheck", "Clustering", "cluster"]
