"""Each feature beyond band power, against another implementation or a planted truth."""

import mne
import numpy as np
import pandas as pd
import pytest
import scipy.linalg
import scipy.signal
from eeg_signals import CAP, brain, make_raw, noise, noisy_raw, save, sine, write_trial
from typer.testing import CliRunner

import evosift
from evosift import EvosiftError, EvosiftWarning, eeg
from evosift.cli import app
from evosift.eeg import block_columns
from evosift.eeg.settings import FAMILIES
from evosift.tables.provenance import read_provenance


def alpha_matrix(table, row=0):
    return table.filter(like="alpha_covariance").iloc[row]


def test_covariance_is_the_matrix_logarithm_of_the_filtered_signal():
    signals = brain(seconds=120)
    sections = scipy.signal.butter(4, [8, 13], "band", fs=128, output="sos")
    covariance = np.cov(scipy.signal.sosfiltfilt(sections, signals))
    expected = scipy.linalg.logm(covariance + 0.001 * covariance.diagonal().mean() * np.eye(12))
    table = eeg.features(make_raw(signals, CAP))
    np.testing.assert_allclose(alpha_matrix(table), expected[np.triu_indices(12)], atol=0.01)
    assert (table.filter(like="covariance").nunique() == 1).all()


def test_averaged_covariance_forgets_the_first_reference_and_a_gain_moves_only_its_diagonal():
    signals = brain()
    plain, other, louder = (
        alpha_matrix(eeg.features(make_raw(each, CAP), reference="average"))
        for each in (signals, signals + 5 * brain(1)[0], 3 * signals)
    )
    np.testing.assert_allclose(other, plain, atol=1e-3)
    np.testing.assert_allclose(
        louder - plain, np.log(9) * np.eye(12)[np.triu_indices(12)], atol=1e-3
    )


@pytest.mark.parametrize("reference", [None, "average"])
def test_a_missing_channel_empties_its_own_pairs_and_leaves_distant_ones(reference):
    raw = make_raw(brain(), CAP)
    table = eeg.features(raw, reference=reference)
    with pytest.warns(EvosiftWarning, match="lacks Oz"):
        without = eeg.replay(read_provenance(table).recipe, raw.copy().drop_channels("Oz"))
    change = abs(alpha_matrix(without) - alpha_matrix(table))
    assert change.isna().tolist() == ["Oz" in name for name in change.index]
    assert change[~change.index.str.contains("P4|Oz")].max() < 0.05


def test_artefacts_breaks_and_a_briefly_dead_channel_stay_out_of_the_covariance():
    signals = brain(seconds=120)
    clean = alpha_matrix(eeg.features(make_raw(signals, CAP)))
    signals[2, 128 * 11 - 20 : 128 * 11 + 20] += noise(1, 40 / 128)[0] * 100
    signals[3, 128 * 30 + 50 : 128 * 30 + 90] = np.nan
    signals[4, 128 * 60 :] += 20_000
    raw = make_raw(signals, CAP).set_annotations(mne.Annotations([60], [0], ["boundary"]))
    np.testing.assert_allclose(alpha_matrix(eeg.features(raw)), clean, atol=0.04)


def test_blocks_follow_events_lasting_labels_and_the_longest_length():
    signals = brain()
    signals[:, 20 * 128 :] *= 1.3
    raw = make_raw(signals, CAP)
    halves = eeg.features(raw, block=20)
    assert halves["recording_block"].tolist() == [0] * 10 + [1] * 10
    rise = (alpha_matrix(halves, -1) - alpha_matrix(halves)).iloc[np.r_[0, 12:1:-1].cumsum()]
    assert rise.mean() == pytest.approx(np.log(1.3**2), abs=0.1)
    epochs = mne.make_fixed_length_epochs(raw, 2, preload=True, verbose="error")
    epochs.metadata = pd.DataFrame({"eyes": ["open"] * 10 + ["shut"] * 10, "rt": range(20)})
    assert eeg.features(epochs)["recording_block"].equals(halves["recording_block"])
    raw.set_annotations(mne.Annotations(np.arange(1, 37, 2), 0, ["a", "a", "b"] * 6))
    assert eeg.features(raw, events="*")["recording_block"].tolist() == [0, 0, 1] * 6
    assert eeg.features(raw, events="*", block=1)["recording_block"].tolist() == [*range(18)]


def test_a_large_table_pairs_fewer_channels_from_all_over_the_head(monkeypatch):
    monkeypatch.setattr(block_columns, "MOST_CELLS", 20 * 5 * 46)
    raw = make_raw(brain(), CAP)
    table = eeg.features(raw)
    recipe = read_provenance(table).recipe
    assert table.filter(like="covariance").shape == (20, 5 * 45)
    assert {"T7", "T8", "Oz", "Cz"} < set(recipe["pair_channels"])
    assert "pairs are of 9 channels" in table.attrs["summary"]
    monkeypatch.undo()
    assert alpha_matrix(eeg.replay(recipe, raw)).equals(alpha_matrix(table))
    assert len(alpha_matrix(eeg.features(raw, pair_channels="c3,T4"))) == 3


def test_coherence_matches_scipys():
    signals = brain()
    table = eeg.features(make_raw(signals, CAP), families="coherence", window=40)
    hertz, expected = scipy.signal.coherence(signals[5], signals[6], 128, nperseg=256)
    expected = expected[(hertz >= 13) & (hertz < 30)].mean()
    assert table["beta_coherence_C3_Cz"][0] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(("slope", "peak"), [(-1, 9.2), (-2, 11.7)])
def test_the_planted_slope_and_alpha_peak_are_found(slope, peak):
    signals = brain(seconds=200, slope=slope)
    hertz = np.fft.rfftfreq(200 * 128, 1 / 128)
    gain = 1 + 2 * np.exp(-(((hertz - peak) / 1.2) ** 2))
    signals[-1] = np.fft.irfft(np.fft.rfft(signals[-1]) * gain)
    row = eeg.features(make_raw(signals, CAP), families="slope,alpha-peak").iloc[0]
    np.testing.assert_allclose(row.filter(like="slope").astype(float), slope, atol=0.08)
    hertz, density = scipy.signal.welch(signals[0], 128, nperseg=256)
    offset = np.log10(density[4:81] / hertz[4:81] ** slope).mean()
    assert row["Fp1_aperiodic_offset"] == pytest.approx(offset, abs=0.08)
    assert row["Oz_peak_alpha_frequency"] == pytest.approx(peak, abs=0.2)
    assert row["Oz_peak_alpha_height"] == pytest.approx(20 * np.log10(3), abs=1)
    assert row.filter(like="frequency").notna().sum() == 1


def test_ratios_and_asymmetry_of_known_sines():
    signals = [sine(6, 8) + sine(20, 2) + sine(10, 3), sine(10, 6), sine(10, 1)]
    raw = make_raw(signals, ["F3", "F4", "C3"])
    table = eeg.features(raw, families="asymmetry", ratios="theta/beta")
    np.testing.assert_allclose(table["F3_theta_over_beta"], 16, rtol=1e-3)
    np.testing.assert_allclose(table.filter(like="alpha_asymmetry"), np.log(4), rtol=1e-3)


def test_evoked_peaks_match_mnes():
    info = mne.create_info(["Cz", "Pz"], 200, "eeg")
    trials = noise(6, 1, 200).reshape(3, 2, 200) * 1e-6 + 5e-6
    epochs = mne.EpochsArray(trials, info, tmin=-0.2, verbose="error")
    table = eeg.features(epochs, peaks=["positive=0.25:0.5", "negative=0.25:0.5"])
    epochs.apply_baseline((None, -0.005), verbose="error")
    for at, trial in enumerate(epochs.pick("Pz").iter_evoked()):
        for sign in ("positive", "negative"):
            _, time, volts = trial.get_peak(None, 0.25, 0.495, sign[:3], return_amplitude=True)
            found = table.filter(like=f"Pz_{sign}_250to500ms").iloc[at]
            np.testing.assert_allclose(found, [volts * 1e6, time * 1000], rtol=1e-4)


@pytest.mark.parametrize("names", [["F3", "F4", "Cz"], ["E1", "E2", "F3", "F4"]])
def test_every_column_has_its_family_and_replays(names, tmp_path):
    raw = noisy_raw(names, 20).set_annotations(mne.Annotations(np.arange(1, 19), 0, "go"))
    path, out = save(raw, tmp_path / "a_raw.fif"), tmp_path / "t.parquet"
    options = f"--family {','.join(FAMILIES)} --ratio theta/beta --peak positive=0.2:0.4 --event go"
    CliRunner().invoke(app, ["eeg", "features", str(path), "--out", str(out), *options.split()])
    table, n = pd.read_parquet(out), len(names)
    columns = eeg.parse_columns(table.columns)
    assert [*read_provenance(table).bookkeeping, *columns.index] == list(table.columns[:-1])
    assert columns["family"].value_counts().to_dict() == {
        "power": 5 * n, "evoked": 8 * n, "evoked peak": 2 * n, "ratio": n, "asymmetry": 5,
        "covariance": 5 * n * (n + 1) / 2, "coherence": 5 * n * (n - 1) / 2,
        "aperiodic": 2 * n, "alpha peak": 2 * n,
    }  # fmt: skip
    assert columns.loc["beta_coherence_F3_F4"].tolist() == [
        "F3/F4",
        "beta coherence",
        "coherence",
        True,
    ]
    again = eeg.replay(read_provenance(table).recipe, path)
    pd.testing.assert_frame_equal(
        again[columns.index], table[columns.index], check_column_type=False
    )


def test_ordinary_names_are_not_taken_for_the_new_features():
    assert eeg.parse_columns(["debt_over_income", "C3_debt_over_income", "x_covariance_a_b"]).empty


def test_a_scalp_map_shows_a_pair_at_both_its_electrodes():
    from evosift.report.plots.scalp_scores import arrange

    scores = {"alpha_covariance_C3_C4": 2, "alpha_covariance_C3_Oz": -3, "Cz_alpha": 1}
    drawn = arrange(scores, [], None)
    assert drawn.values["alpha covariance"].dropna().to_dict() == {"C3": -3, "C4": 2, "Oz": -3}
    assert not drawn.unplaced
    assert "alpha covariance" in [ax.get_title() for ax in evosift.scalp_map(scores).axes]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"families": "coherance"}, "Did you mean 'coherence'"),
        ({"ratios": "theta"}, "two bands"),
        ({"ratios": "theta/mu"}, "'mu'"),
        ({"ratios": "gamma/beta", "lowpass": 30}, "ratio.*gamma"),
        ({"peaks": "0.2:0.4"}, "a sign and a window"),
        ({"peaks": "positive=0.2:0.4"}, "locked to an event"),
        ({"families": "asymmetry", "channels": "C3,Cz"}, "a left and a right"),
        ({"pair_channels": "C3,Oz"}, "Oz, which is not measured"),
        ({"extreme": "high"}, "a number or 'none'"),
        ({"remove": "eyes"}, "on the forehead"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(EvosiftError, match=message):
        eeg.features(noisy_raw(), **options)


def test_uci_trials_refuse_block_features(tmp_path):
    with pytest.raises(EvosiftError, match="too short for covariance"):
        eeg.features(write_trial(tmp_path), families="coherence")
