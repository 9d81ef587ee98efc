import asyncio
import concurrent.futures
import threading

import gpumat
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support import ENDLESS, PLAIN, eventually


def running(client):
    future = client.submit.iterate(**ENDLESS)
    eventually(lambda: client.status().running)
    return future


def test_more_futures_than_the_daemon_reads_at_once():
    futures = [gpumat.submit.sum(np.array([n, 1]), **PLAIN) for n in range(1500)]
    assert [future.result().value for future in futures] == list(range(1, 1501))


def test_inputs_are_copied_at_submission():
    x, futures = np.zeros((10_000, 1)), []
    for n in range(150):
        x[:] = n
        futures.append(gpumat.submit.max(x, axis=1, **PLAIN))
    for n, future in enumerate(futures):
        assert_array_equal(future.result().value, np.full(10_000, n))


def test_futures_take_effect_in_order():
    gpumat.submit.put("chain", [1, 2])
    for _ in range(10):
        gpumat.submit.iterate("u[i] = 2 * u[i]", u=gpumat.Kept("chain"), steps=1, keep="chain", **PLAIN)
    assert_array_equal(gpumat.submit.get("chain").result().value, [1024, 2048])


def test_an_error_is_its_future_s_alone():
    bad, good = gpumat.submit.min([], **PLAIN), gpumat.submit.min([4], **PLAIN)
    assert isinstance(bad.exception(), gpumat.Empty) and good.result().value == 4


def test_a_short_job_passes_a_long_one_and_cancel_stops_that(client):
    long, short = running(client), client.submit.sum([1, 2], **PLAIN)
    assert next(concurrent.futures.as_completed([long, short])) is short
    assert long.cancel() and not short.cancel()
    assert not concurrent.futures.wait([long, short], timeout=30).not_done
    eventually(lambda: not client.jobs().jobs)


def test_cancel_is_heard_behind_a_long_queue(client):
    futures = [client.submit.iterate(**ENDLESS) for _ in range(1200)]
    eventually(lambda: len(client.jobs().jobs) == gpumat.futures.MOST_SENT)
    assert all(future.cancel() for future in reversed(futures))
    assert client.submit.sum([1, 2], **PLAIN).result(30).value == 3
    eventually(lambda: not client.jobs().jobs)


def test_a_job_cancelled_from_elsewhere(client):
    future = running(client)
    assert client.cancel(client.jobs().jobs[0].job).cancelled
    assert isinstance(future.exception(30), gpumat.Cancelled)


def test_closing_cancels(client):
    future = running(client)
    client.close()
    assert future.cancelled()
    eventually(lambda: not client.jobs().jobs)


def test_an_exception_in_progress_stops_the_job(client):
    future = client.submit.iterate(**ENDLESS, progress=lambda progress: progress.total / 0)
    assert isinstance(future.exception(30), ZeroDivisionError)
    eventually(lambda: not client.jobs().jobs)


def test_a_callback_may_call_and_submit():
    later = concurrent.futures.Future()

    def go_on(done):
        later.set_result(gpumat.submit.sum([gpumat.sum([done.result().value, 1], **PLAIN).value, 1], **PLAIN))

    gpumat.submit.iterate("n = n + 1", n=0, steps=200_000, **PLAIN).add_done_callback(go_on)
    assert later.result(30).result(30).value == 200_002


def test_asyncio(client):
    async def work():
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(asyncio.wrap_future(running(client)), 0.01)
        return await asyncio.wrap_future(client.submit.sum([1, 2], **PLAIN))

    assert asyncio.run(work()).value == 3
    eventually(lambda: not client.jobs().jobs)


def test_the_threads_leave_when_idle(client, monkeypatch):
    monkeypatch.setattr(gpumat.futures, "IDLE_SECONDS", 0.001)
    before = set(threading.enumerate())
    for n in range(3):
        assert client.submit.iterate("n = n + 1", n=n, steps=200_000, **PLAIN).result(30).value == n + 200_000
        eventually(lambda: set(threading.enumerate()) <= before)


def test_a_daemon_that_dies_fails_the_futures(client, own_daemon):
    future = running(client)
    own_daemon.kill()
    assert isinstance(future.exception(30), gpumat.NoDaemon)
    own_daemon.start()
    assert client.submit.sum([1, 2], **PLAIN).result(30).value == 3
