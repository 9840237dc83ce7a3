"""Each folder in ``formats`` was saved by the release that brought its format. Never edit one."""

import shutil
from pathlib import Path

import mne
import numpy as np
import pandas as pd
import pytest
from runs import people

import evosift
from evosift.eeg import replay
from evosift.report.study import write_report
from evosift.results.migration import FORMAT_VERSION

FORMATS = Path(__file__).parent / "formats"
RELEASED = [1]
STRENGTHS = np.linspace(4, 14, 11)


def recording(strength, seed=0):
    """Eight seconds of noise, with an alpha rhythm of so many microvolts at C3."""
    signals = np.random.default_rng(seed).normal(0, 10, (4, 1024))
    signals[0] += strength * np.sin(2 * np.pi * 10 * np.arange(1024) / 128)
    info = mne.create_info(["C3", "C4", "Fz", "Oz"], 128, "eeg")
    return mne.io.RawArray(signals * 1e-6, info, verbose="error")


@pytest.mark.parametrize("version", RELEASED)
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


def test_format_1_takes_any_one_unit_since_it_remembers_none():
    result, rows = evosift.load(FORMATS / "1"), pd.read_csv(FORMATS / "1-predictions.csv")
    with_unit = rows.assign(signal=rows["signal"].map("{} mV".format))
    pd.testing.assert_frame_equal(result.predict(with_unit), result.predict(rows))


def test_an_eeg_run_of_format_1_replays_its_recipe_and_keeps_its_threshold(tmp_path):
    """Three in five were patients, so its rule was the likeliest class and today's is another."""
    result = evosift.load(FORMATS / "1-eeg")
    recordings = [recording(strength) for strength in STRENGTHS]
    found = result.predict(replay(result.predictor.usage.recipe, recordings, 1))
    expected = pd.read_csv(FORMATS / "1-eeg-predictions.csv")
    chances = found["probability_patient"].to_numpy()
    assert chances == pytest.approx(expected["probability_patient"].to_numpy(), abs=1e-4)
    assert found["prediction"].tolist() == expected["prediction"].tolist()
    assert ((chances > 0.5) & (chances < 0.6)).any()
    result.save(tmp_path)
    again = evosift.load(tmp_path)
    assert again.summary["format_version"] == FORMAT_VERSION
    assert again.predictor.usage.thresholds == [0.5, 0.5]
    assert "Where on the head" in (tmp_path / "report.html").read_text(encoding="utf-8")
