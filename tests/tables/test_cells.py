import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from evosift.config import ReadOptions
from evosift.errors import EvosiftError
from evosift.tables.cells import tidy_frame
from evosift.tables.conversion import as_dates, as_numbers
from evosift.tables.levels import level_key
from evosift.tables.provenance import PROVENANCE_COLUMN, Provenance, read_provenance

NAN = np.nan


def tidy(cells, dtype=None):
    return tidy_frame(pd.DataFrame({"a": pd.Series(cells, dtype=dtype)})).frame["a"]


@pytest.mark.parametrize(
    ("cells", "dtype", "expected"),
    [
        ([1, "2", 3.5, None, "?"], object, [1, 2, 3.5, NAN, NAN]),
        (["1", "2", "Unknown", "1"], "str", [1, 2, NAN, 1]),
        ([1.0, np.inf, -np.inf], None, [1, NAN, NAN]),
        (["1", "inf", "2,5"], None, [1, NAN, 2.5]),
        ([1, None], "Int64", [1, NAN]),
        ([Decimal("1.5"), Decimal(2)], object, [1.5, 2]),
        (["12%", "7.5 %"], "string", [12, 7.5]),
        ([None, None], object, [NAN, NAN]),
        (pd.to_timedelta(["1min", None]), None, [60, NAN]),
        ([*map(str, range(20)), *["<1"] * 9], None, [*range(20), *[0.5] * 9]),
        (pd.arrays.SparseArray([0, 2.5]), None, [0, 2.5]),
    ],
)
def test_numbers(cells, dtype, expected):
    column = tidy(cells, dtype)
    assert column.dtype == np.float64
    np.testing.assert_array_equal(column, expected)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["yes", " Yes", "Yes", "YES.", "no"], ["Yes", "Yes", "Yes", "Yes", "no"]),
        (["1", "2", "3+", "3+", "1"], ["1", "2", "3+", "3+", "1"]),
        (["NA", "None", "EU", "?", ""], ["NA", "None", "EU", None, None]),
        (["yes", "no", "NA"], ["yes", "no", None]),
        ([True, None, False], ["True", None, "False"]),
        (["3 months", "6 months"], ["3 months", "6 months"]),
        ([[1], [1, 2]], ["[1]", "[1, 2]"]),
    ],
)
def test_text(cells, expected):
    pd.testing.assert_series_equal(tidy(cells), pd.Series(expected, dtype="str", name="a"))


def test_true_and_false():
    assert tidy(["TRUE", "false"]).to_numpy().tolist() == [True, False]


def test_a_category_stays_one_in_its_order():
    column = tidy(pd.Categorical(["2", "big", "Big", "Big"], ["big", "Big", "2"], ordered=True))
    assert list(column) == ["2", "Big", "Big", "Big"]
    assert list(column.cat.categories) == ["Big", "2"]
    assert column.cat.ordered


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-31", "2024-02-01"],
        ["31/01/2024", "01/02/2024"],
        ["1/31/24", "2/1/24"],
        ["31.01.2024", "1.2.2024"],
        ["2024/01/31 00:00", "2024-02-01T01:00:00+01:00"],
        ["31 Jan 2024", "February 1, 2024"],
        [datetime.date(2024, 1, 31), datetime.date(2024, 2, 1)],
        pd.to_datetime(["2024-01-31", "2024-02-01"], utc=True).tz_convert("Asia/Tokyo"),
    ],
)
def test_dates(cells):
    expected = np.array(["2024-01-31", "2024-02-01"], dtype="datetime64[us]")
    np.testing.assert_array_equal(tidy(cells), expected)
    np.testing.assert_array_equal(as_dates(pd.Series(cells)), expected)


def test_doubtful_dates_are_not_guessed():
    frame = pd.DataFrame({"seen": ["01/02/2024", "03/04/2024"]})
    table = tidy_frame(frame)
    pd.testing.assert_frame_equal(table.frame, frame)
    with pytest.raises(EvosiftError, match=r"'seen'.*--date-order"):
        table.settled()
    for order, month in (("dmy", 2), ("mdy", 1)):
        assert (
            tidy_frame(frame, options=ReadOptions(date_order=order)).frame["seen"][0].month == month
        )
    with pytest.raises(EvosiftError, match=r"'seen'.*01/02/2024"):
        as_dates(frame["seen"])


def test_the_argument_index_numbers_and_provenance_are_left_alone():
    frame = pd.DataFrame({0: [1.5, 2.5], "t": ["a", "A "], "f": [np.inf, 1], "u": [1, 2]}, [7, 7])
    frame = Provenance("t").attach(frame)
    before = frame.copy(deep=True)
    tidied = tidy_frame(frame).frame
    pd.testing.assert_frame_equal(frame, before)
    assert list(tidied) == ["0", "t", "f", "u", PROVENANCE_COLUMN]
    assert list(tidied.index) == [7, 7]
    assert np.shares_memory(tidied["0"].to_numpy(), frame[0].to_numpy())
    assert read_provenance(tidied).group == "t"
    pd.testing.assert_frame_equal(tidy_frame(tidied).frame, tidied)


def test_level_keys():
    kinds = [
        (" Yes", "yes"),
        (2, 2.0, "2", "2.0", np.float32(2)),
        (True, "TRUE", np.True_),
        ("é", "E\u0301"),
        (0.1, "0.1", np.float32(0.1)),
        ("1.1",),
        ("1.10",),
        ("02",),
    ]
    keys = [{level_key(value) for value in kind} for kind in kinds]
    assert all(len(key) == 1 for key in keys)
    assert len(set.union(*keys)) == len(kinds)


def test_numbers_at_prediction():
    np.testing.assert_array_equal(as_numbers(pd.Series(["1,5", " 2", "NA"])), [1.5, 2, NAN])
    np.testing.assert_array_equal(as_numbers(pd.Series([True, None])), [1, NAN])
    np.testing.assert_array_equal(as_numbers(pd.Series(["70 kg"], dtype="category")), [70])
    with pytest.raises(EvosiftError, match="--missing 'oops'"):
        as_numbers(pd.Series(["1", "2", "oops"]))
    with pytest.raises(EvosiftError, match="'age' should hold numbers, but has 'old'"):
        as_numbers(pd.Series(["old", "young", "3"], name="age"))
    with pytest.raises(EvosiftError, match="should hold dates, but has '45322'"):
        as_dates(pd.Series([45322]))
