"""Runs a batch in blocks: a job for each combination of chunks along the batch's axes."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import dask
import dask.array as da
import numpy as np

import gpumat

from ..inputs import Array, Kept, as_array
from ..results import Result
from .lazy import DaskArray, Lazy, with_known_chunks
from .top import best_of, padded

ITEMS_IN_A_CHUNK = 2048
_ARRAYS = "arrays."  # the prefix of the fields that come from the result's `arrays`


def as_items(value: Any, chunks: int | None) -> DaskArray:
    """A Dask array that is chunked along its first axis only. Sequences of unequal lengths are objects in it."""
    if isinstance(value, Kept):
        raise TypeError("a kept array lives in one daemon, so it cannot be split among machines")
    if not isinstance(value, da.Array):
        value = as_array(value)
        if isinstance(value, dict):
            value = _row_objects(value)
        value = da.from_array(value, chunks=(chunks or ITEMS_IN_A_CHUNK, *[-1] * (value.ndim - 1)), name=False)
    if value.ndim == 0 or value.shape[0] == 0:
        raise ValueError("an input of a batch needs a first axis with at least one item")
    value = with_known_chunks(value)
    return value.rechunk((chunks or value.chunks[0], *[-1] * (value.ndim - 1)))


def _row_objects(ragged: Mapping[str, Array]) -> Array:
    if "offsets" not in ragged:
        raise TypeError("an input of a batch must be an array or a list of sequences")
    rows = (ragged["values"][start:end] for start, end in pairwise(ragged["offsets"].tolist()))
    return np.fromiter(rows, object, len(ragged["offsets"]) - 1)


@dataclass(frozen=True)
class Batch:
    """A job that can run on any block of its items.

    Attributes:
        axes: for each axis of the batch, the names of the inputs that run along it.
        arrange: makes a job's arguments from the shared ones, a block's inputs, and its first position on each axis.
        uneven: the results whose shape may differ from item to item.
        top: how many of the best items to keep along the last axis.
    """

    method: str
    axes: Sequence[Sequence[str]]
    arrange: Callable[[Mapping[str, Any], dict[str, Array], list[int]], dict[str, Any]]
    uneven: frozenset[str] = frozenset({"path", "cigar"})
    top: int | None = None
    largest: bool = False

    @property
    def names(self) -> list[str]:
        return [name for names in self.axes for name in names]


def _fields(result: Result) -> dict[str, Any]:
    fields = {key: value for key, value in result.items() if key not in ("run", "arrays")}
    return fields | {_ARRAYS + name: value for name, value in result.get("arrays", {}).items()}


def _is_uneven(batch: Batch, name: str) -> bool:
    return name.partition(".")[0] in batch.uneven


def _objects(value: Any, shape: tuple[int, ...]) -> Array:
    objects = np.empty(shape, object)
    for place in np.ndindex(shape):
        item = value
        for at in place:
            item = item[at]
        objects[place] = item
    return objects


def _block_type(batch: Batch, keywords: Mapping[str, Any], samples: dict[str, Array]) -> np.dtype[Any]:
    """A field for each result, of the type and shape that it has for the first item."""
    # Distinct positions, since an item is not its own partner.
    rank = len(batch.axes)
    result = getattr(gpumat, batch.method)(**batch.arrange(keywords, samples, list(range(rank))))
    fields: list[Any] = []
    for name, value in _fields(result).items():
        # Only an item's own array can be uneven; a number for each item always fits one array.
        is_object = _is_uneven(batch, name) and (not isinstance(value, np.ndarray) or value.ndim > rank)
        fields.append((name, object) if is_object else (name, np.asarray(value).dtype, np.shape(value)[rank:]))
    return np.dtype(fields)


def _renumbered(message: str, starts: list[int]) -> str:
    """A job counts its items from the block's first."""

    def shifted(found: re.Match[str]) -> str:
        return ", ".join(str(int(at) + start) for at, start in zip(found[0].split(", "), starts, strict=False))

    return re.sub(r"(?<= in batch item )\d+(, \d+)*", shifted, message)


def _run_block(batch: Batch, dtype: np.dtype[Any], keywords: Mapping[str, Any], *arrays: Array) -> Array:
    positions, inputs = arrays[: len(batch.axes)], dict(zip(batch.names, arrays[len(batch.axes) :], strict=True))
    starts = [int(each[0]) for each in positions]
    try:
        fields = _fields(getattr(gpumat, batch.method)(**batch.arrange(keywords, inputs, starts)))
    except gpumat.Error as error:
        error.message = _renumbered(error.message, starts)
        error.args = (error.message,)
        raise
    shape = fields["index"].shape if batch.top else tuple(map(len, positions))
    block = np.empty(shape, dtype)
    for name, value in fields.items():
        wanted = block[name]
        if wanted.dtype == object:
            value = _objects(value, shape)
        elif not isinstance(value, np.ndarray) or (value.dtype, value.shape) != (wanted.dtype, wanted.shape):
            raise ValueError(f"`{name}` is {dtype[name]} for the first item, but not for all; give the items one type")
        block[name] = value
    if not batch.top:
        return block
    block["index"] += starts[-1]
    return padded(block, batch.top)


def _aligned(batch: Batch, inputs: Mapping[str, DaskArray]) -> dict[str, DaskArray]:
    """Inputs that run along one axis are given the same chunks."""
    aligned = {}
    for names in batch.axes:
        first = inputs[names[0]]
        for name in names:
            if len(inputs[name]) != len(first):
                raise ValueError(f"{names[0]} has {len(first)} items and {name} {len(inputs[name])}; they must agree")
            aligned[name] = inputs[name].rechunk({0: first.chunks[0]})
    return aligned


def _blocks(batch: Batch, inputs: Mapping[str, DaskArray], shared: dict[str, Any]) -> DaskArray:
    keywords = dask.delayed(shared)  # one copy in the graph, however many blocks there are
    samples = {name: items[:1] for name, items in inputs.items()}
    dtype = dask.delayed(partial(_block_type, batch))(keywords, samples).compute()
    axes = tuple(range(len(batch.axes)))
    arguments: list[Any] = [keywords, None]
    for axis, names in enumerate(batch.axes):
        arguments += [da.arange(len(inputs[names[0]]), chunks=(inputs[names[0]].chunks[0],)), (axis,)]
    unused = len(axes)
    for axis, names in enumerate(batch.axes):
        for name in names:
            arguments += [inputs[name], (axis, *range(unused, unused + inputs[name].ndim - 1))]
            unused += inputs[name].ndim - 1
    return da.blockwise(
        partial(_run_block, batch, dtype),
        axes,
        *arguments,
        adjust_chunks={axes[-1]: batch.top} if batch.top else None,
        align_arrays=False,
        concatenate=True,
        meta=np.empty((0,) * len(axes), dtype),
        token=f"gpumat-{batch.method}",
    )


def run_batch(batch: Batch, inputs: Mapping[str, DaskArray], shared: dict[str, Any]) -> Lazy:
    """The batch's results. Its first item runs at once, which finds their types and any mistake in the request."""
    blocks = _blocks(batch, _aligned(batch, inputs), shared)
    if batch.top:
        blocks = best_of(blocks, batch.top, batch.largest)
    result = Lazy()
    for name in blocks.dtype.names:
        holder = result.setdefault("arrays", Lazy()) if name.startswith(_ARRAYS) else result
        holder[name.removeprefix(_ARRAYS)] = blocks[name]
    return result
