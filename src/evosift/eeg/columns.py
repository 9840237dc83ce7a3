"""Recognise EEG features among the column names of anyone's table.

Many ordinary names are also electrodes (``C3``, ``P1``, ``T4``), so no single name is believed.
The table must show a cap's layout or a spectrum's bands; then each name is read.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable
from functools import cache
from typing import NamedTuple

import pandas as pd

from evosift.eeg.channels import (
    EARS,
    ELECTRODES,
    OLDER_NAMES,
    REFERENCES,
    canonical,
    is_lettered_cap,
    is_numbered,
)

BANDS = ("delta", "theta", "alpha", "mu", "sigma", "smr", "beta", "gamma")
"""In order of frequency."""
PAIR_FAMILIES = ("covariance", "coherence", "asymmetry")
BLOCK_FAMILIES = ("covariance", "coherence", "aperiodic", "alpha peak")
"""Their values are the same in all rows of a block."""
FAMILIES = (
    *("power", "relative power", "ratio", "aperiodic", "alpha peak", "evoked", "evoked peak"),
    *(*PAIR_FAMILIES, "connectivity", "other"),
)
SHAPES = ("aperiodic_slope", "aperiodic_offset", "peak_alpha_frequency", "peak_alpha_height")
"""What is measured of each channel's spectrum."""
PAIRED = "/"
"""Stands between the two electrodes in the ``channel`` of a pair."""

_GREEK = {
    ord(unicodedata.lookup(f"greek small letter {band}")): f"_{band}_"
    for band in ("delta", "theta", "alpha", "beta", "gamma")
}
_BAND = re.compile(r"((?:low|high|mid|upper|lower)?(?:delta|theta|alpha|beta|gamma)\d?)", re.I)
_WORD = re.compile(r"(?:(?<![^\W_])-)?\d+(?:\.\d+)?(?:to|-)-?\d+(?:\.\d+)?(?:ms|hz)|[^\W_]+", re.I)
_MEASURED = re.compile(r"[\d-].*(ms|hz)")
_ROW_AND_PLACE = re.compile(r"([A-Z]+?)(\d+H?|[XYZ])")
_SPACED_NUMBER = re.compile(r"\b(EEG|ch|channel) (?=\d)", re.I)
_FILLERS = {"eeg", "ab", "abs", "absolute", "pow", "power", "psd", "band", "bp", "ch", "channel"}
_RELATIVE = {"rel", "relative"}
_COMPONENTS = {"N1", "N2", "P1", "P2", "P3"}
_STATISTICS = {"mean", "avg", "log", "sum", "all", "min", "max", "std", "sd", "peak", "abs", "rel"}
_CONNECTIVITY = {"coh", "coherence", "plv", "pli", "wpli", "corr"}
_PAIR = re.compile(rf"(.+)_({'|'.join(PAIR_FAMILIES)})_(.+?)_(.+)")
_OWN_FEATURES = {
    "aperiodic": re.compile(rf"(.+)_({'|'.join(SHAPES[:2])})"),
    "alpha peak": re.compile(rf"(.+)_({'|'.join(SHAPES[2:])})"),
    "ratio": re.compile(r"(.+?)_(.+_over_.+)"),
    "evoked peak": re.compile(r"(.+)_((?:posi|nega)tive_-?\d+to-?\d+ms_(?:amplitude|latency))"),
}


class _Column(NamedTuple):
    name: Hashable
    sites: tuple[str, ...]
    """The electrodes in the name, in upper case: two for a bipolar channel or a connection."""
    words: tuple[str, ...]
    """The rest of the name."""


def parse_columns(
    names: Iterable[Hashable], *, channels: Iterable[str] | None = None, assume_eeg: bool = False
) -> pd.DataFrame:
    """Return the ``channel``, ``feature`` and ``family`` of each name that is an EEG feature.

    ``placed`` says whether the channel, or both of a pair such as ``C3/C4``, has a position.
    The result is empty for an ordinary table.
    ``channels`` replaces the standard electrodes with a montage's own names, and ``assume_eeg``
    believes every name that holds an electrode.
    """
    placeable = ELECTRODES if channels is None else _own_spellings(channels)
    known = ELECTRODES | placeable
    compounds = {c: _key(c) for c in placeable.values() if not canonical(c).isalnum()}
    names = list(dict.fromkeys(names))
    own = {name: parts for name in names if (parts := _own_feature(str(name)))}
    columns = [_split(name, known, compounds) for name in names if name not in own]
    features = _believed_features(columns, assume_eeg)
    found = [c for column in columns if (c := _as_feature(column, features))]
    lettered = channels is None and is_lettered_cap({s for c in found for s in c.sites})
    pairs = {column.sites for column in found if len(column.sites) == 2}
    # A second electrode that every channel shares is their reference.
    shared_reference = len(pairs) > 2 and len({second for _, second in pairs}) == 1
    rows: dict[Hashable, tuple[str, str, str, bool]] = {}
    for column in found:
        feature, family = _describe(column.words)
        sites = column.sites[:1] if shared_reference and family != "connectivity" else column.sites
        channel = "-".join(site if lettered else known.get(site, site) for site in sites)
        placed = len(sites) == 1 and sites[0] in placeable and not lettered
        rows[column.name] = channel, feature, family, placed
    # An ordinary table may have `debt_over_income` too, so these also need the cap's channels.
    cap = {_key(row[0]) for row in rows.values()}
    for name, (ends, feature, family) in own.items():
        keys = [_key(end) for end in ends]
        is_placed = all(key in placeable for key in keys)
        is_telling = family != "ratio" and (is_placed or _is_measure(tuple(feature.split())))
        if assume_eeg or is_telling or cap.issuperset(keys):
            spelt = ends if lettered else [known.get(_key(end), end) for end in ends]
            rows[name] = PAIRED.join(spelt), feature, family, is_placed and not lettered
    index = pd.Index([name for name in names if name in rows], dtype=object, tupleize_cols=False)
    frame = pd.DataFrame(map(rows.get, index), index, ["channel", "feature", "family", "placed"])
    return frame.astype({"placed": bool})


def pair_name(band: str, family: str, one: str, other: str) -> str:
    """Name a pair's column. The band comes first, so that ``*_alpha`` still means power."""
    return f"{band}_{family}_{one}_{other}"


def _own_feature(name: str) -> tuple[list[str], str, str] | None:
    """Return the channels, feature and family of a name that `eeg features` gives."""
    if match := _PAIR.fullmatch(name):
        band, family, *ends = match.groups()
        return list(dict.fromkeys(ends)), f"{_readable(band)} {family}", family
    for family, pattern in _OWN_FEATURES.items():
        if match := pattern.fullmatch(name):
            return [match[1]], " ".join(map(_readable, match[2].split("_"))), family
    return None


def _readable(word: str) -> str:
    return re.sub(r"(?<=\d)(?:to|-)(.*)(ms|hz)$", r"–\1 \2", word.lower()).replace(" hz", " Hz")


def feature_order(feature: str) -> tuple[float, int, str]:
    """A sort key that puts bands in order of frequency and windows in order of time."""
    if start := re.search(r"(-?[\d.]+)–", feature):
        return float(start[1]), 0, feature
    band = next((rank for rank, name in enumerate(BANDS) if name in feature), len(BANDS))
    return band, ("high" in feature or "upper" in feature) - ("low" in feature), feature


@cache
def _key(channel: str) -> str:
    return re.sub(r"[\W_]", "", canonical(channel)).upper()


def _own_spellings(channels: Iterable[str]) -> dict[str, str]:
    # A montage may have both T7 and T3, and the newer name is to win.
    newer_last = sorted(channels, key=lambda channel: channel.upper() not in OLDER_NAMES)
    known = {_key(channel): channel for channel in newer_last}
    return known | {older: known[newer] for older, newer in OLDER_NAMES.items() if newer in known}


def _split(name: Hashable, known: Collection[str], compounds: dict[str, str]) -> _Column:
    text = str(name).translate(_GREEK)
    if inside := [channel for channel in compounds if channel in text]:  # such as `left_front`
        longest = max(inside, key=len)
        text = text.replace(longest, compounds[longest])
    text = _SPACED_NUMBER.sub(r"\1", text)
    # The single letters in `AB.A.delta.a.FP1` only number the bands and electrodes.
    text = re.sub(r"\.[A-Za-z](?=\.)", "", text)
    sites: list[str] = []
    words = []
    after_site = False
    for word in _WORD.findall(_BAND.sub(r"_\1_", text)):
        upper = word.upper()
        site = upper if upper in known else upper.removeprefix("EEG")
        if after_site and upper in REFERENCES:
            continue
        after_site = site in known
        if after_site:
            sites.append(site)
        else:
            words.append(word)
    if len(sites) == 2 and "-" not in text and _is_component(sites, words):
        words.insert(0, sites.pop(1 if sites[1] in _COMPONENTS else 0))
    return _Column(name, tuple(sites), tuple(words))


def _is_component(sites: list[str], words: list[str]) -> bool:
    """In ``Cz_P3_latency``, P3 is a wave of the evoked response and not a second electrode."""
    joins_two = _bands_in(words) or _CONNECTIVITY.intersection(_folded(words))
    return not joins_two and not _COMPONENTS.isdisjoint(sites)


def _folded(words: Iterable[str]) -> tuple[str, ...]:
    return tuple(word.lower() for word in words)


def _bands_in(words: Iterable[str]) -> set[str]:
    return {b for w in _folded(words) for b in BANDS if w == b or (b in w and _BAND.fullmatch(w))}


def _is_measure(words: tuple[str, ...]) -> bool:
    return bool(_bands_in(words)) or any(_MEASURED.fullmatch(word) for word in words)


def _believed_features(columns: list[_Column], assume_eeg: bool) -> set[tuple[str, ...]]:
    """Return what is left of each EEG feature's name without its channel."""
    sites_of: dict[tuple[str, ...], set[str]] = defaultdict(set)
    lookalikes = defaultdict(set)
    for column in columns:
        words = _folded(column.words)
        if column.sites:
            sites_of[words].update(column.sites)
            continue
        for at, word in enumerate(words):
            rest = words[:at] + words[at + 1 :]
            if is_numbered(word) and word[0].isalpha() and _is_measure(rest):
                sites_of[rest].add(word.upper())
            elif match := _ROW_AND_PLACE.fullmatch(word.upper()):
                lookalikes[rest].add(match[1])
    if assume_eeg:
        return set(sites_of)
    signs = {words: _count_signs(sites, lookalikes[words]) for words, sites in sites_of.items()}
    spectrum = _has_spectrum(sites_of)
    believed = {
        words
        for words, count in signs.items()
        if count >= 2
        or "eeg" in words
        or (spectrum and _bands_in(words))
        or (count and _bands_in(words) & {"theta", "alpha"})
    }
    cap = set().union(*(sites_of[words] for words in believed))
    return believed | {
        words
        for words, sites in sites_of.items()
        if cap and (_is_measure(words) or (sites == cap and not lookalikes[words]))
    }


def _has_spectrum(sites_of: dict[tuple[str, ...], set[str]]) -> bool:
    """Whether one channel has a set of Greek letters that is seldom seen outside EEG."""
    bands_at: dict[str, set[str]] = defaultdict(set)
    for words, sites in sites_of.items():
        if bands := _bands_in(words):
            for site in sites:
                bands_at[site] |= bands
    telling = ({"theta", "alpha"}, {"delta", "alpha", "beta"}, {"alpha", "beta", "gamma"})
    return any(some <= bands for bands in bands_at.values() for some in telling)


def _count_signs(sites: set[str], doubtful_rows: set[str]) -> int:
    """Count what a cap has and a numbered list of items lacks.

    The signs are a midline electrode, a left and right pair in a row that skips numbers, and
    pairs at both the front and the back. A row with members that are no electrodes (``Fx`` beside
    ``Fz``, or ``C7``) shows nothing.
    """
    places = defaultdict(set)
    for site in sites - OLDER_NAMES.keys():
        if site in ELECTRODES and (match := _ROW_AND_PLACE.fullmatch(site)):
            places[match[1]].add(match[2])
    signs = int({"FP1", "FP2", "O1", "O2"} <= sites and not {"FP", "O"} & doubtful_rows)
    for row in places.keys() - doubtful_rows:
        numbers = {int(place) for place in places[row] if place.isdigit()}
        paired = any(number % 2 and number + 1 in numbers for number in numbers)
        signs += "Z" in places[row] and (paired or row != "O")  # a lone oz is a weight
        signs += paired and max(numbers) > len(numbers)
    return signs


def _as_feature(column: _Column, features: set[tuple[str, ...]]) -> _Column | None:
    """Keep a believed feature, also on a channel that is no standard electrode (``nd_alpha``)."""
    words = _folded(column.words)
    if not features or (column.sites and words not in features):
        return None
    if column.sites:
        return column._replace(words=words)
    for at, word in enumerate(column.words):
        rest = words[:at] + words[at + 1 :]
        is_channel = len(word) <= 4 or is_numbered(word)
        if (
            is_channel
            and rest in features
            and _is_measure(rest)
            and word.lower() not in _STATISTICS
        ):
            return _Column(column.name, (word.upper() if word.upper() in EARS else word,), rest)
    return None


def _describe(words: tuple[str, ...]) -> tuple[str, str]:
    """Return a feature's readable name and its family."""
    relative = bool(_RELATIVE.intersection(words))
    kept = [_readable(word) for word in words if word not in _FILLERS | _RELATIVE]
    feature = " ".join(["relative"] * relative + kept) or "value"
    if _CONNECTIVITY.intersection(words):
        return feature, "connectivity"
    if _COMPONENTS.intersection(word.upper() for word in words):
        return feature[0].upper() + feature[1:], "evoked"
    if any(word[0].isdigit() or word[0] == "-" for word in words if word.endswith("ms")):
        return feature, "evoked"
    if _is_measure(words):
        return feature, "relative power" if relative else "power"
    return feature, "other"
