#!/usr/bin/env bash
# fuzz.sh BUILD [RUNS [SEED]]: builds the targets with libFuzzer, and runs each from its seeds. BUILD is an
# ordinary build folder. An input that fails is saved under BUILD/fuzz.
set -euo pipefail
build=$(realpath "$1") runs=${2:-100000} seed=${3:-1}
reader_runs=$((runs / 4))
cd "$(dirname "$0")/../.."

read -ra msgpack <<<"$(pkg-config --cflags --libs msgpack-c 2>/dev/null || pkg-config --cflags --libs msgpack)"

compile() {
  local target=$1
  shift
  mkdir -p "$build/fuzz"
  clang -std=c11 -D_GNU_SOURCE -I. -O1 -gline-tables-only -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
    -o "$build/fuzz/fuzz_$target" "tests/fuzz/$target.c" protocol/*.c protocol/table/*.c "$@" "${msgpack[@]}" -lm
}

# fuzz TARGET SEEDS
fuzz() {
  local target=$1 folder=$build/fuzz/$2
  rm -rf "$folder"
  mkdir -p "$folder/corpus"
  "$build/bin/fuzz_$target" "tests/fuzz/$2.txt" "$folder/corpus"
  if ! "$build/fuzz/fuzz_$target" -seed="$seed" -runs="$runs" -max_len=512 -timeout=20 -artifact_prefix="$folder/" \
    "$folder/corpus" 2>"$folder/log"; then
    tail -n 40 "$folder/log"
    return 1
  fi
  echo "$2: $(grep DONE "$folder/log")"
}

{
  compile frames
  fuzz frames frames
  compile formulas gpu/formula/*.c gpu/text.c "$build/gpu/skeletons.c"
  fuzz formulas formulas
} &
others=$!

# A short file may rightly declare a huge sparse matrix, and must then be told that memory is short.
export ASAN_OPTIONS=allocator_may_return_null=1:max_allocation_size_mb=32
compile readers client/formats/*.c -lpng -lz
for seeds in tests/fuzz/readers/*.txt; do
  runs=$reader_runs fuzz readers "readers/$(basename "$seeds" .txt)"
done
wait "$others"
