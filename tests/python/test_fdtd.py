"""A scene's keys are the parameters, with arrays among them and inside its maps."""

import gpumat
import numpy as np
import pytest
from numpy.testing import assert_allclose

from support import PLAIN


def yee_loop(eps, samples, source, probe, steps):
    """A ring of cells, at half a cell a step."""
    e, h, seen = np.zeros(len(eps)), np.zeros(len(eps)), []
    for step in range(steps):
        h += (np.roll(e, -1) - e) / 2
        e += (h - np.roll(h, 1)) / (2 * eps)
        e[source] += samples[step]
        seen.append([e[probe]])
    return seen, e


# The longer arrays travel through shared memory.
@pytest.mark.parametrize("cells", [40, 9000])
def test_a_ring_with_an_array_of_materials_and_a_sampled_pulse(cells):
    random = np.random.default_rng(1)
    eps, samples = 1 + random.random(cells), random.random(2 * cells)[::2]
    scene = {
        "eps": eps,
        "mu": np.float32(1),
        "walls": "periodic",
        "sources": [{"kind": "point", "at": np.array([20]), "pulse": {"kind": "samples", "values": samples}}],
        "probes": ({"at": (np.int64(24),)},),
        "steps": 30,
        "outputs": "ez",
    }
    seen, field = yee_loop(eps, samples, 20, 24, 30)
    for result in gpumat.fdtd(**scene, **PLAIN), gpumat.submit.fdtd(**scene, **PLAIN).result():
        assert_allclose(result.probes, seen, atol=1e-12)
        assert_allclose(result.arrays.ez, field, atol=1e-12)


def test_an_unstable_step_is_refused():
    with pytest.raises(gpumat.BadRequest, match="0.707"):
        gpumat.fdtd(shape=(40, 40), courant=0.72, steps=1, outputs="ez")
