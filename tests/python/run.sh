#!/bin/sh
# tests/python/run.sh BUILD [PYTEST_ARGS]   tests the Python client against the programs in BUILD/bin.
# What it needs goes into BUILD/python. If that fails, it exits with 77 and leaves the reason in BUILD/python.problem.
set -eu

here=$(dirname "$(readlink -f "$0")")
build=$(readlink -f "$1")
shift
venv=$build/python

prepare() {
  python3 -c 'import sys; sys.exit(sys.version_info < (3, 10) and "Python 3.10 or later is needed")' &&
    python3 -m venv --clear "$venv" &&
    "$venv/bin/pip" install --quiet --no-compile --disable-pip-version-check -r "$here/requirements.txt" &&
    cp "$here/requirements.txt" "$venv"
}

if ! cmp -s "$here/requirements.txt" "$venv/requirements.txt" && ! prepare >"$venv.problem" 2>&1; then
  cat "$venv.problem"
  exit 77
fi
rm -f "$venv.problem"
unset PYTHONDONTWRITEBYTECODE # or each process would compile Dask again
cd "$here"
GPUMAT_TEST_BUILD=$build PYTHONPATH=$here/../../client/python exec "$venv/bin/python" -m pytest "$@"
