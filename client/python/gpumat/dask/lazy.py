"""Results that have yet to be computed. A task's block has a field for each key, so one job serves them all."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeAlias

import dask
import numpy as np

from ..inputs import Array
from ..results import Result

DaskArray: TypeAlias = Any


class Lazy(Result):
    """A result whose values are Dask arrays. Compute one of them, or all together with `compute`."""

    __slots__ = ()

    def compute(self, **options: Any) -> Result:
        """Runs the jobs. The options are those of `dask.compute`."""
        return Result(_plain(dask.compute(_as_dicts(self), **options)[0]))


def _as_dicts(value: Any) -> Any:
    return {key: _as_dicts(item) for key, item in value.items()} if isinstance(value, dict) else value


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return Result((key, _plain(item)) for key, item in value.items())
    return value.item() if isinstance(value, np.ndarray | np.generic) and value.ndim == 0 else value


def record(fields: Mapping[str, Any], dtype: np.dtype[Any], shape: tuple[int, ...]) -> Array:
    """One array with those of these fields that the type has."""
    block = np.empty(shape, dtype)
    for name in dtype.names or ():
        block[name] = fields[name]
    return block


def check_options(options: Mapping[str, Any]) -> None:
    """Refuses the options that make sense for one job only."""
    for name in ("keep", "progress", "explain"):
        if options.get(name):
            raise TypeError(f"`{name}` belongs to a single job, and gpumat.dask runs many")


def with_known_chunks(array: DaskArray) -> DaskArray:
    """The array without its empty chunks."""
    if np.isnan(array.shape).any():
        raise ValueError("global indices need the sizes of the chunks; call compute_chunk_sizes() on the array first")
    chunks = tuple(tuple(size for size in sizes if size) or (0,) for sizes in array.chunks)
    return array if chunks == array.chunks else array.rechunk(chunks)
