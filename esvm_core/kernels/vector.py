"""A vector type for Numba: ``load`` some lanes, compute with ``+ - * <``, and ``store`` them.

Each operation emits one LLVM instruction on a vector of any width. LLVM then splits it into the
registers that the CPU has, so the same kernel is right with AVX-512, AVX2 and NEON.

Offsets count elements from the start of a C-contiguous array, whatever its shape. They are checked
when ``NUMBA_BOUNDSCHECK=1``.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from esvm_core.kernels.runtime import intrinsic

Lanes = Any  # how a vector is annotated in a kernel
FUSED = ("contract",)  # lets a * b + c become one instruction, and nothing looser


class Vector(types.Type):
    """Numba's type for ``lanes`` numbers of one ``dtype``, side by side."""

    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype} x {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


# The functions of this first group run while Numba compiles, and write LLVM instructions.


def address(context: Any, builder: Any, kind: Any, array: Any, offset: Any, lanes: int) -> Any:
    """A pointer to ``lanes`` elements of an array."""
    assert kind.layout == "C"
    array = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for index in (offset, builder.add(offset, offset.type(lanes - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    vector = ir.VectorType(context.get_data_type(kind.dtype), lanes)
    return builder.bitcast(builder.gep(array.data, [offset]), vector.as_pointer())


def shuffle(builder: Any, first: Any, second: Any, picks: Iterable[int]) -> Any:
    """Chosen lanes of two vectors laid end to end."""
    picks = list(picks)
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(picks))(picks))


def repeat(builder: Any, scalar: Any, lanes: int) -> Any:
    """A vector with ``scalar`` in every lane."""
    one = builder.insert_element(ir.VectorType(scalar.type, 1)(None), scalar, ir.IntType(32)(0))
    return shuffle(builder, one, one, [0] * lanes)


def call(builder: Any, name: str, result: Any, *arguments: Any, flags: tuple = ()) -> Any:
    """Call one of LLVM's built-in functions."""
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, arguments, fastmath=flags)


def _suffix(vector: Vector) -> str:
    letter = "f" if vector.dtype in types.real_domain else "i"
    return f"v{vector.lanes}{letter}{vector.dtype.bitwidth}"


def _widen(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    """Broadcast a scalar operand, as NumPy would."""
    if isinstance(kind, Vector):
        return value
    return repeat(builder, context.cast(builder, value, kind, vector.dtype), vector.lanes)


def _define(function: Callable, on_floats: Callable, on_integers: Callable, mask: bool) -> None:
    """Teach Numba a function of a vector and a vector or scalar, applied lane by lane."""

    @type_callable(function)
    def _(context: Any) -> Callable:
        def result(left: Any, right: Any) -> Any:
            if isinstance(left, Vector) and (right == left or isinstance(right, types.Number)):
                return Vector(types.boolean, left.lanes) if mask else left
            return None

        return result

    @lower_builtin(function, Vector, Vector)
    @lower_builtin(function, Vector, types.Number)
    def _(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, other = signature.args
        emit = on_floats if vector.dtype in types.real_domain else on_integers
        return emit(builder, arguments[0], _widen(context, builder, arguments[1], other, vector))


def _define_arithmetic(name: str) -> None:
    for function in (getattr(operator, name), getattr(operator, f"i{name}")):
        _define(
            function,
            lambda builder, a, b: getattr(builder, f"f{name}")(a, b, flags=FUSED),
            lambda builder, a, b: getattr(builder, name)(a, b),
            mask=False,
        )


def _define_comparison(function: Callable, symbol: str) -> None:
    _define(
        function,
        lambda builder, a, b: builder.fcmp_ordered(symbol, a, b),
        lambda builder, a, b: builder.icmp_signed(symbol, a, b),
        mask=True,
    )


for _name in ("add", "sub", "mul"):
    _define_arithmetic(_name)
_define_comparison(operator.lt, "<")
_define_comparison(operator.gt, ">")


# The rest is called from kernels. Each function returns its signature and a code generator.


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """``array.flat[offset : offset + lanes]``; ``lanes`` is a constant."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = address(context, builder, array, arguments[0], arguments[1], lanes.literal_value)
        return builder.load(pointer, align=1)

    return Vector(array.dtype, lanes.literal_value)(array, types.int64, lanes), emit


@intrinsic
def entry(_: Any, array: Any, index: Any, like: Any) -> Any:
    """``array.reshape(-1, lanes)[index]``, with as many lanes as the vector ``like``."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        offset = builder.mul(arguments[1], arguments[1].type(like.lanes))
        return builder.load(
            address(context, builder, array, arguments[0], offset, like.lanes), align=1
        )

    return Vector(array.dtype, like.lanes)(array, types.int64, like), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """``array.flat[offset : offset + lanes] = vector``."""
    assert vector.dtype == array.dtype

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = address(context, builder, array, arguments[0], arguments[1], vector.lanes)
        builder.store(arguments[2], pointer, align=1)

    return types.void(array, types.int64, vector), emit


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Ask for ``array.flat[offset]`` to be brought into the cache. Any offset is harmless."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        pointer = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        read, keep, data_cache = (ir.IntType(32)(value) for value in (0, 3, 1))
        call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, read, keep, data_cache)

    return types.void(array, types.int64), emit


@intrinsic(prefer_literal=True)
def zeros(_: Any, lanes: Any, dtype: Any) -> Any:
    """A vector of zeros."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = Vector(dtype.instance_type, lanes.literal_value)
    return vector(lanes, dtype), lambda context, *_: context.get_constant_null(vector)


@intrinsic
def convert(_: Any, vector: Any, dtype: Any) -> Any:
    """``vector.astype(dtype)`` from integers to float32 or back; floats are truncated."""
    result = Vector(dtype.instance_type, vector.lanes)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value, kind = arguments[0], context.get_value_type(result)
        if vector == result:
            return value
        if result.dtype == types.float32:
            return (builder.sitofp if vector.dtype.signed else builder.uitofp)(value, kind)
        whole = builder.fptosi(value, ir.VectorType(ir.IntType(32), vector.lanes))
        return builder.trunc(whole, kind)

    return result(vector, dtype), emit


@intrinsic
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """``np.where``; ``chosen`` may be a scalar."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        widened = _widen(context, builder, arguments[1], chosen, otherwise)
        return builder.select(arguments[0], widened, arguments[2])

    return otherwise(mask, chosen, otherwise), emit


@intrinsic
def any_lane(_: Any, mask: Any) -> Any:
    """``mask.any()``."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return call(builder, f"llvm.vector.reduce.or.v{mask.lanes}i1", ir.IntType(1), *arguments)

    return types.boolean(mask), emit


@intrinsic
def mask_bits(_: Any, mask: Any) -> Any:
    """An integer whose bit i is ``mask[i]``."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.zext(builder.bitcast(arguments[0], ir.IntType(mask.lanes)), ir.IntType(64))

    return types.int64(mask), emit


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The number of an integer's lowest set bit."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.int64(types.int64), emit


def _lanewise(name: str) -> Any:
    @intrinsic
    def function(_: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return call(builder, f"llvm.{name}.{_suffix(vector)}", arguments[0].type, *arguments)

        return vector(vector), emit

    return function


sqrt, absolute, nearest = _lanewise("sqrt"), _lanewise("fabs"), _lanewise("rint")


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """``vector.sum()``, for float32 and int32."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        element = arguments[0].type.element
        if vector.dtype == types.int32:
            return call(builder, f"llvm.vector.reduce.add.{_suffix(vector)}", element, *arguments)
        name = f"llvm.vector.reduce.fadd.{_suffix(vector)}"
        return call(builder, name, element, element(-0.0), *arguments, flags=("reassoc",))

    return vector.dtype(vector), emit


@intrinsic
def largest(_: Any, vector: Any) -> Any:
    """``vector.max()``, for finite floats and signed integers."""
    name, flags = ("fmax", ("nnan",)) if vector.dtype == types.float32 else ("smax", ())

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        function = f"llvm.vector.reduce.{name}.{_suffix(vector)}"
        return call(builder, function, arguments[0].type.element, *arguments, flags=flags)

    return vector.dtype(vector), emit


def picker(pieces: Callable[[range], list[Any]]) -> Any:
    """Make a function that returns fixed choices of a vector's lanes, given as their numbers."""

    @intrinsic
    def function(_: Any, vector: Any) -> Any:
        picks = pieces(range(vector.lanes))
        result = types.UniTuple(Vector(vector.dtype, len(picks[0])), len(picks))

        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            parts = [shuffle(builder, arguments[0], arguments[0], pick) for pick in picks]
            return context.make_tuple(builder, result, parts)

        return result(vector), emit

    return function


halves = picker(lambda v: [v[: len(v) // 2], v[len(v) // 2 :]])
deal_four = picker(lambda v: [v[0::4], v[1::4], v[2::4], v[3::4]])


@intrinsic
def transpose16(_: Any, source: Any, start: Any, target: Any, offset: Any, stride: Any) -> Any:
    """Copy a 16 × 16 block, transposed, between arrays whose rows lie ``stride`` apart."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def row(kind: Any, array: Any, first: Any, index: int) -> Any:
            at = builder.add(first, builder.mul(arguments[4], first.type(index)))
            return address(context, builder, kind, array, at, 16)

        rows = [
            builder.load(row(source, arguments[0], arguments[1], i), align=1) for i in range(16)
        ]
        for _ in range(4):  # four perfect riffle shuffles of 256 cards transpose them
            rows = [
                shuffle(
                    builder, rows[i], rows[i + 8], (half + k // 2 + k % 2 * 16 for k in range(16))
                )
                for i in range(8)
                for half in (0, 8)
            ]
        for i in range(16):
            builder.store(rows[i], row(target, arguments[2], arguments[3], i), align=1)

    return types.void(source, types.int64, target, types.int64, types.int64), emit
