"""One socket: frames out, messages in."""

from __future__ import annotations

import os
import select
import socket
import time
import weakref
from array import array
from contextlib import suppress
from itertools import starmap
from typing import Any

import msgpack

from .errors import BadRequest, NoDaemon, from_reply
from .memory import Descriptor, MemoryFile
from .wire import REPLY, REQUEST, Decoder

_READ_BYTES = 128 << 10
_CONTROL_BYTES = socket.CMSG_SPACE(128 * 4)
_POLL_SECONDS = 500e-6
_CORES_TO_SPARE_ONE = 4
_NO_SIGNAL, _CLOEXEC, _TRUNCATED = map(int, (socket.MSG_NOSIGNAL, socket.MSG_CMSG_CLOEXEC, socket.MSG_CTRUNC))

_open_streams: weakref.WeakSet[socket.socket] = weakref.WeakSet()


def _close_inherited() -> None:
    """A child that held its parent's connections would keep their jobs running after the parent had died."""
    for stream in list(_open_streams):
        stream.close()


os.register_at_fork(after_in_child=_close_inherited)


class Unheard(NoDaemon):
    """The daemon left before it had read the request, so it is safe to send that again."""


def lost() -> NoDaemon:
    return NoDaemon("the daemon closed the connection; it may have been stopped")


class Channel:
    """One thread may send while another receives."""

    def __init__(self, stream: socket.socket) -> None:
        _open_streams.add(stream)
        self._stream = stream
        self.release = weakref.finalize(self, stream.close)
        self.release.atexit = False  # the user's own exit handlers may still call
        self.decoder = Decoder()
        self._unpacker = msgpack.Unpacker(object_hook=self.decoder.decode, max_buffer_size=1 << 40)
        self._space = memoryview(bytearray(_READ_BYTES))
        self._read_arguments = [((self._space,), _CONTROL_BYTES, _CLOEXEC)]
        self._readable = select.poll()
        self._readable.register(stream, select.POLLIN)
        self._may_poll = len(os.sched_getaffinity(0)) >= _CORES_TO_SPARE_ONE
        self.passes_descriptors = self._probe()

    def _probe(self) -> bool:
        """A socket that ssh forwards drops descriptors without a word."""
        self.send(msgpack.packb([REQUEST, 1, "status", [{"fds": 1}]]), MemoryFile())
        failure = self.receive()[2]
        if failure and failure["code"] != BadRequest.code:
            raise from_reply(failure)
        return not failure

    def send(self, frame: bytes, file: MemoryFile | None = None) -> bool:
        """False if the daemon has hung up. What it said last can still be received."""
        try:
            if file is None:
                self._stream.sendall(frame, _NO_SIGNAL)
                return True
            rights = (socket.SOL_SOCKET, socket.SCM_RIGHTS, array("i", [file.descriptor]))
            sent = self._stream.sendmsg([frame], [rights], _NO_SIGNAL)
            if sent < len(frame):
                self._stream.sendall(memoryview(frame)[sent:], _NO_SIGNAL)
        except (BrokenPipeError, ConnectionResetError):
            return False
        return True

    def _poll_briefly(self) -> None:
        """Waking from sleep can take longer than a short job does."""
        poll, now = self._readable.poll, time.perf_counter
        until = now() + _POLL_SECONDS
        while not poll(0) and now() < until:
            os.sched_yield()

    def _adopt(self, control: list[tuple[int, int, bytes]]) -> None:
        """Empties the list, and may be repeated after Ctrl-C."""
        while control:
            _, kind, data = control[0]
            owners = map(Descriptor, array("i", data) if kind == socket.SCM_RIGHTS else ())
            del control[0]
            self.decoder.descriptors += owners

    def _read(self) -> None:
        control: list[tuple[int, int, bytes]] = []
        try:  # Ctrl-C strikes just after a plain call, and what that had received would stay open
            ((size, control, flags, _),) = starmap(self._stream.recvmsg_into, self._read_arguments)
            self._adopt(control)
        except ConnectionResetError:
            raise Unheard(lost().message) from None
        except BaseException:
            self._adopt(control)
            raise
        if flags & _TRUNCATED:
            raise OSError("a result was lost, because this process has too many open files")
        if size == 0:
            raise lost()
        self._unpacker.feed(self._space[:size])

    def receive(self, eagerly: bool = False) -> list[Any]:
        """The next message. After an exception the channel cannot be used."""
        while (message := next(self._unpacker, None)) is None:
            if eagerly and self._may_poll:
                self._poll_briefly()
            self._read()
        if message[0] == REPLY:
            if message[3]:
                if count := message[3].pop("fds", 0):
                    del self.decoder.descriptors[:count]
            elif message[1] == 0:  # no request has that id: the connection itself is refused
                raise from_reply(message[2])
        return message  # type: ignore[no-any-return]

    def has_hung_up(self) -> bool:
        watch = select.poll()
        watch.register(self._stream, select.POLLRDHUP)
        return bool(watch.poll(0))

    def hang_up(self) -> None:
        """Stops the connection's jobs, and wakes the threads that use it. `release` then closes the socket."""
        with suppress(OSError):
            self._stream.shutdown(socket.SHUT_RDWR)
