"""`pmle cluster`: the groups of a graph, a symmetric matrix or a table in a file."""

import argparse
import dataclasses
from pathlib import Path
from typing import get_args

from pmle._files import check_output
from pmle.cli.common_options import add_common, fields_of
from pmle.cli.reading_options import add_reading_options, describe_reading, read_matrix_or_table
from pmle.cli.report import Report
from pmle.clustering import cluster
from pmle.clustering.estimator import Pattern

_NAMES_LISTED = 12
_FIELDS = (
    *("k", "kind", "converged", "rounds", "evidence", "sizes", "affinities"),
    *("names", "labels", "probabilities"),
)

_EPILOG = """\
FILE holds a graph, a symmetric matrix, or a table with one row for each item, in any format that
--format lists. Empty cells and NaN are missing. The model is chosen from the data, and printed.

examples:
  pmle cluster links.txt --check
  pmle cluster links.txt -k 5 --out groups.csv
  pmle cluster genes.csv --table
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EPILOG
    add_reading_options(parser, tables=True)
    add = parser.add_argument
    add("-k", type=int, metavar="K", help="the number of groups (default: chosen from the data)")
    add("--out", type=Path, metavar="CSV", help="write each row's label, group and probabilities")
    add("--check", action="store_true", help="test for structure, and estimate the error rate")
    add("--groups", choices=get_args(Pattern), default="auto", help="(default: auto)")
    add_common(parser, "--absent", "--effort", "--threads", "--seed")


def run(arguments: argparse.Namespace) -> Report:
    check_output("--out", arguments.out, [arguments.file])
    source = read_matrix_or_table(arguments)
    shared = ("k", "seed", "threads", "groups", "absent", "effort")
    result = cluster(source, **fields_of(arguments, *shared))
    if arguments.out is not None:
        result.to_csv(arguments.out)
    text = f"{result.summary(_NAMES_LISTED)}\n\n{describe_reading(source)}"
    data = fields_of(result, *_FIELDS) | {"reading": source.reading}
    if arguments.check:
        check = result.check(seed=arguments.seed, threads=arguments.threads)
        text += f"\n\n{check}"
        data["check"] = dataclasses.asdict(check)
    return Report(text, data)
