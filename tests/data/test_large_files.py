"""Files that span many blocks, and files that must be refused before they fill the memory."""

import gzip
import os
import subprocess
import sys
import threading
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import sparse

from data.reading import adjacency, dense, labels, listed, read
from pmle import read_matrix, read_table
from pmle.data import MAX_ROWS, streams

CHAIN = [f"{i},{i + 1},{i}.5" for i in range(900)]


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(streams, "_BLOCK", 2000)


def test_a_fault_far_down_is_named_by_its_line(tmp_path, small_blocks):
    text = "# note\n\n" + "\n\n".join(CHAIN)
    with pytest.raises(ValueError, match="line 1603: 'x' is not"):
        read(tmp_path, text.replace("800.5", "x"))
    with pytest.raises(ValueError, match="line 1603 has 4 cells"):
        read(tmp_path, text.replace("800.5", "800,5"))
    table = pd.DataFrame(np.eye(90)).rename(index="r{}".format, columns="r{}".format).to_csv()
    with pytest.raises(ValueError, match="line 82 has 90 cells"):
        read(tmp_path, table.replace("\nr80,0.0", "\nr80"))


def test_a_name_is_one_node_whatever_its_block_makes_of_it(tmp_path, small_blocks):
    matrix = read(tmp_path, "\n".join([*CHAIN, ",,", *CHAIN, "X,1.0,1", "X,01,1", "Y,2,1"]))
    assert labels(matrix) == (*map(str, range(901)), "X", "01", "Y")


def test_an_edge_list_has_no_dense_limit(tmp_path):
    n = 4 * MAX_ROWS
    matrix = read(tmp_path, "".join(f"{i} {i + 1}\n" for i in range(n - 1)))
    assert sparse.issparse(matrix.values) and matrix.n == n


def test_a_line_may_be_longer_than_the_csv_module_takes_for_a_cell(tmp_path):
    np.savetxt(tmp_path / "wide.txt", np.ones((2, 6000)))
    with pytest.raises(ValueError, match="2 rows and 6000 columns"):
        read_matrix(tmp_path / "wide.txt")


def test_an_endless_line_is_refused(tmp_path):
    with pytest.raises(ValueError, match="line 3 is longer"):
        read(tmp_path, gzip.compress(b"1 2\n2 3\n") + gzip.compress(b"1" * 2**20) * 30)


def test_a_table_has_a_limit_on_its_columns(tmp_path):
    (tmp_path / "a.csv").write_text("1," * 2_000_000)
    sparse.save_npz(tmp_path / "a.npz", sparse.coo_array((2, 2_000_000)))
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match="too many"):
            read_table(path)


def test_a_long_list_of_numbers_is_not_read_to_its_end_as_a_square(tmp_path):
    with pytest.raises(ValueError, match=r"far more rows.*--format edges"):
        read(tmp_path, "1 2 3 4\n" * 20_000)


def test_a_huge_expansion_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "_FREE_BYTES", 2**20)
    with pytest.raises(ValueError, match=r"expands.*decompress it first"):
        read(tmp_path, gzip.compress(b"1 2\n2 3\n" * 2**17) * 20)


@pytest.mark.parametrize("cell", ["AZ1000000", "XFD1048576"])
def test_a_far_off_cell_in_a_workbook_is_refused(cell, tmp_path):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("clean")):
        for row in adjacency().tolist():
            sheet.append(row)
    book.active[cell] = "a slip"
    book.save(path := tmp_path / "a.xlsx")
    with pytest.raises(ValueError, match=r"far from the data.*--key"):
        read_matrix(path)
    assert np.array_equal(dense(read_matrix(path, key="clean")), adjacency())


@pytest.mark.skipif(sys.platform != "linux", reason="others do not enforce a limit on memory")
@pytest.mark.parametrize("reader", ["read_matrix", "read_table"])
def test_an_array_beyond_the_memory_is_refused(reader, tmp_path):
    path, header = tmp_path / "a.npz", {"descr": "<f8", "fortran_order": False}
    with zipfile.ZipFile(path, "w") as archive, archive.open("a.npy", "w") as file:
        np.lib.format.write_array_header_1_0(file, header | {"shape": (20_000, 20_000)})
    program = (
        "import pmle, resource; resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31)); "
        f"pmle.{reader}({str(path)!r})"
    )
    settings = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # each thread reserves addresses
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, env=settings)
    assert f"ValueError: {path} is too large for the memory" in done.stderr.decode()


def test_size_is_refused_from_the_header(tmp_path):
    with open(tmp_path / "huge.npy", "wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
        np.lib.format.write_array_header_1_0(file, header)
    for name, text in {
        "mtx": "%%MatrixMarket matrix array real general\n1000000 1000000\n1\n",
        "dimacs": "p edge 99999999999 1\ne 1 2\n",
        "pajek": "*Vertices 99999999999\n*Edges\n1 2\n",
        "phylip": "1000000\na\n",
        "csv": ",".join(["1"] * 2 * MAX_ROWS),
    }.items():
        (tmp_path / name).write_text(text)
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match="too large"):
            read_matrix(path)


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"\x93NUMPY\x01\x00\x10\x00{'descr': '<f8',",
        b"PK\x03\x04..",
        b"PAR1\x15..",
        b"MATLAB 5.0 MAT-file",
        b"\xd0\xcf\x11\xe0..",
        b"<graphml><graph>",
        b"BZh91AY&SY..",
        gzip.compress(b"1 2\n" * 99, mtime=0)[:-9],
    ],
)
def test_damaged_files_are_named(content, tmp_path):
    with pytest.raises(ValueError, match="damaged-file"):
        read(tmp_path, content, "damaged-file")


def test_a_pipe_is_read(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Thread(target=pipe.write_text, args=(listed("{} {}"),))
    writer.start()
    assert np.array_equal(dense(read_matrix(pipe)), adjacency())
    writer.join()
