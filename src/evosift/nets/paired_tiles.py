"""The matrix products of a network that is one vector wide, on consecutive columns.

A plain tile of that width loads a value for every multiplication, and so waits on its loads. These
load two neighbouring values at once, into alternate lanes, and get two multiplications from them.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from evosift.nets.compiler import LANES, intrinsic
from evosift.nets.vectors import FLOATS, emit_address, emit_call, emit_pointers, emit_rolled_loop

ROWS, COLUMNS = 8, 16
"""Of the batch in a forward tile, and the table in a gradient tile. Each makes 16 sums."""

_HALVES = [[lane for lane in range(LANES) if lane % 4 // 2 == half] for half in (0, 1)]
# The lanes of two vectors in turn. In this order it takes the processor's cheapest shuffles.
_WOVEN = [[lane + side for lane in half for side in (0, LANES)] for half in _HALVES]
_UNWOVEN = [
    [(_WOVEN[0] + _WOVEN[1]).index(lane + side) for lane in range(LANES)] for side in (0, LANES)
]


def _shuffles(builder: Any, first: Any, second: Any, orders: list[list[int]]) -> list[Any]:
    indices = ir.VectorType(ir.IntType(32), LANES)
    return [builder.shuffle_vector(first, second, indices(order)) for order in orders]


def _row(builder: Any, data: Any, row: Any, below: int = 0) -> Any:
    """Emit the address of a row of a matrix that is one vector wide."""
    row = builder.add(row, row.type(below))
    return emit_address(builder, data, builder.mul(row, row.type(LANES)))


def _emit_step(builder: Any, sums: list[list[Any]], pairs: list[Any], factors: list[Any]) -> None:
    """Add to each line's two sums the pair of values at its address, times two woven vectors."""
    both = ir.VectorType(ir.DoubleType(), LANES // 2)
    first_lane = ir.VectorType(ir.IntType(32), LANES // 2)(None)
    for own, address in zip(sums, pairs, strict=True):
        pair = builder.load(builder.bitcast(address, ir.DoubleType().as_pointer()), align=4)
        pair = builder.insert_element(both(ir.Undefined), pair, ir.IntType(32)(0))
        value = builder.bitcast(builder.shuffle_vector(pair, pair, first_lane), FLOATS)
        for total, factor in zip(own, factors, strict=True):
            terms = value, factor, builder.load(total)
            builder.store(emit_call(builder, f"fmuladd.v{LANES}f32", FLOATS, *terms), total)


def _zeroed_sums(builder: Any, count: int) -> list[list[Any]]:
    return [[cgutils.alloca_once_value(builder, FLOATS(None)) for _ in "ab"] for _ in range(count)]


def _emit_forward(builder: Any, data: list[Any], count: Any, depth: Any) -> None:
    table, rows, layer, out = data
    number = count.type
    with cgutils.for_range_slice(builder, number(0), count, number(ROWS)) as (top, _):
        offsets = [builder.gep(rows, [builder.add(top, number(i))]) for i in range(ROWS)]
        lines = [builder.gep(table, [builder.load(offset)]) for offset in offsets]
        sums = _zeroed_sums(builder, ROWS)
        with emit_rolled_loop(builder, depth, 2) as k:
            weights = [builder.load(_row(builder, layer, k, side), align=4) for side in (0, 1)]
            factors = _shuffles(builder, weights[0], weights[1], _WOVEN)
            _emit_step(builder, sums, [builder.gep(line, [k]) for line in lines], factors)
        bias = builder.load(_row(builder, layer, depth), align=4)
        for i, (low, high) in enumerate(sums):
            even, odd = _shuffles(builder, builder.load(low), builder.load(high), _UNWOVEN)
            total = builder.fadd(builder.fadd(even, odd), bias)
            builder.store(total, _row(builder, out, top, i), align=4)


def _emit_gradient(builder: Any, data: list[Any], count: Any, depth: Any) -> None:
    table, rows, errors, out = data
    number = count.type
    with cgutils.for_range_slice(builder, number(0), depth, number(COLUMNS)) as (left, _):
        sums = _zeroed_sums(builder, COLUMNS // 2)
        with emit_rolled_loop(builder, count) as row:
            line = builder.gep(table, [builder.add(builder.load(builder.gep(rows, [row])), left)])
            error = builder.load(_row(builder, errors, row), align=4)
            pairs = [builder.gep(line, [number(at)]) for at in range(0, COLUMNS, 2)]
            _emit_step(builder, sums, pairs, _shuffles(builder, error, error, _WOVEN))
        for i, (low, high) in enumerate(sums):
            parts = _shuffles(builder, builder.load(low), builder.load(high), _UNWOVEN)
            for side, part in enumerate(parts):
                place = _row(builder, out, left, 2 * i + side)
                builder.store(builder.fadd(builder.load(place, align=4), part), place, align=4)


def _product(emit_product: Any) -> Any:
    @intrinsic
    def product(typing: Any, arrays: Any, offsets: Any, count: Any, depth: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            emit_product(builder, emit_pointers(context, builder, arrays, *args[:2]), *args[2:])
            return context.get_dummy_value()

        return types.void(arrays, types.UniTuple(types.intp, 4), types.intp, types.intp), emit

    return product


paired_forward = _product(_emit_forward)
"""Like ``multiply_forward``, on (table, rows, layer, out). The columns are even in number."""
paired_gradient = _product(_emit_gradient)
"""Like ``multiply_gradient``, on (table, rows, errors, out), for a multiple of ``COLUMNS``."""
