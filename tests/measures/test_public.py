import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, OneHotEncoder, StandardScaler

import evosift
from evosift import EvosiftError, explain, importance
from evosift.measures import DEFAULT_MEASURES

BY_PREDICTION = ["lime", "shap", "permutation", "sensitivity_mean"]
BY_OUTCOME = [*BY_PREDICTION, "magnitude", "olden"]


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "noise": rng.normal(size=240),
            "dose": rng.normal(500, 100, 240),
            "site": rng.choice(["north", "south", "east"], 240),
            "ward": rng.choice([10, 20, 70], 240),
            "smoker": rng.random(240) < 0.3,
        },
        index=np.arange(240)[::-1] + 1000,
    )
    return X, (X.dose - 500) / 50 + 3 * (X.site == "east") + rng.normal(0, 0.2, 240)


@pytest.fixture(scope="module")
def evolved(table):
    X, y = table
    X = X.assign(noise=X.noise.mask(X.noise > 1), empty=np.nan, constant=7)
    labels = np.where(y > 1, "c", "a")
    return evosift.EvolvedClassifier(n_candidates=20, random_state=0).fit(X, labels), X, labels


@pytest.fixture(scope="module")
def numbers():
    X = np.random.default_rng(0).normal(size=(150, 4)) * [1, 10, 1, 1] + 3
    return X, np.array([2, 7, 9])[np.digitize(X[:, 1], [-1, 7])]


@pytest.mark.parametrize("measure", [*DEFAULT_MEASURES, "allele_frequency"])
def test_columns_are_matched_by_name(evolved, measure):
    model, X, y = evolved
    scores = importance(model, X, y, measure)
    assert list(scores.index) == list(X.columns)
    assert np.isfinite(scores).all()
    if measure in BY_OUTCOME:
        assert set(scores.abs().nlargest(2).index) == {"dose", "site"}
    other = X.iloc[:, ::-1].assign(added=1.0)
    shuffled = importance(model, other, y, measure, n_jobs=2)
    assert list(shuffled.index) == list(other.columns)
    assert shuffled.pop("added") == 0
    np.testing.assert_allclose(shuffled[scores.index], scores, atol=1e-12)


def test_groups_stand_in_for_their_columns(evolved):
    model, X, y = evolved
    groups = {"cause": ["site", "dose"], "idle": ["empty", "constant"]}
    scores = importance(model, X, y, "permutation", feature_groups=groups)
    assert list(scores.index) == ["noise", "cause", "ward", "smoker", "idle"]
    assert scores["cause"] > importance(model, X, y, "permutation").max()
    assert scores["idle"] == 0


def test_shapley_values_sum_to_the_positive_probability(evolved):
    model, X, _ = evolved
    parts = explain(model, X[:9], background=X)
    assert parts.index.equals(X.index[:9])
    assert parts.attrs["label"] == "c"
    probabilities = model.predict_proba(X[:9])
    np.testing.assert_allclose(
        parts.sum(axis=1) + parts.attrs["base_value"], probabilities[:, 1], atol=1e-5
    )
    first = explain(model, X[:9], X, label="a")
    np.testing.assert_allclose(
        first.sum(axis=1) + first.attrs["base_value"], probabilities[:, 0], atol=1e-5
    )
    pd.testing.assert_frame_equal(explain(model, X.iloc[4], X), parts[4:5])


def test_many_classes_explain_the_predicted_one(numbers):
    X, y = numbers
    model = LogisticRegression(max_iter=500).fit(X, y)
    parts = explain(model, X[:6], X)
    assert list(parts.columns) == ["x0", "x1", "x2", "x3"]
    assert parts.attrs["label"] == model.predict(X[:6]).tolist()
    totals = parts.sum(axis=1) + parts.attrs["base_value"]
    np.testing.assert_allclose(totals, model.predict_proba(X[:6]).max(axis=1))
    by_class = [explain(model, X[:6], X, label=label).abs().mean() for label in (2, 7, 9)]
    np.testing.assert_allclose(
        importance(model, X[:6], measure="shap", background=X), np.mean(by_class, 0)
    )


@pytest.mark.parametrize("measure", BY_PREDICTION)
def test_a_pipeline_gets_its_own_dtypes_and_known_codes(table, measure):
    X, y = table
    X = X.astype({"site": "category"})

    def check(frame):
        assert frame.dtypes.equals(X.dtypes)
        return frame

    encode = make_column_transformer((OneHotEncoder(), ["site", "ward"]), remainder="passthrough")
    model = make_pipeline(FunctionTransformer(check), encode, LinearRegression()).fit(X, y)
    scores = importance(model, X.iloc[:, ::-1], y, measure, max_rows=8 if measure == "shap" else 60)
    assert scores[["dose", "site"]].min() > 10 * scores[["noise", "ward", "smoker"]].max()


def test_a_linear_model_has_known_explanations(numbers):
    X = numbers[0][:100]
    slopes = np.array([2, -0.1, 0, 1])
    model = LinearRegression().fit(X, X @ slopes)
    np.testing.assert_allclose(explain(model, X[0], X), [(X[0] - X.mean(0)) * slopes], atol=1e-9)
    per_sd = slopes * X.std(axis=0)
    np.testing.assert_allclose(explain(model, X[:1], X, "lime", bins=False), [per_sd], atol=0.01)
    weights = np.arange(100) % 4
    weighted = explain(model, X[0], X, background_weight=weights)
    np.testing.assert_allclose(weighted, [(X[0] - np.average(X, 0, weights)) * slopes], atol=1e-9)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "net", [MLPClassifier(6, "logistic", max_iter=30), evosift.NetClassifier()]
)
def test_scaled_networks_are_read_by_their_weights(numbers, net):
    X, y = numbers
    net.set_params(random_state=0)
    model = make_pipeline(StandardScaler(), MinMaxScaler((-1, 2)), net).fit(X, y)
    hidden = make_pipeline(FunctionTransformer().fit(X), model)
    np.testing.assert_allclose(explain(model, X[:2], X), explain(hidden, X[:2], X), atol=1e-6)
    assert importance(model, X, measure="magnitude").sum() == pytest.approx(1)
    with pytest.raises(EvosiftError, match="reads a network's weights"):
        importance(hidden, X, measure="magnitude")


def test_a_classifier_without_probabilities(numbers):
    X, y = numbers[0], numbers[1] == 9
    model = RidgeClassifier().fit(X, y)
    assert all(importance(model, X[:40], y[:40], name).idxmax() == "x1" for name in BY_PREDICTION)


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_one_driver_among_165_binary_columns(share):
    X = (np.random.default_rng(0).random((600, 165)) < share).astype(float)
    model = evosift.NetClassifier(optimizer="adam", learning_rate=0.01, random_state=0)
    model.fit(X, X[:, 77])
    for measure in BY_OUTCOME:
        scores = importance(model, X[:60], X[:60, 77], measure, background=X)
        assert scores.abs().idxmax() == "x77", measure


@pytest.mark.parametrize("measure", BY_PREDICTION)
def test_rows_of_weight_zero_change_nothing(numbers, measure):
    X, y = numbers[0][:40], numbers[0][:40, 1]
    model = evosift.NetRegressor(random_state=0).fit(X, y)
    corrupt = np.vstack([X * 99, X]), np.append(y * np.nan, y)
    weighted = importance(model, *corrupt, measure, sample_weight=np.repeat([0, 2], 40))
    np.testing.assert_allclose(weighted, importance(model, X, y, measure))


def test_seeds_repeat_and_leave_the_global_state_alone(evolved):
    model, X, _ = evolved
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    first, again, other = (importance(model, X[:9], random_state=seed) for seed in (0, 0, 1))
    assert first.equals(again)
    assert not first.equals(other)
    assert np.array_equal(np.random.get_state()[1], state)  # noqa: NPY002


def test_ebm_is_a_second_opinion(table):
    pytest.importorskip("interpret.glassbox")
    X, y = table
    model = make_pipeline(make_column_transformer(("passthrough", ["noise"])), LinearRegression())
    scores = importance(model.fit(X, y), X, y, "ebm", n_bags=1, n_interactions=0)
    assert set(scores.nlargest(2).index) == {"dose", "site"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"measure": "shapp"}, "Did you mean 'shap'"),
        ({"measure": "permutation"}, "needs y"),
        ({"measure": "permutation", "y": ["a"] * 9}, "y has 9 rows"),
        ({"measure": "permutation", "y": ["z"] * 240}, "'z'"),
        ({"measure": "permutation", "y": ["a"] * 240, "scoring": "r2"}, "does not suit"),
        ({"y": "shap"}, "goes in measure="),
        ({"samples": 5}, "Did you mean 'n_samples'"),
        ({"n_samples": 0}, "whole number of 10 or more"),
        ({"kernel_width": -1}, "above 0"),
        ({"max_rows": 0}, "max_rows"),
        ({"feature_groups": {"a": ["doze"]}}, "'doze'"),
        ({"feature_groups": {"a": ["dose"], "b": ["dose"]}}, "in both 'a' and 'b'"),
        ({"feature_groups": {"site": ["dose"]}}, "name of another column"),
        ({"background": pd.DataFrame({"site": ["east"]})}, "'dose'"),
    ],
)
def test_bad_input_is_named(evolved, options, message):
    with pytest.raises(EvosiftError, match=message):
        importance(evolved[0], evolved[1], **options)


@pytest.mark.parametrize("measure", BY_PREDICTION)
def test_one_row_alone_is_refused_rather_than_scored_zero(evolved, measure):
    model, X, y = evolved
    with pytest.raises(EvosiftError, match=r"how inputs vary|only one"):
        importance(model, X[:1], y[:1], measure)


def test_an_unfitted_model_is_refused(numbers):
    with pytest.raises(NotFittedError):
        importance(evosift.NetClassifier(), numbers[0])
