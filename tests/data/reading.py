"""Writing a file and reading it back, for the tests of the reader."""

import numpy as np
from scipy import sparse

from pmle import read_matrix

#: Two triangles and a bridge.
BRIDGED = [(1, 2), (1, 3), (2, 3), (3, 4), (4, 5), (4, 6), (5, 6)]


def save(folder, content, name="data.txt"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


def read(folder, content, name="data.txt", **options):
    return read_matrix(save(folder, content, name), **options)


def dense(matrix):
    return matrix.values.toarray() if sparse.issparse(matrix.values) else matrix.values


def labels(matrix):
    return None if matrix.labels is None else tuple(matrix.labels)


def listed(line, edges=BRIDGED):
    """`line` may also use k, which counts the edges from 1."""
    return "".join(line.format(*edge, k=k) + "\n" for k, edge in enumerate(edges, 1))


def adjacency(edges=BRIDGED, n=6):
    values = np.zeros((n, n))
    for i, j in edges:
        values[i - 1, j - 1] = values[j - 1, i - 1] = 1
    return values
