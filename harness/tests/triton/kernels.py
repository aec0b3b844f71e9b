"""kernels.py TARGET [CASE]: runs Triton's kernels, and compares their results with Python's.

It prints `NAME ok` or `NAME WRONG ...` for each case, and then the mnemonics that the kernels have.
"""

import math
import random
import re
import sys
from functools import partial

import triton
import triton.language as tl
from launch import SMALL_FLOATS, Array, launch

TARGET = sys.argv[1]
mnemonics = set()


def run(*arguments, **constants):
    mnemonics.update(re.findall(r"^\s+([a-z]+_\w+)", launch(TARGET, *arguments, **constants), re.MULTILINE))


def matrix(rows, columns, values=range(-4, 5)):
    return [random.choices(values, k=columns) for _ in range(rows)]


def flat(rows):
    return [value for row in rows for value in row]


def transposed(rows):
    return list(zip(*rows))


def product(a, b):
    columns = transposed(b)
    return [[sum(x * y for x, y in zip(row, column)) for column in columns] for row in a]


def softmax_of(row):
    powers = [math.exp(value - max(row)) for value in row]
    return [power / sum(powers) for power in powers]


@triton.jit
def add_kernel(x, y, out, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at, at < count) + tl.load(y + at, at < count), at < count)


def add():
    (x, y), out = matrix(2, 4001), Array("fp32", [99] * 4096)
    run(add_kernel, 4, Array("fp32", x), Array("fp32", y), out, 4001, BLOCK=1024)
    return out.read(), [a + b for a, b in zip(x, y)] + [99] * 95, 0


@triton.jit
def softmax_kernel(x, out, count, BLOCK: tl.constexpr):
    column = tl.arange(0, BLOCK)
    at = tl.program_id(0) * count + column
    values = tl.load(x + at, column < count, -float("inf"))
    powers = tl.exp(values - tl.max(values, 0))
    tl.store(out + at, powers / tl.sum(powers, 0), column < count)


def softmax():
    x, out = matrix(8, 200), Array("fp32", [99] * 1600)
    run(softmax_kernel, 8, Array("fp32", flat(x)), out, 200, BLOCK=256)
    return out.read(), flat(map(softmax_of, x)), 1e-7


@triton.jit
def matmul_kernel(a, b, out, depth, SIZE: tl.constexpr, STEP: tl.constexpr):
    side, steps = tl.arange(0, SIZE), tl.arange(0, STEP)
    sums = tl.zeros((SIZE, SIZE), out.dtype.element_ty)
    for first in range(0, depth, STEP):
        rows = tl.load(a + side[:, None] * depth + first + steps[None, :])
        columns = tl.load(b + (first + steps[:, None]) * SIZE + side[None, :])
        sums = tl.dot(rows, columns, sums, out_dtype=out.dtype.element_ty)
    tl.store(out + side[:, None] * SIZE + side[None, :], sums)


def matmul(kind, size, step):
    a, b = matrix(size, 3 * step), matrix(3 * step, size)
    out = Array({"i8": "i32", "fp64": "fp64"}.get(kind, "fp32"), [99] * size * size)
    run(matmul_kernel, 1, Array(kind, flat(a)), Array(kind, flat(b)), out, 3 * step, SIZE=size, STEP=step)
    return out.read(), flat(product(a, b)), 0


@triton.jit
def attention_kernel(queries, keys, values, out, SIZE: tl.constexpr):
    at = tl.arange(0, SIZE)[:, None] * SIZE + tl.arange(0, SIZE)[None, :]
    scores = tl.dot(tl.load(queries + at), tl.trans(tl.load(keys + at))) / 32
    powers = tl.exp(scores - tl.max(scores, 1)[:, None])
    sums = tl.dot(powers.to(values.dtype.element_ty), tl.load(values + at))
    tl.store(out + at, sums / tl.sum(powers, 1)[:, None])


def attention(kind, tolerance):
    inputs, out = [matrix(64, 64) for _ in range(3)], Array("fp32", [99] * 4096)
    run(attention_kernel, 1, *(Array(kind, flat(it)) for it in inputs), out, SIZE=64)
    scores = product(inputs[0], transposed(inputs[1]))
    return out.read(), flat(product([softmax_of([it / 32 for it in row]) for row in scores], inputs[2])), tolerance


@triton.jit
def cast_kernel(x, out, COUNT: tl.constexpr):
    at = tl.arange(0, COUNT)
    tl.store(out + at, tl.load(x + at).to(out.dtype.element_ty))


def cast(source, result, largest):
    """Every finite value of an 8-bit format is widened, and values a little off those are narrowed."""
    exact = [it for it in SMALL_FLOATS[source if source in SMALL_FLOATS else result] if abs(it) <= largest]
    exact = random.choices(exact, k=1024 - len(exact)) + exact
    values = [it * random.choice([31 / 32, 1, 33 / 32]) for it in exact] if result in SMALL_FLOATS else exact
    out = Array(result, [1] * 1024)
    run(cast_kernel, 1, Array(source, values), out, COUNT=1024)
    return out.read(), exact, 0


@triton.jit
def scaled_kernel(
    a, a_scales, b, b_scales, out, SIZE: tl.constexpr, DEPTH: tl.constexpr,
    A: tl.constexpr, B: tl.constexpr, PACKS_DEPTH: tl.constexpr,
):  # fmt: skip
    A_WIDTH: tl.constexpr = DEPTH // 2 if A == "e2m1" else DEPTH
    B_HEIGHT: tl.constexpr = DEPTH // 2 if B == "e2m1" and PACKS_DEPTH else DEPTH
    B_WIDTH: tl.constexpr = SIZE if PACKS_DEPTH else SIZE // 2
    side = tl.arange(0, SIZE)
    rows = tl.load(a + side[:, None] * A_WIDTH + tl.arange(0, A_WIDTH)[None, :])
    columns = tl.load(b + tl.arange(0, B_HEIGHT)[:, None] * B_WIDTH + tl.arange(0, B_WIDTH)[None, :])
    at = side[:, None] * (DEPTH // 32) + tl.arange(0, DEPTH // 32)[None, :]
    sums = tl.dot_scaled(rows, tl.load(a_scales + at), A, columns, tl.load(b_scales + at), B, rhs_k_pack=PACKS_DEPTH)
    tl.store(out + side[:, None] * SIZE + side[None, :], sums)


def scaled(a_format, b_format, size, packs_depth=True):
    def encoded(rows, name):
        """The bytes of each row. Two values of 4 bits share one."""
        codes = SMALL_FLOATS[{"e4m3": "fp8e4nv", "e5m2": "fp8e5"}.get(name, name)]
        bits = [[codes[value] for value in row] for row in rows]
        return [[low | high << 4 for low, high in zip(it[::2], it[1::2])] for it in bits] if name == "e2m1" else bits

    def times(rows, scales):
        return [[it * 2 ** (own[step // 32] - 127) for step, it in enumerate(row)] for row, own in zip(rows, scales)]

    depth, values = 256, [-6, -3, -1.5, -0.5, 0, 1, 2, 4]
    rows, columns = (matrix(size, depth, values) for _ in range(2))
    scales = [matrix(size, depth // 32, range(126, 130)) for _ in range(2)]
    b = transposed(encoded(columns, b_format)) if packs_depth else encoded(transposed(columns), b_format)
    inputs = [Array("u8", flat(it)) for it in (encoded(rows, a_format), scales[0], b, scales[1])]
    out = Array("fp32", [99] * size * size)
    run(scaled_kernel, 1, *inputs, out, SIZE=size, DEPTH=depth, A=a_format, B=b_format, PACKS_DEPTH=packs_depth)
    return out.read(), flat(product(times(rows, scales[0]), transposed(times(columns, scales[1])))), 0


cases = {"add": add, "softmax": softmax}
for kind, step in ("fp16", 64), ("bf16", 64), ("fp32", 16), ("fp64", 16), ("i8", 128):
    cases |= {f"matmul-{kind}-{size}": partial(matmul, kind, size, step) for size in (16, 64)}
cases |= {"attention-fp16": partial(attention, "fp16", 2e-3), "attention-bf16": partial(attention, "bf16", 2e-2)}
EIGHT_BITS = {"gfx90a": {}, "gfx942": {"fp8e4b8": 240, "fp8e5b16": 57344}, "gfx950": {"fp8e4nv": 448, "fp8e5": 57344}}
for kind, largest in EIGHT_BITS[TARGET].items():
    cases |= {f"matmul-{kind}-{size}": partial(matmul, kind, size, 128) for size in (16, 64)}
    for wide in "fp32", "fp16":
        cases[f"{kind}-to-{wide}"] = partial(cast, kind, wide, largest)
        cases[f"{wide}-to-{kind}"] = partial(cast, wide, kind, largest)
if TARGET == "gfx950":
    for a, b, size in ("e4m3", "e5m2", 16), ("e2m1", "e4m3", 16), ("e5m2", "e2m1", 64), ("e2m1", "e2m1", 64):
        cases[f"scaled-{a}-{b}"] = partial(scaled, a, b, size)
    cases["scaled-packed-columns"] = partial(scaled, "e4m3", "e2m1", 64, packs_depth=False)

names, right = sys.argv[2:] or cases, 0
for name in names:
    random.seed(name)
    found, expected, tolerance = cases[name]()
    pairs = enumerate(zip(found, expected, strict=True))
    wrong = [f"[{at}] is {it}, expected {other}" for at, (it, other) in pairs if not abs(it - other) <= tolerance]
    print(name, f"WRONG {len(wrong)} times: {wrong[0]}" if wrong else "ok", flush=True)
    right += not wrong
print(f"{right} of {len(names)} right")
print(*sorted(mnemonics))
sys.exit(right != len(names))
