"""argmin of float32 with -1 skipped: of a whole array, and along each axis."""

import subprocess

import numpy as np
import peers
import turns
from product import kept
from report import Row


def costs(count):
    x = np.random.default_rng(1).random(count, "f4")
    x[::11] = -1
    return x


def least(x, axis=None):
    return np.where(x == -1, np.inf, x).argmin(axis)


def from_c(product, options, x, wanted):
    command = [product.programs / "bench_round_trip", product.path, product.device, "flat"]
    index, clock = map(float, subprocess.run(command, check=True, capture_output=True).stdout.split())
    np.testing.assert_equal(index, wanted)
    others = peers.argmin(x, wanted, options.on_gpu) if options.peers else {}
    return Row(f"argmin of 2^{x.size.bit_length() - 1}, called from C", clock, "us", peers=others, goal="R1")


def along_axis(product, name, x, axis, cub):
    job = dict(x=kept(name), skip=-1, axis=axis)
    result = product.job("argmin", **job)
    sample = slice(None, None, x.shape[1 - axis] // 7)
    lines = x[:, sample] if axis == 0 else x[sample]
    np.testing.assert_equal(result["index"][sample], least(lines, axis))
    moved = x.nbytes + sum(value.nbytes for value in result.values() if isinstance(value, np.ndarray))
    clock, kernel = product.time(1 if moved > 1.1 * x.nbytes else 15, "argmin", **job)
    copy = {"a copy": cub["copy"] * moved / (2 * x.nbytes)} if cub else {}
    work = f"argmin along axis {axis} of {x.shape[0]:,} x {x.shape[1]:,}"
    return Row(work, kernel, "GB/s", moved, f"client {clock * 1e3:.3g} ms", copy, "R2")


def rows(product, options):
    side = 16384 if options.on_gpu else 4096
    x = costs(side * side)
    shapes = {"square": (side, side), "narrow": (x.size // 16, 16)}
    product.keep(x, flat=x.shape, **shapes)
    wanted, program = least(x), None
    product.job("argmin", x=kept("flat"), skip=-1)
    if options.on_gpu and options.peers:
        program = peers.build_cub(product.folder.name)
        peers.start_up(*peers.ARGMINS)
    turns.quiet()
    cub = peers.cub(program, x.size) if program else {}
    yield from_c(product, options, x, wanted)
    kernel = product.time(31, "argmin", x=kept("flat"), skip=-1)[1]
    yield Row("its kernel alone", kernel, "us", peers={"CUB": cub["argmin"]} if cub else {}, goal="R1 kernel")
    for name, shape in shapes.items():
        for axis in (0, 1):
            yield along_axis(product, name, x.reshape(shape), axis, cub)
    product.drop("flat", *shapes)
