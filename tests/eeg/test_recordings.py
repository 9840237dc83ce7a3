"""Measuring recordings, bringing them to common ground, cleaning them, and comparing new ones."""

import mne
import numpy as np
import pandas as pd
import pytest
import scipy.signal
from eeg_signals import CAP, blinks, brain, make_raw, noise, sine

from evosift import EvosiftError, EvosiftWarning, eeg
from evosift.tables.provenance import read_provenance

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::evosift.EvosiftWarning")


def raw_of(signals, rate=128):
    return make_raw(signals, CAP, rate)


def measures(signals, **options):
    table = eeg.features(raw_of(signals), families="none", **options)
    return table[read_provenance(table).measures].rename(columns=lambda name: name[10:]).iloc[0]


def assert_alike(one, other, tolerance):
    """Compare the logarithm of mean power, and the covariance."""
    one, other = (t[eeg.parse_columns(t.columns).index].mean() for t in (one, other))
    for each in (one, other):
        is_power = ~each.index.str.contains("covariance")
        each[is_power] = np.log(each[is_power])
    pd.testing.assert_series_equal(one, other, rtol=0, atol=tolerance)


def both_ways(one, other, match, **options):
    with pytest.warns(EvosiftWarning, match=match):
        table = eeg.features({"S01": one, "S02": other}, **options)
    return table, *(rows for _, rows in table.groupby("subject"))


def test_each_planted_fault_shows_in_its_own_measure():
    signals = brain()
    clean = measures(signals)
    assert clean[["blinks", "dead", "rejected", "highpass"]].tolist() == [0] * 4
    assert clean[["length", "rate", "lowpass", "reference"]].tolist() == [40, 128, 64, "unknown"]
    assert clean["scale"] == pytest.approx(np.median(signals.std(axis=1)), rel=0.15)
    assert clean["hum"] < 3
    for mains in (50, 60):
        assert measures(signals + sine(mains, 10, 40), notch=50)["hum"] > 15
    assert measures(signals + blinks(np.arange(1, 40, 4)))["blinks"] == 15
    tense = signals + noise(12, 40) * np.isin(CAP, ["T7", "T8"])[:, None] * 2
    assert measures(tense)["muscle"] > clean["muscle"] + 6
    assert measures(signals * (np.arange(12) > 2)[:, None])["dead"] == 0.25
    assert measures(signals - signals.mean(axis=0))["reference"] == "average"


def test_extreme_windows_are_judged_within_each_recording():
    spoilt = brain(1)
    spoilt[:, 10 * 128 : 12 * 128] *= 4
    recordings = {"S01": raw_of(spoilt), "S02": raw_of(8 * brain(2))}
    table = eeg.features(recordings)
    assert table.groupby("subject")["recording_rejected"].first().tolist() == [0.05, 0]
    assert 10 not in table.query("subject == 'S01'")["start"].tolist()
    assert len(eeg.features(recordings, extreme="none")) == 40


def test_a_recipe_from_before_these_options_replays_without_them():
    spoilt = brain(1)
    spoilt[:, 10 * 128 : 12 * 128] *= 4
    recipe = {"name": "standard", "bands": {"alpha": [8, 13]}, "power": "absolute", "evoked": []}
    recipe |= {"window": 2.0, "channels": CAP, "locked": False, "version": 2}
    again = eeg.replay(recipe, raw_of(100 * spoilt))
    assert list(again.columns[3:]) == [f"{channel}_alpha" for channel in CAP]
    assert len(again) == 20


@pytest.mark.parametrize("kind", ["average", "Cz"])
def test_differing_references_become_the_average(kind):
    signals = brain()
    other = signals - (signals.mean(axis=0) if kind == "average" else signals[CAP.index(kind)])
    recordings = {f"S0{at}": raw_of(each) for at, each in enumerate([signals, other, other * 1.1])}
    with pytest.warns(EvosiftWarning, match=f"unknown in 1 file, {kind} in 2 files"):
        table = eeg.features(recordings)
    assert_alike(table.query("subject == 'S00'"), table.query("subject == 'S01'"), 1e-3)
    assert table["recording_reference"].unique().tolist() == ["unknown", kind]
    assert "reference" not in read_provenance(eeg.features(recordings, differences="keep")).recipe


def test_references_that_the_names_state_count_too():
    linked = make_raw(brain() + brain(1)[0], [f"EEG {name}-LE" for name in CAP])
    assert_alike(*both_ways(raw_of(brain()), linked, "LE in 1 file")[1:], 1e-3)


@pytest.mark.parametrize("cut", [False, True])
def test_differing_rates_become_the_lowest(cut):
    slow = brain()
    fast = scipy.signal.resample(slow, 40 * 500, axis=1) + 3000
    pair = [raw_of(slow), raw_of(fast, 500)]
    if cut:
        pair = [mne.make_fixed_length_epochs(raw, 2, verbose="error") for raw in pair]
    table, one, other = both_ways(*pair, "resampled to 128 Hz")
    assert_alike(one, other, 0.02)
    assert table["recording_rate"].unique().tolist() == [128, 500]


def test_resampling_keeps_events_breaks_and_gaps_in_their_places():
    signals = noise(2, 61, 500) / 100
    signals[0, 50 * 500 + 125 : 50 * 500 + 250] += 20
    signals[1, 40 * 500 + 101] = np.nan
    signals[:, round(30.003 * 500) :] += 5000
    marks = mne.Annotations([29, 30.004, 31, 40, 50], 0, ["go", "boundary", "go", "go", "go"])
    raw = make_raw(signals, ["Cz", "Pz"], 500).set_annotations(marks)
    table = eeg.features(raw, events="go", evoked="0.27:0.48", resample=128)
    np.testing.assert_allclose(table["Cz_270to480ms"], [0, 0, 0, 20], atol=0.3)
    assert table["Pz_alpha"].isna().tolist() == [False, False, True, False]
    assert table["Pz_gamma"].max() < 0.01


@pytest.mark.parametrize("stated", [True, False])
@pytest.mark.parametrize("band", [(None, 35), (3, None)])
def test_differing_pass_bands_become_the_narrowest(band, stated):
    narrow = raw_of(brain()).filter(*band, verbose="error")
    narrow = narrow if stated else raw_of(narrow.get_data() * 1e6)
    _, one, other = both_ways(raw_of(brain()), narrow, "differ in pass band")
    assert_alike(one, other, 0.12)


def test_recordings_that_are_alike_are_left_as_they_are():
    table = eeg.features({f"S0{seed}": raw_of(brain(seed, slope=-seed / 2)) for seed in range(6)})
    assert not {"reference", "resample", "highpass", "lowpass"} & {*read_provenance(table).recipe}


def test_ica_takes_out_blinks_and_leaves_a_clean_recording():
    signals, options = brain(seconds=60), {"extreme": "none", "families": "none"}
    blinking = raw_of(signals + blinks(np.arange(1, 60, 3.1), 60))
    clean, dirty = (eeg.features(raw, **options) for raw in (raw_of(signals), blinking))
    cleaned = eeg.features(blinking, remove="eyes", **options)
    assert dirty["Fp1_delta"].mean() > 5 * clean["Fp1_delta"].mean()
    assert cleaned["Fp1_delta"].mean() < 1.2 * clean["Fp1_delta"].mean()
    assert cleaned["Oz_alpha"].mean() == pytest.approx(clean["Oz_alpha"].mean(), rel=0.05)
    assert "(1 component)" in cleaned.attrs["summary"]
    assert_alike(eeg.features(raw_of(signals), remove="eyes", **options), clean, 1e-6)


def trained_on(change):
    table = eeg.features({f"S0{seed}": change(raw_of(brain(seed))) for seed in range(3)})
    return read_provenance(table).recipe, table.query("subject == 'S00'")


def referenced(to):
    return lambda raw: raw.set_eeg_reference(to, verbose="error")


@pytest.mark.parametrize(
    ("training", "new", "message", "tolerance"),
    [
        (referenced("average"), mne.io.RawArray.copy, "re-referenced to average", 1e-3),
        (referenced(["Cz"]), referenced("average"), "re-referenced to Cz", 1e-3),
        (mne.io.RawArray.copy, lambda raw: raw.resample(250), "resampled to 128", 0.02),
        (lambda raw: raw.filter(None, 35), mne.io.RawArray.copy, "filtered above 35", 1e-3),
    ],
)
def test_a_new_recording_is_made_like_the_training_ones(training, new, message, tolerance):
    recipe, expected = trained_on(training)
    with pytest.warns(EvosiftWarning, match=message):
        again = eeg.replay(recipe, new(raw_of(brain(0))))
    assert_alike(again.dropna(axis=1), expected.dropna(axis=1), tolerance)


@pytest.mark.parametrize(
    ("new", "message"),
    [
        (lambda raw: raw.apply_function(lambda x: 10 * x), "typical deviation"),
        (lambda raw: raw.apply_function(lambda x: x / 1000), "typical deviation"),
        (lambda raw: raw.filter(None, 30), "0 to 30 Hz is narrower"),
        (lambda raw: raw.filter(2, None), "2 to 64 Hz is narrower"),
        (lambda raw: raw_of(raw.filter(None, 25).get_data() * 1e6), "is narrower"),
        (lambda raw: raw.resample(64), "0 to 32 Hz is narrower"),
        (referenced("average"), "--reference average"),
    ],
)
def test_a_new_recording_that_cannot_be_mended_is_refused(new, message):
    with pytest.raises(EvosiftError, match=message):
        eeg.replay(trained_on(mne.io.RawArray.copy)[0], new(raw_of(brain(9))))


def test_a_new_recording_passes_in_silence_unless_it_is_unusual():
    recipe, _ = trained_on(mne.io.RawArray.copy)
    assert len(eeg.replay(recipe, raw_of(1.5 * brain(9)).filter(0.1, 55))) == 20
    with pytest.warns(EvosiftWarning, match="Unlike the training recordings.*hum"):
        eeg.replay(recipe, raw_of(brain(9) + sine(50, 10, 40)))


def test_an_electrode_that_was_dead_in_training_is_not_taken_for_the_reference():
    recipe, expected = trained_on(lambda raw: raw.apply_function(lambda x: 0 * x, "C3"))
    assert eeg.replay(recipe, raw_of(brain(0)))["Oz_alpha"].equals(expected["Oz_alpha"])


def test_tables_that_are_stacked_pool_what_they_saw():
    tables = [eeg.features({f"S0{at}": raw_of(brain(at) * at)}) for at in (1, 4)]
    quiet, loud = (read_provenance(table).recipe["seen"]["scale"] for table in tables)
    assert read_provenance(pd.concat(tables)).recipe["seen"]["scale"] == [quiet[0], loud[1]]
