"""Finds the daemon. The command names and starts the private one, so that the two always share it."""

from __future__ import annotations

import json
import os
import shutil
import socket
import struct
import subprocess
import sys
from contextlib import suppress

from .errors import NoDaemon

SYSTEM_SOCKET = "/run/gpumat/gpumat.sock"

HOW_TO_GET_ONE = """\
no gpumat daemon is running, and none is installed: this package is only the client. In a checkout of gpumat, run
    ./run --version && sudo cmake --install build
or put its build/bin on PATH. To use a daemon that runs elsewhere, name its socket in GPUMAT_SOCKET."""


def _connect_to(path: str) -> socket.socket:
    stream = socket.socket(socket.AF_UNIX)
    try:
        stream.setblocking(True)  # whatever socket.setdefaulttimeout says
        stream.connect(path)
    except BaseException:
        stream.close()
        raise
    return stream


def _connect_named(path: str, advice: str) -> tuple[socket.socket, str]:
    try:
        return _connect_to(path), os.path.abspath(path)
    except OSError as error:
        raise NoDaemon(f"no daemon answers at {path} ({error.strerror or error}); {advice}") from None


def _find_command() -> str:
    folders = [os.path.dirname(sys.executable or ""), *os.get_exec_path()]
    path = os.pathsep.join(folder for folder in folders if os.path.isabs(folder))
    daemon = shutil.which("gpumatd", path=path)
    beside = daemon and shutil.which("gpumat", path=os.path.dirname(os.path.realpath(daemon)))
    command = shutil.which("gpumat", path=path) or beside
    if not command:
        raise NoDaemon(HOW_TO_GET_ONE)
    return command


def _private_socket() -> str:
    command = [_find_command(), "--private", "--print-socket", "--json"]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    except OSError as error:
        raise NoDaemon(f"cannot run {command[0]}: {error.strerror}") from None
    if done.stdout.startswith(b"/"):
        return os.fsdecode(done.stdout.removesuffix(b"\n"))
    try:
        reason = json.loads(done.stdout)["error"]["message"]
    except (ValueError, KeyError, TypeError):
        reason = done.stderr.decode(errors="replace").strip()
    raise NoDaemon(f"{command[0]} could not start a daemon: {reason}")


def _find(named: str | None, private: bool) -> tuple[socket.socket, str]:
    """Connects to the named socket, else GPUMAT_SOCKET, else the system service, else a private daemon."""
    if path := named or os.environ.get("GPUMAT_SOCKET"):
        return _connect_named(path, "start `gpumatd --socket` there, or name no socket to get a private daemon")
    if not private and "CUDA_VISIBLE_DEVICES" not in os.environ:
        with suppress(OSError):
            return _connect_to(SYSTEM_SOCKET), SYSTEM_SOCKET
    return _connect_named(_private_socket(), "it left just after it was found; try again")


def _owner(stream: socket.socket) -> int:
    _, user, _ = struct.unpack("iII", stream.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return int(user)


class Locator:
    """Connects to the same daemon again for as long as that answers, so that all threads see the same kept arrays."""

    def __init__(self, named: str | None, private: bool) -> None:
        self._named, self._private = named, private
        self._known: tuple[str, int] | None = None

    def connect(self) -> socket.socket:
        if known := self._known:
            with suppress(OSError):
                stream = _connect_to(known[0])
                if _owner(stream) == known[1]:  # a folder in /tmp can be removed, and made again by someone else
                    return stream
                stream.close()
        stream, path = _find(self._named, self._private)
        self._known = path, _owner(stream)
        return stream
