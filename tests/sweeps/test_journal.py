import json
import os
import re
import signal
import subprocess
import sys
import types
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import pmle
from decisions.families import likelihood, spectral
from pmle.decisions import assessment
from pmle.sweeps import sweep

GRID = {"snr": [0.5, 1.5, 2.0, 2.5, 3.0]}

# Stops at its fourth point, with the file open, until it is killed.
STALLING = """
import sys, time, pmle
def family(snr):
    if snr == 2.5:
        print(flush=True)
        time.sleep(60)
    model = pmle.Gaussian(snr)
    return pmle.Task(model, model, pmle.Signal.rademacher(), pmle.Interval(-40, 40))
pmle.sweep(family, {"snr": [0.5, 1.5, 2.0, 2.5, 3.0]}, file=sys.argv[1], threads=1)
"""


class Counting(ThreadPoolExecutor):
    submitted = 0

    def submit(self, job):
        self.submitted += 1
        return super().submit(job)


def resume(file, grid=GRID):
    """The frame, and how many points had to be computed."""
    with Counting(1) as executor:
        return sweep(spectral, grid, file=file, executor=executor), executor.submitted


def saved_rows(file):
    return sorted(json.loads(line)["row"] for line in file.read_text().splitlines()[1:])


@pytest.fixture
def file(tmp_path):
    return tmp_path / "sweep.jsonl"


def test_a_sweep_resumes_after_kill_9_with_nothing_lost_or_repeated(file):
    with subprocess.Popen([sys.executable, "-c", STALLING, file], stdout=subprocess.PIPE) as child:
        try:
            assert child.stdout.readline()
            with pytest.raises(OSError, match="another sweep is writing"):
                resume(file)
        finally:
            child.send_signal(signal.SIGKILL)
    frame, computed = resume(file)
    assert computed == 2 and saved_rows(file) == [0, 1, 2, 3, 4]
    pd.testing.assert_frame_equal(frame, sweep(spectral, GRID), check_exact=True)
    assert resume(file)[1] == 0


def test_a_file_cut_at_any_place_resumes(file):
    expected, whole = sweep(spectral, GRID, file=file, threads=1), file.read_bytes()
    ends = [place for place, byte in enumerate(whole) if byte == ord("\n")]
    for cut in [0, 1, 30, *(end + shift for end in ends for shift in (-20, -1, 0, 1))]:
        file.write_bytes(whole[:cut])
        frame, computed = resume(file)
        assert computed == sum(end > cut for end in ends[1:])
        assert file.read_bytes().rstrip() == whole.rstrip()
        pd.testing.assert_frame_equal(frame, expected, check_exact=True)


def test_an_editors_line_ends_and_blank_lines_change_nothing(file):
    expected = sweep(spectral, GRID, file=file)
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n\r\n"))
    frame, computed = resume(file)
    assert computed == 0
    pd.testing.assert_frame_equal(frame, expected, check_exact=True)


def test_ctrl_c_keeps_what_was_done(file):
    def interrupted(snr):
        if snr == 2.0:
            raise KeyboardInterrupt
        return spectral(snr)

    with pytest.raises(KeyboardInterrupt):
        sweep(interrupted, GRID, file=file, threads=1)
    assert resume(file)[1] == 3


@pytest.mark.parametrize(
    ("family", "grid", "options", "cause"),
    [
        (spectral, {"snr": [0.5, 1.5, 2.0, 2.5, 3.5]}, {}, "grid digest"),
        (spectral, {"snr": [0.5]}, {}, "rows = 5"),
        (spectral, GRID, {"tol": 1e-9}, "solver"),
        (spectral, GRID, {"simulate": 20}, "simulation"),
        (likelihood, GRID, {}, "another task"),
        (lambda snr: spectral(snr + (snr == 2.5) * 1e-9), GRID, {}, "2.5.*another task"),
        (lambda snr: spectral(1 / (snr - 2)), GRID, {}, "another task|now fails"),
    ],
)
def test_a_different_sweep_is_refused_and_the_file_kept(file, family, grid, options, cause):
    sweep(spectral, GRID, file=file)
    before = file.read_bytes()
    with pytest.raises(ValueError, match=f"different sweep.*({cause})"):
        sweep(family, grid, file=file, **options)
    assert file.read_bytes() == before


def test_a_change_inside_a_users_loss_is_a_different_sweep(file):
    def family(gain):
        return lambda snr: pmle.Task(
            pmle.Gaussian(snr),
            lambda y, w: -((y - gain * w) ** 2),
            pmle.Signal.rademacher(),
            pmle.Interval(-40, 40),
        )

    first = sweep(family(1), {"snr": [2]}, file=file)
    pd.testing.assert_frame_equal(sweep(family(1), {"snr": [2]}, file=file), first)
    with pytest.raises(ValueError, match="different sweep"):
        sweep(family(2), {"snr": [2]}, file=file)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda text: "snr,cosine\n1,0\n", "not a sweep's file"),
        (lambda text: "notes", "not a sweep's file"),
        (lambda text: text.replace('"version": 2', '"version": 3'), "format version 3"),
        (lambda text: text.replace('"version": 2', '"version": 1'), "line 1 .* damaged"),
        (lambda text: text.replace('"rows": 5', '"rows": 6'), "line 1 .* damaged"),
        (lambda text: text.replace("\n", " "), "not a sweep's file"),
        (lambda text: text.replace('"row": 1,', '"row": 1'), "line 3 .* damaged"),
        (lambda text: text.replace('"row": 1,', '"row": 7,'), "line 3 .* damaged"),
    ],
)
def test_a_foreign_or_damaged_file_is_refused_and_kept(file, edit, cause):
    sweep(spectral, GRID, file=file, threads=1)
    text = edit(file.read_text())
    file.write_text(text)
    with pytest.raises(ValueError, match=cause):
        sweep(spectral, GRID, file=file)
    assert file.read_text() == text


def test_the_same_numbers_written_another_way_are_the_same_sweep(file):
    sweep(spectral, {"snr": range(1, 4)}, file=file, tol=1e-7)
    assert resume(file, {"snr": [1.0, 2.0, 3.0]})[1] == 0


def test_two_sweeps_of_one_process_cannot_share_a_file(file):
    def family(snr):
        with pytest.raises(OSError, match="another sweep is writing"):
            sweep(spectral, {"snr": [7.0]}, file=file)
        return spectral(snr)

    sweep(family, GRID, file=file)
    assert resume(file)[1] == 0


def test_a_change_in_a_module_that_the_loss_reads_is_noticed(file):
    settings = types.ModuleType("settings")
    settings.gain = 1.0

    def family(snr):
        task = spectral(snr)
        return replace(task, loss=lambda y, w: -settings.gain * (y - snr * w) ** 2 / 2)

    for _ in range(2):
        sweep(family, {"snr": [2.0]}, file=file)
    settings.gain = 2.0
    with pytest.raises(ValueError, match="another task"):
        sweep(family, {"snr": [2.0]}, file=file)


def test_a_change_in_any_digit_is_noticed(file):
    grid = {"snr": [2.0]}
    expected, whole = sweep(spectral, grid, file=file), file.read_text()
    for digit in re.finditer(r"\d", whole):
        place = digit.start()
        file.write_text(f"{whole[:place]}{(int(digit[0]) + 1) % 10}{whole[place + 1 :]}")
        try:
            frame = sweep(spectral, grid, file=file, threads=1)
        except ValueError as error:
            assert re.search("damaged|format version", str(error))
        else:  # a 17th digit may not change the number
            pd.testing.assert_frame_equal(frame, expected, check_exact=True)


def test_a_damaged_row_is_computed_again_once_it_is_deleted(file):
    expected = sweep(spectral, GRID, file=file, threads=1)
    lines = file.read_text().splitlines(keepends=True)
    file.write_text("".join(lines).replace('"b1": 4.0', '"b1": 5.0'))
    with pytest.raises(ValueError, match=r"line 4 .* delete that line"):
        resume(file)
    file.write_text("".join(lines[:3] + lines[4:]))
    frame, computed = resume(file)
    assert computed == 1
    pd.testing.assert_frame_equal(frame, expected, check_exact=True)


def test_a_row_from_another_sweeps_file_is_refused(file, tmp_path):
    other = tmp_path / "other.jsonl"
    sweep(spectral, GRID, file=other, tol=1e-3)
    sweep(spectral, GRID, file=file)
    file.write_text(file.read_text() + other.read_text().splitlines(keepends=True)[1])
    with pytest.raises(ValueError, match=r"line 7 .* damaged"):
        resume(file)


def test_a_grid_that_differs_in_its_last_bits_is_the_same_sweep(file):
    sweep(spectral, GRID, file=file)
    assert resume(file, {"snr": np.nextafter(GRID["snr"], 9)})[1] == 0


def test_a_column_that_a_file_lacks_is_filled_in_and_its_numbers_are_kept(file, monkeypatch):
    options = {"file": file, "simulate": 20, "trials": 2}
    with monkeypatch.context() as earlier_release:
        earlier_release.delitem(assessment.COLUMNS, "bayes_mmse")
        earlier_release.setitem(assessment.COLUMNS, "value", "prediction.scale")
        before = sweep(spectral, GRID, **options)
    monkeypatch.delattr(pmle.Task, "simulate")
    after = sweep(spectral, GRID, **options)
    assert after["bayes_mmse"].equals(sweep(spectral, GRID)["bayes_mmse"])
    assert after.drop(columns="bayes_mmse").equals(before.drop(columns="bayes_mmse"))
    monkeypatch.delattr(pmle.Task, "predict")
    assert sweep(spectral, GRID, **options).equals(after)


def rivals_error(file):
    code = "import sys, pmle; pmle.sweep(lambda snr: 0, {'snr': [1]}, file=sys.argv[1])"
    return subprocess.run([sys.executable, "-c", code, file], capture_output=True, text=True).stderr


def test_the_lock_holds_after_the_process_opens_and_closes_its_own_file(file):
    errors = []

    def family(snr):
        file.read_bytes()
        errors.append(rivals_error(file))
        return spectral(snr)

    sweep(family, {"snr": [2.0]}, file=file)
    assert "another sweep is writing" in errors[0]


def test_the_lock_covers_every_name_of_the_file(file, tmp_path):
    def family(snr):
        os.link(file, tmp_path / "alias")
        with pytest.raises(OSError, match="another sweep is writing"):
            resume(tmp_path / "alias")
        return spectral(snr)

    assert not sweep(family, {"snr": [2.0]}, file=file)["failure"].any()


# Leaves a forked child behind, which lives until its input is closed.
ORPHANING = """
import os, sys, pmle
def family(snr):
    if os.fork() == 0:
        print(flush=True)
        sys.stdin.read()
    os._exit(0)
pmle.sweep(family, {"snr": [2.0]}, file=sys.argv[1], threads=1)
"""


def test_a_forked_worker_does_not_keep_a_dead_sweeps_lock(file):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", ORPHANING, file], **pipes) as parent:
        assert parent.stdout.readline() and parent.wait() == 0
        assert resume(file)[1] == 5
