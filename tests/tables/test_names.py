import pytest

from evosift.errors import EvosiftError
from evosift.tables.names import expand_patterns, find_column, match_columns

COLUMNS = ["Age ", "score", "Score", "Größe", "cafe\u0301", "dose[mg]", "dosem"]


def test_exact_names_come_before_alike_ones():
    found = match_columns(["Score", "age", "CAFÉ", "größe"], COLUMNS)
    assert found == ["Score", "Age ", "cafe\u0301", "Größe"]


@pytest.mark.parametrize(
    ("name", "message"),
    [("SCORE", "'score', 'Score'"), ("agee", "no target column 'agee'. Did you mean 'Age '")],
)
def test_a_doubtful_or_misspelt_name(name, message):
    with pytest.raises(EvosiftError, match=message):
        find_column(name, COLUMNS, role="target")


def test_every_missing_column_is_named():
    with pytest.raises(EvosiftError, match="no columns 'x', 'y'"):
        match_columns(["x", "score", "y"], COLUMNS)


def test_a_name_is_a_pattern_only_if_no_column_has_it():
    assert expand_patterns(["dose[mg]"], COLUMNS, role="column") == ["dose[mg]"]
    assert expand_patterns(["DOSE*"], COLUMNS, role="column") == ["dose[mg]", "dosem"]


def test_an_underscore_may_become_a_space_but_not_vanish():
    assert find_column("visit_date", ["visit", "Visit Date"]) == "Visit Date"
    with pytest.raises(EvosiftError, match="no column 'q1_1'"):
        find_column("q1_1", ["q11"])
