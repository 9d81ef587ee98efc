"""What the daemon answers."""

from __future__ import annotations

import warnings
from collections.abc import Container, Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from .errors import FormulaWarning, NotConvergedWarning


class Result(dict[str, Any]):
    """A dict whose keys are attributes too: `result.index`, `result.run.device`, `result.arrays["u"]`.

    Its arrays are the caller's own: they can be written, and no later call changes them.
    """

    __slots__ = ()

    def __getattr__(self, key: str) -> Any:
        try:
            return self[key]
        except KeyError:
            raise AttributeError(f"this result has no {key!r}, only {', '.join(self)}") from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]


def _restored(parts: Mapping[str, Any]) -> Any:
    if "offsets" in parts:
        return [parts["values"][start:end] for start, end in pairwise(parts["offsets"].tolist())]
    try:
        from scipy.sparse import csr_array
    except ImportError:
        return parts
    return csr_array((parts["values"], parts["indices"], parts["indptr"]), tuple(parts["shape"]))


def finished(method: str, given: Container[str], result: Result) -> Result:
    """The result as the caller gets it, who has `given` these parameters."""
    if method == "get" and isinstance(result["value"], dict):
        result["value"] = _restored(result["value"])
    if "warning" in result.get("run", ()):
        warnings.warn(result["run"]["warning"], FormulaWarning, stacklevel=4)
    # Whoever sets `steps` expects that they may run out.
    if "converged" in result and "steps" not in given and not np.all(result["converged"]):
        message = f"{method} has not converged in {np.max(result['steps'])} steps; `steps` allows more"
        warnings.warn(message, NotConvergedWarning, stacklevel=4)
    return result
