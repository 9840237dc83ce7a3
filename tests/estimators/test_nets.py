import numpy as np
import pytest
from search.planted import linear_problem
from sklearn.exceptions import ConvergenceWarning

from evosift import EvosiftError, NetClassifier, NetRegressor

X, Y = linear_problem(200, 4)


def test_it_learns_what_a_line_cannot():
    quadrant = (X[:, 0] * X[:, 1] > 0) + 2 * (X[:, 2] > 0)
    model = NetClassifier(32, optimizer="adam", learning_rate=0.03, random_state=0)
    assert model.fit(X, quadrant).score(X, quadrant) > 0.95


def test_the_public_weights_reproduce_the_predictions():
    model = NetRegressor(random_state=0).fit(X, 500 + 20 * Y)
    (inner, outer), (inner_bias, outer_bias) = model.coefs_, model.intercepts_
    by_hand = np.maximum(X @ inner + inner_bias, 0) @ outer + outer_bias
    assert model.predict(X) == pytest.approx(by_hand[:, 0], rel=1e-5)


def test_whole_weights_are_like_repeated_rows():
    weights = np.arange(200) % 3
    model = NetRegressor(batch_size=None, random_state=0)
    repeated = model.fit(X.repeat(weights, axis=0), Y.repeat(weights)).predict(X)
    weighted = model.fit(X, np.where(weights, Y, np.nan), weights).predict(X)
    assert weighted == pytest.approx(repeated, abs=1e-4)


def test_a_diverged_network_warns_and_refuses_to_predict():
    with pytest.warns(ConvergenceWarning, match="diverged"):
        model = NetRegressor(learning_rate=1e3, random_state=0).fit(X, Y)
    with pytest.raises(EvosiftError, match="lower learning_rate"):
        model.predict(X)
