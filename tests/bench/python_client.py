"""What a Python program waits for, through the package in client/python (here, or on PYTHONPATH)."""

import importlib
import sys
from pathlib import Path

import numpy as np
import turns
from product import median_seconds
from report import Row


def small(client, device):
    x = np.random.default_rng(1).random(1024, "f4")
    wanted = x.argmin()
    for _ in range(200):
        assert client.argmin(x, skip=-1, device=device).index == wanted
    seconds = median_seconds(lambda: client.argmin(x, skip=-1, device=device).index, 5001)
    yield Row("argmin of 4 KiB, called from Python", seconds, "us")

    def many():
        futures = [client.submit.argmin(x, device=device) for _ in range(2000)]
        assert all(future.result().index == wanted for future in futures)

    yield Row("the same as one of 2,000 futures", median_seconds(many, 3) / 2000, "us")


def large(client, device, cells):
    x = np.random.default_rng(2).random(cells, "f4")
    wanted = x.argmin()

    def least():
        assert client.argmin(x, device=device).index == wanted

    yield Row(f"argmin of {x.nbytes >> 20} MiB in a NumPy array", median_seconds(least, 7), "ms")

    def doubled():
        return client.iterate("u[i] = 2 * u[i]", u=x, steps=1, device=device).value

    assert all(np.array_equal(doubled(), 2 * x) for _ in range(2))
    yield Row(f"{x.nbytes >> 20} MiB from NumPy through a formula and back", median_seconds(doubled, 5), "ms")


def rows(product, options):
    sys.path.append(str(Path(__file__).resolve().parent / "../../client/python"))
    with importlib.import_module("gpumat").Client(product.path) as client:
        turns.quiet()
        yield from small(client, product.device)
        yield from large(client, product.device, 2**26 if options.on_gpu else 2**24)
