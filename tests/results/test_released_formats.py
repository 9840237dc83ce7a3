"""Each folder in ``formats`` was saved by the release that brought its format. Never edit one."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from runs import people

import evosift
from evosift.report.study import write_report
from evosift.results.migration import FORMAT_VERSION

FORMATS = Path(__file__).parent / "formats"


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_saved_run_opens_whole_and_predicts_as_it_did(version, tmp_path):
    folder = shutil.copytree(FORMATS / str(version), tmp_path / "run")
    result, expected = evosift.load(folder), pd.read_csv(FORMATS / f"{version}-predictions.csv")
    found = result.predict(expected)
    assert found["prediction"].tolist() == expected["prediction"].tolist()
    assert found["probability_patient"].to_numpy() == pytest.approx(
        expected["probability_patient"].to_numpy(), abs=1e-5
    )
    assert {*result.tables} == {path.stem for path in (folder / "tables").iterdir()}
    first = result.tables["held_out"].query("fold == 1")
    again = result.fold_models[0].predict_frame(people().iloc[first["row"] - 1])
    assert again[:, 1] == pytest.approx(first["probability_patient"].to_numpy(), abs=1e-5)
    write_report(result, folder)
    assert "Better than chance" in (folder / "report.html").read_text(encoding="utf-8")
