from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize
from sklearn.metrics import r2_score, roc_auc_score

from evosift.evidence import diagnostics
from evosift.evidence.held_out import HeldOut
from evosift.evidence.scores import difference, estimate
from evosift.evidence.shuffling import p_value, shuffle_outcomes
from evosift.tables.dataset import Dataset, is_constant_within
from evosift.tables.schema import Input, Schema
from evosift.tables.splits import given_folds
from evosift.tasks import task_of


def dataset(truth, groups=None, order=None):
    n = len(truth)
    classes = () if truth.dtype.kind == "f" else tuple(range(truth.max() + 1))
    groups = np.arange(n) if groups is None else groups
    return Dataset(
        Schema((Input("x"),)),
        task_of("y", classes),
        np.zeros((n, 1)),
        truth,
        groups,
        np.ones(n),
        order,
    )


def held_out(truth, predicted, groups=None, folds=None, cross_validated=True):
    n = len(truth)
    if truth.dtype.kind != "f" and predicted.ndim == 1:
        predicted = np.c_[1 - predicted, predicted]
    return HeldOut(
        dataset(truth).task,
        np.arange(n),
        np.zeros(n, int) if folds is None else folds,
        truth,
        predicted,
        np.full(predicted.shape, 0.5),
        np.ones(n),
        np.arange(n) if groups is None else groups,
        cross_validated,
    )


def informative(rng, n, shift=1.2):
    truth = np.arange(n) % 2
    return truth, 1 / (1 + np.exp(-rng.normal(shift * (truth - 0.5))))


def test_values_match_scikit_learn():
    rng = np.random.default_rng(0)
    truth, predicted = informative(rng, 90)
    assert estimate(held_out(truth, predicted)).value == pytest.approx(
        roc_auc_score(truth, predicted)
    )
    classes, probabilities = np.arange(90) % 3, rng.dirichlet([1, 1, 1], 90)
    expected = roc_auc_score(classes, probabilities, multi_class="ovr")
    assert estimate(held_out(classes, probabilities)).value == pytest.approx(expected)
    numbers = predicted + rng.normal(0, 0.1, 90)
    assert estimate(held_out(numbers, predicted)).value == pytest.approx(
        r2_score(numbers, predicted)
    )


def test_one_held_out_set_gets_newcombes_interval():
    truth, predicted = informative(np.random.default_rng(1), 60)
    found = estimate(held_out(truth, predicted, cross_validated=False))

    def excess(area):
        variance = (
            area * (1 - area) * (1 + 29 * ((1 - area) / (2 - area) + area / (1 + area))) / 900
        )
        return abs(area - found.value) - 1.96 * variance**0.5

    ends = optimize.brentq(excess, 0.01, found.value), optimize.brentq(excess, found.value, 0.999)
    assert found.interval == pytest.approx(ends, abs=1e-3)


@pytest.mark.parametrize("classify", [True, False])
def test_repeating_each_subjects_row_does_not_narrow_the_interval(classify):
    truth, predicted = informative(np.random.default_rng(2), 30)
    truth = truth if classify else truth.astype(float)
    subject = np.repeat(np.arange(30), 50)
    once, often = held_out(truth, predicted), held_out(truth[subject], predicted[subject], subject)
    assert np.ptp(estimate(often).interval) >= 0.9 * np.ptp(estimate(once).interval)


@pytest.mark.parametrize("leave_one_out", [False, True])
def test_knowing_only_the_training_prevalence_scores_chance(leave_one_out):
    subject = np.repeat(np.arange(36), 3)
    data = dataset((subject < 26).astype(int), subject)
    folds = given_folds(
        subject if leave_one_out else np.random.default_rng(0).permutation(36)[subject] % 5
    )
    shares = [data.truth[train].mean() for train, _ in folds]
    predictions = [
        np.tile([1 - s, s], (len(f.test), 1)) for s, f in zip(shares, folds, strict=True)
    ]
    rows = HeldOut.of(data, folds, predictions)
    assert roc_auc_score(rows.truth, rows.predicted[:, 1]) < 0.47  # what pooling would say
    assert estimate(rows).value == estimate(rows.pooled(subject)).value == pytest.approx(0.5)


def test_a_perfect_score_on_few_groups_is_not_certain():
    truth = np.arange(6) % 2
    found = estimate(held_out(truth, truth * 0.8 + 0.1)).record()
    assert found["value"] == 1
    assert not found["better_than_chance"]


def test_within_groups_ignores_what_only_tells_groups_apart():
    rng = np.random.default_rng(3)
    group = np.repeat(np.arange(40), 20)
    share = rng.uniform(0.05, 0.95, 40)[group]
    rows = held_out((rng.random(800) < share).astype(int), share, group)
    assert estimate(rows).value > 0.7
    assert estimate(rows.within(group)).value == pytest.approx(0.5)
    numbers = held_out(share + rng.normal(0, 0.1, 800), share, group)
    assert estimate(numbers).value > 0.7
    assert estimate(numbers.within(group)).value == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("classify", [True, False])
def test_a_differences_interval_matches_its_spread_over_samples(classify):
    rng, found = np.random.default_rng(4), []
    for _ in range(200):
        signal = rng.normal(size=(2, 150))
        outcome = signal.sum(axis=0) + rng.normal(size=150)
        truth = (outcome > 0).astype(int) if classify else outcome
        both, one = (
            held_out(truth, p, cross_validated=False) for p in (signal.sum(axis=0), signal[0])
        )
        found.append(difference(*(estimate(h) for h in (both, one))))
    margin = np.mean([np.ptp(each["interval"]) / 2 for each in found])
    assert margin == pytest.approx(1.96 * np.std([each["value"] for each in found]), rel=0.15)


def test_the_roc_curves_area_is_the_score():
    truth, predicted = informative(np.random.default_rng(5), 200)
    folds = np.arange(200) // 40
    rows = held_out(truth, predicted / 2 + folds / 10, folds=folds)
    curve = diagnostics.class_tables(rows, (0, 1))["roc"]
    area = np.trapezoid(curve["true_positive_rate"], curve["false_positive_rate"])
    assert area == pytest.approx(estimate(rows).value, abs=0.005)


def test_shuffling_moves_whole_subjects():
    subject = np.repeat(np.arange(20), np.arange(20) + 1)
    data = dataset(subject % 2, subject)
    shuffled = shuffle_outcomes(replace(data, subjects=subject), np.random.default_rng(0)).truth
    assert is_constant_within(shuffled, subject)
    assert len(np.unique(subject[shuffled == 1])) == 10
    assert (shuffled != data.truth).any()


@pytest.mark.parametrize("recordings_known", [True, False])
def test_shuffling_moves_whole_recordings_within_subjects(recordings_known):
    recording = np.repeat(np.arange(40), 6)
    data = dataset(recording % 2, recording // 2)
    units = recording if recordings_known else None
    shuffled = shuffle_outcomes(
        replace(data, subjects=data.groups, units=units), np.random.default_rng(0)
    ).truth
    assert is_constant_within(shuffled, recording)
    assert (np.bincount(data.groups, shuffled) == 6).all()
    assert 0.2 < (shuffled != data.truth).mean() < 0.8


def test_shuffling_in_time_is_a_rotation():
    data = dataset(np.arange(50.0), order=np.arange(50.0))
    shuffled = shuffle_outcomes(data, np.random.default_rng(0)).truth
    assert (np.diff(shuffled) != 1).sum() == 1


def test_p_value_counts_the_real_run_and_ties():
    assert p_value(0.8, [0.5] * 19) == 0.05
    assert p_value(0.8, [0.8, 0.9, 0.1]) == 0.75
