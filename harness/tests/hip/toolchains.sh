# Where setup puts the toolchains, and build finds them. Source it from bash.
. "$(dirname "${BASH_SOURCE[0]}")/../installing.sh"
. "$(dirname "${BASH_SOURCE[0]}")/../debian-releases.sh"

root=$cache/clients
hip6_runtime=$root/hip6-runtime
hip6_headers=$root/hip6-headers
roctx=$root/roctx
device_libs=$root/device-libs
hip64_version=6.4.3
hip64_libraries=$root/hip6.4-runtime/lib
hip7_version=7.2.4
hip7_root=$(debian_root $hip7_version)
# Named lib, because LLVM's library looks for its own in ../lib.
hip7_libraries=$root/hip7-runtime/lib
