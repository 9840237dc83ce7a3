"""Breaks, units, rates, events and damage, in each format that can hold them."""

import json
import shutil

import mne
import numpy as np
import pytest
from eeg_files import write_brainvision, write_edf, write_eeglab, write_gdf
from eeg_signals import ALPHA, alpha_at_c3, assert_alpha, make_raw, noise, save, sine, threats_of

from evosift import EvosiftError, EvosiftWarning, eeg
from evosift.tables.provenance import read_provenance

pytestmark = pytest.mark.filterwarnings("error::evosift.EvosiftWarning")
SEAM = 5 * 128


def as_raw(signals):
    return make_raw([values for _, values in signals], [name for name, _ in signals])


def joined(_, signals):
    return mne.concatenate_raws(
        [as_raw([(name, values[part]) for name, values in signals]) for part in np.s_[:SEAM, SEAM:]]
    )


def paused_by_biosemi(folder, signals):
    status = np.isin(np.arange(1280), [0, SEAM, SEAM + 1]) << 16
    return write_edf(folder / "a.bdf", [*signals, ("Status", status)], 10)


def bids(root, signals, sidecars=None, name="sub-01/eeg/sub-01_task-a_eeg.edf", **options):
    path = write_edf(root / name, signals, 10, **options)
    (root / "dataset_description.json").write_text("{}")
    for ending, text in (sidecars or {}).items():
        path.with_name(f"{path.name.rpartition('_')[0]}_{ending}").write_text(text)
    return root


BROKEN = {
    "EDF+D": lambda f, s: write_edf(f / "a.edf", s, 10, starts=[0, 1, 2, 3, 4, *range(9, 14)]),
    "EDF note": lambda f, s: write_edf(f / "a.edf", s, 10, notes=[(5, b"boundary")]),
    "BioSemi": paused_by_biosemi,
    "GDF": lambda f, s: write_gdf(f / "a.gdf", s, 10, 4275, 1000, [(SEAM, 0x7FFE)]),
    "BrainVision": lambda f, s: write_brainvision(
        f / "a.vhdr", s, markers=[("New Segment", "", SEAM)]
    ),
    "DC reset": lambda f, s: write_brainvision(
        f / "a.vhdr", s, markers=[("DC Correction", "", SEAM)]
    ),
    "EEGLAB": lambda f, s: write_eeglab(
        f / "a.set", s, [("boundary", -0.5), ("boundary", SEAM - 0.5)]
    ),
    "EEGLAB -99": lambda f, s: write_eeglab(f / "a.set", s, [(1.0, 9), (-99.0, SEAM - 0.5)]),
    "MNE": joined,
    "BIDS epoched": lambda f, s: bids(
        f, s, {"eeg.json": json.dumps({"RecordingType": "epoched", "EpochLength": 5})}
    ),
    "BIDS events": lambda f, s: bids(
        f, s, {"events.tsv": "onset\tduration\ttrial_type\n1\tn/a\tgo\n"}, notes=[(5, b"boundary")]
    ),
}


@pytest.mark.parametrize("write", BROKEN.values(), ids=BROKEN)
def test_no_window_or_filter_crosses_a_break(tmp_path, write):
    signals = [(name, values + 800 * (np.arange(1280) >= SEAM)) for name, values in alpha_at_c3()]
    table = eeg.features(write(tmp_path, signals), highpass=1, notch=50)
    assert_alpha(table, 4)
    assert table["Cz_delta"].max() < 1
    assert "(at 5.0 s)" in table.attrs["summary"]


def test_a_recipe_of_version_1_keeps_the_pace_of_its_windows_through_a_break():
    raw = joined(None, alpha_at_c3())
    table = eeg.features(raw)
    assert table["start"].tolist() == [0, 2, 5, 7]
    older = read_provenance(table).recipe | {"version": 1}
    assert eeg.replay(older, raw)["start"].tolist() == [0, 2, 6, 8]


@pytest.mark.parametrize("suffix", [".edf", ".bdf"])
def test_events_and_crops_after_a_pause_keep_their_place(tmp_path, suffix):
    signals = alpha_at_c3()
    signals[0][1][:] *= np.isin(np.arange(1280) // 128, [1, 8])
    starts = [0.25 + second + 100 * (second >= 5) for second in range(10)]
    notes = [(1.25, b"tone"), (3, b"caf\xe9"), (4.75, b"tone"), (50, b"tone"), (108.25, b"tone")]
    path = write_edf(tmp_path / f"a{suffix}", signals, 10, starts=starts, notes=notes)
    table = eeg.features(path, events="tone", span=(0, 1))
    assert_alpha(table, 2)
    assert table["start"].tolist() == [1, 108]
    assert "2 windows: marked bad or across a break" in table.attrs["summary"]
    assert eeg.features(path, events="café")["start"].tolist() == [2.75]
    assert eeg.features(path, crop=(60, 109))["start"].tolist() == [105, 107]


@pytest.mark.parametrize(
    ("unit", "limit"),
    [
        *((unit, 1000) for unit in ["uv", "UV", "µV", "μV", b"\xb5V", b"uV\0\0", "microV", ""]),
        *[("mv", 1), ("mV", 1), ("nV", 1_000_000), ("V", 0.001), ("", 0.001), ("", 1)],
    ],
)
def test_units_of_edf_in_any_spelling(tmp_path, unit, limit):
    table = eeg.features(write_edf(tmp_path / "a.edf", alpha_at_c3(), 10, unit=unit, limit=limit))
    assert_alpha(table, 5)
    assert ("No unit is stated" in table.attrs["summary"]) == (unit == "")


def test_units_of_other_formats(tmp_path):
    assert_alpha(eeg.features(write_gdf(tmp_path / "a.gdf", alpha_at_c3(), 10, 4274, 1)), 5)
    for unit, encoding in [("uv", "utf-8"), ("μV", "utf-8"), ("µV", "cp1252"), ("", "utf-8")]:
        path = write_brainvision(
            tmp_path / "a.vhdr", alpha_at_c3(), unit=unit, encoding=encoding, markers=[("é", "", 9)]
        )
        assert_alpha(eeg.features(path), 5)


def test_bids_gives_the_unit_that_a_file_lacks_and_marks_missing_labels(tmp_path):
    channels = "name\ttype\tunits\nC4\tEEG\tnV\nCz\tn/a\tnV\nC3\teeg\tnV\n"
    bids(tmp_path, alpha_at_c3(), {"channels.tsv": channels}, unit="", limit=1_000_000)
    bids(tmp_path, alpha_at_c3(seed=1), name="sub-02/eeg/sub-02_task-a_eeg.edf")
    bids(tmp_path, alpha_at_c3(seed=2), name="sub-03/ieeg/sub-03_task-a_ieeg.edf")
    (tmp_path / "participants.tsv").write_text("participant_id\tdrug\nsub-01\tn/a\nsub-02\tNone\n")
    table = eeg.features(tmp_path)
    assert_alpha(table, 10)
    assert table["drug"].fillna("").tolist() == [""] * 5 + ["None"] * 5
    assert "intracranial: sub-03" in table.attrs["summary"]


def test_an_epoched_bids_file_is_read_as_trials(tmp_path):
    events = [("go", 64 + 256 * trial) for trial in range(5)]
    path = write_eeglab(
        tmp_path / "sub-01/eeg/sub-01_task-a_eeg.set", alpha_at_c3(), events, 5, -0.5
    )
    (tmp_path / "dataset_description.json").write_text("{}")
    path.with_suffix(".json").write_text('{"RecordingType": "epoched"}')
    path.with_name("sub-01_task-a_channels.tsv").write_text("name\tstatus\nCz\tbad\n")
    table = eeg.features(tmp_path)
    assert_alpha(table, 5)
    assert table["Cz_alpha"].isna().all()


def test_a_faster_channel_changes_nothing(tmp_path):
    signals = alpha_at_c3()
    for _, values in signals:
        values[:128] = 0
    marker = np.isin(np.arange(5120) // 8, [128, 384]) * 3
    others = [("ECG", noise(1, 10, 512)[0]), ("Marker", marker)]
    mixed = write_edf(tmp_path / "a.edf", signals + others, 10)
    alone = write_edf(tmp_path / "b.edf", signals, 10)
    for options in ({}, {"crop": (3.75, 7.75)}):
        expected = eeg.features(alone, **options).filter(like="C")
        np.testing.assert_array_equal(eeg.features(mixed, **options).filter(like="C"), expected)
    assert eeg.features(mixed, events=3)["start"].tolist() == [2, 6]


def test_a_slower_electrode_is_measured_as_far_as_it_reaches(tmp_path):
    slow = alpha_at_c3(rate=64)[0]
    slow[1][:64] = 0
    path = write_edf(tmp_path / "a.edf", [*alpha_at_c3(rate=256)[1:], slow], 10)
    with pytest.warns(EvosiftWarning, match="C3 at 64 Hz"):
        table = eeg.features(path, crop=(0.25, None))
    assert table["C3_alpha"].isna().tolist() == [1, 0, 0, 0]
    assert_alpha(table[1:], 3)
    assert table["C3_gamma"].isna().all() and table["Cz_gamma"].notna().all()


def test_channels_of_one_name(tmp_path):
    c3, cz, c4 = alpha_at_c3()
    twins = [("C3", np.zeros(1280)), c3, cz, c3, c4, ("C4", cz[1]), ("Fz", c4[1])]
    with pytest.warns(EvosiftWarning, match=r"one name: a.edf \(C4\)"):
        table = eeg.features(write_edf(tmp_path / "a.edf", twins, 10), bands="alpha")
    assert list(table.filter(like="_alpha")) == ["C3_alpha", "Cz_alpha", "Fz_alpha"]
    assert_alpha(table, 5)


def test_a_file_that_is_cut_short_is_named_and_the_study_is_told(tmp_path):
    edf = write_edf(tmp_path / "sub-ann.edf", alpha_at_c3(), 10)
    edf.write_bytes(edf.read_bytes()[:-4000])
    write_brainvision(tmp_path / "sub-bo.vhdr", alpha_at_c3(seed=1), common="DataPoints=2560")
    write_brainvision(tmp_path / "sub-cy.vhdr", alpha_at_c3(seed=2), markers=[("S", "1", 9000)])
    with pytest.warns(EvosiftWarning, match=r"ann.edf \(5 of 10 s\).*bo.*10 of 20 s.*cy.*1 event"):
        table = eeg.features(tmp_path, n_jobs=2)
    (threat,) = read_provenance(table).threats
    assert threat["kind"] == "truncated"
    assert "3 recordings" in threat["message"] and "ann" not in threat["message"]


def test_a_warning_of_mnes_names_its_recording(tmp_path):
    write_edf(tmp_path / "S01.edf", alpha_at_c3(), 10)
    write_edf(tmp_path / "S02.edf", alpha_at_c3(), 10, limit=0)
    with pytest.warns(EvosiftWarning) as caught:
        eeg.features(tmp_path, n_jobs=2)
    assert any("MNE warns: S02.edf (Physical range" in str(w.message) for w in caught)


def test_renamed_brainvision_files_are_read_even_beside_the_old_names(tmp_path):
    old = write_brainvision(
        tmp_path / "old.vhdr", alpha_at_c3(), markers=[("Stimulus", "S 1", 256)]
    )
    for suffix in (".vhdr", ".eeg", ".vmrk"):
        shutil.copy(old.with_suffix(suffix), tmp_path / f"new{suffix}")
    write_brainvision(old, alpha_at_c3()[::-1])
    with pytest.warns(EvosiftWarning, match="new.eeg for old.eeg"):
        assert_alpha(eeg.features(tmp_path / "new.vhdr", events="s1"), 1)
    old.with_suffix(".eeg").unlink()
    with pytest.raises(EvosiftError, match=r"names the data file old\.eeg"):
        eeg.features(old)


def test_eeglab_trials_are_named_by_their_event_at_time_zero(tmp_path):
    events = [(17.0, 10), (16.0, 64), (17.0, 320), (16.0, 400), (16.0, 577), (16.0, 832)]
    events += [(-99.0, 900.5), (16.0, 1200)]
    path = write_eeglab(tmp_path / "a.set", alpha_at_c3(), events, trials=5, start=-0.5)
    assert eeg.features(path)["event"].tolist() == ["16", "17", "16", "unknown"]
    for spelling in (16, "16.0"):
        assert eeg.features(path, events=spelling)["trial"].tolist() == [0, 2]


def test_triggers_at_the_edges_count_and_those_in_passing_do_not(tmp_path):
    status = np.zeros(1280, int)
    status[:5] = status[256] = status[512] = status[778] = status[1152:] = 1
    status[513:520] = status[768:778] = 5
    path = write_edf(tmp_path / "a.bdf", [*alpha_at_c3(), ("Status", status | 1 << 20)], 10)
    assert eeg.features(path, events=1, span=(0, 1))["start"].tolist() == [0, 2, 9]
    assert len(eeg.features(path, events=5, span=(0, 1))) == 2


def test_only_the_parts_of_a_split_fif_file_are_one_recording(tmp_path):
    save(as_raw(alpha_at_c3(2)), tmp_path / "S01_raw.fif")
    save(as_raw(alpha_at_c3(2, seed=1)), tmp_path / "S01_raw-2.fif")
    as_raw(alpha_at_c3(400)).save(tmp_path / "S02_raw.fif", split_size=1_400_000, verbose="error")
    assert (tmp_path / "S02_raw-1.fif").exists()
    for given in (tmp_path, sorted(tmp_path.iterdir())):
        counts = eeg.features(given)["recording"].value_counts().to_dict()
        assert counts == {"S01_raw.fif": 1, "S01_raw-2.fif": 1, "S02_raw.fif": 200}


@pytest.fixture(params=["continuous", "cut"])
def saved(request, tmp_path):
    def write(raw):
        if request.param == "cut":
            events = mne.make_fixed_length_events(raw, duration=2)
            limits = {"tmin": 0, "tmax": 255 / 128, "reject": {"eeg": 0.01}, "baseline": None}
            raw = mne.Epochs(raw, events, proj=False, **limits, verbose="error")
        return save(raw, tmp_path / "any_name.fif")

    return write


def test_projectors_count_only_once_applied(saved):
    raw = as_raw(alpha_at_c3()).set_eeg_reference(projection=True, verbose="error")
    with pytest.warns(EvosiftWarning, match="never applied"):
        assert_alpha(eeg.features(path := saved(raw.copy())), 5)
    path.unlink()
    applied = saved(raw.apply_proj(verbose="error"))
    assert_alpha(eeg.features(applied, reference="Cz"), 5)
    assert eeg.features(applied, reference="average")["C3_alpha"].mean() == pytest.approx(
        ALPHA * 4 / 9, rel=0.05
    )


def test_bad_and_dead_channels_stay_out_of_the_reference_and_the_limit(saved):
    signals = [*alpha_at_c3(), ("Pz", noise(1)[0] * 40), ("M1", sine(3, 1)), ("M2", sine(10, 900))]
    signals[2][1][300:400] = 700
    raw = as_raw(signals)
    raw.info["bads"] = ["Pz", "M2"]
    path = saved(raw)
    table = eeg.features(path, reference="average", reject=100)
    shares = np.array([2 / 3, 1 / 2, 2 / 3, 2 / 3, 2 / 3])
    np.testing.assert_allclose(table["C3_alpha"], ALPHA * shares**2, rtol=0.05)
    with pytest.warns(EvosiftWarning, match=r"reference channel is bad.*\(M2\)"):
        table = eeg.features(path, reference="M1,M2", reject=20_000)
    assert_alpha(table, 5)
    assert threats_of(table) == ["reference"]
    with pytest.raises(EvosiftError, match="without a usable reference"):
        eeg.features(path, reference="M2")


def test_a_missing_sample_does_not_ring_through_a_filter():
    signals = [(name, values + 5000) for name, values in alpha_at_c3()]
    signals[1][1][500:510] = np.nan
    assert eeg.features(as_raw(signals), highpass=1)["Cz_delta"].max() < 1


def test_bands_outside_the_pass_band_are_left_out_unless_named(tmp_path):
    filters = {"C3": "HP:10s LP:30Hz", "ECG": "HP:5Hz LP:10Hz"}
    signals = [*alpha_at_c3(), ("ECG", noise(1)[0])]
    stated = write_edf(tmp_path / "a.edf", signals, 10, filters=filters)
    for given, options in [(stated, {}), (as_raw(signals), {"lowpass": 30})]:
        table = eeg.features(given, power="both", **options)
        named = eeg.features(given, power="both", bands="delta,theta,alpha,beta", **options)
        assert list(table) == list(named)
        np.testing.assert_allclose(table.filter(like="C"), named.filter(like="C"), rtol=1e-5)
        with pytest.warns(EvosiftWarning, match="Filtered out.*gamma"):
            assert threats_of(eeg.features(given, bands="gamma", **options)) == ["filtered_band"]


def test_files_that_end_within_a_sample_keep_what_they_hold(tmp_path):
    write_brainvision(tmp_path / "S01.vhdr", alpha_at_c3())
    for path in (tmp_path / "S01.eeg", save(as_raw(alpha_at_c3(seed=1)), tmp_path / "S02.fif")):
        path.write_bytes(path.read_bytes()[:-5001])
    with pytest.warns(EvosiftWarning, match="Cut short: S01.*S02"):
        assert_alpha(eeg.features(tmp_path), 6)


def test_one_signal_under_two_spellings_is_one_channel_and_may_be_the_reference(tmp_path):
    c3, cz, c4 = alpha_at_c3()
    signals = [c3, ("T3", cz[1]), ("T7", cz[1]), ("A1", c4[1]), ("A1", c4[1])]
    table = eeg.features(write_edf(tmp_path / "a.edf", signals, 10), reference="A1")
    assert list(table.filter(like="_alpha")) == ["C3_alpha", "T7_alpha"]
    assert_alpha(table, 5)
