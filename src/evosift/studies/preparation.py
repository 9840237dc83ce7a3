"""From a user's frame and settings to rows that are ready for a study, or to a clear refusal."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from evosift.errors import EvosiftError, counted, listing
from evosift.search.fitness import net_fitness
from evosift.search.plan import Plan
from evosift.studies.settings import StudySettings
from evosift.tables.cells import tidy_frame
from evosift.tables.checks import find_hazards
from evosift.tables.dataset import Dataset, equal_weights, is_constant_within
from evosift.tables.names import expand_patterns, find_column, match_columns
from evosift.tables.provenance import PROVENANCE_COLUMN, read_provenance
from evosift.tables.roles import Roles, assign_roles, group_labels
from evosift.tables.schema import Schema
from evosift.tables.splits import copies
from evosift.tables.target import infer_task, read_truth
from evosift.tables.units import unit_numbers
from evosift.tables.within import normalise_within, varying_inputs

MIN_GROUPS, MIN_GROUPS_OF_A_CLASS = 5, 3
_FEW_GROUPS, _FEW_OF_A_CLASS = 40, 10


@dataclass(frozen=True, eq=False)
class Prepared:
    """The rows that have a target. Every array and ``labels`` has an entry for each."""

    data: Dataset
    roles: Roles
    plan: Plan
    labels: pd.DataFrame
    """The columns that have a role other than input."""
    row_numbers: np.ndarray
    """Each row's place in the user's table, from 1."""
    subjects: np.ndarray | None
    """Each row's label in the group column."""
    units: np.ndarray | None
    in_test_table: np.ndarray | None
    baseline: list[str]
    within: str | None
    scaled_within: list[str]
    recipe: dict | None
    notes: list[str]
    warnings: list[str]

    @property
    def has_one_outcome_per_group(self) -> bool:
        """Whether groups were given, and each has a single outcome."""
        return self.subjects is not None and is_constant_within(self.data.truth, self.data.groups)


def prepare(frame: pd.DataFrame, settings: StudySettings, test: pd.DataFrame | None) -> Prepared:
    """Type the columns, give them roles, and check that the question can be answered."""
    n_training = len(frame)
    frame = frame if test is None else _stack(frame, test, settings)
    table = tidy_frame(frame, text_columns=settings.label_columns)
    frame, notes = table.frame, list(table.notes)
    known = frame[find_column(settings.target, frame.columns, role="target")].notna().to_numpy()
    if known.any() and not known.all():
        notes.append(f"Dropped {counted(int((~known).sum()), 'row')} without a target.")
        frame = frame[known]
    roles, within = _roles(frame, settings)
    target = infer_task(frame[roles.target], settings.task, settings.positive)
    net_fitness(settings.fitness, target)  # refuses a wrong one before anything is trained
    truth = read_truth(target, frame[roles.target])
    if np.isnan(truth).any():
        words = frame[roles.target][np.isnan(truth)].unique()
        raise EvosiftError(f"The target {roles.target!r} holds {listing(words)}: not numbers.")

    schema = Schema.of(frame[roles.inputs])
    values = schema.read(frame)
    subjects = group_labels(frame, roles).to_numpy() if roles.group else None
    groups = copies(values) if subjects is None else pd.factorize(subjects)[0]
    units = None if roles.unit is None else unit_numbers(frame, roles.unit, subjects)
    if units is not None and subjects is None:
        groups = units
    data = Dataset(schema, target, values, truth, groups, np.ones(len(frame)), _times(frame, roles))
    data = replace(data, weights=_weights(data, subjects is not None, units))
    _check_size(data, roles)
    scaled: list[str] = []
    if within is not None:
        data, scaled = _normalised(data, frame, within, roles, units)

    kept = [roles.target, roles.group, roles.unit, roles.order, roles.fold, *roles.identifiers]
    baseline = expand_patterns(settings.baseline, roles.inputs, role="--baseline")
    if len(baseline) == len(roles.inputs):
        raise EvosiftError("--baseline names every input, so none is left to add anything.")
    return Prepared(
        data=data,
        roles=roles,
        plan=_plan(settings, roles.inputs, baseline),
        labels=frame[list(dict.fromkeys(filter(None, kept)))].reset_index(drop=True),
        row_numbers=np.flatnonzero(known) + 1,
        subjects=subjects,
        units=units,
        in_test_table=None if test is None else np.flatnonzero(known) >= n_training,
        baseline=baseline,
        within=within,
        scaled_within=scaled,
        recipe=read_provenance(frame).recipe,
        notes=[*notes, *roles.notes],
        warnings=[*find_hazards(frame, roles), *_size_warnings(data, roles, settings)],
    )


def _stack(frame: pd.DataFrame, test: pd.DataFrame, settings: StudySettings) -> pd.DataFrame:
    frame, test = frame.rename(columns=str), test.rename(columns=str)
    spare = {*expand_patterns(settings.ignore, list(frame), role="--ignore"), PROVENANCE_COLUMN}
    needed = [name for name in frame.columns if name not in spare or name in test]
    try:
        test = test[match_columns(needed, test.columns)].set_axis(needed, axis=1)
    except EvosiftError as error:
        raise EvosiftError(f"The held-out table does not match. {error}") from None
    return pd.concat([frame, test], ignore_index=True)


def _roles(frame: pd.DataFrame, settings: StudySettings) -> tuple[Roles, str | None]:
    within, ignore, group = settings.normalise_within, list(settings.ignore), settings.group
    if within is not None:
        within = find_column(within, frame.columns, role="--normalise-within")
        group = group or read_provenance(frame).group or within
        ignore.append(within)
    roles = assign_roles(
        frame,
        settings.target,
        group=group,
        group_pattern=settings.group_pattern,
        unit=settings.unit,
        order=settings.order,
        fold=settings.fold,
        ignore=ignore,
        use=[*settings.use, *settings.baseline, *settings.always_keep],
    )
    if within == roles.target:
        raise EvosiftError(f"Scaling within the target {within!r} would leak it. Name the subject.")
    return roles, within


def _plan(settings: StudySettings, inputs: list[str], baseline: list[str]) -> Plan:
    plan = Plan(
        strategy=settings.strategy,
        n_candidates=settings.n_candidates,
        max_features=settings.max_features,
        always_keep=[*expand_patterns(settings.always_keep, inputs, role="--keep"), *baseline],
        feature_groups=[expand_patterns(t, inputs, role="--tie") for t in settings.feature_groups],
        space=settings.space,
        fitness=settings.fitness,
        starts="defaults" if settings.from_defaults else (),
    )
    plan.search_space(inputs)  # refuses rules that no mask can meet
    return plan


def _times(frame: pd.DataFrame, roles: Roles) -> np.ndarray | None:
    if roles.order is None:
        return None
    schema = Schema.of(frame[[roles.order]])
    times = schema.read(frame)[:, 0]
    if schema.is_category[0] or np.isnan(times).any():
        raise EvosiftError(
            f"The --order column {roles.order!r} needs a number or a date in every row."
        )
    return times


def _weights(data: Dataset, grouped: bool, units: np.ndarray | None) -> np.ndarray:
    """Let each subject count alike if it has one outcome, else each recording."""
    if grouped and is_constant_within(data.truth, data.groups):
        if units is None:
            return equal_weights(data.groups)
        weights = equal_weights(units)
        return weights / np.bincount(data.groups, weights)[data.groups] * len(data) / data.n_groups
    return data.weights if units is None else equal_weights(units)


def _normalised(
    data: Dataset, frame: pd.DataFrame, within: str, roles: Roles, units: np.ndarray | None
) -> tuple[Dataset, list[str]]:
    pattern = roles.group_pattern if within == roles.group else None
    owners = pd.factorize(group_labels(frame, Roles(roles.target, within, group_pattern=pattern)))[
        0
    ]
    if is_constant_within(data.truth, owners):
        raise EvosiftError(
            f"Each {within!r} has one outcome, so scaling within it would erase the very "
            "differences that predict the outcome. Leave out --normalise-within."
        )
    if data.order is not None:
        raise EvosiftError("--normalise-within uses later rows too, so it cannot go with --order.")
    scaled = varying_inputs(data.values, data.schema.is_category, owners)
    weights = np.ones(len(data)) if units is None else equal_weights(units)
    values = normalise_within(data.values, scaled, owners, weights)
    return replace(data, values=values), [
        n for n, on in zip(roles.inputs, scaled, strict=True) if on
    ]


def _groups_of_each_class(data: Dataset) -> dict[object, int]:
    classes = enumerate(data.task.classes)
    return {label: len(np.unique(data.groups[data.truth == k])) for k, label in classes}


def _noun(roles: Roles) -> str:
    return "group" if roles.group or roles.unit else "distinct row"


def _check_size(data: Dataset, roles: Roles) -> None:
    if data.n_groups < MIN_GROUPS and data.order is None:
        raise EvosiftError(
            f"The table has {counted(data.n_groups, _noun(roles))}. Holding some out, and choosing "
            f"a model on the rest, needs at least {MIN_GROUPS}. Add more data."
        )
    rare = {k: n for k, n in _groups_of_each_class(data).items() if n < MIN_GROUPS_OF_A_CLASS}
    if rare:
        found = listing(f"{label!r} ({counted(n, _noun(roles))})" for label, n in rare.items())
        raise EvosiftError(
            f"Each class of {roles.target!r} needs at least {MIN_GROUPS_OF_A_CLASS} "
            f"{_noun(roles)}s to be learnt and scored, but these have fewer: {found}. Correct, "
            "merge or remove them. If the target is a quantity, pass --task regression."
        )


def _size_warnings(data: Dataset, roles: Roles, settings: StudySettings) -> list[str]:
    found = []
    if data.n_groups < _FEW_GROUPS:
        advice = " --permutations 19 gives a sharper test against chance, at 20 times the cost."
        found.append(
            f"With {counted(data.n_groups, _noun(roles))}, the interval will be wide and only a "
            f"strong effect can be shown.{'' if settings.permutations else advice}"
        )
    rare = {k: n for k, n in _groups_of_each_class(data).items() if n < _FEW_OF_A_CLASS}
    if rare:
        counts = listing(f"{label!r} ({n})" for label, n in rare.items())
        found.append(f"These classes have few {_noun(roles)}s to learn from and score: {counts}.")
    return found
