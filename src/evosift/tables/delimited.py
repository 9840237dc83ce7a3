"""Read the cells of a delimited text file.

The ``csv`` module defines what is read. Arrow is the quick way to a regular file's cells.
"""

import csv
import gzip
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import batched, chain, islice, pairwise
from pathlib import Path
from typing import Any

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from evosift.config import ReadOptions
from evosift.errors import EvosiftError, counted, listing
from evosift.tables import limits
from evosift.tables.gaps import NO_NUMBER
from evosift.tables.layout import HEAD_ROWS, Sheet, TableLayout, find_layout, table_mark
from evosift.tables.margins import SUMMARY
from evosift.tables.names import expand_patterns, named_like_code
from evosift.tables.notation import Notation
from evosift.tables.numerals import DOUBTFUL, PLAIN
from evosift.tables.write import unguard_formula

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "cp1251", "cp932", "gb18030", "cp949"]
_SAMPLE_BYTES = 1 << 20  # most tables fit whole, and larger ones are judged by their start
_MIN_SAMPLE_ROWS = 30  # however long the lines, the sample must reach past titles into the data
_CHUNK_CELLS = 1_000_000


def read_delimited(path: Path, options: ReadOptions, text_columns: list[str]) -> Sheet:
    """Return the cells under the header, with blank lines among them as empty rows."""
    n_lines = _count_lines(path)
    encoding = options.encoding or _encoding(path)
    with io.TextIOWrapper(_open(path), encoding, newline="") as text:
        lines = [text.readline().removeprefix("\ufeff"), *text.readlines(_SAMPLE_BYTES)]
        lines += islice(text, max(0, _MIN_SAMPLE_ROWS + (options.header or 0) - len(lines)))
        separator = options.separator or _separator(lines, path)
        rest = _rows(chain(lines, text), separator)
        head = list(islice(rest, len(lines)))
        rows = [row for _, row in head]
        limits.check_size(1, max(map(len, rows), default=0))
        layout = find_layout(rows[: HEAD_ROWS + (options.header or 0)], options)
        sample = [row for row in rows[layout.start :] if any(row)]
        names = [unguard_formula(name) for name in _column_names(layout, sample, separator)]
        limits.check_size(n_lines - layout.start, len(names))
        mark, notes, cells = options.decimal or table_mark(sample), list(layout.notes), None
        # Arrow knows neither columns that spaces align, nor a quotation mark after a space.
        if encoding == "utf_8" and separator in ",;\t|" and f'{separator} "' not in "".join(lines):
            as_text = set(expand_patterns(text_columns, names, role=None))
            is_plain = [
                name not in as_text and _are_plain(column, mark) and not named_like_code(name)
                for name, column in zip(names, zip(*sample, strict=False), strict=False)
            ]
            n_above = head[layout.start - 1][0] if layout.start else 0
            n_rows = n_lines - "".join(lines[:n_above]).count("\n")
            cells = _read_quickly(path, separator, mark, is_plain, n_above, len(lines[-1]))
            cells = cells if cells and cells.shape == (n_rows, len(names)) else None
        if cells is None:
            body = chain(head[layout.start :], rest)
            cells = _as_table(_fitted(body, names, separator, rows[layout.start :], notes), names)
    if not options.encoding and not encoding.startswith("utf"):
        notes.append(f"Read as {encoding} text. If letters look wrong, pass --encoding.")
    # Where commas separate the cells, a point is the usual decimal mark.
    notation = Notation(thousands="," if separator == "," else None).with_decimal(mark)
    return Sheet(pa.table(list(map(_unguarded, cells.columns)), names), notation, notes)


def _open(path: Path) -> Any:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def _count_lines(path: Path) -> int:
    """Count the lines up to the last with anything in it, giving up when past a limit."""
    n_lines, n_bytes, last = 1, 0, b""
    with _open(path) as stream:
        while chunk := stream.read(_SAMPLE_BYTES):
            n_lines += int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord("\n")))
            n_bytes, last = n_bytes + len(chunk), chunk
            limits.check_text(n_lines - HEAD_ROWS, max(n_bytes, path.stat().st_size))
    return n_lines - last[len(last.rstrip(b"\r\n")) :].count(b"\n")


def _encoding(path: Path) -> str:
    with _open(path) as stream:
        sample = stream.read(4 * _SAMPLE_BYTES)
        while not sample[-4:].isascii() and (more := stream.read(4)):
            sample += more  # do not stop inside a character
    # A table of digits and signs counts as a mess by the standard of prose, hence the threshold.
    found = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=100.0)
    if (best := found.best()) is None or "\0\0" in str(best)[:200]:
        raise EvosiftError(
            "It is not text in a known encoding. Save it as CSV, Parquet or Excel, "
            "or pass --encoding."
        )
    return "utf_8" if any("utf_8" in m.could_be_from_charset for m in found) else best.encoding


def _separator(lines: list[str], path: Path) -> str:
    if told := re.fullmatch(r'"?sep=(.)"?\s*', lines[0]):
        return told[1]
    sniffer, spaced = csv.Sniffer(), "" if re.search(r"(?i)\.[ct]sv", path.name) else " "
    sniffer.preferred = list("\t;|, ")
    # The sniffer is shown only the marks outside quotes, from the top or else below any titles.
    text = re.sub(r'"[^"]*"', "x", "".join(lines[:HEAD_ROWS]))
    marks = [re.sub(r"[^\t;|, ]+| +(?= )", "", line.strip(" ")) for line in text.splitlines()]
    marks = [line for line in marks if line.strip(" ")] or list(filter(None, marks))
    for sample in (marks[:10], marks[len(marks) // 3 :][:20]):
        with suppress(csv.Error):
            return sniffer.sniff("\n".join(sample), "\t;|," + spaced).delimiter
    return "\t" if ".tsv" in path.name.lower() else ","


def _rows(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's cells, with the number of its last line."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader, done = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True), 0
    try:
        for row in reader:
            yield (done := reader.line_num), row
    except csv.Error as error:
        raise EvosiftError(
            f"The row at line {done + 1} cannot be read ({error}). Look there for a quotation "
            "mark without its partner."
        ) from error


def _column_names(layout: TableLayout, sample: list[list[str]], separator: str) -> list[str]:
    width = Counter(map(len, sample)).most_common(1)[0][0] if sample else 0
    is_last_used = any("".join(row[width - 1 :]).strip() for row in sample)
    if layout.header is None:
        return layout.names(width if is_last_used or width < 2 else width - 1)
    names = layout.names(len(layout.header))
    has_one_more = width == len(names) + 1 and is_last_used
    if has_one_more and separator != "," and len({row[0] for row in sample}) == len(sample):
        return ["", *names]  # R writes no name above its row names
    return names


def _are_plain(cells: tuple[str, ...], mark: str | None) -> bool:
    """Would nothing be lost if these cells were numbers and no longer text?"""
    text = "\n".join([*(set(cells) - NO_NUMBER), ""])
    if mark == ",":
        text = text.translate(str.maketrans(",.", ".,"))
        if not re.search(r"(?m)^-|^0\.|\d\d\d|\.0", text) and "." in text:
            return False  # 1,3 may list answers
    if not (text and re.fullmatch(f"(?:{PLAIN}\n)*+", text)):
        return False
    is_doubtful = mark is None and re.search(f"(?m)^{DOUBTFUL}$", text)
    return not (is_doubtful or (re.search(r"\.\d0\n", text) and re.search(r"\.\d\n", text)))


def _read_quickly(
    path: Path, separator: str, mark: str | None, is_plain: list[bool], n_above: int, n_bytes: int
) -> pa.Table | None:
    """Let Arrow read the file and, unless a cell far down forbids it, the plain numbers."""
    names = [str(position) for position in range(len(is_plain))]
    reading = pyarrow.csv.ReadOptions(
        column_names=names,
        skip_rows=n_above,
        block_size=min(max(_SAMPLE_BYTES, 200 * n_bytes), 1 << 27),  # some 200 lines at least
        use_threads=limits.has_room_for_threads(path.stat().st_size),
    )
    parsing = pyarrow.csv.ParseOptions(delimiter=separator)
    for numeric in ([name for name, plain in zip(names, is_plain, strict=True) if plain], []):
        converting = pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(numeric, pa.float64()),
            default_column_type=pa.string(),
            null_values=sorted(NO_NUMBER),
            decimal_point=mark or ".",
        )
        with suppress(pa.ArrowInvalid), _open(path) as stream:
            return pyarrow.csv.read_csv(
                stream, reading, parsing, converting, pa.system_memory_pool()
            )
    return None


def _fitted(
    rows: Iterable[tuple[int, list[str]]],
    names: list[str],
    separator: str,
    sample: list[list[str]],
    notes: list[str],
) -> Iterator[list[str]]:
    """Yield rows of the table's width, and name the line of any that does not fit."""
    width, asides, n_blank = len(names), [], 0
    n_named = max((position + 1 for position, name in enumerate(names) if name), default=0)
    is_double_spaced = sample[-1:] == [[]] or len(sample) > 3
    is_double_spaced &= not any(above and below for above, below in pairwise(sample))
    for line, row in rows:
        if len(row) <= 1 and not "".join(row).strip():
            n_blank += 1
        elif len(row) == width or (len(row) >= n_named and not "".join(row[width:]).strip()):
            yield from [[""] * width] * (n_blank // 2 if is_double_spaced else n_blank)
            yield row if len(row) == width else (row + [""] * width)[:width]
            n_blank = 0
        elif _is_aside(row, width):
            asides.append(line)
        elif "".join(row).strip():
            raise EvosiftError(
                f"Line {line} has {counted(len(row), 'cell')}, and the table has "
                f"{counted(n_named, 'column')}. Mend that line, or check --separator "
                f"(taken to be {separator!r}) and --header-row."
            )
        else:
            n_blank += 1
    if asides:
        notes.append(
            f"Skipped {counted(len(asides), 'line')} of comments or totals: {listing(asides)}."
        )


def _is_aside(row: list[str], width: int) -> bool:
    """Is this ill-fitting row a comment, a footnote or a total?"""
    # One word may be a row cut short, and other separators may be a row from another file.
    is_remark = len(row) == 1 and not re.search(r"^[\w.+-]+$|[\t;|].*[\t;|]", row[0].strip())
    return is_remark or row[0].startswith("#") or (len(row) < width and bool(SUMMARY.match(row[0])))


def _as_table(rows: Iterator[list[str]], names: list[str]) -> pa.Table:
    columns: list[list[pa.Array]] = [[] for _ in names]
    for chunk in batched(rows, max(200, _CHUNK_CELLS // len(names)), strict=False):
        for parts, cells in zip(columns, zip(*chunk, strict=True), strict=True):
            parts.append(pa.array(cells, pa.string()))
    return pa.table([pa.chunked_array(parts, pa.string()) for parts in columns], names)


def _unguarded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Take off the apostrophes that kept text from being run as a formula."""
    if column.type == pa.string() and pc.any(pc.starts_with(column, "'")).as_py():
        return pa.chunked_array([list(map(unguard_formula, column.to_pylist()))])
    return column
