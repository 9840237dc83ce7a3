import pandas as pd
import pytest
from papers.marks_listing import HEADER, TITLE, students, write

from evosift import EvosiftError
from evosift.studies.papers.listing import read_listing


def test_reads_marks_and_gaps(tmp_path):
    frame = read_listing(write(tmp_path / "marks.txt"))
    assert list(frame) == HEADER.split() and len(frame) == 100
    assert frame.loc[0, "Regno"] == "0170001"
    assert frame[["Tutgroup", "mid", "final"]].isna().sum().tolist() == [5, 0, 1]
    assert frame.loc[0, "mid"] == float(students()[0].split()[13])


@pytest.mark.parametrize(
    "lines",
    [
        students(),
        [HEADER.upper(), *students(), "", "End of listing"],
        [f'"{line}",,\r' for line in [*TITLE, *students()]],
        ["\ufeff" + students()[0], "", *(line.replace("  ", "\t") for line in students()[1:])],
    ],
    ids=["no title", "footer", "through a spreadsheet", "tabs"],
)
def test_other_ways_of_saving_it_read_the_same(tmp_path, lines):
    clean = read_listing(write(tmp_path / "clean.txt"))
    pd.testing.assert_frame_equal(read_listing(write(tmp_path / "other.csv", lines)), clean)


@pytest.mark.parametrize("at", [0, 7])
def test_a_short_line_is_named_and_not_skipped(tmp_path, at):
    lines = students()
    lines[at] = lines[at].rsplit(maxsplit=1)[0]
    with pytest.raises(EvosiftError, match=f"Line {at + 6} of .* 16 fields"):
        read_listing(write(tmp_path / "marks.txt", [*TITLE, *lines]))


def test_another_table_of_16_columns_is_no_listing(tmp_path):
    header = " ".join(f"x{at}" for at in range(16))
    assert read_listing(write(tmp_path / "other.txt", [header, *students()])) is None
