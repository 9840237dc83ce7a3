"""Column names: finding the one that a user meant, and what a name says about its column."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache

from evosift.errors import EvosiftError, did_you_mean, listing

_INVISIBLE = re.compile("[\u200b\u200e\u200f\u2060\ufeff]")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W_]|#")
_SUBJECT = (
    "subjects?|subj|sub|sbj|participant|ppt|patient|person|individual|respondent|volunteer"
    "|speaker|proband|donor|sujet|sujeto|paciente|teilnehmer"
)
_SUBJECT_OR_KIND = "animal|mouse|rat|student|pupil|child|user|customer|client|player|employee|name"
_LABEL = "id|identifier|no|nr|nbr|num|number|code|name|key|label|index|idx|#"
_SUBJECT_NAME = re.compile(
    rf"({_SUBJECT})({_LABEL})?|({_SUBJECT_OR_KIND})({_LABEL})|id({_SUBJECT}|{_SUBJECT_OR_KIND})"
    r"|id|pid|sid|uid|ptid|patid|patno|usubjid|mrn"
)
_ROW_NAME = re.compile(
    rf"(row|record|case|sample|obs|observation|serial|entry|line|s|sl|sr)({_LABEL})"
    r"|row|obs|index|idx|no|nr|#|identifier|key"
)
_SAVED_INDEX = re.compile(r"Unnamed: \d+(\.\d+)?|__index_level_\d+__")
_FOLD_NAME = re.compile(r"(cv|k|outer|test|data)?(fold|split|partition)(id|no|number)?|traintest")


def fold_text(text: str) -> str:
    """Return the text without differences of case, spacing or Unicode form."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
    return " ".join(text.casefold().split())


def name_key(name: object) -> str:
    """Return the key under which column names are compared."""
    return fold_text(str(name)).replace(" ", "")


def find_column(name: object, columns: Iterable[object], *, role: str = "column") -> str:
    """Return the column called ``name``, or else the only one that is, but for case and spaces."""
    return match_columns([name], columns, role=role)[0]


def match_columns(
    names: Iterable[object], columns: Iterable[object], *, role: str = "column"
) -> list[str]:
    """Return the column that each name means, or name all those that are missing."""
    available = [str(column) for column in columns]
    wanted = [str(name) for name in names]
    found = _look_up(wanted, available)
    missing = [name for name, column in zip(wanted, found, strict=True) if column is None]
    if missing:
        noun = role if role.endswith("column") else f"{role} column"
        taken = set(found)
        hint = did_you_mean(missing[0], (column for column in available if column not in taken))
        raise EvosiftError(
            f"The table has no {noun}{'s' * (len(missing) > 1)} {listing(map(repr, missing))}."
            f"{hint} Its columns are: {listing(available, 12)}."
        )
    return [column for column in found if column is not None]


def present_columns(names: Iterable[object], columns: Iterable[str]) -> list[str]:
    """Return the columns that the names mean, passing over absent ones."""
    found = _look_up([str(name) for name in names], list(columns))
    return [column for column in found if column is not None]


def expand_patterns(patterns: Iterable[str], columns: list[str], *, role: str | None) -> list[str]:
    """Return the columns meant by names or, where no column has the name, shell-style patterns.

    One that means no column is refused under its ``role``, or passed over if there is none.
    """
    patterns = [patterns] if isinstance(patterns, str) else [str(each) for each in patterns]
    chosen: list[str] = []
    for pattern, column in zip(patterns, _look_up(patterns, columns), strict=True):
        if column is not None:
            chosen.append(column)
            continue
        key = name_key(pattern)
        chosen += (
            [name for name in columns if fnmatchcase(name, pattern)]
            or [name for name in columns if fnmatchcase(name_key(name), key)]
            or ([find_column(pattern, columns, role=role)] if role else [])
        )
    return list(dict.fromkeys(chosen))


def _spaced(name: str) -> str:
    """Spell "visit_date" as "Visit Date" is. Dropping the mark would take "q1_1" for "q11"."""
    return fold_text(name.replace("_", " "))


def _look_up(names: list[str], columns: list[str]) -> list[str | None]:
    exact = set(columns)
    alike, in_words = defaultdict(list), defaultdict(list)
    if not exact.issuperset(names):
        for column in columns:
            alike[name_key(column)].append(column)
            in_words[_spaced(column)].append(column)
    found: list[str | None] = []
    for name in names:
        matches = [name] if name in exact else alike[name_key(name)] or in_words[_spaced(name)]
        if len(matches) > 1:
            raise EvosiftError(
                f"{name!r} could mean any of the columns {listing(map(repr, matches))}. "
                "Spell it exactly as in the table."
            )
        found.append(matches[0] if matches else None)
    return found


def distinct_names(names: list[str]) -> list[str]:
    """Return the names with .1, .2 and so on after those that repeat an earlier one."""
    reserved, repeats = set(names), dict.fromkeys(names, -1)
    distinct = []
    for name in names:
        repeats[name] += 1
        while repeats[name] and f"{name}.{repeats[name]}" in reserved:
            repeats[name] += 1
        distinct.append(f"{name}.{repeats[name]}" if repeats[name] else name)
    return distinct


@lru_cache(maxsize=8)  # each name is put to several questions in a row
def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def named_like_subject(name: str) -> bool:
    """Is this ``subject``, ``PatientID`` or the like? ``patient_age`` is not."""
    return bool(_SUBJECT_NAME.fullmatch("".join(_words(name))))


def named_like_subject_or_kind(name: str) -> bool:
    """Is this a name such as ``animal``, which may hold individuals or a few kinds?"""
    return bool(re.fullmatch(_SUBJECT_OR_KIND, "".join(_words(name))))


def named_like_identifier(name: str) -> bool:
    """Is this ``id``, ``row_number``, ``sampleID`` or the like? ``lipid`` is not."""
    words = _words(name)
    return (
        not {"id", "uuid", "guid"}.isdisjoint(words[:1] + words[-1:])
        or bool(_ROW_NAME.fullmatch("".join(words)))
        or named_like_subject(name)
    )


def named_like_code(name: str) -> bool:
    """Are digits in this column a label, whose leading and trailing zeros matter?"""
    last = "".join(_words(name)[-1:])
    if last in ("id", "code", "zip", "zipcode", "postcode"):
        return True
    return named_like_subject(name)


def named_like_saved_index(name: str) -> bool:
    """Is this what pandas calls an index that was saved without a name?"""
    return bool(_SAVED_INDEX.fullmatch(name))


def named_like_fold(name: str) -> bool:
    """Is this ``fold``, ``cv_split`` or the like?"""
    return bool(_FOLD_NAME.fullmatch("".join(_words(name))))
