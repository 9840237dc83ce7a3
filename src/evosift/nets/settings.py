"""The settings of one network."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

from evosift.errors import EvosiftError, check_choice

# A name's position is its code in the kernels.
ACTIVATIONS = ("relu", "sigmoid", "tanh", "identity")
OPTIMIZERS = ("sgd", "adam")
OUTPUTS = ("linear", "logistic", "softmax")
SCHEDULES = ("constant", "linear")
MAX_HIDDEN = 100_000  # so that a mistyped size is refused before it is allocated


@dataclass(frozen=True)
class NetSettings:
    """One hidden layer and how to train it. ``batch_size=None`` is the full batch."""

    hidden: int = 14
    activation: str = "relu"
    optimizer: str = "sgd"
    learning_rate: float = 0.002
    momentum: float = 0.8
    weight_decay: float = 0.002
    batch_size: int | None = 200
    epochs: int = 100
    group_lasso: float = 0.0
    schedule: str = "constant"

    def __post_init__(self) -> None:
        check_choice("activation", self.activation, ACTIVATIONS)
        check_choice("optimizer", self.optimizer, OPTIMIZERS)
        check_choice("schedule", self.schedule, SCHEDULES)
        self._check("hidden", Integral, 1, MAX_HIDDEN)
        self._check("epochs", Integral, 0)
        if self.batch_size is not None:
            self._check("batch_size", Integral, 1)
        for name in ("learning_rate", "weight_decay", "group_lasso"):
            self._check(name, Real, 0)
        self._check("momentum", Real, 0, 1)

    def _check(self, name: str, kind: type, low: float, high: float = math.inf) -> None:
        value = getattr(self, name)
        if not (isinstance(value, kind) and low <= value <= high and value != math.inf):  # type: ignore[operator]
            noun = "a whole number" if kind is Integral else "a number"
            span = f"of {low} or more" if high == math.inf else f"from {low} to {high:,}"
            raise EvosiftError(f"{name} must be {noun} {span}, not {value!r}.")
