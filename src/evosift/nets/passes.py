"""The forward and backward pass over one block of rows.

Everything is flat float32, with the hidden layer padded to ``width``, a multiple of ``LANES``.
A network is two arrays, and its gradients are two more of the same layout:

    inner  (inputs + 1, width)   a row of weights for each input, then the hidden biases
    outer  (outputs, width)      a row of weights for each output, then the output biases

``hidden`` is (BLOCK, width). ``logits`` is (outputs, BLOCK), so that losses run along vectors.
"""

from typing import Any

import numpy as np

from evosift.nets.compiler import LANES, inlined, routine
from evosift.nets.tiles import multiply_forward
from evosift.nets.vectors import exp, if_less, load, pick, splat, store, total

BLOCK = 96
"""The most rows handled at once: so few that their inputs and activations stay in the cache."""

RELU, SIGMOID, TANH, IDENTITY = range(4)
LINEAR, LOGISTIC, SOFTMAX = range(3)


@inlined
def activate(value: Any, activation: int) -> Any:
    """Apply an activation to a vector."""
    if activation == RELU:
        return if_less(value, 0.0, 0.0, value)
    if activation == SIGMOID:
        return 1.0 / (1.0 + exp(0.0 - value))
    if activation == TANH:
        return 2.0 / (1.0 + exp(value * -2.0)) - 1.0
    return value


@inlined
def through_activation(error: Any, activated: Any, activation: int) -> Any:
    """Multiply a vector of errors by the activation's slope, given its result."""
    if activation == RELU:
        return if_less(0.0, activated, error, 0.0)
    if activation == SIGMOID:
        return error * (activated - activated * activated)
    if activation == TANH:
        return error * (1.0 - activated * activated)
    return error


@inlined
def _activate_and_sum(net: Any, count: int, activation: int, k: int) -> None:
    """Activate ``net.hidden`` in place and write output ``k``'s logits, two rows at a time."""
    hidden, width = net.hidden, net.width
    bias = net.outer[net.outputs * width + k] + net.offset[k]
    for pair in range((count + 1) // 2):
        upper = lower = splat(0.0)
        for vector in range(width // LANES):
            at = 2 * pair * width + vector * LANES
            weights = load(net.outer, k * width + vector * LANES)
            first = activate(load(hidden, at), activation)
            second = activate(load(hidden, at + width), activation)
            store(hidden, at, first)
            store(hidden, at + width, second)
            upper += first * weights
            lower += second * weights
        place = np.uint64(k * BLOCK + 2 * pair)
        net.logits[place] = total(upper) + bias
        net.logits[place + np.uint64(1)] = total(lower) + bias


@routine
def forward(net: Any, table: Any, rows: Any, first: int, count: int) -> None:
    """Overwrite ``net.hidden`` and ``net.logits`` for ``count`` rows, at most ``BLOCK``."""
    multiply_forward(table, rows, first, count, net.columns, net.inner, net.width, net.hidden)
    for k in range(net.outputs):
        if k > 0 or net.activation == IDENTITY:
            _activate_and_sum(net, count, np.int64(IDENTITY), k)
        elif net.activation == RELU:
            _activate_and_sum(net, count, np.int64(RELU), k)
        else:
            _activate_and_sum(net, count, net.activation, k)


@routine
def replace_logits_by_errors(net: Any, count: int, targets: Any, shares: Any) -> None:
    """Overwrite ``net.logits`` with the slope of the loss, each row weighted by its share."""
    logits = net.logits
    for row in range(0, count, LANES):
        target, share = load(targets, row), load(shares, row)
        top = load(logits, row)
        if net.output == LINEAR:
            store(logits, row, (top - target) * 2.0 * share)
        elif net.output == LOGISTIC:
            store(logits, row, (1.0 / (1.0 + exp(0.0 - top)) - target) * share)
        else:
            for k in range(1, net.outputs):
                logit = load(logits, k * BLOCK + row)
                top = if_less(logit, top, top, logit)
            mass = splat(0.0)
            for k in range(net.outputs):
                odds = exp(load(logits, k * BLOCK + row) - top)
                store(logits, k * BLOCK + row, odds)
                mass += odds
            share_of_odds = share / mass
            for k in range(net.outputs):
                truth = if_less((target - k) * (target - k), 0.25, share, 0.0)
                store(
                    logits, k * BLOCK + row, load(logits, k * BLOCK + row) * share_of_odds - truth
                )


@inlined
def _send_back(
    net: Any, row: int, j: int, outputs: int, activation: int, outer_gradient: Any
) -> tuple[Any, Any]:
    """Replace some activations by their errors. Return those, and the first output's gradient."""
    width = net.width
    activated, first_error = load(net.hidden, row * width + j), pick(net.logits, row)
    back = first_error * load(net.outer, j)
    for k in range(1, outputs):
        error, at = pick(net.logits, k * BLOCK + row), k * width + j
        store(outer_gradient, at, load(outer_gradient, at) + error * activated)
        back += error * load(net.outer, at)
    back = through_activation(back, activated, activation)
    store(net.hidden, row * width + j, back)
    return back, first_error * activated


@inlined
def _backward(
    net: Any, count: int, outputs: int, activation: int, outer_gradient: Any, bias_gradient: Any
) -> None:
    for j in range(0, net.width, LANES):
        weight_sums, bias_sums = load(outer_gradient, j), load(bias_gradient, j)
        # Rows go in pairs, to halve the chain of sums. A row past the last has no error.
        for pair in range((count + 1) // 2):
            upper = _send_back(net, 2 * pair, j, outputs, activation, outer_gradient)
            lower = _send_back(net, 2 * pair + 1, j, outputs, activation, outer_gradient)
            bias_sums += upper[0] + lower[0]
            weight_sums += upper[1] + lower[1]
        store(outer_gradient, j, weight_sums)
        store(bias_gradient, j, bias_sums)


@routine
def backward(net: Any, count: int, outer_gradient: Any, bias_gradient: Any) -> None:
    """Add to both gradients, and overwrite ``net.hidden`` with the hidden layer's errors."""
    errors, width, one = net.logits, net.width, np.int64(1)
    # The commonest cases get loops of their own, without branches.
    if net.outputs == 1 and net.activation == RELU:
        _backward(net, count, one, np.int64(RELU), outer_gradient, bias_gradient)
    elif net.outputs == 1:
        _backward(net, count, one, net.activation, outer_gradient, bias_gradient)
    else:
        _backward(net, count, net.outputs, net.activation, outer_gradient, bias_gradient)
    for k in range(net.outputs):
        sums = splat(0.0)
        for row in range(0, count, LANES):
            sums += load(errors, k * BLOCK + row)
        outer_gradient[net.outputs * width + k] += total(sums)
