"""Each measure against its paper, its reference package, or a plain calculation."""

from dataclasses import replace
from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest
from measures.made_up import Opaque, messy_ensemble, plain_network
from sklearn.inspection import permutation_importance
from sklearn.linear_model import Ridge

import evosift
from evosift.measures import explain_rows, score_inputs
from evosift.measures.pruning import unit_angles
from evosift.measures.surrogate import Samples, Surrogate
from evosift.nets.ensemble import Ensemble
from evosift.nets.network import Network

PUBLISHED_ANGLES = [
    *(81.8, 25.2, 8.4, 176.5, 169.9, 63.0, 77.8, 100.8),
    *(103.7, 18.0, 157.7, 163.7, 173.7, 177.5, 7.3),
]


def score(measure, model, data, **options):
    return score_inputs(measure, model, data, data, seed=0, **options)


def mean_folded_angles(vectors):
    table = np.zeros((len(vectors), len(vectors)))
    for (i, a), (j, b) in combinations(enumerate(vectors), 2):
        table[i, j] = table[j, i] = np.arctan(np.sqrt((a @ a) * (b @ b) / (a @ b) ** 2 - 1))
    return np.degrees(table.sum(axis=1) / (len(vectors) - 1))


def test_the_fifteen_published_angles(shared_data):
    activations = pd.read_csv(shared_data / "gedeon_harris_1991_activations.csv").to_numpy()
    found = unit_angles(activations)[np.triu_indices(6, 1)]
    np.testing.assert_allclose(found, PUBLISHED_ANGLES, atol=1.5)


def test_angles_are_the_repaired_arctangent():
    model, data = plain_network(2, 7, 60)
    scaled = (data.values - data.values.min(axis=0)) / np.ptp(data.values, axis=0)
    expected = mean_folded_angles(scaled.T - 0.5)
    np.testing.assert_allclose(score("input_angle", model, data), expected, atol=1e-3)
    weights = model.ensemble.networks[0].hidden_weights.astype(float)
    expected = mean_folded_angles((weights - weights.min()) / np.ptp(weights) - 0.5)
    np.testing.assert_allclose(score("weight_angle", model, data), expected, atol=1e-3)


def test_weight_angles_can_rank_one_function_either_way():
    """Three inputs act through their sum, and a penalty has left seven with next to no weight."""
    model, data = plain_network(0, 10, 50, "tanh")
    network = model.ensemble.networks[0]
    weights = network.hidden_weights / 30
    weights[:3] += np.resize([0.3, -0.3], 14)
    weights[:3, :2] = 1, -1

    def with_second_unit_times(sign):  # tanh is odd, so turning a unit's signs changes nothing
        signs = np.where(np.arange(14) == 1, sign, 1).astype(np.float32)
        turned = replace(
            network,
            hidden_weights=weights * signs,
            hidden_bias=network.hidden_bias * signs,
            output_weights=network.output_weights * signs[:, None],
        )
        return replace(model, ensemble=Ensemble((turned,)))

    balanced, lopsided = with_second_unit_times(1), with_second_unit_times(-1)
    np.testing.assert_allclose(*(m.predict(data.values) for m in (balanced, lopsided)), atol=1e-5)
    low, high = (score("weight_angle", m, data) for m in (balanced, lopsided))
    assert low[:3].max() < low[3:].min()
    assert high[:3].min() > high[3:].max()
    for each in (balanced, lopsided):
        assert set(score("magnitude", each, data).argsort()[-3:]) == {0, 1, 2}


def test_angles_in_blocks_and_against_a_sample():
    model, data = plain_network(0, 1600, 30)
    scaled = (data.values - data.values.min(axis=0)) / np.ptp(data.values, axis=0) - 0.5
    scaled /= np.linalg.norm(scaled, axis=0)
    expected = np.degrees(np.arccos(np.abs(scaled.T @ scaled).clip(0, 1))).sum(axis=1) / 1599
    np.testing.assert_allclose(score("input_angle", model, data, max_others=None), expected, 1e-5)
    np.testing.assert_allclose(score("input_angle", model, data), expected, atol=0.7)


def test_weight_measures_on_a_worked_example():
    model, data = plain_network(2, 2, 5)
    layers = [[1, -2], [3, 2]], [9, 9], [[4], [-1]], [9]
    network = Network(np.arange(2), *map(np.float32, layers), "relu", "logistic")
    model = replace(model, ensemble=Ensemble((network,)))
    np.testing.assert_allclose(score("magnitude", model, data), [0.3, 0.7])
    np.testing.assert_allclose(score("olden", model, data), [6, 10])
    mirrored = replace(model, ensemble=Ensemble((network, network), slope=-0.5))
    np.testing.assert_allclose(score("olden", mirrored, data), [-3, -5])


def test_sensitivities_are_the_gradient_per_standard_deviation():
    model, data = plain_network(2, 6, 80)
    net = model.ensemble.networks[0]
    hidden = np.tanh(data.values @ net.hidden_weights + net.hidden_bias)
    slopes = ((1 - hidden**2) * net.output_weights.T) @ net.hidden_weights.T
    slopes *= model.predict(data.values).prod(axis=1)[:, None] * data.values.std(axis=0)
    np.testing.assert_allclose(score("sensitivity_mean", model, data), abs(slopes).mean(0), 1e-3)
    np.testing.assert_allclose(score("sensitivity_sd", model, data), slopes.std(axis=0), 1e-3)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("measure", ["shap", "permutation", "sensitivity_mean", "sensitivity_sd"])
def test_kernels_agree_with_plain_prediction(measure, n_classes):
    model, data = messy_ensemble(n_classes)
    model, data = model.trimmed(), data.with_inputs(np.flatnonzero(model.support))
    rows, options = data.take(np.arange(6)), {"step": 0.1} if "sens" in measure else {}
    fast, plain = (
        score_inputs(measure, each, rows, data, seed=0, **options)
        for each in (model, Opaque(model))
    )
    np.testing.assert_allclose(fast, plain, atol=1e-5)


def by_every_order(model, row, background, ties):
    def worth(present):
        mixed, inputs = background.copy(), [at for tie in present for at in ties[tie]]
        mixed[:, inputs] = row[inputs]
        return model.predict(mixed)[:, 1].mean()

    orders, values = list(permutations(range(len(ties)))), np.zeros(len(ties))
    for order in orders:
        values[list(order)] += np.diff([worth(order[:size]) for size in range(len(ties) + 1)])
    return values / len(orders)


def test_shapley_values_of_ties_against_enumeration():
    model, data = messy_ensemble(2)
    ties, background = [[0], [1, 7, 8], [2, 3, 4, 5, 6], [9, 10, 11]], data.values[:21]
    exact = by_every_order(model, data.values[40], background, ties)
    arguments = "shap", model, data.values[40:41], background
    np.testing.assert_allclose(explain_rows(*arguments, seed=0, ties=ties)[0], exact, atol=1e-6)
    sampled = explain_rows(*arguments, seed=0, ties=ties, n_permutations=200)
    np.testing.assert_allclose(sampled[0], exact, atol=0.01 * abs(exact).max())


def test_shapley_values_against_the_shap_package():
    shap = pytest.importorskip("shap")
    model, data = plain_network(2, 11, 43)
    rows, background = data.values[:3], data.values[3:]
    explainer = shap.KernelExplainer(lambda table: model.predict(table)[:, 1], background)
    exact = explainer.shap_values(rows, nsamples=2**11, l1_reg=False, silent=True)
    ours = explain_rows("shap", model, rows, background, seed=0)
    assert np.linalg.norm(ours - exact) < 0.04 * np.linalg.norm(exact)
    np.testing.assert_allclose(ours.sum(axis=1), exact.sum(axis=1), atol=1e-6)


@pytest.mark.parametrize("width", [1.0, 3.0])
def test_the_surrogate_is_scikit_learns_ridge(width):
    rng = np.random.default_rng(0)
    matched = rng.random(21) < 0.5
    seen = np.float32(
        np.where(matched, rng.integers(3, size=(1003, 21)), rng.normal(size=(1003, 21)))
    )
    design = np.where(matched, seen == seen[0], seen)
    outputs = 1000 + np.tanh(design @ rng.normal(size=21))
    weights = np.exp(-((design - design[0]) ** 2).sum(axis=1) / (2 * width**2))
    ridge = Ridge(alpha=1).fit(design.astype(float), outputs, weights)
    samples = Samples(1002, matched)
    samples.put(slice(1002), seen[1:])
    slopes, intercept = Surrogate(samples, seen[0], width).fit(outputs[1:], outputs[0], True)
    assert np.linalg.norm(slopes - ridge.coef_) < 0.01 * np.linalg.norm(ridge.coef_)
    assert intercept == pytest.approx(ridge.intercept_, abs=0.01)


@pytest.mark.parametrize("bins", [True, False])
def test_lime_is_as_close_to_the_lime_package_as_that_is_to_itself(bins):
    tabular = pytest.importorskip("lime.lime_tabular")
    model, data = plain_network(2, 20, 400)
    background = data.values * np.linspace(0.5, 2, 20) + 0.3
    background[:, 0], background[:, 1] = np.exp(background[:, 0]), np.arange(400) % 3
    inputs = list(model.schema.inputs)
    inputs[1] = replace(inputs[1], kind="category")
    model = replace(model, schema=type(model.schema)(tuple(inputs)))

    def reference(seed):
        explainer = tabular.LimeTabularExplainer(
            background, discretize_continuous=bins, categorical_features=[1], random_state=seed
        )
        found = [
            explainer.explain_instance(r, model.predict, num_features=20) for r in background[:8]
        ]
        return np.array([[weight for _, weight in sorted(each.local_exp[1])] for each in found])

    theirs, again = reference(1), reference(2)
    ours = explain_rows("lime", model, background[:8], background, seed=0, bins=bins)
    assert np.linalg.norm(ours - theirs) < 1.3 * np.linalg.norm(again - theirs)


@pytest.mark.parametrize(
    ("ours", "theirs"), [("loss", "neg_log_loss"), ("accuracy", "accuracy"), ("auc", "roc_auc")]
)
def test_permutation_against_scikit_learn(ours, theirs):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(300, 4)), rng.uniform(0.1, 3, 300)
    y = X @ [2, 1, 0.5, 0] + rng.normal(size=300) > 0
    model = evosift.NetClassifier(learning_rate=0.05, random_state=0).fit(X, y)
    options = {"n_repeats": 25, "sample_weight": weights}
    expected = permutation_importance(model, X, y, scoring=theirs, random_state=0, **options)
    found = evosift.importance(model, X, y, "permutation", scoring=ours, **options)
    assert (abs(found - expected.importances_mean) < 4 * expected.importances_std * 0.08**0.5).all()
