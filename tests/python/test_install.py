"""The package as a user gets it: in a new virtual environment outside the checkout, with an installed daemon."""

import os
import shutil
import subprocess
import sys

from support import BUILD, ROOT

JOB = """
import gpumat, sys
assert gpumat.__file__.startswith(sys.prefix)
print(gpumat.iterate("n = n % 2 ? 3*n + 1 : n // 2", n=27, until="n == 1").steps)
print(gpumat.status().pid)
"""


def run(*command, check=True, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert not (check and done.returncode), done.stdout + done.stderr
    return done


def test_installing_from_a_wheel_and_from_git(no_daemon_yet, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.chdir(tmp_path)
    python = tmp_path / "venv/bin/python"
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
    install = [*pip, "--python", python, "install", "--no-compile"]
    run(sys.executable, "-m", "venv", "--without-pip", "venv")
    run(*pip, "wheel", "--no-deps", "--no-build-isolation", ROOT / "client/python")
    run(*install, *tmp_path.glob("gpumat-*-py3-none-any.whl"))
    assert list(tmp_path.glob("venv/lib/*/site-packages/gpumat/py.typed"))

    alone = run(python, "-c", JOB, check=False, env={**os.environ, "PATH": str(tmp_path / "venv/bin")})
    assert "NoDaemon" in alone.stderr and "cmake --install" in alone.stderr
    assert "pip install 'dask" in run(python, "-c", "import gpumat.dask", check=False).stderr

    run("cmake", "--install", BUILD, env={**os.environ, "DESTDIR": str(tmp_path / "root")})
    (daemon,) = (tmp_path / "root").glob("**/bin/gpumatd")
    monkeypatch.setenv("PATH", f"{daemon.parent}:{os.environ['PATH']}")

    def assert_the_job_runs():
        steps, pid = run(python, "-c", JOB).stdout.split()
        assert steps == "111" and daemon.samefile(f"/proc/{pid}/exe")

    assert_the_job_runs()

    # A repository of the working tree, so that what has not been committed yet is tested too.
    shutil.copytree(ROOT / "client/python", "repository/client/python", ignore=shutil.ignore_patterns(".*", "__py*"))
    git = ["git", "-C", "repository", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for arguments in ["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "The client"]:
        run(*git, *arguments)
    run(*install, "--force-reinstall", "--no-deps", f"git+file://{tmp_path}/repository#subdirectory=client/python")
    (origin,) = tmp_path.glob("venv/lib/*/site-packages/gpumat-*/direct_url.json")
    assert "vcs_info" in origin.read_text()
    assert_the_job_runs()
