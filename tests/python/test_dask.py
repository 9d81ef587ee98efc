"""gpumat.dask against NumPy and plain loops, for many ways of chunking."""

from functools import partial

import dask
import dask.array as da
import gpumat
import gpumat.dask as spread
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from support import PLAIN, all_pairs, edit_distance, local_score, warping_distance

WORDS = ["GATTACA", "", "GATT", "ACA", "GATT", "TTTTACAG", "CAT", "GATTACA", "A"]
WARP = "edge D = inf; D[-1,-1] = 0; D[i,j] = (x[i] - y[j])^2 + min(D[i-1,j], D[i,j-1], D[i-1,j-1])"


@pytest.fixture(autouse=True)
def no_threads():
    with dask.config.set(scheduler="synchronous", split_every=3):
        yield


def with_holes(dtype):
    x = np.random.default_rng(1).integers(0, 6, (7, 6, 5)).astype(dtype)
    x[:3, :3], x[:, 4, 2] = 0, 0  # whole chunks and a whole line are skipped
    return x


@pytest.mark.parametrize("axis", [None, 0, -1])
@pytest.mark.parametrize(("dtype", "chunks"), [("f4", (3, 3, 5)), ("u1", (4, 2, 3)), ("i8", ((0, 3, 0, 4), 6, 5))])
def test_stats(dtype, chunks, axis):
    x = with_holes(dtype)
    got = spread.stats(da.from_array(x, chunks), skip=0, axis=axis, **PLAIN).compute()
    left, nothing = np.ma.masked_equal(x, 0), np.nan if dtype == "f4" else 0
    assert_array_equal(got.count, left.count(axis))
    assert got.skipped == (x == 0).sum()
    for name in "min", "max":
        assert_array_equal(got[name], np.ma.filled(getattr(left, name)(axis), nothing))
        assert_array_equal(got["arg" + name], np.where(left.count(axis), getattr(left, "arg" + name)(axis), -1))
    assert_array_equal(got.sum, x.sum(axis))
    assert_allclose(got.mean, np.ma.filled(left.astype(float).mean(axis), np.nan))
    assert_allclose(got.std, np.ma.filled(left.astype(float).std(axis), np.nan), atol=1e-14)


@pytest.mark.parametrize("axis", [None, 1])
@pytest.mark.parametrize("method", ["argmin", "argmax", "min", "max", "sum", "mean", "count", "stats"])
def test_each_reduction_is_as_in_one_job(method, axis):
    x = with_holes("i2")
    options = {"where": "x > 0", "axis": axis, **PLAIN}
    mask = np.random.default_rng(2).random(x.shape) < 0.8
    lazy = getattr(spread, method)(da.from_array(x, (3, 3, 5)), mask=da.from_array(mask, 4), **options)
    got, whole = lazy.compute(), getattr(gpumat, method)(x, mask=mask, **options)
    assert got.keys() == whole.keys() - {"run"}
    for key, value in got.items():
        assert_allclose(value, whole[key], atol=1e-14)
        assert (lazy[key].dtype, lazy[key].shape) == (np.asarray(value).dtype, np.shape(value)) or axis is None


def test_a_tie_goes_to_the_lowest_index_and_not_the_first_chunk():
    x = np.ones((4, 6))
    x[1, 0] = x[0, 5] = 0
    result = spread.argmin(da.from_array(x, (2, 2)), **PLAIN)
    assert result.index.compute() == x.argmin() == 5 and result.coords.compute().tolist() == [0, 5]


@pytest.mark.parametrize(
    ("x", "options", "index", "value"),
    [
        ([-9999, -9999, np.inf, np.inf, np.inf], {"skip": -9999}, 2, np.inf),
        ([4, np.nan, np.nan, np.nan, -2], {}, 4, -2),
        ([-4, 1, 1, np.nan, np.nan], {"nan": "propagate"}, 3, np.nan),
        ([2**62 + 2, 2**62 + 2, 2**62 + 1], {}, 2, 2**62 + 1),
        ([True, True, False], {}, 2, False),
    ],
)
def test_hard_minima(x, options, index, value):
    result = spread.argmin(da.from_array(np.array(x), 2), **options, **PLAIN).compute()
    np.testing.assert_equal((result.index, result.value), (index, value))


def test_integer_sums_are_exact_or_refused():
    def total(values, dtype):
        return spread.sum(da.from_array(np.array(values, dtype), 1), **PLAIN).compute().value

    assert total([2**63 - 1] * 4 + [-(2**63)] * 4 + [2**53 + 5], "i8") == 2**53 + 1
    assert total([2**63, 2**63 - 1], "u8") == 2**64 - 1
    for values, dtype in ([2**62] * 2, "i8"), ([2**62] * 8, "i8"), ([-(2**63), -1], "i8"), ([2**63] * 2, "u8"):
        with pytest.raises(gpumat.TooLarge):
            total(values, dtype)


def test_moments_survive_a_large_offset_and_infinities():
    x = 1e9 + np.arange(12.0)
    assert_allclose(spread.stats(da.from_array(x, 5), **PLAIN).compute().std, np.arange(12).std(), 1e-12)
    for values in [np.inf, 1, 2], [1, 2, -np.inf], [np.inf, 1, -np.inf]:
        mean = spread.mean(da.from_array(np.array(values), 1), **PLAIN).compute().value
        np.testing.assert_equal(mean, sum(values) / 3)


def test_nothing_left():
    for x in da.ones(6, chunks=2), da.ones((0, 4), chunks=2):
        assert spread.sum(x, skip=1, **PLAIN).compute().value == 0
        with pytest.raises(gpumat.Empty):
            spread.argmin(x, skip=1, **PLAIN).compute()


def assert_best(result, scores, top, largest=False, skips_self=False):
    order = np.argsort(-scores if largest else scores, -1, kind="stable")
    if skips_self:
        order = np.array([[column for column in row if column != at] for at, row in enumerate(order)])
    assert result.index.shape == order[..., :top].shape
    result = result.compute()
    assert_array_equal(result.index, order[..., :top])
    assert_allclose(result.value, np.take_along_axis(scores, order[..., :top], -1))


@pytest.mark.parametrize(("chunks", "top"), [(1, 2), (2, 3), (4, 1), (4, 50), (None, 3)])
def test_searches(chunks, top):
    distances = all_pairs(edit_distance, WORDS, WORDS)
    assert_best(spread.edit(WORDS, top=top, chunks=chunks, **PLAIN), distances, top, skips_self=True)
    scores = all_pairs(partial(local_score, match=2, mismatch=-1, gap=2), WORDS[2:5], WORDS)
    scoring = {"match": 2, "mismatch": -1, "gap_open": 2, "gap_extend": 2}
    assert_best(spread.align(WORDS[2:5], WORDS, top=top, chunks=chunks, **scoring, **PLAIN), scores, top, largest=True)


def test_series_in_dask_arrays():
    random = np.random.default_rng(3)
    x, y = random.random((5, 6, 2)), random.random((7, 4, 2))
    y[1, 2] = np.nan
    distances, inputs = all_pairs(warping_distance, x, y), (da.from_array(x, 2), da.from_array(y, (3, 2, 1)))
    matrix = spread.dtw(*inputs, **PLAIN).value
    assert matrix.chunks == ((2, 2, 1), (3, 3, 1))
    assert_allclose(matrix.compute(), distances)
    assert_best(spread.dtw(*inputs, top=7, **PLAIN), distances, 7)
    assert_allclose(spread.dtw(inputs[0], inputs[1][:5], pairs="zip", **PLAIN).value.compute(), distances.diagonal())


def test_one_query_and_strings_in_a_dask_array():
    library, distances = da.from_array(np.array(WORDS, object), 4), all_pairs(edit_distance, ["GATA"], WORDS)[0]
    assert_array_equal(spread.edit("GATA", library, **PLAIN).value.compute(), distances)
    assert_array_equal(spread.edit(library, "GATA", **PLAIN).value.compute(), distances)
    assert_best(spread.edit("GATA", library, top=2, **PLAIN), distances, 2)
    common = spread.lcs("TTAC", library, top=3, **PLAIN).compute()
    assert (common.index.tolist(), common.value.tolist()) == ([0, 5, 7], [4, 4, 4])


def test_the_winners_keep_their_alignments():
    job = {"top": 2, "path": True, "match": 1, "mismatch": -1, **PLAIN}
    got, whole = spread.align(WORDS, chunks=4, **job).compute(), gpumat.align(WORDS, **job)
    assert got.cigar.tolist() == whole.cigar and got.cigar[0, 0] == "7="
    assert_array_equal([got.start, got.end], [whole.start, whole.end])
    paths = spread.dtw([[0, 1], [0, 0, 1]], chunks=1, path=True, **PLAIN).path.compute()
    assert paths[0, 1].tolist() == [[0, 0], [0, 1], [1, 2]]


def test_a_sweep_of_parameters():
    u, rates, extras = np.arange(4.0), np.linspace(0.1, 0.9, 5), np.arange(3.0)
    formula = "u[i] = u[i] * rate + start; total = sum(u[k] for k); return u"
    inputs = {"u": da.from_array(u, 2), "rate": da.from_array(rates, 2), "inputs": {"start": extras}}
    result = spread.iterate(formula, **inputs, batch=["rate", "start"], steps=2, outputs=["total"], **PLAIN)
    expected = np.array([[(u * rate + extra) * rate + extra for extra in extras] for rate in rates])
    assert result.value.shape == expected.shape
    assert_allclose(result.compute().value, expected)
    assert_allclose(result.compute().arrays.total, expected.sum(-1))


def test_items_of_unequal_lengths_and_steps():
    rows, factors = [[1, 2], [3, 4], [5], [6, 7, 8]], [2, 3, 4, 5]
    scaled = spread.iterate("u[i] = u[i] * c", u=rows, c=factors, batch="u+c", chunks=2, steps=1, **PLAIN).compute()
    assert [row.tolist() for row in scaled.value] == [[2, 4], [9, 12], [20], [30, 35, 40]]
    job = {"n": [4, 5, 2, 9], "batch": "n", "chunks": 2, "until": "n == 1", **PLAIN}
    halved = spread.iterate("n = n // 2; r[t] = n; return r", **job)
    assert [row.tolist() for row in halved.value.compute()] == [[2, 1], [2, 1], [1], [4, 2, 1]]
    assert halved.steps.compute().tolist() == [2, 2, 1, 3]


def test_blocks_draw_different_random_numbers():
    def draws(seed):
        job = {"x": np.zeros(12), "batch": "x", "chunks": 3, "steps": 1, "seed": seed, **PLAIN}
        return spread.iterate("x = x + rand()", **job).value.compute().tolist()

    assert len({*draws(0), *draws(1)}) == 24 and draws(1) == draws(1)


@pytest.mark.parametrize("largest", [False, True])
def test_a_search_by_formula(largest):
    random = np.random.default_rng(4)
    x, y = random.random((3, 4)), [random.random(length) for length in (3, 5, 2, 4, 4)]
    found = spread.wavefront(WARP, x=x, y=y, batch=["x", "y"], chunks=2, top=3, largest=largest, **PLAIN)
    assert_best(found, all_pairs(warping_distance, x, y) ** 2, 3, largest)


@pytest.mark.parametrize(
    ("job", "error", "words"),
    [
        (lambda x: spread.argmin(x[x > 0]), ValueError, "compute_chunk_sizes"),
        (lambda x: spread.argmin(x, axis=2), ValueError, "no axis 2"),
        (lambda x: spread.argmin(x, mask=x[:1]), ValueError, "must be the same"),
        (lambda x: spread.argmin(x, keep="k"), TypeError, "single job"),
        (lambda x: spread.argmin(da.ma.masked_equal(x, 1)).compute(), TypeError, "mask would be ignored"),
        (lambda x: spread.dtw(x, windw=1), gpumat.BadRequest, "window"),
        (lambda x: spread.dtw(x, x[:3], pairs="zip"), ValueError, "must agree"),
        (lambda x: spread.dtw(x, gpumat.Kept("k")), TypeError, "one daemon"),
        (lambda x: spread.dtw(x, top=0), ValueError, "above 0"),
        (lambda x: spread.align(WORDS), TypeError, "scoring"),
        (lambda x: spread.iterate("x[i] = y", x=x, batch="x", steps=1), gpumat.BadFormula, "'y'"),
        (lambda x: spread.iterate("x[i] = 1", x=x, batch="z", steps=1), ValueError, "'z'"),
        (lambda x: spread.wavefront(WARP, x=x, y=x, batch=["x", "y"], top=1), TypeError, "largest"),
    ],
)
def test_refusals(job, error, words):
    with pytest.raises(error, match=words):
        job(da.ones((4, 3), chunks=2))


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_a_spread_whose_square_is_out_of_range(scale):
    x = np.array([1.0, -3, 4, 0, 2])
    std = spread.stats(da.from_array(x * scale, chunks=2), **PLAIN).std.compute()
    assert_allclose(std, x.std() * scale, rtol=1e-14)


def test_an_error_names_its_item_of_the_whole_batch():
    inputs = {"a": [1, 2, 3], "b": [7, 8, 9, 3]}
    lazy = spread.iterate("s = 6 // (a - b); return s", **inputs, batch=["a", "b"], steps=1, chunks=2, **PLAIN)
    with pytest.raises(gpumat.DivisionByZero, match="in batch item 2, 3"):
        lazy.compute()
