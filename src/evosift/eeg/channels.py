"""Channel names: one spelling for each electrode, and which channels lie on the scalp."""

import re
from collections.abc import Collection, Sequence
from functools import cache

OLDER_NAMES = {"T3": "T7", "T4": "T8", "T5": "P7", "T6": "P8"}
EARS = {"A1", "A2", "M1", "M2"}
REFERENCES = {"REF", "LE", "AR", "AV", "AVG", "CAR", "A1A2", "M1M2", "A12", "G2", *EARS}

# The rows of the 10-05 system, each with the numbers that it uses on the left of the head.
_ROWS = {
    (1,): "N NFp Fp O OI I",
    (1, 3, 5): "FFC FC FCC C CCP CP CPP",
    (7, 9): "FFT FT FTT T TTP TP TPP",
    (1, 3, 5, 7, 9): "AFp AF AFF F P PPO PO POO",
}
_AUXILIARY = re.compile(
    r"eog|ecg|ekg|emg|exg|gsr|\beda|ppg|resp|pleth|spo2|sao2|pulse|temp\b|stat|trig|\bsti|mark|"
    r"event|annot|photic|\bacc|gyr|\baux|misc|count|time|batt|\b[lr]oc\b|chin|snore|flow|\bdc\d",
    re.IGNORECASE,
)
FRONTAL, BESIDE_THE_EYES = re.compile(r"(Fp|AF)[\dz]"), re.compile(r"F(7|8|9|10)\b")
TEMPORAL = re.compile(r"(FT|T|TP)\d")
_NUMBERED = re.compile(r"(e|ch|chan|channel|eeg)? ?\d+", re.IGNORECASE)


def _list_electrodes() -> dict[str, str]:
    names = []
    for left, rows in _ROWS.items():
        places = [f"{n + side}{half}" for n in left for side in (0, 1) for half in ("", "h")]
        places += ["z"] if 1 in left else []
        names += [row + place for row in rows.split() for place in places]
    return {name.upper(): name for name in names if name != "Nz"} | OLDER_NAMES


ELECTRODES = _list_electrodes()
"""Today's spelling of each standard electrode, by its name in upper case."""


@cache
def canonical(name: str) -> str:
    """Respell a channel: ``EEG T3-REF`` is ``T7``, and ``FP1-F7`` is ``Fp1-F7``."""
    bare = re.sub(r"^EEG[\W_]*(?=[A-Z])", "", name.strip(" ."), flags=re.IGNORECASE)
    first, *others = re.split(r"\s*[-_:]\s*", bare)
    # In 1-A1, which BioSemi writes for the first of several boxes, A1 is no reference.
    if not first.isdigit() and all(other.upper() in REFERENCES for other in others):
        return ELECTRODES.get(first.upper(), first.upper() if first.upper() in EARS else first)
    parts = [part.upper() for part in (first, *others)]
    return "-".join(ELECTRODES[p] for p in parts) if set(parts) <= ELECTRODES.keys() else bare


def stated_reference(names: list[str]) -> str | None:
    """Return the reference that names such as ``C3-LE`` state."""
    found = {m[1].upper() for n in names if (m := re.search(r"(?i)-\s*(LE|[AM][12]|A1A2)$", n))}
    return "+".join(sorted(found)) or None


def may_be_reference(channel: str) -> bool:
    """Of the standard electrodes, only those on the midline and by the mastoids serve as one."""
    return channel.upper() not in ELECTRODES or channel.upper().endswith(("Z", "TP9", "TP10"))


def is_numbered(channel: str) -> bool:
    """Whether the name is like ``E17`` or ``ch3``, as on caps that have no standard names."""
    return _NUMBERED.fullmatch(channel) is not None


def lying_at(region: re.Pattern[str], channels: Sequence[str]) -> list[bool]:
    """Mark the channels in a region of the head."""
    return [region.match(channel) is not None for channel in channels]


def is_lettered_cap(channels: Collection[str]) -> bool:
    """Whether these are BioSemi's A1, A2, ... B1, ..., whose C3 is not the standard C3."""
    return sum(f"A{number}" in map(str.upper, channels) for number in range(3, 33)) >= 2


@cache
def scalp_channels(names: Sequence[str]) -> dict[str, str]:
    """Map each scalp channel among a recording's names to its canonical spelling."""
    spelt = {name: canonical(name) for name in names if not _AUXILIARY.search(name)}
    if is_lettered_cap(spelt.values()):
        return {name: channel.upper() for name, channel in spelt.items()}
    spelt = {name: channel for name, channel in spelt.items() if channel not in EARS}
    standard = {c for c in spelt.values() if set(c.upper().split("-")) <= ELECTRODES.keys()}
    if len(standard) < min(3, len(spelt) / 2):
        return spelt
    # Where electrodes have standard names, a channel with any other name is something else.
    return {name: c for name, c in spelt.items() if c in standard or is_numbered(c)}
