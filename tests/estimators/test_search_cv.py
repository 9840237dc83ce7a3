import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from search.planted import linear_problem
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_validate
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import SVC, LinearSVR
from sklearn.tree import ExtraTreeRegressor

from evosift import EvolvedRegressor, EvolvedSearchCV, EvolvedSelector, EvosiftError, EvosiftWarning
from evosift.search.strategies import STRATEGIES

X, Y = linear_problem(60, 6)
GROUPS = np.arange(60) // 5
ALPHAS = {"alpha": [0.01, 3.0, 30.0, 300.0]}


class Hill(BaseEstimator):
    """Its score peaks at rate 0.01, depth 7 and the second kind."""

    def __init__(self, rate=1.0, depth=1, kind=(1,)):
        self.rate, self.depth, self.kind = rate, depth, kind

    def fit(self, X, y=None):
        return self

    def score(self, X, y=None):
        return (self.kind == (2, 2)) - abs(np.log10(self.rate) + 2) - abs(self.depth - 7) / 5


HILL = {"rate": stats.loguniform(1e-6, 10), "depth": stats.randint(1, 20), "kind": [(1,), (2, 2)]}


def climb(**options):
    return EvolvedSearchCV(Hill(), HILL, **{"cv": 2, "random_state": 0} | options).fit(X)


@pytest.mark.parametrize("weights", [None, 1 + np.arange(60) % 3])
def test_a_small_space_gives_what_grid_search_gives(weights):
    options = {"cv": KFold(3), "scoring": ["r2", "neg_mean_absolute_error"], "refit": "r2"}
    ours, theirs = (
        kind(Ridge(), ALPHAS, **options).fit(X, Y, sample_weight=weights)
        for kind in (EvolvedSearchCV, GridSearchCV)
    )
    assert ours.best_params_ == theirs.best_params_ == ours.cv_results_["params"][ours.best_index_]
    assert ours.best_score_ == pytest.approx(theirs.best_score_)
    assert ours.predict(X) == pytest.approx(theirs.predict(X))
    assert ours.score(X, Y) == pytest.approx(theirs.score(X, Y))
    assert ours.cv_results_.keys() >= theirs.cv_results_.keys()
    table = pd.DataFrame(ours.cv_results_).sort_values("param_alpha")
    for name in table.filter(like="_test_"):
        assert table[name].tolist() == pytest.approx(theirs.cv_results_[name].tolist())


def test_it_climbs_lists_and_distributions():
    search = climb(n_candidates=100)
    assert search.best_params_["kind"] == (2, 2) and search.best_score_ > 0.7
    assert isinstance(search.best_estimator_.depth, int)
    assert set(search.history_["kind"]) == set(search.cv_results_["param_kind"]) == {(1,), (2, 2)}


@pytest.mark.parametrize("strategy", sorted(STRATEGIES))
def test_every_strategy_can_tune(strategy):
    search = EvolvedSearchCV(Ridge(), ALPHAS, strategy=strategy, n_candidates=20, cv=2)
    assert search.set_params(random_state=0).fit(X, Y).best_params_ == {"alpha": 0.01}


def test_a_candidate_stopped_early_has_no_mean_and_ranks_last():
    results = pd.DataFrame(climb(n_candidates=30, cv=5).cv_results_)
    stopped = results["split4_test_score"].isna()
    assert stopped.any() and results["mean_test_score"].isna().equals(stopped)
    assert (results["rank_test_score"][stopped] == (~stopped).sum() + 1).all()


def test_starts_come_first_and_a_plateau_ends_the_search():
    peak = {"rate": 0.01, "depth": 7, "kind": (2, 2)}
    search = climb(starts=[peak], patience=2, n_candidates=500)
    assert search.best_params_ == peak and search.best_index_ == 0
    assert search.history_["generation"].max() == 2
    assert climb(starts="defaults", n_candidates=1).best_params_ == Hill().get_params()


def test_a_callback_sees_the_history_and_can_stop():
    seen = []
    search = climb(callback=lambda history: seen.append(history) or len(seen) == 2)
    assert search.n_candidates_ == 20 and seen[-1].equals(search.history_)


@pytest.mark.parametrize(
    ("model", "space"),
    [
        (make_pipeline(ExtraTreeRegressor()), {"extratreeregressor__max_depth": range(2, 9)}),
        (EvolvedRegressor(n_candidates=1, cv=2), {"max_features": [2]}),
        (LinearSVR(tol=0.1), {"C": stats.uniform(0.1, 0.5)}),
    ],
)
def test_the_seed_decides_the_result_for_any_number_of_jobs(model, space):
    one, two = (
        EvolvedSearchCV(model, space, n_candidates=6, random_state=0, n_jobs=jobs).fit(X, Y)
        for jobs in (1, 2)
    )
    assert one.history_.equals(two.history_) and np.array_equal(one.predict(X), two.predict(X))


def test_values_that_print_alike_are_told_apart():
    priors = [
        np.array([0.5, 0.5]),
        np.array([0.5 + 1e-12, 0.5 - 1e-12]),
        np.array([1e-9, 1 - 1e-9]),
    ]
    search = EvolvedSearchCV(GaussianNB(), {"priors": priors}, random_state=0).fit(X, Y > 0)
    assert search.n_candidates_ == 3 and search.best_params_["priors"][0] > 0.4


def test_whole_steps_can_be_searched_and_are_left_unfitted():
    steps = [Ridge(), Lasso()]
    space = {"model": steps, "model__alpha": [0.1, 100]}
    search = EvolvedSearchCV(Pipeline([("model", Ridge())]), space, random_state=0).fit(X, Y)
    assert search.n_candidates_ == 4 and search.best_estimator_[-1].alpha == 0.1
    assert not any(hasattr(step, "coef_") or step.alpha != 1 for step in steps)


def test_failures_rank_last_with_a_warning():
    with pytest.warns(FitFailedWarning, match="1 of 2 candidates failed.*'alpha'"):
        search = EvolvedSearchCV(Ridge(), {"alpha": [-1, 1]}, random_state=0).fit(X, Y)
    assert search.best_params_ == {"alpha": 1}
    assert sorted(search.cv_results_["rank_test_score"]) == [1, 2]


def test_if_all_fail_the_first_error_is_shown_long_before_the_time_is_up():
    with pytest.raises(EvosiftError, match=r"No candidate could be scored.*contains NaN"):
        EvolvedSearchCV(Ridge(), {"alpha": stats.uniform()}, cv=2, max_time=1e6).fit(X * np.nan, Y)


def test_it_takes_whatever_the_estimator_takes():
    texts, labels = ["good fine", "bad poor", "fine", "poor"] * 5, ["up", "down"] * 10
    reader = make_pipeline(CountVectorizer(), MultinomialNB())
    search = EvolvedSearchCV(reader, {"multinomialnb__alpha": [0.1, 1]}).fit(texts, labels)
    assert search.predict(["poor"]).tolist() == ["down"]
    by_kernel, direct = (
        EvolvedSearchCV(SVC(kernel=kernel), {"C": [0.01, 1]}, random_state=0).fit(table, Y > 0)
        for kernel, table in [("precomputed", X @ X.T), ("linear", X)]
    )
    assert by_kernel.best_score_ == direct.best_score_ > 0.8
    frame = pl.DataFrame(X, schema=list("abcdef"))
    search = EvolvedSearchCV(Ridge(), ALPHAS).fit(frame, np.column_stack([Y, -Y]))
    assert search.feature_names_in_.tolist() == frame.columns and search.best_score_ > 0.9


def test_a_tuned_transformer_supports_set_output():
    search = EvolvedSearchCV(PCA(), {"n_components": [2]}).set_output(transform="pandas")
    assert list(search.fit_transform(X).columns) == list(search.get_feature_names_out())
    assert not hasattr(search, "predict")


@pytest.mark.parametrize("groups", [GROUPS, None])
def test_neither_a_subject_nor_a_copied_row_is_recognised_across_folds(groups):
    rng = np.random.default_rng(0)
    prints = rng.normal(size=(12, 8))[GROUPS]
    prints += 0 if groups is None else 0.01 * rng.normal(size=prints.shape)
    prints, outcome = np.vstack([prints, rng.normal(size=(12, 8))]), rng.normal(size=24)
    everyone = np.append(GROUPS, np.arange(12, 24))
    search = EvolvedSearchCV(KNeighborsRegressor(), {"n_neighbors": [1]}, random_state=0)
    search.fit(prints, outcome[everyone], groups=None if groups is None else everyone)
    assert search.best_score_ < 0.2


@pytest.mark.parametrize("routing", [False, True])
def test_nested_searches_get_the_groups_and_can_be_pickled(routing):
    inner = EvolvedSelector(Ridge(), cv=GroupKFold(2), n_candidates=1)  # fails without groups
    search = EvolvedSearchCV(make_pipeline(inner, Ridge()), {"ridge__alpha": [1]}, cv=2)
    with config_context(enable_metadata_routing=routing):
        split = {} if routing else {"groups": GROUPS}
        options = {"cv": GroupKFold(2), "params": {"groups": GROUPS}, "return_estimator": True}
        results = cross_validate(search, X, Y, error_score="raise", **options, **split)
    fitted = results["estimator"][0]
    assert results["test_score"].min() > 0.9
    assert np.array_equal(pickle.loads(pickle.dumps(fitted)).predict(X), fitted.predict(X))


def test_routed_weights_of_zero_hide_corrupt_targets():
    kept = np.arange(60) % 4 > 0
    search = EvolvedSearchCV(Ridge(), ALPHAS, random_state=0)
    wanted = search.fit(X[kept], Y[kept], GROUPS[kept]).predict(X)
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(search.set_fit_request(sample_weight=True))
        pipeline.fit(X, np.where(kept, Y, np.nan), groups=GROUPS, sample_weight=kept * 1.0)
    assert pipeline.predict(X) == pytest.approx(wanted)


def test_weights_that_cannot_be_used_are_not_dropped_silently():
    with pytest.raises(EvosiftError, match="KNeighborsRegressor cannot weigh rows"):
        EvolvedSearchCV(KNeighborsRegressor(), {}).fit(X, Y, sample_weight=GROUPS + 1)
    search = EvolvedSearchCV(Ridge(), {}, scoring=lambda model, X, y: model.score(X, y))
    with pytest.warns(EvosiftWarning, match="takes no sample_weight"):
        search.fit(X, Y, sample_weight=GROUPS + 1)


def test_without_a_refit_there_is_no_model():
    search = EvolvedSearchCV(LogisticRegression(), {"tol": [0.01]}, refit=False).fit(X, Y > 0)
    assert search.best_params_ == {"tol": 0.01}
    assert not hasattr(search, "best_estimator_") and not hasattr(search, "predict_proba")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"space": {"alfa": [1]}}, "Did you mean 'alpha'"),
        ({"space": {"alpha": []}}, "no value for 'alpha'"),
        ({"scoring": ["r2", "explained_variance"]}, "refit="),
        ({"starts": [{"tol": 1}]}, "starting candidate"),
    ],
)
def test_bad_arguments_are_explained(options, message):
    with pytest.raises(EvosiftError, match=message):
        EvolvedSearchCV(Ridge(), **{"space": ALPHAS} | options).fit(X, Y)
