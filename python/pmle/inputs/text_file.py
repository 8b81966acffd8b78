"""Handing text to the reader of its format, and plain columns to that of their layout."""

from dataclasses import replace

from pmle.inputs import counts
from pmle.inputs.contents import Graph, Table
from pmle.inputs.edge_file import read_edges
from pmle.inputs.formats import neighbours, networks, numbered
from pmle.inputs.layout import Layout, find_layout, holds_edges
from pmle.inputs.options import Options
from pmle.inputs.sheet import Sheet
from pmle.inputs.streams import Text
from pmle.inputs.table_file import read_cells

_READERS = {
    "dimacs": numbered.read_dimacs,
    "konect": numbered.read_konect,
    "mtx": numbered.read_matrix_market,
    "metis": neighbours.read_metis,
    "phylip": neighbours.read_phylip,
    "sif": neighbours.read_sif,
    "gml": networks.read_gml,
    "pajek": networks.read_pajek,
}


def read_text(text: Text, format: str | None, options: Options) -> Graph | Table:
    options.check_used(format or "edges")
    if format in _READERS:
        return _READERS[format](text, options)
    return read_sheet(Sheet(text, options), options)


def read_sheet(sheet: Sheet, options: Options) -> Graph | Table:
    by_name = any(not str(column).isdecimal() for column in options.columns or ())
    layout = find_layout(sheet.rows, True if by_name else options.header)
    if layout.width < layout.margin + 2:
        raise ValueError(f"line {layout.body[0].line} is not in columns; name the --separator")
    if options.format == "table" or not (options.square or options.format in ("edges", "gset")):
        return read_cells(sheet, layout, options)
    may_count = options.header is None and not (options.columns or options.bipartite)
    if options.format == "gset" or (may_count and counts.opens_with_counts(layout)):
        return _read_gset(sheet, layout, options)
    if options.format == "edges" or options.describe_edges or holds_edges(layout):
        graph = read_edges(sheet, layout, options)
        if may_count and not layout.header:
            return counts.without_counts(graph, layout.body[0])
        return graph
    doubt = ". If it is an edge list, use --format edges" * (1 < layout.width <= 8)
    try:
        return replace(read_cells(sheet, layout, options), doubt=doubt)
    except UnicodeError:
        raise
    except ValueError as error:
        raise ValueError(f"{error}{doubt}") from None


def _read_gset(sheet: Sheet, layout: Layout, options: Options) -> Graph:
    top, *body = layout.body
    if not body or not (found := counts.counts_in(top)):
        raise ValueError(f"line {top.line} should give the numbers of nodes and of the edges below")
    graph = read_edges(sheet, layout._replace(body=body), replace(options, header=False))
    if len(graph.sources) != 2 * found[1]:  # each edge may be listed both ways
        cure = (
            ". If it is an edge, use --no-header; if each line lists a node's neighbours, "
            "--format metis"
        )
        counts.check_count(top.line, found[1], len(graph.sources), cure)
    return counts.with_all_nodes(graph, top.line, found[0])
