"""`pmle fit`: the estimate for a matrix in a file."""

import argparse
import dataclasses
from pathlib import Path
from typing import Any, get_args

from pmle._files import check_output
from pmle.cli.common_options import add_common, fields_of
from pmle.cli.reading_options import (
    add_reading_options,
    describe_reading,
    read_matrix_file,
    read_second_file,
)
from pmle.cli.report import Report
from pmle.cli.task_options import parse_alpha
from pmle.cli.task_parts import parse_model, parse_penalty, parse_space
from pmle.data import MAX_NODES, MAX_ROWS
from pmle.fitting import Fit, fit
from pmle.fitting.settings import NULL_NAMES, SCALED_LOSSES, Groups
from pmle.spaces import Finite

_NAMES_LISTED = 100

_EPILOG = f"""\
FILE holds a symmetric matrix or a graph: a square table of at most {MAX_ROWS:,} rows, an edge list
of at most {MAX_NODES:,} nodes, or any format that --format lists. Empty cells and NaN are missing,
and the diagonal is ignored. By default the model is chosen from the data, and printed.

examples:
  pmle fit votes.csv --out groups.csv
  pmle fit links.txt --check
  pmle fit scores.tsv --space 0,1 --size 20 --loss huber
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EPILOG
    add_reading_options(parser)
    add = parser.add_argument
    add("--out", type=Path, metavar="CSV", help="write each row's label, estimate and margin")
    add("--check", action="store_true", help="test for structure, and whether the theory applies")

    estimator = parser.add_argument_group("the estimator")
    add = estimator.add_argument
    add("--space", default="-1,1", help="values such as 0,1, or interval:LOW,HIGH (default: -1,1)")
    add(
        "--null",
        default="auto",
        help="the matrix with no groups: auto (default), mean, degree, rows, none, or a file",
    )
    add(
        "--loss",
        default="auto",
        help="auto (default) lets the data choose; squares, huber, cauchy and blocks fit their own "
        "scale; any other loss is written as for pmle predict, such as bernoulli:p=0.1,snr=0.5",
    )
    add("--snr", type=float, help="the scale of a loss that does not choose its own")
    add(
        "--alpha",
        type=parse_alpha,
        default="auto",
        help="a ridge on the mean, or auto (default) to fit the null with the estimate",
    )
    add("--size", type=int, help="the number of non-zero entries")
    add(
        "--penalty",
        help="at each entry: l1:KAPPA, prior:LAW such as prior:0@0.9,1@0.1, or FILE.py:NAME",
    )
    add("--groups", choices=get_args(Groups), default="auto", help="(default: auto)")
    add_common(estimator, "--absent")

    search = parser.add_argument_group("the search")
    add = search.add_argument
    add("--method", choices=("heuristic", "exact"), default="heuristic", help="exact is a proof")
    add("--time-limit", type=float, metavar="SECONDS")
    add_common(search, "--effort", "--threads", "--seed")


def run(arguments: argparse.Namespace) -> Report:
    check_output("--out", arguments.out, [arguments.file, Path(arguments.null)])
    space, loss = parse_space(arguments.space), _loss(arguments.loss, arguments.snr)
    null = _null(arguments.null, arguments.encoding)
    penalty = None if arguments.penalty is None else parse_penalty(arguments.penalty, None, {})
    estimator = fields_of(arguments, "alpha", "size", "groups", "absent")
    search = fields_of(arguments, "method", "effort", "time_limit", "threads", "seed")
    matrix = read_matrix_file(arguments)
    result = fit(matrix, loss, space, null, penalty=penalty, **estimator, **search)
    if arguments.out is not None:
        result.to_csv(arguments.out)
    text, data = result.summary(_NAMES_LISTED), _data(result)
    text += f"\n\n{describe_reading(matrix)}"
    if arguments.check:
        check = result.check(seed=arguments.seed, threads=arguments.threads)
        text += f"\n\n{check}"
        data["check"] = dataclasses.asdict(check) | {"assumptions_hold": check.assumptions_hold}
    return Report(text, data)


def _loss(text: str, snr: float | None) -> Any:
    if text != "auto" and text not in SCALED_LOSSES:
        return parse_model("--loss", text, snr, {})
    if snr is not None:
        raise ValueError(
            f"--loss {text} chooses its own scale; with --snr, give a loss such as gaussian or "
            "huber:delta=1"
        )
    return None if text == "auto" else text


def _null(text: str, encoding: str) -> Any:
    if text.lower() == "none":
        return None
    if text in ("auto", *NULL_NAMES):
        return text
    if not Path(text).exists():
        raise ValueError(f"--null must be auto, mean, degree, rows, none or a file, not {text!r}")
    return read_second_file("--null", text, encoding)


def _data(result: Fit) -> dict[str, Any]:
    finite = isinstance(result.settings.space, Finite)
    return {
        "rows": len(result.x),
        **fields_of(result, "value", "status", "agreement"),
        "loss": repr(result.loss) if result.loss else result.settings.scaled,
        **fields_of(result.settings, "kind", "null"),
        **fields_of(result, "affinities", "components", "outliers"),
        **fields_of(result.matrix, "missing", "duplicates", "loops", "weights", "reading"),
        "groups": {f"{x:g}": rows for x, rows in result.groups().items()} if finite else None,
        **fields_of(result, "labels", "x", "margins", "undetermined"),
    }
