from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from measures.made_up import plain_network
from scipy import special
from sklearn.linear_model import Ridge

import evosift
from evosift.measures.pruning import prune_model
from evosift.nets.ensemble import Ensemble
from evosift.nets.network import Network


@pytest.mark.parametrize(
    ("activation", "factor"), [("sigmoid", -1), ("tanh", -1), ("identity", -3), ("relu", 3)]
)
def test_copies_mirrors_and_constants_go_without_changing_predictions(activation, factor):
    model, data = plain_network(3, 30, 200, activation, units=7)
    net = model.ensemble.networks[0]
    for unit, source, times in [(4, 0, 1), (5, 1, factor)]:
        net.hidden_weights[:, unit] = times * net.hidden_weights[:, source]
        net.hidden_bias[unit] = times * net.hidden_bias[source]
    net.hidden_weights[:, 6] = 0
    pruned = prune_model(model, data.values, 15)
    assert len(pruned.ensemble.networks[0].hidden_bias) == 4
    np.testing.assert_allclose(pruned.predict(data.values), model.predict(data.values), atol=1e-5)


def test_the_published_example_keeps_three_distinct_units(shared_data):
    activations = pd.read_csv(shared_data / "gedeon_harris_1991_activations.csv").to_numpy()
    sums = special.logit(activations.clip(1e-4, 1 - 1e-4))
    layers = np.eye(6), np.zeros(6), np.ones((6, 1)), np.zeros(1)
    network = Network(np.arange(6), *map(np.float32, layers), "sigmoid", "linear")
    model = replace(plain_network(0, 6, 2)[0], ensemble=Ensemble((network,)))
    kept = prune_model(model, sums, 15).ensemble.networks[0].hidden_weights.argmax(axis=0) + 1
    assert len(kept) == 3  # units 1, 4, 5 and 6 are copies or mirror images of each other
    assert {2, 3} < set(kept)


def test_a_pruned_estimator_is_a_smaller_copy_that_predicts_as_well():
    X = np.random.default_rng(0).normal(size=(400, 2))
    y = 50 + 10 * np.sin(X[:, 0]) + 5 * X[:, 1]
    model = evosift.NetRegressor(40, "tanh", "adam", 0.01, random_state=0).fit(X, y)
    before, pruned = model.predict(X), evosift.prune(model, X)
    assert pruned.n_hidden_[0] == pruned.coefs_[0].shape[1] < 25
    assert pruned.score(X, y) > model.score(X, y) - 0.02
    assert np.array_equal(model.predict(X), before)
    by_hand = np.tanh(X @ pruned.coefs_[0] + pruned.intercepts_[0]) @ pruned.coefs_[1]
    np.testing.assert_allclose((by_hand + pruned.intercepts_[1])[:, 0], pruned.predict(X), 1e-5)
    with pytest.raises(evosift.EvosiftError, match="cannot be pruned"):
        evosift.prune(Ridge().fit(X, y), X)
