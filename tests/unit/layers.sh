#!/bin/sh
# Includes point one way. The build keeps the top folders apart; this does the same for the parts of gpu/, which
# share a target. The headers of jobs/common/ include nothing, so any part may use them.
cd "$(dirname "$0")/../../gpu" || exit 2
status=0

# PARTS may not include what matches the pattern.
forbid() {
  pattern=$1
  shift
  grep -rnE "#include [\"<]($pattern)" "$@" | grep -v gpu/jobs/common/ && status=1
}

forbid 'gpu/(runtime|cuda|cpu)/' jobs formula ./*.[ch]
forbid 'gpu/(jobs|formula)/' runtime cuda cpu ./*.[ch]
forbid 'gpu/(jobs/|job\.h|backend\.h)' formula
forbid 'gpu/(runtime/|job\.h)' cuda cpu
forbid 'gpu/(cuda|cpu)/' runtime
forbid 'cuda|nvrtc|cublas|cusparse' runtime cpu formula jobs ./*.[ch]
[ "$status" = 0 ] || echo 'These includes point the wrong way; see docs/architecture.md.'
exit "$status"
