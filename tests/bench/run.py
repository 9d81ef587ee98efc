#!/usr/bin/env python3
"""Checks each result, then times it through the socket beside the peers that are installed.

Each group is a process with its own daemon. Their set-up overlaps, and they take turns to time.
The exit status is 1 if a group or a peer failed; a missed bar is only marked.
"""

import argparse
import dataclasses
import importlib
import json
import multiprocessing
import multiprocessing.connection
import os
import tempfile
import time
import traceback
from pathlib import Path

import peers
import turns
from goals import GOALS
from product import Product, end_with_parent
from report import HEADING, MISSED, Row

GROUPS = (
    "wavefronts",
    "alignments",
    "recurrences",
    "paths",
    "edits",
    "iterations",
    "stencils",
    "fdtd",
    "folds",
    "products",
    "files",
    "reductions",
    "latency",
    "transfers",
    "python_client",
    "faults",
    "cpu",
)
ON_REQUEST = ("scaling",)


def judged(row, options):
    if row.seconds <= 0:
        return f"the time of '{row.work}' was lost in noise"
    return row if options.on_gpu or row.goal.startswith("C") else dataclasses.replace(row, goal="")


def measure(group, options, lock, pipe):
    """Sends each Row, and a sentence for each failure."""
    end_with_parent()
    turns.join(lock, options.patience)
    peers.complain = pipe.send
    try:
        with Product(options.bin, options.device) as product:
            for found in importlib.import_module(group).rows(product, options):
                pipe.send(judged(found, options) if isinstance(found, Row) else found)
                turns.still_alive()
    except Exception:
        pipe.send(traceback.format_exc(limit=-4))
    with turns.together():  # the peers leave the card
        os._exit(0)


def findings(options, lock):
    """Gives (group, Row or failure) as they come, with at most `jobs` groups under way."""
    context, waiting, running = multiprocessing.get_context("fork"), list(options.groups or GROUPS), {}
    while waiting or running:
        while waiting and len(running) < options.jobs:
            group, (ours, theirs) = waiting.pop(0), context.Pipe(duplex=False)
            process = context.Process(target=measure, args=(group, options, lock, theirs), daemon=True)
            process.start()
            theirs.close()
            running[ours] = group, process
        for pipe in multiprocessing.connection.wait(running):
            group, process = running[pipe]
            try:
                yield group, pipe.recv()
            except EOFError:
                del running[pipe]
                process.join()
                if process.exitcode:
                    yield group, f"its process ended with status {process.exitcode}"


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    choices = f"{', '.join(GROUPS)}, which all run by default; or {', '.join(ON_REQUEST)}"
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=choices)
    parser.add_argument(
        "--bin", default=Path(__file__).resolve().parent / "../../build/bin", help="holds gpumatd"
    )
    parser.add_argument("--device", choices=("gpu", "cpu"), default="gpu", help="cpu uses smaller sizes")
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    parser.add_argument("--json", type=Path, metavar="FILE", help="is written anew after each row")
    parser.add_argument("--jobs", type=int, help="groups at once: one for each core with a GPU, else 1")
    parser.add_argument(
        "--patience", type=int, default=300, help="seconds after which a group counts as hung"
    )
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS + ON_REQUEST):
        parser.error(f"there is no group {unknown.pop()}")
    if options.jobs is not None and options.jobs < 1:
        parser.error("--jobs must be at least 1")
    options.on_gpu = options.device == "gpu"
    options.jobs = options.jobs or (len(os.sched_getaffinity(0)) if options.on_gpu else 1)
    return options


def summarise(options, rows, failures, seconds):
    print(f"\n{len(rows)} rows in {seconds:.0f} s.")
    for row in rows:
        if row.goal and row.verdict(GOALS[row.goal].bar) == MISSED:
            print(f"Missed the bar of {row.goal}: {row.work}")
    absent = [goal for goal in GOALS if all(row.goal != goal for row in rows)]
    if absent and options.on_gpu and not options.groups:
        print("Not measured:", ", ".join(absent))
    for failure in failures:
        print(f"Failed in {failure['group']}: {failure['text'].strip().splitlines()[-1]}")


def main():
    options, start = parse_options(), time.monotonic()
    with Product(options.bin, options.device) as product:
        devices = [device["name"] for device in product.call("devices")["devices"] if "name" in device]
    print(", ".join(devices), HEADING, sep="\n\n", flush=True)
    rows, saved = [], {"devices": devices, "rows": [], "failures": []}
    with tempfile.NamedTemporaryFile() as lock:
        for group, found in findings(options, lock.name):
            entry = {"group": group, "after_seconds": round(time.monotonic() - start, 1)}
            if isinstance(found, Row):
                rows.append(found)
                saved["rows"].append(entry | dataclasses.asdict(found) | {"line": str(found)})
            else:
                saved["failures"].append(entry | {"text": found})
            print(found if isinstance(found, Row) else f"FAILED in {group}: {found}", flush=True)
            if options.json:
                options.json.write_text(json.dumps(saved, indent=1, default=float))
    summarise(options, rows, saved["failures"], time.monotonic() - start)
    return 1 if saved["failures"] else 0


if __name__ == "__main__":
    raise SystemExit(main())
