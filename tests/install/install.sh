#!/usr/bin/env bash
# Installs gpumat, and runs use.sh on it with the source and the build out of reach.
#
#   install.sh deb BUILD                 makes a .deb from that build; dpkg installs, upgrades and purges it
#   install.sh clone PREFIX [OPTION...]  clones HEAD by its URL, builds with these CMake options, and installs there
set -euo pipefail
checkout=$(readlink -f "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp "$checkout/tests/install/use.sh" "$work"

fail() { echo "FAILED: $*" >&2 && exit 1; }

quietly() { "$@" >"$work/log" 2>&1 || { cat "$work/log" && fail "$*"; }; }

# Runs use.sh ROOT PREFIX, with empty folders mounted over the checkout, the CUDA toolkit and any further ones.
use_alone() {
  local root=$1 prefix=$2 namespace=(unshare --mount)
  shift 2
  ((EUID == 0)) || namespace+=(--map-root-user)
  cd "$work"
  if ! "${namespace[@]}" mount -t tmpfs none "$checkout" 2>/dev/null; then
    echo 'NOT HIDING THE CHECKOUT: mount namespaces are forbidden here. Looking for its path in what is installed.'
    ! grep -rlF "$checkout" "$root$prefix" || fail 'those files name the checkout'
    ./use.sh "$root" "$prefix"
    return
  fi
  # shellcheck disable=SC2016 # the inner shell expands them
  ROOT=$root PREFIX=$prefix "${namespace[@]}" sh -ec '
    for folder in "$@"; do [ ! -d "$folder" ] || mount -t tmpfs none "$folder"; done
    exec ./use.sh "$ROOT" "$PREFIX"' sh "$@" "$checkout" /usr/local/cuda/
}

# The root is an empty one of our own, so dependencies are not checked there and scripts run outside it.
private_dpkg() {
  quietly dpkg --root="$work/root" --log="$work/dpkg.log" --force-script-chrootless --force-not-root \
    --force-depends --path-include='*' "$@"
}

from_deb() {
  local build root=$work/root deb settings
  build=$(readlink -f "$1")
  quietly cpack --config "$build/CPackConfig.cmake" -B "$work/package" -D CPACK_DEBIAN_COMPRESSION_TYPE=gzip
  deb=$(echo "$work"/package/gpumat_*.deb)
  [[ $(dpkg-deb --field "$deb" Depends) == *libc6*libpng*libsystemd0*zlib1g* ]] || fail 'the linked libraries are not depended on'
  quietly apt-get --simulate --no-install-recommends install "$deb"

  mkdir -p "$root"/var/lib/dpkg/{info,updates} "$root/etc"
  private_dpkg --install "$deb"
  grep -q '^gpumat:' "$root/etc/group" || fail 'the group was not made'
  [[ -L $root/etc/systemd/system/sockets.target.wants/gpumatd.socket ]] || fail 'the socket is not enabled'
  settings=$root/etc/gpumat/gpumatd.conf
  echo '# edited' >>"$settings"
  private_dpkg --install "$deb"
  grep -q '# edited' "$settings" || fail 'an upgrade replaced the configuration'

  use_alone "$root" /usr "$build"

  private_dpkg --purge gpumat
  ! find "$root" -name '*gpumat*' | grep . || fail 'a purge left those files'
}

from_clone() {
  local prefix
  prefix=$(readlink -m "$1")
  shift
  [[ ! -e $prefix && $prefix != "$checkout"/* ]] || fail "$prefix must be new, and outside the checkout"
  quietly git clone "file://$checkout" "$work/clone"
  quietly cmake -S "$work/clone" -B "$work/clone/build" -G Ninja -DGPUMAT_TESTS=OFF "$@"
  grep -E 'CUDA' "$work/log" || true
  quietly cmake --build "$work/clone/build"
  quietly cmake --install "$work/clone/build" --prefix "$prefix"
  echo '# edited' >>"$prefix/etc/gpumat/gpumatd.conf"
  quietly cmake --install "$work/clone/build" --prefix "$prefix"
  grep -q '# edited' "$prefix/etc/gpumat/gpumatd.conf" || fail 'a second installation replaced the configuration'
  rm -rf "$work/clone"
  use_alone '' "$prefix"
}

case ${1:-} in
deb | clone) "from_$1" "${@:2}" ;;
*) fail 'usage: install.sh deb BUILD, or install.sh clone PREFIX [OPTION...]' ;;
esac
echo "gpumat works when it is installed from a $1"
