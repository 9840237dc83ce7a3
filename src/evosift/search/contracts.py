"""What strategies, evaluators and the loop say to each other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

ALL_ROWS = -1
"""The fold that learns from every row and holds none out. It yields reliance and no score."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """A mask over the inputs, and a model's settings.

    A mask that was worked out from trained models has seen their rows, and scoring it on those
    rows would flatter it. Such a candidate brings ``fold_masks``: for each fold, the mask that
    the same steps give from that fold's training rows alone.
    """

    mask: np.ndarray
    settings: Mapping[str, Any]
    fold_masks: np.ndarray | None = None
    genome: Any = None
    """The strategy's own record of the candidate. Nothing else reads it."""

    @property
    def size(self) -> int:
        """The number of inputs."""
        return int(np.count_nonzero(self.mask))

    def mask_for(self, fold: int) -> np.ndarray:
        """Return the mask to train with on a fold."""
        return self.mask if self.fold_masks is None or fold == ALL_ROWS else self.fold_masks[fold]


@dataclass(frozen=True, eq=False)
class FoldScore:
    """One candidate on one fold. A failed fit has NaN metrics."""

    metrics: dict[str, float]
    reliance: np.ndarray | None = None
    """How much the fitted model leans on each input: at least 0, and 0 outside its mask."""
    logits: np.ndarray | None = None
    """Networks' outputs on the held-out rows."""


@dataclass(frozen=True, eq=False)
class Evaluation:
    """What became of a candidate."""

    candidate: Candidate
    fitness: float
    """Higher is better. A candidate that failed, or was stopped early, has minus infinity."""
    metrics: dict[str, float]
    """Means over the folds that it ran on."""
    fold_scores: dict[int, FoldScore] = field(repr=False)
    generation: int = 0

    @property
    def size(self) -> int:
        """The number of inputs."""
        return self.candidate.size

    @property
    def is_complete(self) -> bool:
        """Whether it was scored on every fold."""
        return self.fitness > -np.inf


class Evaluator(Protocol):
    """Trains and scores candidates. It can be pickled, and called from many threads at once."""

    n_folds: int

    def evaluate(self, candidates: Sequence[Candidate], fold: int) -> list[FoldScore]:
        """Return a fold score for each candidate, whatever its companions."""

    def batches(self, candidates: Sequence[Candidate], fold: int) -> list[list[int]]:
        """Divide candidates into the tasks that workers take, by position."""
