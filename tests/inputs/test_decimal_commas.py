import pytest

import pmle


@pytest.mark.parametrize(
    "text",
    [
        "a b 0,5\nb c 1,5\na c -2,25\nc d 1\n",
        "a b c d\n0 0,5 -2,25 0\n0,5 0 1,5 0\n-2,25 1,5 0 1\n0 0 1 0\n",
    ],
)
def test_blanks_separate_numbers_with_decimal_commas(text, tmp_path):
    (tmp_path / "commas.txt").write_text(text)
    (tmp_path / "points.txt").write_text(text.replace(",", "."))
    commas, points = (
        pmle.fit(pmle.read_matrix(tmp_path / name)) for name in ("commas.txt", "points.txt")
    )
    assert list(commas.to_series().index) == list("abcd")
    assert commas.value == points.value
