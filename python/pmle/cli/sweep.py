"""pmle sweep: predictions or simulations over a grid, as a table, a CSV file or a picture."""

import argparse
import itertools
import warnings
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pmle._files import check_writable
from pmle.cli.common_options import fields_of
from pmle.cli.notation import parse_number
from pmle.cli.report import Report
from pmle.cli.simulation_options import add_simulation_arguments
from pmle.cli.task_options import PARTS, TaskOptions, add_task_arguments
from pmle.cli.user_files import reference_in
from pmle.data import write_csv
from pmle.sweeps import sweep
from pmle.sweeps.grids import MAX_POINTS

if TYPE_CHECKING:
    import pandas as pd

_EXAMPLES = """\
Predict, and optionally simulate, a task at every point of a grid.

Each --vary adds an axis. Its NAME is snr, alpha, size, norm, order, or an argument such as
loss.delta, signal.rho, penalty.kappa or beta.b2. Its VALUES are a list (1,2,5), a range with both
ends (LOW:HIGH:COUNT), or a geometric range (LOW:HIGH:COUNT:log). To compare whole models, losses,
signals, spaces, penalties or rows, repeat the option: --vary loss=gaussian --vary loss=huber:1.

examples:
  pmle sweep --vary snr=0.5:3:26 --simulate 1000 --plot accuracy.png
  pmle sweep --snr 2 --model t:3 --loss huber --vary loss.delta=0.1:10:9:log
  pmle sweep --signal sparse-rademacher --vary snr=1:40:50:log --vary signal.rho=0.02:1:50:log \\
      --resume sparse.jsonl --out sparse.csv --plot sparse.png
"""

_PRINTED = {
    "cosine": "cosine",
    "simulated_cosine": "simulated",
    "simulated_cosine_error": "+-",
    "bayes_cosine": "Bayes",
    "message_passing_cosine": "message passing",
    "eigenvector_cosine": "eigenvector",
    "value": "value",
}
_MOST_PRINTED_ROWS = 20  # when the whole table goes to a file
_MOST_CURVES = 6


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = _EXAMPLES
    group = parser.add_argument_group("the sweep")
    group.add_argument(
        "--vary", action="append", required=True, metavar="NAME=VALUES", help="an axis of the grid"
    )
    group.add_argument("--out", type=Path, metavar="FILE", help="write every column as CSV")
    group.add_argument(
        "--plot",
        type=Path,
        metavar="FILE",
        help="draw curves, or a phase diagram for two long axes",
    )
    group.add_argument(
        "--resume", type=Path, metavar="FILE", help="save each point here, and skip those it holds"
    )
    group.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler")
    add_task_arguments(parser)
    add_simulation_arguments(parser)


def run(arguments: argparse.Namespace) -> Report:
    grid = _grid(arguments.vary)
    family = TaskOptions.from_arguments(arguments)
    if "snr" in grid or family.snr is not None:
        choices = [values if name in PARTS else values[:1] for name, values in grid.items()]
        family.check_snr_matters(
            dict(zip(grid, one, strict=True)) for one in itertools.product(*choices)
        )
    _check_outputs(arguments, grid)
    with ExitStack() as stack:
        client = None
        if arguments.scheduler is not None:
            if find_spec("distributed") is None:
                raise ImportError(
                    "--scheduler needs Dask; install it with: pip install 'pmle[dask]'"
                )
            from distributed import Client

            client = stack.enter_context(Client(arguments.scheduler))  # type: ignore[no-untyped-call]
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", r"\d+ of \d+ p")  # the report says it instead
        computation = ("tol", "simulate", "trials", "seed", "effort", "start", "threads")
        frame = sweep(
            family,
            grid,
            executor=client,
            file=arguments.resume,
            **fields_of(arguments, *computation),
        )
    failed = frame["failure"] != ""
    if failed.all() and frame.filter(like="cosine").isna().all(axis=None):
        raise ValueError(f"every point failed, the first with {frame['failure'].iloc[0]}")
    records = frame.to_dict("records")
    if arguments.out is not None:
        write_csv(arguments.out, list(frame.columns), (list(row.values()) for row in records))
    if arguments.plot is not None:
        _draw(frame, grid, arguments.plot)
    text = _text(frame, list(grid), arguments)
    return Report(text, {"parameters": list(grid), "rows": records}, int(failed.any()))


def _grid(options: list[str]) -> dict[str, list[Any]]:
    grid: dict[str, list[Any]] = {}
    for option in options:
        name, equals, values = option.partition("=")
        if not (name and equals and values):
            raise ValueError(f"--vary {option}: expected NAME=VALUES, as in snr=0.5:3:26")
        if name == "beta":
            raise ValueError("--vary beta: name one of its numbers, as in beta.b2=1:3:5")
        grid.setdefault(name, []).extend([values] if name in PARTS else _numbers(name, values))
    return grid


def _numbers(name: str, text: str) -> list[float | str]:
    option = f"--vary {name}"
    if ":" not in text:
        return [
            word if (name, word) == ("alpha", "auto") else parse_number(option, word)
            for word in text.split(",")
        ]
    words = text.split(":")
    if len(words) < 3 or words[3:] not in ([], ["log"]) or not words[2].isdecimal():
        raise ValueError(f"{option}: a range is LOW:HIGH:COUNT or LOW:HIGH:COUNT:log, not {text}")
    low, high, count = parse_number(option, words[0]), parse_number(option, words[1]), int(words[2])
    if not 2 <= count <= MAX_POINTS:
        raise ValueError(f"{option}: a range takes 2 to {MAX_POINTS:,} values, not {count}")
    if not np.isfinite([low, high]).all():
        raise ValueError(f"{option}: the ends of a range must be finite, not {text}")
    if words[3:] and not low * high > 0:
        raise ValueError(f"{option}: a geometric range cannot reach 0, as {text} does")
    values = (np.geomspace if words[3:] else np.linspace)(low, high, count)
    return [float(f"{value:.14g}") for value in values]  # 0.3, and not 0.30000000000000004


def _check_outputs(arguments: argparse.Namespace, grid: dict[str, list[Any]]) -> None:
    """Find out before the work, and not after it, that a file cannot be written."""
    paths = [path for path in (arguments.out, arguments.plot, arguments.resume) if path is not None]
    if len({path.resolve() for path in paths}) < len(paths):
        raise ValueError("--out, --plot and --resume must name different files")
    parts = [
        *(getattr(arguments, part) or "" for part in PARTS),
        *grid.get("model", ()),
        *grid.get("loss", ()),
        *grid.get("penalty", ()),
    ]
    sources = {Path(found.path).resolve() for found in map(reference_in, parts) if found}
    for path in paths:
        if path.resolve() in sources:
            raise ValueError(f"cannot write {path}: it defines a model or a loss of this sweep")
        if path is not arguments.resume or not path.is_file():  # which is appended to in place
            check_writable(path)
    if arguments.plot is not None:
        from pmle.plots.canvas import check_picture_name

        check_picture_name(arguments.plot)
        if len(_axes(grid)) > 2 or not _numeric_axes(grid):
            raise ValueError("--plot needs one or two parameters that vary, one of them a number")


def _axes(grid: dict[str, list[Any]]) -> dict[str, int]:
    """The parameters that take several values, and how many."""
    return {name: len(set(values)) for name, values in grid.items() if len(set(values)) > 1}


def _numeric_axes(grid: dict[str, list[Any]]) -> dict[str, int]:
    return _axes({name: axis for name, axis in grid.items() if str not in map(type, axis)})


def _draw(frame: "pd.DataFrame", grid: dict[str, list[Any]], path: Path) -> None:

    from pmle import plots
    from pmle.plots.canvas import new_figure, save

    figure = new_figure(6.4, 4.4)
    ax = figure.subplots()
    if sum(count > _MOST_CURVES for count in _numeric_axes(grid).values()) == 2:
        plots.phase_diagram(frame, ax=ax)
    else:
        plots.accuracy(frame, ax=ax)
    save(figure, path, dpi=150)


def _text(frame: "pd.DataFrame", names: list[str], arguments: argparse.Namespace) -> str:
    table = frame[names + [name for name in _PRINTED if name in frame]].rename(columns=_PRINTED)
    failed = frame[frame["failure"] != ""]
    unconverged = frame["regime"].notna() & ~frame["converged"]
    if unconverged.any():
        table["converged"] = frame["converged"]
    most = None if arguments.out is None else _MOST_PRINTED_ROWS
    lines = [table.to_string(index=False, max_rows=most, float_format="{:.6g}".format, na_rep="-")]
    if arguments.simulate is not None and arguments.start == "truth":
        lines.append("The search also started at the truth, which no real estimator can do.")
    if unconverged.any():
        lines.append(f"{unconverged.sum()} of {len(frame)} predictions did not converge.")
    if len(failed):
        lines.append(f"{len(failed)} of {len(frame)} points failed:")
    for row in failed.head(_MOST_PRINTED_ROWS).to_dict("records"):
        lines.append(f"  {', '.join(f'{name}={row[name]}' for name in names)}: {row['failure']}")
    lines += [f"Wrote {path}" for path in (arguments.out, arguments.plot) if path is not None]
    return "\n".join(lines)
