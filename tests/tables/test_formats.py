"""Workbooks as a person sees them, and the files of statistics packages."""

import datetime
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from evosift.errors import EvosiftError
from evosift.tables.read import ReadOptions, read_table
from evosift.tables.schema import Schema


def workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def test_a_workbook_means_what_the_same_text_means(tmp_path):
    hours = datetime.timedelta(hours=1)
    book = workbook(
        [
            ["share", "printed", "stay", "born"],
            [0.07, 7, datetime.time(2, 30), datetime.date(1931, 5, 17)],
            [0.335, 33.5, 26.5 * hours, "1899-12-01"],
            ["12%", 12, 100 * hours, datetime.date(2001, 2, 3)],
        ]
    )
    for row in list(book.active.rows)[1:]:
        row[0].number_format, row[1].number_format = "0.0%", '0.0"%"'
    book.save(tmp_path / "t.xlsx")
    (tmp_path / "t.csv").write_text(
        "share,printed,stay,born\n7%,7,2:30,17/05/1931\n33.5%,33.5,26:30,01/12/1899\n"
        "12%,12,100:00,03/02/2001\n"
    )
    frame = read_table(tmp_path / "t.xlsx").settled().frame
    pd.testing.assert_frame_equal(frame, read_table(tmp_path / "t.csv").frame, check_exact=True)
    assert list(frame["share"]) == [7, 33.5, 12]


def test_merged_cells_hold_their_value_in_every_row(tmp_path):
    book = workbook(
        [
            ["A title over the whole table"],
            ["who", "pressure", None],
            [None, "upper", "lower"],
            ["Ann", 120, 80],
            [None, 125, 85],
            ["Bob", 140, 90],
            [None, 145, 95],
        ]
    )
    for cells in ("A1:C1", "A2:A3", "B2:C2", "A4:A5", "A6:A7"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "t.xlsx")
    frame = read_table(tmp_path / "t.xlsx").frame
    assert list(frame) == ["who", "upper", "lower"]
    assert list(frame["who"]) == ["Ann", "Ann", "Bob", "Bob"]


def test_a_hidden_sheet_is_read_only_by_name(tmp_path):
    book = workbook([["a", "b"], *([row, 2] for row in range(30))])
    book.active.title, book.active.sheet_state = "Old", "hidden"
    shown = book.create_sheet("New")
    shown.append(["a", "b"])
    shown.append([5, 6])
    book.active = 1
    book.save(path := tmp_path / "t.xlsx")
    sheets = (None, 1, "Old")
    assert [len(read_table(path, ReadOptions(sheet=s)).frame) for s in sheets] == [1, 1, 30]
    book["Old"].sheet_state = "visible"
    book.save(path)
    with pytest.raises(EvosiftError, match="--sheet"):
        read_table(path)


def test_percentages_and_merged_cells_in_opendocument(tmp_path):
    def text(word, span=""):
        opening = f'<table:table-cell office:value-type="string" {span}>'
        return f"{opening}<text:p>{word}</text:p></table:table-cell>"

    share = '<table:table-cell office:value-type="percentage" office:value="0.25"/>'
    rows = [
        text("who") + text("share"),
        text("Ann", 'table:number-rows-spanned="2"') + share,
        "<table:covered-table-cell/>" + share,
    ]
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            '<table:table table:name="S">'
            + "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
            + "</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    frame = read_table(tmp_path / "t.ods").frame
    assert frame.to_dict("list") == {"who": ["Ann", "Ann"], "share": [25, 25]}


SURVEY = pd.DataFrame(
    {
        "sex": [1.0, 2, 2, 1],
        "pain": [0.0, 4, 10, 88],
        "weight": [70.5, 999, 80, 61],
        "seen": [datetime.date(1950, 1, day) for day in (1, 2, 3, 4)],
    }
)
LABELS = {"sex": {1: "male", 2: "female"}, "pain": {0: "no pain", 10: "worst", 88: "Refused"}}


@pytest.mark.parametrize("ending", ["sav", "dta"])
def test_labels_of_values_and_variables(tmp_path, ending):
    write, path = getattr(pyreadstat, f"write_{ending}"), tmp_path / f"t.{ending}"
    write(SURVEY, path, column_labels={"weight": "Weight at entry"}, variable_value_labels=LABELS)
    frame = read_table(path).frame
    assert list(frame["sex"]) == ["male", "female", "female", "male"]
    np.testing.assert_array_equal(frame["pain"], [0, 4, 10, np.nan])
    assert frame["seen"][0] == pd.Timestamp("1950-01-01")
    assert Schema.of(frame).inputs[2].notation.label == "Weight at entry"
    assert list(read_table(path, ReadOptions(number="sex")).frame["sex"]) == [1, 2, 2, 1]


def test_declared_missing_codes_hold_for_new_rows_too(tmp_path):
    pyreadstat.write_sav(SURVEY, tmp_path / "t.sav", missing_ranges={"weight": [999]})
    frame = read_table(tmp_path / "t.sav").frame[["weight"]]
    for rows in (frame, SURVEY):
        np.testing.assert_array_equal(Schema.of(frame).read(rows)[:, 0], [70.5, np.nan, 80, 61])


def test_sas_transport(tmp_path):
    pyreadstat.write_xport(SURVEY, tmp_path / "t.xpt")
    assert list(read_table(tmp_path / "t.xpt").frame["weight"]) == list(SURVEY["weight"])


@pytest.mark.parametrize("ending", ["sav", "dta", "sas7bdat", "xpt", "por"])
def test_a_file_of_another_kind_is_refused(tmp_path, ending):
    SURVEY.to_csv(tmp_path / f"t.{ending}")
    with pytest.raises(EvosiftError, match="format that its name says"):
        read_table(tmp_path / f"t.{ending}")
