"""Large arrays on their way to the device and back: by file, by registered buffer and as bytes."""

import fcntl
import json
import mmap
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import peers
import turns
from product import kept, median_seconds
from report import Row


@contextmanager
def registered(product, size):
    """Gives the buffer's number, and its memory as float32."""
    with open(os.memfd_create("buffer", os.MFD_ALLOW_SEALING), "r+b") as file:
        file.truncate(size)
        fcntl.fcntl(file, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW)
        memory = mmap.mmap(file.fileno(), size)
        product.send("register", {"fds": 1}, [file.fileno()])
    number = product.receive()["buffer"]
    yield number, np.frombuffer(memory, "f4")
    product.call("unregister", buffer=number)


def from_file(product, path, x, wanted, others):
    command = [product.programs / "gpumat", "argmin", path, "--json"]
    command += ["--socket", product.path, "--device", product.device]

    def work():
        done = subprocess.run(command, check=True, capture_output=True)
        assert json.loads(done.stdout)["index"] == wanted

    seconds = median_seconds(work, 9)
    path.unlink()
    what = f"argmin of {x.nbytes >> 20:,} MiB in a cached file"
    return Row(what, seconds, "ms", note="the whole command", peers=others, goal="S3 file")


def from_buffer(product, x, others):
    with registered(product, x.nbytes) as (number, cells):
        cells[:] = x
        places = iter(range(12345, x.size, x.size // 13))

        def work():
            place = next(places)
            cells[place] = -place
            shared = {"dtype": "float32", "shape": [x.size], "buffer": number}
            assert product.job("argmin", x=shared)["index"] == place

        seconds = median_seconds(work, 11)
    what = f"argmin of {x.nbytes >> 20:,} MiB in a registered buffer"
    return Row(what, seconds, "ms", peers=others, goal="S3 buffer")


def results(product, x, goal=""):
    product.keep(x, x=x.shape)
    job = {"formula": "u[i] = x[i] + 1; return u", "inputs": {"x": kept("x")}, "steps": 1}
    work = f"a result of {x.nbytes >> 20:,} MiB"
    with registered(product, x.nbytes) as (number, cells):
        assert product.job("iterate", reply_buffer=number, **job)["value"]["offset"] == 0
        np.testing.assert_array_equal(cells, x + 1)
        seconds = product.time(11, "iterate", reply_buffer=number, **job)[0]
    yield Row(work + " into a registered buffer", seconds, "ms", goal=goal)
    for way, reply_fds in ((" by descriptor", True), (" as bytes", False)):
        np.testing.assert_array_equal(product.job("iterate", reply_fds=reply_fds, **job)["value"], x + 1)
        yield Row(work + way, product.time(3, "iterate", reply_fds=reply_fds, **job)[0], "ms")
    product.drop("x")


def rows(product, options):
    x = np.random.default_rng(1).random(1 << (28 if options.on_gpu else 24), "f4")
    path, wanted, with_peers = Path(product.folder.name) / "x.npy", x.argmin(), options.on_gpu and options.peers
    np.save(path, x)
    if with_peers:
        peers.start_up("PyTorch")
    turns.quiet()
    others = peers.argmin_in_torch(x, wanted, 3, False) if with_peers else {}
    yield from_file(product, path, x, wanted, others)
    yield from_buffer(product, x, others)
    yield from results(product, x[: x.size // 4], "S7")
    yield from results(product, x[: 1 << 20])
