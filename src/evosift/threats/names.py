"""What names and labels say of subjects and of time. They are a second signal beside the data."""

import math
import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import stats

from evosift.tables.dataset import Dataset
from evosift.tables.names import named_like_identifier, named_like_subject
from evosift.tables.roles import MANY_LEVELS, Roles, extract_subject, names_subjects
from evosift.tables.scan import blocks, text_columns_of
from evosift.threats.finding import Finding

# The part of a label that may name its subject: a tag such as sub-01, or a beginning.
_TAGS = (
    r"(?i)(?:^|[^a-z])((?:subject|subj|sub|participant|patient)[-_ ]?\d+)",
    r"^([SsPp]\d+)[-_]",
)
_STEMS = (
    r"^([^-_./ ]+)[-_./ ]",
    r"^(.+)[-_./ ].+[-_./ ]",
    r"^(.+)[-_./ ]",
    r"^(.*\d)[A-Za-z]+\d*$",
)
_UNIT = r"(in)?(days?|weeks?|wks|months?|mos?|years?|yrs?|[dmy])"
_TIME = re.compile(rf"(t|time|timestamp|date|{_UNIT}|hours?|minutes?|seconds?|visit|step){{1,2}}")
_FOLLOW_UP = re.compile(
    rf"(followup|fu|fup|surv|survival|overallsurvival|os|pfs|dfs|rfs|efs|dss|dmfs|event|censor(ing)?)"
    rf"(time|duration|length|period|{_UNIT}){{1,2}}|followup|survival|tte|lenfol"
    rf"|(time|{_UNIT}|duration|length)(of)?(followup|fu|followed|survival|survived|atrisk)"
    rf"|(time|{_UNIT})(to|until)(event|death|lastfollowup|lastcontact|censor).*"
)
_EVENT = re.compile(
    r"event|death|died|dead|status|censor|relaps|recurr|progress|metasta|mortal|surv"
)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def named_like_time(name: str) -> bool:
    """Is this ``day``, ``Time (s)`` or the like? ``reaction_time`` is not."""
    return bool(_TIME.fullmatch(_plain(re.sub(r"\(.*\)", "", name))))


def named_like_person(name: str) -> bool:
    """Is this a name that a column of subjects might have?"""
    return named_like_identifier(name) or named_like_subject(name)


def subject_remedy(name: str, pattern: str | None) -> str:
    """Say how to hold a subject out whole."""
    option = f"--group {name!r}" + (f" --group-pattern '{pattern}'" if pattern else "")
    return f"Testing on people who were also trained on flatters the score: pass {option}."


def stems_of(labels: pd.Series) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each pattern that finds fewer stems than labels, and each row's stem or -1."""
    codes, spellings = pd.factorize(labels)
    for pattern in (*_TAGS, *_STEMS) if len(spellings) > MANY_LEVELS else ():
        stems = np.array([extract_subject(pattern, str(text)) for text in spellings], object)
        numbers, distinct = pd.factorize(stems)
        if 2 < len(distinct) < (numbers >= 0).sum():
            yield pattern, np.append(numbers, -1)[codes]


def named_subjects(
    frame: pd.DataFrame, names: list[str], data: Dataset, roles: Roles
) -> Iterator[Finding]:
    """Find subjects by their name, or by an outcome that is the same in all of each one's rows."""
    texts, outcomes = text_columns_of(frame), np.unique(data.truth, return_inverse=True)[1]
    coded = {name for name, dtype in frame.dtypes.items() if dtype.kind not in "biuf"}

    def why(name: str, levels: np.ndarray, is_named: bool, is_code: bool) -> str | None:
        # One row for each thing that a split can move apart: a level in a group.
        known = np.flatnonzero(levels >= 0)
        pairs = data.groups[known] * (levels.max() + 1) + levels[known]
        rows = known[np.unique(pairs, return_index=True)[1]]
        if is_named and len(rows) > len(np.unique(levels[rows])):
            return "is named like a subject, and has repeated values"
        if name in roles.bookkeeping or name == roles.unit:
            return None  # a trial or a recording rightly fixes the outcome
        if _fixes(levels[rows], outcomes[rows]) and (is_code or not _is_scale(levels, outcomes)):
            return f"looks like a subject: {roles.target!r} is constant within each of its values"
        is_label = named_like_identifier(name) or (is_code and levels.max() >= 50)
        if is_label and _shares_outcome(levels[rows], outcomes[rows], named_like_identifier(name)):
            return f"looks like a subject: rows that share a value are alike in {roles.target!r}"
        return None

    divided = f", and --group {roles.group!r} divides them" if roles.group else ""
    for some, block in blocks(frame, names):
        is_whole = ((block == np.round(block)) | np.isnan(block)).all(axis=1)
        widths = np.fmax.reduce(block, axis=1) - np.fmin.reduce(block, axis=1)
        for name, values, whole, width in zip(some, block, is_whole, widths, strict=True):
            if not (
                (whole and width >= MANY_LEVELS - 1) or name in texts or named_like_person(name)
            ):
                continue
            levels = np.where(np.isnan(values), -1, np.unique(values, return_inverse=True)[1])
            is_recoding = bool(data.task.classes) and levels.max() == outcomes.max()
            is_named = names_subjects(name, levels.max() + 1) or name == roles.recorded_group
            reason = why(name, levels, is_named, name in coded)
            if reason and (is_named or not is_recoding):
                found = f"Column {name!r} {reason}{divided}."
                yield Finding("subject", [name], found, subject_remedy(name, None), True)
            elif name in texts and name not in roles.inputs and name not in roles.bookkeeping:
                for pattern, stems in stems_of(frame[name]):
                    if why("", stems, pattern in _TAGS, True):
                        found = (
                            f"Column {name!r} seems to hold a subject inside each label "
                            f"({stems.max() + 1:,} in all)."
                        )
                        yield Finding("subject", [name], found, subject_remedy(name, pattern), True)
                        break


def _shared(levels: np.ndarray) -> np.ndarray | None:
    """Say which levels have several rows, unless too few do to be a study's subjects."""
    sizes = np.bincount(levels)
    shared = sizes > 1
    return (
        shared if shared.sum() >= MANY_LEVELS and sizes[shared].sum() >= len(levels) / 4 else None
    )


def _fixes(levels: np.ndarray, outcomes: np.ndarray) -> bool:
    """Is the outcome constant within many levels, far more often than chance would have it?"""
    if (shared := _shared(levels)) is None:
        return False
    one_outcome = np.zeros(len(shared), outcomes.dtype)
    one_outcome[levels] = outcomes
    mixed = np.bincount(levels, outcomes != one_outcome[levels]) > 0
    if mixed.sum() > 0.05 * shared.sum():  # a few mislabelled rows must not hide a subject
        return False
    shares = np.bincount(outcomes) / len(outcomes)
    log_chance = math.log(math.comb(int(shared.sum()), int(mixed.sum())))
    for size, count in zip(
        *np.unique(np.bincount(levels)[shared & ~mixed], return_counts=True), strict=True
    ):
        log_chance += count * math.log(max((shares**size).sum(), 1e-300))
    return log_chance < math.log(1e-5)


def _shares_outcome(levels: np.ndarray, outcomes: np.ndarray, is_named: bool) -> bool:
    """Do the levels explain the outcome's ranks? Without a telling name, most of them must be."""
    if _shared(levels) is None or not np.ptp(outcomes):
        return False
    ranks, levels = stats.rankdata(outcomes), np.unique(levels, return_inverse=True)[1]
    sizes = np.bincount(levels)
    within = ((ranks - (np.bincount(levels, ranks) / sizes)[levels]) ** 2).sum()
    total, free = ranks.var() * len(ranks), len(ranks) - len(sizes)
    explained = 1 - within / free / ranks.var(ddof=1)
    p = stats.beta.cdf(within / total, free / 2, (len(sizes) - 1) / 2)
    return bool(
        p < 1e-4 and explained > (0.2 if is_named else 0.5) and (is_named or np.median(sizes) <= 10)
    )


def _is_scale(levels: np.ndarray, outcomes: np.ndarray) -> bool:
    """Is this a measurement that the target was cut or copied from?

    Subjects numbered class by class order the target too. Unlike a measurement's values, each has
    its rows together or about as many rows as the next.
    """
    levels, outcomes = levels[levels >= 0], outcomes[levels >= 0]
    sizes = np.bincount(levels)
    means = np.bincount(levels, outcomes)[sizes > 0] / sizes[sizes > 0]
    sizes, steps = sizes[sizes > 0], np.diff(np.round(means))
    if (steps > 0).any() and (steps < 0).any():
        return False
    together = np.count_nonzero(np.diff(levels)) < 2 * len(sizes) <= len(levels)
    return bool(steps.all() or not (together or sizes.var() < sizes.mean() / 4))


def respelt_subjects(frame: pd.DataFrame, roles: Roles) -> Iterator[Finding]:
    """Find labels that differ only by case, spaces or leading zeros, and may be one person."""
    if roles.group is None or frame[roles.group].dtype.kind not in "OU":
        return
    labels = pd.Series([str(label) for label in frame[roles.group].dropna().unique()])
    if roles.group_pattern:
        labels = labels.map(lambda label: extract_subject(str(roles.group_pattern), label))
    labels = labels.drop_duplicates()
    keys = labels.str.casefold().str.replace(r"\s+", "", regex=True)
    keys = keys.map(lambda key: re.sub(r"(?<![\d.])0+(?=\d)", "", key))
    if keys.duplicated().any():
        one, other = labels[keys == keys[keys.duplicated()].iloc[0]][:2]
        found = f"Some labels in {roles.group!r} differ only by case, spaces or leading zeros."
        remedy = "Give each person one label, and different people clearly different ones."
        yield Finding(
            "subject_labels", [roles.group], found, remedy, True, f"{one!r} and {other!r}"
        )


def follow_up_times(data: Dataset) -> Iterator[Finding]:
    """Find the time to an event among its inputs. Only its name can tell it from a predictor."""
    target = _plain(data.task.name)
    for at, each in enumerate(data.schema.inputs if len(data.task.classes) == 2 else ()):
        name, is_time = _plain(each.name), named_like_time(each.name)
        is_own = re.fullmatch(rf"(time|t|{_UNIT})(to|until)?{target}|{target}(time|{_UNIT})+", name)
        if each.kind != "number" or not (is_time or is_own or _FOLLOW_UP.fullmatch(name)):
            continue
        known = ~np.isnan(data.values[:, at])
        times, truth = data.values[known, at], data.truth[known]
        if len(np.unique(times)) < 10 or times.min() < 0 or not np.ptp(truth):
            continue
        if is_time and not _EVENT.search(target):
            differs = stats.mannwhitneyu(times[truth == 0], times[truth == 1]).pvalue < 0.001
            if not (name.startswith("time") and differs):
                continue
        found = (
            f"Input {each.name!r} is named like the follow-up time of {data.task.name!r}. "
            "Follow-up ends when the event occurs, so its length gives the outcome away."
        )
        yield Finding("follow_up", [each.name], found, f"Pass --ignore {each.name!r}.", True)
