"""Variables in rows, and outcomes in another file."""

import pandas as pd
import pytest

from evosift.config import StudyConfig
from evosift.errors import EvosiftError
from evosift.studies.reading import read_frame, typed_frame


@pytest.fixture
def study(tmp_path):
    def study(table, join=None, **options):
        def source(content, name):
            if not isinstance(content, str):
                return content
            (tmp_path / name).write_text(content)
            return tmp_path / name

        config = StudyConfig(target="ill", join=source(join, "b.csv"), **options)
        frame, notes = read_frame(source(table, "a.csv"), config)
        return typed_frame(frame, None, config)[0].to_dict("list"), " ".join(notes)

    return study


def test_genes_in_rows_with_flags_and_outcomes_elsewhere(study):
    genes = "About,Probe,12,flag,3,flag,7,flag\nkinase,g1,5,A,6,P,7,A\nkinase,g2,.5,P,.25,P,-1,A\n"
    found, notes = study(genes, "case,ill\n3,no\n4,no\n12,yes\n", transpose=True)
    assert found == {
        "sample_id": ["12", "3"],
        "g1": [5, 6],
        "g2": [0.5, 0.25],
        "ill": ["yes", "no"],
    }
    assert "1 row of the table" in notes and "1 row of the --join table" in notes
    assert "About, flag" in notes


def test_a_mixed_table_turned_by_pandas_comes_back(study):
    table = {"patient": ["a1", "a2", "a3"], "total": [1.5, 2, 4], "ill": ["no", "yes", "no"]}
    turned = pd.DataFrame(table).set_index("patient").T
    assert study(turned.to_csv(index_label="patient"), transpose=True)[0] == table
    assert list(study(turned, transpose=True)[0].values()) == list(table.values())


@pytest.mark.parametrize(("save", "name"), [("to_parquet", "t.parquet"), ("to_excel", "t.xlsx")])
def test_stored_numbers_are_transposed_exactly(study, tmp_path, save, name):
    table = {"sample_id": ["a", "b"], "g1": [1.234, 950], "g2": [2.5, 1.125]}
    getattr(pd.DataFrame(table).set_index("sample_id").T, save)(tmp_path / name)
    assert study(tmp_path / name, transpose=True)[0] == table


def test_classes_as_headings_are_the_outcome(study):
    found, _ = study("ill;yes;yes;no\ng1;1,5;2;3\ng2;4;5;6,125\n", transpose=True)
    assert found == {"ill": ["yes", "yes", "no"], "g1": [1.5, 2, 3], "g2": [4, 5, 6.125]}


@pytest.mark.parametrize(
    ("second", "options"),
    [
        ("ill;Subject ID\nno;8\nyes;7\n", {}),
        ("subject_id,age,ill\n008,40,no\n007,30,yes\n007,30,yes\n,,no\n", {}),
        ("nr,ill\n8,no\n7,yes\n", {"join_on": "subject_id=nr"}),
        (pd.DataFrame({"subject_id": [8.0, 7.0], "ill": ["no", "yes"]}), {}),
    ],
)
def test_rows_are_matched_by_identifier_and_not_by_order(study, second, options):
    found, _ = study("subject_id,age\n007,30\n008,40\n007,30\n", second, **options)
    assert (found["age"], found["ill"]) == ([30, 40, 30], ["yes", "no", "yes"])


def test_visits_are_matched_within_people(study):
    found, _ = study("id,visit,x\n1,1,5\n1,2,6\n", "id,visit,ill\n1,2,yes\n1,1,no\n")
    assert (found["visit"], found["ill"]) == ([1, 2], ["no", "yes"])


def test_identifiers_that_differ_only_by_zeros_stay_apart(study):
    assert study("id,x\n07,1\n7,2\n", "id,ill\n7,no\n07,yes\n")[0]["ill"] == ["yes", "no"]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("id,ill\n1,no\n1,yes\n", "several rows for '1'"),
        ("id,ill\nP1,no\nP2,yes\n", "No row matches.*--join-on"),
        ("age,ill\n30,no\n40,yes\n", "Cannot tell.*--join-on"),
        ("id,age,ill\n1,31,no\n2,40,yes\n", "'age', and they disagree"),
    ],
)
def test_a_doubtful_match_is_refused(study, second, message):
    with pytest.raises(EvosiftError, match=message):
        study("id,age\n1,30\n2,40\n", second)
