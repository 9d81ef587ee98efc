"""The connections to one daemon. Each blocking call borrows one, so threads never wait for each other."""

from __future__ import annotations

import math
import threading
import time
from contextlib import suppress
from typing import Any

from .channel import Channel, Unheard
from .connection import Connection, OnProgress
from .errors import Busy, NoDaemon, from_reply
from .futures import Future, Pipeline
from .locate import Locator
from .results import Result

IDLE_SECONDS = 10.0


class Pool:
    def __init__(self, locator: Locator) -> None:
        self._locator = locator
        self._idle: list[Connection] = []  # changed only by single operations, which need no lock
        self._lock = threading.Lock()
        self._pipeline: Pipeline | None = None
        self._sweeper: threading.Timer | None = None
        self._is_closed = False

    def _open(self) -> Channel:
        stream = self._locator.connect()
        with suppress(NoDaemon):
            return Channel(stream)
        return Channel(self._locator.connect())  # that one was just leaving

    def call(self, method: str, parameters: dict[str, Any], on_progress: OnProgress | None) -> Result:
        while True:
            try:
                connection, is_new = self._idle.pop(), False
            except IndexError:
                connection, is_new = Connection(self._open()), True
            try:
                _, _, failure, result = connection.call(method, parameters, on_progress)
                break
            except BaseException as error:  # Ctrl-C too: closing is what stops the job
                connection.close()
                if not isinstance(error, Unheard):
                    raise
                if is_new:
                    raise NoDaemon(error.message) from None
        self._idle.append(connection)
        if self._is_closed or (failure and failure["code"] == Busy.code):  # as from a daemon that is stopping
            self._close_idle(math.inf)
        elif connection.buffer_used_at < math.inf and not (self._sweeper and self._sweeper.is_alive()):
            self._sweep_later()
        if failure:
            raise from_reply(failure)
        return result  # type: ignore[no-any-return]

    def submit(self, method: str, parameters: dict[str, Any], on_progress: OnProgress | None) -> Future:
        while True:
            with self._lock:
                if self._pipeline is None or not self._pipeline.is_open():
                    self._pipeline = Pipeline(self._open())
                pipeline = self._pipeline
            if future := pipeline.submit(method, parameters, on_progress):
                return future

    def _close_idle(self, until: float) -> None:
        for connection in list(self._idle):
            if connection.buffer_used_at <= until:
                with suppress(ValueError):  # another thread has borrowed it
                    self._idle.remove(connection)
                    connection.close()

    def _sweep_later(self) -> None:
        """A buffer is locked in memory, so it must not outlast its use by long."""
        timer = self._sweeper = threading.Timer(IDLE_SECONDS, self._sweep)
        timer.name, timer.daemon = "gpumat-sweep", True
        with suppress(RuntimeError):  # the interpreter is exiting
            timer.start()

    def _sweep(self) -> None:
        self._close_idle(time.monotonic() - IDLE_SECONDS)
        self._sweeper = None
        if any(connection.buffer_used_at < math.inf for connection in list(self._idle)):
            self._sweep_later()

    def close(self) -> None:
        self._is_closed = True
        if sweeper := self._sweeper:
            sweeper.cancel()
        self._close_idle(math.inf)
        if self._pipeline:
            self._pipeline.close()
