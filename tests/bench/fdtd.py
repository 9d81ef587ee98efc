"""FDTD scenes with a PML, a source and a probe. Each is first checked against NumPy, or against its pulse."""

from dataclasses import replace
from typing import Any, Iterator

import numpy as np
import peers
from product import kept
from report import Row

CHECKED_STEPS = 24
PULSE = {"kind": "gaussian", "delay": 10, "width": 3}
PULSES = np.exp(-(((np.arange(CHECKED_STEPS) - PULSE["delay"]) / PULSE["width"]) ** 2))
DENSE = 2.25  # the permittivity of the middle half of each axis, where there is a material


def fields(shape: list[int], value: float, dtype: str) -> tuple[dict, dict]:
    """E and H, each by axis, with only the components that a source of ez can reach."""
    axes = {1: ([2], [1]), 2: ([2], [0, 1]), 3: ([0, 1, 2], [0, 1, 2])}[len(shape)]
    return tuple({axis: np.full(shape, value, dtype) for axis in field} for field in axes)


def step(xp: Any, e: dict, h: dict, eps: float) -> tuple[dict, dict]:
    """With NumPy or jax.numpy as xp. The walls wrap."""

    def curl(f: dict, k: int, shift: int) -> Any:
        def slope(part: int, axis: int) -> Any:
            varies = part in f and axis < f[part].ndim
            return (f[part] - xp.roll(f[part], shift, axis)) * shift if varies else 0

        return slope((k + 2) % 3, (k + 1) % 3) - slope((k + 1) % 3, (k + 2) % 3)

    h = {k: h[k] - 0.5 * curl(e, k, -1) for k in h}
    return {k: e[k] + 0.5 / eps * curl(h, k, 1) for k in e}, h


def heard_in_numpy(rank: int, eps: float) -> list[float]:
    """Two cells from a point source, in a grid whose walls are too far away to matter."""
    e, h = fields([2 * CHECKED_STEPS] * rank, 0, "f8")
    source, heard = (CHECKED_STEPS,) * rank, []
    for pulse in PULSES:
        e, h = step(np, e, h, eps)
        e[2][source] += pulse
        heard.append(e[2][(source[0] + 2,) + source[1:]])
    return heard


def in_jax(shape: list[int]) -> dict[str, float]:
    steps = 5000 if len(shape) == 1 else 20
    found = peers.jax_loop(lambda jax, state, _: step(jax.numpy, *state, 1), fields(shape, 1, "f4"), steps)
    return {name + ", with no PML or source,": seconds for name, seconds in found.items()}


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
    shape, notes = scene["shape"], ["in kernels"] if "eps" in scene else []
    if notes:
        steps, seconds = product.enough_steps("fdtd", **scene)
        seconds /= steps
    else:
        seconds = product.seconds_a_step("fdtd", **scene)
    if len(shape) == 1:
        return Row(f"FDTD, {shape[0]} cells, PML, {name}", seconds, "us", 0, ", ".join(["a step"] + notes))
    work = f"FDTD, {shape[0]:,}^{len(shape)}, PML, {name}"
    return Row(work, seconds, "G cells/s", float(np.prod(shape)), "".join(notes))


def rows(product: Any, options: Any) -> Iterator[Row]:
    sides = (200, 8192, 512) if options.on_gpu else (200, 1024, 128)
    for rank, side in enumerate(sides, 1):
        shape = [side] * rank
        point = row(product, "point source", point_scene(shape), heard_in_numpy(rank, 1))
        yield replace(point, peers=in_jax(shape) if options.peers and options.on_gpu else {}, goal=f"F{rank}")
        yield row(product, "plane source", plane_scene(shape), PULSES)
        eps = np.ones(shape, "f4")
        eps[(slice(side // 4, -side // 4),) * rank] = DENSE
        product.keep(eps, eps=shape)
        scene = point_scene(shape) | {"eps": kept("eps")}
        yield row(product, "a permittivity for each cell", scene, heard_in_numpy(rank, DENSE))
    product.drop("eps")
