"""What the strategies other than the guided one share: starting points, and legal candidates."""

from collections.abc import Iterator
from itertools import cycle
from typing import Any

import numpy as np

from evosift.search.contracts import Candidate
from evosift.search.genes import varies
from evosift.search.space import SearchSpace, Settings

Point = tuple[np.ndarray, Settings]
"""A legal mask, and a value for every gene."""


def must_select(space: SearchSpace) -> bool:
    """Must a strategy that is meant for settings search masks too?

    It must if the full mask is not allowed, if the user starts from another, or if there is
    nothing else to search.
    """
    return space.selects and (
        space.cap < space.n_inputs
        or not all(mask.all() for mask, _ in space.proposals)
        or not any(map(varies, space.genes.values()))
    )


def bits_of(space: SearchSpace, mask: np.ndarray) -> np.ndarray:
    """Return the bits that a legal mask has on."""
    return np.bincount(space.locus_of, mask) > 0


def random_mask(space: SearchSpace, share: float, rng: np.random.Generator) -> np.ndarray:
    """Return a legal mask with about this share of the bits on."""
    return space.mask_of(rng.random(space.n_loci) < share, rng)


def sensible_settings(space: SearchSpace) -> Settings:
    """Return the first of the settings that are known to be sensible, if there are any."""
    return space.starts[0] if space.starts else {}


def proposed(space: SearchSpace, rng: np.random.Generator) -> list[Point]:
    """Return the user's starting points, with the settings that they leave out filled in."""
    return [
        (mask, {**space.sample_settings(rng), **sensible_settings(space), **settings})
        for mask, settings in space.proposals
    ]


def around_proposals(space: SearchSpace, rng: np.random.Generator) -> Iterator[Point]:
    """Yield the user's starting points, then random neighbours of each in turn (Hill, 3.4).

    A neighbour differs in about a tenth of the bits and half of the settings.
    """
    points = proposed(space, rng)
    yield from points
    for mask, settings in cycle(points):
        flips = rng.random(space.n_loci) < 0.1
        nudged = {
            name: gene.nudge(settings[name], rng)
            for name, gene in space.genes.items()
            if rng.random() < 0.5
        }
        yield space.mask_of(bits_of(space, mask) ^ flips, rng), {**settings, **nudged}


def candidate_at(
    space: SearchSpace, mask: np.ndarray, settings: Settings, genome: Any = None
) -> Candidate:
    """Decode a point. Adam ignores momentum, so points that differ only in it share a training."""
    if "momentum" in settings and settings.get("optimizer") == "adam":
        settings = {**settings, "momentum": 0.0}
    return space.decode(mask, settings, genome=genome)


class Unasked:
    """A filter that lets each candidate through once."""

    def __init__(self) -> None:
        self._seen: set[tuple[bytes, str]] = set()

    def __call__(self, candidate: Candidate) -> bool:
        key = np.packbits(candidate.mask).tobytes(), repr(sorted(candidate.settings.items()))
        fresh = key not in self._seen
        self._seen.add(key)
        return fresh
