"""Formats with a line for each node and all its neighbours: METIS, SIF and PHYLIP."""

import re
from typing import Any

import numpy as np
import pandas as pd

from pmle._arguments import FloatArray
from pmle.data.cells import as_labels, as_numbers
from pmle.data.contents import Graph, Table
from pmle.data.matrix import check_shape
from pmle.data.nodes import graph_of
from pmle.data.options import Options
from pmle.data.streams import Text

_COMMENT, _END = -2, -1  # stand among the numbers of a METIS file


def read_metis(text: Text, options: Options) -> Graph:
    """`n m [fmt [ncon]]`, then a line for each node, which is empty if it has no edge.

    The digits of fmt say whether a line starts with a size, whether ncon weights of the node
    follow, and whether each neighbour is followed by the weight of its edge.
    """
    content = re.sub(r"(?m)^[ \t]*[%#].*", "%", text.whole())
    if odd := re.search(r"[^0-9 \t\n%]|[0-9]{16}", content):
        line = content.count("\n", 0, odd.start()) + 1
        raise ValueError(f"line {line}: METIS files hold only whole numbers, between spaces")
    marked = content.replace("%", f" {_COMMENT}").replace("\n", f" {_END} ")
    numbers = np.fromstring(f"{_END} {marked}", np.int64, sep=" ")
    stops = np.flatnonzero(numbers == _END)
    starts, lengths = stops[:-1] + 1, np.diff(stops) - 1
    kept = np.flatnonzero(numbers[starts] != _COMMENT)
    kept = kept[np.logical_or.accumulate(lengths[kept] > 0)]  # from the line of counts on
    if not len(kept) or not 2 <= lengths[kept[0]] <= 4:
        raise ValueError("line 1 should give the numbers of nodes and edges")
    top, rows = kept[0], kept[1:]
    head = numbers[starts[top] : stops[top + 1]].tolist()
    n, m, code, node_weights = head + [0, 1][len(head) - 2 :]
    check_shape((n, n), sparse=True)
    if np.count_nonzero(lengths[rows]) == n:  # then no empty line can be a node
        rows = rows[lengths[rows] > 0]
    if lengths[rows[n:]].any():
        raise ValueError(
            f"line {top + 1} announces {n:,} nodes, but more lines follow. In METIS an empty line "
            "is a node with no edge; if this is an edge list, use --format edges"
        )
    rows = rows[:n]
    skipped, step = code // 100 % 10 + code // 10 % 10 * node_weights, 1 + bool(code % 10)
    degrees, left = np.divmod(lengths[rows] - skipped, step)
    if (wrong := (degrees < 0) | (left > 0)).any():
        raise ValueError(f"line {rows[wrong][0] + 1} lacks a weight that line {top + 1} announces")
    sources = np.repeat(np.arange(len(rows)), degrees)
    ranks = np.arange(len(sources)) - (np.cumsum(degrees) - degrees)[sources]
    places = starts[rows][sources] + skipped + step * ranks
    targets = numbers[places] - 1
    if (wrong := (targets < 0) | (targets >= n)).any():
        raise ValueError(f"line {rows[sources[wrong][0]] + 1}: nodes are numbered from 1 to {n:,}")
    if len(sources) + np.count_nonzero(sources == targets) != 2 * m:
        raise ValueError(
            f"line {top + 1} announces {m:,} edges, each listed at both its ends, but "
            f"{len(sources):,} ends follow. If this is an edge list, use --format edges"
        )
    graph = Graph(range(1, n + 1), sources, targets, directed=True, notes=["METIS"])
    if step == 2 and options.weight != "none":
        graph.weights = numbers[places + 1].astype(np.float64)
        graph.weight_source = "the number after each neighbour"
    return graph


def read_sif(text: Text, options: Options) -> Graph:
    """`source kind target...`, or a node alone. A repeat of one kind of edge is ignored."""
    lines = _lines(text)
    tabs = lines.str.contains("\t").any()  # then a space is part of a name
    cells: Any = lines.str.split(options.separator or ("\t+" if tabs else None))
    sizes = cells.str.len()
    if (sizes == 2).any():
        raise ValueError(f"line {(sizes == 2).idxmax()} should read 'source kind target'")
    ends = pd.DataFrame({0: cells.str[0], 1: cells.str[2:], "kind": cells.str[1]}).explode([1])
    ends[1] = ends[1].fillna(ends[0])
    graph = graph_of(ends, [0, 1])
    low, high = np.sort([graph.sources, graph.targets], axis=0)
    repeats = pd.DataFrame({0: low, 1: high, 2: ends["kind"].to_numpy()}).duplicated().to_numpy()
    kept = ends["kind"].notna().to_numpy() & ~repeats
    notes = ["SIF", "each kind of edge counts once for a pair"]
    return Graph(
        graph.labels, graph.sources[kept], graph.targets[kept], directed=False, notes=notes
    )


def read_phylip(text: Text, options: Options) -> Table:
    """The number of items, then each one's name and distances: all, or the lower triangle."""
    lines = _lines(text)
    if not lines.iloc[0].isdecimal():
        raise ValueError(f"line {lines.index[0]} should give the number of items alone")
    check_shape((n := int(lines.iloc[0]), n))
    rows: dict[Any, list[str]] = {}
    for line, words in lines.iloc[1:].str.split().items():
        if rows and len(lines) > n + 1 and re.fullmatch(r"[-+]?\d*[.,]\d+(\w[-+]?\d+)?", words[0]):
            rows[next(reversed(rows))] += words  # a long row goes on over several lines
        else:
            rows[line] = words
    if len(rows) != n:
        raise ValueError(
            f"line {lines.index[0]} announces {n:,} rows of distances, but {len(rows):,} follow. "
            "If the file is not PHYLIP, start that line with '# '"
        )
    # A name may hold spaces, so the entries are counted from the end of each row.
    lengths, places = np.array(list(map(len, rows.values()))), np.arange(n)
    if lengths[0] > n and lengths[0] > lengths[-1] - n + 1:
        counts = np.full(n, n)
    else:
        counts = places + all(
            re.fullmatch(r"0([.,]0*)?", words[-1]) is not None for words in rows.values()
        )
    values, names = np.zeros((n, n)), []
    for place, (line, words) in enumerate(rows.items()):
        cut = len(words) - counts[place]
        if cut < 1 or any(re.fullmatch(r"[-+]?\d*[.,]\d+", word) for word in words[1:cut]):
            raise ValueError(f"line {line} should hold a name and {counts[place]} distances")
        names.append(" ".join(words[:cut]))
        values[place, : counts[place]] = _distances(words[cut:], line, options.decimal or ".")
    if counts[0] < n:
        values += np.tril(values, -1).T
    return Table(values, as_labels(names), as_labels(names), ["PHYLIP distances"])


def _distances(words: list[str], line: int, decimal: str) -> FloatArray:
    try:
        return np.array(words, np.float64)
    except ValueError:
        return as_numbers(pd.DataFrame([words], [line], dtype=object), decimal).ravel()


def _lines(text: Text) -> pd.Series:
    """Those that hold something other than a comment, indexed by their numbers."""
    lines = pd.Series(["", *text.whole().split("\n")], dtype=object).str.strip()
    lines = lines[~lines.str.match(r"$|[#%]([#%\s]|$)")]
    if lines.empty:
        raise ValueError("the file is empty")
    return lines
