"""Merges the best items of blocks, in the daemon's own order: ties to the lowest index, and NaN last."""

from __future__ import annotations

import operator
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from ..inputs import Array
from .lazy import DaskArray


def checked_top(top: Any, partners: int) -> int:
    """How many items each row of the result has."""
    if operator.index(top) < 1:
        raise ValueError(f"`top` must be above 0, not {top}")
    if partners < 1:
        raise ValueError("`top` needs a partner, and the only item is not its own")
    return min(operator.index(top), partners)


def padded(block: Array, length: int) -> Array:
    """The block with a last axis of this length. The added items have the index -1."""
    whole = np.zeros((*block.shape[:-1], length), block.dtype)
    whole["index"] = -1
    whole[..., : block.shape[-1]] = block
    return whole


def _best(items: Array, axis: tuple[int, ...], keepdims: bool, *, top: int, largest: bool) -> Array:
    values = items["value"]
    if largest:
        values = -values if values.dtype.kind == "f" else ~values
    order = np.lexsort((items["index"], values, items["index"] < 0), axis=-1)
    return np.take_along_axis(items, order[..., :top], -1)


def best_of(blocks: DaskArray, top: int, largest: bool) -> DaskArray:
    """The best items along the last axis, whose chunks each hold `top` of them."""
    best = partial(_best, top=top, largest=largest)
    meta = np.empty((0,) * blocks.ndim, blocks.dtype)
    return da.reduction(
        blocks, best, best, axis=-1, keepdims=True, dtype=blocks.dtype, output_size=top, meta=meta, name="gpumat-top"
    )
