"""Taking a folder for a run, so that nothing in it is lost and no two runs share it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from evosift.errors import EvosiftError
from evosift.results.disk import SUMMARY_FILE

WORK = "unfinished"
"""The subfolder that a run keeps its journals in until it is finished."""
_LOCK = ".lock"


@contextmanager
def claim(folder: Path, *, resume: bool = False) -> Iterator[None]:
    """Hold a folder that is new or empty or, with ``resume``, has an unfinished run."""
    check_free(folder, resume)
    lock = FileLock(folder / _LOCK)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=0)
    except Timeout:
        raise EvosiftError(f"Another run is using {folder}. Choose another --out.") from None
    except OSError as error:
        raise EvosiftError(
            f"Cannot write to {folder}: {error.strerror}. Choose another --out."
        ) from error
    try:
        check_free(folder, resume)  # another run may have come and gone meanwhile
        yield
    finally:
        lock.release()


def check_free(folder: Path, resume: bool = False) -> None:
    """Refuse a folder that ``claim`` would refuse for what it holds."""
    if (folder / SUMMARY_FILE).exists():
        raise EvosiftError(f"{folder} already holds a finished run. Choose another --out.")
    if (folder / WORK).is_dir():
        if not resume:
            raise EvosiftError(
                f"{folder} holds an unfinished run. Pass --resume to finish it, or choose another --out."
            )
    elif folder.is_dir() and any(path.name != _LOCK for path in folder.iterdir()):
        raise EvosiftError(f"{folder} is not empty. Choose a new or empty folder.")
