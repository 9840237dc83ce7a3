"""What one recording contributes to the table."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import compress
from typing import Any

import numpy as np

from evosift.eeg.channels import ELECTRODES, canonical, scalp_channels
from evosift.eeg.concerns import Concern
from evosift.eeg.measure import TimeAxis, evoked_windows, feature_names, measure
from evosift.eeg.settings import Recipe
from evosift.errors import EvosiftError, listing


@dataclass(slots=True)
class Block:
    """What many rows of a recording share. A channel without a signal is missing."""

    pairs: dict[tuple[str, str], np.ndarray] = field(default_factory=dict)
    """(channels, channels), by family and band."""
    shapes: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    """(channels, `columns.SHAPES`)"""


@dataclass(slots=True)
class Recording:
    """The rows of one recording, or the reason that it has none."""

    name: str
    labels: dict[str, Any] = field(default_factory=dict)
    """Bookkeeping that holds for every row."""
    rows: dict[str, Any] = field(default_factory=dict)
    """Bookkeeping with a value for each row."""
    values: np.ndarray = field(default_factory=lambda: np.empty((0, 0, 0)))
    """(rows, channels, features)"""
    channels: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    windows: list[list[float]] = field(default_factory=list)
    locked: bool = False
    is_uci: bool = False
    skipped: str | None = None
    dropped: Counter[str] = field(default_factory=Counter)
    """Windows left out, by reason."""
    left_out: tuple[str, ...] = ()
    dead: tuple[str, ...] = ()
    """Channels that are empty in any row."""
    bad: tuple[str, ...] = ()
    """Those of them that are marked bad, or hold no number."""
    rate: float = np.nan
    slower: dict[int, float] = field(default_factory=dict)
    """The own rates of channels that were sampled more slowly, by their place."""
    pass_band: tuple[float, float] = (0.0, np.inf)
    """Before the recipe's filters."""
    states_pass_band: bool = True
    """False if the spectrum shows a filter that the file does not state."""
    reference: str | None = None
    """As it was recorded, if its signal or its channels' names tell."""
    flat: tuple[str, ...] = ()
    """Channels that may be the reference: they never vary, and are not marked bad."""
    measures: dict[str, float] = field(default_factory=dict)
    """How it was recorded, such as its hum."""
    blocks: list[Block] = field(default_factory=list)
    block_of: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    """Each row's block."""
    segments: tuple[tuple[float, float], ...] = ()
    """The start and length in seconds of each stretch without a break. Trials have none."""
    judged_unit: str | None = None
    """The unit that the signal's size suggested, if none was stated."""
    concerns: list[Concern] = field(default_factory=list)
    events: tuple[str, ...] = ()
    """The names of all events in the recording, chosen or not."""
    amplitude: float = np.nan
    """The typical range of a channel within a row, in microvolts."""

    @property
    def live_channels(self) -> list[str]:
        """Those with a value in any row."""
        return list(compress(self.channels, ~np.isnan(self.values).all(axis=(0, 2))))

    def choose_channels(
        self, names: Sequence[str], recipe: Recipe, eeg: Sequence[str] | None = None
    ) -> list[int]:
        """Settle which of a recording's channels are measured, and return their indices.

        ``eeg`` holds those that the file calls EEG, where it tells them apart.
        """
        names = tuple(names)
        picks, self.channels, self.left_out = _choose(
            names,
            names if eeg is None else tuple(eeg),
            None if recipe.channels is None else tuple(recipe.channels),
            hill=recipe.is_hill,
            keep_all=recipe.is_hill and self.is_uci,
        )
        return picks

    def join(self, parts: list[Recording]) -> None:
        """Take over the features of consecutive parts of this recording."""
        self.windows, self.features = parts[0].windows, parts[0].features
        self.values = np.concatenate([part.values for part in parts])
        self.dead = tuple(dict.fromkeys(name for part in parts for name in part.dead))
        self.amplitude = max(part.amplitude for part in parts)
        self.skipped = parts[0].skipped if all(part.skipped for part in parts) else None


def measure_recordings(
    recordings: list[Recording],
    signals: np.ndarray,
    time_axis: TimeAxis,
    recipe: Recipe,
    flat: np.ndarray | bool = False,
) -> None:
    """Measure microvolts (recordings, rows, channels, samples) of like recordings, all at once.

    Channels that are ``flat`` (rows, channels), or that never vary, come out missing.
    """
    windows = evoked_windows(recipe, time_axis, recordings[0].locked)
    features = tuple(feature_names(recipe, windows))
    values = measure(signals, time_axis, recipe, windows)
    ranges = np.ptp(signals, axis=-1)
    dead = ~(ranges > 0) | flat
    if not (recipe.is_hill and recordings[0].is_uci):  # his table has zeros there
        values[dead] = np.nan
    n_live = (~dead).sum(axis=(1, 2))
    amplitudes = ranges.sum(axis=(1, 2), where=~dead) / n_live.clip(1)
    for at, (recording, ever_dead) in enumerate(
        zip(recordings, dead.any(axis=1).tolist(), strict=True)
    ):
        recording.windows, recording.features, recording.values = windows, features, values[at]
        recording.dead = tuple(compress(recording.channels, ever_dead))
        recording.amplitude = amplitudes[at]
        recording.skipped = None if n_live[at] else "flat on every channel"


@cache
def _choose(
    names: tuple[str, ...],
    eeg: tuple[str, ...],
    wanted: tuple[str, ...] | None,
    hill: bool,
    keep_all: bool,
) -> tuple[list[int], tuple[str, ...], tuple[str, ...]]:
    if wanted is not None:
        spelling = {canonical(channel).upper(): canonical(channel) for channel in wanted}
        chosen = {n: spelling[key] for n in names if (key := canonical(n).upper()) in spelling}
    else:
        chosen = {name: canonical(name) for name in names} if keep_all else scalp_channels(eeg)
    if not chosen:
        sought = "no scalp channel" if wanted is None else f"none of {listing(wanted)}"
        raise EvosiftError(
            f"It has {sought} among its channels ({listing(names, 24)}). "
            "Choose channels by name with --channel."
        )
    for channel, count in Counter(chosen.values()).items():
        if count > 1:
            twins = [name for name in chosen if chosen[name] == channel]
            raise EvosiftError(
                f"Channels {listing(twins)} are all electrode {channel}. "
                "Drop or rename one, or choose other channels with --channel."
            )
    spelt = (c.upper() if hill and c.upper() in ELECTRODES else c for c in chosen.values())
    left_out = tuple(name for name in names if name not in chosen)
    return [names.index(name) for name in chosen], tuple(spelt), left_out
