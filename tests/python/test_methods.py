"""The functions, their results and their errors."""

import inspect
import pickle
import pydoc
import re
import runpy

import gpumat
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from support import ENDLESS, PLAIN, ROOT, eventually, local_score

PACKAGE = ROOT / "client/python"


def test_the_functions_are_those_of_the_table():
    generator = runpy.run_path(str(PACKAGE / "generate.py"))
    for name, text in generator["files"](gpumat.methods()).items():
        is_current = (PACKAGE / "gpumat" / name).read_text() == text
        assert is_current, f"Run: {generator['RECIPE']}"


def test_help_shows_parameters_and_results():
    assert list(inspect.signature(gpumat.dtw).parameters)[:3] == ["x", "y", "window"]
    manual = pydoc.render_doc(gpumat, renderer=pydoc.plaintext)
    assert "values to leave out" in manual and "where the winner is" in manual and "class Diverged" in manual


def test_the_client_agrees_with_the_c_sources():
    assert gpumat.__version__ == gpumat.status().version
    assert f'"{gpumat.locate.SYSTEM_SOCKET}"' in (ROOT / "client/lib/locate.h").read_text()
    codes = set(re.findall(r'X\(GM_\w+, "(\w+)"', (ROOT / "protocol/error.h").read_text())) - {"bad_file"}
    assert codes == {getattr(getattr(gpumat, name), "code", "internal") for name in gpumat.errors.__all__}


def test_argmin():
    a = np.random.default_rng(1).random((30, 40), "f4")
    a[a < 0.2] = -1
    result, left = gpumat.argmin(a, skip=-1), np.where(a == -1, np.inf, a)
    assert (result.index, result.value, result.skipped) == (left.argmin(), left.min(), (a == -1).sum())
    assert a[tuple(result.coords)] == result["value"] and result.run.device == "cpu"


def test_iterate():
    start = np.zeros((9, 8))
    start[0] = 1
    u, steps, change = start.copy(), 0, 1
    while change >= 1e-6:
        inner = (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]) / 4
        change, steps, u[1:-1, 1:-1] = abs(inner - u[1:-1, 1:-1]).max(), steps + 1, inner
    result = gpumat.iterate("u[i,j] = (u[i-1,j] + u[i+1,j] + u[i,j-1] + u[i,j+1]) / 4", u=start, tol=1e-6)
    assert_array_equal(result.value, u)
    assert (result.steps, result.converged) == (steps, True) and not start[1:].any()


def test_sequences_and_solvers():
    scores = {"match": 2, "mismatch": -1, "gap_open": 2, "gap_extend": 2}
    pair = "GATTACAGG", "TTTCAGA"
    assert gpumat.align(*pair, **scores, **PLAIN).value == local_score(*pair, 2, -1, 2)
    walk = np.array([[0, 0.5, 0.5], [0, 0, 1], [1 / 3] * 3])
    ranks = np.linalg.solve(np.eye(3) - 0.85 * walk.T, np.full(3, 0.05))
    assert_allclose(gpumat.pagerank([[0, 1, 1], [0, 0, 1], [0, 0, 0]], **PLAIN).value, ranks, 1e-7)
    moved = gpumat.sinkhorn([[10, 11], [11, 10]], epsilon=0.01, plan=True, **PLAIN)
    assert_allclose(moved.plan, np.eye(2) / 2, atol=1e-9)


def test_a_result_is_a_dict_with_attributes():
    result = gpumat.argmax([3, 9, 4], **PLAIN)
    assert "coords" in dir(result) and pickle.loads(pickle.dumps(result)).run.plan == result["run"]["plan"]
    with pytest.raises(AttributeError, match="no 'path', only index, value"):
        _ = result.path
    assert gpumat.call("argmax", x=np.array([3, 9, 4]), **PLAIN).index == 1


def test_kept_arrays(client):
    x = np.arange(12.0).reshape(3, 4)
    assert client.put("x", x).bytes == x.nbytes
    assert client.sum(gpumat.Kept("x"), axis=0, keep="sums", **PLAIN).kept == "sums"
    doubled = client.iterate("s[i] = 2 * s[i]", s=gpumat.Kept("sums"), steps=1, **PLAIN)
    assert_array_equal(doubled.value, 2 * x.sum(0))
    assert {each.name: each.shape for each in client.list().arrays} == {"x": [3, 4], "sums": [4]}
    client.drop("x")
    with pytest.raises(gpumat.NotFound):
        client.get("x")


def test_a_bad_formula_says_where():
    with pytest.raises(gpumat.BadFormula) as caught:
        gpumat.iterate("s = 1\nu[i] = u[i] + wrong", u=[1.0], steps=1)
    for error in caught.value, pickle.loads(pickle.dumps(caught.value)):
        assert (error.code, error.line, error.column, error.retry) == ("bad_formula", 2, 15, False)
        assert isinstance(error, ValueError) and "wrong" in error.message and "^^^^^" in str(error)


@pytest.mark.parametrize(
    ("job", "error", "words"),
    [
        (lambda: gpumat.argmin([1], skipp=1), gpumat.BadRequest, "nearest is `skip`"),
        (lambda: gpumat.call("argmn"), gpumat.BadRequest, "argmin"),
        (lambda: gpumat.argmin([1], skip=1, **PLAIN), gpumat.Empty, "left out"),
        (lambda: gpumat.argmin([1], skip=2**70), OverflowError, "64 bits|out of range"),
        (lambda: gpumat.argmin([1], progress=True), TypeError, "function"),
        (lambda: gpumat.sum([2**62] * 2, **PLAIN), gpumat.TooLarge, "int64"),
        (lambda: gpumat.sum([1], device="gpu"), gpumat.NoDevice, "."),
        (lambda: gpumat.iterate("n = 1 // n", n=0, steps=1, **PLAIN), ZeroDivisionError, "zero"),
        (lambda: gpumat.iterate("u[i] = u[2*i]", u=[1, 2], steps=1, **PLAIN), IndexError, "outside"),
        (lambda: gpumat.iterate(**ENDLESS, timeout=0.05), gpumat.Timeout, "."),
    ],
)
def test_errors(job, error, words):
    with pytest.raises(error, match=words):
        job()
    assert gpumat.sum([1, 2, 3], **PLAIN).value == 6


def test_divergence_has_its_step():
    with pytest.raises(gpumat.Diverged) as caught:
        gpumat.iterate("x = x * 1e100", x=1e100, tol=1e-9, **PLAIN)
    assert caught.value.step == 3


def test_cuda_diagnostics_and_unknown_codes_are_kept():
    cuda = {"launch": "cudaSuccess", "sync": "cudaErrorIllegalAddress"}
    error = gpumat.errors.from_reply({"code": "cuda_error", "message": "it failed", "retry": False, "cuda": cuda})
    assert isinstance(error, gpumat.CudaError) and error.cuda == cuda and "sync: cudaErrorIllegalAddress" in str(error)
    assert gpumat.errors.from_reply({"code": "newer", "message": "", "retry": True}).code == "newer"


def test_running_out_of_the_default_steps_warns():
    with pytest.warns(gpumat.NotConvergedWarning, match="100000 steps") as warned:
        assert gpumat.iterate("x = -x", x=1.0, tol=1e-9, **PLAIN).converged is False
    assert warned[0].filename == __file__
    assert gpumat.iterate("x = -x", x=1.0, tol=1e-9, steps=5, **PLAIN).converged is False


def test_a_doubtful_formula_warns_and_still_runs():
    with pytest.warns(gpumat.FormulaWarning, match="'dt' is still 0") as warned:
        assert gpumat.iterate("dt = 2; init x = dt; x = x + dt; return x", steps=1, **PLAIN).value == 2
    assert warned[0].filename == __file__


def test_a_batch_in_one_string_is_told_to_be_a_list():
    with pytest.raises(gpumat.BadRequest, match="give a list"):
        gpumat.iterate("x = x + y", x=[1], y=[2], batch="x,y", steps=1, **PLAIN)


def test_progress_is_reported_and_an_exception_in_it_stops_the_job():
    seen = []

    def watch(progress):
        seen.append(progress)
        if len(seen) == 2:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        gpumat.iterate(**ENDLESS, progress=watch)
    assert seen[0].done < seen[1].done < seen[1].total == 2**60
    eventually(lambda: not gpumat.jobs().jobs)
