"""Open a recording with the reader for its format."""

from evosift.eeg.formats.bids import add_sidecars
from evosift.eeg.formats.brainvision import open_brainvision
from evosift.eeg.formats.edf import open_edf, open_gdf
from evosift.eeg.formats.eeglab import open_eeglab
from evosift.eeg.formats.fif import open_fif
from evosift.eeg.formats.matrix import open_matrix
from evosift.eeg.formats.opened import Opened
from evosift.eeg.settings import Recipe
from evosift.eeg.sources import Kind, Source, bids_datatype, bids_root

_READERS = {
    ".edf": open_edf,
    ".bdf": open_edf,
    ".gdf": open_gdf,
    ".vhdr": open_brainvision,
    ".set": open_eeglab,
    ".fif": open_fif,
    ".gz": open_fif,
}


def open_source(source: Source, recipe: Recipe) -> Opened:
    if source.content is not None:
        return Opened.of(source.content)
    assert source.path is not None
    if source.kind is Kind.MATRIX:
        return open_matrix(source.path, recipe)
    opened = _READERS[source.path.suffix.lower()](source.path)
    if (root := bids_root(source.path)) and bids_datatype(source.path) in ("eeg", "meg"):
        add_sidecars(opened, source.path, root)
    return opened
