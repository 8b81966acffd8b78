"""Tables as people and programs really save them."""

import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

from data.reading import labels, read, save
from fitting.samples import spiked, two_groups
from pmle import read_matrix, read_table

Y = spiked(two_groups(6), 2).round(3) + np.eye(6)
Y[0, 4] = Y[4, 0] = np.nan
NAMES = ("Smith, J", "NA", "Zoë", "#4", "O'Neil", "e f")
FRAME = pd.DataFrame(Y, NAMES, NAMES)
NUMBERS = tuple(range(6))
IDS = (40, 7, 12, 3, 99, 5)
PADDED = tuple(f"00{k}" for k in range(6))


TABLES = {
    "names": (FRAME.to_csv(), NAMES),
    "tabs": (FRAME.to_csv(sep="\t", na_rep="NA"), NAMES),
    "decimal commas": (FRAME.to_csv(sep=";", decimal=","), NAMES),
    "Windows": ("\ufeff" + FRAME.to_csv(lineterminator="\r\n"), NAMES),
    "a corner": (FRAME.to_csv(index_label="name"), NAMES),
    "as R writes": (FRAME.to_csv(index_label=False, sep=" ", na_rep="NA"), NAMES),
    "header in capitals": (FRAME.rename(columns=str.upper).to_csv(), NAMES),
    "decomposed accents": (FRAME.to_csv().replace("ë", "e\u0308"), NAMES),
    "header only": (FRAME.to_csv(index=False), NAMES),
    "row names only": (FRAME.to_csv(header=False), NAMES),
    "shuffled columns": (FRAME.iloc[:, ::-1].to_csv(), NAMES),
    "titles": ("Votes, 2005\nBy pair,,,,,,\n,,,,,,\n\n" + FRAME.to_csv(), NAMES),
    "a note below": (FRAME.to_csv() + ",,,,,,\nSource: the clerk,,,,,,\n", NAMES),
    "padding": ("".join(f",{line},,\n\n" for line in FRAME.to_csv().splitlines()), NAMES),
    "no names": (FRAME.to_csv(header=False, index=False), None),
    "no names, padded": (
        FRAME.to_csv(header=False, index=False).replace("\n", ",\n,,,,,,\n"),
        None,
    ),
    "spaces": ("# comment\n" + FRAME.to_string(header=False, index=False), None),
    "numbered": (pd.DataFrame(Y).to_csv(), NUMBERS),
    "numbered header": (pd.DataFrame(Y).to_csv(index=False), NUMBERS),
    "numbered rows": (pd.DataFrame(Y).to_csv(header=False), NUMBERS),
    "default index": (pd.DataFrame(Y, columns=NAMES).to_csv(), NAMES),
    "identifiers above": (pd.DataFrame(Y, columns=IDS).to_csv(index=False), IDS),
    "semicolons in names": (
        pd.DataFrame(Y, *[[f"x;{name}" for name in IDS]] * 2).to_csv(),
        tuple(f"x;{name}" for name in IDS),
    ),
    "totals": (
        FRAME.assign(All=FRAME.sum()).pipe(lambda rows: rows.T.assign(All=rows.sum())).to_csv(),
        NAMES,
    ),
    "a row of totals": (FRAME.T.assign(Total=FRAME.sum()).T.to_csv(), NAMES),
    "a column of totals": (FRAME.assign(Total=FRAME.sum()).to_csv(), NAMES),
    "dashes": (FRAME.to_csv(na_rep="\N{EM DASH}").replace("-", "\N{EN DASH}"), NAMES),
    "a no-break space": (FRAME.to_csv().replace("e f", "e\N{NO-BREAK SPACE}f", 1), NAMES),
    "zeros before the numbers": (
        pd.DataFrame(Y, columns=PADDED).to_csv(index=False),
        PADDED,
    ),
    "R's check.names": (pd.DataFrame(Y, IDS, [f"X{name}" for name in IDS]).to_csv(), IDS),
    "R's numbered names": (pd.DataFrame(Y, IDS, IDS).to_csv(index_label=False), IDS),
    "spaces and decimal commas": (FRAME.to_csv(sep=" ", decimal=",", na_rep="NA"), NAMES),
    "quoted decimal commas": (FRAME.to_csv(decimal=","), NAMES),
    "a dated title": ("Year,2005,,,,,\n" + FRAME.to_csv(), NAMES),
    "identifiers": (pd.DataFrame(Y, IDS, IDS).to_csv(index_label="id"), IDS),
}


@pytest.mark.parametrize("form", TABLES)
def test_tables(form, tmp_path):
    text, names = TABLES[form]
    matrix = read(tmp_path, text)
    np.testing.assert_array_equal(matrix.values, Y)
    assert (labels(matrix), matrix.missing) == (names, 1)


@pytest.mark.parametrize(("named", "mark"), [(True, ""), (False, "NA")])
@pytest.mark.parametrize("row", [0, 2, 5])
def test_a_missing_diagonal_and_a_missing_row_are_kept(named, mark, row, tmp_path):
    holed = np.where(np.eye(6), np.nan, Y)
    holed[row] = holed[:, row] = np.nan
    text = pd.DataFrame(holed, NAMES, NAMES).to_csv(header=named, index=named, na_rep=mark)
    np.testing.assert_array_equal(read(tmp_path, text).values, holed)


def test_an_empty_row_with_no_name_is_not_an_item(tmp_path):
    assert "empty columns beside it ignored" in read(tmp_path, "0,1.5,\n1.5,0,\n,,\n").reading
    with pytest.raises(ValueError, match=r"column 2 is empty.*write NA"):
        read(tmp_path, "0,,1.5\n,,\n1.5,,0\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n# nothing\n", "empty"),
        (FRAME.iloc[:5].to_csv(), "not square"),
        (FRAME.iloc[:, :2].to_csv(), "not square"),
        (FRAME.iloc[:, :3].to_csv(header=False, index=False), "not square"),
        ("1\n.2,1\n.3,.4,1\n.5,.6,.7,1\n", "line 1 .*single triangle"),
        (FRAME.where(np.tri(6) > 0).to_csv(), "lower triangle.*--direction"),
        (FRAME.to_csv().replace(str(Y[2, 3]), "high"), "line 4: 'high' is not a number"),
        (FRAME.to_csv().replace("Zoë", "e f"), "duplicate label"),
        ("a;b\n0;1,234\n1,234;0\n", "line 2: .*decimals or thousands"),
        ("a;b;c\n0;1,5;1.200\n1,5;0;2\n1.200;2;0\n", "line 2: .*decimals or thousands"),
        (FRAME.fillna(0).to_csv(header=False, index=False)[3:], "line 1 could be a header"),
        (FRAME.assign(age=40).to_csv(), "'age' is only a column"),
    ],
    ids=range(12),
)
def test_bad_tables_are_refused_by_cause(text, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, text)


DOSES = np.add(IDS, 0.5)


@pytest.mark.parametrize(
    ("text", "flag", "cure"),
    [
        (pd.DataFrame(Y, DOSES, DOSES).to_csv(), "--header", {"header": True}),
        (pd.DataFrame(Y).to_csv(index_label="node"), "--header", {"header": True}),
        (FRAME.to_csv(sep=":"), "--separator", {"separator": ":"}),
        (FRAME.where(np.tri(6) > 0).to_csv(), "--direction", {"direction": "mean"}),
        (FRAME.where(np.tri(6) > 0).to_csv(), "--direction", {"direction": "max"}),
    ],
    ids=range(5),
)
def test_the_cure_works(text, flag, cure, tmp_path):
    with pytest.raises(ValueError, match=flag):
        read(tmp_path, text)
    np.testing.assert_array_equal(read(tmp_path, text, **cure).values, Y)


def test_a_comma_that_could_mark_thousands_is_settled_by_an_option(tmp_path):
    assert read(tmp_path, "a;b\n0;1,234\n1,234;0\n", decimal=",").values[0, 1] == 1.234


@pytest.mark.parametrize(
    ("direction", "pairs"), [("sum", [5, -1, 4]), ("mean", [2.5, -0.5, 4]), ("max", [3, -1, 4])]
)
def test_the_directions_of_a_table_are_merged(direction, pairs, tmp_path):
    values = read(tmp_path, "0,2,-1\n3,0,\n0,4,0\n", direction=direction).values
    assert values[np.triu_indices(3, 1)].tolist() == pairs


def test_another_encoding_must_be_named(tmp_path):
    for encoding in ("cp1252", "utf-16", "utf-16-le"):
        FRAME.to_csv(tmp_path / "old.csv", encoding=encoding)
        with pytest.raises(ValueError, match="--encoding"):
            read_matrix(tmp_path / "old.csv")
        assert read_matrix(tmp_path / "old.csv", encoding=encoding).labels == NAMES


def test_numbered_names_above_whole_numbers_are_not_the_ends_of_edges(tmp_path):
    names = tuple(f"S{k:02}" for k in range(1, 13))
    text = pd.DataFrame(1 - np.eye(12, dtype=int), columns=names).to_csv(index=False)
    assert labels(read(tmp_path, text)) == names


def test_three_rows_below_numbers_are_a_table_if_those_are_a_header(tmp_path):
    text = "0,1,2\n0,1,2\n1,0,3\n2,3,0\n"
    with pytest.raises(ValueError, match=r"line 1 .*--header"):
        read(tmp_path, text)
    assert read(tmp_path, text, header=True).values[2].tolist() == [2, 3, 0]


def test_the_reading_is_told(tmp_path):
    matrix = read(tmp_path, "Votes\n" + FRAME.to_csv(sep=";", decimal=","))
    assert matrix.reading == (
        "a table; separated by semicolons; decimal commas; line 1 skipped as a title; "
        "header on line 2; row names in column 1; 6 rows"
    )


YEARS = pd.DataFrame([[1.5, 2, 3], [4, 5.5, 6.5]], ["Chad", "Peru"], [2001, 2002, 2003])


def test_numbers_above_a_rectangle_could_be_names_or_entries(tmp_path):
    path = save(tmp_path, YEARS.to_csv(index_label="country"))
    with pytest.raises(ValueError, match=r"line 1 .*--header or --no-header"):
        read_table(path)
    assert read_table(path, header=True).equals(YEARS)
    assert read_table(path, header=False).shape == (3, 3)


def test_numbers_beside_a_rectangle_are_entries_unless_they_are_said_to_be_names(tmp_path):
    path = save(tmp_path, "patient,age,mass\n7,31,60.5\n9,45,71\n")
    assert "no row names" in read_table(path).attrs["reading"]
    assert read_table(path).shape == (2, 3)
    assert read_table(path, row_names=True).index.tolist() == [7, 9]


@pytest.mark.parametrize(
    ("corner", "width"), [("patient_id", 2), ("SampleID", 2), ("Case ID", 2), ("lipid", 3)]
)
def test_a_column_of_identifiers_names_the_rows(tmp_path, corner, width):
    assert read_table(save(tmp_path, f"{corner},age,mass\n7,31,60.5\n9,45,71\n")).shape[1] == width


def test_a_line_of_dashes_is_no_row(tmp_path):
    table = read_table(save(tmp_path, "name,age,mass\n,-,-\na,31,60.5\nb,45,71\nc,2,9\n"))
    assert table.to_dict("list") == {"age": [31, 45, 2], "mass": [60.5, 71, 9]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,age,sex\na,31,f\nb,45,m\n", "column 'sex', line 2: 'f' .*Delete this column"),
        ("age,mass\n31,60\n32,61\n33,62\nold,71\n", "column 'age', line 5: 'old' .*empty$"),
        ("1.5,2.5,3\n4,5,6\n7,8,9\n1,2,x\n", "column 3, line 4: 'x'"),
    ],
)
def test_text_among_the_numbers_is_named_by_its_column(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        read_table(save(tmp_path, text))


def test_a_row_of_units_does_not_replace_the_header(tmp_path):
    text = "name,before,after\n" + "unit,kg,kg\n" + "a,1,2\nb,3,4\nc,5,6\n"
    with pytest.raises(ValueError, match="line 2: 'kg' is not a number"):
        read_table(save(tmp_path, text))


def test_a_sparse_rectangle_stays_sparse(tmp_path):
    values = sparse.coo_array(([1.5, 2], ([0, 1], [2, 0])), shape=(2, 4))
    io.mmwrite(tmp_path / "a.mtx", values)
    sparse.save_npz(tmp_path / "a.npz", values)
    for path in tmp_path.iterdir():
        frame = read_table(path)
        assert frame.sparse.density == 0.25
        assert np.array_equal(frame.to_numpy(), values.toarray())
        with pytest.raises(ValueError, match="not square"):
            read_matrix(path)


def test_a_graph_is_not_a_table(tmp_path):
    with pytest.raises(ValueError, match="read_matrix"):
        read_table(save(tmp_path, "p edge 3 2\ne 1 2\ne 2 3\n"))


@pytest.mark.parametrize("top", ["", "height\n", "A survey\nheight\n"])
def test_a_table_of_one_column(top, tmp_path):
    (path := tmp_path / "column.csv").write_text(top + "1.5\nNA\n-2\n4\n")
    table = read_table(path)
    np.testing.assert_equal(table.to_numpy(), [[1.5], [np.nan], [-2], [4]])
    assert list(table.columns) == ["height" if top else 0]
