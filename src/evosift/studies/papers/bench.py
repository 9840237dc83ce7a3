"""What both papers do: split once, search, and train single networks on fixed scales."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from evosift.errors import EvosiftError
from evosift.nets.ensemble import Ensemble
from evosift.nets.model import Model
from evosift.nets.network import Network
from evosift.search.contracts import Candidate, Evaluation
from evosift.search.fitness import Fitness
from evosift.search.genes import as_genes
from evosift.search.loop import Budget, Search
from evosift.search.net_evaluator import NetEvaluator
from evosift.search.space import SearchSpace, Settings
from evosift.search.strategies import STRATEGIES
from evosift.studies.listener import Listener
from evosift.tables.dataset import Dataset
from evosift.workers import Workers

_ATTEMPTS = 1000


@dataclass(frozen=True, eq=False)
class Reproduction:
    """``summary`` is ``results.json``, and each of ``tables`` is a CSV file of the same name."""

    summary: dict[str, Any]
    tables: dict[str, pd.DataFrame]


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
    for _ in range(_ATTEMPTS if edges[0] > 0 else 0):
        shares = np.split(rng.permutation(groups), edges)
        parts = [np.flatnonzero(np.isin(data.groups, share)) for share in shares]
        if all(len(np.unique(data.truth[rows])) >= needed for rows in parts):
            return parts
    raise EvosiftError(
        f"These {len(groups):,} groups cannot be split into {len(held_out) + 1} parts that each "
        f"hold {'every class' if data.task.classes else 'two values'} of {data.task.name!r}. "
        "Add data, or merge rare classes."
    )


class Stages:
    """Turns the progress of stages, which may run side by side, into a share of the whole."""

    def __init__(self, listener: Listener, costs: Mapping[str, float]) -> None:
        self._listener, self._costs, self._done = listener, costs, dict.fromkeys(costs, 0.0)

    def reach(self, stage: str, share: float) -> None:
        """Report how much of a stage is done."""
        self._done[stage] = share
        done = sum(cost * self._done[name] for name, cost in self._costs.items())
        self._listener.progress(done / sum(self._costs.values()), stage)


def run_search(
    name: str,
    evaluator: NetEvaluator,
    data: Dataset,
    workers: Workers,
    *,
    seed: int,
    generations: int | None,
    report: Callable[[float], None],
    settings: Settings | None = None,
) -> Search:
    """Run a strategy on its paper's space or, given ``settings``, on masks alone."""
    kind = STRATEGIES[name]
    genes = (kind.net_genes or {}) if settings is None else as_genes(settings)
    space = SearchSpace(len(data.schema.inputs), genes)
    strategy = kind(space, np.random.default_rng([seed, *name.encode()]))
    population = getattr(strategy, "population", None)
    budget = population * generations if population and generations else strategy.default_candidates
    search = Search(space, strategy, evaluator, Fitness(kind.fitness[data.task.kind]), workers)

    def on_generation(evaluations: Sequence[Evaluation]) -> None:
        report(len(evaluations) / (budget or 1))

    search.run(Budget(budget), on_generation)
    report(1.0)
    if not search.ranked():
        raise EvosiftError(f"Every network of {name} diverged. Check the table for wild values.")
    return search


def predict(evaluator: NetEvaluator, network: Network, rows: np.ndarray) -> np.ndarray:
    """Return a network's predictions for some of the evaluator's rows."""
    with np.errstate(all="ignore"):  # a diverged network only earns NaN
        return evaluator.predictions(network.logits(evaluator.table, rows))


def as_model(evaluator: NetEvaluator, data: Dataset, network: Network) -> Model:
    """Wrap one network, for the measures of its inputs."""
    return Model.of(data.schema, data.task, evaluator.encoding, Ensemble((network,)))


def with_settings(candidate: Candidate, **changes: Any) -> Candidate:
    """Return the candidate with some other settings."""
    return Candidate(candidate.mask, {**candidate.settings, **changes})
