"""Which daemon is used."""

import json
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import gpumat
import pytest

from support import BIN, PLAIN, answers, eventually


def pid_of(**options):
    with gpumat.Client(**options) as client:
        return client.status().pid


def command(*arguments):
    return json.loads(subprocess.run([BIN / "gpumat", *arguments, "--json"], capture_output=True, check=True).stdout)


def test_a_named_socket_comes_before_the_variable(daemon, own_daemon):
    assert pid_of() == pid_of(private=True) == daemon.process.pid
    assert pid_of(socket=own_daemon.path) == own_daemon.process.pid


def test_a_named_socket_is_never_replaced_by_a_private_daemon(no_daemon_yet, monkeypatch):
    monkeypatch.setenv("GPUMAT_SOCKET", str(no_daemon_yet / "missing"))
    with pytest.raises(gpumat.NoDaemon, match="no daemon answers at .*missing"):
        pid_of()
    with pytest.raises(gpumat.NoDaemon, match="too long"):
        pid_of(socket=no_daemon_yet / ("x" * 200))
    assert not list(no_daemon_yet.iterdir())


def test_the_private_daemon_is_started_once_and_shared_with_the_command(no_daemon_yet):
    with gpumat.Client() as client, ThreadPoolExecutor(4) as threads:
        assert set(threads.map(lambda _: client.status().pid, range(4))) == {command("status")["pid"]}
        client.put("x", [4, 1, 6])
    assert command("argmin", "@x", "--device", "reference")["index"] == 1


def test_a_private_daemon_that_left_is_started_again(no_daemon_yet):
    with gpumat.Client() as client:
        first = client.status().pid
        (path,) = no_daemon_yet.glob("gpumat/*.sock")
        os.kill(first, signal.SIGKILL)
        eventually(lambda: not answers(path))
        assert client.sum([1, 2], **PLAIN).value == 3 and client.status().pid != first


def test_the_system_service_comes_before_a_private_daemon(own_daemon, no_daemon_yet, monkeypatch):
    assert own_daemon.path == gpumat.locate.SYSTEM_SOCKET
    for_no_gpu = pid_of()
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    assert pid_of() == own_daemon.process.pid
    assert len({own_daemon.process.pid, for_no_gpu, pid_of(private=True)}) == 3


def test_cuda_source_goes_to_the_private_daemon(own_daemon, no_daemon_yet, monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    with gpumat.Client() as client:
        assert client.occupancy(arch="sm_30", sms=2, block=128, blocks=50).resident == 32
        assert not list(no_daemon_yet.glob("gpumat/*.sock"))
        with suppress(gpumat.NoDevice):
            client.kernel("__global__ void k(float *x, int n) {}", [1.0], 1, device="cuda:99")
        assert list(no_daemon_yet.glob("gpumat/*.sock"))


def test_all_of_a_client_s_connections_reach_one_daemon(no_daemon_yet, monkeypatch):
    with gpumat.Client() as client:
        first = client.status().pid
        monkeypatch.setenv("SLURM_JOB_ID", "17")
        assert client.submit.status().result().pid == first
        client.close()
        assert client.status().pid != first


def test_a_failed_start_gives_the_command_s_reason(no_daemon_yet):
    (no_daemon_yet / "gpumat").mkdir()
    (no_daemon_yet / "gpumat").chmod(0o755)
    with pytest.raises(gpumat.NoDaemon, match="mode 700"):
        pid_of()


def test_the_command_is_found_beside_a_linked_daemon_but_not_in_the_working_folder(no_daemon_yet, monkeypatch):
    monkeypatch.chdir(BIN)
    monkeypatch.setenv("PATH", f".::{no_daemon_yet}")
    with pytest.raises(gpumat.NoDaemon, match="cmake --install"):
        pid_of()
    (no_daemon_yet / "gpumatd").symlink_to(BIN / "gpumatd")
    assert pid_of() == command("status")["pid"]
