"""The byte multiplication behind every score: the one place that names a CPU's instructions.

Each int32 lane gains the products of four features with four weights. Features keep to 0..127.
That spare bit is what lets AVX2 add two products in 16 bits without saturating, and lets ARM's
signed instruction read them, so all CPUs give the same integers.
"""

from typing import Any

import llvmlite.binding
from llvmlite import ir
from numba import types

from esvm_core.kernels.runtime import CPU_FEATURES, intrinsic
from esvm_core.kernels.vector import address, call, repeat, shuffle

ROWS = 8  # sums under way at once: enough to hide the latency of one multiplication


def _integers(bits: int, lanes: int) -> Any:
    return ir.VectorType(ir.IntType(bits), lanes)


def _vnni(builder: Any, sums: Any, features: Any, weights: Any) -> Any:
    if llvmlite.binding.llvm_version_info[0] < 22:  # older LLVM types the bytes as int32
        features, weights = (builder.bitcast(v, sums.type) for v in (features, weights))
    return call(builder, "llvm.x86.avx512.vpdpbusd.512", sums.type, sums, features, weights)


def _avx2(builder: Any, sums: Any, features: Any, weights: Any) -> Any:
    pairs = call(builder, "llvm.x86.avx2.pmadd.ub.sw", _integers(16, 16), features, weights)
    fours = call(builder, "llvm.x86.avx2.pmadd.wd", sums.type, pairs, pairs.type([1] * 16))
    return builder.add(sums, fours)


def _neon(builder: Any, sums: Any, features: Any, weights: Any) -> Any:
    return call(builder, "llvm.aarch64.neon.sdot.v4i32.v16i8", sums.type, sums, features, weights)


def _portable(builder: Any, sums: Any, features: Any, weights: Any) -> Any:
    count = features.type.count
    products = builder.mul(*(builder.sext(v, _integers(16, count)) for v in (features, weights)))
    for first in range(4):
        part = shuffle(builder, products, products, range(first, count, 4))
        sums = builder.add(sums, builder.sext(part, sums.type))
    return sums


#: CPU feature -> (int32 lanes of one instruction, its emitter), best first.
INSTRUCTIONS = {"avx512vnni": (16, _vnni), "avx2": (8, _avx2), "dotprod": (4, _neon)}


def multiply_bytes(
    builder: Any, sums: Any, features: Any, weights: Any, cpu: set[str] = CPU_FEATURES
) -> Any:
    """Emit ``sums + (features * weights).reshape(-1, 4).sum(axis=1)``, a register at a time."""
    width, emit = next((v for name, v in INSTRUCTIONS.items() if name in cpu), (4, _portable))

    def register(vector: Any, first: int, size: int) -> Any:
        return shuffle(builder, vector, vector, range(first * size, (first + width) * size))

    parts = [
        emit(builder, register(sums, i, 1), register(features, i, 4), register(weights, i, 4))
        for i in range(0, sums.type.count, width)
    ]
    while len(parts) > 1:
        both = range(2 * parts[0].type.count)
        parts = [shuffle(builder, a, b, both) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


@intrinsic
def dot_lanes(_: Any, sums: Any, features: Any, weights: Any) -> Any:
    """Add to lane i the products of bytes 4i..4i+3 of two vectors."""
    assert features.lanes == weights.lanes == 4 * sums.lanes

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return multiply_bytes(builder, *arguments)

    return sums(sums, features, weights), emit


@intrinsic
def dot_rows(_: Any, sums: Any, features: Any, starts: Any, step: Any, weights: Any) -> Any:
    """One step of a small matrix product, with a template in each lane and a window in each row.

    ``sums[r]`` gains, in every lane, that lane's four weights times the four bytes at
    ``features.flat[starts[r] + step]``. The weights are loaded once for all the rows.
    """
    assert weights.lanes == 4 * sums.dtype.lanes

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows = []
        for row in range(sums.count):
            at = builder.add(builder.extract_value(arguments[2], row), arguments[3])
            four = builder.load(address(context, builder, features, arguments[1], at, 4), align=1)
            copies = repeat(builder, builder.bitcast(four, ir.IntType(32)), sums.dtype.lanes)
            copies = builder.bitcast(copies, arguments[4].type)
            before = builder.extract_value(arguments[0], row)
            rows.append(multiply_bytes(builder, before, copies, arguments[4]))
        return context.make_tuple(builder, sums, rows)

    starts = types.UniTuple(types.int64, sums.count)
    return sums(sums, features, starts, types.int64, weights), emit
