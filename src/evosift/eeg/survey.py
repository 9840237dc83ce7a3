"""Measure how a recording was made, before cleaning: hum, blinks, muscle, filters, reference."""

import numpy as np
from scipy import ndimage, signal

from evosift.eeg.channels import FRONTAL, TEMPORAL, lying_at, may_be_reference
from evosift.eeg.measure import WELCH_SECONDS
from evosift.eeg.recording import Recording
from evosift.eeg.signals import Signals
from evosift.eeg.spectra import welch_segments

EDGE_DOUBT = 1.25
"""A filter's edge, as a spectrum shows it, is known to within this factor."""
FEWEST_TO_AVERAGE = 4
"""The mean of fewer channels says little of their reference, and is a poor one itself."""
_MOST_PIECES = 150
_MAINS = (50, 60)
_MIDDLE = (4, 30)
"""Between drift and hum, which one poor contact can dominate."""
_MUSCLE = (30, 45)
_FAINTEST_EEG = 1e-3
"""In µV²/Hz, about the noise of an amplifier."""


def survey(recording: Recording, signals: Signals) -> None:
    """Fill in the recording's measures, its reference and any filter that its file omits."""
    pieces, live = _pieces(signals)
    names = [name for name, is_live in zip(recording.channels, live, strict=True) if is_live]
    if not pieces.size:
        return
    hertz, parts = welch_segments(pieces, signals.rate)
    density = np.median(abs(parts) ** 2, axis=0).clip(1e-30)
    typical = np.median(density, axis=0)
    passed = _passed(hertz, typical, recording.pass_band)
    recording.pass_band, recording.states_pass_band = passed, passed == recording.pass_band
    common = _common_share(parts[..., (hertz >= _MIDDLE[0]) & (hertz <= _MIDDLE[1])])
    # Even unrelated channels leave 1/n of their variance in their mean.
    if len(names) >= FEWEST_TO_AVERAGE and common < 0.25 / len(names):
        recording.reference = "average"
    unmarked = ~signals.bad[: signals.n_measured]
    flat = np.flatnonzero(signals.always_flat[: signals.n_measured] & unmarked)
    recording.flat = tuple(filter(may_be_reference, (recording.channels[at] for at in flat)))
    recording.measures |= {
        "hum": max(_peak_at(hertz, typical, mains) for mains in _MAINS),
        "blinks": _blinks(pieces[:, lying_at(FRONTAL, names)], signals.rate),
        "muscle": _muscle(hertz, density, np.array(lying_at(TEMPORAL, names))),
        "common": common,
    }


def _pieces(signals: Signals) -> tuple[np.ndarray, np.ndarray]:
    """Return (pieces, channels, samples) from all over the recording, and which channels."""
    n_samples = signals.microvolts.shape[-1]
    longest = max((stop - first for first, stop in signals.stretches()), default=n_samples)
    length = min(longest, round(WELCH_SECONDS * signals.rate))
    trials = [(at,) for at in range(len(signals.microvolts))] if signals.is_cut else [()]
    places = [
        (*trial, slice(signals.n_measured), slice(start, start + length))
        for first, stop in signals.stretches()
        for trial in trials
        for start in range(first, stop - length + 1, length)
    ]
    places = places[:: len(places) // _MOST_PIECES + 1]
    if not places or length < 8:
        return np.empty(0), np.zeros(signals.n_measured, bool)
    dead = np.array([signals.flat[place].any(axis=-1) for place in places])
    live = (dead.mean(axis=0) < 0.5) & ~signals.bad[: signals.n_measured]
    whole = np.flatnonzero(~dead[:, live].any(axis=1))
    return np.array([signals.microvolts[places[at]][live] for at in whole]), live


def _common_share(parts: np.ndarray) -> float:
    """Return the power of the channels' mean, as a share of their mean power."""
    power = (abs(parts) ** 2).mean(axis=1).sum(axis=-1)
    shared = (abs(parts.mean(axis=1)) ** 2).sum(axis=-1)
    return np.median(shared[power > 0] / power[power > 0]) if power.any() else np.nan


def _peak_at(hertz: np.ndarray, density: np.ndarray, mains: float) -> float:
    """Return by how many dB the spectrum stands above its surroundings there."""
    away = abs(hertz - mains) / max(1, hertz[1])
    peak, around = density[away <= 1], density[(away > 2) & (away <= 5)]
    return 10 * np.log10(peak.max() / np.median(around)) if len(peak) and len(around) else 0.0


def _blinks(frontal: np.ndarray, rate: float) -> float:
    """Count in each minute the slow swings of the forehead that dwarf its usual ones."""
    if not frontal.size:
        return np.nan
    slow = ndimage.uniform_filter1d(frontal.mean(axis=1), max(1, round(0.1 * rate)))
    swings = abs(slow - np.median(slow, axis=-1, keepdims=True)).ravel()
    deviation = 1.48 * np.median(swings)
    peaks, _ = signal.find_peaks(swings, 5 * deviation, distance=max(1, 0.4 * rate))
    return 60 * rate * len(peaks) / len(swings)


def _muscle(hertz: np.ndarray, density: np.ndarray, temporal: np.ndarray) -> float:
    """Return by how many dB the temples exceed the other channels in fast activity."""
    fast = (hertz >= _MUSCLE[0]) & (hertz <= _MUSCLE[1])
    if not fast.any() or temporal.all() or not temporal.any():
        return np.nan
    levels = 10 * np.log10(density[:, fast].mean(axis=1))
    return levels[temporal].mean() - np.median(levels[~temporal])


def _passed(
    hertz: np.ndarray, density: np.ndarray, stated: tuple[float, float]
) -> tuple[float, float]:
    """Narrow the stated pass band where the spectrum falls as only a filter makes it."""
    low, high = stated
    middle = density[(hertz >= _MIDDLE[0]) & (hertz <= _MIDDLE[1])]
    if hertz[1] > 1 or not len(middle) or np.quantile(middle, 0.75) < _FAINTEST_EEG:
        return stated
    # EEG is strongest at its slowest, so 1 Hz far below the middle was filtered out.
    level = np.quantile(middle, 0.75)
    if not low and np.interp(1, hertz, density) < level / 10:
        # The edge is where the spectrum stops rising.
        low = float(hertz[((density[:-1] >= level) & (np.diff(density) < 0)).argmax()])
    # The median takes out hum, and the running maximum a notch.
    smooth = ndimage.median_filter(density, 2 * round(2.5 / hertz[1]) + 1, mode="mirror")
    ceiling = np.maximum.accumulate(smooth[::-1])[::-1]
    falls = ceiling > 1000 * np.interp(1.5 * hertz, hertz, ceiling)
    if (cliff := falls & (hertz >= 15) & (ceiling > _FAINTEST_EEG)).any():
        edge = float(np.floor(hertz[ceiling >= ceiling[cliff.argmax()] / 2][-1]))
        high = edge if edge * EDGE_DOUBT**2 < high else high
    return low, high
