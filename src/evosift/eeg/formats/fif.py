"""MNE's own FIF files. Their content, not their name, says what they hold and where they go on."""

from pathlib import Path

import mne
from mne._fiff.open import _get_next_fname, fiff_open
from mne._fiff.tree import dir_tree_find
from mne.io.constants import FIFF

from evosift.eeg.formats.opened import Opened


def open_fif(path: Path) -> Opened:
    file, tree, _ = fiff_open(path)
    file.close()
    if dir_tree_find(tree, FIFF.FIFFB_MNE_EPOCHS):
        # Left to itself, MNE applies waiting projectors to epochs and not to other recordings.
        return Opened.of(mne.read_epochs(path, proj=False))
    raw = mne.io.read_raw_fif(path)
    try:
        raw.get_data([0], start=raw.n_times - 1)
    except ValueError:  # it ends inside its last buffer, and MNE has warned of that
        buffer = round(raw.buffer_size_sec * raw.info["sfreq"])
        raw.crop(0, raw.times[(raw.n_times - 1) // buffer * buffer - 1])
    return Opened.of(raw)


def next_part(path: Path) -> Path | None:
    """Return the file in which a split recording goes on. MNE reads it along with this one."""
    with mne.use_log_level("error"):
        file, tree, _ = fiff_open(path)
        with file:
            return _get_next_fname(file, path, tree)
