"""How a study treated its table, for the result and for whoever applies its model."""

import numpy as np
import pandas as pd

from evosift.evidence.records import Data
from evosift.nets.model import Model
from evosift.results.predictor import Predictor, Usage, training_ranges
from evosift.studies.preparation import Prepared
from evosift.studies.privacy import harmless_identifiers
from evosift.tables.encoding import KINDS


def data_record(prepared: Prepared, predictor: Predictor) -> Data:
    """Describe the rows and their outcome."""
    data, roles, classes = prepared.data, prepared.roles, prepared.data.task.classes
    return Data(
        target=roles.target,
        task=data.task.kind,
        classes=list(classes),
        class_counts=np.bincount(data.truth).tolist() if classes else [],
        positive=classes[1] if len(classes) == 2 else None,
        threshold=predictor.usage.thresholds[1] if len(classes) == 2 else None,
        rows=len(data),
        inputs=len(roles.inputs),
        groups=data.n_groups,
        group=roles.group,
        unit=roles.unit,
        order=roles.order,
        site=roles.site,
        normalised_within=prepared.config.normalise_within,
    )


def predictor(prepared: Prepared, model: Model, rows: np.ndarray) -> Predictor:
    """Return a model of these rows, with what it needs to answer for new rows."""
    data, roles = prepared.data, prepared.roles
    within = None
    if (column := prepared.config.normalise_within) is not None:
        within = {
            "column": column,
            "pattern": roles.group_pattern if column == roles.group else None,
            "unit": roles.unit,
            "inputs": sorted({*prepared.scaled_within} & {*model.selected}),
        }
    # Inputs that are scaled within each subject may come in any unit.
    is_scaled = np.isin(data.schema.names, prepared.scaled_within)
    ranged = np.flatnonzero(model.support & ~data.schema.is_category & ~is_scaled)
    shares = data.task.constant(data.truth[rows], data.weights[rows])
    usage = Usage(
        identifiers=[*roles.identifiers, *filter(None, [roles.order])],
        thresholds=shares.tolist() if data.task.classes else [],
        ranges=training_ranges(
            data.schema.take(ranged).names, (data.values[rows, at] for at in ranged)
        ),
        recipe=prepared.recipe,
        within=within,
    )
    return Predictor(model.trimmed(), usage)


def with_identifiers(prepared: Prepared, table: pd.DataFrame) -> pd.DataFrame:
    """Put the user's identifiers before a table whose index is the rows' positions."""
    theirs = harmless_identifiers(prepared.labels, prepared.roles).iloc[table.index]
    theirs = theirs.rename(columns=lambda name: f"{name} (yours)" if name in table else name)
    return pd.concat([theirs, table], axis=1)


def columns_table(prepared: Prepared, model: Model) -> pd.DataFrame:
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
            "label": [each.notation.label for each in model.schema.inputs],
            "detail": shapes.map(", ".join),
        },
        index=range(len(roles.inputs)),
    )
    others = [{"column": name, "role": role} for role, name in roles.named.items()]
    others += [
        {"column": n, "role": "left out", "detail": why} for n, why in roles.left_out.items()
    ]
    rest = pd.DataFrame(others).assign(label=None, levels=0, missing=0, selected=False)
    return pd.concat([rest, inputs])[inputs.columns]
