import pytest

from pmle.data import write_csv


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def rows():
        yield ["a", 1.0]
        raise OSError("disk full")

    (tmp_path / "out.csv").write_text("old")
    with pytest.raises(OSError, match="disk full"):
        write_csv(tmp_path / "out.csv", ["label", "estimate"], rows())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
