"""What both papers do: split once, search, and train single networks on fixed scales."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evosift.errors import EvosiftError
from evosift.evidence.nested import Runner
from evosift.nets.network import Network
from evosift.search.contracts import Candidate
from evosift.search.fitness import Fitness
from evosift.search.genes import as_genes
from evosift.search.loop import Budget, Search
from evosift.search.net_evaluator import NetEvaluator
from evosift.search.space import SearchSpace, Settings
from evosift.search.strategies import STRATEGIES
from evosift.tables.dataset import Dataset


def split_groups(data: Dataset, held_out: Sequence[float], seed: int) -> list[np.ndarray]:
    """Return the rows to learn from, then those of each held-out share of the groups.

    The split is plainly random, as in the papers, but is drawn again until every part has every
    class, or a target that varies.
    """
    rng, groups = np.random.default_rng([seed, 0]), np.unique(data.groups)
    needed = max(2, len(data.task.classes))
    left = np.cumsum(held_out[::-1]) * len(groups)
    counts = np.maximum(np.diff(np.round(left), prepend=0), needed)[::-1].astype(int)
    edges = len(groups) - counts.sum() + np.cumsum([0, *counts[:-1]])
    for _ in range(1000 if edges[0] > 0 else 0):
        shares = np.split(rng.permutation(groups), edges)
        parts = [np.flatnonzero(np.isin(data.groups, share)) for share in shares]
        if all(len(np.unique(data.truth[rows])) >= needed for rows in parts):
            return parts
    raise EvosiftError(
        f"These {len(groups):,} groups cannot be split into {len(held_out) + 1} parts that each "
        f"hold {'every class' if data.task.classes else 'two values'} of {data.task.name!r}. "
        "Add data, or merge rare classes."
    )


def run_search(
    name: str,
    evaluator: NetEvaluator,
    data: Dataset,
    runner: Runner,
    generations: int | None,
    cost: float,
    settings: Settings | None = None,
) -> Search:
    """Run a strategy on its paper's space or, given ``settings``, on masks alone.

    ``cost`` is its share of the progress, counted in a study's fits.
    """
    kind = STRATEGIES[name]
    genes = (kind.net_genes or {}) if settings is None else as_genes(settings)
    space = SearchSpace(len(data.schema.inputs), genes)
    strategy = kind(space, np.random.default_rng([runner.seed, *name.encode()]))
    population = getattr(strategy, "population", None)
    budget = population * generations if population and generations else strategy.default_candidates
    fitness, journal = Fitness(kind.fitness[data.task.kind]), runner.journal(name)
    search = Search(space, strategy, evaluator, fitness, runner.workers, journal)
    search.run(Budget(budget), lambda tried: runner.report(name, cost * len(tried) / (budget or 1)))
    if not search.ranked():
        raise EvosiftError(f"Every network of {name} diverged. Check the table for wild values.")
    return search


def predict(evaluator: NetEvaluator, network: Network, rows: np.ndarray) -> np.ndarray:
    """Return a network's predictions for some of the evaluator's rows."""
    with np.errstate(all="ignore"):  # a diverged network only earns NaN
        return evaluator.predictions(network.logits(evaluator.table, rows))


def with_settings(candidate: Candidate, **changes: Any) -> Candidate:
    """Return the candidate with some other settings."""
    return Candidate(candidate.mask, {**candidate.settings, **changes})
