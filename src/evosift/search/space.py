"""What a search may choose: masks that obey the user's rules, and settings."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from evosift.config import SHORT_LIST, SearchConfig
from evosift.errors import EvosiftError, check_choice
from evosift.search.contracts import Candidate
from evosift.search.families import find_families
from evosift.search.genes import Gene
from evosift.tables.names import match_columns

type Settings = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class SearchSpace:
    """A mask's genome has a locus for each set of tied inputs, and for each other input."""

    n_inputs: int
    genes: Mapping[str, Gene] = field(default_factory=dict)
    always_keep: Sequence[int] = ()
    ties: Sequence[Sequence[int]] = ()
    max_features: int | None = None
    selects: bool = True
    """If false, only settings are searched, and every mask is full."""
    families: Sequence[np.ndarray] = ()
    """Masks worth a try on their own, such as all EEG features of one kind."""
    rankings: Sequence[np.ndarray] = ()
    """Merits (folds + 1, inputs) by cheap methods, each fold's from its training rows alone."""
    quick_starts: Sequence[Settings] = ()
    """Settings, outside the genes, that cost almost nothing to try on all inputs or a family."""
    list_starts: Sequence[Settings] = ()
    """The same for the top of a ranking."""
    short_list: int = SHORT_LIST
    starts: Sequence[Settings] = ()
    """Settings known to be sensible. They may name only some genes. The last is the loosest."""
    proposals: Sequence[tuple[np.ndarray, Settings]] = ()
    """The user's own (legal mask, some settings) to try first."""
    limit: Callable[[Settings, int], Settings] | None = None
    """Cuts settings down to what is affordable with a given number of inputs."""

    def __post_init__(self) -> None:
        if self.cap < self.smallest:
            raise EvosiftError(
                f"max_features is {self.max_features}, but the inputs that are always kept or "
                f"tied together need room for {self.smallest}. Raise it, or keep or tie fewer."
            )

    @cached_property
    def locus_of(self) -> np.ndarray:
        """Each input's locus. Ties that overlap become one."""
        pairs = np.array([(tie[0], other) for tie in self.ties for other in tie], int).reshape(
            -1, 2
        )
        links = sparse.coo_array((np.ones(len(pairs)), tuple(pairs.T)), (self.n_inputs,) * 2)
        return sparse.csgraph.connected_components(links, directed=False)[1]

    @property
    def n_loci(self) -> int:
        """The length of a mask's genome."""
        return len(self._sizes)

    @property
    def cap(self) -> int:
        """The most inputs that a final model may use."""
        return self.n_inputs if self.max_features is None else min(self.max_features, self.n_inputs)

    @property
    def smallest(self) -> int:
        """The fewest inputs that a legal mask can have."""
        return int(self._sizes[self._forced].sum() or self._sizes.min())

    @property
    def list_size(self) -> int:
        """The length of the lists that a search starts from."""
        return min(self.max_features or self.short_list, self.n_inputs)

    @cached_property
    def _sizes(self) -> np.ndarray:
        return np.bincount(self.locus_of)

    @cached_property
    def _forced(self) -> np.ndarray:
        return np.isin(np.arange(self.n_loci), self.locus_of[list(self.always_keep)])

    @property
    def full_mask(self) -> np.ndarray:
        """Every input."""
        return np.ones(self.n_inputs, bool)

    def best_mask(self, merits: np.ndarray, size: int) -> np.ndarray:
        """Return the legal mask of highest merit, of at most ``size`` inputs if that can be."""
        merit = np.bincount(self.locus_of, merits) / self._sizes
        merit[self._sizes > self.cap] = -np.inf
        order = np.argsort(-np.where(self._forced, np.inf, merit), kind="stable")
        fitting = np.searchsorted(np.cumsum(self._sizes[order]), min(size, self.cap), side="right")
        on = self._forced.copy()
        on[order[: max(1, fitting)]] = True
        return on[self.locus_of]

    def mask_around(self, wanted: np.ndarray) -> np.ndarray:
        """Return the legal mask that holds the wanted inputs and their ties, as the cap allows."""
        widened = self._widened(wanted)
        return self.best_mask(widened, int(widened.sum()))

    def size_around(self, wanted: np.ndarray) -> int:
        """Count the wanted inputs, with those that are tied to them or always kept."""
        return int(self._widened(wanted).sum())

    def _widened(self, wanted: np.ndarray) -> np.ndarray:
        return ((np.bincount(self.locus_of, wanted) > 0) | self._forced)[self.locus_of]

    def mask_of(self, bits: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return the legal mask nearest to some bits. Chance decides what to add or drop."""
        wanted = (bits | self._forced)[self.locus_of]
        if 0 < wanted.sum() <= self.cap:
            return wanted
        return self.best_mask(wanted + rng.random(self.n_inputs), int(wanted.sum()))

    def sample_settings(self, rng: np.random.Generator) -> dict[str, Any]:
        """Draw a value for every gene."""
        return {name: gene.sample(rng) for name, gene in self.genes.items()}

    def decode(
        self,
        mask: np.ndarray,
        settings: Settings,
        *,
        fold_masks: np.ndarray | None = None,
        genome: Any = None,
    ) -> Candidate:
        """Return the candidate that is really trained for this mask and these genes."""
        if self.limit is not None:
            settings = self.limit(settings, int(mask.sum()))
        return Candidate(mask, settings, fold_masks, genome)


def space_for(config: SearchConfig, names: list[str], **settings: Any) -> SearchSpace:
    """Return the space with a configuration's rules for masks, and the given ``settings``."""
    if loose := [tie for tie in config.feature_groups if np.isscalar(tie)]:
        raise EvosiftError(
            f"feature_groups holds {loose[0]!r}, but must be a list of lists of inputs, "
            'such as [["Cz_alpha", "Cz_beta"]].'
        )
    space = SearchSpace(
        len(names),
        always_keep=positions(config.always_keep, names),
        ties=[positions(tie, names) for tie in config.feature_groups if len(tie)],
        max_features=config.max_features,
        families=find_families(names),
        **settings,
    )
    proposals = []
    for start in [{}] if config.starts == "defaults" else config.starts:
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
