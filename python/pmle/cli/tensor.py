"""`pmle tensor`: fit a tensor in a .npy file, or compute the error curves of the model."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

from pmle import tensor
from pmle._tables import plain_table
from pmle.cli.common_options import add_common, fields_of
from pmle.cli.report import Report

_EXAMPLES = """examples:
  pmle tensor fit Y.npy -k 6
  pmle tensor fit Y.npy -k 30 --time-limit 10
  pmle tensor fit Y.npy -k 4 --relative-power 1.5
  pmle tensor curves -p 30 -k 3 -d 3 --relative-powers 0.5 1 1.5 2
  pmle tensor curves -p 1e12 -k 1"""

_HEADINGS = {
    "mep": "MEP",
    "mmse": "MMSE",
    "constrained_mmse": "constrained MMSE",
    "top_s_error_rate": "Top_s error rate",
    "kl_over_critical_power": "KL / critical",
    "support_overlap": "support overlap",
}
_METHOD_NOTES = {
    "posterior": "{trials:,} trials of the exact posterior, with standard errors",
    "mle": "{trials:,} trials of the exact MLE, which gives the MEP alone, with standard errors",
    "integral": "exact integrals",
}
_STATUS_NOTES = {
    "optimal": "proven to be the maximum",
    "time_limit": "not proven: the time limit was reached",
    "heuristic": "not proven: found by the heuristic",
}


def count(text: str) -> int:
    """An integer, which may be written as 1e12."""
    if text.isdigit() or not float(text).is_integer():
        return int(text)
    return int(float(text))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    jobs = parser.add_subparsers(dest="job", required=True, metavar="JOB")
    fit = jobs.add_parser("fit", help="find the likeliest support of a tensor in a .npy file")
    curves = jobs.add_parser("curves", help="errors of the model against the relative power")
    for job in (fit, curves):
        job.add_argument("-k", "--k", type=count, required=True, help="the size of the support")

    fit.add_argument("file", type=Path, help="a .npy array with two or more axes of one length")
    fit.add_argument(
        "--method",
        choices=["exact", "heuristic"],
        default="exact",
        help="prove the maximum (the default), or only search for it",
    )
    fit.add_argument(
        "--time-limit", type=float, metavar="SECONDS", help="stop with the best support and a bound"
    )
    add_common(fit, "--effort")
    power = fit.add_mutually_exclusive_group()
    power.add_argument("--power", type=float, help="also give the exact posterior at this power")
    power.add_argument(
        "--relative-power", type=float, help="the same, as a multiple of the critical power"
    )

    curves.add_argument("-p", "--p", type=count, required=True, help="the length of each axis")
    curves.add_argument("-d", "--d", type=int, default=2, help="the number of axes (default: 2)")
    curves.add_argument(
        "--relative-powers",
        type=float,
        nargs="+",
        default=[0.25, 0.5, 0.75, 1, 1.25, 1.5, 2],
        metavar="R",
        help="multiples of the critical power (default: seven from 0.25 to 2)",
    )
    curves.add_argument("--trials", type=count, default=1000, help="(default: 1000)")
    curves.add_argument(
        "--method",
        choices=["auto", "posterior", "mle"],
        default="auto",
        help="'posterior' gives every curve; 'mle' gives the MEP alone, at larger sizes",
    )
    for job in (fit, curves):
        add_common(job, "--threads", "--seed")
        # Without a default of its own, so that a --json before the job's name still counts.
        job.add_argument(
            "--json",
            action="store_true",
            default=argparse.SUPPRESS,
            help="print the result as JSON",
        )


def run(arguments: argparse.Namespace) -> Report:
    return _fit(arguments) if arguments.job == "fit" else _curves(arguments)


def _fit(arguments: argparse.Namespace) -> Report:
    try:
        # Mapped, so that a file past the size limit is refused before it is read.
        y = np.lib.format.open_memmap(arguments.file, mode="r")
    except ValueError as error:
        raise ValueError(f"{arguments.file} is not a .npy file of numbers: {error}") from None
    law = None
    if arguments.power is not None or arguments.relative_power is not None:
        # First, since it is the one more likely to be refused.
        options = fields_of(arguments, "power", "relative_power", "threads")
        law = tensor.posterior(y, arguments.k, **options)
    options = fields_of(arguments, "method", "time_limit", "effort", "seed", "threads")
    found = tensor.mle(y, arguments.k, **options)
    data: dict[str, Any] = {"p": found.p, "k": arguments.k, "d": y.ndim}
    data |= fields_of(found, "support", "value", "bound", "proven", "status")
    lines = [
        f"p = {found.p}, k = {arguments.k}, d = {y.ndim}",
        f"support  {' '.join(map(str, found.support))}  (counted from 0)",
        f"value    {found.value:.10g}  ({_STATUS_NOTES[found.status]})",
    ]
    if not found.proven:
        lines.append(f"bound    {found.bound:.10g}")
    if law is not None:
        data["posterior"] = fields_of(law, "power", "mle_probability", "marginals", "log_evidence")
        likeliest = np.argsort(-law.marginals, kind="stable")[: arguments.k + 3]
        lines += [
            f"posterior at power {law.power:.6g}",
            f"  probability of the MLE   {law.mle_probability:.6g}",
            f"  log evidence over noise  {law.log_evidence:.6g}",
            "  largest marginals        "
            + ", ".join(f"{i}: {law.marginals[i]:.4g}" for i in likeliest),
        ]
    return Report("\n".join(lines), data)


def _curves(arguments: argparse.Namespace) -> Report:
    p, k, d = arguments.p, arguments.k, arguments.d
    options = fields_of(arguments, "relative_powers", "trials", "seed", "method", "threads")
    result = tensor.curves(p, k, d, **options)
    columns = [["relative power", *(f"{power:g}" for power in result.relative_powers)]]
    for name in ["mep"] if result.method == "mle" else _HEADINGS:
        pairs = zip(getattr(result, name), getattr(result, f"{name}_error"), strict=True)
        form = "{:.9g}" if result.method == "integral" else "{:.4f} +- {:.4f}"
        columns.append([_HEADINGS[name], *(form.format(*pair) for pair in pairs)])
    lines = [
        f"p = {p:,}, k = {k}, d = {d}, critical power {result.critical_power:.6g}",
        _METHOD_NOTES[result.method].format(trials=result.trials),
        plain_table(zip(*columns, strict=True), justify=str.rjust),
    ]
    data = {"p": p, "k": k, "d": d, "critical_power": result.critical_power}
    data |= {"method": result.method, "trials": result.trials} | result.to_dict()
    return Report("\n".join(lines), data)
