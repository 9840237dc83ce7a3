"""A user's fitted model and tables, in the form that the measures take."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils.validation import check_is_fitted

from evosift.errors import EvosiftError
from evosift.estimators import inputs
from evosift.estimators.nets import NetClassifier, NetRegressor
from evosift.measures.request import AnyModel
from evosift.measures.wrapped import WrappedEstimator, task_of_estimator
from evosift.nets.ensemble import Ensemble
from evosift.nets.model import Model
from evosift.nets.network import Network
from evosift.search.space import positions
from evosift.tables.encoding import Encoding
from evosift.tables.names import match_columns
from evosift.tables.schema import Input, Schema


class Fitted(NamedTuple):
    """A model of the inputs that it uses, and those inputs' values."""

    model: AnyModel
    rows: np.ndarray
    background: np.ndarray
    columns: list[str]
    """All the columns of the user's rows, used or not."""


def read_fitted(estimator: Any, rows: Any, background: Any = None) -> Fitted:
    """Read tables as the estimator would. With no background, the rows are that too."""
    if not isinstance(getattr(estimator, "model_", None), Model):
        if not hasattr(estimator, "predict"):
            raise EvosiftError(
                f"A {type(estimator).__name__} does not predict. Give a fitted model."
            )
        if hasattr(estimator, "__sklearn_tags__"):
            check_is_fitted(estimator)
    tables = [rows] if background is None else [rows, background]
    frames = [name_columns(estimator, table) for table in tables]
    columns = list(frames[0].columns)
    if (model := as_networks(estimator)) is not None:
        if any(network.diverged for network in model.ensemble.networks):
            raise EvosiftError("The network diverged. Scale the inputs, or lower learning_rate.")
        model = model.trimmed()
        values = [model.schema.read(frame) for frame in frames]
        return Fitted(model, values[0], values[-1], columns)
    counted = hasattr(estimator, "n_features_in_")
    names = inputs.input_names(estimator) if hasattr(estimator, "feature_names_in_") else columns
    rows_frame, background_frame = (
        frame[match_columns(names, frame.columns, role="input")].set_axis(names, axis=1)
        for frame in (frames[0], frames[-1])
    )
    as_frame = hasattr(estimator, "feature_names_in_") or (not counted and hasattr(rows, "columns"))
    wrapped = WrappedEstimator(estimator, rows_frame, background_frame, as_frame)
    return Fitted(wrapped, wrapped.rows, wrapped.background, columns)


def name_columns(estimator: Any, table: Any) -> pd.DataFrame:
    """Return a table as a frame, with the names of training where those are known."""
    if hasattr(estimator, "n_features_in_"):
        frame = inputs.frame_like_training(estimator, table)
    else:
        frame = inputs.as_frame(table)[0]
    if frame.empty:
        raise EvosiftError(f"The table has shape {frame.shape}. Give it rows and columns.")
    return frame.infer_objects()


def as_networks(estimator: Any) -> Model | None:
    """Return the estimator as one of our models, if it is one or can be written as one."""
    if isinstance(model := getattr(estimator, "model_", None), Model):
        return model
    *before, last = (
        [step for _, step in estimator.steps] if isinstance(estimator, Pipeline) else [estimator]
    )
    ensemble = last.model_.ensemble if type(last) in (NetClassifier, NetRegressor) else _mlp(last)
    if ensemble is None or (encoding := _scaling(before, last.n_features_in_)) is None:
        return None
    schema = Schema(tuple(map(Input, inputs.input_names(estimator))))
    return Model(schema, task_of_estimator(last), encoding, ensemble)


def _mlp(estimator: Any) -> Ensemble | None:
    if type(estimator) not in (MLPClassifier, MLPRegressor) or estimator.n_layers_ != 3:
        return None
    task = task_of_estimator(estimator)
    output, outputs = task.output, task.n_outputs
    last_activation = estimator.out_activation_.replace("identity", "linear")
    if (last_activation, estimator.n_outputs_) != (output, outputs):  # several outcomes, or Poisson
        return None
    inner, outer = (layer.astype(np.float32) for layer in estimator.coefs_)
    inner_bias, outer_bias = (layer.astype(np.float32) for layer in estimator.intercepts_)
    activation = estimator.activation.replace("logistic", "sigmoid")
    columns = np.arange(len(inner))
    return Ensemble((Network(columns, inner, inner_bias, outer, outer_bias, activation, output),))


def _scaling(steps: list[Any], count: int) -> Encoding | None:
    """Return the encoding that does the work of a pipeline's first steps, if they only scale."""
    origin, spread = np.zeros(count), np.ones(count)
    for step in steps:
        if type(step) is StandardScaler:
            origin = origin + spread * (step.mean_ if step.with_mean else 0)
            spread = spread * (step.scale_ if step.with_std else 1)
        elif type(step) is MinMaxScaler and not step.clip:
            spread = spread / step.scale_
            origin = origin - spread * step.min_
        else:
            return None
    return Encoding.linear(origin, spread)


def read_groups(feature_groups: Any, columns: list[str]) -> dict[Any, list[int]]:
    """Return the columns' positions under each name to report, in the order of the columns."""
    if feature_groups is None or isinstance(feature_groups, Mapping):
        groups = {name: positions(tie, columns) for name, tie in (feature_groups or {}).items()}
    else:
        ties = [positions(tie, columns) for tie in feature_groups]
        groups = {" + ".join(columns[at] for at in tie): tie for tie in ties}
    group_of: dict[int, Any] = {}
    for name, tie in groups.items():
        if not tie:
            raise EvosiftError(f"The group {name!r} has no columns. Leave it out.")
        for at in tie:
            if group_of.setdefault(at, name) != name:
                raise EvosiftError(
                    f"{columns[at]!r} is in both {group_of[at]!r} and {name!r}. Keep it in one "
                    "group, or make a call for each grouping."
                )
    named: dict[Any, list[int]] = {}
    for at, column in enumerate(columns):
        if at not in group_of and column in groups:
            raise EvosiftError(f"The group {column!r} has the name of another column. Rename it.")
        named.setdefault(group_of.get(at, column), []).append(at)
    return named
