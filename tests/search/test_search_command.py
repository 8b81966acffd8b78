import gzip
import json

import pytest

from pmle.cli.main import main

PENTAGON = "6 5\n1 2 1\n2 3 1\n3 4 2\n4 5 1\n5 1 1\n"
TERMS = "0 0 -1\n0 1 1\n1 7 -4.5\n7 1 0.5\n7 7 1e0\n"


def run(tmp_path, capsys, name, text, *options):
    (file := tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    code = main(["search", str(file), *options])
    out, error = capsys.readouterr()
    return error if code else out


def test_a_cut_is_reported_and_written(tmp_path, capsys):
    out = tmp_path / "sides.csv"
    options = ("--json", "--out", str(out), "--effort", "2", "--time-limit", "60")
    found = json.loads(run(tmp_path, capsys, "G.txt", PENTAGON, *options))
    assert (found["cut"], found["status"], found["labels"]) == (5, "optimal", [1, 2, 3, 4, 5, 6])
    assert out.read_text().split()[1:] == [f"{i + 1},{x}" for i, x in enumerate(found["x"])]
    assert run(tmp_path, capsys, "G.txt", PENTAGON).startswith("Cut: 5\nStatus: optimal")


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("q.txt", "# vartype=BINARY\n" + TERMS, ()),
        ("q.coo", TERMS.strip(), ("--problem", "qubo")),
        ("q.txt", "\ufeff# vartype=BINARY\r\n\r\n" + TERMS.replace("\n", " \r\n"), ()),
        ("q.csv", "# vartype=BINARY;;\ni;j;bias\n" + TERMS.replace(" ", ";").replace(".", ","), ()),
        ("q.coo.gz", gzip.compress(("# vartype=BINARY\n" + TERMS).encode(), mtime=0), ()),
    ],
)
def test_a_qubo_as_people_save_it(tmp_path, capsys, name, text, options):
    found = json.loads(run(tmp_path, capsys, name, text, "--json", *options))
    assert (found["energy"], found["labels"], found["x"][1:]) == (-3, [0, 1, 7], [1, 1])


def test_an_ising_model(tmp_path, capsys):
    assert run(tmp_path, capsys, "s.coo", "# vartype=SPIN\n" + TERMS).startswith("Energy: -7\n")


@pytest.mark.parametrize(
    ("name", "text", "options", "message"),
    [
        ("q.coo", TERMS, (), "--problem ising or qubo"),
        ("q.txt", "0 0 -1\n0 1 1\n1 2 -4.5\n2 3 1\n", (), "--problem ising or qubo"),
        ("q.coo", "# vartype=SPIN\n" + TERMS, ("--problem", "qubo"), "vartype=SPIN"),
        ("q.coo", "# vartype=REAL\n" + TERMS, (), "SPIN or BINARY"),
        ("q.coo", "# vartype=SPIN\n0 1 1\n1 2.5 1\n", (), "line 3"),
        ("q.coo", "# vartype=SPIN\n0 1 1\n1 2 nan\n", (), "line 3"),
        ("q.coo", "# vartype=SPIN\n0 1 1\n1 2\n", (), "line 3"),
        ("q.coo", "# vartype=SPIN\n0 1 1\n1 2 1 4\n", (), "line 3"),
        ("q.coo", "# vartype=SPIN\n", (), "empty"),
        ("G.txt", PENTAGON, ("--effort", "0"), "effort"),
    ],
)
def test_a_fault_is_named(tmp_path, capsys, name, text, options, message):
    assert message in run(tmp_path, capsys, name, text, *options)
