"""argmin of float32 with -1 skipped: of a whole array, and along each axis."""

import subprocess

import numpy as np
import peers
from product import kept
from report import Row


def whole(product, options, x, cub):
    command = [product.programs / "bench_round_trip", product.path, product.device, "flat"]
    index, clock = map(float, subprocess.run(command, check=True, capture_output=True).stdout.split())
    np.testing.assert_equal(index, np.where(x == -1, np.inf, x).argmin())
    kernel = product.time(31, "argmin", x=kept("flat"), skip=-1)[1]
    work = f"argmin of 2^{x.size.bit_length() - 1}"
    yield Row(
        work + ", called from C", clock, "us", peers=peers.argmin(x, options.on_gpu) if options.peers else {}
    )
    yield Row(work + ", kernel alone", kernel, "us", peers={"CUB": cub["argmin"]} if cub else {})


def along_axis(product, name, x, axis, cub):
    job = dict(x=kept(name), skip=-1, axis=axis)
    result = product.job("argmin", **job)
    sample = slice(None, None, x.shape[1 - axis] // 7)
    lines = x[:, sample] if axis == 0 else x[sample]
    np.testing.assert_equal(result["index"][sample], np.where(lines == -1, np.inf, lines).argmin(axis))
    moved = x.nbytes + sum(value.nbytes for value in result.values() if isinstance(value, np.ndarray))
    clock, kernel = product.time(1 if moved > 1.1 * x.nbytes else 15, "argmin", **job)
    copy = {"a copy": cub["copy"] * moved / (2 * x.nbytes)} if cub else {}
    work = f"argmin along axis {axis} of {x.shape[0]:,} x {x.shape[1]:,}"
    return Row(work, kernel, "GB/s", moved, f"client {clock * 1e3:.3g} ms", copy)


def rows(product, options):
    side = 16384 if options.on_gpu else 4096
    x = np.random.default_rng(1).random(side * side, "f4")
    x[::11] = -1
    shapes = {"square": (side, side), "narrow": (x.size // 16, 16)}
    product.keep(x, flat=x.shape, **shapes)
    cub = peers.cub(x.size) if options.on_gpu and options.peers else {}
    yield from whole(product, options, x, cub)
    for name, shape in shapes.items():
        for axis in (0, 1):
            yield along_axis(product, name, x.reshape(shape), axis, cub)
    product.drop("flat", *shapes)
