"""The continuous segments of a recording, and where a time falls among its samples."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Timeline:
    """Times are in seconds from the first sample, and run on through pauses. Samples do not."""

    rate: float
    edges: np.ndarray
    """The first sample of each segment, and then the number of samples."""
    lost: np.ndarray
    """For each segment, the seconds of all pauses before it."""

    @classmethod
    def of(
        cls, rate: float, n_samples: int, pauses: Iterable[tuple[float, float]], breaks: ArrayLike
    ) -> Self:
        """Split at ``pauses`` (stored seconds before it, its length) and at times ``breaks``."""
        after, seconds = np.array([(0.0, 0.0), *pauses]).T
        paused = cls(rate, np.append(np.round(after * rate), n_samples), seconds.cumsum())
        # EEGLAB puts a break halfway between two samples, and others on the later one.
        cuts = np.ceil(paused.place(breaks) - 0.25).clip(0, n_samples)
        edges = np.union1d(paused.edges, cuts).astype(int)
        return cls(rate, edges, paused.lost[paused.segment_of(edges[:-1])])

    @property
    def segments(self) -> list[tuple[int, int]]:
        return list(pairwise(self.edges.tolist()))

    @property
    def end(self) -> float:
        return self.edges[-1] / self.rate + self.lost[-1]

    def segment_of(self, samples: ArrayLike) -> np.ndarray:
        return np.searchsorted(self.edges[1:-1], samples, "right")

    def time_of(self, samples: np.ndarray) -> np.ndarray:
        return samples / self.rate + self.lost[self.segment_of(samples)]

    def place(self, times: ArrayLike) -> np.ndarray:
        """Return times as fractional samples. One in a pause goes to the pause's end."""
        times = np.asarray(times, float)
        segment = np.searchsorted(self.time_of(self.edges[1:-1]), times, "right")
        limits = np.append(self.edges[1:-1], np.inf)
        return np.minimum((times - self.lost[segment]) * self.rate, limits[segment])

    def was_recorded(self, times: np.ndarray) -> np.ndarray:
        """Whether each time lies outside the pauses."""
        return abs(self.time_of(self.place(times).round()) - times) <= 1 / self.rate
