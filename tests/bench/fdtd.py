"""FDTD scenes with a PML, a source and a probe. Each is first checked against NumPy, or against its pulse."""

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


def row(product: Any, name: str, scene: dict, expected: Any) -> Row:
    """Checking a large array of materials takes longer than the steps, and varies: there only kernels count."""
    checked = product.job("fdtd", steps=CHECKED_STEPS, **scene)
    limit = 1e-5 * np.abs(expected).max()
    np.testing.assert_allclose(checked["probes"][:, 0], expected, atol=limit, equal_nan=False)
    steps, seconds = CHECKED_STEPS, checked["run"]["kernel_us"] / 1e6
    while seconds < 0.1:
        steps = int(steps * 0.125 / seconds)
        seconds = product.time(1, "fdtd", steps=steps, **scene)[1]
    notes = ["in kernels"] if "eps" in scene else []
    if not notes:
        once, twice = (product.time(3, "fdtd", steps=count, **scene)[0] for count in (steps, 2 * steps))
        seconds = twice - once
    shape, seconds = scene["shape"], seconds / steps
    if len(shape) == 1:
        return Row(f"FDTD, {shape[0]} cells, PML, {name}", seconds, "us", 0, ", ".join(["a step"] + notes))
    work = f"FDTD, {shape[0]:,}^{len(shape)}, PML, {name}"
    return Row(work, seconds, "G cells/s", float(np.prod(shape)), "".join(notes))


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
