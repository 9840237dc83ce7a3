from dataclasses import replace

import numpy as np
import pytest
from search.planted import ToyEvaluator, dataset, linear_problem, toy_search

from evosift.config import SearchConfig
from evosift.search.effort import Effort
from evosift.search.fitting import fit, net_space
from evosift.search.genes import Choice
from evosift.search.strategies.guided import Guided
from evosift.tables.encoding import Encoding
from evosift.tables.splits import given_folds
from evosift.workers import Workers

QUICK_STARTS = 19  # closed forms and short lists, which join the first generation


def evolved(data, n_candidates, seed=0, folds=None):
    """Return every evaluation of a real search, in order."""
    config, seen = SearchConfig(n_candidates=n_candidates).check(), []
    with Workers() as workers:
        fit(config, data, seed, workers, folds=folds, callback=seen.append)
    return seen[-1]


def fittest(evaluations):
    return max(evaluations, key=lambda each: each.fitness)


def test_it_finds_three_inputs_among_two_hundred():
    best = toy_search(Guided, n_inputs=200).ranked()[0].candidate
    assert np.flatnonzero(best.mask).tolist() == [0, 1, 2]


def test_networks_find_an_interaction_that_no_input_shows_alone():
    X = np.random.default_rng(0).normal(size=(300, 25))
    best = fittest(evolved(dataset(X, X[:, 4] * X[:, 9] > 0), 30 + QUICK_STARTS))
    assert best.candidate.mask[[4, 9]].all() and best.size <= 4
    assert best.metrics["skill"] > 0.6


def test_only_the_order_of_fitness_matters():
    usual, negative = (toy_search(Guided, ToyEvaluator(shift), budget=20) for shift in (0, -64))
    assert all(evaluation.fitness < 0 for evaluation in negative.evaluations)
    for first, second in zip(usual.evaluations, negative.evaluations, strict=True):
        assert first.candidate.settings == second.candidate.settings
        assert np.array_equal(first.candidate.mask, second.candidate.mask)


def test_forced_and_tied_inputs_hold_in_every_generation_and_fold():
    search = toy_search(Guided, always_keep=[7], ties=[[0, 8, 9]], max_features=6)
    for evaluation in search.evaluations:
        for fold in evaluation.fold_scores:
            mask = evaluation.candidate.mask_for(fold)
            assert mask[7] and mask[0] == mask[8] == mask[9]
            assert mask.sum() <= 6 or mask.all()  # full networks only advise
    assert np.flatnonzero(search.ranked()[0].candidate.mask).tolist() == [0, 1, 2, 7, 8, 9]


@pytest.mark.parametrize("n_inputs", [1, 2])
def test_it_ends_when_a_tiny_space_runs_out(n_inputs):
    search = toy_search(Guided, n_inputs=n_inputs, genes={"rate": Choice([0.1, 1.0])}, budget=999)
    assert 2 <= len(search.evaluations) <= 6 and all(
        evaluation.size for evaluation in search.evaluations
    )


def test_a_folds_masks_do_not_depend_on_what_its_held_out_rows_teach():
    """Other folds learn from those rows. Only the order of fitness may carry them over."""
    X, y = linear_problem(100, 30)
    folds = given_folds(np.arange(100) % 5)
    held_out, spoilt = folds[0].test, y.copy()
    spoilt[held_out] = np.sort(y[held_out])[np.argsort(np.argsort(X[held_out, 20]))]
    first, second = (evolved(dataset(X, each), 10, folds=folds) for each in (y, spoilt))
    pairs = zip(first, second, strict=True)
    same_order = [replace(theirs, fitness=ours.fitness) for ours, theirs in pairs]
    data, children = dataset(X, y), []
    effort = Effort.of(data, Encoding.fit(X, data.schema.is_category))
    space = net_space(SearchConfig().check(), data, effort)
    for evaluations in (first, same_order):
        strategy = Guided(space, np.random.default_rng(0))
        strategy.ask()
        strategy.tell(evaluations)
        children.append(strategy.ask())

    def masks(fold):
        return [[child.mask_for(fold).tolist() for child in brood] for brood in children]

    assert masks(0)[0] == masks(0)[1]
    assert masks(1)[0] != masks(1)[1]


def test_on_pure_noise_its_own_fitness_stays_near_chance():
    skills = []
    for seed in range(3):
        X = np.random.default_rng(seed).normal(size=(120, 200))
        skills.append(fittest(evolved(dataset(X, np.arange(120) % 2), 40, seed)).metrics["skill"])
    assert np.mean(skills) < 0.05
