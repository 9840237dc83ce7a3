import json

import mne
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.signal
from eeg_signals import make_raw, noise, noisy_raw, save, sine

from evosift import EvosiftError, EvosiftWarning, eeg
from evosift.tables.provenance import read_provenance

CENTRE = ["C3", "Cz", "C4"]


def channels_of(table):
    return list(eeg.parse_columns(table.columns).query("family == 'power'")["channel"].unique())


def of_each_row(table):
    """Block features are left out, as they depend on which other rows there are."""
    return table.filter(regex="^C")


def with_events(first_samp=0):
    """Ten seconds at 200 Hz, where C3 is 20 µV higher from 250 to 375 ms after each target."""
    signals = noise(3, 10, 200) / 100 + 5
    for onset in (2, 6):
        signals[0, onset * 200 + 50 : onset * 200 + 75] += 20
    info = mne.create_info(CENTRE, 200, "eeg")
    raw = mne.io.RawArray(signals * 1e-6, info, first_samp, verbose="error")
    names = ["Stimulus/S  1", "other", "Stimulus/S  1", "other"]
    return raw.set_annotations(mne.Annotations([2, 4, 6, 9.9], 0, names))


def test_a_sine_has_its_known_power_at_any_rate_and_spelling():
    recordings = {
        name: make_raw([sine(10, 6, rate=rate) + 100, sine(20, 2, rate=rate)][::order], names, rate)
        for name, rate, names, order in [
            ("S01", 128, ["T7", "Fp1"], 1),
            ("S02", 500, ["EEG FP1-REF", "EEG T3-REF"], -1),
            ("S03", 173.61, ["T7..", "fp1-a1"], 1),
        ]
    }
    table = eeg.features(recordings, power="both")
    assert channels_of(table) == ["T7", "Fp1"]
    np.testing.assert_allclose(table["T7_alpha"], 6**2 / 2, rtol=1e-3)
    np.testing.assert_allclose(table["Fp1_beta"], 2**2 / 2, rtol=1e-3)
    np.testing.assert_allclose(table["T7_relative_alpha"], 1, rtol=1e-3)


def test_power_matches_scipys_welch():
    signals = noise(3, 6)
    table = eeg.features(make_raw(signals, CENTRE), window=6, bands={"mu": (8, 12)})
    hertz, density = scipy.signal.welch(signals, 128, nperseg=256)
    inside = (hertz >= 8) & (hertz <= 12)
    expected = np.trapezoid(density[:, inside], hertz[inside])
    np.testing.assert_allclose(table.filter(regex="_mu$").iloc[0], expected, rtol=1e-5)


def test_eegmat_gives_19_channels_and_no_padded_window(shared_data):
    folder = shared_data / "recordings" / "eegmat"
    table = eeg.features(folder, window=0.5, step=0.25, crop=(55, None), bands="alpha")
    assert len(channels_of(table)) == 19
    assert set(table["subject"]) == {"Subject00", "Subject01"}
    for name, rows in table.groupby("recording"):
        raw = mne.io.read_raw(folder / name, verbose="error")
        changes = np.flatnonzero(np.diff(raw.get_data([0])[0]))
        padding_starts = (changes[np.flatnonzero(np.diff(changes) > 100)[0]] + 1) / 500
        assert padding_starts - 0.25 < rows["start"].max() + 0.5 <= padding_starts


def test_real_bdf_and_brainvision_files(shared_data):
    folder = shared_data / "recordings"
    assert len(channels_of(eeg.features(folder / "biosemi.bdf", window=1))) == 64
    table = eeg.features(folder / "brainvision" / "test.eeg", events="S255", notch=50, highpass=1)
    assert table["event"].tolist() == ["Stimulus/S255"] * 5
    assert len(channels_of(table)) == 26


@pytest.mark.parametrize("trials", [1, 5])
def test_eeglab_files_continuous_and_cut(tmp_path, trials):
    signals = noise()
    samples = 1280 // trials
    event = [(name, 1 + at * samples, at + 1, 0) for at, name in enumerate(["go"] * trials)]
    content = {
        "data": signals.reshape(3, trials, samples).transpose(0, 2, 1).squeeze(),
        "chanlocs": np.array([(name,) for name in CENTRE], dtype=[("labels", "O")]),
        "event": np.array(event, [(key, "O") for key in ("type", "latency", "epoch", "duration")]),
        "epoch": np.array([("go",)] * trials, dtype=[("eventtype", "O")]),
        "srate": 128.0, "nbchan": 3, "trials": trials, "pnts": samples,
        "xmin": 0.0, "xmax": (samples - 1) / 128,
    }  # fmt: skip
    scipy.io.savemat(tmp_path / "a.set", content, appendmat=False)
    expected = eeg.features(make_raw(signals, CENTRE))["C4_beta"]
    np.testing.assert_allclose(eeg.features(tmp_path / "a.set")["C4_beta"], expected, rtol=1e-4)


@pytest.mark.parametrize("cleaning", [{}, {"lowpass": 40, "reference": "average"}])
def test_flat_and_bad_spans_stay_out_and_dead_channels_are_missing(cleaning):
    signals = noise(6, 14)
    signals[:, 2 * 128 : 4 * 128] = 3
    signals[0, 8 * 128 + 5 : 8 * 128 + 60] = 0
    signals[1, 10 * 128 + 9] = np.nan
    signals[3] = 0
    raw = make_raw(signals, [*CENTRE, "Pz", "Fz", "ECG ECG"])
    raw.info["bads"] = ["Fz"]
    raw.set_annotations(mne.Annotations([6.5, 13], [0.2, 0], ["bad blink", "boundary"]))
    before = raw.get_data()
    table = eeg.features(raw, **cleaning)
    assert table["start"].tolist() == [0, 4, 8, 10]
    missing = table.filter(like="_alpha").isna()
    assert missing.to_dict("list") == {
        "C3_alpha": [0, 0, 1, 0],
        "Cz_alpha": [0, 0, 0, 1],
        "C4_alpha": [0, 0, 0, 0],
        "Pz_alpha": [1, 1, 1, 1],
        "Fz_alpha": [1, 1, 1, 1],
    }
    assert "1 window: flat" in table.attrs["summary"]
    assert "2 windows: marked bad" in table.attrs["summary"]
    np.testing.assert_array_equal(raw.get_data(), before)
    assert len(raw.annotations) == 2


@pytest.mark.parametrize("first_samp", [0, 777])
def test_trials_around_events_have_evoked_windows(first_samp):
    table = eeg.features(with_events(first_samp), events=["s1", "other"], crop=(1, None))
    assert table["start"].tolist() == [2, 4, 6]
    np.testing.assert_allclose(table["C3_250to312ms"], [20, 0, 20], atol=0.2)
    np.testing.assert_allclose(table[["C3_188to250ms", "C3_375to438ms"]], 0, atol=0.2)
    assert "1 window: past the end" in table.attrs["summary"]


def test_trigger_channels_are_events():
    raw = noisy_raw([*CENTRE, "STI"])
    raw.set_channel_types({"STI": "stim"}, on_unit_change="ignore")
    raw["STI"] = np.isin(np.arange(1280), [256, 640]) * 7.0
    assert eeg.features(raw, events=7)["start"].tolist() == [2, 5]


def test_epochs_equal_the_same_cut_of_the_raw_recording(tmp_path):
    raw = with_events()
    epochs = mne.Epochs(raw, tmin=-0.2, tmax=0.795, baseline=None, preload=True, verbose="error")
    epochs.metadata = pd.DataFrame({"subject": ["ann", "ann", "bo"], "rt": [0.3, 0.4, 0.5]})
    epochs.save(tmp_path / "a-epo.fif", verbose="error")
    expected = of_each_row(eeg.features(raw, events="*"))
    for given in (epochs, tmp_path / "a-epo.fif"):
        table = eeg.features(given)
        np.testing.assert_allclose(of_each_row(table), expected, rtol=1e-3, atol=1e-4)
        assert table["subject"].tolist() == ["ann", "ann", "bo"]
        assert "rt" in read_provenance(table).bookkeeping
    assert eeg.features(epochs, events="s1")["rt"].tolist() == [0.3, 0.5]


def test_fixed_length_epochs_get_no_evoked_windows():
    raw = noisy_raw()
    table = eeg.features(mne.make_fixed_length_epochs(raw, 2, verbose="error"))
    pd.testing.assert_frame_equal(of_each_row(table), of_each_row(eeg.features(raw)))


def test_cleaning_matches_mne_done_by_hand():
    signals = noise(4, 20)
    signals[1, 700] = 900
    raw = make_raw(signals, [*CENTRE, "M1"])
    table = eeg.features(raw, highpass=2, lowpass=30, reference="m1", reject=300)
    by_hand = raw.copy().filter(2, 30, verbose="error").set_eeg_reference(["M1"], verbose="error")
    expected = eeg.features(by_hand, reject=300, extreme="none")
    assert 4 not in table["start"].tolist()
    np.testing.assert_allclose(table.filter(like="C"), expected.filter(like="C"), rtol=1e-5)
    assert "1 window: over the amplitude limit" in table.attrs["summary"]


def test_the_notch_removes_hum_and_the_reference_channel_is_missing():
    raw = make_raw(noise() / 10 + [[1], [0], [0]] * sine(50, 40), CENTRE)
    table = eeg.features(raw, bands={"hum": (49, 51)}, notch=50, reference="Cz")
    assert table["C3_hum"].median() < 0.1
    assert table["Cz_hum"].isna().all()


@pytest.mark.parametrize(
    ("names", "kept"),
    [
        (["Fp1", "Cz", "O2", "EOG left", "HEOG", "A1", "X", "Resp", "CQ_Cz"], ["Fp1", "Cz", "O2"]),
        (["E1", "E2", "E3", "Cz", "ECG"], ["E1", "E2", "E3", "Cz"]),
        (["FP1-F7", "F7-T3", "VNS", "T3-T5"], ["Fp1-F7", "F7-T7", "T7-P7"]),
        (["A1", "A3", "A10", "B1", "B10", "EXG1"], ["A1", "A3", "A10", "B1", "B10"]),
        (["A1", "A2", "A3", "A4", "Status"], ["A1", "A2", "A3", "A4"]),
        (["1-A1", "1-A2", "1-A3"], ["1-A1", "1-A2", "1-A3"]),
        (["left", "right"], ["left", "right"]),
    ],
)
def test_only_scalp_channels_are_measured(names, kept):
    table = eeg.features(noisy_raw(names), bands="alpha")
    assert list(table.filter(like="_alpha")) == [f"{name}_alpha" for name in kept]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bands": {"ripple": (80, 120)}}, "Band 'ripple' reaches 120 Hz"),
        ({"bands": {"mu": (12, 8)}}, "band 'mu'"),
        ({"bands": ["alfa"]}, "Did you mean 'alpha'"),
        ({"window": 0}, "window must be above 0"),
        ({"window": 0.1}, "less than one cycle"),
        ({"window": 60}, "shorter than a window"),
        ({"crop": (20, 30)}, "before the crop"),
        ({"events": "go"}, "No recording has the event 'go'"),
        ({"evoked": [(0.1, 0.2)]}, "locked to an event"),
        ({"channels": ["C3", "Oz"]}, "No recording has channel Oz"),
        ({"reference": "M1"}, "no channel M1"),
        ({"lowpass": 90}, "Nyquist"),
        ({"reject": 1}, "over the amplitude limit"),
        ({"recipe": "hill", "power": "both"}, "its own three bands"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(EvosiftError, match=message):
        eeg.features(noisy_raw(), **options)


def test_microvolts_given_as_volts_are_noticed():
    with pytest.warns(EvosiftWarning, match="Check their unit"):
        eeg.features(make_raw(noise() * 1e6, CENTRE))


def test_replay_gives_the_same_columns_for_unlabelled_recordings(tmp_path):
    save(noisy_raw(seed=1), tmp_path / "train" / "ann_rest.fif")
    save(noisy_raw([*CENTRE, "Pz"], seed=2), tmp_path / "train" / "bo_task.fif")
    options = {"window": 1, "step": 0.5, "power": "both", "reference": "average", "crop": (1, 8)}
    table = eeg.features(tmp_path / "train", pattern="{subject}_{state}", **options)
    assert table["Pz_alpha"].isna().equals(table["subject"] == "ann")
    recipe = json.loads(json.dumps(read_provenance(table).recipe))
    same = noisy_raw([*CENTRE, "Pz", "Oz"], seed=2).reorder_channels(["Oz", "Pz", *CENTRE])
    again = eeg.replay(recipe, [save(same.rename_channels(str.upper), tmp_path / "new.fif")])
    assert list(again.columns[:3]) == ["recording", "window", "start"]
    expected = table[table["subject"] == "bo"].filter(regex="C|Pz").reset_index(drop=True)
    pd.testing.assert_frame_equal(again.iloc[:, 3:], expected)
    with pytest.warns(EvosiftWarning, match="ann_rest.fif lacks Pz"):
        assert eeg.replay(recipe, tmp_path / "train")["subject"].unique().tolist() == ["ann", "bo"]
    with pytest.raises(EvosiftError, match="version 99"):
        eeg.replay(recipe | {"version": 99}, tmp_path / "new.fif")


def test_a_recipe_for_trials_refuses_a_continuous_recording():
    epochs = mne.Epochs(with_events(), tmax=0.8, verbose="error")
    recipe = read_provenance(eeg.features(epochs)).recipe
    with pytest.raises(EvosiftError, match="ready-cut trials"):
        eeg.replay(recipe, with_events())


def test_a_long_recording_is_measured_in_parts_without_changing_a_value():
    raw = noisy_raw(seconds=40)
    dense = of_each_row(eeg.features(raw, step=1 / 128))
    assert len(dense) == 38 * 128 + 1
    np.testing.assert_allclose(dense[::256], of_each_row(eeg.features(raw)), rtol=1e-6)


@pytest.mark.parametrize("cut", [False, True])
def test_a_recording_that_is_flat_throughout_is_skipped_by_name(cut):
    recordings = {"S01": noisy_raw(), "S02": make_raw(np.zeros((3, 1280)), CENTRE)}
    if cut:
        recordings = {k: mne.make_fixed_length_epochs(raw, 2) for k, raw in recordings.items()}
    table = eeg.features(recordings, reference="average")
    assert set(table["subject"]) == {"S01"}
    assert "without a usable window: S02" in table.attrs["summary"]
