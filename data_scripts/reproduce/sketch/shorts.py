"""The Fourier transform in 16-bit integers, which puts 32 signals in a register in place of 16."""

from typing import Any

from llvmlite import ir
from numba import types

from esvm_core.kernels.fft import make_fft, two_real_signals
from esvm_core.kernels.runtime import CPU_FEATURES, intrinsic
from esvm_core.kernels.vector import Vector, call, shuffle

LANES = 32


def _scaled(builder: Any, vector: Any, fraction: float) -> Any:
    """vector × fraction, rounded. Every CPU gives the same integers."""
    factor = [round(fraction * 2**15)] * LANES
    if "avx512bw" in CPU_FEATURES:
        name = "llvm.x86.avx512.pmul.hr.sw.512"
        return call(builder, name, vector.type, vector, vector.type(factor))
    wide = ir.VectorType(ir.IntType(32), LANES)
    product = builder.mul(builder.sext(vector, wide), wide(factor))
    rounded = builder.ashr(builder.add(product, wide([2**14] * LANES)), wide([15] * LANES))
    return builder.trunc(rounded, vector.type)


def _mix(builder: Any, a: Any, b: Any, weight: float) -> Any:
    """a + weight × b. The caller's unit must leave room: a sum that overflows wraps round."""
    if abs(weight) < 1e-9:
        return a
    if abs(weight) < 1 - 1e-9:
        b = _scaled(builder, b, abs(weight))
    return (builder.add if weight > 0 else builder.sub)(a, b)


fft = make_fft(arithmetic=_mix, lanes=LANES)
fft_to_two_real = make_fft(two_real_signals, _mix, LANES)


@intrinsic
def narrowed(_: Any, vector: Any) -> Any:
    """``vector.astype(np.int16)`` of int32 lanes, as one shuffle."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pieces = builder.bitcast(arguments[0], ir.VectorType(ir.IntType(16), 2 * vector.lanes))
        return shuffle(builder, pieces, pieces, range(0, 2 * vector.lanes, 2))

    return Vector(types.int16, vector.lanes)(vector), emit
