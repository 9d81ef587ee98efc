"""Turns what callers have into the protocol's forms: dense, ragged, sparse and kept arrays."""

from __future__ import annotations

import os
import re
import sys
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]
Integer: TypeAlias = "int | np.integer[Any]"
Number: TypeAlias = "float | np.integer[Any] | np.floating[Any]"

DTYPE_NAMES = {
    np.dtype(name).newbyteorder("<"): name
    for name in "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64".split()
}


@dataclass(frozen=True)
class Kept:
    """Stands for the array that `put` or `keep` left in the daemon under this name."""

    name: str


class Sparse(Protocol):
    """A SciPy sparse matrix or array, in any format."""

    def tocsr(self) -> Any: ...


Input: TypeAlias = ArrayLike | str | bytes | Sequence[Any] | Sparse | Kept | Mapping[str, Any]


_FILE_NAME = re.compile(r"\w\.(npy|npz|csv|tsv|txt|dat|asc|mtx|png|fa|faa|fna|fasta|fq|fastq)(\.gz)?\Z", re.IGNORECASE)


def _warn_of_file_name(text: str) -> None:
    """The command takes file names where this package takes letters, and the answer would look plausible."""
    if len(text) > 4096 or not _FILE_NAME.search(text):
        return
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("gpumat."):
        level, frame = level + 1, frame.f_back
    message = f"gpumat takes {text!r} as letters, not as a file: load it first, or pass bytes if its letters are meant"
    warnings.warn(message, stacklevel=level)


def _letters(text: str) -> Array:
    """Code points, so that lengths and positions are those of the Python string."""
    try:
        return np.frombuffer(text.encode("latin-1"), np.uint8)
    except UnicodeEncodeError:
        return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")


def _numbers(array: Array) -> Array:
    if array.dtype in DTYPE_NAMES:
        return array
    if array.dtype.newbyteorder("<") in DTYPE_NAMES:
        return array.astype(array.dtype.newbyteorder("<"))
    raise TypeError(f"gpumat takes booleans, integers and real numbers of up to 64 bits, not {array.dtype}")


def _has_masked_cells(value: Any) -> bool:
    if holds_rows(value):
        return any(map(_has_masked_cells, value))
    return hasattr(value, "mask") and np.ma.is_masked(value)


def _as_numpy(value: Any) -> Array:
    if isinstance(value, str):
        return _letters(value)
    if isinstance(value, os.PathLike):  # its bytes are those of its name
        raise TypeError(f"gpumat takes arrays, not files: load {os.fspath(value)!r} first, as with np.load")
    if isinstance(value, bytes | bytearray) or hasattr(value, "__bytes__"):
        return np.frombuffer(bytes(value), np.uint8)
    if _has_masked_cells(value):
        raise TypeError("a masked array's mask would be ignored; pass x.filled(nan), or x.data with mask=~x.mask")
    return np.asarray(value)


def _joined(rows: Sequence[Any]) -> tuple[Array, Array]:
    """The rows end to end, and their lengths."""
    if all(isinstance(row, str) for row in rows):
        return _letters("".join(rows)), np.fromiter(map(len, rows), np.int64, len(rows))
    arrays = [_numbers(_as_numpy(row)) for row in rows]
    # An empty list counts as float64, which must not decide the type of the others.
    filled = [array for array in arrays if array.size] or arrays[:1]
    if any(array.ndim == 0 or array.shape[1:] != filled[0].shape[1:] for array in filled):
        raise ValueError("the items of a list must all be sequences, and may differ only in their first axis")
    return np.concatenate(filled), np.fromiter(map(len, arrays), np.int64, len(arrays))


def _rows(rows: Sequence[Any]) -> Array | dict[str, Array]:
    values, lengths = _joined(rows)
    if (lengths == lengths[0]).all():
        return values.reshape(len(rows), lengths[0], *values.shape[1:])
    return {"values": values, "offsets": np.concatenate([[0], np.cumsum(lengths)])}


def _sparse(matrix: Sparse) -> dict[str, Any]:
    csr = matrix.tocsr()
    if not csr.has_canonical_format:
        csr = csr.copy()
        csr.sum_duplicates()
    entries = csr.indptr[-1]
    return {
        "shape": csr.shape,
        "indptr": csr.indptr,
        "indices": csr.indices[:entries],
        "values": _numbers(csr.data[:entries]),
    }


def holds_rows(value: Any) -> bool:
    """Whether this is a list of sequences or strings, rather than one sequence."""
    if not isinstance(value, list | tuple) or not value:
        return False
    first = value[0]
    if type(first) in (int, float):
        return False
    return isinstance(first, str | bytes | list | tuple) or hasattr(first, "__bytes__") or np.ndim(first) > 0


def as_array(value: Any) -> Any:
    """An array parameter, as a NumPy array or a map of them."""
    if type(value) is np.ndarray and value.dtype in DTYPE_NAMES or value is None:
        return value
    if isinstance(value, str):
        _warn_of_file_name(value)
    if isinstance(value, Kept):
        return {"name": value.name}
    if hasattr(value, "tocsr"):
        return _sparse(value)
    if isinstance(value, Mapping):
        return dict(value)
    if holds_rows(value):
        return _rows(value)
    array = _as_numpy(value)
    if array.dtype.kind in "US" and isinstance(value, list | tuple):  # NumPy has made text of the numbers
        raise TypeError("this list mixes numbers and text")
    if array.dtype.kind in "OUST" and array.ndim > 0:
        items = array.tolist()
        return _rows(items) if holds_rows(items) else _numbers(np.asarray(items))
    if array.dtype.kind == "O":
        raise TypeError(f"gpumat cannot make an array of this {type(value).__name__}")
    return _numbers(array)


def as_list(value: Any) -> Any:
    """A parameter that is one number or name, or several."""
    if isinstance(value, np.ndarray):
        return value.tolist()
    return list(value) if isinstance(value, range | set | frozenset) else value


def as_arguments(values: Sequence[Any]) -> list[Any]:
    """A kernel's arguments. A NumPy scalar keeps its type."""
    return [value if type(value) in (int, float) else as_array(value) for value in values]


def as_maps(value: Any) -> Any:
    """Maps such as fdtd's sources, in which positions are plain lists and samples are arrays."""
    if isinstance(value, Mapping):
        return {key: as_maps(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [as_maps(item) for item in value]
    is_plain = isinstance(value, np.ndarray) and (value.dtype.kind in "iu" or value.ndim == 0)
    return value.tolist() if is_plain else value


def as_number_or_array(value: Any) -> Any:
    """A formula's input, or a material."""
    if isinstance(value, np.number | np.bool_) and value.dtype in DTYPE_NAMES:
        value = value.item()
    if isinstance(value, bool):
        return int(value)
    return value if isinstance(value, int | float) else as_array(value)


def _refuse_clashes(parameters: Mapping[str, Any]) -> None:
    """`start=5` would otherwise set the parameter, and leave a formula's own `start` at 0."""
    formula = parameters["formula"]
    names = set(re.findall(r"\b[A-Za-z_]\w*", re.sub(r"'.'|#.*", " ", formula))) if isinstance(formula, str) else ()
    for name, value in parameters.items():
        if name in names and not isinstance(value, bool | str | None):
            raise TypeError(
                f"{name!r} is both a parameter and a name in the formula. Give the input as inputs={{{name!r}: ...}}; "
                "or, if the parameter is meant, add inputs={}"
            )


def with_inputs(parameters: dict[str, Any], named: Mapping[str, Any]) -> dict[str, Any]:
    """A formula's parameters, with the inputs that were given as keywords added to `inputs`."""
    listed = parameters["inputs"]
    if listed is None:
        _refuse_clashes(parameters)
    elif twice := listed.keys() & named.keys():
        raise TypeError(f"the input {twice.pop()!r} is given twice")
    inputs = {name: as_number_or_array(value) for name, value in {**(listed or {}), **named}.items()}
    return {**parameters, "inputs": inputs}
