"""`pmle search`: the largest cut of a graph, or the least energy of an Ising model or a QUBO."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

from pmle._files import check_output
from pmle.cli.common_options import add_common, fields_of
from pmle.cli.reading_options import add_reading_options, describe_reading, read_matrix_file
from pmle.cli.report import Report
from pmle.data.formats.coo import is_coo, read_coo
from pmle.data.options import Options
from pmle.data.output import write_csv
from pmle.estimation import Objective, SearchOptions, SearchResult, maximize

_EPILOG = """\
FILE holds a graph in any format that --format lists, such as the Gset's `n m` and then `i j w`
lines, and its largest cut is sought. Or it is one of dimod's COO files, with an `i j bias` line for
each term and i = j for a linear one, and its least energy is sought.

examples:
  pmle search G22.txt --out sides.csv
  pmle search model.coo --problem qubo --effort 1000 --time-limit 10
"""
_STATUS = {
    "optimal": "optimal (proven)",
    "heuristic": "the best found, not proven; a larger --effort may improve it",
    "time_limit": "the best found within the time limit, not proven",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EPILOG
    add_reading_options(parser)
    add = parser.add_argument
    add(
        "--problem",
        choices=("maxcut", "ising", "qubo"),
        help="(default: what a COO file's vartype line says, and otherwise maxcut)",
    )
    add("--out", type=Path, metavar="CSV", help="write each label and its value")
    search = parser.add_argument_group("the search")
    search.add_argument("--time-limit", type=float, metavar="SECONDS", help="once FILE is read")
    add_common(search, "--effort", "--threads", "--seed")


def run(arguments: argparse.Namespace) -> Report:
    options = SearchOptions(**fields_of(arguments, "effort", "seed", "threads", "time_limit"))
    file, out, problem = arguments.file, arguments.out, arguments.problem
    check_output("--out", out, [file])
    coo = problem != "maxcut" if problem else is_coo(file, arguments.encoding)
    found, data, lines = (_least_energy if coo else _largest_cut)(arguments, options)
    x = found.x.astype(int).tolist()
    if out is not None:
        write_csv(out, ("label", "x"), zip(data["labels"], x, strict=True))
    lines.insert(1, f"Status: {_STATUS[found.status]}")
    return Report("\n".join(lines), data | {"status": found.status, "x": x})


def _largest_cut(
    arguments: argparse.Namespace, options: SearchOptions
) -> tuple[SearchResult, dict[str, Any], list[str]]:
    graph = read_matrix_file(arguments)
    if graph.loops and not arguments.problem:
        raise ValueError(
            f"{arguments.file} has entries with i = j. If they are the linear terms of a COO file, "
            "use --problem ising or qubo; to leave them out of a cut, use --problem maxcut"
        )
    # A pair with no weight is no edge.
    found = maximize(Objective(graph, scale=-1, missing=graph.missing > 0), options=options)
    x = found.x
    cut = sum(np.nansum(w[x[i] != x[j]]) for i, j, w in graph.pieces()) + 0.0
    sides = [int((x == side).sum()) for side in (-1, 1)]
    labels = list(graph.labels or range(graph.n))
    data = {"problem": "maxcut", "cut": cut, "sites": graph.n, "labels": labels}
    lines = [f"Cut: {cut:.12g}", f"Sides: {sides[0]:,} and {sides[1]:,} nodes"]
    return found, data, [*lines, describe_reading(graph)]


def _least_energy(
    arguments: argparse.Namespace, options: SearchOptions
) -> tuple[SearchResult, dict[str, Any], list[str]]:
    for name in ("format", "key", "columns", "direction", "bipartite", "weight"):
        if getattr(arguments, name) not in (None, False, "auto"):
            raise ValueError(f"--{name} does not apply to a COO file; leave it out")
    marks = Options(**fields_of(arguments, "encoding", "separator", "decimal"))
    model = read_coo(arguments.file, marks, arguments.problem)
    found = maximize(Objective(model.couplings, field=model.field), model.space, options)
    energy, n = 0.0 - found.value, len(model.labels)
    problem, name = ("qubo", "a QUBO") if model.space.low == 0 else ("ising", "an Ising model")
    data = {"problem": problem, "energy": energy, "sites": n, "labels": model.labels}
    reading = f"Read as {name} of {n:,} variables and {model.couplings.nnz // 2:,} couplings"
    return found, data, [f"Energy: {energy:.12g}", reading]
