#!/usr/bin/env bash
# fuzz.sh BUILD [RUNS [SEED]]: builds the targets with libFuzzer, and runs each from its seeds. BUILD is an
# ordinary build folder. An input that fails is saved under BUILD/fuzz.
set -euo pipefail
build=$(realpath "$1") runs=${2:-100000} seed=${3:-1}
cd "$(dirname "$0")/../.."

read -ra msgpack <<<"$(pkg-config --cflags --libs msgpack-c 2>/dev/null || pkg-config --cflags --libs msgpack)"

fuzz() {
  local target=$1 folder=$build/fuzz/$1
  shift
  rm -rf "$folder"
  mkdir -p "$folder/corpus"
  clang -std=c11 -D_GNU_SOURCE -I. -O1 -gline-tables-only -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
    -o "$folder/fuzzer" "tests/fuzz/$target.c" protocol/*.c protocol/table/*.c "$@" "${msgpack[@]}" -lm
  "$build/bin/fuzz_$target" "tests/fuzz/$target.txt" "$folder/corpus"
  if ! "$folder/fuzzer" -seed="$seed" -runs="$runs" -max_len=512 -timeout=20 -artifact_prefix="$folder/" \
    "$folder/corpus" 2>"$folder/log"; then
    tail -n 40 "$folder/log"
    return 1
  fi
  echo "$target: $(grep DONE "$folder/log")"
}

fuzz frames &
frames=$!
fuzz formulas gpu/formula/*.c gpu/text.c "$build/gpu/skeletons.c"
wait "$frames"
