"""Hill's retraining test and the size curve: new networks on the inputs that a ranking picks."""

import math
from dataclasses import dataclass
from itertools import cycle, islice
from typing import NamedTuple, Self

import numpy as np

from evosift.evidence.rankings import CONSENSUS, Scores, orders_of
from evosift.nets.network import Network
from evosift.nets.training import operations
from evosift.search.committee import Committee
from evosift.search.contracts import Candidate
from evosift.search.evolution import Evolution
from evosift.search.net_evaluator import NetEvaluator
from evosift.tables.dataset import Dataset
from evosift.workers import Workers

_SIZES = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 32, 64, 128, 512, 2048)
_LARGEST_K, _MOST_KS, _RANDOM_DRAWS, _MOST_VOTES = 64, 3, 3, 3
_NETWORKS, _FEWEST_NETWORKS, _OPERATIONS = 200, 90, 2e11
"""For each of five folds, at a full search budget."""
_CELLS_FOR_A_NETWORK, _OPERATIONS_FOR_A_NETWORK, _OPERATIONS_TO_SCORE_A_ROW = 60, 1.5e9, 2e4
_LASSO = 0.15


class Pick(NamedTuple):
    """A set of ``k`` inputs: a measure's "top" or "bottom", or a "random" draw."""

    measure: str
    k: int
    set: str
    draw: int = 0


@dataclass(frozen=True)
class Design:
    """The sets that every fold retrains on, and how many networks vote for each."""

    sizes: list[int]
    tested: list[Pick]
    votes: int

    @classmethod
    def of(cls, data: Dataset, measures: list[str], share: float) -> Self:
        """Plan from an operation count. A small ``share`` gets fewer sizes, then fewer measures."""
        n_inputs = data.values.shape[1]
        allowed = _affordable_networks(data) * share
        sizes = [size for size in _SIZES if size < n_inputs]
        sizes = [*sizes[:: 1 if allowed >= 2 * len(sizes) else 3], n_inputs]
        for_each_k = 2 * (1 + len(measures)) + _RANDOM_DRAWS
        n_ks = int(np.clip((allowed - len(sizes)) // for_each_k, 1, _MOST_KS))
        rankings = [CONSENSUS, *(measures if allowed >= for_each_k / 2 else [])]
        tested = []
        for k in _ks(n_inputs, n_ks):
            tested += [Pick(name, k, side) for name in rankings for side in ("top", "bottom")]
            tested += [Pick("random", k, "random", draw) for draw in range(_RANDOM_DRAWS)]
        return cls(
            sizes, tested, int(np.clip(allowed // (len(sizes) + len(tested)), 1, _MOST_VOTES))
        )

    @property
    def curve(self) -> list[Pick]:
        """The consensus's top inputs at each size."""
        return [Pick(CONSENSUS, size, "top") for size in self.sizes]

    @property
    def all_but_the_best(self) -> Pick:
        """Every input but the consensus's first."""
        return Pick(CONSENSUS, max(self.sizes[-1] - 1, 1), "bottom")


def _affordable_networks(data: Dataset) -> float:
    rows, n_inputs = data.values.shape
    least = operations(rows, min(n_inputs, _LARGEST_K), 16, 4) + _OPERATIONS_TO_SCORE_A_ROW * rows
    usual = min(_OPERATIONS_FOR_A_NETWORK, 3e6 * rows)
    wanted = np.clip(rows * n_inputs / _CELLS_FOR_A_NETWORK, _FEWEST_NETWORKS, _NETWORKS)
    return float(min(wanted, _OPERATIONS / max(least, usual)))


def _ks(n_inputs: int, count: int) -> list[int]:
    """Spread sizes geometrically, up to half the inputs so that top and bottom never overlap."""
    largest = min(n_inputs // 2, _LARGEST_K)
    if not largest:
        return []
    wanted = largest ** np.array([2 / 3, 1 / 3, 1][:count])
    sizes = np.array([size for size in _SIZES if size <= largest])
    return sorted({*sizes[np.abs(np.log(sizes / wanted[:, None])).argmin(axis=1)].tolist()})


@dataclass(frozen=True, eq=False)
class Retrained:
    """One fold's predictions for its held-out rows."""

    predictions: dict[Pick, np.ndarray]
    best_input: int
    n_networks: int


def retrain(
    evolution: Evolution,
    scores: Scores,
    design: Design,
    held_out: np.ndarray,
    workers: Workers,
    seed: int,
) -> Retrained:
    """Train on each set of the design, as ``scores`` pick it, and predict ``held_out`` values."""
    n_inputs, rng = int(held_out.shape[1]), np.random.default_rng(seed)
    orders = orders_of(scores, rng.random(n_inputs))  # so that no column gains by its position

    def inputs_of(pick: Pick) -> tuple[int, ...]:
        order = rng.permutation(n_inputs) if pick.set == "random" else orders[pick.measure]
        return tuple(sorted((order[::-1] if pick.set == "bottom" else order)[: pick.k].tolist()))

    sets = {p: inputs_of(p) for p in (*design.curve, *design.tested, design.all_but_the_best)}
    distinct = list(dict.fromkeys(sets.values()))
    table = evolution.evaluator.encoding.transform(held_out)

    models = [_nearer_in_size(evolution, len(inputs)) for inputs in distinct]
    voters = [
        _adapted(evolution, member.candidate, np.isin(np.arange(n_inputs), inputs))
        for inputs, committee in zip(distinct, models, strict=True)
        for member in islice(cycle(committee.members), design.votes)
    ]
    repeats = [*range(design.votes)] * len(distinct)
    networks = iter(workers.spread(NetEvaluator.train_on_all, evolution.evaluator, voters, repeats))
    predicted = {
        inputs: _vote(evolution, [*islice(networks, design.votes)], committee.slope, table)
        for inputs, committee in zip(distinct, models, strict=True)
    }
    by_pick = {pick: predicted[inputs] for pick, inputs in sets.items()}
    return Retrained(by_pick, int(orders[CONSENSUS][0]), len(voters))


def _nearer_in_size(evolution: Evolution, size: int) -> Committee:
    """Choose whose settings to train with. Only the size of a set decides, never its ranking."""
    committees = evolution.committee, evolution.full_committee
    return min(committees, key=lambda committee: abs(math.log(committee.size / size)))


def _vote(
    evolution: Evolution, networks: list[Network], slope: float, table: np.ndarray
) -> np.ndarray:
    if logits := [network.logits(table) for network in networks if not network.diverged]:
        return evolution.election.predictions(np.mean(logits, axis=0), slope)
    chance = np.zeros((len(table), evolution.evaluator.n_outputs))
    return evolution.election.predictions(chance, 0.0)


def _adapted(evolution: Evolution, member: Candidate, mask: np.ndarray) -> Candidate:
    """Ease a lasso that was tuned to silence inputs, or it would silence a set of weak ones."""
    settings = dict(member.settings)
    if "group_lasso" in settings and not mask.all():
        n_groups = len(np.unique(evolution.evaluator.groups))
        ceiling = _LASSO * math.sqrt(math.log1p(mask.sum()) / n_groups)
        settings["group_lasso"] = min(settings["group_lasso"], ceiling)
    return evolution.search.space.decode(mask, settings)
