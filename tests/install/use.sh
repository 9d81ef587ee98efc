#!/usr/bin/env bash
# use.sh ROOT PREFIX: uses the gpumat that is installed under ROOT/PREFIX as people would. It writes to the current folder.
set -euo pipefail
root=$1 tree=$1$2
libraries=$(dirname "$(find "$tree" -name libgpumat.a)")

# The last of these keeps any system service out of it.
unset GPUMAT_SOCKET CUDA_HOME CUDA_PATH
export PATH=$tree/bin:$PATH XDG_RUNTIME_DIR=$PWD GPUMAT_CACHE=$PWD/cache CUDA_VISIBLE_DEVICES=0

fail() { echo "FAILED: $*" >&2 && exit 1; }

expect() {
  local wanted=$1 got
  shift
  got=$("$@") || fail "$* ended with status $?"
  [[ $got == *"$wanted"* ]] || fail "$* gave \"$got\" rather than \"$wanted\""
}

stop_daemon() {
  [[ $(gpumat status --json) =~ \"pid\":\ *([0-9]+) ]] || return 0
  local socket
  socket=$(gpumat --print-socket)
  kill "${BASH_REMATCH[1]}"
  flock --timeout 30 "$socket.lock" true
}

jobs_run() {
  expect 1024 gpumat iterate 'init s = 1; s = 2*s; return s' --steps 10
  expect '"value": 3' gpumat wavefront -f "$tree/share/doc/gpumat/examples/edit.gm" --text a=kitten b=sitting --json
  expect 'gpumatd_jobs_total{method="iterate",outcome="ok"} 1' gpumat metrics
}

# The program is the manual's first example.
programs_link() {
  awk '/^```/ && inside { exit } inside; /^```c$/ { inside = 1 }' "$tree/share/doc/gpumat/docs/library.md" >example.c
  export PKG_CONFIG_SYSROOT_DIR=$root PKG_CONFIG_PATH=$libraries/pkgconfig
  # shellcheck disable=SC2046 # lists of words
  cc example.c -o shared $(pkg-config --cflags --libs gpumat)
  # shellcheck disable=SC2046
  cc example.c -o static -static $(pkg-config --static --cflags --libs gpumat)
  expect 'libgpumat.so.0]' readelf --dynamic shared
  LD_LIBRARY_PATH=$libraries expect 7.25 ./shared
  expect 7.25 ./static

  cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.20)
project(example C)
find_package(gpumat 0.1 REQUIRED)
add_executable(shared example.c)
target_link_libraries(shared gpumat::gpumat)
add_executable(static example.c)
target_link_libraries(static gpumat::static)
END
  cmake -B by-cmake -G Ninja -DCMAKE_PREFIX_PATH="$tree" >/dev/null
  cmake --build by-cmake -- --quiet
  expect 'libgpumat.so.0]' readelf --dynamic by-cmake/shared
  [[ $(readelf --dynamic by-cmake/static) != *libgpumat* ]] || fail 'gpumat::static links the shared library'
  expect 7.25 by-cmake/shared
  expect 7.25 by-cmake/static
}

# The system unit's own command starts, also with every line of the configuration switched on.
units_name_what_is_installed() {
  local program settings
  read -r program _ settings < <(sed -n 's/^ExecStart=//p' "$tree/lib/systemd/system/gpumatd.service")
  sed -E 's/^#([a-z_]+ = )/\1/; s/^(metrics_reader =).*/\1 root/; /^cache_directory/d' "$root$settings" >everything.conf
  for settings in "$root$settings" everything.conf; do
    "$root$program" --config "$settings" --socket "$PWD/socket" --idle-exit 0.01 2>daemon.log ||
      fail "$(cat daemon.log)"
  done
  expect "ExecStart=$program " cat "$tree/lib/systemd/user/gpumatd.service"
}

pages_show() {
  local page
  for page in gpumat:--gap-open gpumatd:/gpumat/gpumatd.conf; do
    MANWIDTH=200 expect "${page#*:}" man --warnings --manpath "$tree/share/man" "${page%:*}" 2>warnings
    [[ ! -s warnings ]] || fail "$(cat warnings)"
  done
}

completions_in_bash() {
  COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
  _gpumat
  echo "<${COMPREPLY[*]}>"
}

bash_completes() {
  # shellcheck disable=SC1091 # it is made by the build
  source "$tree/share/bash-completion/completions/gpumat"
  expect '<argmin argmax>' completions_in_bash gpumat argm
  expect '<--gap-open>' completions_in_bash gpumat align a.fa --gap-o
  expect '<>' completions_in_bash gpumat sum --gap-o
  expect '<skip propagate>' completions_in_bash gpumat sum --nan ''
  expect '<propagate>' completions_in_bash gpumat sum --nan = p
}

trap stop_daemon EXIT
jobs_run
programs_link
units_name_what_is_installed
pages_show
bash_completes
