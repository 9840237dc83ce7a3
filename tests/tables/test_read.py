import gzip

import numpy as np
import pandas as pd
import pytest

from evosift.errors import EvosiftError
from evosift.tables import limits
from evosift.tables.cells import tidy_frame
from evosift.tables.read import ReadOptions, read_table

CLEAN = pd.DataFrame(
    {
        "town": ["Zürich", "Lyon", "Genève"] * 8,
        "age": np.arange(20, 44),
        "income": np.arange(24) * 250.5 - 1500.25,
        "outcome": ["yes", "no"] * 12,
    }
)
CSV = CLEAN.to_csv(index=False, lineterminator="\n")
HEADER, BODY = CSV.split("\n", 1)


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", text_columns=(), **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, ReadOptions(**options), text_columns=text_columns)

    return read


def with_income(spell, **options):
    return CLEAN.assign(income=CLEAN["income"].map(spell)).to_csv(index=False, **options)


def european(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


SAVINGS = {
    "windows": ("\ufeff" + CSV.replace("\n", "\r\n")),
    "old mac": CSV.replace("\n", "\r"),
    "doubled line ends": CSV.replace("\n", "\r\r\n"),
    "utf-16 with tabs": CSV.replace(",", "\t").encode("utf-16"),
    "cp1252": CSV.encode("cp1252"),
    "bars": CSV.replace(",", "|"),
    "space after commas": CSV.replace(",", ", "),
    "all quoted": CLEAN.to_csv(index=False, quoting=1),
    "quotes after spaces": CLEAN.to_csv(index=False, quoting=2).replace(",", ", "),
    "separator line": "sep=;\n" + CSV.replace(",", ";"),
    "decimal commas": CLEAN.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": CLEAN.to_csv(index=False, decimal=","),
    "thousands commas": with_income("{:,}".format),
    "thousands points": with_income(european, sep=";"),
    "thousands spaces": with_income(lambda v: european(v).replace(".", "\u202f"), sep=";"),
    "accounting": with_income(lambda v: f"(${-v:,})" if v < 0 else f"${v:,}"),
    "typographic minus": CSV.replace("-", "−"),
    "unit in cells": with_income("{} CHF".format),
    "title": "Survey of 2024\n\n" + CSV,
    "padded title": "Survey,,,\nRows,24,,\n,,,\n" + CSV,
    "comments": "# made by a script, v2\n" + CSV + "# the end\n",
    "group names": "person,,money,\n" + CSV,
    "units": f"{HEADER}\n,(years),(CHF),\n{BODY}",
    "dashes for units": f"{HEADER}\n,-,-,\n{BODY}",
    "empty rows": f"{HEADER}\n\n,,,\n{BODY}  \n,,,\n",
    "totals": CSV + "Total,756,33132.0,\nMean,31.5,1380.5,\n",
    "unlabelled total": CSV + f",{CLEAN['age'].sum()},{CLEAN['income'].sum()},\n",
    "footnote": CSV + "\nSource: the town hall,,,\n",
    "joined files": CLEAN[:9].to_csv(index=False) + CLEAN[9:].to_csv(index=False),
    "saved index": CLEAN.to_csv(),
    "row names from R": CLEAN.to_csv(sep="\t", index_label=False),
    "trailing separators": CSV.replace("\n", ",\n"),
    "trailing separators below the header": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "padded names": CSV.replace("age,", " age ,"),
    "odd spellings": CSV.replace("Lyon", " LYON", 1).replace("ü", "u\u0308", 1),
}


@pytest.mark.parametrize("way", SAVINGS)
def test_a_table_saved_another_way_reads_the_same(read, way):
    pd.testing.assert_frame_equal(read(SAVINGS[way]).frame, CLEAN, check_exact=True)


def test_aligned_columns_and_gzip(read):
    aligned = read(CLEAN.to_string(index=False), "table.txt").frame
    pd.testing.assert_frame_equal(aligned, CLEAN)
    pd.testing.assert_frame_equal(read(gzip.compress(CSV.encode()), "t.CSV.GZ").frame, CLEAN)


@pytest.mark.parametrize(
    ("encoding", "word"), [("cp1251", "Москва"), ("cp932", "東京都新宿区"), ("utf-8", "東京 ✅")]
)
def test_other_scripts(read, encoding, word):
    text = CSV.replace("Zürich", word).replace("è", "e")
    assert read(text.encode(encoding)).frame["town"][0] == word


@pytest.mark.parametrize("footer", ["", "A remark at the end\n"])
def test_floats_are_exact_on_the_quick_and_the_careful_path(read, footer):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300, 3)) * 10.0 ** rng.integers(-30, 30, (300, 3)))
    frame.columns = ["a", "b", "c"]
    pd.testing.assert_frame_equal(
        read(frame.to_csv(index=False) + footer).frame, frame, check_exact=True
    )


@pytest.mark.parametrize(
    ("text", "names", "n_rows"),
    [
        (BODY, ["x0", "x1", "x2", "x3"], 24),
        ("Lyon,?,.,no\n" + BODY, ["x0", "x1", "x2", "x3"], 25),
        ("Lyon,,,\n" + BODY, None, None),
        ("1,5;2,5\n3,5;4,25\n7,5;1,5\n", ["x0", "x1"], 3),
        ("e,x,s\np,x,y\ne,b,s\np,b,y\n", ["x0", "x1", "x2"], 4),
        ("kind,cap\ne,x\np,x\ne,b\n", ["kind", "cap"], 3),
        ("0,1,2\n.5,.1,.3\n.2,.9,.4\n", ["0", "1", "2"], 2),
        ("400,450,500,fat\n.5,.1,.3,7\n.2,.9,.4,8\n", ["400", "450", "500", "fat"], 2),
        ("town,2019,2020,outcome\n" + BODY, ["town", "2019", "2020", "outcome"], 24),
        ("n,likes\n1,x;y\n2,z;w\n3,k;l\n", ["n", "likes"], 3),
        ("who,a,b\nS 1,1,2\nS 2,3,4\nS 3,,\n", ["who", "a", "b"], 3),
        ("age\n31\n", ["age"], 1),
        ("town,age,income\nLyon,,\n", ["town", "age", "income"], 1),
        ("town,age\nLyon,unknown\nBern,3\nRome,4\nOslo,5\n", ["town", "age"], 4),
        ("a,a,A,a.1\n1,2,3,4\n", ["a", "a.2", "A", "a.1"], 1),
        ("who,age,score\nAnn,3,4\nBob,5,6\nMax,7,8\n", ["who", "age", "score"], 3),
    ],
)
def test_the_header_is_found(read, text, names, n_rows):
    if names is None:
        with pytest.raises(EvosiftError, match="--no-header"):
            read(text)
    else:
        frame = read(text).frame
        assert (list(frame), len(frame)) == (names, n_rows)


def test_options_overrule(read):
    assert len(read("0,1,2\n5,1,3\n", header_row=0).frame) == 2
    assert list(read("a,b\n7,3\n1,2\n", header_row=2).frame) == ["7", "3"]
    assert read("a:b\n1:2\n", separator=":").frame["b"][0] == 2
    assert read("a,b\nŁ,2\n".encode("cp1250"), encoding="cp1250").frame["a"][0] == "Ł"


@pytest.mark.parametrize(("cell", "mark"), [("1.234", ","), ("1,234", ".")])
def test_a_doubtful_mark_is_refused_until_it_is_given(read, cell, mark):
    text = f"a;b\n{cell};1\n950;2\n"
    with pytest.raises(EvosiftError, match=f"'a', {cell} .*--decimal"):
        read(text)
    assert list(read(text, decimal=mark).frame["a"]) == [1234, 950]


def test_other_columns_settle_a_doubtful_mark(read):
    assert list(read("a;b\n1.234;0,5\n950;2\n").frame["a"]) == [1234, 950]


def test_a_stray_word_far_down_is_refused_until_it_is_declared(read):
    text = "a,b,note\n" + f"1,2.5,{'x' * 2000}\n3,4.5,y\n" * 600 + "5,oops,y\n7,?,y\n9,0,y\n"
    with pytest.raises(EvosiftError, match=r"'b'.*--missing 'oops'"):
        read(text).settled()
    table = read(text, missing="oops").settled()
    assert table.frame["b"].sum() == 4200
    assert table.frame["b"].isna().sum() == 2
    assert "1 cell of 'b'" in table.notes[0]


def test_long_whole_numbers_keep_every_digit(read):
    accounts = [1234567890123456789, 1234567890123456788]
    assert list(read("account,b\n{},1\n{},2\n".format(*accounts)).frame["account"]) == accounts


def test_labels_stay_as_written(read):
    text = "Who,sample_id,region,x\n1.1,007,NA,1\n1.10,07,EU,NA\n2,7,None,3\n"
    frame = tidy_frame(read(text, text_columns=["who", "absent"]).frame).frame
    assert list(frame["Who"]) == ["1.1", "1.10", "2"]
    assert list(frame["sample_id"]) == ["007", "07", "7"]
    assert list(frame["region"]) == ["NA", "EU", "None"]
    assert list(frame["x"].isna()) == [False, True, False]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "t.csv", "is empty"),
        ("\n\n", "t.csv", "is empty"),
        (HEADER, "t.csv", "no rows of data"),
        (CSV + "Lyon,3,4,5,no\n", "t.csv", "Line 26 has 5 cells"),
        (CSV + "Lyon,3", "t.csv", "Line 26 has 2 cells"),
        (CSV + "Lyon", "t.csv", "Line 26 has 1 cell"),
        (CSV + BODY * 10 + 'Lyon,3,4,"no\n' + BODY, "t.csv", "line 266 .* quotation"),
        ("x,y\n1,2\n3,4\n\na,b,c\n1,2,3\n", "t.csv", "--header-row 5"),
        (CSV, "t.xlsx", "format that its name says"),
        (CSV, "t.parquet", "format that its name says"),
        (gzip.compress(CSV.encode())[:-20], "t.csv.gz", "is complete"),
        (bytes(range(256)) * 9, "t.csv", "not text"),
        ("{}", "t.json", "Save the table as CSV"),
    ],
    ids=lambda value: repr(value[-14:]),
)
def test_a_broken_file_is_refused_with_its_cause(read, content, name, message):
    with pytest.raises(EvosiftError, match=f"{name}.*{message}"):
        read(content, name)


def test_a_misspelt_file_gets_a_suggestion(read, tmp_path):
    read(CSV)
    with pytest.raises(EvosiftError, match=r"Did you mean 'table\.csv'"):
        read_table(tmp_path / "tabel.csv")


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS"])
def test_limits(read, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 3)
    for content, name in ((CSV, "t.csv"), (CLEAN.to_parquet(), "t.parquet")):
        with pytest.raises(EvosiftError, match="the limit is 3"):
            read(content, name)


def test_parquet_keeps_a_named_index_only(read):
    for frame in (CLEAN.set_index("town"), CLEAN.set_axis(CLEAN.index[::-1].to_list())):
        pd.testing.assert_frame_equal(read(frame.to_parquet(), "t.parquet").frame, CLEAN)


def test_sheets(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        pd.DataFrame({"About": ["Made in 2024"]}).to_excel(book, sheet_name="Notes", index=False)
        CLEAN.to_excel(book, sheet_name="Wave 1", index=False, startrow=2, startcol=1)
    for options in (ReadOptions(), ReadOptions(header_row=3)):
        pd.testing.assert_frame_equal(read_table(path, options).frame, CLEAN)
    with pd.ExcelWriter(path, engine="openpyxl", mode="a") as book:
        CLEAN[:10].to_excel(book, sheet_name="Wave 2", index=False)
    with pytest.raises(EvosiftError, match=r"'Wave 1', 'Wave 2'.*--sheet"):
        read_table(path)
    assert [len(read_table(path, ReadOptions(sheet=s)).frame) for s in ("wave2", "2")] == [10, 24]


def test_stored_and_typed_numbers_in_one_sheet_column(tmp_path):
    pd.DataFrame({"a": [1.234, "2,5", 3], "b": [1, 2, 3]}).to_excel(
        tmp_path / "t.xlsx", index=False, engine="openpyxl"
    )
    assert list(read_table(tmp_path / "t.xlsx").frame["a"]) == [1.234, 2.5, 3]


@pytest.mark.parametrize(
    ("name", "shape", "n_numeric", "n_missing"),
    [
        ("student-mat.csv", (395, 33), 16, 0),
        ("winequality-red.csv", (1599, 12), 12, 0),
        ("parkinsons.data", (195, 24), 23, 0),
        ("Concrete_Data.xls", (1030, 9), 9, 0),
        ("adult_first_2000.data", (2000, 15), 6, 285),
    ],
)
def test_files_as_published(shared_data, name, shape, n_numeric, n_missing):
    frame = read_table(shared_data / "as_saved" / name).frame
    assert frame.shape == shape
    assert frame.select_dtypes("number").shape[1] == n_numeric
    assert frame.isna().sum().sum() == n_missing
