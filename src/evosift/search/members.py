"""The members of the final model, and the rule that weighs them.

A member is a candidate with predictions for the inner folds' held-out rows. The best of many on
few groups is mostly the luckiest, so members share the weight, and share it more evenly the fewer
the groups are. ``benchmarks/quality.py`` chose the rule and its constants.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from evosift.search.contracts import Candidate, Evaluation
from evosift.search.fitness import SIZE_COST
from evosift.search.net_evaluator import NetEvaluator
from evosift.tables.splits import sample_of

N_NETWORKS = 8
"""Weights are rounded to eighths, each a network with a random start of its own."""
_SHARPNESS = 1.5
"""Scores are level for values from 1 to 3."""
_OPTIMISM = 250.0
"""An evolved candidate's parents were picked on the folds that score it, which flatters it most
where groups are few. Its weight is cut by e to the power of this over the groups."""
_PRICE_OF_INPUTS = 0.01
"""The share of skill that e times fewer inputs are worth. Twice as much begins to cost score."""
_SLOPES = 2.0 ** np.arange(-4, 1.1, 0.25)
"""From almost no use of the members to twice their confidence."""


@dataclass(frozen=True, eq=False)
class Member:
    """A candidate, and its logits on the rows that ``HeldOutLoss`` scores."""

    candidate: Candidate
    logits: np.ndarray
    is_evolved: bool = False
    slope: float = 1.0
    """What its logits have been multiplied by, about chance."""


class HeldOutLoss:
    """The loss of any logits on the inner folds, as a share of the loss of chance."""

    def __init__(self, evaluator: NetEvaluator) -> None:
        self.evaluator = evaluator
        rows = np.concatenate([fold.test for fold in evaluator.folds])
        self._sample = sample_of(len(rows), 20_000 // min(evaluator.n_outputs, 10), 0)  # for speed
        rows = rows[self._sample]
        self._truth = evaluator.truth[rows]
        self._shares = evaluator.weights[rows] / evaluator.weights[rows].sum()
        self._groups = np.unique(evaluator.groups[rows], return_inverse=True)[1]
        self.n_groups = evaluator.task.informative_groups(self._truth, self._groups)

    def member(self, evaluation: Evaluation) -> Member:
        """Gather a candidate's logits."""
        scores = (evaluation.fold_scores[fold] for fold in range(self.evaluator.n_folds))
        logits = np.concatenate([np.asarray(each.logits) for each in scores])
        logits, chance = logits[self._sample].astype(float), self.evaluator.chance_logits
        # Least squares gives no probabilities of its own.
        slope = self.best_slope(logits) if "method" in evaluation.candidate.settings else 1.0
        calibrated = chance + slope * (logits - chance)
        return Member(evaluation.candidate, calibrated, evaluation.generation > 0, slope)

    def __call__(self, logits: np.ndarray, slope: float = 1.0) -> float:
        return float(self.by_row(logits, slope).sum())

    def by_row(self, logits: np.ndarray, slope: float | np.ndarray) -> np.ndarray:
        """Return each row's part in the loss, with logits drawn towards chance by ``slope``."""
        evaluator, chance = self.evaluator, self.evaluator.chance_logits
        predicted = evaluator.predictions(chance + slope * (logits - chance))
        return evaluator.task.losses(self._truth, predicted) * self._shares / evaluator.chance_loss

    def best_slope(self, logits: np.ndarray) -> float:
        """Return the calibration of least loss. A normal prior on its logarithm holds it near 1."""
        losses = self.by_row(logits, _SLOPES[:, None, None]).sum(axis=1)
        return float(_SLOPES[np.argmin(losses + 3 * np.log(_SLOPES) ** 2 / self.n_groups)])

    def standard_error(self, by_row: np.ndarray) -> float:
        """Return the standard error, over groups, of the sum of some rows' parts."""
        centred = by_row - by_row.sum() * self._shares
        return float(np.linalg.norm(np.bincount(self._groups, centred)))


def weigh(members: Sequence[Member], loss: HeldOutLoss, cap: int | None = None) -> list[Member]:
    """Return the member that each network is trained as, the heaviest first.

    A member weighs ``(cost + 6 / groups) ** -(1.5 √groups)``, and less if it was evolved. Its cost
    is its loss plus the search's cost of its inputs.

    Together the members may read ``cap`` inputs, and fewer if that is shown to be
    worth it: if the extra loss plus its standard error is below the price of the inputs saved.
    """

    def optimism(blend: Sequence[Member]) -> float:
        return _OPTIMISM / loss.n_groups * float(np.mean([each.is_evolved for each in blend]))

    sizes = np.array([member.candidate.size for member in members])
    costs = np.array([loss(member.logits) for member in members]) + SIZE_COST * np.log(sizes)
    # A loss near zero on few groups is as much luck as skill, so a few mistakes are added to each.
    log_weights = -_SHARPNESS * np.sqrt(loss.n_groups) * np.log(costs + 6 / loss.n_groups)
    log_weights -= [optimism([member]) for member in members]
    order = np.argsort(-log_weights, kind="stable")
    ranked, log_weights = [members[at] for at in order], log_weights[order]

    def calibrated_loss(blend: Sequence[Member]) -> np.ndarray:
        logits = np.mean([member.logits for member in blend], axis=0)
        return loss.by_row(logits, loss.best_slope(logits))

    widest = _share_out(ranked, log_weights, cap or len(ranked[0].candidate.mask))
    widest_loss, widest_size = calibrated_loss(widest), _size(widest)
    price = _PRICE_OF_INPUTS * max(0.0, 1 - widest_loss.sum())

    def net_cost(blend: Sequence[Member]) -> float:
        extra = calibrated_loss(blend) - widest_loss
        doubt = max(0.0, optimism(blend) - optimism(widest)) / (_SHARPNESS * np.sqrt(loss.n_groups))
        worst = extra.sum() + loss.standard_error(extra) + doubt * widest_loss.sum()
        return worst + price * np.log(_size(blend) / widest_size)

    narrower = (
        _share_out(ranked, log_weights, size) for size in np.unique(sizes[sizes < widest_size])
    )
    best = min(dict.fromkeys([widest, *narrower]), key=net_cost)
    return list(best)


def _share_out(ranked: list[Member], log_weights: np.ndarray, cap: int) -> tuple[Member, ...]:
    """Round the weights of the best members that together read at most ``cap`` inputs."""
    used, kept = np.zeros_like(ranked[0].candidate.mask), []
    for at, member in enumerate(ranked):
        if np.count_nonzero(wider := used | member.candidate.mask) <= cap:
            used = wider
            kept.append(at)
    middles = (np.arange(N_NETWORKS) + 0.5) / N_NETWORKS
    places = np.searchsorted(special.softmax(log_weights[kept]).cumsum(), middles)
    return tuple(ranked[kept[place]] for place in places)


def _size(blend: Sequence[Member]) -> int:
    return int(np.logical_or.reduce([member.candidate.mask for member in blend]).sum())
