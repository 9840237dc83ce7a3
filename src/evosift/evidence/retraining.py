"""Hill's retraining test: new networks on the inputs that a ranking picks."""

import math
from collections.abc import Sequence
from itertools import batched, cycle, islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from evosift.config import SearchConfig
from evosift.evidence.nested import FoldResult, Runner
from evosift.evidence.prediction import headline
from evosift.evidence.rankings import CONSENSUS, Scores, orders_of
from evosift.nets.training import operations
from evosift.search.contracts import Candidate
from evosift.search.effort import Effort
from evosift.search.fitting import net_space
from evosift.search.net_evaluator import NetEvaluator
from evosift.tables.dataset import Dataset
from evosift.tables.encoding import Encoding

_SIZES = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 32, 64)
_LARGEST_K = 64
"""Hill's larger set."""
_FIGURES = ["value", "low", "high"]


class InputSet(NamedTuple):
    """``k`` inputs: a measure's "top" or "bottom", or a "random" draw."""

    measure: str
    k: int
    set: str
    draw: int = 0


def plan(data: Dataset, measures: list[str], effort: float) -> tuple[list[InputSet], int]:
    """Return the sets that test the rankings, and how many networks to train on each.

    A fold gets 74 to 184 networks, about a third of its search, and fewer if they are costly.
    """
    rows, n_inputs = data.values.shape
    cheapest = operations(rows, min(n_inputs, _LARGEST_K), 16, 4) + 2e4 * rows
    affordable = 2e11 / max(cheapest, min(1.5e9, 3e6 * rows))
    allowed = effort * min(float(np.clip(rows * n_inputs / 60, 74, 184)), affordable)
    for_each_k, largest = 2 * (1 + len(measures)) + 3, min(n_inputs // 2, _LARGEST_K)
    # Spread geometrically, up to half the inputs so that top and bottom never overlap.
    powers = [2 / 3, 1 / 3, 1][: int(np.clip(allowed // for_each_k, 1, 3))] if largest else []
    sizes = [size for size in _SIZES if size <= largest]
    sets = []
    for k in sorted(
        {min(sizes, key=lambda size: abs(math.log(size / largest**p))) for p in powers}
    ):
        for name in [CONSENSUS, *(measures if allowed > 16 else [])]:
            sets += [InputSet(name, k, "top"), InputSet(name, k, "bottom")]
        sets += [InputSet("random", k, "random", draw) for draw in range(3)]
    return sets, int(np.clip(allowed // max(1, len(sets)), 1, 3))


def retraining(
    config: SearchConfig,
    data: Dataset,
    results: Sequence[FoldResult],
    unseen: Sequence[Scores],
    runner: Runner,
    seed: int,
    effort: float,
) -> pd.DataFrame:
    """Train on the sets that each fold's ``unseen`` scores pick, and score them held out."""
    n_inputs = data.values.shape[1]
    tested, votes = plan(data, list(unseen[0]), effort)

    def one_fold(at: int) -> dict[InputSet, np.ndarray]:
        rng = np.random.default_rng(seed + at)
        orders = orders_of(unseen[at], rng.random(n_inputs))  # no column gains by its place

        def inputs_of(each: InputSet) -> frozenset[int]:
            order = rng.permutation(n_inputs) if each.set == "random" else orders[each.measure]
            return frozenset((order[::-1] if each.set == "bottom" else order)[: each.k].tolist())

        sets = {each: inputs_of(each) for each in tested}
        distinct = list(dict.fromkeys(sets.values()))
        predicted = _predict_from(config, data, results[at], distinct, votes, runner, seed + at)
        runner.networks[f"retraining-{at}"] = votes * len(distinct)
        return {each: predicted[inputs] for each, inputs in sets.items()}

    predictions = runner.map(one_fold, range(len(results) * bool(tested)), data)

    def figures(each: InputSet) -> tuple[float, float, float]:
        found = headline(data, [r.fold for r in results], [fold[each] for fold in predictions])
        return found.value, *found.interval

    keys = ["measure", "k", "set"]
    table = pd.DataFrame([(*each[:3], *figures(each)) for each in tested], columns=keys + _FIGURES)
    return table.groupby(keys, sort=False, as_index=False).mean()


def _predict_from(
    config: SearchConfig,
    data: Dataset,
    result: FoldResult,
    sets: list[frozenset[int]],
    votes: int,
    runner: Runner,
    seed: int,
) -> dict[frozenset[int], np.ndarray]:
    """Train on each set with the settings of the fold's model that is nearer to it in size."""
    train, blends = data.take(result.fold.train), [result.fit.chosen, result.fit.all_inputs]
    encoding = Encoding.fit(train.values, train.schema.is_category)
    space = net_space(config, train, Effort.of(train, encoding))
    evaluator, n_groups = NetEvaluator(train, encoding, [], seed), train.n_groups

    def adapted(member: Candidate, inputs: frozenset[int]) -> Candidate:
        settings, mask = dict(member.settings), np.isin(np.arange(space.n_inputs), [*inputs])
        if "group_lasso" in settings and not mask.all():
            # A lasso that was tuned to silence inputs would silence a set of weak ones. Keep it
            # well below the penalty that just silences noise, which is √(2 log k / n).
            ceiling = 0.15 * math.sqrt(math.log1p(len(inputs)) / n_groups)
            settings["group_lasso"] = min(settings["group_lasso"], ceiling)
        return space.decode(mask, settings)

    nearer = [
        min(filter(None, blends), key=lambda b: abs(math.log(b.model.support.sum() / len(inputs))))
        for inputs in sets
    ]
    candidates = [
        adapted(member, inputs)
        for inputs, blend in zip(sets, nearer, strict=True)
        for member in islice(cycle(blend.members), votes)
    ]
    repeats = [*range(votes)] * len(sets)
    networks = runner.workers.spread(NetEvaluator.train_on_all, evaluator, candidates, repeats)
    held_out = data.values[result.fold.test]
    return {
        inputs: evaluator.model(own, blend.slope).predict(held_out)
        for inputs, blend, own in zip(
            sets, nearer, batched(networks, votes, strict=True), strict=True
        )
    }
