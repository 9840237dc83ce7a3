"""Measures that read the weights alone: Gedeon's magnitudes and Olden's products."""

import numpy as np

from evosift.errors import EvosiftError
from evosift.measures.request import Request
from evosift.nets.model import Model
from evosift.nets.network import Network
from evosift.tables.encoding import LEVEL, MISSING, SILENT


def network_model(request: Request) -> Model:
    """Return the request's model, which must be made of networks."""
    if not isinstance(request.model, Model):
        raise EvosiftError(
            "This measure reads a network's weights. It takes evosift's models, and a bare "
            "scikit-learn MLP with one hidden layer. Try 'permutation', 'shap' or 'lime'."
        )
    return request.model


def live_weights(model: Model, network: Network) -> np.ndarray:
    """Return the hidden weights, with 0 for columns that are always 0 and so were never trained."""
    live = model.encoding.columns["scale"][network.columns] < SILENT
    return network.hidden_weights.astype(float) * live[:, None]


def magnitude(request: Request) -> np.ndarray:
    """Return Gedeon's Q (Hill's equations 5 and 6), averaged over outputs and networks."""
    model = network_model(request)
    scores = np.zeros(len(model.support))
    for network in model.ensemble.networks:
        onward = _shares(network.output_weights.astype(float)).mean(axis=1)
        by_column = _shares(live_weights(model, network)) @ onward
        scores += np.bincount(model.encoding.owners[network.columns], by_column, len(scores))
    return request.sum_over_ties(_shares(scores))


def _shares(weights: np.ndarray) -> np.ndarray:
    totals = np.abs(weights).sum(axis=0)
    return np.abs(weights) / np.where(totals > 0, totals, 1)


def olden(request: Request) -> np.ndarray:
    """Return summed products of weights. A sum that has no one direction is given by its size."""
    model = network_model(request)
    products, recipes = _products(model), model.encoding.columns
    owners, count = recipes["owner"], len(model.support)
    n_levels = np.bincount(owners, recipes["kind"] == LEVEL, count)
    # Columns that rise with a number add up. Levels and gaps have no order, and would cancel.
    ordered = (recipes["kind"] != MISSING) & (n_levels[owners] <= 1)
    signed, squares = np.zeros((2, count, products.shape[1]))
    np.add.at(signed, owners[ordered], products[ordered])
    np.add.at(squares, owners[~ordered], products[~ordered] ** 2)
    sizes = request.sum_over_ties(np.sqrt(signed**2 + squares).mean(axis=1))
    has_direction = (request.tie_sizes == 1) & (products.shape[1] == 1)
    return np.where(has_direction & (request.sum_over_ties(signed[:, 0]) < 0), -sizes, sizes)


def _products(model: Model) -> np.ndarray:
    """Return (columns, outputs) products, on the scale of the ensemble's logits."""
    networks = model.ensemble.networks
    products = np.zeros((len(model.encoding.columns), len(networks[0].output_bias)))
    for network in networks:
        products[network.columns] += live_weights(model, network) @ network.output_weights
    products *= model.ensemble.slope / len(networks)
    if products.shape[1] <= 2:
        return np.diff(products) if products.shape[1] == 2 else products
    return products - products.mean(axis=1, keepdims=True)  # softmax ignores what classes share
