"""Every check of a table, in turn. The first that only the user can settle stops the study."""

from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd

from evosift.errors import counted
from evosift.tables.dataset import Dataset
from evosift.tables.provenance import BLOCK_COLUMN, PROVENANCE_COLUMN, read_provenance
from evosift.tables.roles import Roles
from evosift.tables.splits import Split, joined_labels
from evosift.threats.blocks import blank_unfit_blocks
from evosift.threats.finding import ROWS, Threat, settle
from evosift.threats.formulas import formulas
from evosift.threats.giveaways import giveaways
from evosift.threats.leaks import find_leaks
from evosift.threats.names import follow_up_times, named_subjects, respelt_subjects
from evosift.threats.recordings import recording_differences
from evosift.threats.suspects import MOST_CLUSTERED, Sample, suspects


def screen(
    frame: pd.DataFrame, roles: Roles, data: Dataset, split: Split, allowed: list[str]
) -> tuple[Dataset, list[Threat], list[str]]:
    """Return the rows, with near-copies in one group; the threats; and notes on what was done."""
    declared = {roles.target, roles.group, roles.order, roles.fold, roles.site, PROVENANCE_COLUMN}
    provenance = read_provenance(frame)
    # These are shared by a recording's rows by design, and have checks of their own.
    declared |= {BLOCK_COLUMN, *provenance.measures}
    others = [name for name in frame.columns if name not in declared]
    notes = blank_unfit_blocks(frame, data, split)
    labels = [roles.group] if roles.group and not roles.group_pattern else []
    by_name = chain(
        respelt_subjects(frame, roles),
        named_subjects(frame, labels + others, data, roles),
        follow_up_times(data),
        formulas(data),
        giveaways(data),
        recording_differences(frame, roles, data, split),
    )
    threats = [
        Threat(kind=each["kind"], columns=each["columns"], message=each["message"])
        for each in provenance.threats
    ]
    threats += settle(by_name, allowed)
    named = {name for threat in threats for name in threat["columns"]}
    sample = Sample(data)
    unexplained = [name for name in others if name not in named]
    for suspect, finding in find_leaks(suspects(frame, unexplained, sample), sample, split):
        can_group = len(data) <= MOST_CLUSTERED and not data.has_subjects and ROWS not in allowed
        if suspect.kind == "clusters" and can_group and split.kind == "groups":
            data = replace(data, groups=joined_labels(data.groups, suspect.values))
            clusters = counted(int((np.bincount(data.groups) > 1).sum()), "cluster")
            notes.append(f"{finding.found} Each of those {clusters} is therefore held out whole.")
        else:
            threats += settle([finding], allowed)
    return data, threats, notes
