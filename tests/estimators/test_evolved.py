import pickle
import random

import numpy as np
import pandas as pd
import polars as pl
import pytest
from search.planted import linear_problem
from sklearn import config_context
from sklearn.model_selection import GroupKFold, KFold, PredefinedSplit, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from evosift import EvolvedClassifier, EvolvedRegressor, EvosiftError
from evosift.nets.training import Training
from evosift.search import fitting

X, Y = linear_problem(80, 8)
FRAME = pd.DataFrame(X, columns=["age", "dose ", "weight (kg)", *"defgh"])
GROUPS = np.arange(80) // 4
QUICK = {"n_candidates": 4, "random_state": 0}


@pytest.fixture(scope="module")
def fitted():
    return EvolvedRegressor(n_candidates=30, max_features=4, random_state=0).fit(FRAME, Y)


@pytest.fixture
def searches(monkeypatch):
    """The evaluator of every search that is run."""
    made, real = [], fitting.HeldOutLoss
    monkeypatch.setattr(fitting, "HeldOutLoss", lambda own: made.append(own) or real(own))
    return made


def test_it_finds_the_planted_inputs_and_predicts_new_rows(fitted):
    assert fitted.selected_features_[:3] == list(FRAME.columns[:3])
    assert list(FRAME.columns[fitted.get_support()]) == fitted.selected_features_
    assert len(fitted.get_support(indices=True)) <= 4
    assert fitted.score(*linear_problem(300, 8, seed=1)) > 0.95


def test_importances_follow_the_planted_slopes_and_the_best_score_is_the_searchs(fitted):
    assert fitted.feature_importances_[:3] == pytest.approx(np.array([3, 2, 1.2]) / 6.2, abs=0.05)
    assert not fitted.feature_importances_[~fitted.support_].any()
    assert fitted.best_score_ == pytest.approx(fitted.history_["skill"].max(), abs=0.01)


def test_exactly_the_best_k_needs_no_training(fitted, monkeypatch):
    monkeypatch.delattr(Training, "run_to")
    assert fitted.top_features(3) == list(FRAME.columns[:3])
    assert set(fitted.top_features(len(fitted.selected_features_))) == {*fitted.selected_features_}
    assert fitted.top_features()[:7] == fitted.top_features(7)
    assert sorted(fitted.ranking_) == list(range(1, 9))
    with pytest.raises(EvosiftError, match="from 1 to 8"):
        fitted.top_features(9)


def test_inputs_that_were_dropped_are_still_ranked_by_merit():
    model = EvolvedRegressor(n_candidates=20, max_features=1, random_state=0).fit(X[:, ::-1], Y)
    assert model.selected_features_ == ["x7"] and model.top_features(3) == ["x7", "x6", "x5"]


def test_columns_are_matched_by_name(fitted):
    wanted = fitted.predict(FRAME)
    for table in (
        FRAME.iloc[:, ::-1].assign(note="new"),
        FRAME[fitted.selected_features_],
        pl.from_pandas(FRAME),
        X,
    ):
        assert np.array_equal(fitted.predict(table), wanted)
    with pytest.raises(EvosiftError, match="'age'"):
        fitted.predict(FRAME.drop(columns="age"))


@pytest.mark.parametrize("order", [[0, 1, 2], [2, 0, 1]])
def test_numbered_columns_are_matched_by_number(order):
    numbered = pd.DataFrame(X[:, :3])
    model = EvolvedRegressor(**QUICK).fit(numbered[order], Y)
    for table in (numbered, numbered[[2, 1, 0]]):
        assert np.array_equal(model.predict(table), model.predict(X[:, order]))


def test_a_duration_is_read_alike_in_training_and_prediction():
    durations = pd.DataFrame({"asleep": pd.to_timedelta(X[:, 0] + 8, "h")})
    assert EvolvedRegressor(**QUICK).fit(durations, X[:, 0]).score(durations, X[:, 0]) > 0.9


def test_strong_inputs_survive_shuffled_and_duplicated_columns():
    twinned = FRAME.assign(twin=FRAME["age"]).sample(frac=1, axis=1, random_state=0)
    kept = set(EvolvedRegressor(n_candidates=20, random_state=0).fit(twinned, Y).selected_features_)
    assert kept >= {"dose ", "weight (kg)"} and kept & {"age", "twin"}


def test_a_reloaded_model_predicts_the_same_to_the_bit(fitted):
    assert np.array_equal(pickle.loads(pickle.dumps(fitted)).predict(X), fitted.predict(X))


def test_seed_zero_repeats_for_any_workers_or_container_and_global_state_is_untouched():
    before = pickle.dumps((np.random.get_state(), random.getstate()))  # noqa: NPY002
    predictions = [
        EvolvedRegressor(n_candidates=14, random_state=seed, n_jobs=jobs).fit(table, Y).predict(X)
        for seed, jobs, table in [(0, 1, X), (0, 2, pl.DataFrame(X)), (None, 1, X)]
    ]
    assert np.array_equal(*predictions[:2]) and not np.array_equal(*predictions[1:])
    assert pickle.dumps((np.random.get_state(), random.getstate())) == before  # noqa: NPY002


def test_routed_groups_reach_the_inner_splits(searches):
    pipeline = make_pipeline(StandardScaler(), EvolvedRegressor(**QUICK))
    with config_context(enable_metadata_routing=True):
        routed = {"params": {"groups": GROUPS}, "return_indices": True}
        outer = cross_validate(pipeline, X, Y, cv=GroupKFold(2), **routed)["indices"]["train"]
    for rows, search in zip(outer, searches, strict=True):
        for train, test in search.folds:
            assert not set(GROUPS[rows][train]) & set(GROUPS[rows][test])


@pytest.mark.parametrize("cv", [3, KFold(3), GroupKFold(3), list(KFold(3).split(X))])
def test_groups_stay_apart_whatever_the_splitter(cv, searches):
    EvolvedRegressor(cv=cv, **QUICK).fit(X, Y, groups=GROUPS)
    assert len(searches[0].folds) == 3
    assert not any(set(GROUPS[a]) & set(GROUPS[b]) for a, b in searches[0].folds)


def test_a_group_splitter_without_groups_is_an_error():
    with pytest.raises(ValueError, match="groups"):
        EvolvedRegressor(cv=GroupKFold(3), **QUICK).fit(X, Y)


@pytest.mark.parametrize("predefined", [False, True])
def test_rows_of_weight_zero_change_nothing(predefined):
    kept = np.arange(80) % 7 > 0
    corrupt = np.where(kept[:, None], X, 1e9), np.where(kept, Y, np.nan), GROUPS, kept * 1.0
    cv = [PredefinedSplit(each % 3) if predefined else None for each in (GROUPS, GROUPS[kept])]
    with_them = EvolvedRegressor(cv=cv[0], **QUICK).fit(*corrupt)
    without = EvolvedRegressor(cv=cv[1], **QUICK).fit(X[kept], Y[kept], GROUPS[kept])
    assert np.array_equal(with_them.predict(X), without.predict(X))


def test_weights_decide_between_rows_that_disagree():
    trusted = np.arange(80) % 2 == 0
    weights = np.where(trusted, 1, 0.01)
    model = EvolvedRegressor(**QUICK).fit(X[:, :3], np.where(trusted, Y, -Y), sample_weight=weights)
    assert model.score(X[:, :3], Y) > 0.8


def test_labels_come_back_as_given():
    wanted = EvolvedClassifier(**QUICK).fit(X, (Y > 0) * 1).predict(X)
    for labels in (np.array(["a", "c"]), np.array([2, 7]), np.array([False, True])):
        for y in (labels[(Y > 0) * 1], pd.Series(labels[(Y > 0) * 1], dtype="category")):
            found = EvolvedClassifier(**QUICK).fit(X, y).predict(X)
            assert found.tolist() == labels[wanted].tolist()


def test_a_raw_frame_needs_no_preparation():
    ward = np.array(["1", "2", "x"])[np.arange(80) % 3]
    raw = pd.DataFrame({"ward": ward, "gaps": np.where(X[:, 3] > 1, np.nan, X[:, 3])})
    raw = raw.assign(
        empty=np.nan, same="k", flag=X[:, 4] > 0, day=pd.date_range("2020", periods=80)
    )
    model = EvolvedClassifier(**QUICK).fit(raw, ward == "2")
    assert model.score(raw, ward == "2") == 1
    as_text = model.predict_proba(raw[:2])
    assert np.array_equal(model.predict_proba(raw[:2].assign(ward=[1, 2])), as_text)
    assert np.isfinite(model.predict_proba(raw.assign(ward="new", empty=3.0))).all()


def test_a_class_with_one_row_and_fewer_groups_than_folds():
    y = np.where(np.arange(80) == 0, "rare", np.where(Y > 0, "up", "down"))
    model = EvolvedClassifier(**QUICK).fit(X, y, groups=np.arange(80) % 2)
    assert model.predict_proba(X).sum(axis=1) == pytest.approx(1)
    assert model.classes_.tolist() == ["down", "rare", "up"] and model.score(X, y) > 0.8


@pytest.mark.parametrize("n_inputs", [1, 2])
def test_a_huge_size_penalty_leaves_an_input(n_inputs):
    model = EvolvedRegressor(n_candidates=22, fitness={"skill": 1, "size": -1e6}, random_state=0)
    assert model.fit(X[:, :n_inputs], Y).history_["inputs"].min() == 1
    assert "x0" in model.selected_features_


def test_forced_and_tied_inputs_hold_in_every_generation():
    rules = {"always_keep": ["h"], "feature_groups": {"pair": ["age", "g"]}, "max_features": 4}
    model = EvolvedRegressor(n_candidates=30, random_state=0, **rules).fit(FRAME, Y)
    shares = model.allele_frequencies_
    assert (shares["h"] == 1).all() and shares["age"].equals(shares["g"])
    assert model.selected_features_ == ["age", "dose ", "g", "h"]
    assert model.ranking_[7] == 1 and model.ranking_[6] == model.ranking_[0] + 1


def test_the_cap_holds_on_the_smallest_budget():
    assert EvolvedRegressor(max_features=2, **QUICK).fit(X, Y).selected_features_ == ["x0", "x1"]


def test_a_timed_fit_repeats_from_the_candidates_that_it_reached():
    timed = EvolvedRegressor(max_time=0.15, random_state=0).fit(X, Y)
    again = EvolvedRegressor(n_candidates=timed.n_candidates_, random_state=0).fit(X, Y)
    assert np.array_equal(timed.predict(X), again.predict(X))


def test_a_constant_target_is_predicted():
    assert EvolvedRegressor(**QUICK).fit(X, np.full(80, 0.1)).predict(X) == pytest.approx(0.1, 1e-3)


@pytest.mark.parametrize("unit", [1e-20, 1e20])
def test_the_targets_unit_does_not_matter(unit):
    assert EvolvedRegressor(**QUICK).fit(X, Y * unit).score(X, Y * unit) > 0.9


@pytest.mark.parametrize(
    ("options", "data", "message"),
    [
        ({"cv": 1}, {}, "cv must be"),
        ({"cv": "5"}, {}, "cv must be"),
        ({"max_time": "1 min"}, {}, "max_time"),
        ({"space": [{"hidden": [4]}]}, {}, "one dict"),
        ({"space": {"hiden": [4]}}, {}, "Did you mean 'hidden'"),
        ({"space": {"optimizer": "sgd", "learning_rate": 1e9}}, {}, "diverged"),
        ({"random_state": -1}, {}, "seed"),
        ({}, {"X": FRAME.set_axis(list("aabcdefg"), axis=1)}, "called a"),
        ({}, {"groups": [None] * 80}, "groups is missing"),
        ({}, {"sample_weight": -np.ones(80)}, "negative"),
    ],
)
def test_bad_arguments_are_explained(options, data, message):
    with pytest.raises(EvosiftError, match=message):
        EvolvedRegressor(**QUICK | options).fit(**{"X": X, "y": Y} | data)
