"""A 32-point Fourier transform of 16 signals at once, one in each lane.

The recursion runs while Numba compiles. What is left at run time is a straight line of about 400
vector additions and multiplications, with no loop and no shuffle. Each point is loaded just before
its first use and stored as soon as it is known, because 32 complex points overflow the registers.

In memory a point is 16 real parts followed by 16 imaginary ones.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from numba import types

from esvm_core.kernels.runtime import intrinsic
from esvm_core.kernels.vector import FUSED, address

POINTS = 32
LANES = 16

Point = tuple[Any, Any]  # real and imaginary vector
Mix = Callable[[Any, Any, float], Any]  # emits a + weight × b


def _mix(builder: Any, a: Any, b: Any, weight: float) -> Any:
    """a + weight × b, without multiplying by 0 or ±1."""
    if abs(weight) < 1e-9:
        return a
    if abs(weight) > 1 - 1e-9:
        return (builder.fadd if weight > 0 else builder.fsub)(a, b)
    return builder.fadd(a, builder.fmul(b, b.type([weight] * LANES), flags=FUSED), flags=FUSED)


def _transform(mix: Mix, read: Callable[[int], Point], times: range) -> Iterator[tuple[int, Point]]:
    """Cooley–Tukey: yield each frequency of the signal ``read(t) for t in times``."""
    if len(times) == 1:
        yield 0, read(times[0])
        return
    evens = dict(_transform(mix, read, times[::2]))
    for k, (real, imaginary) in _transform(mix, read, times[1::2]):
        angle = -2 * math.pi * k / len(times)
        cos, sin = math.cos(angle), math.sin(angle)
        # even ± odd × (cos + i sin), with the larger factor taken out: six multiply-adds in all
        if abs(cos) >= abs(sin):
            u, v = mix(real, imaginary, -sin / cos), mix(imaginary, real, sin / cos)
            factor_u, factor_v = cos, cos
        else:
            u, v = mix(imaginary, real, -cos / sin), mix(real, imaginary, cos / sin)
            factor_u, factor_v = -sin, sin
        for frequency, sign in ((k, 1), (k + len(times) // 2, -1)):
            point = mix(evens[k][0], u, sign * factor_u), mix(evens[k][1], v, sign * factor_v)
            yield frequency, point


def two_real_signals(mix: Mix, read: Callable[[int], Point], n: int) -> Point:
    """Point n of a + ib, from points 0..16 of a and then of b; the rest are their conjugates."""
    k, sign = (n, 1) if n <= POINTS // 2 else (POINTS - n, -1)
    (a_re, a_im), (b_re, b_im) = read(k), read(POINTS // 2 + 1 + k)
    return mix(a_re, b_im, -sign), mix(b_re, a_im, sign)


def make_fft(
    signal: Callable[[Mix, Callable[[int], Point], int], Point] = lambda mix, read, n: read(n),
    arithmetic: Callable[[Any, Any, Any, float], Any] = _mix,
    lanes: int = LANES,
) -> Any:
    """A transform of the ``signal`` that is read from memory, for kernels to call."""

    @intrinsic(prefer_literal=True)
    def function(
        _: Any, source: Any, start: Any, step: Any, target: Any, offset: Any, stride: Any, keep: Any
    ) -> Any:
        if not isinstance(keep, types.IntegerLiteral):
            return None

        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            def pointers(n: int, kind: Any, array: Any, first: Any, gap: Any) -> list[Any]:
                at = builder.add(first, builder.mul(gap, gap.type(n)))
                parts = (at, builder.add(at, at.type(lanes)))
                return [address(context, builder, kind, array, part, lanes) for part in parts]

            def read(n: int) -> Point:
                real, imaginary = pointers(n, source, *arguments[0:3])
                return builder.load(real, align=1), builder.load(imaginary, align=1)

            mix = partial(arithmetic, builder)
            for k, point in _transform(mix, partial(signal, mix, read), range(POINTS)):
                if k < keep.literal_value:  # LLVM drops the work for the others
                    for part, to in zip(point, pointers(k, target, *arguments[3:6]), strict=True):
                        builder.store(part, to, align=1)

        index = types.int64
        return types.void(source, index, index, target, index, index, keep), emit

    return function


#: ``fft(source, start, step, target, offset, stride, keep)`` transforms the points at
#: ``source.flat[start + n × step]`` and stores the first ``keep`` frequencies at
#: ``target.flat[offset + k × stride]``.
fft = make_fft()

#: The same for two half spectra in a row, whose transforms are real: the first comes out in the
#: real parts and the second in the imaginary ones.
fft_to_two_real = make_fft(two_real_signals)
