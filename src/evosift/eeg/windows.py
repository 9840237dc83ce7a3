"""The windows or trials of one recording, re-referenced, a few at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import batched

import numpy as np

from evosift.eeg.measure import TimeAxis
from evosift.eeg.signals import Signals

_SAMPLES_AT_A_TIME = 1_000_000
"""Overlapping windows can be many times the size of the recording; this many take 8 MB."""


@dataclass(frozen=True)
class Windows:
    signals: Signals
    places: list[tuple]
    """Each one's index into the signals."""
    time_axis: TimeAxis
    dead: np.ndarray
    """(windows, measured channels)"""
    weights: np.ndarray | None
    """Each channel's share of the reference, in each window."""

    def batches(self, which: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the numbers of some of ``which``, and their (windows, channels, samples)."""
        size = max(1, _SAMPLES_AT_A_TIME // (len(self.signals.bad) * self.time_axis.n_samples))
        for some in map(np.array, batched(which, size, strict=False)):
            windows = np.array([self.signals.microvolts[self.places[at]] for at in some])
            if self.weights is not None:
                windows -= self.weights[some, None] @ windows
            yield some, windows[:, : self.signals.n_measured]
