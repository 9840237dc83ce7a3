"""Who each recording is from, and what is known of it: from a sheet, its name or BIDS."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from evosift.eeg.sources import Source, bids_root
from evosift.errors import EvosiftError, counted, listing
from evosift.tables.names import fold_text, named_like_subject
from evosift.tables.read import read_table

_FILE_COLUMN = re.compile(r"((eeg|edf|data)\W*_?)?(file|recording|path)s?\W*_?(name|path)?")
_SUBJECT_IN_NAME = re.compile(
    r"(?<![a-z])(?:sub-[a-z0-9]+|(?:sub|subj|subject|participant|patient)[-_ ]?\d+)", re.IGNORECASE
)
_SHORT_SUBJECT = re.compile(r"^[sp]\d{2,}", re.IGNORECASE)
_EXTENSION = re.compile(
    r"\.(edf|bdf|gdf|vhdr|eeg|set|fif|fif\.gz|mat|npy|csv|tsv|txt|dat|asc)$", re.IGNORECASE
)
_YES_OR_NO = ({"yes", "no"}, {"y", "n"}, {"true", "false"}, {"0", "1"}, {"patient", "control"})
_BIDS_MISSING = "n/a"
_BIDS_ENTITIES = {"ses": "session", "task": "task", "acq": "acquisition", "run": "run"}


def label_from_names(sources: list[Source], pattern: str | None, must_match: bool) -> None:
    """Give each source the labels that its path holds."""
    matcher = _compile(pattern) if pattern else None
    participants: dict[Path, dict[str, dict[str, Any]]] = {}
    for source in sources:
        if source.path and (root := bids_root(source.path)):
            if root not in participants:
                participants[root] = _read_participants(root)
            source.labels |= _bids_labels(source.path.name, participants[root])
        if matcher is None:
            continue
        if match := matcher.search(_stem(source.name)) or matcher.search(_stem(_path_text(source))):
            source.labels |= match.groupdict()
        elif must_match:
            raise EvosiftError(
                f"{source.name} does not fit the pattern {pattern!r}. Write each part that you "
                "want as {name} and anything else that varies as *."
            )


def guess_subject(source: Source) -> str | None:
    """Read ``Subject07``, ``sub-07`` or ``S007`` from the file's name or the folder around it."""
    parts = _path_text(source).split("/")[:-3:-1]
    for spelling in (_SUBJECT_IN_NAME, _SHORT_SUBJECT):
        for part in parts:
            if match := spelling.search(part):
                return match[0]
    return None


class Sheet:
    """The user's table of recordings, or of subjects, with whatever is known about each."""

    def __init__(self, sheet: str | Path | pd.DataFrame) -> None:
        frame, self.notes = (
            (sheet.rename(columns=str), []) if isinstance(sheet, pd.DataFrame) else _read(sheet)
        )
        self._file = next((c for c in frame if _FILE_COLUMN.fullmatch(fold_text(c))), None)
        subject = _subject_column(
            c for c in frame if not ("patient" in c.lower() and _is_yes_or_no(frame[c]))
        )
        if not (self._file or subject):
            raise EvosiftError(
                "The sheet needs a column called 'file' or 'subject', to tell which recording "
                f"each row describes. Its columns are: {listing(frame.columns)}."
            )
        self._names_subjects = bool(self._file and subject)
        self._key = self._file or "subject"
        frame = frame.rename(columns={subject: "subject"}).dropna(subset=self._key)
        self._rows = frame.drop_duplicates().to_dict("records")
        self._used: set[int] = set()
        self.row_of: dict[str, int] = {}
        """The row that each recording was given."""
        self._places = defaultdict(list)
        for at, row in enumerate(self._rows):
            self._places[(_key_of if self._file else _subject_key)(row[self._key])].append(at)

    def look_up(self, source: Source, subject: object) -> dict[str, Any] | None:
        """Return what the sheet says of a recording, or None if it is not listed."""
        if self._file:
            parts = _key_of(_path_text(source)).split("/")
            keys = [_key_of(source.name)] if source.content is not None else []
            keys += ["/".join(parts[start:]) for start in range(len(parts))]
        else:
            keys = [_subject_key(subject)]
        places = next((self._places[key] for key in keys if key in self._places), [])
        if self._file and not places:  # the sheet may give folders of another computer
            ending = "/" + _key_of(source.name)
            places = [
                at for key in self._places if key.endswith(ending) for at in self._places[key]
            ]
        if len(places) > 1:  # the same number may stand in each group
            places = [at for at in places if _agrees(self._rows[at], source.labels)] or places
        if not places:
            return None
        row = self._rows[places[0]]
        if len(places) > 1:
            raise EvosiftError(
                f"The sheet has {counted(len(places), 'row')} that fit {source.name}, and they "
                "differ. Keep one, or add a column 'file' that tells the recordings apart."
            )
        if self._file and places[0] in self._used:
            raise EvosiftError(
                f"The sheet's row for {row[self._key]} fits more than one recording, such as "
                f"{source.name}. Write each file with its folder."
            )
        if self._names_subjects and pd.isna(row["subject"]):
            raise EvosiftError(f"The sheet has no subject for {source.name}. Fill it in.")
        self._used.add(places[0])
        self.row_of[source.name] = places[0]
        return {name: value for name, value in row.items() if name != self._key}

    def unused(self) -> list[str]:
        """Return the files or subjects in the sheet that no recording matched."""
        return [str(row[self._key]) for at, row in enumerate(self._rows) if at not in self._used]


def _agrees(row: dict[str, Any], labels: dict[str, Any]) -> bool:
    """Whether a row says the same as a recording's path, in the labels that both have."""
    said = {fold_text(name): _key_of(value) for name, value in labels.items() if name != "subject"}
    return all(said.get(fold_text(name), _key_of(v)) == _key_of(v) for name, v in row.items())


def _read(path: str | Path) -> tuple[pd.DataFrame, list[str]]:
    # Identifiers stay text, so that subject 007 still matches 007.edf.
    columns = read_table(path).frame.columns
    names = [c for c in columns if named_like_subject(c) or _FILE_COLUMN.fullmatch(fold_text(c))]
    table = read_table(path, text_columns=names)
    return table.frame, [f"In the sheet: {note}" for note in table.notes]


def _is_yes_or_no(column: pd.Series) -> bool:
    """A column called ``patient`` may hold the diagnosis and not the person."""
    return {fold_text(str(value)) for value in column.dropna()} in _YES_OR_NO


def _subject_column(columns: Iterable[str]) -> str | None:
    """Of several columns that could name the person, take the least doubtful."""
    candidates = filter(named_like_subject, columns)
    ranks = ("subject$", "sub|participant", ".+id$", "(?!id$)", "")
    return min(
        candidates,
        key=lambda name: [bool(re.match(rank, fold_text(name))) for rank in ranks].index(True),
        default=None,
    )


def _path_text(source: Source) -> str:
    return source.path.as_posix() if source.path else source.name


def _stem(name: str) -> str:
    return _EXTENSION.sub("", name)


def _key_of(name: object) -> str:
    return _stem(fold_text(str(name)).replace("\\", "/")).removeprefix("./")


def _subject_key(subject: object) -> str:
    """Spreadsheets turn 007 into 7, and BIDS turns it into sub-007."""
    return re.sub(r"^(sub-)?0*(?=.)|\.0$", "", _key_of(subject))


def _compile(pattern: str) -> re.Pattern[str]:
    """Turn ``{group}/{subject}_*.edf`` into an expression for the end of a path."""
    pieces, names = [], []
    for piece in re.split(r"(\{\w+\}|\*)", _stem(pattern.replace("\\", "/"))):
        if piece == "*":
            pieces.append("[^/]*")
        elif not (name := piece[1:-1]).isidentifier() or piece != f"{{{name}}}":
            pieces.append(re.escape(piece))
        else:
            name = "subject" if name.lower() in ("subject", "participant", "sub", "id") else name
            pieces.append(f"(?P={name})" if name in names else f"(?P<{name}>[^/]+?)")
            names.append(name)
    if not names:
        raise EvosiftError(
            f"The pattern {pattern!r} names nothing. Write it like '{{subject}}_{{state}}.edf'."
        )
    return re.compile(f"(?:^|/){''.join(pieces)}$", re.IGNORECASE)


def _read_participants(root: Path) -> dict[str, dict[str, Any]]:
    path = root / "participants.tsv"
    if not path.is_file():
        return {}
    frame = read_table(path, text_columns=["participant_id"]).frame
    frame = frame.mask(frame.map(lambda cell: str(cell).lower() == _BIDS_MISSING).astype(bool))
    return {
        "sub-" + str(row.pop(frame.columns[0])).removeprefix("sub-"): row
        for row in frame.dropna(axis=1, how="all").to_dict("records")
    }


def _bids_labels(file_name: str, participants: dict[str, dict[str, Any]]) -> dict[str, Any]:
    entities = dict(re.findall(r"([a-z]+)-([^_]+)_", file_name))
    subject = f"sub-{entities['sub']}"
    named = {name: entities[key] for key, name in _BIDS_ENTITIES.items() if key in entities}
    return participants.get(subject, {}) | {"subject": subject} | named
