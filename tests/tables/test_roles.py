import json
import re

import numpy as np
import pandas as pd
import pytest

from evosift.errors import EvosiftError
from evosift.tables.checks import find_hazards
from evosift.tables.provenance import Provenance
from evosift.tables.read import read_table
from evosift.tables.roles import assign_roles, group_labels

N = 120
PERSON = np.arange(N) // 6


@pytest.fixture
def people():
    """Twenty people with six rows and one outcome each, and no column that says who is who."""
    rng = np.random.default_rng(0)
    outcome = rng.permutation(20)[PERSON] % 2
    return pd.DataFrame({"a": rng.normal(size=N), "b": rng.normal(size=N), "y": outcome})


@pytest.fixture
def rows(people):
    return people.assign(y=np.random.default_rng(1).integers(2, size=N))


@pytest.mark.parametrize(
    "name", ["subject", "PatientID", "Participant #", "id", "animal", "subj_no"]
)
def test_a_subjects_name_stops_the_run_until_settled(rows, name):
    frame = rows.assign(**{name: PERSON})
    with pytest.raises(EvosiftError, match=f"--group '{name}'"):
        assign_roles(frame, "y")
    assert assign_roles(frame, "y", group=name).identifiers == [name]
    assert assign_roles(frame, "y", ignore=[name]).inputs == ["a", "b"]
    assert assign_roles(frame, "y", use=[name]).inputs == ["a", "b", name]


@pytest.mark.parametrize("labels", [PERSON * 37 + 1000, [f"k{p}" for p in PERSON]])
@pytest.mark.parametrize("outcome", [None, PERSON < 10, np.sin(PERSON)])
def test_a_constant_target_betrays_a_subject(people, labels, outcome):
    frame = people.assign(code=labels, y=people["y"] if outcome is None else outcome)
    with pytest.raises(EvosiftError, match="'code' looks like a subject"):
        assign_roles(frame.sample(frac=1, random_state=0), "y")


def test_one_mislabelled_row_does_not_hide_a_subject(people):
    people.loc[0, "y"] = 1 - people.loc[0, "y"]
    with pytest.raises(EvosiftError, match="looks like a subject"):
        assign_roles(people.assign(code=PERSON), "y")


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
        roles = assign_roles(pd.concat([frame, frame[:40]]), "y")
        assert roles.inputs == list(frame)[:-1]
        assert find_hazards(frame, roles) == []


def test_useless_columns_are_left_out_with_a_reason(rows):
    columns = {
        "Unnamed: 0": (np.arange(N) * 3, "row number"),
        "n": (np.arange(N) + 1, "row number"),
        "sample_id": (np.arange(N) * 7 + 100, "identifier"),
        "barcode": ([f"b{i}" for i in range(N)], "identifier"),
        "same": (1.5, "constant"),
        "nothing": (np.nan, "empty"),
        "remark": ([f"slept badly on night {i % 100}" for i in range(N)], "free text"),
        "split": (["train", "test"] * 60, "marks a split of the rows"),
    }
    frame = rows.assign(**{name: cells for name, (cells, _) in columns.items()})
    roles = assign_roles(frame, "Y")
    assert roles.left_out == {name: reason for name, (_, reason) in columns.items()}
    assert roles.identifiers == ["Unnamed: 0", "n", "sample_id", "barcode"]
    assert all(name in " ".join(roles.notes) for name in columns)
    assert assign_roles(frame, "y", ignore=["?"], use=["a", "spl*"]).inputs == ["a", "split"]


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
        assign_roles(frame, "y", group=group)
    pattern = re.search("--group-pattern '(.*?)'", str(caught.value))[1]
    roles = assign_roles(frame, "y", group="file", group_pattern=pattern)
    np.testing.assert_array_equal(pd.factorize(group_labels(frame, roles))[0], PERSON)


def test_a_group_must_hold_whole_subjects(people):
    frame = people.assign(subject=PERSON, session=np.arange(N) // 3, family=PERSON // 2)
    with pytest.raises(EvosiftError, match=r"'subject'.*--group 'session' divides"):
        assign_roles(frame, "y", group="session")
    roles = assign_roles(frame, "y", group="family", ignore=["session"])
    assert roles.left_out["subject"] == "identifier"


def test_what_describes_a_subject_is_an_input_once_they_are_grouped(people):
    frame = people.assign(subject=PERSON, age=20 + PERSON * 2, bmi=20.5 + np.cos(PERSON))
    roles = assign_roles(frame, "y", group="subject")
    assert roles.inputs == ["a", "b", "age", "bmi"]
    assert find_hazards(frame, roles) == []
    unnamed = frame[["a", "bmi", "y"]]
    assert "--group" in find_hazards(unnamed, assign_roles(unnamed, "y"))[0]


def test_spellings_of_a_subject_are_one_group(rows):
    frame = rows.assign(who=pd.Categorical(["S1", "s1 ", "1.1", "1.10"] * 30))
    labels = group_labels(frame, assign_roles(frame, "y", group="who"))
    assert list(labels[:4]) == ["S1", "S1", "1.1", "1.10"]


def test_provenance_supplies_the_roles(people):
    frame = people.assign(who=PERSON, take=np.arange(N) // 3, start=np.arange(N) % 3)
    frame = Provenance("who", "take", ["start", "gone"]).attach(frame)
    roles = assign_roles(frame, "y")
    assert (roles.group, roles.unit, roles.inputs) == ("who", "take", ["a", "b"])
    assert assign_roles(frame, "y", use=["start"]).inputs == ["a", "b", "start"]
    with pytest.raises(EvosiftError, match=r"'who'.*divides"):
        assign_roles(frame, "y", group="take")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group": "gappy"}, r"empty in 2 rows \(data row 1, 2\)"),
        ({"group": "y"}, "both the target and the group"),
        ({"use": ["y"]}, "cannot also be an input"),
        ({"use": ["a"], "ignore": ["a"]}, "Both --ignore and --use"),
        ({"ignore": ["gapy"]}, "Did you mean 'gappy'"),
        ({"ignore": ["*"]}, "No column is left"),
        ({"group_pattern": "x"}, "needs --group"),
        ({"group": "a", "group_pattern": "("}, "no regular expression"),
        ({"group": "a", "group_pattern": "x"}, "finds no subject"),
        ({"order": "seen"}, "day or the month"),
    ],
)
def test_impossible_requests(rows, options, message):
    frame = rows.assign(gappy=[np.nan, np.nan, *PERSON[2:]], seen=["1/2/2024", "3/4/2024"] * 60)
    with pytest.raises(EvosiftError, match=message):
        assign_roles(frame, "y", **options)


def test_the_real_tasks(shared_data):
    folder = shared_data / "tasks"
    for name, task in json.loads((folder / "tasks.json").read_text()).items():
        frame = read_table(folder / f"{name}.parquet").frame
        roles = assign_roles(frame, task["target"], group=task["group"])
        assert list(roles.left_out) == ["fold"]
        assert not any("gives away" in hazard for hazard in find_hazards(frame, roles))
        if task["group"]:
            for hidden in (task["group"], "code")[: 1 if name == "eegmat" else 2]:
                with pytest.raises(EvosiftError, match=f"--group '{hidden}'"):
                    assign_roles(frame.rename(columns={task["group"]: hidden}), task["target"])


def test_the_subjects_inside_parkinsons_names(shared_data):
    frame = read_table(shared_data / "as_saved" / "parkinsons.data").frame
    with pytest.raises(EvosiftError, match=r"'phon_R01_S01' in .* 32 in all"):
        assign_roles(frame, "status")
