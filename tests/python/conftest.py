import os
import signal
import socket
import struct
import tempfile
from contextlib import suppress
from pathlib import Path

import gpumat
import pytest

from support import BIN, BUILD, Daemon, answers, eventually


@pytest.fixture(scope="session", autouse=True)
def daemon():
    """The daemon of the package's functions, here and in every child process."""
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("GPUMAT_CACHE", os.environ.get("GPUMAT_CACHE", str(BUILD / "test-cache")))
        shared = Daemon(Path(folder))
        patch.setenv("GPUMAT_SOCKET", shared.path)
        yield shared
        gpumat.close()
        shared.kill()


@pytest.fixture
def folder():
    """Short enough for a socket's path, which tmp_path may not be."""
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


@pytest.fixture
def own_daemon(request, folder):
    """One that a test may kill. Its parameter is a line of limits."""
    own = Daemon(folder, getattr(request, "param", ""))
    yield own
    own.kill()


@pytest.fixture
def client(own_daemon):
    with gpumat.Client(own_daemon.path) as connected:
        yield connected


@pytest.fixture
def no_daemon_yet(folder, monkeypatch):
    """Private daemons start in the folder, and no client looks at the machine's own service."""
    monkeypatch.delenv("GPUMAT_SOCKET")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(folder))
    monkeypatch.setenv("PATH", f"{BIN}:{os.environ['PATH']}")
    monkeypatch.setattr(gpumat.locate, "SYSTEM_SOCKET", str(folder / "socket"))
    yield folder
    for path in folder.glob("gpumat/*.sock"):
        with socket.socket(socket.AF_UNIX) as stream, suppress(OSError):
            stream.connect(str(path))
            os.kill(struct.unpack("i", stream.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 4))[0], signal.SIGTERM)
        eventually(lambda path=path: not answers(path))
