"""Each family at its usual size and with ten times the work: time and memory must grow no faster than that."""

import ctypes
import re
import threading
import time
import traceback
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import turns
from product import Product
from report import Row
from trials import TRIALS

GROWTH = 10
ON_THE_CPU = 1 / 1000  # of the usual work
LONG_SECONDS = 1.5  # a job that takes longer is run only once
NOISE_BYTES = 8e6


class Cost(NamedTuple):
    kernels: float  # seconds of the last run
    first: (
        float  # seconds of the first run by the client's clock, which has uploads and sorting, less compiling
    )
    device: int  # bytes at the peak, over what the idle worker holds
    host: int


def card_gauge():
    """Gives a function for the bytes in use on the first card, as its driver counts them."""
    nvml, card, memory = ctypes.CDLL("libnvidia-ml.so.1"), ctypes.c_void_p(), (ctypes.c_uint64 * 3)()
    assert nvml.nvmlInit_v2() == 0 and nvml.nvmlDeviceGetHandleByIndex_v2(0, ctypes.byref(card)) == 0

    def used():
        assert nvml.nvmlDeviceGetMemoryInfo(card, memory) == 0
        return memory[2]

    return used


@contextmanager
def sampled(gauge):
    """Gives the list that the readings go into."""
    readings, over = [gauge()], threading.Event()

    def watch():
        while not over.wait(0.002):
            readings.append(gauge())

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield readings
    finally:
        over.set()
        watcher.join()


def settled(gauge):
    """A job's memory goes back to the card after its reply."""
    reading = gauge()
    while reading:
        time.sleep(0.1)
        last, reading = reading, gauge()
        if reading >= last:
            break
    return reading


def resident_peak(worker):
    """Since the last call."""
    peak = int(re.search(r"VmHWM:\s*(\d+)", (worker / "status").read_text())[1]) * 1024
    (worker / "clear_refs").write_text("5")
    return peak


def cost_of(product, trial, gauge):
    idle = settled(gauge)
    worker = Path("/proc", str(product.call("status")["workers"][0]["pid"]))
    resident_peak(worker)
    before, start = resident_peak(worker), time.perf_counter()
    with sampled(gauge) as readings:
        result = product.job(trial.method, **trial.job)
        first = time.perf_counter() - start - result["run"]["compile_us"] / 1e6
    host = max(0, resident_peak(worker) - before)
    trial.check(result)
    if first < LONG_SECONDS or result["run"].get("cache") == "miss":
        result = product.job(trial.method, **trial.job)
    return Cost(result["run"]["kernel_us"] / 1e6, first, max(readings) - idle, host), result["run"]["plan"]


def note(cost, growth, usual):
    def figure(field, text, least=0):
        was = getattr(usual, field) if usual else 0
        return text + (f" ({getattr(cost, field) / was / growth:.2f}x a unit)" if was > least else "")

    return "; ".join(
        (
            figure("kernels", f"kernels {cost.kernels * 1e3:.4g} ms"),
            figure("first", f"first run {cost.first * 1e3:,.0f} ms"),
            figure("device", f"card {cost.device / 1e6:,.0f} MB", NOISE_BYTES),
            figure("host", f"worker {cost.host / 1e6:,.0f} MB", NOISE_BYTES),
        )
    )


def both_sizes(product, make, scale, gauge):
    usual, usual_work, usual_plan = None, 1, None
    for size in (scale, GROWTH * scale):
        trial = make(product, size)
        cost, plan = cost_of(product, trial, gauge)
        drop_all(product)
        text = note(cost, trial.work / usual_work, usual) + (
            f"; now {plan}" if usual and plan != usual_plan else ""
        )
        yield Row(trial.name, cost.kernels, "G/s", trial.work, text)
        usual, usual_work, usual_plan = cost, trial.work, plan


def drop_all(product):
    product.drop(*(array["name"] for array in product.call("list")["arrays"]))


def rows(product, options):
    """With no pool, memory goes back to the card as each job ends."""
    turns.quiet()
    gauge, scale = (card_gauge(), 1) if options.on_gpu else (lambda: 0, ON_THE_CPU)
    with Product(product.programs, product.device, GPUMAT_POOL="off") as unpooled:
        for make in TRIALS:
            try:
                yield from both_sizes(unpooled, make, scale, gauge)
            except Exception:
                yield traceback.format_exc(limit=-3)
                drop_all(unpooled)
