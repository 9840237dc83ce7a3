"""Find the recordings among what the user gave: files, folders and MNE objects."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Any

from evosift.eeg.archives import is_archive
from evosift.errors import EvosiftError

FORMATS = (
    "EDF, BDF, GDF, BrainVision (.vhdr), EEGLAB (.set), FIF, BIDS folders, and the UCI alcoholism "
    "data (.rd files, archives of them, Kaggle's CSV files and uci_eeg_features.mat)"
)
KAGGLE_HEADER_BYTES = 300
"""More than the line of column names in Kaggle's files."""

_SIGNAL_SUFFIXES = (".edf", ".bdf", ".gdf", ".vhdr", ".set", ".fif", ".fif.gz")
_UCI_TRIAL = re.compile(r"\.rd(\.\d+)?(\.gz)?$", re.IGNORECASE)
_LATER_PART = re.compile(r"(.*)-\d+(\.fif(?:\.gz)?)")
_BESIDE_BIDS_DATA = {"derivatives", "sourcedata", "code", "stimuli"}


class Kind(Enum):
    SIGNALS = auto()
    """Whatever MNE reads, and its objects."""
    UCI = auto()
    KAGGLE = auto()
    ARCHIVE = auto()
    UCI_FEATURES = auto()
    """``uci_eeg_features.mat``, which holds no signals."""


@dataclass(slots=True)
class Source:
    name: str
    kind: Kind
    path: Path | None = None
    content: Any = None
    """An MNE object, or the bytes of a file from an archive."""
    labels: dict[str, Any] = field(default_factory=dict)


def is_recording(path: str | os.PathLike[str]) -> bool:
    """Whether the path is a recording or a folder, rather than a table."""
    return Path(path).is_dir() or _kind_of_file(Path(path)) is not None


def kind_of(name: str, start: bytes = b"") -> Kind | None:
    """Tell a file's kind from its name and, for a CSV file, its first bytes."""
    lower = name.lower()
    if _UCI_TRIAL.search(name):
        return Kind.UCI
    if lower.endswith(_SIGNAL_SUFFIXES):
        return Kind.SIGNALS
    if is_archive(name):
        return Kind.ARCHIVE
    if lower.endswith(".mat"):
        return Kind.UCI_FEATURES
    is_long = b"sensor position" in start and b"sensor value" in start
    return Kind.KAGGLE if lower.endswith(".csv") and is_long else None


def find_sources(recordings: Any) -> list[Source]:
    """List the recordings, each once and under a name of its own. A mapping gives the names."""
    if isinstance(recordings, Mapping):
        sources = []
        for name, recording in recordings.items():
            found = find_sources(recording)
            for source in found:
                source.name = str(name) if len(found) == 1 else f"{name}/{source.name}"
            sources += found
        return sources
    sources = list({_identity(source): source for source in _expand(recordings)}.values())
    if not sources:
        raise EvosiftError("No recordings were given.")
    _name_apart(sources)
    return sources


def bids_root(path: Path) -> Path | None:
    """Return the BIDS folder that a recording belongs to, if any."""
    if not re.match(r"sub-.*_eeg\.", path.name):
        return None
    return next((p for p in path.parents[:4] if (p / "dataset_description.json").is_file()), None)


def _identity(source: Source) -> object:
    return id(source.content) if source.content is not None else source.path


def _expand(given: Any) -> Iterator[Source]:
    if isinstance(given, str | os.PathLike):
        # Links are not resolved: DataLad keeps each file under a name that says nothing.
        yield from _from_path(Path(os.path.normpath(Path(given).expanduser().absolute())))
    elif hasattr(given, "ch_names") and hasattr(given, "annotations"):
        origin = getattr(given, "filename", None) or getattr(given, "filenames", [None])[0]
        path = Path(origin) if origin else None
        yield Source(path.name if path else "recording", Kind.SIGNALS, path, given)
    elif isinstance(given, Iterable) and getattr(given, "ndim", 1) == 1:
        for item in given:
            yield from _expand(item)
    else:
        raise EvosiftError(
            f"A {type(given).__name__} is not a recording. Give paths, or MNE Raw or Epochs "
            "objects; mne.io.RawArray makes one from an array."
        )


def _from_path(path: Path) -> list[Source]:
    if not path.exists():
        raise EvosiftError(f"{path} does not exist.")
    if path.is_dir():
        found = [
            Source(file.name, kind, file)
            for file in _files_below(path)
            if (kind := _kind_of_file(file)) and kind is not Kind.UCI_FEATURES
        ]
        if not found:
            raise EvosiftError(f"There are no recordings in {path}. evosift reads {FORMATS}.")
        return found
    if path.suffix.lower() in (".eeg", ".vmrk", ".fdt"):
        header = path.with_suffix(".set" if path.suffix.lower() == ".fdt" else ".vhdr")
        return _from_path(header)
    if (kind := _kind_of_file(path)) is None:
        raise EvosiftError(f"{path} is not a recording. evosift reads {FORMATS}.")
    return [Source(path.name, kind, path)]


def _files_below(top: Path) -> Iterator[Path]:
    seen = set()
    for folder, subfolders, names in os.walk(top, followlinks=True):
        if (real := Path(folder).resolve()) in seen:
            subfolders.clear()
            continue
        seen.add(real)
        unwanted = _BESIDE_BIDS_DATA if "dataset_description.json" in names else {"__MACOSX"}
        subfolders[:] = sorted(s for s in subfolders if s[0] != "." and s not in unwanted)
        for name in sorted(names):
            part = _LATER_PART.fullmatch(name)
            # MNE reads the later parts of a split FIF file along with the first.
            is_later_part = (part and part[1] + part[2] in names) or re.search(
                r"_split-0*([2-9]|[1-9]\d+)_.*\.fif", name
            )
            if name[0] != "." and not is_later_part:
                yield Path(folder, name)


def _kind_of_file(path: Path) -> Kind | None:
    if path.suffix.lower() != ".csv" or not path.is_file():
        return kind_of(path.name)
    with path.open("rb") as file:
        return kind_of(path.name, file.read(KAGGLE_HEADER_BYTES))


def _name_apart(sources: list[Source]) -> None:
    """Where file names repeat, put folders in front; number the objects that have no file."""
    paths = [source.path for source in sources if source.path]
    if len({path.name for path in paths}) < len(set(paths)):
        common = os.path.commonpath(paths)
        for source in sources:
            if source.path:
                source.name = source.path.relative_to(common).as_posix()
    uses = Counter(source.name for source in sources)
    for number, source in enumerate(sources, 1):
        if uses[source.name] > 1:
            source.name = f"{source.name} {number}"
