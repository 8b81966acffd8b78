"""Running the command line inside the test's own process."""

import io
import json
import shlex
from contextlib import redirect_stderr, redirect_stdout

from pmle.cli.main import main


def run(line):
    """The exit code, standard output and standard error."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        try:
            code = main(shlex.split(line))
        except SystemExit as stop:
            code = stop.code
    return code, out.getvalue(), err.getvalue()


def data(line):
    code, out, err = run(f"{line} --json")
    assert (code, err) == (0, "")
    return json.loads(out)


def refusal(line):
    code, out, err = run(line)
    assert code != 0 and not out and err.count("\n") == 1
    return err
