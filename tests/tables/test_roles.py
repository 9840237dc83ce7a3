import numpy as np
import pandas as pd
import pytest
from mistakes import PERSON, N, screened

from evosift.errors import EvosiftError
from evosift.tables.provenance import Provenance
from evosift.tables.roles import assign_roles, group_labels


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
        screened(frame, group="take")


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
