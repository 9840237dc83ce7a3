"""The options of `eeg features`, stated once, and the recipe that a table keeps of them.

The module imports no scientific library, so that help is quick.
"""

import json
import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields
from functools import partial
from typing import Any, Self

from evosift.config import Option, options_of
from evosift.eeg import option_values as values
from evosift.errors import EvosiftError, check_choice

VERSION = 3
"""In version 1, windows keep their pace through a break. Since 2 they start anew after it.

A field's own default is what a recipe from before that field means. `from_options` has today's.
"""
FAMILIES = ("covariance", "coherence", "slope", "alpha-peak", "asymmetry")
EXTREME = 3.0
"""Robust standard deviations: the usual bound for an outlier."""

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


def _option(
    flag: str,
    metavar: str,
    help: str,
    parse: Callable[[Any], Any] = float,
    default: Any = None,
    many: bool = False,
) -> Any:
    about = Option(flag, metavar, help, least=None, many=many)
    return field(default=default, metadata={"option": about, "parse": parse})


@dataclass(frozen=True)
class Recipe:
    """Times are in seconds, frequencies in Hz and voltages in microvolts.

    ``evoked``, ``locked``, ``channels`` and ``unit`` may be left open for the recordings to settle.
    """

    pattern: str | None = _option(
        "pattern", "TEXT", "Labels from names: '{subject}_{state}.edf'.", values.pattern
    )
    rate: float | None = _option("rate", "HZ", "The sampling rate of plain matrices.")
    channel_names: Any = _option(
        "channel-names",
        "NAMES|FILE",
        "The channels of plain matrices, in order: Fp1,Fp2,... or a montage file.",
        values.channel_names,
    )
    variable: str | None = _option(
        "variable", "NAME", "The signal's variable, in .mat files that hold several.", str
    )
    unit: str | None = _option(
        "unit", "UNIT", "uV, mV or V, where files state none. Default: by size.", values.unit
    )
    recipe: str = _option(
        "recipe", "NAME", "'standard' (default), or 'hill' for his paper's.", str.lower, "standard"
    )
    bands: Any = _option(
        "band",
        "BAND",
        "One or more like 'alpha' or 'mu=8:12'. Default: delta to gamma.",
        partial(values.bands, known=STANDARD_BANDS),
        many=True,
    )
    power: str = _option(
        "power", "KIND", "'absolute' (default), 'relative' or 'both'.", str.lower, "absolute"
    )
    evoked: list[list[float]] | None = _option(
        "evoked",
        "START:END",
        "Windows in seconds after the event, or 'none'. Default: eight from 0.125.",
        values.evoked,
        many=True,
    )
    families: Any = _option(
        "family",
        "NAMES",
        f"Any of {', '.join(FAMILIES)}; or 'none'. Default: covariance.",
        partial(values.choices, what="family", known=FAMILIES),
        (),
        many=True,
    )
    ratios: list[list[str]] | None = _option(
        "ratio", "BAND/BAND", "One or more like 'theta/beta'.", values.ratios, many=True
    )
    peaks: list[list[Any]] | None = _option(
        "peak",
        "SIGN=START:END",
        "An evoked peak's amplitude and latency: 'positive=0.25:0.5'.",
        values.peaks,
        many=True,
    )
    block: float | None = _option(
        "block", "SECONDS", "The most signal in one covariance or spectrum. Default: all."
    )
    pair_channels: list[str] | None = _option(
        "pair-channel",
        "NAMES",
        "For covariance and coherence. Default: all that fit.",
        values.electrodes,
        many=True,
    )
    window: float | None = _option("window", "SECONDS", "Length of fixed windows. Default: 2.")
    step: float | None = _option("step", "SECONDS", "From one window's start to the next.")
    events: list[str] | None = _option(
        "event",
        "NAME",
        "Cut a trial around this event. There may be several.",
        values.texts,
        many=True,
    )
    span: Any = _option(
        "span",
        "START:END",
        "Seconds around each event. Default: -0.2:0.8.",
        partial(values.limits, option="--span"),
    )
    crop: Any = _option(
        "crop",
        "START:END",
        "Seconds of each recording: 0:60, or 10: to its end.",
        partial(values.limits, option="--crop", open_ended=True),
    )
    channels: list[str] | None = _option(
        "channel", "NAMES", "Only these: C3,Cz,C4. Default: the scalp's.", values.names, many=True
    )
    highpass: float | None = _option("highpass", "HZ", "Filter out what is slower.")
    lowpass: float | None = _option("lowpass", "HZ", "Filter out what is faster.")
    notch: float | None = _option("notch", "HZ", "Filter out mains hum: 50 or 60.")
    reference: Any = _option(
        "reference", "NAMES", "'average', or channels: M1,M2.", values.lower_names
    )
    reject: float | None = _option(
        "reject", "MICROVOLTS", "Drop windows with a larger peak-to-peak voltage."
    )
    extreme: Any = _option(
        "extreme",
        "Z|none",
        "Drop windows this far above their recording's usual power. Default: 3.",
        partial(values.number_or_none, option="--extreme"),
    )
    remove: str | None = _option("remove", "eyes", "Subtract eye components, by ICA.", str.lower)
    resample: float | None = _option("resample", "HZ", "Bring every recording to this rate.")
    differences: str | None = _option(
        "differences",
        "mend|keep",
        "Of reference, rate and pass band between recordings. Default: mend.",
        str.lower,
    )
    column_order: str | None = _option(
        "column-order", "ORDER", "For uci_eeg_features.mat: 'by-channel' or 'by-band'.", str
    )
    locked: bool | None = None
    """Whether each row is a trial that is locked to an event."""
    seen: dict[str, list[Any]] | None = None
    """The range of each measure among the table's recordings, and their references."""
    version: int = VERSION

    @classmethod
    def from_options(cls, **options: Any) -> Self:
        """Read options as the command or Python gives them. None stands for the default."""
        known = options_of(cls)
        is_hill = str(options.get("recipe")).lower() == "hill"
        settings: dict[str, Any] = {"bands": HILL_BANDS if is_hill else STANDARD_BANDS}
        if is_hill:
            settings["differences"] = "keep"
        else:
            settings |= {"families": ["covariance"], "extreme": EXTREME}
        for name, value in options.items():
            check_choice("option", name, known)
            if value is not None:
                settings[name] = known[name][0].metadata["parse"](value)
        if is_hill:
            settings["bands"] = values.bands(options.get("bands") or HILL_BANDS, HILL_BANDS)
            settings["evoked"] = settings.get("evoked") or []
        return cls(**settings)

    def __post_init__(self) -> None:
        check_choice("recipe", self.recipe, ["standard", "hill"])
        check_choice("kind of power", self.power, ["absolute", "relative", "both"])
        if self.column_order is not None:
            check_choice("column order", self.column_order, ["by-channel", "by-band"])
        if self.remove is not None:
            check_choice("thing to remove", self.remove, ["eyes"])
        if self.differences is not None:
            check_choice("way with differences", self.differences, ["mend", "keep"])
        sizes = ("rate", "window", "step", "highpass", "lowpass", "notch", "reject")
        for option in (*sizes, "block", "extreme", "resample"):
            value = getattr(self, option)
            if value is not None and not 0 < value < math.inf:
                raise EvosiftError(f"The {option} must be above 0, not {value:g}.")
        for name, limits in self.bands.items():
            _check_range(f"band {name!r}", limits, lowest=0)
        for limits in self.evoked or []:
            _check_range("evoked window", limits)
        for _, *limits in self.peaks or []:
            _check_range("peak's window", limits)
        for band in (band for ratio in self.ratios or [] for band in ratio):
            check_choice("band for a ratio", band, self.bands)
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
        others = self.evoked or self.families or self.ratios or self.peaks
        if self.is_hill and (self.bands != HILL_BANDS or self.power != "absolute" or others):
            raise EvosiftError(
                "Hill's recipe has its own three bands and no other features. "
                "Use the standard recipe to choose bands, relative power or evoked windows."
            )
        if "asymmetry" in self.families and (self.power == "relative" or not self.bands):
            raise EvosiftError("Asymmetry compares absolute band power. Give --power both.")
        if self.power != "absolute" and len(self.bands) < 2:
            raise EvosiftError("Relative power is a band's share of all bands. Give two or more.")

    @property
    def is_hill(self) -> bool:
        return self.recipe == "hill"

    @property
    def window_seconds(self) -> float:
        """By default the length of Hill's trials, or else of one Welch segment."""
        return self.window or (1.0 if self.is_hill else 2.0)

    @property
    def cleans(self) -> bool:
        """Whether signals are filtered, re-referenced or screened before they are measured."""
        filters = self.highpass, self.lowpass, self.notch, self.resample
        return any((*filters, self.reference, self.reject, self.remove))

    @property
    def has_blocks(self) -> bool:
        """Whether any feature is measured over many windows."""
        return any(family != "asymmetry" for family in self.families)

    def check_for_trials(self) -> None:
        """Refuse the options for continuous recordings, on trials that are already cut."""
        if self.window or self.step or self.crop:
            raise EvosiftError(
                "It is already cut into trials, so the window, step and crop of continuous "
                "recordings do not apply. The span keeps a part of each trial."
            )

    def to_dict(self) -> dict[str, Any]:
        settings = {key: value for key, value in asdict(self).items() if value is not None}
        settings["name"] = settings.pop("recipe")
        return json.loads(json.dumps(settings, default=float))

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        settings = {"recipe" if key == "name" else key: value for key, value in saved.items()}
        unknown = settings.keys() - {f.name for f in fields(cls)}
        if saved.get("version") not in range(1, VERSION + 1) or unknown:
            raise EvosiftError(
                f"This feature recipe (version {saved.get('version')}) is not one that this "
                f"evosift can replay (up to {VERSION}). Use the evosift that made the table."
            )
        return cls(**settings)


def _check_range(what: str, limits: list[float], lowest: float = -math.inf) -> None:
    if len(limits) != 2 or not lowest <= limits[0] < limits[1]:
        floor = "" if lowest < 0 else ", and neither below 0"
        raise EvosiftError(f"The {what} is {limits}. Give two numbers, the smaller first{floor}.")
