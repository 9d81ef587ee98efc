"""For mypy alone: what callers write must check, and each marked mistake must not, or the mark is unused."""

import gpumat
import gpumat.dask
import numpy as np


def use(client: gpumat.Client) -> None:
    x = np.zeros((3, 3))
    result: gpumat.Result = gpumat.argmin(x, skip=[-1, 0.5], axis=np.int64(0), device="gpu", progress=print)
    future: gpumat.Future = client.submit.iterate("u = u", u=x, c=2, dtype=np.float32, tol=1e-6)
    result = future.result()
    result = gpumat.edit(["a", "bc"], gpumat.Kept("library"), top=1)
    result = gpumat.dask.argmin(x, skip=-1).compute()
    print(result.index, gpumat.Diverged("").step)

    gpumat.argmin(x, skipp=-1)  # type: ignore[call-arg]
    gpumat.argmin(x, nan="drop")  # type: ignore[arg-type]
    result = gpumat.submit.sum(x)  # type: ignore[assignment]
