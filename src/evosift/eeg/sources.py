"""Find the recordings among what the user gave: files, folders and MNE objects."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Any

from evosift.eeg.archives import is_archive
from evosift.eeg.faults import UnreadableError, decoding
from evosift.errors import EvosiftError

FORMATS = (
    "EDF, BDF, GDF, BrainVision (.vhdr), EEGLAB (.set), FIF, BIDS folders, plain matrices "
    "(.mat, .npy and text, with --rate), and the UCI alcoholism data (.rd files, archives of "
    "them, Kaggle's CSV files and uci_eeg_features.mat)"
)
KAGGLE_HEADER_BYTES = 300
"""More than the line of column names in Kaggle's files."""

_SIGNAL_SUFFIXES = (".edf", ".bdf", ".gdf", ".vhdr", ".set", ".fif", ".fif.gz")
_UCI_TRIAL = re.compile(r"\.rd(\.\d+)?(\.gz)?$", re.IGNORECASE)
_ARRAY_SUFFIXES = (".mat", ".npy")
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".asc")
MATRIX_SUFFIXES = _ARRAY_SUFFIXES + _TEXT_SUFFIXES
_NUMBERED_FIF = re.compile(r"(-\d+|_split-\d+_.*)\.fif(\.gz)?$")
_SAMPLE_BYTES = 65_536
"""Enough of a text file to hold its header, and to show whether it is mostly numbers."""
_BESIDE_BIDS_DATA = {"derivatives", "sourcedata", "code", "stimuli"}


class Kind(Enum):
    SIGNALS = auto()
    """Whatever MNE reads, and its objects."""
    MATRIX = auto()
    OTHER = auto()
    """Text that lies among matrices and is none, such as a README."""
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

    @property
    def has_signals(self) -> bool:
        """Whether it is one person's recording, which needs labels."""
        return self.kind in (Kind.SIGNALS, Kind.MATRIX)

    @property
    def where(self) -> Path | str:
        return self.path if self.path and self.content is None else self.name


@dataclass(frozen=True)
class Search:
    """Which files count as matrices. Any folder may hold text, so that counts only on request."""

    text: bool = False
    suffix: str | None = None
    """The only ending that a matrix in a folder may have."""
    besides: tuple[Path, ...] = ()
    """Files that serve another purpose, such as the sheet."""


def is_recording(path: str | os.PathLike[str], recipe: Mapping[str, Any] | None = None) -> bool:
    """Whether the path is a recording or a folder, rather than a table.

    For a saved ``recipe`` that reads matrices, text is one unless it names the recipe's columns.
    """
    path = Path(path)
    if path.is_dir() or _kind_of_file(path) is not None:
        return True
    if not (recipe and recipe.get("rate") and _is_text(path) and path.is_file()):
        return False
    channels = "|".join(map(re.escape, recipe["channels"]))
    features = "|".join([*map(re.escape, recipe["bands"]), "relative_", r"-?\d+to"])
    return not re.search(f"(?i)({channels})_({features})", _sample_of(path))


def kind_of(name: str, start: bytes = b"") -> Kind | None:
    """Tell a file's kind from its name and, for a CSV file, its first bytes."""
    lower = name.lower()
    if _UCI_TRIAL.search(name):
        return Kind.UCI
    if lower.endswith(_SIGNAL_SUFFIXES):
        return Kind.SIGNALS
    if is_archive(name):
        return Kind.ARCHIVE
    if lower.endswith(_ARRAY_SUFFIXES):
        return Kind.MATRIX
    is_long = b"sensor position" in start and b"sensor value" in start
    return Kind.KAGGLE if lower.endswith(".csv") and is_long else None


def find_sources(recordings: Any, search: Search) -> list[Source]:
    """List the recordings, each once and under a name of its own. A mapping gives the names."""
    if isinstance(recordings, Mapping):
        sources = []
        for name, recording in recordings.items():
            found = find_sources(recording, search)
            for source in found:
                source.name = str(name) if len(found) == 1 else f"{name}/{source.name}"
            sources += found
        return sources
    sources = list({_identity(source): source for source in _expand(recordings, search)}.values())
    sources = _without_later_parts(sources)
    if not sources:
        raise EvosiftError("No recordings were given.")
    _name_apart(sources)
    return sources


def bids_root(path: Path) -> Path | None:
    """Return the BIDS folder that a recording belongs to, if any."""
    if bids_datatype(path) is None:
        return None
    return next((p for p in path.parents[:4] if (p / "dataset_description.json").is_file()), None)


def bids_datatype(path: Path) -> str | None:
    """Return what a file holds, if it is named as BIDS names recordings."""
    match = re.match(r"sub-.*_(i?eeg|meg|emg|epo)\.", path.name)
    return match[1] if match else None


def _without_later_parts(sources: list[Source]) -> list[Source]:
    """Leave out the files in which a split FIF recording goes on."""
    files = [s.path for s in sources if s.path and s.content is None and ".fif" in s.path.suffixes]
    folders = {path.parent for path in files if _NUMBERED_FIF.search(path.name)}
    later = set()
    for path in files:
        if path.parent in folders:
            from evosift.eeg.formats.fif import next_part

            with suppress(UnreadableError), decoding():  # it is reported when it is read
                later.add(next_part(path))
    return [source for source in sources if source.path is None or source.path not in later]


def _identity(source: Source) -> object:
    return id(source.content) if source.content is not None else source.path


def _expand(given: Any, search: Search) -> Iterator[Source]:
    if isinstance(given, str | os.PathLike):
        # Links are not resolved: DataLad keeps each file under a name that says nothing.
        yield from _from_path(Path(os.path.normpath(Path(given).expanduser().absolute())), search)
    elif hasattr(given, "ch_names") and hasattr(given, "annotations"):
        origin = getattr(given, "filename", None) or getattr(given, "filenames", [None])[0]
        path = Path(origin) if origin else None
        yield Source(path.name if path else "recording", Kind.SIGNALS, path, given)
    elif isinstance(given, Iterable) and getattr(given, "ndim", 1) == 1:
        for item in given:
            yield from _expand(item, search)
    else:
        raise EvosiftError(
            f"A {type(given).__name__} is not a recording. Give paths, or MNE Raw or Epochs "
            "objects; mne.io.RawArray makes one from an array."
        )


def _from_path(path: Path, search: Search) -> list[Source]:
    if not path.exists():
        raise EvosiftError(f"{path} does not exist.")
    if path.is_dir():
        found = _from_folder(path, search)
        if not found:
            raise EvosiftError(f"There are no recordings in {path}. evosift reads {FORMATS}.")
        return found
    if path.suffix.lower() in (".eeg", ".vmrk", ".fdt"):
        header = path.with_suffix(".set" if path.suffix.lower() == ".fdt" else ".vhdr")
        return _from_path(header, search)
    kind = _kind_of_file(path) or (Kind.MATRIX if search.text and _is_text(path) else None)
    if kind is None:
        raise EvosiftError(f"{path} is not a recording. evosift reads {FORMATS}.")
    return [Source(path.name, kind, path)]


def _from_folder(folder: Path, search: Search) -> list[Source]:
    found, matrices = [], []
    besides = {path.resolve() for path in search.besides}
    for file in _files_below(folder):
        kind = _kind_of_file(file)
        if kind not in (None, Kind.MATRIX, Kind.UCI_FEATURES):
            found.append(Source(file.name, kind, file))
        elif search.suffix not in (None, file.suffix.lower()):
            continue
        elif kind is Kind.MATRIX:
            matrices.append(Source(file.name, kind, file))
        elif search.text and _is_text(file) and file.resolve() not in besides:
            matrices.append(
                Source(file.name, Kind.MATRIX if _is_numbers(file) else Kind.OTHER, file)
            )
    # Beside recordings of other formats, matrices are more often results than signals.
    wanted = search.text and not (folder / "dataset_description.json").is_file()
    return found + matrices if wanted or search.suffix or not found else found


def _is_text(path: Path) -> bool:
    return path.suffix.lower() in _TEXT_SUFFIXES


def _sample_of(path: Path) -> str:
    with path.open("rb") as file:
        return file.read(_SAMPLE_BYTES).replace(b"\0", b"").decode("latin-1")


def _is_numbers(path: Path) -> bool:
    """Whether digits outnumber letters, as they do not in notes and lists of people."""
    sample = _sample_of(path)
    return sum(map(str.isdigit, sample)) >= sum(map(str.isalpha, sample))


def _files_below(top: Path) -> Iterator[Path]:
    seen = set()
    for folder, subfolders, names in os.walk(top, followlinks=True):
        if (real := Path(folder).resolve()) in seen:
            subfolders.clear()
            continue
        seen.add(real)
        unwanted = _BESIDE_BIDS_DATA if "dataset_description.json" in names else {"__MACOSX"}
        subfolders[:] = sorted(s for s in subfolders if s[0] != "." and s not in unwanted)
        yield from (Path(folder, name) for name in sorted(names) if name[0] != ".")


def _kind_of_file(path: Path) -> Kind | None:
    if path.suffix.lower() == ".mat":
        from evosift.eeg.uci_features import is_feature_file

        return Kind.UCI_FEATURES if is_feature_file(path) else Kind.MATRIX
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
