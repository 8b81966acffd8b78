"""Work that is cut short stops, and destroys nothing."""

import signal
import subprocess
import sys
import time

import pytest

from pmle._files import replacing


def test_a_long_solve_stops_on_ctrl_c():
    code = """
import numpy as np, pmle
space = pmle.Finite(np.linspace(-1, 1, 1000))
signal = pmle.Signal([-1, 0.3, 1])
pmle.solve
print(flush=True)
while True:
    pmle.free_energy((1, 1, 0.5, 0), signal, space, 300, "auto", 1e-13)
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as child:
        child.stdout.readline()
        time.sleep(0.3)
        child.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in child.communicate(timeout=20)[1]


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(RuntimeError), replacing(path) as scratch:
        scratch.write_text("half")
        raise RuntimeError
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]
