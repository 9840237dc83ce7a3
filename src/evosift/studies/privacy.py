"""Keeping people's details out of a study's model and result."""

from dataclasses import replace
from itertools import takewhile

import numpy as np
import pandas as pd

from evosift.eeg.columns import parse_columns
from evosift.errors import EvosiftError, did_you_mean, listing
from evosift.tables.cells import level_key
from evosift.tables.dataset import Dataset
from evosift.tables.names import named_like_identifier
from evosift.tables.roles import Roles
from evosift.tables.schema import UNSEEN_LEVEL

FEWEST_HOLDERS = 3
"""A level that fewer people have could point to one of them."""


def without_rare_levels(data: Dataset) -> Dataset:
    """Forget the levels that only one or two people have. Their rows count as average."""
    inputs = list(data.schema.inputs)
    for at in np.flatnonzero(data.schema.is_category):
        codes, levels = data.values[:, at], inputs[at].levels
        known = codes >= 0
        held = np.unique(data.groups[known] * len(levels) + codes[known].astype(int))
        kept = np.bincount(held % max(1, len(levels)), minlength=len(levels)) >= FEWEST_HOLDERS
        codes[known] = np.where(kept, kept.cumsum() - 1, UNSEEN_LEVEL)[codes[known].astype(int)]
        inputs[at] = replace(inputs[at], levels=tuple(np.array(levels, object)[kept]))
    return replace(data, schema=replace(data.schema, inputs=tuple(inputs)))


def harmless_identifiers(labels: pd.DataFrame, roles: Roles) -> pd.DataFrame:
    """Keep the subject, the recording, and identifiers that are codes, not names or addresses."""

    def is_code(name: str) -> bool:
        cells = labels[name].dropna().astype(str)
        return named_like_identifier(name) and bool(cells.str.fullmatch(r"[\w-]*\d[\w.-]*").all())

    kept = labels[[n for n in roles.identifiers if n in (roles.group, roles.unit) or is_code(n)]]
    return kept.apply(without_folders) if kept.shape[1] else kept


def without_folders(labels: pd.Series) -> pd.Series:
    """Cut from labels that are absolute paths the folders that they all start with."""
    if labels.dtype.kind not in "OU" or not labels.astype(str).str.match(r"/|\w:[/\\]").all():
        return labels
    parts = labels.astype(str).str.split(r"[/\\]", regex=True)
    levels = zip(*(path[:-1] for path in parts), strict=False)
    shared = sum(1 for _ in takewhile(lambda names: len(set(names)) == 1, levels))
    return parts.str[shared:].str.join("/")


def subject_number(wanted: str, data: Dataset) -> str:
    """Return "#3" for the third subject of ``tables/groups.csv``, given that or its label."""
    if parse_columns(data.schema.names).empty:
        raise EvosiftError(
            "--map-subject draws a scalp map, but no input is named like an EEG feature, "
            "such as 'C3_alpha'. Rename the columns, or leave the option out."
        )
    if data.subjects is None:
        raise EvosiftError("--map-subject needs --group, to name the column of subjects.")
    labels = pd.unique(data.subjects).tolist()
    if wanted not in labels and wanted in (f"#{n}" for n in range(1, len(labels) + 1)):
        return wanted
    alike = [label for label in labels if level_key(label) == level_key(wanted)]
    if wanted not in labels and len(alike) != 1:
        raise EvosiftError(
            f"--map-subject names {wanted!r}, which is no group.{did_you_mean(wanted, labels)} "
            f"Choose from: {listing(labels)}."
        )
    return f"#{labels.index(wanted if wanted in labels else alike[0]) + 1}"
