"""The kinds of setting that a search can vary."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Protocol, runtime_checkable

import numpy as np

from evosift.errors import EvosiftError

_NUDGE = 0.17
"""A typical nudge, as a share of the gene's range. Three reach from the middle to an end."""


@runtime_checkable
class Gene(Protocol):
    """The values that one setting may take."""

    def sample(self, rng: np.random.Generator) -> Any:
        """Draw a value."""

    def nudge(self, value: Any, rng: np.random.Generator) -> Any:
        """Draw a value near ``value``, where nearness has a meaning."""


@dataclass(frozen=True)
class Choice:
    """One of some values, all equally likely."""

    values: Sequence[Any]

    def sample(self, rng: np.random.Generator) -> Any:
        return self.values[int(rng.integers(len(self.values)))]

    def nudge(self, value: Any, rng: np.random.Generator) -> Any:
        others = [other for other in self.values if other is not value and other != value]
        return Choice(others).sample(rng) if others else value


@dataclass(frozen=True)
class Ordered(Choice):
    """One of some sorted numbers, so that a value has neighbours."""

    def nudge(self, value: Any, rng: np.random.Generator) -> Any:
        step = rng.normal(0, _NUDGE * len(self.values))
        moved = position_of(value, self.values) + int(np.copysign(np.ceil(abs(step)), step))
        return self.values[min(max(moved, 0), len(self.values) - 1)]


@dataclass(frozen=True)
class LogRange:
    """A number whose order of magnitude is uniform: whole if both ends are, else of two digits."""

    low: float
    high: float

    def sample(self, rng: np.random.Generator) -> Any:
        return self.nearest(self.low * (self.high / self.low) ** rng.random())

    def nudge(self, value: Any, rng: np.random.Generator) -> Any:
        return self.nearest(value * (self.high / self.low) ** rng.normal(0, _NUDGE))

    def nearest(self, value: float) -> Any:
        """Return the closest value that the gene allows."""
        whole = isinstance(self.low, int) and isinstance(self.high, int)
        return min(max(round(value) if whole else float(f"{value:.2g}"), self.low), self.high)


@dataclass(frozen=True)
class Distribution:
    """A frozen SciPy distribution, or anything else with its ``rvs``."""

    source: Any

    def sample(self, rng: np.random.Generator) -> Any:
        value = self.source.rvs(random_state=rng)
        return value.item() if isinstance(value, np.generic) else value

    def nudge(self, value: Any, rng: np.random.Generator) -> Any:
        if not hasattr(self.source, "ppf"):
            return self.sample(rng)
        share = np.clip(self.source.cdf(value) + rng.normal(0, _NUDGE), 0.001, 0.999)
        moved = float(self.source.ppf(share))
        return int(moved) if hasattr(self.source, "pmf") else moved


def varies(gene: Gene) -> bool:
    """Has the gene more than one value?"""
    return not isinstance(gene, Choice) or len(gene.values) > 1


def levels(gene: Gene, count: int) -> Sequence[Any]:
    """Return a list's own values, or at most ``count`` that are evenly spread over a range."""
    if isinstance(gene, Choice):
        return gene.values
    shares = (np.arange(count) + 0.5) / count
    if isinstance(gene, LogRange):
        values = [gene.nearest(gene.low * (gene.high / gene.low) ** s) for s in shares.tolist()]
    elif isinstance(gene, Distribution) and hasattr(gene.source, "ppf"):
        values = gene.source.ppf(shares).astype(int if hasattr(gene.source, "pmf") else float)
        values = values.tolist()
    else:
        values = [gene.sample(np.random.default_rng(seed)) for seed in range(count)]
    return list({repr(value): value for value in values}.values())


def position_of(value: Any, values: Sequence[Any]) -> int:
    """Return the place of a value in a list, else of the nearest number, else the first place."""
    if value in values:
        return values.index(value)
    numbers = [(at, other) for at, other in enumerate(values) if isinstance(other, Real)]
    if not numbers or not isinstance(value, Real):
        return 0
    return min(numbers, key=lambda pair: abs(float(pair[1]) - float(value)))[0]


def as_genes(space: Mapping[str, Any]) -> dict[str, Gene]:
    """Read a user's space: for each setting a list, a distribution, or one fixed value."""
    genes: dict[str, Gene] = {}
    for name, values in space.items():
        if isinstance(values, Gene):
            genes[name] = values
        elif hasattr(values, "rvs"):
            genes[name] = Distribution(values)
        elif isinstance(values, list | tuple | range | np.ndarray):
            if not len(values):
                raise EvosiftError(f"The space gives no value for {name!r}. List at least one.")
            kind = Ordered if isinstance(values, range) else Choice
            genes[name] = kind(values.tolist() if isinstance(values, np.ndarray) else values)
        else:
            genes[name] = Choice([values])
    return genes
