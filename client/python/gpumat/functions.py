# Made from the table in protocol/ by `./run generate`.
"""The methods of one shared client, as the package's functions."""

from .client import Client

_client = Client()

call = _client.call
close = _client.close
submit = _client.submit

argmin = _client.argmin
argmax = _client.argmax
min = _client.min
max = _client.max
sum = _client.sum
mean = _client.mean
count = _client.count
stats = _client.stats
iterate = _client.iterate
solve = _client.solve
pagerank = _client.pagerank
sinkhorn = _client.sinkhorn
wavefront = _client.wavefront
dtw = _client.dtw
edit = _client.edit
lcs = _client.lcs
align = _client.align
fdtd = _client.fdtd
kernel = _client.kernel
occupancy = _client.occupancy
doctor = _client.doctor
put = _client.put
get = _client.get
drop = _client.drop
list = _client.list
status = _client.status
devices = _client.devices
jobs = _client.jobs
cancel = _client.cancel
metrics = _client.metrics
methods = _client.methods

__all__ = [
    "call", "close", "submit", "argmin", "argmax", "min", "max", "sum", "mean", "count", "stats", "iterate", "solve",
    "pagerank", "sinkhorn", "wavefront", "dtw", "edit", "lcs", "align", "fdtd", "kernel", "occupancy", "doctor", "put",
    "get", "drop", "list", "status", "devices", "jobs", "cancel", "metrics", "methods",
]
