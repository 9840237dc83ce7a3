"""Data with a known truth, and a search that needs no training."""

import numpy as np

from evosift.estimators.inputs import as_frame, read_dataset
from evosift.search.contracts import ALL_ROWS, FoldScore
from evosift.search.fitness import Fitness
from evosift.search.genes import LogRange
from evosift.search.loop import Budget, Search
from evosift.search.space import SearchSpace
from evosift.search.strategies.base import Strategy
from evosift.workers import Workers


def dataset(X, y, groups=None, weights=None):
    classify = np.asarray(y).dtype.kind != "f"
    return read_dataset(as_frame(X)[0], y, groups, weights, classify)[0]


def linear_problem(rows=120, inputs=12, seed=0):
    """Only the first three inputs matter, the first the most."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, inputs))
    return X, X[:, :3] @ [3.0, -2.0, 1.2] + 0.3 * rng.normal(size=rows)


class ToyEvaluator:
    """The first three inputs help, every input costs a little, and the best rate is 0.1."""

    n_folds = 5

    def __init__(self, shift=0.0, on_fold_score=lambda: None):
        self.shift, self.on_fold_score, self.calls = shift, on_fold_score, []

    def batches(self, candidates, fold):
        return [[index] for index in range(len(candidates))]

    def evaluate(self, candidates, fold):
        return [
            self.fold_score(each.mask_for(fold), each.settings["rate"], fold) for each in candidates
        ]

    def fold_score(self, mask, rate, fold):
        self.on_fold_score()
        self.calls.append((mask.tobytes(), rate, fold))
        reliance = (mask * np.where(np.arange(len(mask)) < 3, 1, 0.1)).astype(np.float32)
        skill = mask[:3].sum() / 3 - 0.01 * mask.sum() - 0.05 * abs(np.log10(rate) + 1)
        metrics = {} if fold == ALL_ROWS else {"skill": float(skill + self.shift - 0.01 * fold)}
        return FoldScore(metrics, reliance)


class Sampler(Strategy):
    """Ten random candidates to a generation."""

    def __init__(self, space, rng):
        super().__init__(space, rng)
        self.told = []

    def ask(self):
        space, rng = self.space, self.rng
        masks = [space.mask_of(rng.random(space.n_loci) < 0.5, rng) for _ in range(10)]
        return [space.decode(mask, space.sample_settings(rng)) for mask in masks]

    def tell(self, evaluations):
        self.told.append(evaluations)


def toy_search(
    strategy=Sampler, evaluator=None, *, budget=60, n_jobs=1, journal=None, callback=None, **rules
):
    space = SearchSpace(**{"n_inputs": 12, "genes": {"rate": LogRange(1e-3, 10.0)}} | rules)
    parts = strategy(space, np.random.default_rng(0)), evaluator or ToyEvaluator()
    with Workers(n_jobs) as workers:
        search = Search(space, *parts, Fitness({"skill": 1}), workers, journal)
        search.run(budget if isinstance(budget, Budget) else Budget(budget), callback)
    return search


def record(search):
    return [
        (
            o.generation,
            o.candidate.mask.tolist(),
            o.candidate.settings,
            o.fitness,
            list(o.fold_scores),
        )
        for o in search.evaluations
    ]
