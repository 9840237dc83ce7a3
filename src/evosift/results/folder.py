"""Taking a folder for a run, so that nothing in it is lost and no two runs share it.

Until a run is finished, all that it writes stays in one subfolder: its lock, its journals and the
drafts of its final files. The drafts then move up, ``results.json`` last, and the subfolder goes.
"""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from evosift.errors import EvosiftError, RunStopped, listing
from evosift.results.disk import SUMMARY_FILE

WORK = "evosift-unfinished"
STUDY_FILE = "study.json"
"""In ``WORK``. It says whose the journals are, and makes the folder an unfinished run."""
_LOCK, _DRAFTS = "lock", "drafts"
_MOVED = "moved"
"""In ``WORK``. It has a digest of each draft that may have moved up, and so may be replaced."""


def is_finished(folder: Path) -> bool:
    """Does the folder hold a whole run?"""
    return (folder / SUMMARY_FILE).exists()


def check_free(folder: Path, resume: bool = False) -> None:
    """Refuse a folder that ``claim`` would refuse for what it holds."""
    if is_finished(folder):
        raise EvosiftError(f"{folder} already holds a finished run. Choose another --out.")
    if (folder / WORK / STUDY_FILE).exists():
        if not resume:
            raise EvosiftError(
                f"{folder} holds an unfinished run. Pass --resume to finish it, or choose another "
                "--out."
            )
    elif folder.is_dir() and not (folder / WORK / _DRAFTS).is_dir():
        if any(path.name != WORK for path in folder.iterdir()):
            raise EvosiftError(f"{folder} is not empty. Choose a new or empty folder.")
    elif folder.is_file():
        raise EvosiftError(f"{folder} is a file. Choose a new or empty folder.")


@contextmanager
def claim(folder: Path, *, resume: bool = False) -> Iterator[None]:
    """Hold a folder that is new or empty or, with ``resume``, has an unfinished run.

    A new run that is refused, or that stops before it has anything to keep, leaves no trace.
    """
    work = folder / WORK
    made = [path for path in (work, *work.parents) if not os.path.lexists(path)]
    lock = _lock(folder, resume, made)
    is_new, is_refused = not _has_progress(work), False
    try:
        check_free(folder, resume)  # another run may have come and gone meanwhile
        yield
    except (EvosiftError, OSError, MemoryError) as error:
        reason = _failure_of_the_machine(error, folder)
        is_refused = reason is None
        if reason is None:
            raise
        advice = " The work so far is kept: go on with --resume." * (work / STUDY_FILE).exists()
        raise RunStopped(reason + advice) from error
    finally:
        if is_finished(folder) or (is_new and is_refused) or not _has_progress(work):
            shutil.rmtree(work, ignore_errors=True)
        lock.release()
        _remove_if_empty([work, *made])


@contextmanager
def drafting(folder: Path) -> Iterator[Path]:
    """Give a place to write a claimed folder's files in, and then move them into the folder."""
    drafts = folder / WORK / _DRAFTS
    drafts.mkdir(exist_ok=True)
    for stale in drafts.iterdir():  # the folder itself stays: it marks the files above as ours
        shutil.rmtree(stale) if stale.is_dir() else stale.unlink()
    yield drafts
    files = sorted(path for path in drafts.rglob("*") if path.is_file())
    _check_nothing_is_lost(folder, [draft.relative_to(drafts) for draft in files])
    for draft in sorted(files, key=lambda path: path == drafts / SUMMARY_FILE):
        with draft.open("rb+") as written:
            os.fsync(written.fileno())  # or a power cut could leave a finished run's files empty
        place = folder / draft.relative_to(drafts)
        place.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(place)


def _check_nothing_is_lost(folder: Path, names: list[Path]) -> None:
    """Stop if a draft would replace anything but an earlier draft, and record these ones."""
    with (folder / WORK / _MOVED).open("a+", encoding="ascii") as record:
        record.seek(0)
        ours = set(record.read().split())
        taken = [folder / name for name in names if os.path.lexists(folder / name)]
        if theirs := [path for path in taken if not path.is_file() or _digest(path) not in ours]:
            raise RunStopped(
                f"The results would replace {listing(theirs)}, which this run did not write. "
                "Move or rename that."
            )
        record.writelines(f"\n{_digest(folder / WORK / _DRAFTS / name)}" for name in names)
        record.flush()
        os.fsync(record.fileno())


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def tidy_finished(folder: Path) -> None:
    """Remove the journals of a run that was killed just after it had finished."""
    shutil.rmtree(folder / WORK, ignore_errors=True)


def _lock(folder: Path, resume: bool, made: list[Path]) -> FileLock:
    lock = FileLock(folder / WORK / _LOCK)
    try:
        if not (folder / WORK / _LOCK).exists() or is_finished(folder):
            check_free(folder, resume)  # before anything is put in a folder that may not be ours
        (folder / WORK).mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=0)
    except Timeout:
        raise EvosiftError(f"Another run is using {folder}. Choose another --out.") from None
    except OSError as error:
        _remove_if_empty(made)
        raise EvosiftError(
            f"Cannot write to {folder}: {error.strerror}. Choose another --out."
        ) from error
    return lock


def _has_progress(work: Path) -> bool:
    return (work / STUDY_FILE).exists() or (work / _DRAFTS).exists()


def _remove_if_empty(folders: list[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()


def _failure_of_the_machine(error: Exception, folder: Path) -> str | None:
    """Say what stopped a run, unless its input was at fault."""
    if isinstance(error, RunStopped):
        return str(error)
    if isinstance(error, MemoryError):
        return "Memory ran out. Allow more, or use fewer --jobs."
    is_writing = (folder / WORK / _DRAFTS).exists()
    cause = error.__cause__ if isinstance(error, EvosiftError) and is_writing else error
    if isinstance(cause, OSError):
        return f"Cannot write to {cause.filename or folder}: {cause.strerror or cause}."
    return None
