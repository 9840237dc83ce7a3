"""A recording as MNE opens it, with what the format says and MNE passes over."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import mne

from evosift.eeg.concerns import Concern

BREAK = "boundary"
"""The name of a mark at which the signal starts anew."""
TRIGGER_NAME = re.compile(r"status|trig(gers?)?|stim?|sti ?\d+|markers?|events?", re.IGNORECASE)
"""For formats that give channels no type."""


class Mark(NamedTuple):
    """An annotation. Its onset is in seconds from the first sample, with any pauses counted."""

    onset: float
    duration: float
    name: str


class Pause(NamedTuple):
    """Time that passed without being recorded."""

    after: float
    """The seconds of signal that are stored before it."""
    seconds: float


@dataclass
class Opened:
    """Readers correct these fields and leave ``inst`` alone, as it may be the user's."""

    inst: mne.io.BaseRaw | mne.BaseEpochs
    types: dict[str, str]
    bads: set[str]
    marks: list[Mark]
    pauses: list[Pause] = field(default_factory=list)
    to_volts: dict[str, float | None] = field(default_factory=dict)
    """The factor that turns MNE's values into volts, if not 1. None where no unit is stated."""
    pass_bands: dict[str, tuple[float, float]] = field(default_factory=dict)
    """For formats that state each channel's own."""
    by_rate: Callable[[list[str]], list[mne.io.BaseRaw]] | None = None
    """Where rates differ, opens the given channels as one recording for each rate."""
    broken_trials: list[int] = field(default_factory=list)
    """The places of ready-cut trials that hold a break."""
    concerns: list[Concern] = field(default_factory=list)

    @classmethod
    def of(cls, inst: mne.io.BaseRaw | mne.BaseEpochs) -> Self:
        """Take everything as MNE has it."""
        types = dict(zip(inst.ch_names, inst.get_channel_types(), strict=True))
        is_raw = isinstance(inst, mne.io.BaseRaw)
        marks = marks_of(inst.annotations, inst.first_time) if is_raw else []
        return cls(inst, types, set(inst.info["bads"]), marks)

    def at_own_rates(self, names: list[str]) -> list[mne.io.BaseRaw]:
        """Return recordings that hold these channels between them, none resampled."""
        return self.by_rate(names) if self.by_rate else [self.inst]


def marks_of(annotations: mne.Annotations, first_time: float = 0.0) -> list[Mark]:
    columns = annotations.onset - first_time, annotations.duration, annotations.description
    # EEGLAB leaves durations empty, which MNE reads as NaN.
    return [
        Mark(float(onset), float(duration) if duration > 0 else 0.0, str(name))
        for onset, duration, name in zip(*columns, strict=True)
    ]
