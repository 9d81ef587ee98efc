"""How long a user waits: for small jobs, for the command, and for a formula that was never compiled."""

import json
import os
import signal
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import peers
import turns
from product import median_seconds
from report import Row


def command(product, environment, *arguments):
    done = subprocess.run(
        [product.programs / "gpumat", *arguments, "--json"],
        env=environment,
        check=True,
        capture_output=True,
    )
    return json.loads(done.stdout)


def least_cost(product, environment, *arguments):
    costs = Path(product.folder.name) / "costs.csv"
    if not costs.exists():
        costs.write_text("4,-1,7\n9,2,5\n")
    result = command(
        product,
        environment,
        "argmin",
        costs,
        "--skip",
        "-1",
        "--device",
        product.device,
        *arguments,
    )
    np.testing.assert_equal(result["index"], 4)


def with_no_daemon(product, cache):
    with tempfile.TemporaryDirectory() as folder:
        environment = dict(
            os.environ, XDG_RUNTIME_DIR=folder, GPUMAT_CACHE=cache or folder + "/cache"
        )
        environment.pop("GPUMAT_SOCKET", None)
        start = time.perf_counter()
        least_cost(product, environment, "--private")
        seconds = time.perf_counter() - start
        os.kill(
            command(product, environment, "status", "--private")["pid"], signal.SIGTERM
        )
        time.sleep(0.5)  # so that its worker has left the GPU
        return seconds


def first_use(product, method, **job):
    start = time.perf_counter()
    result = product.job(method, **job)
    seconds = time.perf_counter() - start
    assert result["run"]["compile_us"] > 1000, "the formula was already compiled"
    return seconds, result["value"]


def new_formulas(product):
    u = np.random.default_rng(1).integers(0, 64, (2048, 2048)).astype("f4")
    product.keep(u, u=u.shape)
    formula = "u[i,j] = (u[i-1,j] + u[i+1,j] + u[i,j-1] + u[i,j+1]) / 8 + u[i,j] / 2; return u[5,5]"
    seconds, value = first_use(
        product, "iterate", formula=formula, inputs={"u": {"name": "u"}}, steps=1, tol=0
    )
    np.testing.assert_equal(
        value, (u[4, 5] + u[6, 5] + u[5, 4] + u[5, 6]) / 8 + u[5, 5] / 2
    )
    yield Row("a new stencil, compiled and run", seconds, "s", goal="S5")
    formula = "edge D = inf; D[-1,-1] = 0; D[i,j] = max(abs(x[i] - y[j]), min(D[i-1,j], D[i,j-1], D[i-1,j-1]))"
    for count, length in ((128, 256), (1, 16384)):
        x = np.tile(np.arange(length, dtype="f4"), (count, 1))
        seconds, value = first_use(
            product,
            "wavefront",
            formula=formula,
            inputs={"x": x, "y": x + 3},
            batch=["x", "y"],
        )
        np.testing.assert_array_equal(value, 3)
        yield Row(
            f"a new wavefront, {count**2:,} x {length:,}^2, compiled and run",
            seconds,
            "s",
            goal="S5",
        )


def from_c(product, *arguments):
    program = [
        product.programs / "bench_round_trip",
        product.path,
        product.device,
        *map(str, arguments),
    ]
    return map(
        float,
        subprocess.run(program, check=True, stdout=subprocess.PIPE).stdout.split(),
    )


def small_jobs(product, with_peers):
    """bench_round_trip checks every answer itself."""
    x = np.random.default_rng(2).random(1024, dtype="f4")
    np.testing.assert_equal(product.job("argmin", x=x, skip=-1)["index"], x.argmin())
    median, slowest = from_c(product)
    yield Row(
        "argmin of 4 KiB inline, from C",
        median,
        "us",
        note=f"99th percentile {1e6 * slowest:.0f} us",
        peers=peers.argmin_in_torch(x, x.argmin(), 2001, False) if with_peers else {},
        goal="S1",
    )
    for depth in (1, 4, 16):
        (rate,) = from_c(product, 64, depth)
        work = f"the same from 64 clients, each with {depth} in flight: time a job"
        yield Row(work, 1 / rate, "us", note=f"{rate:,.0f} jobs/s", goal="S2" if depth > 1 else "")
    stencil = {
        "formula": "u[i] = (u[i-1] + u[i+1]) / 2",
        "inputs": {"u": x},
        "steps": 1,
    }
    np.testing.assert_array_equal(
        product.job("iterate", **stencil)["value"][1:-1], (x[:-2] + x[2:]) / 2
    )
    yield Row(
        "a step of a stencil on 4 KiB, from Python",
        product.time(1001, "iterate", **stencil)[0],
        "us",
    )


def rows(product, options):
    with_peers = options.peers and options.on_gpu
    if with_peers:
        peers.start_up("PyTorch", "CuPy")
    turns.quiet()
    yield from small_jobs(product, with_peers)
    environment = dict(os.environ, GPUMAT_SOCKET=product.path)
    yield Row(
        "`gpumat argmin`, whole process",
        median_seconds(lambda: least_cost(product, environment), 31),
        "ms",
        peers=peers.whole_process("CuPy") | peers.whole_process("PyTorch") if with_peers else {},
        goal="S4 warm",
    )
    for cache, note in (
        (product.environment["GPUMAT_CACHE"], "kernel cached"),
        (None, "empty cache"),
    ):
        seconds = statistics.median(with_no_daemon(product, cache) for _ in range(3))
        yield Row("the same with no daemon running", seconds, "s", note=note, goal="S4 cold")
    yield from new_formulas(product)
