import re
import shlex
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

import pmle
from cli.running import data, refusal, run
from pmle.cli.main import build_parser
from pmle.cli.task_options import task_from_arguments


def typed(line):
    words = ["predict", "--snr", "2", *shlex.split(line)]
    return task_from_arguments(build_parser("predict").parse_args(words))


@pytest.mark.parametrize(
    ("line", "part", "expected"),
    [
        ("", "loss", pmle.Gaussian(2)),
        ("--model gaussian:sigma=3,mean=-1", "loss", pmle.Gaussian(2, -1, 3)),
        ("--model bernoulli:0.3", "model", pmle.Bernoulli(2, 0.3)),
        ("--model sparse-rademacher:p=0.1", "model", pmle.SparseRademacher(2, 0.1)),
        ("--model Signs", "model", pmle.Signs(2)),
        ("--model poisson:rate=4,snr=5 --loss gaussian", "model", pmle.Poisson(5, 4)),
        ("--model t:3,scale=2", "model", pmle.Additive(stats.t(3, scale=2), 2)),
        ("--model gaussian:snr=3 --loss huber:1.5", "loss", pmle.Huber(2, 1.5)),
        ("--loss laplace:snr=1", "loss", pmle.Additive(stats.laplace(), 1)),
        ("--signal bernoulli:0.2", "space", pmle.Finite([0, 1])),
        ("--signal sparse_rademacher:rho=0.2", "signal", pmle.Signal.sparse_rademacher(0.2)),
        ("--signal -1@0.3,2@0.7", "signal", pmle.Signal([-1, 2], [0.3, 0.7])),
        ("--signal uniform:0,3", "space", pmle.Interval(0, 3)),
        ("--signal beta:2,3", "space", pmle.Interval(0, 1)),
        ("--signal binom:3,0.5", "space", pmle.Finite([0, 1, 2, 3])),
        ("--space -1,0,1", "space", pmle.Finite([-1, 0, 1])),
        ("--space interval:-.5,high=2", "space", pmle.Interval(-0.5, 2)),
        ("--model transformed:tanh", "model", pmle.models.Transformed(np.tanh, 2)),
        ("--alpha auto", "alpha", "auto"),
        ("--alpha -1e-3", "alpha", -1e-3),
    ],
)
def test_the_whole_catalogue_can_be_typed(line, part, expected):
    assert getattr(typed(line), part) == expected


def test_a_loss_can_come_from_a_file(tmp_path):
    (tmp_path / "mine.py").write_text("def g(y, w):\n    return -((y - 1.5 * w) ** 2) / 2\n")
    found = data(f"predict --snr 1.5 --loss {tmp_path}/mine.py:g")
    assert found["cosine"] == pytest.approx(0.7569525, abs=5e-6)
    assert "no model or function named 'h'" in refusal(
        f"predict --snr 1 --loss {tmp_path}/mine.py:h"
    )


def test_a_family_of_losses_can_come_from_a_file(tmp_path):
    (tmp_path / "mine.py").write_text(
        "def squares(snr, gain=1):\n    return lambda y, w: -gain * (y - snr * w) ** 2 / 2\n"
    )
    rows = data(f"sweep --snr 3 --loss {tmp_path}/mine.py:squares --vary loss.gain=1,2")["rows"]
    assert [row["b2"] for row in rows] == pytest.approx([9, 18])


def test_a_file_may_import_its_neighbour_and_take_arguments(tmp_path):
    (tmp_path / "neighbouring_gain.py").write_text("GAIN = 3\n")
    (tmp_path / "mine.py").write_text(
        "from neighbouring_gain import GAIN\n"
        "def squares(snr, gain=1, **more):\n"
        "    return lambda y, w: -GAIN * gain * (y - snr * w) ** 2 / 2\n"
    )
    for arguments in ("2", "gain=2"):
        found = data(f"predict --snr 3 --loss {tmp_path}/mine.py:squares:{arguments}")
        assert found["b2"] == pytest.approx(54)


def test_a_fault_in_a_file_takes_one_line_with_its_place(tmp_path):
    (tmp_path / "mine.py").write_text("def g(y, w):\n    return absent\n")
    message = refusal(f"predict --snr 2 --loss {tmp_path}/mine.py:g")
    assert "NameError" in message and "mine.py, line 2" in message


@pytest.mark.parametrize("loss", ["--loss {}:g", "--vary loss={}:g", "--model transformed:{}:g"])
def test_a_sweep_does_not_write_over_its_own_source(tmp_path, loss):
    source = tmp_path / "mine.py"
    source.write_text("g = abs\n")
    assert "it defines" in refusal(f"sweep --vary snr=2,3 {loss.format(source)} --out {source}")
    assert source.read_text() == "g = abs\n"


def test_beta_can_stand_for_the_model_and_the_loss():
    assert data("predict --beta 1,0,0,0")["value"] == pytest.approx(0.7631667265, abs=2e-7)
    rows = data("sweep --beta b1=4,b3=4 --vary beta.b2=1,4")["rows"]
    assert [row["cosine"] for row in rows] == pytest.approx([0, 0.9408506], abs=5e-6)


def test_the_prediction_and_the_simulation_stand_side_by_side():
    code, out, _ = run("predict --snr 1.5 --simulate 600")
    predicted, simulated = re.search(r"^cosine +(\S+) \+- \S+ +(\S+) \+-", out, re.M).groups()
    assert code == 0 and float(predicted) == pytest.approx(0.7569525, abs=1e-4)
    assert float(simulated) == pytest.approx(0.757, abs=0.06)  # four standard errors
    assert re.search(r"^Bayes optimum +0.83204", out, re.M)


def test_json_holds_what_python_gives():
    found = data("predict --snr 2 --signal bernoulli:0.5 --simulate 40 --trials 3 --seed 4")
    task = typed("--signal bernoulli:0.5")
    assert found["value"] == task.predict().value
    assert found["simulation"]["cosine"] == task.simulate(40, 3, 4).cosine.tolist()
    assert 0 < found["false_discovery"] < 0.5


@pytest.mark.parametrize("space", ["-1,1", "0,1", "0", "interval:-1,1"])
@pytest.mark.parametrize("mean", [-1, 1])
def test_a_collapsed_estimator_is_explained(space, mean):
    line = f"predict --snr 2 --model gaussian:mean={mean} --loss gaussian --space {space}"
    code, out, _ = run(f"{line} --simulate 30 --trials 1")
    assert code == 0 and "nan" not in out
    assert " ".join(data(line)["message"].split()) in " ".join(out.split())


def test_the_main_job_loads_no_heavy_library():
    script = (
        "import sys; from pmle.cli.main import main;"
        "main('predict --snr 1.5 --simulate 50'.split());"
        "sys.exit(sorted({'scipy', 'pandas', 'matplotlib'} & set(sys.modules)) or 0)"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).stderr == b""


@pytest.mark.parametrize("command", ["predict", "sweep"])
def test_help_lists_the_catalogue(command):
    code, out, _ = run(f"{command} --help")
    assert code == 0 and "huber:delta" in out and f"  pmle {command} --" in out


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "needs its snr"),
        ("--snr nan", "snr must be finite"),
        ("--snr 1 --model gauss", "expected gaussian, bernoulli"),
        ("--snr 1 --model huber:1", "loss only"),
        ("--snr 1 --model t", "needs its df"),
        ("--snr 1 --model t:-1", "not defined"),
        ("--snr 1 --loss huber:width=1", "takes delta, snr, not 'width'"),
        ("--snr 1 --loss huber:1,delta=2", "twice"),
        ("--snr 1 --loss huber:big", "expected a number"),
        ("--snr 1 --loss absent.py:g", "cannot run absent.py"),
        ("--snr 1 --loss absent.py", "as in absent.py:NAME"),
        ("--snr 1 --model ''", "expected gaussian"),
        ("--snr 1 --space [-1,1]", "interval:LOW,HIGH"),
        ("--snr 1 --loss huber:nan", "expected a number"),
        ("--snr 1e200", "range of float64"),
        ("--snr 1 --signal rademacher:1", "no arguments"),
        ("--snr 1 --signal 0@0.5,1@0.6", "sum to 1"),
        ("--snr 1 --signal norm", "needs a --space"),
        ("--snr 1 --space ternary", "such as -1,0,1"),
        ("--snr 1 --model transformed:add", "such as tanh"),
        ("--snr 1 --beta 1,1,1,0", "takes the place of"),
        ("--beta 1,1", "needs its b3"),
        ("--snr 1 --alpha best", "a number or 'auto'"),
        ("--snr 1 --simulate 10000000", "at most"),
    ],
)
def test_errors_take_one_line(line, cause):
    assert cause in refusal(f"predict {line}")


def test_a_loss_takes_the_models_snr_only_when_no_other_is_given():
    line = "predict --model gaussian:snr=3 --loss gaussian"
    assert (data(line)["b1"], data(f"{line} --snr 2")["b1"]) == (9, 4)


def test_an_snr_that_would_be_ignored_is_refused():
    assert "no effect" in refusal("predict --snr 3 --model gaussian:snr=2")
    assert data("predict --snr 2 --model gaussian:snr=2")["b1"] == 4
