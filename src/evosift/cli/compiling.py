"""Telling the user why a first run pauses."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from numba.core import event
from numba.core.caching import NullCache


class _Notice(event.Listener):
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say, self._has_spoken = say, False

    def on_start(self, compilation: Any) -> None:
        if self._has_spoken:
            return
        self._has_spoken = True
        is_kept = not isinstance(compilation.data["dispatcher"]._cache, NullCache)
        self._say(
            "Compiling for this processor, which takes some seconds. "
            + ("Later runs skip this." if is_kept else "Set NUMBA_CACHE_DIR to do it only once.")
        )

    def on_end(self, compilation: Any) -> None:
        """Nothing more is said."""


def on_first_compile(say: Callable[[str], None]) -> AbstractContextManager:
    """Say one line if Numba compiles. Loading from its cache raises no such event."""
    return event.install_listener("numba:compile", _Notice(say))
