import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from search.planted import linear_problem
from sklearn.base import is_classifier
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from evosift import EvolvedSelector, EvosiftError
from evosift.search.strategies import STRATEGIES

X, Y = linear_problem(120, 15)
FRAME = pd.DataFrame(X, index=np.arange(120) + 500).add_prefix("in")
QUICK = {"n_candidates": 20, "cv": 3, "random_state": 0}


@pytest.fixture(scope="module")
def fitted():
    return EvolvedSelector(Ridge(), **QUICK).fit(FRAME, Y)


@pytest.mark.parametrize(
    ("model", "table"),
    [(None, X), (Ridge(), sparse.csr_matrix(X)), (KNeighborsRegressor(), X)],
    ids=["networks", "coefficients", "permutation"],
)
def test_it_finds_the_planted_inputs(model, table):
    selector = EvolvedSelector(model, **QUICK | {"n_candidates": 30}).fit(table, Y)
    assert selector.top_features(3) == ["x0", "x1", "x2"]
    assert selector.get_support()[:3].all() and selector.transform(table).shape[1] <= 5


def test_the_cost_of_an_input_does_not_depend_on_the_targets_unit():
    selector = EvolvedSelector(Ridge(), scoring="neg_mean_squared_error", **QUICK)
    chosen = [selector.fit(X, Y * unit).selected_features_ for unit in (1e-4, 1e4)]
    assert chosen == [["x0", "x1", "x2"]] * 2


def test_names_and_containers(fitted):
    names = ["in0", "in1", "in2"]
    assert fitted.selected_features_ == fitted.get_feature_names_out().tolist() == names
    assert fitted.estimator_.score(FRAME[names], Y) > 0.95
    for table in (X, FRAME.iloc[:, ::-1], FRAME[names], pl.from_pandas(FRAME)):
        found = fitted.transform(table)
        assert isinstance(found, np.ndarray) and np.array_equal(found, X[:, :3])
    with pytest.raises(EvosiftError, match="'in1'"):
        fitted.transform(FRAME.drop(columns="in1"))


def test_set_output_keeps_types_and_index():
    frame = FRAME.iloc[:, 1:4].assign(side=np.where(X[:, 0] > 0, "left", "right"))
    selector = EvolvedSelector(max_features=2, **QUICK).set_output(transform="pandas")
    pd.testing.assert_frame_equal(selector.fit_transform(frame, Y), frame[["in1", "side"]])
    polar = selector.set_output(transform="polars").transform(pl.from_pandas(frame))
    assert polar.equals(pl.from_pandas(frame[["in1", "side"]]))


def test_it_works_in_a_pipeline_and_searches_settings_too():
    selector = EvolvedSelector(Ridge(), space={"alpha": [0.1, 1e4]}, **QUICK)
    assert make_pipeline(selector, Ridge()).fit(X, Y).score(*linear_problem(99, 15, 1)) > 0.95
    assert selector.best_params_ == {"alpha": 0.1} and selector.estimator_.alpha == 0.1


@pytest.mark.parametrize("strategy", sorted(STRATEGIES))
def test_every_strategy_obeys_the_rules(strategy):
    rules = {"max_features": 4, "always_keep": ["x9"], "feature_groups": [[0, 5]]}
    selector = EvolvedSelector(Ridge(), strategy=strategy, **rules, **QUICK | {"n_candidates": 3})
    kept = selector.fit(X, Y).get_support()
    assert kept.sum() <= 4 and kept[9] and kept[0] == kept[5]
    assert np.array_equal(selector.ranking_ <= kept.sum(), kept)


def test_a_starting_mask_is_tried_first():
    start = {"features": ["in0", "in7"]}
    selector = EvolvedSelector(Ridge(), starts=[start], n_candidates=1).fit(FRAME, Y)
    assert selector.selected_features_ == start["features"]


@pytest.mark.parametrize(
    ("y", "task", "classifies"),
    [(Y > 0, None, True), (Y.round().astype(int), None, False), (Y > 0, "regression", False)],
)
def test_the_task_follows_from_the_target(y, task, classifies):
    selector = EvolvedSelector(task=task, n_candidates=1).fit(X, y)
    assert is_classifier(selector.estimator_) == classifies


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimator": PCA()}, "makes no predictions"),
        ({"estimator": Ridge(), "fitness": {"scor": 1}}, "Did you mean 'score'"),
        ({"estimator": Ridge(), "fitness": {"score": 1, "size": 0.1}}, "size a negative"),
        ({"estimator": Ridge(), "fitness": {"size": -1}}, "score a positive"),
        ({"scoring": "r2", "fitness": {"skill": 1}}, "not both"),
    ],
)
def test_bad_arguments_are_explained(options, message):
    with pytest.raises(EvosiftError, match=message):
        EvolvedSelector(**options).fit(X, Y)


@pytest.mark.parametrize("by_name", [True, False])
def test_it_selects_around_a_column_transformer_that_lists_its_columns(by_name):
    X, y = linear_problem(120, 10)
    frame = pd.DataFrame(X).add_prefix("m").assign(ward=np.array([*"abc"])[np.arange(120) % 3])
    numbers, text = (list(frame)[:10], ["ward"]) if by_name else (list(range(10)), [10])
    steps = make_column_transformer((StandardScaler(), numbers), (OneHotEncoder(), text))
    selector = EvolvedSelector(make_pipeline(steps, Ridge()), n_candidates=30, random_state=0)
    selector.fit(frame, y)
    assert selector.selected_features_ == ["m0", "m1", "m2"]
    assert selector.estimator_.score(frame[selector.selected_features_], y) > 0.98
    assert selector.best_score_ > 0.98 and selector.feature_importances_.argmax() == 0
    assert steps.transformers[0][2] == numbers
