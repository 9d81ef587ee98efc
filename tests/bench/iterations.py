"""Jacobi sweeps. A step's time is the difference between runs of n and 2n steps, by the client's clock."""

import numpy as np
import peers
from product import kept
from report import Row

RULES = {
    2: "u[i,j] = (u[i-1,j] + u[i+1,j] + u[i,j-1] + u[i,j+1]) / 4; return u[20,j]",
    3: "u[i,j,k] = (u[i-1,j,k] + u[i+1,j,k] + u[i,j-1,k] + u[i,j+1,k] + u[i,j,k-1] + u[i,j,k+1]) / 6\n"
    "return u[20,20,k]",
}
CHECKED_STEPS = 25


def line_in_numpy(u):
    """The line that the formulas return. Only the cells near it can reach it."""
    near = u[(slice(22 + CHECKED_STEPS),) * (u.ndim - 1)].copy()
    for _ in range(CHECKED_STEPS):
        inner, mean = peers.neighbour_mean(near)
        near[inner] = mean
    return near[(20,) * (u.ndim - 1)]


def seconds_a_step(product, job):
    steps = 48
    while (seconds := product.time(1, "iterate", steps=steps, **job)[0]) < 0.1:
        steps *= 8 if seconds < 0.012 else 2
    once, twice = (product.time(3, "iterate", steps=count, **job)[0] for count in (steps, 2 * steps))
    return (twice - once) / steps


def jacobi(product, options, u, tests, unit):
    job = dict(formula=RULES[u.ndim], inputs={"u": kept("u")}, **({"tol": 0} if tests else {}))
    np.testing.assert_array_equal(
        product.job("iterate", steps=CHECKED_STEPS, **job)["value"], line_in_numpy(u)
    )
    work = f"Jacobi, {u.shape[0]:,}^{u.ndim}, {u.dtype}, {'tolerance tested' if tests else 'fixed count'}"
    seconds, others = (
        seconds_a_step(product, job),
        peers.jacobi(u, tests, options.on_gpu) if options.peers else {},
    )
    return Row(work, seconds, unit, 0 if unit == "us" else u.size, "a step" if unit == "us" else "", others)


def rows(product, options):
    side, cube = (16384, 512) if options.on_gpu else (4096, 256)
    grids = [
        ((side, side), "f4", (False, True)),
        ((side, side), "f8", (False,)),
        ((cube,) * 3, "f4", (False,)),
    ]
    for shape, dtype, variants in grids + [((small, small), "f4", (True,)) for small in (64, 256, 1024)]:
        u = np.random.default_rng(1).random(shape, dtype)
        product.keep(u, u=shape)
        for tests in variants:
            yield jacobi(product, options, u, tests, "G cells/s" if u.size > 1 << 20 else "us")
    product.drop("u")
