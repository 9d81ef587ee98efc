"""MessagePack-RPC frames, and the arrays in them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgpack
import numpy as np

from . import memory
from .errors import TooLarge
from .inputs import DTYPE_NAMES, Array, as_array
from .results import Result

REQUEST, REPLY, NOTIFICATION = range(3)
INLINE_BYTES = 64 << 10
_ALIGNMENT = 256
_DTYPES = {name: dtype for dtype, name in DTYPE_NAMES.items()}


def aligned(size: int) -> int:
    return size + -size % _ALIGNMENT


def offsets_of(arrays: Iterable[Array]) -> list[int]:
    """Where each array starts when they share a file, and then where the last one ends."""
    offsets = [0]
    for array in arrays:
        offsets.append(offsets[-1] + aligned(array.nbytes))
    return offsets


class Encoder:
    """Packs requests. One that has large arrays is packed twice: to find them, and when they have their places."""

    def __init__(self) -> None:
        self._packer = msgpack.Packer(default=self._convert)
        self._large: list[Array] = []
        self._places: Iterator[Mapping[str, Any]] | None = None

    def _convert(self, value: Any) -> Any:
        if type(value) is np.ndarray and (name := DTYPE_NAMES.get(value.dtype)):
            if value.nbytes <= INLINE_BYTES:
                return {"dtype": name, "shape": value.shape, "data": value.tobytes()}
            if self._places is None:
                return self._large.append(value)
            return {"dtype": name, "shape": value.shape, **next(self._places)}
        if isinstance(value, np.dtype | type):
            return np.dtype(value).name
        if isinstance(value, np.generic) and value.dtype in DTYPE_NAMES:
            return value.item()
        if isinstance(value, int):
            raise OverflowError(f"{value} does not fit in 64 bits")
        array = as_array(value)
        return array if isinstance(array, dict) else self._convert(array)

    def pack(self, number: int, method: str, parameters: Mapping[str, Any]) -> tuple[bytes, list[Array]]:
        """The frame, and the large arrays. If there are any, the frame is of no use."""
        large = self._large = []
        try:
            return self._packer.pack((REQUEST, number, method, (parameters,))), large
        finally:
            self._large = []

    def repack(
        self, number: int, method: str, parameters: Mapping[str, Any], places: Iterable[Mapping[str, Any]]
    ) -> bytes:
        """The frame, given the keys that say where each large array is."""
        self._places = iter(places)
        try:
            return self.pack(number, method, parameters)[0]
        finally:
            self._places = None

    def repack_with_file(
        self, number: int, method: str, parameters: Mapping[str, Any], large: list[Array]
    ) -> tuple[bytes, memory.MemoryFile]:
        """The frame, and a file of the large arrays to send with it."""
        offsets, file = offsets_of(large)[:-1], memory.MemoryFile()
        file.fill(zip(offsets, large, strict=True))
        places = ({"fd": 0, "offset": offset} for offset in offsets)
        return self.repack(number, method, {**parameters, "fds": 1}, places), file

    def repack_as_bytes(self, number: int, method: str, parameters: Mapping[str, Any], large: list[Array]) -> bytes:
        """The frame with the large arrays in it, for a socket that passes no descriptors."""
        if any(array.nbytes >= 1 << 32 for array in large):
            raise TooLarge("an array of 4 GiB or more needs a local socket, and this one passes no descriptors")
        # A packer keeps its largest buffer.
        return Encoder().repack(number, method, parameters, ({"data": array.tobytes()} for array in large))


class Decoder:
    """Makes arrays and results of the maps in a reply.

    Attributes:
        descriptors: those that have arrived and belong to the coming replies, oldest first.
        buffer: the connection's registered buffer, if it has one.
        large_bytes: the room that the large arrays decoded so far would take in that buffer.
    """

    def __init__(self) -> None:
        self.descriptors: list[memory.Descriptor] = []
        self.buffer: Array = np.empty(0, np.uint8)
        self.large_bytes = 0

    def decode(self, entries: dict[str, Any]) -> Any:
        # The results in `arrays` have the user's names, but none of them is text.
        if "dtype" not in entries or type(entries["dtype"]) is not str:
            return Result(entries)
        dtype, shape = _DTYPES[entries["dtype"]], entries.get("shape", ())
        if "data" in entries:
            return np.frombuffer(entries["data"], dtype).reshape(shape).copy()
        if "fd" not in entries and "buffer" not in entries:
            return Result(entries)
        offset, size = entries.get("offset", 0), math.prod(shape) * dtype.itemsize
        self.large_bytes += aligned(size)
        if "fd" in entries:
            data = memory.bytes_of(self.descriptors[entries["fd"]].fileno(), offset, size)
        else:
            data = np.empty(size, np.uint8)
            memory.copy(data, self.buffer[offset : offset + size])
        return data.view(dtype).reshape(shape)
