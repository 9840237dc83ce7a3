import csv
import os

import numpy as np
import pandas as pd
import pytest

from evosift.errors import EvosiftError
from evosift.tables.provenance import Provenance, read_provenance
from evosift.tables.read import read_table
from evosift.tables.write import check_writable, write_table, writing_whole

FORMULAS = ["=1+1", "@SUM(A1)", "+cmd|x", "-2+3", "'=quoted"]
HARMLESS = ["-1", "<=50K", "-", "+1.5e3", "it's", 'a, "b"\tc', "two\nlines", "NA"]


@pytest.mark.parametrize("ending", [".csv", ".TSV", ".csv.gz", ".parquet"])
def test_what_is_written_is_read_back(tmp_path, ending):
    n_rows = len(FORMULAS + HARMLESS)
    frame = pd.DataFrame(
        {
            "=label": FORMULAS + HARMLESS,
            "x": np.append(np.random.default_rng(0).normal(size=n_rows - 1), np.nan),
            "n": np.arange(n_rows) - 3,
            "flag": np.arange(n_rows) > 2,
            "day": pd.date_range("2024-01-01", periods=n_rows, unit="us"),
        }
    )
    path = tmp_path / "new" / f"table{ending}"
    write_table(Provenance("n").attach(frame), path)
    back = read_table(path).frame
    pd.testing.assert_frame_equal(back[frame.columns], frame, check_exact=True)
    assert read_provenance(back).group == "n"


@pytest.mark.parametrize("dtype", ["str", object, "category"])
def test_only_formulas_are_guarded(tmp_path, dtype):
    cells = [*FORMULAS, *HARMLESS, "a\r=1+1"]
    write_table(pd.DataFrame({"=a": cells}, dtype=dtype), tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="") as file:
        written = [cell for (cell,) in csv.reader(file)]
    assert written == ["'=a", *(f"'{cell}" for cell in FORMULAS), *HARMLESS, "a\r=1+1"]


def test_nothing_is_overwritten_unasked_or_by_a_failed_write(tmp_path, monkeypatch):
    path, frame = tmp_path / "t.csv", pd.DataFrame({"a": [1]})
    path.write_text("precious")
    with pytest.raises(EvosiftError, match="--overwrite"):
        write_table(frame, path)

    def full_disk(_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", full_disk)
        with pytest.raises(EvosiftError, match="No space left"):
            write_table(frame, path, overwrite=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["precious"]
    write_table(frame, path, overwrite=True)
    assert path.read_text().split() == ["a", "1"]


@pytest.mark.parametrize(
    ("name", "message"),
    [("t.docx", "End it in"), ("folder.csv", "is a folder"), ("file/t.csv", "Cannot write")],
)
def test_a_hopeless_path_is_refused_early(tmp_path, name, message):
    (tmp_path / "folder.csv").mkdir()
    (tmp_path / "file").touch()
    with pytest.raises(EvosiftError, match=message):
        check_writable(tmp_path / name, overwrite=True)


@pytest.mark.parametrize(
    ("failure", "seen"),
    [(OSError(28, "No space left"), EvosiftError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_any_file_is_replaced_whole_or_not_at_all(tmp_path, failure, seen):
    path = tmp_path / "new" / "report.html"
    with writing_whole(path) as draft:
        draft.write_text("old")
        assert not path.exists()
    with pytest.raises(seen), writing_whole(path) as draft:
        draft.write_text("half of the n")
        raise failure
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_a_forbidden_folder_is_asked_only_once_on_windows(tmp_path, monkeypatch):
    attempts = []

    def forbid(name, *_, **__):
        attempts.append(name)
        raise PermissionError(13, "Access is denied")

    class Windows:
        name, open, mkdir = "nt", staticmethod(forbid), staticmethod(forbid)

        def __getattr__(self, name):
            return getattr(os, name)

    with monkeypatch.context() as patch:
        patch.setattr("tempfile._os", Windows())
        patch.setattr("os.mkdir", forbid)
        with pytest.raises(EvosiftError, match="Access is denied"):
            write_table(pd.DataFrame({"a": [1]}), tmp_path / "t.csv")
    assert len(attempts) == 1
