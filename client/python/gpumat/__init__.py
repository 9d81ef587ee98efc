"""Matrix jobs on a GPU, with NumPy in and out.

    gpumat.argmin(costs, skip=-1).index
    gpumat.iterate("u[i] = (u[i-1] + u[i+1]) / 2", u=rod, tol=1e-6).value
    future = gpumat.submit.dtw(queries, library, top=3)

There is a function for each of the daemon's methods, and each returns a `Result` or raises an `Error`. The first call
finds the daemon, or starts a private one. `gpumat.dask` spreads jobs over many machines.
"""

from typing import TYPE_CHECKING

from . import errors, functions
from .client import Client as Client
from .errors import *  # noqa: F403
from .functions import *  # noqa: F403
from .futures import Future as Future
from .inputs import Kept as Kept
from .results import Result as Result
from .signatures import JobOptions as JobOptions

__version__ = "0.1.0"

if not TYPE_CHECKING:  # checkers follow the imports above, but help() needs the list
    __all__ = ["Client", "Future", "JobOptions", "Kept", "Result", *errors.__all__, *functions.__all__]
