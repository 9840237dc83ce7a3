import io

import mne
import numpy as np
import pandas as pd
import pytest
from eeg_signals import make_raw, noise, sine
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.text import Text

from evosift import EvosiftError, eeg, scalp_map

CAP = "Fp1 Fp2 F7 F3 Fz F4 F8 T3 C3 Cz C4 T4 T5 P3 Pz P4 T6 O1 O2".split()  # noqa: SIM905
BANDS = ["theta", "alpha", "beta"]


def scores_with(peak, channels=CAP, bands=BANDS):
    scores = pd.Series({f"{channel}_{band}": 0.1 for channel in channels for band in bands})
    scores[peak] = 1.0
    return scores


def panels(figure):
    return {ax.get_label(): ax for ax in figure.axes if ax.images}


def peak_of(ax, plane=None):
    image = ax.images[0]
    picture = image.get_array() if plane is None else image.get_array()[..., plane]
    row, column = np.unravel_index(picture.argmax(), picture.shape)
    left, right, bottom, top = image.get_extent()
    assert image.origin == "lower" and not ax.xaxis_inverted() and not ax.yaxis_inverted()
    fractions = (np.array([column, row]) + 0.5) / len(picture)
    return np.array([left, bottom]) + fractions * [right - left, top - bottom]


def marks(ax, kind):
    return next(line for line in ax.lines if line.get_gid() == kind).get_xydata()


def text_of(figure):
    return " ".join(text.get_text().replace("\n", " ") for text in figure.findobj(Text))


@pytest.mark.parametrize(
    ("channel", "place", "respell", "interpolation"),
    [
        ("C3", (-0.4, 0), lambda c, b: f"{b}_{c.upper()}", "linear"),
        ("C4", (0.4, 0), lambda c, b: f"EEG {c}-REF.{b.title()}", "clough-tocher"),
        ("T5", (-0.65, -0.47), lambda c, b: f"{c.lower().replace('p7', 't5')} {b}", "linear"),
        ("Fp2", (0.25, 0.76), lambda c, b: f"AB.C.{b}.b.{c.upper()}", "linear"),
    ],
)
def test_an_effect_planted_in_the_signal_peaks_at_its_electrode(
    channel, place, respell, interpolation
):
    signals = noise(len(CAP))
    signals[CAP.index(channel)] += sine(10, 30)
    power = (
        eeg.features(make_raw(signals, CAP), bands=BANDS)
        .filter(regex="_(theta|alpha|beta)$")
        .mean()
    )
    scores = power.sample(frac=1, random_state=0).rename(lambda name: respell(*name.split("_")))
    drawn = panels(scalp_map(scores, interpolation=interpolation))
    assert max(BANDS, key=lambda band: drawn[band].images[0].get_array().max()) == "alpha"
    np.testing.assert_allclose(peak_of(drawn["alpha"]), place, atol=0.05)
    np.testing.assert_allclose(peak_of(drawn["composite"], plane=1), place, atol=0.05)
    assert drawn["composite"].images[0].get_array()[..., [0, 2]].max() < 0.1


def test_names_inside_other_names_land_in_their_own_places():
    expected = {
        "Cz": (0, 0),
        "FCz": (0, 0.2),
        "CPz": (0, -0.2),
        "F1": (-0.16, 0.4),
        "AF1": (-0.12, 0.6),
    }
    for channel, place in expected.items():
        figure = scalp_map(scores_with(f"{channel}_alpha", expected, ["alpha"]))
        np.testing.assert_allclose(peak_of(panels(figure)["alpha"]), place, atol=0.03)


@pytest.mark.parametrize("interpolation", ["linear", "clough-tocher"])
@pytest.mark.parametrize(
    "channels",
    ["O1", "Cz", "C3 C4", "Fz Cz Pz", "Fz FCz Cz CPz Pz", "Fz C3 C4 Pz", "TP9 AF7 AF8 TP10"],
)
def test_few_electrodes_are_drawn_and_the_rest_of_the_head_stays_blank(channels, interpolation):
    scores = {f"{name}_alpha": at + 1 for at, name in enumerate(channels.split())}
    ax = panels(scalp_map(scores, interpolation=interpolation))["alpha"]
    assert len(marks(ax, "electrodes")) == len(scores)
    assert ax.images[0].get_array().max() == pytest.approx(len(scores), rel=0.02)
    assert 0.05 < ax.images[0].get_alpha().mean() < 0.5


def test_channels_without_a_position_are_listed_and_never_drawn():
    figure = scalp_map(scores_with("ECG_alpha", ["C3", "Cz", "C4", "Fp1-F7", "Fp1-F3", "ECG"]))
    assert "not drawn: Fp1-F7, Fp1-F3, ECG." in text_of(figure)
    assert len(marks(panels(figure)["alpha"], "electrodes")) == 3
    assert panels(figure)["alpha"].images[0].get_clim() == (0, 0.1)
    only_bipolar = scalp_map({"Fp1-F7_alpha": 1, "F7-T3_alpha": 2})
    only_bipolar.savefig(io.BytesIO())
    assert "Fp1-F7, F7-T7" in text_of(only_bipolar)


def test_the_users_own_positions():
    montage = {"left_ear": (-1, 0, 1), "top": (0, 0, 1), "EEG 7": (0, 1, 1)}
    montage |= {"a": (1, 0, 1), "b": (1, 0, 1)}
    figure = scalp_map(scores_with("left_ear_alpha", [*montage, "Oz"]), montage=montage)
    np.testing.assert_allclose(peak_of(panels(figure)["alpha"]), (-0.5, 0), atol=0.02)
    assert len(marks(panels(figure)["alpha"], "electrodes")) == 3
    assert "not drawn: a, b, Oz." in text_of(figure)


def test_a_montage_by_name_moves_biosemis_c3_to_where_it_really_is():
    channels = mne.channels.make_standard_montage("biosemi128").ch_names
    figure = scalp_map(scores_with("C3_alpha", channels, ["alpha"]), montage="biosemi128")
    assert len(marks(panels(figure)["alpha"], "electrodes")) == 128
    assert (peak_of(panels(figure)["alpha"]) > 0.2).all()  # right frontal


def digitised_cap():
    """A digitiser's points: x to the nose, y to the left ear, and the origin outside the head."""
    ideal = mne.channels.make_standard_montage("spherical_1020").get_positions()

    def moved(point):
        return np.array([point[1], -point[0], point[2]]) + np.array([0.2, -0.1, 0.3])

    points = {name: moved(ideal["ch_pos"][name]) for name in ("Fz", "Cz", "Pz", "C3", "C4", "F3")}
    fiducials = {name: moved(ideal[name]) for name in ("nasion", "lpa", "rpa")}
    return mne.channels.make_dig_montage(points, **fiducials)


@pytest.mark.parametrize("as_info", [False, True])
@pytest.mark.parametrize(("channel", "place"), [("Fz", (0, 0.4)), ("C3", (-0.4, 0))])
def test_fiducials_turn_a_digitised_montage_nose_up(channel, place, as_info):
    montage = digitised_cap()
    scores = scores_with(f"{channel}_alpha", montage.ch_names, ["alpha"])
    if as_info:
        montage = mne.create_info(montage.ch_names, 100, "eeg").set_montage(montage)
    drawn = panels(scalp_map(scores, montage=montage))
    np.testing.assert_allclose(peak_of(drawn["alpha"]), place, atol=0.02)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("channel", "place"),
    [("Cz", (0, 0)), ("C3", (-0.4, 0)), ("T4", (0.8, 0)), ("Fz", (0, 0.4)), ("O1", (-0.25, -0.76))],
)
def test_the_standard_montage_of_a_real_head_is_close_to_the_ideal_one(channel, place):
    figure = scalp_map(scores_with(f"{channel}_alpha", bands=["alpha"]), montage="standard_1020")
    np.testing.assert_allclose(peak_of(panels(figure)["alpha"]), place, atol=0.1)


def test_a_montage_file_with_an_unknown_position(tmp_path):
    file = tmp_path / "cap.sfp"
    file.write_text("left -7 0 7\ntop 0 0 10\nREF 0 7 7\nlost 0 0 0\n")
    figure = scalp_map(scores_with("left_alpha", ["left", "top", "lost"]), montage=file)
    np.testing.assert_allclose(peak_of(panels(figure)["alpha"]), (-0.5, 0), atol=0.02)
    assert "not drawn: lost." in text_of(figure)


def test_electrodes_lie_where_mne_draws_them():
    channels = ["AF7", "C3", "Fz", "PO4", "TP10"]
    info = mne.create_info(channels, 100, "eeg").set_montage("spherical_1005")
    theirs = info.plot_sensors(axes=Figure().subplots(), show=False).axes[0].collections[0]
    ours = marks(panels(scalp_map(dict.fromkeys(channels, 1)))["value"], "electrodes")
    np.testing.assert_allclose(ours, theirs.get_offsets() / 0.095, atol=0.001)


def test_a_smooth_surface_stays_within_the_scores():
    drawn = panels(scalp_map(scores_with("C3_alpha"), interpolation="clough-tocher"))
    surface = drawn["alpha"].images[0].get_array()
    assert surface.min() >= 0.1 and surface.max() <= 1


def test_the_composite_lines_up_when_a_band_lacks_its_outermost_electrode():
    scores = scores_with("C3_theta", [*CAP, "P10"])
    scores[["C3_beta", "P10_beta"]] = 1, np.nan
    composite = panels(scalp_map(scores, montage="biosemi64"))["composite"]
    np.testing.assert_array_equal(peak_of(composite, plane=0), peak_of(composite, plane=2))


def test_pyplot_is_left_without_a_figure():
    before = pyplot.get_fignums()
    scalp_map(scores_with("C3_alpha")).savefig(io.BytesIO())
    assert pyplot.get_fignums() == before


@pytest.mark.parametrize("style", ["both", "panels"])
@pytest.mark.parametrize("scale", ["family", "panel"])
def test_each_scale_has_a_colour_bar_inside_the_figure(scale, style):
    scores = scores_with("C3_alpha", bands=[*BANDS, "0to50ms"])
    figure = scalp_map(scores, scale=scale, style=style, label="score", title="A title")
    drawn = panels(figure)
    tops = [drawn[name].images[0].get_clim()[1] for name in ("theta", "alpha", "0–50 ms")]
    assert tops == ([1, 1, 0.1] if scale == "family" else [0.1, 1, 0.1])
    bars = [ax for ax in drawn.values() if ax.images[0].colorbar]
    assert len(bars) == (2 if scale == "family" else 4)
    boxes = [ax.get_tightbbox().padded(-1) for ax in figure.axes]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())


def test_confirmed_inputs_are_ringed_in_their_own_panel():
    drawn = panels(scalp_map(scores_with("C3_alpha"), confirmed=["C4_beta", "age"]))
    np.testing.assert_allclose(marks(drawn["beta"], "confirmed"), [(0.4, 0)], atol=0.01)
    assert len(marks(drawn["alpha"], "confirmed")) == 0


def test_scales_for_signed_scores_masks_and_single_trials():
    signed = panels(scalp_map(scores_with("C3_alpha") - 0.3))["beta"].images[0]
    assert (signed.get_cmap().name, signed.get_clim()) == ("RdBu_r", (-0.7, 0.7))
    assert "out in" in text_of(scalp_map(scores_with("C3_alpha") > 0.5))
    trial = {"subject": "ann", "C3_alpha": 80, "Cz_alpha": None, "C3_0to50ms": -2, "Cz_0to50ms": 1}
    drawn = panels(scalp_map(trial))
    assert drawn["alpha"].images[0].get_clim() == (0, 80)
    assert drawn["0–50 ms"].images[0].get_clim() == (-2, 2)
    assert len(marks(drawn["alpha"], "no-score")) == 1


@pytest.mark.parametrize("value", [0, np.nan])
def test_scores_that_say_nothing_still_draw(value):
    assert scalp_map(scores_with("C3_alpha") * value)._repr_png_().startswith(b"\x89PNG")


def test_many_panels_are_in_order_and_do_not_overlap():
    bands = ["delta", *BANDS, "gamma"]
    times = [f"{start}to{start + 50}ms" for start in range(50, 550, 50)]
    features = bands + [f"relative_{band}" for band in bands] + times
    figure = scalp_map(scores_with("C3_alpha", bands=features).sample(frac=1, random_state=0))
    assert list(panels(figure))[:20] == [
        name.replace("_", " ").replace("to", "–").replace("ms", " ms") for name in features
    ]
    boxes = [ax.get_tightbbox() for ax in figure.axes]
    assert all(box.padded(-1).count_overlaps(boxes) == 1 for box in boxes)
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())


def test_users_text_is_never_read_as_mathematics():
    broken = r"$\nonsense{$"
    montage = {broken: (0, 1), "back": (0, -1)}
    figure = scalp_map({broken: 1, "back": 2}, montage=montage, title=broken, label=broken)
    figure.savefig(io.BytesIO(), format="svg")
    assert text_of(figure).count(broken) == 3


def test_drawing_into_given_axes():
    figure = Figure()
    left, right = figure.subplots(1, 2)
    assert scalp_map(scores_with("C3_alpha"), features="Alpha", ax=left) is figure
    scalp_map(scores_with("C4_beta"), ax=right)
    np.testing.assert_allclose(peak_of(left), (-0.4, 0), atol=0.02)
    np.testing.assert_allclose(peak_of(right, plane=2), (0.4, 0), atol=0.02)


@pytest.mark.parametrize(
    ("scores", "options", "message"),
    [
        ({"age": 1}, {}, "holds an electrode"),
        (np.ones(3), {}, "scores by name"),
        ({"Cz_alpha": "high"}, {}, "must be numbers"),
        ({"Cz_alpha": 1}, {"features": "alfa"}, "Did you mean 'alpha'"),
        ({"Cz_alpha": 1}, {"montage": "biosemi"}, "Unknown montage"),
        ({"Cz_alpha": 1}, {"montage": mne.create_info(["Cz"], 1, "eeg")}, "holds no positions"),
        ({"Cz_delta": 1}, {"style": "composite"}, "needs three features"),
        ({"Cz_alpha": 1, "Cz_beta": 1}, {"ax": Figure().subplots()}, "one panel"),
    ],
)
def test_mistakes_are_explained(scores, options, message):
    with pytest.raises(EvosiftError, match=message):
        scalp_map(scores, **options)
