"""What only the CUDA back end does, on its double."""

import gpumat
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support import BIN, Daemon

pytestmark = pytest.mark.skipif(not (BIN / "gpumatd-double").exists(), reason="the CUDA double has not been built")

SCALE = """
extern "C" __global__ void scale(float *x, double by, long long n) {
  for (long long i = threadIdx.x; i < n; i += blockDim.x)
    x[i] *= by;
}
"""


@pytest.fixture
def gpu(folder):
    double = Daemon(folder, program="gpumatd-double", device="gpu")
    with gpumat.Client(double.path) as client:
        yield client
    double.kill()


def test_a_kernel_s_arguments_and_its_diagnostics(gpu):
    x = np.arange(20_000, dtype="f4")
    for _ in range(2):  # the second result comes through the buffer
        assert_array_equal(gpu.kernel(SCALE, x, 0.5, np.int64(x.size), block=32).arrays[0], x / 2)
    with pytest.raises(gpumat.CudaError) as caught:
        gpu.kernel(SCALE, x, 0.5, 1, block=2048)
    assert caught.value.cuda.launch.startswith("cudaErrorInvalid")
