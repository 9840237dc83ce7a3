"""The chosen channels of a recording in microvolts, whatever format they came in."""

from dataclasses import dataclass, field

import numpy as np

FLAT_SECONDS = 0.1
"""A channel that holds one value for this long is padded, clipped or unplugged."""


@dataclass
class Signals:
    """The measured channels come first, and then any that serve only as the reference."""

    microvolts: np.ndarray
    """(channels, samples), or (trials, channels, samples) if it came cut."""
    flat: np.ndarray
    """In the same shape: the samples that held no signal, before any filter."""
    rate: float
    n_measured: int
    bad: np.ndarray
    """For each channel, whether it is marked bad."""
    references: list[int] = field(default_factory=list)
    """The channels named as the reference."""
    segments: list[tuple[int, int]] = field(default_factory=list)
    """The first sample of each stretch without a break, and the one after its last."""

    @property
    def is_cut(self) -> bool:
        return self.microvolts.ndim == 3

    @property
    def always_flat(self) -> np.ndarray:
        """For each channel, whether it never has a signal."""
        return self.flat.all(axis=-1).reshape(-1, len(self.bad)).all(axis=0)

    def stretches(self, shortest: int = 1) -> list[tuple[int, int]]:
        """Return what a filter may run over: each whole trial, or each long live segment."""
        found = [(0, self.microvolts.shape[-1])] if self.is_cut else self.live_segments()
        return [(first, stop) for first, stop in found if stop - first >= shortest]

    @property
    def silent(self) -> np.ndarray:
        """The samples at which no good channel that is measured has a signal."""
        return self.flat[..., np.flatnonzero(~self.bad[: self.n_measured]), :].all(axis=-2)

    def live_segments(self) -> list[tuple[int, int]]:
        """Return the segments of a continuous recording, split again wherever it is silent."""
        live = ~self.silent
        return [
            (first + begin, first + end)
            for first, stop in self.segments
            for begin, end in np.flatnonzero(
                np.diff(live[first:stop], prepend=False, append=False)
            ).reshape(-1, 2)
        ]


def flat_samples(values: np.ndarray, rate: float) -> np.ndarray:
    """Mark samples that are not numbers or lie in a long run of one value, along the last axis."""
    if values.ndim == 2 and len(values) > 1:  # a long recording's runs take much memory
        return np.concatenate([flat_samples(row[None], rate) for row in values])
    starts_run = np.ones(values.shape, bool)
    starts_run[..., 1:] = values[..., 1:] != values[..., :-1]
    lengths = np.diff(np.flatnonzero(starts_run), append=values.size)
    in_long_run = np.repeat(lengths >= max(4, FLAT_SECONDS * rate), lengths)
    return in_long_run.reshape(values.shape) | ~np.isfinite(values)
