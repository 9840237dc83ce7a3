"""From a user's table and configuration to rows that are ready for a study, or to a refusal."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from evosift.config import StudyConfig
from evosift.errors import EvosiftError, counted, import_extra, listing
from evosift.search.fitness import net_fitness
from evosift.search.space import space_for
from evosift.search.strategies import strategy_named
from evosift.studies.outer_split import outer_split
from evosift.studies.privacy import subject_number, without_folders, without_rare_levels
from evosift.studies.reading import read_frame, typed_frame
from evosift.studies.resuming import Fingerprint, chosen_settings, fingerprint
from evosift.tables.dataset import Dataset, equal_weights, is_constant_within
from evosift.tables.limits import check_memory_for_study
from evosift.tables.memory import release_memory
from evosift.tables.missing_codes import zero_heaps
from evosift.tables.names import expand_patterns, find_column, present_columns
from evosift.tables.provenance import read_provenance
from evosift.tables.roles import Roles, assign_roles, group_labels
from evosift.tables.scan import name_rows, repeated_rows
from evosift.tables.schema import Schema
from evosift.tables.splits import Split, copies
from evosift.tables.target import infer_task, read_truth
from evosift.tables.units import unit_numbers
from evosift.tables.within import normalise_within, varying_inputs
from evosift.threats.finding import ROWS, Threat
from evosift.threats.screening import screen

MIN_GROUPS, MIN_GROUPS_OF_A_CLASS = 5, 3
"""One for each fold; and one each to score on, to choose a model on, and to learn from."""
_FEW_GROUPS, _FEW_OF_A_CLASS = 40, 10
"""Below these an AUC's interval is some 0.4 wide, and a fold holds out one or two of a class."""


@dataclass(frozen=True, eq=False)
class Prepared:
    """The rows that have a target, how they are split, and what was made of the table."""

    data: Dataset
    split: Split
    config: StudyConfig
    """With its columns, patterns and labels resolved against the table."""
    settings: dict[str, Any]
    """The options as they were given."""
    fingerprint: Fingerprint
    roles: Roles
    labels: pd.DataFrame
    """The columns that have a role other than input."""
    scaled_within: list[str]
    recipe: dict | None
    threats: list[Threat]
    notes: list[str]
    warnings: list[str]


def read_and_prepare(table: Any, config: StudyConfig, test: Any) -> Prepared:
    """Like ``prepare``, for frames or paths."""
    frame, notes = read_frame(table, config)
    prepared = prepare(frame, config, None if test is None else read_frame(test, config)[0], notes)
    del frame
    release_memory(prepared.data.values.nbytes)
    return prepared


def prepare(
    frame: pd.DataFrame,
    config: StudyConfig,
    test: pd.DataFrame | None = None,
    notes: Sequence[str] = (),
) -> Prepared:
    """Type the columns, give them roles, and check that the question can be answered."""
    n_training = len(frame)
    frame, typing_notes = typed_frame(frame, test, config)
    notes = [*notes, *typing_notes]
    known = frame[find_column(config.target, frame.columns, role="target")].notna().to_numpy()
    if known.any() and not known.all():
        notes.append(f"Dropped {counted(int((~known).sum()), 'row')} without a target.")
        frame = frame[known]
    roles, within = _roles(frame, config)
    data = _dataset(frame, roles, config, np.flatnonzero(known) + 1)
    _check_size(data, roles)
    scaled: list[str] = []
    if within is not None:
        data, scaled = _normalised(data, frame, within, roles)
    is_test = None if test is None else data.row_numbers > n_training
    own_folds = frame[roles.fold] if roles.fold else None
    split = outer_split(data, config, own_folds, is_test)
    data, threats, regrouped = screen(frame, roles, data, split, _allowed(config, frame))
    if regrouped:
        _check_size(data, roles)
        split = outer_split(data, config, own_folds, is_test)
    data = without_rare_levels(data)
    resolved = replace(_resolved(config, data), normalise_within=within)
    config = replace(config, map_subject=resolved.map_subject)  # a number, not the person's label
    kept = [*roles.named.values(), *roles.identifiers]
    labels = frame[list(dict.fromkeys(kept))].reset_index(drop=True)
    recipe = read_provenance(frame).recipe
    return Prepared(
        data=data,
        split=split,
        config=resolved,
        settings=chosen_settings(config),
        fingerprint=fingerprint(config, data, labels.assign(_is_test=is_test), recipe),
        roles=roles,
        labels=labels,
        scaled_within=scaled,
        recipe=recipe,
        threats=threats,
        notes=[*notes, *roles.notes, *regrouped, *_design_notes(data, roles, split)],
        warnings=[
            *(each["message"] for each in threats),
            *_oddities(frame, roles, data),
            *zero_heaps(frame, [roles.target, *roles.inputs]),
            *_size_warnings(data, roles, config),
        ],
    )


def _dataset(frame: pd.DataFrame, roles: Roles, config: StudyConfig, rows: np.ndarray) -> Dataset:
    task = infer_task(frame[roles.target], config.task, config.positive)
    truth = read_truth(task, frame[roles.target])
    if np.isnan(truth).any():
        words = frame[roles.target][np.isnan(truth)].unique()
        raise EvosiftError(f"The target {roles.target!r} holds {listing(words)}: not numbers.")
    schema = Schema.of(frame[roles.inputs])
    values = schema.read(frame)
    check_memory_for_study(schema, len(values))
    subjects = None
    if roles.group:
        subjects = without_folders(group_labels(frame, roles).astype(str)).to_numpy(object)
    units = None if roles.unit is None else unit_numbers(frame, roles.unit, subjects)
    if subjects is not None:
        groups = pd.factorize(subjects)[0]
    else:
        groups = copies(values) if units is None else units
    times, gap = _times(frame, roles), config.gap
    if times is not None and gap is None:  # settled here, so that the inner folds skip as much
        gap = round(0.02 * len(np.unique(times)))
    design = times, gap, units, subjects, _sites(frame, roles), rows
    data = Dataset(schema, task, values, truth, groups, np.ones(len(frame)), *design)
    return replace(data, weights=_weights(data))


def _roles(frame: pd.DataFrame, config: StudyConfig) -> tuple[Roles, str | None]:
    within, ignore, group = config.normalise_within, list(config.ignore), config.group
    if within is not None:
        within = find_column(within, frame.columns, role="--normalise-within")
        group = group or read_provenance(frame).group or within
        ignore.append(within)
    roles = assign_roles(
        frame,
        config.target,
        group=group,
        group_pattern=config.group_pattern,
        unit=config.unit,
        order=config.order,
        fold=config.fold,
        site=config.site,
        ignore=ignore,
        use=[*config.use, *config.baseline, *config.always_keep],
    )
    if within == roles.target:
        raise EvosiftError(f"Scaling within the target {within!r} would leak it. Name the subject.")
    return roles, within


def _resolved(config: StudyConfig, data: Dataset) -> StudyConfig:
    """Expand patterns, and refuse now whatever a search or the evidence would refuse later."""
    inputs = data.schema.names
    baseline = expand_patterns(config.baseline, inputs, role="--baseline")
    if len(baseline) == len(inputs):
        raise EvosiftError("--baseline names every input, so none is left to add anything.")
    config = replace(
        config,
        baseline=baseline,
        always_keep=[*expand_patterns(config.always_keep, inputs, role="--keep"), *baseline],
        feature_groups=[expand_patterns(t, inputs, role="--tie") for t in config.feature_groups],
        starts="defaults" if config.from_defaults else config.starts,
        map_subject=None
        if config.map_subject is None
        else subject_number(str(config.map_subject), data),
    )
    strategy_named(config.strategy)
    net_fitness(config.fitness, data.task)
    space_for(replace(config, starts=None), inputs)
    if config.ebm:
        import_extra("interpret.glassbox", "ebm", "The measure 'ebm'")
    return config


def _design_notes(data: Dataset, roles: Roles, split: Split) -> list[str]:
    """Say what is predicted, from what, and how it is held out."""
    size = f"{counted(len(data), 'row')} and {counted(len(roles.inputs), 'input')}"
    held = f"whole groups of {roles.group or roles.unit!r}" if roles.group or roles.unit else "rows"
    scored_on = {
        "groups": f"{split.n_folds} folds that hold out {held}",
        "forward": f"{split.n_folds} stretches of {roles.order!r}, each learnt from earlier rows",
        "own folds": f"the {split.n_folds} folds of {roles.fold!r}",
        "held-out set": f"your {counted(len(split.folds[0].test), 'held-out row')}",
    }[split.kind]
    return [
        f"Predicting {roles.target!r} as {data.task.description}, from {size}"
        + (f" in {counted(data.n_groups, 'group')}." if roles.group else "."),
        f"Scored on {scored_on}"
        + (f", repeated {split.repeats} times." if split.repeats > 1 else "."),
    ]


def _allowed(config: StudyConfig, frame: pd.DataFrame) -> list[str]:
    """Return what may not stop the study. To ask for an input by its full name allows it too."""
    named = expand_patterns([n for n in config.allow if n != ROWS], list(frame), role="--allow")
    return [*named, *present_columns(config.use, frame), *({ROWS} & {*config.allow})]


def _sites(frame: pd.DataFrame, roles: Roles) -> np.ndarray | None:
    if roles.site is None:
        return None
    column = frame[roles.site]
    if column.isna().any() or column.nunique() < 2:
        raise EvosiftError(
            f"The --site column {roles.site!r} needs a site in every row, and two sites or more."
        )
    return column.astype(str).to_numpy(object)


def _oddities(frame: pd.DataFrame, roles: Roles, data: Dataset) -> Iterator[str]:
    repeats = repeated_rows(frame, [*roles.inputs, roles.target])
    # Rows of a few coarse columns also repeat by chance.
    distinct = copies(np.c_[data.values, data.truth]).max() + 1 if repeats.any() else len(data)
    if 2 * (len(data) - distinct) > repeats.sum():
        yield (
            f"The table has {counted(int(repeats.sum()), 'repeated row')}, with the same inputs "
            f"and target as an earlier one ({name_rows(frame, repeats)}). "
            "Delete any that were copied by accident."
        )
    target = frame[roles.target]
    if target.dtype.kind == "O" and (count := int((target == "NA").sum())):
        yield (
            f"'NA' is taken as a class of {roles.target!r}, in {counted(count, 'row')}. "
            "If it means that the outcome is missing, empty those cells."
        )


def _times(frame: pd.DataFrame, roles: Roles) -> np.ndarray | None:
    if roles.order is None:
        return None
    schema = Schema.of(frame[[roles.order]])
    times = schema.read(frame)[:, 0]
    if schema.is_category[0] or np.isnan(times).any() or not np.ptp(times):
        raise EvosiftError(
            f"The --order column {roles.order!r} needs a number or a date in every row, and "
            "not always the same."
        )
    return times


def _weights(data: Dataset) -> np.ndarray:
    """Let each subject count alike if it has one outcome, else each recording."""
    units = data.units
    if data.has_one_outcome_per_subject:
        if units is None:
            return equal_weights(data.groups)
        weights = equal_weights(units)
        return weights / np.bincount(data.groups, weights)[data.groups] * len(data) / data.n_groups
    return data.weights if units is None else equal_weights(units)


def _normalised(
    data: Dataset, frame: pd.DataFrame, within: str, roles: Roles
) -> tuple[Dataset, list[str]]:
    pattern = roles.group_pattern if within == roles.group else None
    labels = group_labels(frame, Roles(roles.target, within, group_pattern=pattern))
    owners = pd.factorize(labels)[0]
    if is_constant_within(data.truth, owners):
        raise EvosiftError(
            f"Each {within!r} has one outcome, so scaling within it would erase the very "
            "differences that predict the outcome. Leave out --normalise-within."
        )
    if data.order is not None:
        raise EvosiftError("--normalise-within uses later rows too, so it cannot go with --order.")
    scaled = varying_inputs(data.values, data.schema.is_category, owners)
    weights = np.ones(len(data)) if data.units is None else equal_weights(data.units)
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


def _size_warnings(data: Dataset, roles: Roles, config: StudyConfig) -> list[str]:
    found = []
    if data.n_groups < _FEW_GROUPS:
        advice = " --permutations 19 gives a sharper test against chance, at 20 times the cost."
        found.append(
            f"With {counted(data.n_groups, _noun(roles))}, the interval will be wide and only a "
            f"strong effect can be shown.{'' if config.permutations else advice}"
        )
    rare = {k: n for k, n in _groups_of_each_class(data).items() if n < _FEW_OF_A_CLASS}
    if rare:
        counts = listing(f"{label!r} ({n})" for label, n in rare.items())
        found.append(f"These classes have few {_noun(roles)}s to learn from and score: {counts}.")
    return found
