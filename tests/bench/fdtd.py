"""FDTD scenes with a PML, a source and a probe. Each is first checked against NumPy, or against its pulse."""

import time
from typing import Any, Iterator

import numpy as np
from product import kept
from report import Row

CHECKED_STEPS = 24
PULSE = {"kind": "gaussian", "delay": 10, "width": 3}
PULSES = np.exp(-(((np.arange(CHECKED_STEPS) - PULSE["delay"]) / PULSE["width"]) ** 2))
DENSE = 2.25  # the permittivity of the middle half of each axis, where there is a material


def heard_in_numpy(rank: int, eps: float) -> list[float]:
    """Two cells from a point source, in a grid whose walls are too far away to matter."""
    e, h = np.zeros((2, 3) + (2 * CHECKED_STEPS,) * rank)
    source, heard = (CHECKED_STEPS,) * rank, []

    def curl(f: np.ndarray, shift: int) -> np.ndarray:
        def slope(part: int, axis: int) -> np.ndarray:
            return (f[part] - np.roll(f[part], shift, axis)) * shift if axis < rank else 0 * f[part]

        return np.array([slope(k - 1, (k + 1) % 3) - slope(k - 2, (k + 2) % 3) for k in range(3)])

    for pulse in PULSES:
        h -= 0.5 * curl(e, -1)
        e += 0.5 / eps * curl(h, 1)
        e[2][source] += pulse
        heard.append(e[2][(source[0] + 2,) + source[1:]])
    return heard


def point_scene(shape: list[int]) -> dict:
    middle = [n // 2 for n in shape]
    source = {"kind": "point", "at": middle, "pulse": PULSE}
    return dict(shape=shape, sources=[source], probes=[{"at": [middle[0] + 2] + middle[1:]}], dtype="float32")


def plane_scene(shape: list[int]) -> dict:
    """The probe is on the face where the wave enters."""
    source = {"kind": "plane", "box": [[15] * len(shape), [n - 16 for n in shape]], "pulse": PULSE}
    return point_scene(shape) | dict(sources=[source], probes=[{"at": [15] + [n // 2 for n in shape[1:]]}])


def seconds_a_step(product: Any, scene: dict) -> float:
    """The longer run's extra steps take 0.1 s, or as long as reading the materials does."""

    def timed(steps: int) -> tuple[float, float]:
        start = time.perf_counter()
        kernels = product.job("fdtd", steps=steps, **scene)["run"]["kernel_us"] / 1e6
        return time.perf_counter() - start, kernels

    steps = 48
    clock, kernels = timed(steps)
    while kernels < max(0.1, clock - kernels):
        steps = int(steps * min(30, max(1.5, 1.2 * max(0.1, clock - kernels) / kernels)))
        clock, kernels = timed(steps)
    repeats = 3 if clock < 0.3 else 1
    once, twice = (np.median([timed(count)[0] for _ in range(repeats)]) for count in (steps, 2 * steps))
    return (twice - once) / steps


def row(product: Any, name: str, scene: dict, expected: Any) -> Row:
    got = product.job("fdtd", steps=CHECKED_STEPS, **scene)["probes"][:, 0]
    np.testing.assert_allclose(got, expected, atol=1e-5 * np.abs(expected).max(), equal_nan=False)
    shape, seconds = scene["shape"], seconds_a_step(product, scene)
    if len(shape) == 1:
        return Row(f"FDTD, {shape[0]} cells, PML, {name}", seconds, "us", 0, "a step")
    return Row(f"FDTD, {shape[0]:,}^{len(shape)}, PML, {name}", seconds, "G cells/s", float(np.prod(shape)))


def rows(product: Any, options: Any) -> Iterator[Row]:
    sides = (200, 8192, 512) if options.on_gpu else (200, 1024, 128)
    for rank, side in enumerate(sides, 1):
        shape = [side] * rank
        yield row(product, "point source", point_scene(shape), heard_in_numpy(rank, 1))
        yield row(product, "plane source", plane_scene(shape), PULSES)
        eps = np.ones(shape, "f4")
        eps[(slice(side // 4, -side // 4),) * rank] = DENSE
        product.keep(eps, eps=shape)
        scene = point_scene(shape) | {"eps": kept("eps")}
        yield row(product, "a permittivity for each cell", scene, heard_in_numpy(rank, DENSE))
    product.drop("eps")
