"""Tell apart people who share a number, because the numbering restarts in each group."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import pandas as pd

from evosift.eeg.sources import Source

# Nothing in the files says whether rest/01 and task/01 are one person and patients/01 and
# controls/01 two. Only the words do, so where they do not, they stay one and the user is told.
_OF_PEOPLE = re.compile(
    r"group|diagnos\w*|dx|cohort|disease|disorder|sex|gender|site|cent(re|er)|hospital"
)
_OF_VISITS = re.compile(
    r"condition|cond|state|task|session|ses|run|visit|day|night|time\w*|phase|block|trial|eyes|"
    r"stage|acquisition|recording|drug|dose|treatment"
)
_PEOPLE = re.compile(r"patients?|controls?|healthy|hc|ctrl|cases")
_VISITS = re.compile(r"pre|post|before|after|rest\w*|task|baseline|follow.?up|placebo|sham|eo|ec")

type Labels = dict[str, Any]


def labels_that_vary(recordings: Iterable[Labels]) -> list[str]:
    """Return the labels in which two recordings of one subject differ."""
    values = defaultdict(set)
    for labels in recordings:
        for name, value in labels.items():
            if labels.get("subject") is not None and pd.notna(value):
                values[name, labels["subject"]].add(value)
    return list(dict.fromkeys(name for (name, _), found in values.items() if len(found) > 1))


def is_group(name: str, recordings: Iterable[Labels]) -> bool | None:
    """Whether a person has only one value of this label, or None if its words do not say."""
    values = {str(labels.get(name)).lower() for labels in recordings}
    if _OF_VISITS.fullmatch(name.lower()) or any(map(_VISITS.fullmatch, values)):
        return False
    return (
        True if _OF_PEOPLE.fullmatch(name.lower()) or any(map(_PEOPLE.fullmatch, values)) else None
    )


def number_within_groups(recordings: list[tuple[Source, Labels]]) -> list[str]:
    """Put the group before each subject if subjects recur in groups. Return the groups' labels."""
    known = [(source, labels) for source, labels in recordings if labels.get("subject")]
    leads = [_before_subject(source, labels["subject"]) for source, labels in known]
    described = [labels for _, labels in known]
    used: list[str] = []
    for name in labels_that_vary(described):
        # Numbers can restart only below what sets the groups apart in the path.
        leads_the_path = all(
            str(labels.get(name)).lower() in lead
            for labels, lead in zip(described, leads, strict=True)
        )
        if leads_the_path and is_group(name, described) and name in labels_that_vary(described):
            used.append(name)
            for labels in described:
                labels["subject"] = f"{labels[name]}/{labels['subject']}"
    return used


def _before_subject(source: Source, subject: str) -> str:
    path = str(source.where).lower()
    places = re.finditer(rf"(?<!\d){re.escape(subject.lower())}(?!\d)", path)
    return path[: max((place.start() for place in places), default=0)]
