"""A cell is read as what it plainly says, or the study stops and names what settles it."""

import numpy as np
import pandas as pd
import pytest

from evosift.config import StudyConfig
from evosift.errors import EvosiftError
from evosift.studies.reading import read_frame, typed_frame
from evosift.tables.missing_codes import codes_beyond, zero_heaps
from evosift.tables.schema import UNSEEN_LEVEL, Schema

NAN = np.nan
MEASURED = [f"{value:.1f}" for value in np.linspace(20.1, 79.3, 40)]
WHOLE = [str(value) for value in range(20, 60)]


@pytest.fixture(params=["file", "frame"])
def typed(request, tmp_path):
    def typed(cells, **options):
        table = pd.DataFrame({"y": np.arange(len(cells)) % 2, "lab": cells})
        if request.param == "file":
            table.to_csv(tmp_path / "t.csv", index=False)
            table = tmp_path / "t.csv"
        config = StudyConfig(target="y", **options)
        return typed_frame(read_frame(table, config)[0], None, config)[0]

    return typed


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("<15", 14.5),
        ("> 90.2", 90.25),
        ("<0.01", 0.005),
        ("≥90", 90),
        ("<=5", 5),
        ("90+", 90),
        ("<-3", -3.5),
        ("<$5", 4.5),
        ("Not done", NAN),
    ],
)
def test_a_value_beyond_a_limit_keeps_its_side(typed, cell, value):
    np.testing.assert_allclose(typed([cell, *MEASURED])["lab"][:2], [value, 20.1])


@pytest.mark.parametrize(
    "levels",
    [
        ["AA", "Aa", "aa"],
        ["AaBb", "aabb", "AABB", "Aabb"],
        ["Wt/Wt", "Wt/wt", "wt/wt"],
        ["CcDee", "ccdee", "Ccdee"],
        ["A", "a", "B", "b"],
        ["0", "1+", "2+", "3+"],
        ["1", "2", "3", ">3"],
        ["1", "2", "3", "4a"],
        ["<5", "5-10", ">10"],
        [f"{grade}{sign}" for grade in range(1, 6) for sign in ("+", "", "-")],
        ["001", "002", "010"],
        ["1:10", "1:20", "1:40"],
        ["1", "1,2", "1,2,4", "2,3,4"],
        ["12345678901234567890", "12345678901234567891"],
    ],
    ids=" ".join,
)
def test_codes_and_grades_stay_apart_in_training_and_prediction(typed, levels):
    frame = typed(levels * 6)
    assert list(frame["lab"]) == levels * 6
    values = Schema.of(frame[["lab"]]).read(pd.DataFrame({"lab": levels}))[:, 0]
    assert sorted(values) == list(range(len(levels)))


def test_case_is_noise_in_words_but_not_in_a_genotype_that_training_lacked(typed):
    assert set(typed(["M", "F", "m", "f", "M", "F"])["lab"]) == {"M", "F"}
    schema = Schema.of(typed(["AA", "Aa"] * 3)[["lab"]])
    assert schema.read(pd.DataFrame({"lab": ["aa"]}))[0, 0] == UNSEEN_LEVEL


PAIRS = [f"{a},{b}" for a in range(1, 6) for b in range(a + 1, 7)]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([*MEASURED, "BLQ"], "--missing 'BLQ'"),
        ([*WHOLE, "none"], "--missing 'none'"),
        ([*MEASURED, "<LOD"], "'<LOD'"),
        ([f"{v} kg" for v in MEASURED] + ["150 lb"], "mixes units.*150 lb"),
        ([f"{v}cm" for v in MEASURED] + ["1.8m"], "mixes units"),
        ([*WHOLE, "6 months"], "bare numbers.*6 months"),
        ([f"{v} fl oz" for v in MEASURED] + ["9 ml"], "mixes units"),
        (["2024-02-01", "2024-03-01", "9999-12-31"], "--missing '9999-12-31'"),
        ([*"12345" * 6, "-1", "-1"], "-1"),
        (list("1234" * 6 + "88999"), "8, 9"),
        (["$5", "€6", "$7"], "mixes units"),
        (["59:30", "1:02:10", "48:15"], "mixes units"),
        (["12%", "0.3", "45%"], "0.3% or 30%"),
        (["1.1", "1.2", "1.10", "2.1"] * 5, r"1\.1 and 1\.10.*--category"),
        ([*PAIRS, "1", "4"], "lists of answers.*--category"),
        (["01/02/2024", "03/04/2024"], "--date-order"),
        (["13/02/2024", "02/13/2024"], "one order"),
        (["2024-02-01", "2024-02-02", "2024-02-03", "pending"], "--missing 'pending'"),
        ([*MEASURED, "9999"], "9999.*--missing 9999.*--number"),
        ([*MEASURED, "999.9", "999.9"], "999.9"),
        ([*MEASURED, "-99"], "-99"),
        ([*WHOLE, "-9"], "-9"),
        ([*WHOLE, "-1", "-1"], "-1"),
        ([*WHOLE, "99", "99"], "99"),
        ([*WHOLE, "997", "998", "999"], "997, 998, 999"),
        ([*WHOLE, *["5555"] * 3], "5555"),
        (list("12345" * 6 + "999"), "has 9,"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_doubt_stops_the_study_unless_the_column_is_settled(typed, cells, message):
    with pytest.raises(EvosiftError, match=f"'lab'.*{message}"):
        typed(cells)
    assert list(typed(cells, category="lab")["lab"]) == cells
    assert len(typed(cells, ignore="la*")) == len(cells)


@pytest.mark.parametrize(
    "values",
    [
        [*range(60, 99), 99, 99, 99],
        [*range(20, 60), 99],
        [-1, 0, 1] * 9,
        [0, 1, 2, 3, 4, 9],
        [*range(100, 140), *[8123] * 3],
        np.random.default_rng(0).lognormal(3, 2, 500).round(),
    ],
)
def test_ordinary_extremes_pass(typed, values):
    assert list(typed(values)["lab"]) == list(values)


def test_among_thousands_of_inputs_a_small_code_is_chance():
    new = np.array([-9, 50, 99999])
    assert codes_beyond(new, 3, 400, n_columns=5) == [-9, 99999]
    assert codes_beyond(new, 3, 400, n_columns=5000) == [99999]


def test_the_user_says_what_is_missing_and_what_is_real(typed):
    cells = [*MEASURED, "9999.0", "BLQ"]
    for codes in ([9999, "blq"], ["lab=9999", "l*=BLQ"]):
        assert typed(cells, missing=codes)["lab"].isna().sum() == 2
    assert typed(cells, missing="BLQ", number="lab")["lab"].max() == 9999
    assert list(typed(["007", "010"], number="lab")["lab"]) == [7, 10]
    assert typed(PAIRS, number="lab")["lab"][0] == 1.2
    assert list(typed([1, 2, 9], category="lab", missing=9)["lab"].cat.categories) == ["1", "2"]
    with pytest.raises(EvosiftError, match="no --missing column 'lob'"):
        typed(cells, missing="lob=9999")


def test_a_missing_code_spares_identifiers():
    frame = pd.DataFrame({"patient_id": [98, 99], "family": [99, 99], "y": [1, 99]})
    config = StudyConfig(target="y", group="family", missing=99)
    assert typed_frame(frame, None, config)[0].count().tolist() == [2, 2, 1]


def test_a_date_is_declared_missing(typed):
    cells = ["2024-02-01", "1900-01-01"]
    for column in (cells, pd.to_datetime(cells)):
        assert list(typed(column, missing="1900-01-01")["lab"].isna()) == [False, True]


def test_a_few_counts_above_a_limit_are_numbers(typed):
    assert list(typed(["<3", "<3", "3", "7", "12"])["lab"]) == [2.5, 2.5, 3, 7, 12]


def test_durations_are_seconds(typed):
    cells = ["0:45:00", "26:30:00", "1 day, 2:30:00"]
    assert list(typed(cells)["lab"]) == [2700, 95400, 95400]
    assert list(typed(["0:45", "26:30"])["lab"]) == [2700, 95400]


@pytest.mark.parametrize(
    ("cells", "years"),
    [
        (["31/01/45", "01/02/68", "01/02/69", "01/02/03"], [1945, 1968, 1969, 2003]),
        (["31-Jan-21", "1-Feb-38", "1-Feb-55"], [1921, 1938, 1955]),
        (["1/31/99", "2/1/24"], [1999, 2024]),
        (["1620-01-31", "31.01.1899", "2300-01-01"], [1620, 1899, 2300]),
    ],
)
def test_dates_of_any_century(typed, cells, years):
    frame = typed(cells)
    assert list(frame["lab"].dt.year) == years
    schema = Schema.of(frame[["lab"]])
    assert schema.read(pd.DataFrame({"lab": cells[1:2]})) == schema.read(frame[1:2])


def test_long_identifiers_with_gaps_keep_every_digit(typed):
    accounts = pd.array([2**60 + 1, None, 2**60 + 2], "Int64")
    assert list(typed(accounts)["lab"].dropna()) == [str(2**60 + 1), str(2**60 + 2)]


def test_a_heap_of_impossible_zeros_is_pointed_out():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "pressure": np.append(rng.normal(130, 15, 90).round(), [0] * 10),
            "cigarettes": np.append(rng.integers(1, 40, 50), [0] * 50),
        }
    )
    (warning,) = zero_heaps(frame, frame.columns)
    assert "'pressure' (10 rows)." in warning and "--missing 'pressure=0'" in warning
    assert "cigarettes" not in warning
