"""A model's networks side by side, as one wide hidden layer for the kernels."""

from itertools import pairwise

import numpy as np

from evosift.measures.kernels import BATCH, UNIT_STEP
from evosift.measures.request import Ties, flatten
from evosift.nets.model import Model
from evosift.nets.network import as_table, carve, round_up
from evosift.nets.settings import ACTIVATIONS


class MergedNetworks:
    """Units are sorted by activation, and each activation's are padded with idle ones."""

    def __init__(self, model: Model) -> None:
        ensemble = model.ensemble
        kinds = [[n for n in ensemble.networks if n.activation == name] for name in ACTIVATIONS]
        counts = [sum(len(network.hidden_bias) for network in kind) for kind in kinds]
        edges = np.cumsum([0, *(round_up(count, UNIT_STEP) for count in counts)])
        share = ensemble.slope / len(ensemble.networks)
        biases = np.array([network.output_bias for network in ensemble.networks], float)
        bias = share * biases.sum(axis=0) + ensemble.offset
        self.inner = np.zeros((len(model.encoding.columns), edges[-1]), np.float32)
        self.hidden_bias = np.zeros(edges[-1], np.float32)
        outer = np.zeros((len(bias), edges[-1]), np.float32)
        for kind, edge in zip(kinds, edges, strict=False):
            places = edge + np.cumsum([0, *(len(network.hidden_bias) for network in kind)])
            for network, (first, end) in zip(kind, pairwise(places), strict=True):
                self.inner[network.columns, first:end] = network.hidden_weights
                self.hidden_bias[first:end] = network.hidden_bias
                outer[:, first:end] = share * network.output_weights.T
        self.n_classes = len(model.task.classes)
        # A regression's offset may dwarf its variation, so it stays out of float32.
        self.offset = 0.0 if self.n_classes else float(bias[0])
        self.layout = self.inner, outer, np.float32(bias - self.offset), edges, self.n_classes
        self.first_column = model.first_columns

    def sums(self, table: np.ndarray) -> np.ndarray:
        """Return the hidden sums of a table's rows, as (batches, units, BATCH)."""
        sums = in_batches((table @ self.inner + self.hidden_bias).T)
        return as_table(sums.transpose(1, 0, 2))

    def scratch(self) -> tuple[np.ndarray, ...]:
        """Return working space for one thread's calls to a kernel."""
        size = BATCH * len(self.hidden_bias)
        return tuple(carve(size, size, BATCH * max(1, self.n_classes)))

    def columns_of(self, ties: Ties) -> tuple[np.ndarray, np.ndarray]:
        """Return all the ties' columns of the table in a row, and the bounds between ties."""
        members, bounds = flatten(ties)
        firsts, counts = self.first_column[members], np.diff(self.first_column)[members]
        before = np.append(0, np.cumsum(counts))
        return np.repeat(firsts - before[:-1], counts) + np.arange(before[-1]), before[bounds]


def in_batches(array: np.ndarray) -> np.ndarray:
    """Fold the last axis into (batches, BATCH), padding it with zeros."""
    *leading, length = array.shape
    padded = np.zeros((*leading, round_up(length, BATCH)), np.float32)
    padded[..., :length] = array
    return padded.reshape(*leading, padded.shape[-1] // BATCH, BATCH)
