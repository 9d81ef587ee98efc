"""An exception for each of the daemon's error codes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

__all__ = [
    "Error", "BadRequest", "BadFormula", "OutOfBounds", "DivisionByZero", "Empty", "Diverged", "NotFound", "Forbidden",
    "TooLarge", "Busy", "Timeout", "Cancelled", "NoDevice", "OutOfMemory", "CompileFailed", "CudaError", "WorkerLost",
    "NoDaemon", "NotConvergedWarning", "FormulaWarning",
]


class Error(Exception):
    """A request that was refused, or a job that failed.

    Attributes:
        code: the protocol's name for the error, such as "bad_formula".
        message: what was wrong, and what to do.
        retry: whether the same request may work later.
        line, column: the place in the formula or source, from 1; else None.
        step: the steps that had been run; else None.
        cuda: for "cuda_error", a map of `launch`, `sync`, `number`, `kernel` and `sticky`; else None.
    """

    code: str = "internal"
    retry: bool = False
    line: int | None = None
    column: int | None = None
    step: int | None = None
    cuda: Mapping[str, Any] | None = None
    _by_code: ClassVar[dict[str, type[Error]]] = {}

    def __init_subclass__(cls) -> None:
        Error._by_code.setdefault(cls.code, cls)

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message

    def __str__(self) -> str:
        cuda = ", ".join(f"{key}: {value}" for key, value in (self.cuda or {}).items())
        return f"{self.message}\n{cuda}" if cuda else self.message


class BadRequest(Error, ValueError):
    """Any refusal with no better code."""

    code = "bad_request"


class BadFormula(Error, ValueError):
    """The formula is wrong."""

    code = "bad_formula"


class OutOfBounds(Error, IndexError):
    """A formula reached outside an array."""

    code = "out_of_bounds"


class DivisionByZero(Error, ZeroDivisionError):
    """A formula divided an integer by zero."""

    code = "division_by_zero"


class Empty(Error, ValueError):
    """No cell was left to choose from."""

    code = "empty"


class Diverged(Error, ArithmeticError):
    """An iteration turned NaN or grew without bound; `step` says when."""

    code = "diverged"


class NotFound(Error, LookupError):
    """There is no such kept array."""

    code = "not_found"


class Forbidden(Error):
    """This user may not do that."""

    code = "forbidden"


class TooLarge(Error):
    """A limit was passed, and waiting will not help."""

    code = "too_large"


class Busy(Error):
    """A limit was passed or the daemon is stopping; try again later."""

    code = "busy"


class Timeout(Error):
    """The job ran past its `timeout`."""

    code = "timeout"


class Cancelled(Error):
    """The job was stopped from elsewhere."""

    code = "cancelled"


class NoDevice(Error):
    """The device is missing or has gone."""

    code = "no_device"


class OutOfMemory(Error, MemoryError):
    """The host or the device had too little memory."""

    code = "out_of_memory"


class CompileFailed(Error):
    """The compiler refused the source, or failed."""

    code = "compile_failed"


class CudaError(Error):
    """The device failed; `cuda` has the details."""

    code = "cuda_error"


class WorkerLost(Error):
    """The job's process crashed, hung or was killed, also when it was tried again."""

    code = "worker_lost"


class NoDaemon(Error, ConnectionError):
    """No daemon could be reached, or it went away."""

    code = "no_daemon"
    retry = True


class NotConvergedWarning(RuntimeWarning):
    """An iteration used up the default number of steps."""


class FormulaWarning(UserWarning):
    """A formula ran, but says something that is hardly meant."""


def from_reply(failure: Mapping[str, Any]) -> Error:
    """The exception for the error map of a reply."""
    error = Error._by_code.get(failure["code"], Error)(failure["message"])
    vars(error).update(failure)
    return error
