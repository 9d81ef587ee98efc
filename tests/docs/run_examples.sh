#!/usr/bin/env bash
# run_examples.sh BIN PAGE: runs a Markdown page's commands in order, in a scratch folder that holds examples/,
# against a daemon of its own on the CPU.
#
#   ```console   "$ " starts a command and "> " continues it. The other lines are what it must print, on both
#                streams together; "..." stands for any text. It must succeed, unless that is an error message.
#   ```sh        Each command that starts with gpumat or ./run must succeed, but for "./run test".
#   <!-- given: COMMAND -->   prepares files that the page leaves to the reader.
#   <!-- not run -->          leaves out the next block.
set -euo pipefail
bin=$(realpath "$1") page=$(realpath "$2") root=$(realpath "$(dirname "$0")/../..")
folder=$(mktemp -d)
export PATH=$bin:$PATH GPUMAT_SOCKET=$folder/socket GPUMAT_CACHE=${GPUMAT_CACHE:-$bin/../test-cache}

gpumatd --socket "$GPUMAT_SOCKET" --device cpu 2>"$folder/log" &
daemon=$!
trap 'kill "$daemon"; wait "$daemon" || true; rm -rf "$folder"' EXIT
until gpumat status &>/dev/null; do
  kill -0 "$daemon"
  sleep 0.02
done
mkdir "$folder/work"
cd "$folder/work"
cp -r "$root/examples" .
ln -s "$bin/gpumat" run

count=0 failures=0 kind='' skips=false command='' expected=''

matches() {
  local pattern='' rest=$2
  while [[ $rest == *...* ]]; do
    pattern+=$(printf %q "${rest%%...*}")'*'
    rest=${rest#*...}
  done
  eval "[[ \$1 == $pattern$(printf %q "$rest") ]]"
}

run_command() {
  local output status=0
  output=$(bash -e -o pipefail -c "$command" 2>&1 </dev/null) || status=$?
  count=$((count + 1))
  expected=${expected%$'\n'}
  if grep '^gpumat: ' <<<"$expected" | grep -qv '^gpumat: note: '; then status=$((!status)); fi
  if ((status)) || { [[ $kind == console ]] && ! matches "$output" "$expected"; }; then
    printf '%s: this example does not work as shown:\n%s\n--- shown\n%s\n--- printed\n%s\n' \
      "$page" "$command" "$expected" "$output"
    failures=$((failures + 1))
  fi
}

finish_command() {
  [[ -z $command ]] || run_command
  command='' expected=''
}

read_console_line() {
  case $1 in
  '$ '*) finish_command && command=${1#'$ '} ;;
  '> '*) command+=$'\n'${1#'> '} ;;
  *) expected+=$1$'\n' ;;
  esac
}

# A command goes on after a backslash, and while the shell finds it unfinished.
read_sh_line() {
  if [[ -n $command ]]; then
    command+=$'\n'$1
  elif [[ $1 == 'gpumat '* || ($1 == './run '* && $1 != './run test'*) ]]; then
    command=$1
  fi
  if [[ $1 != *\\ ]] && bash -n <<<"$command" 2>/dev/null; then finish_command; fi
}

while IFS= read -r line; do
  if [[ -n $kind && $line == '```' ]]; then
    finish_command
    kind='' skips=false
  elif [[ $kind == console || $kind == sh ]]; then
    $skips || "read_${kind}_line" "$line"
  elif [[ $line == '```'* ]]; then
    kind=${line#'```'} kind=${kind:-text}
  elif [[ $line == '<!-- not run -->' ]]; then
    skips=true
  elif [[ $line =~ ^'<!-- given: '(.*)' -->'$ ]]; then
    bash -e -c "${BASH_REMATCH[1]}" </dev/null >/dev/null
  fi
done <"$page"

echo "$count commands, of which $failures failed"
((count > 0 && failures == 0))
