"""Large arrays travel in memory files, whose descriptors cross the socket."""

from __future__ import annotations

import ctypes
import fcntl
import io
import mmap
import os
import threading
import weakref
from collections.abc import Iterable

import numpy as np

from .errors import OutOfMemory
from .inputs import Array

# By number and through libc, since a Python that was built for old systems lacks these names.
_CLOEXEC_AND_SEALING, _ADD_SEALS, _SEAL_SIZE, _SEAL_WRITE = 0b11, 1033, 0b111, 0b1000
_libc = ctypes.CDLL(None, use_errno=True)

# The mmap module holds a descriptor for as long as a mapping lasts, and a thousand results would use them up.
_libc.mmap.restype = ctypes.c_ssize_t
_libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_long]
_libc.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]

_MAPPED_FROM_BYTES = 4 << 20  # a process may have only 65,530 mappings
_BYTES_FOR_A_THREAD = 8 << 20
_MOST_THREADS = 8


class _Mapping:
    """`np.asarray` gives a file's first bytes, which are unmapped with the last array that uses them."""

    def __init__(self, descriptor: int, size: int) -> None:
        address = _libc.mmap(None, size, mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE, descriptor, 0)
        if address == -1:
            raise OutOfMemory(f"cannot map {size} bytes: {os.strerror(ctypes.get_errno())}")
        self.__array_interface__ = {"version": 3, "typestr": "|u1", "shape": (size,), "data": (address, False)}
        weakref.finalize(self, _libc.munmap, address, size).atexit = False


class Descriptor(io.FileIO):
    """Closes with its last reference, and runs no Python code for that, in which Ctrl-C could strike."""

    __del__ = io.FileIO.close


class MemoryFile:
    """Closed by `close`, or else with its last reference."""

    def __init__(self) -> None:
        try:  # through `map`, since Ctrl-C strikes just after a plain call, and the number would have no owner yet
            (owner,) = map(Descriptor, map(_libc.memfd_create, [b"gpumat"], [_CLOEXEC_AND_SEALING]))
        except ValueError:  # the number is -1
            raise OSError(ctypes.get_errno(), f"cannot make shared memory: {os.strerror(ctypes.get_errno())}") from None
        self.descriptor, self.close = owner.fileno(), owner.close

    def fill(self, arrays: Iterable[tuple[int, Array]]) -> None:
        """Writes each array at its offset. The file can then no longer change, so the daemon need not copy it."""
        for offset, array in arrays:
            data = np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
            done = 0
            while done < len(data):
                done += os.pwrite(self.descriptor, data[done:], offset + done)
        fcntl.fcntl(self.descriptor, _ADD_SEALS, _SEAL_SIZE | _SEAL_WRITE)

    def share(self, size: int) -> Array:
        """Fixes the size, and gives the bytes that both sides can write."""
        os.ftruncate(self.descriptor, size)
        fcntl.fcntl(self.descriptor, _ADD_SEALS, _SEAL_SIZE)
        try:
            return np.frombuffer(mmap.mmap(self.descriptor, size), np.uint8)
        except OSError as error:
            raise OutOfMemory(f"cannot map {size} bytes: {error.strerror}") from None


def bytes_of(descriptor: int, offset: int, size: int) -> Array:
    """Part of a sealed file, as writable bytes that outlast the descriptor."""
    if size >= _MAPPED_FROM_BYTES:
        return np.asarray(_Mapping(descriptor, offset + size))[offset:]
    data = np.empty(size, np.uint8)
    if os.preadv(descriptor, [data.data], offset) != size:
        raise OSError("the file of a result is shorter than its array")
    return data


def copy(target: Array, source: Array) -> None:
    """One thread copies at a fraction of the speed of a GPU's bus, so large arrays get several."""
    axis = next((each for each, length in enumerate(source.shape) if length >= _MOST_THREADS), 0)
    count = min(source.nbytes // _BYTES_FOR_A_THREAD, _MOST_THREADS, len(os.sched_getaffinity(0)))
    if count < 2:
        np.copyto(target, source)
        return
    failures: list[BaseException] = []

    def copy_part(to: Array, part: Array) -> None:
        try:
            np.copyto(to, part)
        except BaseException as failure:
            failures.append(failure)

    parts = zip(np.array_split(target, count, axis), np.array_split(source, count, axis), strict=True)
    threads = [threading.Thread(target=copy_part, args=part, name="gpumat-copy") for part in parts]
    try:
        for thread in threads:
            thread.start()
    except RuntimeError:  # no thread is to be had, as while the interpreter exits
        np.copyto(target, source)
    for thread in threads:
        if thread.ident is not None:
            thread.join()
    if failures:
        raise failures[0]
