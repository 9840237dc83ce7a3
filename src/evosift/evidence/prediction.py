"""Can the outcome be predicted? The held-out score, and what it is compared with."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from evosift.config import StudyConfig
from evosift.evidence.baselines import baseline_predictions
from evosift.evidence.held_out import HeldOut
from evosift.evidence.nested import FoldResult, Runner
from evosift.evidence.records import LEVEL, KnownPredictors, PermutationTest, Prediction, Score
from evosift.evidence.scores import Estimate, difference, estimate
from evosift.evidence.shuffling import p_value, shuffle_outcomes
from evosift.tables.dataset import Dataset, is_constant_within
from evosift.tables.splits import Fold, Split, make_split

type ByModel = dict[str, np.ndarray]


def headline(data: Dataset, folds: Sequence[Fold], predicted: Sequence[np.ndarray]) -> Estimate:
    """Score each fold's predictions by subject if each has one outcome, and else by row."""
    return estimate(HeldOut.of(data, folds, predicted).at_headline_level(data))


def score_of(data: Dataset, results: Sequence[FoldResult]) -> Estimate:
    """Return the headline of some folds' models."""
    return headline(data, [each.fold for each in results], [each.predicted for each in results])


def standard_models(data: Dataset, folds: Sequence[Fold], runner: Runner) -> list[ByModel]:
    """Return the baselines' predictions for each fold."""

    def predict(fold: Fold) -> ByModel:
        return runner.workers.spread(baseline_predictions, data, [fold], [runner.seed_for(0)])[0]

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return runner.map(predict, folds, data)


def prediction(
    config: StudyConfig,
    data: Dataset,
    split: Split,
    results: Sequence[FoldResult],
    standard: Sequence[ByModel],
    runner: Runner,
) -> Prediction:
    """Score the folds' models. With enough permutations, their test overrules the interval."""
    ours = score_of(data, results)
    levels = every_level(data, split.folds, [each.predicted for each in results])
    score = levels.pop(next(iter(levels)))
    rivals = {name: [fold[name] for fold in standard] for name in standard[0]}
    rivals["all_inputs"] = [
        (each.fit.all_inputs or each.fit.chosen).model.predict(data.values[each.fold.test])
        for each in results
    ]
    baselines: dict[str, Score] = {}
    for name, predicted in rivals.items():
        theirs = headline(data, split.folds, predicted)
        baselines[name] = {**theirs.record(), "lead": difference(ours, theirs)}
    known = known_predictors(config, data, split, ours, runner) if config.baseline else None
    test = permutation_test(config, data, split, ours, runner) if config.permutations else None
    if test and test["decisive"]:
        score["better_than_chance"] = test["p_value"] <= LEVEL and ours.value > data.task.chance
    return Prediction(
        score=score, other_scores=levels, baselines=baselines, baseline=known, permutation_test=test
    )


def every_level(
    data: Dataset, folds: Sequence[Fold], predicted: Sequence[np.ndarray]
) -> dict[str, Score]:
    """Return the score and other metrics at each level that the study has, the headline first."""
    rows = HeldOut.of(data, folds, predicted)
    by_subject, units = data.has_one_outcome_per_subject, data.units
    levels = {"group": rows.pooled(data.groups)} if by_subject else {}
    levels["row"] = rows
    if units is not None and is_constant_within(data.truth, units):
        repeats_the_headline = by_subject and is_constant_within(units, data.groups)
        levels |= {} if repeats_the_headline else {"unit": rows.pooled(units)}
    found = {
        name: cast(Score, {"unit": name, **estimate(each).record(), **each.other_metrics()})
        for name, each in levels.items()
    }
    if data.has_subjects and not by_subject:
        within = estimate(rows.within(data.groups)).record()
        found["within_group"] = {**within, "unit": "within_group"}
    return found


def known_predictors(
    config: StudyConfig, data: Dataset, split: Split, ours: Estimate, runner: Runner
) -> KnownPredictors:
    """Score the known predictors alone and the others alone, and find what the others add."""

    def score_with(name: str, mask: np.ndarray) -> Estimate:
        part = data.with_inputs(np.flatnonzero(mask))
        kept = set(part.schema.names)
        narrowed = replace(
            config,
            always_keep=[each for each in config.always_keep if each in kept],
            feature_groups=[
                [each for each in tie if each in kept] for tie in config.feature_groups
            ],
        )
        return score_of(part, runner.cross_validate(name, narrowed, part, split.folds))

    is_known = np.isin(data.schema.names, config.baseline)
    alone, without = score_with("alone", is_known), score_with("without", ~is_known)
    return KnownPredictors(
        inputs=list(config.baseline),
        alone=alone.record(),
        without=without.record(),
        added=difference(ours, alone),
    )


def permutation_test(
    config: StudyConfig, data: Dataset, split: Split, ours: Estimate, runner: Runner
) -> PermutationTest:
    """Rerun the whole procedure on shuffled outcomes."""

    def shuffled_score(number: int) -> float:
        shuffled = shuffle_outcomes(data, np.random.default_rng([runner.seed, 2, number]))
        folds = split.folds
        if split.kind == "groups":  # they were stratified by the outcome
            rng = np.random.default_rng([runner.seed, 1])
            folds = make_split(shuffled, config.folds, split.repeats, rng).folds
        results = runner.cross_validate(f"shuffle-{number}", config, shuffled, folds)
        return score_of(shuffled, results).value

    scores = runner.passes.map(shuffled_score, range(1, config.permutations + 1))
    return PermutationTest(
        permutations=len(scores),
        p_value=p_value(ours.value, scores),
        decisive=1 / (1 + len(scores)) <= LEVEL,
        scores=scores,
    )
