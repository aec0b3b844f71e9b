# Where setup puts the toolchains, and build finds them. Source it from bash.
. "$(dirname "${BASH_SOURCE[0]}")/../installing.sh"

root=$cache/clients
hip6_runtime=$root/hip6-runtime
hip6_headers=$root/hip6-headers
roctx=$root/roctx
device_libs=$root/device-libs
