"""`pmle plan`: the error to expect in a graph of two groups, and the size that a target needs."""

import argparse
from dataclasses import asdict

from pmle.cli.report import Report
from pmle.cli.task_parts import parse_scales
from pmle.decisions.graphs import GraphDesign

_EXAMPLES = """examples:
  pmle plan --nodes 2000 --within 0.012 --between 0.004
  pmle plan --nodes 2000 --within 0.012 --between 0.004 --share 0.7 --degrees degrees.txt
  pmle plan --nodes 2000 --within 0.012 --between 0.004 --error 0.05
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    add = parser.add_argument
    add("--nodes", type=int, required=True, help="how many there are")
    add("--within", type=float, required=True, help="the chance of a link within a group")
    add("--between", type=float, required=True, help="the chance of a link between the groups")
    add("--share", type=float, default=0.5, help="of the nodes, in the first group (default: 0.5)")
    add("--degrees", help="expected degrees, in any unit: numbers such as 5,5,20, a law, or a file")
    add("--error", type=float, help="also find the nodes, or the edges, that this error needs")


def run(arguments: argparse.Namespace) -> Report:
    degrees = (
        None if arguments.degrees is None else parse_scales("--degrees", arguments.degrees, {})
    )
    shares = arguments.share, 1 - arguments.share
    design = GraphDesign(arguments.nodes, arguments.within, arguments.between, shares, degrees)
    found = design.predict()
    text, data = repr(found), asdict(found)
    if (error := arguments.error) is not None:
        data["required_nodes"] = design.required_nodes(error)
        text += f"\n\nAn error of {error:g} needs {data['required_nodes']:,} nodes at these chances"
        try:
            data["required_edges"] = design.required_edges(error)
            text += f", or {data['required_edges']:,} edges among these nodes."
        except ValueError:
            data["required_edges"] = None
            text += ". No number of edges among these nodes is enough."
    return Report(text, data)
