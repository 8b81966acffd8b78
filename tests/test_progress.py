import io
import sys
import types

import pytest

from pmle import _progress


def show_progress(monkeypatch, stream):
    monkeypatch.delenv("PMLE_PROGRESS", raising=False)
    monkeypatch.setattr(_progress, "_QUIET_SECONDS", 0.0)
    monkeypatch.setattr(sys, "stderr", stream)
    with _progress.Progress("Working") as progress:
        progress(0.5)


def closed():
    stream = io.StringIO()
    stream.close()
    return stream


@pytest.mark.parametrize("stream", [None, closed()], ids=["none", "closed"])
def test_work_goes_on_in_silence_without_standard_error(stream, monkeypatch, capsys):
    show_progress(monkeypatch, stream)
    assert capsys.readouterr().out == ""


def test_standard_error_may_be_any_object_that_writes(monkeypatch):
    written = []
    show_progress(monkeypatch, types.SimpleNamespace(write=written.append, flush=lambda: None))
    assert "Working" in "".join(written)
