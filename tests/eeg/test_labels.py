import json
import re
from itertools import product

import pandas as pd
import pytest
from eeg_signals import noisy_raw, save, threats_of
from typer.testing import CliRunner

from evosift import EvosiftError, EvosiftWarning, eeg
from evosift.cli import app
from evosift.tables.provenance import read_provenance
from evosift.tables.read import read_table


@pytest.fixture
def folder(tmp_path):
    for seed, name in enumerate(["ill/007_rest", "ill/007_task", "well/012_rest"]):
        save(noisy_raw(seconds=4, seed=seed), tmp_path / "eeg" / f"{name}.fif")
    return tmp_path / "eeg"


def per_recording(table, *columns):
    return table.drop_duplicates("recording")[list(columns)].to_numpy().tolist()


def test_a_pattern_reads_folders_and_names(folder):
    table = eeg.features(folder, pattern="{group}/{subject}_{state}.fif")
    assert per_recording(table, "subject", "group", "state") == [
        ["007", "ill", "rest"],
        ["007", "ill", "task"],
        ["012", "well", "rest"],
    ]
    assert "ill: 4 windows of 1 subject" in table.attrs["summary"]
    with pytest.raises(EvosiftError, match=r"007_task\.fif does not fit"):
        eeg.features(folder, pattern="{subject}_rest")


def test_a_sheet_as_people_type_it(folder, tmp_path):
    (tmp_path / "sheet.csv").write_text(
        "File name;Participant ID;Age;window\n"
        "C:\\study\\012_rest.fif;012;41;x\n\n007_REST;007;30;y\nill/007_task.fif ;007;30;z\n"
        "gone.fif;013;50;z\n"
    )
    table = eeg.features(folder, sheet=tmp_path / "sheet.csv")
    assert per_recording(table, "subject", "Age", "window_label") == [
        ["007", 30, "y"],
        ["007", 30, "z"],
        ["012", 41, "x"],
    ]
    assert "not found: gone.fif" in table.attrs["summary"]
    provenance = read_provenance(table)
    assert (provenance.group, provenance.unit) == ("subject", "recording")
    assert provenance.bookkeeping == [name for name in table.columns[:-1] if "C" not in name]


def test_a_sheet_of_subjects_joins_on_the_pattern(folder):
    sheet = pd.DataFrame({"Subject": [7], "score": [3.5]})
    with pytest.warns(EvosiftWarning, match="not in the sheet: 012_rest.fif"):
        table = eeg.features(folder, sheet=sheet, pattern="{subject}_*")
    assert per_recording(table, "subject", "score") == [["007", 3.5]] * 2


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ({"age": [1]}, "needs a column"),
        ({"file": ["007_rest", "007_rest.fif"], "age": [1, 2]}, "2 rows that fit 007_rest"),
        ({"file": ["007_rest"], "subject": [None]}, "no subject for 007_rest"),
        ({"file": ["other"]}, "not in the sheet"),
    ],
)
def test_an_unusable_sheet_is_explained(folder, sheet, message):
    with pytest.raises(EvosiftError, match=message):
        eeg.features(folder, sheet=pd.DataFrame(sheet))


def test_one_row_cannot_label_two_files_of_the_same_name(folder):
    save(noisy_raw(), folder / "well" / "007_rest.fif")
    with pytest.raises(EvosiftError, match="fits more than one recording"):
        eeg.features(folder, sheet=pd.DataFrame({"file": ["007_rest.fif"], "ill": [1]}))


def test_subjects_come_from_telling_names_and_otherwise_the_user_is_warned(folder, tmp_path):
    for name in ["S001R01", "S001R02", "sub-b/rest", "sub-b/task"]:
        save(noisy_raw(seconds=2), tmp_path / "named" / f"{name}.fif")
    assert eeg.features(tmp_path / "named")["subject"].tolist() == ["S001"] * 2 + ["sub-b"] * 2
    with pytest.warns(EvosiftWarning, match="No subject is known for 3 recordings"):
        eeg.features(folder)


def write_bids_recording(stem, seed):
    stem.parent.mkdir(parents=True)
    data, marks = f"{stem.name}_eeg.eeg", f"{stem.name}_eeg.vmrk"
    files = {
        "eeg.vhdr": "Brain Vision Data Exchange Header File Version 1.0\n[Common Infos]\n"
        f"DataFile={data}\nMarkerFile={marks}\nDataFormat=BINARY\nDataOrientation=MULTIPLEXED\n"
        "NumberOfChannels=3\nSamplingInterval=7812.5\n[Binary Infos]\nBinaryFormat=IEEE_FLOAT_32\n"
        "[Channel Infos]\nCh1=C3,,1,uV\nCh2=Cz,,1,uV\nCh3=C4,,1,uV\n[Comment]\n",
        "eeg.vmrk": "Brain Vision Data Exchange Marker File, Version 1.0\n[Marker Infos]\n",
        "eeg.json": json.dumps({"TaskName": "go", "PowerLineFrequency": 50}),
        "channels.tsv": "name\ttype\tunits\tstatus\n"
        "C3\tEEG\tuV\tgood\nCz\tEEG\tuV\tbad\nC4\tEOG\tuV\tgood\n",
        "events.tsv": "onset\tduration\ttrial_type\n1\t0\tleft\n3\t0\tright\n",
    }
    for ending, text in files.items():
        stem.with_name(f"{stem.name}_{ending}").write_text(text)
    (noisy_raw(seed=seed).get_data().T * 1e6).astype("<f4").tofile(stem.with_name(data))


def test_a_bids_folder_supplies_labels_channel_types_and_events(tmp_path):
    (tmp_path / "dataset_description.json").write_text('{"Name": "x", "BIDSVersion": "1.9.0"}')
    (tmp_path / "participants.tsv").write_text(
        "participant_id\tgroup\tage\nsub-01\till\t30\nsub-02\twell\tn/a\n"
    )
    for seed, place in enumerate(["sub-01", "sub-02", "derivatives/sub-01"]):
        write_bids_recording(tmp_path / place / "eeg" / f"{place[-6:]}_task-go", seed)
    table = eeg.features(tmp_path, events=["left", "right"])
    assert per_recording(table, "subject", "group", "task") == [
        ["sub-01", "ill", "go"],
        ["sub-02", "well", "go"],
    ]
    assert table["event"].tolist() == ["left", "right"] * 2
    assert table["age"].isna().tolist() == [0, 0, 1, 1]
    assert table.filter(like="_alpha").isna().all().to_dict() == {"C3_alpha": 0, "Cz_alpha": 1}


def test_recordings_are_told_from_tables(folder, tmp_path):
    (tmp_path / "table.csv").write_text("a,b\n1,2\n")
    assert eeg.is_recording(folder)
    assert all(eeg.is_recording(name) for name in ["A.EDF", "a.vhdr", "a.rd.003.gz", "a.tar.gz"])
    assert not any(eeg.is_recording(tmp_path / n) for n in ["table.csv", "t.csv.gz", "t.parquet"])
    with pytest.raises(EvosiftError, match="is not a recording"):
        eeg.features(tmp_path / "table.csv")


def test_the_command_writes_a_table_that_carries_its_recipe(folder, tmp_path):
    out = tmp_path / "table.csv"
    command = ["eeg", "features", str(folder), "--out", str(out), "--pattern", "{subject}_{state}"]
    command += ["--band", "Alpha,mu=8-12", "--band", "20:25", "--crop", "2:", "--channel", "c3,CZ"]
    result = CliRunner().invoke(app, command)
    assert "rest: 2 windows of 2 subjects" in result.output
    table = read_table(out).frame
    again = eeg.replay(read_provenance(table).recipe, folder)
    names = [
        f"{channel}_{band}" for channel in ("C3", "Cz") for band in ("alpha", "mu", "20to25Hz")
    ]
    pairs = ("C3_C3", "C3_Cz", "Cz_Cz")
    names += [f"{b}_covariance_{pair}" for b in ("alpha", "mu", "20to25Hz") for pair in pairs]
    assert list(eeg.parse_columns(table.columns).index) == names
    pd.testing.assert_frame_equal(again[names], table[names], check_dtype=False)
    assert "already exists" in str(CliRunner().invoke(app, command).exception)


def test_the_simulated_study_holds_the_planted_effect_and_no_other(tmp_path):
    study = eeg.simulate_study(tmp_path)
    table = eeg.features(study.recordings, sheet=study.sheet, n_jobs=2, families="none")
    power = table.groupby([study.target, "subject"])[list(eeg.parse_columns(table).index)].mean()
    ranks = power.rank()
    gaps = (ranks.loc["patient"].mean() - ranks.loc["control"].mean()).abs().nlargest(2) / 60
    assert gaps.index[0] == study.planted == "C3_alpha"
    assert gaps.iloc[0] > 0.4 > 0.27 > gaps.iloc[1]
    with pytest.raises(EvosiftError, match="already holds"):
        eeg.simulate_study(tmp_path)


def test_a_diagnosis_called_patient_is_not_taken_for_the_subject(folder):
    sheet = pd.DataFrame({"file": ["007_rest", "007_task", "012_rest"], "patient": [1, 1, 0]})
    table = eeg.features(folder, sheet=sheet, pattern="{subject}_*")
    assert per_recording(table, "subject", "patient") == [["007", 1], ["007", 1], ["012", 0]]


def numbered_in(top, *folders):
    for seed, (name, number) in enumerate(product(folders, ["S01", "S02"])):
        save(noisy_raw(seconds=2, seed=seed), top / name / f"{number}.fif")
    return top


@pytest.mark.parametrize(
    ("label", "folders", "n_people", "threats"),
    [
        ("group", ["a", "b"], 4, []),
        ("label", ["adhd", "controls"], 4, []),
        ("condition", ["control", "drug"], 2, []),
        ("group", ["pre", "post"], 2, []),
        ("class", ["left", "right"], 2, ["subjects_in_several_groups"]),
    ],
)
@pytest.mark.filterwarnings("ignore:Some subjects")
def test_numbers_restart_in_groups_and_not_in_visits(tmp_path, label, folders, n_people, threats):
    table = eeg.features(numbered_in(tmp_path, *folders), pattern=f"{{{label}}}/{{subject}}")
    assert table["subject"].nunique() == n_people
    assert threats_of(table) == threats
    assert eeg.replay(read_provenance(table).recipe, tmp_path)["subject"].equals(table["subject"])


def test_a_sheet_must_tell_restarting_numbers_apart(tmp_path):
    options = {"recordings": numbered_in(tmp_path, "a", "b"), "pattern": "{group}/{subject}"}
    sheet = pd.DataFrame({"subject": ["S01", "S02"] * 2, "group": [*"bbaa"], "age": [1, 2, 3, 4]})
    assert eeg.features(**options, sheet=sheet)["age"].tolist() == [3, 4, 1, 2]
    with pytest.raises(EvosiftError, match="fits both a/S01 and b/S01"):
        eeg.features(**options, sheet=sheet[:2])


def test_a_person_whose_diagnosis_changes_stays_one_person(tmp_path):
    files = ["2020/S01", "2021/S01", "2020/S02", "2021/S02"]
    sheet = pd.DataFrame({"file": files, "diagnosis": ["well", "ill", "well", "well"]})
    with pytest.warns(EvosiftWarning, match="more than one value of 'diagnosis'"):
        table = eeg.features(numbered_in(tmp_path, "2020", "2021"), sheet=sheet)
    assert table["subject"].nunique() == 2


@pytest.mark.filterwarnings("ignore:No subject is known")
def test_threats_travel_with_stacked_tables_and_name_nobody(folder):
    unknown = eeg.features(folder)
    repeated = eeg.features({"S01": noisy_raw(), "S02": noisy_raw()})
    stacked = pd.concat([unknown, repeated, unknown])
    assert threats_of(stacked) == ["unknown_subjects", "repeated_recordings"]
    assert not re.search("007|S01|fif", str(read_provenance(stacked).threats))
