"""Catch MNE's warnings, and give each to the recording that its thread is reading."""

import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from evosift.eeg.concerns import Concern, Topic

_DEALT_WITH = re.compile(
    # What evosift does not use: file names, dates, personal details and positions.
    r"naming conventions|measurement date|patient information|coordinate information|"
    r"head radius|fiducial|positions|Unknown types found|software filter|"
    # What the readers find out for themselves.
    r"Number of records|'boundary' events|annotation\(s\)|names are not unique|"
    r"different (high|low)pass|cutoff frequency|No info on DataPoints",
    re.IGNORECASE,
)
_ENDS_EARLY = re.compile("Invalid tag with only")
_this_thread = threading.local()


@contextmanager
def catching() -> Iterator[None]:
    """Enter this once, around all threads: MNE's log level and Python's filters are global."""
    import mne

    with mne.use_log_level("warning"), warnings.catch_warnings():
        warnings.simplefilter("always", RuntimeWarning)
        # MNE reads the metadata of epochs with a call that pandas 3.1 deprecates.
        warnings.filterwarnings("ignore", "The inplace keyword", module="mne")
        show = warnings.showwarning

        def route(message: Warning | str, category: type[Warning], *where: Any) -> None:
            concerns = getattr(_this_thread, "concerns", None)
            text = " ".join(str(message).split()).rstrip(".")
            if concerns is None or not issubclass(category, RuntimeWarning):
                show(message, category, *where)
            elif _ENDS_EARLY.search(text):
                concerns.append(Concern(Topic.TRUNCATED))
            elif not _DEALT_WITH.search(text):
                concerns.append(Concern(Topic.MNE, text))

        warnings.showwarning = route  # type: ignore[assignment]
        yield


@contextmanager
def collecting() -> Iterator[list[Concern]]:
    """Gather what this thread is warned of."""
    _this_thread.concerns = []
    try:
        yield _this_thread.concerns
    finally:
        _this_thread.concerns = None
