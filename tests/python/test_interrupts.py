"""Ctrl-C at each place where it can strike: as a Python function starts, and as a C function returns."""

import gc
import itertools
import sys

import gpumat
import numpy as np
import pytest

from support import PLAIN, eventually, open_descriptors, shared_mappings

LARGE = np.ones((9_000, 1))


def was_interrupted(work, place):
    events = itertools.count()

    def strike(frame, event, argument):
        if event in ("call", "c_return") and next(events) == place:
            raise KeyboardInterrupt

    try:
        sys.setprofile(strike)
        work()
    except KeyboardInterrupt:
        pass
    except RuntimeError as error:  # the standard Condition's, when struck as it starts to wait
        assert isinstance(error.__context__, KeyboardInterrupt)
    finally:
        sys.setprofile(None)
    return next(events) > place


@pytest.fixture(autouse=True)
def finalizers_may_be_struck(monkeypatch):
    monkeypatch.setattr(sys, "unraisablehook", lambda failure: None)


def test_no_descriptor_or_buffer_is_left_behind(client):
    gc.collect()
    descriptors, mappings = open_descriptors(), len(shared_mappings())
    for place in itertools.count():
        struck = was_interrupted(lambda: client.sum(LARGE, axis=1, **PLAIN), place)
        client.close()
        if not struck:
            break
    assert place > 100
    gc.collect()
    assert open_descriptors() <= descriptors and len(shared_mappings()) <= mappings


def test_futures_still_finish(client):
    for place in itertools.count():
        assert client.submit.sum([place, 1], **PLAIN).result(10).value == place + 1
        if not was_interrupted(lambda: client.submit.sum([1], **PLAIN).result(10), place):
            break
    assert place > 30


def test_closing_ends_the_thread_that_gives_buffers_back(client, monkeypatch):
    monkeypatch.setattr(gpumat.pool, "IDLE_SECONDS", 60)
    client.sum(LARGE, **PLAIN)
    sweeper = client._pools._usual._sweeper
    assert sweeper.is_alive()
    client.close()
    eventually(lambda: not sweeper.is_alive())
