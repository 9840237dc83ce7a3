"""From a search's evaluations to the networks of the final model, and their calibration.

Picking the best of many candidates on few groups mostly picks luck. So the simpler choice stands
until held-out groups show that another is better: near-linear networks before flexible ones, and
all inputs before a selection.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evosift.errors import EvosiftError
from evosift.nets.ensemble import Ensemble
from evosift.search.contracts import Evaluation
from evosift.search.net_evaluator import NetEvaluator
from evosift.tables.splits import sample_of
from evosift.workers import Workers

SEATS = 8
_SHORTLIST, _SIZES_TO_TRY = 16, 5
_MOST_LOGITS = 20_000
_SLOPES = 2.0 ** np.arange(-4, 1.1, 0.25)
_SLOPE_PRIOR = 3.0
_ERRORS_TO_BEAT_LINEAR = 2.5
# The share of skill that may be given up for fewer inputs. R² shows a loss in full, AUC less.
_TOLERANCE = {"linear": 0.012, "logistic": 0.02, "softmax": 0.02}


@dataclass(frozen=True, eq=False)
class Committee:
    """Candidates that vote, leader first and with repeats, and their vote on the held-out rows."""

    members: list[Evaluation]
    logits: np.ndarray
    slope: float

    @property
    def mask(self) -> np.ndarray:
        """The inputs that any member reads."""
        return np.logical_or.reduce([member.candidate.mask for member in self.members])

    @property
    def size(self) -> int:
        """The number of those inputs."""
        return int(self.mask.sum())


class Election:
    """Forms committees from the predictions that the search's folds have already made."""

    def __init__(self, evaluator: NetEvaluator, size_cost: float) -> None:
        self._evaluator, self._size_cost = evaluator, size_cost
        rows = np.concatenate([fold.test for fold in evaluator.folds])
        room = _MOST_LOGITS // min(evaluator.n_outputs, 10)
        self._sample = sample_of(len(rows), room, 0)
        rows = rows[self._sample]
        self._truth = evaluator.truth[rows]
        self._shares = evaluator.weights[rows] / evaluator.weights[rows].sum()
        self._groups = np.unique(evaluator.groups[rows], return_inverse=True)[1]
        self._n_groups = int(self._groups.max()) + 1
        if evaluator.output == "logistic":  # what can be learnt is set by the rarer class
            self._n_groups = 2 * max(
                1, min(len(set(self._groups[self._truth == k])) for k in (0, 1))
            )

    def predictions(self, logits: np.ndarray, slope: float | np.ndarray) -> np.ndarray:
        """Return predictions from logits that are drawn towards chance, or away, by ``slope``."""
        chance = self._evaluator.chance_logits
        return self._evaluator.predictions(chance + slope * (logits - chance))

    def _row_losses(self, logits: np.ndarray, slope: float | np.ndarray = 1.0) -> np.ndarray:
        """Return each row's part in the loss, as a share of the loss of chance."""
        losses = self._evaluator.task.losses(self._truth, self.predictions(logits, slope))
        return losses * (self._shares / self._evaluator.chance_loss)

    def _logits(self, evaluation: Evaluation) -> np.ndarray:
        fold_scores = (evaluation.fold_scores[fold] for fold in range(self._evaluator.n_folds))
        return np.concatenate([np.asarray(t.logits) for t in fold_scores])[self._sample].astype(
            float
        )

    def seat(self, members: Sequence[Evaluation]) -> Committee:
        """Calibrate a vote by the slope of least held-out loss, kept near 1 if groups are few."""
        logits = np.mean([self._logits(member) for member in members], axis=0)
        losses = self._row_losses(logits, _SLOPES[:, None, None]).sum(axis=1)
        doubt = _SLOPE_PRIOR * np.log(_SLOPES) ** 2 / self._n_groups
        return Committee(list(members), logits, float(_SLOPES[np.argmin(losses + doubt)]))

    def elect(self, ranked: Sequence[Evaluation], cap: int) -> Committee:
        """Seat the first, then one by one whoever most improves the vote (Caruana et al. 2004)."""
        shortlist = [evaluation for evaluation in ranked if evaluation.size <= cap][:_SHORTLIST]
        logits = np.array([self._logits(evaluation) for evaluation in shortlist])
        masks = np.array([evaluation.candidate.mask for evaluation in shortlist])
        seated = [0]
        while len(seated) < SEATS:
            sizes = (masks | masks[seated].any(axis=0)).sum(axis=1)
            votes = (logits[seated].sum(axis=0) + logits) / (len(seated) + 1)
            costs = self._row_losses(votes).sum(axis=1) + self._size_cost * np.log(sizes)
            seated.append(int(np.argmin(np.where(sizes <= cap, costs, np.inf))))
        return self.seat([shortlist[index] for index in seated])

    def skill(self, committee: Committee) -> float:
        """Return the share of chance's loss that a vote removes on the search's folds."""
        return 1 - self._row_losses(committee.logits, committee.slope).sum()

    def _excess(self, first: Committee, second: Committee) -> tuple[float, float]:
        """Return how much more ``first`` loses than ``second``, and the standard error."""
        excess = self._row_losses(first.logits, first.slope)
        excess -= self._row_losses(second.logits, second.slope)
        by_group = np.bincount(self._groups, excess - excess.sum() * self._shares)
        return excess.sum(), np.sqrt((by_group**2).sum())

    def steadied(self, elected: Committee, near_linear: Sequence[Evaluation]) -> Committee:
        """Give near-linear networks half the seats, unless the elected clearly beat them."""
        if not near_linear:
            return elected
        excess, error = self._excess(elected, self.seat(near_linear))
        if excess + _ERRORS_TO_BEAT_LINEAR * error < 0:
            return elected
        half = SEATS // 2
        return self.seat([*elected.members[:half], *(list(near_linear) * half)[:half]])

    def smallest(self, ranked: Sequence[Evaluation], cap: int, full: Committee | None) -> Committee:
        """Return the vote on the fewest inputs that is as good as the best.

        It must also be shown to be as good as ``full``, which otherwise wins.
        """
        best = self.elect(ranked, cap)
        rivals = [best] if full is None else [best, full]
        skill = max(0, *(self.skill(rival) for rival in rivals))
        tolerance = _TOLERANCE[self._evaluator.output] * skill

        def is_good_enough(committee: Committee) -> bool:
            if full is not None:
                excess, error = self._excess(committee, full)
                # Dropping a few inputs buys little, so it has to be all the surer.
                errors = 0.5 + 3 * committee.size / full.size + 30 / self._n_groups
                if excess + errors * error > tolerance:
                    return False
            return self._excess(committee, best)[0] <= 0.4 * tolerance

        sizes = np.unique([evaluation.size for evaluation in ranked[:_SHORTLIST]])
        for size in np.unique(np.quantile(sizes, np.linspace(0, 1, _SIZES_TO_TRY), method="lower")):
            if is_good_enough(committee := self.elect(ranked, size)):
                return committee
        return best if full is None or is_good_enough(best) else full

    def hedged(self, full: Committee, ranked: Sequence[Evaluation]) -> Committee:
        """Give selections half the seats if they seem better than ``full``, though not surely."""
        best = self.elect(ranked, full.size)
        if self._excess(best, full)[0] >= 0:
            return full
        return self.seat([*full.members[::2], *best.members[: SEATS // 2]])

    def train(self, committee: Committee, workers: Workers) -> Ensemble:
        """Train every seat on all rows, each from its own random start."""
        evaluator = self._evaluator
        candidates = [member.candidate for member in committee.members]
        trained = workers.spread(
            NetEvaluator.train_on_all, evaluator, candidates, range(len(candidates))
        )
        networks = tuple(network for network in trained if not network.diverged)
        if not networks:
            raise EvosiftError("The chosen networks diverged on all rows. Lower the learning rate.")
        towards_chance = (1 - committee.slope) * evaluator.chance_logits
        offset = evaluator.centre + evaluator.scale * towards_chance
        return Ensemble(networks, evaluator.scale * committee.slope, offset)
