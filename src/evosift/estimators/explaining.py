"""Which inputs a fitted model leans on, overall and row by row; and pruning its hidden units."""

import copy
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from evosift.errors import EvosiftError, check_choice, check_count
from evosift.estimators import inputs
from evosift.estimators.fitted import Fitted, name_columns, read_fitted, read_groups
from evosift.measures import catalogue
from evosift.measures.pruning import prune_model
from evosift.measures.wrapped import WrappedEstimator
from evosift.nets.model import Model
from evosift.tables.dataset import Dataset
from evosift.tables.names import match_columns, name_key
from evosift.tables.splits import sample_of
from evosift.tables.target import read_truth
from evosift.workers import Workers

_ROWS_FOR_NETWORKS, _ROWS_FOR_OTHERS = 1000, 200
_NEED_SPREAD = ("shap", "sensitivity_mean", "sensitivity_sd", "input_angle")


def importance(
    model: Any,
    X: Any,
    y: Any = None,
    measure: str = "lime",
    random_state: Any = 0,
    *,
    background: Any = None,
    feature_groups: Any = None,
    sample_weight: Any = None,
    max_rows: int | None = None,
    n_jobs: int | None = None,
    **options: Any,
) -> pd.Series:
    """Score each column of ``X`` by how much a fitted model leans on it. Unused ones score 0.

    Parameters
    ----------
    model : a fitted evosift model, a ``Result``, or a scikit-learn model or pipeline.
    X, y : rows to measure on. Only "permutation" and "ebm" need ``y``. For "permutation" they
        should be rows that the model did not learn from.
    measure : "lime", "shap", "permutation", "sensitivity_mean", "sensitivity_sd", "input_angle",
        "ebm"; for networks "magnitude", "olden", "weight_angle"; for searches "allele_frequency".
    random_state : the same seed gives the same scores, for any ``n_jobs``.
    background : rows that show how inputs vary, usually those of training. By default, ``X``.
    feature_groups : a dict of name to columns. Each group gets one score in place of its columns'.
    sample_weight : a weight for each row of ``X``.
    max_rows : measure on a sample of rows. By default that is all of them, but "lime" and "shap"
        take 1,000 for networks and 200 for other models.
    n_jobs : threads. -1 is every core. None is one, unless ``joblib.parallel_config`` says more.
    options : the measure's own. "lime": n_samples, bins, kernel_width. "shap": n_background,
        n_permutations. "permutation": n_repeats, scoring. Sensitivities: step. Angles: max_others.
        "ebm": n_bags, n_interactions.
    """
    check_choice("measure", measure, (*catalogue.MEASURES, "allele_frequency"))
    if isinstance(y, str):
        raise EvosiftError(f"y takes the outcomes, not the name {y!r}. A measure goes in measure=.")
    if measure == "allele_frequency":
        return _allele_frequency(model, X, feature_groups, options)
    fitted = read_fitted(model, X, background)
    seed, reported = inputs.seed_from(random_state), _ReportedGroups(fitted, X, feature_groups)
    rows = _weighted_rows(fitted, y, sample_weight, measure)
    if len(rows if background is None else fitted.background) < 2 and measure in _NEED_SPREAD:
        raise EvosiftError("One row does not show how inputs vary. Give more as background.")
    typical = rows
    if background is not None and measure != "ebm":
        typical = catalogue.unlabelled(fitted.model, fitted.background)
    if max_rows is None and measure in ("lime", "shap"):
        max_rows = _ROWS_FOR_NETWORKS if isinstance(fitted.model, Model) else _ROWS_FOR_OTHERS
    if max_rows is not None:
        check_count("max_rows", max_rows)
        rows = rows.take(sample_of(len(rows), max_rows, [seed, 1]))
    options = _default_options(measure, fitted) | options
    with Workers(n_jobs) as workers:
        scores = catalogue.score_inputs(
            measure,
            fitted.model,
            rows,
            typical,
            seed=seed,
            ties=reported.ties,
            workers=workers,
            **options,
        )
    return pd.Series(reported.spread(scores), reported.names, name=measure)


def explain(
    model: Any,
    rows: Any,
    background: Any,
    measure: str = "shap",
    random_state: Any = 0,
    *,
    label: Any = None,
    feature_groups: Any = None,
    background_weight: Any = None,
    n_jobs: int | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Return each input's part in each row's prediction, as a frame of rows × inputs.

    ``attrs["base_value"]`` is the mean prediction for the background, or LIME's intercept, and
    ``attrs["label"]`` the class explained. Each is a list if it can differ between rows.

    Parameters
    ----------
    rows : a table, or one row.
    background : rows that show how inputs vary, usually those of training.
    measure : "shap" for Shapley values, or "lime" for the surrogate's coefficients.
    label : the class whose probability is explained. By default it is the second of two, or each
        row's predicted class if there are more.
    background_weight : a weight for each row of ``background``.
    model, random_state, feature_groups, n_jobs, options : as in ``importance``.
    """
    if background is None:
        raise EvosiftError("A row is explained against others. Give training rows as background.")
    if isinstance(rows, pd.Series):
        rows = rows.to_frame().T
    elif not hasattr(rows, "columns") and np.ndim(rows) == 1:
        rows = np.array([rows], object)
    fitted = read_fitted(model, rows, background)
    reported, classes = _ReportedGroups(fitted, rows, feature_groups), fitted.model.task.classes
    if label is not None:
        if not classes:
            raise EvosiftError(f"A regression has no classes. Leave out label={label!r}.")
        check_choice("label", label, classes)
    weights = inputs.read_weights(background_weight, len(fitted.background))
    typical = replace(catalogue.unlabelled(fitted.model, fitted.background), weights=weights)
    with Workers(n_jobs) as workers:
        parts, base, labels = catalogue.explain_in_full(
            measure,
            fitted.model,
            fitted.rows,
            typical if weights.all() else typical.take(weights > 0),
            seed=inputs.seed_from(random_state),
            label=None if label is None else classes.index(label),
            ties=reported.ties,
            workers=workers,
            **options,
        )
    index = rows.index if isinstance(rows, pd.DataFrame) else None
    table = pd.DataFrame(reported.spread(parts), index, reported.names)
    by_row = len(classes) > 2 and label is None
    table.attrs["base_value"] = base.tolist() if by_row or measure == "lime" else float(base[0])
    if classes:
        table.attrs["label"] = [classes[k] for k in labels] if by_row else classes[labels[0]]
    return table


def prune(model: Any, X: Any, angle: float = 15.0) -> Any:
    """Return a copy of a fitted ``Net*`` or ``Evolved*`` model without its redundant hidden units.

    A unit goes if, over the rows of ``X``, it is constant, or within ``angle`` degrees of another
    unit or of its mirror image. That unit and the bias take over its work. The copy's ``n_hidden_``
    lists the units left in each network.
    """
    if hasattr(model, "fit"):
        check_is_fitted(model)
    if not (hasattr(model, "fit") and isinstance(getattr(model, "model_", None), Model)):
        raise EvosiftError(
            f"A {type(model).__name__} cannot be pruned. Give a fitted NetClassifier, "
            "NetRegressor, EvolvedClassifier or EvolvedRegressor."
        )
    if not (isinstance(angle, Real) and 0 <= float(angle) < 90):
        raise EvosiftError(f"angle must be from 0 to under 90 degrees, not {angle!r}.")
    fitted, pruned = read_fitted(model, X), copy.deepcopy(model)
    if len(fitted.rows) < 10:
        raise EvosiftError("On under 10 rows, units look alike by chance. Give the training rows.")
    ensemble = prune_model(model.model_.trimmed(), fitted.rows, angle).ensemble
    pruned.model_ = replace(model.model_, ensemble=ensemble)
    pruned.n_hidden_ = [len(network.hidden_bias) for network in ensemble.networks]
    return pruned


class _ReportedGroups:
    """Where the model's inputs stand among the user's columns and groups."""

    def __init__(self, fitted: Fitted, table: Any, feature_groups: Any) -> None:
        columns = _shown_names(table, fitted.columns)
        groups = read_groups(feature_groups, columns)
        used = match_columns(fitted.model.schema.names, fitted.columns, role="input")
        input_of = {column: position for position, column in enumerate(used)}
        ties = [
            [input_of[fitted.columns[at]] for at in group if fitted.columns[at] in input_of]
            for group in groups.values()
        ]
        self.names, self.ties = list(groups), [tie for tie in ties if tie]
        self._filled = np.array([bool(tie) for tie in ties])

    def spread(self, scores: np.ndarray) -> np.ndarray:
        """Turn (..., ties) into (..., names), with 0 for what the model does not use."""
        spread = np.zeros((*scores.shape[:-1], len(self.names)))
        spread[..., self._filled] = scores
        return spread


def _shown_names(table: Any, matched: list[str]) -> list[str]:
    """Return the table's own names if it has any, even for a model that was fitted without."""
    frame, named = inputs.as_frame(table)
    return list(frame.columns) if named else matched


def _weighted_rows(fitted: Fitted, y: Any, sample_weight: Any, measure: str) -> Dataset:
    """Return the rows that have weight, with their outcomes if the measure needs them."""
    weights = inputs.read_weights(sample_weight, len(fitted.rows))
    kept, task = weights > 0, fitted.model.task
    rows = replace(catalogue.unlabelled(fitted.model, fitted.rows[kept]), weights=weights[kept])
    if measure not in ("permutation", "ebm"):
        return rows
    if y is None:
        raise EvosiftError(f"The measure {measure!r} needs y, the outcome of each row of X.")
    if len(y) != len(kept):
        raise EvosiftError(f"y has {len(y):,} rows, but X has {len(kept):,}.")
    if len(rows) < 2:
        raise EvosiftError(f"The measure {measure!r} compares rows, and X has only one.")
    if task.classes:
        return replace(rows, truth=read_truth(task, pd.Series(np.ravel(y)[kept])))
    return replace(rows, truth=inputs.read_targets(y, kept, classify=False)[0])


def _default_options(measure: str, fitted: Fitted) -> dict[str, Any]:
    if measure.endswith("_angle"):
        return {"max_others": None}
    model = fitted.model
    if measure == "permutation" and isinstance(model, WrappedEstimator) and not model.has_loss:
        return {"scoring": "accuracy"}
    return {}


def _allele_frequency(
    model: Any, X: Any, feature_groups: Any, options: dict[str, Any]
) -> pd.Series:
    if hasattr(model, "fit"):
        check_is_fitted(model)
    if not hasattr(model, "allele_frequencies_"):
        raise EvosiftError(
            f"A {type(model).__name__} has no allele frequencies. They come from a search over "
            "inputs: EvolvedClassifier, EvolvedRegressor or EvolvedSelector."
        )
    if options:
        raise EvosiftError(f"The measure 'allele_frequency' has no option {next(iter(options))!r}.")
    columns = list(name_columns(model, X).columns)
    last = model.allele_frequencies_.iloc[-1]
    known = dict(zip(map(name_key, last.index), last, strict=True)) | last.to_dict()
    shares = np.array([known.get(name, known.get(name_key(name), 0.0)) for name in columns])
    groups = read_groups(feature_groups, _shown_names(X, columns))
    means = [shares[group].mean() for group in groups.values()]
    return pd.Series(means, list(groups), name="allele_frequency")
