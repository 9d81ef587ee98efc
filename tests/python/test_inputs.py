"""Whatever callers have goes in, and NumPy comes out."""

from pathlib import Path

import gpumat
import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

from support import PLAIN, all_pairs, edit_distance, warping_distance

TYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 >f8 >i2".split()
VIEWS = {
    "transposed": lambda a: a.T,
    "strided": lambda a: a[::2, 1::3],
    "reversed": lambda a: a[::-1, ::-1],
    "broadcast": lambda a: np.broadcast_to(a[0], a.shape),
    "unaligned": lambda a: np.frombuffer(b"." + a.tobytes(), a.dtype, offset=1).reshape(a.shape),
    "subclass": lambda a: a.view(np.recarray),
    "unmasked": np.ma.array,
    "list": lambda a: a.tolist(),
    "list of arrays": list,
    "objects": lambda a: a.astype(object),
    "buffer": memoryview,
}


def round_trip(value):
    gpumat.put("trip", value)
    return gpumat.get("trip").value


@pytest.mark.parametrize("shape", [(2, 3), (0, 3), (300, 301)])
@pytest.mark.parametrize("dtype", TYPES)
def test_every_type_comes_back(dtype, shape):
    array = np.random.default_rng(1).integers(0, 100, shape).astype(dtype)
    back = round_trip(array)
    assert_array_equal(back, array.astype(array.dtype.newbyteorder("=")), strict=True)
    assert back.flags.writeable and back.flags.aligned


@pytest.mark.parametrize("side", [7, 300])
@pytest.mark.parametrize("view", VIEWS)
def test_any_layout(view, side):
    x = VIEWS[view](np.random.default_rng(2).random((side, side + 1)))
    expected = np.array(x)
    assert_array_equal(gpumat.argmin(x, axis=1, **PLAIN).index, expected.argmin(1))
    assert_array_equal(round_trip(x), expected)


def test_a_mapped_file(tmp_path):
    x = np.random.default_rng(3).random(50_000)
    np.save(tmp_path / "x.npy", x)
    assert gpumat.argmax(np.load(tmp_path / "x.npy", mmap_mode="r")[5:], **PLAIN).index == x[5:].argmax()


def test_numpy_values_as_parameters():
    x = np.array([[0.1, -1, 5], [-2, 7, 0.5]], "f4")
    assert gpumat.argmin(x, skip=np.array([-1, -2, x[0, 0]]), **PLAIN).coords == [1, 2]
    assert gpumat.argmin(x, skip=range(-2, 0), **PLAIN).index == 0
    assert_array_equal(gpumat.argmin(x, skip=np.int8(-1), axis=np.int64(1), **PLAIN).index, [0, 0])
    assert gpumat.sum(x, mask=x > 1, **PLAIN).value == 12
    job = {"c": np.int32(3), "shape": np.array([2, 3]), "steps": 1, "dtype": np.int16, **PLAIN}
    made = gpumat.iterate("u[i,j] = i * c + j; return u", **job).value
    assert_array_equal(made, np.arange(6, dtype="i2").reshape(2, 3), strict=True)


@pytest.mark.parametrize("hold", [list, tuple, np.array, lambda words: np.array(words, object)])
@pytest.mark.parametrize("words", [["kit", "", "sit"], ["ab", "ba"], ["café", "cafe", "кафе", "🙂afe"], [b"ab", b"b"]])
def test_lists_of_strings(words, hold):
    assert_array_equal(gpumat.edit(hold(words), **PLAIN).value, all_pairs(edit_distance, words, words))


def test_strings_are_compared_by_character():
    for a, b in [("kitten", "sitting"), ("naïve", "naive"), ("naïve→", "naïve"), ("", "GATTC"), (b"ab", "b")]:
        assert gpumat.edit(a, b, **PLAIN).value == edit_distance(a.decode() if a == b"ab" else a, b)
    assert gpumat.edit("añb", "ab", path=True, **PLAIN).cigar == "1=1I1="


def test_a_sequence_class_with_bytes():
    class Letters:
        def __bytes__(self):
            return b"GAT"

    assert gpumat.edit(Letters(), [Letters(), "G"], **PLAIN).value.tolist() == [0, 2]


@pytest.mark.parametrize("channels", [(), (2,)])
def test_lists_of_series(channels):
    random = np.random.default_rng(4)
    x, y = ([random.random((length, *channels)) for length in lengths] for lengths in ([3, 5, 1], [4, 2]))
    assert_allclose(gpumat.dtw(x, [row.tolist() for row in y], **PLAIN).value, all_pairs(warping_distance, x, y))


def test_ragged_rows_come_back_as_a_list():
    back = round_trip([[2**60 + 1, 2], [], [3]])
    assert [row.tolist() for row in back] == [[2**60 + 1, 2], [], [3]]


@pytest.mark.parametrize("form", ["csr_matrix", "csc_array", "coo_matrix", "lil_array", "dok_matrix", "bsr_array"])
def test_sparse_matrices(form):
    random = np.random.default_rng(5)
    dense, b = random.random((9, 9)) * (random.random((9, 9)) < 0.3) + 9 * np.eye(9), random.random(9)
    matrix = getattr(scipy.sparse, form)(dense)
    assert_allclose(gpumat.solve(matrix, b, tol=1e-13, **PLAIN).value, np.linalg.solve(dense, b))
    assert_array_equal(round_trip(matrix).toarray(), dense)


def test_repeated_sparse_entries_add_up_and_are_left_as_they_were():
    matrix = scipy.sparse.csr_array(([1.0, 2, 4, 8], [1, 0, 1, 1], [0, 3, 4]), (2, 2))
    assert_array_equal(gpumat.iterate("B[i,j] = A[i,j]; return B", A=matrix, steps=1, **PLAIN).value, [[2, 5], [0, 8]])
    assert matrix.indices.tolist() == [1, 0, 1, 1]


def test_a_large_sparse_matrix():
    matrix = scipy.sparse.diags([1.0, 2.0, 3.0], [-7, 0, 1], shape=(30_000, 30_000))
    x = np.random.default_rng(6).random(30_000)
    product = gpumat.iterate("y[i] = sum(A[i,k] * x[k] for k); return y", A=matrix, x=x, steps=1, **PLAIN)
    assert_allclose(product.value, matrix @ x)


@pytest.mark.parametrize(
    ("value", "error", "words"),
    [
        (np.ones(3, complex), TypeError, "complex128"),
        (np.zeros(3, "datetime64[s]"), TypeError, "datetime64"),
        (np.ma.array([1, 2], mask=[True, False]), TypeError, "mask would be ignored"),
        ([np.ma.array([1, 2], mask=[True, False])], TypeError, "mask would be ignored"),
        ((n for n in range(3)), TypeError, "generator"),
        ([1, None], TypeError, "object"),
        ([2**70], TypeError, "64 bits"),
        ([[1, 2], 3], ValueError, "must all be sequences"),
        ([np.ones((2, 2)), np.ones((2, 3))], ValueError, "first axis"),
        (None, gpumat.BadRequest, "needs `x`"),
        ([[np.ma.masked_equal([1, 2], 2)]], TypeError, "mask"),
        ([1, "2"], TypeError, "numbers and text"),
        (Path("x.npy"), TypeError, "load 'x.npy' first"),
    ],
)
def test_what_is_no_array_is_refused(value, error, words):
    with pytest.raises(error, match=words):
        gpumat.sum(value, **PLAIN)
    assert gpumat.sum([1, 2, 3], **PLAIN).value == 6


def test_inputs_named_like_parameters():
    formula = "start = start + steps; return start"
    assert gpumat.iterate(formula, inputs={"start": 5, "steps": 10}, steps=3, **PLAIN).value == 35
    with pytest.raises(TypeError, match=r"inputs=\{'start'"):
        gpumat.iterate("start = start + 1; return start", start=5, steps=3, **PLAIN)
    assert gpumat.iterate("start = t; return start", start=5, steps=3, inputs={}, **PLAIN).value == 7
    assert gpumat.iterate("n = n + 1  # for some steps", n=1, steps=3, **PLAIN).value == 4
    with pytest.raises(TypeError, match="given twice"):
        gpumat.iterate("n = n + 1", n=1, inputs={"n": 2}, steps=1)


def test_arrays_named_like_the_keys_of_an_array():
    formula = "dtype[i] = x[i]; data[i] = 2*x[i]; values[i] = 3*x[i]; shape[i] = 4*x[i]; return data"
    result = gpumat.iterate(formula, x=[1, 2], steps=1, outputs=["dtype", "data", "values", "shape"], **PLAIN)
    expected = {"dtype": [1, 2], "data": [2, 4], "values": [3, 6], "shape": [4, 8]}
    assert {name: array.tolist() for name, array in result.arrays.items()} == expected


def test_a_scoring_matrix_as_an_input():
    score = gpumat.iterate("s = S['W','W']; return s", S={"matrix": "blosum62"}, steps=1, **PLAIN)
    assert score.value == 11


def test_a_file_name_is_letters_but_gives_a_warning():
    calls = {
        "x.npy": lambda name: gpumat.sum(name),
        "reads/A.FASTQ.gz": lambda name: gpumat.submit.sum(name).result(),
        "plate.csv": lambda name: gpumat.iterate("s = sum(u[k] for k); return s", u=name, steps=1),
    }
    for name, call in calls.items():
        with pytest.warns(UserWarning, match="as letters, not as a file") as caught:
            assert call(name).value == sum(name.encode())
        assert [warning.filename for warning in caught] == [__file__]
    assert gpumat.sum(b"x.npy").value == gpumat.sum(["x.npy"]).value == gpumat.sum("npy.x").value
