"""The files of every released format version open whole."""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pmle
from pmle.sweeps import journal, sweep
from sweeps.stored import SWEEPS, own_loss, sparse, uniform

FOLDER = Path(__file__).parent
STORED = sorted(str(path.relative_to(FOLDER)) for path in FOLDER.glob("version_*/*.jsonl"))


def lines_of(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


def write_lines(file, lines):
    file.write_text("".join(json.dumps(line) + "\n" for line in lines))


def copied(name, folder):
    return Path(shutil.copy(FOLDER / name, folder))


def opened(file, family=None, grid=None):
    usual_family, usual_grid, options = SWEEPS[file.name]
    return sweep(family or usual_family, grid or usual_grid, file=file, **options)


def assert_holds(frame, rows):
    expected = pd.DataFrame({row["row"]: row["result"] for row in rows}.values())
    found = frame.loc[[row["row"] for row in rows], expected.columns].reset_index(drop=True)
    pd.testing.assert_frame_equal(found, expected, check_exact=True)


def test_every_version_has_stored_files():
    versions = {lines_of(FOLDER / name)[0]["version"] for name in STORED}
    assert versions == set(range(1, journal.VERSION + 1))


@pytest.mark.parametrize("name", STORED)
def test_a_stored_file_gives_its_own_numbers_and_then_needs_no_work(name, tmp_path, monkeypatch):
    file = copied(name, tmp_path)
    rows = lines_of(file)[1:]
    monkeypatch.delattr(pmle.Task, "simulate")
    assert_holds(opened(file), rows)
    assert lines_of(file)[0]["version"] == journal.VERSION and list(tmp_path.iterdir()) == [file]
    monkeypatch.delattr(pmle.Task, "predict")
    assert_holds(opened(file), rows)


@pytest.mark.parametrize("kept", [0, 3])
def test_an_unfinished_file_of_version_1_is_finished(kept, tmp_path):
    file = copied("version_1/sparse.jsonl", tmp_path)
    header, *rows = lines_of(file)
    write_lines(file, [header, *rows[:kept]])
    file.write_text(file.read_text() + '{"row": 4, "po')
    frame = opened(file)
    expected = [row["result"]["value"] for row in sorted(rows, key=lambda row: row["row"])]
    assert frame["value"].tolist() == pytest.approx(expected, abs=1e-6)
    assert len(lines_of(file)) == 7 and opened(file).equals(frame)


def test_an_old_row_that_nearly_agrees_keeps_its_numbers_and_gains_new_columns(tmp_path):
    file = copied("version_1/sparse.jsonl", tmp_path)
    header, *rows = lines_of(file)
    header["columns"].remove("bayes_mmse")
    dropped = {row["row"]: row["result"].pop("bayes_mmse") for row in rows}
    for row in rows:
        for name in ("value", "cosine", "norm", "overlap"):
            row["result"][name] *= 1 + 1e-5
    write_lines(file, [header, *rows])
    frame = opened(file)
    assert_holds(frame, rows)
    assert frame["bayes_mmse"].to_dict() == pytest.approx(dropped)


def changed(family, **parts):
    return lambda **point: replace(family(**point), **parts)


@pytest.mark.parametrize(
    ("name", "family", "grid"),
    [
        ("sparse", lambda snr, rho: sparse(snr * 1.00001, rho), None),
        ("sparse", lambda snr, rho: sparse(snr, rho * 1.001), None),
        ("sparse", changed(sparse, space=pmle.Finite([-1, 0, 1.01])), None),
        ("sparse", lambda snr, rho: sparse(snr, rho - 1), None),
        ("sparse", None, {"snr": [2.0, 4.0, 5.5], "rho": [0.4, 0.8]}),
        ("own_loss", changed(own_loss, loss=lambda y, w: -np.hypot(1, y - w)), None),
        ("own_loss", changed(own_loss, model=pmle.Huber(1, 1)), None),
        ("simulated", changed(uniform, space=pmle.Interval(-1.01, 1.01)), None),
    ],
)
def test_a_file_of_version_1_is_refused_for_another_task_and_kept(name, family, grid, tmp_path):
    file = copied(f"version_1/{name}.jsonl", tmp_path)
    before = file.read_bytes()
    with pytest.raises(ValueError, match="different sweep"):
        opened(file, family, grid)
    assert file.read_bytes() == before


@pytest.mark.parametrize("column", ["cosine", "value", "bayes_cosine", "b2", "regime"])
def test_an_altered_row_of_version_1_is_refused_until_it_is_deleted(column, tmp_path):
    file = copied("version_1/own_loss.jsonl", tmp_path)
    header, first, second = lines_of(file)
    first["result"][column] = 0.5
    write_lines(file, [header, first, second])
    with pytest.raises(ValueError, match=f"whose {column} is .* delete the line of row 0"):
        opened(file)
    write_lines(file, [header, second])
    assert_holds(opened(file), [second])


def test_the_lock_holds_while_a_migrated_file_is_finished(tmp_path):
    file = copied("version_1/own_loss.jsonl", tmp_path)
    write_lines(file, lines_of(file)[:2])

    def family(snr):
        with pytest.raises(OSError, match="another sweep is writing"):
            opened(file)
        return own_loss(snr)

    assert not opened(file, family)["failure"].any()


def test_a_migration_that_fails_leaves_the_old_file(tmp_path, monkeypatch):
    def full(*_):
        raise OSError("No space left on device")

    file = copied("version_1/own_loss.jsonl", tmp_path)
    before = file.read_bytes()
    monkeypatch.setattr(Path, "replace", full)
    with pytest.raises(OSError, match="No space"):
        opened(file)
    assert file.read_bytes() == before and list(tmp_path.iterdir()) == [file]


def test_a_finished_file_of_version_1_opens_in_a_read_only_folder(tmp_path, monkeypatch):
    file = copied("version_1/own_loss.jsonl", tmp_path)
    lines = lines_of(file)
    monkeypatch.setattr(os, "access", lambda path, mode: not Path(path).is_dir())
    assert_holds(opened(file), lines[1:])
    write_lines(file, lines[:2])
    with pytest.raises(PermissionError, match=r"folder .* is read-only"):
        opened(file)
    assert lines_of(file) == lines[:2]
