import numpy as np
import pandas as pd
import pytest
from mistakes import noise
from typer.testing import CliRunner

import evosift
from evosift.cli import app

pytestmark = pytest.mark.filterwarnings("ignore::evosift.EvosiftWarning")


@pytest.fixture(scope="module")
def wide():
    """Two of 600 inputs matter, and the first has a near twin."""
    rng = np.random.default_rng(0)
    frame = noise(rng, 90, 600)
    frame["m599"] = frame.m0 + 0.3 * frame.m599
    return frame.assign(y=2 * frame.m0 - 2 * frame.m7 + rng.normal(size=90))


@pytest.fixture(scope="module")
def result(wide):
    return evosift.study(wide, "y", short_list=2, n_candidates=30)


def test_the_three_answers_name_the_planted_inputs(result):
    assert {each["input"] for each in result.association["inputs"]} == {"m0", "m7", "m599"}
    assert {*result.short_list["inputs"]} in ({"m0", "m7"}, {"m599", "m7"})
    assert result.short_list["score"]["value"] > 0.75
    assert result.short_list["score"].keys() == result.score.keys()
    assert sorted(len(each["stand_ins"]) for each in result.short_list["details"]) == [0, 1]
    assert sorted(sorted(each["inputs"]) for each in result.confirmed) == [["m0", "m599"], ["m7"]]
    assert result.tables["size_curve"]["inputs"].tolist() == [1, 2, 600]


def test_the_saved_list_needs_only_its_columns(result, wide, tmp_path):
    result.save(tmp_path / "run")
    few = wide[result.short_list["inputs"]]
    few.to_csv(tmp_path / "few.csv", index=False)
    paths = [str(tmp_path / name) for name in ("run", "few.csv", "out.csv")]
    done = CliRunner().invoke(app, ["predict", *paths[:2], "--short-list", "--out", paths[2]])
    assert done.exit_code == 0, done.output
    expected = evosift.load(paths[0]).predict(few, short_list=True)["prediction"]
    np.testing.assert_allclose(pd.read_csv(paths[2])["prediction"], expected, rtol=1e-5)
    assert expected.corr(wide.y) > 0.9


def test_choosing_from_noise_scores_nothing(wide):
    shuffled = wide.assign(y=np.random.default_rng(1).permutation(wide.y))
    found = evosift.study(shuffled, "y", n_candidates=30, rank_inputs=False)
    assert found.short_list["score"]["value"] < 0.1
    assert "No list is shown to beat chance" in repr(found)


def test_the_selector_selects_by_default(wide):
    kept = evosift.EvolvedSelector(random_state=0).fit(wide.drop(columns="y"), wide.y)
    assert len(kept.selected_features_) <= 10
    assert "m7" in kept.selected_features_


def test_an_input_that_separates_the_classes_has_no_flat_effect():
    rng, y = np.random.default_rng(0), np.arange(40) % 2
    frame = noise(rng, 40, 900) + np.outer(y, np.arange(900) < 300)
    found = evosift.study(frame.assign(m0=frame.m0 + 6 * y, y=y), "y", n_candidates=20)
    effects = found.tables["effects"]
    assert np.ptp(effects[effects["input"] == "m0"]["effect"]) > 0.3
