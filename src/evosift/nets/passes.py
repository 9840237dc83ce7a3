"""The forward and backward pass over one block of rows.

Everything is flat float32, with the hidden layer padded to ``width``, a multiple of ``LANES``.
A network is two arrays, and its gradients are two more of the same layout:

    inner  (inputs + 1, width)   a row of weights for each input, then the hidden biases
    outer  (outputs, width)      a row of weights for each output, then the output biases

``hidden`` is (BLOCK, width). ``logits`` is (outputs, BLOCK), so that losses run along vectors.
"""

from typing import Any

from evosift.nets.compiler import LANES, routine
from evosift.nets.tiles import multiply_forward
from evosift.nets.vectors import exp, if_less, load, pick, splat, store, total

BLOCK = 96
"""Rows handled at once: few enough that their inputs and activations stay in the first cache."""

RELU, SIGMOID, TANH, IDENTITY = range(4)
LINEAR, LOGISTIC, SOFTMAX = range(3)


@routine
def activate(value: Any, activation: int) -> Any:
    """Apply an activation to a vector."""
    if activation == RELU:
        return if_less(value, 0.0, 0.0, value)
    if activation == SIGMOID:
        return 1.0 / (1.0 + exp(0.0 - value))
    if activation == TANH:
        return 2.0 / (1.0 + exp(value * -2.0)) - 1.0
    return value


@routine
def through_activation(error: Any, activated: Any, activation: int) -> Any:
    """Multiply a vector of errors by the activation's slope, given its result."""
    if activation == RELU:
        return if_less(0.0, activated, error, 0.0)
    if activation == SIGMOID:
        return error * (activated - activated * activated)
    if activation == TANH:
        return error * (1.0 - activated * activated)
    return error


@routine
def forward(net: Any, table: Any, rows: Any, first: int, count: int) -> None:
    """Overwrite ``net.hidden`` and ``net.logits`` for ``count`` rows, at most ``BLOCK``."""
    hidden, outer, logits, width = net.hidden, net.outer, net.logits, net.width
    multiply_forward(table, rows, first, count, net.columns, net.inner, width, hidden)
    for vector in range(count * width // LANES):
        store(hidden, vector * LANES, activate(load(hidden, vector * LANES), net.activation))
    for k in range(net.outputs):
        bias = outer[net.outputs * width + k] + net.offset[k]
        for row in range(count):
            sums = splat(0.0)
            for j in range(0, width, LANES):
                sums += load(hidden, row * width + j) * load(outer, k * width + j)
            logits[k * BLOCK + row] = total(sums) + bias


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


@routine
def backward(net: Any, count: int, outer_gradient: Any, bias_gradient: Any) -> None:
    """Add to both gradients, and overwrite ``net.hidden`` with the hidden layer's errors."""
    hidden, outer, errors, width = net.hidden, net.outer, net.logits, net.width
    for j in range(0, width, LANES):
        # The first output, which is usually the only one, keeps its sums in registers.
        weights, weight_sums = load(outer, j), load(outer_gradient, j)
        bias_sums = load(bias_gradient, j)
        for row in range(count):
            activated, error = load(hidden, row * width + j), pick(errors, row)
            weight_sums += error * activated
            back = error * weights
            for k in range(1, net.outputs):
                error, at = pick(errors, k * BLOCK + row), k * width + j
                store(outer_gradient, at, load(outer_gradient, at) + error * activated)
                back += error * load(outer, at)
            back = through_activation(back, activated, net.activation)
            bias_sums += back
            store(hidden, row * width + j, back)
        store(outer_gradient, j, weight_sums)
        store(bias_gradient, j, bias_sums)
    for k in range(net.outputs):
        sums = splat(0.0)
        for row in range(0, count, LANES):
            sums += load(errors, k * BLOCK + row)
        outer_gradient[net.outputs * width + k] += total(sums)
