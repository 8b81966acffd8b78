"""
Which groups does a network have?
=================================

This plants four groups of unequal size in a sparse graph, and finds them without being told how
many there are. The share of misplaced nodes is estimated from the graph alone.
"""

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np

import pmle

SIZES = [800, 600, 400, 300]
chances = np.full((4, 4), 0.002) + np.diag(9 / np.array(SIZES))
graph = nx.stochastic_block_model(SIZES, chances, seed=0)

found = pmle.cluster(graph)
expected = found.check().expected_error
actual = found.errors(np.repeat(range(4), SIZES)) / len(graph)
print(f"There are {found.k} groups; {expected:.1%} should be misplaced, and {actual:.1%} are")
assert found.k == 4 and abs(expected - actual) < 0.02

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.7), layout="constrained")
pmle.plots.sorted_matrix(graph, found, pixels=60, ax=left)
pmle.plots.affinities(found, ax=right)
plt.savefig("communities.png", dpi=100)
