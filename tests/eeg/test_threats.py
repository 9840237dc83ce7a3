"""What a study makes of the recordings' measures and of block features."""

import mne
import numpy as np
import pandas as pd
import pytest
from eeg_signals import CAP, brain, make_raw, sine

from evosift import eeg
from evosift.config import StudyConfig
from evosift.studies.preparation import prepare


def prepared(table, target, **options):
    return prepare(table, StudyConfig(target=target, **options).check())


def kinds(found):
    return [threat["kind"] for threat in found.threats]


def uses_covariance(found):
    return np.ptp(found.data.values[:, found.data.schema.names.index("alpha_covariance_C3_Cz")]) > 0


@pytest.fixture(scope="module")
def people():
    """Odd people have hum, and those whose number halves to an odd one have more alpha at C3."""
    recordings = {}
    for at in range(40):
        signals = brain(at, 10) + at % 2 * sine(50, 2)
        signals[CAP.index("C3")] += at // 2 % 2 * sine(10, 5)
        recordings[f"S{at:02}"] = make_raw(signals, CAP)
    table = eeg.features(recordings, bands="alpha")
    number = table["subject"].str[1:].astype(int)
    return table, {"hum": number % 2, "alpha": number // 2 % 2, "number": number}


@pytest.mark.parametrize(("blur", "score"), [(0, "AUC 1.00"), (0.01, "R² 0.")])
def test_hum_that_goes_with_the_outcome_is_a_threat(people, blur, score):
    table, truth = people
    found = prepared(table.assign(y=truth["hum"] + blur * truth["number"]), "y")
    (threat,) = found.threats
    assert (threat["kind"], threat["columns"][0]) == ("recordings", "recording_hum")
    assert f"mains hum ({score}" in threat["message"]
    assert "--notch" in threat["message"]


def test_a_brain_effect_is_no_threat_and_block_copies_are_no_leak(people):
    table, truth = people
    found = prepared(table.assign(y=truth["alpha"]), "y")
    assert set(kinds(found)) <= {"giveaway"}  # the planted effect is that strong
    assert found.roles.inputs == list(eeg.parse_columns(table.columns).index)
    assert uses_covariance(found)
    assert not any("repeated row" in warning for warning in found.warnings)


def test_random_outcomes_seldom_raise_any_threat(people):
    table, truth = people
    rng = np.random.default_rng(0)
    outcomes = (rng.permutation(40)[truth["number"]] % 2 for _ in range(20))
    assert sum(bool(prepared(table.assign(y=y), "y").threats) for y in outcomes) <= 1


def test_states_of_one_person_that_differ_in_length_are_a_threat():
    recordings = {
        f"S{at:02}_{state}": make_raw(brain([at, seconds], seconds), CAP)
        for at in range(12)
        for state, seconds in (("rest", 12), ("task", 6))
    }
    table = eeg.features(recordings, pattern="{subject}_{state}", bands="alpha")
    found = prepared(table, "state")
    assert found.threats[0]["columns"][0] == "recording_length"
    assert uses_covariance(found)


def oddball(**options):
    marks = mne.Annotations(np.arange(1, 17), 0, ["usual", "usual", "usual", "odd"] * 4)
    raws = {f"S{at:02}": make_raw(brain(at, 18), CAP).set_annotations(marks) for at in range(10)}
    return eeg.features(raws, events="*", bands="alpha", **options)


def test_blocks_that_were_gathered_by_the_outcome_are_not_used():
    table = oddball()
    found = prepared(table, "event")
    assert not uses_covariance(found)
    assert any("gathered into blocks by their outcome" in note for note in found.notes)
    assert uses_covariance(prepared(oddball(block=1), "event"))
    assert uses_covariance(prepared(table.assign(y=table["subject"] < "S05"), "y"))
    assert table["alpha_covariance_C3_Cz"].nunique() == 20


def test_blocks_that_span_outcomes_or_folds_are_not_used(people):
    table, truth = people
    assert not uses_covariance(prepared(table.assign(y=table["start"] > 3), "y"))
    by_window = table.assign(y=truth["alpha"], piece=pd.RangeIndex(len(table)))
    found = prepared(
        by_window, "y", group="piece", unit="piece", allow=["subject", "recording", "rows"]
    )
    assert not uses_covariance(found)
