"""Read the cells of a delimited text file."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from evosift.config import ReadOptions
from evosift.errors import EvosiftError, counted, listing
from evosift.tables import limits, numerals
from evosift.tables.layout import HEAD_ROWS, TableLayout, find_layout
from evosift.tables.margins import SUMMARY
from evosift.tables.names import named_like_code, present_columns
from evosift.tables.textfile import (
    SAMPLE_BYTES,
    count_lines,
    guess_encoding,
    guess_separator,
    is_gzipped,
    open_bytes,
    split_lines,
    split_rows,
)
from evosift.tables.write import unguard_formula

_MIN_HEAD_ROWS = 30  # however long the lines, the sample must reach past titles into the data
_CHUNK_CELLS = 1_000_000
# Whole numbers too long for a float are codes, and take the way of text.
_PLAIN_NUMBER = re.compile(r"[-+]?(?!\d{16,}$)[\d.,]+([eE][-+]?\d+)?")


def read_delimited(
    path: Path, options: ReadOptions, text_columns: list[str]
) -> tuple[pa.Table, str | None, list[str]]:
    """Return the cells under the header, the decimal mark if it is known, and notes."""
    n_lines = count_lines(path)
    encoding = options.encoding or guess_encoding(path)
    try:
        file = _TextFile.inspect(path, encoding, options)
        limits.check_size(n_lines - file.layout.start, len(file.names))
        notes = list(file.layout.notes)
        cells = file.read_regular(text_columns) if encoding == "utf_8" else None
        if cells is None:
            cells = file.read_irregular(notes)
    except UnicodeError as error:
        raise EvosiftError(
            f"It is not {encoding} text throughout. Name its encoding with --encoding (cp1252 is "
            "usual on Windows), or save it as UTF-8."
        ) from error
    if not options.encoding and not encoding.startswith("utf"):
        notes.append(f"Read as {encoding} text. If letters look wrong, pass --encoding.")
    return _unguarded(cells), file.decimal, notes


@dataclass(frozen=True)
class _TextFile:
    path: Path
    encoding: str
    separator: str
    decimal: str | None
    layout: TableLayout
    names: list[str]
    top: list[str]
    """The lines above the data."""
    sample: list[list[str]]
    """The first rows of data."""

    @classmethod
    def inspect(cls, path: Path, encoding: str, options: ReadOptions) -> _TextFile:
        """Work out from its first rows how the file is written."""
        lines, size = [], 0
        with open_bytes(path) as stream:
            for line in islice(split_lines(stream, encoding), HEAD_ROWS + (options.header or 0)):
                lines.append(line)
                size += len(line)
                if size > SAMPLE_BYTES and len(lines) > _MIN_HEAD_ROWS + (options.header or 0):
                    break
        separator = options.separator or guess_separator(lines, path)
        with open_bytes(path) as stream:
            head = list(islice(split_rows(split_lines(stream, encoding), separator), len(lines)))
        rows = [row for _, row in head]
        limits.check_size(1, max(map(len, rows), default=0))
        layout = find_layout(rows, options.header)
        sample = [row for row in rows[layout.start :] if any(row)]
        names = _column_names(layout, sample, separator)
        top = lines[: head[layout.start - 1][0]] if layout.start else []
        decimal = options.decimal or _guess_decimal(sample, names, separator)
        return cls(path, encoding, separator, decimal, layout, names, top, sample)

    def read_regular(self, text_columns: list[str]) -> pa.Table | None:
        """Let Arrow read the file and its plain numbers, or return None if it needs more care."""
        if self.separator == " " or not self.separator.isascii() or not self.sample:
            return None
        as_text = set(present_columns(text_columns, self.names))
        firsts = [
            "" if name in as_text or named_like_code(name) else self._first_cell(position)
            for position, name in enumerate(self.names)
        ]
        types = {
            str(position): pa.float64() if _PLAIN_NUMBER.fullmatch(first) else pa.string()
            for position, first in enumerate(firsts)
        }
        # Left to infer a type, Arrow holds the whole text in memory, so that comes second.
        cells = self._read_with_arrow(types) or self._read_with_arrow(
            {position: kind for position, kind in types.items() if kind == pa.string()}
        )
        if cells is None or not all(map(_is_sound, cells.columns)):
            return None
        columns = [
            numerals.whole_if_exact(column) if first.lstrip("+-").isdigit() else column
            for first, column in zip(firsts, cells.columns, strict=True)
        ]
        return pa.table(columns, self.names)

    def _read_with_arrow(self, types: dict[str, pa.DataType]) -> pa.Table | None:
        line_length = sum(len(cell) + 1 for cell in self.sample[0])
        reading = pyarrow.csv.ReadOptions(
            column_names=[str(position) for position in range(len(self.names))],
            block_size=min(max(SAMPLE_BYTES, 200 * line_length), 1 << 27),
            use_threads=False,
        )
        converting = pyarrow.csv.ConvertOptions(
            column_types=types,
            null_values=sorted(numerals.NO_NUMBER),
            true_values=[],
            false_values=[],
            decimal_point=self.decimal or ".",
        )
        parsing = pyarrow.csv.ParseOptions(delimiter=self.separator)
        with open_bytes(self.path) as stream:
            mark_length = 3 * (stream.read(3) == "\ufeff".encode())
        compression = "gzip" if is_gzipped(self.path) else None
        with pa.input_stream(self.path, compression=compression) as stream:
            stream.read(mark_length + len("".join(self.top).encode()))
            try:
                return pyarrow.csv.read_csv(
                    stream, reading, parsing, converting, memory_pool=pa.system_memory_pool()
                )
            except pa.ArrowInvalid:
                return None

    def read_irregular(self, notes: list[str]) -> pa.Table:
        """Read every cell as text, naming the line of any row that does not fit."""
        width, asides = len(self.names), list[int]()
        rows = self._fitted_rows(asides)
        columns: list[list[pa.Array]] = [[] for _ in range(width)]
        while chunk := list(islice(rows, max(200, _CHUNK_CELLS // width))):
            for parts, cells in zip(columns, zip(*chunk, strict=True), strict=True):
                parts.append(pa.array(cells, pa.string()))
        if asides:
            notes.append(
                f"Skipped {counted(len(asides), 'line')} of comments or totals: {listing(asides)}."
            )
        return pa.table([pa.chunked_array(parts, pa.string()) for parts in columns], self.names)

    def _fitted_rows(self, asides: list[int]) -> Iterator[list[str]]:
        width = len(self.names)
        n_named = max(position + 1 for position, name in enumerate(self.names) if name)
        with open_bytes(self.path) as stream:
            rows = split_rows(split_lines(stream, self.encoding), self.separator)
            for line, row in islice(rows, self.layout.start, None):
                if len(row) == width:
                    yield row
                elif len(row) >= n_named and not "".join(row[width:]).strip():
                    yield (row + [""] * width)[:width]
                elif not "".join(row).strip():
                    continue
                elif _is_aside(row, width):
                    asides.append(line)
                else:
                    raise EvosiftError(
                        f"Line {line} has {counted(len(row), 'cell')}, and the table has "
                        f"{counted(n_named, 'column')}. Mend that line, or check --separator "
                        f"(taken to be {self.separator!r}) and --header-row."
                    )

    def _first_cell(self, position: int) -> str:
        cells = (row[position].strip() for row in self.sample if position < len(row))
        return next((cell for cell in cells if cell not in numerals.NO_NUMBER), "")


def _is_aside(row: list[str], width: int) -> bool:
    """Is this ill-fitting row a comment, a footnote or a total?"""
    # One word may be a row cut short, and other separators may be a row from another file.
    is_remark = len(row) == 1 and not re.search(r"^[\w.+-]+$|[\t;|].*[\t;|]", row[0].strip())
    return is_remark or row[0].startswith("#") or (len(row) < width and bool(SUMMARY.match(row[0])))


def _is_sound(column: pa.ChunkedArray) -> bool:
    """Arrow takes an unclosed quotation mark, or one after a space, without complaint."""
    if column.type == pa.string():
        return not numerals.matches(column, r'[\r\n]|^ +"').any()
    return column.type in (pa.float64(), pa.int64())


def _column_names(layout: TableLayout, sample: list[list[str]], separator: str) -> list[str]:
    width = Counter(map(len, sample)).most_common(1)[0][0] if sample else 0
    if layout.header is None:
        if width > 1 and not any("".join(row[width - 1 :]).strip() for row in sample):
            return [*layout.names(width - 1), ""]
        return layout.names(width)
    names = layout.names(len(layout.header))
    has_one_more = width == len(names) + 1 and any(row[-1].strip() for row in sample)
    if has_one_more and separator != "," and len({row[0] for row in sample}) == len(sample):
        return ["", *names]  # R writes no name above its row names
    return names


def _guess_decimal(sample: list[list[str]], names: list[str], separator: str) -> str | None:
    mark = numerals.decimal_mark(cell for row in sample for cell in row[:500])
    if mark is None and separator == ";":
        # Where semicolons are usual, so is 1.200 beside 950.
        for name, cells in zip(names, zip(*sample, strict=False), strict=False):
            if any(re.fullmatch(r"\d{3}", cell) for cell in cells):
                dotted = (cell for cell in cells if re.fullmatch(r"\d+\.\d{3}", cell))
                numerals.refuse_doubtful(dotted, name)
    return mark or ("." if separator == "," else None)


def _unguarded(cells: pa.Table) -> pa.Table:
    """Take off the apostrophes that kept text from being run as a formula."""
    columns = cells.columns
    for position, column in enumerate(columns):
        if column.type == pa.string() and pc.any(pc.starts_with(column, "'")).as_py():
            columns[position] = pa.array(list(map(unguard_formula, column.to_pylist())))
    return pa.table(columns, [unguard_formula(name) for name in cells.column_names])
