import json

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
from eeg_signals import alpha_at_c3, assert_alpha, threats_of
from typer.testing import CliRunner

from evosift import EvosiftError, EvosiftWarning, eeg
from evosift.cli import app
from evosift.tables.provenance import read_provenance

pytestmark = pytest.mark.filterwarnings("error::evosift.EvosiftWarning")
NAMES = ["C3", "Cz", "C4"]
FRAME = pd.DataFrame(dict(alpha_at_c3(4))).round(3)
SECONDS = np.arange(512) / 128


def save_version_73(path, values):
    with h5py.File(path, "w", userblock_size=512) as file:
        file.create_dataset("x", data=values.T).attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


WRITERS = {
    "a.npy": np.save,
    "a.mat": lambda path, values: scipy.io.savemat(path, {"x": values, "xyz": np.eye(3)}),
    "struct.mat": lambda path, values: scipy.io.savemat(path, {"s": {"x": values, "Fs": 128}}),
    "hdf.mat": save_version_73,
    "a.txt": np.savetxt,
    "a.csv": lambda path, values: np.savetxt(path, values, "%.3f", ","),
    "volts.tsv": lambda path, values: np.savetxt(path, values / 1e6, delimiter="\t"),
    "pandas.csv": lambda path, values: pd.DataFrame(values).to_csv(path),
    "numbered.csv": lambda path, values: pd.DataFrame(values).to_csv(path, index=False),
    "german.csv": lambda path, values: pd.DataFrame(values).to_csv(
        path, sep=";", decimal=",", header=False, index=False
    ),
}


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("name", WRITERS)
def test_a_matrix_in_any_file_and_either_way_round(tmp_path, name, turned):
    WRITERS[name](tmp_path / name, FRAME.to_numpy().T if turned else FRAME.to_numpy())
    table = eeg.features(tmp_path, rate=128, channel_names=NAMES)
    assert_alpha(table, 2)
    again = eeg.replay(read_provenance(table).recipe, tmp_path / name)
    pd.testing.assert_frame_equal(again.filter(like="C"), table.filter(like="C"))


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("names", [None, NAMES])
def test_a_header_names_the_channels_and_a_clock_shows_pauses(tmp_path, turned, names):
    frame = FRAME[["C4", "C3", "Cz"]].set_index(1000 * (SECONDS + 7 * (SECONDS >= 1.5)))
    (frame.T if turned else frame).to_csv(tmp_path / "a.txt", sep="\t")
    table = eeg.features(tmp_path, rate=128, channel_names=names)
    assert_alpha(table, 1)
    assert table["start"].tolist() == [8.5]
    with pytest.raises(EvosiftError, match="means 128 Hz and not 125 Hz"):
        eeg.features(tmp_path, rate=125)


def test_a_column_of_markers_gives_events(tmp_path):
    FRAME.assign(Marker=(SECONDS == 1) * 4, note="x").to_csv(tmp_path / "a.csv", index=False)
    assert eeg.features(tmp_path, rate=128, events=4)["start"].tolist() == [1]


def test_a_matlab_file_may_state_its_rate_and_names(tmp_path):
    content = {"x": FRAME.to_numpy(), "srate": 128, "labels": np.array(NAMES, object)}
    scipy.io.savemat(tmp_path / "a.mat", content | {"raw": FRAME.to_numpy() * 2})
    assert_alpha(eeg.features(tmp_path, variable="x"), 2)
    with pytest.raises(EvosiftError, match=r"x \(512, 3\), raw.*--variable"):
        eeg.features(tmp_path)
    with pytest.raises(EvosiftError, match="sampled at 128 Hz"):
        eeg.features(tmp_path, variable="x", rate=256)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("cap.ced", "Number\tlabels\ttheta\t\n3\tC4\t90\t\n1\tC3\t-90\t\n2\tCz\t0\t\n"),
        ("cap.locs", "2 0 0 Cz..\n1 -90 0.25 C3..\n3 90 0.25 C4..\n"),
        ("cap.sfp", "FidNz 0 9 0\nC3 -6 0 6\nCz 0 0 9\nC4 6 0 6\n"),
        ("cap.txt", "Site Theta Phi\nC3 -46 0\nCz 0 0\nC4 46 0\n"),
        ("cap.tsv", "name\ttype\nC3\tEEG\nCz\tEEG\nC4\tEEG\n"),
        ("cap.csv", "channel,label\n3,C4\n2,Cz\n1,C3\n"),
        ("lines.txt", "C3\r\nCz\r\nC4\r\n"),
        ("line.txt", "C3, Cz, C4"),
    ],
)
def test_channel_names_from_a_file_that_the_recipe_does_not_mention(tmp_path, name, text):
    np.save(tmp_path / "7.npy", FRAME.to_numpy())
    (tmp_path / name).write_text(text)
    pattern = f"{tmp_path}/{{subject}}"
    table = eeg.features(tmp_path, rate=128, channel_names=tmp_path / name, pattern=pattern)
    assert_alpha(table, 2)
    recipe = read_provenance(table).recipe
    assert recipe["channels"] == NAMES
    assert tmp_path.name not in json.dumps(recipe)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "--rate"),
        ({"rate": 0}, "rate must be above 0"),
        ({"rate": 128, "channel_names": "F3,F4"}, "3 channels .* 2 channel names"),
        ({"rate": 128, "channel_names": "C3,c3,Cz"}, "C3 twice"),
        ({"rate": 128, "channel_names": "Cz,C3,Pz"}, "calls a channel C3 that .* call Cz"),
        ({"rate": 128, "channel_names": "gone.ced"}, "Cannot read channel names from gone.ced"),
        ({"rate": 128, "unit": "kg"}, "Unknown unit"),
        ({"rat": 128}, "Did you mean 'rate'"),
    ],
)
def test_mistakes_are_explained(tmp_path, options, message):
    FRAME.to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(EvosiftError, match=message):
        eeg.features(tmp_path / "a.csv", **options)


def test_other_text_in_the_folder_is_named_and_units_that_differ_are_a_threat(tmp_path):
    FRAME.to_csv(tmp_path / "S01.csv")
    (FRAME / 1e6).to_csv(tmp_path / "S02.csv")
    (tmp_path / "README.txt").write_text("Two people at rest.")
    (tmp_path / "sheet.csv").write_text("subject,age\nS01,30\nS02,40\n")
    with pytest.warns(EvosiftWarning, match=r"numbers: README\.txt\.$|may not share a unit"):
        table = eeg.features(tmp_path, rate=128, sheet=tmp_path / "sheet.csv")
    assert_alpha(table, 4)
    assert "scale" in threats_of(table)


def test_the_command_reads_matrices_and_a_model_tells_them_from_its_tables(tmp_path):
    matrix, out = tmp_path / "ill" / "ann.csv", tmp_path / "table.csv"
    matrix.parent.mkdir()
    FRAME.to_csv(matrix, header=False, index=False)
    command = ["eeg", "features", str(tmp_path), "--pattern", "{diagnosis}/{subject}.csv"]
    command += ["--rate", "128", "--channel-names", "C3,Cz,C4", "--out", str(out)]
    assert "ill: 2 windows of 1 subject" in CliRunner().invoke(app, command).output
    recipe = read_provenance(pd.read_csv(out)).recipe
    assert eeg.is_recording(matrix, recipe)
    assert not eeg.is_recording(matrix) and not eeg.is_recording(out, recipe)


def test_a_header_may_state_each_channels_unit(tmp_path):
    frame = (FRAME * [1000, 1, 1e-3]).set_axis(["C3 (nV)", "Cz_uV", "C4[mV]"], axis=1)
    frame.to_csv(tmp_path / "a.csv", index=False)
    table = eeg.features(tmp_path, rate=128)
    assert_alpha(table, 2)
    assert table[["Cz_beta", "C4_beta"]].stack().between(0.02, 0.2).all()


def test_a_clock_never_takes_the_place_of_a_missing_channel(tmp_path):
    np.save(tmp_path / "a.npy", np.column_stack([SECONDS, FRAME[["C3", "Cz"]]]))
    assert_alpha(eeg.features(tmp_path, rate=128, channel_names="t,C3,Cz"), 2)
    with pytest.raises(EvosiftError, match="only rises counts as the time"):
        eeg.features(tmp_path, rate=128, channel_names=NAMES)


@pytest.mark.parametrize("spelling", ["", "NaN"])
@pytest.mark.parametrize("turned", [False, True])
def test_time_passes_in_samples_that_every_channel_lacks(tmp_path, spelling, turned):
    frame = FRAME.mask((FRAME.index.to_series() // 10 == 5), axis=0)
    (frame.T if turned else frame).to_csv(
        tmp_path / "a.csv", index=turned, header=not turned, na_rep=spelling
    )
    assert eeg.features(tmp_path, rate=128)["start"].tolist() == [2]


@pytest.mark.parametrize(
    ("clock", "starts"), [(SECONDS % 2.5, [0]), (np.arange(512) % 200, [0, 2])]
)
def test_a_time_that_starts_again_is_a_break_and_a_counter_that_wraps_is_not(
    tmp_path, clock, starts
):
    np.save(tmp_path / "a.npy", np.column_stack([clock, FRAME]))
    assert eeg.features(tmp_path, rate=128, channel_names=NAMES)["start"].tolist() == starts
