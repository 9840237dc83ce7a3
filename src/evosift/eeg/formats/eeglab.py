"""EEGLAB's .set files, continuous or cut into trials."""

from collections import defaultdict
from pathlib import Path

import mne
import numpy as np

from evosift.eeg.events import is_break, plain_name
from evosift.eeg.formats.matlab import read_variables
from evosift.eeg.formats.opened import Opened, marks_of


def open_eeglab(path: Path) -> Opened:
    try:
        return Opened.of(mne.io.read_raw_eeglab(path))
    except TypeError:  # only its content says that a .set holds trials
        return _open_trials(path)


def _open_trials(path: Path) -> Opened:
    """Name each trial by its event at time 0. MNE would name it by every event inside it."""
    fields = {name.removeprefix("EEG."): value for name, value in read_variables(path).items()}
    n_trials, length, rate = int(fields["trials"]), int(fields["pnts"]), float(fields["srate"])
    zero = -float(fields["xmin"]) * rate
    del fields
    inside, broken = defaultdict(list), []
    for mark in marks_of(mne.read_annotations(path)):
        # Latencies count through the trials as if they were laid end to end.
        trial, sample = divmod(round(mark.onset * rate), length)
        if not is_break(mark.name):
            inside[trial].append((abs(sample - zero), plain_name(mark.name)))
        elif 0 < np.ceil(mark.onset * rate - 0.25) - trial * length < length and trial < n_trials:
            broken.append(trial)
    # Resampling can leave the event a sample away. Trials cut wholly after it have none at 0.
    reach = 1.5 if -1 < zero < length else np.inf
    names = [_nearest(inside[trial], reach) for trial in range(n_trials)]
    codes = {name: code for code, name in enumerate(dict.fromkeys(names), 1)}
    events = np.array([(at * length, 0, codes[name]) for at, name in enumerate(names)])
    opened = Opened.of(mne.read_epochs_eeglab(path, events, codes))
    opened.broken_trials = broken
    return opened


def _nearest(events: list[tuple[float, str]], reach: float) -> str:
    least = min([reach, *(distance for distance, _ in events)])
    return "/".join(dict.fromkeys(n for distance, n in events if distance == least)) or "unknown"
