"""gpumat.dask on a real cluster of two processes, which start and share their node's daemon."""

import os
import signal

import dask.array as da
import gpumat
import gpumat.dask as spread
import numpy as np
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal

from support import PLAIN, all_pairs, edit_distance, eventually

pytestmark = pytest.mark.filterwarnings("default")


@pytest.fixture
def cluster(no_daemon_yet):
    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    shape = {"n_workers": 2, "threads_per_worker": 1, "local_directory": str(no_daemon_yet)}
    with LocalCluster(processes=True, **shape, **addresses) as workers, Client(workers) as client:
        yield client


def test_two_workers_one_of_which_is_killed_in_a_job(cluster):
    daemons = cluster.run(lambda: gpumat.status().pid)
    assert len(daemons) == 2 and len(set(daemons.values())) == 1

    x = np.random.default_rng(1).integers(-1, 1000, (400, 300)).astype("f4")
    least = spread.argmin(da.from_array(x, (200, 100)), skip=-1, **PLAIN).compute()
    assert least.index == np.where(x == -1, np.inf, x).argmin() and least.skipped == (x == -1).sum()

    words = ["kitten", "sitting", "mitten", "fitting", "bit", "knitting"]
    nearest = spread.edit(["sitten", "bitting"], words, top=2, path=True, chunks=2, **PLAIN).compute()
    distances = all_pairs(edit_distance, ["sitten", "bitting"], words)
    assert_array_equal(nearest.index, distances.argsort(1, kind="stable")[:, :2])

    # The first item is short, since it runs while the graph is made.
    limits = np.array([1, *range(200_000, 200_005)])
    job = {"limit": limits, "batch": "limit", "chunks": 1, "until": "n >= limit", "steps": 10**7, **PLAIN}
    sums = spread.iterate("n = n + 1; s = s + (n <= limit) * n; return s", **job).value
    victim = min(cluster.run(os.getpid).values())
    with gpumat.Client() as node:
        (worker,) = (each.pid for each in node.status().workers if each.device == "cpu" and each.pid > 0)
        os.kill(worker, signal.SIGSTOP)  # so that neither job can end before the kill
        try:
            future = cluster.compute(sums)
            eventually(lambda: len(node.jobs().jobs) == 2)
            os.kill(victim, signal.SIGKILL)
        finally:
            os.kill(worker, signal.SIGCONT)
        assert_array_equal(future.result(120), limits * (limits + 1) // 2)
        assert not node.jobs().jobs and node.status().pid in daemons.values()
    assert victim not in cluster.run(os.getpid).values()
