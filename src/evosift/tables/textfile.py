"""From the bytes of a text file to its rows of cells."""

import csv
import gzip
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import charset_normalizer

from evosift.errors import EvosiftError
from evosift.tables import limits
from evosift.tables.layout import HEAD_ROWS

SAMPLE_BYTES = 1 << 22  # most tables fit whole, and larger ones are judged by their start
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "cp1251", "cp932", "gb18030", "cp949"]


def is_gzipped(path: Path) -> bool:
    """Does the name say that the file is packed?"""
    return path.suffix.lower() == ".gz"


def open_bytes(path: Path) -> Any:
    """Open the file, unpacking it as it is read."""
    return gzip.open(path) if is_gzipped(path) else path.open("rb")


def count_lines(path: Path) -> int:
    """Count the lines, giving up as soon as the file is past a limit."""
    n_lines = n_bytes = 0
    with open_bytes(path) as stream:
        while chunk := stream.read(SAMPLE_BYTES):
            n_lines, n_bytes = n_lines + chunk.count(b"\n"), n_bytes + len(chunk)
            limits.check_size(n_lines - HEAD_ROWS, 1)
            if max(n_bytes, path.stat().st_size) > limits.MAX_TEXT_BYTES:
                raise EvosiftError(
                    f"It is past the limit of {limits.MAX_TEXT_BYTES:,} bytes of text. "
                    "Use fewer rows or columns."
                )
    return n_lines


def guess_encoding(path: Path) -> str:
    """Return the likeliest encoding of the file's beginning. Valid UTF-8 is always UTF-8."""
    with open_bytes(path) as stream:
        sample = stream.read(SAMPLE_BYTES)
        while sample[-4:] and not sample[-4:].isascii() and (more := stream.read(4)):
            sample += more  # do not stop inside a character
    # A table of digits and signs counts as a mess by the standard of prose, hence the threshold.
    found = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=100.0)
    best = found.best()
    if best is None or "\0\0" in str(best)[:200]:
        raise EvosiftError(
            "It is not text in a known encoding. Save it as CSV, Parquet or Excel, "
            "or pass --encoding."
        )
    is_utf8 = any("utf_8" in match.could_be_from_charset for match in found)
    return "utf_8" if is_utf8 else best.encoding


def guess_separator(lines: list[str], path: Path) -> str:
    """Return the separator in the first lines, or the one that the file's name suggests."""
    if told := re.fullmatch(r'\ufeff?"?sep=(.)"?\s*', lines[0]):
        return told[1]
    usual = "\t" if ".tsv" in path.name.lower() else ","
    spaced = "" if re.search(r"(?i)\.[ct]sv", path.name) else " "
    # The sniffer is shown only the marks outside quotes, from the top or else below any titles.
    text = re.sub(r'"[^"]*"', "x", "".join(lines))
    marks = [
        re.sub(r"[^\t;|, ]+", "", re.sub(" +", " ", line.strip(" "))) for line in text.splitlines()
    ]
    marks = [line for line in marks if line.strip(" ")] or list(filter(None, marks))
    sniffer = csv.Sniffer()
    sniffer.preferred = list("\t;|, ")
    for sample in (marks[:10], marks[len(marks) // 3 :][:20]):
        with suppress(csv.Error):
            return sniffer.sniff("\n".join(sample), "\t;|," + spaced).delimiter
    return usual


def split_rows(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's cells, with the number of its last line."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    done = 0
    try:
        for row in reader:
            yield (done := reader.line_num), row
    except csv.Error as error:
        raise EvosiftError(
            f"The row at line {done + 1} cannot be read ({error}). Look there for a quotation "
            "mark without its partner."
        ) from error


def split_lines(stream: IO[bytes], encoding: str) -> Iterator[str]:
    """Yield the lines with their ends, and without a byte-order mark."""
    text = io.TextIOWrapper(stream, encoding, newline="")
    yield text.readline().removeprefix("\ufeff")
    yield from text
