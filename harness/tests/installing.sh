# What the set-up scripts of the suites with outside programs share. Source it from bash.
# For Debian 12 with micromamba.

cache=$(readlink -m "${ROCM_TEST_CACHE:-$HOME/.cache/hsalab-rocm}")

say() { echo "$(basename "$(dirname "$(readlink -f "$0")")")/$(basename "$0"): $*" >&2; }

fail() {
  say "$@"
  exit 1
}

# lock FOLDER: makes the folder, and keeps other scripts out of it until this one ends.
lock() {
  mkdir -p "$1"
  exec 9>"$1/.lock"
  flock 9
}

apt_get() {
  local sudo=
  [ "$(id -u)" = 0 ] || sudo=sudo
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 -qq "$@" >&2
}

# install_debian_packages PACKAGE...
install_debian_packages() {
  local package missing=()
  for package in "$@"; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
  done
  [ ${#missing[@]} != 0 ] || return 0
  say "installing ${missing[*]}"
  apt_get update || say "warning: apt-get update failed; trying the lists at hand"
  apt_get install -y --no-install-recommends "${missing[@]}"
}

# install_conda_packages PREFIX ARGUMENT...
install_conda_packages() {
  local prefix=$1
  shift
  [ ! -e "$prefix/.installed" ] || return 0
  command -v micromamba >/dev/null || fail "$* comes from conda-forge: install micromamba first"
  say "installing $*"
  rm -rf "$prefix"
  micromamba create -y -q -p "$prefix" --override-channels -c conda-forge "$@" >&2
  touch "$prefix/.installed"
}
