from types import SimpleNamespace

import numpy as np
import pytest
from search.planted import Sampler, ToyEvaluator, record, toy_search

from evosift.search import loop
from evosift.search.contracts import FoldScore
from evosift.search.genes import Choice
from evosift.search.history import History, history_table
from evosift.search.loop import Budget
from evosift.search.strategies.guided import Guided


class RacingSampler(Sampler):
    races = True


def test_the_budget_is_exact_and_only_whole_generations_are_told():
    search = toy_search(budget=25)
    assert [o.generation for o in search.evaluations] == [0] * 10 + [1] * 10 + [2] * 5
    assert search.strategy.told == [search.evaluations[:10], search.evaluations[10:20]]


def test_a_candidate_seen_before_is_not_trained_again():
    search = toy_search(n_inputs=2, genes={"rate": Choice([0.1, 1.0])})
    calls = search.evaluator.calls
    assert len(search.evaluations) == 60
    assert len(calls) == len(set(calls)) == search.n_trained == 3 * 2 * 5


def test_racing_saves_work_and_keeps_the_winner():
    patient, raced = toy_search(), toy_search(RacingSampler)
    stopped = [o for o in raced.evaluations if not o.is_complete]
    assert len(stopped) > 20 and all(len(o.fold_scores) < 5 and o.generation for o in stopped)
    assert raced.n_trained < 0.7 * patient.n_trained
    assert [o.fitness for o in raced.ranked()[:6]] == [o.fitness for o in patient.ranked()[:6]]


@pytest.mark.parametrize("strategy", [Sampler, RacingSampler, Guided])
def test_the_number_of_workers_changes_nothing(strategy):
    assert record(toy_search(strategy, n_jobs=2)) == record(toy_search(strategy))


@pytest.mark.parametrize("strategy", [RacingSampler, Guided])
@pytest.mark.parametrize("seconds", [0, 33, 101, 187])
def test_a_time_budget_equals_the_candidate_budget_that_it_reached(monkeypatch, strategy, seconds):
    evaluator = ToyEvaluator()  # each fold score takes one second
    monkeypatch.setattr(loop, "time", SimpleNamespace(monotonic=lambda: len(evaluator.calls)))
    timed = toy_search(strategy, evaluator, budget=Budget(deadline=seconds))
    assert seconds - 6 <= len(evaluator.calls) <= seconds + 6
    assert record(timed) == record(toy_search(strategy, budget=len(timed.evaluations)))
    assert set(range(5)) <= timed.ranked()[0].fold_scores.keys()


def test_a_plateau_stops_the_search():
    search = toy_search(budget=Budget(10_000, patience=3))
    assert search.evaluations[-1].generation == search.ranked()[0].generation + 3


def test_a_callback_sees_each_generation_and_can_stop_the_search():
    sizes = []
    toy_search(
        callback=lambda evaluations: sizes.append(len(evaluations)) or len(evaluations) >= 30
    )
    assert sizes == [10, 20, 30]


@pytest.mark.parametrize("strategy", [RacingSampler, Guided])
def test_failures_are_never_ranked(strategy):
    class Fragile(ToyEvaluator):
        def fold_score(self, mask, rate, fold):
            fold_score = super().fold_score(mask, rate, fold)
            return (
                FoldScore({"skill": np.nan}, fold_score.reliance)
                if rate > 0.1 and fold == 3
                else fold_score
            )

    search = toy_search(strategy, Fragile())
    assert any(o.candidate.settings["rate"] > 0.1 for o in search.evaluations)
    assert max(o.candidate.settings["rate"] for o in search.ranked()) <= 0.1


def test_the_tables_describe_every_candidate():
    search = toy_search(RacingSampler, budget=25)
    history = history_table(search.evaluations)
    assert history["fitness"].max() == search.ranked()[0].fitness
    assert history["fitness"].isna().tolist() == (history["folds"] < 5).tolist()
    shares = History.of(search, list("abcdefghijkl"), np.ones(12, bool)).allele_frequencies
    sizes = history.groupby("generation")["inputs"].mean()
    assert shares.sum(axis=1).tolist() == pytest.approx(sizes.tolist())
