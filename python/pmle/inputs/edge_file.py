"""An edge list: two names on each line, and perhaps a weight and other columns."""

from pmle.inputs.cells import as_numbers
from pmle.inputs.contents import Graph
from pmle.inputs.edge_columns import check_unnamed_ends, describe, end_columns, weight_column
from pmle.inputs.layout import TOTALS, Layout, heading_word
from pmle.inputs.nodes import graph_of
from pmle.inputs.options import Options
from pmle.inputs.sheet import Sheet
from pmle.inputs.stray_lines import (
    ask_for_header,
    doubtful_names,
    refuse_stray_lines,
    refuse_unnamed_cells,
)


def read_edges(sheet: Sheet, layout: Layout, options: Options) -> Graph:
    names = layout.names
    ends, named = end_columns(layout, options)
    needed = max(min(layout.width, 3), max(ends) + 1)
    frame = sheet.frame(layout.body[0].line, len(names), ends, needed)
    if layout.header:
        refuse_unnamed_cells(frame, layout.header.line, layout, named)
    if not named:
        check_unnamed_ends(frame, names, ends)
    graph = graph_of(frame, ends, options.bipartite)
    if isinstance(graph.labels[0], str) and not options.bipartite:
        refuse_stray_lines(graph, frame.index, layout, options)
        graph.notes += doubtful_names(graph.labels)
    top, *below = (row.filled for row in layout.body)
    if top == ["0", "1", "2"] and all("." in cells[-1] for cells in below):
        ask_for_header(layout, options, "pandas heads columns with 0, 1, 2")
    place = weight_column(frame, names, ends, options.weight)
    if place is not None:
        graph.weight_source = describe(names, [place])
        cure = f". If {graph.weight_source} does not hold the weights, use --weight none"
        graph.weights = as_numbers(frame[[place]], sheet.decimal, cure).ravel()
    unused = [j for j in range(len(names)) if j not in (*ends, place) and frame[j].notna().any()]
    if 0 in unused and heading_word(str(frame[0].iloc[-1])) in TOTALS[:-1]:
        raise ValueError(f"line {frame.index[-1]} holds totals, and not an edge; delete it")
    if unused:
        graph.notes.insert(0, f"{describe(names, unused)} ignored")
    graph.notes[:0] = ["an edge list", *sheet.notes, *layout.notes]
    graph.notes.append(f"ends in {describe(names, ends)}")
    return graph
