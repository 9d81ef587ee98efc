"""Paths: one long alignment and one long warping through checkpoints, and batches with whole tables."""

import re

import numpy as np
import turns
from product import kept
from report import Row
from wavefronts import WARP, series_with_known_distance

MATCH, MISMATCH, OPEN, EXTEND = 2, -3, 5, 2
GLOBAL = dict(mode="global", match=MATCH, mismatch=MISMATCH, gap_open=OPEN, gap_extend=EXTEND)
DNA = np.frombuffer(b"ACGT", "u1")
AFFINE = f"""
edge H, E, F = -1000000000
H[-1,-1] = 0; H[-1,j] = -{OPEN} - {EXTEND} * j; H[i,-1] = -{OPEN} - {EXTEND} * i
E[i,j] = max(E[i,j-1] - {EXTEND}, H[i,j-1] - {OPEN})
F[i,j] = max(F[i-1,j] - {EXTEND}, H[i-1,j] - {OPEN})
H[i,j] = max(H[i-1,j-1] + (a[i] == b[j] ? {MATCH} : {MISMATCH}), E[i,j], F[i,j])
return H[end,end]
"""


def relatives(length):
    """DNA, and a copy with one change in 20 letters and one gap in 50. Their first letters agree."""
    rng = np.random.default_rng(length)
    a = rng.integers(0, 4, length, "u1")
    b = np.where(rng.random(length) < 1 / 15, rng.integers(0, 4, length, "u1"), a)
    b = np.delete(b, rng.choice(length, length // 100, replace=False))
    b = np.insert(b, rng.integers(0, len(b), length // 100), rng.integers(0, 4, length // 100, "u1"))
    b[:50] = a[:50]
    return a, b


def alignment_score(a, b, path):
    moves = np.diff(path, axis=0, prepend=[[-1, -1]])
    assert np.isin(moves, (0, 1)).all() and moves.any(1).all() and list(path[-1]) == [len(a) - 1, len(b) - 1]
    gap = moves[:, 0] - moves[:, 1]
    pairs = np.where(a[path[:, 0]] == b[path[:, 1]], MATCH, MISMATCH)
    return np.where(gap == 0, pairs, np.where(gap == np.roll(gap, 1), -EXTEND, -OPEN)).sum()


def traced(product, **job):
    """These runs are long, so the one that is checked is the one that is timed."""
    with turns.alone():
        return product.job("wavefront", path=True, **job)


def row(work, result):
    memory = int(re.search(r"in (\d+) bytes", result["run"]["plan"])[1])
    return Row(work, result["run"]["kernel_us"] / 1e6, "ms", note=f"{memory / 1e6:,.0f} MB for the path")


def long_alignment(product, length):
    a, b = relatives(length)
    result = traced(product, formula=AFFINE, inputs={"a": a, "b": b}, dtype="int32")
    np.testing.assert_equal(alignment_score(a, b, result["path"]), result["value"])
    return row(f"affine alignment with its path, {length:,}^2", result)


def long_warping(product, length):
    x, y, distance = series_with_known_distance(length)
    result = traced(product, formula=WARP, inputs={"x": x, "y": y})
    i, j = result["path"].T
    rescored = np.cumsum((x[i] - y[j]) ** 2)[-1]  # in order and in float32, as the table adds them
    np.testing.assert_allclose([rescored, result["value"]], distance, 1e-4, equal_nan=False)
    return row(f"DTW with its path, {length:,}^2", result)


def batch_row(product, work, method, **job):
    clock, kernel = product.time(3, method, **job)
    return Row(work, kernel, "ms", note=f"{clock * 1e3:,.0f} ms by the client's clock")


def many_warpings(product, count, length):
    series = np.random.default_rng(length).integers(0, 9, (count, length)).astype("f4")
    product.keep(series, series=series.shape)
    job = dict(x=kept("series"), cost="absolute", path=True)
    result = product.job("dtw", **job)
    for a, b in np.ndindex(count, count):
        i, j = result["path"][a][b].T
        np.testing.assert_equal(abs(series[a, i] - series[b, j]).sum(), result["value"][a, b])
    return batch_row(product, f"DTW with paths, {count**2:,} pairs of {length}", "dtw", **job)


def cigar_score(a, b, cigar):
    score, i, j = 0, 0, 0
    for digits, operation in re.findall(r"(\d+)(\D)", cigar):
        run = int(digits)
        if operation in "=X":
            equal = a[i : i + run] == b[j : j + run]
            assert equal.all() if operation == "=" else not equal.any()
        score += {"=": MATCH * run, "X": MISMATCH * run}.get(operation, -OPEN - EXTEND * (run - 1))
        i, j = i + run * (operation != "D"), j + run * (operation != "I")
    assert (i, j) == (len(a), len(b))
    return score


def many_alignments(product, count, length):
    a, b = (DNA[letters[: count * length]].reshape(count, length) for letters in relatives(count * length))
    product.keep(a, a=a.shape)
    product.keep(b, b=b.shape)
    job = dict(a=kept("a"), b=kept("b"), pairs="zip", path=True, **GLOBAL)
    result = product.job("align", **job)
    for k in range(0, count, 50):
        np.testing.assert_equal(cigar_score(a[k], b[k], result["cigar"][k]), result["value"][k])
    return batch_row(product, f"global alignment with CIGARs, {count:,} pairs of {length}", "align", **job)


def rows(product, options):
    length = 1_000_000 if options.on_gpu else 30_000
    yield many_warpings(product, 100 if options.on_gpu else 24, 256)
    yield many_alignments(product, 10_000 if options.on_gpu else 500, 256)
    yield long_warping(product, length)
    yield long_alignment(product, length)
