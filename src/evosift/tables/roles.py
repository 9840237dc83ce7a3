"""Decide what each column is for: target, group, input, identifier or nothing."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from evosift.errors import EvosiftError, counted, listing
from evosift.tables.conversion import as_dates
from evosift.tables.dates import DATE
from evosift.tables.names import (
    expand_patterns,
    find_column,
    fold_text,
    named_like_fold,
    named_like_identifier,
    named_like_saved_index,
    named_like_subject,
    named_like_subject_or_kind,
    present_columns,
)
from evosift.tables.provenance import PROVENANCE_COLUMN, read_provenance
from evosift.tables.scan import blocks, name_rows, repeated_rows, text_columns_of

_IGNORED = "ignored on request"
_BOOKKEEPING = "bookkeeping"
_ROW_NUMBER = "row number"
_IDENTIFIER = "identifier"
_MAX_FOLDS = 20
"""A column called ``fold`` with more values is a measurement, such as a fold change."""
_MIN_ROWS_TO_JUDGE = 10
"""Fewer values are often all different by chance."""
MANY_LEVELS = 8
"""A column with fewer values holds kinds, not a study's people."""


@dataclass(frozen=True)
class Roles:
    """The use of every column, by its name in the table."""

    target: str
    group: str | None = None
    unit: str | None = None
    order: str | None = None
    fold: str | None = None
    site: str | None = None
    inputs: list[str] = field(default_factory=list)
    identifiers: list[str] = field(default_factory=list)
    """Columns to copy beside predictions."""
    left_out: dict[str, str] = field(default_factory=dict)
    """The reason for each column that has no role."""
    notes: list[str] = field(default_factory=list)
    group_pattern: str | None = None
    """A regular expression that finds the subject inside each label of the group column."""
    bookkeeping: frozenset[str] = frozenset()
    """Columns that the table's maker lists as no inputs."""
    recorded_group: str | None = None
    """The column of subjects, as the table's maker gives it."""

    @property
    def named(self) -> dict[str, str]:
        """The columns that have a role of their own, by that role."""
        roles = ("target", "group", "unit", "order", "fold", "site")
        return {role: name for role in roles if (name := getattr(self, role)) is not None}


def assign_roles(
    frame: pd.DataFrame,
    target: str,
    *,
    group: str | None = None,
    unit: str | None = None,
    order: str | None = None,
    fold: str | None = None,
    site: str | None = None,
    ignore: Iterable[str] = (),
    use: Iterable[str] = (),
    group_pattern: str | None = None,
) -> Roles:
    """Give each column of a tidy frame its role."""
    columns = [name for name in frame.columns if name != PROVENANCE_COLUMN]
    asked = {"target": target, "group": group, "unit": unit, "order": order, "fold": fold}
    asked["site"] = site
    roles = replace(_named_roles(frame, columns, asked), group_pattern=group_pattern)
    taken = {*roles.named.values()}
    ignored, forced = _requests(columns, roles, ignore, use)
    left_out = dict.fromkeys(ignored - taken, _IGNORED)
    provenance = read_provenance(frame)
    made_with = filter(None, [provenance.group, provenance.unit, *provenance.bookkeeping])
    bookkeeping = set(present_columns(made_with, columns)) - taken - ignored - forced
    settled = taken | ignored | forced | bookkeeping
    undecided = [name for name in columns if name not in settled]

    if frame[roles.target].isna().all():
        raise EvosiftError(f"The target column {roles.target!r} is empty. Choose another.")
    people = pd.factorize(group_labels(frame, roles))[0]
    if roles.group is None:
        people[repeated_rows(frame, columns)] = -1
    left_out |= dict.fromkeys(bookkeeping, _BOOKKEEPING) | _screen(frame, undecided, people)

    inputs = [n for n in columns if n in forced or (n not in taken and n not in left_out)]
    left_out = {name: left_out[name] for name in columns if name in left_out}
    if not inputs:
        reasons = listing(f"{name} ({reason})" for name, reason in left_out.items())
        raise EvosiftError(
            f"No column is left to predict {roles.target!r} from."
            + (f" Left out: {reasons}. Bring one back with --use." if left_out else "")
        )
    return replace(
        roles,
        inputs=inputs,
        identifiers=_identifiers(columns, roles, left_out),
        left_out=left_out,
        bookkeeping=frozenset(bookkeeping),
        recorded_group=provenance.group,
        notes=roles.notes + _left_out_notes(left_out),
    )


def group_labels(frame: pd.DataFrame, roles: Roles) -> pd.Series:
    """Return each row's group, under one spelling. Without a group column, each row is its own."""
    if roles.group is None:
        if roles.group_pattern:
            raise EvosiftError("--group-pattern needs --group, to name the column that it reads.")
        return pd.Series(np.arange(len(frame)), index=frame.index)
    column = frame[roles.group]
    # A row without a target is dropped anyway.
    lost = (column.isna() & frame.get(roles.target, column).notna()).to_numpy()
    if lost.any():
        raise EvosiftError(
            f"The group column {roles.group!r} is empty in {counted(int(lost.sum()), 'row')} "
            f"({name_rows(frame, lost)}). Fill in whose they are, or delete them."
        )
    if column.dtype.kind not in "OU" and not roles.group_pattern:
        return column
    codes, levels = pd.factorize(column)
    texts = [str(level) for level in levels]
    if roles.group_pattern:
        texts = [_subject_in(text, roles.group_pattern) for text in texts]
    spelling: dict[str, str] = {}
    labels = [spelling.setdefault(fold_text(text), text.strip()) for text in texts]
    return pd.Series(
        np.array([*labels, None])[codes], index=frame.index, name=roles.group, dtype="str"
    )


def _subject_in(label: str, pattern: str) -> str:
    try:
        subject = extract_subject(pattern, label)
    except re.error as error:
        raise EvosiftError(
            f"--group-pattern '{pattern}' is no regular expression: {error}."
        ) from None
    if subject is None:
        raise EvosiftError(
            f"--group-pattern '{pattern}' finds no subject in {label!r}. It must match every label."
        )
    return subject


def _named_roles(frame: pd.DataFrame, columns: list[str], asked: dict[str, str | None]) -> Roles:
    found = {
        role: find_column(name, columns, role=role)
        for role, name in asked.items()
        if name is not None
    }
    target = found.pop("target")
    for role, name in found.items():
        if name == target:
            raise EvosiftError(f"{name!r} cannot be both the target and the {role} column.")
    if "order" in found:
        _check_order(frame[found["order"]])
    provenance, notes = read_provenance(frame), []
    for role, default in (("group", provenance.group), ("unit", provenance.unit)):
        present = present_columns([default] if default else [], columns)
        if role not in found and present and present[0] != target:
            found[role] = present[0]
            notes.append(f"The {role} column is {present[0]!r}, as recorded in the table.")
    group, unit, order, fold, site = map(found.get, ("group", "unit", "order", "fold", "site"))
    return Roles(target, group, unit, order, fold, site, notes=notes)


def _check_order(column: pd.Series) -> None:
    """Dates that stayed text, for doubt about day and month, would be sorted wrongly."""
    if column.dtype.kind == "O" and column.astype("str").str.match(DATE).any():
        as_dates(column)


def _requests(
    columns: list[str], roles: Roles, ignore: Iterable[str], use: Iterable[str]
) -> tuple[set[str], set[str]]:
    """Return the columns to ignore and to use. A full name overrules a pattern."""
    ignore, use = ([each] if isinstance(each, str) else list(each) for each in (ignore, use))
    ignore = [name for name in ignore if name != PROVENANCE_COLUMN]
    ignored = set(expand_patterns(ignore, columns, role="--ignore"))
    forced = set(expand_patterns(use, columns, role="--use"))
    ignored_by_name, used_by_name = (set(present_columns(each, columns)) for each in (ignore, use))
    if roles.target in used_by_name:
        raise EvosiftError(f"The target {roles.target!r} cannot also be an input. Drop that --use.")
    if both := ignored_by_name & used_by_name:
        raise EvosiftError(f"Both --ignore and --use name {listing(sorted(both))}. Choose one.")
    taken = {*roles.named.values()}
    forced = (forced - taken - ignored) | used_by_name
    return ignored - forced, forced


def _screen(frame: pd.DataFrame, names: list[str], people: np.ndarray) -> dict[str, str]:
    """Return the reason for each column that should be no input."""
    texts, reasons = text_columns_of(frame), dict[str, str | None]()
    for some, values in blocks(frame, names):
        spread = np.fmax.reduce(values, axis=1) - np.fmin.reduce(values, axis=1)
        gaps = np.isnan(values)
        whole = ((values == np.round(values)) | gaps).all(axis=1)
        for name, column, width, has_gaps, is_whole in zip(
            some, values, spread, gaps.any(axis=1), whole, strict=True
        ):
            if np.isnan(width):
                reasons[name] = "empty"
            elif width == 0 and not has_gaps:  # a tick or a blank is information
                reasons[name] = "constant"
            elif (is_whole and width >= MANY_LEVELS - 1) or name in texts or _telling(name):
                reasons[name] = _reason(frame, name, column, name in texts, people)
    return {name: reason for name, reason in reasons.items() if reason}


def _telling(name: str) -> bool:
    return named_like_identifier(name) or named_like_fold(name) or named_like_saved_index(name)


def _reason(
    frame: pd.DataFrame, name: str, values: np.ndarray, is_text: bool, people: np.ndarray
) -> str | None:
    """``people`` numbers each row's person, and is -1 for a row that repeats another."""
    known = (people >= 0) & ~np.isnan(values)
    present, n_levels = values[known], len(pd.unique(values[known]))
    if named_like_fold(name) and n_levels <= _MAX_FOLDS:
        return "marks a split of the rows"
    if is_text:
        # A name or an address is one person's, however many rows that person has.
        holders = pd.DataFrame({"level": present, "person": people[known]}).drop_duplicates()
        is_varied = (
            n_levels >= min(_MIN_ROWS_TO_JUDGE, people.max() + 1) and n_levels > len(holders) / 2
        )
        if is_varied and frame[name].dropna().astype("str").str.count(r"\S+").mean() >= 4:
            return "free text"
        if is_varied and n_levels >= 0.9 * len(holders):
            return _IDENTIFIER
    is_index = named_like_saved_index(name) and not (present % 1).any()
    if is_index and (name.endswith((" 0", "__")) or n_levels == len(present)):
        return _ROW_NUMBER
    if names_subjects(name, n_levels):
        return _IDENTIFIER
    if n_levels < len(present) or (present % 1).any():
        return None
    if named_like_identifier(name):
        return _IDENTIFIER
    if frame[name].dtype.kind not in "iuf" or n_levels < _MIN_ROWS_TO_JUDGE:
        return None
    # So many measurements in so narrow a range would repeat, even if some rows have been deleted.
    from_the_start = present.min() in (0, 1) and np.ptp(present) < 1.25 * n_levels
    never_repeats = n_levels**2 / (2 * np.ptp(present)) > 10 and not re.search("(?i)year|day", name)
    return _ROW_NUMBER if from_the_start or never_repeats else None


def names_subjects(name: str, n_levels: int) -> bool:
    """Do the name and the count of levels suggest subjects? ``patient`` may be a yes or no."""
    if named_like_subject(name):
        return n_levels > 2 or bool(re.search("(?i)subj|participant|id$", name))
    return n_levels >= MANY_LEVELS and named_like_subject_or_kind(name)


def extract_subject(pattern: str, label: str) -> str | None:
    """Return what the pattern's brackets capture, or all that it matches if it has none."""
    match = re.search(pattern, label)
    if match is None:
        return None
    return "_".join(filter(None, match.groups() or [match.group()])) or None


def _identifiers(columns: list[str], roles: Roles, left_out: dict[str, str]) -> list[str]:
    return [
        name
        for name in columns
        if name in (roles.group, roles.unit)
        or left_out.get(name) in (_IDENTIFIER, _ROW_NUMBER)
        or (left_out.get(name) in (_IGNORED, _BOOKKEEPING) and named_like_identifier(name))
    ]


def _left_out_notes(left_out: dict[str, str]) -> list[str]:
    by_reason = defaultdict(list)
    for name, reason in left_out.items():
        by_reason[reason].append(name)
    return [f"Left out ({reason}): {listing(names)}." for reason, names in by_reason.items()]
