#!/usr/bin/env python3
"""Checks each result, then times it through the socket beside the peers that are installed."""

import argparse
import importlib
from pathlib import Path

from product import Product
from report import HEADING

GROUPS = (
    "latency",
    "reductions",
    "transfers",
    "wavefronts",
    "alignments",
    "recurrences",
    "paths",
    "edits",
    "iterations",
    "stencils",
    "fdtd",
    "folds",
    "files",
    "python_client",
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS) + "; all by default")
    parser.add_argument(
        "--bin", default=Path(__file__).resolve().parent / "../../build/bin", help="holds gpumatd"
    )
    parser.add_argument("--device", choices=("gpu", "cpu"), default="gpu", help="cpu uses smaller sizes")
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"there is no group {unknown.pop()}")
    options.on_gpu = options.device == "gpu"
    with Product(options.bin, options.device) as product:
        product.job("sum", x=[1])
        print(
            ", ".join(device["name"] for device in product.call("devices")["devices"] if "name" in device),
            end="\n\n",
        )
        print(HEADING)
        for group in options.groups or GROUPS:
            for row in importlib.import_module(group).rows(product, options):
                print(row, flush=True)


if __name__ == "__main__":
    main()
