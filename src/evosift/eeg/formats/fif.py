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
    return Opened.of(mne.io.read_raw_fif(path))


def next_part(path: Path) -> Path | None:
    """Return the file in which a split recording goes on. MNE reads it along with this one."""
    with mne.use_log_level("error"):
        file, tree, _ = fiff_open(path)
        with file:
            return _get_next_fname(file, path, tree)
