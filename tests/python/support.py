"""Daemons of the tests' own, and plain loops to compare with."""

import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("GPUMAT_TEST_BUILD", ROOT / "build"))
BIN = BUILD / "bin"

# Most tests are of the client, and this executor spares them the compiler.
PLAIN = {"device": "reference"}
ENDLESS = {"formula": "u[i] = u[i] + 1", "u": np.zeros(64), "steps": 2**60, **PLAIN}


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


def answers(path):
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(path)) == 0


def python(code, **options):
    return subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True, **options)


def open_descriptors():
    return len(os.listdir("/proc/self/fd"))


def shared_mappings():
    lines = Path("/proc/self/maps").read_text().splitlines()
    return [line for line in lines if "memfd:gpumat" in line and " rw-s " in line]


class Daemon:
    def __init__(self, folder, limits="", program="gpumatd", device="cpu"):
        self.path = str(folder / "socket")
        (folder / "settings").write_text(f"[limits]\n{limits}\n")
        self.command = [BIN / program, "--socket", self.path, "--device", device, "--config", folder / "settings"]
        self.start()

    def start(self):
        self.process = subprocess.Popen(self.command, stderr=subprocess.DEVNULL)
        eventually(lambda: answers(self.path) or self.process.poll() is not None)
        assert self.process.poll() is None, "the daemon did not start"

    def kill(self):
        self.process.kill()
        self.process.wait()
        eventually(lambda: not answers(self.path))  # a worker that is just being started holds the socket too


class Forwarder:
    """Passes bytes and drops descriptors, as ssh does."""

    def __init__(self, path, target):
        self.path, self.target = str(path), target
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.bind(self.path)
        self.listener.listen()
        self.streams, self.threads = [self.listener], []
        self.spawn(self.accept)

    def spawn(self, *work):
        self.threads.append(threading.Thread(target=work[0], args=work[1:], daemon=True))
        self.threads[-1].start()

    def accept(self):
        with suppress(OSError):
            while True:
                near, far = self.listener.accept()[0], socket.socket(socket.AF_UNIX)
                self.streams += [near, far]
                far.connect(self.target)
                self.spawn(self.pump, near, far)
                self.spawn(self.pump, far, near)

    def pump(self, source, sink):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)

    def close(self):
        for stream in self.streams:
            with suppress(OSError):
                stream.shutdown(socket.SHUT_RDWR)
        for thread in self.threads:
            thread.join()
        for stream in self.streams:
            stream.close()


def edit_distance(a, b):
    row = list(range(len(b) + 1))
    for i, one in enumerate(a, 1):
        before, row = row, [i]
        for j, other in enumerate(b, 1):
            row.append(min(before[j] + 1, row[-1] + 1, before[j - 1] + (one != other)))
    return row[-1]


def local_score(a, b, match, mismatch, gap):
    table = np.zeros((len(a) + 1, len(b) + 1), int)
    for i, j in np.ndindex(len(a), len(b)):
        pair = table[i, j] + (match if a[i] == b[j] else mismatch)
        table[i + 1, j + 1] = max(0, pair, table[i, j + 1] - gap, table[i + 1, j] - gap)
    return table.max()


def warping_distance(x, y):
    table = np.full((len(x) + 1, len(y) + 1), np.inf)
    table[0, 0] = 0
    for i, j in np.ndindex(len(x), len(y)):
        table[i + 1, j + 1] = np.sum((x[i] - y[j]) ** 2) + np.min([table[i, j], table[i, j + 1], table[i + 1, j]])
    return np.sqrt(table[-1, -1])


def all_pairs(measure, rows, columns):
    return np.array([[measure(row, column) for column in columns] for row in rows])
