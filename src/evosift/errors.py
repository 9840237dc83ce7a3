"""Errors and warnings that are meant for the user, and the phrases they share."""

import difflib
from collections.abc import Iterable
from importlib import import_module
from numbers import Integral
from types import ModuleType


class EvosiftError(ValueError):
    """Bad input. The message names the culprit and a way forward; the command prints it alone."""


class RunStopped(EvosiftError):
    """The machine or the cluster failed, not the input, so the run can be resumed as it is."""


class EvosiftWarning(UserWarning):
    """The work went on, but the user should know something about its result."""


def did_you_mean(name: object, choices: Iterable[object]) -> str:
    """Return a sentence, with a leading space, that suggests the closest choice, or nothing."""
    by_folded = {str(choice).casefold(): str(choice) for choice in choices}
    closest = difflib.get_close_matches(str(name).casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[closest[0]]!r}?" if closest else ""


def listing(items: Iterable[object], limit: int = 8) -> str:
    """Join items with commas, counting those past ``limit``."""
    texts = [str(item) for item in items]
    shown = ", ".join(texts[:limit])
    return shown if len(texts) <= limit else f"{shown} and {len(texts) - limit:,} more"


def counted(count: int, noun: str) -> str:
    """Return "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def check_choice(what: str, value: object, choices: Iterable[object]) -> None:
    """Refuse a value that is not among ``choices``."""
    choices = list(choices)
    if value not in choices:
        raise EvosiftError(
            f"Unknown {what} {value!r}.{did_you_mean(value, choices)} "
            f"Choose from: {listing(choices, 20)}."
        )


def check_count(name: str, value: object, least: int = 1) -> None:
    """Refuse a value that is not a large enough whole number."""
    if not (isinstance(value, Integral) and int(value) >= least):
        raise EvosiftError(f"{name} must be a whole number of {least} or more, not {value!r}.")


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional library, or say which extra installs it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise EvosiftError(
            f"{purpose} needs {module}, which is not installed. "
            f'In the evosift source folder, run: pip install ".[{extra}]"'
        ) from error
