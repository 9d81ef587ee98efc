#!/usr/bin/env python3
"""Writes gpumat/signatures.py and gpumat/functions.py, given the daemon's method table as JSON on standard input."""

import json
import sys
import textwrap
from pathlib import Path
from typing import Any

Row = dict[str, Any]

WIDTH = 120
RECIPE = "./run generate"

# For each type in the table: the annotation, and the function that makes a value ready for the wire.
TYPES = {
    "boolean": ("bool", ""),
    "integer": ("Integer", ""),
    "number": ("Number", ""),
    "text": ("str", ""),
    "numbers": ("Number | Sequence[Number] | Array", "as_list"),
    "shape": ("Integer | Sequence[Integer | None]", "as_list"),
    "names": ("str | Sequence[str]", "as_list"),
    "array": ("Input", "as_array"),
    "inputs": ("Mapping[str, Input]", ""),
    "arguments": ("Input", "as_arguments"),
    "cells": ("Input", "as_number_or_array"),
    "maps": ("Mapping[str, Any] | Sequence[Mapping[str, Any]]", "as_maps"),
}

# Where Python offers more than the wire does.
ANNOTATIONS = {"dtype": "DTypeLike", "progress": "Callable[[Result], object]"}
HELP = {"progress": "a function that is given `done`, `total` and perhaps `residual` while the job runs"}

NOTICE = f"# Made from the table in protocol/ by `{RECIPE}`.\n"

FUNCTIONS = '''\
"""The methods of one shared client, as the package's functions."""

from .client import Client

_client = Client()

call = _client.call
close = _client.close
submit = _client.submit
'''

HEAD = '''\
"""A signature and a docstring for each of the daemon's methods."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, Literal, TypedDict, TypeVar

from numpy.typing import DTypeLike

from . import inputs as convert
from .inputs import Array, Input, Integer, Number
from .results import Result

if TYPE_CHECKING:
    from typing_extensions import Unpack

Answer = TypeVar("Answer")
'''

CLASS = '''

class Methods(ABC, Generic[Answer]):
    """The daemon's methods. A `Client` answers with results, and its `submit` with futures of them."""

    @abstractmethod
    def _run(self, method: str, parameters: dict[str, Any]) -> Answer: ...
'''


def packed(items: list[str], indent: int) -> str:
    """As many items on each line as fit."""
    lines = [""]
    for item in items:
        if lines[-1] and indent + len(lines[-1]) + len(item) + 2 > WIDTH:
            lines.append("")
        lines[-1] += f" {item},"
    return "\n".join(" " * indent + line.strip() for line in lines)


def bracketed(opening: str, items: list[str], closing: str, indent: int) -> str:
    margin = " " * indent
    line = margin + opening + ", ".join(items) + closing
    return line if len(line) <= WIDTH else f"{margin}{opening}\n{packed(items, indent + 4)}\n{margin}{closing}"


def annotation(parameter: Row) -> str:
    if parameter["name"] in ANNOTATIONS:
        return ANNOTATIONS[parameter["name"]]
    if "choices" in parameter:
        return f"Literal[{json.dumps(parameter['choices'])[1:-1]}]"
    return TYPES.get(parameter["type"], ("Any", ""))[0]


def declared(parameter: Row) -> str:
    if parameter["type"] == "arguments":
        return f"*{parameter['name']}: {annotation(parameter)}"
    return f"{parameter['name']}: {annotation(parameter)}" + ("" if parameter["required"] else " | None = None")


def passed(parameter: Row) -> str:
    name, convert = parameter["name"], TYPES.get(parameter["type"], ("", ""))[1]
    return f'"{name}": convert.{convert}({name})' if convert else f'"{name}": {name}'


def described(row: Row, indent: int) -> str:
    text = f"{row['name']}: {HELP.get(row['name'], row['help'])}"
    if row.get("type") == "inputs":
        text += "; those whose names are no parameter's can be keywords instead"
    if "default" in row:
        text += f" (default: {row['default']})"
    text = text.replace("\\", "\\\\")
    return textwrap.fill(text, WIDTH, initial_indent=" " * indent, subsequent_indent=" " * (indent + 4))


def docstring(method: Row, parameters: list[Row], is_job: bool) -> str:
    lines = [f'        """{method["help"]}.']
    if parameters or is_job:
        lines += ["", "        Args:", *(described(parameter, 12) for parameter in parameters)]
    if is_job:
        lines += ["            Others, such as device and timeout: see `JobOptions`"]
    lines += ["", "        Returns:", *(described(key, 12) for key in method["results"])]
    return "\n".join([*lines, '        """'])


def signature(parameters: list[Row]) -> list[str]:
    leading = [each for each in parameters if each["positional"] and each["type"] != "inputs"]
    keywords = [declared(each) for each in parameters if each not in leading]
    star = ["*"] if keywords and not any(each["type"] == "arguments" for each in leading) else []
    return ["self", *map(declared, leading), *star, *keywords]


def offered_by(method: Row) -> list[Row]:
    """A scene is a file for the command. Maps are wire-only just because the command has no option for them."""
    parameters = (each for each in method["parameters"] if each["type"] != "scene")
    return [each for each in parameters if not each["wire_only"] or each["type"] == "maps"]


def function(method: Row, job_options: list[Row]) -> str:
    name, offered = method["name"], offered_by(method)
    own = [each for each in offered if each not in job_options]
    is_job = own != offered
    if any(each["type"] == "inputs" for each in own):
        takes, gives = [*signature(offered), "**named: Input"], [*map(passed, offered)]
        opening, closing = "convert.with_inputs({", "}, named))"
    else:
        takes = signature(own) + ["**options: Unpack[JobOptions]"] * is_job
        gives = [*map(passed, own)] + ["**options"] * is_job
        opening, closing = "{", "})"
    head = bracketed(f"def {name}(", takes, ") -> Answer:", 4)
    body = bracketed(f'return self._run("{name}", {opening}', gives, closing, 8)
    return f"{head}\n{docstring(method, own, is_job)}\n{body}"


def options_class(job_options: list[Row]) -> str:
    return "\n".join(
        [
            "\nclass JobOptions(TypedDict, total=False):",
            '    """The keywords that every job takes.\n',
            *(described(option, 4) for option in job_options),
            '    """\n',
            *(f"    {option['name']}: {annotation(option)} | None" for option in job_options),
        ]
    )


def module(methods: list[Row]) -> str:
    jobs = [method for method in methods if any(each["name"] == "device" for each in method["parameters"])]
    job_options = [each for each in offered_by(jobs[0]) if all(each in job["parameters"] for job in jobs)]
    functions = (f"\n{function(method, job_options)}\n" for method in methods)
    return f"{HEAD}\n{options_class(job_options)}\n{CLASS}{''.join(functions)}"


def files(table: Row) -> dict[str, str]:
    methods = [method for method in table["methods"] if not method.get("wire_only")]
    bindings = "".join(f"{method['name']} = _client.{method['name']}\n" for method in methods)
    names = ["call", "close", "submit", *(method["name"] for method in methods)]
    exports = bracketed("__all__ = [", [*map(json.dumps, names)], "]", 0)
    return {"signatures.py": NOTICE + module(methods), "functions.py": f"{NOTICE}{FUNCTIONS}\n{bindings}\n{exports}\n"}


if __name__ == "__main__":
    for file, text in files(json.load(sys.stdin)).items():
        (Path(__file__).parent / "gpumat" / file).write_text(text)
