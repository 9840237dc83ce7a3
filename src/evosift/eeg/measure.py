"""Features of equally long stretches of signal: band power, and the evoked response."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.fft import rfft, rfftfreq

from evosift.eeg.settings import EVOKED_WINDOWS, Recipe
from evosift.errors import EvosiftError

WELCH_SECONDS = 2.0
"""Two cycles of 1 Hz, where the lowest standard band starts."""
BASELINE_SECONDS = 0.05
"""For trials that start at the event: the large waves of an evoked response come later."""

type _Ranges = tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class TimeAxis:
    """When the samples of a window or trial were taken."""

    rate: float
    n_samples: int
    start: float = 0.0
    """Seconds from the event to the first sample."""

    @property
    def end(self) -> float:
        return self.start + self.n_samples / self.rate

    @property
    def baseline(self) -> tuple[float, float]:
        return self.start, max(0, self.start + BASELINE_SECONDS)

    def holds(self, begin: float, end: float) -> bool:
        return self.start - 1 / self.rate < begin and end < self.end + 1 / self.rate

    def samples(self, begin: float, end: float) -> slice:
        first, last = (max(0, round((t - self.start) * self.rate)) for t in (begin, end))
        first = min(first, self.n_samples - 1)
        return slice(first, max(last, first + 1))


def evoked_windows(recipe: Recipe, time_axis: TimeAxis, locked: bool) -> list[list[float]]:
    """Return the windows asked for, or else the usual ones that fit in a trial."""
    asked = [*(recipe.evoked or []), *(window for _, *window in recipe.peaks or [])]
    if asked and not locked:
        raise EvosiftError(
            "Evoked windows need trials that are locked to an event. Name one with --event."
        )
    for begin, end in asked:
        if not time_axis.holds(begin, end):
            raise EvosiftError(
                f"The evoked window from {begin:g} to {end:g} s lies outside the trial, which runs "
                f"from {time_axis.start:g} to {time_axis.end:g} s. Change the window or the span."
            )
    if recipe.evoked is None:
        return [window for window in EVOKED_WINDOWS if locked and time_axis.holds(*window)]
    return recipe.evoked


def feature_names(recipe: Recipe, windows: list[list[float]]) -> list[str]:
    """Name the features of one channel, in the order that `measure` gives them."""
    absolute = list(recipe.bands) if recipe.power != "relative" else []
    relative = [f"relative_{band}" for band in recipe.bands] if recipe.power != "absolute" else []
    peaks = [
        f"{sign}_{_window_name(*window)}_{what}"
        for sign, *window in recipe.peaks or []
        for what in ("amplitude", "latency")
    ]
    names = absolute + relative + [_window_name(*window) for window in windows] + peaks
    if not names:
        raise EvosiftError("There is nothing to measure. Give a band or an evoked window.")
    if len(set(names)) < len(names):
        raise EvosiftError(f"Two features would share a name: {', '.join(names)}. Give each once.")
    return names


def _window_name(begin: float, end: float) -> str:
    return f"{round(begin * 1000)}to{round(end * 1000)}ms"


def measure(
    signals: np.ndarray, time_axis: TimeAxis, recipe: Recipe, windows: list[list[float]]
) -> np.ndarray:
    """Turn microvolts (..., samples) into (..., features)."""
    _check_bands(recipe, time_axis)
    bands = tuple(tuple(limits) for limits in recipe.bands.values())
    if recipe.is_hill:
        return (np.abs(rfft(signals)) @ _amplitude_weights(time_axis, bands)).astype(np.float32)
    parts = []
    if bands:
        power = _band_power(signals, time_axis, bands)
        if recipe.power != "relative":
            parts.append(power)
        if recipe.power != "absolute":
            total = power.sum(axis=-1, keepdims=True)
            parts.append(power / np.where(total > 0, total, np.nan))
    if windows:
        parts.append(signals @ _evoked_weights(time_axis, tuple(map(tuple, windows))))
    parts += [_peak(signals, time_axis, *peak) for peak in recipe.peaks or []]
    return np.concatenate(parts, axis=-1, dtype=np.float32)


def _peak(
    signals: np.ndarray, time_axis: TimeAxis, sign: str, begin: float, end: float
) -> np.ndarray:
    """The highest or lowest voltage in a window, less the baseline, and its time in ms."""
    inside = time_axis.samples(begin, end)
    baseline = signals[..., time_axis.samples(*time_axis.baseline)].mean(axis=-1, keepdims=True)
    wave = signals[..., inside] - baseline
    at = (wave if sign == "positive" else -wave).argmax(axis=-1, keepdims=True)
    seconds = time_axis.start + (inside.start + at) / time_axis.rate
    return np.concatenate([np.take_along_axis(wave, at, -1), 1000 * seconds], axis=-1)


def _check_bands(recipe: Recipe, time_axis: TimeAxis) -> None:
    rate = time_axis.rate
    seconds = time_axis.n_samples / rate
    for name, (_, high) in recipe.bands.items():
        if high > rate / 2:
            raise EvosiftError(
                f"Band {name!r} reaches {high:g} Hz, but a recording sampled at {rate:g} Hz "
                f"holds nothing above {rate / 2:g} Hz. Choose lower bands with --band."
            )
        if high * seconds < 1:
            raise EvosiftError(
                f"Band {name!r} ends at {high:g} Hz, and {seconds:g} s holds less than one cycle "
                "of that. Cut longer windows, or choose higher bands with --band."
            )


def _band_power(signals: np.ndarray, time_axis: TimeAxis, bands: _Ranges) -> np.ndarray:
    """Welch's method with half-overlapping Hann segments, summed over each band, in µV²."""
    length = min(time_axis.n_samples, round(WELCH_SECONDS * time_axis.rate))
    taper, weights = _power_weights(time_axis.rate, length, bands)
    starts = range(0, time_axis.n_samples - length + 1, length - length // 2)
    powers = []
    for start in starts:
        segment = signals[..., start : start + length]
        segment = segment - segment.mean(axis=-1, keepdims=True)
        segment *= taper
        parts = rfft(segment).view(segment.dtype)
        parts *= parts
        powers.append(parts @ weights)
    return sum(powers[1:], powers[0]) / len(powers)


@cache
def _power_weights(rate: float, length: int, bands: _Ranges) -> tuple[np.ndarray, np.ndarray]:
    # A bin counts by how much of it lies in the band, so that recordings whose bins fall at
    # slightly different frequencies still agree.
    taper = np.hanning(length + 1)[:-1]
    centres, width = rfftfreq(length, 1 / rate)[:, None], rate / length
    low, high = np.transpose(bands)
    overlap = np.minimum(centres + width / 2, high) - np.maximum(centres - width / 2, low)
    weights = overlap.clip(0) * 2 / (rate * (taper**2).sum())
    # Each weight comes twice, for a bin's real and imaginary parts.
    return taper.astype(np.float32), weights.repeat(2, axis=0).astype(np.float32)


@cache
def _amplitude_weights(time_axis: TimeAxis, bands: _Ranges) -> np.ndarray:
    """Hill's inputs: the mean of |DFT| / n over the bins of a band, both ends included."""
    centres = rfftfreq(time_axis.n_samples, 1 / time_axis.rate)[:, None]
    low, high = np.transpose(bands)
    # The slack keeps a bin that an uneven sampling rate has moved just off a whole frequency.
    inside = (centres >= low - 0.25) & (centres <= high + 0.25)
    return (inside / inside.sum(axis=0) / time_axis.n_samples).astype(np.float32)


@cache
def _evoked_weights(time_axis: TimeAxis, windows: _Ranges) -> np.ndarray:
    """Mean voltage in each window, less that before the event or else in the first 50 ms."""
    means = np.zeros((time_axis.n_samples, 1 + len(windows)))
    for column, window in zip(means.T, [time_axis.baseline, *windows], strict=True):
        inside = column[time_axis.samples(*window)]
        inside[:] = 1 / len(inside)
    return (means[:, 1:] - means[:, :1]).astype(np.float32)
