"""A daemon of the benchmark's own, reached through its socket as any client would."""

import ctypes
import fcntl
import math
import mmap
import os
import signal
import socket
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import msgpack
import numpy as np
import turns

SEALS = fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW | fcntl.F_SEAL_WRITE
PR_SET_PDEATHSIG = 1


class Refused(Exception):
    pass


def packed(array):
    return {"dtype": array.dtype.name, "shape": list(array.shape), "data": array.tobytes()}


def unpacked(entry):
    if "data" in entry and "dtype" in entry:
        return np.frombuffer(entry["data"], entry["dtype"]).reshape(entry["shape"])
    return entry


def mapped(value, descriptors):
    """The result, with each array that came by descriptor mapped."""
    if isinstance(value, list):
        return [mapped(item, descriptors) for item in value]
    if not isinstance(value, dict):
        return value
    if "fd" not in value or "dtype" not in value:
        return {key: mapped(item, descriptors) for key, item in value.items()}
    memory = mmap.mmap(descriptors[value["fd"]], 0, mmap.MAP_PRIVATE, mmap.PROT_READ)
    return np.ndarray(value["shape"], value["dtype"], memory, value["offset"])


def end_with_parent():
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, int(signal.SIGTERM))


class Product:
    def __init__(self, programs, device, **environment):
        self.programs, self.device = Path(programs).resolve(), device
        self.folder = tempfile.TemporaryDirectory()
        self.path = self.folder.name + "/socket"
        self.environment = dict(os.environ, GPUMAT_CACHE=self.folder.name + "/cache", **environment)
        command = [self.programs / "gpumatd", "--socket", self.path, "--device", device]
        self.unpacker = msgpack.Unpacker(object_hook=unpacked, max_buffer_size=2**31 - 1)
        self.descriptors = []
        with turns.together():
            self.start(command)
            self.job("sum", x=[1])

    def start(self, command):
        self.daemon = subprocess.Popen(
            command, env=self.environment, stderr=subprocess.DEVNULL, preexec_fn=end_with_parent
        )
        self.socket = socket.socket(socket.AF_UNIX)
        while self.socket.connect_ex(self.path):
            if self.daemon.poll() is not None:
                raise Refused("the daemon did not start")
            time.sleep(0.01)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()
        with turns.together():
            self.daemon.terminate()
            self.daemon.wait()
        self.folder.cleanup()

    def send(self, method, parameters, descriptors=()):
        frame = msgpack.packb([0, 1, method, [parameters]], default=packed)
        sent = socket.send_fds(self.socket, [frame], descriptors) if descriptors else 0
        self.socket.sendall(frame[sent:])

    def receive(self):
        while True:
            for _, _, error, result in self.unpacker:
                if error:
                    raise Refused(error["message"])
                return self.with_descriptors(result) if "fds" in result else result
            data, descriptors, _, _ = socket.recv_fds(self.socket, 1 << 18, 128)
            self.descriptors += descriptors
            if not data:
                raise Refused("the daemon closed the connection")
            self.unpacker.feed(data)

    def with_descriptors(self, result):
        descriptors = [self.descriptors.pop(0) for _ in range(result.pop("fds"))]
        result = mapped(result, descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
        return result

    def call(self, method, /, **parameters):
        self.send(method, parameters)
        return self.receive()

    def job(self, method, /, **parameters):
        with turns.together():
            return self.call(method, device=self.device, **{"reply_fds": True, **parameters})

    def keep(self, array, **shapes):
        """Keeps the array's bytes under each name, in that name's shape."""
        with open(os.memfd_create("array", os.MFD_ALLOW_SEALING), "wb") as memory:
            memory.write(array.data)
            memory.flush()
            fcntl.fcntl(memory, fcntl.F_ADD_SEALS, SEALS)
            for name, shape in shapes.items():
                x = {"dtype": array.dtype.name, "shape": list(shape), "fd": 0, "offset": 0}
                self.send("put", {"name": name, "x": x, "fds": 1}, [memory.fileno()])
                self.receive()

    def keep_sparse(self, name, shape, parts):
        """`parts` are indptr, indices and values."""
        with open(os.memfd_create("matrix", os.MFD_ALLOW_SEALING), "wb") as memory:
            x = {"shape": list(shape)}
            for key, part in parts.items():
                x[key] = {"dtype": part.dtype.name, "shape": [part.size], "fd": 0, "offset": memory.tell()}
                memory.write(part.data)
            memory.flush()
            fcntl.fcntl(memory, fcntl.F_ADD_SEALS, SEALS)
            self.send("put", {"name": name, "x": x, "fds": 1}, [memory.fileno()])
            self.receive()

    def drop(self, *names):
        for name in names:
            self.call("drop", name=name)

    def time(self, repeats, method, /, **parameters):
        """Median seconds by the client's clock, and in kernels. Run the job once before, to compile it."""
        clock, kernel = [], []
        with turns.alone():
            for _ in range(repeats):
                start = time.perf_counter()
                result = self.job(method, **parameters)
                clock.append(time.perf_counter() - start)
                kernel.append(result["run"]["kernel_us"] / 1e6)
        return statistics.median(clock), statistics.median(kernel)

    def enough_steps(self, method, /, **job):
        """A count of steps that takes the kernels 0.1 s or more, and their seconds. It fills whole passes."""
        steps = 24
        with turns.alone():
            while (seconds := self.time(1, method, steps=steps, **job)[1]) < 0.1:
                steps = 24 * math.ceil(steps / 24 * 0.11 / seconds)
        return steps, seconds

    def seconds_a_step(self, method, /, **job):
        """By the client's clock, as the difference between runs of n and 2n steps."""
        with turns.alone():
            steps, _ = self.enough_steps(method, **job)
            once, twice = (self.time(3, method, steps=count, **job)[0] for count in (steps, 2 * steps))
        return (twice - once) / steps


def kept(name):
    return {"name": name}


def median_seconds(work, repeats):
    """After one run that is not timed."""
    with turns.together():
        work()
    seconds = []
    with turns.alone():
        for _ in range(repeats):
            start = time.perf_counter()
            work()
            seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)
