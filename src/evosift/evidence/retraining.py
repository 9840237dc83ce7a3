"""Hill's retraining test and the size curve: new networks on the inputs that a ranking picks."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched, cycle, islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from evosift.config import SearchConfig
from evosift.evidence.nested import FoldResult, Runner
from evosift.evidence.prediction import headline
from evosift.evidence.rankings import CONSENSUS, Scores, orders_of
from evosift.evidence.records import Prediction, Score
from evosift.nets.training import operations
from evosift.search.contracts import Candidate
from evosift.search.effort import Effort
from evosift.search.fitting import net_space
from evosift.search.net_evaluator import NetEvaluator
from evosift.tables.dataset import Dataset
from evosift.tables.encoding import Encoding

_SIZES = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 32, 64, 128, 512, 2048)
_LARGEST_K = 64
"""Hill's larger set."""
_FIGURES = ["value", "low", "high"]


class InputSet(NamedTuple):
    """``k`` inputs: a measure's "top" or "bottom", or a "random" draw."""

    measure: str
    k: int
    set: str
    draw: int = 0


@dataclass(frozen=True, eq=False)
class Retrained:
    """Held-out scores of sets of inputs."""

    by_ranking: pd.DataFrame
    by_size: pd.DataFrame
    leaders: list[int]
    """Each fold's first input."""
    without_leader: float

    def smallest_set(self, consensus: list[str], score: Score) -> dict[str, Any] | None:
        """Return the fewest leading inputs that score within 0.01 of any number of them."""
        curve = self.by_size.set_index("inputs")["value"]
        if not (score["better_than_chance"] and curve.max() > score["chance"]):
            return None
        size = int(curve.index[curve >= curve.max() - 0.01][0])
        return {"size": size, "inputs": consensus[:size], "value": curve[size]}

    def dominant_input(self, names: list[str], scores: Prediction) -> dict[str, Any] | None:
        """Find the one input, if there is one, that gives nine tenths of the score by itself."""
        score, known, chance = scores["score"], scores["baseline"], scores["score"]["chance"]
        if len(names) == 1 or not score["better_than_chance"]:
            return None
        suspects: list[tuple] = []
        if known and len(known["inputs"]) == 1:  # it has had whole searches of its own
            suspects.append((*known["inputs"], known["alone"]["value"], known["without"]["value"]))
        leader, count = Counter(self.leaders).most_common(1)[0]
        if count > 0.8 * len(self.leaders):
            suspects.append((names[leader], self.by_size["value"][0], self.without_leader))
        for name, alone, without in suspects:
            if alone - chance >= 0.9 * (score["value"] - chance):
                return {"input": name, "alone": alone, "without": without}
        return None


def plan(data: Dataset, measures: list[str], effort: float) -> tuple[list[InputSet], int]:
    """Return the sets that test the rankings, and how many networks to train on each.

    A fold gets 90 to 200 networks, about a third of its search, and fewer if they are costly.
    """
    rows, n_inputs = data.values.shape
    cheapest = operations(rows, min(n_inputs, _LARGEST_K), 16, 4) + 2e4 * rows
    affordable = 2e11 / max(cheapest, min(1.5e9, 3e6 * rows))
    allowed = effort * min(float(np.clip(rows * n_inputs / 60, 90, 200)), affordable) - len(_SIZES)
    for_each_k, largest = 2 * (1 + len(measures)) + 3, min(n_inputs // 2, _LARGEST_K)
    # Spread geometrically, up to half the inputs so that top and bottom never overlap.
    powers = [2 / 3, 1 / 3, 1][: int(np.clip(allowed // for_each_k, 1, 3))] if largest else []
    sizes = [size for size in _SIZES if size <= largest]
    sets = []
    for k in sorted(
        {min(sizes, key=lambda size: abs(math.log(size / largest**p))) for p in powers}
    ):
        for name in [CONSENSUS, *(measures if allowed > 0 else [])]:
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
) -> Retrained:
    """Train on the sets that each fold's ``unseen`` scores pick, and score them held out."""
    n_inputs = data.values.shape[1]
    tested, votes = plan(data, list(unseen[0]), effort)
    curve = [InputSet(CONSENSUS, k, "top") for k in (*_SIZES, n_inputs) if k < n_inputs]
    curve.append(InputSet(CONSENSUS, n_inputs, "top"))
    all_but_the_best = InputSet(CONSENSUS, max(n_inputs - 1, 1), "bottom")
    wanted = [*curve, *tested, all_but_the_best]

    def one_fold(at: int) -> tuple[dict[InputSet, np.ndarray], int]:
        rng = np.random.default_rng(seed + at)
        orders = orders_of(
            unseen[at], rng.random(int(n_inputs))
        )  # so that no column gains by its place

        def inputs_of(each: InputSet) -> frozenset[int]:
            order = rng.permutation(n_inputs) if each.set == "random" else orders[each.measure]
            return frozenset((order[::-1] if each.set == "bottom" else order)[: each.k].tolist())

        sets = {each: inputs_of(each) for each in wanted}
        distinct = list(dict.fromkeys(sets.values()))
        predicted = _predict_from(config, data, results[at], distinct, votes, runner, seed + at)
        runner.networks[f"retraining-{at}"] = votes * len(distinct)
        return {each: predicted[inputs] for each, inputs in sets.items()}, int(orders[CONSENSUS][0])

    predictions, leaders = zip(*runner.map(one_fold, range(len(results)), data), strict=True)

    def figures(each: InputSet) -> tuple[float, float, float]:
        found = headline(data, [r.fold for r in results], [fold[each] for fold in predictions])
        return found.value, *found.interval

    keys = ["measure", "k", "set"]
    table = pd.DataFrame([(*each[:3], *figures(each)) for each in tested], columns=keys + _FIGURES)
    return Retrained(
        table.groupby(keys, sort=False, as_index=False).mean(),
        pd.DataFrame([(each.k, *figures(each)) for each in curve], columns=["inputs", *_FIGURES]),
        list(leaders),
        figures(all_but_the_best)[0],
    )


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
