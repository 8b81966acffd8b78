"""pmle reproduce: the papers' table and figures, and the experiments that check the theory."""

import argparse
from pathlib import Path
from typing import Any

from pmle._arguments import checked_seed
from pmle.cli.common_options import add_common
from pmle.cli.report import Report

_TARGETS = {
    "table": "Table 1 of the pseudo-likelihood paper, corrected",
    "figure1": "its Figure 1: least squares under noise with a mean, plain and corrected",
    "figure2": "its Figure 2: least squares and likelihood on a sparse Rademacher matrix",
    "transition": "the all-or-nothing transition of sparse tensor PCA, sharpening as p grows",
    "critical": "the threshold at linear sparsity, approaching the critical power",
    "experiments": "theory against simulation, in every regime and on every kind of space",
    "ground-state": "the Sherrington-Kirkpatrick ground state, extrapolated from searches",
}
_PICTURES = ("figure1", "figure2", "transition", "critical")
_DEFAULT = ("table", *_PICTURES)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "targets:\n" + "\n".join(
        f"  {name:<14}{text}" for name, text in _TARGETS.items()
    )
    parser.add_argument(
        "targets", nargs="*", metavar="TARGET", help=f"default: {' '.join(_DEFAULT)}; or all"
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("pmle-figures"),
        metavar="FOLDER",
        help="where TARGET.png is written (default: pmle-figures)",
    )
    add_common(parser, "--seed")
    parser.add_argument(
        "--n",
        type=int,
        help="the matrix size of the two figures (default: 2500) and the experiments (2000)",
    )


def run(arguments: argparse.Namespace) -> Report:
    for target in arguments.targets:
        if target not in (*_TARGETS, "all"):
            raise ValueError(
                f"unknown target {target!r}: choose from {', '.join(_TARGETS)}, or all"
            )
    targets = _TARGETS if "all" in arguments.targets else arguments.targets or _DEFAULT
    seed, size = checked_seed(arguments.seed), {} if arguments.n is None else {"n": arguments.n}
    if any(target in _PICTURES for target in targets):
        from pmle.plots.canvas import check_picture_name

        check_picture_name(arguments.out / "figure.png")
        arguments.out.mkdir(parents=True, exist_ok=True)
    results = {name: _reproduce(name, arguments.out, seed, size) for name in dict.fromkeys(targets)}
    text = "\n\n".join(text for text, _ in results.values())
    return Report(text, {name: data for name, (_, data) in results.items()})


def _reproduce(
    target: str, folder: Path, seed: int, size: dict[str, int]
) -> tuple[str, dict[str, Any]]:
    """Each target imports what it needs, so that the table starts at once."""
    if target == "table":
        from pmle.reproduce.table import report_table

        return report_table()
    if target not in _PICTURES:
        from pmle.reproduce.experiments import report_experiments, report_ground_state

        return (
            report_experiments(seed, **size)
            if target == "experiments"
            else report_ground_state(seed)
        )
    lines = []
    if target == "transition":
        from pmle.reproduce.transition import draw_transition

        path, data = draw_transition(folder, seed)
    elif target == "critical":
        from pmle.reproduce.critical import draw_critical

        path, data = draw_critical(folder)
    else:
        from pmle.reproduce.figures import draw_figure

        path, data = draw_figure(target, folder, seed, **size)
        lines = [
            f"  {label}: cosine {curve['cosines'][-1]:.3f}, predicted {curve['predicted']:.3f}"
            for label, curve in data["curves"].items()
        ]
    return "\n".join([f"Wrote {path}", *lines]), {"files": [str(path)], **data}
