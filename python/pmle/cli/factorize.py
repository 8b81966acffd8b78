"""`pmle factorize`: the factors of a table in a file."""

import argparse
import dataclasses
from pathlib import Path
from typing import get_args

from pmle._files import check_output
from pmle.cli.common_options import add_common, fields_of
from pmle.cli.reading_options import add_reading_options, describe_reading, read_matrix_or_table
from pmle.cli.report import Report
from pmle.data.table import as_table
from pmle.factorizing import factorize
from pmle.factorizing.losses import Loss

_EPILOG = """\
FILE holds a table with one row for each item and one column for each feature, as text, Excel,
Parquet, NumPy, MATLAB or Matrix Market. Empty cells and NaN are missing.

examples:
  pmle factorize genes.csv --out scores.csv --loadings loadings.csv
  pmle factorize ratings.mtx --rank 5 --absent missing
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EPILOG
    add_reading_options(parser, graphs=False, tables=True)
    add = parser.add_argument
    add("--rank", type=int, metavar="R", help="(default: as many as stand out from the noise)")
    add("--out", type=Path, metavar="CSV", help="write each row's label and factors")
    add("--loadings", type=Path, metavar="CSV", help="write each column's label and factors")
    add("--loss", choices=get_args(Loss), default="auto", help="(default: auto)")
    add("--no-centre", dest="centre", action="store_false", help="keep the columns' means")
    add("--level", type=float, default=0.01, help="of the test for one more factor (default: 0.01)")
    add_common(parser, "--absent", "--threads", "--seed")


def run(arguments: argparse.Namespace) -> Report:
    check_output("--out", arguments.out, [arguments.file])
    check_output("--loadings", arguments.loadings, [arguments.file])
    if (
        arguments.out
        and arguments.loadings
        and arguments.out.resolve() == arguments.loadings.resolve()
    ):
        raise ValueError("--out and --loadings name one file; give each its own")
    table = as_table(read_matrix_or_table(arguments), arguments.absent)
    shared = ("rank", "seed", "threads", "loss", "centre", "level")
    result = factorize(table, **fields_of(arguments, *shared))
    if arguments.out is not None:
        result.to_csv(arguments.out)
    if arguments.loadings is not None:
        result.to_csv(arguments.loadings, "columns")
    names = [field.name for field in dataclasses.fields(result) if not field.name.startswith("_")]
    data = fields_of(result, "rank", *names)
    data |= {name: tuple(data[name]) for name in ("row_labels", "column_labels")}
    return Report(f"{result}\n\n{describe_reading(table)}", data | {"reading": table.reading})
