import numpy as np
import pandas as pd
import pytest
from mistakes import noise, screened

import evosift
from evosift.evidence.baselines import baseline_predictions
from evosift.evidence.prediction import headline
from evosift.evidence.shuffling import shuffle_outcomes
from evosift.tables.splits import inner_folds

pytestmark = pytest.mark.filterwarnings("ignore::evosift.EvosiftWarning")
QUICK = {"n_candidates": 10, "rank_inputs": False}


def sited(effect):
    rng = np.random.default_rng(0)
    where = rng.integers(4, size=240)
    frame = noise(rng, 240, 6) + (1 - effect) * 2 * rng.normal(size=(4, 6))[where]
    risk = np.array([-2, -1, 1, 2])[where] * (1 - effect) + 2.5 * effect * frame.m0
    return frame.assign(centre=np.array([*"abcd"])[where], y=risk + rng.logistic(size=240) > 0)


def test_skill_that_is_only_the_sites_is_a_threat_everywhere(tmp_path):
    result = evosift.study(sited(0), "y", site="centre", out=tmp_path / "run", **QUICK)
    sites, (threat,) = result.summary["sites"], result.summary["threats"]
    assert sites["alone"]["value"] > 0.75
    assert sites["within"]["value"] < 0.62
    assert result.tables["sites"]["site"].tolist() == pd.unique(sited(0)["centre"]).tolist()
    page = (tmp_path / "run" / "report.html").read_text("utf-8")
    assert threat["message"] in repr(result)
    assert page.count("Most of the skill vanishes") == 2  # the first screen, and the methods
    assert "held up" not in page + repr(result)


def test_skill_that_holds_at_every_site_held_up():
    result = evosift.study(sited(1), "y", site="centre", **QUICK)
    assert result.summary["threats"] == []
    assert result.summary["sites"]["new_site"]["value"] > 0.8
    assert "held up" in repr(result)


def test_test_rows_are_never_learnt_from():
    parts = np.repeat(["Train", "validation", "TEST"], 30)
    frame = noise(np.random.default_rng(0), 90, 3).assign(part=parts, y=np.arange(90) * 7 % 11)
    ((train, test),) = screened(frame, fold="part").split.folds
    assert (train.tolist(), test.tolist()) == ([*range(60)], [*range(60, 90)])


def test_the_inner_folds_keep_the_gap():
    rng = np.random.default_rng(0)
    frame = noise(rng, 300, 3).assign(day=np.arange(300) * 2.5, y=rng.normal(size=300))
    prepared = screened(frame, order="day", gap=25)
    inner = inner_folds(prepared.data.take(prepared.split.folds[-1].train), rng)
    assert {test.min() - train.max() for train, test in inner} == {26}


def test_shuffles_keep_a_design_in_which_only_some_people_change():
    who = np.repeat(np.arange(30), 4)
    outcome = np.where(who < 3, np.arange(120) % 2, who % 2)
    frame = noise(np.random.default_rng(0), 120, 3).assign(subject=who, y=outcome, lab=who // 15)
    data, moved = screened(frame, group="subject", site="lab").data, []
    for seed in range(20):
        truth = shuffle_outcomes(data, np.random.default_rng(seed)).truth
        assert (np.ptp(truth.reshape(30, 4), axis=1) == (np.arange(30) < 3)).all()
        assert (truth[:60].sum(), truth[60:].sum()) == (outcome[:60].sum(), outcome[60:].sum())
        moved.append((truth != outcome).mean())
    assert 0.4 < np.mean(moved) < 0.6


def test_boosting_can_split_a_small_table():
    frame = noise(np.random.default_rng(0), 36, 4)
    prepared = screened(frame.assign(m0=frame.m0 + 3 * (np.arange(36) % 2), y=np.arange(36) % 2))
    data, folds = prepared.data, prepared.split.folds[:5]
    predicted = [baseline_predictions(data, fold, 0)["boosting"] for fold in folds]
    assert headline(data, folds, predicted).value > 0.85


def test_peoples_details_stay_out_of_the_run_folder(tmp_path):
    rng, who = np.random.default_rng(0), np.repeat(np.arange(24), 3)
    frame = noise(rng, 72, 3).assign(
        subject=[f"QZ{each:02}X" for each in who],
        name=[f"Vorna{chr(97 + each)} Quill" for each in who],
        contact=[f"v{each}@example.org" for each in who],
        job=np.where(who < 2, "lighthouse keeper", np.array(["nurse", "clerk"])[who // 2 % 2]),
        y=who % 2,
    )
    frame.to_csv(tmp_path / "people.csv", index=False)
    evosift.study(
        tmp_path / "people.csv", "y", group="subject", n_candidates=10, out=tmp_path / "a"
    )
    evosift.load(tmp_path / "a").save(tmp_path / "deeper" / "b")
    for run, path in [("a", "../people.csv"), ("deeper/b", "../../people.csv")]:
        files = {p.name: p.read_bytes() for p in (tmp_path / run).rglob("*") if p.is_file()}
        for secret in (b"Quill", b"@example", b"lighthouse", str(tmp_path).encode()):
            assert [name for name, content in files.items() if secret in content] == []
        assert {n for n, text in files.items() if b"QZ07X" in text} == {
            "held_out.csv",
            "groups.csv",
        }
        assert f'table = "{path}"' in files["settings.toml"].decode()
