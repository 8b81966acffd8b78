"""GraphML and GEXF through networkx, and GML and Pajek through igraph.

networkx is not used for the last two: it reads GML's 1e-05 as 1, refuses its repeated edges, and
passes over Pajek's lists of neighbours.
"""

import html
import io
import re
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from pmle.data.cells import as_labels, as_number
from pmle.data.contents import Graph
from pmle.data.formats.extras import library, parsing
from pmle.data.graphs import weight_attribute
from pmle.data.matrix import check_shape
from pmle.data.options import Options
from pmle.data.streams import Text

_Attributes = Mapping[str, Sequence[Any]]


def read_graphml(stream: IO[bytes], options: Options) -> Graph:
    networkx, data = library("networkx", "graphs"), stream.read()
    if data.count(b"<graph ") + data.count(b"<graph>") > 1 and b"yfiles.foldertype" not in data:
        raise ValueError("it holds several graphs, or nested ones; save one graph alone")
    with parsing("GraphML"), warnings.catch_warnings(action="ignore"):
        network = networkx.read_graphml(io.BytesIO(data), force_multigraph=True)
    return _from_networkx(network, network.graph["edge_default"], options, "GraphML")


def read_gexf(stream: IO[bytes], options: Options) -> Graph:
    networkx = library("networkx", "graphs")
    # The versions agree on nodes and edges, but networkx knows only some of their addresses.
    address = rb"""(xmlns=["'])https?://(?:www\.)?gexf\.net/[\w.]+"""
    data = re.sub(address, rb"\1http://www.gexf.net/1.2draft", stream.read(), count=1)
    with parsing("GEXF"):
        network = networkx.read_gexf(io.BytesIO(data))
    return _from_networkx(network, network.graph.get("edge_default", {}), options, "GEXF")


def read_gml(text: Text, options: Options) -> Graph:
    # networkx writes 1.E-05, and igraph wants a digit after the point.
    network = _by_igraph(re.sub(r"(?<=\d)\.(?=E[-+]\d+\s)", ".0", text.whole()), "GML")
    nodes = _attributes(network.vs)
    for key in ("label", "name"):
        if key in nodes:
            nodes[key] = [html.unescape(x) if isinstance(x, str) else x for x in nodes[key]]
    ends = np.array(network.get_edgelist(), np.int64).reshape(-1, 2)
    return _graph(nodes, ends, _attributes(network.es), network.is_directed(), options, "GML")


def read_pajek(text: Text, options: Options) -> Graph:
    """A section at a time, since igraph gives all the edges the direction of the last one."""
    content = re.sub(r"(?m)^[ \t]*\n", "%\n", text.whole())  # igraph stops at an empty line
    sections = re.split(r"(?m)^[ \t]*(?=\*)", content)
    kinds = [re.split(r"\s", section, maxsplit=1)[0].lower() for section in sections]
    if "*vertices" not in kinds or kinds.count("*network") > 1:
        raise ValueError("it should hold one network, which starts with '*Vertices'")
    start = kinds.index("*vertices") + 1
    above = "".join(sections[:start])
    if size := re.match(r"\S+\s+(\d+)", sections[start - 1]):
        check_shape((int(size[1]),) * 2, sparse=True)
    parts, skipped = [], ""
    for kind, section in zip(kinds[start:], sections[start:], strict=True):
        if kind.startswith(("*edges", "*arcs", "*matrix")):
            # Comments in place of the earlier sections keep the line numbers in igraph's messages.
            parts.append(
                _by_igraph(above + skipped + kind + section[section.find("\n") :], "Pajek")
            )
        skipped += "%\n" * section.count("\n")
    if not (parts := [part for part in parts if part.ecount()]):
        raise ValueError("it has no edges under '*Edges', '*Arcs' or '*Matrix'")
    nodes = _attributes(parts[0].vs) | {"id": range(1, parts[0].vcount() + 1)}
    # A two-mode network has the attribute "type", and its arcs only run from one side to the other.
    directed = any(part.is_directed() for part in parts) and "type" not in nodes
    for part in parts if directed else ():
        part.to_directed("mutual")
    ends = np.concatenate([part.get_edgelist() for part in parts])
    edges = pd.concat(pd.DataFrame(_attributes(p.es), index=range(p.ecount())) for p in parts)
    return _graph(nodes, ends, edges.to_dict("list"), directed, options, "Pajek")  # type: ignore[arg-type]


def _by_igraph(content: str, kind: str) -> Any:
    igraph = library("igraph", "graphs")
    with tempfile.TemporaryDirectory() as folder:  # igraph reads only real files
        (file := Path(folder) / "graph").write_text(content, "utf-8")
        with parsing(kind), warnings.catch_warnings(action="ignore"):
            return getattr(igraph.Graph, f"Read_{kind}")(str(file))


def _attributes(items: Any) -> dict[str, Sequence[Any]]:
    return {name: items[name] for name in items.attributes()}


def _from_networkx(network: Any, defaults: dict[str, Any], options: Options, kind: str) -> Graph:
    nodes = pd.DataFrame(list(network.nodes.values())).to_dict("list") | {"id": list(network)}
    edges = list(network.edges(data=True))
    ends = pd.Index(nodes["id"]).get_indexer(pd.Index([end for e in edges for end in e[:2]]))
    attributes = pd.DataFrame([defaults | edge[2] for edge in edges]).to_dict("list")
    return _graph(nodes, ends.reshape(-1, 2), attributes, network.is_directed(), options, kind)  # type: ignore[arg-type]


def _graph(
    nodes: _Attributes, ends: Any, edges: _Attributes, directed: bool, options: Options, kind: str
) -> Graph:
    if not len(ends):
        raise ValueError("the graph has no edges")
    for key in ("name", "label", "id"):
        labels = as_labels(nodes.get(key, [""]))
        if len(set(labels) - {"", "nan", "None"}) == len(nodes.get("id", ())):
            break
    else:
        raise ValueError("some nodes share an id or lack one; give each its own")
    notes = [kind, f"nodes named by their {key}"]
    graph = Graph(labels, ends[:, 0], ends[:, 1], directed=directed, notes=notes)
    if (name := _chosen_attribute(edges, options.weight)) is not None:
        weights = list(map(as_number, edges[name]))
        if None in weights:
            raise ValueError(
                f"the {name} {edges[name][weights.index(None)]!r} is not a number; name another "
                "attribute with --weight, or use --weight none"
            )
        absent = np.isnan(given := np.array(weights, np.float64))
        graph.weights, graph.weight_source = np.where(absent, 1, given), f"attribute {name!r}"
        if absent.any():
            notes.append(f"{absent.sum():,} edges with no {name} count 1")
    elif others := sorted(set(edges) - {"id", "networkx_key"}):
        notes.append(f"the edges' {', '.join(others)} ignored (see --weight)")
    return graph


def _chosen_attribute(edges: _Attributes, weight: str | int) -> str | None:
    if weight in ("auto", "none"):
        return weight_attribute(edges) if weight == "auto" else None
    if weight not in edges:
        raise ValueError(f"the edges have no attribute {weight!r}, only {sorted(edges)}")
    return str(weight)
