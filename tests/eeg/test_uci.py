import gzip
import re
import shutil
import tarfile
import zipfile

import numpy as np
import pandas as pd
import pytest
import scipy.io
from eeg_signals import noise, trial_text, write_trial
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from evosift import EvosiftError, EvosiftWarning, eeg
from evosift.eeg import uci
from evosift.tables.provenance import read_provenance


@pytest.fixture
def study(tmp_path):
    for subject in ("co2a0000001", "co2c0000002"):
        for number in (0, 7):
            write_trial(tmp_path / "study", subject=subject, number=number)
    return tmp_path / "study"


def test_hills_recipe_matches_the_reference_for_every_trial(shared_data):
    table = eeg.features(shared_data / "uci_eeg", recipe="hill", n_jobs=2)
    expected = pd.read_parquet(shared_data / "uci_eeg" / "expected_features.parquet")
    expected = table[["subject", "trial"]].merge(expected)
    assert len(table) == len(expected) == 624
    assert list(table.columns[:-1]) == list(expected.columns)
    assert table["stimulus"].equals(expected["stimulus"])
    assert (table["alcoholic"] == expected["alcoholic"]).all()
    np.testing.assert_allclose(table.iloc[:, 4:-1], expected.iloc[:, 4:], atol=1e-4, rtol=0)


def test_default_evoked_windows_tell_new_subjects_apart(shared_data):
    table = eeg.features(shared_data / "uci_eeg", n_jobs=2)
    assert table.shape == (624, 4 + 61 * 13 + 1)
    assert table["Cz_alpha"].isna().sum() == 6
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=300))
    inputs, labels = table.filter(like="ms").fillna(0), table["alcoholic"]
    odds = cross_val_predict(
        model, inputs, labels, groups=table["subject"], cv=StratifiedGroupKFold(5),
        method="decision_function",
    )  # fmt: skip
    subjects = pd.DataFrame({"odds": odds, "label": labels}).groupby(table["subject"]).mean()
    assert roc_auc_score(subjects["label"], subjects["odds"]) > 0.75


def test_kaggles_trial_equals_ucis(shared_data):
    folder = shared_data / "uci_eeg"
    assert eeg.is_recording(folder / "kaggle_trial.csv")
    original = folder / "SMNI_CMI_TRAIN" / "co2c0000337" / "co2c0000337.rd.067.gz"
    pd.testing.assert_frame_equal(eeg.features(folder / "kaggle_trial.csv"), eeg.features(original))


@pytest.mark.parametrize("spread", [0.5, 30, 5000])
def test_the_parser_reads_every_voltage_exactly(spread):
    volts = noise(4, 1, 256) * spread / 10
    trial = uci.read_trial(trial_text(volts))
    assert trial.channels == ("FP1", "FP2", "F7", "F8")
    np.testing.assert_array_equal(trial.microvolts, np.char.mod("%.3f", volts).astype(np.float32))


@pytest.mark.parametrize(
    "respell",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: text.rstrip(),
        lambda text: text + b"\n\n",
        lambda text: text.replace(b"0\n0 ", b"\n0 ").replace(b"chan \n", b"chan 0\n"),
    ],
)
def test_other_layouts_give_the_same_voltages(respell):
    text = trial_text(noise(4, 1, 256))
    other = uci.read_trial(respell(text))
    np.testing.assert_array_equal(other.microvolts, uci.read_trial(text).microvolts)


@pytest.mark.parametrize("line", [b"0 F7 9 oops", b"0 F7 9", b"0 F7 9 ", b"0 F7 8 1.0", b"0", b""])
def test_a_malformed_or_missing_sample_is_refused(line):
    text = re.sub(rb"0 F7 9 .*", line, trial_text(noise(4, 1, 256)))
    with pytest.raises(ValueError, match="256 samples"):
        uci.read_trial(text)


def test_nested_archives_and_plain_files_equal_the_folder(study, tmp_path):
    with tarfile.open(tmp_path / "full.tar", "w") as outer:
        for subject in sorted(study.iterdir(), reverse=True):
            inner = shutil.make_archive(tmp_path / subject.name, "gztar", study, subject.name)
            outer.add(inner, f"{subject.name}.tar.gz")
    with zipfile.ZipFile(tmp_path / "download.zip", "w") as download:
        download.write(tmp_path / "full.tar", "eeg_full.tar")
        download.writestr("eeg.html", "<p>")
        download.writestr("__MACOSX/._co2a0000001.rd.000", "junk")
    (tmp_path / "plain").mkdir()
    for file in study.rglob("*.gz"):
        (tmp_path / "plain" / file.stem).write_bytes(gzip.decompress(file.read_bytes()))
    table = eeg.features(study)
    assert table["alcoholic"].tolist() == [1, 1, 0, 0]
    for other in ("download.zip", "plain"):
        pd.testing.assert_frame_equal(eeg.features(tmp_path / other, n_jobs=2), table)


def test_repeated_empty_and_error_trials_and_dead_channels_are_counted(study):
    write_trial(study / "again")
    write_trial(study, np.empty((0, 256)), number=1)
    (study / "co2a0000001.rd.002").touch()
    write_trial(study, number=3, stimulus="S2 match err")
    write_trial(study, noise(4, 1, 256) * [[1], [0], [1], [1]], number=4)
    table = eeg.features(study, power="both")
    assert table["trial"].tolist() == [0, 3, 4, 7, 0, 7]
    assert table["stimulus"][1] == "S2 match err"
    assert table.filter(like="Fp2").isna().all(axis=1).tolist() == [0, 0, 1, 0, 0, 0]
    assert table.filter(like="Fp1").notna().all(axis=None)
    for phrase in ("1 file, repeated", "2 files, empty", "Kept 1 trial", "Fp2 (1 file)"):
        assert phrase in table.attrs["summary"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("bad.rd.001.gz", gzip.compress(trial_text(noise(4, 1, 256)))[:900]),
        ("bad.rd.001", trial_text(noise(4, 1, 256))[:9000]),
        ("bad.rd.001", trial_text(noise(4, 1, 256)).split(b"# F8")[0]),
        ("bad.tar.gz", b"not an archive"),
        ("bad.edf", b"not a recording"),
    ],
    ids=range(5),
)
def test_a_damaged_file_is_named(study, name, content):
    (study / name).write_bytes(content)
    with pytest.raises(EvosiftError, match=f"Cannot read .*{name}"):
        eeg.features(study)
    with pytest.warns(EvosiftWarning, match=f"unreadable: {name}"):
        assert len(eeg.features(study, skip_unreadable=True)) == 4


def test_trials_can_be_chosen_and_cleaned(study):
    write_trial(study, number=8, stimulus="S2 match ")
    write_trial(study, noise(4, 1, 256) * 50, number=9, stimulus="S2 match ")
    table = eeg.features(study, events="s2 match", reject=200, reference="average", span=(0, 0.75))
    assert table["trial"].tolist() == [8]
    assert table.filter(like="125to188ms").sum(axis=1)[0] == pytest.approx(0, abs=1e-4)
    with pytest.raises(EvosiftError, match="already cut"):
        eeg.features(study, window=0.5)


def test_replay_answers_for_each_file(study):
    table = eeg.features(study)
    again = eeg.replay(read_provenance(table).recipe, study)
    assert again["recording"].tolist() == sorted(path.name for path in study.rglob("*.gz"))
    assert "alcoholic" not in again
    pd.testing.assert_frame_equal(again.iloc[:, 4:], table.iloc[:, 4:-1])


def test_the_feature_file_gets_names_only_if_its_order_is_stated(tmp_path):
    path = tmp_path / "uci_eeg_features.mat"
    labels = {key: [[1, 0]] for key in ("y_alcoholic", "y_stimulus", "subjectid", "trialnum")}
    scipy.io.savemat(path, {"data": np.arange(384.0).reshape(2, 192), **labels})
    table = eeg.features(path)
    assert list(table.columns[:5]) == ["subject", "trial", "stimulus", "alcoholic", "x0"]
    assert eeg.parse_columns(table.columns).empty
    assert eeg.features(path, column_order="by-channel")["FP2_alpha"][0] == 4
    named = eeg.features(path, column_order="by-band", recipe="hill")
    assert named["FP2_alpha"][0] == 65
    assert eeg.replay(read_provenance(named).recipe, path)["FP2_alpha"][0] == 65
    with pytest.raises(EvosiftError, match="finished features"):
        eeg.features(path, highpass=1)
