"""Reductions over Dask arrays: a job for each chunk, and a tree of merges."""

from __future__ import annotations

from functools import partial
from typing import Any, Protocol

import dask.array as da
import numpy as np

from ..inputs import Array
from .lazy import DaskArray, Lazy, check_options, with_known_chunks
from .summaries import conclude, merge, summarize, summary_type


class Reduction(Protocol):
    def __call__(self, x: DaskArray, *, axis: int | None = None, mask: DaskArray = None, **options: Any) -> Lazy: ...


def _unchanged(summaries: Array, axis: tuple[int, ...], keepdims: bool) -> Array:
    return summaries


def _summary(method: str, x: DaskArray, mask: DaskArray, options: dict[str, Any]) -> DaskArray:
    axis = options["axis"]
    dtype = summary_type(method, x.dtype.newbyteorder("="))
    chunks = tuple((1,) * len(sizes) if axis in (None, each) else sizes for each, sizes in enumerate(x.chunks))
    arrays = [x] if mask is None else [x, mask.rechunk(x.chunks)]
    meta = np.empty((0,) * x.ndim, dtype)
    job = partial(summarize, method=method, options=options)
    blocks = da.map_blocks(job, *arrays, chunks=chunks, dtype=dtype, meta=meta)
    last = partial(conclude, method=method, is_whole=axis is None)
    merged = da.reduction(
        blocks, _unchanged, last, axis, keepdims=True, dtype=dtype, combine=merge, meta=meta, name="gpumat-merge"
    )
    return merged[tuple(0 if axis in (None, each) else slice(None) for each in range(x.ndim))]


def _coords(index: DaskArray, shape: tuple[int, ...]) -> DaskArray:
    steps = np.array([np.prod(shape[each + 1 :]) for each in range(len(shape))], np.int64)
    return index // steps % np.array(shape, np.int64)


def _reduce(method: str, x: DaskArray, axis: int | None, mask: DaskArray, options: dict[str, Any]) -> Lazy:
    check_options(options)
    x = with_known_chunks(da.asanyarray(x))
    if axis is not None and not -x.ndim <= axis < x.ndim:
        raise ValueError(f"there is no axis {axis}: x has the shape {x.shape}")
    if mask is not None and (mask := with_known_chunks(da.asarray(mask))).shape != x.shape:
        raise ValueError(f"mask has the shape {mask.shape} and x has {x.shape}; they must be the same")
    summary = _summary(method, x, mask, {**options, "axis": None if axis is None else axis % x.ndim})
    if method == "stats":
        result = Lazy((name, summary[name]) for name in summary.dtype.names if name != "carry")
    elif method.startswith("arg"):
        result = Lazy(index=summary[method], value=summary[method.removeprefix("arg")])
        if axis is None:
            result["coords"] = _coords(result.index, x.shape)
    else:
        result = Lazy(value=summary[method])
    result.update(count=summary["count"], skipped=x.size - summary["count"].sum())
    return result


def _reduction(method: str) -> Reduction:
    def run(x: DaskArray, *, axis: int | None = None, mask: DaskArray = None, **options: Any) -> Lazy:
        return _reduce(method, x, axis, mask, options)

    run.__name__ = run.__qualname__ = method
    run.__doc__ = f"""`gpumat.{method}` of a Dask array, with the same parameters and result keys.

    Indices count over the whole array, and ties go to the lowest, however it is chunked.
    """
    return run


argmin = _reduction("argmin")
argmax = _reduction("argmax")
min = _reduction("min")
max = _reduction("max")
sum = _reduction("sum")
mean = _reduction("mean")
count = _reduction("count")
stats = _reduction("stats")
