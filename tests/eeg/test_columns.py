import subprocess
import sys

import mne
import numpy as np
import pytest

from evosift.eeg import parse_columns
from evosift.eeg.channels import ELECTRODES
from evosift.eeg.positions import flat_positions


def numbered(letters, count):
    return [f"{letter}{n}" for letter in letters.split() for n in range(1, count + 1)]


def crossed(channels, features, form="{0}_{1}"):
    return [form.format(c, f) for c in channels.split() for f in features.split()]


@pytest.mark.parametrize(
    "names",
    [
        ["F1", "P1", "T1", "C3", "A1", "h1", "x0", 7, None],
        numbered("C", 6) + numbered("P", 10),
        numbered("A C E N O", 5),
        numbered("FC CP AF PO FP", 4),
        numbered("f", 300),
        ["C3", "C4", "T3", "T4", "PO2", "O2", "oz"],
        ["Fx", "Fy", "Fz", "Px", "Py", "Pz", "Cx", "Cy", "Cz"],
        ["C3", "C4", "C5", "C6", "C7", *numbered("T", 12)],
        ["alpha", "beta", "theta", "F1", "F1_beta", "T1_delta", "O2_delta", "C1_alpha"],
        crossed("call put", "delta gamma theta alpha"),
        crossed("T1 T2 T3 T4", "score mean"),
    ],
)
def test_ordinary_tables_are_not_eeg(names):
    parsed = parse_columns(names)
    assert parsed.empty
    assert list(parsed.columns) == ["channel", "feature", "family", "placed"]


@pytest.mark.parametrize(
    "form",
    [
        "{0}_{1}",
        "{1}_{0}",
        "EEG {0}-REF.{1}",
        "AB.A.{1}.a.{0}",
        "POW.{0}.{1}",
        "{0}{1}",
        "{0}-A2 {1}",
    ],
)
@pytest.mark.parametrize("case", [str, str.upper, str.lower])
def test_spellings_of_a_feature(form, case):
    names = [case(name) for name in crossed("Fp1 T3 Cz FCz F1 AF1", "theta alpha", form)]
    parsed = parse_columns(["age", "P1", "T1_score", "cronbach_alpha", *names])
    assert list(parsed.index) == names
    assert list(parsed["channel"][::2]) == ["Fp1", "T7", "Cz", "FCz", "F1", "AF1"]
    assert list(parsed["feature"]) == ["theta", "alpha"] * 6
    assert parsed["placed"].all()
    assert set(parsed["family"]) == {"power"}


@pytest.mark.parametrize(
    "names",
    [
        ["C3", "Cz", "C4"],
        ["TP9", "AF7", "AF8", "TP10"],
        ["AF3", "F7", "F3", "FC5", "T7", "P7", "O1", "O2", "P8", "T8", "FC6", "F4", "F8", "AF4"],
        crossed("Fz Cz Pz", "entropy"),
        crossed("O1", "theta alpha"),
        ["EEG C3", "EEG C4"],
    ],
)
def test_small_caps_are_eeg(names):
    assert list(parse_columns(["age", *names]).index) == names


def test_a_montage_with_both_names_of_an_electrode_gives_the_newer():
    found = parse_columns(["T7_alpha", "T3_beta"], channels=["T7", "T3"], assume_eeg=True)
    assert found["channel"].tolist() == ["T7", "T7"]


def test_families_and_channels_without_a_position():
    names = crossed("C3 Cz nd Fp1-F7", "alpha relative_alpha 125to188ms -100to0ms")
    parsed = parse_columns([*names, "COH.C.alpha.a.FP1.b.FP2"])
    assert parsed.iloc[:4, 1:3].to_numpy().tolist() == [
        ["alpha", "power"],
        ["relative alpha", "relative power"],
        ["125–188 ms", "evoked"],
        ["-100–0 ms", "evoked"],
    ]
    assert list(parsed["channel"][~parsed["placed"]].unique()) == ["nd", "Fp1-F7", "Fp1-Fp2"]
    assert parsed["family"].iloc[-1] == "connectivity"


@pytest.mark.parametrize("channels", [numbered("E", 12), numbered("A B C", 32)])
def test_caps_with_their_own_names_are_never_placed_as_standard_ones(channels):
    parsed = parse_columns(crossed(" ".join(channels), "theta alpha"))
    assert list(parsed["channel"][::2]) == channels
    assert not parsed["placed"].any()


def test_a_reference_that_all_channels_share_is_dropped():
    parsed = parse_columns(crossed("F3-Cz F4-Cz O1-Cz", "theta alpha"))
    assert list(parsed["channel"][parsed["placed"]][::2]) == ["F3", "F4", "O1"]


def test_our_list_of_electrodes_is_mnes():
    assert set(ELECTRODES.values()) == set(flat_positions())


def test_positions_follow_the_ten_twenty_system():
    places = flat_positions()
    expected = {"Cz": (0, 0), "C3": (-0.4, 0), "T8": (0.8, 0), "Fz": (0, 0.4), "Oz": (0, -0.8)}
    np.testing.assert_allclose([places[name] for name in expected], [*expected.values()], atol=0.01)
    measured = flat_positions(mne.channels.make_standard_montage("colin27_1020"))
    for name, place in expected.items():
        assert np.hypot(*(measured[name] - place)) < 0.35


def test_parsing_does_not_load_mne():
    code = (
        "import evosift.eeg as e, sys; e.parse_columns(['Cz', 'Fz']); print('mne' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_waves_of_the_evoked_response_are_not_second_electrodes():
    parsed = parse_columns(crossed("Fz Cz P3", "P3_latency N1"))
    assert list(parsed["channel"][::2]) == ["Fz", "Cz", "P3"]
    assert list(parsed["feature"]) == ["P3 latency", "N1"] * 3
    assert set(parsed["family"]) == {"evoked"}


def test_a_summary_over_channels_is_no_channel():
    assert "mean_alpha" not in parse_columns(crossed("Fz Cz mean", "alpha")).index
