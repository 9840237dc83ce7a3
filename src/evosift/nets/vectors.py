"""A Numba type for one vector register of float32, so that kernels spell their vectors out.

Vectors support ``+ - * /`` with each other and with numbers. Nothing here checks bounds: ``load``
and ``store`` touch ``LANES`` values from a flat offset into a C-ordered float32 array.
"""

import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from evosift.nets.compiler import IS_X86, LANES, intrinsic, routine

FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INT32 = ir.IntType(32)
_INTEGERS = ir.VectorType(_INT32, LANES)
# Products may fuse with sums, but NaN and infinity keep their meaning: they mark divergence.
_FUSE = ("contract",)


class VectorType(types.Type):
    """``LANES`` float32 values."""


vector = VectorType(f"float32x{LANES}")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, FLOATS)


def emit_call(builder: Any, name: str, returns: Any, *args: Any, **options: Any) -> Any:
    """Emit a call to one of LLVM's own functions."""
    shape = ir.FunctionType(returns, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, shape, f"llvm.{name}")
    return builder.call(function, args, **options)


def emit_splat(builder: Any, scalar: Any) -> Any:
    """Emit a vector with a float32 in every lane."""
    first = builder.insert_element(FLOATS(ir.Undefined), scalar, _INT32(0))
    return builder.shuffle_vector(first, first, _INTEGERS(None))


def emit_address(builder: Any, data: Any, offset: Any) -> Any:
    """Emit the address of the vector that starts ``offset`` floats into ``data``."""
    return builder.bitcast(builder.gep(data, [offset]), FLOATS.as_pointer())


def emit_pointers(context: Any, builder: Any, kinds: Any, arrays: Any, offsets: Any) -> list[Any]:
    """Emit a pointer into each of a tuple of arrays, at a tuple of offsets."""
    arrays, offsets = (cgutils.unpack_tuple(builder, each) for each in (arrays, offsets))
    return [
        builder.gep(context.make_array(kind)(context, builder, array).data, [offset])
        for kind, array, offset in zip(kinds, arrays, offsets, strict=True)
    ]


@contextmanager
def emit_rolled_loop(builder: Any, stop: Any, step: int = 1) -> Iterator[Any]:
    """Emit a loop that LLVM may not unroll: it would load two steps at once, and spill the sums."""
    with cgutils.for_range_slice(builder, stop.type(0), stop, stop.type(step)) as (index, _):
        yield index
        body = builder.block
    module = builder.module
    loop = ir.MDValue(module, [], str(len(module.metadata)))
    loop.operands = loop, module.add_metadata(["llvm.loop.unroll.disable"])
    body.terminator.set_metadata("llvm.loop", loop)


def _emit_vectors(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    return [
        arg if kind == vector else emit_splat(builder, context.cast(builder, arg, kind, types.f4))
        for arg, kind in zip(args, signature.args, strict=True)
    ]


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, builder, signature, args: emit(
        builder, *_emit_vectors(context, builder, signature, args)
    )


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    def result_type(left, right):  # type: ignore[no-untyped-def]  # Numba rejects annotations here
        return vector if vector in (left, right) else None

    type_callable(function)(lambda context: result_type)
    lower = _lowering(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FUSE))
    for pair in [(VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType)]:
        lower_builtin(function, *pair)(lower)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(getattr(operator, _name), _instruction)
    _define_operator(getattr(operator, f"i{_name}"), _instruction)


@intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    """Read a vector."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        return builder.load(emit_address(builder, data, args[1]), align=4)

    return vector(array, types.intp), emit


@intrinsic
def store(typing: Any, array: Any, offset: Any, value: Any) -> Any:
    """Write a vector."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        builder.store(args[2], emit_address(builder, data, args[1]), align=4)
        return context.get_dummy_value()

    return types.void(array, types.intp, vector), emit


@intrinsic
def pick(typing: Any, array: Any, offset: Any) -> Any:
    """Read one value into every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        return emit_splat(builder, builder.load(builder.gep(data, [args[1]])))

    return vector(array, types.intp), emit


@intrinsic
def splat(typing: Any, number: Any) -> Any:
    """Put a number in every lane."""
    return vector(number), _lowering(lambda builder, value: value)


@intrinsic
def total(typing: Any, value: Any) -> Any:
    """Add up the lanes."""

    def emit(builder: Any, value: Any) -> Any:
        name, zero = f"vector.reduce.fadd.v{LANES}f32", ir.FloatType()(-0.0)
        return emit_call(builder, name, ir.FloatType(), zero, value, fastmath=("reassoc",))

    return types.float32(vector), _lowering(emit)


@intrinsic
def sqrt(typing: Any, value: Any) -> Any:
    """Take each lane's square root."""
    return vector(vector), _lowering(
        lambda builder, value: emit_call(builder, f"sqrt.v{LANES}f32", FLOATS, value)
    )


@intrinsic
def if_less(typing: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """Choose in each lane: ``then`` where ``left < right``, else (NaN too) ``otherwise``."""
    return vector(left, right, then, otherwise), _lowering(
        lambda builder, a, b, yes, no: builder.select(builder.fcmp_ordered("<", a, b), yes, no)
    )


@intrinsic
def _low_bits_as_exponent(typing: Any, value: Any) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        shifted = builder.shl(builder.bitcast(value, _INTEGERS), _INTEGERS([23] * LANES))
        return builder.bitcast(shifted, FLOATS)

    return vector(vector), _lowering(emit)


# Adding 1.5 × 2²³ rounds a float32 to a whole number and leaves that number in its low bits.
# The 127 is float32's exponent bias.
_ROUNDER = 1.5 * 2**23 + 127


@routine
def exp(x: Any) -> Any:
    """Return e to the x, to about 3e-7, with x held to ±80. NaN stays NaN."""
    x = if_less(x, -80.0, -80.0, if_less(80.0, x, 80.0, x))
    rounded = x * 1.4426950408889634 + _ROUNDER
    twos = rounded - _ROUNDER
    rest = x - twos * 0.693359375 + twos * 2.1219444005469057e-4  # ln 2 in two parts
    series = 1 / 6 + rest * (1 / 24 + rest * (1 / 120 + rest * (1 / 720)))
    return (1.0 + rest * (1.0 + rest * (0.5 + rest * series))) * _low_bits_as_exponent(rounded)


@intrinsic
def swap_float_mode(typing: Any, mode: Any) -> Any:
    """Set this thread's x86 floating-point mode and return the old one. Arm needs nothing."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        old, new = (cgutils.alloca_once_value(builder, args[0]) for _ in range(2))
        if IS_X86:
            for name, place in [("stmxcsr", old), ("ldmxcsr", new)]:
                address = builder.bitcast(place, cgutils.voidptr_t)
                emit_call(builder, f"x86.sse.{name}", ir.VoidType(), address)
        return builder.load(old)

    return types.uint32(types.uint32), emit


FLUSH_SUBNORMALS = 0x9FC0
"""The default mode, plus flush-to-zero: decaying weights would otherwise slow x86 a hundredfold."""
