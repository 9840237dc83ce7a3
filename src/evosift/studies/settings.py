"""Everything that decides a study's result, apart from its table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

from evosift.errors import EvosiftError

_LISTS = ("ignore", "use", "baseline", "always_keep")
_SMALLEST = {"folds": 2, "repeats": 1, "permutations": 0, "gap": 0}


@dataclass(frozen=True)
class StudySettings:
    """The options of ``evosift.study``, which documents them."""

    target: str
    group: str | None = None
    group_pattern: str | None = None
    unit: str | None = None
    ignore: Sequence[str] = ()
    use: Sequence[str] = ()
    task: str | None = None
    positive: Any = None

    baseline: Sequence[str] = ()
    normalise_within: str | None = None
    order: str | None = None
    gap: int | None = None
    fold: str | None = None
    folds: int = 5
    repeats: int | None = None
    permutations: int = 0

    strategy: str = "guided"
    n_candidates: int | None = None
    max_time: float | None = None
    max_features: int | None = None
    always_keep: Sequence[str] = ()
    feature_groups: Sequence[Sequence[str]] = ()
    space: Mapping[str, Any] = field(default_factory=dict)
    fitness: Any = None
    from_defaults: bool = False

    rank_inputs: bool = True
    ebm: bool = False
    map_subject: str | None = None
    random_state: int = 0

    @property
    def label_columns(self) -> list[str]:
        """The columns whose cells stay as written, so that subjects 1.1 and 1.10 stay apart."""
        return [name for name in (self.group, self.unit, self.normalise_within) if name]

    def __post_init__(self) -> None:
        for name in _LISTS:
            value = getattr(self, name)
            names = [value] if isinstance(value, str) else [] if value is None else list(value)
            object.__setattr__(self, name, names)
        ties: Any = self.feature_groups or ()
        ties = ties.values() if isinstance(ties, Mapping) else ties
        object.__setattr__(
            self, "feature_groups", [[t] if isinstance(t, str) else list(t) for t in ties]
        )
        for name, smallest in _SMALLEST.items():
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Integral) and int(value) >= smallest):
                raise EvosiftError(f"{name} must be a whole number from {smallest}, not {value!r}.")
        if self.max_time is not None and not self.max_time > 0:
            raise EvosiftError(f"The time must be some seconds above 0, not {self.max_time!r}.")
        if self.gap is not None and self.order is None:
            raise EvosiftError("--gap needs --order, to name the column that holds the time.")
