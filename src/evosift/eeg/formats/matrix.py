"""Plain matrices of samples and channels, either way round: .mat, .npy and text."""

import re
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path

import mne
import numpy as np

from evosift.eeg.channels import ELECTRODES, canonical
from evosift.eeg.concerns import Concern, Topic
from evosift.eeg.formats.matlab import read_variables
from evosift.eeg.formats.matrix_text import read_text
from evosift.eeg.formats.opened import TRIGGER_NAME, Opened, Pause
from evosift.eeg.settings import Recipe
from evosift.eeg.units import volts_in
from evosift.errors import EvosiftError, counted, listing

RATE_TOLERANCE = 0.02
"""Wider than a clock's drift, and narrow enough to tell 250 Hz from 256."""

_RATE_NAME = re.compile(r"(?i)(.*\.)?(fs|s_?rate|sfreq|fsample|sampl(e|ing)_?(rate|freq\w*))")
_LABELS_NAME = re.compile(r"(?i)(.*\.)?(ch\w*(names?|labels?)|labels?|channels|electrodes)")


@dataclass
class _Matrix:
    values: np.ndarray
    """(samples, columns)"""
    names: list[str] | None = None
    notes: list[str] = field(default_factory=list)
    rate: float | None = None


def open_matrix(path: Path, recipe: Recipe) -> Opened:
    match path.suffix.lower():
        case ".mat":
            matrix = _from_matlab(path, recipe)
        case ".npy":
            matrix = _Matrix(_upright(np.load(path), recipe))
        case _:
            matrix = _Matrix(*read_text(path))
    rate = _settle_rate(matrix.rate, recipe.rate)
    values = matrix.values.astype(float)
    is_clock = np.array([_is_clock(column) for column in values.T])
    stated, units = _without_units(matrix.names or [""] * len(is_clock))
    names = _settle_names(matrix.names and stated, recipe.channel_names, is_clock)
    types = ["stim" if TRIGGER_NAME.fullmatch(name) else "eeg" for name in names]
    raw = mne.io.RawArray(values.T[~is_clock], mne.create_info(names, rate, types))
    opened = Opened.of(raw)
    opened.to_volts = dict(zip(raw.ch_names, compress(units, ~is_clock), strict=True))
    opened.concerns += [Concern(Topic.TEXT, note.rstrip(".")) for note in matrix.notes]
    pauses = [_pauses(clock, rate) for clock in values.T[is_clock]]
    opened.pauses = max(pauses, key=len, default=[])
    if not (matrix.names or recipe.channel_names):
        opened.concerns.append(Concern(Topic.NUMBERED))
    return opened


def _from_matlab(path: Path, recipe: Recipe) -> _Matrix:
    variables = read_variables(path)
    arrays = {
        name: value
        for name, value in variables.items()
        if isinstance(value, np.ndarray) and value.dtype.kind in "iuf" and value.size > 1
    }
    # Matrices that are too short for a window hold something else, such as positions.
    shortest = (recipe.rate or 1) * recipe.window_seconds
    signals = [n for n, a in arrays.items() if a.ndim > 1 and max(a.shape) >= shortest]
    fitting = [n for n in signals if len(recipe.channel_names or ()) in arrays[n].shape]
    chosen = [recipe.variable] if recipe.variable else fitting or signals or list(arrays)
    if len(chosen) != 1 or chosen[0] not in arrays:
        found = listing(f"{name} {array.shape}" for name, array in arrays.items())
        raise EvosiftError(
            f"Its arrays of numbers are: {found or 'none'}. "
            "Name the one that holds the signal with --variable."
        )
    matrix = _Matrix(_upright(arrays[chosen[0]], recipe))
    for name, value in variables.items():
        if _RATE_NAME.fullmatch(name) and isinstance(value, int | float | np.number):
            matrix.rate = float(value)
        elif _LABELS_NAME.fullmatch(name) and isinstance(value, list | np.ndarray):
            labels = [label.strip() for label in value if isinstance(label, str)]
            matrix.names = labels if len(labels) == matrix.values.shape[1] else matrix.names
    return matrix


def _upright(array: np.ndarray, recipe: Recipe) -> np.ndarray:
    """Put samples in rows. A recording has more of them than it has channels."""
    array = array.squeeze()
    if array.dtype.kind not in "iuf" or array.ndim not in (1, 2) or not array.size:
        raise EvosiftError(
            f"It holds {array.dtype} values of shape {array.shape}, not a matrix of samples and "
            "channels. For trials, make an mne.EpochsArray and save it as a -epo.fif file."
        )
    array = array.reshape(len(array), -1)
    n_names = len(recipe.channel_names or ())
    by_names = n_names in array.shape
    return array.T if (array.shape[1] != n_names if by_names else np.argmax(array.shape)) else array


def _settle_rate(stated: float | None, given: float | None) -> float:
    if stated and given and abs(stated / given - 1) > RATE_TOLERANCE:
        raise EvosiftError(
            f"It says that it was sampled at {stated:g} Hz, and the rate given is {given:g} Hz. "
            "Correct --rate, or leave it out."
        )
    if not (rate := stated or given):
        raise EvosiftError("It does not say how fast it was sampled. Give that in Hz with --rate.")
    return rate


def _without_units(headers: list[str]) -> tuple[list[str], list[float | None]]:
    """Part headers such as ``C3 (mV)`` into names, and the volts in their units."""
    names, units = [], []
    for header in headers:
        match = re.fullmatch(r"(.+?)[ _]*[ _(\[]([^ _(\[]+)", header)
        units.append(volts_in(match[2]) if match else None)
        names.append(match[1] if match and units[-1] else header)
    return names, units


def _settle_names(
    stated: list[str] | None, given: list[str] | None, is_clock: np.ndarray
) -> list[str]:
    """Return the names of the columns that are no clocks."""
    places = np.flatnonzero(~is_clock)
    own = [stated[at] for at in places] if stated else None
    if not given:
        return own or [f"ch{number}" for number in range(1, len(places) + 1)]
    keys = [canonical(name).upper() for name in own or []]
    wanted = {canonical(name).upper() for name in given}
    if own and wanted <= set(keys):
        return own  # the file knows its order best
    # A clock may have been named too, but not as an electrode.
    as_clocks = {canonical(name).upper() for name in compress(given, is_clock)}
    if len(given) == len(is_clock) and as_clocks.isdisjoint(ELECTRODES):
        given = [given[at] for at in places]
    if len(given) != len(places):
        raise EvosiftError(
            f"It has {counted(len(places), 'channel')}{f' ({listing(own, 24)})' if own else ''}, "
            f"and there are {counted(len(given), 'channel name')}. Name every one, in order."
            + " A column that only rises counts as the time."
            * bool(is_clock.any())
        )
    for key, name in zip(keys, given, strict=False):
        if (key in ELECTRODES or key in wanted) and key != canonical(name).upper():
            raise EvosiftError(
                f"It calls a channel {key} that the channel names call {name}. "
                "Correct --channel-names, or leave it out."
            )
    return given


def _is_clock(column: np.ndarray) -> bool:
    """Times and sample numbers rise at most steps and hardly ever fall, unlike any signal."""
    steps = np.diff(column)
    rises, falls = (steps > 0).sum(), (steps < 0).sum()
    # Rounded times stand still at many steps, and counters start again at 128 or so.
    return bool(10 * rises > len(column) > 10 and 50 * falls < rises)


def _pauses(clock: np.ndarray, rate: float) -> list[Pause]:
    """Check the rate against a column of times or sample numbers, and find where it jumps."""
    steps = np.diff(clock)
    # Rounding and jitter stay within twice the longest of the common steps.
    jumps = steps >= 1.99 * np.nanquantile(steps, 0.99)
    step = steps[~jumps & (steps >= 0)].mean()
    # It counts samples, or else seconds or one of their thousandths.
    implied = 1000.0 ** np.round(np.log10(step * rate) / 3) / step
    if step != 1 and abs(implied / rate - 1) > RATE_TOLERANCE:
        raise EvosiftError(
            f"Its column of times rises by {step:.4g} a sample, which means {implied:.4g} Hz and "
            f"not {rate:g} Hz. Correct --rate, or remove that column."
        )
    # A time that starts again marks another piece. A counter only wraps around.
    places = np.flatnonzero(jumps | ((steps < -step * rate / 2) & (step != 1)))
    return [Pause((at + 1) / rate, max(0, steps[at] / step - 1) / rate) for at in places]
