"""The one matrix product of the trainer, on tiles of sums that stay in registers.

The left matrix is never gathered or transposed. Its entry (i, k) is ``table[outer[i] + inner[k]]``.
With row offsets as ``outer`` and column numbers as ``inner`` that is a shuffled, masked batch, for
the forward pass. Swapped, it is that batch's transpose, for the gradient.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from evosift.nets.compiler import LANES, REGISTERS, intrinsic, routine
from evosift.nets.paired_tiles import COLUMNS, paired_forward, paired_gradient
from evosift.nets.vectors import (
    FLOATS,
    emit_address,
    emit_call,
    emit_pointers,
    emit_rolled_loop,
    emit_splat,
)

# Rows in a tile that is 1, 2 or 3 vectors wide. A tile leaves registers for a row of the right
# matrix and a value of the left. Past 8 rows, x86 runs out of address registers.
TILE_ROWS = tuple(min(8, (REGISTERS - vectors - 1) // vectors) for vectors in (1, 2, 3))
SLACK = max(TILE_ROWS)
"""A last tile may overrun by this many rows: ``outer`` and ``out`` must have room for it."""
# The processor cannot foresee shuffled rows. Fetching them ahead pays once they outgrow its caches.
_CACHED_FLOATS = 2**22


def _emit_prefetch(builder: Any, address: Any) -> None:
    read, second_level, data = (ir.IntType(32)(code) for code in (0, 2, 1))
    address = builder.bitcast(address, cgutils.voidptr_t)
    emit_call(builder, "prefetch.p0", ir.VoidType(), address, read, second_level, data)


def _emit_tile(builder: Any, rows: int, vectors: int, role: str, operands: list[Any]) -> None:
    table, outer, inner, right, start, out, depth, width = operands

    def place(data: Any, row: Any, column: int) -> Any:
        offset = builder.add(builder.mul(row, width), width.type(column * LANES))
        return emit_address(builder, data, offset)

    cells = [(i, j) for i in range(rows) for j in range(vectors)]
    sums = {}
    for i, j in cells:
        first = place(start, width.type(0 if role == "forward" else i), j)
        sums[i, j] = cgutils.alloca_once_value(builder, builder.load(first, align=4))
    lines = [
        builder.gep(table, [builder.load(builder.gep(outer, [width.type(i)]))]) for i in range(rows)
    ]
    with emit_rolled_loop(builder, depth) as k:
        offset = builder.load(builder.gep(inner, [k]))
        factors = [builder.load(place(right, k, j), align=4) for j in range(vectors)]
        for i, line in enumerate(lines):
            value = emit_splat(builder, builder.load(builder.gep(line, [offset])))
            for j, factor in enumerate(factors):
                terms = value, factor, builder.load(sums[i, j])
                updated = emit_call(builder, f"fmuladd.v{LANES}f32", FLOATS, *terms)
                builder.store(updated, sums[i, j])
        if role == "gradient, fetching ahead":
            ahead = builder.load(builder.gep(inner, [builder.add(k, depth)]))
            _emit_prefetch(builder, builder.gep(lines[-1], [ahead]))
    for i, j in cells:
        builder.store(builder.load(sums[i, j]), place(out, width.type(i), j), align=4)


def _emit_panel(builder: Any, vectors: int, role: str, count: Any, operands: list[Any]) -> None:
    """Emit the tiles that cover ``count`` rows of a strip ``vectors`` wide."""
    table, outer, inner, right, start, out, depth, width = operands
    rows = TILE_ROWS[vectors - 1]
    with cgutils.for_range_slice(builder, count.type(0), count, count.type(rows)) as (row, _):
        corner = builder.gep(out, [builder.mul(row, width)])
        moved = [
            builder.gep(outer, [row]),
            inner,
            right,
            start if role == "forward" else corner,
            corner,
        ]
        _emit_tile(builder, rows, vectors, role, [table, *moved, depth, width])


def _panel_intrinsic(role: str) -> Any:
    @intrinsic
    def panel(typing: Any, arrays: Any, offsets: Any, sizes: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            pointers = emit_pointers(context, builder, arrays, *args[:2])
            count, depth, width, vectors = cgutils.unpack_tuple(builder, args[2])
            for choice in (1, 2, 3):
                with builder.if_then(builder.icmp_signed("==", vectors, vectors.type(choice))):
                    _emit_panel(builder, choice, role, count, [*pointers, depth, width])
            return context.get_dummy_value()

        return types.void(arrays, types.UniTuple(types.intp, 6), sizes), emit

    return panel


_forward_panel = _panel_intrinsic("forward")
_gradient_panel = _panel_intrinsic("gradient")
_fetching_gradient_panel = _panel_intrinsic("gradient, fetching ahead")


@routine
def _panel_vectors(floats_left: int) -> int:
    """Choose the next strip's width. Single vectors are the slowest, so 4 splits as 2 + 2."""
    return 2 if floats_left == 4 * LANES else min(3, floats_left // LANES)


@routine
def _can_pair(columns: Any, width: int) -> bool:
    """Paired tiles need 32 registers, and columns that ascend one by one."""
    if REGISTERS < 32 or width != LANES or len(columns) < COLUMNS:
        return False
    out_of_step = 0
    for k in range(len(columns)):
        out_of_step |= columns[k] - columns[0] - k
    return out_of_step == 0


@routine
def multiply_forward(
    table: Any, rows: Any, first: int, count: int, columns: Any, layer: Any, width: int, out: Any
) -> None:
    """Overwrite ``out`` (count, width) with ``batch @ weights + bias``.

    The batch is ``rows[first:first + count]``, as flat offsets into ``table``, by ``columns``.
    ``layer`` is flat: a row of ``width`` weights for each column, then a row of biases.
    """
    depth, j = len(columns), width - width
    if depth % 2 == 0 and _can_pair(columns, width):
        paired_forward((table, rows, layer, out), (columns[0], first, 0, 0), count, depth)
        return
    while j < width:
        vectors = _panel_vectors(width - j)
        _forward_panel(
            (table, rows, columns, layer, layer, out),
            (0, first, 0, j, depth * width + j, j),
            (count, depth, width, vectors),
        )
        j += vectors * LANES


@routine
def multiply_gradient(
    table: Any, rows: Any, first: int, count: int, columns: Any, errors: Any, width: int, out: Any
) -> None:
    """Add ``batch.T @ errors`` to ``out`` (columns, width).

    ``rows`` must go on for ``count`` entries past the batch, which are fetched ahead.
    """
    j = done = width - width
    if len(table) <= _CACHED_FLOATS and _can_pair(columns, width):
        done = len(columns) // COLUMNS * COLUMNS
        paired_gradient((table, rows, errors, out), (columns[0], first, 0, 0), count, done)
    while j < width:
        vectors, corner = _panel_vectors(width - j), done * width + j
        arrays = table, columns, rows, errors, out, out
        offsets = 0, done, first, j, corner, corner
        sizes = len(columns) - done, count, width, vectors
        if j == 0 and len(table) > _CACHED_FLOATS:
            _fetching_gradient_panel(arrays, offsets, sizes)
        else:
            _gradient_panel(arrays, offsets, sizes)
        j += vectors * LANES
