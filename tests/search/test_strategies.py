"""What every strategy must do, on a toy function that knows nothing of networks."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from evosift.errors import EvosiftError
from evosift.search.contracts import FoldScore
from evosift.search.fitness import Fitness
from evosift.search.genes import LogRange, as_genes
from evosift.search.loop import Budget, Search
from evosift.search.space import SearchSpace
from evosift.search.strategies import STRATEGIES
from evosift.workers import Workers

USEFUL = np.arange(12) < 4
GENES = as_genes(
    {
        "depth": range(1, 12),
        "rate": LogRange(1e-4, 1.0),
        "share": stats.uniform(0, 1),
        "shape": [None, (8, 8), "wide"],
        "fixed": 7,
    }
)
every_strategy = pytest.mark.parametrize("name", STRATEGIES)


class Toy:
    """Best, at -10, with the useful inputs alone, depth 9, rate 0.01 and the shape (8, 8)."""

    n_folds = 1

    def __init__(self, fails=lambda candidate: False):
        self.fails = fails

    def batches(self, candidates, fold):
        return [list(range(len(candidates)))] if candidates else []

    def evaluate(self, candidates, fold):
        return [self.fold_score(candidate, candidate.mask_for(fold)) for candidate in candidates]

    def fold_score(self, candidate, mask):
        useful, settings = USEFUL[: len(mask)], candidate.settings
        miss = (
            (mask != useful).sum()
            + abs(settings.get("depth", 9) - 9) / 2
            + abs(np.log10(settings.get("rate", 0.01)) + 2)
            + (settings.get("shape", (8, 8)) != (8, 8))
        )
        return FoldScore(
            {"toy": np.nan if self.fails(candidate) else -10 - miss}, mask * (useful + 0.1)
        )


def search(name, space, budget=60, seed=0, toy=None):
    strategy = STRATEGIES[name](space, np.random.default_rng(seed))
    with Workers() as workers:
        run = Search(space, strategy, toy or Toy(), Fitness({"toy": 1}), workers)
        run.run(Budget(budget or strategy.default_candidates))
    return run


def asked(run):
    return [(o.candidate.mask.tolist(), o.candidate.settings) for o in run.evaluations]


def winner(run):
    return run.strategy.choose(run.ranked()) or run.ranked()[0].candidate


@every_strategy
def test_the_seed_alone_decides_the_search(name):
    first, again, other = (search(name, SearchSpace(12, GENES), 30, seed) for seed in (0, 0, 1))
    assert asked(first) == asked(again) != asked(other)


@every_strategy
def test_finds_good_settings_though_every_fitness_is_negative(name):
    run = search(name, SearchSpace(4, GENES, selects=False), 60 if name == "bayes" else 600)
    assert all(evaluation.size == 4 for evaluation in run.evaluations)
    assert (
        Toy().evaluate([winner(run)], 0)[0].metrics["toy"] > -11.1
    )  # a random point averages -13.4


@every_strategy
def test_finds_good_inputs_when_there_are_no_genes(name):
    run = search(name, SearchSpace(12), 60 if name == "bayes" else 1200)
    assert (winner(run).mask != USEFUL).sum() <= 2  # a random mask misses 6


@every_strategy
def test_every_generation_obeys_the_rules_for_masks(name):
    space = SearchSpace(12, GENES, always_keep=[11], ties=[[0, 5], [5, 6]], max_features=5)
    run = search(name, space, 30 if name == "bayes" else 160)
    masks = np.array([winner(run).mask, *(o.candidate.mask for o in run.evaluations)])
    assert masks[:, 11].all()
    assert (masks[:, [5, 6]] == masks[:, [0]]).all()
    # The guided search learns from models of every input, which cannot win.
    capped = masks[:1] if name == "guided" else masks
    assert capped.sum(axis=1).max() <= 5
    assert len(np.unique(masks, axis=0)) > 3


@every_strategy
def test_settings_stay_within_their_genes(name):
    for evaluation in search(
        name, SearchSpace(3, GENES), 30 if name == "bayes" else 120
    ).evaluations:
        settings = evaluation.candidate.settings
        assert type(settings["depth"]) is int and 1 <= settings["depth"] <= 11
        assert 1e-4 <= settings["rate"] <= 1 and 0 <= settings["share"] <= 1
        assert settings["shape"] in (None, (8, 8), "wide") and settings["fixed"] == 7


@every_strategy
@pytest.mark.parametrize("n_inputs", [1, 2])
def test_tiny_spaces_give_no_empty_mask(name, n_inputs):
    run = search(name, SearchSpace(n_inputs), 110)
    assert run.evaluations and min(evaluation.size for evaluation in run.evaluations) >= 1


@every_strategy
def test_carries_on_past_failed_candidates(name):
    toy = Toy(fails=lambda candidate: candidate.settings["depth"] != 9)
    run = search(name, SearchSpace(4, GENES, selects=False), 40 if name == "bayes" else 300, 0, toy)
    assert winner(run).settings["depth"] == 9


@every_strategy
def test_a_starting_point_is_tried_first(name):
    space = SearchSpace(12, GENES, proposals=[(USEFUL, {"depth": 9, "shape": (8, 8)})])
    first = search(name, space, 1).evaluations[0].candidate
    assert (first.mask == USEFUL).all()
    assert (first.settings["depth"], first.settings["shape"]) == (9, (8, 8))


@pytest.mark.parametrize("name", ["ea1", "ga1", "zheng"])
def test_a_first_population_gathers_around_a_starting_point(name):
    start = (USEFUL, {"depth": 9, "rate": 0.01, "shape": (8, 8)})
    plain, size = SearchSpace(12, GENES), STRATEGIES[name].population
    near, far = (
        search(name, s, size).evaluations for s in (replace(plain, proposals=[start]), plain)
    )
    assert np.mean([o.fitness for o in near]) > np.mean([o.fitness for o in far]) + 3
    assert len({evaluation.fitness for evaluation in near}) > 2


def own_space(name, n_inputs=14):
    return SearchSpace(n_inputs, STRATEGIES[name].net_genes)


class Flat(Toy):
    def fold_score(self, candidate, mask):
        return FoldScore({"toy": 0.0})


def test_hills_grid_has_432_points_with_momentum_under_sgd_alone():
    points = [
        o.candidate.settings
        for o in search("grid", own_space("grid"), None, toy=Flat()).evaluations
    ]
    assert len(points) == len(set(map(repr, points))) == 432
    assert Counter((point["optimizer"], point["momentum"]) for point in points) == {
        ("adam", 0): 144,
        ("sgd", 0.5): 144,
        ("sgd", 0.9): 144,
    }


def test_a_vast_grid_is_refused():
    with pytest.raises(EvosiftError, match="100,000,000 points"):
        search("grid", SearchSpace(1, as_genes({"a": range(10**4), "b": range(10**4)})))


def test_table_2s_distributions():
    rng = np.random.default_rng(0)
    draws = [own_space("ea1").sample_settings(rng) for _ in range(1500)]
    seen = {name: {draw[name] for draw in draws} for name in draws[0]}
    assert seen["epochs"] == {100, 150, 200, 250, 300} and seen["hidden"] == set(range(10, 51))
    assert seen["batch_size"] == {100, 200, 1000, None}
    for rates in seen["learning_rate"], seen["weight_decay"]:
        assert (len(rates), min(rates), max(rates)) == (81, 1e-9, 0.9)
    assert np.mean(list(seen["momentum"])) == pytest.approx(10 / 12, abs=0.01)


def test_elitism_keeps_the_best_of_each_generation_of_six():
    run = search("ea1", SearchSpace(4, GENES), None)
    best = np.reshape([evaluation.fitness for evaluation in run.evaluations], (200, 6)).max(axis=1)
    assert (np.diff(best) >= 0).all() and best[-1] > best[0]


def test_zhengs_chromosome_has_33_bits_and_reads_his_table_3():
    strategy = STRATEGIES["zheng"](own_space("zheng"), np.random.default_rng(0))
    assert {len(candidate.genome) for candidate in strategy.ask()} == {33}
    tail = tuple(bit == "1" for bit in "1001" + "011101" + "111011100")
    wanted = {"hidden": 14, "learning_rate": 0.22, "epochs": 360}
    assert strategy.read(tail).items() >= wanted.items()
    assert strategy.write(strategy.read(tail)) == tail
    assert strategy.read((False,) * 19).items() >= {"hidden": 1, "epochs": 1}.items()


def test_zhengs_consensus_is_the_last_generations_majority():
    run = search("zheng", SearchSpace(12, GENES), 200)
    last = [evaluation.candidate for evaluation in run.evaluations[-50:]]
    depths = Counter(candidate.settings["depth"] for candidate in last)
    assert (winner(run).mask == (np.sum([c.mask for c in last], axis=0) > 25)).all()
    assert depths[winner(run).settings["depth"]] == max(depths.values())
