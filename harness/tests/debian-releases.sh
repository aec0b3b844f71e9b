# Unpacks packages of Debian's later suites on Debian 12. Source it from bash, after installing.sh.
# apt runs on a private state and no package is configured, so the system never learns of those suites.

# The address from which this machine gets Debian itself, as opposed to its security updates.
debian_mirror() {
  local mirror
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p)
  # Before the first update there are no release files to tell the sources apart.
  [ -n "$mirror" ] || mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' \
    "Release: $(. /etc/os-release && echo "$VERSION_CODENAME")" | sed -n 1p)
  [ -n "$mirror" ] && echo "$mirror"
}

# open_suites STATE SUITE...: fetches the suites' lists into the folder STATE. Sets apt_options to use them.
open_suites() {
  local state=$1 mirror suite
  shift
  mirror=$(debian_mirror) || fail "apt knows no Debian mirror"
  mkdir -p "$state"/{lists/partial,cache/archives/partial,empty}
  touch "$state"/{status,preferences}
  for suite; do
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
  done >"$state/sources.list"
  apt_options=(-o "Dir::Etc::SourceList=$state/sources.list" -o "Dir::Etc::SourceParts=$state/empty"
    -o "Dir::Etc::Preferences=$state/preferences" -o "Dir::Etc::PreferencesParts=$state/empty"
    -o "Dir::State::Lists=$state/lists" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state/cache"
    -o Dir::Cache::pkgcache=pkgcache.bin -o Dir::Cache::srcpkgcache=srcpkgcache.bin
    -o "APT::Sandbox::User=$(id -un)" -o Acquire::Languages=none -o Debug::NoLocking=1)
  apt-get "${apt_options[@]}" -qq update >&2
}

# debian_root VERSION: where that ROCm release is unpacked.
debian_root() { echo "$cache/debian-${1%.*}/root"; }

# unpack_rocm_release VERSION PACKAGE... [+PACKAGE...]: unpacks the packages and all that they need into the release's root.
# Each package that is named without a plus must have that version.
unpack_rocm_release() (
  version=$1
  shift
  root=$(debian_root "$version")
  top=${root%/*}
  lock "$top"
  [ ! -e "$top/.installed $*" ] || exit 0
  say "unpacking $* $version from Debian sid or experimental"
  mkdir -p "$root"/usr/{bin,sbin,lib,lib64} "$top/unpacked"
  for folder in bin sbin lib lib64; do ln -sfn "usr/$folder" "$root/$folder"; done
  open_suites "$top/apt" sid experimental
  # The release's packages win in whichever suite they are. Unlike `*`, a pattern may be pinned to a version.
  printf 'Package: /./\nPin: version %s*\nPin-Priority: 990\n' "$version" >"$top/apt/preferences"

  # Packages take a shell for granted, and hipcc starts the compiler through it.
  plan=$(apt-get "${apt_options[@]}" install --print-uris -y --no-install-recommends dash "${@#+}") ||
    fail "apt cannot install $* $version: $plan"
  # Each quoted line of the plan is: 'address' NAME_VERSION_ARCHITECTURE.deb size hash.
  files=$(awk "/^'/ { print \$2 }" <<<"$plan")
  for package; do
    [[ $package != +* ]] || continue
    file=$(grep "^${package}_" <<<"$files")
    [[ $file == "${package}_$version"[-+~]* ]] || fail "Debian has $file in place of $package $version"
  done
  cd "$top/apt/cache"
  missing=()
  for file in $files; do [ -e "$top/unpacked/$file" ] || missing+=("$file"); done
  [ ${#missing[@]} = 0 ] || apt-get "${apt_options[@]}" -qq download "${missing[@]%%_*}" >&2
  for file in "${missing[@]}"; do
    dpkg-deb --fsys-tarfile "$file" | tar -xC "$root" --keep-directory-symlink --no-same-owner
    rm "$file"
    touch "$top/unpacked/$file"
  done
  touch "$top/.installed $*"
)
