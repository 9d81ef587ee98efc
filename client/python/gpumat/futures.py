"""Requests that nobody waits for: they share one connection, with a thread that sends and one that receives."""

from __future__ import annotations

import concurrent.futures
import itertools
import os
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import msgpack

from .channel import Channel, Unheard, lost
from .connection import OnProgress
from .errors import from_reply
from .memory import MemoryFile
from .results import Result, finished
from .wire import REPLY, REQUEST, Encoder

# Half of where the daemon stops reading, so that it always hears a cancel.
MOST_SENT, MOST_FILES = 512, 64
IDLE_SECONDS = 10.0


class _Condition(threading.Condition):
    """The standard one enters and leaves in Python code, where Ctrl-C can strike and leave the lock held for good."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        super().__init__(self.lock)

    if not TYPE_CHECKING:
        __enter__ = property(attrgetter("lock.__enter__"))
        __exit__ = property(attrgetter("lock.__exit__"))


class Future(concurrent.futures.Future[Result]):
    """A result to come. It works with `concurrent.futures.wait` and `asyncio.wrap_future`.

    `cancel` also stops a job that is running. Callbacks run on the client's thread, and must not wait for a future.
    """

    def __init__(self) -> None:
        super().__init__()
        self._condition = _Condition()
        self._process = os.getpid()

    def _check_process(self) -> None:
        if self._process != os.getpid() and not self.done():
            raise RuntimeError("this future belongs to the process that submitted it, and cannot finish after a fork")

    def result(self, timeout: float | None = None) -> Result:
        self._check_process()
        return super().result(timeout)

    def exception(self, timeout: float | None = None) -> BaseException | None:
        self._check_process()
        return super().exception(timeout)

    def _settle(self, outcome: Result | BaseException) -> None:
        with suppress(concurrent.futures.InvalidStateError):  # it has been cancelled
            if isinstance(outcome, BaseException):
                self.set_exception(outcome)
            else:
                self.set_result(outcome)


@dataclass(eq=False)
class _Request:
    number: int
    method: str
    keys: frozenset[str]
    on_progress: OnProgress | None
    future: Future
    frame: bytes = b""
    file: MemoryFile | None = None


class Pipeline:
    """The daemon gets the requests in the order of their submission."""

    def __init__(self, channel: Channel) -> None:
        self._channel, self._process = channel, os.getpid()
        self._numbers = itertools.count(2)
        self._own = threading.local()
        self._changed = _Condition()
        self._unsent: deque[_Request] = deque()
        self._sent: dict[int, _Request] = {}
        self._cancels: list[int] = []
        self._files = 0
        self._is_open = True
        self._sender = threading.Thread(target=self._send_all, name="gpumat-send", daemon=True)
        self._receiver = threading.Thread(target=self._receive_all, name="gpumat-receive", daemon=True)
        self._sender.start()
        self._receiver.start()

    def is_open(self) -> bool:
        with self._changed:
            return self._is_open and not self._channel.has_hung_up()

    def _encode(self, request: _Request, parameters: dict[str, Any]) -> None:
        if not hasattr(self._own, "encoder"):
            self._own.encoder = Encoder()
        encoder, head = self._own.encoder, (request.number, request.method, parameters)
        request.frame, large = encoder.pack(*head)
        if large and self._channel.passes_descriptors:
            request.frame, request.file = encoder.repack_with_file(*head, large)
        elif large:
            request.frame = encoder.repack_as_bytes(*head, large)

    def submit(self, method: str, parameters: dict[str, Any], on_progress: OnProgress | None) -> Future | None:
        """Copies the inputs, and queues the request. None if the connection has closed in the meantime."""
        number = next(self._numbers) % 0xFFFFFFFF or next(self._numbers) % 0xFFFFFFFF
        request = _Request(number, method, frozenset(parameters), on_progress, Future())
        self._encode(request, parameters)
        request.future.add_done_callback(lambda future: self._on_done(number, future))
        with self._changed:
            if request.file and threading.current_thread() is not self._receiver:
                self._changed.wait_for(lambda: self._files < MOST_FILES or not self._is_open)
            if not self._is_open:
                return None
            self._files += request.file is not None
            self._unsent.append(request)
            self._changed.notify_all()
        return request.future

    def _on_done(self, number: int, future: concurrent.futures.Future[Result]) -> None:
        if future.cancelled():
            future.set_running_or_notify_cancel()  # for those in `wait` and `as_completed`
        if self._process != os.getpid():
            return
        with self._changed:
            if number in self._sent:
                self._cancels.append(number)
                self._changed.notify_all()

    def _has_work(self) -> bool:
        return not self._is_open or bool(self._cancels or (self._unsent and len(self._sent) < MOST_SENT))

    def _next_frame(self) -> tuple[bytes, MemoryFile | None] | None:
        with self._changed:
            while self._is_open:
                if not self._changed.wait_for(self._has_work, IDLE_SECONDS):
                    self._is_open = bool(self._sent)
                elif self._cancels:
                    return msgpack.packb([REQUEST, 0xFFFFFFFF, "cancel", [{"id": self._cancels.pop()}]]), None
                elif self._is_open and (request := self._unsent.popleft()).future.done():
                    self._forget(request)
                elif self._is_open:
                    self._sent[request.number] = request
                    frame, request.frame = request.frame, b""
                    return frame, request.file
        return None

    def _forget(self, request: _Request) -> None:
        self._files -= request.file is not None
        if request.file or self._unsent:
            self._changed.notify_all()

    def _send_all(self) -> None:
        with suppress(OSError):
            while outgoing := self._next_frame():
                if not self._channel.send(*outgoing):
                    return  # the receiver still has the daemon's last replies to read
                if outgoing[1]:
                    outgoing[1].close()
        self._channel.hang_up()

    def _report_progress(self, progress: Result) -> None:
        request = self._sent.get(progress["id"])
        if request and request.on_progress and not request.future.done():
            try:
                request.on_progress(progress)
            except Exception as error:
                request.future._settle(error)

    def _deliver(self, number: int, failure: Result | None, result: Result) -> None:
        with self._changed:
            request = self._sent.pop(number, None)
            if request is None:
                return
            self._forget(request)
        outcome: Result | Exception
        try:
            outcome = from_reply(failure) if failure else finished(request.method, request.keys, result)
        except Exception as error:  # a warning, where warnings are set to raise
            outcome = error
        request.future._settle(outcome)

    def _receive_one(self) -> None:
        kind, *rest = self._channel.receive()
        if kind == REPLY:
            self._deliver(*rest)
        elif rest[0] == "progress":
            self._report_progress(rest[1][0])

    def _receive_all(self) -> None:
        try:
            while True:
                self._receive_one()
        except BaseException as error:
            for request in self._end():
                request.future._settle(lost() if isinstance(error, Unheard) else error)
        self._channel.hang_up()
        self._sender.join()
        self._channel.release()

    def _end(self) -> list[_Request]:
        """Takes no more requests, and gives those that have had no answer."""
        with self._changed:
            unanswered = [*self._sent.values(), *self._unsent]
            self._sent.clear()
            self._unsent.clear()
            self._is_open = False
            self._changed.notify_all()
        return unanswered

    def close(self) -> None:
        """Cancels every request that has had no answer."""
        for request in self._end():
            request.future.cancel()
        self._channel.hang_up()
