"""From a search's outcomes to the networks of the final model, and their calibration."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evosift import metrics
from evosift.errors import EvosiftError
from evosift.nets.ensemble import Ensemble
from evosift.nets.network import Network
from evosift.search.contracts import ALL_ROWS, Candidate, Outcome
from evosift.search.net_evaluator import NetEvaluator
from evosift.workers import Workers

SEATS = 8
_SHORTLIST = 16
_SLOPES = 2.0 ** np.arange(-4, 1.1, 0.25)
_TOLERANCE, _DOUBT = 0.02, 1.0


@dataclass(frozen=True, eq=False)
class Committee:
    """Candidates that vote, best first and with repeats, and their vote on the held-out rows."""

    members: list[Outcome]
    logits: np.ndarray
    slope: float

    @property
    def size(self) -> int:
        """The number of inputs that any member uses."""
        return int(np.any([member.candidate.mask for member in self.members], axis=0).sum())


class Election:
    """Forms committees from the predictions that the search's folds have already made."""

    def __init__(self, evaluator: NetEvaluator, size_cost: float) -> None:
        self._evaluator, self._size_cost = evaluator, size_cost
        self.rows = np.concatenate([fold.test for fold in evaluator.folds])
        self._truth, self._weights = evaluator.truth[self.rows], evaluator.weights[self.rows]
        self._groups = np.unique(evaluator.groups[self.rows], return_inverse=True)[1]
        self._prior = self._chance_logits()

    def _chance_logits(self) -> np.ndarray:
        """Return the logits of a model that knows only the mean, or the classes' shares."""
        evaluator = self._evaluator
        if evaluator.output == "linear":
            mean = metrics.mean(evaluator.truth, evaluator.weights)
            return np.array([(mean - evaluator.centre) / evaluator.scale])
        shares = metrics.class_shares(
            evaluator.truth, max(2, evaluator.n_outputs), evaluator.weights
        )
        logits = np.log(np.maximum(shares, 1e-6))
        return np.diff(logits) if evaluator.output == "logistic" else logits

    def _held_out_logits(self, outcome: Outcome) -> np.ndarray:
        folds = range(self._evaluator.n_folds)
        return np.concatenate([np.asarray(outcome.trials[f].logits, np.float64) for f in folds])

    def predictions(self, logits: np.ndarray, slope: float | np.ndarray) -> np.ndarray:
        """Return predictions from logits that are drawn towards chance, or away, by ``slope``."""
        return self._evaluator.predictions(self._prior + slope * (logits - self._prior))

    def _row_losses(self, logits: np.ndarray, slope: float | np.ndarray) -> np.ndarray:
        losses = metrics.row_losses(self._truth, self.predictions(logits, slope))
        return losses / self._evaluator.chance_loss

    def _loss(self, logits: np.ndarray, slope: float = 1.0) -> float:
        return metrics.mean(self._row_losses(logits, slope), self._weights)

    def _calibrate(self, logits: np.ndarray) -> float:
        """Find the slope with the least held-out loss. With few groups, stay nearer to 1."""
        doubt = 0.5 * np.log(_SLOPES) ** 2 / (self._groups.max() + 1)
        return float(_SLOPES[np.argmin([self._loss(logits, slope) for slope in _SLOPES] + doubt)])

    def single(self, outcome: Outcome) -> Committee:
        """Seat one candidate alone."""
        logits = self._held_out_logits(outcome)
        return Committee([outcome], logits, self._calibrate(logits))

    def elect(self, ranked: Sequence[Outcome], cap: int) -> Committee:
        """Fill the seats one by one with whoever most improves the vote (Caruana et al. 2004)."""
        shortlist = {outcome: self._held_out_logits(outcome) for outcome in ranked[:_SHORTLIST]}
        members = [ranked[0]]
        votes, union = shortlist[ranked[0]].copy(), ranked[0].candidate.mask

        def cost(outcome: Outcome) -> float:
            size = np.count_nonzero(union | outcome.candidate.mask)
            vote = (votes + shortlist[outcome]) / (len(members) + 1)
            return self._loss(vote) + self._size_cost * np.log(size) if size <= cap else np.inf

        while len(members) < SEATS:
            members.append(min(shortlist, key=cost))
            votes += shortlist[members[-1]]
            union = union | members[-1].candidate.mask
        return Committee(members, votes / SEATS, self._calibrate(votes / SEATS))

    def has_earned_its_place(self, small: Committee, full: Committee) -> bool:
        """Is the smaller committee shown, over groups, to keep nearly all the full one's skill?"""
        small_losses, full_losses = (self._row_losses(c.logits, c.slope) for c in (small, full))
        weights = self._weights / self._weights.sum()
        excess = ((small_losses - full_losses) * weights).sum()
        by_group = np.bincount(self._groups, (small_losses - full_losses - excess) * weights)
        skill = max(0.0, 1 - (full_losses * weights).sum())
        return bool(excess + _DOUBT * np.sqrt((by_group**2).sum()) <= _TOLERANCE * skill)

    def train(self, committee: Committee, workers: Workers) -> Ensemble:
        """Train every seat on all rows, each from its own random start."""
        evaluator = self._evaluator
        candidates = [member.candidate for member in committee.members]
        trained = workers.spread(_train_seat, evaluator, range(len(candidates)), candidates)
        networks = tuple(network for network in trained if not network.diverged)
        if not networks:
            raise EvosiftError("The chosen networks diverged on all rows. Lower the learning rate.")
        offset = evaluator.centre + evaluator.scale * (1 - committee.slope) * self._prior
        return Ensemble(networks, evaluator.scale * committee.slope, offset)


def _train_seat(evaluator: NetEvaluator, seat: int, candidate: Candidate) -> Network:
    return evaluator.train([candidate], ALL_ROWS, seat)[0]
