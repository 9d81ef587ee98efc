"""All-pairs comparisons and top-k searches, a block of pairs for each job."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from ..inputs import Array, as_array
from .blocks import Batch, as_items, run_batch
from .lazy import Lazy, check_options
from .top import checked_top


def _as_rows(value: Any) -> tuple[Any, bool]:
    """The sequences, and whether they were a single one."""
    array = value if isinstance(value, da.Array) else as_array(value)
    if isinstance(array, dict):
        return (value if "name" in array else array), False
    is_single = array.ndim == 1 and array.dtype.kind not in "OUST"
    return (array[np.newaxis] if is_single else array), is_single


def _arrange(
    shared: Mapping[str, Any], inputs: dict[str, Array], starts: list[int], *, skips_self: bool
) -> dict[str, Any]:
    # A block on the diagonal leaves out the second input, so the daemon passes over each item's own score.
    if skips_self and starts[0] == starts[1]:
        inputs.popitem()
    return {**shared, **inputs}


def _compare(method: str, given: dict[str, Any], chunks: int | None, options: dict[str, Any], largest: bool) -> Lazy:
    check_options(options)
    (first, one), (second, other) = given.items()
    rows, first_is_single = _as_rows(one)
    columns, second_is_single = (rows, first_is_single) if other is None else _as_rows(other)
    inputs = {first: as_items(rows, chunks)}
    inputs[second] = inputs[first] if other is None else as_items(columns, chunks)
    top = options.get("top")
    if options.get("pairs") == "zip":
        if top is not None or first_is_single or second_is_single:
            raise ValueError("pairs='zip' needs two lists of sequences, and cannot have `top`")
        return run_batch(Batch(method, [[first, second]], partial(_arrange, skips_self=False)), inputs, options)
    skips_self = other is None and top is not None
    if top is not None:
        top = options["top"] = checked_top(top, len(inputs[second]) - skips_self)
    batch = Batch(method, [[first], [second]], partial(_arrange, skips_self=skips_self), top=top, largest=largest)
    pick = (0 if first_is_single else slice(None), 0 if second_is_single and not top else slice(None))
    return Lazy((key, array[pick]) for key, array in run_batch(batch, inputs, options).items())


def dtw(x: Any, y: Any = None, *, chunks: int | None = None, **options: Any) -> Lazy:
    """`gpumat.dtw` in blocks. Each input is a Dask array, or what `gpumat.dtw` takes; `chunks` is a block's rows."""
    return _compare("dtw", {"x": x, "y": y}, chunks, options, largest=False)


def edit(a: Any, b: Any = None, *, chunks: int | None = None, **options: Any) -> Lazy:
    """`gpumat.edit` in blocks. Each input is a Dask array, or what `gpumat.edit` takes; `chunks` is a block's rows."""
    return _compare("edit", {"a": a, "b": b}, chunks, options, largest=False)


def lcs(a: Any, b: Any = None, *, chunks: int | None = None, **options: Any) -> Lazy:
    """`gpumat.lcs` in blocks. Each input is a Dask array, or what `gpumat.lcs` takes; `chunks` is a block's rows."""
    return _compare("lcs", {"a": a, "b": b}, chunks, options, largest=True)


def align(a: Any, b: Any = None, *, chunks: int | None = None, **options: Any) -> Lazy:
    """`gpumat.align` in blocks. It needs `matrix` or `match`, since no single job sees all the letters."""
    if options.get("matrix") is None and options.get("match") is None:
        raise TypeError("name the scoring: matrix='blosum62' for proteins, or match and mismatch for DNA")
    return _compare("align", {"a": a, "b": b}, chunks, options, largest=True)
