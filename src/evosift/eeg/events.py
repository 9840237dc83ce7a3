"""What a recording's marks and triggers mean, and which events the user chose."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

import numpy as np

SETTLING_SECONDS = 0.001
"""The lines of a trigger port do not switch at once, but they do within this, or one sample."""

# As MNE, EEGLAB (-99 among numeric types) and BrainVision mark a break or a jump in level.
_BREAK = re.compile(
    r"(?i)((bad|edge)[ _]|.*/)?boundary|edge|-99(\.0)?|(new segment|dc correction)(/.*)?"
)


def is_break(name: str) -> bool:
    return _BREAK.fullmatch(name.strip()) is not None


def is_bad(name: str) -> bool:
    return name.lower().startswith("bad") and not is_break(name)


def plain_name(name: str) -> str:
    """MATLAB stores the event 16 as 16.0."""
    return re.sub(r"^(-?\d+)\.0+$", r"\1", name)


def find_triggers(channel: np.ndarray, rate: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the sample and code of each trigger on a channel of whole numbers."""
    starts = np.flatnonzero(np.diff(channel, prepend=channel[0] - 1))
    codes, lengths = channel[starts], np.diff(starts, append=len(channel))
    brief = lengths <= max(1, SETTLING_SECONDS * rate)
    # On its way to or from a code that is held, the port shows some of that code's bits.
    held = np.pad(np.where(brief, 0, codes), 1)
    is_trigger = (codes != 0) & ~(brief & ((codes & ~(held[:-2] | held[2:])) == 0))
    # The first value is a trigger unless the channel rests at it.
    is_trigger[0] &= 2 * lengths[codes == codes[0]].sum() <= len(channel)
    return starts[is_trigger], codes[is_trigger]


def is_chosen(event: str, wanted: Iterable[str]) -> bool:
    """Match in any case and spacing, with ``*`` for anything: ``s1`` picks ``Stimulus/S  1``."""
    parts = [_squeezed(part) for part in (event, *event.split("/"))]
    return any(
        part == pattern or fnmatchcase(part, pattern)
        for pattern in map(_squeezed, wanted)
        for part in parts
    )


def _squeezed(name: str) -> str:
    return plain_name("".join(name.split()).casefold())
