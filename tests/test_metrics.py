import itertools

import numpy as np
import pytest
from sklearn import metrics as reference

from evosift import metrics
from evosift.tasks import Regression, task_of


def labelled(n_classes, seed, weighted):
    """Return classes, probabilities with many ties, and weights."""
    rng = np.random.default_rng(seed)
    truth = rng.permutation(np.arange(60) % n_classes)
    odds = rng.integers(1, 4, (60, n_classes)) + np.eye(n_classes)[truth]
    return truth, odds / odds.sum(axis=1, keepdims=True), rng.random(60) if weighted else None


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_classes", [2, 3, 7])
def test_class_scores_match_scikit_learn(n_classes, weighted):
    for seed in range(3):
        truth, shares, weights = labelled(n_classes, seed, weighted)
        weigh, decided = {"sample_weight": weights}, shares.argmax(axis=1)
        scores = shares[:, 1] if n_classes == 2 else shares
        task = task_of("y", range(n_classes))
        table = metrics.confusion(truth, decided, n_classes, weights)
        pairs = [
            (metrics.auc, reference.roc_auc_score(truth, scores, multi_class="ovr", **weigh)),
            (task.loss, reference.log_loss(truth, shares, **weigh)),
            (metrics.accuracy, reference.accuracy_score(truth, decided, **weigh)),
        ]
        for score, wanted in pairs:
            assert score(truth, shares, weights) == pytest.approx(wanted)
        assert table == pytest.approx(reference.confusion_matrix(truth, decided, **weigh))
        recalls = reference.recall_score(truth, decided, average=None, **weigh)
        assert metrics.recalls(table) == pytest.approx(recalls)
        prior = np.tile(task.constant(truth, weights), (60, 1))
        chance = reference.log_loss(truth, prior, **weigh)
        assert task.chance_loss(truth, weights) == pytest.approx(chance)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_regression_scores_match_scikit_learn(offset):
    truth, noise, weights = np.random.default_rng(0).random((3, 50))
    truth += offset
    for given in (None, weights):
        scored = truth, truth + noise
        mse = reference.mean_squared_error(*scored, sample_weight=given)
        assert Regression("y").loss(*scored, given) == pytest.approx(mse)
        r2 = reference.r2_score(*scored, sample_weight=given)
        assert metrics.r2(*scored, given) == pytest.approx(r2)


def test_auc_within_strata_counts_only_their_own_pairs():
    truth, shares, weights = labelled(2, 0, True)
    strata = np.where(np.arange(60) < 50, np.arange(60) % 3, 3 + truth)
    right = met = 0
    for i, j in itertools.product(np.flatnonzero(truth), np.flatnonzero(truth == 0)):
        pair = weights[i] * weights[j] * (strata[i] == strata[j])
        right += pair * (np.sign(shares[i, 1] - shares[j, 1]) + 1) / 2
        met += pair
    assert metrics.auc(truth, shares, weights, strata) == pytest.approx(right / met)


def test_a_model_that_knows_only_its_folds_prevalence_scores_one_half():
    truth, folds = np.array([1, 1, 1, 0, 1, 0, 0, 0]), np.repeat([0, 1], 4)
    shares = np.array([[0.75, 0.25], [0.25, 0.75]])[folds]
    assert metrics.auc(truth, shares) == 0.25
    assert metrics.auc(truth, shares, strata=folds) == 0.5


def test_undefined_scores_are_nan():
    assert np.isnan(metrics.auc(np.ones(4, int), np.full((4, 2), 0.5)))
    assert np.isnan(metrics.recalls(np.array([[2.0, 1.0], [0.0, 0.0]]))[1])
    for constant, rows in itertools.product((1.0, 0.1, 1e9 + 0.1), (3, 7, 49)):
        assert np.isnan(metrics.r2(np.full(rows, constant), np.zeros(rows)))


def test_failed_predictions_have_no_auc():
    assert np.isnan(metrics.auc(np.array([0, 0, 1, 1]), np.full((4, 2), np.nan)))


def test_losses_keep_leading_axes_and_stay_finite():
    predicted = np.array([[[1.0, 0.0], [1.0, 0.0]], [[0.5, 0.5], [0.5, 0.5]]])
    losses = metrics.log_losses(np.array([0, 1]), predicted)
    assert losses == pytest.approx(-np.log([[1, 1e-7], [0.5, 0.5]]))
