"""Every form of a table gives the same factors, and bad input a clear error."""

import tracemalloc

import numpy as np
import pandas as pd
import polars
import pytest
from scipy import sparse

import pmle
from cli.running import data, refusal, run
from factorizing.tables import planted
from pmle.data import DataMatrix, DataTable, is_table, read_data

X = planted("clusters", "normal", 90, 40, (12, 9))[0].round(3)
FRAME = pd.DataFrame(X, [f"item {i}" for i in range(90)], [f"gene {j}" for j in range(40)])
COUNTS = np.random.default_rng(0).poisson(np.exp(X / 2 - 1)).astype(float)
GAPS = np.random.default_rng(1).random(X.shape) < 0.1
HOLES = np.where(GAPS, np.nan, X)

FORMS = {
    "by column": (np.asfortranarray(X), X),
    "strided": (np.repeat(X, 2, axis=1)[:, ::2], X),
    "float32": (X.astype("f4"), X),
    "lists": (X.tolist(), X),
    "frame": (FRAME, X),
    "polars": (polars.DataFrame(X), X),
    "nullable": (pd.DataFrame(HOLES).astype("Float64"), HOLES),
    "masked": (np.ma.array(np.asfortranarray(X), mask=GAPS), HOLES),
    "huge": (X * 1e150, X),
    "tiny": (X * 1e-150, X),
    "integers": (COUNTS.astype("u2"), COUNTS),
    "sparse": (sparse.csc_matrix(COUNTS), COUNTS),
    "sparse frame": (pd.DataFrame(COUNTS).astype(pd.SparseDtype(float, 0.0)), COUNTS),
    "sparse with NaN": (sparse.csr_array(COUNTS + 0 * HOLES), COUNTS + 0 * HOLES),
    "absent is missing": (pmle.as_table(sparse.csr_array(~GAPS * (X + 99)), "missing"), HOLES),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_factors(form):
    found, expected = (pmle.factorize(table, 2) for table in FORMS[form])
    # The sparse back end's fourth moments leave out the zeros, which moves the scales a little.
    assert found.rows == pytest.approx(expected.rows, abs=0.15 if "sparse" in form else 1e-3)


def test_one_seed_gives_one_answer_for_any_number_of_threads():
    table = planted(n=1500, p=400)[0]
    one, three = (pmle.factorize(table, threads=threads) for threads in (1, 3))
    assert np.array_equal(one.rows, three.rows) and np.array_equal(one.columns, three.columns)


def test_a_sparse_table_stays_sparse():
    random = np.random.default_rng(0)
    table = sparse.csr_array(
        (random.random(200_000), random.integers((20_000, 5000), size=(200_000, 2)).T)
    )
    tracemalloc.start()
    found = pmle.factorize(table, 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.rows.shape == (20_000, 1) and peak < 30e6


@pytest.mark.parametrize("form", [pd.DataFrame, sparse.csr_array])
def test_constant_and_empty_lines_are_left_out_and_named(form):
    table = np.pad(X, ((2, 0), (2, 0)), constant_values=np.nan)
    table[1, 2:], table[2:, 1] = 0.0, 7.0
    table[1, 1] = 7.0  # so that row is constant only once the column has gone
    found = pmle.factorize(form(table), 2)
    assert (found.left_out_rows, found.left_out_columns) == ((0, 1), (0, 1))
    assert "2 empty or constant columns: 0, 1" in str(found)
    assert not found.rows[:2].any() and not found.columns[:2].any()
    assert found.rows[2:] == pytest.approx(pmle.factorize(X, 2).rows, abs=1e-3)
    filled = found.reconstruct()
    assert (filled[:, 1] == 7).all() and not filled[1, 2:].any() and np.isnan(filled[2:, 0]).all()
    assert filled[0, 2:] == pytest.approx(found.means[2:])


def test_labels_follow_the_factors():
    found = pmle.factorize(FRAME.assign(flat=1.0), 2)
    assert found.left_out_columns == ("flat",)
    assert found.to_frame().index.equals(FRAME.index)
    assert found.to_frame("columns").loc["gene 3"].tolist() == found.columns[3].tolist()
    assert found.transform(FRAME.iloc[:, ::-1]) == pytest.approx(found.transform(FRAME))
    with pytest.raises(ValueError, match="41 columns, not 3"):
        found.transform(X[:, :3])


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (FRAME.assign(tissue="liver"), {}, "column 'tissue' holds text"),
        (FRAME.assign(day=pd.Timestamp(0)), {}, "column 'day' holds text or other"),
        (FRAME.replace(X[4, 7], np.inf), {}, "row 'item .*column 'gene .*is infinite"),
        (sparse.csr_array([[0, 1, 2], [3, 0, -np.inf]]), {}, "row 1 and column 2 is infinite"),
        (X, {"rank": 40}, "rank 40 is too high.*at most 39"),
        (X, {"rank": -1}, "rank must be at least 0"),
        (X, {"rank": 1.5}, "rank must be an integer"),
        (X, {"loss": "cubic"}, "loss must be one of"),
        (X, {"loss": "poisson"}, "for counts"),
        (X, {"level": 2}, "level must be"),
        (X + 1j, {}, "real numbers"),
        (X[0], {}, "expected a table"),
        (X[:0], {}, "is empty"),
        (X[:, :1], {}, "at least two rows and two columns"),
        (np.ones((5, 4)), {}, "at least two rows and two columns"),
        ([[1, 2], [3]], {}, "differ in length"),
        ("table.csv", {}, "pmle.read_table"),
    ],
)
def test_bad_input_is_refused(table, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        pmle.factorize(table, **options)


@pytest.mark.parametrize("seed", range(40))
def test_any_small_table_gives_finite_factors(seed):
    random = np.random.default_rng(seed)
    shape = random.integers(5, 14, 2)
    table = [random.standard_cauchy, random.standard_normal][seed % 2](shape)
    table = np.abs(table).round() if seed % 3 == 0 else table
    table[random.random(shape) < 0.2 * (seed % 5 == 0)] = np.nan
    for rank in (None, 1, 2):
        found = pmle.factorize(table, rank)
        assert np.isfinite(found.rows).all() and np.isfinite(found.columns).all()
        assert np.isfinite(found.transform(table)).all()


def test_a_table_is_told_from_a_matrix():
    square = X[:40]
    assert all(map(is_table, (X, FRAME, FRAME[:40], sparse.csr_array(X), pmle.as_table(square))))
    assert not any(map(is_table, (square, pd.DataFrame(square), FRAME.corr(), [[0, 1], [1]])))
    with pytest.raises(ValueError, match=r"directed graph.*pmle\.as_table"):
        pmle.fit(square)
    with pytest.raises(ValueError, match="factorize or cluster"):
        pmle.fit(X)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (FRAME.to_csv(), {}, DataTable),
        (FRAME.T.to_csv(index=False), {}, DataTable),
        (FRAME.iloc[:, :3].to_csv(index=False), {}, DataTable),
        (FRAME.corr().to_csv(), {}, DataMatrix),
        (FRAME.corr().to_csv(), {"table": True}, DataTable),
        ("1 2\n2 3\n3 1\n3 4\n", {}, DataMatrix),
        ("1 2\n2 3\n3 1\n3 4\n", {"table": True}, DataTable),
        (FRAME[:40].to_csv(index=False), {}, "not symmetric.*--table"),
        (FRAME.corr()[1:].to_csv(), {}, "is only a column"),
        ("source,target,weight\na,b,1\nb,c,x\nc,d,1\nd,e,1\ne,f,1\n", {}, "'x' is not a number"),
        (FRAME.to_csv(), {"table": True, "direction": "sum"}, "do not apply to a table"),
    ],
    ids=lambda value: "file" if "\n" in str(value) else None,
)
def test_a_file_is_told_to_be_a_table_or_a_matrix(tmp_path, text, options, expected):
    (path := tmp_path / "data.csv").write_text(text)
    if isinstance(expected, str):
        with pytest.raises(ValueError, match=expected):
            read_data(path, **options)
    else:
        assert isinstance(read_data(path, **options), expected)


def test_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.rename({"item 0": "=1+1"}).to_csv("genes.csv")
    expected = pmle.factorize(X)
    found = data("factorize genes.csv --out rows.csv --loadings columns.csv")
    assert found["rank"] == 2 and found["rows"] == pytest.approx(expected.rows, abs=1e-3)
    rows = pd.read_csv("rows.csv", index_col=0)
    assert rows.index[0] == "'=1+1" and rows.to_numpy() == pytest.approx(np.array(found["rows"]))
    assert pd.read_csv("columns.csv").shape == (40, 3)
    assert "90 rows and 40 columns" in run("factorize genes.csv --rank 1")[1]
    assert "too high" in refusal("factorize genes.csv --rank 50")
    assert "would replace an input" in refusal("factorize genes.csv --loadings genes.csv")
    FRAME.assign(tissue="liver").to_csv("genes.csv")
    assert "'liver' is not a number" in refusal("factorize genes.csv")
