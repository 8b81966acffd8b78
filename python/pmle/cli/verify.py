"""pmle verify: one task by every route. The exit status is 1 unless they all agree."""

import argparse
import inspect
from dataclasses import asdict

from pmle.cli.common_options import fields_of
from pmle.cli.report import Report
from pmle.cli.task_options import add_task_arguments, task_from_arguments
from pmle.verification import verify

_EXAMPLES = """\
Compute one task by the Parisi PDE, by its certificate, by Ruelle cascades, by cooling from finite
temperature and by fitting simulated matrices. The exit status is 1 unless all agree within their
error bars.

examples:
  pmle verify --snr 1.5
  pmle verify --snr 2 --space interval:-1,1 --no-search
  pmle verify --snr 1 --model bernoulli:p=0.3 --loss gaussian --alpha auto --n 2000
"""
_OPTIONS = {
    "n": "the size of the simulated matrices",
    "trials": "the number of matrices of that size",
    "samples": "the number of random cascades",
    "seed": "fixes the matrices and the cascades",
    "threads": "the number of threads",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = _EXAMPLES
    add_task_arguments(parser)
    routes = parser.add_argument_group("the routes")
    for name, meaning in _OPTIONS.items():
        default = inspect.signature(verify).parameters[name].default
        shown = "every core" if default is None else default
        routes.add_argument(
            f"--{name}", type=int, default=default, help=f"{meaning} (default: {shown})"
        )
    routes.add_argument("--no-search", action="store_true", help="leave out the simulation")


def run(arguments: argparse.Namespace) -> Report:
    options = fields_of(arguments, *_OPTIONS)
    if arguments.no_search:
        options["n"] = None
    found = verify(task_from_arguments(arguments), **options)
    rows = [
        asdict(row) | {"difference": row.difference, "agrees": row.agrees}
        for row in found.comparisons
    ]
    data = {"passed": found.passed, "comparisons": rows, "notes": found.notes}
    return Report(found.summary(), data, exit_code=0 if found.passed else 1)
