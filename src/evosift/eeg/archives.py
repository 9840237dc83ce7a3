"""Walk through zip and tar archives, and those inside them, without unpacking to disk."""

import io
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import IO

from evosift.errors import EvosiftError

MAX_DEPTH = 6
"""An archive can contain itself, so the walk needs an end."""


def is_archive(name: str) -> bool:
    return name.lower().endswith((".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz"))


def walk(file: IO[bytes], name: str, depth: int = 1) -> Iterator[tuple[str, IO[bytes]]]:
    """Yield the name and content of each file. The content can be read only until the next."""
    if depth > MAX_DEPTH:
        raise EvosiftError(f"It nests archives more than {MAX_DEPTH} deep. Unpack it first.")
    for inner, content in _members(file, name):
        if PurePosixPath(inner).name.startswith("."):
            continue
        if not is_archive(inner):
            yield f"{name}/{inner}", content
            continue
        # A zip's index is at its end, and a stream cannot go back from there.
        nested = io.BytesIO(content.read()) if inner.lower().endswith(".zip") else content
        yield from walk(nested, f"{name}/{inner}", depth + 1)


def _members(file: IO[bytes], name: str) -> Iterator[tuple[str, IO[bytes]]]:
    if name.lower().endswith(".zip"):
        with zipfile.ZipFile(file) as archive:
            for entry in archive.infolist():
                if not entry.is_dir():
                    with archive.open(entry) as content:
                        yield entry.filename, content
        return
    with tarfile.open(fileobj=file, mode="r|*") as stream:
        for member in stream:
            if member.isfile() and (extracted := stream.extractfile(member)):
                yield member.name, extracted
