"""`pmle fit`: the estimate for a matrix in a file."""

import argparse
import dataclasses
import re
from pathlib import Path
from typing import Any, get_args

from pmle._files import check_output
from pmle.cli.reading_options import (
    add_reading_options,
    describe_reading,
    read_data,
    read_second_file,
)
from pmle.cli.report import Report
from pmle.cli.row_options import parse_penalty
from pmle.cli.task_options import parse_alpha, parse_model, parse_space
from pmle.data import MAX_NODES, MAX_ROWS
from pmle.data.matrix import Absent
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
    # By default argparse takes -1,0,1 for an option, because it is not a single number.
    parser._negative_number_matcher = re.compile(r"-\.?\d")
    parser.epilog = _EPILOG
    add_reading_options(parser)
    add = parser.add_argument
    add("--out", type=Path, metavar="CSV", help="write each row's label, estimate and margin")
    add("--check", action="store_true", help="test for structure, and whether the theory applies")

    add = parser.add_argument_group("the estimator").add_argument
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
    add(
        "--absent",
        choices=get_args(Absent),
        help="what a pair is that an edge list or a sparse file does not hold (default: zero)",
    )

    add = parser.add_argument_group("the search").add_argument
    add("--method", choices=("heuristic", "exact"), default="heuristic", help="exact is a proof")
    add("--effort", type=float, default=1.0, help="scales the work (default: 1)")
    add("--time-limit", type=float, metavar="SECONDS")
    add("--threads", type=int, help="(default: the cores that pmle may use)")
    add("--seed", type=int, default=0, help="(default: 0)")


def run(arguments: argparse.Namespace) -> Report:
    check_output("--out", arguments.out, [arguments.file, Path(arguments.null)])
    space, loss = parse_space(arguments.space), _loss(arguments.loss, arguments.snr)
    null = _null(arguments.null, arguments.encoding)
    penalty = None if arguments.penalty is None else parse_penalty(arguments.penalty, None, {})
    shared = (
        "groups",
        "absent",
        "method",
        "effort",
        "threads",
        "time_limit",
        "alpha",
        "size",
        "seed",
    )
    matrix = read_data(arguments)
    result = fit(
        matrix,
        loss,
        space,
        null,
        penalty=penalty,
        **{name: getattr(arguments, name) for name in shared},
    )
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
        "value": result.value,
        "status": result.status,
        "agreement": result.agreement,
        "loss": repr(result.loss) if result.loss else result.settings.scaled,
        "kind": result.settings.kind,
        "affinities": result.affinities,
        "components": result.components,
        "outliers": result.outliers,
        "null": result.settings.null,
        "missing": result.matrix.missing,
        "duplicates": result.matrix.duplicates,
        "loops": result.matrix.loops,
        "weights": result.matrix.weights,
        "reading": result.matrix.reading,
        "groups": {f"{x:g}": rows for x, rows in result.groups().items()} if finite else None,
        "labels": result.labels,
        "x": result.x,
        "margins": result.margins,
        "undetermined": result.undetermined,
    }
