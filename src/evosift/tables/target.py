"""The outcome: what kind of task it is, its classes, and which of two is the positive one."""

import re
from typing import Any

import numpy as np
import pandas as pd

from evosift.errors import EvosiftError, check_choice, did_you_mean, listing
from evosift.tables.conversion import as_numbers
from evosift.tables.levels import level_key
from evosift.tables.schema import Input
from evosift.tasks import TASKS, Classification, Regression, Task

MAX_CLASSES = 100
_ALWAYS_CLASSES, _SOMETIMES_CLASSES = 5, 30
_CLASS_NAME = re.compile(r"class|label|type|categor|kind|diagnos|condition|group|species|digit")
_NEGATIVE = re.compile(
    r"(false|no|n|neg|negative|absent|none|controls?|ctrl|ctl|hc|healthy|normal|benign|rest"
    r"|baseline|placebo|sham|alive|low)$|(no|non|not)[ _-]"
)
_POSITIVE = re.compile(r"(true|yes|y|pos|positive|present|cases?|patients?|high)$")


def read_truth(task: Task, column: pd.Series) -> np.ndarray:
    """Return float values, or integer class numbers."""
    if not task.classes:
        return as_numbers(column)
    codes = Input(task.name, "category", tuple(map(str, task.classes))).read(column)
    if not (codes >= 0).all():
        raise EvosiftError(
            f"{task.name!r} holds {listing(map(repr, column[~(codes >= 0)].unique()))}, but "
            f"the classes in training are {listing(map(repr, task.classes))}."
        )
    return codes.astype(np.int64)


def infer_task(column: pd.Series, task: str | None = None, positive: Any = None) -> Task:
    """Describe a column that has no missing values. ``task`` and ``positive`` override guesses."""
    name, counts = str(column.name), column.value_counts()
    counts = counts[counts > 0]
    if len(counts) < 2:
        found = f"is {counts.index[0]!r} in every row" if len(counts) else "is empty"
        raise EvosiftError(f"The target {name!r} {found}, so there is nothing to predict.")
    if column.dtype.kind == "M":
        raise EvosiftError(f"The target {name!r} holds dates. Turn them into a number of days.")
    if task is None:
        has_classes = positive is not None or _has_classes(name, counts)
        task = "classification" if has_classes else "regression"
    check_choice("task", task, TASKS)
    if task == "regression":
        if positive is not None:
            raise EvosiftError(f"A regression has no positive class. Leave out {positive!r}.")
        return Regression(name)
    if len(counts) > MAX_CLASSES:
        raise EvosiftError(
            f"The target {name!r} has {len(counts):,} different values, such as "
            f"{listing(map(repr, counts.index[:3]))}, and the limit is {MAX_CLASSES} classes. "
            "Merge rare classes, or, if these are measurements, write them as plain numbers."
        )
    labels = [_plain(label) for label in counts.index]  # commonest first
    classes = sorted(labels, key=lambda label: (isinstance(label, str), label))
    if len(classes) == 2:
        chosen = _find_class(name, positive, classes) if positive is not None else _guess(counts)
        classes.sort(key=lambda label: label == chosen)
    elif positive is not None:
        raise EvosiftError(f"{name!r} has {len(classes)} classes, so none is the positive one.")
    return Classification(name, tuple(classes))


def _plain(label: Any) -> Any:
    """Return a label as JSON can hold it. Missing cells turn 0 and 1 into floats, so undo that."""
    label = label.item() if isinstance(label, np.generic) else label
    if isinstance(label, float) and label.is_integer():
        return int(label)
    return label if isinstance(label, int | float | str) else str(label)


def _has_classes(name: str, counts: pd.Series) -> bool:
    if counts.index.dtype.kind not in "iuf" or len(counts) == 2:
        return True
    if len(counts) > _SOMETIMES_CLASSES or (counts.index % 1 != 0).any():
        return False
    evenly_filled = counts.min() >= 10 and counts.max() < 1.25 * counts.min()
    return len(counts) <= _ALWAYS_CLASSES or evenly_filled or bool(_CLASS_NAME.search(name.lower()))


def _guess(counts: pd.Series) -> Any:
    """Pick the larger number, else by the words, else the rarer label, else the later one."""

    def evidence(label: Any) -> tuple[Any, ...]:
        if not isinstance(_plain(label), str):
            return float(label), 0, ""
        key = level_key(label)
        return bool(_POSITIVE.match(key)) - bool(_NEGATIVE.match(key)), -counts[label], key

    return _plain(max(counts.index, key=evidence))


def _find_class(name: str, wanted: Any, classes: list[Any]) -> Any:
    for label in sorted(classes, key=lambda label: label != wanted):  # Aa before aa
        if level_key(label) == level_key(wanted):
            return label
    raise EvosiftError(
        f"{name!r} has no class {wanted!r}.{did_you_mean(wanted, classes)} "
        f"Its classes are {listing(map(repr, classes))}."
    )
