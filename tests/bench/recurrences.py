"""Wavefronts beyond time warping: cells that need only the row before, and formulas that nothing is tuned for."""

import numpy as np
from edits import score_in_numpy
from product import kept
from report import Row

HEAVY = "let heavy(v) = sum(sin(v * w[k]) for k) / 16\n"
THREE = "heavy({0}[i-1,j-1] + {0}[i-1,j] + {0}[i-1,j+1])"
COSTLY = HEAVY + f"edge R = 0; R[i,j] = x[i] * y[j] + {THREE.format('R')}; return R[end,7]"
INDEPENDENT = HEAVY + "R[i,j] = x[i] * y[j] + heavy(x[i] + y[j] + R[i,j]); return R[end,7]"
SEAM = (
    "edge D = inf; D[0,j] = c[0,j]; D[i,j] = c[i,j] + min(D[i-1,j-1], D[i-1,j], D[i-1,j+1]); return D[end,j]"
)
ERP = """D[-1,-1] = 0; D[i,-1] = (i + 1) / 2; D[-1,j] = (j + 1) / 2
D[i,j] = min(D[i-1,j-1] + abs(x[i] - y[j]), D[i-1,j] + abs(x[i] - g), D[i,j-1] + abs(y[j] - g))"""
STEEP = """edge D = inf; D[-1,-1] = 0
D[i,j] = (x[i] - y[j])^2 + min(D[i-1,j-1], D[i-1,j-2], D[i-2,j-1])"""
TEXTBOOK = """D[0,j] = j; D[i,0] = i
D[i,j] = min(D[i-1,j] + 1, D[i,j-1] + 1, D[i-1,j-1] + (a[i-1] != b[j-1]))"""
WALK = "edge D = inf; D[-1,-1] = 0; D[i,j] = c[i,j] + min(D[i-1,j], D[i,j-1], D[i-1,j-1])"
DITHER = """edge E = 0
let grey = picture[i,j] + (7*E[i,j-1] + 3*E[i-1,j+1] + 5*E[i-1,j] + E[i-1,j-1]) // 16
E[i,j] = grey - (grey > 127 ? 255 : 0); return E"""


def costly_rows(product, count, side):
    rng = np.random.default_rng(1)
    x, y, w = rng.random((count, side), "f4") / 4, rng.random(side, "f4"), rng.random(16, "f4") / 4
    job = dict(inputs={"x": x, "y": y, "w": w}, batch=["x"])
    row = np.zeros(side)
    for value in x[-1]:
        row = value * y + np.sin(np.convolve(row, [1, 1, 1], "same")[:, None] * w).mean(1)
    np.testing.assert_allclose(product.job("wavefront", formula=COSTLY, **job)["value"][-1], row[7], 1e-4)
    kernel = product.time(3, "wavefront", formula=COSTLY, **job)[1]
    product.job("iterate", formula=INDEPENDENT, steps=1, **job)
    once, twice = (product.time(1, "iterate", formula=INDEPENDENT, steps=steps, **job)[1] for steps in (1, 2))
    work = f"16 sines a cell on the row before, {count:,} tables of {side:,}^2"
    others = {"with no dependency": twice - once}
    return Row(work, kernel, "G cells/s", count * side**2, peers=others, goal="W5 costly")


def cheap_rows(product, side):
    cost = np.random.default_rng(1).random((side, side), "f4")
    product.keep(cost, cost=cost.shape)
    row = cost[0]
    for line in cost[1:]:
        padded = np.pad(row, 1, constant_values=np.inf)
        row = line + np.minimum(np.minimum(padded[:-2], padded[2:]), row)
    job = dict(formula=SEAM, inputs={"c": kept("cost")})
    np.testing.assert_array_equal(product.job("wavefront", **job)["value"], row)
    kernel = product.time(3, "wavefront", **job)[1]
    product.drop("cost")
    return Row(f"seam carving, one table of {side:,}^2", kernel / side, "us", note="a row", goal="W5 cheap")


def untuned(product, count):
    series = np.random.default_rng(1).standard_normal((count, 200), "f4")
    job = dict(formula=ERP, inputs={"x": series, "y": series, "g": 0.25}, batch=["x", "y"])
    x, y = series[0].tolist(), series[-1].tolist()
    row = [j / 2 for j in range(len(y) + 1)]
    for i, a in enumerate(x):
        above, row = row, [(i + 1) / 2]
        for j, b in enumerate(y):
            row.append(min(above[j] + abs(a - b), above[j + 1] + abs(a - 0.25), row[j] + abs(b - 0.25)))
    np.testing.assert_allclose(product.job("wavefront", **job)["value"][0, -1], row[-1], 1e-4)
    kernel = product.time(3, "wavefront", **job)[1]
    return Row(
        f"edit distance with real penalty, {count**2:,} pairs of 200",
        kernel,
        "G cells/s",
        series.size**2,
        "6 operations a cell; DTW has 4",
    )


def textbook_edit(product, count):
    words = np.random.default_rng(1).integers(0, 4, (count, 255), "u1")
    job = dict(formula=TEXTBOOK, inputs={"a": words, "b": words}, batch=["a", "b"], shape=[256, 256])
    found = product.job("wavefront", **job)["value"][0, -1]
    np.testing.assert_equal(found, score_in_numpy("edit", words[0], words[-1]))
    work = f"edit distance with a first row and column, {count**2:,} pairs of 255"
    return Row(work, product.time(3, "wavefront", **job)[1], "G cells/s", words.size**2)


def steep_warping(product, count):
    series = np.random.default_rng(1).standard_normal((count, 256), "f4")
    job = dict(formula=STEEP, inputs={"x": series, "y": series}, batch=["x", "y"])
    table = np.full((258, 258), np.inf)
    table[1, 1] = 0
    for i, value in enumerate(series[0], 2):
        nearest = np.minimum(np.minimum(table[i - 1, 1:-1], table[i - 1, :-2]), table[i - 2, 1:-1])
        table[i, 2:] = (value - series[-1]) ** 2 + nearest
    np.testing.assert_allclose(product.job("wavefront", **job)["value"][0, -1], table[-1, -1], 1e-4)
    kernel = product.time(3, "wavefront", **job)[1]
    work = f"DTW with steps of two cells, {count**2:,} pairs of 256"
    return Row(work, kernel, "G cells/s", series.size**2, "4 operations a cell")


def warping_with_channels(product, count):
    series = np.random.default_rng(1).standard_normal((count, 128, 3), "f4")
    costs = ((series[0][:, None] - series[-1]) ** 2).sum(2, dtype=float)
    job = dict(x=series, y=series)
    np.testing.assert_allclose(product.job("dtw", **job)["value"][0, -1] ** 2, least_walk_in_numpy(costs), 1e-4)
    kernel = product.time(3, "dtw", **job)[1]
    work = f"DTW with 3 channels, {count**2:,} pairs of 128"
    return Row(work, kernel, "G cells/s", (count * 128) ** 2, "11 operations a cell")


def least_walk_in_numpy(cost):
    """Row by row: the steps to the right become a running minimum."""
    row = np.cumsum(cost[0])
    for line in cost[1:]:
        total = np.cumsum(line)
        entered = line + np.minimum(row, np.append(np.inf, row[:-1]))
        row = np.minimum.accumulate(entered - total) + total
    return row[-1]


def least_walks(product, count, side):
    costs = np.random.default_rng(1).integers(0, 100, (count, side, side), "u1").astype("f4")
    product.keep(costs, costs=costs.shape)
    job = dict(formula=WALK, inputs={"c": kept("costs")}, batch=["c"])
    np.testing.assert_equal(product.job("wavefront", **job)["value"][-1], least_walk_in_numpy(costs[-1]))
    kernel = product.time(3, "wavefront", **job)[1]
    product.drop("costs")
    return Row(f"min-cost path, {count:,} of {side:,}^2, a cost for each cell", kernel, "ms")


def dither_in_numpy(picture):
    """Along the fronts where 2i + j is constant."""
    rows, columns = picture.shape
    errors = np.zeros((rows + 1, columns + 2), int)
    for front in range(2 * rows + columns):
        i = np.arange(max(0, (front - columns + 2) // 2), min(rows, front // 2 + 1))
        j = front - 2 * i
        spread = 7 * errors[i + 1, j] + 3 * errors[i, j + 2] + 5 * errors[i, j + 1] + errors[i, j]
        grey = picture[i, j] + spread // 16
        errors[i + 1, j + 1] = grey - 255 * (grey > 127)
    return errors[1:, 1:-1]


def dithering(product, count, side):
    pictures = np.random.default_rng(1).integers(0, 256, (count, side, side), "u1")
    product.keep(pictures, pictures=pictures.shape)
    job = dict(formula=DITHER, inputs={"picture": kept("pictures")}, batch=["picture"], dtype="int32")
    np.testing.assert_array_equal(product.job("wavefront", **job)["value"][-1], dither_in_numpy(pictures[-1]))
    kernel = product.time(2, "wavefront", keep="errors", **job)[1]
    product.drop("pictures", "errors")
    return Row(f"error diffusion, {count:,} of {side:,}^2, tables stored", kernel, "ms")


def rows(product, options):
    yield costly_rows(product, *((1024, 1024) if options.on_gpu else (4, 256)))
    yield cheap_rows(product, 8192 if options.on_gpu else 2048)
    yield untuned(product, 1000 if options.on_gpu else 32)
    yield textbook_edit(product, 1000 if options.on_gpu else 32)
    yield steep_warping(product, 1000 if options.on_gpu else 32)
    yield warping_with_channels(product, 1000 if options.on_gpu else 32)
    yield least_walks(product, 1, 8192 if options.on_gpu else 512)
    yield least_walks(product, 1024 if options.on_gpu else 16, 256)
    yield dithering(product, 1, 4096 if options.on_gpu else 512)
    yield dithering(product, 1024 if options.on_gpu else 16, 128)
