"""The events of a recording, and which of them the user chose."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Any

import numpy as np


def find_events(raw: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the sample and name of each event, from annotations and any trigger channel."""
    import mne

    found: list[tuple[int, str]] = []
    if len(raw.annotations):
        marks = [str(mark) for mark in dict.fromkeys(raw.annotations.description)]
        names = [m for m in marks if not re.match("bad|edge|boundary|new segment", m, re.I)]
        if names:
            codes = {name: code for code, name in enumerate(names, 1)}
            events, _ = mne.events_from_annotations(raw, codes, regexp=None)
            found += [(sample, names[code - 1]) for sample, _, code in events]
    if "stim" in raw.get_channel_types():
        # BioSemi keeps the amplifier's state in the bits above the trigger code.
        mask = 0xFFFF if "Status" in raw.ch_names else None
        events = mne.find_events(raw, shortest_event=1, consecutive=True, mask=mask)
        found += [(sample, str(code)) for sample, _, code in events]
    samples = np.array([sample for sample, _ in found], dtype=int)
    return samples, np.array([name for _, name in found], dtype=object)


def is_chosen(event: str, wanted: Iterable[str]) -> bool:
    """Match in any case and spacing, with ``*`` for anything: ``s1`` picks ``Stimulus/S  1``."""
    whole = _squeezed(event)
    return any(
        part == pattern or fnmatchcase(part, pattern)
        for pattern in map(_squeezed, wanted)
        for part in (whole, *whole.split("/"))
    )


def _squeezed(name: str) -> str:
    return "".join(name.split()).casefold()
