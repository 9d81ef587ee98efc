"""The client: every method, as a call that waits and as one that gives a future."""

from __future__ import annotations

import os
from typing import Any, TypeVar

from .connection import OnProgress
from .futures import Future
from .locate import Locator
from .pool import Pool
from .results import Result, finished
from .signatures import Methods

Answer = TypeVar("Answer")


class _Pools:
    """One pool for the usual daemon, and one for the private daemon, which alone runs the user's CUDA source."""

    def __init__(self, socket: str | None, private: bool) -> None:
        self._socket, self._private = socket, private
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._usual = Pool(Locator(self._socket, self._private))
        self._for_source = self._usual if self._private else Pool(Locator(self._socket, True))
        self._process = os.getpid()

    def prepare(self, given: dict[str, Any]) -> tuple[Pool, dict[str, Any], OnProgress | None]:
        """The pool for a request, its parameters for the wire, and its progress function."""
        if self._process != os.getpid():
            self._start_afresh()
        parameters = {key: value for key, value in given.items() if value is not None}
        parameters["reply_fds"] = True
        on_progress = parameters.get("progress") or None
        if on_progress:
            if not callable(on_progress):
                raise TypeError("`progress` must be a function, such as print")
            parameters["progress"] = True
        return self._for_source if "source" in parameters else self._usual, parameters, on_progress

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process makes its own connections."""
        return _Pools, (self._socket, self._private)

    def close(self) -> None:
        pools = {self._usual, self._for_source} if self._process == os.getpid() else set()
        self._start_afresh()
        for pool in pools:
            pool.close()


class _Caller(Methods[Answer]):
    _pools: _Pools

    def call(self, method: str, /, **parameters: Any) -> Answer:
        """Calls any method by name, also one that is newer than this package. Lists are sent as they are."""
        return self._run(method, parameters)


class Submitter(_Caller[Future]):
    """The same methods, returning a `Future` at once. The inputs have been copied by then."""

    def __init__(self, pools: _Pools) -> None:
        self._pools = pools

    def _run(self, method: str, parameters: dict[str, Any]) -> Future:
        pool, parameters, on_progress = self._pools.prepare(parameters)
        return pool.submit(method, parameters, on_progress)


class Client(_Caller[Result]):
    """A way to one daemon, for any number of threads and across forks. It connects when it is first used.

    Args:
        socket: where the daemon listens. By default GPUMAT_SOCKET, else the system service, else a private daemon.
        private: pass over the system service.

    Attributes:
        submit: the same methods, returning futures.
    """

    def __init__(self, socket: str | os.PathLike[str] | None = None, *, private: bool = False) -> None:
        self._pools = _Pools(None if socket is None else os.fspath(socket), private)
        self.submit = Submitter(self._pools)

    def _run(self, method: str, parameters: dict[str, Any]) -> Result:
        pool, parameters, on_progress = self._pools.prepare(parameters)
        return finished(method, parameters, pool.call(method, parameters, on_progress))

    def close(self) -> None:
        """Hangs up, and cancels unfinished futures. A later call looks for the daemon anew."""
        self._pools.close()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
