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


def jacobi(product, options, u, tests, goal=""):
    job = dict(formula=RULES[u.ndim], inputs={"u": kept("u")}, **({"tol": 0} if tests else {}))
    np.testing.assert_array_equal(
        product.job("iterate", steps=CHECKED_STEPS, **job)["value"], line_in_numpy(u)
    )
    work = f"Jacobi, {u.shape[0]:,}^{u.ndim}, {u.dtype}, {'tolerance tested' if tests else 'fixed count'}"
    seconds = product.seconds_a_step("iterate", **job)
    others = peers.jacobi(u, tests, options.on_gpu) if options.peers else {}
    if u.size > 1 << 20:
        return Row(work, seconds, "G cells/s", u.size, "", others, goal)
    return Row(work, seconds, "us", 0, "a step", others, goal)


def rows(product, options):
    side, cube = (16384, 512) if options.on_gpu else (4096, 256)
    grids = [  # each with its goals, and whether they test the tolerance
        ((side, side), "f4", {"I1": False, "I2": True}),
        ((side, side), "f8", {"I1 float64": False}),
        ((cube,) * 3, "f4", {"I4": False}),
    ]
    for shape, dtype, goals in grids + [((n, n), "f4", {f"I3 {n}": True}) for n in (64, 256, 1024)]:
        u = np.random.default_rng(1).random(shape, dtype)
        product.keep(u, u=shape)
        for goal, tests in goals.items():
            yield jacobi(product, options, u, tests, goal)
    product.drop("u")
