import json
import re

import numpy as np
import pandas as pd
import pytest
from mistakes import PERSON, N, screened

from evosift.errors import EvosiftError
from evosift.tables.read import read_table
from evosift.tables.roles import group_labels


def roles_of(frame, target, **options):
    return screened(frame, target, **options).roles


@pytest.mark.parametrize(
    "name", ["subject", "PatientID", "Participant #", "id", "animal", "subj_no"]
)
def test_a_subjects_name_stops_the_run_until_settled(rows, name):
    frame = rows.assign(**{name: PERSON})
    for options in ({}, {"ignore": [name]}):
        with pytest.raises(EvosiftError, match=f"--group '{name}'.*--allow '{name}'"):
            screened(frame, **options)
    assert roles_of(frame, "y", group=name).identifiers == [name]
    allowed = screened(frame, ignore=[name], allow=[name])
    assert allowed.roles.inputs == ["a", "b"]
    assert [threat["columns"] for threat in allowed.threats] == [[name]]
    assert roles_of(frame, "y", use=[name]).inputs == ["a", "b", name]


def test_what_describes_a_subject_is_an_input_once_they_are_grouped(people):
    frame = people.assign(subject=PERSON, age=20 + PERSON * 2, bmi=20.5 + np.cos(PERSON))
    prepared = screened(frame, group="subject")
    assert prepared.roles.inputs == ["a", "b", "age", "bmi"]
    assert prepared.threats == []
    with pytest.raises(EvosiftError, match="--group"):
        screened(frame[["a", "bmi", "y"]])


@pytest.mark.parametrize("other", ["s7", "S 7", "S07"])
def test_a_label_that_is_spelt_two_ways_stops_the_run(people, other):
    labels = [f"S{person}" for person in PERSON]
    labels[7 * 6] = other
    with pytest.raises(EvosiftError, match="'S7'"):
        screened(people.assign(who=labels), group="who")


@pytest.mark.parametrize("suite", ["tasks", "wide", "clinical"])
def test_real_tables_pass_given_their_groups_and_not_without(shared_data, suite):
    folder = shared_data / suite
    for name, task in json.loads((folder / "tasks.json").read_text()).items():
        frame, target = read_table(folder / f"{name}.parquet").frame, task["target"]
        prepared = screened(frame, target, group=task["group"])
        assert "fold" in prepared.roles.left_out
        assert prepared.threats == [], name
        if task["group"] and suite == "tasks":
            with pytest.raises(EvosiftError, match="--group 'code'"):
                screened(frame.rename(columns={task["group"]: "code"}), target)


@pytest.mark.parametrize("labels", [PERSON * 37 + 1000, [f"k{p}" for p in PERSON]])
@pytest.mark.parametrize("outcome", [None, PERSON < 10, np.sin(PERSON)])
def test_a_constant_target_betrays_a_subject(people, labels, outcome):
    frame = people.assign(code=labels, y=people["y"] if outcome is None else outcome)
    with pytest.raises(EvosiftError, match="'code' looks like a subject"):
        roles_of(frame.sample(frac=1, random_state=0), "y")


def test_one_mislabelled_row_does_not_hide_a_subject(people):
    people.loc[0, "y"] = 1 - people.loc[0, "y"]
    with pytest.raises(EvosiftError, match="looks like a subject"):
        roles_of(people.assign(code=PERSON), "y")


@pytest.mark.parametrize("share", [0.02, 0.1, 0.5])
def test_ordinary_columns_are_inputs(share):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(
            {
                "school": [f"school {i}" for i in rng.integers(40, size=N)],
                "school_id": rng.integers(40, size=N),
                "patient_age": rng.integers(20, 90, N),
                "patient": rng.integers(2, size=N),
                "lipid": rng.permutation(9000)[:N],
                "year": np.arange(1900, 1900 + N),
                "time": np.sort(rng.random(N)),
                "fold_change": rng.random(N),
                "ticked": np.where(rng.random(N) < 0.5, 1, np.nan),
                "y": rng.permutation(N) < share * N,
            }
        )
        roles = roles_of(pd.concat([frame, frame[:40]]), "y")
        assert roles.inputs == list(frame)[:-1]
        assert screened(frame).threats == []


@pytest.mark.parametrize("group", [None, "file"])
@pytest.mark.parametrize(
    ("template", "varies"),
    [("rec_k{}_{}", False), ("k{}t{}", False), ("k{}-eyes-{}.edf", False), ("sub-{}_run-{}", True)],
)
def test_a_subject_inside_a_label_is_caught_with_a_working_remedy(
    people, rows, template, varies, group
):
    labels = [template.format(person, i % 6) for i, person in enumerate(PERSON)]
    frame = (rows if varies else people).assign(file=labels)
    with pytest.raises(EvosiftError, match="inside each label") as caught:
        roles_of(frame, "y", group=group)
    pattern = re.search("--group-pattern '(.*?)'", str(caught.value))[1]
    roles = roles_of(frame, "y", group="file", group_pattern=pattern)
    np.testing.assert_array_equal(pd.factorize(group_labels(frame, roles))[0], PERSON)


def test_a_group_must_hold_whole_subjects(people):
    frame = people.assign(subject=PERSON, session=np.arange(N) // 3, family=PERSON // 2)
    with pytest.raises(EvosiftError, match=r"'subject'.*--group 'session' divides"):
        roles_of(frame, "y", group="session")
    roles = roles_of(frame, "y", group="family", ignore=["session"])
    assert roles.left_out["subject"] == "identifier"


def test_the_subjects_inside_parkinsons_names(shared_data):
    frame = read_table(shared_data / "as_saved" / "parkinsons.data").frame
    with pytest.raises(EvosiftError, match=r"inside each label \(32 in all\)"):
        roles_of(frame, "status")
