"""What a user should hear about one recording, and whether a study should hear it too."""

from enum import Enum
from typing import NamedTuple


class Topic(Enum):
    """Each value is the heading under which the summary lists the recordings."""

    TRUNCATED = "Cut short"
    BREAKS = "No window or filter crosses the breaks in"
    UNIT = "No unit is stated, so it was judged by the signal's size (--unit states it)"
    REFERENCE = "A reference channel is bad, and was not used"
    SAME_NAME = "Left out, as different channels have one name"
    SLOW_CHANNELS = "Empty in the bands that their own sampling rate cannot hold"
    PROJECTORS = "Measured as stored, without projectors that were never applied"
    NUMBERED = "Channels are numbered in order, as they have no names (--channel-names gives them)"
    COMPANION = "The header names another file than the one that was read"
    SIDECAR = "In channels.tsv but not in the recording"
    TEXT = "On reading the text"
    MNE = "MNE warns"
    EYES = "Taken out as eye activity"
    MENDED = "Made like the training recordings"
    UNUSUAL = "Unlike the training recordings, so the answer is less sure"


HARMLESS = {Topic.BREAKS, Topic.UNIT, Topic.NUMBERED, Topic.TEXT, Topic.EYES}
"""These are only in the summary. The others are also raised as warnings."""

THREATS = {
    Topic.TRUNCATED: (
        "truncated",
        "Data is missing from the end of {recordings}. What is left may not stand for the whole.",
    ),
    Topic.REFERENCE: (
        "reference",
        "A reference channel is bad in {recordings}. Signals without it have another reference "
        "than was asked for, which changes every input.",
    ),
}
"""The kind and message of the threat that travels with the table."""


class Concern(NamedTuple):
    topic: Topic
    detail: str = ""
