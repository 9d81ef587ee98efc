"""What a reduction knows of some cells, in a form that merges. Nothing here depends on how cells were split."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

import gpumat

from ..inputs import Array
from .lazy import record

_NO_INDEX = np.iinfo(np.int64).max

# For each method: the one that a block runs, and the summary's name for each of that one's results.
_BLOCK_JOBS: dict[str, tuple[str, dict[str, str]]] = {
    "argmin": ("argmin", {"value": "min", "index": "argmin"}),
    "argmax": ("argmax", {"value": "max", "index": "argmax"}),
    "min": ("argmin", {"value": "min", "index": "argmin"}),
    "max": ("argmax", {"value": "max", "index": "argmax"}),
    "sum": ("sum", {"value": "sum"}),
    "mean": ("mean", {"value": "mean"}),
    "count": ("count", {}),
    "stats": ("stats", {key: key for key in ("min", "argmin", "max", "argmax", "sum", "mean", "std")}),
}


def summary_type(method: str, dtype: np.dtype[Any]) -> np.dtype[Any]:
    """An integer `sum` has wrapped, and `carry` counts how often, so it is exact wherever `carry` is 0."""
    total = {"f": "f8", "u": "u8"}.get(dtype.kind, "i8")
    types = {"min": dtype, "max": dtype, "argmin": "i8", "argmax": "i8", "sum": total, "mean": "f8", "std": "f8"}
    names = _BLOCK_JOBS[method][1].values()
    return np.dtype([("count", "i8"), *((name, types[name]) for name in names), *[("carry", "i8")] * ("sum" in names)])


def _global_index(index: Any, axis: int | None, x: Array, place: Mapping[str, Any]) -> Any:
    corner = [start for start, _ in place["array-location"]]
    if axis is not None:
        return index + corner[axis]
    if index < 0 or x.ndim == 0:
        return index
    return np.ravel_multi_index(tuple(np.add(np.unravel_index(index, x.shape), corner)), place["shape"])


def summarize(
    x: Array, mask: Array | None = None, *, method: str, options: Mapping[str, Any], block_info: Any = None
) -> Array:
    """The summary of one block, from this node's daemon. The reduced axes have length 1."""
    job, names = _BLOCK_JOBS[method]
    axis, dtype = options["axis"], block_info[None]["dtype"]
    shape = tuple(1 if axis in (None, each) else length for each, length in enumerate(x.shape))
    try:
        result = getattr(gpumat, job)(x, mask=mask, **options)
    except gpumat.Empty:
        return np.zeros(shape, dtype)
    fields = {"count": result.count, "carry": 0, **{name: result[key] for key, name in names.items()}}
    for name in fields.keys() & {"argmin", "argmax"}:
        fields[name] = _global_index(fields[name], axis, x, block_info[0])
    return record(fields, dtype, tuple(np.shape(result.count))).reshape(shape)


def _merge_extremes(parts: Array, name: str) -> dict[str, Array]:
    values, used = parts[name], parts["count"] > 0
    # Any value that counts can stand in for those that do not. A NaN is here only if it is to propagate.
    values = np.where(used, values, np.take_along_axis(values, used.argmax(0)[None], 0))
    best = getattr(values, name)(0)
    wins = used & ((values == best) | (values != values))
    winner = np.where(wins, parts["arg" + name], _NO_INDEX).argmin(0)[None]
    value, index = (np.take_along_axis(parts[key], winner, 0)[0] for key in (name, "arg" + name))
    nothing = np.array(np.nan if values.dtype.kind == "f" else 0).astype(values.dtype)
    return {name: np.where(used.any(0), value, nothing), "arg" + name: np.where(used.any(0), index, -1)}


def _merge_sums(parts: Array) -> dict[str, Any]:
    sums = parts["sum"]
    if sums.dtype.kind == "f":
        return {"sum": sums.sum(0), "carry": 0}
    total = sums.sum(0)
    upper = (sums >> 32).astype("i8").sum(0) + ((sums & 0xFFFFFFFF).astype("i8").sum(0) >> 32)
    return {"sum": total, "carry": parts["carry"].sum(0) + ((upper - (total >> 32).astype("i8")) >> 32)}


def _merge_moments(parts: Array, count: Array, has_std: bool) -> dict[str, Array]:
    used, share = parts["count"] > 0, parts["count"] / count
    means = parts["mean"]
    # Measured from one of the means, equal means merge exactly and a large common part costs no digits.
    origin = np.take_along_axis(means, used.argmax(0)[None], 0)
    origin = np.where((np.isfinite(means - origin) | ~used).all(0), origin, 0)
    offsets = np.where(used, means - origin, 0)
    shift = (share * offsets).sum(0)
    fields = {"mean": origin[0] + shift}
    if has_std:
        # Squares would overflow or vanish long before the result does.
        spreads = np.where(used, np.sqrt(share) * np.hypot(parts["std"], offsets - shift), 0)
        fields["std"] = np.where(count > 0, np.hypot.reduce(spreads, 0), np.nan)
        fields["std"][(used & np.isnan(parts["std"])).any(0)] = np.nan  # hypot lets an infinity hide a NaN
    return fields


def merge(summaries: Array, axis: tuple[int, ...], keepdims: bool) -> Array:
    """One summary of those along the axes, which are kept with length 1."""
    names = summaries.dtype.names or ()
    kept = tuple(length for each, length in enumerate(summaries.shape) if each not in axis)
    number = int(np.prod([summaries.shape[each] for each in axis]))
    parts = np.moveaxis(summaries, axis, range(len(axis))).reshape(number, int(np.prod(kept)))
    fields = {"count": parts["count"].sum(0)}
    with np.errstate(all="ignore"):
        for name in {"min", "max"}.intersection(names):
            fields |= _merge_extremes(parts, name)
        if "sum" in names:
            fields |= _merge_sums(parts)
        if "mean" in names:
            fields |= _merge_moments(parts, fields["count"], "std" in names)
    return np.expand_dims(record(fields, summaries.dtype, parts.shape[1:]).reshape(kept), axis)


def conclude(summaries: Array, axis: tuple[int, ...], keepdims: bool, *, method: str, is_whole: bool) -> Array:
    """The last merge, which fails where a single job would."""
    merged = merge(summaries, axis, keepdims)
    if "carry" in (merged.dtype.names or ()) and merged["carry"].any():
        raise gpumat.TooLarge(f"the sum does not fit in {merged['sum'].dtype}; convert x to float64 for a rounded sum")
    if is_whole and method not in ("sum", "count", "stats") and not merged["count"].any():
        raise gpumat.Empty(f"no cell of x is left (after skip, where, mask and NaN), so it has no {method}")
    return merged
