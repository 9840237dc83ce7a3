import numpy as np
import pandas as pd
import pytest

from evosift import EvosiftError
from evosift.tables.cells import tidy_frame
from evosift.tables.schema import UNSEEN_LEVEL, Schema

FRAME = pd.DataFrame(
    {
        "age": [30, 41, 52],
        "dose": pd.array([1.5, None, np.inf], "Float64"),
        "site": ["north", None, "2"],
        "seen": pd.to_datetime(["1970-01-02 12:00", None, "1969-12-31 00:00"]),
    }
)
VALUES = [[30, 1.5, 1, 1.5], [41, np.nan, np.nan, np.nan], [52, np.nan, 0, -1]]


@pytest.fixture
def schema():
    return Schema.of(tidy_frame(FRAME).frame)


def test_each_column_becomes_one_input(schema):
    assert [each.kind for each in schema.inputs] == ["number", "number", "category", "date"]
    np.testing.assert_array_equal(schema.read(FRAME), VALUES)


def test_columns_are_matched_by_name(schema):
    np.testing.assert_array_equal(schema.read(FRAME.iloc[:, ::-1].assign(extra="x")), VALUES)
    with pytest.raises(EvosiftError, match="'site'"):
        schema.read(FRAME.drop(columns="site"))


@pytest.mark.parametrize(
    ("column", "codes"),
    [
        ([" North", "NORTH", "south"], [1, 1, UNSEEN_LEVEL]),
        ([2, 2, 3], [0, 0, UNSEEN_LEVEL]),
        ([2.0, np.nan, 2.5], [0, np.nan, UNSEEN_LEVEL]),
        ([None] * 3, [np.nan] * 3),
    ],
)
def test_levels_are_found_under_another_spelling_or_type(schema, column, codes):
    np.testing.assert_array_equal(schema.read(FRAME.assign(site=column))[:, 2], codes)


def test_a_mark_for_missing_means_the_same_in_training_and_prediction():
    raw = pd.DataFrame({"job": ["cook", "?", "", "clerk"], "smokes": ["yes", "no", "NA", "no"]})
    tidy = tidy_frame(raw).frame
    schema = Schema.of(tidy)
    assert np.isnan(schema.read(tidy)).sum() == 3
    np.testing.assert_array_equal(schema.read(raw), schema.read(tidy))


def test_numbers_may_arrive_as_text_but_words_are_refused(schema):
    assert schema.read(FRAME.assign(age=["30", " 41", "52.0"]))[:, 0].tolist() == [30, 41, 52]
    with pytest.raises(EvosiftError, match="age"):
        schema.read(FRAME.assign(age=["young", "old", "older"]))


def test_repeated_names_are_refused(schema):
    doubled = pd.concat([FRAME, FRAME[["age"]]], axis=1)
    for attempt in (Schema.of, schema.read):
        with pytest.raises(EvosiftError, match="called age"):
            attempt(doubled)
