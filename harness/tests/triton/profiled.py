"""profiled.py TARGET: profiles Triton's kernels with Proton's rocprofiler-sdk back end, and prints the profile.

Each line has a kernel's path through Proton's scopes, its count, its time in nanoseconds and its device.
"""

import json
import sys

import triton
import triton.language as tl
import triton.profiler as proton
from launch import Array, launch


@triton.jit
def double(values, SIZE: tl.constexpr):
    places = tl.program_id(0) * SIZE + tl.arange(0, SIZE)
    tl.store(values + places, 2 * tl.load(values + places))


@triton.jit
def add_one(values, SIZE: tl.constexpr):
    places = tl.program_id(0) * SIZE + tl.arange(0, SIZE)
    tl.store(values + places, tl.load(values + places) + 1)


def show(node, path):
    path, metrics = [*path, node["frame"]["name"]], node["metrics"]
    if metrics.get("count"):
        print("/".join(path[1:]), metrics["count"], metrics["time (ns)"], metrics["device_id"])
    for child in node["children"]:
        show(child, path)


values = Array("i32", [0] * 768)
run = lambda kernel: launch(sys.argv[1], kernel, 3, values, SIZE=256)

run(add_one)
session = proton.start("profile", backend="rocprofiler")
with proton.scope("step"):
    for _ in range(3):
        run(double)
    with proton.scope("inner"):
        run(add_one)
        run(add_one)
proton.deactivate(session)
run(double)
proton.activate(session)
run(add_one)
proton.finalize(session)

assert values.read() == [21] * 768
with open("profile.hatchet") as file:
    show(json.load(file)[0], [])
