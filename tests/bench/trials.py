"""The jobs of the group `scaling`. Each function makes one with `scale` times its family's usual work.

Inputs are tiled or made on the device. The checks look at the far end, where a 32-bit index would have wrapped.
"""

import fcntl
import math
import mmap
import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Callable, NamedTuple

import alignments
import edits
import fdtd
import numpy as np
import peers
import wavefronts
from numpy.testing import assert_allclose, assert_array_equal
from product import SEALS, kept

TILE = 1_000_003  # a prime, so that no power of two is a whole number of tiles


class Trial(NamedTuple):
    name: str
    work: float
    method: str
    job: dict
    check: Callable  # of the result


def side_of(usual, scale, rank, unit=1):
    return round(usual * scale ** (1 / rank) / unit) * unit


class Large:
    """An array in a sealed memfd. `make(start, count)` gives its cells, a tile at a time and on all cores."""

    def __init__(self, dtype, count, make):
        self.file = open(os.memfd_create("large", os.MFD_ALLOW_SEALING), "r+b")
        self.file.truncate(count * np.dtype(dtype).itemsize)
        with mmap.mmap(self.file.fileno(), 0) as memory, ThreadPoolExecutor() as threads:

            def fill(start):
                np.frombuffer(memory, dtype)[start : start + TILE] = make(start, min(TILE, count - start))

            list(threads.map(fill, range(0, count, TILE)))
        fcntl.fcntl(self.file, fcntl.F_ADD_SEALS, SEALS)
        self.cells = np.frombuffer(mmap.mmap(self.file.fileno(), 0, mmap.MAP_PRIVATE, mmap.PROT_READ), dtype)

    def keep(self, product, name, shape, dtype=None, first=0):
        """Gives the kept cells."""
        cells = self.cells.view(dtype or self.cells.dtype)[first : first + math.prod(shape)].reshape(shape)
        x = {"dtype": cells.dtype.name, "shape": list(shape), "fd": 0, "offset": first * cells.itemsize}
        product.send("put", {"name": name, "x": x, "fds": 1}, [self.file.fileno()])
        product.receive()
        return cells


@cache
def costs(scale):
    """A square of cells from 1 to 2, but for the last 16, which fall from 0.5."""
    side, tile = side_of(16384, scale, 2, 16), 1 + np.random.default_rng(1).random(TILE, "f4")

    def make(start, count):
        cells, ending = tile[:count], np.arange(max(start, side**2 - 16), start + count)
        return np.append(cells[: -len(ending)], 0.5 - ending % 16 / 64) if len(ending) else cells

    return Large("f4", side**2, make), side


@cache
def proteins(scale):
    count, tile = round(500_000 * scale), np.random.default_rng(1).choice(alignments.LETTERS, TILE)
    return Large("u1", (count + 1) * 512, lambda _, length: tile[:length]), count


def whole_argmin(product, scale):
    """The first run sends it all to the card."""
    large, side = costs(scale)
    large.keep(product, "x", (side**2,))
    job = dict(x=kept("x"), skip=-1)
    return Trial(
        f"argmin of {side**2:,}",
        side**2,
        "argmin",
        job,
        lambda r: assert_array_equal(r["index"], side**2 - 1),
    )


def sum_of_bytes(product, scale):
    x = costs(scale)[0].keep(product, "x", (costs(scale)[0].cells.nbytes,), "u1")
    tiles = (x.size - 64) // (4 * TILE)
    wanted = tiles * int(x[: 4 * TILE].sum()) + int(x[tiles * 4 * TILE :].sum())
    return Trial(
        f"sum of {x.size:,} bytes",
        x.size,
        "sum",
        dict(x=kept("x")),
        lambda r: assert_array_equal(r["value"], wanted),
    )


def along_axis(product, scale, axis, width=0):
    large, side = costs(scale)
    x = large.keep(product, "x", (side**2 // (width or side), width or side))

    def check(result):
        if width and axis == 0:
            return assert_array_equal(result["index"], len(x) - 1)
        for line in (0, x.shape[1 - axis] // 2, -17, -1):
            assert_array_equal(result["index"][line], np.moveaxis(x, axis, 1)[line].argmin())

    name = f"argmin along axis {axis} of {x.shape[0]:,} x {x.shape[1]:,}"
    return Trial(name, x.size, "argmin", dict(x=kept("x"), skip=-1, axis=axis), check)


def rows_and_columns(product, scale):
    large, side = costs(scale)
    x = large.keep(product, "x", (side, side))
    formula = "r[i] = sum(A[i,k] for k); c[j] = sum(A[k,j] for k); return r"

    def check(result):
        assert_allclose(result["value"][-20:], x[-20:].sum(1, "f8"), 2e-6)
        assert_allclose(result["arrays"]["c"][-20:], x[:, -20:].sum(0, "f8"), 2e-6)

    job = dict(formula=formula, inputs={"A": kept("x")}, steps=1, outputs=["c"])
    return Trial(f"folds along both axes of {side:,}^2", 2 * x.size, "iterate", job, check)


def sinkhorn(product, scale):
    side, steps, epsilon = side_of(8192, scale, 2, 16), 50, 0.05
    cost = costs(scale)[0].keep(product, "x", (side, side))

    def check(result):
        f, g = result["f"].astype("f8"), result["g"].astype("f8")
        assert_allclose(np.exp((f[-1] + g - cost[-1]) / epsilon).sum() * side, 1, 1e-3)
        assert_allclose(np.exp((f + g[-1] - cost[:, -1]) / epsilon).sum() * side, 1, 1e-3)

    job = dict(cost=kept("x"), epsilon=epsilon, tol=0, steps=steps)
    return Trial(f"Sinkhorn, {side:,}^2", steps * side**2, "sinkhorn", job, check)


def min_plus(_, scale):
    """The best way from i to j is through their middle."""
    side = side_of(2048, scale, 3, 16)
    formula = "init D[i,j] = (i - j)^2; D[i,j] = min(D[i,k] + D[k,j] for k); return D[end,j]"
    job, wanted = (
        dict(formula=formula, shape=[side] * 2, dtype="float32", steps=1),
        (np.arange(side)[::-1] ** 2 + 1) // 2,
    )
    return Trial(
        f"min-plus, {side:,}^2", side**3, "iterate", job, lambda r: assert_array_equal(r["value"], wanted)
    )


def matrix_product(_, scale):
    side = side_of(4096, scale, 3, 16)
    formula = "init A[i,j] = (i*i + j) % 7; A[i,j] = sum(A[i,k] * A[k,j] for k); return A[end,end]"
    k, last = np.arange(side), side - 1
    wanted = ((last**2 + k) % 7 * ((k * k + last) % 7)).sum()
    job, name = (
        dict(formula=formula, shape=[side] * 2, dtype="float32", steps=1),
        f"matrix product, {side:,}^2",
    )
    return Trial(name, side**3, "iterate", job, lambda r: assert_array_equal(r["value"], wanted))


def large_result(_, scale):
    count = round(2**27 * scale)
    job = dict(formula=f"u[i] = i % {TILE}; return u", shape=[count], dtype="float32", steps=1)
    places = np.append(np.arange(0, count, 65521), count - 1)
    name = f"a result of {4 * count / 1e6:,.0f} MB by descriptor"
    return Trial(name, count, "iterate", job, lambda r: assert_array_equal(r["value"][places], places % TILE))


def many_pairs(_, scale):
    series = np.random.default_rng(1).standard_normal((side_of(1000, scale, 2), 256), "f4")
    job = dict(formula=wavefronts.WARP, inputs={"x": series, "y": series}, batch=["x", "y"])
    wanted, name = wavefronts.warp_in_numpy(*series[-2:]), f"DTW, {len(series) ** 2:,} pairs of 256"
    return Trial(
        name, series.size**2, "wavefront", job, lambda r: assert_allclose(r["value"][-2, -1], wanted, 1e-4)
    )


def one_table(_, scale, usual=1 << 19, path=False):
    x, y, distance = wavefronts.series_with_known_distance(side_of(usual, scale, 2))

    def check(result):
        assert_array_equal(result["value"], distance)
        if path:
            i, j = result["path"].T
            assert_array_equal([i[0], j[0], i[-1] + 1, j[-1] + 1], [0, 0, len(x), len(y)])
            assert np.isin(np.diff(result["path"], axis=0), (0, 1)).all()
            assert_allclose(((x[i] - y[j]) ** 2).sum(dtype="f8"), distance, 1e-3)

    job = dict(formula=wavefronts.WARP, inputs={"x": x, "y": y}, path=path)
    return Trial(
        f"DTW{' with its path' * path}, one table of {len(x):,}^2", len(x) ** 2, "wavefront", job, check
    )


def many_paths(_, scale):
    series = np.random.default_rng(1).integers(0, 9, (max(2, side_of(32, scale, 2)), 256)).astype("f4")

    def check(result):
        i, j = result["path"][-1][0].T
        assert_array_equal(
            ((series[-1, i] - series[0, j]) ** 2).sum(), wavefronts.warp_in_numpy(series[-1], series[0])
        )

    job = dict(formula=wavefronts.WARP, inputs={"x": series, "y": series}, batch=["x", "y"], path=True)
    return Trial(
        f"DTW with paths, {len(series) ** 2:,} pairs of 256", series.size**2, "wavefront", job, check
    )


def top(_, scale):
    x = np.random.default_rng(1).standard_normal((side_of(15000, scale, 2), 16), "f4")
    job, twins = dict(x=x, y=x[::-1], top=3), np.arange(len(x))[::-1]
    name = f"`dtw` with `top`, {len(x) ** 2:,} pairs of 16"
    return Trial(name, x.size**2, "dtw", job, lambda r: assert_array_equal(r["index"][:, 0], twins))


def align(product, scale):
    large, count = proteins(scale)
    subjects, codes = large.keep(product, "b", (count, 512)), np.zeros(256, int)
    codes[alignments.LETTERS] = range(20)
    query = np.concatenate([subjects[-1, 100:200], subjects[1, :44]])
    wanted = [
        alignments.score_in_numpy(codes[query], codes[subjects[k]], alignments.blosum62(product))
        for k in (1, -2, -1)
    ]
    job, name = dict(a=query, b=kept("b")), f"`align`, 144 against {count:,} x 512"
    return Trial(
        name,
        len(query) * subjects.size,
        "align",
        job,
        lambda r: assert_array_equal(r["value"][[1, -2, -1]], wanted),
    )


def edit(product, scale):
    large, count = proteins(scale)
    a, b = (
        large.keep(product, name, (2 * count, 256), first=first) for name, first in (("a", 0), ("b", 512))
    )
    wanted = [edits.score_in_numpy("edit", a[k], b[k]) for k in range(-8, 0)]
    job, name = dict(a=kept("a"), b=kept("b"), pairs="zip"), f"`edit`, {len(a):,} zipped pairs of 256"
    return Trial(name, 256 * a.size, "edit", job, lambda r: assert_array_equal(r["value"][-8:], wanted))


def jacobi(_, scale, rank, **stop):
    """Only the cells of the far corner can reach those that are checked."""
    side, steps, indices = (
        side_of({2: 16384, 3: 512}[rank], scale, rank, 8),
        192 // rank // (rank - 1),
        "ijk"[:rank],
    )
    here, start = ",".join(indices), f"(i*i + 3*i*j + 7*{indices[-1]}) % 251"
    neighbours = " + ".join(
        f"u[{here.replace(index, index + sign + '1')}]" for index in indices for sign in "-+"
    )
    formula = f"init u[{here}] = {start}; u[{here}] = ({neighbours}) / {2 * rank}; return u[{'end-5,' * (rank - 1)}j]"
    i, j, *others = np.indices([min(side, steps + 20)] * rank) + max(0, side - steps - 20)
    corner = ((i * i + 3 * i * j + 7 * (others or [j])[0]) % 251).astype("f4")
    for _ in range(steps):
        peers.sweep_in_place(corner, False)
    job, wanted = (
        dict(formula=formula, shape=[side] * rank, dtype="float32", steps=steps, **stop),
        corner[(-6,) * (rank - 1)],
    )
    name = f"Jacobi, {side:,}^{rank}{', tolerance tested' * bool(stop)}"
    return Trial(
        name, steps * side**rank, "iterate", job, lambda r: assert_array_equal(r["value"][-16:], wanted[-16:])
    )


@cache
def heard(rank):
    return np.array(fdtd.heard_in_numpy(rank, 1))


def scene(_, scale, rank, usual, monitors=False):
    side, steps, frequency = (
        max(80, side_of(usual, scale, rank, 8)),
        fdtd.CHECKED_STEPS * (4 if rank == 2 else 1),
        0.03,
    )
    source = [side - 36] * rank
    probe = (source[0] + 2, *source[1:])
    job = fdtd.point_scene([side] * rank) | dict(steps=steps, probes=[{"at": probe}])
    job["sources"][0]["at"] = source
    if monitors:
        job |= dict(snapshots={"every": steps // 2}, fourier={"frequencies": [frequency]})

    def check(result):
        samples = result["probes"][:, 0]
        assert_allclose(samples[: fdtd.CHECKED_STEPS], heard(rank), atol=1e-5 * abs(heard(rank)).max())
        if monitors:
            assert_array_equal(result["snapshots"][(..., *probe)], samples[[steps // 2 - 1, -1]])
            transform = (samples * np.exp(-2j * np.pi * frequency * np.arange(steps))).sum()
            assert_allclose(complex(*result["fourier"][0][probe]), transform, 1e-9)

    name = f"FDTD, {side:,}^{rank}, PML{', snapshots and a transform' * monitors}"
    return Trial(name, steps * side**rank, "fdtd", job, check)


def pagerank(product, scale):
    """Each node links once into each of 16 bands. The first run checks and transposes the graph."""
    band, steps = round(2**18 * scale), 20
    nodes, bands = 16 * band, np.arange(TILE + 16, dtype="i4") % 16 * band

    def links(start, count):
        return np.random.default_rng(start).integers(0, band, count, "i4") + bands[start % 16 :][:count]

    parts = {
        "indptr": Large("i4", nodes + 1, lambda start, count: 16 * np.arange(start, start + count)),
        "indices": Large("i4", 16 * nodes, links),
        "values": Large("f4", 16 * nodes, lambda *_: 1),
    }
    x = {
        key: dict(dtype=p.cells.dtype.name, shape=[p.cells.size], fd=fd, offset=0)
        for fd, (key, p) in enumerate(parts.items())
    }
    product.send(
        "put",
        {"name": "x", "x": x | {"shape": [nodes] * 2}, "fds": 3},
        [p.file.fileno() for p in parts.values()],
    )
    product.receive()

    def check(result):
        """The last step would change the last band's ranks by next to nothing."""
        targets, ranks = parts["indices"].cells[15::16] - 15 * band, result["value"]
        late = np.flatnonzero(targets >= band - 100)
        wanted = 0.85 / 16 * np.bincount(targets[late] - (band - 100), ranks[late], 100) + 0.15 / nodes
        assert_allclose(ranks[-100:], wanted, 1e-4)

    return Trial(
        f"PageRank, {16 * nodes:,} edges",
        16 * nodes * steps,
        "pagerank",
        dict(graph=kept("x"), tol=0, steps=steps),
        check,
    )


TRIALS = (
    partial(jacobi, rank=2),
    partial(jacobi, rank=2, tol=0),
    partial(jacobi, rank=3),
    partial(scene, rank=2, usual=8192),
    partial(scene, rank=3, usual=512),
    many_pairs,
    one_table,
    partial(one_table, usual=100_000, path=True),
    many_paths,
    top,
    align,
    edit,
    min_plus,
    matrix_product,
    whole_argmin,
    sum_of_bytes,
    rows_and_columns,
    sinkhorn,
    *(partial(along_axis, axis=axis, width=width) for width in (0, 16) for axis in (0, 1)),
    partial(scene, rank=2, usual=4096, monitors=True),
    partial(scene, rank=3, usual=256, monitors=True),
    large_result,
    pagerank,
)
