"""The settings that turn recordings into feature columns, as plain data."""

import json
import math
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Self

from evosift.errors import EvosiftError, check_choice

VERSION = 1

STANDARD_BANDS = {
    "delta": [1.0, 4.0],
    "theta": [4.0, 8.0],
    "alpha": [8.0, 13.0],
    "beta": [13.0, 30.0],
    "gamma": [30.0, 45.0],
}
"""The conventional bands. Gamma ends below mains hum at 50 or 60 Hz."""
HILL_BANDS = {"theta": [5.0, 8.0], "alpha": [9.0, 13.0], "beta": [14.0, 30.0]}
"""The bins that Liu, Yao and Gedeon's preprocessing averaged for the table that Hill used."""
EVOKED_WINDOWS = [[0.125 + 0.0625 * n, 0.1875 + 0.0625 * n] for n in range(8)]
"""From 125 to 625 ms, which spans the N1, P2 and P3 waves: 16 samples each at 256 Hz."""
EVENT_SPAN = [-0.2, 0.8]
"""MNE's default baseline of 0.2 s, in a trial of one second that holds every evoked window."""


@dataclass(frozen=True)
class Recipe:
    """Times are in seconds, frequencies in Hz and voltages in microvolts.

    ``evoked``, ``locked`` and ``channels`` may be left open, and are settled by the recordings.
    """

    name: str = "standard"
    bands: dict[str, list[float]] = field(default_factory=dict)
    power: str = "absolute"
    evoked: list[list[float]] | None = None
    window: float | None = None
    step: float | None = None
    events: list[str] | None = None
    span: list[float] | None = None
    crop: list[Any] | None = None
    channels: list[str] | None = None
    highpass: float | None = None
    lowpass: float | None = None
    notch: float | None = None
    reference: list[str] | None = None
    reject: float | None = None
    locked: bool | None = None
    """Whether each row is a trial that is locked to an event."""
    pattern: str | None = None
    column_order: str | None = None

    def __post_init__(self) -> None:
        check_choice("recipe", self.name, ["standard", "hill"])
        check_choice("kind of power", self.power, ["absolute", "relative", "both"])
        if self.column_order is not None:
            check_choice("column order", self.column_order, ["by-channel", "by-band"])
        for option in ("window", "step", "highpass", "lowpass", "notch", "reject"):
            value = getattr(self, option)
            if value is not None and not 0 < value < math.inf:
                raise EvosiftError(f"The {option} must be above 0, not {value:g}.")
        for name, limits in self.bands.items():
            _check_range(f"band {name!r}", limits, lowest=0)
        for limits in self.evoked or []:
            _check_range("evoked window", limits)
        if self.span is not None:
            _check_range("span", self.span)
        if self.crop is not None:
            _check_range("crop", [math.inf if t is None else t for t in self.crop], lowest=0)
        if self.highpass and self.lowpass:
            _check_range("filter's pass band", [self.highpass, self.lowpass])
        self._check_combination()

    def _check_combination(self) -> None:
        if self.events and (self.window or self.step):
            raise EvosiftError(
                "Recordings are cut either into fixed windows or around events. "
                "Leave out the window and step; the span sets the length of a trial."
            )
        if self.name == "hill" and (
            self.bands != HILL_BANDS or self.power != "absolute" or self.evoked
        ):
            raise EvosiftError(
                "Hill's recipe has its own three bands and no other features. "
                "Use the standard recipe to choose bands, relative power or evoked windows."
            )
        if self.power != "absolute" and len(self.bands) < 2:
            raise EvosiftError("Relative power is a band's share of all bands. Give two or more.")

    @property
    def window_seconds(self) -> float:
        """By default the length of Hill's trials, or else of one Welch segment."""
        return self.window or (1.0 if self.name == "hill" else 2.0)

    @property
    def cleans(self) -> bool:
        """Whether signals are filtered, re-referenced or screened before they are measured."""
        return any((self.highpass, self.lowpass, self.notch, self.reference, self.reject))

    def check_for_trials(self) -> None:
        """Refuse the options for continuous recordings, on trials that are already cut."""
        if self.window or self.step or self.crop:
            raise EvosiftError(
                "It is already cut into trials, so the window, step and crop of continuous "
                "recordings do not apply. The span keeps a part of each trial."
            )

    def to_dict(self) -> dict[str, Any]:
        settings = {key: value for key, value in asdict(self).items() if value is not None}
        return json.loads(json.dumps({"version": VERSION, **settings}, default=float))

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        settings = {key: value for key, value in saved.items() if key != "version"}
        if saved.get("version") != VERSION or settings.keys() - {f.name for f in fields(cls)}:
            raise EvosiftError(
                f"This feature recipe (version {saved.get('version')}) is not one that this "
                f"evosift can replay (version {VERSION}). Use the evosift that made the table."
            )
        return cls(**settings)


def _check_range(what: str, limits: list[float], lowest: float = -math.inf) -> None:
    if len(limits) != 2 or not lowest <= limits[0] < limits[1]:
        floor = "" if lowest < 0 else ", and neither below 0"
        raise EvosiftError(f"The {what} is {limits}. Give two numbers, the smaller first{floor}.")
