#!/usr/bin/env bash
# old_cards.sh BIN NVRTC SOURCES [all]: compiles kernels for a GTX 1060 (sm_61), as the daemon in BIN would.
#
# NVRTC is that build's libnvrtc.so.12. SOURCES is what the CUDA double recorded in GPUMAT_DOUBLE_SOURCES. Of each
# kind of kernel, which is a set of skeletons, the shortest and the middle source are compiled, or else all.
set -euo pipefail
export bin=$1 nvrtc=$2
sources=$3 extent=${4:-some}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for source in "$sources"/*.cu; do
  printf '%s\t%s\t%s\n' "$(head -n 1 "$source")" "$(stat -c %s "$source")" "$source"
done | sort -t $'\t' -k 1,1 -k 2,2n | awk -F '\t' -v extent="$extent" '
  { rank[NR] = count[$1]++; kind[NR] = $1; path[NR] = $3 }
  END {
    for (i = 1; i <= NR; i++)
      if (extent == "all" || rank[i] == 0 || rank[i] == int(count[kind[i]] / 2))
        print path[i]
  }' >"$work/chosen"

compile() {
  "$bin/gpumatd" --compile cuda "$nvrtc" sm_61 300 $((8 << 30)) <"$1" 3>/dev/null ||
    { echo "$1 does not compile for sm_61: $(head -n 1 "$1")" && return 1; }
}
export -f compile
# shellcheck disable=SC2016 # the inner shell expands it
xargs -a "$work/chosen" -d '\n' -n 1 -P "$(nproc)" bash -c 'compile "$0"'

# A user's own kernel has skeletons too. Here the daemon must find its NVRTC by itself.
"$bin/gpumatd" --socket "$work/socket" --idle-exit 60 2>/dev/null &
trap 'kill $!; wait; rm -rf "$work"' EXIT
until "$bin/gpumat" status --socket "$work/socket" &>/dev/null; do
  kill -0 $!
  sleep 0.05
done
"$bin/gpumat" occupancy --socket "$work/socket" --arch sm_61 --sms 10 --block 128 \
  -f "$(dirname "$0")/../../examples/kernels/argmin_mended.cu" >/dev/null

echo "$(wc -l <"$work/chosen") kernels of $(head -qn 1 "$sources"/*.cu | sort -u | wc -l) kinds compile for sm_61"
