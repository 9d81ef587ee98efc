"""A connection that one caller has to itself, from sending a request until its reply."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from .channel import Channel, Unheard
from .errors import NoDaemon, OutOfMemory
from .inputs import Array
from .memory import MemoryFile, copy
from .results import Result
from .wire import REPLY, Encoder, aligned, offsets_of

OnProgress: TypeAlias = Callable[[Result], object]

_NUMBER = 1  # of every request, since each is answered before the next
_LARGEST_BUFFER = 2 << 30
_HEADROOM = 1.25


class Connection:
    """Large arrays pass through a registered buffer, which the GPU reads and writes directly.

    Inputs are copied to its front, and results are copied out of the rest, so callers never hold any of it.
    """

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self._encoder = Encoder()
        self._buffer = 0  # the daemon's number for it
        self._refused_bytes: float = _LARGEST_BUFFER + 1 if self.channel.passes_descriptors else 0
        self._reply_bytes: dict[str, int] = {}  # of the methods whose last result was large
        self.buffer_used_at = math.inf

    def close(self) -> None:
        self.channel.hang_up()
        self.channel.release()

    def _exchange(self, frame: bytes, file: MemoryFile | None, on_progress: OnProgress | None) -> list[Any]:
        channel = self.channel
        was_sent = channel.send(frame, file)
        if file:
            file.close()
        try:
            while (message := channel.receive(eagerly=True))[0] != REPLY:
                if on_progress and message[1] == "progress":
                    on_progress(message[2][0])
        except NoDaemon as error:
            if was_sent:
                raise
            raise Unheard(error.message) from None
        return message

    def _ask(self, method: str, parameters: dict[str, Any], file: MemoryFile | None = None) -> Any:
        return self._exchange(self._encoder.pack(_NUMBER, method, parameters)[0], file, None)[3]

    def _has_buffer_of(self, size: int) -> bool:
        """Replaces a buffer that is too small. Without one, the arrays go in files of their own."""
        decoder = self.channel.decoder
        if size > len(decoder.buffer) and size < self._refused_bytes:
            if self._buffer:
                self._ask("unregister", {"buffer": self._buffer})
            self._buffer, decoder.buffer = 0, np.empty(0, np.uint8)
            file = MemoryFile()
            try:
                shared = file.share(aligned(int(size * _HEADROOM)))
            except OutOfMemory:
                return False
            if registered := self._ask("register", {"fds": 1}, file):
                self._buffer, decoder.buffer = registered["buffer"], shared
            else:
                self._refused_bytes = size
        return size <= len(decoder.buffer)

    def _stage(self, method: str, parameters: dict[str, Any], large: list[Array]) -> tuple[bytes, MemoryFile | None]:
        *offsets, end = offsets_of(large)
        # `put` adopts a sealed file as it is, but would have to copy from a buffer.
        if method != "put" and self._has_buffer_of(end + self._reply_bytes.get(method, 0)):
            self.buffer_used_at = time.monotonic()
            for offset, array in zip(offsets, large, strict=True):
                copy(np.ndarray(array.shape, array.dtype, self.channel.decoder.buffer, offset), array)
            if method in self._reply_bytes:
                parameters = {**parameters, "reply_buffer": self._buffer, "reply_offset": end}
            places = ({"buffer": self._buffer, "offset": offset} for offset in offsets)
            return self._encoder.repack(_NUMBER, method, parameters, places), None
        if large and self.channel.passes_descriptors:
            return self._encoder.repack_with_file(_NUMBER, method, parameters, large)
        return self._encoder.repack_as_bytes(_NUMBER, method, parameters, large), None

    def call(self, method: str, parameters: dict[str, Any], on_progress: OnProgress | None) -> list[Any]:
        """The reply. After an exception, a job may be running and the connection must be closed."""
        frame, large = self._encoder.pack(_NUMBER, method, parameters)
        file = None
        if large or method in self._reply_bytes:
            frame, file = self._stage(method, parameters, large)
            self._reply_bytes.pop(method, None)
        reply = self._exchange(frame, file, on_progress)
        decoder = self.channel.decoder
        if decoder.large_bytes:
            if "run" in reply[3]:  # only jobs can write into a buffer
                self._reply_bytes[method] = decoder.large_bytes
            decoder.large_bytes = 0
        return reply
