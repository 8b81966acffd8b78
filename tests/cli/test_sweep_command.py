import subprocess
import sys

import pandas as pd
import pytest

from cli.running import data, refusal, run

SPECTRAL = "sweep --space interval:-40,40"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_lists_ranges_and_whole_losses_are_axes():
    rows = data(
        f"{SPECTRAL} --vary snr=1:4:3:log --vary loss=gaussian --vary loss=huber:1 "
        "--vary model.sigma=0.1:0.3:3"
    )["rows"]
    assert len(rows) == 18
    assert [rows[8][name] for name in ("snr", "loss", "model.sigma")] == [2, "gaussian", 0.3]
    assert rows[8]["cosine"] == pytest.approx((1 - 0.15**2) ** 0.5, abs=1e-6)


def test_an_argument_of_the_loss_leaves_the_model_alone():
    rows = data(f"{SPECTRAL} --snr 2 --vary loss.snr=1,3")["rows"]
    assert [(row["b1"], row["b2"]) for row in rows] == [(1, 2), (9, 6)]


@pytest.mark.parametrize("axes", ["snr=1:3:7", "snr=1:3:7 --vary model.sigma=0.5:2:7"])
def test_files_are_written_and_resumed(tmp_path, axes):
    line = f"{SPECTRAL} --vary {axes} --out table.csv --plot picture.png --resume saved.jsonl"
    code, out, _ = run(line)
    assert code == 0 and "Wrote table.csv" in out
    table, saved = pd.read_csv("table.csv"), (tmp_path / "saved.jsonl").read_bytes()
    assert table["cosine"].tolist() == pytest.approx(table["eigenvector_cosine"].tolist(), abs=1e-3)
    assert (tmp_path / "picture.png").read_bytes().startswith(b"\x89PNG")
    assert run(line.replace("--plot picture.png", ""))[0] == 0
    assert (tmp_path / "saved.jsonl").read_bytes() == saved
    assert "different sweep" in refusal(f"{line} --loss huber:1")


def test_a_failed_point_is_listed_and_sets_the_exit_code():
    code, out, err = run("sweep --snr 3 --signal bernoulli --vary signal.rho=0.5,2 --simulate 20")
    assert (code, err) == (1, "")
    assert "simulated" in out and "1 of 2 points failed:\n  signal.rho=2.0: ValueError" in out


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "--vary"),
        ("--vary snr", "NAME=VALUES"),
        ("--vary snr=1:2", "LOW:HIGH:COUNT"),
        ("--vary snr=1:2:0.1", "LOW:HIGH:COUNT"),
        ("--vary snr=0:2:5:log", "cannot reach 0"),
        ("--vary snr=0:2:99999999999", "2 to 1,000,000"),
        ("--snr 1 --vary rho=1,2", "cannot vary 'rho'"),
        ("--snr 1 --vary loss.width=1,2", "not 'width'"),
        ("--vary snr=1,2 --out absent/table.csv", "no folder"),
        ("--vary snr=1,2 --out same --resume same", "different files"),
        ("--vary snr=1,2 --plot picture.doc", "must end in .png"),
        ("--snr 1 --vary loss=gaussian --plot picture.png", "--plot needs"),
    ],
)
def test_errors_take_one_line_and_leave_no_file(tmp_path, line, cause):
    assert cause in refusal(f"sweep {line}")
    assert not list(tmp_path.iterdir())


def test_an_snr_that_would_be_ignored_at_every_point_is_refused():
    line = "sweep --vary snr=1,3 --vary model=gaussian:snr=2"
    assert "no effect" in refusal(line)
    assert [row["b1"] for row in data(f"{line} --vary model=gaussian")["rows"]] == [4, 1, 4, 9]


def test_the_assumed_snr_stays_while_the_true_one_varies():
    rows = data("sweep --snr 2 --loss gaussian --vary model.snr=1,3")["rows"]
    assert [(row["b1"], row["b2"]) for row in rows] == [(4, 2), (4, 6)]


def test_one_end_of_the_signals_own_interval_can_vary():
    line = "sweep --snr 4 --signal uniform:0.5,1 --vary space.high=1,2"
    assert data(line) == data(f"{line} --space interval:low=0.5")


def test_the_fitted_offset_can_stand_among_the_ridges():
    line = "sweep --signal bernoulli:0.3 --vary alpha=0,auto"
    rows = data(f"{line} --vary snr=4,5 --plot picture.png")["rows"]
    alone = data("predict --signal bernoulli:0.3 --alpha auto --snr 5")
    assert (rows[3]["alpha"], rows[3]["cosine"]) == ("auto", alone["cosine"])
    assert "one of them a number" in refusal(f"{line} --snr 4 --plot picture.png")


def test_a_sweep_of_a_numpy_function_resumes_in_another_process():
    words = "sweep --model transformed:tanh --vary snr=2,3 --resume sweep.jsonl"
    subprocess.run([sys.executable, "-m", "pmle", *words.split()], check=True, capture_output=True)
    assert len(data(words)["rows"]) == 2
