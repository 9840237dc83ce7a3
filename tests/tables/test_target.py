import json

import numpy as np
import pandas as pd
import pytest

from evosift import EvosiftError
from evosift.tables.target import infer_task, read_truth


def column(values, name="outcome"):
    return pd.Series(values, name=name)


@pytest.mark.parametrize(
    ("values", "name", "task"),
    [
        (["a", "b", "c"], "y", "classification"),
        ([0.5, 1.5] * 3, "y", "classification"),
        ([0, 1, 2] * 3, "y", "classification"),
        (list(range(10)) * 20, "y", "classification"),
        ([*range(8), 3, 3], "Digit", "classification"),
        ([*range(20), 9, 10, 10], "G3", "regression"),
        ([0.5, 1.5, 2.5], "y", "regression"),
        (list(range(200)), "class", "regression"),
    ],
)
def test_the_task_is_inferred(values, name, task):
    assert infer_task(column(values, name)).kind == task


@pytest.mark.parametrize(
    ("values", "positive"),
    [
        ([7, 2, 7], 7),
        ([1.0, 0.0, 1.0], 1),
        ([True, False, True], True),
        (["Yes", "No", "Yes"], "Yes"),
        (["alcoholic", "control", "alcoholic"], "alcoholic"),
        (["non-smoker", "smoker", "smoker"], "smoker"),
        (["a", "c", "c"], "a"),
        (pd.Categorical(["ill", "healthy", "ill"], ["unused", "ill", "healthy"]), "ill"),
    ],
)
def test_the_positive_class_comes_second(values, positive):
    target = infer_task(column(values))
    assert target.classes[1] == positive
    assert read_truth(target, column(values)).tolist() == [
        int(value == positive) for value in values
    ]
    assert tuple(json.loads(json.dumps(target.classes))) == target.classes


def test_guesses_can_be_overridden():
    assert infer_task(column(["yes", "no"]), positive="NO").classes == ("yes", "no")
    assert infer_task(column([0, 1]), positive="0").classes == (1, 0)
    assert read_truth(infer_task(column([0, 1, 2]), task="regression"), column([2])).dtype == float
    assert len(infer_task(column(range(40)), task="classification").classes) == 40


def test_labels_are_read_under_another_type():
    target = infer_task(column([2, 7, 2]))
    for values in (["7", "2"], [7.0, 2.0]):
        assert read_truth(target, column(values)).tolist() == [1, 0]
    with pytest.raises(EvosiftError, match=r"holds .*5"):
        read_truth(target, column([2, 5]))


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([1, 1], {}, "in every row"),
        ([], {}, "is empty"),
        (pd.to_datetime(["2020-01-01", "2021-01-01"]), {}, "dates"),
        ([f"id{n}" for n in range(101)], {}, "101 different values"),
        (["yes", "no"], {"positive": "yess"}, "Did you mean 'yes'"),
        (["a", "b", "c"], {"positive": "a"}, "3 classes"),
        (np.arange(9.0), {"task": "regression", "positive": 1}, "no positive class"),
        ([0, 1], {"task": "classify"}, "Unknown task"),
    ],
)
def test_an_unusable_target_is_explained(values, options, message):
    with pytest.raises(EvosiftError, match=message):
        infer_task(column(values), **options)
