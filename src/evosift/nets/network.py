"""A trained network as plain arrays, and its padded form for the kernels."""

from dataclasses import dataclass

import numpy as np

from evosift.nets import kernels
from evosift.nets.compiler import LANES
from evosift.nets.passes import BLOCK
from evosift.nets.settings import ACTIVATIONS, OUTPUTS
from evosift.nets.tiles import SLACK

_CACHE_LINE = 16  # in float32 values


def as_table(values: np.ndarray) -> np.ndarray:
    """Return a matrix in the one form that the kernels are compiled for, copying if needed."""
    return np.require(values, np.float32, ["C", "A", "W", "E"])


def round_up(count: int, multiple: int) -> int:
    """Return the least multiple that is at least ``count``."""
    return count + -count % multiple


def carve(*sizes: int) -> list[np.ndarray]:
    """Allocate zeroed float32 arrays, each starting on a cache line."""
    padded = [round_up(size, _CACHE_LINE) for size in sizes]
    memory = np.zeros(sum(padded) + _CACHE_LINE, np.float32)
    start = -memory.__array_interface__["data"][0] // 4 % _CACHE_LINE
    arrays = []
    for size, room in zip(sizes, padded, strict=True):
        arrays.append(memory[start : start + size])
        start += room
    return arrays


def with_slack(indices: np.ndarray, slack: int = SLACK) -> np.ndarray:
    """Return indices followed by zeros, which the last tile may read and then ignores."""
    padded = np.zeros(len(indices) + slack, np.int64)
    padded[: len(indices)] = indices
    return padded


class PaddedNet:
    """Zeroed weights and scratch space in the kernels' layout, with a view of each layer."""

    def __init__(
        self, columns: np.ndarray, units: int, outputs: int, activation: str, output: str
    ) -> None:
        inputs, width = len(columns), round_up(units, LANES)
        n_inner = (inputs + SLACK) * width
        n_outer = outputs * width + round_up(outputs, LANES)
        self.weights, hidden, logits, self.offset = carve(
            n_inner + n_outer, (BLOCK + SLACK) * width, outputs * BLOCK, outputs
        )
        inner, outer = self.weights[:n_inner], self.weights[n_inner:]
        self.width, self.hidden = width, hidden.reshape(-1, width)
        self.inner = inner.reshape(-1, width)[: inputs + 1]
        self.outer = outer[: outputs * width].reshape(outputs, width)
        self.output_bias = outer[outputs * width :][:outputs]
        # A plain tuple, which Numba recognises much faster than a named one.
        self.layout = (
            *(with_slack(columns)[:inputs], inner, outer, hidden, logits, self.offset),
            *(width, outputs, ACTIVATIONS.index(activation), OUTPUTS.index(output)),
        )


@dataclass(frozen=True, eq=False)
class Network:
    """One hidden layer that reads some ``columns`` of a float32 table."""

    columns: np.ndarray
    hidden_weights: np.ndarray  # (columns, units)
    hidden_bias: np.ndarray  # (units,)
    output_weights: np.ndarray  # (units, outputs)
    output_bias: np.ndarray  # (outputs,)
    activation: str
    output: str

    @property
    def diverged(self) -> bool:
        """Whether training ran off to infinity."""
        layers = self.hidden_weights, self.hidden_bias, self.output_weights, self.output_bias
        return not all(np.isfinite(layer).all() for layer in layers)

    def logits(self, table: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """Return the output layer's sums, (rows, outputs). Each row's are its own alone."""
        table = as_table(table)
        rows = np.arange(len(table)) if rows is None else rows
        net = self._padded(table, rows)
        out = np.empty((len(rows), len(self.output_bias)), np.float32)
        kernels.predict_rows(net.layout, table.ravel(), with_slack(rows) * table.shape[1], out)
        return out

    def squared_slopes(self, table: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the logits' mean squared slope along each column, on a block's worth of rows."""
        table, rows = as_table(table), rows[:: -(-len(rows) // BLOCK)]
        net, offsets = self._padded(table, rows), with_slack(rows) * table.shape[1]
        kernels.hidden_slopes(
            net.layout, table.ravel(), offsets, len(rows), np.zeros_like(net.weights)
        )
        slopes = net.hidden[: len(rows), : len(self.hidden_bias)]
        products = self.hidden_weights @ (slopes.T @ slopes) * self.hidden_weights
        return np.maximum(products.sum(axis=1), 0) / len(rows)

    def _padded(self, table: np.ndarray, rows: np.ndarray) -> PaddedNet:
        check_indices(table, rows, self.columns)
        units, outputs = self.output_weights.shape
        net = PaddedNet(self.columns, units, outputs, self.activation, self.output)
        net.inner[:-1, :units], net.inner[-1, :units] = self.hidden_weights, self.hidden_bias
        net.outer[:, :units], net.output_bias[:] = self.output_weights.T, self.output_bias
        return net


def check_indices(table: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> None:
    """Refuse indices outside the table, because the kernels would read there unchecked."""
    for indices, size in zip((rows, columns), table.shape, strict=True):
        if len(indices) and not 0 <= indices.min() <= indices.max() < size:
            raise IndexError(f"A row or column lies outside the table of shape {table.shape}.")
