"""Writing down what a default study did and found, as a result's plain data."""

import platform
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from evosift.errors import counted, listing
from evosift.evidence import diagnostics
from evosift.evidence.held_out import expectation
from evosift.evidence.nested import Searches
from evosift.evidence.scores import difference
from evosift.nets.model import Model
from evosift.results.disk import FORMAT_VERSION, plain
from evosift.results.predictor import Predictor, Usage, prediction_columns, training_ranges
from evosift.results.result import ResultData
from evosift.search.history import allele_frequencies, history_table
from evosift.search.plan import Plan
from evosift.studies.levels import Scoring
from evosift.studies.outer_folds import OuterFolds
from evosift.studies.preparation import Prepared
from evosift.tables.encoding import KINDS
from evosift.versions import library_versions

if TYPE_CHECKING:
    from evosift.studies.default import DefaultStudy, Fit


def design_notes(prepared: Prepared, outer: OuterFolds) -> list[str]:
    """Say what is predicted, from what, and how it is held out."""
    data, roles, classes = prepared.data, prepared.roles, prepared.data.task.classes
    if len(classes) == 2:
        task = f"two classes, {classes[1]!r} (positive) against {classes[0]!r}"
    else:
        task = (
            f"{len(classes)} classes ({listing(classes)})" if classes else "a number (regression)"
        )
    size = f"{counted(len(data), 'row')} and {counted(len(roles.inputs), 'input')}"
    held = f"whole groups of {roles.group or roles.unit!r}" if roles.group or roles.unit else "rows"
    n_folds = len(outer.folds) // outer.repeats
    split = {
        "groups": f"{n_folds} folds that hold out {held}",
        "forward": f"{n_folds} later stretches of {roles.order!r}, each learnt from earlier rows",
        "own folds": f"the {n_folds} folds of {roles.fold!r}",
        "held-out set": f"your {counted(len(outer.folds[0].test), 'held-out row')}",
    }[outer.kind]
    return [
        f"Predicting {roles.target!r} as {task}, from {size}"
        + (f" in {counted(data.n_groups, 'group')}." if roles.group else "."),
        f"Scored on {split}" + (f", repeated {outer.repeats} times." if outer.repeats > 1 else "."),
    ]


def scores(scoring: Scoring, predictions: dict[str, list[np.ndarray]]) -> dict[str, Any]:
    """Return the headline, the other levels, and the comparison with each baseline."""
    levels = scoring.every_level(predictions["evosift"])
    ours = scoring.headline(predictions["evosift"])
    baselines = {}
    for name in ("linear", "boosting", "all_inputs"):
        theirs = scoring.headline(predictions[name])
        baselines[name] = {**theirs.as_dict(), "lead": difference(ours, theirs)}
    return {"score": levels.pop(scoring.unit), "other_scores": levels, "baselines": baselines}


def search(plan: Plan, searches: Searches, best_params: dict[str, Any]) -> dict[str, Any]:
    """Count the work. ``candidates`` is for one search, and the rest for the whole run."""
    counts = searches.candidates
    reached = counts.get("final", counts["fold-1"])
    return {
        "strategy": plan.strategy,
        "candidates": reached,
        "searches": len(counts),
        "searches_cut_short": sum(n < (plan.n_candidates or 0) for n in counts.values()),
        "networks_trained": searches.networks_trained,
        "best_params": best_params,
    }


def result(
    study: DefaultStudy,
    found: dict[str, Any],
    evidence: dict[str, pd.DataFrame],
    final: Fit,
    fits: list[Fit],
    seconds: float,
) -> ResultData:
    """Put a study's findings together."""
    prepared, names = study.prepared, study.data.schema.names
    settings = {field.name: getattr(study.settings, field.name) for field in fields(study.settings)}
    predictor = _predictor(prepared, final.model, study.outer.final_rows(len(study.data)))
    summary = {
        "format_version": FORMAT_VERSION,
        **found,
        "selected": final.model.selected,
        "data": _data(prepared, predictor),
        "split": {
            "kind": study.outer.kind,
            "folds": len(fits) // study.outer.repeats,
            "repeats": study.outer.repeats,
        },
        "notes": study.notes,
        "warnings": prepared.warnings,
        "settings": settings,
        "versions": {"python": platform.python_version(), **library_versions()},
        "seconds": round(seconds, 1),
    }
    masks = pd.DataFrame({f"fold_{n}": fit.model.support for n, fit in enumerate(fits, 1)})
    alleles = allele_frequencies(final.evaluations, names).T.add_prefix("generation_")
    tables = {
        **_prediction_tables(study, [fit.predictions["evosift"] for fit in fits]),
        **evidence,
        "columns": _columns(prepared, final.model),
        "fold_masks": masks.set_axis(names).rename_axis("input").reset_index(),
        "history": history_table(final.evaluations),
        "allele_frequencies": alleles.rename_axis(index="input", columns=None).reset_index(),
    }
    tables = {name: table.reset_index(drop=True) for name, table in tables.items()}
    return ResultData(plain(summary), tables, predictor, [fit.model.trimmed() for fit in fits])


def _data(prepared: Prepared, predictor: Predictor) -> dict[str, Any]:
    data, roles, shares = prepared.data, prepared.roles, np.array(predictor.usage.class_shares)
    classes = data.task.classes
    return {
        "target": roles.target,
        "task": data.task.kind,
        "classes": classes,
        "class_counts": np.bincount(data.truth) if classes else [],
        "positive": classes[1] if len(classes) == 2 else None,
        "threshold": shares[1] if len(classes) == 2 else None,
        "rows": len(data),
        "inputs": len(roles.inputs),
        "groups": data.n_groups,
        "group": roles.group,
        "unit": roles.unit,
        "order": roles.order,
        "normalised_within": prepared.within,
    }


def _predictor(prepared: Prepared, model: Model, rows: np.ndarray) -> Predictor:
    data, roles = prepared.data, prepared.roles
    within = None
    if prepared.within is not None:
        pattern = roles.group_pattern if prepared.within == roles.group else None
        inputs = sorted({*prepared.scaled_within} & {*model.selected})
        within = {
            "column": prepared.within,
            "pattern": pattern,
            "unit": roles.unit,
            "inputs": inputs,
        }
    # Inputs that are scaled within each subject may come in any unit.
    ranged = model.support & ~data.schema.is_category
    ranged &= ~np.isin(data.schema.names, prepared.scaled_within)
    names = data.schema.take(np.flatnonzero(ranged)).names
    usage = Usage(
        identifiers=[*roles.identifiers, *filter(None, [roles.order])],
        class_shares=expectation(data, rows).tolist() if data.task.classes else [],
        ranges=training_ranges(names, (data.values[rows, at] for at in np.flatnonzero(ranged))),
        recipe=prepared.recipe,
        within=within,
    )
    return Predictor(model.trimmed(), usage)


def _prediction_tables(
    study: DefaultStudy, predictions: list[np.ndarray]
) -> dict[str, pd.DataFrame]:
    prepared, classes = study.prepared, study.data.task.classes
    held_out = study.scoring.rows(predictions)
    repeat, fold = np.divmod(held_out.folds, len(predictions) // study.outer.repeats)
    ours = {
        "row": prepared.row_numbers[held_out.rows],
        "repeat": repeat + 1,
        "fold": fold + 1,
        "weight": held_out.weights,
        "observed": pd.Series(classes).to_numpy()[held_out.truth] if classes else held_out.truth,
        **prediction_columns(held_out.predicted, classes, held_out.expected),
    }
    theirs = prepared.labels[prepared.roles.identifiers].iloc[held_out.rows]
    theirs = theirs.rename(columns=lambda name: f"{name} (yours)" if name in ours else name)
    tables = {"held_out": theirs.assign(**ours).sort_values(["repeat", "row"])}
    if classes:
        tables |= diagnostics.class_tables(study.scoring.at_headline_level(predictions), classes)
    if prepared.subjects is not None:
        tables["groups"] = diagnostics.by_group(held_out, prepared.subjects, classes)
    return tables


def _columns(prepared: Prepared, model: Model) -> pd.DataFrame:
    """Say how each column of the user's table was treated."""
    roles, columns = prepared.roles, model.encoding.columns
    shapes = pd.Series(np.array(KINDS)[columns["kind"]]).groupby(columns["owner"]).unique()
    inputs = pd.DataFrame(
        {
            "column": roles.inputs,
            "role": "input",
            "kind": [each.kind for each in model.schema.inputs],
            "levels": [len(each.levels) for each in model.schema.inputs],
            "missing": np.isnan(prepared.data.values).sum(axis=0),
            "selected": model.support,
            "detail": shapes.map(", ".join),
        },
        index=range(len(roles.inputs)),
    )
    named = {getattr(roles, role): role for role in ("fold", "order", "unit", "group", "target")}
    others = [{"column": name, "role": role} for name, role in named.items() if name][::-1]
    others += [
        {"column": n, "role": "left out", "detail": why} for n, why in roles.left_out.items()
    ]
    rest = pd.DataFrame(others).assign(levels=0, missing=0, selected=False)
    return pd.concat([rest, inputs])[inputs.columns]
