import numpy as np
import pandas as pd
import pytest
from mistakes import MISTAKES, ORDINARY, noise, screened

from evosift.errors import EvosiftError


def table(make, seed):
    return make(np.random.default_rng(seed))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("unnamed_subject", "--group 'SEQN'.*--allow 'SEQN'"),
        ("ignored_subject", "--group 'tag'.*--allow 'tag'"),
        ("rows_in_runs", "--group.*--allow 'rows'"),
        ("random_walks", "--order 'seen'.*--allow 'seen'"),
        ("follow_up", "follow-up time.*--allow"),
        ("formula", "'m1'.*--allow"),
        ("recoding", "recoding.*--allow"),
    ],
)
def test_a_mistake_stops_the_run_and_names_both_ways_on(mistake, message, seed):
    frame, options = table(MISTAKES[mistake], seed)
    with pytest.raises(EvosiftError, match=message) as caught:
        screened(frame, **options)
    allowed = str(caught.value).rsplit("--allow ", 1)[1].strip("'.")
    assert screened(frame, allow=[allowed], **options).threats


@pytest.mark.parametrize("seed", range(3))
def test_near_copies_are_held_out_together(seed):
    rng = np.random.default_rng(seed)
    who = rng.permutation(np.repeat(np.arange(50), 4))
    frame = noise(rng, 200, 12) * 0.1 + rng.normal(size=(50, 12))[who]
    prepared = screened(frame.assign(y=who % 2))
    assert not any(np.isin(who[test], who[train]).any() for train, test in prepared.split.folds)
    assert "near-copies" in " ".join(prepared.notes)


def test_an_undeclared_site_is_a_threat_and_no_stop():
    rng = np.random.default_rng(0)
    where = rng.integers(3, size=300)
    frame = noise(rng, 300, 10) + 2 * rng.normal(size=(3, 10))[where]
    frame = frame.assign(batch=where, y=rng.random(300) < np.array([0.1, 0.5, 0.9])[where])
    assert [(t["kind"], t["columns"]) for t in screened(frame).threats] == [("site", ["batch"])]


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_tables_are_not_stopped(name):
    for seed in range(4):
        frame, options = table(ORDINARY[name], seed)
        assert len(screened(frame, **options).data) == len(frame)


def test_a_table_sorted_by_coarse_inputs_and_outcome_is_ordinary():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(3, size=(120, 5)), columns=[*"abcde"])
    frame["y"] = (frame.a + frame.b + 1.5 * rng.normal(size=120)).round()
    assert screened(frame.sort_values([*"aby"])).threats == []


def test_a_row_counter_stays_out_when_rows_were_dropped_around_it():
    frame = noise(np.random.default_rng(0), 100, 4).assign(place=range(100), y=np.arange(100) // 50)
    frame.loc[[3, 40, 41], "y"] = np.nan
    assert screened(frame).roles.left_out == {"place": "row number"}


def test_a_measurement_that_separates_the_classes_stays_in_and_is_named():
    frame = noise(np.random.default_rng(0), 60, 6)
    prepared = screened(frame.assign(m2=frame.m2 + 9 * (np.arange(60) % 2), y=np.arange(60) % 2))
    assert "m2" in prepared.roles.inputs
    assert [threat["columns"] for threat in prepared.threats] == [["m2"]]
