"""The kinds of outcome. A task owns its link, loss, metric, chance level and strata.

``truth`` has an entry for each row. ``predicted`` is what ``link`` returns, and may have leading
axes, one entry for each model or repeat.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import special

from evosift import metrics
from evosift.errors import listing


@dataclass(frozen=True)
class Task(ABC):
    """What is predicted: the column ``name``, and its ``classes`` if it has any."""

    name: str
    classes: tuple[Any, ...] = ()

    kind: ClassVar[str]
    metric: ClassVar[str]
    chance: ClassVar[float]
    """The metric of a model that knows nothing."""

    @property
    @abstractmethod
    def output(self) -> str:
        """The networks' output layer, which decides the loss that they are trained on."""

    @property
    def n_outputs(self) -> int:
        """The units in that layer."""
        return len(self.classes) if self.output == "softmax" else 1

    @property
    @abstractmethod
    def description(self) -> str:
        """The outcome in words."""

    @property
    @abstractmethod
    def fitness_terms(self) -> Mapping[str, metrics.Metric]:
        """The metrics that a search may be asked to weigh."""

    @abstractmethod
    def link(self, logits: np.ndarray) -> np.ndarray:
        """Turn (..., outputs) into predictions."""

    @abstractmethod
    def losses(self, truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Return each row's loss."""

    @abstractmethod
    def score(self, truth: np.ndarray, predicted: np.ndarray, weights: Any = None) -> float:
        """Return the ``metric``."""

    @abstractmethod
    def constant(self, truth: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """Return the best prediction that needs no inputs."""

    @abstractmethod
    def constant_logits(self, truth: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """Return the logits of that prediction, one for each output."""

    @abstractmethod
    def chance_loss(self, truth: np.ndarray, weights: np.ndarray | None = None) -> float:
        """Return its mean loss."""

    @abstractmethod
    def as_numbers(self, truth: np.ndarray) -> np.ndarray:
        """Return the outcome as (rows, outputs) floats, for methods of least squares."""

    @abstractmethod
    def strata(self, truth: np.ndarray, group: np.ndarray, n_folds: int) -> np.ndarray:
        """Return a stratum for each of the groups 0, 1, 2..., to be spread over the folds."""

    @abstractmethod
    def columns(self, predicted: np.ndarray, thresholds: np.ndarray) -> dict[str, np.ndarray]:
        """Return predictions as the columns that users get."""

    @abstractmethod
    def other_metrics(
        self, truth: np.ndarray, predicted: np.ndarray, thresholds: np.ndarray, weights: np.ndarray
    ) -> dict[str, float]:
        """Return the familiar metrics that go beside the headline."""

    def standardisation(self, truth: np.ndarray, weights: np.ndarray | None) -> tuple[float, float]:
        """Return the centre and scale in which networks learn the outcome."""
        return 0.0, 1.0

    def loss(self, truth: np.ndarray, predicted: np.ndarray, weights: Any = None) -> float:
        """Return the mean loss."""
        return metrics.mean(self.losses(truth, predicted), weights)

    def informative_groups(self, truth: np.ndarray, groups: np.ndarray) -> int:
        """Return the number of groups that bounds what can be learnt."""
        return len(np.unique(groups))

    def labels(self, truth: np.ndarray) -> np.ndarray:
        """Return outcomes as the user wrote them."""
        return truth


class Regression(Task):
    """A quantity. ``truth`` holds floats, and a prediction is a value."""

    kind, metric, chance = "regression", "r2", 0.0
    output, description = "linear", "a number (regression)"

    @property
    def fitness_terms(self) -> Mapping[str, metrics.Metric]:
        return {"r2": metrics.r2, "loss": self.loss}

    def link(self, logits: np.ndarray) -> np.ndarray:
        return np.asarray(logits, np.float64)[..., 0]

    def losses(self, truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return (predicted - truth) ** 2

    def score(self, truth: np.ndarray, predicted: np.ndarray, weights: Any = None) -> float:
        return metrics.r2(truth, predicted, weights)

    def constant(self, truth: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        return np.array(metrics.mean(truth, weights))

    def constant_logits(self, truth: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        return self.constant(truth, weights)[None]

    def chance_loss(self, truth: np.ndarray, weights: np.ndarray | None = None) -> float:
        return metrics.variance(truth, weights)

    def as_numbers(self, truth: np.ndarray) -> np.ndarray:
        return truth[:, None]

    def strata(self, truth: np.ndarray, group: np.ndarray, n_folds: int) -> np.ndarray:
        means = np.bincount(group, truth) / np.bincount(group)
        return np.argsort(np.argsort(means, kind="stable")) // n_folds

    def columns(self, predicted: np.ndarray, thresholds: np.ndarray) -> dict[str, np.ndarray]:
        return {"prediction": predicted}

    def other_metrics(
        self, truth: np.ndarray, predicted: np.ndarray, thresholds: np.ndarray, weights: np.ndarray
    ) -> dict[str, float]:
        return {
            "rmse": self.loss(truth, predicted, weights) ** 0.5,
            "mae": metrics.mean(np.abs(truth - predicted), weights),
        }

    def standardisation(self, truth: np.ndarray, weights: np.ndarray | None) -> tuple[float, float]:
        return metrics.mean(truth, weights), metrics.variance(truth, weights) ** 0.5 or 1.0


class Classification(Task):
    """Classes, of which the second of two is the positive one.

    ``truth`` holds class numbers, and a prediction is a probability for each class.
    """

    kind, metric, chance = "classification", "auc", 0.5

    @property
    def output(self) -> str:
        return "logistic" if len(self.classes) == 2 else "softmax"

    @property
    def description(self) -> str:
        if len(self.classes) == 2:
            return f"two classes, {self.classes[1]!r} (positive) against {self.classes[0]!r}"
        return f"{len(self.classes)} classes ({listing(self.classes)})"

    @property
    def fitness_terms(self) -> Mapping[str, metrics.Metric]:
        terms = {"accuracy": metrics.accuracy, "auc": metrics.auc_of_any_fold, "loss": self.loss}
        mistakes = {
            "false_positives": metrics.false_positives,
            "false_negatives": metrics.false_negatives,
        }
        return {**terms, **mistakes} if len(self.classes) == 2 else terms

    def link(self, logits: np.ndarray) -> np.ndarray:
        logits = np.asarray(logits, np.float64)
        if logits.shape[-1] == 1:
            return special.expit(logits * np.array([-1.0, 1.0]))
        return special.softmax(logits, axis=-1)

    def losses(self, truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return metrics.log_losses(truth, predicted)

    def score(self, truth: np.ndarray, predicted: np.ndarray, weights: Any = None) -> float:
        return metrics.auc(truth, predicted, weights)

    def constant(self, truth: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        totals = np.bincount(truth, weights, len(self.classes))
        return totals / totals.sum()

    def constant_logits(self, truth: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        logits = np.log(np.maximum(self.constant(truth, weights), metrics.SMALLEST_PROBABILITY))
        return np.diff(logits) if self.n_outputs == 1 else logits

    def chance_loss(self, truth: np.ndarray, weights: np.ndarray | None = None) -> float:
        return float(special.entr(self.constant(truth, weights)).sum())

    def as_numbers(self, truth: np.ndarray) -> np.ndarray:
        return np.eye(len(self.classes))[truth][:, -self.n_outputs :]

    def strata(self, truth: np.ndarray, group: np.ndarray, n_folds: int) -> np.ndarray:
        """A group counts for the rarest class that it holds."""
        holds = np.zeros((group.max() + 1, len(self.classes)), bool)
        holds[group, truth] = True
        return holds[:, np.argsort(holds.sum(axis=0), kind="stable")].argmax(axis=1)

    def columns(self, predicted: np.ndarray, thresholds: np.ndarray) -> dict[str, np.ndarray]:
        chances = {f"probability_{label}": predicted[:, k] for k, label in enumerate(self.classes)}
        return {"prediction": self.labels(metrics.decide(predicted, thresholds)), **chances}

    def other_metrics(
        self, truth: np.ndarray, predicted: np.ndarray, thresholds: np.ndarray, weights: np.ndarray
    ) -> dict[str, float]:
        decided = metrics.decide(predicted, thresholds)
        table = metrics.confusion(truth, decided, len(self.classes), weights)
        recalls = metrics.recalls(table)
        of_two = {"sensitivity": recalls[1], "specificity": recalls[0]} if len(table) == 2 else {}
        return {
            "balanced_accuracy": float(np.nanmean(recalls)),
            **of_two,
            "accuracy": table.trace() / table.sum(),
            "log_loss": self.loss(truth, predicted, weights),
        }

    def informative_groups(self, truth: np.ndarray, groups: np.ndarray) -> int:
        if len(self.classes) > 2:
            return len(np.unique(groups))
        return 2 * max(1, min(len(np.unique(groups[truth == k])) for k in (0, 1)))  # the rarer

    def labels(self, truth: np.ndarray) -> np.ndarray:
        is_text = any(isinstance(label, str) for label in self.classes)
        return np.array(self.classes, object if is_text else None)[truth]


TASKS: dict[str, type[Task]] = {task.kind: task for task in (Classification, Regression)}


def task_of(name: str, classes: Sequence[Any] = ()) -> Task:
    """Return a classification, or a regression if there are no classes."""
    return Classification(name, tuple(classes)) if len(classes) else Regression(name)
