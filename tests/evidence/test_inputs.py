"""The parts of the evidence on inputs, each against a reference or a planted truth."""

import numpy as np
import pytest
from scipy import stats
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from search.planted import dataset

from evosift.evidence import clusters, rankings
from evosift.evidence.clusters import halves
from evosift.evidence.effects import describe
from evosift.evidence.knockouts import _swap_groups
from evosift.evidence.retraining import plan
from evosift.measures.angles import directions


def clustered(X, ties=()):
    vectors = clusters.profiles(dataset(X, X[:, 0]), np.arange(len(X)))
    return {frozenset(each) for each in clusters.cluster_inputs(vectors, ties)}


@pytest.mark.parametrize("seed", range(4))
def test_clusters_are_scipys_average_linkage_of_rank_correlations(seed):
    rng = np.random.default_rng(seed)
    factors = rng.normal(size=(200, 6))[:, rng.integers(6, size=40)] * rng.choice([-1, 1], 40)
    X = np.exp(factors + rng.uniform(0.2, 0.9, 40) * rng.normal(size=(200, 40)))
    distances = squareform(1 - np.abs(stats.spearmanr(X).statistic), checks=False)
    labels = fcluster(linkage(distances, "average"), 0.3, "distance")
    expected = {frozenset(np.flatnonzero(labels == label)) for label in labels}
    assert 6 < len(expected) < 40
    assert clustered(X) == expected


def test_tied_inputs_share_a_cluster_and_a_constant_stands_alone():
    X = np.random.default_rng(0).normal(size=(100, 5))
    X[:, 1], X[:, 4] = -X[:, 0], 7
    assert clustered(X, [[1, 2]]) == {frozenset({0, 1, 2}), frozenset({3}), frozenset({4})}


def test_halves_keep_like_inputs_together_whatever_their_sign():
    rng = np.random.default_rng(0)
    kinds = rng.permutation(40) % 2
    values = rng.normal(size=(2, 80))[kinds] * rng.choice([-1, 1], (40, 1))
    parts = halves(directions(values + 0.5 * rng.normal(size=(40, 80))), np.arange(40))
    assert sorted(kinds[part].mean() for part in parts) == [0, 1]


def test_a_group_borrows_all_its_values_from_one_other_group():
    groups = np.random.default_rng(0).permutation(np.repeat([5, 9, 2, 7], [1, 4, 2, 6]))
    for donors in groups[_swap_groups(groups, 8, np.random.default_rng(1))]:
        assert (donors != groups).all()
        assert all(len({*donors[groups == group]}) == 1 for group in groups)


def test_stability_is_nogueiras_index():
    assert rankings.stability(np.tile([True, False, True, False], (5, 1))) == 1
    assert rankings.stability(np.ones((5, 4), bool)) is None
    # p = (1, 2/3, 1/3, 0) and k = 2 of 4: 1 - (3/2)(1/9) / (1/4)
    masks = np.array([[1, 1, 0, 0], [1, 1, 0, 0], [1, 0, 1, 0]], bool)
    assert rankings.stability(masks) == pytest.approx(1 / 3)
    at_random = np.random.default_rng(0).random((200, 300)) < 0.2
    assert rankings.stability(at_random) == pytest.approx(0, abs=0.01)


def test_agreement_is_spearmans_with_olden_by_size():
    shap, olden = np.random.default_rng(0).normal(size=(2, 30)).round(1)
    table = rankings.agreement({"shap": shap, "olden": olden})
    assert table["spearman"].tolist() == pytest.approx([stats.spearmanr(shap, abs(olden))[0]] * 2)


def test_the_consensus_outvotes_one_measure_and_ignores_the_angles():
    usual = np.arange(8.0)
    scores = dict.fromkeys(["shap", "lime", "permutation", "magnitude"], usual)
    scores |= {"olden": usual[::-1], "weight_angle": -usual, "input_angle": -usual}
    assert rankings.orders_of(scores)["consensus"].tolist() == [*range(7, -1, -1)]


@pytest.mark.parametrize("n_inputs", [1, 2, 3, 9, 200])
def test_top_and_bottom_sets_never_overlap(n_inputs):
    X = np.random.default_rng(0).normal(size=(50, n_inputs))
    sets, _ = plan(dataset(X, X[:, 0]), ["shap"], 1.0)
    assert all(2 * each.k <= n_inputs for each in sets) and bool(sets) == (n_inputs > 1)


@pytest.mark.parametrize(
    ("curves", "row_range", "words"),
    [
        ([[0, 1, 2]] * 3, 2, "higher values raise y"),
        ([[2, 1, 0]] * 3, 2, "higher values lower y"),
        ([[0, 2, 0]] * 3, 2, "y is highest at middle values"),
        ([[0, 0.1, 0.2]] * 3, 2, "depends on other inputs"),
        ([[0, 1, 2], [2, 1, 0.1]], 2, "unclear: the folds disagree"),
    ],
)
def test_an_effect_is_put_in_words(curves, row_range, words):
    assert describe(np.array(curves, float), row_range, [], "y") == words
