import pickle

import numpy as np
import pytest
import scipy.sparse

from pmle import Finite, ground_state
from pmle.estimation import MAX_SITES, Objective, SearchOptions, Windows
from search.oracle import goe, symmetric

COUNTS = symmetric(np.random.default_rng(0).integers(0, 2, (150, 150)))
DTYPES = ["?", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8", ">f8", "g"]
FORMS = {
    "fortran": lambda matrix: np.asfortranarray(matrix, float),
    "strided": lambda matrix: np.kron(matrix, np.ones((2, 2)))[::2, ::2],
    "reversed": lambda matrix: matrix[::-1, ::-1].astype(float)[::-1, ::-1],
    "list": np.ndarray.tolist,
    "sparse": scipy.sparse.csr_array,
    "nan diagonal": lambda matrix: matrix + np.diag(np.full(len(matrix), np.nan)),
    "huge diagonal": lambda matrix: matrix + 1e300 * np.eye(len(matrix)),
    **{dtype: lambda matrix, dtype=dtype: matrix.astype(dtype) for dtype in DTYPES},
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_matrix_gives_one_answer(form):
    options = {"effort": 0.05, "ridge": -100}
    expected = ground_state(COUNTS, **options)
    found = ground_state(FORMS[form](COUNTS), **options)
    assert np.array_equal(found.x, expected.x)
    assert found.value == expected.value


@pytest.mark.parametrize("n", [1, 2, 3, 15, 16, 63, 64, 65, 129, 513, 1024])
def test_sizes_on_both_sides_of_a_vector_and_a_piece(n):
    couplings = goe(n)
    couplings.flags.writeable = False
    for matrix in (couplings, couplings.astype(np.float32)):
        found = ground_state(matrix, effort=0.05)
        fields = matrix.astype(float) @ found.x
        assert found.value == pytest.approx(found.x @ fields / 2, rel=1e-12)
        assert (found.x * fields >= 0).all()


@pytest.mark.parametrize("place", [(0, 1), (1, 0), (137, 70), (199, 198)])
@pytest.mark.parametrize(
    ("fault", "message"),
    [(np.nan, "finite"), (-np.inf, "finite"), (1e-4, "symmetric"), (1e200, "symmetric")],
)
def test_one_bad_entry_is_named(place, fault, message):
    for layout in "CF":
        couplings = np.array(goe(200), order=layout)
        couplings[place] += fault
        with pytest.raises(ValueError, match=rf"{message}.*\[{place[0]}, {place[1]}\]"):
            ground_state(couplings)


def test_asymmetry_is_refused_unless_it_is_round_off():
    couplings = goe(100)
    upper = np.triu(couplings)
    for wrong in (upper, upper - upper.T, 1e6 + upper):
        with pytest.raises(ValueError, match="symmetric"):
            ground_state(wrong)
    rounded = upper + upper.T.astype(np.float32)
    assert ground_state(rounded).value == pytest.approx(ground_state(couplings).value, rel=1e-6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"J": np.ones((2, 3))}, "square"),
        ({"J": np.ones((0, 0))}, "empty"),
        ({"J": np.eye(2) * 1j}, "real numbers"),
        ({"J": np.ma.masked_equal(np.eye(3), 0)}, "masked"),
        ({"J": np.broadcast_to(0.0, (MAX_SITES + 1,) * 2)}, "limit"),
        ({"space": (-1, 1)}, "space"),
        ({"effort": 0}, "effort"),
        ({"seed": -1}, "seed"),
        ({"threads": 0}, "threads"),
        ({"time_limit": -1}, "time_limit"),
        ({"method": "best"}, "method"),
        ({"field": [1, 2]}, "field"),
        ({"field": [np.nan] * 4}, "field"),
        ({"quartic": np.ones((3, 3))}, "quartic matrix"),
        ({"quartic": np.triu(np.ones((4, 4)))}, "quartic matrix must be symmetric"),
        ({"size": 2}, "needs 0 in the space"),
        ({"size": 5, "space": Finite([0, 1])}, "at most"),
        ({"starts": np.ones(3)}, "starts"),
        ({"restarts": 0}, "starts"),
        ({"restarts": 0, "starts": np.ones((0, 4))}, "starts"),
        ({"windows": (0, 1)}, "windows"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ground_state(**{"J": goe(4), **arguments})


def test_bad_windows_are_named():
    with pytest.raises(ValueError, match="norm window"):
        Windows(norm=(1, 0))
    with pytest.raises(ValueError, match="truth"):
        Windows(overlap=(0, 1))


def test_a_maximum_beyond_float64_is_an_error():
    with pytest.raises(OverflowError, match="too large"):
        ground_state(1e200 * goe(20), Finite([-1e100, 1e100]))


def test_public_objects_pickle():
    found = ground_state(goe(5))
    options = SearchOptions(windows=Windows(mean=(0, 1)))
    copies = pickle.loads(pickle.dumps((found, options, Objective(goe(5), ridge=2))))
    assert (repr(copies[0]), copies[1].windows.mean, copies[2].ridge) == (repr(found), (0, 1), 2)
