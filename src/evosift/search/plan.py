"""What the user asks of a search, by input name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

import numpy as np

from evosift.errors import EvosiftError, check_choice
from evosift.search.contracts import Strategy
from evosift.search.families import find_families
from evosift.search.space import SearchSpace
from evosift.search.strategies import STRATEGIES
from evosift.tables.names import match_columns


@dataclass(frozen=True)
class Plan:
    """Inputs are given by name or by position."""

    strategy: str = "guided"
    n_candidates: int | None = None
    max_features: int | None = None
    always_keep: Sequence[str | int] = ()
    feature_groups: Sequence[Sequence[str | int]] = ()
    space: Mapping[str, Any] = field(default_factory=dict)
    """Settings to search in place of the default ones, as ``as_genes`` reads them."""
    fitness: Any = None
    """As ``net_fitness`` reads it."""
    starts: Sequence[Mapping[str, Any]] | str = ()
    """Candidates to try first: some settings, and under ``"features"`` perhaps their inputs.
    ``"defaults"`` starts from every input and sensible settings."""
    patience: int | None = None

    def __post_init__(self) -> None:
        check_choice("strategy", self.strategy, STRATEGIES)
        for name in ("n_candidates", "max_features", "patience"):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Integral) and int(value) >= 1):
                raise EvosiftError(f"{name} must be a whole number of 1 or more, not {value!r}.")
        if loose := [tie for tie in self.feature_groups if np.isscalar(tie)]:
            raise EvosiftError(
                f"feature_groups holds {loose[0]!r}, but must be a list of lists of inputs, "
                'such as [["Cz_alpha", "Cz_beta"]].'
            )

    @property
    def strategy_class(self) -> type[Strategy]:
        """The strategy that is named."""
        return STRATEGIES[self.strategy]

    def among(self, names: list[str]) -> Plan:
        """Return the plan for a table that has only some of the inputs. They go by name."""
        kept = set(names)
        return replace(
            self,
            always_keep=[name for name in self.always_keep if name in kept],
            feature_groups=[[name for name in tie if name in kept] for tie in self.feature_groups],
        )

    def search_space(self, names: list[str], **settings: Any) -> SearchSpace:
        """Return the space with this plan's rules for masks, and the other given ``settings``."""
        space = SearchSpace(
            len(names),
            always_keep=positions(self.always_keep, names),
            ties=[positions(tie, names) for tie in self.feature_groups if len(tie)],
            max_features=self.max_features,
            families=find_families(names),
            **settings,
        )
        proposals = []
        if isinstance(self.starts, str):
            check_choice("value for starts", self.starts, ["defaults"])
        for start in [{}] if isinstance(self.starts, str) else self.starts:
            genes = dict(start)
            wanted = np.zeros(len(names), bool)
            wanted[positions(genes.pop("features", range(len(names))), names)] = True
            for name in genes:
                check_choice("setting in a starting candidate", name, space.genes)
            proposals.append((space.mask_around(wanted), genes))
        return replace(space, proposals=proposals) if proposals else space


def positions(inputs: Sequence[str | int], names: list[str]) -> list[int]:
    """Find inputs that are given by name or by position."""
    inputs = [inputs] if isinstance(inputs, str | Integral) else list(inputs)
    if any(isinstance(each, bool | np.bool_) for each in inputs):
        raise EvosiftError("Give inputs by name or position, not as a mask of True and False.")
    numbers = [int(each) for each in inputs if not isinstance(each, str)]
    if outside := [number for number in numbers if not 0 <= number < len(names)]:
        raise EvosiftError(f"There is no input number {outside[0]}: there are {len(names):,}.")
    named = match_columns([each for each in inputs if isinstance(each, str)], names, role="input")
    return numbers + [names.index(name) for name in named]
