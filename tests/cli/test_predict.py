"""New rows are read as those of training were, and their answers line up with them."""

import io
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from runs import QUICK, QUICK_FLAGS, people

import evosift
from evosift.errors import EvosiftError, EvosiftWarning

PLAIN = {"mass": "70 kg", "dose": "1,5", "intake": "3500", "share": "40%", "seen": "2024-02-01"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A run on a file with decimal commas, units, dates with the day first, and a missing code."""
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("written")
    mass, dose, intake, share, day = parts = rng.random((5, 80))
    european = str.maketrans(",.", ".,")
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta((day * 90).round(), "D")
    table = {
        "mass": [f"{50 + 50 * value:.0f} kg" for value in mass],
        "dose": [f"{1 + value:.3f}".translate(european) for value in dose[1:]] + ["999"],
        "intake": [f"{500 + 4000 * value:,.1f}".translate(european) for value in intake],
        "share": [f"{100 * value:.0f}%" for value in share],
        "seen": dates.strftime("%d/%m/%Y"),
        "ill": (parts.sum(axis=0) > 2.5).astype(int),
    }
    pd.DataFrame(table).to_csv(folder / "t.csv", sep=";", index=False)
    evosift.study(
        folder / "t.csv", "ill", out=folder / "run", always_keep=list(PLAIN), missing=999, **QUICK
    )
    return folder / "run"


@pytest.fixture
def predict(command, folder):
    def predict(content, *flags):
        if isinstance(content, dict):
            content = pd.DataFrame([PLAIN | content]).to_csv(index=False)
        Path("new.csv").write_text(content)
        done = command("predict", folder, "new.csv", "--overwrite", *flags)
        return done.err if done.code else pd.read_csv("predictions.csv", dtype=str)

    return predict


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ({"dose": "1,625"}, {"dose": "1.6250"}),
        ({"dose": "1", "intake": "3.500"}, {"dose": "1"}),
        ({"seen": "01/02/2024"}, {}),
        ({"seen": "01/02/24"}, {}),
        ({"mass": "70"}, {}),
        ({"mass": "70Kg"}, {}),
        ({"mass": ">70 kg"}, {"mass": "70,5"}),
        ({"dose": "999"}, {"dose": ""}),
    ],
    ids=str,
)
def test_one_row_is_read_in_the_notation_of_training(predict, written, meant):
    pd.testing.assert_frame_equal(predict(written), predict(meant))


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ({"mass": "151 lb"}, "'lb'"),
        ({"intake": "3 g"}, "bare numbers"),
        ({"dose": "1.625"}, "--decimal"),
        ({"share": "0.4"}, "0.4% or 40%"),
        ({"intake": "BLQ"}, "--missing 'BLQ'"),
        ({"intake": "99999"}, "--missing 99999"),
        ({"mass": "-9"}, "--missing -9"),
    ],
    ids=str,
)
def test_a_cell_that_cannot_mean_the_same_is_refused(predict, written, message):
    error = predict({"dose": "1"} | written)
    assert message in error and repr(next(iter(written))) in error


def test_a_code_is_declared_missing_or_real(predict, folder):
    coded = {"intake": "99999"}
    pd.testing.assert_frame_equal(predict(coded, "--missing", 99999), predict({"intake": ""}))
    assert predict({"mass": "-9"}, "--missing", -9)["inputs_missing"][0] == "1"
    assert predict(coded, "--number", "intake")["inputs_out_of_range"][0] == "1"
    result, frame = evosift.load(folder), pd.DataFrame([PLAIN | {"intake": 99999}])
    with pytest.raises(EvosiftError, match="99999"):
        result.predict(frame)
    with pytest.warns(EvosiftWarning, match="empty"):
        assert result.predict(frame, missing=99999)["inputs_missing"][0] == 1


ROWS = [
    "tube,mass,dose,intake,share,seen,sample_id",
    ",,,,,,",
    "T1,70,1.5,3500,40%,2024-02-01,007",
    "",
    "T2,,,,,,008",
    "T3,170,,3500,,2024-02-01,009",
    ",,,,,,",
]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r\r\n"])
def test_there_is_one_row_out_for_each_row_in(predict, end):
    found = predict(end.join(ROWS) + end * 2).fillna("")
    assert list(found["tube"]) == ["", "T1", "", "T2", "T3", ""]
    assert list(found["sample_id"]) == ["", "007", "", "008", "009", ""]
    assert list(found["prediction"].isin(["0", "1"])) == [False, True, False, False, True, False]
    assert list(found["inputs_missing"]) == list("505525")
    assert list(found["inputs_out_of_range"]) == list("000010")


def test_empty_rows_do_not_count_in_a_subjects_answer(predict):
    alone = predict("\n".join(ROWS[:3]))["probability_1"][1]
    found = predict("\n".join([*ROWS, "T1,,,,,,007"]), "--per", "tube")
    assert list(found["tube"]) == ["T1", "T2", "T3"]
    assert float(found["probability_1"][0]) == pytest.approx(float(alone))
    assert list(found["prediction"].isna()) == [False, True, False]
    assert predict("\n".join([ROWS[0], ROWS[4]]), "--per", "tube")["prediction"].isna().all()


def test_transposed_and_joined_tables_from_a_settings_file(command):
    Path("data").mkdir()
    table = people()[::2].set_index("subject")
    table[["signal", "noise"]].T.to_csv("data/values.csv")
    table["outcome"][:1:-1].to_csv("data/outcomes.csv")
    Path("data/s.toml").write_text('table = "values.csv"\njoin = "outcomes.csv"\ntranspose = true')
    flags = [flag for flag in QUICK_FLAGS if flag not in ("--group", "subject")]
    done = command("run", "--config", "data/s.toml", *flags, "--out", "run")
    assert done.code == 0 and "2 rows of the table" in done.err
    assert "--transpose" in command("predict", "run", "data/values.csv").err
    assert command("predict", "run", "data/values.csv", "--transpose").code == 0
    assert list(pd.read_csv("predictions.csv", dtype=str)["sample_id"]) == list(table.index)


def test_a_frame_is_joined_and_keeps_its_whole_identifiers(folder):
    rows = pd.DataFrame([PLAIN] * 2).assign(patient=[13.0, 14.0])
    lab = rows[["patient", "dose"]][1:]
    found = evosift.load(folder).predict(rows.drop(columns="dose"), join=lab)
    assert list(found["patient"].astype(str)) == ["13", "14"]
    assert list(found["inputs_missing"]) == [1, 0]


def test_a_terminal_without_a_columns_letters_still_gets_the_answer(command, monkeypatch):
    people().rename(columns={"signal": "β_wave"}).to_csv("people.csv", index=False)
    monkeypatch.setattr(sys, "stdout", terminal := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert command("run", "people.csv", *QUICK_FLAGS, "--keep", "β_wave").code == 0
    terminal.seek(0)
    assert "\\u03b2_wave" in terminal.read()
