"""Threads, forks, signals, and daemons that go away."""

import multiprocessing
import os
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from subprocess import PIPE

import gpumat
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support import ENDLESS, PLAIN, eventually, python


def work(seed):
    random = np.random.default_rng(seed)
    for rows in random.choice([2, 10_000], 12):
        x = random.random((rows, 3))
        future = gpumat.submit.argmax(x, axis=1, **PLAIN)
        assert_array_equal(gpumat.argmin(x, axis=1, **PLAIN).index, x.argmin(1))
        assert_array_equal(future.result(30).index, x.argmax(1))
    return seed


def test_threads():
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(work, range(8))) == list(range(8))


def test_a_long_call_holds_up_no_other_thread(client):
    with ThreadPoolExecutor(1) as thread:
        long = thread.submit(client.iterate, **ENDLESS)
        eventually(lambda: client.jobs().jobs)
        assert client.sum([1, 2], **PLAIN).value == 3
        client.cancel(client.jobs().jobs[0].job)
        assert isinstance(long.exception(30), gpumat.Cancelled)


def test_forks_of_a_process_whose_threads_are_calling():
    work(0)
    with ThreadPoolExecutor(2) as threads:
        busy = threads.map(work, range(4))
        with multiprocessing.get_context("fork").Pool(3) as children:
            assert children.map_async(work, range(4, 10)).get(60) == list(range(4, 10))
        assert list(busy) == list(range(4))


def test_a_child_leaves_its_parent_s_jobs_and_results_alone(client):
    client.put("x", np.ones(600_000))
    array, future = client.get("x").value, client.submit.iterate(**ENDLESS)

    def child():
        array[:] = 2
        with pytest.raises(RuntimeError, match="fork"):
            future.result()
        future.cancel()
        client.close()
        assert client.sum(array, **PLAIN).value == 1_200_000

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join(30)
    assert process.exitcode == 0 and array.max() == 1
    assert len(client.jobs().jobs) == 1 and not future.done()


def test_a_dead_parent_s_job_stops_though_its_child_lives():
    code = """
import gpumat, os, sys
gpumat.submit.iterate("n = n + 1", n=0, steps=2**60, device="reference")
if os.fork() == 0:
    print("forked", flush=True)
sys.stdin.read()
"""
    with python(code, stdin=PIPE) as parent:
        parent.stdout.readline()
        eventually(lambda: gpumat.jobs().jobs)
        parent.kill()
        eventually(lambda: not gpumat.jobs().jobs)


def test_ctrl_c_cancels_the_job_and_the_next_call_works():
    code = """
import gpumat, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    gpumat.iterate("n = n + 1", n=0, steps=2**60, device="reference")
except KeyboardInterrupt:
    print(gpumat.sum([1, 2], device="reference").value, flush=True)
    sys.stdin.read()
"""
    with python(code, stdin=PIPE) as process:
        eventually(lambda: gpumat.jobs().jobs)
        process.send_signal(signal.SIGINT)
        assert process.stdout.readline() == "3\n"
        eventually(lambda: not gpumat.jobs().jobs)
        assert process.poll() is None


def test_an_unfinished_future_does_not_hold_up_the_exit():
    code = """
import gpumat
gpumat.submit.iterate("n = n + 1", n=0, steps=2**60, device="reference")
gpumat.sum([1.0] * 99_999, device="reference")
"""
    with python(code, stderr=PIPE) as process:
        assert process.communicate(timeout=30) == ("", "") and process.returncode == 0
    eventually(lambda: not gpumat.jobs().jobs)


def test_a_default_socket_timeout_does_not_apply(client):
    socket.setdefaulttimeout(1e-4)
    try:
        assert client.iterate("n = n + 1", n=0, steps=200_000, **PLAIN).value == 200_000
    finally:
        socket.setdefaulttimeout(None)


@pytest.mark.parametrize("size", [3, 50_000])
def test_a_daemon_that_was_replaced_between_calls(client, own_daemon, size):
    for _ in range(2):
        assert client.sum(np.ones(size), **PLAIN).value == size
        assert client.submit.sum(np.ones(size), **PLAIN).result(30).value == size
        own_daemon.kill()
        own_daemon.start()
    own_daemon.kill()
    with pytest.raises(gpumat.NoDaemon, match=own_daemon.path):
        client.sum(np.ones(size))


def test_a_job_is_not_repeated_when_its_daemon_dies(client, own_daemon):
    def replace(_):
        own_daemon.kill()
        own_daemon.start()

    client.status()
    with pytest.raises(gpumat.NoDaemon, match="closed the connection"):
        client.iterate(**ENDLESS, progress=replace, timeout=20)
    assert client.sum([1, 2], **PLAIN).value == 3


def test_a_request_that_the_daemon_never_read_is_sent_again(client, own_daemon):
    client.status()
    old = own_daemon.process
    old.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, old.pid, os.WSTOPPED)
    for path in (own_daemon.path, own_daemon.path + ".lock"):
        os.unlink(path)
    own_daemon.start()
    killer = threading.Timer(0.1, old.kill)
    killer.start()
    assert client.status().pid == own_daemon.process.pid
    killer.join()
    old.wait()


@pytest.mark.parametrize("own_daemon", ["connections = 1"], indirect=True)
def test_a_refused_connection_says_why(client, own_daemon):
    eventually(lambda: not isinstance(attempt(client), gpumat.Busy))
    error = attempt(gpumat.Client(own_daemon.path))
    assert isinstance(error, gpumat.Busy) and error.retry and "connections" in error.message


def attempt(client):
    try:
        return client.status()
    except gpumat.Error as error:
        return error
