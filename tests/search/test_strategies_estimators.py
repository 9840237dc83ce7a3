"""Each strategy through the estimators, with real networks."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from evosift import EvolvedClassifier, EvolvedRegressor, EvosiftError
from evosift.search.strategies import STRATEGIES

NAMES = [name for name in STRATEGIES if name != "guided"]


def table(rows, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 5)), columns=list("abcde"))
    frame["site"] = rng.choice(["north", "south"], rows)
    return frame, 3 * frame["a"] - 2 * frame["b"] + 50


@pytest.mark.parametrize("name", NAMES)
def test_regression_under_the_rules_for_masks(name):
    rules = {"always_keep": ["a"], "feature_groups": [["a", "b"]], "max_features": 3}
    space = {"learning_rate": [0.02, 0.03], "weight_decay": 1e-4, "epochs": [80, 100]}
    model = EvolvedRegressor(strategy=name, n_candidates=12, space=space, random_state=0, **rules)
    model.fit(*table(120, 0))
    assert {"a", "b"} <= set(model.selected_features_) and model.history_["inputs"].max() <= 3
    assert set(model.history_["learning_rate"]) <= {0.02, 0.03}
    assert model.score(*table(300, 1)) > 0.9


@pytest.mark.parametrize("name", NAMES)
def test_classification_from_good_defaults(name):
    (X, y), (new_X, new_y) = table(120, 0), table(300, 1)
    model = EvolvedClassifier(strategy=name, n_candidates=12, starts="defaults", random_state=0)
    model.fit(X, np.where(y > 50, "c", "a"))
    assert model.score(new_X, np.where(new_y > 50, "c", "a")) > 0.85


def test_the_seed_of_the_initial_weights_is_a_gene():
    space = {"weight_seed": range(1000), "hidden": 3, "learning_rate": 0.05, "epochs": 10}
    model = EvolvedRegressor(strategy="zheng", space=space, n_candidates=300, random_state=0)
    X, y = table(60, 0)
    history = model.fit(X[["a"]], y).history_
    assert (history.groupby("weight_seed")["fitness"].nunique() == 1).all()
    first, *_, last = history.groupby("generation")["fitness"].apply(list)
    assert stats.mannwhitneyu(last, first, alternative="greater").pvalue < 0.01


def test_an_unknown_word_for_starts_is_named():
    with pytest.raises(EvosiftError, match="Did you mean 'defaults'"):
        EvolvedRegressor(starts="default").fit(*table(30, 0))
