"""Telling the user why a first run pauses."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from numba.core import event


class _Notice(event.Listener):
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say, self._has_spoken = say, False

    def on_start(self, compilation: Any) -> None:
        if self._has_spoken:
            return
        self._has_spoken = True
        advice = "Later runs skip this."
        if compilation.data["dispatcher"].stats.cache_path is None:
            advice = "Set NUMBA_CACHE_DIR to a writable folder to do it only once."
        self._say(f"Compiling for this processor, which takes some seconds. {advice}")

    def on_end(self, compilation: Any) -> None:
        """Nothing more is said."""


def on_first_compile(say: Callable[[str], None]) -> AbstractContextManager:
    """Say one line if Numba compiles. Loading from its cache raises no such event."""
    return event.install_listener("numba:compile", _Notice(say))
