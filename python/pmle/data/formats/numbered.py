"""Lists of numbered nodes under a line of their own: DIMACS, KONECT and Matrix Market."""

import re

import numpy as np
import pandas as pd

from pmle.data.cells import as_numbers
from pmle.data.contents import Graph, Table
from pmle.data.edge_columns import add_weights
from pmle.data.formats.gset import check_count, with_counts
from pmle.data.matrix import check_shape
from pmle.data.nodes import graph_of
from pmle.data.options import Options
from pmle.data.sheet import Sheet
from pmle.data.streams import Text

_COMMENTED_COUNTS = re.compile(r"^%\W*(\d+)\W+(\d+)\W+(\d+)\W*$", re.MULTILINE)


def read_dimacs(text: Text, options: Options) -> Graph:
    sheet = Sheet(text, options, comment="[cnv#%].*")  # n and v lines describe nodes
    top = sheet.rows[0]
    words = " ".join(top.cells).split()
    if words[0] != "p" or len(words) < 4 or not all(map(str.isdecimal, words[2:4])):
        raise ValueError(f"line {top.line} should read 'p edge NODES EDGES'")
    frame = _rows_below(sheet, top.line, (1, 2))
    if (odd := ~frame[0].isin(("e", "a"))).any():
        raise ValueError(f"line {odd.idxmax()} should start with 'e' for an edge, or 'c'")
    n, m = map(int, words[2:4])
    if len(frame) not in (2 * m, m / 2):  # some collections list, or count, each edge both ways
        check_count(top.line, m, len(frame))
    graph = _numbered(sheet, frame[[1, 2]], n)
    add_weights(graph, frame, [], [0, 1, 2], options.weight, sheet.decimal)
    graph.directed = True if (frame[0] == "a").any() else None
    graph.notes.insert(0, "DIMACS")
    return graph


def read_konect(text: Text, options: Options) -> Graph:
    """`% sym|asym|bip kind`, perhaps `% edges n1 n2`, then `from to [weight [time]]`."""
    kind = re.search(r"%\W*(sym|asym|bip)\b", text.head)
    if not kind:
        raise ValueError("line 1 should start with '% sym', '% asym' or '% bip'")
    sheet = Sheet(text, options, comment="[#%].*")
    frame = _rows_below(sheet, 0, (0, 1))
    if counts := _commented_counts(text, sheet):
        check_count(counts[0], counts[1], len(frame))
    bipartite = kind[1] == "bip" or options.bipartite
    graph = graph_of(frame, [0, 1], bipartite)
    if counts and not bipartite:
        graph = with_counts(graph, counts[0], counts[2], counts[1])
    weights = frame.iloc[:, :3] if options.weight == "auto" else frame
    add_weights(graph, weights, [], [0, 1], options.weight, sheet.decimal)
    graph.directed = kind[1] == "asym" and not bipartite
    graph.notes.insert(0, "KONECT")
    if options.weight in ("auto", "none") and frame.iloc[:, 3:].notna().any(axis=None):
        graph.notes.append("the times in column 4 ignored")
    return graph


def read_matrix_market(text: Text, options: Options) -> Graph | Table:
    """SciPy's reader is not used, since it cuts 1,5 to 1 and pads a short file with zeros."""
    banner = re.search(r"%\W*matrixmarket(.*)", text.head[:10_000].lower())
    words = re.findall(r"[a-z-]+", banner[1]) if banner else ["matrix", "coordinate", "", ""]
    if len(words) < 4 or words[1] not in ("coordinate", "array"):
        raise ValueError("line 1 should read '%%MatrixMarket matrix coordinate real general'")
    if words[2] == "complex" or words[3] == "skew-symmetric":
        raise ValueError(f"line 1: the matrix is {' '.join(words[2:4])}; save a real general one")
    symmetric = words[3] != "general"
    sheet = Sheet(text, options, comment="[#%].*")
    top = sheet.rows[0]
    size = " ".join(top.cells).split()
    if len(size) == (2 if words[1] == "array" else 3) and all(map(str.isdecimal, size)):
        line, *sizes = top.line, *map(int, size)
    elif words[1] == "coordinate" and (commented := _commented_counts(text, sheet)):
        line, *sizes = commented
    else:
        raise ValueError(
            f"line {top.line} should give the numbers of rows, columns and entries; add such a "
            "line, or use --format edges"
        )
    if options.square or symmetric:
        check_shape(sizes[:2], sparse=words[1] == "coordinate")
    if words[1] == "array":
        return _market_array(sheet, line, (sizes[0], sizes[1]), symmetric)
    frame = _rows_below(sheet, line, (0, 1))
    check_count(line, sizes[2], len(frame))
    has_weights = options.weight == "auto" and words[2] not in ("pattern", "")
    if has_weights and frame.shape[1] != 3 + frame.iloc[:, 3:].isna().all().sum():
        raise ValueError(f"line {frame.index[0]} should hold a row, a column and a number")
    graph = _numbered(sheet, frame[[0, 1]], max(sizes[:2]), base=1)
    add_weights(graph, frame, [], [0, 1], 3 if has_weights else options.weight, sheet.decimal)
    graph.notes.insert(0, "Matrix Market")
    graph.directed = None if symmetric else True
    return graph if options.square else _market_table(graph, (sizes[0], sizes[1]), symmetric)


def _market_array(sheet: Sheet, line: int, shape: tuple[int, int], symmetric: bool) -> Table:
    """Entries run down the columns; of a symmetric matrix, only the lower triangle is stored."""
    frame = _rows_below(sheet, line, ())
    if (extra := frame.iloc[:, 1:].notna().any(axis=1)).any():
        raise ValueError(
            f"line {extra.idxmax()} should hold one number; for decimal commas, use --separator ';'"
        )
    stored = shape[0] * (shape[0] + 1) // 2 if symmetric else shape[0] * shape[1]
    check_count(line, stored, len(frame))
    entries = as_numbers(frame[[0]], sheet.decimal).ravel()
    if not symmetric:
        return Table(entries.reshape(shape, order="F"), notes=["Matrix Market"])
    values, upper = np.empty(shape), np.tri(shape[0], dtype=np.bool_).T
    values[upper] = values.T[upper] = entries
    return Table(values, notes=["Matrix Market"])


def _market_table(graph: Graph, shape: tuple[int, int], symmetric: bool) -> Table:
    from scipy import sparse

    weights = np.ones(len(graph.sources)) if graph.weights is None else graph.weights
    values = sparse.coo_array((weights, (graph.sources, graph.targets)), shape).tocsr()
    if symmetric:
        values = values + sparse.tril(values, -1).T + sparse.triu(values, 1).T
    return Table(values, range(1, shape[0] + 1), range(1, shape[1] + 1), graph.notes)


def _commented_counts(text: Text, sheet: Sheet) -> list[int] | None:
    """The line and the numbers of a comment above the data that holds just three."""
    for line, comment in enumerate(text.head.split("\n", sheet.rows[0].line - 1)[:-1], 1):
        if found := _COMMENTED_COUNTS.match(comment):
            return [line, *map(int, found.groups())]
    return None


def _rows_below(sheet: Sheet, line: int, ends: tuple[int, ...]) -> pd.DataFrame:
    rows = [row for row in sheet.rows if row.line > line]
    if not rows:
        raise ValueError(f"no entries follow line {line}")
    needed = max(ends, default=0) + 1
    width = max(needed, *(len(row.cells) for row in rows))
    return sheet.frame(
        line + 1, width, ends, needed=min(max(len(row.filled) for row in rows), needed + 1)
    )


def _numbered(sheet: Sheet, ends: pd.DataFrame, n: int, base: int | None = None) -> Graph:
    """Nodes count from `base`: by default from 1, or from 0 if there is a 0."""
    check_shape((n, n), sparse=True)
    numbers = as_numbers(ends, sheet.decimal)
    base = int(numbers.all()) if base is None else base
    valid = (base <= numbers) & (numbers < base + n) & (numbers == numbers.round())
    if not valid.all():
        raise ValueError(
            f"line {ends.index[valid.all(axis=1).argmin()]} should hold two nodes, numbered "
            f"from {base} to {base + n - 1:,}; correct it, or the count of the nodes"
        )
    sources, targets = numbers.astype(np.int64).T - base
    return Graph(range(base, base + n), sources, targets)
