"""What every strategy offers the search loop."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from evosift.search.contracts import Candidate, Evaluation
from evosift.search.genes import Gene
from evosift.search.space import SearchSpace


class Strategy:
    """Proposes candidates and learns from their evaluations. It knows nothing of models or rows."""

    races: ClassVar[bool] = False
    """Whether hopeless candidates may be stopped before the last fold."""
    needs_reliance: ClassVar[bool] = False
    """Whether evaluations should carry reliance, also from a fit on ``ALL_ROWS``."""
    net_genes: ClassVar[Mapping[str, Gene] | None] = None
    """Its own space of settings for our networks, in place of the default one."""
    net_start: ClassVar[Mapping[str, Any]] = {}
    """Sensible settings within ``net_genes``."""
    fitness: ClassVar[Mapping[str, Mapping[str, float]]] = {}
    """Its own weights for ``Fitness``, by task, in place of the default ones."""
    default_candidates: int | None = None
    """Its own budget."""

    def __init__(self, space: SearchSpace, rng: np.random.Generator) -> None:
        self.space, self.rng = space, rng

    def ask(self) -> list[Candidate]:
        """Return the next generation, or nothing if the search is over."""
        raise NotImplementedError

    def tell(self, evaluations: Sequence[Evaluation]) -> None:
        """Take that generation's evaluations, in the same order."""
        raise NotImplementedError

    def choose(self, ranked: Sequence[Evaluation]) -> Candidate | None:
        """Name the one winner of the eligible evaluations, best first. None blends the best."""
        return ranked[0].candidate
