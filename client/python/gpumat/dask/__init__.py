"""gpumat on many machines. Dask schedules the tasks, and each calls the daemon of the node that it runs on.

    import gpumat.dask
    gpumat.dask.argmin(x, skip=-1).compute().index

Each function takes the parameters of its namesake in `gpumat`, and returns a `Lazy` result of Dask arrays.
"""

try:
    import dask.array  # noqa: F401
except ImportError as error:
    raise ImportError("gpumat.dask needs Dask: pip install 'dask[array,distributed]'") from error

from .formulas import iterate, wavefront
from .lazy import Lazy
from .pairs import align, dtw, edit, lcs
from .reductions import argmax, argmin, count, max, mean, min, stats, sum

__all__ = [
    "Lazy", "align", "argmax", "argmin", "count", "dtw", "edit", "iterate", "lcs", "max", "mean", "min", "stats", "sum",
    "wavefront",
]
