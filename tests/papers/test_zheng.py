"""Zheng's study, through the command, on a generated listing."""

import json

import numpy as np
import pandas as pd
import pytest
from papers.marks_listing import write
from typer.testing import CliRunner

import evosift
from evosift.cli import app
from evosift.config import StudyConfig
from evosift.evidence.nested import Runner
from evosift.studies.papers.zheng import ZhengStudy, bounded_encoding
from evosift.studies.preparation import prepare
from evosift.workers import Workers


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    folder = tmp_path_factory.mktemp("zheng")
    source, out = write(folder / "marks.txt"), folder / "out"
    options = ["--out", str(out), "--generations", "5", "--candidates", "2", "--jobs", "1"]
    run = CliRunner().invoke(app, ["reproduce", "zheng", str(source), *options])
    assert run.exit_code == 0, run.exception
    return run.stdout, out, json.loads((out / "results.json").read_text())


def test_finds_the_planted_mark(done):
    printed, out, summary = done
    assert "mid" in summary["paper"]["selected"] and summary["paper"]["final"]["test_r2"] > 0.85
    assert "mid" in summary["confirmed"][0]["inputs"]
    assert summary["score"]["value"] > 0.8 and "Leak-free" in printed
    measures = pd.read_csv(out / "tables" / "table_5.csv", index_col="number")
    assert measures["sensitivity_mean"].idxmax() == 13


def test_his_columns_keep_their_roles(done):
    inputs = pd.read_csv(done[1] / "tables" / "table_1.csv", index_col="input")
    assert len(inputs) == 14 and inputs.loc["Tutgroup", "unknown"] == 5
    assert list(inputs.index[inputs["kind"] == "category"]) == ["Crse/Prog", "ES", "Tutgroup"]


def test_the_best_of_ten_folds_is_kept(done):
    out, summary = done[1], done[2]["paper"]
    table = pd.read_csv(out / "tables" / "table_4.csv", index_col="epoch")
    assert table.shape[1] == 10 and table.index[-2] == str(summary["settings"]["epochs"])
    assert table.loc["held out"].idxmax() == f"fold_{summary['final']['fold_selected']}"
    assert table.loc["held out"].min() > 0  # no fold fails, as three of his did
    page = (out / "report.html").read_text()
    assert page.partition('id="score"')[0].count("<img") == 5 and "1, 2, 8, 10, 11, 13" in page


def test_preprocessing():
    frame = pd.DataFrame(
        {
            "mid": [9, np.nan, 18, 27, 36, 9, 9, 18],
            "tutass": [5, 1, 2, 3, 4, 0, 1, 2],
            "ES": ["a", "b", "b", None, "b", "a", "a", "b"],
            "y": [0.5, 1.5, 2.1, 3.3, 4.2, 5.9, 1.1, 2.7],
        }
    )
    data = prepare(frame, StudyConfig(target="y", use=["mid", "tutass", "ES"]), None).data
    table = bounded_encoding(data, is_his=True).transform(data.values)
    np.testing.assert_allclose(
        table[:4].T, [[0.2, 0, 0.4, 0.6], [1, 0.2, 0.4, 0.6], [0.5, 1, 1, 1]]
    )


def test_a_class_as_the_target():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 3)), columns=list("abc"))
    data = prepare(frame.assign(y=frame["b"] > 0), StudyConfig(target="y"), None).data
    with Runner(Workers(1), 0) as runner:
        summary = ZhengStudy(data, runner, 3).run()[0]
    assert "b" in summary["selected"] and summary["final"]["test_r2"] > 0.5


@pytest.mark.parametrize(
    "paper, options, message",
    [
        ("zheng", {}, "no column 'final'.*--target"),
        ("zeng", {}, "Did you mean 'zheng'"),
        ("zheng", {"generations": 0}, "generations must be"),
    ],
)
def test_mistakes_are_named(paper, options, message):
    with pytest.raises(evosift.EvosiftError, match=message):
        evosift.reproduce(paper, pd.DataFrame({"a": [1, 2], "b": [3, 4]}), **options)
