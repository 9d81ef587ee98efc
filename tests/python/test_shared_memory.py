"""Large arrays: buffers, files and plain bytes all give the same results, which stay the caller's own."""

import gc
import os

import gpumat
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support import PLAIN, Forwarder, eventually, open_descriptors, shared_mappings


def row_maxima(client, rows, seed=0):
    x = np.random.default_rng(seed).integers(0, 1000, (rows, 2))
    return client.max(x, axis=1, **PLAIN), x.max(1)


@pytest.fixture(autouse=True)
def no_other_buffers():
    gpumat.close()
    gc.collect()


@pytest.mark.parametrize("own_daemon", ["frame_bytes = 4096"], indirect=True)
def test_large_arrays_stay_out_of_the_frame(client):
    x = np.random.default_rng(1).random(20_000)
    assert client.argmin(x, mask=np.arange(x.size) % 2, **PLAIN).index == 2 * x[1::2].argmin() + 1
    assert client.submit.argmin(x, **PLAIN).result().index == x.argmin()
    with pytest.raises(gpumat.TooLarge):  # the daemon hangs up after this
        client.argmin(x[:8000])
    assert client.argmin(x, **PLAIN).index == x.argmin()


def test_one_buffer_serves_inputs_and_results(client, monkeypatch):
    row_maxima(client, 20_000), row_maxima(client, 20_000)
    buffer = shared_mappings()
    monkeypatch.delattr(gpumat.memory, "bytes_of")
    monkeypatch.delattr(gpumat.memory.MemoryFile, "fill")
    result, expected = row_maxima(client, 20_000, seed=1)
    assert_array_equal(result.value, expected)
    assert len(buffer) == 1 and shared_mappings() == buffer


@pytest.mark.parametrize("own_daemon", ["", "buffer_bytes = 1000000", "buffer_bytes = 0"], indirect=True)
def test_results_outlast_later_calls_and_the_client(client):
    sizes = [3, 20_000, 20_000, 20_000, 9000, 600_000, 600_000, 3, 20_000]
    results = [row_maxima(client, rows, seed) for seed, rows in enumerate(sizes)]
    client.close()
    gc.collect()
    for result, expected in results:
        result.count[:] = 0
        assert_array_equal(result.value, expected)


def test_results_hold_no_descriptors(client):
    client.put("x", np.arange(600_000.0))
    before = open_descriptors()
    arrays = [client.get("x").value for _ in range(20)]
    assert open_descriptors() == before
    arrays[0][:] = 0
    assert arrays[1][-1] == client.get("x").value[-1] == 599_999


def test_closing_leaves_nothing_open(own_daemon):
    before = open_descriptors()
    with gpumat.Client(own_daemon.path) as client:
        row_maxima(client, 20_000), row_maxima(client, 20_000)
        client.submit.max(np.ones((20_000, 2)), axis=1, **PLAIN).result()
    eventually(lambda: open_descriptors() == before and not shared_mappings())


def test_an_unused_buffer_is_given_back(client, monkeypatch):
    monkeypatch.setattr(gpumat.pool, "IDLE_SECONDS", 0.05)
    row_maxima(client, 20_000)
    eventually(lambda: not shared_mappings())
    assert_array_equal(row_maxima(client, 20_000)[0].value, row_maxima(client, 20_000)[1])


@pytest.mark.parametrize("shape", [(5_000_003,), (2, 2_500_001), (3,) * 6 + (7001,)])
def test_copying_on_several_threads(shape, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16))
    source = np.arange(np.prod(shape)).reshape(shape[::-1]).T
    target = np.zeros(shape, int)
    gpumat.memory.copy(target, source)
    assert np.array_equal(target, source)


def test_polling_for_the_reply(daemon, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16))
    with gpumat.Client(daemon.path) as client:
        assert [client.sum([n, 1], **PLAIN).value for n in range(50)] == list(range(1, 51))
        assert client.iterate("n = n + 1", n=0, steps=200_000, **PLAIN).value == 200_000


def test_a_socket_that_passes_no_descriptors(daemon, folder):
    forwarder = Forwarder(folder / "forwarded", daemon.path)
    with gpumat.Client(forwarder.path) as client:
        for seed in range(3):
            result, expected = row_maxima(client, 50_000, seed)
            assert_array_equal(result.value, expected)
        client.submit.put("far", expected)
        assert_array_equal(client.submit.get("far").result().value, expected)
        with pytest.raises(gpumat.TooLarge, match="local socket"):
            client.sum(np.broadcast_to(np.uint8(1), 1 << 32))
    forwarder.close()
