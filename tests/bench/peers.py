"""The same work in other libraries. Each function gives seconds by peer, for those that are installed."""

import ctypes
import functools
import importlib
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from product import median_seconds

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


@functools.cache
def installed(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        return None


@functools.cache
def cub(count):
    """CUB's argmin kernels, and a copy on the device, for `count` float32."""
    compiler = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
    if not compiler:
        return {}
    with tempfile.TemporaryDirectory() as folder:
        source = Path(__file__).with_name("cub_argmin.cu")
        subprocess.run([compiler, "-O2", "-arch=native", source, "-o", folder + "/cub"], check=True)
        return json.loads(
            subprocess.run([folder + "/cub", str(count)], check=True, capture_output=True).stdout
        )


def argmin(x, on_gpu):
    found = {"NumPy": median_seconds(lambda: np.where(x == -1, np.inf, x).argmin(), 1)}
    if on_gpu and (cupy := installed("cupy")):
        c = cupy.asarray(x)
        found["CuPy"] = median_seconds(lambda: int(cupy.where(c == -1, cupy.float32("inf"), c).argmin()), 5)
    if on_gpu and (torch := installed("torch")):
        t = torch.from_numpy(x).cuda()
        found["PyTorch"] = median_seconds(lambda: t.masked_fill(t == -1, torch.inf).argmin().item(), 5)
    if on_gpu and (jax := installed("jax")):
        j, run = jax.device_put(x), jax.jit(lambda a: jax.numpy.where(a == -1, np.inf, a).argmin())
        found["JAX"] = median_seconds(lambda: int(run(j)), 5)
    return found


def neighbour_mean(u):
    inner = (slice(1, -1),) * u.ndim
    sides = (slice(None, -2), slice(2, None))
    shifted = [u[inner[:axis] + (side,) + inner[axis + 1 :]] for axis in range(u.ndim) for side in sides]
    return inner, sum(shifted[1:], shifted[0]) / len(shifted)


def jacobi_in_jax(jax, u, steps, tests):
    def step(state):
        inner, mean = neighbour_mean(state[0])
        new = state[0].at[inner].set(mean)
        return new, abs(new - state[0]).max() if tests else state[1], state[2] + 1

    def run(start):
        return jax.lax.while_loop(
            lambda s: (s[1] >= 0) & (s[2] < steps), step, (start, start.dtype.type(1), 0)
        )

    held, compiled = jax.device_put(u), jax.jit(run)
    return median_seconds(lambda: jax.block_until_ready(compiled(held)), 3) / steps


def jacobi(u, tests, on_gpu):
    """Seconds for one step."""
    if on_gpu:
        jax = installed("jax") if u.dtype == np.float32 else None
        return {"JAX": jacobi_in_jax(jax, u, 20 if u.size > 1 << 22 else 1000, tests)} if jax else {}

    def step():
        inner, mean = neighbour_mean(u)
        change = abs(mean - u[inner]).max() if tests else 0
        u[inner] = mean
        return change

    u = u.copy()
    return {"NumPy": median_seconds(step, 5)}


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


def warping_in_c(series):
    count, length = series.shape
    with tempfile.TemporaryDirectory() as folder:
        source = Path(__file__).with_name("scalar_dtw.c")
        flags = ["-O3", "-march=native", "-fopenmp", "-shared", "-fPIC"]
        subprocess.run(["cc", *flags, source, "-o", folder + "/dtw.so"], check=True)
        all_pairs = ctypes.CDLL(folder + "/dtw.so").all_pairs
    distances = np.empty((count, count), "f4")
    return median_seconds(lambda: all_pairs(series.ctypes, count, length, distances.ctypes), 1) / count**2


def warping(series, on_gpu):
    """Seconds for one pair."""
    if not on_gpu:
        return {"a C loop": warping_in_c(series)} if series.dtype == np.float32 else {}
    np.row_stack = np.vstack  # Numba's CUDA target still calls it
    cuda = installed("numba.cuda") if series.dtype == np.float32 else None
    if not cuda:
        return {}
    count, length = 256, series.shape[1]
    kernel, held = warping_kernel(cuda, length), cuda.to_device(series[:count])
    distances = cuda.device_array((count, count), np.float32)
    seconds = median_seconds(lambda: (kernel[(count, count), length](held, distances), cuda.synchronize()), 3)
    return {"Numba": seconds / count**2}
