"""The compiled loops that Python calls. They trust their arguments: ``training`` checks them."""

from typing import Any, NamedTuple

import numpy as np

from evosift.nets.compiler import LANES, brief_kernel, kernel, routine
from evosift.nets.passes import BLOCK, backward, forward, replace_logits_by_errors
from evosift.nets.tiles import SLACK, multiply_gradient
from evosift.nets.updates import add_group_lasso, update
from evosift.nets.vectors import FLUSH_SUBNORMALS, swap_float_mode

_ROW_MULTIPLE = 24  # which every tile's rows divide


class Net(NamedTuple):
    """Views of one network's weights and scratch space, laid out as ``passes`` describes."""

    columns: np.ndarray
    inner: np.ndarray
    outer: np.ndarray
    hidden: np.ndarray
    logits: np.ndarray
    offset: np.ndarray
    width: int
    outputs: int
    activation: int
    output: int


class Rule(NamedTuple):
    """How a network is updated. The rate falls by ``fade`` of its first value at each step."""

    optimizer: int
    learning_rate: float
    fade: float
    momentum: float
    weight_decay: float
    group_lasso: float
    batch_size: int
    units: int
    order_seed: int


@routine
def _scramble(state: Any) -> Any:
    """SplitMix64's output function (Steele, Lea and Flood 2014)."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@routine
def _random_bits(stream: Any, position: int) -> Any:
    """Return 32 random bits that depend on the two arguments alone."""
    golden = np.uint64(0x9E3779B97F4A7C15)
    return _scramble(stream + np.uint64(position + 1) * golden) >> np.uint64(32)


@routine
def _stream(seed: int, number: int) -> Any:
    return _scramble(_scramble(np.uint64(seed + 1)) + np.uint64(number))


@brief_kernel
def fill_uniform(out: Any, keys: Any, count: int, bound: float, seed: int) -> None:
    """Fill ``out[i, :count]`` from (-bound, bound), as decided by ``seed`` and ``keys[i]``."""
    for i in range(len(keys)):
        stream = _stream(seed, keys[i])
        for j in range(count):
            out[i, j] = bound * (_random_bits(stream, j) / 2.0**31 - 1.0)


@kernel
def shuffle(order: Any, count: int, seed: int, epoch: int) -> None:
    """Shuffle the first ``count`` entries of ``order`` in place."""
    stream = _stream(seed, epoch)
    for i in range(count - 1, 0, -1):
        j = (_random_bits(stream, i) * np.uint64(i + 1)) >> np.uint64(32)
        order[i], order[j] = order[j], order[i]


@kernel
def gather(table: Any, rows: Any, columns: Any, out: Any) -> None:
    """Copy the given rows and columns of ``table`` to ``out``."""
    for i in range(len(rows)):
        row = np.uint64(rows[i])  # unsigned indices spare the test for negative ones
        for j in range(len(columns)):
            out[i, j] = table[row, np.uint64(columns[j])]


@routine
def _add_gradient(net: Any, data: Any, scratch: Any, first: int, count: int, share: float) -> None:
    table, offsets, targets, weights = data
    order, rows, block_targets, shares, inner_gradient, bias_gradient, outer_gradient = scratch
    for i in range(2 * count + SLACK):
        rows[i] = offsets[np.uint64(order[first + i])]
    for i in range(count):
        row = np.uint64(order[first + i])
        block_targets[i], shares[i] = targets[row], weights[row] * np.float32(share)
    for i in range(count, count + LANES):
        shares[i] = 0.0
    start = first - first  # a literal 0 would compile each callee a second time
    forward(net, table, rows, start, count)
    replace_logits_by_errors(net, count, block_targets, shares)
    backward(net, count, outer_gradient, bias_gradient)
    multiply_gradient(table, rows, start, count, net.columns, net.hidden, net.width, inner_gradient)


@kernel
def train_steps(
    layout: Any, settings: Any, data: Any, state: Any, bounds: Any, start: int, stop: int
) -> None:
    """Take steps ``start`` to ``stop`` of a network's training, in place.

    data: the flat table, then each training row's offset into it, target and weight.
    state: weights (inner, then outer), gradient, moments, row order, and scratch space.
    """
    net, rule = Net(*layout), Rule(*settings)
    weights, gradient, moments, order, rows, block_targets, shares, spill = state
    n_rows, n_inner = len(data[1]), len(net.columns) * net.width
    outer_gradient = gradient[len(net.inner) :]
    # The last tile overruns the weights' gradient, so the biases' is summed apart, in `spill`.
    scratch = order, rows, block_targets, shares, gradient, spill, outer_gradient
    steps_per_epoch = -(-n_rows // rule.batch_size)
    block = BLOCK // 2 if len(net.columns) > 64 else BLOCK - _ROW_MULTIPLE
    mode = swap_float_mode(FLUSH_SUBNORMALS)
    for step in range(start, stop):
        first = step % steps_per_epoch * rule.batch_size
        if first == 0 and steps_per_epoch > 1:
            shuffle(order, n_rows, rule.order_seed, step // steps_per_epoch)
        last = min(first + rule.batch_size, n_rows)
        share = 1 / (last - first)
        while first < last:  # a last block takes in a short remainder, which alone would be slow
            count = last - first if last - first <= block + _ROW_MULTIPLE else block
            _add_gradient(net, data, scratch, first, count, share)
            first += count
        for j in range(net.width):
            gradient[n_inner + j], spill[j] = spill[j], 0.0
        for j in range(n_inner + net.width, len(net.inner)):
            gradient[j] = 0.0
        for k in range(net.outputs):  # padding units must stay switched off
            for j in range(rule.units, net.width):
                outer_gradient[k * net.width + j] = 0.0
        if rule.group_lasso > 0:
            add_group_lasso(weights, gradient, bounds, net.width, rule.group_lasso)
        update(
            weights, gradient, moments, rule, rule.learning_rate * (1 - rule.fade * step), step + 1
        )
        if not np.isfinite(net.outer[net.outputs * net.width]):
            break
    swap_float_mode(mode)


@kernel
def predict_rows(layout: Any, table: Any, offsets: Any, out: Any) -> None:
    """Overwrite ``out`` (rows, outputs). ``offsets`` has ``SLACK`` entries past the rows."""
    net = Net(*layout)
    mode = swap_float_mode(FLUSH_SUBNORMALS)
    for first in range(0, len(out), BLOCK):
        count = min(BLOCK, len(out) - first)
        forward(net, table, offsets, first, count)
        for row in range(count):
            for k in range(net.outputs):
                out[first + row, k] = net.logits[k * BLOCK + row]
    swap_float_mode(mode)


@brief_kernel
def hidden_slopes(layout: Any, table: Any, offsets: Any, count: int, scratch: Any) -> None:
    """Leave in ``net.hidden`` the slope of an output along each unit's sum, for ``count`` rows.

    The rows take the outputs in turn. ``scratch`` is as long as ``net.outer``.
    """
    net = Net(*layout)
    forward(net, table, offsets, count - count, count)
    for k in range(net.outputs):
        for row in range(BLOCK):
            net.logits[k * BLOCK + row] = row < count and row % net.outputs == k
    backward(net, count, scratch, scratch)
