"""The same work in other libraries. Each peer gives {its name: seconds}, or {} if it is absent or fails."""

import ctypes
import functools
import importlib
import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

import numpy as np
import turns
from product import median_seconds

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
MODULES = {"JAX": "jax", "PyTorch": "torch", "CuPy": "cupy", "Numba": "numba.cuda"}
complain = print  # told of each peer that fails


def installed(module):
    if not importlib.util.find_spec(module.partition(".")[0]):
        return None
    if module == "numba.cuda":
        np.row_stack = np.vstack  # it still calls this
    return importlib.import_module(module)


def forgiven(measure):
    """A peer's failure is reported, and costs only its own figure."""

    @functools.wraps(measure)
    def attempt(*arguments):
        try:
            return measure(*arguments)
        except Exception:
            complain(f"the peer {measure.__name__}: {traceback.format_exc(limit=-3)}")
            return {}

    return attempt


def peer(name):
    """For a function that takes the library before its other arguments, and ends by timing."""

    def decorate(measure):
        @forgiven
        @functools.wraps(measure)
        def in_library(*arguments):
            if not (library := installed(MODULES[name])):
                return {}
            with turns.together():
                return {name: measure(library, *arguments)}

        return in_library

    return decorate


def checked_seconds(work, wanted, repeats):
    np.testing.assert_equal(work(), wanted)
    return median_seconds(work, repeats)


@forgiven
def build_cub(folder):
    if compiler := shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc"):
        source = Path(__file__).with_name("cub_argmin.cu")
        subprocess.run([compiler, "-O2", "-arch=native", source, "-o", folder + "/cub"], check=True)
        return folder + "/cub"


@forgiven
def cub(program, count):
    """CUB's argmin kernels, and a copy on the device, for `count` float32."""
    with turns.alone():
        return json.loads(subprocess.run([program, str(count)], check=True, capture_output=True).stdout)


@peer("CuPy")
def argmin_in_cupy(cupy, x, wanted, repeats):
    c = cupy.asarray(x)
    return checked_seconds(lambda: int(cupy.where(c == -1, cupy.float32("inf"), c).argmin()), wanted, repeats)


@peer("PyTorch")
def argmin_in_torch(torch, x, wanted, repeats, held=True):
    """Unless x is `held` on the card, it is copied there each time."""
    given = torch.from_numpy(x).cuda() if held else torch.from_numpy(x)

    def work():
        t = given.cuda()
        return torch.where(t == -1, torch.inf, t).argmin().item()

    return checked_seconds(work, wanted, repeats)


@peer("JAX")
def argmin_in_jax(jax, x, wanted, repeats):
    j, run = jax.device_put(x), jax.jit(lambda a: jax.numpy.where(a == -1, np.inf, a).argmin())
    return checked_seconds(lambda: int(run(j)), wanted, repeats)


ARGMINS = {"JAX": argmin_in_jax, "PyTorch": argmin_in_torch, "CuPy": argmin_in_cupy}


def argmin(x, wanted, on_gpu):
    if not on_gpu:
        return {"NumPy": median_seconds(lambda: np.where(x == -1, np.inf, x).argmin(), 5)}
    return {name: seconds for measure in ARGMINS.values() for name, seconds in measure(x, wanted, 9).items()}


def start_up(*names):
    """Runs each library once, so that this is over before a group waits for a quiet host."""
    for name in names:
        ARGMINS[name](np.float32([4, 2, 7]), 1, 1)


@forgiven
def whole_process(name):
    """From a new interpreter to one small argmin. Call `start_up` first, to fill the caches."""
    module = MODULES[name]
    if not importlib.util.find_spec(module):
        return {}
    array = "cupy.array([4., 2, 7])" if name == "CuPy" else "torch.tensor([4., 2, 7]).cuda()"
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", f"import {module}; assert int({array}.argmin()) == 1"], check=True)
    return {name: time.perf_counter() - start}


@peer("JAX")
def jax_loop(jax, step, start, steps, tests=False, constant=None):
    """Seconds a step. `step(jax, state, constant)` gives the new state; if the loop `tests`, a residual too."""

    def run(state, held):
        if not tests:
            return jax.lax.fori_loop(0, steps, lambda _, s: step(jax, s, held), state)
        first = (state, np.float32(1), 0)
        return jax.lax.while_loop(
            lambda s: (s[1] >= 0) & (s[2] < steps), lambda s: (*step(jax, s[0], held), s[2] + 1), first
        )

    compiled, given = jax.jit(run), jax.device_put((start, constant))
    return median_seconds(lambda: jax.block_until_ready(compiled(*given)), 3) / steps


def neighbour_mean(u):
    inner = (slice(1, -1),) * u.ndim
    sides = (slice(None, -2), slice(2, None))
    shifted = [u[inner[:axis] + (side,) + inner[axis + 1 :]] for axis in range(u.ndim) for side in sides]
    return inner, sum(shifted[1:], shifted[0]) / len(shifted)


def sweep_in_place(u, tests):
    """Of a NumPy array or a PyTorch tensor."""
    inner, mean = neighbour_mean(u)
    change = float(abs(mean - u[inner]).max()) if tests else 0
    u[inner] = mean
    return change


@peer("PyTorch")
def tested_jacobi_in_torch(torch, u):
    held = torch.from_numpy(u).cuda()
    return median_seconds(lambda: [sweep_in_place(held, True) for _ in range(10)], 3) / 10


def jacobi(u, tests, on_gpu):
    """Seconds for one step."""
    if not on_gpu:
        return {"NumPy": median_seconds(functools.partial(sweep_in_place, u.copy(), tests), 5)}

    def step(_, old, __):
        inner, mean = neighbour_mean(old)
        new = old.at[inner].set(mean)
        return (new, abs(new - old).max()) if tests else new

    large = u.size > 1 << 22
    found = jax_loop(step, u, 20 if large else 1000, tests) if u.dtype == np.float32 else {}
    return found | (tested_jacobi_in_torch(u) if large and tests else {})


def warping_kernel(cuda, length):
    size = length + 1

    @cuda.jit
    def by_diagonals(series, distances):
        """A block for each pair, a thread for each row, and a barrier after each anti-diagonal."""
        recent = cuda.shared.array((3, size), np.float32)
        row = cuda.threadIdx.x
        for age in range(3):
            recent[age, row] = recent[age, row + 1] = np.inf
        x, last = series[cuda.blockIdx.x, row], np.float32(0)
        for diagonal in range(2 * length - 1):
            cuda.syncthreads()
            if 0 <= diagonal - row < length:
                one, two = recent[(diagonal + 2) % 3], recent[(diagonal + 1) % 3]
                gap = x - series[cuda.blockIdx.y, diagonal - row]
                last = gap * gap + (min(one[row], one[row + 1], two[row]) if diagonal else last)
                recent[diagonal % 3, row + 1] = last
        if row == length - 1:
            distances[cuda.blockIdx.x, cuda.blockIdx.y] = last

    return by_diagonals


@peer("Numba")
def warping_in_numba(cuda, series, distances):
    """Seconds for one pair."""
    count, length = 256, series.shape[1]
    kernel, held = warping_kernel(cuda, length), cuda.to_device(series[:count])
    found = cuda.device_array((count, count), np.float32)

    def work():
        kernel[(count, count), length](held, found)
        cuda.synchronize()

    work()
    np.testing.assert_allclose(found.copy_to_host(), distances[:count, :count], 1e-4)
    return median_seconds(work, 3) / count**2


@forgiven
def warping_in_c(series, distances):
    """Seconds for one pair."""
    count, length = series.shape
    with tempfile.TemporaryDirectory() as folder:
        source = Path(__file__).with_name("scalar_dtw.c")
        flags = ["-O3", "-march=native", "-fopenmp", "-shared", "-fPIC"]
        subprocess.run(["cc", *flags, source, "-o", folder + "/dtw.so"], check=True)
        all_pairs = ctypes.CDLL(folder + "/dtw.so").all_pairs
    found = np.empty((count, count), "f4")
    seconds = median_seconds(lambda: all_pairs(series.ctypes, count, length, found.ctypes), 1)
    np.testing.assert_allclose(found, distances, 1e-4)
    return {"a C loop": seconds / count**2}


@peer("JAX")
def one_warping_in_jax(jax, x, y, distance):
    """A scan over the anti-diagonals, each held by row. Entry 0 is the row above the table."""
    jnp, length = jax.numpy, len(x)

    def run(x, y):
        backwards, outside = jnp.pad(y[::-1], length, constant_values=np.inf), jnp.full(length + 1, np.inf)

        def diagonal(recent, number):
            two, one = recent
            gap = x - jax.lax.dynamic_slice_in_dim(backwards, 2 * length - 1 - number, length)
            cells = gap * gap + jnp.minimum(jnp.minimum(one[1:], one[:-1]), two[:-1])
            return (one, jnp.pad(cells, (1, 0), constant_values=np.inf)), None

        return jax.lax.scan(diagonal, (outside.at[0].set(0), outside), jnp.arange(2 * length - 1))[0][1][-1]

    compiled, given = jax.jit(run), jax.device_put((x, y))
    return median_seconds(lambda: np.testing.assert_equal(float(compiled(*given)), distance), 1)
