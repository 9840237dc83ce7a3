"""Compiled predictions after a change to a few columns. They trust their arguments.

Lanes run along rows, so that hidden units need no summing across lanes. ``layout`` comes from
``MergedNetworks``: inner weights (columns, units), outer weights (outputs, units), output biases,
the edges between activations, and the number of classes. Arrays are C-ordered float32 or int64.
"""

from typing import Any

import numpy as np

from evosift.nets.compiler import LANES, kernel, routine
from evosift.nets.passes import activate
from evosift.nets.vectors import (
    FLUSH_SUBNORMALS,
    exp,
    if_less,
    load,
    pick,
    splat,
    store,
    swap_float_mode,
    total,
)

BATCH = 16
"""Rows that travel together: a whole number of vectors on every processor."""
UNIT_STEP = 4
"""Units read out at once, so that their sums do not wait for each other."""


@routine
def _move(sums: Any, start: int, stride: int, inner: Any, column: int, by: Any, out: Any) -> None:
    """Write hidden sums, a vector for each unit, after one column has changed ``by`` a vector."""
    units = inner.shape[1]
    for j in range(units):
        store(out, j * LANES, load(sums, start + j * stride) + pick(inner, column * units + j) * by)


@routine
def _read_out(hidden: Any, outer: Any, bias: Any, edges: Any, active: Any, logits: Any) -> None:
    """Overwrite ``logits`` with a vector for each output. ``active`` is scratch space."""
    outputs, units = outer.shape
    a, b, c, d = pick(bias, 0), splat(0.0), splat(0.0), splat(0.0)
    for activation in range(len(edges) - 1):
        for j in range(edges[activation], edges[activation + 1], UNIT_STEP):
            at = j * LANES
            p = activate(load(hidden, at), activation)
            q = activate(load(hidden, at + LANES), activation)
            r = activate(load(hidden, at + 2 * LANES), activation)
            s = activate(load(hidden, at + 3 * LANES), activation)
            a, b = a + p * pick(outer, j), b + q * pick(outer, j + 1)
            c, d = c + r * pick(outer, j + 2), d + s * pick(outer, j + 3)
            if outputs > 1:
                store(active, at, p)
                store(active, at + LANES, q)
                store(active, at + 2 * LANES, r)
                store(active, at + 3 * LANES, s)
    store(logits, 0, (a + b) + (c + d))
    for k in range(1, outputs):
        a, b = pick(bias, k), splat(0.0)
        for j in range(0, units, 2):
            a += load(active, j * LANES) * pick(outer, k * units + j)
            b += load(active, (j + 1) * LANES) * pick(outer, k * units + j + 1)
        store(logits, k * LANES, a + b)


@routine
def _to_probabilities(logits: Any, outputs: int, n_classes: int) -> None:
    """Overwrite the outputs' logits with a vector for each class, if there are classes."""
    top = load(logits, 0)
    if outputs > 1:
        for k in range(1, outputs):
            top = if_less(load(logits, k * LANES), top, top, load(logits, k * LANES))
        mass = splat(0.0)
        for k in range(outputs):
            store(logits, k * LANES, exp(load(logits, k * LANES) - top))
            mass += load(logits, k * LANES)
        for k in range(outputs):
            store(logits, k * LANES, load(logits, k * LANES) / mass)
    elif n_classes:
        odds = exp(top)
        store(logits, 0, 1.0 / (1.0 + odds))
        store(logits, LANES, odds / (1.0 + odds))


@kernel
def predict_changed(
    layout: Any, scratch: Any, sums: Any, columns: Any, bounds: Any, changes: Any, out: Any
) -> None:
    """Overwrite ``out`` (classes or 1, ties, repeats, padded rows), changing one tie at a time.

    sums (batches, units, BATCH). Tie t has ``columns[bounds[t]:bounds[t + 1]]``, at least one.
    changes (len(columns), repeats, padded rows) are what is added to those columns.
    """
    inner, outer, bias, edges, n_classes = layout
    hidden, active, logits = scratch
    n_out, n_ties, repeats, rows = out.shape
    mode = swap_float_mode(FLUSH_SUBNORMALS)
    for row in range(0, rows, LANES):
        start = row // BATCH * BATCH * inner.shape[1] + row % BATCH
        for tie in range(n_ties):
            for repeat in range(repeats):
                for c in range(bounds[tie], bounds[tie + 1]):
                    by = load(changes, (c * repeats + repeat) * rows + row)
                    if c == bounds[tie]:
                        _move(sums, start, sums.shape[2], inner, columns[c], by, hidden)
                    else:
                        _move(hidden, row - row, np.int64(LANES), inner, columns[c], by, hidden)
                _read_out(hidden, outer, bias, edges, active, logits)
                _to_probabilities(logits, len(outer), n_classes)
                for k in range(n_out):
                    at = ((k * n_ties + tie) * repeats + repeat) * rows + row
                    store(out, at, load(logits, k * LANES))
    swap_float_mode(mode)


@kernel
def walk(layout: Any, scratch: Any, batch: Any, ties: Any, row: Any, steps: Any, out: Any) -> None:
    """Add to ``out`` (len(steps) + 1, classes or 1) a batch's summed prediction along a walk.

    batch: hidden sums (units, BATCH), table (columns, BATCH), and each row's share.
    Step t gives tie t the values of ``row`` (columns,), and step ~t takes them back.
    """
    inner, outer, bias, edges, n_classes = layout
    hidden, active, logits = scratch
    sums, table, shares = batch
    columns, bounds = ties
    mode = swap_float_mode(FLUSH_SUBNORMALS)
    for lane in range(0, BATCH, LANES):
        if shares[lane] == 0:  # padding
            break
        for j in range(len(sums)):
            store(hidden, j * LANES, load(sums, j * BATCH + lane))
        for done in range(len(out)):
            if done:
                step = steps[done - 1]
                tie, sign = (step, 1.0) if step >= 0 else (~step, -1.0)
                for c in range(bounds[tie], bounds[tie + 1]):
                    by = (pick(row, columns[c]) - load(table, columns[c] * BATCH + lane)) * sign
                    _move(hidden, lane - lane, np.int64(LANES), inner, columns[c], by, hidden)
            _read_out(hidden, outer, bias, edges, active, logits)
            _to_probabilities(logits, len(outer), n_classes)
            for k in range(out.shape[1]):
                out[done, k] += total(load(logits, k * LANES) * load(shares, lane))
    swap_float_mode(mode)
