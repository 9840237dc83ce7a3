import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from search.planted import dataset, linear_problem
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.feature_selection import VarianceThreshold
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVR

from evosift.search.contracts import ALL_ROWS, Candidate
from evosift.search.model_evaluator import ModelEvaluator
from evosift.search.net_evaluator import NetEvaluator
from evosift.tables.encoding import Encoding
from evosift.tables.splits import given_folds

X, Y = linear_problem(120, 6)
FOLDS = given_folds(np.arange(120) % 3)
FULL, SOME = np.ones(6, bool), np.array([True, False, True, True, False, True])
NET = {"optimizer": "adam", "learning_rate": 0.02, "group_lasso": 0.01, "epochs": 150}


def around(model, X=X, y=Y, **options):
    return ModelEvaluator(model, X, y, FOLDS, {"skill": get_scorer("r2")}, **options)


def networks(y=Y):
    data = dataset(X, y)
    return NetEvaluator(data, Encoding.fit(X, data.schema.is_category), FOLDS, 0)


@pytest.fixture(
    params=[
        (networks, NET),
        (lambda y=Y: around(Ridge(), y=y), {"alpha": 0.1}),
        (lambda y=Y: around(ExtraTreesRegressor(8), y=y), {}),
        (lambda y=Y: around(SVR(), y=y), {"C": 10}),
    ],
    ids=["networks", "coefficients", "importances", "permutation"],
)
def kind(request):
    return request.param


def test_fold_scores_follow_the_contract(kind):
    evaluator, settings = kind[0](), kind[1]
    candidates = [Candidate(FULL, settings), Candidate(SOME, settings)]
    assert sorted(np.concatenate(evaluator.batches(candidates, 0))) == [0, 1]
    full, some = evaluator.evaluate(candidates, 0)
    assert full.metrics["skill"] > max(0.7, some.metrics["skill"])
    assert np.argsort(-full.reliance)[:3].tolist() == [0, 1, 2]
    assert (some.reliance >= 0).all() and not some.reliance[~SOME].any()
    (alone,) = pickle.loads(pickle.dumps(evaluator)).evaluate(candidates[1:], 0)
    assert alone.metrics["skill"] == some.metrics["skill"]
    assert np.array_equal(alone.reliance, some.reliance)
    (final,) = evaluator.evaluate(candidates[:1], ALL_ROWS)
    assert final.metrics == {} and final.reliance.argmax() == 0


def test_each_fold_uses_its_own_mask(kind):
    evaluator, candidate = kind[0](), Candidate(FULL, kind[1], np.eye(3, 6, dtype=bool))
    for fold in range(3):
        assert np.flatnonzero(evaluator.evaluate([candidate], fold)[0].reliance).tolist() == [fold]


def test_reliance_never_sees_the_held_out_rows(kind):
    shuffled = Y.copy()
    shuffled[FOLDS[0].test] = Y[FOLDS[0].test[::-1]]
    before, after = (kind[0](y).evaluate([Candidate(FULL, kind[1])], 0)[0] for y in (Y, shuffled))
    assert after.metrics["skill"] < 0 < before.metrics["skill"]
    np.testing.assert_allclose(after.reliance, before.reliance, rtol=1e-4, atol=1e-6)


def test_a_networks_skill_is_the_share_of_variance_that_it_removes():
    evaluator, rows = networks(1000 + 50 * Y), FOLDS[1].test
    (fold_score,) = evaluator.evaluate([Candidate(FULL, NET)], 1)
    error = evaluator.task.loss(1000 + 50 * Y[rows], evaluator.predictions(fold_score.logits))
    assert fold_score.metrics["skill"] == pytest.approx(1 - error / (50 * Y).var())


def test_a_diverged_network_earns_nan():
    (fold_score,) = networks().evaluate([Candidate(FULL, {"learning_rate": 1e6})], 0)
    assert np.isnan(fold_score.metrics["skill"]) and np.isfinite(fold_score.reliance).all()


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, sparse.csr_array])
def test_scores_match_scikit_learns(form):
    evaluator = around(Ridge(), form(X))
    found = [evaluator.evaluate([Candidate(SOME, {})], k)[0].metrics["skill"] for k in range(3)]
    assert found == pytest.approx(cross_val_score(Ridge(), form(X[:, SOME]), Y, cv=FOLDS))


def test_weights_reach_the_last_step_and_the_scorer():
    weights, (train, test) = np.random.default_rng(0).random(120), FOLDS[0]
    evaluator = around(make_pipeline(VarianceThreshold(), Ridge(20)), weights=weights)
    wanted = (
        Ridge(20).fit(X[train], Y[train], weights[train]).score(X[test], Y[test], weights[test])
    )
    assert evaluator.evaluate([Candidate(FULL, {})], 0)[0].metrics["skill"] == pytest.approx(wanted)


@pytest.mark.parametrize("steps", [[], [StandardScaler()], [VarianceThreshold(), StandardScaler()]])
def test_reliance_from_coefficients_ignores_units(steps):
    rescaled = np.column_stack([np.zeros(120), X[:, :5] * [100, 1, 0.01, 1, 0.01]])
    evaluator = around(make_pipeline(*steps, LinearRegression()), rescaled)
    (fold_score,) = evaluator.evaluate([Candidate(FULL, {})], ALL_ROWS)
    assert fold_score.reliance == pytest.approx([0, 1, 2 / 3, 0.4, 0, 0], abs=0.1)


def test_a_text_column_is_one_input_behind_an_encoder():
    frame = pd.DataFrame(X[:, 1:]).add_prefix("n").assign(kind=np.where(X[:, 0] > 0, "up", "down"))
    text = make_column_selector(dtype_exclude="number")
    encoder = make_column_transformer((OneHotEncoder(), text), remainder="passthrough")
    (fold_score,) = around(make_pipeline(encoder, Ridge()), frame).evaluate(
        [Candidate(FULL, {})], 0
    )
    assert set(np.argsort(-fold_score.reliance)[:3]) == {5, 0, 1}


def test_a_failed_fit_earns_nan_and_can_be_explained():
    evaluator, broken = around(Ridge()), Candidate(FULL, {"alpha": -1})
    failed, sound = evaluator.evaluate([broken, Candidate(FULL, {})], 0)
    assert np.isnan(failed.metrics["skill"]) and sound.metrics["skill"] > 0.9
    assert "alpha" in str(evaluator.first_error(broken))
