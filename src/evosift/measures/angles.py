"""Distinctiveness (Gedeon and Harris 1991, Gedeon 1997): angles between centred vectors."""

import numpy as np

from evosift.measures.request import Request, blocks, mean_and_sd
from evosift.measures.weights import live_weights, network_model
from evosift.nets.model import Model
from evosift.nets.network import Network
from evosift.tables.splits import sample_of
from evosift.workers import checkpoint

_MAX_OTHERS = 1000  # angles span 90°, so the mean of this many has a standard error under 1.5°


def angles_between(left: np.ndarray, right: np.ndarray, fold: bool = False) -> np.ndarray:
    """Return degrees between each row of ``left`` and of ``right``, which have length 1.

    ``fold`` brings them into 0° to 90°, so that mirror images count as the same.
    """
    cosines = left @ right.T
    np.clip(np.abs(cosines, out=cosines) if fold else cosines, -1, 1, out=cosines)
    return np.multiply(np.arccos(cosines, out=cosines), 180 / np.pi, out=cosines)


def directions(vectors: np.ndarray) -> np.ndarray:
    """Scale each row to length 1, unless it has none."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1)


def centre_in_range(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Scale a range to [0, 1] and subtract 0.5. An empty range gives 0."""
    return (values - (low + high) / 2) / np.where(high > low, high - low, np.inf)


def input_angle(request: Request, *, max_others: int | None = _MAX_OTHERS) -> np.ndarray:
    """Return each input's mean angle to the others, as vectors over the background's rows."""
    used, weights = np.flatnonzero(request.model.support), request.background.weights
    vectors = np.empty((len(used), len(weights)), np.float32)
    for block in blocks(len(used), len(weights), 2**20):
        values = request.background.values[:, used[block]]
        for at in np.flatnonzero(request.model.schema.is_category[used[block]]):
            levels, counts = np.unique(values[:, at], return_counts=True)
            commonest = levels[np.where(np.isnan(levels), 0, counts).argmax()]
            values[:, at] = values[:, at] == commonest
        values = np.where(np.isnan(values), mean_and_sd(values)[0], values)
        centred = centre_in_range(values, values.min(axis=0), values.max(axis=0))
        vectors[block] = centred.T * np.sqrt(weights / weights.max())
    return _mean_angles(request, vectors, max_others)


def weight_angle(request: Request, *, max_others: int | None = _MAX_OTHERS) -> np.ndarray:
    """Return each input's mean angle to the others, as vectors of weights to all hidden units.

    This is distinctness, not importance. Inputs that act through one weighted sum have parallel
    weights and score low, unless the layer's range is lopsided: centring then makes all weights
    near zero parallel instead. Centring on zero is steadier, but ranks useless inputs first.
    """
    model = network_model(request).trimmed()
    layers = [_weights_by_input(model, network) for network in model.ensemble.networks]
    trained = np.any([layer.any(axis=1) for layer in layers], axis=0)
    vectors = np.hstack([centre_in_range(each, each.min(), each.max()) for each in layers])
    return _mean_angles(request, vectors * trained[:, None], max_others)


def _weights_by_input(model: Model, network: Network) -> np.ndarray:
    """Return (inputs, units). Of an input's several columns, the heaviest counts."""
    weights, owners = live_weights(model, network), model.encoding.owners[network.columns]
    order = np.argsort(-np.linalg.norm(weights, axis=1), kind="stable")
    inputs, firsts = np.unique(owners[order], return_index=True)
    layer = np.zeros((len(model.support), weights.shape[1]), np.float32)
    layer[inputs] = weights[order[firsts]]
    return layer


def _mean_angles(request: Request, vectors: np.ndarray, max_others: int | None) -> np.ndarray:
    """Score ties by a vector for each used input. Past ``max_others``, the others are a sample."""
    has_direction = vectors.any(axis=1)
    vectors = directions(vectors[has_direction])
    others = sample_of(len(vectors), max_others, request.seed)
    references = vectors[others]

    def mean_angle(block: slice) -> np.ndarray:
        checkpoint()
        table = angles_between(vectors[block], references, fold=True)
        itself = np.flatnonzero((others >= block.start) & (others < block.stop))
        table[others[itself] - block.start, itself] = 0
        count = len(others) - np.isin(np.arange(block.start, block.stop), others[itself])
        return table.sum(axis=1, dtype=float) / np.maximum(count, 1)

    scores = np.zeros(len(request.model.support))
    means = request.map(mean_angle, blocks(len(vectors), len(others), 2**21))
    scores[np.flatnonzero(request.model.support)[has_direction]] = np.concatenate([[], *means])
    return request.sum_over_ties(scores) / np.maximum(request.sum_over_ties(scores > 0), 1)
