"""Batches of formulas, a block of items for each job."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from ..inputs import Array
from .blocks import Batch, as_items, run_batch
from .lazy import Lazy, check_options
from .top import checked_top


def _arrange(
    shared: Mapping[str, Any], inputs: dict[str, Array], starts: list[int], *, listed: frozenset[str]
) -> dict[str, Any]:
    keywords = {**shared, **{name: items for name, items in inputs.items() if name not in listed}}
    if "inputs" in shared:
        keywords["inputs"] = {**shared["inputs"], **{name: inputs[name] for name in listed}}
    # A job numbers its items from 0, so with one seed every block would draw the same numbers.
    if any(starts):
        seeds = np.random.SeedSequence(int(shared.get("seed") or 0) % 2**64, spawn_key=starts)
        keywords["seed"] = int(seeds.generate_state(1, np.uint64)[0]) >> 1
    return keywords


def _uneven_results(shared: Mapping[str, Any], inputs: Mapping[str, Any]) -> frozenset[str]:
    is_ragged = any(items.dtype.kind in "OUST" for items in inputs.values())
    stops = shared.get("tol") is not None or shared.get("until") is not None
    has_records = re.search(r"\[\s*t\s*[],]", shared["formula"]) is not None
    arrays = {"value", "arrays"} if is_ragged or (stops and has_records) else set()
    return frozenset({"path", "history", *arrays})


def _run(method: str, batch: str | Sequence[str], chunks: int | None, shared: dict[str, Any]) -> Lazy:
    check_options(shared)
    shared["batch"] = [batch] if isinstance(batch, str) else list(batch)
    axes = [[name.strip() for name in entry.split("+")] for entry in shared["batch"]]
    if not axes:
        raise ValueError("`batch` must name the inputs whose items are spread over the machines")
    listed = shared.pop("inputs", None)
    if listed is not None:
        shared["inputs"] = dict(listed)
    inputs = {}
    for name in (name for names in axes for name in names):
        holder = shared["inputs"] if listed and name in listed else shared
        if name not in holder:
            raise ValueError(f"`batch` names {name!r}, which is no input or is named twice")
        inputs[name] = as_items(holder.pop(name), chunks)
    top = shared.get("top") if method == "wavefront" else None
    if top is not None:
        if shared.get("largest") is None:
            raise TypeError("say whether `top` picks the greatest values: largest=True or largest=False")
        top = shared["top"] = checked_top(top, len(inputs[axes[-1][0]]))
    arrange = partial(_arrange, listed=frozenset(inputs.keys() & (listed or {}).keys()))
    plan = Batch(method, axes, arrange, _uneven_results(shared, inputs), top, bool(top and shared["largest"]))
    return run_batch(plan, inputs, shared)


def iterate(formula: str, *, batch: str | Sequence[str], chunks: int | None = None, **keywords: Any) -> Lazy:
    """`gpumat.iterate` over a batch, in blocks.

    The inputs in `batch` are split along their first axis: as they are chunked, or into `chunks` items. Every job
    gets the other inputs whole. Random numbers depend on `seed` and on the chunks.
    """
    return _run("iterate", batch, chunks, {"formula": formula, **keywords})


def wavefront(formula: str, *, batch: str | Sequence[str], chunks: int | None = None, **keywords: Any) -> Lazy:
    """`gpumat.wavefront` over a batch, in blocks as for `iterate`. `top` needs `largest`, whether True or False."""
    return _run("wavefront", batch, chunks, {"formula": formula, **keywords})
