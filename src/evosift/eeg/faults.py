"""Turn what goes wrong with one recording into a message that names it."""

from collections.abc import Iterator
from contextlib import contextmanager

from evosift.errors import EvosiftError


class UnreadableError(EvosiftError):
    """A file is damaged, or is not what its name says."""


@contextmanager
def decoding() -> Iterator[None]:
    """Blame the file for any failure: readers raise every kind of error on a damaged one."""
    try:
        yield
    except EvosiftError, MemoryError:
        raise
    except Exception as error:
        raise UnreadableError(str(error).strip().rstrip(".") or "it is damaged") from error


@contextmanager
def naming(where: object) -> Iterator[None]:
    """Put the recording's name on our errors, and on MNE's refusals."""
    try:
        yield
    except UnreadableError as error:
        raise UnreadableError(
            f"Cannot read {where}: {error}. Repair or remove it; "
            "`eeg features` can also go on without it with --skip-unreadable."
        ) from error
    except ValueError as error:
        raise EvosiftError(f"{where}: {error}") from error
