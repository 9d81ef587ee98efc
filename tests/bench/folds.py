"""Rules that fold whole rows and columns. A step's time is the difference between runs of n and 2n steps."""

import statistics
import time

import numpy as np
import turns
from peers import jax_loop
from product import kept
from report import Row

MIN_PLUS = "D[i,j] = min(D[i,k] + D[k,j] for k); return D[1,j]"
GRAVITY = """let r2(k) = sum((x[k,d] - x[i,d])^2 for d) + 0.01
x[i,c] = x[i,c] + 1e-6 * sum((x[k,c] - x[i,c]) / (r2(k) * sqrt(r2(k))) for k); return x[1,c]"""
EPSILON = 0.05


def lap(run, steps):
    start = time.perf_counter()
    run(steps)
    middle = time.perf_counter()
    run(2 * steps)
    return (time.perf_counter() - middle - (middle - start)) / steps


def race(product, steps, method, job, rivals):
    """Seconds a step, for gpumat and by rival. They run in turn, since a hot card slows down."""
    product.job(method, steps=2, **job)
    runs = {"gpumat": lambda count: product.job(method, steps=count, **job), **rivals}
    with turns.alone():
        laps = [{name: lap(run, steps) for name, run in runs.items()} for _ in range(3)]
    seconds = {name: statistics.median(each[name] for each in laps) for name in runs}
    return seconds.pop("gpumat"), seconds


def min_plus(product, options, side):
    lengths = np.random.default_rng(1).random((side, side), "f4")
    product.keep(lengths, D=lengths.shape)
    job = dict(formula=MIN_PLUS, inputs={"D": kept("D")}, tol=0)
    expected = (lengths[1][:, None] + lengths).min(0)
    np.testing.assert_array_equal(product.job("iterate", steps=1, **job)["value"], expected)

    def step(_, old, __):
        new = (old[:, :, None] + old[None]).min(1)
        return new, abs(new - old).max()

    np.fill_diagonal(lengths, 0)  # or the lengths would grow for ever
    product.keep(lengths, D=lengths.shape)
    steps = (40000 if side < 128 else 18000) if options.on_gpu else 100
    seconds, _ = race(product, steps, "iterate", job, {})
    others = jax_loop(step, lengths, 1000, True) if options.peers and options.on_gpu else {}
    return Row(f"Min-plus, {side}^2, tolerance tested", seconds, "us", 0, "a step", others, f"I7 {side}")


def sinkhorn(product, options, side):
    cost = np.random.default_rng(1).random((side, side), "f4")
    product.keep(cost, cost=cost.shape)
    job = dict(cost=kept("cost"), epsilon=EPSILON, tol=0)
    kernel, u = np.exp(cost / np.float32(-EPSILON)), np.full(side, 1 / side, "f4")
    v = 1 / side / (u * np.exp(cost.min(1) / np.float32(EPSILON)) @ kernel)
    v = 1 / side / (1 / side / (kernel @ v) @ kernel)
    np.testing.assert_allclose(product.job("sinkhorn", steps=2, **job)["g"], EPSILON * np.log(v), atol=1e-5)

    def step(jax, f, scaled):
        g = -np.log(side) - jax.nn.logsumexp(f[:, None] + scaled, 0)
        new = -np.log(side) - jax.nn.logsumexp(g + scaled, 1)
        return new, abs(jax.numpy.exp(f - new) - 1).mean()

    steps = (600 if side > 2048 else 18000) if options.on_gpu else 20
    seconds, _ = race(product, steps, "sinkhorn", job, {})
    others = jax_loop(step, 0 * u, 200, True, cost / -EPSILON) if options.peers and options.on_gpu else {}
    return Row(f"Sinkhorn, {side:,}^2, float32", seconds, "us", 0, "a step", others, f"I5 {side}")


def gravity(product, options, count):
    places = np.random.default_rng(1).random((count, 3), "f4")
    job = dict(formula=GRAVITY, inputs={"x": places})
    apart = places.astype("f8") - places[1]
    pull = (apart / ((apart**2).sum(1, keepdims=True) + 0.01) ** 1.5).sum(0)
    np.testing.assert_allclose(product.job("iterate", steps=1, **job)["value"], places[1] + 1e-6 * pull, 1e-6)

    def step(jax, x, _):
        gaps = x[None] - x[:, None]
        r2 = (gaps**2).sum(2, keepdims=True) + 0.01
        return x + 1e-6 * (gaps / (r2 * jax.numpy.sqrt(r2))).sum(1)

    seconds, _ = race(product, 50 if options.on_gpu else 5, "iterate", job, {})
    others = jax_loop(step, places, 10) if options.peers and options.on_gpu else {}
    return Row(f"Forces between all pairs of {count:,} points", seconds, "ms", 0, "a step", others)


def rows(product, options):
    for side in (64, 256):
        yield min_plus(product, options, side)
    for side in (512, 8192 if options.on_gpu else 2048):
        yield sinkhorn(product, options, side)
    yield gravity(product, options, 16384 if options.on_gpu else 1024)
    product.drop("D", "cost")
