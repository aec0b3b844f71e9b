"""Compiles a Triton kernel and launches it through HIP, with no PyTorch."""

import ctypes
import math
import struct

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

hip = ctypes.CDLL("libamdhip64.so.7")
TO_DEVICE, TO_HOST = 1, 2


def call(function, *arguments):
    status = getattr(hip, function)(*arguments)
    if status != 0:
        raise RuntimeError(f"{function} gave {status}")


def small_float(exponent_bits, fraction_bits, bias):
    """The bits of each value of a format, by the definition in the Open Compute Project's specification."""
    codes = {}
    for bits in range(1 << exponent_bits + fraction_bits):
        exponent, fraction = divmod(bits, 1 << fraction_bits)
        size = math.ldexp((exponent > 0) + fraction / 2**fraction_bits, max(exponent, 1) - bias)
        codes[-size] = bits | 1 << exponent_bits + fraction_bits
        codes[size] = bits
    return codes


# By Triton's names for them.
SMALL_FLOATS = {
    "fp8e4nv": small_float(4, 3, 7),
    "fp8e5": small_float(5, 2, 15),
    "fp8e4b8": small_float(4, 3, 8),
    "fp8e5b16": small_float(5, 2, 16),
    "e2m1": small_float(2, 1, 1),
}
CODES = {"fp64": "d", "fp32": "f", "fp16": "e", "i32": "i", "i8": "b", "u8": "B"}


class Array:
    """Values in the GPU's memory. Each must be exact in the type."""

    def __init__(self, kind, values):
        if kind in SMALL_FLOATS:
            data = bytes(SMALL_FLOATS[kind][value] for value in values)
        elif kind == "bf16":
            data = b"".join(struct.pack("f", value)[2:] for value in values)
        else:
            data = struct.pack(f"{len(values)}{CODES[kind]}", *values)
        self.kind, self.count, self.size, self.address = kind, len(values), len(data), ctypes.c_void_p()
        call("hipMalloc", ctypes.byref(self.address), ctypes.c_size_t(self.size))
        call("hipMemcpy", self.address, data, ctypes.c_size_t(self.size), TO_DEVICE)

    def read(self):
        data = ctypes.create_string_buffer(self.size)
        call("hipMemcpy", data, self.address, ctypes.c_size_t(self.size), TO_HOST)
        if self.kind in SMALL_FLOATS:
            values = {bits: value for value, bits in SMALL_FLOATS[self.kind].items()}
            return [values.get(bits, 0.0) for bits in data.raw]
        if self.kind == "bf16":
            return [struct.unpack("f", b"\0\0" + data.raw[at : at + 2])[0] for at in range(0, self.size, 2)]
        return list(struct.unpack(f"{self.count}{CODES[self.kind]}", data.raw))


def launch(target, function, workgroups, *arguments, **constants):
    """Runs the kernel on arrays and integers, and gives its assembly."""
    kinds = ["*" + it.kind if isinstance(it, Array) else "i32" for it in arguments] + ["constexpr"] * len(constants)
    # What Triton's own launcher would have noticed.
    hints = {
        (position,): [["tt.divisibility", 16]] + [["tt.pointer_range", 32]] * isinstance(it, Array)
        for position, it in enumerate(arguments)
        if isinstance(it, Array) or it % 16 == 0
    }
    source = ASTSource(function, dict(zip(function.arg_names, kinds)), constants, hints)
    kernel = triton.compile(source, target=GPUTarget("hip", target, 64))

    module, entry = ctypes.c_void_p(), ctypes.c_void_p()
    call("hipModuleLoadData", ctypes.byref(module), kernel.asm["hsaco"])
    call("hipModuleGetFunction", ctypes.byref(entry), module, kernel.metadata.name.encode())
    # Triton adds two pointers to scratch memory, which these kernels do not use.
    values = [it.address if isinstance(it, Array) else ctypes.c_int(it) for it in arguments] + [ctypes.c_void_p()] * 2
    addresses = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
    work_items, lds = 64 * kernel.metadata.num_warps, kernel.metadata.shared
    call("hipModuleLaunchKernel", entry, workgroups, 1, 1, work_items, 1, 1, lds, None, addresses, None)
    call("hipDeviceSynchronize")
    return kernel.asm["amdgcn"]
