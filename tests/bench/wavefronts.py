"""Time warping, written as a formula: many pairs, and one large table."""

import numpy as np
import peers
from product import kept
from report import Row

WARP = "edge D = inf; D[-1,-1] = 0; D[i,j] = (x[i] - y[j])^2 + min(D[i-1,j], D[i,j-1], D[i-1,j-1])"
TABLES = {"W2 small": 16384, "W2 medium": 131072, "W2 large": 1 << 20}


def warp_in_numpy(x, y):
    """Row by row: with the costs summed along the row, the steps to the right become a running minimum."""
    above = np.concatenate([[0], np.full(len(y), np.inf)])
    for value in x.astype("f8"):
        cost = (value - y) ** 2
        total = np.cumsum(cost)
        entered = cost + np.minimum(above[1:], above[:-1])
        above = np.concatenate([[np.inf], total + np.minimum.accumulate(entered - total)])
    return above[-1]


def many_pairs(product, options, count, length, dtype, goal=""):
    series = np.random.default_rng(length).standard_normal((count, length), dtype)
    product.keep(series, series=series.shape)
    job = dict(formula=WARP, inputs={"x": kept("series"), "y": kept("series")}, batch=["x", "y"])
    distances = product.job("wavefront", **job)["value"]
    for a, b in ((0, 1), (count // 2, 3), (count - 1, count - 2)):
        np.testing.assert_allclose(
            distances[a, b], warp_in_numpy(series[a], series[b]), 1e-4, equal_nan=False
        )
    clock, kernel = product.time(3, "wavefront", **job)
    peer = peers.warping_in_numba if options.on_gpu else peers.warping_in_c
    each = peer(series, distances) if options.peers and (length, dtype) == (256, "f4") else {}
    others = {name: seconds * count**2 for name, seconds in each.items()}
    work = f"DTW, {count**2:,} pairs of {length}, {series.dtype}"
    return Row(work, kernel, "G cells/s", (count * length) ** 2, f"client {clock * 1e3:.3g} ms", others, goal)


def series_with_known_distance(length):
    """y repeats samples of a series in [0, 1]. x follows some of its 1s with a 3, which costs at least 4 wherever
    it is matched; so the one path that costs no more must be found across the whole table."""
    rng = np.random.default_rng(length)
    spikes = length // 8
    base = rng.random(length - spikes, "f4")
    peaks = np.sort(rng.choice(len(base), spikes, replace=False))
    base[peaks] = 1
    repeated = np.sort(rng.choice(len(base) // 2, spikes))
    return np.insert(base, peaks + 1, 3), np.insert(base, repeated, base[repeated]), 4 * spikes


def one_table(product, options, length, goal):
    x, y, distance = series_with_known_distance(length)
    product.keep(x, x=x.shape)
    product.keep(y, y=y.shape)
    job = dict(formula=WARP, inputs={"x": kept("x"), "y": kept("y")})
    np.testing.assert_equal(product.job("wavefront", **job)["value"], distance)
    clock, kernel = product.time(3, "wavefront", **job)
    has_peer = options.peers and options.on_gpu and length == TABLES["W2 small"]
    others = peers.one_warping_in_jax(x, y, distance) if has_peer else {}
    return Row(f"DTW, one table of {length:,}^2", kernel, "ms", 0, f"client {clock * 1e3:.3g} ms", others, goal)


def rows(product, options):
    count = 1000 if options.on_gpu else 256
    for length in (256, 128, 1024, 150, 1000):
        yield many_pairs(product, options, count, length, "f4", "W1 odd" if length % 128 else "W1")
    yield many_pairs(product, options, count, 256, "f8", "W1 float64")
    for goal in TABLES if options.on_gpu else ["W2 small"]:
        yield one_table(product, options, TABLES[goal], goal)
