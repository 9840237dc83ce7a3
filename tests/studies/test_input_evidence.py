"""What whole studies say of planted inputs."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_friedman1

import evosift
from evosift.measures import DEFAULT_MEASURES
from evosift.search.loop import Budget, Search

pytestmark = pytest.mark.filterwarnings("ignore::evosift.EvosiftWarning")


def study(frame, **options):
    quick = {"n_candidates": 12, "repeats": 1, "folds": 3, "n_jobs": 1}
    return evosift.study(frame, "y", **quick | options)


def noise(rows, inputs, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, inputs))).add_prefix("x")


def confirmed(result):
    return {frozenset(cluster["inputs"]) for cluster in result.confirmed}


@pytest.fixture(scope="module")
def planted():
    """x0 and its twin raise y, x1 lowers it, and x2 only resembles x1."""
    frame = noise(400, 13)
    frame["y"] = frame.x0 - frame.x1 + 1.5 * (frame.x3 > 0) + frame.pop("x12")
    frame["x2"] = 0.55 * frame.x1 + 0.83 * frame.x2
    frame["x3"] = np.where(frame.x3 > 0, "north", "south")
    return study(frame.assign(twin=frame.x0).sample(frac=1, axis=1, random_state=0))


def test_twins_are_confirmed_as_twins_and_a_mere_cousin_is_not(planted):
    assert confirmed(planted) == {frozenset(c) for c in (["x0", "twin"], ["x1"], ["x3"])}
    assert planted.summary["support"] == "confirmed"


def test_a_category_and_its_recoding_as_a_number_are_twins():
    frame, rng = noise(300, 2), np.random.default_rng(1)
    years = rng.choice(np.arange(8, 17), 300, p=[0.1] * 4 + [0.2] + [0.1] * 4)
    frame = frame.assign(degree=[f"level {n}" for n in years], town=rng.choice([*"abcd"], 300))
    result = study(frame.assign(years=years, y=years / 2 + rng.normal(size=300)))
    assert confirmed(result) == {frozenset(["degree", "years"])}
    assert len(result.tables["clusters"]) == 4


def test_every_measure_ranks_every_input(planted):
    assert {*planted.rankings} == {*DEFAULT_MEASURES, "allele_frequency", "consensus"}
    for ranking in planted.rankings.values():
        assert sorted(ranking) == sorted([*noise(1, 12), "twin"])
    assert {*planted.rankings["consensus"][:4]} == {"x0", "twin", "x1", "x3"}


def test_effects_have_their_planted_direction_and_size(planted):
    directions = planted.tables["importance"].set_index("input")["direction"]
    assert directions["x1"] == "higher values lower y"
    assert directions["x3"] == "y is highest for north and lowest for south"
    curve = planted.tables["effects"].query("input == 'x1'")
    assert np.polyfit(curve["at"], curve["effect"], 1)[0] == pytest.approx(-1, abs=0.25)


def test_top_inputs_beat_the_contra_set_and_a_few_are_enough(planted):
    table = planted.tables["retraining"].query("measure == 'consensus'").set_index(["set", "k"])
    assert (table.loc["top", "low"] > table.loc["bottom", "high"]).all()
    assert 3 <= len(planted.short_list["inputs"]) <= 10
    assert planted.short_list["cost"]["value"] < 0.02


def test_exactly_friedmans_five_inputs_are_confirmed():
    X, y = make_friedman1(400, 20, noise=1.0, random_state=0)
    result = study(pd.DataFrame(X).add_prefix("x").assign(y=y), n_candidates=20)
    assert confirmed(result) == {frozenset([f"x{at}"]) for at in range(5)}
    directions = result.tables["importance"].set_index("input")["direction"]
    assert directions["x2"] == "y is lowest at middle values"


def test_on_noise_nothing_is_supported():
    frame = noise(100, 301).rename(columns={"x300": "y"})
    result = study(frame.assign(y=frame.y > 0))
    assert result.confirmed == [] and result.summary["support"] == "none"
    assert "Nothing supports any of them" in repr(result)


def test_retraining_owes_nothing_to_the_outcomes_that_score_it():
    """If no choice saw the held-out classes, swapping them mirrors every AUC exactly."""
    frame = noise(100, 31).rename(columns={"x30": "y"})
    frame = frame.assign(y=frame.y > 0, part=["train"] * 60 + ["test"] * 40)
    swapped = frame.assign(y=frame.y ^ (frame.part == "test"))
    ours, mirrored = (study(each, fold="part").tables for each in (frame, swapped))
    for name in ("retraining", "size_curve"):
        assert ours[name]["value"].nunique() > 3
        assert (ours[name]["value"] + mirrored[name]["value"]).to_numpy() == pytest.approx(1)


def test_when_every_input_matters_all_are_confirmed():
    frame = noise(300, 5)
    result = study(frame.assign(y=frame.sum(axis=1)).drop(columns="x4"))
    assert len(result.confirmed) == 4 and len(result.short_list["inputs"]) == 4


def test_one_input_that_carries_everything_is_named():
    frame = noise(200, 7)
    result = study(frame.assign(y=3 * frame.x2 + frame.x6).drop(columns="x6"))
    assert result.short_list["inputs"] == ["x2"]
    assert result.short_list["score"]["value"] > 0.85


def test_shapley_values_of_explained_rows_add_up_to_their_predictions():
    frame = noise(80, 4)
    frame["y"] = frame.x0 * frame.x1 + frame.x2
    result = study(frame)
    values = result.tables["shap_values"].set_index("row")
    rest = (
        result.predict(frame.iloc[values.index - 1])["prediction"] - values.sum(axis=1).to_numpy()
    )
    assert np.ptp(rest) < 1e-3 < np.ptp(values.sum(axis=1))


def test_eeg_names_bring_maps_in_which_the_two_classes_differ():
    frame = noise(160, 8).set_axis(
        [f"{site}_{band}" for site in ("C3", "C4", "Fz", "Oz") for band in ("alpha", "beta")],
        axis=1,
    )
    frame = frame.assign(subject=np.arange(160) // 4, y=np.arange(160) // 4 % 2)
    frame["C4_beta"] += 2 * frame.y
    tables = study(frame, group="subject", map_subject="3").tables
    assert tables["electrodes"]["electrode"][0] == "C4" and tables["bands"]["band"][0] == "beta"
    maps = tables["scalp"].query("input == 'C4_beta'").set_index("map")["score"]
    assert maps["Class: 0"] < 0 < min(maps["Class: 1"], maps["Subject #4"])


def test_folds_whose_searches_end_at_different_counts_are_still_compared(monkeypatch):
    """As when time runs out. A shorter search retrains on fewer sets."""
    budgets, run = iter([2, 30, 2, 30]), Search.run

    def cut_short(self, budget, told=None):
        run(self, budget if told is None else Budget(next(budgets)), told)

    monkeypatch.setattr(Search, "run", cut_short)
    frame = noise(100, 13)
    result = study(frame.assign(y=2 * frame.x0 + frame.x12).drop(columns="x12"))
    assert result.tables["size_curve"]["value"].min() > 0.5
    assert result.short_list["inputs"][0] == "x0"


def test_workers_change_no_evidence():
    frame = noise(90, 6)
    one, two = (study(frame.assign(y=frame.x0 > frame.x1), n_jobs=n) for n in (1, 2))
    for name, table in one.tables.items():
        pd.testing.assert_frame_equal(table, two.tables[name], check_exact=True)
