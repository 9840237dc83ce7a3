"""Whole studies on planted truths, one for each design."""

import numpy as np
import pandas as pd
import pytest

import evosift
from evosift import EvosiftError, EvosiftWarning

pytestmark = pytest.mark.filterwarnings("ignore::evosift.EvosiftWarning")


def study(frame, target="y", **options):
    quick = {"n_candidates": 4, "repeats": 1, "folds": 3, "rank_inputs": False, "n_jobs": 1}
    return evosift.study(frame, target, **quick | options)


def noise(rng, rows, inputs=4):
    return pd.DataFrame(rng.normal(size=(rows, inputs)), columns=list("abcdefghijklmnop")[:inputs])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def marks(rng):
    frame = noise(rng, 150)
    return frame.assign(y=2 * frame.a + frame.b + rng.normal(0, 0.5, 150))


@pytest.fixture
def fingerprints(rng):
    """Subjects are easy to recognise, and their labels are random."""
    subject = np.repeat(np.arange(40), 8)
    frame = noise(rng, 320, 12) * 0.1 + rng.normal(size=(40, 12))[subject]
    return frame.assign(subject=subject, y=rng.permutation(40)[subject] % 2)


@pytest.fixture
def rest_and_task(rng):
    """The task raises `a` a little, beside large personal offsets. Rest is three times as long."""
    recording = np.repeat(np.arange(40), [12, 4] * 20)
    subject, task = np.divmod(recording, 2)
    frame = noise(rng, len(task)) + rng.normal(0, 10, (20, 4))[subject]
    frame["a"] += 3 * task
    return frame.assign(subject=subject, session=task + 1, y=np.array(["rest", "task"])[task])


def test_a_fingerprint_is_not_taken_for_an_effect(fingerprints):
    result = study(fingerprints, group="subject")
    assert result.score["unit"] == "group"
    assert not result.score["better_than_chance"]
    assert result.tables["held_out"].groupby("subject")["fold"].nunique().max() == 1


def test_a_forgotten_group_stops_the_study(fingerprints):
    with pytest.raises(EvosiftError, match="--group"):
        study(fingerprints)


def test_a_folds_model_owes_nothing_to_its_held_out_rows(marks):
    frame = marks.assign(part=np.arange(150) % 3)
    spoilt = frame.copy()
    spoilt.loc[frame.part == 0, ["a", "y"]] *= -50
    first, second = (study(f, fold="part", n_candidates=20).fold_models for f in (frame, spoilt))
    assert (first[0].predict_frame(marks) == second[0].predict_frame(marks)).all()
    assert (first[1].predict_frame(marks) != second[1].predict_frame(marks)).all()


def test_workers_change_nothing(marks):
    one, two = (study(marks, n_jobs=n, n_candidates=20, rank_inputs=True) for n in (1, 2))
    assert {**one.summary, "seconds": 0} == {**two.summary, "seconds": 0}
    for name, table in one.tables.items():
        pd.testing.assert_frame_equal(table, two.tables[name], check_exact=True)


def test_the_score_stands_beside_its_baselines(rng):
    frame = noise(rng, 300)
    result = study(frame.assign(y=(frame.a * frame.b > 0).map({True: "yes", False: "no"})))
    baselines = result.summary["baselines"]
    assert result.summary["data"]["positive"] == "yes"
    assert min(result.score["value"], baselines["boosting"]["value"]) > 0.9
    assert baselines["linear"]["value"] < 0.65
    assert baselines["linear"]["lead"]["interval"][0] > 0


def test_a_papers_strategy_can_start_from_good_defaults(marks):
    histories = (
        study(marks, strategy="ga1", from_defaults=start).tables["history"] for start in (0, 1)
    )
    at_random, from_defaults = (history["inputs"][0] for history in histories)
    assert at_random < from_defaults == 4


def test_copies_of_a_row_stay_in_one_fold(rng):
    frame = noise(rng, 60).assign(y=rng.normal(size=60))
    result = study(pd.concat([frame] * 4))
    held_out = result.tables["held_out"]
    assert held_out.groupby((held_out.row - 1) % 60)["fold"].nunique().max() == 1
    assert result.summary["baselines"]["boosting"]["value"] < 0.1


def test_rows_without_a_target_are_dropped_and_counted(marks):
    marks.loc[[3, 7], "y"] = np.nan
    result = study(marks)
    assert "Dropped 2 rows without a target." in result.summary["notes"]
    assert set(range(1, 151)) - set(result.tables["held_out"].row) == {4, 8}


def test_recordings_count_alike_and_are_scored(rest_and_task):
    result = study(rest_and_task, group="subject", unit="session")
    weights = result.tables["held_out"].groupby(["subject", "session"])["weight"].sum()
    assert weights.to_numpy() == pytest.approx(weights.mean())
    assert result.score["unit"] == "row"
    assert set(result.summary["other_scores"]) == {"unit", "within_group"}


def test_normalising_within_subjects_finds_the_effect_and_travels(rest_and_task, tmp_path):
    plain = study(rest_and_task, group="subject", unit="session")
    result = study(rest_and_task, group="subject", unit="session", normalise_within="subject")
    assert plain.score["value"] < 0.75 < 0.9 < result.score["value"]
    result.save(tmp_path / "run")
    saved = evosift.load(tmp_path / "run")
    newcomer = rest_and_task[rest_and_task.subject == 0].assign(a=lambda f: f.a * 7 + 1000)
    assert (saved.predict(newcomer).prediction == newcomer.y).mean() > 0.8
    with pytest.raises(EvosiftError, match="only one session for 0"):
        saved.predict(newcomer[newcomer.session == 1])


def test_normalising_is_refused_where_each_subject_has_one_outcome(fingerprints):
    with pytest.raises(EvosiftError, match="has one outcome"):
        study(fingerprints, group="subject", normalise_within="subject")


def test_a_rare_class_is_still_found(rng):
    frame = noise(rng, 600)
    frame["y"] = (frame.a + rng.normal(0, 0.8, 600) > 1.9).astype(int)
    result = study(frame)
    assert min(result.score["sensitivity"], result.score["specificity"]) > 0.7
    assert result.predict(frame).probability_1.mean() == pytest.approx(frame.y.mean(), abs=0.015)


@pytest.mark.parametrize("share", [0.45, 0.34, 0.32, 0.15])
def test_one_rule_decides_the_class_at_every_prevalence(rng, share):
    frame = noise(rng, 200, 2)
    frame["y"] = ((frame.a + rng.normal(size=200)).rank() > 200 * (1 - share)).astype(int)
    result = study(frame)
    answers = result.predict(frame)
    assert result.summary["data"]["threshold"] == pytest.approx(share, abs=0.006)
    assert answers.prediction.eq(answers.probability_1 > frame.y.mean()).all()


@pytest.mark.parametrize(("known", "adds"), [(["a"], True), (["a", "b"], False)])
def test_what_the_other_inputs_add_to_a_baseline(marks, known, adds):
    found = study(marks, baseline=known).summary["baseline"]
    assert found["alone"]["value"] == pytest.approx(0.76 if adds else 0.95, abs=0.07)
    assert found["without"]["value"] < 0.3
    assert found["added"]["above_zero"] == adds


def test_order_does_not_let_neighbours_in_time_vouch_for_each_other(rng):
    drift = noise(rng, 400, 7).cumsum()
    frame = drift.rename(columns={"g": "y"}).assign(day=np.arange(400) + 5000)
    assert study(frame, ignore="day", allow="day").score["better_than_chance"]
    result = study(frame.sample(frac=1, random_state=0), order="day")
    assert not result.score["better_than_chance"]
    assert len(result.tables["held_out"]) < 280


def test_people_followed_over_a_few_visits(marks):
    visits = marks.assign(subject=np.arange(150) // 5, visit=np.arange(150) % 5)
    result = study(visits, group="subject", order="visit")
    assert result.score["value"] > 0.6 and result.tables["held_out"]["row"].is_unique


def test_a_held_out_table_is_only_scored(marks):
    train, test = marks[:100], marks[100:]
    result, spoilt = study(train, test=test), study(train, test=test.assign(y=-test.y))
    assert result.score["value"] > 0.85 > 0 > spoilt.score["value"]
    pd.testing.assert_frame_equal(result.predict(test), spoilt.predict(test))
    assert result.tables["held_out"].prediction.tolist() == result.predict(test).prediction.tolist()


def test_own_folds_that_divide_a_subject_are_refused(fingerprints):
    with pytest.raises(EvosiftError, match="40 groups would be both learnt from and scored"):
        study(fingerprints.assign(part=np.arange(320) % 4), group="subject", fold="part")


@pytest.mark.parametrize("effect", [0, 3])
def test_permutations_decide_against_chance(rng, effect):
    frame = noise(rng, 20, 2).assign(y=np.arange(20) % 2)
    result = study(
        frame.assign(a=frame.a + effect * frame.y), permutations=19, n_candidates=2, folds=2
    )
    test = result.summary["permutation_test"]
    assert (test["p_value"] <= 0.05) == result.score["better_than_chance"] == bool(effect)
    assert np.mean(test["scores"]) == pytest.approx(0.5, abs=0.12)


def test_few_groups_bring_a_suggestion_to_permute(fingerprints):
    with pytest.warns(EvosiftWarning, match="--permutations"):
        study(fingerprints[fingerprints.subject < 24], group="subject", n_candidates=1)


def test_a_class_of_one_row_is_named(marks):
    marks["y"] = ["odd"] + ["this", "that"] * 74 + ["this"]
    with pytest.raises(EvosiftError, match=r"'odd' \(1 distinct row\)"):
        study(marks)


def test_inputs_in_the_wrong_unit_are_pointed_out(marks, recwarn):
    result = study(marks)
    result.predict(marks)
    assert not recwarn.list
    for factor in (1e-6, 1e3):
        with pytest.warns(EvosiftWarning, match="far outside"):
            result.predict(marks * factor)
