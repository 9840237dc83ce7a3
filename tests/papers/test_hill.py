"""Hill's study, on subjects whose class shows in two inputs."""

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import minmax_scale

import evosift
from evosift.config import StudyConfig
from evosift.evidence.nested import Runner
from evosift.studies.listener import Listener
from evosift.studies.papers.common import split_groups
from evosift.studies.papers.hill import HillStudy, min_max_encoding, set_sizes
from evosift.studies.preparation import prepare
from evosift.workers import Workers

PLANTED = ["C3_alpha", "O1_beta"]


def trials(subjects=40):
    rng, subject = np.random.default_rng(0), np.repeat(np.arange(subjects), 2)
    names = [f"{c}_{b}" for c in ("C3", "C4", "O1", "Fz") for b in ("theta", "alpha", "beta")]
    frame = pd.DataFrame(rng.normal(size=(len(subject), 12)), columns=names)
    frame[PLANTED] += 4.0 * (subject % 2)[:, None]
    labels = {"subject": [f"s{s}" for s in subject], "alcoholic": subject % 2}
    return frame.rename(columns={"Fz_beta": "<b>$x^$"}).assign(**labels, trial=[0, 1] * subjects)


def dataset(frame):
    settings = StudyConfig(target="alcoholic", group="subject", ignore=["trial"])
    return prepare(frame, settings, None).data


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hill")
    options = {"generations": 4, "n_candidates": 2, "n_jobs": 2}
    with pytest.warns(evosift.EvosiftWarning, match="gives away"):
        return evosift.reproduce("hill", trials(), out=folder, **options), folder


def test_122_subjects_split_as_in_the_paper_and_never_apart():
    data = dataset(trials(122))
    parts = split_groups(data, (0.15, 0.15), 0)
    assert [len(set(data.groups[rows])) for rows in parts] == [85, 19, 18]
    assert sorted(np.concatenate(parts)) == list(range(len(data)))


def test_the_smallest_study_has_both_classes_in_every_part():
    data = dataset(trials(6))
    assert [set(data.truth[rows]) for rows in split_groups(data, (0.15, 0.15), 0)] == [{0, 1}] * 3


def test_scaling_is_scikit_learns_min_max():
    values = np.column_stack([np.random.default_rng(0).normal(5, 3, (20, 2)), np.ones(20)])
    scaled = min_max_encoding(values).transform(values)
    np.testing.assert_allclose(scaled, minmax_scale(values), atol=1e-6)


def test_set_sizes():
    sizes = [tuple(set_sizes(count).values()) for count in (192, 183, 96, 2)]
    assert sizes == [(16, 64), (16, 64), (8, 32), (1, 1)]


def test_the_measures_find_the_planted_inputs_and_beat_their_contra_sets(done):
    tables = done[0].tables
    scores, sets = tables["input_scores"].set_index("input"), tables["table_4"].set_index("method")
    assert sorted(scores["LIME"].nlargest(2).index) == PLANTED
    assert sets.loc["LIME", "accuracy"].min() > 0.85 > sets.loc["LIME", "contra_accuracy"].max()
    assert sets["published_inputs"].tolist() == [192, 16, 64, 16, 64, 16, 64, 86, 56]
    assert len(tables["retrainings"]) == 15 * 10 and len(tables["history_grid"]) == 432


def test_the_folder_holds_the_report_and_the_leak_free_score(done):
    result, folder = done
    assert evosift.load(folder).summary == result.summary
    assert result.summary["split"]["test"]["groups"] == 6 and "importance" in result.tables
    assert result.score["better_than_chance"]
    assert result.summary["paper"]["accuracy"] == result.tables["table_3"]["accuracy"].max()
    page = (folder / "report.html").read_text()
    assert page.partition('id="score"')[0].count("<img") == 4 and "61.11" in page
    assert "40 subjects, and the paper&#39;s had 122" in page
    assert "&lt;b&gt;$x^$" in page and "<b>$x" not in page
    assert len(pd.read_csv(folder / "tables" / "table_4.csv")) == 9


def test_workers_change_nothing_and_test_labels_do_not_reach_the_tuning(done):
    data = dataset(trials())
    with Runner(Workers(1), 0) as runner:
        study = HillStudy(data, runner, 4)
        data.truth[study.test] = 1 - data.truth[study.test]
        tables = study.run()[1]
    for name in ("history_grid", "history_ea1", "history_ea2"):
        pd.testing.assert_frame_equal(tables[name], done[0].tables[name])
    assert tables["table_3"]["auc"].min() < 0.1


@pytest.mark.filterwarnings("ignore::evosift.EvosiftWarning")
def test_an_interrupted_reproduction_resumes_to_the_same_tables(done, tmp_path):
    class Interrupter(Listener):
        def progress(self, share, stage):
            if stage == "Following Hill" and share > 0.7:
                raise KeyboardInterrupt

    options = {"generations": 4, "n_candidates": 2, "out": tmp_path}
    with pytest.raises(KeyboardInterrupt):
        evosift.reproduce("hill", trials(), listener=Interrupter(), **options)
    assert list(tmp_path.rglob("ea1.log"))
    with pytest.raises(evosift.EvosiftError, match="--generations"):
        evosift.reproduce("hill", trials(), resume=True, **options | {"generations": 5})
    resumed = evosift.reproduce("hill", trials(), resume=True, **options)
    for name, table in done[0].tables.items():
        pd.testing.assert_frame_equal(resumed.tables[name], table)


def test_a_finished_folder_is_left_alone(done):
    with pytest.raises(evosift.EvosiftError, match="already holds a finished run"):
        evosift.reproduce("hill", trials(), out=done[1])


def test_a_number_as_the_target_is_refused_before_a_folder_is_made(tmp_path):
    with pytest.raises(evosift.EvosiftError, match="'C3_alpha' is a number"):
        evosift.reproduce("hill", trials(), "C3_alpha", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
